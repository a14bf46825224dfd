"""The Workflows page: what is saved and what has run, a look at a template or an upload, and study files."""

from dataclasses import asdict
from datetime import datetime

from fastapi import APIRouter, UploadFile
from fastapi.responses import Response
from pydantic import BaseModel, StrictBool

from goalgraph.errors import BadInputError, hint
from goalgraph.web.api.downloads import download
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import PageRoute, as_json, render
from goalgraph.web.workflows import editor_routes, run_routes
from goalgraph.web.workflows.findings import commands_in, findings_in, marks_of, refusal_of, require_consent
from goalgraph.web.workflows.state import TheLauncher, TheLibrary, lifespan
from goalgraph.web.workflows.study_file import study_text
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import MAX_BYTES, parse_document
from goalgraph.workflow.document.issues import DocumentError
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.people import questions_in
from goalgraph.workflow.engine.preflight import refuse
from goalgraph.workflow.engine.settings import WorkflowSettings
from goalgraph.workflow.engine.subject import unanswered
from goalgraph.workflow.templates.library import shipped_templates
from goalgraph.workflow.views.canvas import canvas
from goalgraph.workflow.views.outline import outline

router = APIRouter(prefix="/workflows", route_class=PageRoute, lifespan=lifespan)
router.include_router(editor_routes.router)
router.include_router(run_routes.router)


class Arm(BaseModel):
    key: str
    revision: str
    answers: dict[str, str] = {}


class Comparing(BaseModel):
    arms: tuple[Arm, Arm]
    final_check: str = ""
    allow_commands: StrictBool = False


@router.get("")
def workflows_page(library: TheLibrary, launcher: TheLauncher, template: str = "") -> Response:
    templates = shipped_templates()
    chosen = template or next(iter(templates))
    if chosen not in templates:
        raise NotFoundError(f"There is no template '{chosen}'. {hint(chosen, templates)}")
    return render(
        "workflows/list.html",
        saved=library.listed(),
        runs=run_routes.listed_runs(launcher),
        when=lambda seconds: f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M}",
        templates=templates,
        chosen=chosen,
        refusal=None,
        **_about(templates[chosen]),
    )


@router.post("/inspect")
def inspect_upload(file: UploadFile) -> Response:
    """Nothing is kept, and nothing that the document names is run."""
    name = file.filename or "The document"
    try:
        document = parse_document(file.file.read(MAX_BYTES + 1), name)
    except DocumentError as error:
        return render("workflows/preview.html", name=name, refusal=str(error), findings=[], drawing=None)
    return render("workflows/preview.html", refusal=refusal_of(document, name), **_about(document))


@router.get("/saved/{key}/arm")
def as_an_arm(key: str, library: TheLibrary) -> Response:
    """What a study must settle about a workflow beforehand."""
    saved = library.read(key)
    document = _runnable(saved.document)
    questions = {each.at: asdict(each) for each in questions_in(Topology(document))}
    return as_json({"revision": saved.revision, "commands": commands_in(document), "questions": [*questions.values()]})


@router.post("/study-file")
def study_file(body: Comparing, library: TheLibrary) -> Response:
    """Refuses what `goalgraph run` would refuse the file for."""
    first, second = (_runnable(library.read(arm.key, arm.revision).document) for arm in body.arms)
    final_check = body.final_check.strip()
    for document, arm in zip((first, second), body.arms, strict=True):
        require_consent(document, allow_commands=body.allow_commands, final_check=final_check)
        refuse(document.id, [*unanswered(WorkflowSettings(workflow=canonical_text(document), answers={**arm.answers}))])
    answers = (body.arms[0].answers, body.arms[1].answers)
    text = study_text((first, second), answers, final_check, allow_commands=body.allow_commands)
    return download(text, f"{first.id}_vs_{second.id}".replace("-", "_"), ".py", "text/x-python")


def _runnable(document: Document) -> Document:
    if refusal := refusal_of(document, document.id):
        raise BadInputError(refusal)
    return document


def _about(document: Document) -> dict[str, object]:
    findings = [each for each in findings_in(document) if each.kind != "export"]
    return {
        "name": document.name,
        "text": canonical_text(document),
        "findings": [each for each in findings if each.kind == "warning"],
        "drawing": canvas(document, {} if document.template else marks_of(findings)),
        "outline": outline(document),
    }
