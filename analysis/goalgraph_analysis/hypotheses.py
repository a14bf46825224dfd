"""The predictions that a plan can register. Study files import this, so it loads no heavy library."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar, TypeGuard

Expectation = float | tuple[float, float]


@dataclass(frozen=True)
class Hypothesis:
    """A prediction about `metric`, an outcome of each session.

    Attributes:
        expect: The effect expected. Only power depends on it; each test says what form it takes.
        binary: The metric must be yes-or-no.
        paired: Arms are compared within each block.
    """

    test: ClassVar[str]
    binary: ClassVar[bool] = False
    paired: ClassVar[bool] = False

    metric: str
    _: KW_ONLY
    expect: Expectation | None = None

    if TYPE_CHECKING:  # a field in one subclass, which a real property would shadow

        @property
        def arms(self) -> tuple[str, ...]: ...

    def __post_init__(self) -> None:
        # JSON has no tuples, and a plan read back must equal the one written.
        for name, value in list(vars(self).items()):
            if isinstance(value, list):
                object.__setattr__(self, name, tuple(value))
        self._check_terms()
        if not all(isinstance(name, str) for name in (self.metric, *self.arms)):
            raise ValueError(f"{self.label} must name its metric and its arms in quotes.")
        if len(set(self.arms)) < len(self.arms):
            raise ValueError(f"{self.label} compares an arm with itself. Name {len(self.arms)} different arms.")
        if self.expect is not None:
            self._check_expect()

    @property
    def label(self) -> str:
        return f"{type(self).__name__}({self.metric!r})"

    @property
    def signs(self) -> tuple[int, ...]:
        """For each of `arms`, whether its values raise the effect or lower it."""
        return (1, -1)

    def as_json(self) -> dict[str, Any]:
        terms = {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}
        terms["expect"] = terms.pop("expect")
        # An option that is not given is left out, so that a new one changes no stored plan's fingerprint.
        return {"test": self.test, **{name: value for name, value in terms.items() if value is not None}}

    def _check_terms(self) -> None:
        """Whatever must hold before `arms` can be read."""

    def _check_expect(self) -> None:
        sizes = self.expect if _is_pair_of_numbers(self.expect) else (self.expect,)
        if not all(_is_number(size) and size > 0 for size in sizes):
            raise self._bad_expect("(effect, standard deviation) or an effect in standard deviations, all above 0")

    def _bad_expect(self, form: str) -> ValueError:
        return ValueError(f"In {self.label}, expect is {form}, not {self.expect!r}.")

    def _check_pair(self, name: str) -> None:
        value = getattr(self, name)
        if not (isinstance(value, tuple) and len(value) == 2):
            raise ValueError(f'In {self.label}, {name} is a pair of arms, such as ("a", "b"), not {value!r}.')


@dataclass(frozen=True, kw_only=True)
class Directional(Hypothesis):
    """Predicts that the metric is larger in arm `higher` than in arm `lower`."""

    higher: str
    lower: str

    @property
    def arms(self) -> tuple[str, ...]:
        return self.higher, self.lower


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
class Equivalence(Hypothesis):
    """Predicts that two arms' means differ by less than `within`, in the metric's own units.

    Two one-sided tests (TOST): t tests, or for a yes-or-no outcome score tests.

    Args:
        metric: The outcome, numeric or yes-or-no.
        arms: The two arms.
        within: The margin, above 0.
        range: The least and greatest value that the metric can take, which bounds how bad a rare session can be.
        expect: For power only: (true difference, standard deviation within an arm).
    """

    test = "equivalence"

    arms: tuple[str, str]
    within: float
    range: tuple[float, float] | None = None

    def _check_terms(self) -> None:
        self._check_pair("arms")
        if not (_is_number(self.within) and self.within > 0):
            raise ValueError(f"In {self.label}, within is a number above 0 in the metric's units, not {self.within!r}.")
        if self.range is not None and not (_is_pair_of_numbers(self.range) and self.range[0] < self.range[1]):
            raise ValueError(f"In {self.label}, range is (least, greatest), such as (0, 10), not {self.range!r}.")

    def _check_expect(self) -> None:
        if not (_is_pair_of_numbers(self.expect) and abs(self.expect[0]) < self.within and self.expect[1] > 0):
            raise self._bad_expect("(a difference inside the margin, a standard deviation above 0), such as (0, 1.5)")


@dataclass(frozen=True, kw_only=True)
class Interaction(Hypothesis):
    """With `larger=(a, b)` and `smaller=(c, d)`, predicts that the difference in means a - b exceeds c - d.

    Args:
        metric: The outcome, numeric or yes-or-no.
        larger: The two arms whose difference is predicted to be the larger.
        smaller: Two other arms, whose difference is predicted to be the smaller.
        expect: For power only: (by how much, standard deviation within an arm), or their ratio.
    """

    test = "interaction"

    larger: tuple[str, str]
    smaller: tuple[str, str]

    @property
    def arms(self) -> tuple[str, ...]:
        return *self.larger, *self.smaller

    @property
    def signs(self) -> tuple[int, ...]:
        return (1, -1, -1, 1)

    def _check_terms(self) -> None:
        self._check_pair("larger")
        self._check_pair("smaller")


def hypothesis_class(test: str) -> type[Any]:
    kinds = {kind.test: kind for kind in (Fisher, MannWhitney, McNemar, SignFlip, Equivalence, Interaction)}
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


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


def _is_pair_of_numbers(value: object) -> TypeGuard[tuple[float, float]]:
    return isinstance(value, tuple) and len(value) == 2 and all(map(_is_number, value))
