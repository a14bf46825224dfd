"""The summary that a run prints."""

from collections.abc import Iterator
from dataclasses import replace

from goalgraph_analysis.report import grid, pass_rates, stopping, tables, wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.wording import printable
from goalgraph_analysis.results import Analysis

_WIDEST = 110
_MAX_OUTCOMES, _MAX_ARMS = 3, 4


def format_table(table: Table, repeated: int = 1) -> str:
    """Aligned, indented columns. A table too wide for a terminal is cut into several, with its first `repeated`."""
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    groups = [list(range(repeated))]
    for column in range(repeated, len(widths)):
        if len(groups[-1]) > repeated and sum(widths[each] + 2 for each in [*groups[-1], column]) > _WIDEST:
            groups.append(list(range(repeated)))
        groups[-1].append(column)
    return "\n\n".join(
        "\n".join("".join(f"  {row[each]:{widths[each]}}" for each in group).rstrip() for row in rows)
        for group in groups
    )


def format_summary(report: Report) -> str:
    analysis, identity = report.analysis, ", ".join(wording.identity(report))
    heading = f"{report.study}{f' ({identity})' * bool(identity)}: {analysis.status}"
    blocks = [_lines([heading, report.question, *wording.banners(report)])]
    for result in analysis.hypotheses:
        lines = [f"{wording.verdict(result).upper()}  {wording.heading(result, report)}"]
        blocks.append(_lines(lines + [f"  {line}" for line in wording.evidence(result, analysis)]))
    blocks += _looks(analysis)
    blocks += [format_table(tables.agreement_table(analysis), 2)] * bool(analysis.agreement)
    blocks += [*_grids(analysis), *_repeats(analysis), _tripwires(analysis), _checks(analysis)]
    means = tables.means_table(analysis)
    # Left to the page: an outcome that is nothing in every arm, and with factors, the outcomes beyond the grids.
    rows = [row for row in means.rows if not {cell.split()[0] for cell in row[1:]} <= {"0", "-"}]
    means = Table(means.header, [] if analysis.design.cells else rows)
    blocks += [format_table(each) for each in (_flow(analysis), means) if each.rows]
    blocks.append(_lines([f"Deviation: {deviation}" for deviation in report.deviations]))
    blocks.append(_lines([f"Caution: {caution}" for caution in report.cautions]))
    return "\n\n".join(filter(None, blocks))


def _looks(analysis: Analysis) -> Iterator[str]:
    for path in stopping.paths(analysis):
        table = format_table(stopping.look_table(analysis, path))
        yield f"Looks at {printable(wording.claim(path.hypothesis))}\n{table}"
    yield _lines([stopping.savings(analysis), stopping.caveat(analysis)])


def _grids(analysis: Analysis) -> Iterator[str]:
    grids = grid.grids(analysis)
    for name, each in list(grids.items())[:_MAX_OUTCOMES]:
        shown = [format_table(each.means, repeated=len(grid.layout_of(analysis).down))]
        shown += [format_table(table, len(table.header)) for table in (each.beside, each.effects) if table.rows]
        yield f"{printable(name)}: mean [{wording.confidence(analysis)} interval]\n" + "\n\n".join(shown)
    if rest := list(grids)[_MAX_OUTCOMES:]:
        yield printable(f"The report also has the cells of {', '.join(rest)}.")


def _repeats(analysis: Analysis) -> Iterator[str]:
    key = f"some (pass@k) or all (pass^k) of k repeats succeed [{wording.confidence(analysis)} interval]"
    for name, table in list(pass_rates.pass_tables(analysis, widest=4).items())[:1]:
        is_long = len(analysis.design.arms) > _MAX_ARMS
        shown = format_table(pass_rates.brief_pass_table(analysis, name)) if is_long else format_table(table, 2)
        yield f"{printable(name)}: {key}\n{shown}"


def _tripwires(analysis: Analysis) -> str:
    """Of a grid's many, those that plainly held are only counted."""
    if not analysis.design.cells:
        return format_table(tables.tripwire_table(analysis)) if analysis.tripwires else ""
    notable = [each for each in analysis.tripwires if each.tripped or each.unknown or not each.sessions]
    table = tables.tripwire_table(replace(analysis, tripwires=notable))
    lines = [format_table(table)] if notable else []
    if held := len(analysis.tripwires) - len(notable):
        count = wording.counted(held, f"{'other ' * bool(notable)}declared tripwire")
        lines.append(f"  {count} held{' so far' * (analysis.status == 'incomplete')}.")
    return "\n".join(lines)


def _flow(analysis: Analysis) -> Table:
    """One row stands for a grid whose arms all fared alike."""
    table = tables.flow_table(analysis)
    if analysis.design.cells and len(set(analysis.flow.values())) == 1:
        return Table(table.header, [[f"each of {len(table.rows)}", *table.rows[0][1:]]])
    return table


def _checks(analysis: Analysis) -> str:
    """Lines, since a table would be cut apart by the length of what they look for."""
    notable, held = tables.split_checks(analysis)
    lines = [
        f"  Automatic tripwire {name} on {arm}: {state}{count and f', met by {count} sessions'}. Looks for: {expects}"
        for name, arm, state, count, expects in tables.check_rows(analysis, notable)
    ]
    if held:
        count = wording.counted(len(held), f"{'other ' * bool(notable)}automatic tripwire")
        lines.append(f"  {count} held{' so far' * (analysis.status == 'incomplete')}.")
    return _lines(lines)


def _lines(lines: list[str]) -> str:
    return "\n".join(printable(line) for line in lines if line)
