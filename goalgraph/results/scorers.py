"""What a report says of a study's scorers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf

from goalgraph.plan.plan import Plan
from goalgraph.store.records import SessionRecord
from goalgraph.store.scores import amended
from goalgraph_analysis.report.wording import counted

SCORER_FIXED = "A scorer had failed with"  # begins the reason of an amendment that a run made by itself
_MAX_REASONS = 5


def scorer_facts(registered: Plan, plan: Plan) -> dict[str, str]:
    """`registered` is the plan as it stood before any data."""
    facts = {f"Scorer {name}": each.words for name, each in registered.scorers.items()}
    late = {name: plan.scorers[name] for name in plan.earlier_scorers if name in plan.scorers}
    return facts | {f"Scorer {name}, as amended": each.words for name, each in late.items()}


def scorer_cautions(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[str]:
    scorings = [(record.assignment.arm, each) for record in records for each in record.scorings]
    failures = Counter((arm, reason) for arm, each in scorings for reason in each.failures)
    for (arm, reason), count in failures.most_common(_MAX_REASONS):
        yield f"In {arm}, {counted(count, 'session')} got no value from {reason}"
    for name, count in Counter(name for _, each in scorings for name in each.due).items():
        yield f"'{name}' has yet to score {counted(count, 'session')}. A run does that, and plays none again."
    for name, scorer in plan.scorers.items():
        if scorer.pairs and any(record.comparisons and record.comparisons.late_usage.known_cost for record in records):
            yield f"The cost of comparing answers for '{name}' is put down to the arm that was predicted to win."
    results = [record.scores() for record in records] if plan.earlier_scorers else []
    for name in sorted(records[0].mended):
        count = sum(name in own and own.get(amended(name), own[name])[:2] != own[name][:2] for own in results)
        differs = f"differs in {counted(count, 'session')}"
        yield f"'{name}' is as it was first scored. '{amended(name)}' is by its amended scorer, and {differs}."
    firsts = ({each.edition[0]: each.rank for each in reversed(own.given) if each.values} for _, own in scorings)
    stood_in = Counter(name for ranks in firsts for name, rank in ranks.items() if 0 < rank < inf)
    for name, count in sorted(stood_in.items()):
        yield f"The registered scorer '{name}' never scored {counted(count, 'session')}. An amended one did."
