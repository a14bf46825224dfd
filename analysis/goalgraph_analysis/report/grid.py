"""The tables of a study with factors: its cells' means, and its main effects."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from goalgraph_analysis.featured import factors_of, featured_outcomes
from goalgraph_analysis.hypotheses import Difference
from goalgraph_analysis.report import wording
from goalgraph_analysis.report.content import Table
from goalgraph_analysis.report.wording import number
from goalgraph_analysis.results import Analysis, HypothesisResult, MainEffect, Sample

Writer = Callable[[float], str]

MAX_ACROSS = 6
_MAX_NAMED = 3
_LONGEST_LEVEL = 24  # characters


@dataclass(frozen=True)
class Layout:
    """Where each arm goes, in a table and in a plot.

    Attributes:
        down: The factors whose levels make the rows.
        across: The factor whose levels make the `columns`. Without one, there is one column, with no name.
        rows: By its level of each factor in `down`, the row's arm in each column.
        beside: The arms that are not cells.
    """

    down: list[str]
    across: str | None
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, str]]
    beside: list[str]


@dataclass(frozen=True)
class Grid:
    """One outcome's tables. `beside` has the arms that are not cells."""

    means: Table
    beside: Table
    effects: Table


def layout_of(analysis: Analysis) -> Layout:
    """Of several factors, the last that has few enough levels runs across."""
    design, factors = analysis.design, factors_of(analysis.design)
    narrow = [name for name, levels in factors.items() if 1 < len(levels) <= MAX_ACROSS]
    across = narrow[-1] if narrow and len(factors) > 1 else None
    down = [name for name in factors if name != across]
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    labels = _labels(analysis)
    for arm in filter(design.cells.get, design.arms):
        cell = {factor: labels[factor][level] for factor, level in design.cells[arm].items()}
        rows.setdefault(tuple(cell.get(name, "-") for name in down), {})[cell.get(across or "", "")] = arm
    beside = [arm for arm in design.arms if not design.cells.get(arm)]
    return Layout(down, across, list(labels[across].values()) if across else [""], rows, beside)


def _labels(analysis: Analysis) -> dict[str, dict[str, str]]:
    """By factor and level. A model's long name loses its provider, if the levels can still be told apart."""
    labels = {}
    for factor, levels in factors_of(analysis.design).items():
        is_path = {each: len(each) > _LONGEST_LEVEL and " " not in each for each in levels}
        short = {each: (is_path[each] and each.rpartition("/")[2]) or each for each in levels}
        labels[factor] = short if len(set(short.values())) == len(levels) else dict(zip(levels, levels, strict=True))
    return labels


def grids(analysis: Analysis) -> dict[str, Grid]:
    """For each featured outcome. A study without factors has none."""
    layout = layout_of(analysis)
    names = featured_outcomes(analysis.design, analysis.outcomes) if layout.rows else []
    return {name: _grid(analysis, layout, name) for name in names}


def _grid(analysis: Analysis, layout: Layout, outcome: str) -> Grid:
    samples, labels = analysis.outcomes[outcome], _labels(analysis)
    write = _writer(samples.values())
    texts = {arm: wording.described(_mean(each, write), arm, analysis) for arm, each in samples.items()}
    tops = [f"{layout.across}={level}" if layout.across else outcome for level in layout.columns]
    rows = [
        [*levels, *(texts[arms[column]] if column in arms else "-" for column in layout.columns)]
        for levels, arms in layout.rows.items()
    ]
    effects = []
    for each in (each for each in analysis.factorial if each.outcome == outcome):
        name = f"{each.factor}: {labels[each.factor][each.level]} minus {labels[each.factor][each.against]}"
        effects.append([name, *_effect(each, analysis, write)])
    return Grid(
        means=Table([*layout.down, *tops], rows),
        beside=Table(["other arm", outcome], [[arm, texts[arm]] for arm in layout.beside]),
        effects=Table(["main effect", "difference", "standing"], effects),
    )


def _writer(samples: Collection[Sample]) -> Writer:
    """Shares get a fixed number of decimals, so that they line up, unless that would hide them."""
    is_share = all(0 <= value <= 1 for each in samples for value in each.values)
    if not is_share or not (all(each.rate for each in samples) or max(each.mean or 0 for each in samples) >= 0.1):
        return number
    return "{:z.2f}".format if max(len(each.values) for each in samples) <= 100 else "{:z.3f}".format


def _mean(sample: Sample, write: Writer) -> str:
    if sample.mean is None:
        return "no mean" if sample.values else "no values"
    interval = f" [{write(sample.ci.low)}, {write(sample.ci.high)}]" if sample.ci and sample.ci.bounded else ""
    return f"{write(sample.mean)}{interval} (n={len(sample.values):,})"


def dead_cells(effect: MainEffect, analysis: Analysis) -> list[str]:
    dead = analysis.dead_arms
    return [arm for side in effect.cells for arm in side if arm in dead]


def registered_as(effect: MainEffect, analysis: Analysis) -> HypothesisResult | None:
    """The hypothesis, if any, that sets these very cells against each other."""
    sides = set(map(frozenset, effect.cells))
    for result in analysis.hypotheses:
        hypothesis = result.hypothesis
        own = set(map(frozenset, hypothesis.sides.values()))
        is_of_passes = isinstance(hypothesis, Difference) and hypothesis.repeats != "mean"
        if hypothesis.metric == effect.outcome and own == sides and not is_of_passes:
            return result
    return None


def _effect(effect: MainEffect, analysis: Analysis, write: Writer) -> list[str]:
    """Its difference and its standing."""
    so_far = " so far" * (analysis.status == "incomplete")
    if dead := dead_cells(effect, analysis):
        more = f" and {len(dead) - _MAX_NAMED} more" * (len(dead) > _MAX_NAMED)
        return ["withheld", f"it rests on {', '.join(dead[:_MAX_NAMED])}{more} (DEAD{so_far})"]
    result = registered_as(effect, analysis)
    if result and result.verdict is None:
        return ["withheld", "tested when the run ends"]
    standing = f"tested above: {wording.verdict(result)}" if result else f"descriptive{so_far}"
    if result and result.look:
        standing += f" at look {result.look.number}; this interval does not allow for looks"
    standing += "; corrected by labels, unlike the cells" * effect.corrected
    if effect.effect is None:
        return ["no values" if not effect.blocks else "not finite", standing]
    interval = f"[{write(effect.ci.low)}, {write(effect.ci.high)}]" if effect.ci else "[no interval]"
    size = f"n={effect.blocks:,}" + f" of {effect.blocks + effect.missing:,}" * bool(effect.missing)
    size += "" if effect.clusters is None else f", {wording.counted(effect.clusters, 'cluster')}"
    return [f"{'+' * (effect.effect > 0)}{write(effect.effect)} {interval} ({size})", standing]


def grid_key(analysis: Analysis) -> str:
    design = analysis.design
    return (
        f"Each cell gives the mean, its {wording.confidence(analysis)} interval and the number of {design.unit}s. "
        "An interval is rough in a small sample, and may be left out where values do not vary."
        + " Intervals allow for the items' clusters." * design.has_clusters
        + " A tripwire tripped on each cell marked DEAD, so its figures are not results." * bool(analysis.dead_arms)
    )


def effects_key(analysis: Analysis) -> str:
    design = analysis.design
    block = "item" if design.unit == "item" else "block"
    averaged = ", each averaged equally over the other factors" * (len(factors_of(design)) > 1)
    return (
        f"A main effect is a level minus its factor's first{averaged}, paired by {block}; one that lacks a cell is "
        "left out. With too few, there is no interval. A descriptive effect confirms nothing, and no interval is "
        "adjusted for their number."
    )
