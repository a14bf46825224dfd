"""For each hypothesis, the few items on which its arms differ most. Only their journals are read again."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite
from operator import itemgetter
from typing import Any, NamedTuple

from goalgraph._util.hashes import derive_seed
from goalgraph._util.values import flatten, show
from goalgraph.plan.plan import Plan
from goalgraph.runtime.journal import before_damage, read_lines, split_at_end
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.items import StoredItems
from goalgraph.store.records import SessionRecord, entries_of
from goalgraph_analysis.floats import as_float
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.levels import Side, opposed_arms
from goalgraph_analysis.report.content import Answer, Case, Disagreement
from goalgraph_analysis.report.wording import number
from goalgraph_analysis.results import Analysis

_EACH_WAY = 3
# So that they add under 1 MB to the page at any size.
_MAX_CASES, _MAX_FIELDS, _LONGEST_TEXT = 48, 6, 1_000

Rated = list[tuple[float, SessionRecord]]
Values = dict[str, dict[int, Rated]]  # by arm, then by item; without items, by block


class _Gap(NamedTuple):
    size: float
    unit: int
    higher: Rated
    lower: Rated


def disagreements(
    folder: Folder, plan: Plan, records: Sequence[SessionRecord], analysis: Analysis, items: StoredItems
) -> list[Disagreement]:
    """Two for each pair of sides that a hypothesis compares: one each way."""
    compared: dict[object, tuple[str, Side, Side]] = {}
    for hypothesis in (each.hypothesis for each in analysis.hypotheses):
        for sides in _opposed(hypothesis):
            compared.setdefault((hypothesis.metric, frozenset(sides)), (hypothesis.metric, *sides))
    shown = list(compared.values())[: _MAX_CASES // 2]
    each_way = min(_EACH_WAY, _MAX_CASES // (2 * len(shown) or 1))
    values = {metric: _values(records, metric) for metric in {metric for metric, *_ in shown}}
    found = []
    for metric, first, second in shown:
        for higher, lower in ((first, second), (second, first)):
            gaps, units = _gaps(values[metric], opposed_arms(higher, lower))
            cases = [_case(folder, plan, items, metric, gap) for gap in _widest(gaps, each_way, plan.seed)]
            noun = "block" if plan.item_count is None else "item"
            found.append(Disagreement(metric, str(higher), str(lower), len(gaps), units, noun, cases))
    return found


def _opposed(hypothesis: Hypothesis) -> Iterator[tuple[Side, Side]]:
    return zip(hypothesis.named[::2], hypothesis.named[1::2], strict=False)


def _values(records: Sequence[SessionRecord], metric: str) -> Values:
    values: Values = defaultdict(lambda: defaultdict(list))
    for record in (each for each in records if each.finished):
        own, value = record.assignment, _value(record, metric)
        if isinstance(value, int | float) and isfinite(value := as_float(value)):
            values[own.arm][own.replicate if own.item_index is None else own.item_index].append((value, record))
    return values


def _value(record: SessionRecord, metric: str) -> Any:
    """A score is found without the cost of all that is measured."""
    scores = record.scores()
    return scores[metric].value if metric in scores else record.results().get(metric)


def _gaps(values: Values, pairs: list[tuple[str, str]]) -> tuple[list[_Gap], int]:
    """Each unit's widest, where the first of a pair is ahead; and how many units could be compared."""
    widest: dict[int, _Gap] = {}
    units = set()
    for higher, lower in ((values[a], values[b]) for a, b in pairs):
        for unit in higher.keys() & lower.keys():
            units.add(unit)
            size = round(_mean(higher[unit]) - _mean(lower[unit]), 12)
            if size > (widest[unit].size if unit in widest else 0):
                widest[unit] = _Gap(size, unit, higher[unit], lower[unit])
    return list(widest.values()), len(units)


def _mean(rated: Rated) -> float:
    return rated[0][0] if len(rated) == 1 else sum(value / len(rated) for value, _ in rated)


def _widest(gaps: list[_Gap], count: int, seed: int) -> list[_Gap]:
    """Ties are drawn with the seed, so that neither the file's order nor anyone's choice decides."""
    least = min(heapq.nlargest(count, (each.size for each in gaps)), default=0)
    rivals = (each for each in gaps if each.size >= least)
    return heapq.nlargest(count, rivals, key=lambda each: (each.size, derive_seed(seed, "disagreements", each.unit)))


def _case(folder: Folder, plan: Plan, items: StoredItems, metric: str, gap: _Gap) -> Case:
    """Of an item's repeats, it shows the one in which they differ most."""
    lower = {record.assignment.replicate: (value, record) for value, record in gap.lower}
    least = min(gap.lower, key=itemgetter(0))  # for a repeat that has lost its partner
    pairs = [(own, lower.get(own[1].assignment.replicate, least)) for own in gap.higher]
    (_, best), (_, worst) = max(pairs, key=lambda pair: pair[0][0] - pair[1][0])
    index, answers, prompts = best.assignment.item_index, [], []
    for record, rated in ((best, gap.higher), (worst, gap.lower)):
        played, scored = split_at_end(entries_of(folder, record))
        calls = [each for each in played if each["kind"] == "call" and not each.get("abandoned")]
        calls = [each for each in calls if each["asked"]["role"] == "actor"] or calls
        prompts += [_text_of(each["asked"]["messages"][-1]) for each in calls[:1]]
        value = _shown(_value(record, metric))
        value += f" (mean {number(_mean(rated))} over {len(rated):,} repeats)" if len(rated) > 1 else ""
        label = (record.labels or {}).get(metric)
        if label is not None:
            value += f", labelled {_shown(bool(label) if isinstance(_value(record, metric), bool) else label)}"
        reply, reason = _reply(plan, record, metric, calls), _reason(scored, metric)
        answers.append(Answer(record.assignment.arm, record.assignment.session_id, value, _cut(reply), _cut(reason)))
    fields = _fields(items.values[index]) if items.values and index is not None else {}
    name = f"block {gap.unit}" if index is None else f"item {items.labels(index).get('item_id', index)}"
    asked = {"first prompt": _cut(prompts[0])} if prompts and not any(" " in each for each in fields.values()) else {}
    return Case(_cut(name), fields | asked, (answers[0], answers[1]), _of_the_pair(folder, best, worst, metric))


def _shown(value: Any) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else number(value)


def _fields(item: Any) -> dict[str, str]:
    fields = flatten(item) if isinstance(item, dict) else {"item": item}
    texts = {name: show(value) for name, value in fields.items()}
    longest = sorted(texts, key=lambda name: -len(texts[name]))[: _MAX_FIELDS // 2]  # the question is among them
    kept = list(dict.fromkeys([*longest, *texts]))[:_MAX_FIELDS]
    return {_cut(name): _cut(text) for name, text in texts.items() if name in kept}


def _reply(plan: Plan, record: SessionRecord, metric: str, calls: list[Json]) -> str:
    """What the scorer read, or else the last reply."""
    scorer, outcomes = plan.scorers.get(metric) or plan.scorers.get(metric.removesuffix("_amended")), record.outcomes
    if scorer and outcomes and scorer.of in outcomes:
        return show(outcomes[scorer.of])
    return next((each["reply"]["text"] for each in reversed(calls) if each["reply"]["text"]), "")


def _reason(entries: list[Json], metric: str) -> str:
    """A mended scorer's is its last edition's."""
    name = metric.removesuffix("_amended")
    scores = [each for each in entries if each["kind"] == "score" and each["values"].keys() & {metric, name}]
    reasons = scores[0 if metric in scores[0]["values"] else -1].get("reasons", {}) if scores else {}
    return str(reasons.get(metric) or reasons.get(name) or "")


def _of_the_pair(folder: Folder, best: SessionRecord, worst: SessionRecord, metric: str) -> str:
    """The reasons for a preference, which call the answers A and B."""
    arms = {best.assignment.arm, worst.assignment.arm}
    entries = before_damage(read_lines(folder.block(best.assignment))) if best.comparisons else []
    own = [each for each in entries if set(each.get("arms", ())) == arms]
    if not (reason := _reason(own, metric)):
        return ""
    return "With {} as A, and then with {} as A:\n".format(*own[0]["arms"]) + _cut(reason)


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else " ".join(str(each.get("text", "")) for each in content)


def _cut(text: str) -> str:
    """An answer often comes last, so it is the middle that goes."""
    half, left_out = _LONGEST_TEXT // 2, len(text) - _LONGEST_TEXT
    return f"{text[:half]}\n[… {left_out:,} characters …]\n{text[-half:]}" if left_out > half // 10 else text
