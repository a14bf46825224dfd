"""What a graph holds, in numbers."""

from collections import Counter

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import LABELS
from goalgraph.agent.graph.merge import sources
from goalgraph.agent.graph.names import START, printable
from goalgraph.session import Json


def summarise(graph: AimGraph) -> Json:
    edges = [data for _, _, data in graph.network.edges(data=True)]
    labels = Counter(data["label"] for data in edges)
    by_source = Counter(data["verdict_source"] for data in edges if data["label"] != "Similar")
    return {
        "nodes": len(graph.network),
        "edges": len(edges),
        "verdicts": {label: labels[label] for label in LABELS},
        "checked": by_source["evidence"],
        "opinion": by_source["judge"],
        "contested": sum(data["contested"] > 0 for data in edges),
        "live_aims": len(graph.live_nodes()),
        "ruled_out": len(graph.ruled_out()),
        "has_start": START in graph.network,
        "older_weights": sum("turns_spent" in data for data in edges),
        "sources": sources(graph),
    }


def format_summary(summary: Json) -> str:
    verdicts = ", ".join(f"{count} {label}" for label, count in summary["verdicts"].items())
    lines = [
        f"Nodes     {summary['nodes']}: {summary['live_aims']} live, {summary['ruled_out']} ruled out",
        f"Edges     {summary['edges']}: {verdicts}",
        f"Verdicts  {summary['checked']} checked, {summary['opinion']} opinion; {summary['contested']} contested",
    ]
    if summary["sources"]:
        lines.append(f"Sources   {', '.join(map(printable, summary['sources']))}")
    if summary["older_weights"]:
        lines.append(f"Note      {summary['older_weights']} older weights are turns spent, not confidence.")
    if not summary["has_start"]:
        lines.append("Note      There is no node named start; as a donor it gets one.")
    return "\n".join(lines)
