"""Plays one turn of a chat in a thread of its own, through the same agent and journal as a study's session."""

import secrets
import traceback
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Thread

from goalgraph.agent.games import KeeperGame, start_game
from goalgraph.agent.records.state import GameState
from goalgraph.agent.tasks.task import KEEPER, Play
from goalgraph.errors import BadInputError, RunError
from goalgraph.models.calls import CallError, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.runtime.journal import read_journal
from goalgraph.runtime.play import play_alone
from goalgraph.session import Json, Session
from goalgraph.web.chats.chat import Chat, Pending
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.chats.run_data import labels_of
from goalgraph.web.chats.settings.inheritance import Inheritance
from goalgraph.web.chats.settings.resolver import Casting
from goalgraph.web.chats.settings.servers import require_servers
from goalgraph.web.chats.storage.files import new_id, writable
from goalgraph.web.chats.storage.records import Agent, ChatTurn, Message, Step
from goalgraph.web.chats.story import Story
from goalgraph.web.chats.workspace import Workspace


def generate(workspace: Workspace, chat: Chat, agent_id: str | None) -> Future[None] | None:
    """Begin the next turn. A chat that was never told how many to play plays one whenever it is asked."""
    with chat.held(idle=True) as story:
        if story.setup.playing and not story.turn_is_due:
            return None
        agent = chat.agent(agent_id) if agent_id else story.next_agent()
        if agent is None:
            raise BadInputError("Every agent is muted. Unmute one.")
        return _begin(workspace, chat, story, agent, None)


def answer_for(workspace: Workspace, chat: Chat, agent_id: str, text: str) -> Future[None] | None:
    """A person's line in an agent's name. A keeper answers it; no judge does, and it makes no row."""
    with chat.held(idle=True) as story:
        agent = chat.agent(agent_id)
        if story.has_keeper:
            return _begin(workspace, chat, story, agent, text)
        chat.append(story.next_step([_said_by(agent, text)], {}))
        return None


def _begin(workspace: Workspace, chat: Chat, story: Story, agent: Agent, text: str | None) -> Future[None]:
    require_servers(story.setup, story.resolver.catalogue)
    chat.edit(lambda setup: setup)  # which notes where this turn is served
    casting, inheritance = (
        story.resolver.casting(story.setup, agent),
        Inheritance(story.setup, story.resolver.catalogue),
    )
    attempt = _Attempt(story, agent, casting, inheritance, story.game_state(agent), text)
    chat.pending = pending = Pending()
    pending.done.set_running_or_notify_cancel()  # so that a caller who goes away cannot cancel it
    # A daemon, so that a provider that hangs cannot keep the app from ending.
    Thread(target=_see_through, args=(workspace, chat, pending, attempt), name="turn", daemon=True).start()
    return pending.done


def _see_through(workspace: Workspace, chat: Chat, pending: Pending, attempt: "_Attempt") -> None:
    def tell(activity: str) -> None:
        pending.activity = activity
        if activity:
            workspace.log.note(f"chat {chat.id}: {activity}")

    journal, kept = chat.journal(new_id()), False
    try:
        journal.parent.mkdir(exist_ok=True)
        with workspace.switchboard.line(chat.id, pending.stopping, tell, chat, attempt.inheritance) as gateway:
            step = attempt.play(journal, gateway)
        with chat.held():
            if chat.pending is pending:
                chat.edit(attempt.inheritance.noted_in)
                chat.append(step)
                kept = step.turn is not None
                workspace.log.note(f"chat {chat.id}: {_summary(attempt.agent, step)}")
                chat.pending = None
                pending.done.set_result(None)
    except Exception as error:
        if not pending.stopping.is_set():
            _fail(workspace, chat, pending, error)
    finally:
        if not kept:
            journal.unlink(missing_ok=True)


def _fail(workspace: Workspace, chat: Chat, pending: Pending, error: Exception) -> None:
    expected = isinstance(error, BadInputError | CallError | OSError | RunError | StoppedError)
    reason = str(error) if expected else f"The turn failed ({type(error).__name__}: {error}). The log has more."
    workspace.log.note(f"chat {chat.id}: {reason if expected else ''.join(traceback.format_exception(error))}")
    with suppress(NotFoundError), chat.held():
        if chat.pending is pending:
            chat.pending = None
            with suppress(OSError):  # a full disk may be what failed
                chat.stop()
            pending.done.set_exception(RunError(reason))


@dataclass(frozen=True)
class _Attempt:
    """With `text`, a person has made the move."""

    story: Story
    agent: Agent
    casting: Casting
    inheritance: Inheritance
    saved: GameState
    text: str | None

    def play(self, journal: Path, gateway: Gateway) -> Step:
        steps: list[Step] = []

        def subject(session: Session) -> None:
            steps.append(self._step(session))

        # A turn that is undone and played again comes out differently, unless the model has a seed of its own.
        play_alone(subject, self.casting.nested(), journal, gateway, seed=secrets.randbits(52))
        if self.text is not None:
            return steps[0]
        [row] = (entry["row"] for entry in read_journal(journal) if entry["kind"] == "row")
        return steps[0].model_copy(update={"turn": self._turn(row, journal)})

    def _step(self, session: Session) -> Step:
        game = start_game(session, self.casting.settings, self.saved)
        [player], was_solved = game.players, game.solved
        if self.agent.context_window is not None:  # its own, which leaves the judge's alone
            player.character = replace(player.character, window=self.agent.context_window)
        if self.text is not None and isinstance(game, KeeperGame):
            game.exchange(Play(self.text))
        else:
            session.record(**vars(game.take_turn(self.story.turns + 1)))
        messages = [
            Message(kind="keeper", speaker="Keeper", text=writable(line.text))
            if line.speaker == KEEPER and self.story.has_keeper
            else _said_by(self.agent, line.text)
            for line in game.conversation[len(self.saved.conversation) :]
        ]
        return self.story.next_step(
            messages,
            {self.agent.agent_id: player.state()},
            plays=game.plays[len(self.saved.plays) :] if isinstance(game, KeeperGame) else [],
            solved=game.solved and not was_solved,
            over=game.over,
        )

    def _turn(self, row: Json, journal: Path) -> ChatTurn:
        setup, number = self.inheritance.noted_in(self.story.setup), self.story.turns + 1
        models = self.casting.models | {"judge": self.story.resolver.judge_of(setup)}  # as it was called in the end
        return ChatTurn(
            number=number,
            run=setup.run,
            run_label=setup.run_label,
            labels=labels_of(replace(self.casting, models=models), self.agent),
            row=row | {"turn": number, "agent": self.agent.agent_name},
            journal=journal.stem,
        )


def _said_by(agent: Agent, text: str) -> Message:
    return Message(kind="agent", speaker=agent.agent_name, text=writable(text), agent_id=agent.agent_id)


def _summary(agent: Agent, step: Step) -> str:
    if step.turn is None:
        return f"a person moved for {agent.agent_name}"
    shown = ("aim", "rating", "verdict", "keeper_verdict", "llm_calls", "input_tokens", "output_tokens")
    facts = ", ".join(f"{name}={step.turn.row[name]!r}" for name in shown if step.turn.row.get(name) is not None)
    return f"turn {step.turn.number}, {agent.agent_name}: {facts}"
