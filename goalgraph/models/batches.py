"""OpenAI's and Anthropic's batch APIs, behind one interface. Any method that reaches a provider may raise CallError."""

import json
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import IO, Any, NamedTuple
from urllib.parse import quote

from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.direct import DirectClient, Outgoing
from goalgraph.models.faults import http_error, reading
from goalgraph.models.formats import chat, messages, responses
from goalgraph.models.http import Connections
from goalgraph.models.keys import LONGEST_REASON, fit_to_show, is_at_home
from goalgraph.models.prices import price_of
from goalgraph.models.providers import is_called_directly, route_to
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply

SHARE_OF_PRICE = 0.5
# Of one batch. OpenAI takes 50,000 requests and 200 MB, and Anthropic more; but a batch is put together in memory.
MOST_REQUESTS, MOST_BYTES = 50_000, 100_000_000
_FORMATS = MappingProxyType({each.PATH: each for each in (chat, messages, responses)})
_QUEUE_LIMIT = re.compile(r"Limit: ([\d,]+) enqueued tokens")
_STATUS_OF_ERROR = MappingProxyType(
    {"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403}
    | {"not_found_error": 404, "request_too_large": 413, "rate_limit_error": 429, "overloaded_error": 529}
)


class GoneError(CallError):
    """The provider does not have that batch, or its results."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, Fault.FATAL)


class Status(NamedTuple):
    """
    Attributes:
        size: How many requests it has; `done` have ended, and `answered` have a reply.
        results: The paths to fetch, once it has ended.
        name: Ours for it, where the provider keeps one.
        refusal: Why none of it was run, if it was not.
    """

    id: str
    size: int
    done: int
    answered: int
    has_ended: bool
    results: Sequence[str]
    name: str | None = None
    refusal: str = ""

    @property
    def queue_limit(self) -> int | None:
        """The input tokens that the account may have waiting for one model, if that is why it was refused."""
        found = _QUEUE_LIMIT.search(self.refusal)
        return int(found[1].replace(",", "")) if found else None


def can_be_batched(settings: ModelSettings) -> bool:
    return settings.provider in ("openai", "anthropic") and is_at_home(settings) and is_called_directly(settings)


def custom_id(name: str, index: int) -> str:
    """A batch's name is random, so no other request ever has this id."""
    return f"{name}-{index}"


def batch_api(settings: ModelSettings, timeout: float) -> "BatchApi":
    """Raises BadInputError if the model's key is missing."""
    return (_Anthropic if settings.provider == "anthropic" else _OpenAI)(settings, timeout)


class BatchApi(ABC):
    """For one model. Every path is under its provider's address: no URL in an answer is followed."""

    _BATCHES: str
    _AFTER: str

    def __init__(self, settings: ModelSettings, timeout: float) -> None:
        self.settings = settings
        self.price = price_of(settings)
        route = route_to(settings)
        self._client = DirectClient(settings, route, timeout)
        self._connections = Connections(route.address, timeout)
        self._headers = route.headers_for(settings)

    def outgoing(self, request: Request) -> Outgoing:
        return self._client.outgoing(replace(request, settings=self.settings.with_parameters(request.parameters)))

    @abstractmethod
    def line(self, request_id: str, outgoing: Outgoing) -> bytes:
        """One request of a batch."""

    @abstractmethod
    def prepare(self, name: str, endpoint: str, lines: Sequence[bytes]) -> bytes:
        """The body for `create`. Making it costs nothing."""

    def create(self, body: bytes, headers: Mapping[str, str]) -> str:
        """The new batch's id. After a PASSING fault, the batch may exist all the same."""
        return self._status_in(self._client.send(self._BATCHES, headers, body).json()).id

    def status(self, batch_id: str) -> Status:
        return self._status_in(self._get(f"{self._BATCHES}/{quote(batch_id, safe='')}"))

    def newest_first(self, page_size: int = 100) -> Iterator[Status]:
        """All of the account's batches."""
        query = f"?limit={page_size}"
        while True:
            page = self._client.send(self._BATCHES + query, self._headers).json()
            with reading(page):
                batches, has_more = list(map(self._status_in, page["data"])), page["has_more"]
            yield from batches
            if not (has_more and batches):
                return
            query = f"?limit={page_size}&{self._AFTER}={quote(batches[-1].id, safe='')}"

    @abstractmethod
    def could_be(self, status: Status, name: str, size: int) -> bool:
        """Whether it may be our batch of this name. If it has no name, only the ids in its results can settle that."""

    def download(self, status: Status, file: IO[bytes]) -> dict[str, int]:
        """Write an ended batch's results to an empty file, and return where each request's line starts."""
        for path in status.results:
            start = file.tell()
            response = self._connections.send(path, self._headers, into=file)
            if response.status != 200:
                file.seek(start)
                raise _failure(response.status, file.read(LONGEST_REASON).decode(errors="replace"))
            file.write(b"\n")
        starts, at = dict[str, int](), file.seek(0)
        for line in file:
            with reading(line[:LONGEST_REASON]):
                starts |= {json.loads(line)["custom_id"]: at} if line.strip() else {}
            at += len(line)
        if len(starts) < status.answered:
            reason = f"it has {status.answered:,} replies, of which {len(starts):,} could be fetched"
            raise CallError(reason, Fault.PASSING) if starts else GoneError(reason)
        return starts

    def reply_in(self, line: bytes, endpoint: str, request: Request) -> Reply | None:
        """At its price. None if the request was never run. Raises CallError as a direct call would."""
        result = json.loads(line)
        with reading(result):
            answer = self._answer_in(result)
        if answer is None:
            return None
        reply = Outgoing(_FORMATS[endpoint], {}, {}).read(answer, request)
        return replace(reply, cost=SHARE_OF_PRICE * self.price.of_reply(reply)) if self.price else reply

    def in_words(self, failure: object, parameters: Json | None = None) -> str:
        return fit_to_show(failure, self.settings.with_parameters(parameters))

    def _get(self, path: str) -> Any:
        response = self._connections.send(path, self._headers)
        if response.status != 200:
            raise _failure(response.status, response.text)
        return response.json()

    @abstractmethod
    def _status_in(self, batch: Json) -> Status: ...

    @abstractmethod
    def _answer_in(self, result: Json) -> Any: ...


class _OpenAI(BatchApi):
    _BATCHES, _AFTER = "/batches", "after"

    def line(self, request_id: str, outgoing: Outgoing) -> bytes:
        request = {"method": "POST", "url": f"/v1{outgoing.format.PATH}", "body": outgoing.body}
        return json.dumps({"custom_id": request_id, **request}).encode()

    def prepare(self, name: str, endpoint: str, lines: Sequence[bytes]) -> bytes:
        boundary = secrets.token_hex(16)
        part = f"--{boundary}\r\nContent-Disposition: form-data; name="
        head = f'{part}"purpose"\r\n\r\nbatch\r\n{part}"file"; filename="{name}.jsonl"\r\n\r\n'
        form = b"\n".join([head.encode() + lines[0], *lines[1:], f"\r\n--{boundary}--\r\n".encode()])
        headers = self._headers | {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        file = self._client.send("/files", headers, form).json()
        with reading(file):
            body = {"input_file_id": file["id"], "endpoint": f"/v1{endpoint}", "completion_window": "24h"}
        return json.dumps(body | {"metadata": {"goalgraph": name}}).encode()

    def could_be(self, status: Status, name: str, size: int) -> bool:
        return status.name == name

    def _status_in(self, batch: Json) -> Status:
        with reading(batch):
            counts, errors = batch.get("request_counts") or {}, (batch.get("errors") or {}).get("data") or ()
            files = filter(None, [batch.get("output_file_id"), batch.get("error_file_id")])
            reasons = dict.fromkeys(f"{each.get('code')}: {each.get('message')}" for each in errors)
            return Status(
                id=str(batch["id"]),
                size=counts.get("total", 0),
                done=counts.get("completed", 0) + counts.get("failed", 0),
                answered=counts.get("completed", 0),
                has_ended=batch["status"] in ("completed", "failed", "expired", "cancelled"),
                results=[f"/files/{quote(each, safe='')}/content" for each in files],
                name=(batch.get("metadata") or {}).get("goalgraph"),
                refusal=(" ".join(reasons) or "no reason was given") if batch["status"] == "failed" else "",
            )

    def _answer_in(self, result: Json) -> Any:
        if response := result.get("response"):
            if response["status_code"] != 200:
                raise http_error(response["status_code"], json.dumps(response["body"]))
            return response["body"]
        if result["error"]["code"] in ("batch_expired", "batch_cancelled"):
            return None
        raise CallError(json.dumps(result["error"]), Fault.PASSING)


class _Anthropic(BatchApi):
    _BATCHES, _AFTER = "/messages/batches", "after_id"

    def line(self, request_id: str, outgoing: Outgoing) -> bytes:
        return json.dumps({"custom_id": request_id, "params": outgoing.body}).encode()

    def prepare(self, name: str, endpoint: str, lines: Sequence[bytes]) -> bytes:
        return b'{"requests": [%b]}' % b",".join(lines)

    def could_be(self, status: Status, name: str, size: int) -> bool:
        return status.size == size

    def _status_in(self, batch: Json) -> Status:
        with reading(batch):
            counts, path = batch["request_counts"], f"{self._BATCHES}/{quote(batch['id'], safe='')}/results"
            size, has_ended = sum(counts.values()), batch["processing_status"] == "ended"
            return Status(batch["id"], size, size - counts["processing"], counts["succeeded"], has_ended, [path])

    def _answer_in(self, result: Json) -> Any:
        outcome = result["result"]
        if outcome["type"] == "errored":
            error = outcome["error"]
            raise http_error(_STATUS_OF_ERROR.get(error["error"]["type"], 500), json.dumps(error))
        return None if outcome["type"] in ("expired", "canceled") else outcome["message"]


def _failure(status: int, text: str) -> CallError:
    return GoneError(f"HTTP {status}: {text}") if status in (404, 410) else http_error(status, text)
