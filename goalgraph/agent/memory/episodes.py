"""The observations that can be recalled whole."""

from collections.abc import Iterable

from goalgraph.agent.memory.memory import Observation


class Episodes:
    """Only the last of several identical observations counts, or one room would fill every place in a recall."""

    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        self._last_steps = {each.content: each.step for each in observations}

    def add(self, observation: Observation) -> None:
        self._last_steps[observation.content] = observation.step

    def before(self, step: int) -> dict[int, str]:
        return {last: content for content, last in self._last_steps.items() if last < step}
