"""One shape, link label or line of stops, as a document's JSON."""

import json
import re

from goalgraph.session import Json
from goalgraph.workflow.mermaid.chart import Link, Shape
from goalgraph.workflow.mermaid.labels import PERSON, unescape

_WHOLE = r"[1-9][0-9]{0,20}(?:(?:\.[0-9]{1,20})?e\+[0-9]{2,3})?"
_NUMBER = r"(?:0|[1-9][0-9]{0,20})(?:\.[0-9]{1,30})?(?:e[-+]?[0-9]{1,3})?"
_ROUNDS = r"round(?:s|\(s\))?"
_STOPS = {
    "bar-passed": "bar passed",
    "max-iterations": f"max iterations: (?P<n>{_WHOLE})",
    "budget": f"budget: (?P<limit>{_NUMBER}) (?P<measure>dispatches|minutes|usd|turns|tokens)",
    "human": f"human halt(?:, asked every (?P<every>{_WHOLE}) {_ROUNDS})?",
    "evidence-invalid": f"evidence invalid for (?P<rounds>{_WHOLE}) {_ROUNDS}",
    "diminishing-returns": (
        f"diminishing returns over (?P<rounds>{_WHOLE}) {_ROUNDS}"
        rf"(?: on (?P<metric>.+?))?(?: \(threshold (?P<threshold>-?{_NUMBER})\))?"
    ),
}


def node_of(name: str, shape: Shape) -> Json:
    """Without its id, and with placeholders for what a flowchart cannot say."""
    label = name if shape.label is None else shape.label
    text = unescape(label)
    others: dict[str, Json] = {
        "{{": {"kind": "check", "check": {"kind": "command", "pass": text}},
        "[/\\": {"kind": "human-gate", "prompt": f"Approve: {text}?"},
        "((": {"kind": "merge", "merges": []},
        "(((": {"kind": "stop"},
    }
    if shape.opening in others:
        return {"name": text, **others[shape.opening]}
    role = {"{": "critic", "([": "researcher"}.get(shape.opening, "builder")
    agent = {"kind": "agent", "name": unescape(label.removesuffix(PERSON)), "role": role, "brief": ""}
    return agent | {"outputs": ["its work"]} | ({"by": "person"} if label.endswith(PERSON) else {})


def conditions_of(link: Link) -> Json:
    """An edge's `when`, `approval` and `label`."""
    text = link.label
    edge: Json = {"when": "fail"} if link.crossed else {}
    if text.lower() == "approval" or text.lower().endswith(", approval"):
        text, edge["approval"] = text[: -len(", approval")], True
    if text.strip().lower() in ("pass", "fail"):
        edge["when"] = text.strip().lower()
    elif text[:9].lower() == "verdict: ":
        edge["when"] = {"verdict": unescape(text[9:])}
    elif text.strip():
        edge["label"] = unescape(text)
    return edge


def stop_lines(shape: Shape) -> list[str]:
    """The lines of a loop's note of stops; none if this is another node."""
    first, *rest = re.split(r"<br ?/?>", shape.label or "")
    return rest if first.strip() == "stops" else []


def stop_of(line: str) -> Json | None:
    text, arrow, then = line.rpartition(" → ") if " → " in line else (line, "", "")
    for kind, pattern in _STOPS.items():
        if found := re.fullmatch(pattern, text.lstrip()):
            fields = {key: value for key, value in found.groupdict().items() if value is not None}
            stop = {key: unescape(v) if key in ("measure", "metric") else json.loads(v) for key, v in fields.items()}
            return {"kind": kind, **stop} | ({"then": unescape(then).strip()} if arrow else {})
    return None
