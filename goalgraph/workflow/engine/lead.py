"""The lead's say between dispatches: what it is shown, and what comes of its reply at each level of adaptation."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from goalgraph.errors import BadInputError
from goalgraph.session import Json, Reply, Session
from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode, is_played_by_model
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine import preflight
from goalgraph.workflow.engine.agents import gaps_in
from goalgraph.workflow.engine.brakes import loosened
from goalgraph.workflow.engine.evidence import Exhibit, clip, render, system_message
from goalgraph.workflow.engine.files import Files, storable
from goalgraph.workflow.engine.grants import overreach
from goalgraph.workflow.engine.jobs import Job, Spent
from goalgraph.workflow.engine.patches import OPS, patched
from goalgraph.workflow.engine.people import People, questions_in
from goalgraph.workflow.engine.settings import WorkflowSettings, level_of
from goalgraph.workflow.rules.validation import validate

Kind = Literal["unchanged", "amendment", "proposal", "question", "invalid", "unusable"]

_MAX_OPS = 30
_MAX_REASONS = 5
_LONGEST_REMARK = 500
_TEXT = {"type": "string"}
_HELD = (
    "A change is only proposed if it loosens or goes around a gate, approval, irreversible marker, stop, acceptance, "
    "critic or check, or if it needs a new command, file or capability."
)


@dataclass(frozen=True)
class Decision:
    """What a lead's reply comes to. `faults` say why a change was not made, and `document` is the amended copy."""

    kind: Kind
    reason: str = ""
    summary: str = ""
    patch: list[Json] | None = None
    faults: tuple[str, ...] = ()
    document: Document | None = None
    spent: Spent = Spent()  # noqa: RUF009 (it is frozen)


class Lead:
    def __init__(self, session: Session, settings: WorkflowSettings, people: People) -> None:
        self._session = session
        self._settings = settings
        self._people = people
        self._first = settings.first_copy()
        self._blocks = settings.blocks_in_reach(list(session.config))
        self._history: list[str] = []

    def consult(self, node: AgentNode, job: Job, state: str, upsets: Callable[[Document], list[str]]) -> Decision:
        """Ask the lead once.

        Args:
            node: The lead.
            job: The run as it stands.
            state: What has just happened, in words.
            upsets: Says how a document would upset the work that is under way.

        Returns:
            What comes of its reply. The caller puts that into effect.
        """
        document, block = job.graph.document, self._settings.model_block(node, list(self._session.config))
        is_fixed = level_of(document) == "fixed"
        messages = [
            {"role": "system", "content": system_message(node, job)},
            {"role": "user", "content": self._message(node, job, state)},
        ]
        reply = self._session.ask(block, messages, schema=_schema(is_fixed, self._settings.findings_chars))
        spent = Spent.on(reply)
        if (data := _usable(reply)) is None:
            return Decision("unusable", faults=gaps_in(reply), spent=spent)
        reason, summary = (clip(data.get(key, "").strip(), _LONGEST_REMARK) for key in ("reason", "summary"))
        if data["decision"] == "continue" or is_fixed:
            return Decision("unchanged" if data["decision"] == "continue" else "question", reason, spent=spent)
        patch, summary = data.get("patch", []), summary or reason
        # The ruling is journalled, so that a run replays as it went even after the rules have changed.
        ruling = self._session.step("amendment", lambda: self._rule(document, patch, summary, job.files, upsets))
        kind, faults = ruling["kind"], tuple(ruling["faults"])
        self._history.append(" ".join([f"{summary} ({kind}{':' * bool(faults)}", "; ".join(faults)]).strip() + ")")
        amended = patched(document, patch) if kind == "amendment" else None
        return Decision(kind, reason, summary, patch or None, faults, amended, spent)

    def _rule(
        self, document: Document, patch: list[Json], summary: str, files: Files, upsets: Callable[[Document], list[str]]
    ) -> Json:
        def ruling(kind: Kind, faults: Sequence[str] = ()) -> Json:
            return {"kind": kind, "faults": [clip(each, _LONGEST_REMARK) for each in faults[:_MAX_REASONS]]}

        only_proposes = level_of(document) == "propose"
        if not summary:
            return ruling("invalid", ["it says neither what is to change nor why"])
        if only_proposes and not patch:
            return ruling("proposal")
        try:
            amended = patched(document, patch)
            # A brake that an amendment added holds too, and no series of amendments may do what one could not.
            held = loosened(document, amended) or loosened(self._first, amended)
            if held := held or overreach(self._first, amended, files):
                return ruling("proposal", held)
            preflight.require_followable(amended, self._settings, "The amended workflow")
        except BadInputError as error:
            return ruling("invalid", [" ".join(str(error).split())])
        if faults := list(_pointless(document, amended)):
            return ruling("invalid", faults)
        if only_proposes:
            return ruling("proposal")
        if faults := list(self._unprovided(amended)):
            return ruling("proposal", faults)
        faults = upsets(amended)
        return ruling("invalid" if faults else "amendment", faults)

    def _unprovided(self, amended: Document) -> Iterator[str]:
        for node in filter(is_played_by_model, amended.nodes):
            if (block := self._settings.model_block(node, list(self._session.config))) not in self._blocks:
                yield f"{node.id} would be played by {block}, where this run has {', '.join(sorted(self._blocks))}"
        for question in questions_in(Topology(amended)):
            if not self._people.can_answer(question):
                yield f"{question.at} would ask a person, and no answer to it is registered"

    def _message(self, node: AgentNode, job: Job, state: str) -> str:
        """The task comes last, where a small model heeds it best."""
        document = job.graph.document
        drawn = {key: value for key, value in canonical_json(document).items() if key not in ("layout", "notes")}
        reports = {name: each for name, each in job.latest.items() if each.report.strip()}
        share = max(2, self._settings.evidence_chars // max(1, len(reports)))
        shown = [Exhibit("The workflow", json.dumps(drawn, ensure_ascii=False, separators=(",", ":")))]
        shown += [Exhibit(f"{name} ({each.verdict})", clip(each.report, share)) for name, each in reports.items()]
        shown += [Exhibit("Your latest changes", "\n".join(self._history[-_MAX_REASONS:]))] if self._history else []
        return storable("\n\n".join([*map(render, shown), state, node.brief, _instructions(document)]))


def _instructions(document: Document) -> str:
    level = level_of(document)
    lines = ["Reply with one JSON object.", 'Under "reason", say in a sentence how the work is going.']
    if level == "fixed":
        ask = 'Under "decision", write continue, or ask if it cannot go on as it is: the run then halts for a person.'
        return "\n".join(["The workflow cannot be changed.", *lines, ask])
    may = f"You may change the workflow now. {_HELD}" if level == "adaptive" else "You may only propose a change."
    ops = "; ".join(f"{name} ({', '.join(arguments.split())})" for name, arguments in OPS.items())
    return "\n".join(
        [
            may,
            *lines,
            'Under "decision", write continue, or change.',
            'Only for a change, add "summary", which says what is to change, and "patch".',
            f'Under "patch", list the changes, each with an "op" and its arguments: {ops}. '
            '"set" holds fields as the workflow writes them, and null deletes one.',
        ]
    )


def _schema(is_fixed: bool, most_chars: int | None) -> Json:
    prose = _TEXT | {"maxLength": most_chars} if most_chars else _TEXT
    fields: Json = {"reason": prose, "decision": _TEXT | {"enum": ["continue", "ask" if is_fixed else "change"]}}
    if not is_fixed:
        named = {"op": _TEXT | {"enum": list(OPS)}}
        op = {"type": "object", "properties": named, "required": ["op"], "additionalProperties": True}
        fields |= {"summary": prose, "patch": {"type": "array", "items": op, "maxItems": _MAX_OPS}}
    return {"type": "object", "properties": fields, "required": ["reason", "decision"], "additionalProperties": False}


def _usable(reply: Reply) -> Json | None:
    """None if it was declined, cut off or not in the form, or holds what no file or document can."""
    if reply.data is None or gaps_in(reply):
        return None
    try:
        text = json.dumps(reply.data, ensure_ascii=False, allow_nan=False)
    except (RecursionError, ValueError):
        return None
    data: Json = reply.data
    return data if text == storable(text) else None


def _pointless(document: Document, amended: Document) -> Iterator[str]:
    """A change that does nothing must not count as an amendment."""

    def idle(each: Document) -> set[str]:
        return {issue.message for issue in validate(each) if issue.code in ("W_UNKNOWN_KEY", "W_UNREACHABLE_NODE")}

    if amended == document:
        yield "it changes nothing"
    yield from sorted(idle(amended) - idle(document))
    for entry in (each for each in Topology(amended).entries if each not in Topology(document).entries):
        yield f"nothing leads to {entry}, and the run has begun"
