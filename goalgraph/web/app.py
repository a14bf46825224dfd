"""Puts the app together: the HTTP API, and the pages, most of which are shells that a script fills from it."""

from collections.abc import Callable
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

import goalgraph.agent.graph
from goalgraph.version import __version__
from goalgraph.web.access import Access
from goalgraph.web.api import agents, chats, developer, graphs, models, runs, saved_graphs, settings
from goalgraph.web.chats.workspace import Workspace
from goalgraph.web.failures import Failure, add_failure_handlers
from goalgraph.web.guard import Guard
from goalgraph.web.responses import render
from goalgraph.web.studies import labels, logs, overview
from goalgraph.web.studies import routes as studies
from goalgraph.web.studies.cases import Source
from goalgraph.web.studies.status import Statuses
from goalgraph.web.studies.stored_cases import Shelf
from goalgraph.web.workflows import routes as workflows

_ABOUT = (
    "Bodies are JSON. A request is about the chat that its X-Chat-Id header or its chat_id or session_id names, "
    "or else the one in its cookie; with none of these, a starter chat is made. "
    'A failure is {"error": "A sentence."}.'
)
_STATIC = Path(__file__).parent / "static"
_SHELLS = (
    ("/", "chat"),
    ("/agents", "agents"),
    ("/graphs", "graphs"),
    ("/providers", "providers"),
    ("/developer", "developer"),
    ("/docs", "api"),
)


class _Static(StaticFiles):
    """A page has twenty of these. A minute spares them while someone reads, and does not outlast an upgrade."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "private, max-age=60"
        return response


def create_app(workspace: Workspace, access: Access, opened_logs: Source | None = None) -> FastAPI:
    app = FastAPI(title="GoalGraph", version=__version__, description=_ABOUT, docs_url=None, redoc_url=None)
    app.state.workspace, app.state.access, app.state.logs = workspace, access, opened_logs
    app.add_middleware(Guard, access=access)
    add_failure_handlers(app, workspace.log)
    bearer = [Depends(HTTPBearer(auto_error=False))] if access.token else []  # only describes what the guard asks for
    for module in (chats, agents, graphs, saved_graphs, settings, runs, models, developer):
        app.include_router(
            module.router, dependencies=bearer, responses={"4XX": {"model": Failure, "description": "Why it failed."}}
        )
    add_pages(app, workspace.store)
    return app


def add_pages(app: FastAPI, store: Path) -> None:
    app.state.study_store, app.state.study_statuses = store, Statuses()
    app.state.study_shelf = Shelf()
    app.mount("/static/explorer", _Static(directory=Path(goalgraph.agent.graph.__file__).parent / "explorer"))
    app.mount("/static", _Static(directory=_STATIC))
    app.add_api_route("/favicon.ico", lambda: FileResponse(_STATIC / "logo.svg"), include_in_schema=False)
    for path, name in _SHELLS:
        app.add_api_route(path, _shell(name), include_in_schema=False)
    for router in (overview.router, labels.router, studies.router, logs.router, workflows.router):
        app.include_router(router, include_in_schema=False)


def _shell(name: str) -> Callable[[], Response]:
    return lambda: render(f"{name}.html")
