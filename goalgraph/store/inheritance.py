"""What a session may inherit: the artifacts of sessions that have ended before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from goalgraph.errors import hint
from goalgraph.runtime.journal import artifacts_in, before_damage, read_lines
from goalgraph.runtime.session import Assignment
from goalgraph.store.folder import Folder


@dataclass(frozen=True)
class Inheritance:
    """For the session at `place` in `chain`. `stages` has the sessions of each earlier stage."""

    folder: Folder
    chain: Sequence[Assignment]
    place: int
    stages: dict[str, list[Assignment]]

    def artifact(self, name: str, stage: str | None) -> bytes | None:
        """A session that stayed lost hands nothing on, so the one before it does."""
        if stage is not None and stage not in self.stages:
            raise ValueError(f"no stage '{stage}' is played before this session. {hint(stage, self.stages)}")
        chain, place = (self.chain, self.place) if stage is None else (self.stages[stage], len(self.stages[stage]))
        for earlier in reversed(range(place)):
            entries = before_damage(read_lines(self.folder.journal(chain[earlier].session_id)))
            if any(entry["kind"] == "end" for entry in entries):
                return artifacts_in(entries).get(name)
        return None


Link = tuple[Assignment, Inheritance]


def linked_phases(folder: Folder, phases: list[list[list[Assignment]]]) -> list[list[list[Link]]]:
    """The plan's phases, with each session beside what it may inherit."""
    linked = []
    for number, phase in enumerate(phases):
        stages = {chain[0].arm: chain for [chain] in phases[:number]}
        linked.append(
            [[(each, Inheritance(folder, chain, place, stages)) for place, each in enumerate(chain)] for chain in phase]
        )
    return linked
