"""Decides which sessions are played, which are tried again, and when a run stops."""

import itertools
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from goalgraph.errors import RunError
from goalgraph.models.calls import StoppedError
from goalgraph.plan.plan import Plan
from goalgraph.runner.backends import Backend, ClusterLostError, WorkerDiedError
from goalgraph.runner.interrupts import stopping_on_request
from goalgraph.runner.looks import Looks
from goalgraph.runner.progress import Progress
from goalgraph.runner.rounds import Rounds
from goalgraph.runtime.play import Ending
from goalgraph.runtime.session import Assignment
from goalgraph.runtime.usage import Usage
from goalgraph.store.folder import Folder
from goalgraph.store.inheritance import Link, linked_phases
from goalgraph.store.last_run import INTERRUPTED, note_stop
from goalgraph.store.records import CRASHED, SCORER_CRASHED, SessionRecord
from goalgraph_analysis.report.wording import counted

# So many losses with no session finishing between them mean an outage, not bad luck.
_LOSSES_IN_A_ROW = 5
# So many deaths with no session finishing between them mean that a session kills its worker.
_DEATHS_IN_A_ROW = 3
# If all of so many first blocks crash or are refused, the fault is not an item's.
_TRIAL_BLOCKS = 3
_MAX_NOTES, _MAX_ERRORS = 100, 10

DeadArm = Callable[[set[str]], str | None]
NewRounds = Callable[[Progress, Callable[[], bool]], Rounds]


def play_sessions(
    plan: Plan,
    folder: Folder,
    records: Sequence[SessionRecord],
    backend: Backend,
    dead_arm: DeadArm,
    new_rounds: NewRounds | None = None,
    looks: Looks | None = None,
) -> str | None:
    """Play each session that is due. Returns why the run stopped early or left some unfinished, if it did.

    `dead_arm` says why the rest should not be spent. It is asked after the plan's `dead_after` blocks, and each time
    that the blocks have doubled, with the ids of the sessions that have ended since. `new_rounds` is for a run
    that may send or collect batches.
    """
    with closing(Progress(plan, records)) as progress:
        scheduler = _Scheduler(plan, folder, records, backend, progress, dead_arm, new_rounds)
        with stopping_on_signals(scheduler.interrupt):
            scheduler.play_round()  # what an earlier run left outstanding
            *stages, arms = linked_phases(folder, plan.phases())
            for phase in itertools.chain(stages, looks.parts(arms, scheduler.spare) if looks else [arms]):
                if not scheduler.play_phase(phase):
                    break
    outstanding = scheduler.rounds.outstanding_in_words() if scheduler.rounds else None
    reasons = [scheduler.stop_reason, outstanding, _crashes_in_words(list(scheduler.crashes.values()))]
    return "\n".join(filter(None, reasons)) or None


def _crashes_in_words(crashes: Sequence[Ending]) -> str:
    """Each distinct error once, with its count."""
    by_error: dict[str, list[Ending]] = {}
    for ending in crashes:
        by_error.setdefault(ending.summary, []).append(ending)
    commonest = sorted(by_error.values(), key=len, reverse=True)
    parts = [f"\n{counted(len(each), 'session')} ended like this. {each[0].reason}" for each in commonest[:_MAX_ERRORS]]
    if rest := commonest[_MAX_ERRORS:]:
        parts.append(f"\n{counted(sum(map(len, rest)), 'session')} had other errors, which their transcripts show.")
    who = CRASHED if any(each.scorer is None for each in crashes) else SCORER_CRASHED
    heading = f"{who} {counted(len(crashes), 'session')}."
    return "\n".join([heading, *parts, "\nMend the code: no reply will be paid for again."]) if crashes else ""


class _Scheduler:
    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        records: Sequence[SessionRecord],
        backend: Backend,
        progress: Progress,
        dead_arm: DeadArm,
        new_rounds: NewRounds | None,
    ) -> None:
        self.stop_reason: str | None = None
        self.rounds = new_rounds(progress, lambda: self.stop_reason is not None) if new_rounds else None
        self.crashes: dict[Assignment, Ending] = {}
        self._plan = plan
        self._folder = folder
        self._records = records
        self._backend = backend
        self._progress = progress
        self._dead_arm = dead_arm
        self._lock, self._checking = threading.Lock(), threading.Lock()
        self._due = {record.assignment for record in records if record.is_due(plan)}
        self._blocks_checked = plan.dead_after
        self._before_check = self._due.intersection(self._first_blocks(plan.dead_after))
        self._has_finished_one = any(record.finished and record.assignment.arm in plan.arms for record in records)
        self._on_trial = self._due.intersection(self._first_blocks(_TRIAL_BLOCKS))
        self._first = self._first_blocks(1)[0]
        self._rejected: set[Assignment] = set()
        self._waiting: set[Assignment] = set()
        self._is_in_a_round = False
        self._ended: set[str] = set()
        self._told: set[str] = set()
        self._losses_in_a_row = self._deaths_in_a_row = 0
        self._has_got_on = False
        self._find_next_check()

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
            # Sessions that will be tried again first get the chance to join the round.
            if self._waiting and not (self._has_got_on and self._chains_to_play(phase)):
                self.play_round()
        is_open = any(link[0] in self._due or link[0] in self.crashes for chain in phase for link in chain)
        return self.stop_reason is None and not is_open

    def play_round(self) -> None:
        """Send what the waiting sessions have left, and journal the replies of every batch that is open."""
        if self.rounds is None or self.stop_reason is not None:
            return
        self._is_in_a_round = True
        try:
            if self._waiting:
                ended, self._ended = self._ended, set()
                if reason := self._dead_arm(ended):
                    raise RunError(reason)
                self.rounds.submit([each.assignment for each in self._records if each.assignment in self._waiting])
            self.rounds.collect()
        except (RunError, StoppedError) as error:
            self.stop(str(error))
        self._waiting.clear()
        self._is_in_a_round, self._has_got_on = False, True

    def spare(self, decision: str, spared: set[Assignment]) -> None:
        self._progress.say(decision)
        self._progress.leave_out(each.session_id for each in self._due & spared)
        self._due -= spared
        self._before_check -= spared
        self._find_next_check()

    def stop(self, reason: str) -> None:
        """Start no more calls. Those in flight are paid for, so they are awaited and journalled."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self._backend.stop()
            note_stop(self._folder, reason)

    def interrupt(self) -> None:
        self.stop(INTERRUPTED)
        if not self._is_in_a_round:
            self._progress.say("Stopping once the calls in flight are answered. Ctrl-C now gives them up.")

    def add_usage(self, usage: Usage) -> None:
        if usage.calls:
            self._has_got_on = True
            self._progress.add_usage(usage)

    def add_turn(self, session_id: str) -> None:
        self._progress.add_turn(session_id)

    def tell(self, note: str) -> None:
        if note not in self._told and len(self._told) < _MAX_NOTES:
            self._told.add(note)
            self._progress.say(note)

    def end_attempt(self, ending: Ending) -> None:
        if ending.state in ("failed", "diverged"):
            self.stop(ending.reason)
        elif ending.state == "waiting":
            self._waiting.add(ending.assignment)
        elif ending.state != "stopped":
            with self._lock:
                self._count(ending)
                self._ended.add(ending.assignment.session_id)
                is_time_to_check = self._has_reached_check(ending.assignment)
            # The other sessions are not held back for this.
            if is_time_to_check:
                with self._checking:
                    with self._lock:
                        ended, self._ended = self._ended, set()
                    if reason := self._dead_arm(ended):
                        self.stop(reason)

    def _first_blocks(self, count: int) -> list[Assignment]:
        return [record.assignment for record in self._records[self._plan.first_blocks(count)]]

    def _chains_to_play(self, phase: list[list[Link]]) -> list[list[Link]]:
        going = (chain for chain in phase if not any(link[0] in self.crashes for link in chain))
        chains = [due for chain in going if (due := [link for link in chain if link[0] in self._due])]
        chains = [chain for chain in chains if chain[0][0] not in self._waiting]
        # Until one has finished, a rejection may be of the account or the settings, so the attempts are saved.
        return [chain for chain in chains if self._has_finished_one or chain[0][0] not in self._rejected]

    def _has_reached_check(self, ended: Assignment) -> bool:
        if ended in self._due or ended not in self._before_check:
            return False
        self._before_check.remove(ended)
        has_reached = not self._before_check
        self._find_next_check()
        return has_reached

    def _find_next_check(self) -> None:
        while self._due and not self._before_check and self._blocks_checked < self._plan.block_count():
            self._blocks_checked *= 2
            self._before_check = self._due.intersection(self._first_blocks(self._blocks_checked))

    def _count(self, ending: Ending) -> None:
        assignment = ending.assignment
        if ending.state in ("finished", "crashed") or ending.attempts >= self._plan.attempts:
            self._due.discard(assignment)
            self._progress.end_session(assignment.session_id)
        if ending.state == "finished":
            self._losses_in_a_row = self._deaths_in_a_row = 0
            self._has_got_on = True
            self._has_finished_one |= assignment.arm in self._plan.arms
        elif ending.state == "crashed":
            self.crashes[assignment] = ending
            who = CRASHED if ending.scorer is None else SCORER_CRASHED
            self.tell(f"{who} a session. Each distinct one is shown when the run ends.")
        else:
            self._count_loss(ending)
        if ending.state in ("crashed", "refused") and assignment in self._on_trial:
            self._on_trial.remove(assignment)
            is_the_plans_fault = ending.is_misfit and assignment == self._first
            if (is_the_plans_fault or not self._on_trial) and not self._has_finished_one and self._due:
                why = f" The last: {ending.reason}" * (ending.state == "refused")
                self.stop(f"Stopped, because none of the first sessions could finish.{why}")

    def _count_loss(self, ending: Ending) -> None:
        tries = "for good" if ending.state == "refused" else f"(attempt {ending.attempts} of {self._plan.attempts})"
        self._progress.say(f"Lost {ending.assignment.session_id} {tries}: {ending.reason}")
        if ending.state == "rejected":
            self._rejected.add(ending.assignment)
            self._has_got_on = True
        if self.rounds and self.rounds.is_on:  # a batch's failures all show at once, and stopping would save nothing
            return
        # The same request, rejected again, is no sign of an outage.
        self._losses_in_a_row += ending.state == "lost" or (ending.state == "rejected" and ending.attempts == 1)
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


@dataclass(frozen=True)
class _Handler:
    stop: Callable[[], None]

    def __call__(self, *_: object) -> None:
        # Only Ctrl-C ends the wait, since `timeout` and some schedulers send SIGTERM twice.
        signal.signal(signal.SIGINT, lambda *_: os._exit(1))
        self.stop()


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        with stopping_on_request(stop):
            yield
        return
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_let_child_be_terminated)
    previous = {sign: signal.signal(sign, _Handler(stop)) for sign in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for sign, handler in previous.items():
            signal.signal(sign, handler)


def _let_child_be_terminated() -> None:
    """A subject may fork, to run a model's code under a time limit, say."""
    if isinstance(signal.getsignal(signal.SIGTERM), _Handler):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
