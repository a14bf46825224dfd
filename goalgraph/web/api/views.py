"""What the routes answer with."""

from typing import Any

from pydantic import BaseModel

from goalgraph.errors import BadInputError
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.run_data import Run, runs_of
from goalgraph.web.chats.settings.table import flat_settings
from goalgraph.web.chats.storage.records import Agent, ChatTurn, Kind, Message, Mode
from goalgraph.web.chats.story import Story


class Done(BaseModel):
    success: bool = True


class Settings(Done):
    settings: dict[str, Any]


class AgentView(Agent):
    aim: str | None
    nodes: int
    edges: int


class MessageView(BaseModel):
    """A generated turn has its number and its row. Without them, an agent's line was written by a person."""

    kind: Kind
    speaker: str
    text: str
    agent_id: str | None
    turn: int | None
    row: dict[str, Any] | None


class ChatView(Done):
    """`history` is `messages` as pairs of speaker and text. While `play` is true, /generate has a turn to play."""

    session_id: str
    chat_name: str
    chat_mode: Mode
    user_name: str
    task: str
    agents: list[AgentView]
    next_agent_id: str | None
    messages: list[MessageView]
    history: list[tuple[str, str]]
    turns: int
    run_turns: int
    runs: list[Run]
    solved: bool
    can_undo: bool
    simulated: bool
    play: bool
    current_generation: int
    max_generations: int
    fast_graph_run: bool
    generating: bool
    activity: str
    settings: dict[str, Any]


def view_of(chat: Chat, since: int = 0) -> ChatView:
    with chat.held() as story:
        agents, pending = agents_of(story), chat.pending
    setup, next_agent = story.setup, story.next_agent()
    said = [(message, step.turn) for step in story.steps for message in step.messages]
    messages = [_message(*each) for each in [*said, *((each, None) for each in _opening(story))][since:]]
    turns = [step.turn for step in story.steps if step.turn]
    choices = (setup.actor, setup.judge, *setup.agents)
    return ChatView(
        **setup.model_dump(include={"chat_name", "chat_mode", "user_name", "fast_graph_run"}),
        session_id=chat.id,
        task=story.settings["task"],
        agents=agents,
        next_agent_id=next_agent.agent_id if next_agent else None,
        messages=messages,
        history=[(each.speaker, each.text) for each in messages],
        turns=story.turns,
        run_turns=sum(turn.run == setup.run for turn in turns),
        runs=runs_of(story),
        solved=story.solved,
        can_undo=bool(story.steps),
        simulated=any(each.provider == "scripted" for each in choices) or any(t.labels["simulated"] for t in turns),
        play=story.turn_is_due,
        current_generation=story.turns_since_play,
        max_generations=story.turns_planned,
        generating=pending is not None,
        activity=pending.activity if pending else "",
        settings=flat_settings(setup, story.resolver),
    )


def agents_of(story: Story) -> list[AgentView]:
    has_aims = story.settings["aim_system"]
    return [_agent(each, story.players.get(each.agent_id), has_aims=has_aims) for each in story.setup.agents]


def _opening(story: Story) -> list[Message]:
    """A chat whose task has gone, or its data, must still open. Playing it says what is wrong."""
    try:
        return story.opening()
    except BadInputError:
        return []


def _agent(agent: Agent, state: Any, *, has_aims: bool) -> AgentView:
    """Counted on the stored state, since making a large graph again for every view would be slow."""
    if state is None:
        return AgentView(**dict(agent), aim=None, nodes=1, edges=0)
    aim, graph = state["scaffold"]["aim"], state["graph"]
    edges = sum(map(len, graph["edges"].values()))
    return AgentView(
        **dict(agent), aim=aim["text"] if aim and has_aims else None, nodes=len(graph["nodes"]), edges=edges
    )


def _message(message: Message, turn: ChatTurn | None) -> MessageView:
    turn = turn if message.kind == "agent" else None
    return MessageView(**dict(message), turn=turn.number if turn else None, row=turn.row if turn else None)
