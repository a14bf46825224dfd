"""An agent's dispatch: the form of its reply, one model call, and more only if it asks for a file or a check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from goalgraph.session import Json, Reply, Session
from goalgraph.workflow.document.nodes import AgentNode, Verdict, is_critic
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.evidence import (
    Access,
    Briefing,
    Exhibit,
    brief,
    clip,
    files_in,
    first_message,
    output_path,
    render,
    system_message,
)
from goalgraph.workflow.engine.files import changes_between, storable
from goalgraph.workflow.engine.jobs import DONE, FAIL, INVALID, PASS, Job, Result, Spent

_PROSE = (".md", ".txt", ".rst")
_FENCED = re.compile(r"^(`{3,})[^`\n]*\n(.*?)^\1", re.DOTALL | re.MULTILINE)
_UNFINISHED = {"length": "its reply was cut off at max_tokens", "pause_turn": "its provider paused its reply"}
_MAX_REQUESTS = 8
_TEXT = {"type": "string"}


@dataclass(frozen=True)
class Delivery:
    """What an agent's reply comes to. With `read` or `run`, it asks for more before it is done."""

    verdict: str
    report: str
    files: dict[str, str]
    read: list[str] = field(default_factory=list)
    run: list[str] = field(default_factory=list)


def verdicts_of(node: AgentNode, graph: Topology) -> list[str]:
    """Empty for a node that judges nothing and has no edge that depends on its result."""
    conditions = [edge.when for edge in graph.leaving(node.id) if edge.when != "always"]
    if not conditions and not is_critic(node):
        return []
    labels = [each.verdict for each in conditions if isinstance(each, Verdict)]
    return list(dict.fromkeys([PASS, FAIL, *labels, *[INVALID] * is_critic(node)]))


def gaps_in(reply: Reply) -> tuple[str, ...]:
    if _is_declined(reply):
        return (f"its reply was {'filtered' if reply.finish_reason == 'content_filter' else 'refused'}",)
    return (_UNFINISHED[reply.finish_reason],) if reply.finish_reason in _UNFINISHED else ()


def _is_declined(reply: Reply) -> bool:
    return bool(reply.refusal) or reply.finish_reason == "refusal"


@dataclass(frozen=True)
class Form:
    """`may_read` says that some files are not shown, and `may_run` names the checks that it can ask for."""

    node: AgentNode
    access: Access
    verdicts: list[str]
    may_read: bool
    may_run: list[str]
    findings_chars: int | None

    def schema(self, *, last: bool) -> Json | None:
        if self._is_plain:
            return None
        required = {name: shape for name, shape, _ in self._fields()}
        optional = {} if last else {name: shape for name, shape, _ in self._requests()}
        return _object(required | optional, list(required))

    def instructions(self, *, last: bool) -> str:
        if self._is_plain:
            if not self.access.outputs:
                return f"Reply with: {'; '.join(self.node.outputs)}"
            path = self.access.outputs[0]
            return f"Reply with the whole of {path}{'' if path.endswith(_PROSE) else ', in one code block'}."
        fields = [*self._fields(), *([] if last else self._requests())]
        # In sentences, since a small model copies a specimen of JSON instead of filling it in.
        lines = (f'Under "{name}", {meaning}.' for name, _, meaning in fields)
        return "\n".join(["Reply with one JSON object.", *lines])

    def read(self, reply: Reply) -> Delivery | None:
        """None when the reply is not in this form, or was declined."""
        if _is_declined(reply):
            return None
        if self._is_plain:
            return self._read_plain(reply)
        if reply.data is None:
            return None
        data = reply.data
        if self.access.picks_paths:
            files = {each["path"].removeprefix("./"): each["content"] for each in data["files"]}
        else:
            files = {path: data[path] for path in self.access.outputs}
        report = data.get(self._report_name, "\n\n".join(files.values()))
        return Delivery(data.get("verdict", DONE), report, files, data.get("read", []), data.get("run", []))

    @property
    def _is_plain(self) -> bool:
        """Small models write far better code in a fence than in a JSON string."""
        asks = self.verdicts or self.may_read or self.may_run
        return not asks and not self.access.picks_paths and len(self.access.outputs) <= 1

    @property
    def _report_name(self) -> str:
        return "findings" if is_critic(self.node) else "report"

    def _read_plain(self, reply: Reply) -> Delivery | None:
        path = next(iter(self.access.outputs), None)
        text = reply.text
        if path and not path.endswith(_PROSE):
            if fenced := _FENCED.search(text):
                text = fenced[2]
            elif reply.finish_reason in _UNFINISHED or "```" in text:
                return None  # half a program must not replace a whole one
        if not text.strip():
            return None
        return Delivery(DONE, text, {path: f"{text.rstrip()}\n"} if path else {})

    def _fields(self) -> Iterator[tuple[str, Json, str]]:
        """Reasons come before the verdict, so that it can follow from them."""
        critic, access = is_critic(self.node), self.access
        prose = _TEXT | {"maxLength": self.findings_chars} if critic and self.findings_chars else _TEXT
        if access.picks_paths:
            one = _object({"path": _TEXT, "content": _TEXT}, ["path", "content"])
            within = "" if access.edits else f". You may write only {', '.join(access.outputs)}"
            meaning = f'list each file that you change, with its "path" and its whole new "content"{within}'
            yield "files", {"type": "array", "items": one}, meaning
        named = [] if access.picks_paths else access.outputs
        for path in named:
            output = next(each for each in self.node.outputs if output_path(each) == path)
            yield path, prose, f"write the whole text of {output}"
        others = [each for each in self.node.outputs if output_path(each) not in named and "verdict" not in each]
        if others or not named:
            yield self._report_name, prose, f"write {'; '.join(others) or 'your reasons'}, in full sentences"
        if self.verdicts:
            choices = [f"{each} if you cannot read the evidence" if each == INVALID else each for each in self.verdicts]
            yield "verdict", {"type": "string", "enum": self.verdicts}, f"write {', or '.join(choices)}"

    def _requests(self) -> Iterator[tuple[str, Json, str]]:
        def some(item: Json) -> Json:
            return {"type": "array", "items": item, "maxItems": _MAX_REQUESTS}

        then = "You will see the outcome and reply again. Leave it empty when you have finished"
        if self.may_read:
            yield "read", some(_TEXT), f"list files that you need and were not shown. {then}"
        if self.may_run:
            yield (
                "run",
                some(_TEXT | {"enum": self.may_run}),
                f"list checks to run, of {', '.join(self.may_run)}. {then}",
            )


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def dispatch_agent(session: Session, node: AgentNode, job: Job, block: str) -> Result:
    access = Access(node, job.graph)
    briefing = brief(node, access, job)
    gaps = tuple(f"not found: {item}" for item in briefing.missing)
    if is_critic(node) and briefing.missing_files:
        return Result(INVALID, f"Cannot read {', '.join(briefing.missing_files)}.", gaps=gaps)
    gaps += tuple(f"shown only in part, for want of evidence_chars: {title}" for title in briefing.clipped)
    result = _Worker(session, node, job, access, briefing).work(block)
    return replace(result, gaps=gaps + result.gaps)


class _Worker:
    def __init__(self, session: Session, node: AgentNode, job: Job, access: Access, briefing: Briefing) -> None:
        self._session = session
        self._node = node
        self._job = job
        self._access = access
        self._briefing = briefing
        self._files = job.files
        self._inspected = [each.title for each in briefing.shown]
        self._refused: list[str] = []
        self._output: str | None = None

    def work(self, block: str) -> Result:
        job, calls = self._job, self._job.settings.calls_per_dispatch
        form = Form(
            self._node,
            self._access,
            verdicts_of(self._node, job.graph),
            may_read=calls > 1 and bool(self._briefing.on_request),
            may_run=list(self._access.commands()) if calls > 1 else [],
            findings_chars=job.settings.findings_chars,
        )
        system = {"role": "system", "content": system_message(self._node, job)}
        conversation: list[Json] = list(job.conversation)
        message = first_message(self._node, self._briefing, form.instructions(last=calls == 1))
        spent = Spent()
        for call in range(1, calls + 1):
            conversation.append({"role": "user", "content": message})
            reply = self._session.ask(block, [system, *conversation], schema=form.schema(last=call == calls))
            conversation.append({"role": "assistant", "content": reply.text or "(no reply)"})
            spent += Spent.on(reply)
            delivery = form.read(reply)
            if delivery is None:
                break
            refused = self._write(delivery)
            if not delivery.read and not delivery.run:
                break
            message = "\n\n".join([*refused, *self._serve(delivery), form.instructions(last=call + 1 == calls)])
        return Result(
            verdict=FAIL if delivery is None else delivery.verdict,
            report="" if delivery is None else storable(delivery.report),
            broken=delivery is None,
            changes=changes_between(job.files, self._files),
            output=self._output,
            conversation=tuple(conversation),
            inspected=tuple(dict.fromkeys(self._inspected)),
            refused=tuple(self._refused),
            gaps=gaps_in(reply),
            spent=spent,
        )

    def _write(self, delivery: Delivery) -> list[str]:
        refused = []
        for path, text in delivery.files.items():
            if reason := self._access.refusal(path, storable(text), self._files):
                refused.append(f"{clip(storable(path), 200)} was not written: {reason}")
            else:
                self._files = {**self._files, path: storable(text)}
        self._refused += refused
        return refused

    def _serve(self, delivery: Delivery) -> list[str]:
        job = self._job
        readable = {*self._briefing.on_request, *(each.title for each in self._briefing.shown if each.is_file)}
        asked = list(dict.fromkeys(path.removeprefix("./") for path in delivery.read))
        exhibits = files_in(self._files, (path for path in asked if path in readable))
        for check in dict.fromkeys(delivery.run):
            command = self._access.commands()[check]
            ran, self._files = job.place.run(self._session, self._files, command, job.settings.command_seconds)
            self._output = str(ran)
            exhibits.append(Exhibit(check, clip(self._output, job.settings.evidence_chars // 2)))
        self._inspected += [each.title for each in exhibits]
        closed = [f"{clip(storable(path), 200)} is not among your files." for path in asked if path not in readable]
        return [*map(render, exhibits), *closed]
