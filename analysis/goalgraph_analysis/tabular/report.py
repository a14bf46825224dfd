"""The report on a table, with cautions wherever a reader might have assumed that it was read otherwise."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.wording import number
from goalgraph_analysis.results import Check
from goalgraph_analysis.tabular.cells import column_key, flags, is_missing, label, labels
from goalgraph_analysis.tabular.errors import TableError, listed, quoted
from goalgraph_analysis.tabular.layout import Layout, Request, layout_of, needed_columns, summarised_columns
from goalgraph_analysis.tabular.outcomes import every_outcome, tested_outcomes
from goalgraph_analysis.tabular.reader import Sheet, read_sheet
from goalgraph_analysis.tabular.sessions import (
    Pairing,
    are_chains,
    choose_arms,
    count_units,
    identify_rows,
    pair_arms,
    with_item_column,
)

_EXPECTS = "what the study's own report says; an export gives only the name"
_MAX_REMARKS = 3


def analyse_table(path: Path, request: Request) -> Report:
    """Test or summarise a CSV, TSV, JSON Lines or xlsx file. Nothing was registered, so verdicts are exploratory.

    Args:
        path: The file.
        request: The arms and tests, and how to read the table.

    Returns:
        The report, whose fingerprint is the file's SHA-256.

    Raises:
        TableError: The file or the request is wrong, or can be read in two ways.
    """
    _check(request)
    sheet = read_sheet(
        path, request.arm, needed_columns(request), lambda names: summarised_columns(request, names), request.sheet
    )
    return _report(path, sheet, request)


def _check(request: Request) -> None:
    if request.tested and request.compare is None:
        raise TableError("A test needs two arms. Add --compare A B, with A the one expected to be higher.")
    if request.compare and label(request.compare[0]) == label(request.compare[1]):
        raise TableError("--compare needs two different arms.")
    if not all(column_key(name) for name in (request.arm, request.lost, request.unit) if name is not None):
        raise TableError("--arm, --lost and --unit each need a column's name.")


def _report(path: Path, sheet: Sheet, request: Request) -> Report:
    layout = layout_of(request, sheet)
    arm_of = labels(sheet.cells[layout.arm])
    arms = choose_arms(arm_of, request.compare, layout)
    chosen = arm_of.isin(arms)
    cells = sheet.cells.loc[chosen, sheet.cells.columns.isin(needed_columns(request))]
    layout = with_item_column(cells, arm_of[chosen], layout, request.tested)
    rows = identify_rows(cells, arm_of[chosen], layout)
    design = _design(arms, rows, cells, layout)
    checks = _tripped_checks(cells["tripped"], rows["arm"]) if layout.tripwires else []
    counted = rows[rows["finished"]]
    if request.tested:
        outcomes = tested_outcomes(sheet, counted, request, arms, layout.turns, {check.arm for check in checks})
    else:
        outcomes = every_outcome(sheet, counted, request, layout)
    sessions = _sessions(rows, cells, layout, outcomes.values)
    pairing = pair_arms(rows, cells, layout, outcomes.values.values()) if request.tested else Pairing()
    design = replace(design, hypotheses=outcomes.hypotheses, shared_items=pairing.paired)
    analysis = analyse(design, sessions, pd.DataFrame(), outcomes=list(outcomes.values), ended=True, checks=checks)
    if checks:  # even if an arm has no finished session, which would leave it incomplete and untested
        results = [replace(each, verdict="invalid") for each in analysis.hypotheses]
        analysis = replace(analysis, status="invalid", hypotheses=results)
    with path.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    nothing = Table([], [])
    return Report(
        study=path.stem,
        name=path.name,
        kind="analysis",
        fingerprint=fingerprint,
        preregistration=f"How do {arms[0]} and {arms[1]} differ?" if request.compare else "How do the arms differ?",
        simulated=layout.exported and "simulated" in cells and _any_yes(cells["simulated"]),
        analysis=analysis,
        facts={"File": path.name, "File's SHA-256": fingerprint, "Rows read": f"{len(sheet.cells):,}"},
        differences=nothing,
        shared_settings=nothing,
        spending=nothing,
        sessions=_session_table(sessions, list(analysis.outcomes)),
        cautions=[
            *_on_independence(rows, layout, sheet.names, design.unit),
            *pairing.cautions,
            *_on_sessions(rows, layout, cells),
            *_on_tripwires(sheet, layout),
            *_on_rows_left_out(sheet, arm_of[~chosen]),
            *outcomes.skipped,
        ],
        related=[],
        pictures={},
    )


def _design(arms: tuple[str, ...], rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout) -> Design:
    """Chains and items are averaged alike. All but an export's chain is called an item."""
    if count_units(rows) == rows["session"].nunique():
        return Design(arms, exploratory=True)
    chained = layout.exported and are_chains(cells[layout.unit])
    return Design(arms, exploratory=True, chained=chained, repeated_items=not chained)


def _any_yes(column: pd.Series) -> bool:
    return bool((flags(column, "Export the study again.") == 1).any())


def _sessions(rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout, values: dict[str, pd.Series]) -> pd.DataFrame:
    """The analysis finds a chain by `replicate` and an item by `item_index`, so the unit goes in both."""
    first = rows.drop_duplicates("session")
    ids = labels(cells["session_id"].loc[first.index]) if "session_id" in cells else first.index.map("line {}".format)
    sessions = first.assign(session_id=ids, replicate=first["unit"], item_index=first["unit"])
    if layout.exported and "copy_key" in cells:
        keys = labels(cells["copy_key"].loc[first.index])
        sessions["copy_key"] = keys.mask(keys.map(is_missing), None)
    return sessions.set_index("session").drop(columns="unit").join(pd.DataFrame(values)).reset_index(drop=True)


def _session_table(sessions: pd.DataFrame, outcomes: list[str]) -> Table:
    columns = [sessions[name].tolist() for name in ("session_id", "arm", "finished", "lost", *outcomes)]
    rows = [
        [session_id, arm, "finished" if finished else "lost" if lost else "unfinished", *map(_shown, values)]
        for session_id, arm, finished, lost, *values in zip(*columns, strict=True)
    ]
    return Table(["session", "arm", "state", *outcomes], rows)


def _shown(value: float) -> str:
    return number(None if pd.isna(value) else value)


def _tripped_checks(column: pd.Series, arms: pd.Series) -> list[Check]:
    """One row is enough, since arms of the same name are pooled. How many sessions were checked is not exported."""
    cells = dict.fromkeys(zip(arms.tolist(), column.tolist(), strict=True))
    found = ((name, arm) for arm, cell in cells if not is_missing(cell) for name in label(cell).split("; "))
    return [Check(name, arm, _EXPECTS, sessions=0, held=0, state="tripped") for name, arm in dict.fromkeys(found)]


def _on_independence(rows: pd.DataFrame, layout: Layout, names: Sequence[str], unit: str) -> Iterator[str]:
    sessions, units = rows["session"].nunique(), count_units(rows)
    if layout.turns:
        yield (
            f"Turns are not independent, so {len(rows):,} turn rows were reduced to {sessions:,} sessions. A session's "
            "value is the mean of its turns that have one; for Fisher's test, it is yes if any turn is."
        )
    elif "turn" in names and not layout.unit:
        yield "There is a column 'turn', yet each row counts as a session. --unit COLUMN averages a session's rows."
    if units < sessions:
        same = unit if layout.planned else quoted(layout.unit)
        advice = " --unit COLUMN names another unit, and --unit none counts every session."
        yield (
            f"Rows with the same arm and {same} were averaged: "
            f"{sessions:,} sessions make {units:,} {unit}s.{advice * (not layout.named and not layout.planned)}"
        )


def _on_sessions(rows: pd.DataFrame, layout: Layout, cells: pd.DataFrame) -> Iterator[str]:
    if layout.lost is None and layout.exported and layout.turns:
        yield "These turn rows do not say which sessions were lost or unfinished, so any such session is counted."
    elif layout.lost is None:
        yield "There is no column 'lost', so no session was left out as lost. --lost COLUMN names another."
    if unfinished := rows["session"][~rows["finished"] & ~rows["lost"]].nunique():
        yield (
            f"Unfinished sessions were left out: {unfinished:,}. "
            "Those that finish first may be unlike the rest, so finish the run before trusting this."
        )
    if layout.exported and (plans := labels(cells["fingerprint"]).nunique()) > 1:
        merged = layout.planned and "item_index" in cells and (cells["item_index"] != "").any()
        advice = " So were items of the same index, unless chained or fixed; --unit unit_id keeps them apart." * bool(
            merged
        )
        yield f"The rows come from {plans} different plans, and arms of the same name were pooled.{advice}"


def _on_tripwires(sheet: Sheet, layout: Layout) -> Iterator[str]:
    if layout.exported and (not layout.tripwires or "tripped" in sheet.partial):
        yield (
            "The study's tripwires were not checked here. Its own report says whether each arm took effect. "
            "Export it again, and the column 'tripped' will say so too."
        )


def _on_rows_left_out(sheet: Sheet, other_arms: pd.Series) -> Iterator[str]:
    if len(other_arms):
        yield (
            f"Rows of other arms were left out: {listed(dict.fromkeys(other_arms.tolist()))} "
            f"({len(other_arms):,} in all, the first on line {other_arms.index[0]})."
        )
    for line, cells in sheet.remarks[:_MAX_REMARKS]:
        yield f"Line {line} holds only {quoted(''.join(map(label, cells)))}, and was left out."
    if len(sheet.remarks) > _MAX_REMARKS:
        yield f"In all, {len(sheet.remarks):,} lines with a lone cell were left out."
