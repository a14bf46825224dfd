"""Which rows of the grid an address asks for, and in what order."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import product
from math import inf, isnan
from types import MappingProxyType
from urllib.parse import urlencode

from goalgraph.errors import BadInputError
from goalgraph.web.studies.cases import Case, Source, Value, Words, cell, has_words
from goalgraph_analysis.floats import as_float

Row = dict[str, list[Case]]  # an item's sessions, by arm
FLAWS = MappingProxyType(
    {
        "any": "any trouble",
        "lost": "a loss",
        "crashed": "a crash",
        "cut off": "a cut-off reply",
        "refused": "a refusal",
        "missing": "no value",
    }
)
_COMPARISON = re.compile(r"(<=|>=|!=|==?|<|>)\s*(.*)")
_OPERATORS = MappingProxyType({"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt})
_UNDER_WAY = ("finished", "waiting", "begun", "spared")
_MAX_CROSSED = 30  # repeats of each arm


@dataclass(frozen=True)
class Query:
    """The grid's state, as it is in the address. What is empty has its default.

    Attributes:
        a: With `b`, the two arms that are compared.
        differ: `any`; `a` or `b`, for the arm that is higher; or `repeats`, for those of one arm.
        value: With `flaw`, `q` and `arm`, what one session of a row must have. It may begin with `=`, `<` or `!=`.
        q: Words of its transcript.
        sort: `a` or `b`, for that arm's lead; or `high:ARM` or `low:ARM`.
    """

    outcome: str = ""
    a: str = ""
    b: str = ""
    differ: str = ""
    value: str = ""
    flaw: str = ""
    arm: str = ""
    q: str = ""
    sort: str = ""

    @classmethod
    def of(cls, given: Mapping[str, str]) -> "Query":
        return cls(**{each.name: given.get(each.name, "") for each in fields(cls)})

    @property
    def words(self) -> Words:
        return tuple(sorted(set(self.q.lower().split())))

    @property
    def picks_sessions(self) -> bool:
        return bool(self.value.strip() or self.flaw or self.words)

    @cached_property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    def at(self, path: str, **changes: object) -> str:
        """An address that carries it."""
        query = urlencode({name: value for name, value in (self.given | changes).items() if value})
        return f"{path}?{query}" if query else path


class Selection:
    def __init__(self, source: Source, asked: Query) -> None:
        self.source, self.asked, self.query = source, asked, _with_defaults(asked, source)
        self.cases = source.cases(self.query.outcome)
        self.rows: list[Row] = [{} for _ in source.labels]
        for each in self.cases:
            self.rows[each.item].setdefault(each.arm, []).append(each)

    @cached_property
    def picked(self) -> set[str]:
        """The ids of the sessions that have all that was asked of one."""
        query = self.query
        cases: Iterable[Case] = self.cases if query.picks_sessions else ()
        if query.arm:
            cases = (each for each in cases if each.arm == query.arm)
        if query.flaw:
            cases = (each for each in cases if _has_flaw(each, query.flaw))
        if query.value.strip():
            holds = _condition(query.value.strip())
            cases = (each for each in cases if each.value is not None and holds(each.value))
        if words := query.words:
            found = self.source.containing(words)
            named = {item for item, label in enumerate(self.source.labels) if has_words(label, words)}
            cases = (each for each in cases if each.id in found or each.item in named)
        return {each.id for each in cases}

    @cached_property
    def items(self) -> list[int]:
        """The numbers of the rows that are shown, in order."""
        query, rows = self.query, self.rows
        items: Iterable[int] = range(len(rows))
        if query.picks_sessions:
            items = sorted({each.item for each in self.cases if each.id in self.picked})
        if query.differ:
            items = (item for item in items if self._differs(rows[item]))
        if not query.sort:
            return list(items)
        ranks = {item: self._rank(rows[item]) for item in items}
        return sorted(ranks, key=lambda item: inf if (rank := ranks[item]) is None else -rank)

    def case(self, session_id: str) -> Case | None:
        return next((each for each in self.cases if each.id == session_id), None)

    def to_read(self, item: int, arms: Sequence[str]) -> list[Case]:
        """The sessions of a row that show why it was selected: one of each of these arms, as far as it has them."""
        row = self.rows[item]
        if self.query.differ == "repeats" and len(arms) != 1:
            own = next((each for each in row.values() if _vary(each)), None)
            return self._most_unlike(own, own) if own else self.to_read(item, [*arms, ""][:1])
        sides = [row[arm] for arm in arms if arm in row] or list(row.values())[:1]
        if picked := [each for cases in (*sides, *row.values()) for each in cases if each.id in self.picked]:
            place = next((at for at, cases in enumerate(sides) if picked[0] in cases), None)
            if place is not None or not self.query.differ:
                sides[place or 0] = [each for each in picked if each.arm == picked[0].arm]
        return self._most_unlike(*sides) if len(sides) == 2 else sides[0][:1]

    def _most_unlike(self, first: list[Case], second: list[Case]) -> list[Case]:
        """In the direction that was asked for. Of pairs that are as unlike, one from a single repeat comes first."""
        query = self.query
        ahead = {"a": query.a, "b": query.b}.get(query.differ)
        sign = 1 if first[0].arm == ahead else -1 if second[0].arm == ahead else 0

        def merit(pair: tuple[Case, Case]) -> tuple[float, bool]:
            gap = _gap(pair[:1], pair[1:])
            size = _are_unlike(pair[:1], pair[1:]) if gap is None else gap * sign if sign else abs(gap)
            return size if query.differ else 0, pair[0].repeat == pair[1].repeat

        repeats = {each.repeat: each for each in second}
        pairs = [(each, repeats[each.repeat]) for each in first if each.repeat in repeats]
        pairs += product(first[:_MAX_CROSSED], second[:_MAX_CROSSED])
        return list(max((each for each in pairs if each[0] != each[1]), key=merit, default=first[:1]))

    def _differs(self, row: Row) -> bool:
        query = self.query
        if query.differ == "repeats":
            return any(map(_vary, row.values()))
        first, second = row.get(query.a, ()), row.get(query.b, ())
        if (gap := _gap(first, second)) is None:
            return query.differ == "any" and _are_unlike(first, second)
        return gap > 0 if query.differ == "a" else gap < 0 if query.differ == "b" else gap != 0

    def _rank(self, row: Row) -> float | None:
        query = self.query
        way, _, arm = query.sort.partition(":")
        rank = mean_of(row.get(arm, ())) if arm else _gap(row.get(query.a, ()), row.get(query.b, ()))
        return -rank if rank is not None and way in ("b", "low") else rank


def mean_of(cases: Sequence[Case]) -> float | None:
    """Of those that have a number."""
    total = count = 0.0
    for each in cases:
        if isinstance(each.value, int | float):
            total, count = total + as_float(each.value), count + 1
    return total / count if count and not isnan(total) else None


def _gap(first: Sequence[Case], second: Sequence[Case]) -> float | None:
    one, other = mean_of(first), mean_of(second)
    return None if one is None or other is None else 0 if one == other else round(one - other, 12)


def _are_unlike(first: Sequence[Case], second: Sequence[Case]) -> bool:
    """A session without a value disagrees with none."""
    one, other = ({each.value for each in cases} - {None} for cases in (first, second))
    return bool(one and other) and one != other


def _vary(cases: Sequence[Case]) -> bool:
    return len({each.value for each in cases} - {None}) > 1


def _has_flaw(case: Case, flaw: str) -> bool:
    found = [*case.flaws, *[case.state] * (case.state not in _UNDER_WAY)]
    if flaw == "missing":
        return case.value is None and case.state not in _UNDER_WAY[1:]
    return bool(found) if flaw == "any" else flaw in found


def _condition(text: str) -> Callable[[Value], bool]:
    sign, wanted = found.groups() if (found := _COMPARISON.fullmatch(text)) else ("", text)
    number = _as_number(wanted)
    if sign in _OPERATORS and number is not None:
        return lambda value: isinstance(value, int | float) and _OPERATORS[sign](value, number)
    # A value may itself begin with a sign, as a formula does.
    texts = {text.casefold(), (text if sign in _OPERATORS else wanted).casefold()}
    return lambda value: (value == number or cell(value).strip().casefold() in texts) != (sign == "!=")


def _as_number(text: str) -> float | None:
    try:
        return float({"yes": "1", "true": "1", "no": "0", "false": "0"}.get(text.casefold(), text))
    except ValueError:
        return None


def _with_defaults(query: Query, source: Source) -> Query:
    """An address that names what is not there is refused, rather than shown as some other view."""
    arms = source.arms
    sorts = ["a", "b", *(f"{way}:{arm}" for arm in arms for way in ("high", "low"))]
    choices = {"outcome": source.outcomes, "differ": ["any", "a", "b", "repeats"], "flaw": list(FLAWS), "sort": sorts}
    for name, known in (choices | dict.fromkeys(("a", "b", "arm"), arms)).items():
        if (given := getattr(query, name)) and given not in known:
            raise BadInputError(f"The address has {name}={given:.100}, which is not one of: {', '.join(known[:20])}.")
    a = query.a or next((each for each in (*source.compared, *arms) if each != query.b), query.b)
    b = query.b or next((each for each in (*source.compared, *arms) if each != a), "")
    return replace(query, outcome=query.outcome or source.outcomes[0], a=a, b=b)
