"""What a session's scorers gave it, by the editions that were registered and by any that came once there were data."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from sys import intern
from typing import Any, Literal, NamedTuple

from goalgraph.plan.plan import Plan
from goalgraph.runtime.journal import reply_from_json
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json, Reply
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


@dataclass(slots=True)
class Scoring:
    """
    Attributes:
        first: By outcome, the values of the scorers as they were registered.
        late: Those of scorers that were added or changed once there were data.
        is_settled: Each registered scorer, or what replaced it, has given a value or used all of its attempts.
        due: The scorers that a run should still call.
        failures: Why the last attempt of each that was lost for good failed.
        loss: Why one that is due was lost, the last time.
        crash: The exception that one that is due raised, the last time.
        late_usage: What later editions used beside the registered ones. No outcome counts it, so none changes.
    """

    first: dict[str, Value] = field(default_factory=dict)
    late: dict[str, Value] = field(default_factory=dict)
    is_settled: bool = True
    due: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    loss: str | None = None
    crash: str | None = None
    late_usage: Usage = field(default_factory=Usage)

    def values(self, mended: Set[str]) -> dict[str, Value]:
        """A later edition stands in for a registered one, unless the outcome is among those `mended`."""
        if not self.late:
            return self.first
        late = {amended(name) if name in mended else name: each for name, each in self.late.items()}
        return self.first | {name: each for name, each in late.items() if name not in self.first}

    def changed(self) -> set[str]:
        """The outcomes on which the editions disagree."""
        return {name for name, each in self.late.items() if name in self.first and self.first[name][:2] != each[:2]}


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


def read_scoring(entries: list[Json], plan: Plan, names: Iterable[str]) -> tuple[Scoring, list[tuple[str, Reply]]]:
    """Of the scorers with these `names`. With it, each reply that counts in outcomes, and its role."""
    scoring, replies = Scoring(), []
    scores = {edition_in(each): each for each in entries if each["kind"] == "score"}
    last = {edition_in(each): each for each in entries if each["kind"] in ("lost", "crash")}
    spent = {edition for edition, used in attempts_in(entries).items() if used >= plan.attempts} - scores.keys()
    for name in names:
        first, now = ((name, each) for each in plan.editions_of(name))
        for edition, values in {now: scoring.late, first: scoring.first}.items():
            values.update(_values(scores[edition]) if edition in scores else {})
        is_open = {each: bool(each[1]) and each not in scores and each not in spent for each in (first, now)}
        scoring.is_settled &= not (is_open[first] and is_open[now])
        if now in spent:
            scoring.failures += (f"the scorer '{name}': {last[now]['reason']}",)
        elif is_open[now]:
            scoring.due += (name,)
            _note_last_attempt(scoring, name, last.get(now, {}))
    for entry in (each for each in entries if each["kind"] == "call"):
        reply, role = reply_from_json(entry["reply"]), entry["asked"]["role"]
        first = entry["scorer"], plan.editions_of(entry["scorer"])[0]
        if first[1] and (first == edition_in(entry) or first not in scores):
            replies.append((role, reply))
        else:
            scoring.late_usage += Usage.of(reply)
    return scoring, replies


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
