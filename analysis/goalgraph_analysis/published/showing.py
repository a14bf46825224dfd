"""The recomputed figures, for a terminal and as JSON."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from goalgraph_analysis.published.figures import Figure, Finding
from goalgraph_analysis.published.studies import TABLES
from goalgraph_analysis.report.content import Table
from goalgraph_analysis.report.terminal import format_table

_WIDTH = 100
_SOURCE = (
    "These are the figures that the original GoalGraph published, recomputed from its per-run results; no model is "
    "run. Marcus Anderson measured them (github.com/maracman/GoalGraph-Agents, MIT licence). The tables were "
    "transcribed by a model, and no program has compared them with the original's files."
)
_KEY = "Every p is two-sided and unadjusted; z and exact p are Mann-Whitney's. A dash marks a figure not claimed."


def format_findings(findings: Sequence[Finding]) -> str:
    claims = [(finding, figure) for finding in findings for figure in finding.figures if figure.claimed]
    differing = [
        f" In {finding.table}.csv, the {figure.name} is {figure.shown}, not {figure.claimed}."
        for finding, figure in claims
        if not figure.agrees
    ]
    tally = f"{len(claims) - len(differing)} of {len(claims)} claimed figures agree with the tables, once rounded."
    blocks = [_wrap(_SOURCE), _wrap(tally + "".join(differing)), _wrap(_KEY), *map(_finding, findings)]
    return "\n\n".join([*blocks, f"The tables, which `goalgraph analyze` also reads, are in\n{TABLES}"])


def findings_as_json(findings: Sequence[Finding]) -> dict[str, Any]:
    studies = [asdict(each) | {"figures": [_figure_as_json(one) for one in each.figures]} for each in findings]
    return {"source": _SOURCE, "tables": str(TABLES), "studies": studies}


def _figure_as_json(figure: Figure) -> dict[str, Any]:
    return asdict(figure) | {"agrees": figure.agrees}


def _finding(finding: Finding) -> str:
    states = {True: "agrees", False: "DIFFERS", None: ""}
    rows = [[each.name, each.claimed or "-", each.shown, states[each.agrees]] for each in finding.figures]
    heading = f"{finding.question} ({finding.table}.csv)\n{_wrap(finding.setup)}"
    notes = "\n".join(_wrap(note, "  - ") for note in finding.notes)
    return "\n\n".join([heading, format_table(Table(["", "claimed", "recomputed", ""], rows)), notes])


def _wrap(text: str, bullet: str = "") -> str:
    # A no-break space keeps "z = 2.37" on one line.
    text = text.replace(" = ", "\xa0=\xa0")
    lines = textwrap.fill(
        text, _WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
    )
    return lines.replace("\xa0", " ")
