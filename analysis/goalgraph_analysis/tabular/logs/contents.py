"""Logs to browse: each run as an arm, and each of its samples in brief, with where to find the rest."""

from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path
from typing import NamedTuple

from goalgraph_analysis.tabular.errors import TableError, quoted, reading
from goalgraph_analysis.tabular.files import files_in
from goalgraph_analysis.tabular.logs import lm_eval
from goalgraph_analysis.tabular.logs.formats import format_of, read_runs
from goalgraph_analysis.tabular.logs.matching import match_with_copies
from goalgraph_analysis.tabular.logs.places import Place, places_in
from goalgraph_analysis.tabular.logs.run import Run, State, as_score
from goalgraph_analysis.tabular.logs.table import check_one_tool
from goalgraph_analysis.tabular.names import names_of_files, names_of_runs
from goalgraph_analysis.tabular.request import Request

_MEASURED = ("input_tokens", "output_tokens", "total_time")
_REPEATS = ("epoch", "trial")


class Entry(NamedTuple):
    """One sample.

    Attributes:
        item: The same in every arm that has its question, as `goalgraph analyze` pairs them.
        stopped: What ended it early, if anything did.
    """

    arm: str
    item: str
    repeat: int
    state: State
    stopped: str
    values: dict[str, float]
    places: list[Place]


class Contents(NamedTuple):
    """`notes` are what a reader must know, a sentence each."""

    tool: str
    paths: list[Path]
    arms: list[str]
    scores: list[str]
    entries: list[Entry]
    notes: list[str]


def read_contents(paths: Sequence[Path]) -> Contents:
    """Read logs through, and keep none of their messages.

    Args:
        paths: Files of one tool, or folders of them.

    Returns:
        What they hold.

    Raises:
        TableError: One is no log, or cannot be read.
    """
    formats = {}
    for path in files_in(paths):
        with reading(path):
            formats[path] = format_of(path)
            if formats[path] == "table":
                raise TableError(
                    "It is not a log of Inspect, lm-eval or tau-bench, so it has no messages to show. "
                    "goalgraph analyze reads tables."
                )
    runs = read_runs(formats, Request(difference=(*_MEASURED, *_REPEATS)))
    check_one_tool(runs)
    names = names_of_runs([run.settings for run in runs]) or names_of_files([run.paths[0] for run in runs])
    arms = dict(zip(names, runs, strict=True))
    matching = match_with_copies({arm: run.samples.rows for arm, run in arms.items()})
    entries = [each for arm, run in arms.items() for each in _entries(arm, run, matching.items[arm].tolist())]
    scores = list(dict.fromkeys(name for each in entries for name in each.values if name not in _MEASURED))
    notes = [*matching.cautions, *(f"{quoted(arm)}: {note}" for arm, run in arms.items() for note in run.notes)]
    return Contents(runs[0].tool, [path for run in runs for path in run.paths], names, scores, entries, notes)


def _entries(arm: str, run: Run, items: list[str]) -> Iterator[Entry]:
    """lm-eval's rows for the filters of one document are one sample, with a score for each filter."""
    samples, found = run.samples, dict[object, Entry]()
    places = [place for path in run.paths for place in places_in(path)]
    is_filtered = run.tool == lm_eval.TOOL
    has_filters = is_filtered and samples.fields.groupby("task")["filter"].nunique().max() > 1
    columns = {name: each.tolist() for name, each in samples.scores.items()}
    fields = {name: each.tolist() for name, each in samples.fields.items()}
    repeats = next((fields[name] for name in _REPEATS if name in fields and not is_filtered), None)
    for row, (item, state, stopped) in enumerate(
        zip(items, samples.rows["state"], samples.rows["stopped"], strict=True)
    ):
        repeat = int(repeats[row]) if repeats and repeats[row].isdecimal() else 0
        entry = found.setdefault(item if is_filtered else row, Entry(arm, item, repeat, state, stopped, {}, []))
        suffix = f",{fields['filter'][row]}" if has_filters else ""
        values = {f"{name}{suffix}": column[row] for name, column in columns.items()}
        values |= {name: as_score(fields[name][row]) for name in _MEASURED if name in fields}
        entry.values.update({name: value for name, value in values.items() if not isnan(value)})
        entry.places.extend(places[row : row + 1])
    yield from sorted(found.values(), key=lambda each: each.repeat)
