"""The Studies view's pages, and the parts that they fetch."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, Response

from goalgraph._util.values import show
from goalgraph.plan.settings import shared_settings
from goalgraph.results import description
from goalgraph.results.shown_settings import has_judge, shown, shown_arms
from goalgraph.results.transcript import format_transcript
from goalgraph.runtime.message_files import UNKNOWN_TYPE, format_of
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import PageRoute, as_json, embedded, render
from goalgraph.web.studies import lists
from goalgraph.web.studies.catalogue import Reports, StoredStudy, find_study
from goalgraph.web.studies.graphs import graph_at, views_of
from goalgraph.web.studies.progress import progress_of
from goalgraph.web.studies.sessions import StoredSession
from goalgraph_analysis.report import grid, pass_rates, tables, wording

_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
_MAX_SHOWN_BYTES = 200_000  # of an attachment

router = APIRouter(prefix="/studies", route_class=PageRoute)


def _store(request: Request) -> Path:
    return Path(request.app.state.study_store)


def _reports(request: Request) -> Reports:
    reports: Reports = request.app.state.study_reports
    return reports


def _study(store: Annotated[Path, Depends(_store)], study: str, name: str) -> StoredStudy:
    return find_study(store, study, name)


TheStudy = Annotated[StoredStudy, Depends(_study)]
TheReports = Annotated[Reports, Depends(_reports)]


def _session(stored: TheStudy, session_id: str) -> StoredSession:
    return StoredSession(stored, stored.assignment(session_id))


TheSession = Annotated[StoredSession, Depends(_session)]


@router.get("")
def studies_page(store: Annotated[Path, Depends(_store)]) -> Response:
    return render("studies/list.html", listed=lists.list_studies(store), store=store)


@router.get("/{study}/{name}")
def study_page(stored: TheStudy, page: int = 1, state: str = "") -> Response:
    progress = progress_of(stored)
    sessions = lists.page_of_sessions(stored, progress, page, state)
    arms = shown_arms(stored.plan, sessions.records)
    return render(
        "studies/study.html",
        study=stored,
        progress=progress,
        status=lists.status_of(stored, progress),
        sessions=sessions,
        state=state,
        cell=lists.cell,
        show=show,
        echo=description,
        differences=description.difference_table(arms),
        shared_settings=shared_settings(arms),
        claims=[wording.claim(each) for each in stored.plan.design().hypotheses],
    )


@router.get("/{study}/{name}/results")
def results_part(stored: TheStudy, reports: TheReports) -> Response:
    from goalgraph_analysis.report import stopping
    from goalgraph_analysis.report.figures import draw_figures

    report = reports.of(stored.folder)
    parts = {"wording": wording, "tables": tables, "grid": grid, "pass_rates": pass_rates, "stopping": stopping}
    return render(
        "studies/results.html", report=report, figures=draw_figures(report.analysis), embedded=embedded, **parts
    )


@router.get("/{study}/{name}/report")
def report_page(stored: TheStudy, reports: TheReports) -> Response:
    page = reports.page(stored.folder).encode(errors="replace")
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/{study}/{name}/transcripts/{session_id}.txt")
def transcript(session: TheSession) -> Response:
    return Response(format_transcript(session.entries).encode(errors="replace"), media_type="text/plain")


@router.get("/{study}/{name}/sessions/{session_id}")
def session_page(session: TheSession, beside: str = "") -> Response:
    study = session.study
    partners = study.partners(session.assignment)
    other = [StoredSession(study, each) for each in partners if each.session_id == beside]
    if beside and not other:
        raise NotFoundError(f"'{beside}' is not in the same block as '{session.assignment.session_id}'.")
    sessions = [session, *other]
    is_judged = has_judge(study.plan, [each.record for each in sessions])
    arms = {
        each.assignment.arm: shown(study.plan.settings_of(each.assignment.arm), is_judged=is_judged)
        for each in sessions
    }
    return render(
        "studies/session.html",
        study=study,
        sessions=sessions,
        partners=partners,
        differences=description.difference_table(arms),
        cell=lists.cell,
        embedded=embedded,
        longest=_MAX_SHOWN_BYTES,
    )


@router.get("/{study}/{name}/sessions/{session_id}/turns")
def turns(session: TheSession) -> Response:
    return as_json(
        {
            "state": session.state,  # before the turns, so that a session said to have ended has them all
            "arm": session.assignment.arm,
            "is_agent": session.is_agent,
            "has_design": session.has_design,
            "turns": [{"row": turn.row, "calls": len(turn.entries)} for turn in session.turns],
            "views": [view.title for view in views_of(session)],
        }
    )


@router.get("/{study}/{name}/sessions/{session_id}/turns/{turn}")
def prompts(session: TheSession, turn: int) -> Response:
    return as_json(session.prompts(turn))


@router.get("/{study}/{name}/sessions/{session_id}/graph")
def graph(session: TheSession, view: str, turn: int) -> Response:
    for each in views_of(session):
        if each.title == view:
            return as_json(graph_at(session, each, turn))
    raise NotFoundError(f"The session has no '{view}'.")


@router.get("/{study}/{name}/sessions/{session_id}/files/{file}")
def message_file(session: TheSession, file: str) -> Response:
    """Only a raster image is shown, and its bytes say whether it is one. Anything else might run as a page."""
    content = session.file(file)
    if (found := format_of(content)).is_raster:
        return Response(content, media_type=found.media_type)
    return Response(content, media_type=UNKNOWN_TYPE, headers={"Content-Disposition": "attachment"})


@router.get("/{study}/{name}/sessions/{session_id}/attachments/{attachment}")
def download_attachment(session: TheSession, attachment: str) -> Response:
    """Never as a page: a subject may attach anything."""
    if attachment not in session.attachments:
        raise NotFoundError(f"The session has no attachment '{attachment}'.")
    headers = {"Content-Disposition": "attachment"}
    return Response(session.attachments[attachment], media_type="application/octet-stream", headers=headers)
