"""The steps that code decides: the five kinds of check, and merges."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from goalgraph.session import Session
from goalgraph.workflow.document.nodes import Check, CheckNode, MergeNode
from goalgraph.workflow.engine.evidence import covers, diff_lines, find, path_in
from goalgraph.workflow.engine.files import Changes, Files, changes_between
from goalgraph.workflow.engine.jobs import FAIL, PASS, Job, Result

Comparison = Callable[[float, float], bool]

_MORE, _LESS = "(?:more|higher|greater)", "(?:less|fewer|lower)"
# Longer phrases first, since "no more than" holds "more than".
_DIRECTIONS: dict[str, Comparison] = {
    rf"at least|at or above|not? {_LESS} than|not (?:below|under)|\bor (?:{_MORE}|above)|>=|≥": operator.ge,
    rf"at most|at or below|not? {_MORE} than|not (?:above|over)|\bor (?:{_LESS}|below)|<=|≤": operator.le,
    rf"\b(?:above|over|{_MORE} than)\b|>": operator.gt,
    rf"\b(?:below|under|{_LESS} than)\b|<": operator.lt,
}
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")
_STATUS = re.compile(r"\s*exit(?:s|ed)?(?: with)?(?: code| status)? (\d{1,3})\b", re.IGNORECASE)
_Edit = tuple[int, int, tuple[str, ...]]  # the lines of the base that it replaces, and what with


def direction_of(check: Check) -> Comparison | None:
    """How a reading must compare with the threshold; None if `pass` says neither way, or both."""
    text, found = check.pass_.casefold(), []
    for phrases, comparison in _DIRECTIONS.items():
        text, count = re.subn(phrases, " ", text)
        found += [comparison] * bool(count)
    return found[0] if len(found) == 1 else None


def higher_is_better(check: Check) -> bool:
    return direction_of(check) in (operator.ge, operator.gt)


def unrunnable(check: Check) -> str | None:
    """What a check lacks for code to decide it."""
    if not (check.run or "").strip() and (check.run is not None or check.kind not in ("diff", "evidence")):
        return "has no command. Give it one in `run`"
    compares = check.kind == "metric" or (check.kind == "diff" and not check.run and check.threshold is not None)
    if compares and check.threshold is None:
        return "has no `threshold` to compare its reading with"
    if compares and direction_of(check) is None:
        return 'does not say which side of its threshold passes. Write "at least" or "at most" in `pass`'
    return None


def dispatch_check(session: Session, node: CheckNode, job: Job) -> Result:
    check = node.check
    if not check.run:
        return _diff(check, job) if check.kind == "diff" else _evidence(job)
    ran, files = job.place.run(session, job.files, check.run, job.settings.command_seconds)
    changes = changes_between(job.files, files)
    failed = Result(FAIL, str(ran), broken=ran.broken, changes=changes, output=str(ran))
    if check.kind != "metric":
        wanted = _STATUS.match(check.pass_)
        return replace(failed, verdict=PASS, broken=False) if ran.status == int(wanted[1] if wanted else 0) else failed
    numbers = _NUMBER.findall(ran.output)
    if ran.status != 0 or not numbers or not math.isfinite(value := float(numbers[-1].replace(",", ""))):
        return replace(failed, broken=True, gaps=("no reading: the command must exit with 0 and print a number",))
    return replace(failed, verdict=_compare(check, value), value=value)


def _diff(check: Check, job: Job) -> Result:
    lines = diff_lines(job, [])
    changed = sum(line.startswith(("+", "-")) and not line.startswith(("+++ b/", "--- a/")) for line in lines)
    verdict = _compare(check, changed) if check.threshold is not None else PASS if changed else FAIL
    report = f"Lines added or removed since the start: {changed}."
    return Result(verdict, report, output=report, value=changed)


def _evidence(job: Job) -> Result:
    items = list(dict.fromkeys(item for edge in job.edges for item in edge.evidence))
    missing = [item for item in items if not any(each.text.strip() for each in find(item, job))]
    report = f"Missing or empty: {'; '.join(missing)}" if missing else f"Found: {'; '.join(items) or 'nothing'}"
    found = tuple(item for item in items if item not in missing)
    return Result(PASS if items and not missing else FAIL, report, output=report, inspected=found)


def _compare(check: Check, value: float) -> str:
    passes = direction_of(check)
    assert passes is not None and check.threshold is not None
    return PASS if passes(value, check.threshold) else FAIL


@dataclass
class _Drafts:
    base: str
    by_node: dict[str, str] = field(default_factory=dict)


class Versions:
    """What each step last made of each file, until a step that comes after it builds on that or a merge joins them."""

    def __init__(self, in_sequence: Callable[[str, str], bool]) -> None:
        self.in_sequence = in_sequence
        self._drafts: dict[str, _Drafts] = {}

    def add(self, node: str, before: Files, changes: Changes) -> None:
        for path, text in changes.written.items():
            old = self._drafts.get(path, _Drafts(""))
            rivals = {other: each for other, each in old.by_node.items() if not self.in_sequence(node, other)}
            base = old.base if rivals else before.get(path) or ""
            self._drafts[path] = _Drafts(base, rivals | ({} if text is None else {node: text}))

    def merge(self, node: MergeNode, job: Job) -> Result:
        merged, conflicts = {}, []
        for path in [path for path in self._drafts if any(covers(path_in(name), path) for name in node.merges)]:
            drafts = self._drafts.pop(path)
            in_order = [drafts.by_node[each] for each in job.graph.nodes if each in drafts.by_node]
            if len(in_order) > 1:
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
