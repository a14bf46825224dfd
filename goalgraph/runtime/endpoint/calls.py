"""Makes an agent's request a call of its session's, and the reply an answer in the agent's format."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from goalgraph._util.hashes import digest
from goalgraph._util.structured import check_schema
from goalgraph._util.values import flatten, overlay
from goalgraph.errors import RunError
from goalgraph.models.calls import CallError, Fault, Native, Request
from goalgraph.models.gateway import most_tokens_in
from goalgraph.models.native import provider_of, takes_whole
from goalgraph.models.settings import ModelSettings
from goalgraph.runtime.branch import Branch
from goalgraph.runtime.endpoint import chat, messages, responses
from goalgraph.runtime.endpoint.history import History
from goalgraph.runtime.endpoint.parameters import LABELS, THINKING, Settled, set_by_study, settle
from goalgraph.runtime.endpoint.pointers import Pointers, in_full
from goalgraph.runtime.endpoint.prompt import AgentError, Format, Prompt, without
from goalgraph.runtime.endpoint.stops import cut_at
from goalgraph.runtime.journal import reply_from_json
from goalgraph.session import Json, Reply

_OURS_TO_SET = ("model", "stream", "stream_options")
# A response repeats these fields of its request.
_ECHOED = ("instructions", "tools")
_MAX_CHOICES = 128
_MAX_REHEARSED = 50
# Among the refusals that asking again would repeat, those that a shorter prompt would escape.
_TOO_LONG = re.compile(
    "too long|context.?(length|window|limit|size)|too many tokens|number of tokens|tokens exceed|maximum model|`inputs`"
    "|the model reads|HTTP 413",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Host:
    """What an endpoint needs of its session. `automatic` names, by role, the parameters that are only `auto`."""

    branch: Branch
    session_id: str
    arm: str
    models: Mapping[str, ModelSettings]
    automatic: Mapping[str, Collection[str]]
    history: History
    on_reply: Callable[[str, Reply], None]


@dataclass(frozen=True)
class Incoming:
    """`headers` are those that go on to a provider of the same format. `on_try` is told as each try is sent."""

    format: Format
    body: Json
    headers: Mapping[str, str] = field(default_factory=dict)
    on_try: Callable[[], None] = lambda: None


class _TooLong(BaseException):
    """It is no Exception, which would halt the session."""


class Caller:
    """`refused` has, by role, a refusal that no answered call has followed: the provider's for length, or our own."""

    def __init__(self, host: Host, roles: Sequence[str]) -> None:
        self.refused: dict[str, CallError] = {}
        self._host = host
        self._roles = roles
        self._fixed = {role: set_by_study(host.models[role], host.automatic.get(role, ())) for role in roles}
        self._providers = {role: provider_of(host.models[role]) for role in roles}
        self._calls = 0
        self._checked: set[str] = set()

    def note_refusal(self, error: AgentError) -> None:
        """Of a request that reached no model. An agent may swallow that, and it is no answer of the model's."""
        if error.code != "context_length_exceeded":
            self.refused[""] = CallError(f"the endpoint refused the agent's request: {error}", Fault.REJECTED)

    def role_for(self, name: str) -> str:
        """Some frameworks put a provider before the name."""
        for given in (name, name.partition("/")[2]):
            models = self._host.models
            by_model = (role for role in self._roles if given in (models[role].model, models[role].name))
            if role := given if given in self._roles else next(by_model, None):
                return role
        return self._roles[0]

    def count_tokens(self, body: Json) -> int:
        """An estimate, on the high side."""
        prompt, model = self._read(messages, body, "")[1], self._host.models[self._roles[0]]
        return most_tokens_in(Request(model, prompt.messages, 0, prompt.schema, prompt.tools))

    def answer(self, incoming: Incoming) -> Json:
        """Raises AgentError for the agent's own mistake, and Halt or LimitReached as `ask` does."""
        wire, name = incoming.format, str(incoming.body.get("model") or "")
        role = self.role_for(name)
        body, prompt = self._read(wire, incoming.body, role)
        model = self._host.models[role]
        settled = settle(prompt, model, self._fixed[role], partial(self._check, role))
        native = None
        if takes_whole(
            model.with_parameters(settled.taken), wire.PATH, self._providers[role], with_tools=bool(prompt.tools)
        ):
            native = Native(wire.PATH, overlay(settled.others, prompt.content), settled.spelt, incoming.headers)
        count = body.get("n") or 1
        if type(count) is not int or not 1 <= count <= _MAX_CHOICES:
            raise AgentError(f"`n` is a whole number from 1 to {_MAX_CHOICES}.")
        count = 1 if native or wire is not chat else count  # a model that has no `n` is called that many times
        if native is None:
            prompt = self._translated(role, prompt)
        noted = {"name": name, **self._changes(role, settled, is_whole=native is not None)}
        entries = [self._call(incoming, role, prompt, settled, native, noted) for _ in range(count)]
        answer = self._answer_in(entries, wire, body, role)
        for stop in (each for each in prompt.parameters if each.name == "stop" and each.field in settled.refused):
            answer = cut_at(stop.value, answer)
        if wire is messages and incoming.body.get("thread"):
            self._host.history.add_to_thread(body, answer)
        if wire is responses:
            self._host.history.add_response(body, answer)
            echoed = {name: incoming.body.get(name) for name in ("previous_response_id", *_ECHOED)}
            return answer | echoed | {"tools": echoed["tools"] or []}
        return answer

    def _read(self, wire: Format, body: Json, role: str) -> tuple[Json, Prompt]:
        history = self._host.history
        try:
            body = history.spelt_out(body) if wire is responses else body
            body = history.unthreaded(body) if wire is messages else body
            prompt = wire.read(without(body, _OURS_TO_SET), history.recall_for(role))
            if not prompt.messages:
                raise AgentError("The request has no messages.")
            if prompt.schema is not None:
                check_schema(prompt.schema)
            _check_shape(prompt.messages)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise AgentError(f"This is no request to {wire.PATH}: {fault}.") from None
        return body, prompt

    def _check(self, role: str, parameters: Json) -> None:
        live, model = self._host.branch.live, self._host.models[role]
        if parameters and (key := repr((role, parameters))) not in self._checked:
            model.with_parameters(parameters)
            if live is not None:
                live.gateway.check(model, parameters)
            self._checked.add(key)

    def _translated(self, role: str, prompt: Prompt) -> Prompt:
        """Without one of its tools it would be another agent, so that stops the run."""
        model = self._host.models[role]
        if prompt.untranslatable and not model.simulated:
            with self._host.branch.unscorable():
                raise RunError(
                    f"The agent sent {prompt.untranslatable[0]}, which cannot be translated for {model.model}. "
                    f"Give {role} a model of the provider whose API the agent uses, or have the agent do without it."
                )
        return replace(prompt, messages=list(map(chat.for_any_model, prompt.messages)))

    def _changes(self, role: str, settled: Settled, *, is_whole: bool) -> Json:
        """The agent's fields that were not sent. The user is told of each that might have changed a reply."""
        model, live = self._host.models[role], self._host.branch.live
        others = {} if is_whole else without(settled.others, [*LABELS, "n", "include"])
        dropped = {name: f"{model.model} has no such parameter" for name, value in flatten(others).items() if value}
        dropped |= settled.refused
        if live is not None and live.watcher is not None and not model.simulated:
            for name, why in dropped.items():
                ours = " Replies are cut there instead." * (name in ("stop", "stop_sequences"))
                live.watcher.tell(f"The agent's {name} is left out of its calls as {role}: {why}.{ours}")
        return {name: value for name, value in (("replaced", settled.replaced), ("dropped", [*dropped])) if value}

    def _call(
        self, incoming: Incoming, role: str, prompt: Prompt, settled: Settled, native: Native | None, noted: Json
    ) -> Json:
        host, exchanges = self._host, list[tuple[Json, Json]]()
        self._count_in_rehearsal()
        call: Json = {"role": role, "messages": prompt.messages, "schema": prompt.schema, "tools": prompt.tools or None}
        extra = without(settled.others, LABELS) if native else {}
        shown = settled.taken | ({"extra_body": extra} if extra else {})
        asked = call | {"api": incoming.format.NAME} | ({"parameters": shown} if shown else {})
        request = partial(
            Request,
            host.models[role],
            session_id=host.session_id,
            parameters=settled.taken,
            on_try=incoming.on_try,
            native=native and replace(native, on_answer=lambda *exchange: exchanges.append(exchange)),
            **call,
        )

        def around(obtain: Callable[[], Json]) -> Json:
            try:
                fields = obtain()
            except CallError as error:
                if error.fault is Fault.FINAL and _TOO_LONG.search(str(error)):
                    self.refused[role] = error
                    raise _TooLong from None
                raise
            return fields | _record_of(*exchanges[-1], asked, fields, incoming.headers) if exchanges else fields

        try:
            entry = host.branch.begin_call(asked, lambda seed: request(seed=seed), around, **noted)()
        except _TooLong:
            # In the words that OpenAI's and Anthropic's clients each look for.
            reason = "prompt is too long: it exceeds this model's maximum context length (context_length_exceeded)."
            raise AgentError(reason, code="context_length_exceeded") from None
        self.refused.pop(role, None)
        self.refused.pop("", None)
        return entry

    def _answer_in(self, entries: list[Json], wire: Format, body: Json, role: str) -> Json:
        replies, first = [reply_from_json(entry["reply"]) for entry in entries], entries[0]
        for reply in replies:
            self._host.history.add_reply(role, reply)
            self._host.on_reply(role, reply)
        if "answer" not in first or len(entries) > 1:
            return wire.answer_of(replies, body, digest(first["seed"])[:24])
        answer: Json = in_full(first["answer"], first)
        if wire is messages and self._fixed[role] >= THINKING:
            return messages.without_unasked_thinking(answer, body)
        return answer

    def _count_in_rehearsal(self) -> None:
        branch = self._host.branch
        self._calls += 1
        is_unlimited = not (branch.meter and branch.meter.limits.calls)
        if branch.live and branch.live.quarantine and is_unlimited and self._calls > _MAX_REHEARSED:
            with branch.unscorable():
                raise RunError(f"The agent had not ended after {_MAX_REHEARSED} calls. Setting limits.calls bounds it.")


def _check_shape(conversation: list[Json]) -> None:
    """Of what the journal's readers rely on."""
    for message in conversation:
        content = message.get("content")
        if len(message) == 2 and type(content) is str:
            continue
        texts = [part.get("text", "") for part in content] if isinstance(content, list) else [content or ""]
        texts += [call["function"]["name"] for call in message.get("tool_calls") or () if "custom" not in call]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("a message's content is a text or a list of parts")


def _record_of(body: Json, answer: Json, asked: Json, fields: Json, headers: Mapping[str, str]) -> Json:
    """What went to the provider, and what came back."""
    pointers = Pointers({"asked": asked}, opens=lambda value: value is not body.get("messages"))  # as in most chats
    sent = {"body": pointers.shorten(body)} | ({"headers": headers} if headers else {})
    return {"sent": sent, "answer": Pointers({"reply": fields["reply"]}).shorten(without(answer, _ECHOED))}
