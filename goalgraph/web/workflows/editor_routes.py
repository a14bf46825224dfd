"""The editor's page, and what its script asks for.

A document travels as its canonical text, which the browser keeps and never writes. Nothing here runs anything.
"""

from dataclasses import asdict

from fastapi import APIRouter, UploadFile
from fastapi.responses import Response
from pydantic import BaseModel

from goalgraph.session import Json
from goalgraph.web.responses import PageRoute, as_json, render
from goalgraph.web.workflows.edits import Edit, edited, empty_document
from goalgraph.web.workflows.findings import findings_in, marks_of, refusal_of
from goalgraph.web.workflows.forms import forms
from goalgraph.web.workflows.state import TheLibrary
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import MAX_BYTES, parse_document
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.templates.slots import unfilled_slots
from goalgraph.workflow.views.canvas import canvas

router = APIRouter(route_class=PageRoute)


class Editing(BaseModel):
    """Without a `text`, the document is a new one. Without an `edit`, it is only shown."""

    text: str | None = None
    edit: Edit | None = None


class NewSave(BaseModel):
    text: str


class Save(NewSave):
    revision: str


@router.get("/editor")
def editor_page() -> Response:
    return render("workflows/editor.html")


@router.get("/forms")
def editor_forms() -> Response:
    return as_json(forms())


@router.post("/document/edit")
def edit_document(body: Editing) -> Response:
    document = empty_document() if body.text is None else parse_document(body.text)
    document, part = edited(document, body.edit) if body.edit else (document, "")
    return as_json(_shown(document) | {"part": part})


@router.post("/document/open")
def open_upload(file: UploadFile) -> Response:
    document = parse_document(file.file.read(MAX_BYTES + 1), file.filename or "The document")
    return as_json({"text": canonical_text(document)})


@router.post("/saved")
def save_new(body: NewSave, library: TheLibrary) -> Response:
    saved = library.add(parse_document(body.text))
    return as_json({"key": saved.key, "revision": saved.revision})


@router.put("/saved/{key}")
def save_again(key: str, body: Save, library: TheLibrary) -> Response:
    return as_json({"key": key, "revision": library.replace(key, parse_document(body.text), body.revision).revision})


@router.get("/saved/{key}")
def read_saved(key: str, library: TheLibrary) -> Response:
    saved = library.read(key)
    return as_json({"key": key, "revision": saved.revision, "text": canonical_text(saved.document)})


@router.get("/saved/{key}/revision")
def read_revision(key: str, library: TheLibrary) -> Response:
    return as_json({"revision": library.revision(key)})


@router.delete("/saved/{key}")
def delete_saved(key: str, library: TheLibrary) -> Response:
    library.delete(key)
    return as_json({})


def _shown(document: Document) -> Json:
    findings = findings_in(document)
    declared = document.template.slots if document.template else ()
    slots = {slot.key: {"key": slot.key, "ask": slot.ask, "example": slot.example} for slot in declared}
    slots |= {key: {"key": key} for key in unfilled_slots(document) if key not in slots}
    return asdict(canvas(document, marks_of(findings), editable=True)) | {
        "text": canonical_text(document),
        "findings": [asdict(each) for each in findings],
        "refusal": refusal_of(document, document.id),
        "slots": list(slots.values()),
    }
