"""The templates that ship with GoalGraph, and how one starts a graph or is placed inside one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goalgraph.errors import BadInputError, hint
from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.document.files import from_json, read_document
from goalgraph.workflow.document.issues import DocumentError, printable
from goalgraph.workflow.document.model import Document, Template
from goalgraph.workflow.document.naming import Ids, slug
from goalgraph.workflow.rules.validation import validate
from goalgraph.workflow.templates.slots import PARTS, fill


def shipped_templates() -> dict[str, Document]:
    templates = map(read_document, sorted(Path(__file__).parent.glob("*.grooph.json")))
    return {template.id: template for template in templates}


def find_template(name_or_path: str) -> Document:
    shipped = shipped_templates()
    if name_or_path in shipped:
        return shipped[name_or_path]
    path = Path(name_or_path)
    if path.suffix or path.exists():
        return read_document(path)
    raise BadInputError(printable(f"There is no template or file '{name_or_path}'. {hint(name_or_path, shipped)}"))


def instantiate(
    template: Document, values: Mapping[str, str], *, name: str | None = None, id: str | None = None
) -> Document:
    if template_block(template).kind == "fragment":
        raise BadInputError(f"{template.id} is a fragment. Put it in a graph with `goalgraph workflow place`.")
    filled = fill(template, values)
    name = filled.name if name is None else name
    taken = set(filled.ids()[1:]) - {note.id for note in filled.notes}
    if id in taken:
        raise BadInputError(f"A part of {template.id} already has the id '{id}'. Choose another for the graph.")
    data = {key: value for key, value in filled.json.items() if key not in ("template", "notes")}
    data |= {
        "id": Ids(taken).claim(slug(name, "graph")) if id is None else id,
        "name": name,
        "version": 1,
        "lineage": {"pattern": template.id, "from": f"{template.id}@{template.version}"},
    }
    return from_json(data, "The new graph")


def template_block(document: Document) -> Template:
    if document.template is None:
        raise BadInputError(f"{document.id} is not a template: it has no template block.")
    return document.template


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
