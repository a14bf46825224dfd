"""Turns the words of an edge's evidence, or of a node's inputs, into things to show. Nothing else is ever shown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import unified_diff

from goalgraph.workflow.document.nodes import AgentNode, MergeNode, Node, is_critic
from goalgraph.workflow.running.folder.files import Files
from goalgraph.workflow.running.steps.access import Access, covers, looks_like_a_path, output_path, path_in
from goalgraph.workflow.running.steps.work import Job

_EVERYTHING = frozenset({"repository", "repo", "codebase", "workspace"})
_COMMAND = frozenset({"test", "tests", "check", "checks", "command", "build", "lint", "metric"})
_PRINTED = frozenset({"output", "outputs", "result", "results", "log", "logs", "failure", "failures"})
_PERSON = frozenset({"human", "person", "gate", "user"})
_CHANGE = frozenset({"change", "changes"})
_KEYWORDS = _EVERYTHING | _COMMAND | _PRINTED | _PERSON | _CHANGE
_FILLER = frozenset({"a", "an", "the", "its", "their", "s", "last", "latest"})


@dataclass(frozen=True)
class Exhibit:
    title: str
    text: str
    is_file: bool = False


def find(item: str, job: Job) -> list[Exhibit]:
    """What one entry names, by the first reading of it that names anything."""
    names = [path_in(word) for word in item.split()]
    paths = [name for name in names if len(names) == 1 or looks_like_a_path(name)]
    words = _words(" ".join(name for name in names if not looks_like_a_path(name)))
    if "diff" in words:
        return [_diff(item, [name for name in paths if looks_like_a_path(name)], job)]
    named = files_in(job.files, (path for path in job.files if any(covers(name, path) for name in paths)))
    if item in job.latest:
        return [*_left_by(item, item, job), *named]
    if named:
        return named
    if is_a_file_name(item):  # a critic that may not write its review still has one to hand over
        return [each for node in _makers(item, job) if is_critic(node) for each in _left_by(node.id, item, job)]
    return _described(item, words, job)


def is_a_file_name(item: str) -> bool:
    return looks_like_a_path(path_in(item.strip()))


def files_in(files: Files, paths: Iterable[str]) -> list[Exhibit]:
    return [Exhibit(path, text, is_file=True) for path in paths if (text := files.get(path)) is not None]


def diff_lines(job: Job, within: list[str]) -> Iterator[str]:
    """Since the run began. Reviews are no part of the work, and would show a fresh critic its earlier mind."""
    old, new = job.first_files, job.files
    reviews = {output_path(each) for node in job.graph.nodes.values() if is_critic(node) for each in _outputs(node)}
    for path in sorted(path for path in {*old, *new} if old.get(path) != new.get(path)):
        is_review = any(covers(name, path) for name in reviews if name)
        if any(covers(name, path) for name in within) if within else not is_review:
            before, after = ((files.get(path) or "").splitlines() for files in (old, new))
            yield from unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="")


def _described(item: str, words: set[str], job: Job) -> list[Exhibit]:
    makers = _makers(item, job)
    if words - _KEYWORDS and (exact := [node for node in makers if _reports(node, words, job)]):
        return [each for node in exact for each in _left_by(node.id, item, job)]
    if words & _EVERYTHING:
        return files_in(job.files, job.files)
    if words & _COMMAND and words & _PRINTED:
        # The step that the work came from has the first claim to be the one meant.
        nearest = [*(edge.from_ for edge in job.edges), *reversed(list(job.latest))]
        outputs = [each for node in nearest if node in job.latest and (each := job.latest[node].output) is not None]
        if outputs:
            return [Exhibit(item, outputs[0])]
    if words & _PERSON and job.remark:
        return [Exhibit(item, job.remark)]
    if words & _CHANGE:
        return [_diff(item, [], job)]
    return [each for node in makers for each in _left_by(node.id, item, job)]


def _reports(node: Node, words: set[str], job: Job) -> bool:
    """Whether it has an output in just these words. One who edits files means the files by "the code change"."""
    return isinstance(node, AgentNode) and words in map(_words, node.outputs) and not Access(node, job.graph).edits


def _makers(item: str, job: Job) -> list[Node]:
    """The finished nodes that list the item among their outputs, in the same words or in more or fewer."""
    wanted = _words(item)

    def makes(output: str) -> bool:
        if is_a_file_name(item):
            return output_path(output) == path_in(item)
        theirs = _words(output)
        return bool(wanted and theirs) and (wanted <= theirs or theirs <= wanted)

    return [node for node in map(job.graph.nodes.__getitem__, job.latest) if any(map(makes, _outputs(node)))]


def _outputs(node: Node) -> tuple[str, ...]:
    return node.outputs if isinstance(node, AgentNode) else node.merges if isinstance(node, MergeNode) else ()


def _left_by(node: str, item: str, job: Job) -> list[Exhibit]:
    result = job.latest[node]
    agent = isinstance(job.graph.nodes[node], AgentNode)
    written = files_in(job.files, result.changes.written if agent else ())
    said = result.report.strip()
    if not said or any(said == each.text.strip() for each in written):
        return written
    return [Exhibit(item if item == node else f"{item}, from {node}", said), *written]


def _diff(item: str, within: list[str], job: Job) -> Exhibit:
    return Exhibit(item, "\n".join(diff_lines(job, within)) or "Nothing has changed.")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - _FILLER
