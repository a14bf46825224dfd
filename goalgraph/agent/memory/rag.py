"""`rag`: whole observations, ranked by recency, importance and similarity."""

from collections.abc import Sequence
from functools import partial
from heapq import nlargest

from goalgraph.agent.memory.built_in import BuiltInMemory, Episodes
from goalgraph.agent.memory.memory import Cue, MemorySetup, Observation
from goalgraph.agent.memory.text import number_in, whole_number
from goalgraph.session import Json

_DECAY = 0.99
_RATINGS = range(1, 11)


class Rag(BuiltInMemory):
    """The observations that score best on recency, rated importance and similarity."""

    calls_to_observe = 1

    def __init__(self, setup: MemorySetup) -> None:
        super().__init__(setup)
        self._importance: list[int | None] = []
        self._episodes = Episodes()

    def observe(self, observation: Observation) -> None:
        form, read = whole_number(_RATINGS), partial(number_in, allowed=_RATINGS)
        rating = self._ask("importance", "importance", form, read, goal=self.setup.goal, observation=observation)
        self._importance.append(rating)
        self._episodes.add(observation)

    def recall(self, cue: Cue) -> Sequence[str]:
        episodes = self._episodes.before(cue.hidden)
        if not episodes or not self.setup.k:
            return []
        [ranked] = self.setup.rank([cue.query], list(episodes.values()), len(episodes))
        similarity = [score for _, score in sorted(ranked)]
        # The order of documents says nothing of them.
        recency = [1.0 if self.setup.observations[step].lasting else _DECAY ** (cue.hidden - step) for step in episodes]
        terms = _scaled(recency), _scaled([self._importance[step] for step in episodes]), _scaled(similarity)
        scores = map(sum, zip(*terms, strict=True))
        best = [step for _, step in nlargest(self.setup.k, zip(scores, episodes, strict=True))]
        self.tally.add(episodes_recalled=len(best))
        return [str(self.setup.observations[step]) for step in best]

    def save(self) -> Json:
        return {"importance": list(self._importance)}

    def restore(self, state: Json) -> None:
        self._importance = list(state["importance"])
        self._episodes = Episodes(self.setup.observations)


def _scaled(values: Sequence[float | None]) -> list[float]:
    """From 0 to 1. A missing rating is never a low one, so it goes in the middle."""
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    return [0.5 if value is None or high == low else (value - low) / (high - low) for value in values]
