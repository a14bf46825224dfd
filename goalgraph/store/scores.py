"""What a session's scorers gave it.

A scorer may be changed once there are data. Each session then keeps the value of the earliest edition that scored it. A
later one fills in for the others only while it has agreed with the earlier ones in every session of the study.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import combinations
from math import inf
from sys import intern
from typing import Any, Literal, NamedTuple

from goalgraph.plan.plan import FrozenScorer, Plan
from goalgraph.runtime.journal import reply_from_json
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json
from goalgraph.store.calls import Flaw

Edition = tuple[str, str]  # a scorer's name, and the hash of what it was


class Value(NamedTuple):
    """
    Attributes:
        flaw: Why it may be an artefact, or is missing.
        role: Whose reply had the flaw; or with none, the model that the scorer asked, if any.
        details: Of a `Preference`: whether the order changed the judge's mind, and this answer's length.
    """

    value: Any
    flaw: Flaw | Literal["unreadable"] | None = None
    role: str = ""
    details: tuple[bool, int] | None = None


class Given(NamedTuple):
    """One edition's values, by outcome. `rank` is its place among its scorer's; one that was added late comes last."""

    rank: float
    edition: Edition
    is_current: bool
    values: dict[str, Value]


Dissent = Set[tuple[Edition, str]]  # an edition, and an outcome that it gives otherwise than an earlier one did


@dataclass(slots=True)
class Scoring:
    """
    Attributes:
        given: By rank.
        is_settled: Each registered scorer has given a value in some edition, or has used all of its attempts.
        due: The scorers that a run should still call.
        failures: Why the last attempt of each that was lost for good failed.
        loss: Why one that is due was lost, the last time.
        crash: The exception that one that is due raised, the last time.
        late_usage: What was used once it had its registered values. No outcome counts it, so none changes.
    """

    given: list[Given] = field(default_factory=list)
    is_settled: bool = True
    due: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    loss: str | None = None
    crash: str | None = None
    late_usage: Usage = field(default_factory=Usage)

    def values(self, dissent: Dissent) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for each in self.given:
            for name, value in each.values.items():
                if (each.edition, name) not in dissent:
                    values.setdefault(name, value)
                elif each.is_current:
                    values[amended(name)] = value
        return values

    def clashes(self) -> Iterator[tuple[float, Edition, Edition, str]]:
        """For each outcome on which two editions disagree: the later's rank, the earlier, the later, its name."""
        for earlier, later in combinations(self.given, 2):
            for name in earlier.values.keys() & later.values.keys():
                if earlier.values[name][:2] != later.values[name][:2]:
                    yield later.rank, earlier.edition, later.edition, name


def dissent_among(scorings: Iterable[Scoring]) -> Dissent:
    """To disagree with an edition that dissents is no dissent, so a mend that went wrong can be mended."""
    found = set[tuple[Edition, str]]()
    for _, earlier, later, name in sorted({clash for each in scorings for clash in each.clashes()}):
        if (earlier, name) not in found:
            found.add((later, name))
    return found


def amended(outcome: str) -> str:
    return f"{outcome}_amended"


def edition_in(entry: Json) -> Edition:
    return entry["scorer"], entry["edition"]


def attempts_in(entries: Iterable[Json]) -> Counter[Edition]:
    """How many of the plan's each has used. A refusal that would only repeat uses all that were left."""
    used = Counter[Edition]()
    for entry in (each for each in entries if each["kind"] == "lost"):
        used[edition_in(entry)] = entry.get("attempts", used[edition_in(entry)] + 1)
    return used


def read_scoring(entries: list[Json], plan: Plan, names: Iterable[str]) -> tuple[Scoring, list[tuple[Json, bool]]]:
    """Of the scorers `names`. With it, each call that outcomes count, and whether its edition gave the value."""
    scoring, counted = Scoring(), dict[Edition, bool]()
    scores = {edition_in(each): each for each in reversed(entries) if each["kind"] == "score"}  # no run writes a second
    last = {edition_in(each): each for each in entries if each["kind"] in ("lost", "crash")}
    spent = {edition for edition, used in attempts_in(entries).items() if used >= plan.attempts} - scores.keys()
    for name in names:
        registered = [(name, each.edition) for each in plan.editions_of(name)]
        now = (name, plan.scorers[name].edition) if name in plan.scorers else None
        ranks: dict[Edition, float] = {now: inf} if now else {}
        ranks |= {edition: rank for rank, edition in enumerate(registered)}
        own = [Given(rank, each, each == now, _values(scores[each])) for each, rank in ranks.items() if each in scores]
        scoring.given += own
        first = min((each.rank for each in own if each.values), default=inf)
        counted |= {each: rank == first for rank, each in enumerate(registered) if rank <= first}
        if now in spent:
            scoring.failures += (f"the scorer '{name}': {last[now]['reason']}",)
        elif now and now not in scores:
            scoring.due += (name,)
            scoring.is_settled &= not registered or any(each in scores or each in spent for each in registered)
            _note_last_attempt(scoring, name, last.get(now, {}))
    scoring.given.sort()
    calls = [each for each in entries if each["kind"] == "call"]
    late = (reply_from_json(each["reply"]) for each in calls if edition_in(each) not in counted)
    scoring.late_usage = sum(map(Usage.of, late), Usage())
    return scoring, [(each, counted[edition_in(each)]) for each in calls if edition_in(each) in counted]


def standing_scorers(plan: Plan, scorings: Iterable[Scoring]) -> dict[str, FrozenScorer]:
    """Each as it was when it first gave a value, which says what its outcome means; or else as it is."""
    gave = (
        {each.edition for scoring in scorings for each in scoring.given if each.values} if plan.earlier_scorers else ()
    )
    editions = ((name, each) for name in plan.earlier_scorers for each in reversed(plan.editions_of(name)))
    return plan.scorers | {name: each for name, each in editions if (name, each.edition) in gave}


def read_comparisons(block: list[Json], plan: Plan, arm: str, ended: Set[str]) -> Scoring:
    """One arm's side of what its block's journal holds. `ended` are the block's arms whose subject has."""
    entries = [_as_seen_by(arm, each) for each in block if arm in each.get("arms", ())]
    names = [name for name, pair in plan.comparisons_of(arm) if ended >= set(pair)]
    others = [each for each in entries if each["kind"] != "call"]
    scoring, _ = read_scoring(others, plan, dict.fromkeys([*names, *(each["scorer"] for each in others)]))
    scoring.due = tuple(name for name in scoring.due if name in names)  # an amendment may have dropped this pair
    scoring.is_settled |= not scoring.due
    calls = (each for each in entries if each["kind"] == "call" and each["arms"][0] == arm)
    scoring.late_usage = sum((Usage.of(reply_from_json(each["reply"])) for each in calls), Usage())
    return scoring


def _as_seen_by(arm: str, entry: Json) -> Json:
    if entry["kind"] != "score" or "orders" not in entry:
        return entry
    name, side = entry["scorer"], entry["arms"].index(arm)
    share, (one, other) = entry["values"][name], entry["orders"]
    return entry | {"values": {name: 1 - share if side else share}, "details": (one != other, entry["lengths"][side])}


def _note_last_attempt(scoring: Scoring, name: str, entry: Mapping[str, Any]) -> None:
    if entry.get("kind") == "lost":
        scoring.loss = f"the scorer '{name}': {entry['reason']}"
    elif entry:
        scoring.crash = f"{entry['error']} (in the scorer '{name}')"


def _values(score: Json) -> dict[str, Value]:
    flaws, sound, details = score.get("flaws", {}), (None, score.get("role", "")), score.get("details")
    return {
        intern(name): Value._make((value, *flaws.get(name, sound), details)) for name, value in score["values"].items()
    }
