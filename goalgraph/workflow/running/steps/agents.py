"""An agent's dispatch: one model call, and more only if it asks to read a file or to run a check."""

from dataclasses import replace

from goalgraph.session import Json, Session
from goalgraph.workflow.document.nodes import AgentNode, is_critic
from goalgraph.workflow.running.folder.files import changes_between, storable
from goalgraph.workflow.running.steps.access import Access
from goalgraph.workflow.running.steps.briefing import Briefing, brief, clip, first_message, render, system_message
from goalgraph.workflow.running.steps.evidence import Exhibit, files_in
from goalgraph.workflow.running.steps.replies import Delivery, Form, gaps_in, verdicts_of
from goalgraph.workflow.running.steps.work import FAIL, INVALID, Job, Result, Spent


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
