"""What the editor can do to a document. Each edit changes only what it is about, so unknown keys and layout stay.

An object is named by its place, as in "nodes/0", since a document that is being mended may repeat an id. The
document itself is at "".
"""

from copy import deepcopy
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from goalgraph.errors import BadInputError, hint
from goalgraph.session import Json
from goalgraph.web.workflows.forms import form_of_kind, forms
from goalgraph.web.workflows.references import follow_removal, follow_rename
from goalgraph.workflow.document.canonical import canonical_json, canonical_text
from goalgraph.workflow.document.files import from_json, parse_document
from goalgraph.workflow.document.issues import DocumentError
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.naming import Ids, slug
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import flow_order
from goalgraph.workflow.templates.library import instantiate
from goalgraph.workflow.templates.slots import fill
from goalgraph.workflow.views.canvas import positions

_NodesPlace = Annotated[str, Field(pattern=r"^nodes/[0-9]{1,4}$")]


class _Edit(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    part: str = Field(default="", pattern=r"^((nodes|edges|loops|groups|policies)/[0-9]{1,4})?$")

    @property
    def _list_key(self) -> str:
        return self.part.partition("/")[0]

    def apply(self, document: Document, data: Json) -> str | None:
        """Change `data`, which is a copy of the document. Gives the place to select, if that is another."""
        raise NotImplementedError


class Set(_Edit):
    """Without a `value`, the key is removed."""

    op: Literal["set"]
    key: str
    value: Any = None

    def apply(self, document: Document, data: Json) -> None:
        holder = _at(data, self.part)
        if "value" not in self.model_fields_set:
            holder.pop(self.key, None)
        elif self.key == "id" and isinstance(self.value, str):
            _rename(document, data, self.part, self.value)
        elif (self._list_key, self.key) == ("nodes", "kind"):
            old, new = _form("nodes", holder["kind"]), _form("nodes", str(self.value))
            for key in {field["key"] for field in old["fields"]} - {field["key"] for field in new["fields"]}:
                holder.pop(key, None)
            holder |= deepcopy(new["blank"]) | holder | {"kind": self.value}
        else:
            holder[self.key] = self.value


class NameId(_Edit):
    """Gives an object an id that is made from its name."""

    op: Literal["name-id"]

    def apply(self, document: Document, data: Json) -> None:
        holder = _at(data, self.part)
        others = Ids(each for each in document.ids() if each != holder["id"])
        _rename(document, data, self.part, others.claim(slug(str(holder.get("name", "")), holder["id"])))


class Add(_Edit):
    """`part` is what was selected: a new group starts with it, and so may a loop."""

    op: Literal["add"]
    to: Literal["nodes", "loops", "groups", "policies"]
    kind: str | None = None

    def apply(self, document: Document, data: Json) -> str:
        new, word = deepcopy(_form(self.to, self.kind)["blank"]), self.kind or self.to.removesuffix("s")
        new["id"] = Ids(document.ids()).claim("policy" if self.to == "policies" else slug(word, "part"))
        selected = [_at(data, self.part)["id"]] if self._list_key == "nodes" else []
        if self.to != "policies":
            new["name"] = new["id"].replace("-", " ").capitalize()
        if self.to == "groups":
            new["members"] = selected
        if self.to == "loops":
            new |= _uncounted_cycle(document, selected) or {"members": selected}
        data.setdefault(self.to, []).append(new)
        return f"{self.to}/{len(data[self.to]) - 1}"


class Connect(_Edit):
    op: Literal["connect"]
    part: _NodesPlace
    to: _NodesPlace

    def apply(self, document: Document, data: Json) -> str:
        source, target = _at(data, self.part)["id"], _at(data, self.to)["id"]
        data["edges"].append({"id": Ids(document.ids()).claim(f"e-{source}-{target}"), "from": source, "to": target})
        return f"edges/{len(data['edges']) - 1}"


class Remove(_Edit):
    op: Literal["remove"]

    def apply(self, document: Document, data: Json) -> str:
        if not self.part:
            raise BadInputError("Select what to remove.")
        gone, siblings = _at(data, self.part), data[self._list_key]
        siblings[:] = [each for each in siblings if each is not gone]
        if all(each["id"] != gone["id"] for each in siblings):
            follow_removal(data, self._list_key, gone)
        return ""


class Move(_Edit):
    """The other nodes are fixed where they are drawn, or they would be laid out afresh around this one."""

    op: Literal["move"]
    part: _NodesPlace
    right: float
    down: float

    def apply(self, document: Document, data: Json) -> None:
        moved, drawn, layout = _at(data, self.part)["id"], positions(document), data.setdefault("layout", {})
        for name in drawn.keys() - layout.keys():
            _put(layout, name, *drawn[name])
        _put(layout, moved, drawn[moved][0] + self.right, drawn[moved][1] + self.down)


class Arrange(_Edit):
    op: Literal["arrange"]

    def apply(self, document: Document, data: Json) -> None:
        unplaced = from_json({key: value for key, value in data.items() if key != "layout"})
        for name, at in positions(unplaced).items() if document.layout else ():
            _put(data["layout"], name, *at)


class Fill(_Edit):
    """Fills slots. A template becomes a graph, with this `name`."""

    op: Literal["fill"]
    values: dict[str, str]
    name: str | None = None

    def apply(self, document: Document, data: Json) -> str:
        is_graph = document.template is None
        filled = fill(document, self.values) if is_graph else instantiate(document, self.values, name=self.name)
        data.clear()
        data |= canonical_json(filled)
        return ""


Edit = Annotated[Set | NameId | Add | Connect | Remove | Move | Arrange | Fill, Field(discriminator="op")]


def empty_document() -> Document:
    own = {"grooph": 0, "id": "new-workflow", "name": "New workflow", "version": 1}
    return from_json(own | {"nodes": [], "edges": [], "loops": []})


def edited(document: Document, edit: Edit) -> tuple[Document, str]:
    """Make one edit.

    Args:
        document: It is left as it is.
        edit: Refused if it would put the document out of shape. It may break any other rule.

    Returns:
        The new document, and the place of the object to select in it.
    """
    data = canonical_json(document)
    place = edit.apply(document, data)
    try:
        # Read back from its text, so that whatever is accepted here can be saved and opened.
        return parse_document(canonical_text(from_json(data))), edit.part if place is None else place
    except DocumentError as error:
        faults = [issue.message for issue in error.issues]
        own = f"/{edit.part}/" if edit.part else "/"
        fault = next((each for each in faults if each.startswith(own)), faults[0])
        raise BadInputError(f"Not applied. {fault.removeprefix(own).removeprefix(': ')}.") from None


def _at(data: Json, place: str) -> Json:
    key, _, index = place.partition("/")
    if place and int(index) >= len(data.get(key, ())):
        raise BadInputError(f"The document has nothing at {place}.")
    found: Json = data[key][int(index)] if place else data
    return found


def _form(key: str, kind: str | None) -> Json:
    if (form := form_of_kind(forms()[key], kind)) is None:
        raise BadInputError(f"There is no kind '{kind}'. {hint(str(kind), forms()[key]['kinds'])}")
    return form


def _rename(document: Document, data: Json, place: str, new: str) -> None:
    """Where an id is repeated, references mean its first holder, and stay with that."""
    holder, key = _at(data, place), place.partition("/")[0]
    old = holder["id"]
    if new != old and new in document.ids():
        raise BadInputError(f"Not applied. Something else already has the id '{new}'.")
    if key not in ("", "policies") and holder is next(each for each in data[key] if each["id"] == old):
        follow_rename(data, key, old, new)
    holder["id"] = new


def _put(layout: Json, name: str, x: float, y: float) -> None:
    layout[name] = layout.get(name, {}) | {"x": round(x), "y": round(y)}


def _uncounted_cycle(document: Document, selected: list[str]) -> Json | None:
    """The members and back edges of a cycle that is no loop's yet: the selected node's, or else the first."""
    graph = Topology(document)
    edges = [edge for edge in document.edges if edge.id not in graph.back_edges and graph.joins_nodes(edge)]
    if not (cycles := graph.cycles(edges)):
        return None
    members = next((cycle for cycle in cycles if set(selected) <= set(cycle)), cycles[0])
    order = flow_order(list(graph.nodes), [(edge.from_, edge.to) for edge in edges]).index
    inside = (edge for edge in edges if edge.from_ in members and edge.to in members)
    return {"members": members, "back": [edge.id for edge in inside if order(edge.to) <= order(edge.from_)]}
