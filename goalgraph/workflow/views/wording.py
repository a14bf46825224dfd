"""The words for stops, conditions and nodes that every view shares."""

from goalgraph.workflow.document import loops, nodes
from goalgraph.workflow.document.canonical import number_text
from goalgraph.workflow.document.nodes import Edge, Node


def stop_text(stop: loops.Stop) -> str:
    """As grooph words it, which is also how Mermaid is read back."""
    match stop:
        case loops.BarPassedStop():
            text = "bar passed"
        case loops.MaxIterationsStop():
            text = f"max iterations: {number_text(stop.n)}"
        case loops.BudgetStop():
            text = f"budget: {number_text(stop.limit)} {stop.measure}"
        case loops.HumanStop():
            text = f"human halt, asked every {number_text(stop.every)} round(s)" if stop.every else "human halt"
        case loops.EvidenceInvalidStop():
            text = f"evidence invalid for {number_text(stop.rounds)} round(s)"
        case loops.DiminishingReturnsStop():
            text = f"diminishing returns over {number_text(stop.rounds)} round(s)"
            text += f" on {stop.metric}" if stop.metric else ""
            text += "" if stop.threshold is None else f" (threshold {number_text(stop.threshold)})"
    return f"{text} → {stop.then}" if stop.then else text


def conditions(edge: Edge) -> list[str]:
    when = f"verdict: {edge.when.verdict}" if isinstance(edge.when, nodes.Verdict) else edge.when
    return [when] * (when != "always") + ["approval"] * edge.approval


def limits(edge: Edge) -> list[str]:
    at_once = [f"at most {edge.concurrency.max} at once"] if edge.concurrency else []
    return at_once + ([f"retries: {edge.retry.max}"] if edge.retry else [])


def traits(node: Node) -> list[str]:
    """What kind of step it is."""
    match node:
        case nodes.AgentNode(by="person"):
            words = [node.role_name, "a person"]
        case nodes.AgentNode():
            words = [node.role_name, node.model.tier if node.model else "", f"{node.effort} effort" * bool(node.effort)]
        case nodes.CheckNode():
            words = ["check", node.check.kind]
        case nodes.GateNode():
            words = ["human gate"]
        case nodes.MergeNode():
            words = ["merge"]
        case nodes.StopNode():
            words = ["stop", node.outcome]
    return [word for word in (*words, "coupled" * node.coupled) if word]
