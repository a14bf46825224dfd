"""A hypothesis's path through the planned looks, against its boundaries. Each look is a row."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from goalgraph_analysis.design import Design
from goalgraph_analysis.looks import boundaries_of
from goalgraph_analysis.report.panel import (
    BOUNDS,
    FAINT,
    INK,
    LINE_HEIGHT,
    POINT,
    SOFT,
    Panel,
    band,
    dots,
    line,
    svg,
    text,
    text_width,
)
from goalgraph_analysis.report.plots import caption_lines, end_of
from goalgraph_analysis.report.wording import claim
from goalgraph_analysis.results import Path, Step
from goalgraph_analysis.stats.boundaries import Boundaries

_TOP, _ROW, _FEWEST_ROWS = 4, 15, 6  # heights, in points, and the rows' worth that few looks still take
_FARTHEST = 8.0  # a z beyond it is drawn at the edge
_APART = 0.1  # a score this far from z is drawn too


def look_plot(design: Design, path: Path) -> str:
    """The test's own p, as z, at each look that was tested."""
    bounds, tested = boundaries_of(design, path.hypothesis), [each for each in path.steps if each.z is not None]
    labels = [f"look {look}, {share:.0%}" for look, share in enumerate(design.looks, 1)]
    reach = 0.8 + min(_FARTHEST, max([*bounds.critical, *(abs(each.z or 0) for each in tested)]))
    low = -reach if bounds.sides == 2 else max(-reach, min([0, *(each.z or 0 for each in tested)]) - 0.8)
    row = _ROW * max(1, _FEWEST_ROWS / len(labels))
    title = caption_lines(claim(path.hypothesis))
    top = _TOP + LINE_HEIGHT * (len(title) + 1) + 2
    panel = Panel(10 + max(map(text_width, labels)), top, top + row * len(labels), low, reach)
    heights = [top + row * (place + 0.5) for place in range(len(labels))]
    scored = [each for each in tested if each.score is not None and abs(each.score - (each.z or 0)) > _APART]
    key = caption_lines(_caption(design, bounds, bool(scored)))
    elements = [
        text(2, _TOP + 8, title, INK),
        *(panel.label(y, [name]) for y, name in zip(heights, labels, strict=True)),
        *_regions(panel, bounds, heights, row),
        dots([(panel.x(each.score or 0), heights[each.look - 1]) for each in scored], POINT, 3.5),
        *_path(panel, tested, heights),
        panel.axis(panel.round_ticks([1, 2, 5], whole=True), key),
    ]
    return svg(end_of(panel, key), elements)


def _caption(design: Design, bounds: Boundaries, has_scores: bool) -> str:
    holm = ", before Holm's adjustment" * (len(design.hypotheses) > 1)
    futile = "; futile in the shade" * (bounds.sides == 2) + ", by the plain score (small dots)" * has_scores
    return f"the test's p, as z: significant past a bar{holm}{futile}"


def _regions(panel: Panel, bounds: Boundaries, heights: Sequence[float], row: float) -> Iterator[str]:
    yield line(panel.x(0), panel.top, panel.x(0), panel.bottom, FAINT, 1, dashed=True)
    yield text(panel.x(panel.high), panel.top - 3, ["as predicted →"], SOFT, "end")
    if bounds.sides == 2:
        yield text(panel.left, panel.top - 3, ["← opposite"], SOFT)
    for look, (y, critical) in enumerate(zip(heights, bounds.critical, strict=True), 1):
        if wedge := bounds.futile_between(look):
            yield band(panel.x(wedge.low), panel.x(wedge.high), y - row / 2, y + row / 2)
        for x in map(panel.x, (critical, -critical)[: bounds.sides]):
            yield line(x, y - row / 2, x, y + row / 2, BOUNDS, 1.5)


def _path(panel: Panel, steps: Sequence[Step], heights: Sequence[float]) -> Iterator[str]:
    places = [(panel.x(each.z or 0), heights[each.look - 1]) for each in steps]
    yield from (line(*start, *end, INK, 1.2) for start, end in pairwise(places))
    yield dots(places, INK, 5.5)
