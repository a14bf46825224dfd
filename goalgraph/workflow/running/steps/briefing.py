"""Gathers all that one agent may inspect, and writes its first message."""

from collections.abc import Iterator
from dataclasses import dataclass

from goalgraph.workflow.document.loops import Bar
from goalgraph.workflow.document.nodes import AgentNode, Edge, is_critic
from goalgraph.workflow.running.steps.access import Access
from goalgraph.workflow.running.steps.evidence import Exhibit, files_in, find, is_a_file_name
from goalgraph.workflow.running.steps.work import Job

_MAX_NAMES_LISTED = 200
_ROOM_AFTER_REPAIR = 4


@dataclass(frozen=True)
class Briefing:
    """`on_request` are files that did not fit, `clipped` other texts that did not, and `missing` names nothing."""

    bar: Bar | None
    shown: list[Exhibit]
    on_request: list[str]
    clipped: list[str]
    missing: list[str]

    @property
    def missing_files(self) -> list[str]:
        return list(filter(is_a_file_name, self.missing))


def brief(node: AgentNode, access: Access, job: Job) -> Briefing:
    bar = next((loop.bar for loop in job.graph.loops_of(node.id) if loop.bar), None) if is_critic(node) else None
    listed = [(item, _handed_over(item, edge, node, job)) for edge in job.edges for item in edge.evidence]
    listed += [(item, find(item, job)) for item in _named_by(bar)]
    exhibits = [each for item in node.inputs for each in find(item, job)]
    exhibits += [each for _, found in listed for each in found]
    exhibits += [each for edge in job.edges if edge.isolation == "shared" for each in find(edge.from_, job)]
    exhibits += sorted(_open_to(node, access, job), key=lambda each: len(each.text))
    room = job.settings.evidence_chars * (_ROOM_AFTER_REPAIR if job.repaired else 1)
    shown, on_request = _fit(exhibits, room)
    clipped = [each.title for each in shown if not each.is_file and each not in exhibits]
    missing = list(dict.fromkeys(item for item, found in listed if not found))
    return Briefing(bar, shown, on_request, clipped, missing)


def system_message(node: AgentNode, job: Job) -> str:
    document = job.graph.document
    lines = [f"You are the {node.role_name} in a team's workflow."]
    lines += [f"The team's goal: {document.goal}"] if document.goal else []
    lines += [document.constraints.other] if document.constraints and document.constraints.other else []
    return "\n".join(lines)


def first_message(node: AgentNode, briefing: Briefing, how_to_reply: str) -> str:
    """The task comes last, where a small model heeds it best."""
    parts = list(map(render, briefing.shown))
    if names := briefing.on_request:
        more = f", and {len(names) - _MAX_NAMES_LISTED} more" * (len(names) > _MAX_NAMES_LISTED)
        parts.append(f"Files not shown: {', '.join(names[:_MAX_NAMES_LISTED])}{more}")
    if briefing.missing:
        parts.append(f"Not available: {'; '.join(briefing.missing)}")
    parts.append(node.brief)
    if briefing.bar:
        parts.append(f"The work passes when: {briefing.bar.acceptance}")
    return "\n\n".join(filter(None, [*parts, how_to_reply]))


def render(exhibit: Exhibit) -> str:
    fence = "```"
    while fence in exhibit.text:
        fence += "`"
    text = exhibit.text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip()
    return f"{exhibit.title}:\n{fence}\n{text}\n{fence}"


def clip(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-(most // 2) :]}"


def _handed_over(item: str, edge: Edge, node: AgentNode, job: Job) -> list[Exhibit]:
    """Words that name nothing else mean what the last step left. A critic is never given anything on a guess."""
    found = find(item, job)
    return found if found or is_critic(node) or is_a_file_name(item) else find(edge.from_, job)


def _named_by(bar: Bar | None) -> Iterator[str]:
    if bar is not None:
        yield from (each.ref for each in bar.inspects if not (each.kind == "answer-key" and bar.answer_key_from))
        yield from filter(None, [bar.answer_key_from])


def _open_to(node: AgentNode, access: Access, job: Job) -> list[Exhibit]:
    """An evidence list narrows `read-files`. An agent cannot edit what it cannot see, so `edit-files` shows it."""
    if access.reads and not any(edge.evidence for edge in job.edges):
        return files_in(job.files, job.files)
    if access.edits and "read-files" not in node.deny:
        return files_in(job.files, (path for path in job.files if not access.other_owner(path)))
    return []


def _fit(exhibits: list[Exhibit], room: int) -> tuple[list[Exhibit], list[str]]:
    """A file is shown whole or not at all, since its reader may write it back."""
    unique: dict[tuple[str, str], Exhibit] = {}
    for each in exhibits:
        unique.setdefault((each.title if each.is_file else "", each.text), each)
    texts = [each for each in unique.values() if not each.is_file]
    share = max(2, room // (len(texts) + 1))
    room -= sum(min(len(each.text), share) for each in texts)
    shown, left_out = [], []
    for each in unique.values():
        if not each.is_file:
            shown.append(Exhibit(each.title, clip(each.text, share)))
        elif (size := len(each.title) + len(each.text)) <= room:
            shown.append(each)
            room -= size
        else:
            left_out.append(each.title)
    return shown, left_out
