"""The grid and the sessions of a study in the store, and the parts that their pages fetch."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import Response

from goalgraph.results import description
from goalgraph.results.shown_settings import has_judge, shown
from goalgraph.results.transcript import format_transcript
from goalgraph.runtime.message_files import UNKNOWN_TYPE, format_of
from goalgraph.web.api.downloads import download
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import PageRoute, as_json, embedded
from goalgraph.web.studies import reading
from goalgraph.web.studies.catalogue import StoredStudy, find_study
from goalgraph.web.studies.graphs import View, graph_at, graphml_at, views_of
from goalgraph.web.studies.sessions import StoredSession
from goalgraph.web.studies.stored_cases import Shelf, StoredCases

_MAX_SHOWN_BYTES = 200_000  # of an attachment

router = APIRouter(prefix="/studies", route_class=PageRoute)


def _store(request: Request) -> Path:
    return Path(request.app.state.study_store)


def _study(store: Annotated[Path, Depends(_store)], study: str, name: str) -> StoredStudy:
    return find_study(store, study, name)


TheStudy = Annotated[StoredStudy, Depends(_study)]


def _cases(request: Request, stored: TheStudy) -> StoredCases:
    shelf: Shelf = request.app.state.study_shelf
    return shelf.of(stored)


TheCases = Annotated[StoredCases, Depends(_cases)]


def _session(cases: TheCases, session_id: str) -> StoredSession:
    return cases.session(session_id)


TheSession = Annotated[StoredSession, Depends(_session)]


@router.get("/{study}/{name}/cases")
def grid_page(request: Request, cases: TheCases, page: int = 1) -> Response:
    return reading.grid_page(cases, request.query_params, page)


@router.get("/{study}/{name}/transcripts/{session_id}.txt")
def transcript(session: TheSession) -> Response:
    return Response(format_transcript(session.lines).encode(errors="replace"), media_type="text/plain")


@router.get("/{study}/{name}/sessions/{session_id}")
def session_page(request: Request, cases: TheCases, session: TheSession) -> Response:
    study = cases.study
    selection, shown_cases = reading.cases_shown(cases, request.query_params, session.assignment.session_id)
    sessions = [cases.session(each.id) for each in shown_cases]
    is_judged = has_judge(study.plan, [each.record for each in sessions])
    arms = {
        each.assignment.arm: shown(study.plan.settings_of(each.assignment.arm), is_judged=is_judged)
        for each in sessions
    }
    return reading.session_page(
        selection,
        shown_cases,
        "studies/session.html",
        sessions=sessions,
        differences=description.difference_table(arms),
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
    return as_json(graph_at(session, _view(session, view), turn))


@router.get("/{study}/{name}/sessions/{session_id}/graph.graphml")
def graph_file(session: TheSession, session_id: str, view: str, turn: int) -> Response:
    content = graphml_at(session, _view(session, view), turn)
    return download(content, f"{session_id} turn {turn} {view}", ".graphml", "application/graphml+xml")


def _view(session: StoredSession, title: str) -> View:
    for each in views_of(session):
        if each.title == title:
            return each
    raise NotFoundError(f"The session has no '{title}'.")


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
