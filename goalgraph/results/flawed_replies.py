"""Whether replies that were cut off, empty, filtered or unusable could account for a verdict."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import mean
from typing import Literal

from goalgraph.plan.plan import Plan
from goalgraph.store.calls import Call, Flaw
from goalgraph.store.records import ByArm, SessionRecord
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis
from goalgraph_analysis.results import Check, Doubt

CUT_OFF, JUDGE = "cut_off_replies", "judge_replies"
_EXPECTS = {CUT_OFF: "no reply cut off, empty or filtered", JUDGE: "every reply usable"}
_JUDGE_DEAD_BELOW = 0.5
Flaws = list[tuple[str, Flaw]]  # each with its role
State = Literal["held", "weak", "tripped"]


def flaws_in(record: SessionRecord) -> Flaws:
    """Without those that the subject mended by asking again, and the actor's failures to keep to a schema.

    Where the rows have a `judge_usable` column, that says which of the judge's replies were of use.
    """
    by_request: defaultdict[str, list[Call]] = defaultdict(list)
    for call in record.calls:
        by_request[call.request].append(call)
    unmended = [calls for calls in by_request.values() if calls[-1].flaw or not all(each.flaw for each in calls[:-1])]
    flaws = [(each.role, each.flaw) for calls in unmended for each in calls if each.flaw]
    flaws = [each for each in flaws if each != ("actor", "unusable")]
    if (said := _judge_usable(record)) is not None:
        return [each for each in flaws if each[0] != "judge"] + [("judge", "unusable")] * said.count(False)
    return flaws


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


def _tripwire_for(role: str, flaw: Flaw) -> str:
    return JUDGE if role == "judge" or flaw == "unusable" else CUT_OFF


def flaws_of_stages(staged: ByArm) -> Iterator[Check]:
    """A stage has few sessions and no outcome to test, so it trips when over a fifth of its replies are flawed."""
    for stage, records in staged.items():
        replies = sum(len(record.calls) for record in records)
        for name, expects in _EXPECTS.items():
            own = [[each for each in flaws_in(record) if _tripwire_for(*each) == name] for record in records]
            if flaws := Counter(chain(*own)):
                state: State = "tripped" if flaws.total() > replies / 5 else "weak"
                note = f"{flaws.total():,} of {replies:,} replies were flawed. {_remedy(name, flaws)}"
                yield Check(name, stage, expects, len(records), own.count([]), state, note)


class FlawedReplies:
    """Which of each arm's finished sessions had such a reply, as far as it bears on each hypothesis."""

    def __init__(self, plan: Plan, finished: ByArm) -> None:
        self._plan = plan
        self._finished = finished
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
                    cause = f"{where[0].upper()}{where[1:]}. {_remedy(name, chain(*(each.flaws for each in found)))}"
                    yield Doubt(name, hypothesis, ids, cause, any(each.widespread for each in found))

    def checks(self, spoils: Callable[[str, Hypothesis], bool] | None = None) -> Iterator[Check]:
        """`spoils` is what the tests found. Before they can be run, a rough rule stands in for them."""
        for name, expects in _EXPECTS.items():
            for arm, records in self._finished.items():
                found = self._find(name, arm, None)
                if found.session_ids or any(judge_replies(each) if name == JUDGE else each.calls for each in records):
                    spoilt = self._spoilt(name, arm, spoils or self._could_account_for)
                    state: State = "tripped" if spoilt != () else "weak" if found.session_ids else "held"
                    note = f"{found.count()}. {_remedy(name, found.flaws)}" if found.session_ids else ""
                    held = len(records) - len(found.session_ids)
                    yield Check(name, arm, expects, len(records), held, state, note, spoilt)

    def _spoilt(self, name: str, arm: str, spoils: Callable[[str, Hypothesis], bool]) -> tuple[Hypothesis, ...] | None:
        """The hypotheses that this arm's flaws make invalid. None is the arm as a whole, where nothing is tested."""
        usable = [each for record in self._finished[arm] for each in judge_replies(record)] if name == JUDGE else []
        is_dead = sum(usable) < _JUDGE_DEAD_BELOW * len(usable)
        if not self._plan.hypotheses:
            return None if is_dead or self._find(name, arm, None, tuple(self._plan.arms)).widespread else ()
        return tuple(
            each
            for each in self._plan.tests()
            if arm in each.arms and self._find(name, arm, each).session_ids and (is_dead or spoils(name, each))
        )

    def _find(self, name: str, arm: str, hypothesis: Hypothesis | None, arms: Sequence[str] = ()) -> "_Found":
        ids, counts = set[str](), Counter[tuple[str, Flaw]]()
        for record, flaws in self._flawed[arm]:
            own = {
                (role, flaw)
                for role, flaw in flaws
                if _tripwire_for(role, flaw) == name
                and not (hypothesis and role != "actor" and hypothesis.metric in record.unjudged)
                and not (flaw == "cut off" and self._limit_is_compared(role, hypothesis.arms if hypothesis else arms))
            }
            counts.update(own)
            ids.update([record.assignment.session_id] if own else ())
        return _Found(arm, len(self._finished[arm]), frozenset(ids), counts)

    def _limit_is_compared(self, role: str, arms: Sequence[str]) -> bool:
        """A judge that only follows the actor's limit is not what the study asks about."""
        own, actors = ([self._plan.arms[arm].get(f"{each}.max_tokens") for arm in arms] for each in (role, "actor"))
        return len(set(own)) > 1 and (role != "judge" or own != actors)

    def _could_account_for(self, name: str, hypothesis: Hypothesis) -> bool:
        """Whether the flaws are widespread, and the arms' means could be level had those sessions gone otherwise."""
        found = [self._find(name, arm, hypothesis) for arm in hypothesis.arms]
        if not any(each.widespread for each in found):
            return False
        values = [self._values(each, hypothesis.metric) for each in found]
        seen = [value for own in values for value, _ in own]
        if isinstance(hypothesis, Equivalence) or not all(values):
            return any(doubted for own in values for _, doubted in own)
        low, high = (0.0, 1.0) if set(seen) <= {0, 1} else (min(seen), max(seen))
        least, most = (
            sum(
                sign * mean((up if sign > 0 else down) if doubted else value for value, doubted in own)
                for sign, own in zip(hypothesis.signs, values, strict=True)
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
    flaws: Counter[tuple[str, Flaw]]

    @property
    def widespread(self) -> bool:
        """Over a fifth, with room for chance: an arm where one session in ten is flawed meets this once in 80 times."""
        return len(self.session_ids) >= self.sessions / 5 + 2

    def count(self) -> str:
        kinds = " or ".join(dict.fromkeys(flaw for _, flaw in sorted(self.flaws)))
        roles = " or ".join(sorted({role for role, _ in self.flaws}))
        return f"the {roles}'s reply was {kinds} in {len(self.session_ids):,} of {self.sessions:,} sessions"


def _remedy(name: str, found: Iterable[tuple[str, Flaw]]) -> str:
    flaws = sorted(set(found))
    limits = " and ".join(dict.fromkeys(f"{role}.max_tokens" for role, _ in flaws))
    if name == JUDGE:
        return (
            f"Use a judge that keeps to its schema, or raise {limits}; and score such a reply as None. "
            "If your subject mends such replies itself, record judge_usable in each turn."
        )
    return f"Raise {limits}, which a reasoning model also spends on thinking" + (
        ", and look at what the provider filters." if any(flaw == "filtered" for _, flaw in flaws) else "."
    )
