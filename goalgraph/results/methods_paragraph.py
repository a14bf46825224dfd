"""A methods paragraph that stands alone in a paper. It claims no more for a run than the report's verdicts do."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from goalgraph._util.values import show
from goalgraph.plan.plan import FrozenScorer, Plan
from goalgraph.plan.settings import differing_settings
from goalgraph.results.shown_settings import is_of_agent, shown_arms
from goalgraph.store.records import SessionRecord
from goalgraph.store.registration import Registration
from goalgraph.version import __version__
from goalgraph_analysis.hypotheses import Difference, Equivalence, Hypothesis, Interaction, NonInferior
from goalgraph_analysis.report import latex, markdown, wording
from goalgraph_analysis.report.content import Report
from goalgraph_analysis.report.methods import methods
from goalgraph_analysis.report.wording import counted
from goalgraph_analysis.results import Analysis

SEAL = "Seal of plan and data"
_MAX_LISTED, _LONGEST_VALUE, _LONGEST_RUBRIC = 8, 40, 300
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "max_tokens", "reasoning_effort", "thinking_budget")
_RULES = {
    "exact": "an exact match with the target",
    "includes": "whether it includes the target",
    "number": "whether its number is the target",
    "choice": "whether its choice is the target",
    "pattern": "a regular expression",
    "f1": "its token F1 against the target",
}


def methods_files(report: Report, history: Sequence[Registration], records: Sequence[SessionRecord]) -> dict[str, str]:
    """The paragraph as Markdown, and as LaTeX that needs no package, by the file's name."""
    text = methods_paragraph(report, history, records)
    # A fingerprint is wider than a column.
    breakable = re.sub(r"[0-9a-f]{16}(?=(?:[0-9a-f]{16})+\b)", r"\g<0>\\allowbreak{}", latex.escape(text))
    quoted = re.sub(r'"([^"]*)"', r"``\1''", breakable)
    return {"methods.md": markdown.escape(text) + "\n", "methods.tex": quoted + "\n"}


def methods_paragraph(report: Report, history: Sequence[Registration], records: Sequence[SessionRecord]) -> str:
    plan, analysis = history[-1].plan, report.analysis
    registered = [each for each in history if not each.has_seen_data][-1].plan
    sentences = [
        *_standing(report),
        *_design(plan, records),
        *_models(plan, records),
        *_items(plan),
        _size(plan),
        *(_scorer(name, each) for name, each in (plan.scorers | registered.scorers).items()),
        *_labels(analysis),
        *_hypotheses(report),
        methods(analysis) or "No hypothesis was tested.",
        *_losses(plan, analysis),
        _registration(report, history),
        *_deviations(report),
        _software(history[0]),
        f"The seal of the plan and the data is {report.facts[SEAL]}.",
    ]
    return " ".join(sentences)


def _standing(report: Report) -> Iterator[str]:
    """It comes first, so that it cannot be missed."""
    analysis = report.analysis
    if report.simulated:
        yield "This run was simulated: a scripted stand-in played a model's part, so it says nothing of real models."
    if report.kind != "registered":
        yield f"This was an exploratory {report.kind}, which confirms nothing."
    elif analysis.design.exploratory or _all_exploratory(analysis):
        yield "This analysis is exploratory, and confirms nothing."
    if analysis.status == "incomplete":
        yield "The run is incomplete, and nothing has been tested yet."
    if analysis.status == "invalid":
        yield wording.banners(report)[0].replace("INVALID", "The run is invalid", 1)


def _all_exploratory(analysis: Analysis) -> bool:
    return {each.verdict for each in analysis.hypotheses} == {"exploratory"}


def _design(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[str]:
    factors: dict[str, dict[str, None]] = {}
    for factor, level in (each for cell in plan.levels().values() for each in cell.items()):
        factors.setdefault(factor, {})[_brief(level)] = None
    arms, beside = shown_arms(plan, records), [arm for arm in plan.arms if not plan.levels().get(arm)]
    names = [name for name in differing_settings(arms) if not name.endswith("_sha256")]
    if factors:
        crossed = _listed((f"{factor} ({_listed(levels)})" for factor, levels in factors.items()), "by")
        yield f"The design had {counted(len(arms), 'arm')}: {crossed}{f', beside {_listed(beside)}' * bool(beside)}."
        yield from [f"The arms differed in {_listed(names)}."] * bool(names)
    else:
        described = (arm + _in_brackets(f"{n} = {_brief(own.get(n))}" for n in names) for arm, own in arms.items())
        yield f"The design had {counted(len(arms), 'arm')}: {_listed(described)}."
    yield from ["Each session was played by GoalGraph's built-in agent."] * is_of_agent(plan)
    for name, stage in plan.stages.items():
        yield f"A stage, {name}, of {counted(stage.sessions, 'session')} was played before the arms."


def _models(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[str]:
    """By the names in the replies, which say more than those asked for."""
    answered: dict[str, dict[str, set[str]]] = {}
    for record in records:
        for role, *fallback, model in (*record.answered_by, *record.fell_back):
            for name in record.names_of(role, model):
                own = answered.setdefault(role, {}).setdefault(name + " as a fall-back" * bool(fallback), set())
                own.add(record.assignment.arm)
    for role, models in sorted(answered.items()):
        owners = sorted(set().union(*models.values()))
        names = (name + f" (in {_listed(sorted(own))})" * (len(own) < len(owners)) for name, own in models.items())
        asked = sorted({str(plan.model_of(owner, role).name) for owner in owners} - {"None", *models})
        settings = _listed(_sampling(plan, role, owners, records))
        yield (
            f"The {role}'s replies came from {_listed(sorted(names))}"
            + f", requested as {_listed(asked)}" * bool(asked)
            + f", with {settings}" * bool(settings)
            + "."
        )


def _sampling(plan: Plan, role: str, owners: Sequence[str], records: Sequence[SessionRecord]) -> Iterator[str]:
    """Those that are alike wherever the role was asked. The design names the others."""
    calls = [call for record in records for call in record.calls if call.parameters and call.role == role]
    for name in _SAMPLING:
        first, *others = (plan.settings_of(owner).get(f"{role}.{name}") for owner in owners)
        if any(call.overrides(name) for call in calls):
            yield f"{name} set by the agent's own calls"
        elif first is not None and all(each == first for each in others):
            yield f"{name} = {show(first)}"


def _items(plan: Plan) -> Iterator[str]:
    if not plan.item_count:
        return
    source, played = plan.item_source or {}, plan.played_items()
    if source.get("sample"):
        whole = ", in whole clusters" * bool(plan.item_clusters)
        yield f"Of a data set's {source['read']:,} items, {plan.item_count:,} were drawn at random{whole}."
    if plan.left_out and plan.kind == "registered":
        yield f"Of the {plan.item_count:,} items, {len(plan.left_out):,} had been piloted, and were left out."
    elif plan.left_out:
        yield f"It played {len(played):,} of the {plan.item_count:,} items."
    if clusters := plan.item_clusters:
        count = counted(len({clusters[index] for index in played}), "cluster")
        yield f"The items played lay in {count}, by {source.get('cluster', 'cluster')}."


def _size(plan: Plan) -> str:
    items, times = len(plan.played_items()), "once" if plan.replicates == 1 else f"{plan.replicates:,} times"
    each = f"the same {counted(items, 'item')} {times}" if items else counted(plan.replicates, "session")
    chained = ", in chains whose sessions inherit from the one before" * plan.chain
    total = counted(len(plan.arms) * plan.replicates * (items or 1), "session")
    in_all = "at most" if plan.looks else "in all"
    return f"Each arm was to play {each}{chained}, making {total} {in_all}, with the seed {plan.seed}."


def _scorer(name: str, scorer: FrozenScorer) -> str:
    if not (judge := scorer.judge):
        rule = _RULES.get(scorer.words.partition("(")[0])
        how = f"from the {scorer.of}, by {rule}" if rule else f"by {scorer.words}"
        asks = f", which may ask the {_listed(scorer.roles)}" * bool(scorer.roles)
        return f"The outcome {name} was scored {how}{asks}."
    scale = "from {:g} to {:g}".format(*scorer.range) if scorer.range else "yes or no"
    what = f"The outcome {name} " + ("is which of two answers was preferred" if scorer.pairs else f"was rated {scale}")
    rubric = _brief(judge["rubric"], _LONGEST_RUBRIC).replace('"', "'")
    return f'{what} by a model (the {judge["role"]}), which was not told the arm, under the rubric "{rubric}".'


def _labels(analysis: Analysis) -> Iterator[str]:
    for name, by_arm in analysis.agreement.items():
        if labelled := sum(each.labelled for each in by_arm.values()):
            agreed = sum(each.agreed for each in by_arm.values())
            yield f"The judge of {name} agreed with {agreed:,} of {counted(labelled, 'label')} of a random sample."
    if names := dict.fromkeys(each.hypothesis.metric for each in analysis.hypotheses if each.judge == "unchecked"):
        yield f"The tests of {_listed(names)} rest on a judge that labels have not checked."


def _hypotheses(report: Report) -> Iterator[str]:
    results = report.analysis.hypotheses
    if results:
        claims = "; ".join(f"({place}) {_prediction(each.hypothesis)}" for place, each in enumerate(results, 1))
        yield f"The {'hypothesis was' if len(results) == 1 else 'hypotheses were'}: {claims}."
    for place, each in enumerate(results if report.kind == "registered" else (), 1):
        if each.verdict in ("exploratory", "invalid"):
            yield " ".join([f"The test of ({place}) is {each.verdict}.", *each.reasons[:1]])
        yield from (f"For ({place}): {earlier}" for earlier in each.earlier)


def _prediction(hypothesis: Hypothesis) -> str:
    metric, sides = hypothesis.metric, hypothesis.named
    if isinstance(hypothesis, NonInferior):
        worse = "below" if hypothesis.better == "higher" else "above"
        return f"{metric} in {sides[0]} is less than {hypothesis.within:g} {worse} that in {sides[1]}"
    if isinstance(hypothesis, Equivalence):
        return f"{metric} differs by less than {hypothesis.within:g} between {sides[0]} and {sides[1]}"
    if isinstance(hypothesis, Interaction):
        return "the difference in {} of {} minus {} exceeds that of {} minus {}".format(metric, *sides)
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean":
        metric += " (pass@k)" if hypothesis.repeats == "any" else " (pass^k)"
    return f"{metric} is higher in {sides[0]} than in {sides[1]}"


def _losses(plan: Plan, analysis: Analysis) -> Iterator[str]:
    flows = analysis.flow.values()
    lost = +Counter({arm: each.lost for arm, each in analysis.flow.items()})
    analysed, assigned = sum(each.analysed for each in flows), sum(each.assigned for each in flows)
    spared = f", the looks spared {count:,}" if (count := sum(each.spared for each in flows)) else ""
    none_lost = ", and none was lost" * (not lost)
    yield f"Of {counted(assigned, 'session')} assigned, {analysed:,} finished{spared}{none_lost}."
    if lost:
        by_arm = _listed(f"{count:,} in {arm}" for arm, count in lost.items())
        tries = f"with at most {counted(plan.attempts, 'attempt')} at a session"
        yield f"Failed calls, hangs or damage lost {lost.total():,} ({by_arm}), {tries}."
    for name, why in plan.waivers.items():
        yield f"The automatic check {name} was waived: {_brief(why, _LONGEST_RUBRIC).rstrip('.')}."


def _registration(report: Report, history: Sequence[Registration]) -> str:
    first, analysis = history[0], report.analysis
    amended = f", and {history[-1].fingerprint} as amended" * (len(history) > 1)
    fingerprint = f"the SHA-256 fingerprint {first.fingerprint}{amended}"
    is_confirmatory = not (report.simulated or analysis.design.exploratory or _all_exploratory(analysis))
    if not (is_confirmatory and analysis.hypotheses and analysis.status == "complete"):
        return f"The run's plan, of {first.registered_at:%Y-%m-%d}, has {fingerprint}."
    return (
        f"The study was pre-registered: its plan was frozen on {first.registered_at:%Y-%m-%d}, before its first "
        f"session, with {fingerprint}."
    )


def _deviations(report: Report) -> Iterator[str]:
    listed = report.deviations[:_MAX_LISTED]
    if not listed:
        yield from ["No deviation from the plan was recorded."] * (report.kind == "registered")
        return
    yield f"The record has {counted(len(report.deviations), 'deviation')} from the plan."
    yield from (_brief(each, 2 * _LONGEST_RUBRIC).rstrip(".") + "." for each in listed)
    yield from ["The report lists the rest."] * (len(report.deviations) > len(listed))


def _software(first: Registration) -> str:
    if first.version == __version__:
        return f"The software was GoalGraph {__version__}."
    return f"The plan was made with GoalGraph {first.version}, and the data were analysed with {__version__}."


def _listed(parts: Iterable[str], last: str = "and") -> str:
    every = list(parts)
    every = every if len(every) <= _MAX_LISTED else [*every[: _MAX_LISTED - 1], f"{len(every) - _MAX_LISTED + 1} more"]
    return f"{', '.join(every[:-1])} {last} {every[-1]}" if len(every) > 1 else "".join(every)


def _in_brackets(parts: Iterable[str]) -> str:
    return f" ({words})" if (words := _listed(parts)) else ""


def _brief(value: object, longest: int = _LONGEST_VALUE) -> str:
    text = " ".join(show(value).split())
    return text if len(text) <= longest else f"{text[:longest]}..."
