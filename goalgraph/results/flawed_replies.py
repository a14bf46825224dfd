"""Whether replies that were cut off, empty, refused, filtered, unusable or unreadable could account for a verdict."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from statistics import mean
from typing import Literal, NamedTuple

from goalgraph.plan.plan import Plan
from goalgraph.store.calls import Call, Flaw
from goalgraph.store.records import ByArm, SessionRecord
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.results import Check, Doubt

CUT_OFF, JUDGE, UNREADABLE = "cut_off_replies", "judge_replies", "unreadable_answers"
_EXPECTS = {
    CUT_OFF: "no reply cut off, empty or filtered",
    JUDGE: "every reply usable",
    UNREADABLE: "an answer that its scorer can read",
}
_JUDGE_DEAD_BELOW = 0.5
State = Literal["held", "weak", "tripped"]


class Flawed(NamedTuple):
    """`own_limit` is the `max_tokens` that the call was given. What a scorer met bears on its `outcome` alone."""

    role: str
    flaw: Flaw | Literal["unreadable"]
    own_limit: int | None = None
    outcome: str | None = None


def flaws_in(record: SessionRecord) -> list[Flawed]:
    """Without those that the subject mended by asking again, and the actor's failures to keep to a schema.

    Where the rows have a `judge_usable` column, that says which of the judge's replies were of use.
    """
    by_request: defaultdict[str, list[Call]] = defaultdict(list)
    for call in record.calls:
        by_request[call.question].append(call)
    unmended = [calls for calls in by_request.values() if calls[-1].flaw or not all(each.flaw for each in calls[:-1])]
    flaws = [Flawed(each.role, each.flaw, _own_limit(each)) for calls in unmended for each in calls if each.flaw]
    flaws = [each for each in flaws if each[:2] != ("actor", "unusable")]
    if (said := _judge_usable(record)) is not None:
        flaws = [each for each in flaws if each.role != "judge"] + [Flawed("judge", "unusable")] * said.count(False)
    return flaws + [Flawed(each.role, each.flaw, None, name) for name, each in record.scores().items() if each.flaw]


def _own_limit(call: Call) -> int | None:
    return call.parameters.get("max_tokens") if call.parameters else None


def judge_replies(record: SessionRecord) -> list[bool]:
    """Whether each was usable: by the subject's own column, or else by fitting its schema."""
    said = _judge_usable(record)
    return (
        [not each.flaw for each in record.calls if each.role == "judge" and each.structured] if said is None else said
    )


def _judge_usable(record: SessionRecord) -> list[bool] | None:
    if not any("judge_usable" in row for row in record.rows):
        return None
    return [bool(row["judge_usable"]) for row in record.rows if row.get("judge_usable") is not None]


def _tripwire_for(flawed: Flawed) -> str:
    if flawed.outcome is not None:
        return UNREADABLE if flawed.flaw == "unreadable" else JUDGE
    return JUDGE if flawed.role == "judge" or flawed.flaw == "unusable" else CUT_OFF


def _expects(name: str, found: Iterable[Flawed]) -> str:
    if name == CUT_OFF and any(each.flaw == "refused" for each in found):
        return "no reply cut off, empty, refused or filtered"
    return _EXPECTS[name]


def flaws_of_stages(plan: Plan, staged: ByArm) -> Iterator[Check]:
    """A stage has few sessions and no outcome to test, so it trips when over a fifth of its replies are flawed."""
    for stage, records in staged.items():
        replies = sum(len(record.calls) for record in records)
        for name in _EXPECTS:
            own = [[each for each in flaws_in(record) if _tripwire_for(each) == name] for record in records]
            if flaws := Counter(chain(*own)):
                state: State = "tripped" if flaws.total() > replies / 5 else "weak"
                note = f"{flaws.total():,} of {replies:,} replies were flawed. {_remedy(name, plan, {stage: flaws})}"
                yield Check(name, stage, _expects(name, flaws), len(records), own.count([]), state, note)


class FlawedReplies:
    """Which of each arm's finished sessions had such a reply, as far as it bears on each hypothesis."""

    def __init__(self, plan: Plan, finished: ByArm) -> None:
        self._plan = plan
        self._finished = finished
        self._limit_is_compared = cache(self._compares_limit)
        self._flawed = {
            arm: [(each, flaws) for each in records if (flaws := flaws_in(each))] for arm, records in finished.items()
        }

    def doubts(self) -> Iterator[Doubt]:
        for name in (name for name in _EXPECTS if name not in self._plan.waivers):
            for hypothesis in self._plan.tests():
                found = [each for arm in hypothesis.arms if (each := self._find(name, arm, hypothesis)).session_ids]
                if found:
                    ids = frozenset().union(*(each.session_ids for each in found))
                    where = "; ".join(f"in {each.arm}, {each.count()}" for each in found)
                    remedy = _remedy(name, self._plan, {each.arm: each.flaws for each in found})
                    cause = f"{where[0].upper()}{where[1:]}. {remedy}"
                    yield Doubt(name, hypothesis, ids, cause, any(each.widespread for each in found))

    def checks(self, spoils: Callable[[str, Hypothesis], bool] | None = None) -> Iterator[Check]:
        """`spoils` is what the tests found. Before they can be run, a rough rule stands in for them."""
        for name in _EXPECTS:
            for arm, records in self._finished.items():
                found = self._find(name, arm, None)
                if found.session_ids or self._applies(name, records):
                    spoilt = self._spoilt(name, arm, spoils or self._could_account_for)
                    state: State = "tripped" if spoilt != () else "weak" if found.session_ids else "held"
                    note = f"{found.count()}. {_remedy(name, self._plan, {arm: found.flaws})}" if found.flaws else ""
                    held = len(records) - len(found.session_ids)
                    yield Check(name, arm, _expects(name, found.flaws), len(records), held, state, note, spoilt)

    def _applies(self, name: str, records: list[SessionRecord]) -> bool:
        if name == CUT_OFF:
            return any(each.calls for each in records)
        ours = (each for each in self._plan.scorers.values() if each.of)
        is_scored = any(bool(each.judge) == (name == JUDGE) for each in ours)
        return is_scored or (name == JUDGE and any(map(judge_replies, records)))

    def _is_judge_dead(self, arm: str, metric: str | None) -> bool:
        """Whether most of its replies were of no use: those to the subject, or those to this outcome's scorer."""
        scores = (record.scores().get(metric or "") for record in self._finished[arm])
        of_scorer = [each.flaw in (None, "unreadable") for each in scores if each]
        of_subject = [each for record in self._finished[arm] for each in judge_replies(record)]
        return any(sum(usable) < _JUDGE_DEAD_BELOW * len(usable) for usable in (of_scorer, of_subject))

    def _spoilt(self, name: str, arm: str, spoils: Callable[[str, Hypothesis], bool]) -> tuple[Hypothesis, ...] | None:
        """The hypotheses that this arm's flaws make invalid. None is the arm as a whole, where nothing is tested."""

        def is_dead(metric: str | None) -> bool:
            return name == JUDGE and self._is_judge_dead(arm, metric)

        if not self._plan.hypotheses:
            return None if is_dead(None) or self._find(name, arm, None, tuple(self._plan.arms)).widespread else ()
        return tuple(
            each
            for each in self._plan.tests()
            if arm in each.arms
            and self._find(name, arm, each).session_ids
            and (is_dead(each.metric) or spoils(name, each))
        )

    def _find(self, name: str, arm: str, hypothesis: Hypothesis | None, arms: tuple[str, ...] = ()) -> "_Found":
        ids, counts = set[str](), Counter[Flawed]()
        metric, arms = (hypothesis.metric, hypothesis.arms) if hypothesis else (None, arms)
        for record, flaws in self._flawed[arm]:
            own = {
                each
                for each in flaws
                if _tripwire_for(each) == name
                and (each.outcome in (None, metric) or metric is None)
                and not (each.role != "actor" and metric in record.unjudged)
                and not (each.flaw == "cut off" and self._limit_is_compared(each, arm, arms))
                and (each.role, each.flaw, metric) != ("actor", "refused", "refused")  # which is the very outcome
            }
            counts.update(own)
            ids.update([record.assignment.session_id] if own else ())
        return _Found(arm, len(self._finished[arm]), frozenset(ids), counts)

    def _compares_limit(self, cut: Flawed, arm: str, arms: tuple[str, ...]) -> bool:
        """A judge that only follows the actor's limit is not what the study asks about.

        A call's own limit is, if every session of its arm gives it and another arm never has it.
        """
        setting = f"{cut.role}.max_tokens"
        own, actors = ([self._plan.arms[each].get(name) for each in arms] for name in (setting, "actor.max_tokens"))
        if cut.own_limit is None:
            is_set_apart = len(set(own)) > 1 and not self._plan.differs_by_default(setting, arms)
            return is_set_apart and (cut.role != "judge" or own != actors)
        has_it = {
            each: [
                any(
                    call.role == cut.role and call.value_of("max_tokens", limit) == cut.own_limit
                    for call in record.calls
                )
                for record in self._finished[each]
            ]
            for each, limit in zip(arms, own, strict=True)
        }
        return all(has_it.get(arm, ())) and not all(map(any, has_it.values()))

    def _could_account_for(self, name: str, hypothesis: Hypothesis) -> bool:
        """Whether the flaws are widespread, and the arms' means could be level had those sessions gone otherwise."""
        found = [self._find(name, arm, hypothesis) for arm in hypothesis.arms]
        if not any(each.widespread for each in found):
            return False
        values = [self._values(each, hypothesis.metric) for each in found]
        seen = [value for own in values for value, _ in own]
        if hypothesis.claims_likeness or not all(values):
            return any(doubted for own in values for _, doubted in own)
        low, high = (0.0, 1.0) if set(seen) <= {0, 1} else (min(seen), max(seen))
        least, most = (
            sum(
                sign * mean((up if sign > 0 else down) if doubted else value for value, doubted in own)
                for sign, own in zip(hypothesis.weights, values, strict=True)
            )
            for up, down in ((low, high), (high, low))
        )
        return least < most and least <= 0 <= most

    def _values(self, found: "_Found", metric: str) -> list[tuple[float, bool]]:
        """Each with whether it is in doubt."""
        values = {each.assignment.session_id: each.results().get(metric) for each in self._finished[found.arm]}
        return [
            (float(max(-1e300, min(value, 1e300))), session_id in found.session_ids)
            for session_id, value in values.items()
            if isinstance(value, int | float)
        ]


@dataclass(frozen=True)
class _Found:
    """Of an arm's `sessions`, those with a flaw. `flaws` counts them by role and kind."""

    arm: str
    sessions: int
    session_ids: frozenset[str]
    flaws: Counter[Flawed]

    @property
    def widespread(self) -> bool:
        """Over a fifth, with room for chance: an arm where one session in ten is flawed meets this once in 80 times."""
        return len(self.session_ids) >= self.sessions / 5 + 2

    def count(self) -> str:
        kinds = " or ".join(dict.fromkeys(flaw for _, flaw in sorted(each[:2] for each in self.flaws)))
        if kinds == "unreadable":
            scorers = " or ".join(sorted({str(each.outcome) for each in self.flaws}))
            return f"{scorers} found no answer in {len(self.session_ids):,} of {self.sessions:,} sessions"
        roles = " or ".join(sorted({each.role for each in self.flaws}))
        return f"the {roles}'s reply was {kinds} in {len(self.session_ids):,} of {self.sessions:,} sessions"


def _remedy(name: str, plan: Plan, by_arm: Mapping[str, Iterable[Flawed]]) -> str:
    found = [(arm, each) for arm, own in by_arm.items() for each in own]
    kinds = {each.flaw for _, each in found}
    limits = " and ".join(sorted(set(filter(None, (_limit_met(plan, *each) for each in found)))))
    if name == UNREADABLE:
        return "Each was scored as wrong. Read some, and say in the prompt how to give the answer, or mend the scorer."
    if name == JUDGE:
        mend = "answers what it is shown" if "refused" in kinds else "keeps to its schema"
        remedy = f"Use a judge that {mend}{f', or raise {limits}' * bool(limits)}"
        if all(each.outcome for _, each in found):
            return f"{remedy}."
        return (
            f"{remedy}; and score such a reply as None. "
            "If your subject mends such replies itself, record judge_usable in each turn."
        )
    steps = [f"raise {limits}, which a reasoning model also spends on thinking"] * bool(limits)
    unlimited = {each[:2] for arm, each in found if not _limit_met(plan, arm, each)}
    steps += [
        f"set {role}.max_tokens above the provider's own limit, or shorten the prompt or the thinking"
        for role, flaw in sorted(unlimited)
        if flaw == "cut off"
    ]
    steps += ["look in the transcripts for why a reply was empty"] * any(flaw == "empty" for _, flaw in unlimited)
    steps += ["look at what the provider filters"] * ("filtered" in kinds)
    steps += ["reword what is refused; or, if refusal is the question, test the outcome 'refused'"] * (
        "refused" in kinds
    )
    remedy = ", and ".join(steps)
    return f"{remedy[0].upper()}{remedy[1:]}."


def _limit_met(plan: Plan, arm: str, flawed: Flawed) -> str | None:
    """The limit that may have caused it, if one was set."""
    if flawed.flaw == "refused":
        return None
    if flawed.own_limit is not None:
        return "the max_tokens that your own code asks for"
    setting = f"{flawed.role}.max_tokens"
    return setting if plan.settings_of(arm).get(setting) else None
