"""The app's pages. Most are shells that a script fills from the HTTP API."""

from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

import goalgraph.agent.graph
from goalgraph.web import workflows
from goalgraph.web.studies import routes as studies
from goalgraph.web.studies.reports import Reports
from goalgraph.web.templating import render

_STATIC = Path(__file__).parent / "static"
_SHELLS = (
    ("/", "chat"),
    ("/agents", "agents"),
    ("/graphs", "graphs"),
    ("/providers", "providers"),
    ("/developer", "developer"),
    ("/docs", "api"),
)


def add_pages(app: FastAPI, store: Path) -> None:
    app.state.study_store, app.state.study_reports = store, Reports()
    app.mount("/static/explorer", StaticFiles(directory=Path(goalgraph.agent.graph.__file__).parent / "explorer"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/favicon.ico", lambda: FileResponse(_STATIC / "logo.svg"), include_in_schema=False)
    for path, name in _SHELLS:
        app.add_api_route(path, _shell(name), include_in_schema=False)
    for router in (studies.router, workflows.router):
        app.include_router(router, include_in_schema=False)


def _shell(name: str) -> Callable[[], Response]:
    return lambda: render(f"{name}.html")
