"""A study's results as DataFrames."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Results:
    """`sessions` has a row for every assigned session, and `turns` one for every turn: the tables of `export`.

    `name` is the registration that they are from.
    """

    sessions: pd.DataFrame
    turns: pd.DataFrame
    name: str


def load(
    study: str, *, store: str | PathLike[str] | None = None, name: str | None = None, pilot: bool = False
) -> Results:
    """Read a study's results. It warns if a tripwire has tripped, or the run is unfinished.

    Args:
        study: Its name, or the path of its file.
        store: The results folder, if it is not the study's usual one.
        name: Which registration. By default, the latest on real models.
        pilot: Read the latest pilot instead.

    Returns:
        The tables of `goalgraph export`, as DataFrames.

    Raises:
        BadInputError: The store has no such run.
        RunError: Its files are damaged, or in a newer format.
    """
    # Imported here, since every study file imports this module.
    from goalgraph.results.export import read_export
    from goalgraph.store.lookup import find_folder

    folder = find_folder(study, {} if store is None else {"store": fspath(store)}, name=name, pilot=pilot)
    export = read_export(folder)
    if export.warning:
        warnings.warn(export.warning, stacklevel=2)
    sessions, turns = (
        frame_of(list(each.rows)).reindex(columns=each.columns)
        for each in (export.tables.sessions(export.records), export.tables.turns(folder, export.records))
    )
    return Results(sessions, turns, folder.name)


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    try:
        return pd.DataFrame(rows)
    except OverflowError:  # a whole number that no float can hold
        return pd.DataFrame(rows, dtype=object)
    except UnicodeEncodeError:  # half of a surrogate pair, which a reply that is cut off in an emoji can end with
        return pd.DataFrame(json.loads(json.dumps(rows, ensure_ascii=False).encode(errors="replace")))
