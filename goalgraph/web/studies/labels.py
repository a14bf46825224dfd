"""Labelling a judge's sample in the browser. A session goes by its code, and no answer holds an arm or a score.

What needs pandas is imported when first used, so as not to slow the server's start.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel

from goalgraph.errors import BadInputError
from goalgraph.results.label_sheet import Sheet, as_written
from goalgraph.session import Json
from goalgraph.store.folder import Folder, locked
from goalgraph.store.labels import Sample, read_samples
from goalgraph.web.responses import PageRoute, as_json, render
from goalgraph.web.studies.catalogue import StoredStudy
from goalgraph.web.studies.routes import TheStudy

_SECONDS_FOR_ANOTHER_TAB = 2
_IN_A_BUNDLE = "This study is in a bundle, which can only be read. Label it in the store that it came from."

router = APIRouter(prefix="/studies/{study}/{name}/labels", route_class=PageRoute)


class Label(BaseModel):
    """`was` is the label that the page showed, if any. `reason` is for changing one that the report has used."""

    code: str
    label: str
    was: str | None = None
    reason: str = ""


@router.get("")
def labels_page(stored: TheStudy) -> Response:
    _refuse_bundle(stored)
    return render("studies/labels.html", study=stored)


@router.get("/sample")
def sample(stored: TheStudy) -> Response:
    return as_json(_sample(stored))


@router.post("/sample")
def draw(stored: TheStudy) -> Response:
    from goalgraph.runner.labelling import draw_missing

    with _changing(stored) as folder:
        if draw_missing(folder):
            _write_report(folder)
    return as_json(_sample(stored))


@router.post("")
def save(stored: TheStudy, body: Label) -> Response:
    """Nothing is saved over a label that the page has not shown."""
    from goalgraph.runner.labelling import save_label

    with _changing(stored) as folder:
        now = _labels(read_samples(folder)).get(body.code, {}).get("label")
        if is_saved := now in (body.was, body.label):
            save_label(folder, body.code, body.label, body.reason.strip() or None)
        return as_json({"is_saved": is_saved, "labels": _labels(read_samples(folder))})


@router.post("/finish")
def finish(stored: TheStudy) -> Response:
    from goalgraph.runner.labelling import read_drafts

    with _changing(stored) as folder:
        read_drafts(folder)
        _write_report(folder)
    return as_json({})


@contextmanager
def _changing(study: StoredStudy) -> Iterator[Folder]:
    _refuse_bundle(study)
    with locked(study.folder, wait=_SECONDS_FOR_ANOTHER_TAB):
        yield study.folder


def _refuse_bundle(study: StoredStudy) -> None:
    if study.is_in_a_bundle:
        raise BadInputError(_IN_A_BUNDLE)


def _write_report(folder: Folder) -> None:
    from goalgraph.results.report import write_report

    write_report(folder)


def _sample(study: StoredStudy) -> Json:
    samples, plan = read_samples(study.folder), study.plan
    ids = {session_id for each in samples.values() for session_id in each.sessions.values()}
    drawn = [each for each in study.assignments if each.session_id in ids] if ids else []
    pairs = [pair for each in samples.values() for pair in each.terms.get("pairs", ())]
    partners = [plan.in_arm(each, second) for each in drawn for first, second in pairs if first == each.arm]
    sheet = Sheet(study.folder, plan, study.records_of(list(dict.fromkeys([*drawn, *partners]))), samples)
    terms = {code: each.terms for each in samples.values() for code in each.sessions}
    rows = [_shown(row, terms[row["code"]]) for row in sheet.rows()]
    tested = {each["metric"] for each in plan.hypotheses}
    can_draw = not samples or any(each.judge and name in tested - samples.keys() for name, each in plan.scorers.items())
    return {"rows": rows, "labels": _labels(samples), "can_draw": can_draw}


def _shown(row: Json, terms: Json) -> Json:
    """The file's row, with the kind of label that it takes."""
    return {
        "code": row["code"],
        "question": row["question"],
        "item": {name.removeprefix("item."): text for name, text in row.items() if name.startswith("item.")},
        "reference": row.get("reference"),
        "texts": {name: row[name] for name in ("text", "A", "B") if name in row},
        "scale": terms.get("scale"),
    }


def _labels(samples: dict[str, Sample]) -> dict[str, Json]:
    """By code, as they would be typed: the value of a preference would say which answer is whose."""
    return {
        code: {"label": as_written(made[session_id], code, each.terms), "is_read": session_id in each.labels}
        for each in samples.values()
        for made in [each.made]
        for code, session_id in each.sessions.items()
        if session_id in made
    }
