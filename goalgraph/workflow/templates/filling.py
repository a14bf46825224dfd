"""Starts a new graph from a template."""

from collections.abc import Mapping

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.model import Document, Template
from goalgraph.workflow.document.naming import Ids, slug
from goalgraph.workflow.document.reading import from_json
from goalgraph.workflow.templates.slots import fill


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
