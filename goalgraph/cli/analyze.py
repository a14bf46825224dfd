"""`goalgraph analyze` and `goalgraph reproduce`. Each handler imports what it needs, so that --help answers at once."""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from goalgraph.cli.output_files import check_output
from goalgraph.cli.parsing import Commands, add_command
from goalgraph.errors import BadInputError

if TYPE_CHECKING:
    from goalgraph_analysis.tabular.errors import TableError
    from goalgraph_analysis.tabular.report import Findings
    from goalgraph_analysis.tabular.request import Request


def add_analysis_commands(commands: Commands) -> None:
    table = add_command(
        commands,
        "analyze",
        analyze,
        "compare two logs of Inspect, lm-eval or tau-bench, or two arms in any table",
        "new.eval old.eval",
        more="With no test named, it gives each arm's figures, and compares two files on their one score.",
    )
    table.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a log, a folder of logs, or CSV, TSV, JSON, JSON Lines, Parquet or xlsx; of several, each is an arm",
    )
    _add_tests(table)
    table.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report with plots")
    _add_reading(table)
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


def _add_tests(parser: ArgumentParser) -> None:
    tests = parser.add_argument_group("tests (a flag that names a column may be repeated)")
    tests.add_argument(
        "--compare",
        nargs=2,
        metavar=("A", "B"),
        help="two arms, or levels such as effort=high; A is the new one, or the one expected to be higher",
    )
    for flag, about in (
        ("--difference", "test the difference in means over items"),
        ("--non-inferior", "test that A is no worse than B by the margin"),
        ("--fisher", "test a yes-or-no column"),
        ("--mann-whitney", "test a numeric column by its ranks"),
    ):
        tests.add_argument(flag, action="append", default=[], metavar="COLUMN", help=about)
    tests.add_argument(
        "--repeats", choices=("mean", "any", "all"), default="mean", help="any or all: a difference in pass@k or pass^k"
    )
    tests.add_argument("--within", type=float, metavar="MARGIN", help="the margin of --non-inferior")
    tests.add_argument("--better", choices=("higher", "lower"), default="higher", help="which way is better there")
    tests.add_argument("--range", nargs=2, type=float, metavar=("LOW", "HIGH"), help="the ends of the tested scale")


def _add_reading(parser: ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the files")
    reading.add_argument(
        "--item",
        "--unit",
        dest="unit",
        metavar="COLUMN",
        help="averages an arm's rows and pairs the arms; A,B for an id in two parts, or none (default: the item's id)",
    )
    reading.add_argument("--cluster", metavar="COLUMN", help="groups items that are not independent, or none")
    reading.add_argument(
        "--where", action="append", default=[], metavar="COLUMN=VALUE", help="keep only these rows; * is any text"
    )
    reading.add_argument("--arm", default="arm", metavar="COLUMN", help="holds the arms (default: arm)")
    reading.add_argument("--lost", metavar="COLUMN", help="flags rows to count and leave out (default: lost)")
    reading.add_argument("--sheet", metavar="NAME", help="a workbook's sheet (default: the one with the arms)")
    reading.add_argument("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,250 is in doubt")


def analyze(arguments: Namespace) -> int:
    from goalgraph_analysis.report.as_json import report_as_json
    from goalgraph_analysis.tabular.errors import TableError
    from goalgraph_analysis.tabular.report import analyse_files

    page = arguments.report
    if page:
        _check_page(page, arguments.files)
    try:
        findings = analyse_files(arguments.files, _request(arguments))
    except TableError as error:
        raise BadInputError(_refusal(error, arguments)) from None
    report = findings.report
    if page:
        from goalgraph_analysis.report.page import render_page

        page.write_text(render_page(report), encoding="utf-8", errors="backslashreplace")
        print(f"Wrote {page}", file=sys.stderr)
    if arguments.json:
        errors = findings.figures.standard_errors
        print(json.dumps(report_as_json(report) | {"standard_errors": errors, "report": page and str(page)}))
    else:
        print(_summary(findings))
    return 3 if report.analysis.status == "invalid" else 0


def _request(arguments: Namespace) -> "Request":
    from goalgraph_analysis.tabular.request import Request

    given = {each.name: getattr(arguments, each.name) for each in fields(Request)}
    request = Request(**{name: tuple(each) if isinstance(each, list) else each for name, each in given.items()})  # type: ignore[arg-type]
    return replace(request, decimal=arguments.decimal and ("." if arguments.decimal == "point" else ","))


def _refusal(error: "TableError", arguments: Namespace) -> str:
    from goalgraph_analysis.report.wording import printable
    from goalgraph_analysis.tabular.errors import ChoiceError

    file = error.file or (arguments.files[0] if len(arguments.files) == 1 else None)
    message = printable(f"{file}: {error}" if file else str(error))
    if isinstance(error, ChoiceError):
        message += f"\n  {printable(shlex.join([*_as_typed(arguments), *error.options]))}"
    return message


def _as_typed(arguments: Namespace) -> list[str]:
    words = ["goalgraph", "analyze", *map(str, arguments.files)]
    usual = {"arm": "arm", "repeats": "mean", "better": "higher"}
    for name, value in vars(arguments).items():
        flag = "--item" if name == "unit" else f"--{name.replace('_', '-')}"
        if name in ("command", "handler", "files") or value is None or value is False or value == usual.get(name):
            continue
        if name in ("compare", "range"):
            words += [flag, *map(str, value)]
        elif isinstance(value, list):
            words += [word for each in value for word in (flag, each)]
        else:
            words += [flag] if value is True else [flag, str(value)]
    return words


def _summary(findings: "Findings") -> str:
    """Where arms are files, their figures take the place of the bare means."""
    from goalgraph_analysis.report.terminal import format_summary, format_table
    from goalgraph_analysis.report.wording import printable

    report, table = findings.report, findings.figures.table
    if not findings.by_file:
        return format_summary(report)
    blocks = [format_summary(replace(report, cautions=[], analysis=replace(report.analysis, outcomes={})))]
    blocks += [format_table(table, repeated=2)] if table.rows else []
    blocks.append("\n".join(printable(f"Caution: {each}") for each in report.cautions))
    return "\n\n".join(filter(None, blocks))


def reproduce(arguments: Namespace) -> int:
    from goalgraph_analysis.published.showing import findings_as_json, format_findings
    from goalgraph_analysis.published.studies import recompute

    findings = recompute()
    print(json.dumps(findings_as_json(findings)) if arguments.json else format_findings(findings))
    return 0


def _check_page(page: Path, files: list[Path]) -> None:
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise BadInputError(f"The report is a web page, so --report needs a file name that ends in .html, not {page}.")
    check_output(page, files)
