"""What a report says of a study's scorers."""

from collections import Counter
from collections.abc import Iterator, Sequence

from goalgraph.plan.plan import Plan
from goalgraph.store.records import SessionRecord
from goalgraph.store.scores import amended
from goalgraph_analysis.report.wording import counted

_MAX_REASONS = 5


def scorer_facts(registered: Plan, plan: Plan) -> dict[str, str]:
    """`registered` is the plan as it stood before any data."""
    facts = {f"Scorer {name}": each.words for name, each in registered.scorers.items()}
    late = {name: plan.scorers[name] for name in plan.first_editions if name in plan.scorers}
    return facts | {f"Scorer {name}, as amended": each.words for name, each in late.items()}


def scorer_cautions(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[str]:
    scorings = [(record.assignment.arm, each) for record in records for each in record.scorings]
    failures = Counter((arm, reason) for arm, each in scorings for reason in each.failures)
    for (arm, reason), count in failures.most_common(_MAX_REASONS):
        yield f"In {arm}, {counted(count, 'session')} got no value from {reason}"
    for name, count in Counter(name for _, each in scorings for name in each.due).items():
        yield f"'{name}' has yet to score {counted(count, 'session')}. A run does that, and plays none again."
    changed = Counter(name for _, each in scorings for name in each.changed())
    for name, count in sorted(changed.items()):
        differs = f"differs in {counted(count, 'session')}"
        yield f"'{name}' is as registered. '{amended(name)}' is by its amended scorer, and {differs}."
    stood_in = Counter(name for _, each in scorings for name in each.late.keys() - each.first.keys() - changed.keys())
    for name in sorted(name for name in stood_in if plan.first_editions.get(name)):
        yield (
            f"'{name}' is by its amended scorer in {counted(stood_in[name], 'session')}, which the registered one had "
            "not scored. Wherever both have, they agree."
        )
