"""The report's plots, as SVG."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from goalgraph_analysis.design import Fisher
from goalgraph_analysis.report.terminal import printable
from goalgraph_analysis.report.wording import effect_name
from goalgraph_analysis.results import Comparison, HypothesisResult

_POINT, _INK, _FAINT = "#3b6fb6", "#1c2430", "#9aa3af"
_STYLE = {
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


def hypothesis_plot(result: HypothesisResult, unit: str) -> str:
    """Every session's value in both arms, beside the effect and its interval."""
    hypothesis = result.hypothesis
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(8, 2.1), layout="constrained")
        points, effect = figure.subplots(1, 2, width_ratios=[3, 2])
        samples = {hypothesis.higher: result.higher.values, hypothesis.lower: result.lower.values}
        _draw_points(points, hypothesis.metric, samples, unit)
        if isinstance(hypothesis, Fisher):
            points.set_xticks([0, 1], ["no", "yes"])
            points.set_xlim(-0.1, 1.1)
        if result.comparison is None:
            effect.set_axis_off()
        else:
            _draw_effect(effect, result.comparison, effect_name(hypothesis))
        return _as_svg(figure)


def outcome_plot(metric: str, samples: Mapping[str, Sequence[float]], unit: str) -> str:
    """Every session's value in every arm."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(8, 0.7 + 0.45 * len(samples)), layout="constrained")
        _draw_points(figure.subplots(), metric, samples, unit)
        return _as_svg(figure)


def _draw_points(axes: Axes, metric: str, samples: Mapping[str, Sequence[float]], unit: str) -> None:
    for row, values in enumerate(samples.values()):
        if values:
            axes.plot(sorted(values), row + _spread(values), "o", color=_POINT, alpha=0.6, ms=5, mew=0)
            axes.vlines(float(np.mean(values)), row - 0.4, row + 0.4, color=_INK, linewidth=1.5)
    labels = [textwrap.fill(printable(arm), 34, max_lines=3, placeholder="…") for arm in samples]
    axes.set_yticks(range(len(samples)), labels)
    axes.set_ylim(len(samples) - 0.5, -0.5)
    axes.set_xlabel(f"{printable(metric)} (a point a {unit}; the bar is the mean)")
    if all(value.is_integer() for values in samples.values() for value in values):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _spread(values: Sequence[float]) -> np.ndarray:
    """Offsets for the sorted values that fan equal ones out, so that each can be seen."""
    counts = [count for _, count in sorted(Counter(values).items())]
    gap = min(0.12, 0.7 / max(counts))
    return np.concatenate([(np.arange(count) - (count - 1) / 2) * gap for count in counts])


def _draw_effect(axes: Axes, comparison: Comparison, label: str) -> None:
    axes.axvline(comparison.no_effect, color=_FAINT, linestyle="--", linewidth=1)
    axes.hlines(0, *comparison.ci, color=_INK, linewidth=2)
    axes.plot(comparison.effect, 0, "o", color=_INK)
    axes.set(xlim=(2 * comparison.no_effect - 1.03, 1.03), ylim=(-1, 1), yticks=[], xlabel=label)
    axes.text(0.02, 0.95, "← opposite", transform=axes.transAxes, color="#5b6573", va="top")
    axes.text(0.98, 0.95, "as predicted →", transform=axes.transAxes, color="#5b6573", va="top", ha="right")


def _as_svg(figure: Figure) -> str:
    buffer = io.StringIO()
    with warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
