"""Plays chains of sessions and tells how each ended: the same code in a thread, in a process or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Protocol

from goalgraph.errors import RunError
from goalgraph.models.batches import can_be_batched
from goalgraph.models.clients import USUAL_TIMEOUT, Tell
from goalgraph.models.gateway import USUAL_RETRIES, Gateway
from goalgraph.plan.checks import check_outcomes
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.runner.comparing import compare_answers, replay_comparisons
from goalgraph.runner.scoring import Scoring, gravest
from goalgraph.runtime.branch import Endpoints, Live, Watcher
from goalgraph.runtime.folders import SessionFolder
from goalgraph.runtime.guards import Quarantine, Watchdog
from goalgraph.runtime.journal import JournalWriter, read_journal, split_at_end, unwritable
from goalgraph.runtime.opened_files import OpenedFiles
from goalgraph.runtime.outbox import Outbox
from goalgraph.runtime.play import Ending, play
from goalgraph.runtime.session import SessionSpec
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.inheritance import Link, linked_phases
from goalgraph.store.records import SessionRecord, summarise


class Listener(Watcher, Protocol):
    def end_attempt(self, ending: Ending) -> None: ...


def open_models(prepared: PreparedStudy, gateway: Gateway, tell: Tell, *, only_scores: bool = False) -> None:
    """A run that `only_scores` neither loads the actor's model nor needs its key."""
    models, first = prepared.models(), next(iter(prepared.plan.arms))
    if only_scores:
        models = [prepared.roles[first][role] for each in prepared.plan.scorers.values() for role in each.roles]
    once = cache(tell)  # arms may share a model
    # Models on this machine last: a missing key should not wait for a download.
    for model in sorted(models, key=lambda model: model.provider in ("local", "gguf")):
        gateway.open(model, once)


@dataclass
class Worker:
    """`claim` holds a session, by its id, for this worker alone."""

    prepared: PreparedStudy
    folder: Folder
    gateway: Gateway
    claim: Callable[[str], AbstractContextManager[object]] = nullcontext
    quarantine: Quarantine | None = None
    _endpoints: Endpoints = field(init=False, default_factory=Endpoints)
    _opened: OpenedFiles = field(init=False)

    def __post_init__(self) -> None:
        prepared = self.prepared
        self._opened = OpenedFiles(prepared.source, prepared.opened, prepared.store)

    def play_chain(self, chain: list[Link], listener: Listener) -> None:
        """What follows a session that will be tried again waits for it."""
        for link in chain:
            ending = self._play(link, listener)
            listener.end_attempt(ending)
            if ending.state != "finished" and ending.attempts < self.prepared.plan.attempts:
                return

    def _play(self, link: Link, listener: Listener) -> Ending:
        assignment = link[0]
        try:
            with self.claim(assignment.session_id):
                if self.gateway.stopping.is_set():
                    return Ending(assignment, "stopped")
                return self._attempt(link, listener)
        except OSError as error:
            return Ending(assignment, "failed", reason=str(unwritable(self.folder.sessions, error)))
        except RunError as error:
            return Ending(assignment, "failed", reason=str(error))
        finally:
            self.gateway.release(assignment.session_id)

    def _attempt(self, link: Link, listener: Listener) -> Ending:
        assignment, plan = link[0], self.prepared.plan
        path = self.folder.journal(assignment.session_id)
        entries = read_journal(path)
        record, runner = summarise(assignment, entries, plan), self.prepared.runner
        is_scored = bool(plan.scorers) and assignment.arm in plan.arms
        if record.has_ended and not is_scored:  # by a worker that died before it could say so
            return Ending(assignment, "finished")
        if not record.has_ended and not record.is_due(plan):
            return Ending(assignment, "lost", record.losses[-1], attempts=record.attempts)
        watchdog = Watchdog(assignment.session_id, runner.timeout or USUAL_TIMEOUT, listener.tell)
        retries = USUAL_RETRIES if runner.retries is None else runner.retries
        outbox = None if runner.batch == "off" else Outbox(entries, can_be_batched, retries)
        with closing(JournalWriter(path, entries)) as journal:
            on_file = partial(self._see_file, journal)
            live = Live(self.gateway, journal, listener, watchdog, on_file, self.quarantine, outbox, self._endpoints)
            spec = spec_in_study(self.prepared, link)
            ending = self._play_and_score(spec, entries, record, live) if is_scored else play(spec, entries, live)
        if outbox and ending.state == "waiting":
            outbox.save(self.folder.outbox(assignment.session_id))
        used = plan.attempts if ending.state == "refused" else record.attempts + (ending.state in ("lost", "rejected"))
        used = used if ending.scorer is None else ending.attempts
        return replace(ending, attempts=used, outcomes=None, error=None)  # it may be sent to another process

    def _play_and_score(self, spec: SessionSpec, entries: list[Json], record: SessionRecord, live: Live) -> Ending:
        plan, scorers = self.prepared.plan, self.prepared.scorers
        folder = SessionFolder(split_at_end(entries)[0][-1].get("folder") if record.has_ended else None)
        spec, ending, is_folder_needed = replace(spec, folder=folder), Ending(spec.assignment, "finished"), True
        try:
            if not record.has_ended:
                if (ending := play(spec, entries, live)).state != "finished":
                    return ending
                entries = read_journal(self.folder.journal(spec.assignment.session_id))
            due = record.scoring.due if record.scoring else list(scorers)
            if record.has_ended and due:
                live.journal.start()
            ending = gravest(ending, Scoring(plan, spec, *split_at_end(entries)).score(scorers, due, live), plan)
            is_folder_needed = ending.state != "finished"
        finally:
            folder.close(is_needed=is_folder_needed)
        if ending.state in ("stopped", "failed"):
            return ending
        with closing(compare_answers(plan, self.folder, spec, live)) as comparisons:
            return gravest(ending, comparisons, plan)

    def _see_file(self, journal: JournalWriter, path: str, writes: bool) -> None:
        for name, sha256 in self._opened.see(path, writes).items():
            if name.endswith(".py") and name in self.prepared.plan.files:
                continue
            if sha256 not in (None, self._opened.hashes.get(name, sha256)):
                raise RunError(
                    f"The file {name}, which the subject reads, changed during the run. Undo the change, or amend "
                    "the plan. If another program writes it for the subject, keep it in a hidden or temporary folder."
                )
            journal.write("file", name=name, sha256=sha256)


def spec_in_study(prepared: PreparedStudy, link: Link) -> SessionSpec:
    assignment, inheritance = link
    plan, items, index = prepared.plan, prepared.items, assignment.item_index
    return SessionSpec(
        subject=prepared.subject,
        settings=prepared.settings[assignment.arm],
        assignment=assignment,
        item=None if items is None or index is None else items[index],
        inherit=inheritance.artifact,
        columns_read=plan.columns_read(),
        check_outcomes=partial(check_outcomes, plan=plan, arm=assignment.arm),
        attempts=plan.attempts,
        automatic=prepared.automatic.get(assignment.arm, {}),
        models=prepared.roles[assignment.arm],
    )


def replay_failures(prepared: PreparedStudy, folder: Folder, records: Sequence[SessionRecord]) -> Iterator[Ending]:
    """Replay every journal with no model. Changed code shows here, before a run spends anything.

    A session that had crashed may crash again: that is no change. One that ran an agent of its own is left alone.
    """
    crashed = {record.assignment for record in records if record.crash}
    repeatable = [each for each in records if each.started and not each.damaged_line and not each.outside]
    for link in links_of(prepared, folder, repeatable):
        ending = play(spec_in_study(prepared, link), read_journal(folder.journal(link[0].session_id)))
        if ending.state in ("diverged", "failed") or (ending.state == "crashed" and link[0] not in crashed):
            yield ending


def rescoring_failures(prepared: PreparedStudy, folder: Folder, records: Sequence[SessionRecord]) -> Iterator[Ending]:
    """Run the scorers again with no model. They need only a session's outcomes, so its subject may be any agent."""
    for link in links_of(prepared, folder, [each for each in records if each.scoring]):
        spec, entries = spec_in_study(prepared, link), read_journal(folder.journal(link[0].session_id))
        scoring = Scoring(prepared.plan, spec, *split_at_end(entries))
        yield from scoring.replay_failures({name: scoring.of_session(name, f) for name, f in prepared.scorers.items()})
        yield from replay_comparisons(prepared.plan, folder, spec)


def links_of(prepared: PreparedStudy, folder: Folder, records: Sequence[SessionRecord]) -> list[Link]:
    wanted = {record.assignment for record in records}
    phases = linked_phases(folder, prepared.plan.phases())
    return [link for phase in phases for chain in phase for link in chain if link[0] in wanted]
