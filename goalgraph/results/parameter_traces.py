"""Whether a model's parameter, in which compared arms differ, reached the model and was heeded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from statistics import fmean
from typing import Any, get_args

from goalgraph._util.hashes import digest
from goalgraph.models.settings import PARAMETERS, Effort
from goalgraph.plan.plan import THINKING, TRACED_PARAMETERS, Plan
from goalgraph.plan.settings import differing_settings
from goalgraph.results.flawed_replies import State
from goalgraph.results.reply_lengths import compare_lengths
from goalgraph.store.calls import Call
from goalgraph.store.records import ByArm
from goalgraph_analysis.results import Check

Pair = tuple[str, str]
_EXPECTS = {
    "stop": "no reply holds the stop text",
    "logprobs": "replies with logprobs",
    "top_logprobs": "replies with top_logprobs",
    "tool_choice": "replies that keep to it",
    "parallel_tool_calls": "one tool call a reply",
}
_FOR_TOOLS = ("tool_choice", "parallel_tool_calls")
_SLIPS = 0.05  # the share of calls in which a model may fail to keep to a parameter that its server does pass on


@dataclass(frozen=True)
class _Side:
    """An arm's `value` of a parameter, and each block's calls that were made with it. Thinking has both its values."""

    arm: str
    value: Any
    blocks: dict[int, list[Call]]
    sessions: int
    is_scripted: bool

    @property
    def calls(self) -> list[Call]:
        return list(chain(*self.blocks.values()))

    @property
    def thinks(self) -> bool:
        return any(call.thinking for call in self.calls)

    @property
    def is_off(self) -> bool:
        return bool(self.value[0] == "none" or self.value[1] == 0)


def parameter_traces(plan: Plan, finished: ByArm, *, ended: bool) -> Iterator[Check]:
    """An arm may get several checks of one name. Until the run has `ended`, nothing trips for want of evidence."""
    side_of = cache(partial(_side, plan, finished))
    by_call = {
        (call.role, name)
        for record in chain(*finished.values())
        for call in record.calls
        for name in call.parameters or ()
    }
    for pair in plan.compared_pairs():
        differing = [
            name for name in differing_settings({arm: plan.arms[arm] for arm in pair}) if not _follows(plan, pair, name)
        ]
        for name in differing if by_call else ():
            yield from _overridden(plan, finished, pair, name)
        for role, field in ((role, field) for role in plan.roles_of(pair[0]) for field in TRACED_PARAMETERS):
            if f"{role}.{field}" not in differing and (role, field) not in by_call:
                continue
            first, second = (side_of(arm, role, field) for arm in pair)
            if digest(first.value) == digest(second.value) or not (first.blocks and second.blocks):
                continue
            if field not in THINKING:
                yield from _heeded(f"{role}.{field}", first, second)
            elif not (first.is_scripted or second.is_scripted):
                yield from _thinking(plan, f"{role}.{field}", (first, second), differing, ended)


def _follows(plan: Plan, pair: Pair, name: str) -> bool:
    """Whether it is a setting of the judge's that only follows the actor's."""
    role, _, field = name.partition(".")
    return role == "judge" and all(plan.arms[arm].get(name) == plan.arms[arm].get(f"actor.{field}") for arm in pair)


def _overridden(plan: Plan, finished: ByArm, pair: Pair, name: str) -> Iterator[Check]:
    """An arm that leaves it unset may well set it call by call, as long as the other's is in force."""
    role, _, field = name.partition(".")

    def is_overridden(arm: str) -> bool:
        calls = [call for record in finished[arm] for call in record.calls if call.role == role]
        is_passed_on = any(record.has_read(name) for record in finished[arm])
        return bool(calls) and not is_passed_on and all(call.overrides(field) for call in calls)

    dead = [] if plan.differs_by_default(name, pair) else list(filter(is_overridden, pair))
    for arm in (arm for arm in dead if len(dead) == len(pair) or plan.is_chosen(arm, name)):
        note = "every call gave ask a value of its own; leave that out, or pass on the arm's"
        yield Check(name, arm, "a call that does not override it", len(finished[arm]), 0, "tripped", note)


def _side(plan: Plan, finished: ByArm, arm: str, role: str, field: str) -> _Side:
    """The value is the one that every call had, if there is one, and otherwise the arm's setting."""
    settings = {name: plan.arms[arm].get(f"{role}.{name}") for name in (THINKING if field in THINKING else [field])}
    needs_tools = field in _FOR_TOOLS and any(call.offers_tools for record in finished[arm] for call in record.calls)
    sent = {
        record.assignment.block_seed: [
            (call, [call.value_of(*each) for each in settings.items()])
            for call in record.calls
            if call.role == role and (call.offers_tools or not needs_tools)
        ]
        for record in finished[arm]
    }
    values = [value for own in sent.values() for _, value in own]
    value = values[0] if values and values.count(values[0]) == len(values) else list(settings.values())
    blocks = {seed: calls for seed, own in sent.items() if (calls := [call for call, each in own if each == value])}
    models = {model for record in finished[arm] for each, model in record.answered_by if each == role}
    is_scripted = any(model.startswith("scripted/") for model in models)
    return _Side(arm, value if field in THINKING else value[0], blocks, len(finished[arm]), is_scripted)


def _heeded(name: str, *sides: _Side) -> Iterator[Check]:
    field = name.partition(".")[2]
    for side in sides:
        found = partial(Check, name, side.arm)
        calls = [call for call in side.calls if call.offers_tools or field not in _FOR_TOOLS]
        if not calls:
            is_dead = not any(call.offers_tools for each in sides for call in each.calls)
            yield found("a call that offers tools", side.sessions, 0, "tripped" if is_dead else "weak")
        elif not side.is_scripted and (unheeded := sum(field in call.unheeded for call in calls)):
            # A reply that only calls a tool may rightly have no logprobs.
            most = len(calls) - 1 if field.endswith("logprobs") else _SLIPS * len(calls) * (field == "tool_choice")
            spoilt = sum(any(field in call.unheeded for call in own) for own in side.blocks.values())
            note = f"the server did not heed it in {unheeded:,} of {len(calls):,} calls"
            state: State = "tripped" if unheeded > most else "weak"
            yield found(_EXPECTS[field], side.sessions, side.sessions - spoilt, state, note)


def _thinking(plan: Plan, name: str, sides: tuple[_Side, _Side], differing: list[str], ended: bool) -> Iterator[Check]:
    lower, higher, is_ordered = _in_order(*sides)
    for side in sides:
        yield _of_one_arm(name, side)
    role = name.partition(".")[0]
    if lower.is_off and not lower.thinks and higher.thinks:
        return
    if higher.is_off or plan.model_of(lower.arm, role) != plan.model_of(higher.arm, role):
        return  # one model's lengths say nothing of another's
    paired = [(calls, lower.blocks[seed]) for seed, calls in higher.blocks.items() if seed in lower.blocks]
    lengths = compare_lengths(paired, is_ordered=is_ordered)
    if lengths.surely_differ:
        return
    # Another prompt may change the lengths too. Where calls give the parameter, one setting tells the subject which.
    others = [each for each in differing if each not in [f"{role}.{field}" for field in PARAMETERS]]
    is_alone = len(others) <= (name not in differing)
    is_silent = not (lower.thinks or higher.thinks)
    is_dead = (is_alone and lengths.are_level(ended=ended)) or (ended and is_silent and lengths.likely_alike)
    tests = [each for each in plan.tests() if {lower.arm, higher.arm} <= set(each.arms)]
    spoils = tuple(each for each in tests if is_dead or (ended and each.claims_likeness))
    expects = f"{'more thinking than' if is_ordered else 'thinking unlike'} {lower.arm}'s"
    finding = "the server may ignore it" if is_dead else "too few blocks to show that it had an effect"
    note = f"{_in_tokens(higher)}, against {_in_tokens(lower)}; {finding}"
    state: State = "tripped" if is_dead or spoils else "weak"
    yield Check(name, higher.arm, expects, higher.sessions, 0, state, note, spoils or None)


def _of_one_arm(name: str, side: _Side) -> Check:
    thought = sum(any(call.thinking for call in calls) for calls in side.blocks.values())
    if not side.is_off:
        return Check(name, side.arm, "reasoning", side.sessions, thought, "reported", _in_tokens(side))
    share = fmean(call.thinking > 0 for call in side.calls)
    check = Check(name, side.arm, "no reasoning", side.sessions, side.sessions - thought, "reported", _in_tokens(side))
    return replace(check, state="tripped" if share > _SLIPS else "weak") if share else check


def _in_order(first: _Side, second: _Side) -> tuple[_Side, _Side, bool]:
    """The one that should think less, the other, and whether that can be told: a provider's default is unknown."""
    if first.is_off or second.is_off:
        return (first, second, True) if first.is_off else (second, first, True)
    for ranks in zip(_ranks(first), _ranks(second), strict=True):
        if all(ranks):
            return (first, second, True) if ranks[0] < ranks[1] else (second, first, True)
    return (second, first, False) if any(first.value) else (first, second, False)


def _ranks(side: _Side) -> tuple[float, float]:
    """Of its effort and of its budget; 0 for the one that is not set."""
    effort, budget = side.value
    return get_args(Effort).index(effort or "none"), float(budget or 0)


def _in_tokens(side: _Side) -> str:
    calls = side.calls
    thinking, output = fmean(call.thinking for call in calls), fmean(call.output_tokens for call in calls)
    return f"{thinking:,.0f} reasoning tokens of {output:,.0f} a call"
