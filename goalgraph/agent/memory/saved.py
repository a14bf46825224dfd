"""An observation memory as it is stored: in `memory.json`, and in a saved chat."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from goalgraph.agent.memory.memory import Observation
from goalgraph.errors import BadInputError
from goalgraph.session import Json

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
