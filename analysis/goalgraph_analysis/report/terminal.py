"""The summary that a run prints."""

from goalgraph_analysis.report import tables, wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.wording import printable
from goalgraph_analysis.results import Analysis

_WIDEST = 110


def format_table(table: Table) -> str:
    """Aligned columns, each line indented. A table too wide for a terminal is cut into several."""
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    groups = [[0]]
    for column in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[each] + 2 for each in [*groups[-1], column]) > _WIDEST:
            groups.append([0])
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
    for name, grid in tables.grids(report).items():
        blocks.append(f"{printable(name)}: mean [{wording.confidence(analysis)} interval]\n{format_table(grid)}")
    blocks += [format_table(tables.tripwire_table(analysis)) if analysis.tripwires else "", _checks(analysis)]
    means = tables.means_table(analysis)
    # Left to the page: an outcome that is nothing in every arm, and a sweep's outcomes beyond its grids.
    rows = [row for row in means.rows if not {cell.split()[0] for cell in row[1:]} <= {"0", "-"}]
    means = Table(means.header, [] if report.cells else rows)
    blocks += [format_table(each) for each in (tables.flow_table(analysis), means) if each.rows]
    blocks.append(_lines([f"Deviation: {deviation}" for deviation in report.deviations]))
    blocks.append(_lines([f"Caution: {caution}" for caution in report.cautions]))
    return "\n\n".join(filter(None, blocks))


def _checks(analysis: Analysis) -> str:
    """Lines, since a table would be cut apart by the length of what they look for."""
    notable, held = tables.split_checks(analysis)
    lines = [
        f"  Automatic tripwire {name} on {arm}: {state}{count and f', {count} sessions'}. Looks for: {expects}"
        for name, arm, state, count, expects in tables.check_rows(analysis, notable)
    ]
    if held:
        count = wording.counted(len(held), f"{'other ' * bool(notable)}automatic tripwire")
        lines.append(f"  {count} held{' so far' * (analysis.status == 'incomplete')}.")
    return _lines(lines)


def _lines(lines: list[str]) -> str:
    return "\n".join(printable(line) for line in lines if line)
