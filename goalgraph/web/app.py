"""Puts the app together."""

from fastapi import FastAPI

from goalgraph.version import __version__
from goalgraph.web.access import Access
from goalgraph.web.api import agents, chats, developer, graphs, models, runs, saved_graphs, settings
from goalgraph.web.chats.workspace import Workspace
from goalgraph.web.failures import Failure, add_failure_handlers
from goalgraph.web.guard import Guard
from goalgraph.web.pages import add_pages

_ABOUT = (
    "Bodies are JSON. A request is about the chat that its X-Chat-Id header or its chat_id or session_id names, "
    "or else the one in its cookie; with none of these, a starter chat is made. "
    'A failure is {"error": "A sentence."}.'
)


def create_app(workspace: Workspace, access: Access) -> FastAPI:
    app = FastAPI(title="GoalGraph", version=__version__, description=_ABOUT, docs_url=None, redoc_url=None)
    app.state.workspace = workspace
    app.add_middleware(Guard, access=access)
    add_failure_handlers(app, workspace.log)
    for module in (chats, agents, graphs, saved_graphs, settings, runs, models, developer):
        app.include_router(module.router, responses={"4XX": {"model": Failure, "description": "Why it failed."}})
    add_pages(app, workspace.store)
    return app
