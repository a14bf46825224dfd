"""The report's plots, written as SVG. A plotting library would take longer than all the rest of a short run."""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from goalgraph_analysis.hypotheses import Difference, Equivalence, MannWhitney, NonInferior
from goalgraph_analysis.report.panel import (
    BOUNDS,
    FAINT,
    INK,
    LINE_HEIGHT,
    POINT,
    SOFT,
    WIDTH,
    Panel,
    band,
    cloud,
    dots,
    line,
    svg,
    text,
    text_width,
)
from goalgraph_analysis.report.wording import counted, effect_name, number, printable
from goalgraph_analysis.results import Comparison, HypothesisResult

_TOP, _ROW, _EFFECT, _AXIS = 4, 35, 46, 24  # heights, in points
_WORST_CASES = "with gaps"
_OF_GAPS = "; the lower bar is how far missing values could move the effect, and is not an interval"
_MAX_LARGE_DOTS = 300
_SMALLEST, LARGEST = 1e-150, 1e150  # an axis cannot be laid out near the limits of a float


def hypothesis_plot(result: HypothesisResult, unit: str, dead: Collection[str] = (), is_predicted: bool = True) -> str:
    """Every unit's value on each side, above the effect and its interval. A level is `dead` if one of its arms is."""
    samples = {side: sample.values for side, sample in result.samples.items()}
    dead = [side for side, arms in result.hypothesis.sides.items() if any(arm in dead for arm in arms)]
    beside = [_WORST_CASES if _worst_cases(result) else "effect"]
    panel = _panel_for(samples, result.higher.rate, dead, beside)
    key = caption_lines(f"each {unit}'s {_plotted(result)}; the bar is the mean")
    elements, end = [*_points(panel, samples, result.higher.rate, dead, key)], end_of(panel, key)
    if result.comparison:
        centre, reach = result.comparison.no_effect, _reach(result, result.comparison)
        panel = Panel(panel.left, end + _TOP, end + _TOP + _EFFECT, centre - reach, centre + reach)
        key = caption_lines(_effect_caption(result, result.comparison) + _OF_GAPS * bool(_worst_cases(result)))
        elements += [
            *_effect(panel, result, result.comparison, is_predicted),
            panel.axis(panel.round_ticks([1, 2.5, 5]), key),
        ]
    return svg(end_of(panel, key), elements)


def outcome_plot(
    metric: str, samples: Mapping[str, Sequence[float]], unit: str, rate: bool = False, dead: Collection[str] = ()
) -> str:
    """Every unit's value in every arm."""
    panel, key = _panel_for(samples, rate, dead), caption_lines(f"each {unit}'s {metric}; the bar is the mean")
    return svg(end_of(panel, key), _points(panel, samples, rate, dead, key))


def _panel_for(
    samples: Mapping[str, Sequence[float]], rate: bool, dead: Collection[str], beside: Sequence[str] = ()
) -> Panel:
    """With room on its left for the arms' names, and for those `beside` another panel."""
    names = [*beside, *(each for arm in samples for each in _label(arm, dead))]
    left = min(10 + max(map(text_width, names), default=0), 0.75 * WIDTH)
    values = [value for every in samples.values() for value in every if abs(value) <= LARGEST]
    low, high = (-0.2, 1.2) if rate else axis_span(values)
    return Panel(left, _TOP, _TOP + _ROW * len(samples), low, high)


def axis_span(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=0)
    size = max(abs(low), abs(high))
    pad = 0.05 * (high - low if high - low > max(1e-12 * size, _SMALLEST) else size if size > _SMALLEST else 1)
    return low - pad, high + pad


def _label(arm: str, dead: Collection[str]) -> list[str]:
    lines = textwrap.wrap(printable(arm), 30, max_lines=3, placeholder="…") or [""]
    return [*lines[:-1], lines[-1] + " (DEAD)" * (arm in dead)]


def caption_lines(words: str) -> list[str]:
    return textwrap.wrap(printable(words), 56)


def end_of(panel: Panel, caption: Sequence[str]) -> float:
    return panel.bottom + _AXIS + LINE_HEIGHT * len(caption)


def _points(
    panel: Panel, samples: Mapping[str, Sequence[float]], rate: bool, dead: Collection[str], caption: Sequence[str]
) -> Iterator[str]:
    many = sum(map(len, samples.values())) > _MAX_LARGE_DOTS
    for row, (arm, every) in enumerate(samples.items()):
        middle = panel.top + _ROW * (row + 0.5)
        yield panel.label(middle, _label(arm, dead))
        yield from _beyond(panel, middle - 0.25 * _ROW, every)
        if values := [value for value in every if abs(value) <= LARGEST]:
            x, y = _stack(values) if rate else (np.sort(values), spread(values))
            places = zip(map(panel.x, x.tolist()), (middle + _ROW * y).tolist(), strict=True)
            yield cloud(places) if many else dots(places, POINT, 4.5, 0.6)
        if values and len(values) == len(every):
            mean = panel.x(float(np.mean(values)))
            yield line(mean, middle - 0.4 * _ROW, mean, middle + 0.4 * _ROW, INK, 1.2)
    whole = all(value % 1 == 0 for values in samples.values() for value in values if abs(value) <= LARGEST)
    yield panel.axis({0: "no", 1: "yes"} if rate else panel.round_ticks([1, 2, 5], whole), caption)


def _beyond(panel: Panel, y: float, values: Sequence[float]) -> Iterator[str]:
    """Values that no axis can hold are counted at its ends."""
    if count := sum(value < -LARGEST for value in values):
        yield text(panel.left, y, [f"← {count} off the scale"], BOUNDS)
    if count := sum(value > LARGEST for value in values):
        yield text(panel.x(panel.high), y, [f"{count} off the scale →"], BOUNDS, "end")


def spread(values: Sequence[float]) -> np.ndarray:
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


def _plotted(result: HypothesisResult) -> str:
    hypothesis = result.hypothesis
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean":
        return f"{hypothesis.metric} in {hypothesis.repeats} of its repeats"
    return hypothesis.metric + ", averaged over a level's cells" * hypothesis.names_levels


def _effect_caption(result: HypothesisResult, comparison: Comparison) -> str:
    where = f" over {counted(comparison.clusters, 'cluster')}" if comparison.clusters else ""
    where += f", at an early stop (look {result.look.number})" if result.look and result.look.early else ""
    if isinstance(result.hypothesis, NonInferior):
        return f"new minus old{where}; to pass, the interval must lie in the shaded part"
    return effect_name(result) + where + " (the margin is shaded)" * bool(_margin(result))


def _margin(result: HypothesisResult) -> float:
    return result.hypothesis.within if isinstance(result.hypothesis, Equivalence | NonInferior) else 0.0


def _worst_cases(result: HypothesisResult) -> Sequence[float]:
    return result.bounds.effect if result.bounds and result.bounds.missing else ()


def _reach(result: HypothesisResult, comparison: Comparison) -> float:
    """How far the effect's axis runs on each side of no effect."""
    centre = comparison.no_effect
    if result.hypothesis.binary or isinstance(result.hypothesis, MannWhitney):
        return 1.03 * (1 - centre)
    interval = comparison.ci if comparison.ci.bounded else ()
    shown = [comparison.effect, *interval, *_worst_cases(result), centre + _margin(result)]
    farthest = min(max(abs(value - centre) for value in shown), LARGEST)
    return 1.15 * farthest if farthest > _SMALLEST else 1.0


def _effect(panel: Panel, result: HypothesisResult, comparison: Comparison, is_predicted: bool) -> Iterator[str]:
    centre, y = panel.x(comparison.no_effect), panel.top + 0.55 * _EFFECT
    if isinstance(result.hypothesis, NonInferior):
        yield from _one_sided_margin(panel, result.hypothesis)
    elif margin := _margin(result):
        yield band(panel.x(-margin), panel.x(margin), panel.top, panel.bottom)
    else:
        yield text(panel.left, panel.top + 8, ["← opposite" if is_predicted else "← first is lower"], SOFT)
        yield text(
            panel.x(panel.high), panel.top + 8, ["as predicted →" if is_predicted else "first is higher →"], SOFT, "end"
        )
    yield line(centre, panel.top + LINE_HEIGHT, centre, panel.bottom, FAINT, 1, dashed=True)
    yield line(panel.x(comparison.ci.low), y, panel.x(comparison.ci.high), y, INK, 2)
    yield dots([(panel.x(comparison.effect), y)], INK, 6) + panel.label(y, ["effect"])
    if ends := [panel.x(each) for each in _worst_cases(result)]:
        y += 0.28 * _EFFECT
        yield line(ends[0], y, ends[1], y, BOUNDS, 1.5) + panel.label(y, [_WORST_CASES])
        yield from (line(x, y - 2.5, x, y + 2.5, BOUNDS, 1) for x in ends)


def _one_sided_margin(panel: Panel, hypothesis: NonInferior) -> Iterator[str]:
    """It is named on its shaded side, which is the wider."""
    edge, is_up = panel.x(hypothesis.boundary), hypothesis.direction > 0
    left, right = (edge, panel.x(panel.high)) if is_up else (panel.left, edge)
    yield band(left, right, panel.top, panel.bottom)
    yield line(edge, panel.top, edge, panel.bottom, POINT, 1)
    name = f"margin {number(hypothesis.boundary)}".replace("-", "\N{MINUS SIGN}")
    yield text(edge + 3 * hypothesis.direction, panel.top + 8, [name], POINT, "start" if is_up else "end")
