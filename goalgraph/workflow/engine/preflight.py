"""Refuses, before any spend, a document or settings that could not be followed to an end."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from goalgraph._util.paths import here_or_bundled
from goalgraph.errors import BadInputError, hint
from goalgraph.session import ArmContext
from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.document.files import read_document
from goalgraph.workflow.document.issues import DocumentError, printable
from goalgraph.workflow.document.loops import DiminishingReturnsStop, HumanStop
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import CheckNode, Edge, is_critic, is_person, is_played_by_model
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import cycles_in
from goalgraph.workflow.engine.checks import unrunnable
from goalgraph.workflow.engine.evidence import CAPABILITIES
from goalgraph.workflow.engine.loops import metric_check
from goalgraph.workflow.engine.routes import Routes, brakes_itself
from goalgraph.workflow.engine.settings import OUR_HARNESS, TIERS, WorkflowSettings, bars_rewriting, lead_of
from goalgraph.workflow.rules.validation import validate

# What only a package for a coding harness needs, or only a reader.
_NOT_NEEDED = ("E_NO_TARGET", "E_NO_GOAL", "E_PERSON_STEP_NOT_COMPILED")
_WORTH_A_WARNING = ("W_UNKNOWN_KEY", "W_UNREACHABLE_NODE")
_MAX_FAULTS = 10


def complete(settings: WorkflowSettings, planning: ArmContext) -> WorkflowSettings:
    """The settings with the document in them, in its canonical form."""
    if _is_text(settings):
        document = settings.read_document()
    else:
        document = read_document(here_or_bundled(Path(settings.workflow).expanduser()))
    require_runnable(document, settings, planning.roles)
    canonical = json.dumps(canonical_json(document), separators=(",", ":"))
    return settings.model_copy(update={"workflow": canonical})


def require_runnable(document: Document, settings: WorkflowSettings, blocks: Sequence[str] = ()) -> None:
    """Raises BadInputError, with every reason, unless the document can be run with these model blocks."""
    name = name_of(settings)
    require_followable(document, settings, name, [*_unmapped(settings, blocks), *_leaderless(document, settings)])


def require_followable(document: Document, settings: WorkflowSettings, name: str, more: Sequence[str] = ()) -> None:
    """The part of that which an amendment could undo. `more` are other faults, to be listed with these."""
    errors = [each for each in validate(document, complete=True) if each.severity == "error"]
    if errors := [each for each in errors if each.code not in _NOT_NEEDED]:
        raise DocumentError(errors, name)
    routes = Routes(document)
    faults = [*_endless(routes), *_undecidable(routes.graph), *_broken_policies(routes.graph)]
    refuse(name, [*faults, *more, *_unpinned(document, settings)])


def name_of(settings: WorkflowSettings) -> str:
    """What messages call the document."""
    return settings.read_document().id if _is_text(settings) else settings.workflow


def _is_text(settings: WorkflowSettings) -> bool:
    return bool(re.match(r'\s*\{\s*"', settings.workflow))


def refuse(name: str, faults: Sequence[str]) -> None:
    if faults:
        more = [f"and {len(faults) - _MAX_FAULTS:,} more"] if len(faults) > _MAX_FAULTS else []
        raise BadInputError("\n  ".join(map(printable, [f"{name} cannot be run:", *faults[:_MAX_FAULTS], *more])))


def require_commands_allowed(settings: WorkflowSettings, switch: str) -> None:
    document = settings.read_document()
    checks = (node for node in document.nodes if isinstance(node, CheckNode))
    commands = [f"{node.id}: {node.check.run}" for node in checks if node.check.run]
    commands += [f"final_check: {settings.final_check}"] * bool(settings.final_check)
    if commands and os.name != "posix":
        raise BadInputError(f"{document.id} has commands, which need Linux or macOS. On Windows, use WSL.")
    if commands and not settings.allow_commands:
        listed = "".join(f"\n  {printable(each)}" for each in commands)
        raise BadInputError(
            f"{document.id} runs commands:{listed}\nThey run as you, on files that a model wrote, and this is "
            f"not a sandbox. To allow them, add {switch}."
        )


def cautions(document: Document) -> Iterator[str]:
    """What does not keep a document from running, but may make it run otherwise than its author meant."""
    yield from (str(issue) for issue in validate(document) if issue.code in _WORTH_A_WARNING)
    for node in filter(is_played_by_model, document.nodes):
        if lacking := [each for each in (*node.allow, *node.skills) if each not in CAPABILITIES]:
            yield f"warning  {node.id} will work without {', '.join(lacking)}, which GoalGraph does not provide"


def _endless(routes: Routes) -> Iterator[str]:
    graph = routes.graph
    for loop in graph.loops.values():
        if not brakes_itself(loop, routes) and not any(isinstance(stop, HumanStop) for stop in loop.stops):
            yield (
                f"the loop {loop.id} could go round for ever. Give it a max-iterations stop, a human stop, or a budget "
                "that every round draws on (usd does not count, since a model may be free)."
            )
        for edge in (edge for edge in loop.back if routes.round_of(graph.edges[edge]) != loop.id):
            yield f"{edge} is a back edge of two loops, so it is unclear whose round it starts. Keep it in one."
    forward = [(link.source, link.target) for node in graph.nodes for link in routes.forward_into(node)]
    for cycle in cycles_in(sorted(graph.nodes), forward):
        yield (
            f"work could go round {', '.join(cycle)} for ever, by edges or a stop's `then` that no loop counts. "
            "Put a loop with a back edge and a stop around them."
        )
    if not graph.entries:
        yield "it has no entry node: every node has a way in, or there are none."


def _undecidable(graph: Topology) -> Iterator[str]:
    for node in graph.nodes.values():
        if isinstance(node, CheckNode) and (lack := unrunnable(node.check)):
            yield f"the check {node.id} {lack}."
    for loop in graph.loops.values():
        for stop in (stop for stop in loop.stops if isinstance(stop, DiminishingReturnsStop)):
            if (stop.metric is not None or stop.threshold) and metric_check(loop, stop, graph) is None:
                yield (
                    f"the diminishing-returns stop of {loop.id} has no metric to read. Set `metric` to the id of a "
                    "metric check in the loop, or leave out `metric` and `threshold` to stop when the work repeats."
                )


def _broken_policies(graph: Topology) -> Iterator[str]:
    def to_critics(kind: str) -> list[Edge]:
        edges = graph.covered(each.scope for each in graph.document.policies if each.kind == kind)
        return [edge for edge in edges if is_critic(graph.nodes[edge.to])]

    for edge in to_critics("evidence-required"):
        if not edge.evidence:
            yield f"{edge.id} is under an evidence-required policy, so it must list evidence."
    for edge in to_critics("no-self-grading"):
        if edge.isolation == "shared" and not is_person(graph.nodes[edge.to]):
            yield f"{edge.id} is under a no-self-grading policy, so it must be fresh."
    for policy in graph.document.policies:
        if policy.kind == "concurrency-cap":
            cap = policy.params.get("max")
            if isinstance(cap, str | bool | None) or not 1 <= cap < float("inf"):
                yield f'{policy.id} needs a cap of 1 or more, as in "params": {{"max": 3}}.'


def _leaderless(document: Document, settings: WorkflowSettings) -> Iterator[str]:
    if settings.adaptation in ("adaptive", "propose") and lead_of(document) is None:
        yield f"adaptation={settings.adaptation} needs an agent with the role lead, and it has none."
    if settings.adaptation == "adaptive" and any(map(bars_rewriting, document.policies)):
        yield "adaptation=adaptive is barred by its no-live-graph-rewrite policy. Remove one or the other."


def _unmapped(settings: WorkflowSettings, blocks: Sequence[str]) -> Iterator[str]:
    usable = ["actor", "judge", *TIERS, *settings.pins.values()]
    for block in (block for block in blocks if block not in usable):
        yield f"the model block '{block}' is no tier, and `pins` maps nothing to it. {hint(block, usable)}"
    for pin, block in settings.pins.items():
        if block not in blocks:
            yield f"`pins` maps {pin} to '{block}', which is no model block. Set {block}.model=PROVIDER/NAME."


def _unpinned(document: Document, settings: WorkflowSettings) -> Iterator[str]:
    for node in filter(is_played_by_model, document.nodes):
        pinned = node.model.pin.get(OUR_HARNESS) if node.model else None
        if pinned and pinned not in settings.pins:
            yield f"{node.id} is pinned to {pinned}. Map that to a model block in `pins`."
