"""The Workflows page: the picture, outline and findings of a shipped template or of an uploaded document."""

from fastapi import APIRouter, UploadFile
from fastapi.responses import Response

from goalgraph.errors import BadInputError, hint
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import PageRoute, embedded, render
from goalgraph.workflow.document.files import MAX_BYTES, parse_document
from goalgraph.workflow.document.issues import DocumentError
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.engine.preflight import require_runnable
from goalgraph.workflow.engine.settings import WorkflowSettings
from goalgraph.workflow.rules.validation import validate
from goalgraph.workflow.templates.library import shipped_templates
from goalgraph.workflow.views.outline import outline
from goalgraph.workflow.views.picture import picture

router = APIRouter(prefix="/workflows", route_class=PageRoute)


@router.get("")
def workflows_page(template: str = "") -> Response:
    templates = shipped_templates()
    chosen = template or next(iter(templates))
    if chosen not in templates:
        raise NotFoundError(f"There is no template '{chosen}'. {hint(chosen, templates)}")
    return render("workflows.html", templates=templates, chosen=chosen, refusal=None, **_about(templates[chosen]))


@router.post("/inspect")
def inspect_upload(file: UploadFile) -> Response:
    """Nothing is kept, and nothing that the document names is run."""
    name = file.filename or "The document"
    try:
        document = parse_document(file.file.read(MAX_BYTES + 1), name)
    except DocumentError as error:
        return render("workflow.html", name=name, refusal=str(error), findings=[], picture=None, outline=None)
    return render("workflow.html", refusal=_refusal(document, name), **_about(document))


def _refusal(document: Document, name: str) -> str | None:
    """What `goalgraph workflow run` would refuse the document with."""
    try:
        require_runnable(document, WorkflowSettings(workflow=name))
    except BadInputError as error:
        return str(error)
    return None


def _about(document: Document) -> dict[str, object]:
    return {
        "name": document.name,
        "findings": [each for each in validate(document, loops=True) if each.severity != "error"],
        "picture": embedded(picture(document).encode(errors="replace")),
        "outline": outline(document),
    }
