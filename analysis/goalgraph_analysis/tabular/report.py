"""The report on a table, with cautions wherever a reader might have assumed that it was read otherwise."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.columns import drawn_column, flipped_column, length_column
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.wording import number, printable
from goalgraph_analysis.results import Analysis, Check, Doubt, Status
from goalgraph_analysis.tabular.cells import flags, identifiers, is_missing, label, labels
from goalgraph_analysis.tabular.errors import TableError, listed, quoted, reading, where
from goalgraph_analysis.tabular.figures import Figures, figures_of
from goalgraph_analysis.tabular.files import read_source
from goalgraph_analysis.tabular.layout import Layout, layout_of, names_an_item
from goalgraph_analysis.tabular.looks import LOOKS_CAUTION, played_rows
from goalgraph_analysis.tabular.outcomes import (
    Outcomes,
    check_scales,
    every_outcome,
    known_ranges,
    likely_scores,
    of_judges,
    outcome_columns,
    tested_outcomes,
)
from goalgraph_analysis.tabular.reader import Sheet
from goalgraph_analysis.tabular.request import Request
from goalgraph_analysis.tabular.selection import check_one_scoring
from goalgraph_analysis.tabular.sessions import (
    Pairing,
    are_chains,
    choose_arms,
    count_units,
    identify_rows,
    on_overlap,
    pair_arms,
    with_item_column,
    with_unit,
)
from goalgraph_analysis.tabular.sides import Sides, find_sides
from goalgraph_analysis.tabular.source import Source

_EXPECTS = "what the study's own report says; an export gives only the name"
_STOPPED = (
    "Samples that hit a limit or were cut off could account for this difference. Raise the limit and run them again, "
    "unless it is part of what is tested."
)
_MAX_REMARKS = 3
_MAX_LISTED = 10_000


class Findings(NamedTuple):
    """`by_file` says that each arm is a file or a log."""

    report: Report
    figures: Figures
    by_file: bool


class _Rows(NamedTuple):
    """The rows of the chosen arms. `rows` is as from `identify_rows`, and `others` holds the arms of the rest."""

    layout: Layout
    sides: Sides
    cells: pd.DataFrame
    rows: pd.DataFrame
    others: pd.Series


def analyse_files(paths: Sequence[Path], request: Request) -> Findings:
    """Test or summarise tables, or other tools' logs. Nothing was registered, so verdicts are exploratory.

    Args:
        paths: A table with a column of arms, or files that are each an arm.
        request: The arms and tests, and how to read the files.

    Returns:
        The report, whose fingerprint is a lone file's SHA-256, and each arm's figures.

    Raises:
        TableError: A file or the request is wrong, or can be read in two ways.
    """
    request.check()
    source = read_source(paths, request)
    if source.request.tested and source.request.compare is None:
        if len(source.arms) == 1:
            raise TableError("A test needs two arms, and a log is one. Name a second.")
        arms = f" The arms are {listed(source.arms)}." * bool(source.arms)
        raise TableError(f"A test needs two arms. Add --compare A B, with A the one expected to be higher.{arms}")
    found = _find_rows(source)
    checks = _tripped_checks(found.cells["tripped"], found.rows["arm"]) if found.layout.tripwires else []
    outcomes, pairing = _outcomes(source, found, {check.arm for check in checks})
    if request.repeats != "mean" and not any(isinstance(each, Difference) for each in outcomes.hypotheses):
        raise TableError("--repeats goes with --difference COLUMN.")
    design = replace(_design(found), hypotheses=outcomes.hypotheses, shared_items=pairing.paired)
    design = replace(design, ranges=known_ranges(outcomes, request, found.cells, found.layout))
    check_scales(outcomes, design)
    details = of_judges(outcomes, source.sheet, found.rows, request) if found.layout.exported else {}
    design = replace(
        design,
        judged=tuple(name for name in outcomes.values if drawn_column(name) in details),
        preferences=tuple(
            name for name in outcomes.values if {flipped_column(name), length_column(name)} <= details.keys()
        ),
    )
    sessions = _sessions(found.rows, found.cells, found.layout, outcomes.values | details)
    stopped = sessions["session_id"][found.rows.index.isin(source.stopped)] if source.stopped else ()
    analysis = _analyse(design, sessions, list(outcomes.values), checks, frozenset(stopped))
    cautions = [*source.cautions, *source.mismatches, *([] if source.is_log else _on_table(source, found, design.unit))]
    report = _report(source, found, analysis, sessions, [*cautions, *pairing.cautions, *outcomes.skipped])
    return Findings(report, figures_of(analysis, sessions), bool(source.arms))


def _find_rows(source: Source) -> _Rows:
    sheet, request = source.sheet, source.request
    layout = layout_of(request, sheet)
    arm_of = labels(sheet.cells[layout.arm])
    sides = find_sides(request.compare, sheet, arm_of) if request.compare else Sides((), (), {})
    sides = sides._replace(arms=choose_arms(arm_of, sides.arms, layout))
    if layout.looks:
        arm_of = arm_of[played_rows(sheet.cells, arm_of, sides.arms if request.compare else ())]
    chosen = arm_of.isin(sides.arms)
    cells, arms = sheet.cells.loc[arm_of.index[chosen]], arm_of[chosen]
    will_test = bool(request.tested or (source.arms and request.compare))
    layout = with_item_column(cells, arms, layout, request.tested, will_test)
    cells = with_unit(cells, layout)
    if not layout.exported:
        ids = [layout.unit] if layout.unit else [name for name in cells if names_an_item(name) and name != "id"]
        ids += ["id"] * source.is_log
        check_one_scoring(cells, [arms, *(identifiers(cells[name]) for name in ids[:1])], request.columns)
    return _Rows(layout, sides, cells, identify_rows(cells, arms, layout), arm_of[~chosen])


def _outcomes(source: Source, found: _Rows, dead: set[str]) -> tuple[Outcomes, Pairing]:
    sheet, request, layout = source.sheet, source.request, found.layout
    counted = found.rows[found.rows["finished"]]
    if not request.tested:
        names = outcome_columns(sheet, request, layout) if source.scores is None else source.scores
        every = every_outcome(sheet, counted, request, names)
        return _with_usual_test(source, found, every, dead) if source.arms else (every, Pairing())
    outcomes = tested_outcomes(sheet, counted, request, found.sides, layout.turns, dead)
    needs_pairs = request.needs_pairs or any(each.names_levels for each in outcomes.hypotheses)
    pairing = _pair(source, found, outcomes, needs_pairs)
    if needs_pairs and not pairing.paired:
        why = " ".join([*source.mismatches, *pairing.cautions])
        raise TableError(
            f"Means and levels are paired by item, and the arms share none. {why or 'Name it with --item COLUMN.'} "
            "Between two arms, --fisher and --mann-whitney need no pairs."
        )
    return outcomes, pairing


def _pair(source: Source, found: _Rows, outcomes: Outcomes, in_part: bool) -> Pairing:
    pairing = pair_arms(found.rows, found.cells, found.layout, outcomes.values.values(), in_part or source.is_log)
    if source.is_log and not pairing.paired and found.layout.unit:
        return Pairing(False, ("The arms have no item in common.",))
    return pairing


def _with_usual_test(source: Source, found: _Rows, every: Outcomes, dead: set[str]) -> tuple[Outcomes, Pairing]:
    """Two files that have one score are compared on it, unasked."""
    arm_of, request = found.rows.groupby("session")["arm"].first(), source.request
    common = [name for name, each in every.values.items() if set(arm_of[each.dropna().index]) == set(found.sides.arms)]
    scores = common if source.is_log else likely_scores(common)
    if request.compare is None or len(scores) != 1:
        overlap = on_overlap(found.rows, found.cells, found.layout) if source.is_log else ""
        return every, Pairing(False, tuple(filter(None, [overlap, _why_untested(source, scores)])))
    pairing = _pair(source, found, Outcomes({scores[0]: every.values[scores[0]]}), in_part=True)
    if pairing.paired:
        request = replace(request, difference=(scores[0],))
    elif source.is_log:
        return every, Pairing(False, (*pairing.cautions, "Nothing was compared, since samples could not be paired."))
    elif set(every.values[scores[0]].dropna()) <= {0, 1}:
        request = replace(request, fisher=(scores[0],))
    else:
        request = replace(request, mann_whitney=(scores[0],))
    counted = found.rows[found.rows["finished"]]
    tested = tested_outcomes(source.sheet, counted, request, found.sides, found.layout.turns, dead)
    return Outcomes(every.values | tested.values, tested.hypotheses, every.skipped), pairing


def _why_untested(source: Source, scores: Sequence[str]) -> str:
    if len(source.arms) == 1:
        return ""
    if not scores:
        return "Nothing was compared, since no score has values in every arm."
    lacking = ["--compare A B"] * (source.request.compare is None) + ["--difference COLUMN"] * (len(scores) > 1)
    return f"Nothing was compared. Add {' and '.join(lacking)}." + f" The scores are {listed(scores)}." * (
        len(scores) > 1
    )


def _analyse(
    design: Design, sessions: pd.DataFrame, outcomes: list[str], checks: list[Check], stopped: frozenset[str]
) -> Analysis:
    doubts = [Doubt("limits", each, stopped, _STOPPED) for each in design.hypotheses if stopped]
    analysis = analyse(design, sessions, pd.DataFrame(), outcomes=outcomes, ended=True, checks=checks, doubts=doubts)
    if any(each.spoilt_by for each in analysis.hypotheses):
        # A limit may be part of the benchmark, and no verdict here is confirmatory, so the reason is only given.
        results = [replace(each, verdict="exploratory") if each.spoilt_by else each for each in analysis.hypotheses]
        status: Status = "invalid" if any(each.verdict == "invalid" for each in results) else "complete"
        return replace(analysis, status=status, hypotheses=[replace(each, spoilt_by=()) for each in results])
    if not checks:
        return analysis
    # Even if an arm has no finished session, which would leave it incomplete and untested
    results = [replace(each, verdict="invalid") for each in analysis.hypotheses]
    return replace(analysis, status="invalid", hypotheses=results)


def _report(source: Source, found: _Rows, analysis: Analysis, sessions: pd.DataFrame, cautions: list[str]) -> Report:
    hashes = [_sha256(path) for path in source.paths]
    if len(hashes) == 1:
        study, name, fingerprint = source.paths[0].stem, source.paths[0].name, hashes[0]
        facts = {"File": name, "File's SHA-256": fingerprint}
    else:
        study, name, fingerprint = f"{len(hashes)} files", "", hashlib.sha256("".join(hashes).encode()).hexdigest()
        facts = {f"SHA-256 of {path}": each for path, each in zip(source.paths, hashes, strict=True)}
    compare, nothing = source.request.compare, Table([], [])
    question = f"How do {label(compare[0])} and {label(compare[1])} differ?" if compare else "How do the arms differ?"
    return Report(
        study=study,
        name=name,
        kind="analysis",
        fingerprint=fingerprint,
        preregistration=f"How did {source.arms[0]} do?" if len(source.arms) == 1 else question,
        simulated=found.layout.exported and "simulated" in found.cells and _any_yes(found.cells["simulated"]),
        analysis=analysis,
        facts=facts | {"Rows read": f"{len(source.sheet.cells):,}"},
        differences=nothing,
        shared_settings=nothing,
        spending=nothing,
        sessions=_session_table(sessions.head(_MAX_LISTED), list(analysis.outcomes)),
        unlisted=max(0, len(sessions) - _MAX_LISTED),
        cautions=cautions,
        related=[],
        pictures={},
    )


def _sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _design(found: _Rows) -> Design:
    """Chains and items are averaged alike. All but an export's chain is called an item."""
    layout = found.layout
    design = Design(found.sides.arms, exploratory=True, clustered=bool(layout.cluster), cells=found.sides.cells)
    if count_units(found.rows) == found.rows["session"].nunique():
        return design
    chained = layout.exported and are_chains(found.cells[layout.unit])
    return replace(design, chained=chained, repeated_items=not chained)


def _any_yes(column: pd.Series) -> bool:
    return bool((flags(column, "Export the study again.") == 1).any())


def _sessions(rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout, values: dict[str, pd.Series]) -> pd.DataFrame:
    """The analysis finds a chain by `replicate` and an item by `item_index`, so the unit goes in both."""
    first = rows.drop_duplicates("session")
    ids = labels(cells["session_id"].loc[first.index]) if "session_id" in cells else first.index.map(where)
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


def _on_table(source: Source, found: _Rows, unit: str) -> Iterator[str]:
    yield from [LOOKS_CAUTION] * found.layout.looks
    yield from _on_independence(found.rows, found.layout, source.sheet.names, unit)
    yield from _on_sessions(found.rows, found.layout, found.cells)
    yield from _on_tripwires(source.sheet, found.layout)
    yield from _on_rows_left_out(source.sheet, found.others)
    if source.request.cluster is None and not found.layout.exported and source.request.compare:
        yield from _on_groups(found)


def _on_groups(found: _Rows) -> Iterator[str]:
    units = found.rows["unit"]
    for name in (each for each in found.cells if each == "cluster" or (names_an_item(each) and each.endswith("_id"))):
        by_group = units.groupby([found.rows["arm"], labels(found.cells[name])]).nunique()
        if name not in found.layout.parts and by_group.max() > 1 and len(by_group) > len(found.sides.arms):
            yield f"Items share values of {quoted(name)}. If that makes them alike, add --cluster {printable(name)}."


def _on_independence(rows: pd.DataFrame, layout: Layout, names: Sequence[str], unit: str) -> Iterator[str]:
    sessions, units = rows["session"].nunique(), count_units(rows)
    if layout.turns:
        yield (
            f"Turns are not independent, so {len(rows):,} turn rows were reduced to {sessions:,} sessions. A session's "
            "value is the mean of its turns that have one; for Fisher's test, it is yes if any turn is."
        )
    elif "turn" in names and not layout.unit:
        yield "There is a column 'turn', yet each row counts as a session. --item COLUMN averages a session's rows."
    if layout.parts and not layout.named:
        within, item = map(quoted, layout.parts)
        yield f"Values of {item} start again in each {within}, so the two together name the item."
    if units < sessions:
        same = unit if layout.planned else quoted(layout.unit)
        advice = " --item COLUMN names another unit, and --item none counts every session."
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
        advice = " So were items of the same index, unless chained or fixed; --item unit_id keeps them apart." * bool(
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
            f"({len(other_arms):,} in all, the first on {where(other_arms.index[0])})."
        )
    for line, cells in sheet.remarks[:_MAX_REMARKS]:
        yield f"Line {line} holds only {quoted(''.join(map(label, cells)))}, and was left out."
    if len(sheet.remarks) > _MAX_REMARKS:
        yield f"In all, {len(sheet.remarks):,} lines with a lone cell were left out."
