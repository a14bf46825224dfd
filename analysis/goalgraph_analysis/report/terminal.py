"""The summary that a run prints."""

from goalgraph_analysis.report import wording
from goalgraph_analysis.report.content import Report, Table

_WIDEST = 110


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out so that they cannot steer a terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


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
    analysis = report.analysis
    heading = f"{report.study} ({report.name}, plan {report.fingerprint[:12]}): {analysis.status}"
    blocks = ["\n".join(map(printable, [heading, report.question, *wording.banners(report)]))]
    for result in analysis.hypotheses:
        lines = [f"{(result.verdict or 'no verdict').upper()}  {wording.claim(result.hypothesis)}"]
        lines += [f"  {line}" for line in wording.evidence(result, analysis)]
        blocks.append("\n".join(map(printable, lines)))
    tables = [wording.tripwire_table(analysis), wording.flow_table(analysis), wording.means_table(analysis)]
    blocks += [format_table(table) for table in tables if table.rows]
    if report.cautions:
        blocks.append("\n".join(f"Caution: {printable(caution)}" for caution in report.cautions))
    return "\n\n".join(blocks)
