"""The predictions that a plan can register. Study files import this, so it loads no heavy library."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from itertools import combinations
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeGuard

from goalgraph_analysis.levels import Cells, Level, Side, arms_of, opposed_arms

Expectation = float | tuple[float, float]
ArmOrLevel = str | Mapping[str, str | float] | Level


@dataclass(frozen=True)
class Hypothesis:
    """A prediction about `metric`, an outcome of each session. Each of its sides is an arm or a level.

    Attributes:
        expect: The effect expected. Only power depends on it; each test says what form it takes.
        binary: The metric must be yes-or-no, and sessions are counted.
        paired: Arms are compared within each block.
        claims_likeness: Whatever makes the arms look alike, such as a fault in both, could pass it falsely.
        side_signs: For each side, whether its values raise the effect or lower it.
    """

    test: ClassVar[str]
    binary: ClassVar[bool] = False
    paired: ClassVar[bool] = False
    claims_likeness: ClassVar[bool] = False
    side_signs: ClassVar[tuple[int, ...]] = (1, -1)
    _side_fields: ClassVar[tuple[str, ...]]

    metric: str
    _: KW_ONLY
    expect: Expectation | None = None

    if TYPE_CHECKING:  # a field in one subclass, which a real property would shadow

        @property
        def arms(self) -> tuple[str, ...]: ...

    def __post_init__(self) -> None:
        # JSON has no tuples, and a plan read back must equal the one written.
        for name, value in list(vars(self).items()):
            object.__setattr__(self, name, _frozen(value, name in self._side_fields))
        self._check_terms()
        named = self.named
        if not (isinstance(self.metric, str) and all(isinstance(each, str | Level) for each in named)):
            raise ValueError(f"{self.label} must name its metric and its arms in quotes.")
        if len(set(named)) < len(named):
            raise ValueError(f"{self.label} compares an arm with itself. Name {len(named)} different arms.")
        if self.expect is not None:
            self._check_expect()

    @property
    def label(self) -> str:
        return f"{type(self).__name__}({self.metric!r})"

    @property
    def named(self) -> tuple[Side, ...]:
        """The arm or level on each side. As text, a level reads `effort=high`."""
        terms = [_as_named(getattr(self, name)) for name in self._side_fields]
        in_pairs = len(terms) < len(self.side_signs)
        return tuple(side for term in terms for side in (term if in_pairs else (term,)))

    @property
    def names_levels(self) -> bool:
        return any(isinstance(each, Level) for each in self.named)

    @property
    def sides(self) -> dict[str, tuple[str, ...]]:
        """Each side's name, and its arms."""
        return {str(each): arms_of(each) for each in self.named}

    @property
    def weights(self) -> tuple[float, ...]:
        """For each of `arms`, what its mean is multiplied by in a difference of means."""
        sides = zip(self.side_signs, map(arms_of, self.named), strict=True)
        return tuple(sign / len(arms) for sign, arms in sides for _ in arms)

    @property
    def signs(self) -> tuple[int, ...]:
        """For each of `arms`, whether its values raise the effect or lower it."""
        return tuple(1 if weight > 0 else -1 for weight in self.weights)

    @property
    def boundary(self) -> float:
        """How far from no effect lies the value that is tested."""
        return 0.0

    @property
    def direction(self) -> int:
        """1 if the effect is predicted to lie above that value, and -1 if below."""
        return 1

    def pairs(self) -> list[tuple[str, str]]:
        """The arms that it sets against each other. For a main effect, they are alike in the other factors."""
        return [pair for sides in combinations(self.named, 2) for pair in opposed_arms(*sides)]

    def among(self, cells: Cells) -> Self:
        """Bind each level to its arms. A level that is bound already keeps them.

        Args:
            cells: For each arm that is a combination of factors, its level of each.

        Returns:
            The hypothesis, whose `arms` lists every arm of every side.
        """
        if not self.names_levels:
            return self
        try:
            bound = replace(self, **{name: _bound(_as_named(getattr(self, name)), cells) for name in self._side_fields})
        except ValueError as error:
            raise ValueError(f"{self.label} names {error}") from None
        for first, second in combinations(bound.named, 2):
            if shared := [arm for arm in arms_of(first) if arm in arms_of(second)]:
                raise ValueError(
                    f"In {self.label}, {first} and {second} both include the arm '{shared[0]}'. "
                    "Name sides that share no arm, such as two levels of one factor."
                )
        return bound

    def as_json(self) -> dict[str, Any]:
        terms = {each.name: _as_json(_as_named(getattr(self, each.name))) for each in fields(self)}
        terms["expect"] = terms.pop("expect")
        # An option that is not given is left out, so that a new one changes no stored plan's fingerprint.
        return {"test": self.test, **{name: value for name, value in terms.items() if value is not None}}

    def _check_terms(self) -> None:
        """Whatever must hold before the sides can be read."""

    def _check_expect(self) -> None:
        sizes = self.expect if _is_pair_of_numbers(self.expect) else (self.expect,)
        if not all(_is_number(size) and size > 0 for size in sizes):
            raise self._bad_expect("(effect, standard deviation) or an effect in standard deviations, all above 0")

    def _bad_expect(self, form: str) -> ValueError:
        return ValueError(f"In {self.label}, expect is {form}, not {self.expect!r}.")

    def _check_pair(self, name: str) -> None:
        value = _as_named(getattr(self, name))
        if not (isinstance(value, tuple) and len(value) == 2):
            raise ValueError(f'In {self.label}, {name} is a pair of arms, such as ("a", "b"), not {value!r}.')

    def _check_choice(self, name: str, *choices: str) -> None:
        if (value := getattr(self, name)) not in choices:
            raise ValueError(f"In {self.label}, {name} is one of {', '.join(map(repr, choices))}, not {value!r}.")

    def _check_margin(self, within: object, ends: object) -> None:
        if not (_is_number(within) and within > 0):
            raise ValueError(f"In {self.label}, within is a number above 0 in the metric's units, not {within!r}.")
        self._check_range(ends)

    def _check_range(self, ends: object) -> None:
        if ends is not None and not (_is_pair_of_numbers(ends) and ends[0] < ends[1]):
            raise ValueError(f"In {self.label}, range is (least, greatest), such as (0, 10), not {ends!r}.")


class _WithArms(Hypothesis):
    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(arm for side in self.named for arm in arms_of(side))


@dataclass(frozen=True, kw_only=True)
class Directional(_WithArms):
    """Predicts that the metric is larger in arm `higher` than in arm `lower`."""

    _side_fields = ("higher", "lower")

    higher: ArmOrLevel
    lower: ArmOrLevel


class _OfRates(Directional):
    binary = True

    def _check_expect(self) -> None:
        rates = _is_pair_of_numbers(self.expect) and 0 <= self.expect[1] < self.expect[0] <= 1
        if not (rates or (_is_number(self.expect) and 0 < self.expect <= 1)):
            raise self._bad_expect("the higher arm's rate and the lower's, such as (0.45, 0.05), or their difference")


class Fisher(_OfRates):
    """Fisher's exact test of a yes-or-no outcome. The effect is the difference in rates.

    Where the arms meet the same items, McNemar's test decides.

    Args:
        metric: The yes-or-no outcome.
        higher: The arm predicted to be higher.
        lower: The arm predicted to be lower.
        expect: For power only: the two rates, higher first, or only their difference.
    """

    test = "fisher"


class McNemar(_OfRates):
    """McNemar's exact test of a yes-or-no outcome, paired by block. The effect is the difference in rates.

    Args:
        metric: The yes-or-no outcome.
        higher: The arm predicted to be higher.
        lower: The arm predicted to be lower.
        expect: For power only: the two rates, higher first, or only their difference.
    """

    test = "mcnemar"
    paired = True


class MannWhitney(Directional):
    """Compares the ranks of a numeric outcome. The effect is the probability of superiority.

    The Mann-Whitney test is reported. The verdict comes from a test that also holds when the arms differ in spread.

    Args:
        metric: The numeric outcome.
        higher: The arm predicted to be higher.
        lower: The arm predicted to be lower.
        expect: For power only: the chance that a value of `higher` exceeds one of `lower`, between 0.5 and 1.
    """

    test = "mann_whitney"

    def _check_expect(self) -> None:
        if not (_is_number(self.expect) and 0.5 < self.expect < 1):
            raise self._bad_expect("the chance that the higher arm beats the lower, above 0.5 and below 1")


class SignFlip(Directional):
    """The sign-flip test of a numeric outcome, paired by block. The effect is the mean difference.

    Args:
        metric: The numeric outcome.
        higher: The arm predicted to be higher.
        lower: The arm predicted to be lower.
        expect: For power only: (mean difference, standard deviation of the differences), or their ratio.
    """

    test = "sign_flip"
    paired = True


@dataclass(frozen=True, kw_only=True)
class Difference(Directional):
    """Predicts that the mean over items is larger on one side. It is paired, and allows for clusters.

    The test flips the signs of clusters' total differences (Canay, Romano and Shaikh, 2017).

    Args:
        metric: The outcome, numeric or yes-or-no.
        higher: The arm, or the level such as `{"effort": "high"}`, predicted to be higher.
        lower: The arm or level predicted to be lower.
        repeats: How an item's k repeats count: by their `"mean"`, or by whether `"any"` succeeds (pass@k) or
            `"all"` do (pass^k).
        range: The least and greatest value that the metric can take, which bounds what a small sample may have missed.
        expect: For power only: a difference in rates, or (mean difference, standard deviation of the differences).
    """

    test = "difference"
    paired = True

    repeats: Literal["mean", "any", "all"] = "mean"
    range: tuple[float, float] | None = None

    def _check_terms(self) -> None:
        self._check_range(self.range)
        self._check_choice("repeats", "mean", "any", "all")

    def _check_expect(self) -> None:
        of_means = _is_pair_of_numbers(self.expect) and min(self.expect) > 0
        if not (of_means or (_is_number(self.expect) and 0 < self.expect <= 1)):
            raise self._bad_expect("a difference in rates, or (difference, standard deviation of differences), above 0")


@dataclass(frozen=True, kw_only=True)
class NonInferior(_WithArms):
    """Predicts that `new` is no worse than `old` by `within`. The effect is the mean of new minus old.

    Single yes-or-no pairs have Tango's score test (1998). Others have a test that allows for unseen worst cases.

    Args:
        metric: The outcome, numeric or yes-or-no.
        new: The arm or level that is to stand in.
        old: The arm or level that it would replace.
        within: The margin, above 0, in the metric's own units.
        better: Whether `"higher"` or `"lower"` values are better.
        range: The least and greatest value that the metric can take. Needed unless it is yes-or-no.
        expect: For power only: (true mean of new minus old, standard deviation of the differences).
    """

    test = "non_inferior"
    paired = True
    claims_likeness = True
    _side_fields = ("new", "old")

    new: ArmOrLevel
    old: ArmOrLevel
    within: float
    better: Literal["higher", "lower"] = "higher"
    range: tuple[float, float] | None = None

    @property
    def boundary(self) -> float:
        return -self.direction * self.within

    @property
    def direction(self) -> int:
        return 1 if self.better == "higher" else -1

    def _check_terms(self) -> None:
        self._check_margin(self.within, self.range)
        self._check_choice("better", "higher", "lower")

    def _check_expect(self) -> None:
        expect = self.expect
        if not (_is_pair_of_numbers(expect) and self.direction * expect[0] > -self.within and expect[1] > 0):
            raise self._bad_expect(
                "(a difference better than the margin, a standard deviation above 0), such as (0, 0.4)"
            )


class _ArmsOfLevels(tuple[str, ...]):
    """What `Equivalence.arms` holds once its levels are bound: every arm, and the two sides that were `named`."""

    named: tuple[Side, ...]


@dataclass(frozen=True, kw_only=True)
class Equivalence(Hypothesis):
    """Predicts that two arms' means differ by less than `within`, in the metric's own units.

    Two one-sided tests (TOST): t tests, or for a yes-or-no outcome score tests.

    Args:
        metric: The outcome, numeric or yes-or-no.
        arms: The two arms, or levels.
        within: The margin, above 0.
        range: The least and greatest value that the metric can take, which bounds how bad a rare session can be.
        expect: For power only: (true difference, standard deviation within an arm).
    """

    test = "equivalence"
    claims_likeness = True
    _side_fields = ("arms",)

    arms: tuple[Any, ...]
    within: float
    range: tuple[float, float] | None = None

    def among(self, cells: Cells) -> Self:
        if not self.names_levels:
            return self
        named = super().among(cells).named
        arms = _ArmsOfLevels(arm for side in named for arm in arms_of(side))
        arms.named = named
        return replace(self, arms=arms)

    def _check_terms(self) -> None:
        self._check_pair("arms")
        self._check_margin(self.within, self.range)

    def _check_expect(self) -> None:
        if not (_is_pair_of_numbers(self.expect) and abs(self.expect[0]) < self.within and self.expect[1] > 0):
            raise self._bad_expect("(a difference inside the margin, a standard deviation above 0), such as (0, 1.5)")


@dataclass(frozen=True, kw_only=True)
class Interaction(_WithArms):
    """With `larger=(a, b)` and `smaller=(c, d)`, predicts that the difference in means a - b exceeds c - d.

    Args:
        metric: The outcome, numeric or yes-or-no.
        larger: The two arms whose difference is predicted to be the larger.
        smaller: Two other arms, whose difference is predicted to be the smaller.
        expect: For power only: (by how much, standard deviation within an arm), or their ratio.
    """

    test = "interaction"
    side_signs = (1, -1, -1, 1)
    _side_fields = ("larger", "smaller")

    larger: tuple[ArmOrLevel, ArmOrLevel]
    smaller: tuple[ArmOrLevel, ArmOrLevel]

    def _check_terms(self) -> None:
        self._check_pair("larger")
        self._check_pair("smaller")


def hypothesis_class(test: str) -> type[Any]:
    classes = (Fisher, MannWhitney, McNemar, SignFlip, Equivalence, Interaction, Difference, NonInferior)
    kinds = {kind.test: kind for kind in classes}
    if not isinstance(test, str) or test not in kinds:
        raise ValueError(f"There is no test called {test!r}. The tests are {', '.join(kinds)}.")
    return kinds[test]


def hypothesis_from_json(terms: Mapping[str, Any]) -> Hypothesis:
    """The inverse of `as_json`."""
    kind = hypothesis_class(terms.get("test", ""))
    try:
        hypothesis: Hypothesis = kind(**{name: value for name, value in terms.items() if name != "test"})
    except TypeError as error:
        raise ValueError(f"Cannot read the hypothesis {dict(terms)}: {error}") from None
    return hypothesis


def _frozen(term: Any, names_sides: bool) -> Any:
    if isinstance(term, list | tuple) and not isinstance(term, _ArmsOfLevels):
        return tuple(_frozen(each, names_sides) for each in term)
    return Level.of(term) if names_sides and isinstance(term, Mapping) else term


def _as_named(term: Any) -> Any:
    return term.named if isinstance(term, _ArmsOfLevels) else term


def _bound(term: Any, cells: Cells) -> Any:
    if isinstance(term, tuple):
        return tuple(_bound(each, cells) for each in term)
    return term.among(cells) if isinstance(term, Level) and not term.cells else term


def _as_json(term: Any) -> Any:
    if isinstance(term, tuple):
        return list(map(_as_json, term))
    return dict(term.given) if isinstance(term, Level) else term


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


def _is_pair_of_numbers(value: object) -> TypeGuard[tuple[float, float]]:
    return isinstance(value, tuple) and len(value) == 2 and all(map(_is_number, value))
