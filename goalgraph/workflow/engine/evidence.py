"""What an agent may see, write and run, and the first message that shows it. Nothing else is ever shown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import unified_diff
from fnmatch import fnmatchcase

from goalgraph.workflow.document.loops import Bar
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Edge, MergeNode, Node, is_critic
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.files import LARGEST_FILE, MAX_FILES, Files, clashes, is_plain_path
from goalgraph.workflow.engine.jobs import Job

CAPABILITIES = ("read-files", "edit-files", "write-outputs", "run-tests", "run-commands")
_LOOKS_LIKE_A_PATH = re.compile(r"\S+(\.[A-Za-z]\w*|/)")
_EVERYTHING = frozenset({"repository", "repo", "codebase", "workspace"})
_COMMAND = frozenset({"test", "tests", "check", "checks", "command", "build", "lint", "metric"})
_PRINTED = frozenset({"output", "outputs", "result", "results", "log", "logs", "failure", "failures"})
_PERSON = frozenset({"human", "person", "gate", "user"})
_CHANGE = frozenset({"change", "changes"})
_KEYWORDS = _EVERYTHING | _COMMAND | _PRINTED | _PERSON | _CHANGE
_FILLER = frozenset({"a", "an", "the", "its", "their", "s", "last", "latest"})
_MAX_NAMES_LISTED = 200
_ROOM_AFTER_REPAIR = 4


def path_in(word: str) -> str:
    """A word of prose, without the punctuation around a path."""
    return word.strip("`'\"(),:;").rstrip(".").removeprefix("./")


def looks_like_a_path(word: str) -> bool:
    return bool(_LOOKS_LIKE_A_PATH.fullmatch(word)) and "://" not in word


def covers(name: str, path: str) -> bool:
    """Whether a file, folder or pattern takes a path in. Some disks ignore letter case, so this does."""
    name, path = name.removeprefix("./").rstrip("/").casefold(), path.casefold()
    return f"{path}/".startswith(f"{name}/") or ("*" in name and fnmatchcase(path, name))


def output_path(output: str) -> str | None:
    """The file or `folder/` that an output begins with, as in "REVIEW.md with the findings"."""
    word = path_in(next(iter(output.split()), ""))
    return word if looks_like_a_path(word) else None


class Access:
    def __init__(self, node: AgentNode, graph: Topology) -> None:
        self._node = node
        self._graph = graph
        self._granted = set(node.allow) - set(node.deny)
        self.edits = "edit-files" in self._granted
        self.reads = "read-files" in self._granted
        may_write = self.edits or "write-outputs" in self._granted
        self.outputs = list(dict.fromkeys(filter(None, map(output_path, node.outputs)))) if may_write else []
        self.writes = self.edits or bool(self.outputs)

    @property
    def picks_paths(self) -> bool:
        """Whether what it may write is more than a list of files."""
        return self.edits or any(each.endswith("/") or "*" in each for each in self.outputs)

    def commands(self) -> dict[str, str]:
        """The commands that it may ask for, by their check's id. It can never write one of its own."""
        runs_any = "run-commands" in self._granted
        runs_tests = "run-tests" in self._granted or (runs_any and "run-tests" not in self._node.deny)
        return {
            node.id: node.check.run
            for node in self._graph.nodes.values()
            if isinstance(node, CheckNode) and node.check.run
            if (runs_tests if node.check.kind == "tests" else runs_any)
        }

    def other_owner(self, path: str) -> str | None:
        agents = (node for node in self._graph.nodes.values() if isinstance(node, AgentNode))
        owners = [node.id for node in agents if any(covers(path_in(owned), path) for owned in node.owns)]
        return None if not owners or self._node.id in owners else owners[0]

    def refusal(self, path: str, text: str, files: Files) -> str | None:
        """Why it may not write this file, if it may not."""
        if not is_plain_path(path):
            return "not a plain path inside the run's folder"
        if not self.edits and not any(covers(output, path) for output in self.outputs):
            return "not one of its outputs"
        if owner := self.other_owner(path):
            return f"owned by {owner}"
        if files.get(path) is None and clashes(path, files):
            return "a link, a folder or another file is in the way"
        if len(text.encode()) > LARGEST_FILE or (path not in files and len(files) >= MAX_FILES):
            return "past the limits of a run's folder"
        return None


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


def files_named(item: str, files: Files) -> list[str]:
    """Every file that an entry might show for what it is called, and not because a step wrote it."""
    names = [path_in(word) for word in item.split()]
    paths = [name for name in names if len(names) == 1 or looks_like_a_path(name)]
    is_everything = _words(" ".join(name for name in names if not looks_like_a_path(name))) & _EVERYTHING
    return [path for path in files if is_everything or any(covers(name, path) for name in paths)]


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
