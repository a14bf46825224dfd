"""What an agent's capabilities and the document's ownership let it write and run."""

import re
from fnmatch import fnmatchcase

from goalgraph.workflow.document.nodes import AgentNode, CheckNode
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.running.folder.files import LARGEST_FILE, MAX_FILES, Files, clashes, is_plain_path

CAPABILITIES = ("read-files", "edit-files", "write-outputs", "run-tests", "run-commands")
_LOOKS_LIKE_A_PATH = re.compile(r"\S+(\.[A-Za-z]\w*|/)")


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
