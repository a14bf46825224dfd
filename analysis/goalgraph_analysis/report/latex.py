"""The report's tables as LaTeX, to `\\input` into a paper. They need no package."""

from collections.abc import Iterator, Sequence

from goalgraph_analysis.report import grid, pass_rates, stopping, tables, wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.results import Analysis

_WIDEST = 70  # characters that fit across a page of small type
_MAX_ARMS = 6
_SPELLED = str.maketrans(
    {
        **{each: "\\" + each for each in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def render_latex(report: Report) -> str:
    analysis = report.analysis
    # A table may be pasted alone, so those that hold results carry the warnings with them.
    warnings = " ".join(wording.banners(report)).replace(", listed below", "")
    evidence = [
        [wording.heading(each, report) if place == 0 else "", line]
        for each in analysis.hypotheses
        for place, line in enumerate(wording.evidence(each, analysis))
    ]
    kinds = "Holm-adjusted p values; unadjusted intervals."
    if analysis.looks:
        kinds = "Repeated p values, Holm-adjusted; each interval is at its look's nominal level."
    looks = [
        (
            f"looks at {wording.claim(each.hypothesis)}. {stopping.savings(analysis)} {stopping.KEY} {warnings}",
            stopping.look_table(analysis, each),
        )
        for each in stopping.paths(analysis)
    ]
    notes = f"{stopping.caveat(analysis)} {warnings}".strip()
    captioned = [
        (f"tests. {kinds} {warnings}", tables.verdict_table(report)),
        (f"the evidence for each test. {warnings}", Table(["hypothesis", "evidence"], evidence)),
        *looks,
        ("the judge beside the labels.", tables.agreement_table(analysis)),
        *((f"{caption} {notes}", table) for caption, table in _descriptions(analysis)),
        ("sessions, from assigned to analysed.", tables.flow_table(analysis)),
        ("declared tripwires.", tables.tripwire_table(analysis)),
        ("automatic tripwires.", tables.check_table(analysis, analysis.checks)),
        ("deviations from the plan.", Table(["deviation"], [[each] for each in report.deviations])),
        ("cautions.", Table(["caution"], [[each] for each in report.cautions])),
        *((f"all outcomes, as description only. {notes}", part) for part in _parts(tables.means_table(analysis))),
        ("cost.", tables.with_dead_marked(report.spending, analysis)),
    ]
    return "\n".join(_table(f"{report.study}: {caption}".strip(), table) for caption, table in captioned if table.rows)


def _descriptions(analysis: Analysis) -> Iterator[tuple[str, Table]]:
    for name, each in grid.grids(analysis).items():
        yield f"{name}. {grid.grid_key(analysis)}", each.means
        yield f"{name}, in the arms beside the cells.", each.beside
        yield f"main effects on {name}. {grid.effects_key(analysis)}", each.effects
    for name, table in pass_rates.pass_tables(analysis, widest=4).items():
        yield f"{name}, over repeats. {pass_rates.pass_key(analysis)}", table


def _parts(table: Table) -> Iterator[Table]:
    """A table with a column for each of many arms is cut into several, which all have its first."""
    for start in range(1, len(table.header), _MAX_ARMS):
        header, *rows = ([row[0], *row[start : start + _MAX_ARMS]] for row in (table.header, *table.rows))
        yield Table(header, rows)


def _table(caption: str, table: Table) -> str:
    # The braces keep a row that starts with [ or * from being read as part of the line break before it.
    header, *rows = ("{}" + " & ".join(map(escape, row)) + r" \\" for row in (table.header, *table.rows))
    columns = _columns(list(zip(table.header, *table.rows, strict=True)))
    lines = [r"\begin{table}[htbp]", r"\centering\small\setlength{\tabcolsep}{3pt}", rf"\caption{{{escape(caption)}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, r"\end{table}", ""])


def _columns(columns: Sequence[Sequence[str]]) -> str:
    """In a table too wide for the page, every column wraps, with room first for its longest word."""
    widths = [max(map(len, column)) for column in columns]
    words = [max(map(len, " ".join(column).split()), default=0) for column in columns]
    if sum(widths) + 2 * len(widths) <= _WIDEST:
        return "l" * len(widths)
    weights = [2 + word + (width - word) ** 0.5 for width, word in zip(widths, words, strict=True)]
    return "".join(rf"p{{\dimexpr {weight / sum(weights):.3f}\linewidth-2\tabcolsep\relax}}" for weight in weights)


def escape(text: str) -> str:
    return wording.printable(text).translate(_SPELLED)
