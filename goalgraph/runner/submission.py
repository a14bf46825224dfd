"""Sorts the calls that sessions have left into batches, for as long as the caps and the providers' limits allow."""

import json
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from goalgraph.errors import RunError
from goalgraph.models.batches import MOST_BYTES, MOST_REQUESTS, SHARE_OF_PRICE, BatchApi, custom_id
from goalgraph.models.budget import Caps, Spent, cap_reached
from goalgraph.models.calls import CallError, Request
from goalgraph.models.direct import Outgoing
from goalgraph.models.gateway import most_tokens_in, tokens_to_hold
from goalgraph.models.prices import assumed_price, longest_reply
from goalgraph.runtime.message_files import by_hash
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.folder import Folder

_GROWTH = 10  # a few replies say little of how long many others will be


@dataclass
class Draft:
    """A batch that is yet to be sent. `pending` has the fields of each session's journal entries."""

    api: BatchApi
    arm: str
    role: str
    endpoint: str
    headers: Mapping[str, str]
    name: str = field(default_factory=lambda: f"gg{secrets.token_hex(12)}")
    lines: list[bytes] = field(default_factory=list)
    pending: dict[str, list[Json]] = field(default_factory=dict)
    _bytes: int = 0

    def add(self, session_id: str, call: Json, outgoing: Outgoing) -> bool:
        """Whether there was room."""
        request_id = custom_id(self.name, len(self.lines))
        line = self.api.line(request_id, outgoing)
        if self.lines and (len(self.lines) == MOST_REQUESTS or self._bytes + len(line) > MOST_BYTES):
            return False
        self.lines.append(line)
        self._bytes += len(line)
        entry = call | {"asked": by_hash(call["asked"]), "batch": self.name, "custom_id": request_id}
        self.pending.setdefault(session_id, []).append(entry)
        return True


class LeftCall(NamedTuple):
    assignment: Assignment
    fields: Json
    api: BatchApi
    request: Request


class Allowance:
    """What one round may send. Each call is held to cost the most that it can, so the caps hold before it is sent.

    Attributes:
        held_back: Why some calls must wait for a later round, if any must.
    """

    def __init__(self, caps: Caps, spent: Spent, longest: Mapping[str, int], queue_limits: Mapping[str, int]) -> None:
        self.held_back: str | None = None
        self._caps = caps
        self._spent = spent
        self._longest = longest
        self._queue_limits = queue_limits
        self._queued = Counter[str]()
        self._most_on_trust = (1 + _GROWTH) * spent.calls

    def admits(self, call: LeftCall) -> bool:
        """Raises RunError if a cap is reached already."""
        if reason := cap_reached(self._caps, self._spent):
            if not self._queued:
                raise RunError(reason)
            self.held_back = "they could pass a cap. A higher cap, or a lower max_tokens, lets more go at once"
            return False
        settings = call.api.settings.with_parameters(call.request.parameters)
        sent, queued = most_tokens_in(call.request), self._queued[settings.model]
        if queued and queued + sent > self._queue_limits.get(settings.model, queued + sent):
            self.held_back = f"the account's queue for {settings.model} is full"
            return False
        so_far = self._longest.get(f"{call.assignment.arm}/{call.request.role}")
        so_far = so_far if self._spent.calls < self._most_on_trust else None
        written = settings.max_tokens or tokens_to_hold(longest_reply(settings), so_far)
        self._queued[settings.model] += sent
        self._spent.calls += 1
        self._spent.tokens += sent + written
        price = call.api.price or assumed_price(settings)
        self._spent.cost += SHARE_OF_PRICE * price.at(sent).of(sent, written) if price else 0
        return True


def calls_left(
    folder: Folder, waiting: Sequence[Assignment], api_of: Callable[[str, str], BatchApi]
) -> Iterator[LeftCall]:
    for assignment in waiting:
        for call in json.loads(folder.outbox(assignment.session_id).read_bytes()):
            api = api_of(assignment.arm, call["asked"]["role"])
            yield LeftCall(assignment, call, api, Request(api.settings, seed=call["seed"], **call["asked"]))


def drafts_of(calls: Iterator[LeftCall]) -> Iterator[Draft]:
    """One for each model, account and endpoint, and another whenever one is full."""
    drafts: dict[object, Draft] = {}
    for assignment, fields, api, request in calls:
        try:
            outgoing = api.outgoing(request)
        except CallError as error:
            raise RunError(api.in_words(error)) from None
        key = (api.settings.model, api.settings.api_base, outgoing.format.PATH, *outgoing.headers.items())
        if key in drafts and drafts[key].add(assignment.session_id, fields, outgoing):
            continue
        if key in drafts:
            yield drafts.pop(key)
        drafts[key] = Draft(api, assignment.arm, request.role, outgoing.format.PATH, outgoing.headers)
        drafts[key].add(assignment.session_id, fields, outgoing)
    yield from drafts.values()
