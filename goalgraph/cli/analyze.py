"""`goalgraph analyze` and `goalgraph reproduce`. Each handler imports what it needs, so that --help answers at once."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from goalgraph.cli.output_files import check_output
from goalgraph.cli.parsing import Commands, add_command
from goalgraph.errors import BadInputError


def add_analysis_commands(commands: Commands) -> None:
    table = add_command(
        commands,
        "analyze",
        analyze,
        "compare two arms in any table, or summarise it by arm",
        "runs.csv --compare full off --fisher solved --mann-whitney score",
        more="With no test named, it summarises every numeric column.",
    )
    table.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, TSV, JSON Lines or xlsx with a row a session, or a turn export"
    )
    table.add_argument("--compare", nargs=2, metavar=("A", "B"), help="two arms; A is the one expected to be higher")
    for flag, kind in (("--fisher", "yes-or-no"), ("--mann-whitney", "numeric")):
        table.add_argument(flag, action="append", default=[], metavar="COLUMN", help=f"test a {kind} column (repeats)")
    table.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report with plots")
    reading = table.add_argument_group("reading the table")
    reading.add_argument("--arm", default="arm", metavar="COLUMN", help="holds the arms (default: arm)")
    reading.add_argument("--lost", metavar="COLUMN", help="flags rows to count and leave out (default: lost)")
    reading.add_argument(
        "--unit", metavar="COLUMN", help="averages an arm's rows and pairs the arms, or none (default: the item's id)"
    )
    reading.add_argument("--sheet", metavar="NAME", help="a workbook's sheet (default: the one with the arms)")
    reading.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,250 is in doubt")
    published = add_command(
        commands,
        "reproduce",
        reproduce,
        "recompute the original GoalGraph's published figures",
        "--json",
        more="They come from its per-run tables. No model is run.",
    )
    for each in (table, published):
        each.add_argument("--json", action="store_true", help="print the results as one JSON object")


def analyze(arguments: Namespace) -> int:
    from goalgraph_analysis.report.as_json import report_as_json
    from goalgraph_analysis.report.terminal import format_summary
    from goalgraph_analysis.tabular.errors import TableError
    from goalgraph_analysis.tabular.layout import Request
    from goalgraph_analysis.tabular.report import analyse_table

    page = arguments.report
    if page:
        _check_page(page, arguments.file)
    request = Request(
        compare=arguments.compare and tuple(arguments.compare),
        fisher=tuple(arguments.fisher),
        mann_whitney=tuple(arguments.mann_whitney),
        arm=arguments.arm,
        lost=arguments.lost,
        unit=arguments.unit,
        sheet=arguments.sheet,
        decimal=arguments.decimal and ("." if arguments.decimal == "point" else ","),
    )
    try:
        report = analyse_table(arguments.file, request)
    except TableError as error:
        raise BadInputError(f"{arguments.file}: {error}") from None
    if page:
        from goalgraph_analysis.report.page import render_page

        page.write_text(render_page(report), encoding="utf-8", errors="backslashreplace")
        print(f"Wrote {page}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(report_as_json(report) | {"report": page and str(page)}))
    else:
        print(format_summary(report))
    return 3 if report.analysis.status == "invalid" else 0


def reproduce(arguments: Namespace) -> int:
    from goalgraph_analysis.published.showing import findings_as_json, format_findings
    from goalgraph_analysis.published.studies import recompute

    findings = recompute()
    print(json.dumps(findings_as_json(findings)) if arguments.json else format_findings(findings))
    return 0


def _check_page(page: Path, table: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise BadInputError(f"The report is a web page, so --report needs a file name that ends in .html, not {page}.")
    check_output(page, [table])
