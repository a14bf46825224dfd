"""One loop's count, what it has spent, and whether each of its stops is due."""

from dataclasses import dataclass, field

from goalgraph._util.hashes import digest
from goalgraph.workflow.document.loops import (
    BarPassedStop,
    BudgetStop,
    DiminishingReturnsStop,
    EvidenceInvalidStop,
    HumanStop,
    Loop,
    MaxIterationsStop,
    Stop,
)
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, MergeNode, Node, is_critic
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.running.folder.files import Files
from goalgraph.workflow.running.steps.checks import higher_is_better
from goalgraph.workflow.running.steps.work import DONE, INVALID, PASS, Result, Spent


def metric_check(loop: Loop, stop: DiminishingReturnsStop, graph: Topology) -> CheckNode | None:
    """The member that the stop's `metric` names, by id or name, or else the loop's only metric check."""
    members = (graph.nodes[member] for member in dict.fromkeys(loop.members))
    checks = [node for node in members if isinstance(node, CheckNode) and node.check.kind == "metric"]
    if stop.metric is not None:
        checks = [node for node in checks if stop.metric.casefold() in (node.id, node.name.casefold())]
    return checks[0] if len(checks) == 1 else None


@dataclass
class _Pass:
    """Each member's last result in it; an approval that was refused is here under its edge's id."""

    results: dict[str, Result] = field(default_factory=dict)
    had_invalid_evidence: bool = False
    work: str = ""


class Rounds:
    def __init__(self, loop: Loop, graph: Topology) -> None:
        self.loop = loop
        self.spent = Spent()
        self._graph = graph
        self._ended: list[_Pass] = []
        self._current = _Pass()

    @property
    def passes(self) -> int:
        """How many have ended, which is also the number of the round under way."""
        return len(self._ended)

    @property
    def in_a_pass(self) -> bool:
        return bool(self._current.results)

    def add(self, member: str, result: Result) -> None:
        self._current.results[member] = result
        self._current.had_invalid_evidence |= result.verdict == INVALID

    def end_pass(self, files: Files) -> None:
        """What critics and checks write is comment on the work, and no progress in it."""
        makers = {name: each for name, each in self._current.results.items() if _makes(self._graph.nodes.get(name))}
        passes = [*self._ended, self._current]
        made = {
            path: files.get(path)
            for each in passes
            for name, result in each.results.items()
            if _makes(self._graph.nodes.get(name))
            for path in result.changes.written
        }
        self._current.work = digest(made or {name: each.report for name, each in makers.items()})
        self._ended, self._current = passes, _Pass()

    def drop_pass(self) -> None:
        """A stop of a loop around this one has cut it short."""
        self._current = _Pass()

    def spent_budget(self, dispatches_begun: int) -> BudgetStop | None:
        """The budget that forbids one more dispatch, if any does."""
        spent = self.spent + Spent(dispatches=dispatches_begun)
        return next((stop for stop in self.loop.stops if isinstance(stop, BudgetStop) and _is_spent(stop, spent)), None)

    def is_due(self, stop: Stop) -> bool:
        """At the end of a pass. For a human stop, whether it is time to ask."""
        match stop:
            case HumanStop():
                return self.passes % (stop.every or 1) == 0
            case BudgetStop():
                return _is_spent(stop, self.spent)
            case BarPassedStop():
                results = self._ended[-1].results.items()
                verdicts = {each.verdict for name, each in results if self._judges(name, each)}
                return verdicts == {PASS}
            case DiminishingReturnsStop():
                return self._fruitless_passes(stop) >= stop.rounds
            case EvidenceInvalidStop():
                return sum(each.had_invalid_evidence for each in self._ended) >= stop.rounds
            case MaxIterationsStop():
                return self.passes >= stop.n

    def _judges(self, name: str, result: Result) -> bool:
        """A clean merge is no sign that the bar is met, though a conflict is one that it is not."""
        return result.verdict != (PASS if isinstance(self._graph.nodes.get(name), MergeNode) else DONE)

    def _fruitless_passes(self, stop: DiminishingReturnsStop) -> int:
        """How many of the latest, in a row, gained nothing on those before. The first only sets the mark."""
        node = metric_check(self.loop, stop, self._graph)
        fruitless, best, seen = 0, None, set()
        for each in self._ended:
            if node is None:
                gained = each.work not in seen
                seen.add(each.work)
            else:
                reading = each.results[node.id].value if node.id in each.results else None
                score = None if reading is None else reading if higher_is_better(node.check) else -reading
                gained = score is not None and (best is None or score - best > (stop.threshold or 0))
                best = max((value for value in (best, score) if value is not None), default=None)
            fruitless = 0 if gained else fruitless + 1
        return fruitless


def _makes(node: Node | None) -> bool:
    return isinstance(node, AgentNode) and not is_critic(node)


def _is_spent(stop: BudgetStop, spent: Spent) -> bool:
    amount: float = getattr(spent, stop.measure)
    return amount + 1 > stop.limit if stop.measure == "dispatches" else amount >= stop.limit
