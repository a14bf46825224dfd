"""Decides which sessions are played, which are tried again, and when a run stops."""

import threading
from collections.abc import Sequence
from contextlib import closing

from goalgraph.study.plan import Assignment, Plan
from goalgraph.study.playing.inheritance import Link, linked_phases
from goalgraph.study.running.backends import Backend, ClusterLostError, WorkerDiedError
from goalgraph.study.running.progress import Progress
from goalgraph.study.running.signals import stopping_on_signals
from goalgraph.study.running.worker import Ending
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.store import Folder
from goalgraph.study.storage.usage import Usage
from goalgraph.study.tripwires.dead_arms import dead_arm_stop

# So many losses with no session finishing between them mean an outage, not bad luck.
_LOSSES_IN_A_ROW = 5
# So many deaths with no session finishing between them mean that a session kills its worker.
_DEATHS_IN_A_ROW = 3
_MOST_NOTES = 5


def play_sessions(plan: Plan, folder: Folder, records: Sequence[SessionRecord], backend: Backend) -> str | None:
    """Play each session that is due. Returns why the run stopped early, if it did."""
    with closing(Progress(plan, records)) as progress:
        runner = _Runner(plan, folder, records, backend, progress)
        with stopping_on_signals(runner.interrupt):
            for phase in linked_phases(folder, plan.phases()):
                if not runner.play_phase(phase):
                    break
    return runner.stop_reason


class _Runner:
    def __init__(
        self, plan: Plan, folder: Folder, records: Sequence[SessionRecord], backend: Backend, progress: Progress
    ) -> None:
        self.stop_reason: str | None = None
        self._plan = plan
        self._folder = folder
        self._backend = backend
        self._progress = progress
        self._lock = threading.Lock()
        self._due = {record.assignment for record in records if record.is_due(plan)}
        self._first_blocks = self._due.intersection(plan.first_blocks())
        self._rejected: set[Assignment] = set()
        self._told: set[str] = set()
        self._losses_in_a_row = self._deaths_in_a_row = 0
        self._has_got_on = False

    def play_phase(self, phase: list[list[Link]]) -> bool:
        """Whether all of it has ended for good.

        Lost sessions are tried again while the provider answers. In an outage their attempts are kept for later runs.
        """
        self._has_got_on = True
        while self._has_got_on and self.stop_reason is None and (chains := self._chains_to_play(phase)):
            self._has_got_on = False
            try:
                self._backend.play(chains, self)
            except WorkerDiedError as error:
                self._survive(error)
            except ClusterLostError as error:
                self.stop(str(error))
        return self.stop_reason is None and not any(link[0] in self._due for chain in phase for link in chain)

    def stop(self, reason: str) -> None:
        """Start no more calls. Those in flight are paid for, so they are awaited and journalled."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self._backend.stop()

    def interrupt(self) -> None:
        self.stop("Interrupted.")
        self._progress.say("Stopping once the calls in flight are answered. Ctrl-C now gives them up.")

    def add_usage(self, usage: Usage) -> None:
        if usage.calls:
            self._has_got_on = True
            self._progress.add_usage(usage)

    def add_turn(self, session_id: str) -> None:
        self._progress.add_turn(session_id)

    def tell(self, note: str) -> None:
        if note not in self._told and len(self._told) < _MOST_NOTES:
            self._told.add(note)
            self._progress.say(note)

    def end_attempt(self, ending: Ending) -> None:
        if ending.state == "failed":
            self.stop(ending.reason)
        elif ending.state != "stopped":
            with self._lock:
                self._count(ending)
                ends_first_blocks = ending.assignment in self._first_blocks and self._due.isdisjoint(self._first_blocks)
            # The other sessions are not held back for this.
            if ends_first_blocks and (reason := dead_arm_stop(self._plan, read_records(self._folder, self._plan))):
                self.stop(reason)

    def _chains_to_play(self, phase: list[list[Link]]) -> list[list[Link]]:
        due = ([link for link in chain if link[0] in self._due] for chain in phase)
        return [chain for chain in due if chain and chain[0][0] not in self._rejected]

    def _count(self, ending: Ending) -> None:
        assignment = ending.assignment
        if ending.state == "finished" or ending.losses >= self._plan.attempts:
            self._due.discard(assignment)
            self._progress.end_session(assignment.session_id)
        if ending.state == "finished":
            self._losses_in_a_row = self._deaths_in_a_row = 0
            self._has_got_on = True
            return
        self._progress.say(
            f"Lost {assignment.session_id} (attempt {ending.losses} of {self._plan.attempts}): {ending.reason}"
        )
        if ending.state == "rejected":
            self._rejected.add(assignment)
        # The same request, refused again by a filter or for its length, is no sign of an outage.
        self._losses_in_a_row += ending.state == "lost" or ending.losses == 1
        if self._losses_in_a_row >= _LOSSES_IN_A_ROW:
            self.stop(f"{_LOSSES_IN_A_ROW} sessions in a row were lost. The last: {ending.reason}")

    def _survive(self, death: WorkerDiedError) -> None:
        self._deaths_in_a_row += 1
        if self._deaths_in_a_row >= _DEATHS_IN_A_ROW:
            self.stop(
                f"Workers died {_DEATHS_IN_A_ROW} times with no session finishing in between. "
                f"If memory ran out, lower runner.concurrency. {death}"
            )
        else:
            self._progress.say("A worker died. Its sessions carry on from their journals.")
            self._has_got_on = True
