"""What a step that has ended leaves on the record: a turn row, and a note."""

from collections.abc import Sequence
from dataclasses import dataclass

from goalgraph.session import Json
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, GateNode, Node, is_critic, is_played_by_model
from goalgraph.workflow.running.flow.frontier import Turn
from goalgraph.workflow.running.steps.briefing import clip
from goalgraph.workflow.running.steps.work import DONE, FAIL, INVALID, PASS, Result

_LONGEST_REPORT_IN_A_ROW = 2_000
_LONGEST_REMARK = 300


@dataclass(frozen=True)
class DispatchRow:
    """docs/workflow-studies.md describes each column."""

    node: str
    role: str
    model_block: str | None
    round: int | None
    shared: bool
    dispatch_calls: int
    result: str
    broken: bool
    judge_usable: bool | None
    value: float | None
    files_written: str
    writes_refused: int
    report: str


def row_of(turn: Turn, node: AgentNode | CheckNode, result: Result, block: str | None = None) -> DispatchRow:
    role = "check" if isinstance(node, CheckNode) else node.role_name if is_played_by_model(node) else "person"
    return DispatchRow(
        node=turn.node,
        role=role,
        model_block=block,
        round=turn.round,
        shared=any(each.edge and each.edge.isolation == "shared" for each in turn.arrivals),
        dispatch_calls=int(result.spent.turns),
        result=result.verdict,
        broken=result.broken,
        judge_usable=not result.broken if is_critic(node) and result.spent.turns else None,
        value=result.value,
        files_written=" ".join(result.changes.written),
        writes_refused=len(result.refused),
        report=clip(result.report, _LONGEST_REPORT_IN_A_ROW),
    )


def note_of(turn: Turn, node: Node, result: Result, more_gaps: Sequence[str]) -> Json:
    labelled = result.verdict not in (PASS, FAIL, INVALID, DONE)
    return {
        "outcome": DONE if labelled else result.verdict,
        "verdict": result.verdict if labelled or is_critic(node) else None,
        "round": turn.round,
        "evidence": result.inspected,
        "cost": {"measure": "tokens", "amount": result.spent.tokens} if result.spent.turns else None,
        "gaps": (*result.gaps, *result.refused, *more_gaps),
        "text": _remark(node, result),
    }


def _remark(node: Node, result: Result) -> str | None:
    match node:
        case CheckNode():
            return clip(result.report.rpartition("\n")[2], _LONGEST_REMARK)
        case GateNode():
            return clip(result.report, _LONGEST_REMARK)
        case AgentNode() if result.broken:
            return "no usable reply"
    return None
