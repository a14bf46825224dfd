"""The report's plots, as SVG."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from goalgraph_analysis.hypotheses import Equivalence, MannWhitney
from goalgraph_analysis.report.wording import effect_name, printable
from goalgraph_analysis.results import Comparison, HypothesisResult

_POINT, _INK, _SOFT, _FAINT, _BOUNDS = "#3b6fb6", "#1c2430", "#5b6573", "#9aa3af", "#b26a00"
_WIDTH = 4.2  # inches: legible on a phone, and half of a wide page
_MAX_VECTOR_POINTS = 300
_LARGEST = 1e150  # an axis cannot be laid out around values near the largest float
STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # a dollar sign in an arm's name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": _FAINT,
    "ytick.left": False,
}


def hypothesis_plot(result: HypothesisResult, unit: str, dead: Collection[str] = ()) -> str:
    """Every unit's value in each arm, above the effect and its interval."""
    samples = {arm: sample.values for arm, sample in result.samples.items()}
    heights = [0.45 * len(samples), *([0.6] if result.comparison else [])]
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(_WIDTH, sum(heights) + 0.55 * len(heights)), layout="constrained")
        axes = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        draw_points(axes[0], result.hypothesis.metric, samples, unit, result.higher.rate, dead)
        if result.comparison:
            _draw_effect(axes[1], result, result.comparison)
        return _as_svg(figure)


def outcome_plot(
    metric: str, samples: Mapping[str, Sequence[float]], unit: str, rate: bool = False, dead: Collection[str] = ()
) -> str:
    """Every unit's value in every arm."""
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(_WIDTH, 0.6 + 0.42 * len(samples)), layout="constrained")
        draw_points(figure.subplots(), metric, samples, unit, rate, dead)
        return _as_svg(figure)


def draw_points(
    axes: Axes, metric: str, samples: Mapping[str, Sequence[float]], unit: str, rate: bool, dead: Collection[str] = ()
) -> None:
    # As an image, thousands of points weigh no more than a few.
    many = sum(map(len, samples.values())) > _MAX_VECTOR_POINTS
    size, opacity = (2, 0.35) if many else (4.5, 0.6)
    for row, every in enumerate(samples.values()):
        _draw_beyond(axes, row, every)
        if values := [value for value in every if abs(value) <= _LARGEST]:
            x, y = _stack(values) if rate else (np.sort(values), _spread(values))
            axes.plot(x, row + y, "o", color=_POINT, alpha=opacity, ms=size, mew=0, rasterized=many)
        if values and len(values) == len(every):
            axes.vlines(
                float(np.mean(values)), row - 0.4, row + 0.4, color=_INK, linewidth=1.2, zorder=3 if many else 1
            )
    labels = [
        textwrap.fill(printable(arm), 30, max_lines=3, placeholder="…") + " (DEAD)" * (arm in dead) for arm in samples
    ]
    axes.set_yticks(range(len(samples)), labels)
    axes.set_ylim(len(samples) - 0.5, -0.5)
    key = f"each {unit}'s {printable(metric)}; the bar is the mean"
    axes.set_xlabel(textwrap.fill(key, 56), loc="right", color=_SOFT)
    whole = all(float(value).is_integer() for values in samples.values() for value in values)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1))
    if rate:
        axes.set_xticks([0, 1], ["no", "yes"])
        axes.set_xlim(-0.2, 1.2)


def _draw_beyond(axes: Axes, row: int, values: Sequence[float]) -> None:
    """Values that no axis can hold are counted at its ends."""
    for edge, sign, text in ((0, -1, "← {} off the scale"), (1, 1, "{} off the scale →")):
        if count := sum(sign * value > _LARGEST for value in values):
            side = "right" if edge else "left"
            place = axes.get_yaxis_transform()
            axes.text(edge, row - 0.45, text.format(count), transform=place, color=_BOUNDS, ha=side, va="top")


def _spread(values: Sequence[float]) -> np.ndarray:
    """Offsets for the sorted values that fan close ones out, so that each can be seen."""
    if len(values) > 100:
        return np.random.default_rng(0).uniform(-0.35, 0.35, len(values))
    bins = np.floor(30 * (np.sort(values) - min(values)) / (max(values) - min(values) or 1))
    counts = np.unique(bins, return_counts=True)[1]
    gap = min(0.16, 0.75 / max(counts))
    return np.concatenate([(np.arange(count) - (count - 1) / 2) * gap for count in counts])


def _stack(values: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Yeses and noes as two blocks of points, which can be counted."""
    side = int(np.ceil(np.sqrt(len(values))))
    places = np.concatenate([np.arange(count) for _, count in sorted(Counter(values).items())])
    middle = (side - 1) / 2
    across, down = (places % side - middle) * min(0.05, 0.3 / side), (places // side - middle) * min(0.17, 0.8 / side)
    return np.sort(values) + across, -down


def _draw_effect(axes: Axes, result: HypothesisResult, comparison: Comparison) -> None:
    hypothesis, centre = result.hypothesis, comparison.no_effect
    margin = hypothesis.within if isinstance(hypothesis, Equivalence) else 0.0
    bounds = result.bounds.effect if result.bounds and result.bounds.missing else None
    shown = [comparison.effect, *(comparison.ci if comparison.ci.bounded else ()), *(bounds or ()), centre + margin]
    reach = 1.15 * min(max(abs(value - centre) for value in shown), _LARGEST) or 1.0
    if hypothesis.binary or isinstance(hypothesis, MannWhitney):
        reach = 1.03 * (1 - centre)
    axes.axvline(centre, color=_FAINT, linestyle="--", linewidth=1)
    axes.hlines(0, *np.clip(comparison.ci, centre - reach, centre + reach), color=_INK, linewidth=2)
    axes.plot(np.clip(comparison.effect, -_LARGEST, _LARGEST), 0, "o", color=_INK)
    axes.set(xlim=(centre - reach, centre + reach), ylim=(-1, 1.2))
    axes.set_yticks([0, -0.6] if bounds else [0], ["effect", "worst cases"] if bounds else ["effect"])
    axes.set_xlabel(effect_name(result) + " (the margin is shaded)" * bool(margin), loc="right", color=_SOFT)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2.5, 5, 10]))
    if bounds:
        axes.plot(np.clip(bounds, -_LARGEST, _LARGEST), [-0.6, -0.6], "|-", color=_BOUNDS, ms=5)
    if margin:
        axes.axvspan(-margin, margin, color=_POINT, alpha=0.12, linewidth=0)
    else:
        axes.text(0, 1, "← opposite", transform=axes.transAxes, color=_SOFT, va="top")
        axes.text(1, 1, "as predicted →", transform=axes.transAxes, color=_SOFT, va="top", ha="right")


def _as_svg(figure: Figure) -> str:
    buffer = io.StringIO()
    with warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", dpi=200, metadata={"Date": None})
    return buffer.getvalue()
