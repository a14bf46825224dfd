"""`summary`: one text, which the model rewrites after every observation."""

from collections.abc import Sequence

from goalgraph.agent.memory.budget import room_for_entries
from goalgraph.agent.memory.built_in import BuiltInMemory
from goalgraph.agent.memory.memory import Cue, MemorySetup, Observation
from goalgraph.agent.memory.text import one_line, phrase, stems, unsupported_names
from goalgraph.session import Json

_ROOM_FOR_LABEL = 40
_MAX_CHARS = 3000  # what the default max_tokens can write, with room to close its JSON
_CHARS_A_WORD = 8  # generous, so that a model which overshoots still ends its sentence
_MAX_FLAGGED = 5


class Summary(BuiltInMemory):
    """A summary that is rewritten after every observation."""

    calls_to_observe = 1

    def __init__(self, setup: MemorySetup) -> None:
        super().__init__(setup)
        self._longest = min(room_for_entries(setup.chars) - _ROOM_FOR_LABEL, _MAX_CHARS)
        self._summary = ""
        self._last_step = 0
        self._seen = stems(setup.goal)

    def observe(self, observation: Observation) -> None:
        """An unusable reply leaves the summary as it was."""
        values = {"goal": self.setup.goal, "words": self._longest // _CHARS_A_WORD, "summary": self._summary}
        summary = self._ask("summary", "summary", phrase(self._longest), self._read, observation=observation, **values)
        self._seen |= stems(str(observation))
        if summary:
            self._summary, self._last_step = summary, observation.step

    def recall(self, cue: Cue) -> Sequence[str]:
        if not self._summary:
            return []
        invented = unsupported_names(self._summary, self._seen)
        self.tally.add(facts_unsupported=len(invented))
        warning = f"(Never observed: {', '.join(invented[:_MAX_FLAGGED])}.)" if invented else ""
        # The warning comes first, so that the budget never cuts it from the text that it is about.
        return [warning, f"[0-{self._last_step}] {self._summary}"]

    def save(self) -> Json:
        return {"summary": self._summary, "last_step": self._last_step}

    def restore(self, state: Json) -> None:
        self._summary, self._last_step = state["summary"], state["last_step"]
        self._seen = stems(" ".join([self.setup.goal, *map(str, self.setup.observations)]))

    def _read(self, written: object) -> str | None:
        return one_line(written, self._longest) or None
