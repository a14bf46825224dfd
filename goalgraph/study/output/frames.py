"""A study's results as DataFrames."""

from __future__ import annotations

import json
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Results:
    """`sessions` has a row for every assigned session, and `turns` one for every turn: the tables of `export`."""

    sessions: pd.DataFrame
    turns: pd.DataFrame


def load(
    study: str, *, store: str | PathLike[str] | None = None, name: str | None = None, pilot: bool = False
) -> Results:
    """Read a study's latest registration, the one called `name`, or its latest pilot."""
    # Imported here, since every study file imports this module.
    from goalgraph.study.output.tables import read_tables
    from goalgraph.study.storage.finding import find_folder

    folder = find_folder(study, {} if store is None else {"store": fspath(store)}, name=name, pilot=pilot)
    sessions, turns = read_tables(folder)
    return Results(frame_of(sessions), frame_of(turns))


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    try:
        return pd.DataFrame(rows)
    except UnicodeEncodeError:  # half of a surrogate pair, which a reply that is cut off in an emoji can end with
        return pd.DataFrame(json.loads(json.dumps(rows, ensure_ascii=False).encode(errors="replace")))
