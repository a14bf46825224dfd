"""Routes: a chat's runs, and what they leave to analyse."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel

from goalgraph.web.api.bodies import Fields
from goalgraph.web.api.current import CurrentChat
from goalgraph.web.api.downloads import download
from goalgraph.web.api.views import ChatView, view_of
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.chats.run_data import Call, calls_of, run_csv, run_rows
from goalgraph.web.chats.storage.records import Text
from goalgraph.web.chats.study_file import study_text

router = APIRouter(tags=["Runs"])


class NewRun(Fields):
    run_label: Text | None = None


class TurnCalls(BaseModel):
    turn: int
    calls: list[Call]


@router.post("/reset_run_trail")
def reset_run_trail(chat: CurrentChat, body: Annotated[NewRun, Body(default_factory=NewRun)]) -> ChatView:
    """Start a new run: what follows is exported on its own. The conversation and the graphs stay."""
    chat.start_run(body.run_label)
    return view_of(chat)


@router.get("/export_run_data", response_class=Response)
def export_run_data(
    chat: CurrentChat, format: Literal["csv", "json"] = "csv", all_runs: bool = False, run: int | None = None
) -> Response:
    """The turns of this run, of an earlier `run` or of all, a row each with its settings, as CSV or as a JSON list."""
    setup = chat.setup
    if run is not None and not 1 <= run <= setup.run:
        raise NotFoundError(f"This chat has no run {run}. Its latest is run {setup.run}.")
    name = setup.chat_name if all_runs else setup.label_of(run or setup.run) or setup.chat_name
    if format == "json":
        rows = run_rows(chat, all_runs=all_runs, run=run)
        return download(json.dumps(rows, ensure_ascii=False), name, ".json", "application/json")
    return download(run_csv(chat, all_runs=all_runs, run=run), name, ".csv", "text/csv")


@router.get("/export_study", response_class=Response)
def export_study(chat: CurrentChat) -> Response:
    """The chat's settings as a study file, which compares the aim system off and on."""
    with chat.held() as story:
        return download(study_text(story), story.setup.run_label or story.setup.chat_name, ".py", "text/x-python")


@router.get("/api/turns/{turn}")
def turn_calls(chat: CurrentChat, turn: int) -> TurnCalls:
    """The exact prompts and replies of one turn."""
    return TurnCalls(turn=turn, calls=calls_of(chat, turn))
