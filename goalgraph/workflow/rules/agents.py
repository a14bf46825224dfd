"""Rules about who sees, writes and judges what."""

from collections import defaultdict
from collections.abc import Iterable

from goalgraph.workflow.document.issues import Findings, quoted
from goalgraph.workflow.document.leaves import is_blank
from goalgraph.workflow.document.nodes import (
    AgentNode,
    GateNode,
    MergeNode,
    is_critic,
    is_person,
    is_played_by_model,
    is_writer,
)
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach


def critic_not_isolated(graph: Topology) -> Findings:
    for edge in graph.covered(each.scope for each in graph.document.policies if each.kind == "critic-isolation"):
        critic = graph.nodes.get(edge.to)
        if not is_critic(critic) or is_person(critic):
            continue
        if edge.isolation == "shared":
            yield f'edge "{edge.id}" shares its context with critic "{edge.to}"; make it fresh', [edge.id, edge.to]
        elif is_writer(graph.nodes.get(edge.from_)) and not edge.evidence:
            message = f'does not say what critic "{edge.to}" may inspect of the work of "{edge.from_}"; list evidence'
            yield f'edge "{edge.id}" {message}', [edge.id, edge.from_, edge.to]


def ownership_conflict(graph: Topology) -> Findings:
    merged = {artifact for node in graph.document.nodes if isinstance(node, MergeNode) for artifact in node.merges}
    for artifact, owners in _jointly_owned(filter(is_writer, graph.document.agents)).items():
        if artifact not in merged:
            yield f'"{artifact}" is owned by {quoted(owners)}; keep one owner, or add a merge node for it', owners


def irreversible_without_gate(graph: Topology) -> Findings:
    for node in graph.document.agents:
        if not node.irreversible or is_person(node):
            continue
        subject, inbound = f'"{node.id}" cannot be undone ({quoted(node.irreversible)})', graph.entering(node.id)
        if node.id in graph.entries:
            yield f"{subject} and the work starts there; put a human gate first", [node.id, *(e.id for e in inbound)]
            continue
        ways = [e.id for e in inbound if not e.approval and not isinstance(graph.nodes.get(e.from_), GateNode)]
        ways += [
            loop.id
            for loop in graph.document.loops
            if any(stop.then == node.id and stop.kind != "human" for stop in loop.stops)
        ]
        if ways:
            yield f"{subject} and nobody is asked on {quoted(ways)}; add a human gate or an approval", [node.id, *ways]


def homogeneous_critics(graph: Topology) -> Findings:
    flagged: set[str] = set()
    for critic in graph.document.agents:
        if is_critic(critic) and not is_person(critic):
            writers = _writers_before(graph, critic)
            if writers and all(_model(graph, writer) == _model(graph, critic) for writer in writers):
                flagged.update([critic.id], (writer.id for writer in writers))
    if at := [node for node in graph.nodes if node in flagged]:
        message = "a critic on the same model as its writers shares their blind spots; give it another tier or pin"
        yield f"{quoted(at)}: {message}", at


def _writers_before(graph: Topology, critic: AgentNode) -> list[AgentNode]:
    def sources(node: str) -> list[str]:
        edges = [] if node not in graph.nodes or is_writer(graph.nodes[node]) else graph.entering(node)
        return [edge.from_ for edge in edges if edge.id not in graph.back_edges]

    found = map(graph.nodes.get, reach([critic.id], sources))
    return [node for node in found if is_played_by_model(node) and is_writer(node)]


def _model(graph: Topology, node: AgentNode) -> object:
    model, target = node.model, graph.document.target
    if model is None or target is None or is_blank(target.harness):
        return model
    return ("pin", model.pin[target.harness]) if target.harness in model.pin else ("tier", model.tier)


def fanout_on_coupled(graph: Topology) -> Findings:
    coupled = [(group.id, graph.within(group)) for group in graph.document.groups if group.coupled]
    for edge in graph.document.edges:
        if edge.concurrency and edge.concurrency.max > 1 and edge.to in graph.nodes:
            subject = f'edge "{edge.id}" runs {edge.concurrency.max} at once into "{edge.to}"'
            if graph.nodes[edge.to].coupled:
                yield f"{subject}, which is coupled; run one at a time", [edge.id, edge.to]
            for group in (group for group, within in coupled if edge.to in within):
                yield f'{subject}, in the coupled group "{group}"; run one at a time', [edge.id, edge.to, group]
    for artifact, owners in _jointly_owned(node for node in graph.document.agents if node.coupled).items():
        yield f'the coupled steps {quoted(owners)} each own "{artifact}"; keep one owner', owners


def _jointly_owned(agents: Iterable[AgentNode]) -> dict[str, list[str]]:
    owners = defaultdict(list)
    for agent in agents:
        for artifact in dict.fromkeys(agent.owns):
            owners[artifact].append(agent.id)
    return {artifact: names for artifact, names in owners.items() if len(names) > 1}


def output_not_writable(graph: Topology) -> Findings:
    for node in graph.document.agents:
        if node.role != "lead" and not is_person(node) and not {"edit-files", "write-outputs"} & set(node.allow):
            yield f'"{node.id}" has outputs and may write nothing; allow it write-outputs or edit-files', [node.id]


def person_fields(graph: Topology) -> Findings:
    for node in filter(is_person, graph.document.agents):
        if unread := [name for name in ("model", "effort", "skills", "allow", "deny") if getattr(node, name)]:
            yield (
                f'"{node.id}" is a person\'s step, so nothing reads its {", ".join(unread)}; leave that out',
                [node.id],
            )
