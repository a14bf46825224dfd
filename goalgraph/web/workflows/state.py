"""What the Workflows pages keep while the app runs, for their routes to ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Annotated

from fastapi import Depends, FastAPI, Request

from goalgraph.web.workflows.launcher import Launcher
from goalgraph.web.workflows.saved import SavedWorkflows


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Runs that the app started end with it, and can be carried on."""
    defaults = app.state.workspace.defaults
    app.state.saved_workflows = SavedWorkflows(defaults.store / "app" / "workflows")
    app.state.launcher = Launcher(defaults, is_shared=bool(app.state.access.names))
    with closing(app.state.launcher):
        yield


async def _library(request: Request) -> SavedWorkflows:
    library: SavedWorkflows = request.app.state.saved_workflows
    return library


async def _launcher(request: Request) -> Launcher:
    launcher: Launcher = request.app.state.launcher
    return launcher


TheLibrary = Annotated[SavedWorkflows, Depends(_library)]
TheLauncher = Annotated[Launcher, Depends(_launcher)]
