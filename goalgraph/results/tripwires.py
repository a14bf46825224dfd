"""The tripwires that every study gets without asking, and when a dead arm stops a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import chain

from goalgraph._util.hashes import digest
from goalgraph._util.values import show
from goalgraph.plan.plan import LIMITS, Plan, PlannedModel
from goalgraph.plan.settings import differing_settings
from goalgraph.results.flawed_replies import FlawedReplies, State, flaws_of_stages
from goalgraph.results.own_agents import endpoint_checks
from goalgraph.results.parameter_traces import parameter_traces
from goalgraph.results.truncation import find_truncated
from goalgraph.runtime.session import Assignment
from goalgraph.store.calls import Call, PromptSize
from goalgraph.store.records import ByArm, SessionRecord, finished_by_arm, finished_in
from goalgraph.store.volatile import masked
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.results import Check, Doubt, TripwireResult
from goalgraph_analysis.tripwires import SessionRows, check_tripwires

_LARGER_CONTEXT = "give the server a larger context, such as Ollama's OLLAMA_CONTEXT_LENGTH"
_WEAK_BELOW = 0.5


def check_arms(
    plan: Plan,
    records: Sequence[SessionRecord],
    *,
    with_losses: bool = True,
    spoils: Callable[[str, Hypothesis], bool] | None = None,
) -> list[Check]:
    """`spoils` says whether a tripwire's doubts made a hypothesis invalid, once the run has ended."""
    finished = finished_by_arm(plan, records)
    staged = {name: finished.pop(name) for name in plan.stages}
    of_settings = chain(settings_used(plan, finished), parameter_traces(plan, finished, ended=spoils is not None))
    checks = [*declared_traces(plan, finished), *_one_an_arm(of_settings), *endpoint_checks(plan, finished)]
    dead = {check.arm for check in checks if check.state == "tripped"}
    checks += [
        *identical_arms(plan, finished, dead),
        *FlawedReplies(plan, finished).checks(spoils),
        *model_switches(plan, finished, spoils),
        *truncation(plan, finished),
        *_inherited(plan, finished, staged),
    ]
    checks = [check for check in checks if check.sessions]
    if with_losses:
        checks += _lopsided_losses(plan, records)
    return [_waive(check, plan) for check in checks]


def doubts_about(plan: Plan, records: Sequence[SessionRecord]) -> list[Doubt]:
    """The sessions whose values may be artefacts. Their tripwires trip if they could account for a verdict."""
    finished = finished_by_arm(plan, records)
    doubts = [*FlawedReplies(plan, finished).doubts(), *fall_back_doubts(plan, finished)]
    return [replace(each, session_ids=with_heirs(plan, records, each.session_ids)) for each in doubts]


def _inherited(plan: Plan, finished: ByArm, staged: ByArm) -> Iterator[Check]:
    """Any arm may build on what a stage left, so what spoils a stage spoils them all."""
    for check in (*flaws_of_stages(plan, staged), *truncation(plan, staged), *endpoint_checks(plan, staged)):
        if check.state != "held":
            note = f"in the stage {check.arm}, {check.note}"
            yield from (replace(check, arm=arm, note=note) for arm in finished)


def _one_an_arm(checks: Iterable[Check]) -> list[Check]:
    """Of a setting's checks on an arm, the gravest, which spoils all that any of them does. Of equals, the fullest."""
    found: defaultdict[tuple[str, str], list[Check]] = defaultdict(list)
    for check in checks:
        found[check.name, check.arm].append(check)
    gravest = []
    for own in found.values():
        check = max(own, key=lambda each: (each.state == "tripped", each.state == "weak", len(each.note)))
        spoilt = [each.spoils for each in own if each.state == "tripped"]
        spoils = None if None in spoilt or not spoilt else tuple(dict.fromkeys(chain(*filter(None, spoilt))))
        gravest.append(replace(check, spoils=spoils))
    return gravest


def _waive(check: Check, plan: Plan) -> Check:
    if check.name not in plan.waivers or check.state != "tripped":
        return check
    return replace(check, state="waived", note=plan.waivers[check.name])


def _lopsided_losses(plan: Plan, records: Sequence[SessionRecord]) -> list[Check]:
    ended = {
        arm: [each.lost for each in records if each.assignment.arm == arm and (each.lost or each.finished)]
        for arm in plan.arms
    }
    checks: dict[str, Check] = {}
    for pair in plan.compared_pairs():
        for arm, other in (pair, pair[::-1]):
            mine, theirs = ended[arm], ended[other]
            if any(mine) and theirs and sum(mine) / len(mine) > sum(theirs) / len(theirs):
                from goalgraph_analysis.stats.rates import fisher_test

                p = fisher_test((sum(mine), len(mine)), (sum(theirs), len(theirs))).p
                note = f"lost {sum(mine)} of {len(mine)} against {sum(theirs)} of {len(theirs)} in {other}, p = {p:.2g}"
                state: State = "tripped" if p < 0.05 else "weak"
                if arm not in checks or state == "tripped":
                    checks[arm] = Check(
                        "lopsided_losses", arm, "not lost", len(mine), len(mine) - sum(mine), state, note
                    )
    return list(checks.values())


def check_declared(plan: Plan, records: Sequence[SessionRecord]) -> list[TripwireResult]:
    """The plan's own tripwires, on the sessions that have finished."""
    finished = {
        arm: [SessionRows(record.as_analysed(), record.rows) for record in finished_in(arm, records)]
        for arm in (plan.arms if plan.tripwires else ())
    }
    return check_tripwires(plan.design(), finished)


def dead_arm_stop(plan: Plan, records: Sequence[SessionRecord]) -> str | None:
    """Why the rest should not be spent, if an arm is still dead once the plan's first blocks have ended.

    A sweep goes on, since its other cells are of use without the dead ones.
    """
    is_waiting = [record.is_due(plan) and not record.crash for record in records]
    if not any(is_waiting) or any(is_waiting[plan.first_blocks(plan.dead_after)]) or plan.kind == "sweep":
        return None
    reasons = [
        f"arm {each.arm}, {each.name}: expected {each.expects}" + f" ({each.note})" * bool(each.note)
        for each in check_arms(plan, records, with_losses=False)
        if each.state == "tripped" and _leaves_nothing(plan, each)
    ]
    reasons += [
        f"arm {each.arm}: no session has met {each.tripwire.condition}"
        for each in check_declared(plan, records)
        if each.sessions and not each.held and each.tripwire.bounds[0] > 0
    ]
    if not reasons:
        return None
    return (
        f"Stopped, because an arm is still dead after {plan.dead_after} blocks: {'; '.join(reasons)}. "
        "Mend the design and run it under a new --name. If this is as you meant it, add "
        'Study(waive={"TRIPWIRE": "your reason"}) there; or amend the plan with a larger dead_after.'
    )


def _leaves_nothing(plan: Plan, check: Check) -> bool:
    """Whether it spoils every hypothesis that its arm is played for."""
    return check.spoils is None or all(each in check.spoils for each in plan.tests() if check.arm in each.arms)


def declared_traces(plan: Plan, finished: ByArm) -> Iterator[Check]:
    for trace in plan.traces or ():
        condition, name, arm = Condition(trace["condition"]), trace["setting"], trace["arm"]
        if trace["expect"] == "varies":
            yield from _varies(name, arm, trace["condition"], finished[arm])
            continue
        shown = {record.assignment for record in finished[arm] if record.shows(condition)}
        check = Check(name, arm, trace["condition"], len(finished[arm]), len(shown), "reported", "uptake")
        if trace["expect"] == "some":
            yield in_some(replace(check, note=""))
        elif trace["expect"] == "none":
            state: State = "tripped" if shown else "held"
            yield Check(name, arm, f"never {check.expects}", check.sessions, check.sessions - len(shown), state)
        else:
            yield check


def _varies(name: str, arm: str, column: str, records: list[SessionRecord]) -> Iterator[Check]:
    """Only where it had the chance: in two turns of a session, or on two items."""
    values = {
        (record.assignment.item_index, row["turn"], digest(row[column]))
        for record in records
        for row in record.rows
        if row.get(column)
    }
    if len({(item, turn) for item, turn, _ in values}) > 1:
        held = len(records) if len({value for *_, value in values}) > 1 else 0
        yield Check(name, arm, f"{column} is not always the same", len(records), held, "held" if held else "tripped")


def settings_used(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """A setting that one arm of a pair rightly never uses, behind a switch, is weak if the other uses it."""
    found: dict[tuple[str, str], Check] = {}
    for pair in plan.compared_pairs():
        for name in differing_settings({arm: plan.arms[arm] for arm in pair}):
            if name in LIMITS:
                found |= {(name, arm): _met(name, arm, finished[arm]) for arm in pair if name in plan.arms[arm]}
            elif use := _use_of(name, plan, pair):
                checks = [in_some(in_every(name, arm, use[0], finished[arm], use[1])) for arm in pair]
                if any(check.held for check in checks):
                    note = "only the other arm used it"
                    checks = [check if check.held else replace(check, state="weak", note=note) for check in checks]
                for check in checks:
                    if (name, check.arm) not in found or check.state == "tripped":
                        found[name, check.arm] = check
    return iter(found.values())


def _met(name: str, arm: str, records: list[SessionRecord]) -> Check:
    """GoalGraph applies a limit itself, and the looser of two is rightly never met."""
    met = sum(f"limits.{record.limit}" == name for record in records)
    return Check(name, arm, "a session meets it", len(records), met, "reported")


def _use_of(name: str, plan: Plan, pair: tuple[str, str]) -> tuple[str, Callable[[SessionRecord], bool]] | None:
    """What using this setting means; None where something else watches it."""
    role, _, field = name.partition(".")
    arms = [plan.arms[arm] for arm in pair]
    if any(f"{role}.model" in settings for settings in arms):
        if role == "judge" and all(settings.get(name) == settings.get(f"actor.{field}") for settings in arms):
            return None  # it only follows the actor
        if field == "quantize" and not any(
            str(settings.get(f"{role}.model")).startswith("local/") for settings in arms
        ):
            return "an embedded model", lambda record: False
        return (
            f"a call as {role}",
            lambda record: role in record.roles_asked or (plan.traces is None and record.has_read(name)),
        )
    return None if plan.traces is not None else ("the subject reads it", lambda record: record.has_read(name))


def identical_arms(plan: Plan, finished: ByArm, dead: Set[str]) -> Iterator[Check]:
    """A subject that reads its arm's name may tell arms apart by that alone. Of a `dead` arm, enough has been said."""
    for pair in plan.compared_pairs():
        differing = differing_settings({arm: plan.arms[arm] for arm in pair})
        by_name = any(record.read_arm for arm in pair for record in finished[arm])
        in_models = any(f"{name.partition('.')[0]}.model" in plan.arms[pair[0]] for name in differing)
        met = {f"limits.{record.limit}" for arm in pair for record in finished[arm]}
        if not differing and not by_name:
            yield from _alike(plan, finished, pair, "a setting", "")
        elif in_models or not dead.isdisjoint(pair) or not met.isdisjoint(differing):
            continue
        elif not _differ_in_what_is_masked(plan, finished, pair, differing) and _asked_alike(
            *(finished[arm] for arm in pair)
        ):
            note = "in every block they asked the same; waive this if they differ only in what they do with the replies"
            yield from _alike(plan, finished, pair, "a request", note)


def _differ_in_what_is_masked(plan: Plan, finished: ByArm, pair: tuple[str, str], differing: list[str]) -> bool:
    """Whether a setting could pass for a clock or a random id, so that no request would show its difference."""
    if not any(call.is_masked for arm in pair for record in finished[arm] for call in record.calls):
        return False
    values = ([masked(show(plan.arms[arm].get(name)), None) for arm in pair] for name in differing)
    return any(first == second for first, second in values)


def _alike(plan: Plan, finished: ByArm, pair: tuple[str, str], what: str, note: str) -> Iterator[Check]:
    """A control that other arms do differ from is not dead, so it is named only if both arms are such."""
    tests = plan.tests()
    spoils = tuple(each for each in tests if set(pair) in map(set, each.pairs()))
    idle = [arm for arm in pair if all(each in spoils for each in tests if arm in each.arms)]
    for arm, other in (pair, pair[::-1]):
        if arm in (idle or pair):
            expects = f"{what} unlike {other}'s"
            yield Check("identical_arms", arm, expects, len(finished[arm]), 0, "tripped", note, spoils or None)


def _asked_alike(first: list[SessionRecord], second: list[SessionRecord]) -> bool:
    """Conversations part as soon as a sampled reply does, so what the subject itself wrote is compared too."""
    theirs = {record.assignment.block_seed: record.calls for record in second}
    pairs = [(each.calls, theirs[seed]) for each in first if (seed := each.assignment.block_seed) in theirs]
    drop = {any(call.drops_carried for record in own for call in record.calls) for own in (first, second)}
    in_order = all(record.is_ordered for record in (*first, *second))
    return (
        len(drop) == 1
        and any(mine for mine, _ in pairs)
        and all(len(mine) == len(other) and _match(mine, other, in_order=in_order) for mine, other in pairs)
    )


def _match(mine: list[Call], other: list[Call], *, in_order: bool) -> bool:
    if in_order:
        return all(a.request == b.request or a.template == b.template for a, b in zip(mine, other, strict=True))
    shared = {call.request for call in mine} & {call.request for call in other}
    first, second = (
        Counter(call.request if call.request in shared else call.template for call in own) for own in (mine, other)
    )
    return first == second or Counter(call.template for call in mine) == Counter(call.template for call in other)


def fall_back_doubts(plan: Plan, finished: ByArm) -> Iterator[Doubt]:
    """The sessions that a fall-back played in, unless one stood in for one planned model throughout."""
    for hypothesis in () if "model_switch" in plan.waivers else plan.tests():
        records = [record for arm in hypothesis.arms for record in finished[arm]]
        answers = {
            (plan.model_of(record.assignment.arm, role), model)
            for record in records
            for role, *_, model in (*record.answered_by, *record.fell_back)
        }
        roles = [planned.role for planned, _ in answers]
        mixed = [each for each in records if any(roles.count(role) > 1 for role, *_ in each.fell_back)]
        if mixed:
            ids = frozenset(record.assignment.session_id for record in mixed)
            cause = f"A fall-back answered in {len(ids):,} of {len(records):,} sessions. Turn strict_provider on."
            yield Doubt("model_switch", hypothesis, ids, cause)


def model_switches(plan: Plan, finished: ByArm, spoils: Callable[[str, Hypothesis], bool] | None) -> Iterator[Check]:
    """Where the plan names one model for a role, one must have answered; where it compares two, two must have."""
    answers = defaultdict(set)
    for arm, records in finished.items():
        for role, model in (pair for record in records for pair in record.answered_by):
            planned = plan.model_of(arm, role)
            # Replies once named a model by its whole path, as such a plan does, and now leave out where it is.
            answers[planned].add(model.rpartition("/")[2] if str(planned.name).startswith("local//") else model)
    hosts = _hosts(plan, finished)
    for arm, records in finished.items():
        roles = {role for record in records for role in record.roles_asked}
        found = partial(Check, "model_switch", arm, "the planned model throughout", len(records))
        by_role = (answers[plan.model_of(arm, role)] for role in roles)
        if mixed := sorted({name for names in by_role if len(names) > 1 for name in names}):
            yield found(0, "tripped", f"answered by {', '.join(mixed)}")
        elif moved := sorted(role for role in roles if len(hosts[_route(plan, arm, role)]) > 1):
            names = ", ".join(sorted(hosts[_route(plan, arm, moved[0])]))
            yield found(0, "tripped", f"served by {names}; pin one with {moved[0]}.extra_body.provider.only=[HOST]")
        elif shared := _answered_for_both(plan, arm, answers):
            yield found(0, "tripped", f"{shared[0]} answered for two different models")
        elif fallbacks := sorted({name for record in records for _, name, _ in record.fell_back}):
            # The list was registered, so it trips only where it could account for a verdict.
            spoilt = tuple(
                each for each in plan.tests() if arm in each.arms and spoils and spoils("model_switch", each)
            )
            replies = sum(record.usage.fallback_replies for record in records)
            as_planned = sum(not record.fell_back for record in records)
            note = f"{replies:,} of its replies came from {', '.join(fallbacks)}"
            yield found(as_planned, "tripped" if spoilt else "weak", note, spoilt)
        elif roles:
            yield found(len(records), "held")


def _route(plan: Plan, arm: str, role: str) -> tuple[PlannedModel, str]:
    """Arms that ask the router for different hosts mean to have them."""
    asked = [each for each in plan.settings_of(arm).items() if each[0].startswith(f"{role}.extra_body.provider")]
    return plan.model_of(arm, role), digest(dict(asked))


def _hosts(plan: Plan, finished: ByArm) -> defaultdict[tuple[PlannedModel, str], set[str]]:
    hosts = defaultdict(set)
    for arm, records in finished.items():
        served = {each for record in records for each in record.hosts if each[:2] in record.answered_by}
        for role, _, host in served:
            hosts[_route(plan, arm, role)].add(host)
    return hosts


def _answered_for_both(plan: Plan, arm: str, answers: Mapping[PlannedModel, set[str]]) -> list[str]:
    """A server with one model may ignore the name that it is asked for."""
    others = {other for pair in plan.compared_pairs() if arm in pair for other in pair} - {arm}
    roles = [name.removesuffix(".model") for name in plan.arms[arm] if name.endswith(".model")]
    planned = [(plan.model_of(arm, role), plan.model_of(other, role)) for other in others for role in roles]
    return sorted(
        name
        for mine, theirs in planned
        if mine.name != theirs.name and mine.api_base == theirs.api_base
        for name in answers.get(mine, set()) & answers.get(theirs, set())
    )


def truncation(plan: Plan, finished: ByArm) -> Iterator[Check]:
    conversations: defaultdict[PlannedModel, dict[Assignment, list[PromptSize]]] = defaultdict(dict)
    for arm, records in finished.items():
        for record in records:
            for role, size in ((call.role, call.size) for call in record.calls if call.size):
                conversations[plan.model_of(arm, role)].setdefault(record.assignment, []).append(size)
    cut = set()
    for by_session in conversations.values():
        truncated = find_truncated(list(by_session.values()))
        cut |= {assignment for assignment, sizes in by_session.items() if not truncated.isdisjoint(sizes)}
    for arm, records in finished.items():
        if any(call.size for record in records for call in record.calls):
            check = in_every(
                "truncation", arm, "the server read whole prompts", records, lambda each: each.assignment not in cut
            )
            yield replace(check, note=_LARGER_CONTEXT) if check.state == "tripped" else check


def with_heirs(plan: Plan, records: Iterable[SessionRecord], session_ids: Set[str]) -> frozenset[str]:
    """Those sessions, and any that follow one of them in its chain."""
    ids, spoilt_chains = set(session_ids), set[tuple[str, int]]()
    for each in (record.assignment for record in records) if plan.chain else ():
        if each.session_id in ids or (each.arm, each.replicate) in spoilt_chains:
            ids.add(each.session_id)
            spoilt_chains.add((each.arm, each.replicate))
    return frozenset(ids)


def in_every(
    name: str, arm: str, expects: str, records: list[SessionRecord], holds: Callable[[SessionRecord], bool]
) -> Check:
    """A check that trips unless it holds in every session."""
    held = sum(map(holds, records))
    return Check(name, arm, expects, len(records), held, "held" if held == len(records) else "tripped")


def in_some(check: Check) -> Check:
    """The same count, where a trace in any session keeps the arm alive."""
    state: State = "tripped" if not check.held else "weak" if check.held < _WEAK_BELOW * check.sessions else "held"
    return replace(check, state=state)
