"""A study in batches: the sessions are played until each waits, their calls are sent, and the replies are journalled.

No call is paid for twice, because no session is played while a batch is open, and a batch is closed only once its
results are in the journals or it is known never to have been created.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import closing
from functools import cache, partial
from tempfile import TemporaryFile
from typing import TypeVar

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.batches import BatchApi, GoneError, Status, batch_api, can_be_batched, custom_id
from goalgraph.models.budget import Spent
from goalgraph.models.calls import CallError, Fault, Request, StoppedError
from goalgraph.models.clients import USUAL_TIMEOUT, Tell
from goalgraph.models.gateway import MAY_PASS
from goalgraph.models.settings import models_of
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.runner.progress import Progress
from goalgraph.runner.submission import Allowance, Draft, calls_left, drafts_of
from goalgraph.runtime.branch import answer_fields
from goalgraph.runtime.guards import in_thread
from goalgraph.runtime.journal import JournalWriter, before_damage, read_lines
from goalgraph.runtime.replay import pending_in
from goalgraph.runtime.session import Assignment
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json
from goalgraph.store.batches import Batch, BatchLog
from goalgraph.store.folder import Folder
from goalgraph_analysis.report.wording import counted

T = TypeVar("T")
_FIRST_PAUSE, _LONGEST_PAUSE, _BACK_OFF = 0.25, 60.0, 1.5
_SECONDS_BETWEEN_LOOKS = 0.05
_LATEST_ARRIVAL = 600.0  # of a request, in seconds after its sender has given it up
_IDLE_ROUNDS = 5  # in a row, in which no call was run


def batching_fault(prepared: PreparedStudy) -> str | None:
    """Why runner.batch cannot be as it is set, if it cannot."""
    if prepared.runner.batch == "off":
        return None
    if not (batched := list(filter(can_be_batched, prepared.models()))):
        return "runner.batch needs an openai/ or anthropic/ model at its provider's address. Give runner.batch=off."
    for model in (each for each in batched if len(each.line_up()) > 1):
        return f"{model.model} has fall-backs, which a batch cannot use. Drop them, or give runner.batch=off."
    return None


def check_batching(prepared: PreparedStudy, tell: Tell) -> None:
    """Refuse a study that cannot be batched, and name the models that will be called directly."""
    if fault := batching_fault(prepared):
        raise BadInputError(fault)
    if prepared.runner.batch != "off":
        for model in filter(can_be_batched, prepared.models()):
            batch_api(model, USUAL_TIMEOUT)  # the run itself sends the batches, so it needs the keys even on a cluster
        if direct := dict.fromkeys(each.model for each in prepared.models() if not can_be_batched(each)):
            tell(f"Called directly, for want of a batch API: {', '.join(direct)}.")


class Rounds:
    """`collect` and `submit` raise RunError to stop the run, and StoppedError as soon as `is_stopped` says so.

    `recount` reads what the journals have spent, and holds direct calls to the rest.
    """

    def __init__(
        self,
        prepared: PreparedStudy,
        folder: Folder,
        recount: Callable[[], Spent],
        progress: Progress,
        is_stopped: Callable[[], bool],
    ) -> None:
        self.is_on = prepared.runner.batch != "off"  # or else it only collects
        self._prepared = prepared
        self._folder = folder
        self._recount = recount
        self._progress = progress
        self._is_stopped = is_stopped
        self._timeout = prepared.runner.timeout or USUAL_TIMEOUT
        self._log = BatchLog(folder)
        self._arms = {each.session_id: each.arm for each in prepared.plan.assignments()}
        self._api = cache(self._new_api)
        self._queue_limits: dict[str, int] = {}
        self._strangers: set[str] = set()
        self._notes: set[str] = set()
        self._idle_rounds = 0
        self._last_failure = ""
        self._fatal: str | None = None

    def outstanding_in_words(self) -> str | None:
        if not (sent := [each for each in self._log.open.values() if each.sent]):
            return None
        ids = ", ".join(each.id or "one that its provider has yet to confirm" for each in sent)
        calls = counted(sum(each.size for each in sent), "call")
        return f"Batches go on without this command, and the same command collects them. {calls} in: {ids}."

    def submit(self, waiting: Sequence[Assignment]) -> None:
        if self._idle_rounds >= _IDLE_ROUNDS:
            raise RunError(f"No call was run in {_IDLE_ROUNDS} rounds of batches. {self._last_failure}")
        self._sleep(2**self._idle_rounds - 1)
        self._idle_rounds += 1
        allowance = Allowance(self._prepared.runner.caps, self._recount(), self._log.longest, self._queue_limits)
        # In no order, so that those which go first are like the rest even if the items are sorted.
        mixed = sorted(waiting, key=lambda each: each.block_seed)
        for draft in drafts_of(filter(allowance.admits, calls_left(self._folder, mixed, self._api))):
            self._send(draft)
        if allowance.held_back:
            self._tell(f"Some calls wait for a later round, since {allowance.held_back}.")
        if self._prepared.runner.batch == "submit" and self._log.open:
            raise RunError("Submitted.")

    def collect(self) -> None:
        """Wait until no batch is open."""
        if not self._log.open:
            return
        if not self.is_on:
            self._tell("Once the batches are collected, further calls are direct. runner.batch=on halves their price.")
        pause, size = _FIRST_PAUSE, sum(each.size for each in self._log.open.values())
        while True:
            left = sum(map(self._look_at, list(self._log.open.values())))
            if self._fatal:
                raise RunError(self._fatal)
            if not self._log.open:
                break
            if self._prepared.runner.batch == "submit":
                raise RunError(f"Not ready: {size - left:,} of {counted(size, 'call')} have ended.")
            self._progress.show_wait(f"waiting for batches: {size - left:,} of {counted(size, 'call')} ended")
            self._sleep(pause)
            pause = min(_LONGEST_PAUSE, pause * _BACK_OFF)
        self._progress.show_wait("")
        self._recount()

    def _send(self, draft: Draft) -> None:
        api, model, size = draft.api, draft.api.settings.model, len(draft.lines)
        self._sleep(0)
        try:
            newest = self._ask(lambda: next(api.newest_first(1), None))
            body = self._ask(partial(api.prepare, draft.name, draft.endpoint, draft.lines))
        except CallError as error:
            return self._not_taken(api, error)
        batch = Batch(
            draft.name, model, draft.arm, draft.role, draft.endpoint, size, [*draft.pending], newest and newest.id
        )
        self._log.start(batch)
        for session_id, entries in draft.pending.items():
            path = self._folder.journal(session_id)
            with closing(JournalWriter(path, before_damage(read_lines(path)))) as journal:
                for fields in entries:
                    journal.write("pending", **fields)
        self._sleep(0)  # after this, a stop leaves the batch in doubt
        self._log.sending(batch)
        try:
            self._log.created(batch, self._ask(partial(api.create, body, draft.headers)))
            self._progress.say(f"Sent {counted(size, 'call')} to {model} as {batch.id}.")
        except CallError as error:
            if error.fault is Fault.PASSING:
                self._last_failure = api.in_words(error)
                self._tell(f"A batch was not confirmed, so it is looked for. {self._last_failure}")
            else:
                self._close(batch, f"its batch was refused. {api.in_words(error)}")
                self._not_taken(api, error)

    def _not_taken(self, api: BatchApi, error: CallError) -> None:
        self._last_failure = api.in_words(error)
        if error.fault not in MAY_PASS:
            raise RunError(
                f"A batch was refused. Nothing was spent on it, and no session is lost. {self._last_failure}"
            )
        self._tell(f"A batch was not taken, so its calls go in the next round. {self._last_failure}")

    def _look_at(self, batch: Batch) -> int:
        """Close it if that can be done. Returns how many of its calls have not ended."""
        if batch.sent is None:
            self._close(batch, "its batch was never sent")
            return 0
        api = self._api(batch.arm, batch.role)
        try:
            status = self._ask(partial(api.status, batch.id)) if batch.id else self._find(batch, batch.sent, api)
            if status and not status.has_ended:
                return batch.size - status.done
            if status:
                self._fetch(batch, status, api)
        except GoneError as error:
            self._give_up(batch, api.in_words(error))
        except CallError as error:
            if error.fault in MAY_PASS:
                self._tell(f"Cannot reach a batch for now. {api.in_words(error)}", once_as=batch.name)
            else:
                self._fatal = f"Cannot collect a batch. {api.in_words(error)}"
        return batch.size if batch.name in self._log.open else 0

    def _find(self, batch: Batch, sent: float, api: BatchApi) -> Status | None:
        """For one whose creation was not confirmed. A request can arrive late, so its absence takes time to show."""
        given_up_at = sent + self._timeout + _LATEST_ARRIVAL
        is_overdue, is_in_doubt, knows_account = time.time() > given_up_at, False, batch.after is None
        listed = api.newest_first()
        while (status := self._ask(lambda: next(listed, None))) and not (knows_account := status.id == batch.after):
            if status.id in self._strangers or not api.could_be(status, batch.name, batch.size):
                continue
            if status.name is None and not status.has_ended:
                is_in_doubt = True
            elif status.name or self._has_our_ids(batch, status, api):
                self._log.created(batch, status.id)
                self._progress.say(f"Found the batch that was not confirmed: {status.id}.")
                return status
            else:
                self._strangers.add(status.id)
        if is_in_doubt:
            self._tell(
                "A batch of the size of one that was not confirmed is running. Its results will show whose it is."
            )
        elif batch.after and not knows_account:
            raise GoneError(f"the account's batches include neither it nor {batch.after}, which came before it")
        elif is_overdue:
            self._close(batch, "its batch never reached the provider")
        else:
            until = time.strftime("%H:%M:%S", time.localtime(given_up_at))
            self._tell(
                f"A batch may still be on its way to {batch.model}. If it is not there by {until}, it is resent."
            )
        return None

    def _has_our_ids(self, batch: Batch, status: Status, api: BatchApi) -> bool:
        with TemporaryFile(dir=self._folder.workers) as file:
            return custom_id(batch.name, 0) in self._ask(partial(api.download, status, file))

    def _fetch(self, batch: Batch, status: Status, api: BatchApi) -> None:
        with TemporaryFile(dir=self._folder.workers) as file:
            starts = self._ask(partial(api.download, status, file))

            def line_of(request_id: str) -> bytes | None:
                if request_id not in starts:
                    return None
                file.seek(starts[request_id])
                return file.readline()

            self._last_failure = f"{batch.id} was refused. {api.in_words(status.refusal)}" if status.refusal else ""
            self._close(batch, self._last_failure or f"{batch.id} expired or was cancelled before this call", line_of)
        if status.queue_limit and batch.model not in self._queue_limits:
            self._queue_limits[batch.model] = status.queue_limit
            self._tell(
                f"The account queues {status.queue_limit:,} tokens for {batch.model}, so rounds are cut to that."
            )
        elif status.refusal and status.queue_limit is None:
            self._fatal = f"{self._last_failure}\nNo session is lost."

    def _give_up(self, batch: Batch, reason: str) -> None:
        """Another account's key looks just the same, so only the user can choose to pay again."""
        gone = f"The provider does not have {batch.id or 'a batch that was not confirmed'}, or its results. {reason}"
        if self._prepared.runner.batch == "resend":
            self._tell(f"{gone}\nIts calls are sent again.")
            self._close(batch, gone)
        else:
            self._fatal = (
                f"{gone}\nIf it was sent with another key or address, use those. Results are kept for about a month; "
                f"to pay again for those that are gone, give runner.batch=resend."
            )

    def _close(self, batch: Batch, why_not_run: str, line_of: Callable[[str], bytes | None] = lambda _: None) -> None:
        """Settle each call that is still pending, so that after a kill this can simply be done again."""
        for session_id in batch.sessions:
            lines = read_lines(path := self._folder.journal(session_id))
            if None in lines:  # the session is lost
                continue
            entries = before_damage(lines)
            with closing(JournalWriter(path, entries)) as journal:
                for entry in pending_in(entries).values():
                    if entry["batch"] == batch.name:
                        kind, fields = self._result(batch, self._arms[session_id], entry, line_of(entry["custom_id"]))
                        place = {name: entry[name] for name in ("branch", "ordinal") if name in entry}
                        journal.write(kind, **place, **(fields or {"reason": why_not_run}), batch=batch.name)
        self._log.close(batch)

    def _result(self, batch: Batch, arm: str, pending: Json, line: bytes | None) -> tuple[str, Json]:
        """The kind and the fields of the entry that settles a call. One that was never run has none of its own."""
        if line is None:
            return "failure", {}
        asked = pending["asked"]
        api = self._api(arm, asked["role"])
        request = Request(api.settings, seed=pending["seed"], **asked)
        try:
            reply = api.reply_in(line, batch.endpoint, request)
        except CallError as error:
            self._idle_rounds, reason = 0, api.in_words(error, request.parameters)
            if error.fault is not Fault.FATAL:
                return "failure", {"reason": reason, "fault": error.fault.name.lower()}
            self._fatal = f"{reason}\nCheck the model's name, its settings and its key."
            return "failure", {"reason": reason}
        if reply is None:
            return "failure", {}
        self._idle_rounds, whose = 0, f"{arm}/{asked['role']}"
        self._log.longest[whose] = max(self._log.longest.get(whose, 0), reply.output_tokens)
        self._progress.add_usage(Usage.of(reply))
        seconds = round(time.time() - pending["time"], 3)
        return "call", {"asked": asked, "seconds": seconds, **answer_fields(request, reply), "batch_id": batch.id}

    def _new_api(self, arm: str, role: str) -> BatchApi:
        return batch_api(models_of(self._prepared.settings[arm])[role], self._timeout)

    def _ask(self, request: Callable[[], T]) -> T:
        """In a thread that can be left behind, so that a signal need not wait for the provider."""
        answer = in_thread(request, daemon=True)
        while not wait([answer], _SECONDS_BETWEEN_LOOKS).done:
            self._sleep(0)
        return answer.result()

    def _sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._is_stopped():
            if time.monotonic() >= until:
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        raise StoppedError

    def _tell(self, note: str, once_as: str | None = None) -> None:
        if (once_as or note) not in self._notes:
            self._notes.add(once_as or note)
            self._progress.say(note)
