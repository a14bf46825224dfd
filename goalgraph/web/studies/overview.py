"""The list of studies, and a study's own page with its results and its report."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, Response

from goalgraph._util.values import show
from goalgraph.errors import BadInputError, RunError
from goalgraph.plan.settings import shared_settings
from goalgraph.results import description
from goalgraph.results.plan_versions import claims_of, plan_versions, prose_of
from goalgraph.results.shown_settings import shown_arms
from goalgraph.session import Json
from goalgraph.store.records import SessionRecord
from goalgraph.web.responses import PageRoute, embedded, render
from goalgraph.web.studies.catalogue import StoredStudy, studies_of
from goalgraph.web.studies.routes import TheStudy
from goalgraph.web.studies.status import Status, Statuses
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.report import grid, pass_rates, tables, wording

_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
# What a line that is still JSON can raise, once it has lost or changed a field.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)

router = APIRouter(prefix="/studies", route_class=PageRoute)


def _statuses(request: Request) -> Statuses:
    statuses: Statuses = request.app.state.study_statuses
    return statuses


TheStatuses = Annotated[Statuses, Depends(_statuses)]


@router.get("")
def studies_page(request: Request, statuses: TheStatuses) -> Response:
    store = Path(request.app.state.study_store)
    listed = [(study, *_status_or_fault(statuses, study)) for study in studies_of(store)]
    return render("studies/list.html", listed=listed, store=store, logs=request.app.state.logs)


@router.get("/{study}/{name}")
def study_page(stored: TheStudy, statuses: TheStatuses) -> Response:
    status, fault = _status_or_fault(statuses, stored)
    plan = stored.plan
    arms = shown_arms(plan, _first_records(stored))
    return render(
        "studies/study.html",
        study=stored,
        status=status,
        fault=fault,
        hypotheses=[(each, _reported(each, status)) for each in plan.tests()],
        versions=plan_versions(stored.history),
        prose=prose_of(plan),
        claims=claims_of(plan),
        differences=description.difference_table(arms),
        shared_settings=shared_settings(arms),
        show=show,
        echo=description,
        wording=wording,
    )


@router.get("/{study}/{name}/results")
def results_part(stored: TheStudy, statuses: TheStatuses) -> Response:
    try:
        report = statuses.report(stored)
    except _MALFORMED as error:
        raise RunError(_malformed(stored, error)) from error
    # Only now, since loading pandas would hold up the reader's first click.
    from goalgraph_analysis.report import stopping
    from goalgraph_analysis.report.figures import draw_figures

    parts = {"wording": wording, "tables": tables, "grid": grid, "pass_rates": pass_rates, "stopping": stopping}
    figures = draw_figures(report.analysis)
    return render("studies/results.html", study=stored, report=report, figures=figures, embedded=embedded, **parts)


@router.get("/{study}/{name}/report")
def report_page(stored: TheStudy, statuses: TheStatuses) -> Response:
    from goalgraph_analysis.report.page import render_page

    page = render_page(statuses.report(stored)).encode(errors="replace")
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


def _status_or_fault(statuses: Statuses, study: StoredStudy) -> tuple[Status | None, str]:
    """One damaged file hides neither the other studies nor the rest of its own."""
    try:
        return statuses.of(study), ""
    except (BadInputError, RunError) as error:
        return None, str(error)
    except OSError as error:
        return None, f"{error.filename} cannot be read: {error.strerror}."
    except _MALFORMED as error:
        return None, _malformed(study, error)


def _malformed(study: StoredStudy, error: Exception) -> str:
    return f"A file in {study.folder.path} is damaged ({error!r}). Restore it from a copy."


def _first_records(study: StoredStudy) -> list[SessionRecord]:
    """The first block's, which show whether the subject asks a judge."""
    plan = study.plan
    with suppress(OSError, RunError, *_MALFORMED):
        return study.records_of([plan.first_in(arm) for arm in plan.arms])
    return []


def _reported(hypothesis: Hypothesis, status: Status | None) -> Json | None:
    """Its stored result, which is shown while the journals are analysed."""
    terms = hypothesis.as_json().items()
    with suppress(*_MALFORMED):
        for each in status.reported if status else ():
            if all(each.get(name) == value for name, value in terms) and each["verdict"]:
                judge = ", by an unchecked judge" * (each["judge"] == "unchecked")
                claim = wording.claim(hypothesis) + " in most blocks" * each["in_most_blocks"] + judge
                return {"claim": claim, **{name: each[name] for name in ("verdict", "reasons", "judge")}}
    return None
