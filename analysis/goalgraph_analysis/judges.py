"""What labels show of a judge, and the test that decides where there are any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis, MannWhitney
from goalgraph_analysis.ranges import Scale
from goalgraph_analysis.results import Agreement, Comparison, Interval
from goalgraph_analysis.stats.bounded import bounded_equivalence_test, bounded_test
from goalgraph_analysis.stats.prediction_powered import Correction, Labelled, corrected_test, fit_correction
from goalgraph_analysis.stats.rates import wilson_interval
from goalgraph_analysis.stats.totals import Spread
from goalgraph_analysis.units import Floats, Metric, Sessions, Units


def agreements(design: Design, metric: Metric) -> dict[str, Agreement]:
    """For each arm that has labels."""
    found = {}
    for arm, own in metric.by_arm.items():
        labels, scores = _sample_of(own)
        if len(labels):
            agreed = int((labels == scores).sum())
            found[arm] = Agreement(
                drawn=int(own.drawn.sum()),
                labelled=len(labels),
                agreed=agreed,
                ci=wilson_interval(agreed, len(labels), 1 - design.alpha),
                too_high=int((scores > labels).sum()),
                bias=float(np.mean(scores - labels)),
            )
    return found


def _sample_of(arm: Sessions, blank: float = np.nan) -> Labelled:
    """With `blank` as the label of each that was drawn and has none."""
    labels = np.where(arm.drawn & np.isnan(arm.labels), blank, arm.labels)
    both = ~np.isnan(labels) & ~np.isnan(arm.values)
    return Labelled(labels[both], arm.values[both])


@dataclass(frozen=True)
class Corrector:
    """Of a preference's two arms only the first is labelled, since the other's share is what that leaves."""

    design: Design
    hypothesis: Hypothesis
    units: Units
    scale: Scale

    @property
    def is_needed(self) -> bool:
        """Not if some arm had no part in the draw."""
        has_labels = any(len(_sample_of(arm).labels) for arm in self._sampled)
        return has_labels and all(arm.drawn.any() for arm in self._sampled)

    @property
    def is_ready(self) -> bool:
        return all(len(_sample_of(arm).labels) for arm in self._sampled)

    @property
    def blanks(self) -> int:
        return sum(int((arm.drawn & np.isnan(arm.labels)).sum()) for arm in self._sampled) if self.is_needed else 0

    def leanings(self) -> Iterator[int]:
        """The ways to fill in the blank labels: against the effect, and for it."""
        return iter((-1, 1) if self.blanks else (0,))

    def compare(self, own: Comparison, filled: Sequence[Floats] | None = None, leaning: int = 0) -> Comparison:
        """In place of the judge's `own` result, with the same gaps `filled`; other places there are NaN."""
        found = self.difference(filled, leaning)
        if not (isinstance(self.hypothesis, MannWhitney) or self.units.passes):
            return replace(found, pairs=own.pairs, clusters=own.clusters, test="prediction_powered")
        # Labels of single sessions can correct neither ranks nor pass@k.
        p = max(own.p_of_means or own.p, found.p) if found.effect * (own.effect - own.no_effect) > 0 else 1.0
        note = "its p is never less than that of the corrected difference in means; the effect is the judge's own"
        return replace(own, p=p, p_of_means=None, note="; ".join(filter(None, [own.note, note])))

    def difference(self, filled: Sequence[Floats] | None = None, leaning: int = 0) -> Comparison:
        """The corrected difference in means."""
        hypothesis, ends = self.hypothesis, self._ends
        blanks = [ends[hypothesis.signs[place] * leaning > 0] if leaning else np.nan for place in self._places]
        fit = fit_correction(list(map(_sample_of, self._sampled, blanks)), ends)
        values = [fit.slope * arm.values + offset for arm, offset in zip(self._sampled, fit.offsets, strict=True)]
        spread = self._spread(values, filled)
        weights = [hypothesis.weights[place] * (2 if self._is_mirrored else 1) for place in self._places]
        variance, df = spread.variance + float(np.square(weights) @ fit.variances), float(fit.df)
        # That leaves out what labelled sessions share with each other and with the scores, which this has.
        whole = self._spread(list(self._with_residuals(values, blanks, fit)), filled)
        variance = max(variance, whole.variance)
        df = min(df, whole.df) if self.design.has_clusters or self.design.unit != "session" else df
        return _test(hypothesis, replace(spread, variance=variance), df, ends.high - ends.low, self.design.alpha)

    @property
    def _is_mirrored(self) -> bool:
        return self.hypothesis.metric in self.design.preferences

    @property
    def _places(self) -> range:
        """Of the arms that are labelled."""
        return range(len(self.units.arms) // (2 if self._is_mirrored else 1))

    @property
    def _sampled(self) -> list[Sessions]:
        return [self.units.arms[place] for place in self._places]

    @property
    def _ends(self) -> Interval:
        if self.scale.yes_or_no or self._is_mirrored:
            return Interval(0.0, 1.0)
        seen = np.concatenate(
            [self.scale.range, *(np.append(arm.values, _sample_of(arm).labels) for arm in self._sampled)]
        )
        return Interval(float(seen[np.isfinite(seen)].min()), float(seen[np.isfinite(seen)].max()))

    def _with_residuals(self, values: Sequence[Floats], blanks: Sequence[float], fit: Correction) -> Iterator[Floats]:
        """A labelled session carries its error for all those that it stands for."""
        for arm, own, blank in zip(self._sampled, values, blanks, strict=True):
            errors = np.where(arm.drawn & np.isnan(arm.labels), blank, arm.labels) - own
            yield own + np.nan_to_num(errors) * np.isfinite(own).sum() / np.isfinite(errors).sum()

    def _spread(self, values: list[Floats], filled: Sequence[Floats] | None) -> Spread:
        """A gap is filled with a label, not with a score, so it is not corrected."""
        if filled is not None:
            values = [np.where(np.isnan(each), own, each) for own, each in zip(values, filled, strict=False)]
        count, signs = len(values), self.hypothesis.side_signs
        units = replace(self.units, passes=None)
        if self._is_mirrored:
            units = Units(units.arms[:count], units.labels[:count], paired=True, cells=(count,))
            values, signs = [2 * each - 1 for each in values], (1,)
        sides, clusters = units.observed(values)
        starts = np.cumsum([0, *map(len, sides)]) * (not units.paired)
        return Spread.of(
            sides, signs, clusters or [start + np.arange(len(each)) for start, each in zip(starts, sides, strict=False)]
        )


def _test(hypothesis: Hypothesis, spread: Spread, df: float, span: float, alpha: float) -> Comparison:
    """A claim of likeness must also survive a few unseen units that fail wholly, which a t test does not allow for."""
    if isinstance(hypothesis, Equivalence):
        side = 1 if spread.effect >= 0 else -1
        found = corrected_test(spread.effect, spread.variance, df, side * hypothesis.within, max(0.0, 1 - 2 * alpha))
        found = replace(found, p=float(special.stdtr(df, side * (found.t or 0.0))))
        guard = bounded_equivalence_test(spread, hypothesis.within, span, alpha)
    else:
        found = corrected_test(spread.effect, spread.variance, df, hypothesis.boundary, 1 - alpha)
        guard = bounded_test(spread, hypothesis.boundary, span, 1 - alpha) if hypothesis.claims_likeness else found
    reach = span * hypothesis.side_signs.count(1)
    ci = Interval(min(found.ci.low, guard.ci.low), max(found.ci.high, guard.ci.high)).inside(Interval(-reach, reach))
    return replace(found, effect=min(reach, max(-reach, found.effect)), p=max(found.p, guard.p), ci=ci)
