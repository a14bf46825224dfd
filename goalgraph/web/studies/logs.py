"""The pages of the logs that the app was started with."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import RedirectResponse, Response

from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import PageRoute
from goalgraph.web.studies import reading
from goalgraph.web.studies.cases import Source

router = APIRouter(prefix="/evals", route_class=PageRoute)


def _logs(request: Request) -> Source:
    logs: Source | None = request.app.state.logs
    if logs is None:
        raise NotFoundError("No logs are open. Name them when you start the app: goalgraph serve A.eval B.eval")
    return logs


TheLogs = Annotated[Source, Depends(_logs)]


@router.get("")
def home() -> Response:
    return RedirectResponse("/evals/cases")


@router.get("/cases")
def grid_page(request: Request, logs: TheLogs, page: int = 1) -> Response:
    return reading.grid_page(logs, request.query_params, page)


@router.get("/sessions/{session_id}")
def session_page(request: Request, logs: TheLogs, session_id: str) -> Response:
    selection, cases = reading.cases_shown(logs, request.query_params, session_id)
    return reading.session_page(selection, cases, "studies/transcripts.html")
