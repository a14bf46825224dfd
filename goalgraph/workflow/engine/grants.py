"""Whether an amended document would let a run do more than the user's own allowed: a command, a path or a capability.

What the user put behind a gate, an approval or a person's step is allowed only there.
"""

from collections.abc import Iterator

from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, GateNode, Node, is_person, is_played_by_model
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.engine.evidence import Access, covers, files_named
from goalgraph.workflow.engine.files import Files


def overreach(given: Document, amended: Document, files: Files) -> list[str]:
    """Compare what two documents let a run do.

    Args:
        given: The user's.
        amended: What a lead would make of it.
        files: The run's, as they now are.

    Returns:
        Each thing that only `amended` allows, in words.
    """
    old, new = Topology(given), Topology(amended)
    free = _unasked(old)
    return [*_commands(old, new, free), *_powers(old, new, free), *_owners(old, new), *_shown(old, new, free, files)]


def _unasked(graph: Topology) -> list[Node]:
    """The nodes that can run before any person has been asked."""

    def onward(name: str) -> list[str]:
        if isinstance(graph.nodes[name], GateNode) or is_person(graph.nodes[name]):
            return []
        hops = (stop.then for loop in graph.loops_of(name) for stop in loop.stops if stop.then and stop.kind != "human")
        return [*(edge.to for edge in graph.leaving(name) if not edge.approval), *hops]

    return [graph.nodes[name] for name in reach(graph.entries, onward)]


def _commands(old: Topology, new: Topology, free: list[Node]) -> Iterator[str]:
    """Tests and metrics may be run at another point too. Any other command may be meant only for work that passed."""
    measuring = [each for each in free if isinstance(each, CheckNode) and each.check.kind in ("tests", "metric")]
    for node in new.nodes.values():
        if isinstance(node, CheckNode) and node.check.run is not None:
            checks = (each.check for each in (old.nodes.get(node.id), *measuring) if isinstance(each, CheckNode))
            if (node.check.kind, node.check.run) not in ((each.kind, each.run) for each in checks):
                yield f"{node.id} would run a command that the workflow did not give it"


def _powers(old: Topology, new: Topology, free: list[Node]) -> Iterator[str]:
    """An agent may keep what it had. A new one may have what some one agent had, or nothing."""
    for node in filter(is_played_by_model, new.nodes.values()):
        was = old.nodes.get(node.id)
        models = [was] if is_played_by_model(was) else list(filter(is_played_by_model, free))
        if (node.allow or node.skills) and not any(_is_within(node, each, new) for each in models):
            yield f"{node.id} would have a capability, or a file to write, that the workflow did not give it"


def _is_within(node: AgentNode, model: AgentNode, graph: Topology) -> bool:
    mine, theirs = Access(node, graph), Access(model, graph)
    paths = theirs.edits or all(
        path in theirs.outputs or ("*" not in path and any(covers(each, path) for each in theirs.outputs))
        for path in mine.outputs
    )
    implied = {"write-outputs"} if theirs.edits else set()
    return (
        paths
        and set(node.allow) - set(node.deny) <= (set(model.allow) | implied) - set(model.deny)
        and set(node.skills) <= set(model.skills)
        and (not (mine.edits and "read-files" in model.deny) or "read-files" in node.deny)
        and mine.commands().keys() <= theirs.commands().keys()
    )


def _owners(old: Topology, new: Topology) -> Iterator[str]:
    """A new owner could write a file that was closed, and with no owner anyone could."""
    before, after = ({(node.id, path) for node in each.document.agents for path in node.owns} for each in (old, new))
    for node, path in sorted(before ^ after):
        yield f"it changes whether {node} owns {path}"


def _shown(old: Topology, new: Topology, free: list[Node], files: Files) -> Iterator[str]:
    """Evidence shows a file whatever an agent's capabilities, so it may name only what some agent could see."""
    seen: set[str] = set()
    for node in filter(is_played_by_model, free):
        access, edges = Access(node, old), old.entering(node.id)
        if access.reads and (node.id in old.entries or not all(edge.evidence for edge in edges)):
            return
        if access.edits and "read-files" not in node.deny:
            seen.update(path for path in files if not access.other_owner(path))
        seen.update(path for item in (*_entries(node, old), *access.outputs) for path in files_named(item, files))
    for node in filter(is_played_by_model, new.nodes.values()):
        was = old.nodes.get(node.id)
        own = _sight(was, old, files) if is_played_by_model(was) else set()
        if closed := _sight(node, new, files) - own - seen:
            yield f"{node.id} would be shown {min(closed)}, which the workflow shows to no agent there"


def _sight(node: AgentNode, graph: Topology, files: Files) -> set[str]:
    if Access(node, graph).reads and not all([edge.evidence for edge in graph.entering(node.id)] or [()]):
        return set(files)
    return {path for item in _entries(node, graph) for path in files_named(item, files)}


def _entries(node: AgentNode, graph: Topology) -> Iterator[str]:
    yield from node.inputs
    for edge in graph.entering(node.id):
        yield from (*edge.evidence, edge.from_)
    for bar in (loop.bar for loop in graph.loops_of(node.id) if loop.bar):
        yield from (*(each.ref for each in bar.inspects), bar.answer_key_from or "")
