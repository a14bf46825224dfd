"""Gives an observation memory what its agent hears, holds what it recalls to the budget, and stores it."""

import json
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from goalgraph.agent.character import Character
from goalgraph.agent.conversation import SCENE, Window, without_asides
from goalgraph.agent.memory.budget import fit
from goalgraph.agent.memory.built_in import BuiltInMemory, Tally
from goalgraph.agent.memory.facts.arigraph import AriGraph
from goalgraph.agent.memory.memory import Cue, Memory, MemorySetup, Observation
from goalgraph.agent.records.state import ObserverState
from goalgraph.agent.settings import MEMORY_ROLE, AgentSettings
from goalgraph.agent.tasks.scored import NOT_A_COMMAND, Reading
from goalgraph.agent.tasks.task import KEEPER, Line
from goalgraph.errors import BadInputError
from goalgraph.session import Json, Reply, Session

MEMORY_FORMAT = 1


@dataclass(frozen=True)
class Saved:
    """`memory` is the value of `observation_memory`, and `state` is what that memory's `save` gave."""

    memory: str
    observations: list[Observation]
    state: Any

    def to_json(self) -> Json:
        observations = [asdict(each) for each in self.observations]
        return {"format": MEMORY_FORMAT, "memory": self.memory, "observations": observations, "state": self.state}


def read_saved(data: bytes | Json) -> Saved:
    try:
        fields = json.loads(data) if isinstance(data, bytes) else data
        if fields["format"] > MEMORY_FORMAT:
            raise BadInputError("This memory was saved in a newer format. Upgrade GoalGraph to read it.")
        return Saved(fields["memory"], [Observation(**each) for each in fields["observations"]], fields["state"])
    except (KeyError, TypeError, ValueError):
        raise BadInputError("This is not a saved memory, or it is damaged. Restore it from a copy.") from None


class Observer:
    """A saved memory of another kind is of no use, so then the whole conversation is taken in afresh."""

    def __init__(
        self, session: Session, settings: AgentSettings, character: Character, kind: type[Memory], saved: ObserverState
    ) -> None:
        self._session = session
        self._settings = settings
        self._character = character
        self._tally = Tally()
        earlier = read_saved(saved.memory) if saved.memory else None
        if earlier is None or earlier.memory != settings.observation_memory:
            earlier, saved = None, ObserverState()
        self._heard, self._starts = saved.heard, list(saved.starts)
        self._observations = earlier.observations if earlier else []
        budget, k = settings.observation_recall_chars, settings.observation_recall_k
        setup = MemorySetup(self._ask, session.rank, self._observations, character.goal, budget, k)
        search = (settings.fact_depth, settings.fact_min_similarity)
        self._memory = AriGraph(setup, *search) if kind is AriGraph else kind(setup)
        if earlier:
            self._memory.restore(earlier.state)

    def take_in(self, conversation: list[Line], tally: Tally) -> None:
        """Start a turn, by observing each message that is new since the last."""
        self._tally = tally
        if isinstance(self._memory, BuiltInMemory):
            self._memory.tally = tally
        lines = without_asides(conversation)
        for place in range(self._heard, len(lines)):
            if observation := self._observation_at(lines, place):
                self._memory.observe(observation)
                self._observations.append(observation)
                self._starts.append(place - self._follows_own(lines, place))
                if observation.step == 0:
                    self._check_saving()
            self._heard = place + 1

    def recall(self, window: Window, plan: str) -> str:
        """Without a window, all is in view; but a memory can still bring older things to the fore."""
        lines = without_asides(window.lines)
        last = len(lines) - 1
        first_in_view = window.hidden if self._character.window else last - self._follows_own(lines, last)
        cue = Cue(lines[last].text, plan or self._character.goal, bisect_left(self._starts, first_in_view))
        entries = self._memory.recall(cue)
        if entries is None:
            raise TypeError(f"{type(self._memory).__name__}.recall must return a list of texts, and returned None")
        texts = [entries] if isinstance(entries, str) else map(str, entries)
        block, cut = fit(texts, self._settings.observation_recall_chars)
        self._tally.observation_recall_cut = cut or bool(self._tally.observation_recall_cut)
        return block

    def state(self) -> ObserverState:
        saved = Saved(self._settings.observation_memory, self._observations, self._memory.save())
        return ObserverState(heard=self._heard, starts=self._starts, memory=saved.to_json())

    def _check_saving(self) -> None:
        """Early, since `save` is otherwise first called when the whole session has been paid for."""
        try:
            json.dumps(self._memory.save())
        except TypeError as error:
            raise TypeError(f"{type(self._memory).__name__}.save must return a JSON value: {error}") from None

    def _observation_at(self, lines: list[Line], place: int) -> Observation | None:
        """None for what says nothing of the world: its own words, a refused command, a question about documents."""
        line, task, step = lines[place], self._character.task, len(self._observations)
        if isinstance(task, Reading):
            return Observation(step, "", line.text, lasting=True) if place < len(task.documents) else None
        if line.speaker == self._character.name or line == Line(KEEPER, NOT_A_COMMAND):
            return None
        text = line.text if task or line.speaker == SCENE else f"{line.speaker}: {line.text}"
        return Observation(step, lines[place - 1].text if self._follows_own(lines, place) else "", text)

    def _follows_own(self, lines: list[Line], place: int) -> bool:
        return place > 0 and lines[place - 1].speaker == self._character.name

    def _ask(self, messages: Sequence[Json], schema: Json | None = None) -> Reply:
        self._tally.add(memory_calls=1)
        role = MEMORY_ROLE if MEMORY_ROLE in self._session.config else self._character.role
        return self._session.ask(role, messages, schema=schema)
