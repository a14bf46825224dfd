"""The report as Markdown, to paste into a README or a review."""

import re
from collections.abc import Iterable

from goalgraph_analysis.report import grid, pass_rates, stopping, tables, wording
from goalgraph_analysis.report.content import Case, Report, Table
from goalgraph_analysis.report.methods import methods

# Markup anywhere; an underscore at a word's edge; what starts a list or a rule; what makes a bare link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$@]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|:(?=//)|(?<=www)\.", re.IGNORECASE)


def render_markdown(report: Report) -> str:
    analysis = report.analysis
    blocks = [
        f"# {escape(report.question or report.study)}",
        escape(" · ".join([report.study, *wording.identity(report), analysis.status])),
        *(f"> **{escape(banner)}**" for banner in wording.banners(report)),
    ]
    for title, parts in _sections(report).items():
        if any(parts):
            blocks += [f"## {title}", *filter(None, parts)]
    return "\n\n".join(blocks) + "\n"


def _sections(report: Report) -> dict[str, list[str]]:
    analysis = report.analysis
    evidence = [
        f"### {escape(wording.heading(each, report))}\n\n{_list(wording.evidence(each, analysis))}"
        for each in analysis.hypotheses
    ]
    looks = [
        f"### {escape(wording.claim(each.hypothesis))}\n\n{_table(stopping.look_table(analysis, each))}"
        for each in stopping.paths(analysis)
    ]
    grids = [
        part
        for name, each in grid.grids(analysis).items()
        for part in (f"### {escape(name)}", *map(_table, (each.means, each.beside, each.effects)))
    ]
    repeats = [f"### {escape(name)}\n\n{_table(each)}" for name, each in pass_rates.pass_tables(analysis).items()]
    designs = [
        f"### {escape(wording.arm_name(arm, analysis))}\n\n{_verbatim(each.text)}"
        for arm, each in report.designs.items()
        if each.text
    ]
    prose = [escape(" ".join(paragraph.split())) for paragraph in report.preregistration.split("\n\n")[1:]]
    versions = [
        part
        for each in report.versions
        for part in (f"### {each.title}", escape(each.about), _verbatim(each.prose), _list(each.claims))
    ]
    return {
        "Exploratory tests" if analysis.design.exploratory else "Verdicts": [
            _table(tables.verdict_table(report)),
            *evidence,
        ],
        "Looks": [stopping.savings(analysis), stopping.KEY * bool(looks), *looks, stopping.caveat(analysis)],
        "Is the judge right?": [
            tables.AGREEMENT_KEY * bool(analysis.agreement),
            _table(tables.agreement_table(analysis)),
        ],
        "Cells": [grid.grid_key(analysis), grid.effects_key(analysis), *grids] if grids else [],
        "Repeats": [escape(pass_rates.pass_key(analysis)), *repeats] if repeats else [],
        "Cautions": [_list(report.cautions)],
        "Sessions": [_table(tables.flow_table(analysis))],
        "Tripwires": [_table(tables.tripwire_table(analysis)), _table(tables.check_table(analysis, analysis.checks))],
        "Deviations": [_list(report.deviations)],
        "Arms": [_table(tables.with_dead_marked(report.differences, analysis)), *designs],
        "Where the arms disagree": _disagreements(report),
        "Exploratory: all outcomes": [_table(tables.means_table(analysis))],
        "Cost": [_table(tables.with_dead_marked(report.spending, analysis))],
        "Methods": [escape(methods(analysis))],
        "The data" if report.kind == "analysis" else "The plan": [
            *(versions or prose),
            _list(f"{label}: {fact}" for label, fact in report.facts.items()),
        ],
        "Other runs of this study": [_list(report.related)],
    }


def _disagreements(report: Report) -> list[str]:
    parts = [escape(wording.disagreements_key(report.analysis))] * bool(report.disagreements)
    for each in report.disagreements:
        share = f"{each.count:,} of {wording.counted(each.compared, each.unit)}"
        parts.append(f"### {escape(f'{each.metric}: {each.higher} above {each.lower}, in {share}')}")
        parts += [part for case in each.cases for part in _case(case, report)]
    return parts


def _case(case: Case, report: Report) -> list[str]:
    parts = [f"#### {escape(case.name)}", _list(f"{name}: {text}" for name, text in case.question.items())]
    for each in case.answers:
        parts.append(escape(f"{wording.arm_name(each.arm, report.analysis)}: {each.value} ({each.session})"))
        parts.append(_verbatim(each.reply) if each.reply else "It has no reply.")
        parts += [escape(f"The scorer's reason: {each.reason}")] * bool(each.reason)
    return parts + [escape(f"The judge's reasons. {case.reason}")] * bool(case.reason)


def escape(text: str) -> str:
    escaped = _MARKUP.sub(lambda match: "\\" + match[0], wording.printable(text).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def _verbatim(text: str) -> str:
    """In a fence longer than any that the text could close it with."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([f"{fence}text", *map(wording.printable, text.splitlines()), fence])


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    header, *rows = (f"| {' | '.join(map(escape, row))} |" for row in (table.header, *table.rows))
    return "\n".join([header, "|---" * len(table.header) + "|", *rows])
