"""A merge node: it joins the versions of a file that parallel steps wrote, and their reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from goalgraph.workflow.document.nodes import MergeNode
from goalgraph.workflow.running.folder.files import Changes, Files
from goalgraph.workflow.running.steps.access import covers, path_in
from goalgraph.workflow.running.steps.work import FAIL, PASS, Job, Result

_Edit = tuple[int, int, tuple[str, ...]]  # the lines of the base that it replaces, and what with


@dataclass
class _Drafts:
    base: str
    by_node: dict[str, str] = field(default_factory=dict)


class Versions:
    """What each step last made of each file, until a step that comes after it builds on that or a merge joins them."""

    def __init__(self, in_sequence: Callable[[str, str], bool]) -> None:
        self._in_sequence = in_sequence
        self._drafts: dict[str, _Drafts] = {}

    def add(self, node: str, before: Files, changes: Changes) -> None:
        for path, text in changes.written.items():
            old = self._drafts.get(path, _Drafts(""))
            rivals = {other: each for other, each in old.by_node.items() if not self._in_sequence(node, other)}
            base = old.base if rivals else before.get(path) or ""
            self._drafts[path] = _Drafts(base, rivals | ({} if text is None else {node: text}))

    def merge(self, node: MergeNode, job: Job) -> Result:
        merged, conflicts = {}, []
        for path in [path for path in self._drafts if any(covers(path_in(name), path) for name in node.merges)]:
            drafts = self._drafts.pop(path)
            if len(drafts.by_node) > 1:
                in_order = [drafts.by_node[each] for each in job.graph.nodes if each in drafts.by_node]
                merged[path], clean = merge_texts(drafts.base, in_order)
                conflicts += [] if clean else [f"both sides of a conflict were kept in {path}"]
        reports = [(edge.from_, job.latest[edge.from_].report.strip()) for edge in job.edges]
        parts = [f"From {source}:\n{report}" for source, report in reports if report] + conflicts
        parts += [f"How to combine them: {node.strategy}"] if node.strategy else []
        return Result(FAIL if conflicts else PASS, "\n\n".join(parts), changes=Changes(merged), gaps=tuple(conflicts))


def merge_texts(base: str, versions: Iterable[str]) -> tuple[str, bool]:
    """Every version's edits, in the order given, and whether no two of them rewrote the same line."""
    lines = _lines(base)
    edits = dict.fromkeys(edit for version in versions for edit in _edits(lines, _lines(version)))
    merged: list[str] = []
    done, clean = 0, True
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        clean &= start >= done
        merged += [*lines[done:start], *new]
        done = max(done, end)
    return "".join(merged + lines[done:]), clean


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, tuple(new[first:last])) for tag, start, end, first, last in opcodes if tag != "equal"]


def _lines(text: str) -> list[str]:
    return (text if text.endswith("\n") or not text else f"{text}\n").splitlines(keepends=True)
