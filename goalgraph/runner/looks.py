"""Takes a study's planned looks, and spares the sessions that no open hypothesis needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from goalgraph.plan.plan import Plan
from goalgraph.runtime.session import Assignment
from goalgraph.store.folder import Folder
from goalgraph.store.inheritance import Link
from goalgraph.store.records import LAST_LOOKS, SessionRecord, looks_ended, spare
from goalgraph.store.registration import read_history
from goalgraph.store.seals import note


@dataclass
class Looks:
    """`refresh` brings the `records` up to date with the journals."""

    plan: Plan
    folder: Folder
    records: list[SessionRecord]
    refresh: Callable[[], object]

    def __post_init__(self) -> None:
        self._count, self._taken = len(self.plan.blocks_by_look()), 0
        self._last: dict[str, int] = {}

    def catch_up(self) -> None:
        """Take each look whose sessions have all ended. What earlier runs noted is not trusted, but found again."""
        spare(self.records, self._last)
        while self._is_open and self._taken < min(self._count - 1, looks_ended(self.plan, self.records)):
            from goalgraph.results.analysis import arms_needed  # whose libraries would delay the first call

            self._taken += 1
            needed = arms_needed(read_history(self.folder), self.records, self._taken)
            self._last = {arm: self._taken for arm in self.plan.arms if arm not in needed} | self._last
            spare(self.records, self._last)
        note(self.folder, LAST_LOOKS, self._last or None)

    def parts(
        self, phase: list[list[Link]], on_look: Callable[[str, set[Assignment]], None]
    ) -> Iterator[list[list[Link]]]:
        """Each look's chains. The next starts only once this one has ended and been taken, so timing decides nothing.

        `on_look` is told what a look decided, and which sessions are spared by then.
        """
        look_of = {record.assignment: record.look for record in self.records}
        for number in range(1, self._count + 1):
            yield [chain for chain in phase if look_of[chain[0][0]] == number]
            if self._taken < number < self._count and self._is_open:
                self.refresh()
                self.catch_up()
                on_look(self._in_words(), {record.assignment for record in self.records if record.spared})

    @property
    def _is_open(self) -> bool:
        return len(self._last) < len(self.plan.arms)

    def _in_words(self) -> str:
        heading = f"Look {self._taken} of {self._count}:"
        if not self._is_open:
            return f"{heading} every hypothesis is settled, so the run stops here."
        return f"{heading} going on" + f", without {', '.join(self._last)}" * bool(self._last) + "."
