"""The editor's forms, made from the document's JSON Schema, so that a new field needs no code here."""

import re
from functools import cache
from types import MappingProxyType
from typing import Any

from goalgraph.session import Json
from goalgraph.workflow.document.model import document_adapter
from goalgraph.workflow.templates.slots import PARTS

_NOT_IN_A_FORM = ("grooph", "notes", "layout", *PARTS)
_CAPABILITIES = "One a line: read-files, edit-files, write-outputs, run-commands, run-tests, or your own."
# What the schema cannot say, by a field's keys from the top of the document. `among` is what an id may refer to.
_EXTRAS: MappingProxyType[str, Json] = MappingProxyType(
    {
        "goal": {"long": True, "help": "What the work is for. Every agent is told."},
        "description": {"long": True},
        "adaptation": {"help": "How far a run's lead may change the graph."},
        "target.harness": {"blank": "claude-code", "help": "For a package: claude-code or codex."},
        "nodes.description": {"long": True},
        "nodes.coupled": {"help": "Its work cannot be split among parallel workers."},
        "nodes.role": {"blank": "builder"},
        "nodes.model.tier": {"blank": "strong"},
        "nodes.model.pin": {"label": "Pins"},
        "nodes.brief": {"long": True, "help": "What this step may and may not do."},
        "nodes.prompt": {"long": True, "help": "What the person is asked."},
        "nodes.outputs": {"blank": ["its work"], "help": "What it must leave behind, one a line."},
        "nodes.allow": {"help": _CAPABILITIES},
        "nodes.owns": {"help": "Files or folders that only this node writes, one a line."},
        "nodes.irreversible": {"help": "What cannot be undone, such as merge or publish, one a line."},
        "nodes.check.run": {"help": "A shell command."},
        "nodes.check.pass": {"blank": "exit code 0"},
        "edges.from": {"among": ["nodes"]},
        "edges.to": {"among": ["nodes"]},
        "edges.evidence": {"help": "What the next step may inspect, one a line."},
        "edges.approval": {"help": "A person must approve before the edge is taken."},
        "loops.members": {"among": ["nodes"]},
        "loops.back": {"among": ["edges"], "label": "Back edges"},
        "loops.bar.acceptance": {"long": True, "help": "Good enough to stop."},
        "loops.bar.inspects": {"noun": "Evidence"},
        "loops.bar.answerKeyFrom": {"among": ["nodes"]},
        "loops.stops.then": {"among": ["nodes"]},
        "loops.stops.n": {"label": "Passes", "blank": 3},
        "groups.members": {"among": ["nodes", "groups"]},
        "policies.scope": {"among": ["scopes"], "blank": "graph"},
    }
)


@cache
def forms() -> Json:
    """The form of each kind of object, by its list's key; the document's own is under "".

    A form has a `type`, which says what other keys it has, and a `blank`: the value that a new one starts with.
    """
    schema = document_adapter().json_schema()
    whole = _form(schema, schema["$defs"], "")
    fields = {field["key"]: field for field in whole["fields"] if field["key"] != "json"}
    own = [field for key, field in fields.items() if key not in _NOT_IN_A_FORM]
    document = {"type": "object", "fields": own, "hidden": _NOT_IN_A_FORM}
    return {"": document} | {key: fields[key]["item"] for key in PARTS}


def form_of_kind(form: Json, kind: str | None) -> Json | None:
    """The form itself, if it has no kinds."""
    found: Json | None = form["kinds"].get(kind) if form["type"] == "kinds" else form
    return found


def _form(schema: Json, definitions: Json, path: str) -> Json:
    if "$ref" in schema:
        return _form(definitions[schema["$ref"].rpartition("/")[2]], definitions, path)
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return _union([_form(each, definitions, path) for each in alternatives if each.get("type") != "null"])
    if choices := schema.get("enum") or [schema[key] for key in schema.keys() & {"const"}]:
        return {"type": "choice", "choices": choices, "blank": choices[0]}
    if "properties" in schema:
        fields = [_field(key, schema, definitions, f"{path}.{key}".lstrip(".")) for key in schema["properties"]]
        blank = {field["key"]: field["blank"] for field in fields if field["required"]}
        return {"type": "object", "fields": fields, "blank": blank}
    if schema.get("type") == "object":
        values = next(iter(schema.get("patternProperties", {}).values()), None) or schema["additionalProperties"]
        return {"type": "record", "item": _form(values, definitions, path), "blank": {}}
    if schema.get("type") == "array":
        return {"type": "list", "item": _form(schema["items"], definitions, path), "blank": []}
    kind = schema.get("type", "any")
    return {"type": kind, "blank": {"string": "", "boolean": False}.get(kind, 1)}


def _field(key: str, holder: Json, definitions: Json, path: str) -> Json:
    schema = holder["properties"][key]
    label = re.sub("(?=[A-Z])", " ", key).capitalize()
    about = {
        "key": key,
        "label": label,
        "required": key in holder.get("required", ()),
        "default": schema.get("default"),
    }
    return _form(schema, definitions, path) | about | _EXTRAS.get(path, {})


def _union(options: list[Json]) -> Json:
    if len(options) == 1:
        return options[0]
    kinds: list[Any] = [each["blank"].get("kind") if each["type"] == "object" else None for each in options]
    if all(kinds):
        return {"type": "kinds", "kinds": dict(zip(kinds, options, strict=True)), "blank": options[0]["blank"]}
    return {"type": "union", "options": options, "blank": options[0]["blank"]}
