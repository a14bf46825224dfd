"""A chat's turns as rows, with the columns of a study's export, and the calls behind each."""

import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, fields

from goalgraph._util.values import flatten
from goalgraph.agent.records.rows import TurnRow
from goalgraph.errors import BadInputError
from goalgraph.models.settings import CONNECTION_SETTINGS
from goalgraph.results.arm_columns import setting_columns
from goalgraph.results.tables import Rows, write_csv
from goalgraph.runtime.journal import read_journal
from goalgraph.runtime.usage import Usage, answering_columns
from goalgraph.session import Json
from goalgraph.store.records import column_names
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.chats.settings.resolver import Casting, spans_of
from goalgraph.web.chats.storage.files import writable
from goalgraph.web.chats.storage.records import Agent
from goalgraph.web.chats.story import Story


@dataclass(frozen=True)
class Call:
    role: str
    model: str
    messages: list[Json]
    reply: str
    seconds: float


@dataclass(frozen=True)
class Run:
    run: int
    run_label: str
    turns: int


def runs_of(story: Story) -> list[Run]:
    """Each earlier run that has rows, and then the present one."""
    setup, played = story.setup, [step.turn for step in story.steps if step.turn]
    counts, labels = Counter(turn.run for turn in played), {turn.run: turn.run_label for turn in played}
    return [Run(run, setup.label_of(run) or labels.get(run, ""), counts[run]) for run in sorted({*counts, setup.run})]


def labels_of(casting: Casting, agent: Agent) -> Json:
    """The settings that a turn of this agent is played under."""
    settings = flatten({name: value for name, value in casting.nested().items() if name not in ("agents", "scene")})
    what = {name: value for name, value in settings.items() if name.partition(".")[2] not in CONNECTION_SETTINGS}
    simulated = any(model.simulated for model in casting.models.values())
    own = spans_of(agent) | {"agent_context_window": agent.context_window}
    return {"simulated": simulated, "exploratory": True} | setting_columns(what | own)


def run_rows(chat: Chat, *, all_runs: bool, run: int | None = None) -> list[Json]:
    """Of the present run, unless told otherwise. Turns from before their run had a label take its last."""
    with chat.held() as story:
        setup, turns = story.setup, [step.turn for step in story.steps if step.turn]
    return [
        {
            "session_id": chat.id,
            "run": turn.run,
            "run_label": turn.run_label or setup.label_of(turn.run),
            **turn.labels,
            **turn.row,
        }
        for turn in turns
        if all_runs or turn.run == (run or setup.run)
    ]


def run_csv(chat: Chat, *, all_runs: bool, run: int | None = None) -> str:
    """A run with no turn has the header that its first would give it."""
    text, rows = io.StringIO(), run_rows(chat, all_runs=all_runs, run=run)
    write_csv(Rows(column_names(rows) or _columns(chat), iter(rows)), text)
    return text.getvalue()


def _columns(chat: Chat) -> list[str]:
    labels: Json = {}
    with chat.held() as story, suppress(BadInputError):  # its model or its task may have gone
        agent = story.setup.agents[0]
        labels = labels_of(story.resolver.casting(story.setup, agent), agent)
    recorded = ["turn", *(field.name for field in fields(TurnRow)), *Usage().columns(), *answering_columns([])]
    return list(dict.fromkeys(["session_id", "run", "run_label", *labels, *recorded]))


def calls_of(chat: Chat, number: int) -> list[Call]:
    with chat.held() as story:
        found = [step.turn for step in story.steps if step.turn and step.turn.number == number]
        if not found:
            raise NotFoundError(f"This chat has no turn {number}. It has played {story.turns}.")
        entries = writable(read_journal(chat.journal(found[0].journal)))
    return [
        Call(asked["role"], entry["reply"]["model"], asked["messages"], entry["reply"]["text"], entry["seconds"])
        for entry in entries
        if entry["kind"] == "call" and (asked := entry["asked"])
    ]
