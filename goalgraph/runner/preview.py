"""`goalgraph plan`: what a study could show, what it could cost, and what is wrong with it. No model is called."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from goalgraph.errors import hint
from goalgraph.models.batches import SHARE_OF_PRICE, can_be_batched
from goalgraph.models.prices import longest_reply, price_of
from goalgraph.models.settings import ModelSettings, models_of
from goalgraph.plan.checks import check_outcomes
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.plan.settings import differing_settings
from goalgraph.results.flawed_replies import judge_replies
from goalgraph.results.tripwires import check_arms, check_declared
from goalgraph.runner.labelling import label_plans
from goalgraph.runner.pilot_outlook import PilotOutlook, pilot_outlook, scaled, yes_or_no_outcomes
from goalgraph.runner.power_outlook import known_yes_or_no, looks_of, power_of
from goalgraph.runner.rehearsal import Rehearsal, copies_fault, rehearse
from goalgraph.runner.rounds import batching_fault
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json, declaration_of
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.label_power import LabelPlan
from goalgraph_analysis.look_power import LookPlan
from goalgraph_analysis.power import PowerResult
from goalgraph_analysis.report.content import Table
from goalgraph_analysis.report.terminal import format_table
from goalgraph_analysis.report.wording import claim, printable

# Covers a real tokenizer needing more than a token for four characters, and a full memory in the prompt.
_PROMPT_MARGIN = 2
_OFF_STAGE = ("judge", "memory")  # their replies do not join the conversation


@dataclass(frozen=True)
class Outlook:
    """
    Attributes:
        sessions: How many each stage and arm has, at most.
        ceiling: Empty if the rehearsal stopped.
        calls_are_bounded: False when they were only counted in rehearsal.
        reaches_out: The subject may call models by itself.
        faults: What would make the run fail.
    """

    power: list[PowerResult]
    labels: dict[Hypothesis, LabelPlan]
    pilot: PilotOutlook
    looks: LookPlan | None
    sessions: Mapping[str, int]
    ceiling: dict[str, Usage]
    calls_are_bounded: bool
    reaches_out: bool
    warnings: list[str]
    faults: list[str]


def look_ahead(prepared: PreparedStudy) -> Outlook:
    plan = prepared.plan
    rehearsal, pilot = rehearse(prepared), pilot_outlook(prepared)
    yes_or_no = known_yes_or_no(prepared) | pilot.yes_or_no | yes_or_no_outcomes(rehearsal.records)
    power, looks = power_of(plan, yes_or_no), looks_of(plan, yes_or_no, pilot.sizes)
    warnings = [f"Low power for {claim(each.hypothesis)}." for each in power if _is_low(each, pilot)]
    warnings += [*(looks.warnings() if looks else ()), *_confounds(plan), *_self_judging(plan, rehearsal)]
    if rehearsal.refused:
        warnings.append(
            f"The subject tried to {rehearsal.refused}, which could reach a model, and the rehearsal did not let it. "
            "So its outcomes and tripwires are unchecked. Caps and costs miss calls that go round the session."
        )
    elif rehearsal.failure:
        warnings.append(f"The rehearsal stopped, perhaps only because the replies were scripted. {rehearsal.failure}")
    else:
        warnings += _silent_tripwires(plan, rehearsal)
    return Outlook(
        power=power,
        labels=label_plans(plan),
        pilot=pilot,
        looks=looks,
        sessions=Counter(assignment.arm for assignment in plan.assignments()),
        ceiling={} if rehearsal.failure else spending_ceiling(prepared, rehearsal),
        calls_are_bounded=declaration_of(prepared.subject).most_calls is not None,
        reaches_out=rehearsal.refused is not None,
        warnings=warnings,
        faults=find_faults(prepared, rehearsal),
    )


def _is_low(power: PowerResult, pilot: PilotOutlook) -> bool:
    """A pilot's variance outranks an assumed one."""
    if (size := pilot.sizes.get(power.hypothesis)) and size.is_enough is not None:
        return not (size.is_enough and power.reachable)
    return power.low or (power.needed or 0) > power.units_per_arm


def find_faults(prepared: PreparedStudy, rehearsal: Rehearsal) -> list[str]:
    """What would make the run fail, whatever the replies."""
    faults = [] if rehearsal.refused else list(dict.fromkeys(_faults(prepared.plan, rehearsal)))
    return list(filter(None, [*faults, copies_fault(prepared), batching_fault(prepared)]))


def _confounds(plan: Plan) -> Iterator[str]:
    if any(each["test"] == "interaction" for each in plan.hypotheses):
        return  # a factorial design differs in two settings on purpose
    for first, second in plan.compared_pairs():
        if len({*plan.cells.get(first, {}).items()} ^ {*plan.cells.get(second, {}).items()}) == 2:
            continue  # one level may set several settings on purpose
        names = differing_settings({arm: plan.arms[arm] for arm in (first, second)})
        own = [
            name
            for name in names
            if not name.endswith("_sha256") and not (name.startswith("judge.") and f"actor.{name[6:]}" in names)
        ]
        if len(own) > 1:
            yield f"{first} and {second} differ in {', '.join(own)} at once: an effect could be due to any."


def _self_judging(plan: Plan, rehearsal: Rehearsal) -> Iterator[str]:
    asked = [each for each in rehearsal.records if "judge" in each.roles_asked]
    # Where rows say whether the judge was usable and never do, its model only planned.
    rated = [
        each
        for each in asked
        if each.scoring or judge_replies(each) or not any("judge_usable" in row for row in each.rows)
    ]
    judged = {each.assignment.arm for each in rated}
    arms = [
        arm
        for arm in plan.arms
        if arm in judged and plan.model_of(arm, "judge").name == plan.model_of(arm, "actor").name
    ]
    if arms:
        yield f"In {', '.join(arms)}, the model judges itself. Set judge.model to have another do it."


def _silent_tripwires(plan: Plan, rehearsal: Rehearsal) -> Iterator[str]:
    """One scripted block proves little, so these only warn."""
    for check in check_arms(plan, rehearsal.records):
        if check.state == "tripped" and check.name != "model_switch":  # one stand-in answers for every model
            yield f"On scripted replies, tripwire {check.name} tripped on {check.arm}: expected {check.expects}."
    for each in check_declared(plan, rehearsal.records):
        least, most = each.tripwire.bounds
        if (each.held and most == 0) or (each.held < each.sessions and least > 0):
            yield f"On scripted replies, the tripwire {each.tripwire.condition} would have tripped on {each.arm}."


def _faults(plan: Plan, rehearsal: Rehearsal) -> Iterator[str]:
    finished = [record for record in rehearsal.records if record.finished]
    for record in finished:
        try:
            check_outcomes(record.outcomes or {}, set(record.columns), plan, record.assignment.arm)
        except ValueError as error:
            yield str(error)
    recorded = {name for record in finished for name in (*record.results(), *record.columns)}
    for tripwire in plan.design().tripwires if not rehearsal.failure else ():
        for name in sorted(Condition(tripwire.condition).names.difference(recorded)):
            yield f"the tripwire '{tripwire.condition}' reads '{name}', which no arm recorded. {hint(name, recorded)}"


def format_outlook(outlook: Outlook) -> str:
    blocks = ["\n".join(map(printable, outlook.pilot.notes))]
    blocks += [_block(f"Power for {claim(each.hypothesis)}", _power_lines(each, outlook)) for each in outlook.power]
    blocks += [_spending(outlook), _likely_spending(outlook), _looks(outlook)]
    findings = [f"Fault: {each}" for each in outlook.faults]
    findings += [f"Warning: {each}" for each in dict.fromkeys(outlook.warnings)]
    blocks.append("\n".join(findings) or "One block was rehearsed with a scripted model, and nothing was found wrong.")
    return "\n\n".join(filter(None, blocks))


def _block(heading: str, lines: list[str]) -> str:
    return "\n".join(map(printable, [heading, *(f"  {each}" for each in lines)]))


def _power_lines(power: PowerResult, outlook: Outlook) -> list[str]:
    """A pilot's figures replace the assumed ones, but for an effect that is stated in standard deviations."""
    hypothesis, lines = power.hypothesis, power.lines()
    if size := outlook.pilot.sizes.get(hypothesis):
        is_relative = size.is_enough is None and hypothesis.expect is not None
        lines = [*(lines if is_relative else lines[: not power.reachable]), *size.lines]
    elif why := outlook.pilot.unsized.get(hypothesis):
        lines.append(f"The pilot is not used here: {why}.")
    return lines + ([outlook.labels[hypothesis].line()] if hypothesis in outlook.labels else [])


def _likely_spending(outlook: Outlook) -> str:
    if not (likely := outlook.pilot.likely) or not any(each.calls for each in likely.values()):
        return ""
    table = _usage_table("likely", likely, is_whole=likely.keys() == outlook.sessions.keys())
    return f"{table}\nThis is the pilot's mean for a finished session, scorers included, at the planned size."


def _looks(outlook: Outlook) -> str:
    if not (looks := outlook.looks):
        return ""
    is_bounded = outlook.calls_are_bounded and not outlook.reaches_out
    bases = {
        "at the ceiling" if is_bounded else "with full replies": outlook.ceiling,
        "as in the pilot": outlook.pilot.likely,
    }
    bases = {name: each for name, each in bases.items() if each.keys() == outlook.sessions.keys()}
    cases = {"expected, with the effect": looks.with_effect, "expected, with none": looks.with_none, "greatest": {}}
    rows = []
    for case, shares in cases.items():  # a stage is always played whole
        sessions = sum(count * shares.get(owner, 1) for owner, count in outlook.sessions.items())
        used = ((scaled(own, shares.get(owner, 1)) for owner, own in each.items()) for each in bases.values())
        rows.append([case, f"{sessions:,.0f}", *(sum(each, Usage()).cost_in_words() for each in used)])
    table = Table(["with the looks", "sessions", *(f"cost {name}" for name in bases)], rows)
    return f"{_block('Looks', looks.lines())}\n{format_table(table)}"


def _usage_table(kind: str, by_owner: Mapping[str, Usage], *, is_whole: bool = True) -> str:
    rows = [
        [name, f"{each.calls:,}", f"{each.input_tokens:,}", f"{each.output_tokens:,}", each.cost_in_words()]
        for name, each in [*by_owner.items(), *[("in all", sum(by_owner.values(), Usage()))] * is_whole]
    ]
    return format_table(Table([kind, "calls", "tokens in", "tokens out", "cost"], rows))


def _spending(outlook: Outlook) -> str:
    advice = " A pilot shows what is usual." * (not outlook.pilot.likely)
    if not outlook.ceiling:
        return f"Spending: the ceiling is unknown, since the rehearsal did not end.{advice}"
    heading, kind = "Spending:", "at most"
    if outlook.reaches_out:
        heading, kind = "Spending: the ceiling is unknown, since the subject may call models by itself.", "through ask"
    elif not outlook.calls_are_bounded:
        heading, kind = "Spending: the ceiling is unknown, since the subject declares no most_calls.", "as rehearsed"
    if not any(each.calls for each in outlook.ceiling.values()) and kind != "at most":
        return heading
    table = _usage_table(kind, outlook.ceiling)
    basis = "This takes every reply to fill its max_tokens, or with none set the model's own limit."
    return f"{heading}\n{table}\n{basis}{advice}"


def spending_ceiling(prepared: PreparedStudy, rehearsal: Rehearsal) -> dict[str, Usage]:
    """For each stage and arm, if every reply is as long as it may be and every later prompt that can carries it."""
    sessions = Counter(assignment.arm for assignment in prepared.plan.assignments())
    return {owner: _ceiling(prepared, rehearsal, owner, count) for owner, count in sessions.items()}


def _ceiling(prepared: PreparedStudy, rehearsal: Rehearsal, owner: str, sessions: int) -> Usage:
    every = [rehearsal.calls[each.assignment.session_id] for each in rehearsal.records if each.assignment.arm == owner]
    played = [[call for call in calls if "scorer" not in call] for calls in every]
    longest = max((call["reply"]["input_tokens"] for calls in played for call in calls), default=0)
    calls = _most_calls(prepared, owner, Counter(call["asked"]["role"] for call in max(played, key=len)))
    prompt = _PROMPT_MARGIN * longest + _carried(prepared, owner, calls)
    models, is_batched = models_of(prepared.settings[owner]), prepared.runner.batch != "off"
    of_subject = (_at_most(models[role], sessions * count, prompt, is_batched) for role, count in calls.items())
    answer = longest_reply(models["actor"]) if calls else 0
    scoring = (call for call in max(every, key=len) if "scorer" in call)
    of_scorers = (_of_scorer(prepared.plan, models, call, sessions, answer) for call in scoring)
    return sum((*of_subject, *of_scorers), Usage())


def _of_scorer(plan: Plan, models: dict[str, ModelSettings], call: Json, sessions: int, answer: int) -> Usage:
    """Its prompt may hold the longest `answer`, or two to compare. Our judge may have to ask twice."""
    scorer = plan.scorers[call["scorer"]]
    prompt = _PROMPT_MARGIN * call["reply"]["input_tokens"] + answer * (2 if scorer.pairs else 1)
    return _at_most(models[call["asked"]["role"]], sessions * (2 if scorer.judge else 1), prompt, is_batched=False)


def _at_most(model: ModelSettings, calls: int, prompt: int, is_batched: bool) -> Usage:
    price, tokens_in, tokens_out = price_of(model), calls * prompt, calls * longest_reply(model)
    cost = price.at(prompt).of(tokens_in, tokens_out) if price else 0.0
    cost *= SHARE_OF_PRICE if is_batched and can_be_batched(model) else 1
    return Usage(calls, tokens_in, tokens_out, known_cost=cost, unpriced_calls=0 if price else calls)


def _most_calls(prepared: PreparedStudy, owner: str, rehearsed: Counter[str]) -> Counter[str]:
    """In one session, by the role whose model answers."""
    declaration, settings = declaration_of(prepared.subject), prepared.settings[owner]
    if declaration.most_calls is None:
        return rehearsed
    models, calls = models_of(settings), Counter[str]()
    for role, count in declaration.most_calls(declaration.read(settings)).items():
        calls[role if role in models else "actor"] += count
    return calls


def _carried(prepared: PreparedStudy, owner: str, calls: Counter[str]) -> int:
    """The tokens of earlier replies in a prompt, on average over a session."""
    if calls.total() <= 1:
        return 0
    declaration, settings = declaration_of(prepared.subject), prepared.settings[owner]
    lengths = {role: longest_reply(model) for role, model in models_of(settings).items() if calls[role]}
    half_of_all = sum(calls[role] * length for role, length in lengths.items() if role not in _OFF_STAGE) // 2
    if declaration.most_carried is None:
        return half_of_all
    most = declaration.most_carried(declaration.read(settings), max(lengths.values()))
    return half_of_all if most is None else min(most, half_of_all)
