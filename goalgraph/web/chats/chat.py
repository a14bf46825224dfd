"""One chat: its setup and its steps, in a folder of its own."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, RLock

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.records.state import PlayerState
from goalgraph.errors import BadInputError, RunError
from goalgraph.runtime.message_files import folder_beside
from goalgraph.session import Json
from goalgraph.web.chats.errors import BusyError, NotFoundError
from goalgraph.web.chats.settings.resolver import Resolver
from goalgraph.web.chats.settings.servers import with_servers
from goalgraph.web.chats.storage.changes import apply_changes
from goalgraph.web.chats.storage.files import StepFile, is_id, read_record, write_record
from goalgraph.web.chats.storage.records import Agent, ChatSetup, Kind, Message, Playing, Spending, Step, is_spoken
from goalgraph.web.chats.story import Story

SETUP_FILE = "chat.json"
STEPS_FILE = "steps.jsonl"
_SPENDING_FILE = "spent.json"


@dataclass
class Pending:
    """A turn that is being generated. `done` is set when it is stored, has failed or is stopped."""

    done: Future[None] = field(default_factory=Future)
    stopping: Event = field(default_factory=Event)
    activity: str = ""


class Chat:
    """Any thread may use it. Its lock is never held while a model is called."""

    def __init__(self, folder: Path, resolver: Resolver) -> None:
        self.id = folder.name
        self.folder = folder
        self.setup = read_record(folder / SETUP_FILE, ChatSetup)
        self.pending: Pending | None = None
        self.deleted = False
        self._resolver = resolver
        self._lock = RLock()
        self._file = StepFile(folder / STEPS_FILE)
        try:
            self._players = _replayed(self._file.steps)
        except (LookupError, TypeError, ValueError):
            raise RunError(f"{folder / STEPS_FILE} is damaged. Restore the file from a copy.") from None
        self.spent = _spent(folder / _SPENDING_FILE, self._file.steps)

    @contextmanager
    def held(self, *, idle: bool = False) -> Iterator[Story]:
        """The chat as it stands, with other threads kept out. A story stays true for as long as no step is added."""
        with self._lock:
            if self.deleted:
                raise NotFoundError("This chat has been deleted.")
            if idle and self.pending:
                raise BusyError("A turn is being generated in this chat. Wait for it, or press Stop.")
            yield Story(self.setup, list(self._file.steps), self._players, self._resolver)

    def edit(self, change: Callable[[ChatSetup], ChatSetup]) -> None:
        """It takes effect from the next turn."""
        with self.held():
            catalogue = self._resolver.catalogue
            setup = with_servers(change(with_servers(self.setup, catalogue)), catalogue)
            if setup != self.setup:
                write_record(self.folder / SETUP_FILE, setup)
                self.setup = setup

    def append(self, step: Step) -> None:
        with self.held():
            apply_changes(self._players, self._file.append(step).changes)

    def require_money(self) -> None:
        cap = self._resolver.max_cost if self.setup.max_cost is None else self.setup.max_cost
        if self.spent >= cap:
            raise RunError(
                f"This chat has spent ${self.spent:,.2f}, which reaches its cap of ${cap:,.2f}. "
                "To go on, raise Spending cap (max_cost) in the Decision Graph tab."
            )

    def spend(self, cost: float) -> None:
        with self._lock:
            self.spent += cost
            if not self.deleted:
                write_record(self.folder / _SPENDING_FILE, Spending(cost=self.spent))

    def agent(self, agent_id: str) -> Agent:
        """By its id, or else by its name."""
        for key in ("agent_id", "agent_name"):
            if found := [agent for agent in self.setup.agents if getattr(agent, key) == agent_id]:
                return found[0]
        raise NotFoundError("This chat has no agent with that id. /get_agents lists them.")

    def submit(self, text: str, turns: int | None, *, rapid: bool | None) -> None:
        """Add a person's line, if there is one, and make some turns due."""
        with self.held(idle=True) as story:
            setup, in_person = story.setup, story.setup.chat_mode == "you_agent" and not story.has_keeper
            if text:
                kind: Kind = "user" if in_person else "narrator"
                said = Message(kind=kind, speaker=setup.user_name if in_person else "Narrator", text=text)
                self.append(story.next_step([said], {}))
            usual = sum(not agent.muted for agent in setup.agents) if in_person else story.settings["max_turns"]
            counted = {"max_turns": turns} if turns and not in_person else {}
            begins = len(self._file.steps)
            playing = Playing(from_step=begins, turns=turns or max(1, usual), once_each=in_person and not turns)
            self.edit(
                lambda setup: setup.with_(
                    playing=playing,
                    run_settings=setup.run_settings | counted,
                    fast_graph_run=setup.fast_graph_run if rapid is None else rapid,
                )
            )

    def stop(self) -> None:
        """No more turns are due, and one that is under way is dropped without waiting for its model."""
        with self.held():
            self.drop_pending()
            if playing := self.setup.playing:
                self.edit(lambda setup: setup.with_(playing=playing.model_copy(update={"stopped": True})))

    def drop_pending(self) -> None:
        with self._lock:
            pending, self.pending = self.pending, None
            if pending:
                pending.stopping.set()
                pending.done.set_result(None)

    def start_run(self, label: str | None) -> None:
        """Without a label, the new run has the last one's."""
        self.edit(
            lambda setup: setup.with_(
                run=setup.run + 1,
                run_label=label or setup.run_label,
                earlier_labels=setup.earlier_labels | {setup.run: setup.run_label},
            )
        )

    def undo(self) -> None:
        with self.held(idle=True) as story:
            if not story.steps:
                raise BadInputError("There is nothing to undo.")
            self.stop()
            self._keep(len(story.steps) - 1)

    def reset(self) -> None:
        """Back to before the first line. Graphs that were loaded before it stay."""
        with self.held() as story:
            self.drop_pending()
            spoken = (index for index, step in enumerate(story.steps) if is_spoken(step.messages))
            self._keep(next(spoken, len(story.steps)))
            self.edit(lambda setup: setup.with_(playing=None))

    def state_of(self, agent_id: str, turn: int | None = None) -> PlayerState:
        """As it stands, or as it stood until the turn after `turn` was played."""
        with self.held() as story:
            later = [index for index, step in enumerate(story.steps) if step.turn and step.turn.number - 1 == turn]
            players = _replayed(story.steps[: later[0]]) if later else self._players
            return PlayerState.model_validate(players.get(self.agent(agent_id).agent_id, {}))

    def graph_of(self, agent_id: str, turn: int | None = None) -> AimGraph:
        return self.state_of(agent_id, turn).graph.restored()

    def journal(self, journal_id: str) -> Path:
        if not is_id(journal_id):
            raise NotFoundError("That turn has no journal.")
        return self.folder / "journals" / f"{journal_id}.jsonl"

    @property
    def files(self) -> Path:
        """The images and files in its prompts, which a memory of the user's own may send."""
        return folder_beside(self.folder / "journals" / "any.jsonl")

    def _keep(self, count: int) -> None:
        dropped = self._file.steps[count:]
        self._file.keep(count)
        self._players = _replayed(self._file.steps)
        for step in dropped:
            if step.turn:
                self.journal(step.turn.journal).unlink(missing_ok=True)


def _spent(path: Path, steps: list[Step]) -> float:
    """Until its first priced reply is counted, or if that count is damaged, a chat has spent what its turns say."""
    with suppress(NotFoundError, RunError):
        return read_record(path, Spending).cost
    return sum(step.turn.row.get("cost") or 0.0 for step in steps if step.turn)


def _replayed(steps: list[Step]) -> Json:
    players: Json = {}
    for step in steps:
        apply_changes(players, step.changes)
    return players
