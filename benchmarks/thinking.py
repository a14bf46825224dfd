"""How often the trace of `reasoning_effort` trips, by the true ratio of the arms' thinking and the study's size.

    python benchmarks/thinking.py [STUDIES]

Each session is one call. Its tokens are log-normal: items differ with a deviation of 1, and draws with one of 0.5.
"""

import sys
from collections import Counter
from random import Random

from goalgraph import Equivalence, Fisher, Reply, Study
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import prepare
from goalgraph.results.parameter_traces import parameter_traces
from goalgraph.runtime.journal import reply_to_json
from goalgraph.store.records import SessionRecord, finished_by_arm, summarise
from goalgraph.study import StudyFile

ANSWER_TOKENS = 50


def plan_of(blocks: int) -> Plan:
    study = Study(
        subject=lambda session: None,
        base={"actor.model": "openai/x"},
        arms={effort: {"actor.reasoning_effort": effort} for effort in ("low", "high")},
        items=range(blocks),
        hypotheses=[Fisher("y", higher="high", lower="low"), Equivalence("z", arms=("high", "low"), within=0.1)],
    )
    return prepare(StudyFile("effort", "Effort.", study), {}, "registered").plan


def sessions_of(plan: Plan) -> list[SessionRecord]:
    asked = {"role": "actor", "messages": [{"role": "user", "content": "Why?"}]}
    call = {"kind": "call", "asked": asked, "reply": reply_to_json(Reply("so"))}
    end = {"kind": "end", "outcomes": {}, "read": [], "read_arm": False}
    return [summarise(each, [call, end]) for each in plan.assignments()]


def draw_tokens(rng: Random, records: list[SessionRecord], ratio: float, is_reported: bool) -> None:
    needs = [rng.lognormvariate(6, 1) for _ in records]
    for record in records:
        need = needs[record.assignment.item_index or 0] * ratio ** (record.assignment.arm == "high")
        tokens = round(need * rng.lognormvariate(0, 0.5))
        record.calls = [record.calls[0]._replace(output_tokens=tokens + ANSWER_TOKENS, thinking=tokens * is_reported)]


def spoilt(plan: Plan, records: list[SessionRecord], *, ended: bool) -> set[str]:
    checks = parameter_traces(plan, finished_by_arm(plan, records), ended=ended)
    return {each.metric for check in checks if check.state == "tripped" for each in check.spoils or ()}


def rates(blocks: int, ratio: float, is_reported: bool, studies: int) -> list[float]:
    """The percentages of studies that are stopped early, whose difference is invalid, and whose equivalence is."""
    plan, rng, counts = plan_of(blocks), Random(f"{blocks} {ratio} {is_reported}"), Counter[str]()
    records = sessions_of(plan)
    looks = [look for doublings in range(10) if (look := plan.dead_after * 2**doublings) < blocks]
    for _ in range(studies):
        draw_tokens(rng, records, ratio, is_reported)
        stopped = any(spoilt(plan, records[plan.first_blocks(look)], ended=False) for look in looks)
        counts.update({"stopped", "y", "z"} if stopped else spoilt(plan, records, ended=True))
    return [100 * counts[name] / studies for name in ("stopped", "y", "z")]


def main(studies: int) -> None:
    print(
        "| true ratio | blocks | stopped early | a difference is `invalid` | an equivalence is |\n|---|---|---|---|---|"
    )
    for ratio in (1, 1.5, 2):
        for blocks in (20, 60, 200):
            both = zip(*(rates(blocks, ratio, is_reported, studies) for is_reported in (True, False)), strict=True)
            print(f"| {ratio} | {blocks} | {' | '.join(f'{a:.1f} / {b:.1f}' for a, b in both)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
