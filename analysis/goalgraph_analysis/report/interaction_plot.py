"""The interaction plot: each cell's mean and interval, with a line for each level of the factor that runs across."""

import textwrap
from collections.abc import Iterator, Mapping
from itertools import pairwise

from goalgraph_analysis.report.grid import Layout, layout_of
from goalgraph_analysis.report.panel import FAINT, INK, LINE_HEIGHT, SOFT, WIDTH, Panel, line, svg, text, text_width
from goalgraph_analysis.report.plots import LARGEST, axis_span, caption_lines, end_of
from goalgraph_analysis.report.wording import confidence, printable, stopped_sooner
from goalgraph_analysis.results import Analysis, Sample

_COLOURS = ("#2a6fbb", "#d1600a", "#00866b", "#9a4fb0", "#7a6a00", "#1c2430")
# Shapes too tell the levels apart, in print and to the colour-blind. Each is a path around the point.
_SHAPES = (
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "m-2.7-2.7h5.4v5.4h-5.4z",
    "m0-3.6l3.4 6h-6.8z",
    "m0-3.7l3.7 3.7l-3.7 3.7l-3.7-3.7z",
    "m0 3.6l3.4-6h-6.8z",
    "m-1-3.4h2v2.4h2.4v2h-2.4v2.4h-2v-2.4h-2.4v-2h2.4z",
)
_ALARM = "#b3261e"
_STEP, _PADDING, _GAP = 8, 22, 6  # in points: between a row's cells, around them, and between groups of rows
_LABEL = 24  # characters


def interaction_plot(analysis: Analysis, outcome: str) -> str:
    """Parallel lines mean that the factors do not interact. A dead cell has no point, and no line reaches it."""
    layout, samples, dead = layout_of(analysis), analysis.outcomes[outcome], analysis.dead_arms
    legend, top = _legend(layout)
    names = [*(levels[-1] for levels in layout.rows), *layout.beside]
    left = max(45, 10 + max(text_width(each) for name in names for each in _label(name)))
    drawn = {arm: each for arm, each in samples.items() if arm not in dead and _is_drawable(each)}
    low, high = axis_span([value for each in drawn.values() for value in _extent(each)])
    labels, places, bottom = _rows(layout, Panel(left, top, top, low, high))
    panel = Panel(left, top, bottom, low, high)
    ticks = panel.round_ticks([1, 2, 5])
    rules = [line(panel.x(value), top + LINE_HEIGHT, panel.x(value), bottom, "#eceef1", 0.6) for value in ticks]
    uneven = "; arms that stopped sooner have fewer blocks" * bool(stopped_sooner(analysis))
    key = caption_lines(f"mean {outcome}, with its {confidence(analysis)} interval{uneven}")
    marks = [*_lines(panel, layout, drawn, places), *_points(panel, layout, drawn, places)]
    absent = [
        text(panel.left + 3, y + 3, ["DEAD" if arm in dead else "no mean"], _ALARM if arm in dead else SOFT)
        for arm, y in places.items()
        if arm not in drawn
    ]
    return svg(end_of(panel, key), [legend, *rules, *labels, *marks, *absent, panel.axis(ticks, key)])


def _rows(layout: Layout, panel: Panel) -> tuple[list[str], dict[str, float], float]:
    """Their labels, each arm's height, and where they end. Rows that differ only in the last factor are a group."""
    groups: dict[str, list[tuple[str, list[str | None]]]] = {}
    for levels, arms in layout.rows.items():
        fixed = ", ".join(f"{factor}={level}" for factor, level in zip(layout.down, levels[:-1], strict=False))
        title = f"{layout.down[-1]}, at {fixed}" if fixed else layout.down[-1]
        groups.setdefault(title, []).append((levels[-1], [*map(arms.get, layout.columns)]))
    for other in layout.beside:
        groups.setdefault("other arms", []).append((other, [other]))
    places: dict[str, float] = {}
    labels, y = [], panel.top
    for title, rows in groups.items():
        if y > panel.top:
            labels.append(line(2, y + 2, WIDTH - 10, y + 2, FAINT, 0.4))
            y += _GAP
        labels.append(text(2, y + 8, caption_lines(title), SOFT))
        y += LINE_HEIGHT * len(caption_lines(title))
        for name, cells in rows:
            height = _PADDING + max(_STEP * (len(cells) - 1), LINE_HEIGHT * (len(_label(name)) - 1))
            labels.append(panel.label(y + height / 2, _label(name)))
            first = y + (height - _STEP * (len(cells) - 1)) / 2
            places |= {arm: first + _STEP * place for place, arm in enumerate(cells) if arm}
            y += height
    return labels, places, y


def _is_drawable(sample: Sample) -> bool:
    return sample.mean is not None and abs(sample.mean) <= LARGEST


def _extent(sample: Sample) -> list[float]:
    return [value for value in (sample.mean, *(sample.ci or ())) if value is not None and abs(value) <= LARGEST]


def _label(name: str) -> list[str]:
    """It may break after a slash."""
    lines = textwrap.wrap(printable(name).replace("/", "/ "), _LABEL, max_lines=4, placeholder="…")
    return [each.replace("/ ", "/") for each in lines] or [""]


def _legend(layout: Layout) -> tuple[str, float]:
    """With the height that it takes."""
    if layout.across is None:
        return "", 4
    name = textwrap.shorten(printable(layout.across), 50, placeholder="…") + ":"
    elements, x, y = [text(2, 11, [name], SOFT)], 8 + text_width(name), 11.0
    for place, level in enumerate(layout.columns):
        lines = caption_lines(level)
        width = 18 + max(map(text_width, lines))
        if x + width > WIDTH and x > 2:
            x, y = 2, y + LINE_HEIGHT + 1
        elements += [_mark(x + 4, y - 3, place), text(x + 11, y, lines, INK)]
        x, y = x + width, y + LINE_HEIGHT * (len(lines) - 1)
    return "".join(elements), y + 7


def _mark(x: float, y: float, place: int) -> str:
    return f'<path d="M{x:.1f} {y:.1f}{_SHAPES[place]}" fill="{_COLOURS[place]}"/>'


def _lines(panel: Panel, layout: Layout, drawn: Mapping[str, Sample], places: Mapping[str, float]) -> Iterator[str]:
    for (levels, arms), (next_levels, next_arms) in pairwise(layout.rows.items() if layout.across else ()):
        for place, column in enumerate(layout.columns):
            ends = [each.get(column) for each in (arms, next_arms)]
            if levels[:-1] == next_levels[:-1] and all(arm in drawn for arm in ends):
                (x1, y1), (x2, y2) = ((panel.x(drawn[arm].mean or 0), places[arm]) for arm in filter(None, ends))
                yield f'<g opacity=".55">{line(x1, y1, x2, y2, _COLOURS[place], 1)}</g>'


def _points(panel: Panel, layout: Layout, drawn: Mapping[str, Sample], places: Mapping[str, float]) -> Iterator[str]:
    series = {arm: layout.columns.index(column) for arms in layout.rows.values() for column, arm in arms.items()}
    for arm, sample in drawn.items():
        place, y = series.get(arm, -1), places[arm]
        if sample.ci and sample.ci.bounded:
            yield line(panel.x(sample.ci.low), y, panel.x(sample.ci.high), y, _COLOURS[place], 1.4)
        yield _mark(panel.x(sample.mean or 0), y, place)
