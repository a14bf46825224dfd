"""grooph's patches: lists of ops, which name the parts of a document by id."""

import json
import re
from typing import Any

from goalgraph.errors import BadInputError
from goalgraph.session import Json
from goalgraph.workflow.document.files import parse_document
from goalgraph.workflow.document.model import Document

# Each op's arguments. All are needed but `set`, and the `id` of a new policy or edge.
OPS = {
    "addNode": "id kind set",
    "updateNode": "id set",
    "removeNode": "id",
    "connect": "id from to set",
    "updateEdge": "id set",
    "removeEdge": "id",
    "addLoop": "id members set",
    "updateLoop": "id set",
    "removeLoop": "id",
    "addStop": "loop kind set",
    "setStop": "loop index stop",
    "removeStop": "loop index",
    "setBar": "loop bar",
    "addPolicy": "id kind scope set",
    "removePolicy": "id",
    "setGraphField": "key value",
    "setConstraint": "key value",
}
_LISTS = {"Node": "nodes", "Edge": "edges", "Loop": "loops", "Policy": "policies"}
_GRAPH_FIELDS = ("name", "goal", "description", "adaptation")
_TYPES = {"set": dict, "index": int, "id": str, "loop": str, "key": str, "from": str, "to": str}


def patched(document: Document, patch: list[Json]) -> Document:
    """A new document, with every op applied. It is in shape, but may break any other rule.

    Raises:
        BadInputError: An op cannot be applied, or leaves the document out of shape.
    """
    for number, op in enumerate(patch, 1):
        data = json.loads(json.dumps(document.json))
        try:
            _apply(data, _checked(op))
        except ValueError as error:
            raise BadInputError(f"op {number} {error}") from None
        document = parse_document(json.dumps(data), f"The workflow after op {number}")
    return document


def _checked(op: Json) -> Json:
    name = op.get("op")
    if not isinstance(name, str) or name not in OPS:
        raise ValueError(f"must be one of {', '.join(OPS)}")
    wanted = OPS[name].split()
    optional = {"set", "id"} if name in ("connect", "addPolicy") else {"set"}
    if not set(wanted) - optional <= op.keys() - {"op"} <= set(wanted):
        raise ValueError(f"is {name}, which takes {', '.join(wanted)}")
    if wrong := [key for key, kind in _TYPES.items() if key in op and type(op[key]) is not kind]:
        raise ValueError(f"has a {wrong[0]} of the wrong type")
    if "id" in op.get("set", ()):
        raise ValueError("sets an id, which cannot change")
    return op


def _apply(data: Json, op: Json) -> None:
    name, fields = op["op"], op.get("set", {})
    given = {key: value for key, value in op.items() if key not in ("op", "set", "loop")}
    kind = "Edge" if name == "connect" else re.sub("^[a-z]+", "", name)
    if kind in ("Stop", "Bar"):
        _change_loop(_part(data, "Loop", op["loop"]), name, given | fields)
    elif kind not in _LISTS:
        _set_field(data, name, op["key"], op["value"])
    elif name.startswith("update"):
        _with(_part(data, kind, op["id"]), fields)
    elif name.startswith("remove"):
        _remove(data, kind, op["id"])
    else:
        data.setdefault(_LISTS[kind], []).append(_with(_defaults(op) | given, fields))


def _defaults(op: Json) -> Json:
    if op["op"] == "connect":
        return {"id": f"e-{op['from']}-{op['to']}"}
    if op["op"] == "addPolicy":
        return {"id": f"p-{op['kind']}"}
    return {"name": op["id"]} | ({"back": [], "stops": []} if op["op"] == "addLoop" else {})


def _change_loop(loop: Json, name: str, given: Json) -> None:
    stops = loop["stops"]
    if name == "setBar":
        _with(loop, given)
    elif name == "addStop":
        stops.append(_with({}, given))
    elif 0 <= (index := given["index"]) < len(stops):
        stops[index : index + 1] = [given["stop"]] if name == "setStop" else []
    else:
        raise ValueError(f"names stop {index} of {loop['id']}, which has {len(stops)}, counted from 0")


def _set_field(data: Json, name: str, key: str, value: object) -> None:
    if name == "setConstraint":
        if constraints := _with(data.pop("constraints", {}), {key: value}):
            data["constraints"] = constraints
    elif key in _GRAPH_FIELDS:
        _with(data, {key: value})
    else:
        raise ValueError(f"may set only {', '.join(_GRAPH_FIELDS)}")


def _with(part: Json, fields: Json) -> Json:
    """Sets them in place. A null deletes."""
    part.update(fields)
    for key in (key for key, value in fields.items() if value is None):
        del part[key]
    return part


def _part(data: Json, kind: str, name: str) -> Json:
    found: Json | None = next((each for each in data.get(_LISTS[kind], ()) if each["id"] == name), None)
    if found is None:
        raise ValueError(f"names the {kind.lower()} {name}, and there is none")
    return found


def _remove(data: Json, kind: str, name: str) -> None:
    """A node takes its edges with it, and neither stays on any list."""
    data[_LISTS[kind]] = _without(data.get(_LISTS[kind], []), _part(data, kind, name))
    for edge in [edge for edge in data["edges"] if kind == "Node" and name in (edge["from"], edge["to"])]:
        _remove(data, "Edge", edge["id"])
    for holder in (*data["loops"], *data.get("groups", ())):
        holder["members"] = _without(holder["members"], name)
    for loop in data["loops"]:
        loop["back"] = _without(loop["back"], name)
    data.get("layout", {}).pop(name, None)


def _without(items: list[Any], item: object) -> list[Any]:
    return [each for each in items if each != item]
