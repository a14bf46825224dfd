"""Mends what refers to an object that is renamed or removed. Each function changes a document's JSON in place."""

from collections.abc import Iterator
from typing import Any

from goalgraph.session import Json

# A list or an object, and the index or key at which it has an id.
_Place = tuple[Any, Any]


def follow_rename(data: Json, key: str, old: str, new: str) -> None:
    """`key` names the list that the object is in."""
    for holder, at in (*_references(data, key), *(_mentions(data) if key == "nodes" else ())):
        if holder[at] == old:
            holder[at] = new
    for holders, at in ((data.get("policies", ()), "scope"), (data.get("notes", ()), "at")):
        for holder in (each for each in holders if each[at] == _scope(key, old)):
            holder[at] = _scope(key, new)
    if old in data.get("layout", ()):
        data["layout"][new] = data["layout"].pop(old)


def follow_removal(data: Json, key: str, gone: Json) -> None:
    """A node's edges go with it, as does a policy on it. A group leaves its members to the group that held it."""
    name = gone["id"]
    for edge in [each for each in data["edges"] if key == "nodes" and name in (each["from"], each["to"])]:
        data["edges"].remove(edge)
        if all(each["id"] != edge["id"] for each in data["edges"]):
            follow_removal(data, "edges", edge)
    for holder, at in reversed(list(_references(data, key))):
        if holder[at] == name and key == "groups":
            holder[at : at + 1] = [member for member in gone["members"] if member not in holder]
        elif holder[at] == name:
            del holder[at]
    for policy in [each for each in data.get("policies", ()) if each["scope"] == _scope(key, name)]:
        data["policies"].remove(policy)
    if key != "policies":
        data.get("layout", {}).pop(name, None)


def _scope(key: str, name: str) -> str:
    return f"{key.removesuffix('s')}:{name}"


def _references(data: Json, key: str) -> Iterator[_Place]:
    """Wherever the id of an object of this list may stand."""
    if key in ("nodes", "groups"):
        yield from (place for group in data.get("groups", ()) for place in _items(group["members"]))
    if key == "edges":
        yield from (place for loop in data["loops"] for place in _items(loop["back"]))
    if key == "nodes":
        yield from ((edge, end) for edge in data["edges"] for end in ("from", "to"))
        for loop in data["loops"]:
            yield from _items(loop["members"])
            yield from [(loop["bar"], "answerKeyFrom")] if "answerKeyFrom" in loop.get("bar", ()) else ()
            yield from ((stop, "then") for stop in loop["stops"] if "then" in stop)
            measured = (stop for stop in loop["stops"] if stop["kind"] == "diminishing-returns")
            yield from ((stop, "metric") for stop in measured if "metric" in stop)


def _mentions(data: Json) -> Iterator[_Place]:
    """Free text that a run reads as a node's report, if it is just that node's id."""
    yield from (place for edge in data["edges"] for place in _items(edge.get("evidence", [])))
    agents = (node for node in data["nodes"] if node["kind"] == "agent")
    yield from (place for node in agents for place in _items(node.get("inputs", [])))
    yield from ((each, "ref") for loop in data["loops"] for each in loop.get("bar", {}).get("inspects", ()))


def _items(values: list[str]) -> Iterator[_Place]:
    return ((values, index) for index in range(len(values)))
