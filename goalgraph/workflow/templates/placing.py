"""Places a template inside a graph, as a subgrooph."""

from collections.abc import Mapping
from typing import Any

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.document.issues import DocumentError
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.naming import Ids
from goalgraph.workflow.document.reading import from_json
from goalgraph.workflow.rules.validation import validate
from goalgraph.workflow.templates.filling import template_block
from goalgraph.workflow.templates.slots import PARTS, fill


def place(host: Document, template: Document, values: Mapping[str, str], *, prefix: str | None = None) -> Document:
    """The host with an unconnected copy of the template, in a new last group. `prefix` is also that group's id."""
    title = template_block(template).title
    _check(template)
    filled = fill(template, values)
    copy, data, ids = canonical_json(filled), canonical_json(host), Ids(host.ids())
    present = [(policy.kind, policy.params) for policy in host.policies if policy.scope == "graph"]
    repeated = {each.id for each in filled.policies if each.scope == "graph" and (each.kind, each.params) in present}
    parts = [(key, part) for key in PARTS for part in copy.get(key, ()) if part["id"] not in repeated]
    box = ids.claim(template.id if prefix is None else prefix)
    names = {part["id"]: ids.claim(part["id"] if prefix is None else f"{box}-{part['id']}") for _, part in parts}
    for key, part in parts:
        _rename(key, part, names)
        data.setdefault(key, []).append(part)
    grouped = {member for group in filled.groups for member in group.members}
    outermost = [part.id for kind in (filled.nodes, filled.groups) for part in kind if part.id not in grouped]
    group = {"id": box, "name": title, "members": [names[each] for each in outermost]}
    origin = {"from": f"{template.id}@{template.version}"} | ({"with": dict(values)} if values else {})
    data.setdefault("groups", []).append(group | origin)
    return from_json(data, f"{host.id}, with {template.id} in it,")


def _check(template: Document) -> None:
    # A reference that dangles in the template could catch a node of the host.
    if errors := [issue for issue in validate(template) if issue.severity == "error"]:
        raise DocumentError(errors, template.id)
    if lead := next((node for node in template.agents if node.role == "lead"), None):
        raise BadInputError(f"A subgrooph has no lead of its own. Give '{lead.id}' of {template.id} another role.")
    if template.version < 1:
        raise BadInputError(f"A subgrooph names a version from 1 up, and {template.id} is at 0. Raise its version.")


def _rename(key: str, part: dict[str, Any], names: Mapping[str, str]) -> None:
    def follow(holder: dict[str, Any], *fields: str) -> None:
        for field in filter(holder.__contains__, fields):
            old = holder[field]
            holder[field] = names[old] if isinstance(old, str) else [names[each] for each in old]

    references = {"edges": ("from", "to"), "loops": ("members", "back"), "groups": ("members",)}
    follow(part, "id", *references.get(key, ()))
    if key == "loops":
        follow(part.get("bar", {}), "answerKeyFrom")
        for stop in part["stops"]:
            follow(stop, "then")
    elif key == "policies" and part["scope"] != "graph":
        kind, _, target = part["scope"].partition(":")
        part["scope"] = f"{kind}:{names[target]}"
