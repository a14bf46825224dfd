"""One run of another tool, in the same form whichever tool it was."""

import json
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from math import isclose, isfinite, nan
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import pandas as pd

from goalgraph_analysis.floats import as_float
from goalgraph_analysis.tabular.cells import column_key, shortened
from goalgraph_analysis.tabular.errors import TableError, check_limit, quoted
from goalgraph_analysis.tabular.reader import MAX_ROWS

MAX_SCORES = 200
UNKNOWN = 0
_CHUNK = 5_000
_KNOWN = MappingProxyType(
    {"id": object, "state": object, "stopped": object} | dict.fromkeys(("question", "target", "whole"), "int64")
)
_MAX_NAMES = 1_000

State = Literal["finished", "errored", "unreached"]


class Sample(NamedTuple):
    """One answer, scored one way.

    Attributes:
        id: The item's. Repeats share it.
        scores: NaN for no value.
        fields: What else is known of it, by which a user may group or pick samples.
        question: A `digest`, like `target`.
        whole: A digest of all that makes the item, but for its id.
        stopped: What ended it early, if it was then scored as it stood.
    """

    id: str
    state: State
    scores: Mapping[str, float]
    fields: Mapping[str, Any]
    question: int = UNKNOWN
    target: int = UNKNOWN
    whole: int = UNKNOWN
    stopped: str = ""


class Samples(NamedTuple):
    """Three tables with the same rows.

    Attributes:
        rows: `id`, `state`, `stopped` and the digests.
        fields: Those that were asked for, as text.
        names: Every field that could have been.
    """

    rows: pd.DataFrame
    scores: pd.DataFrame
    fields: pd.DataFrame
    names: list[str]

    def only(self, kept: pd.Series) -> "Samples":
        if kept.all():
            return self
        scores = self.scores[kept].dropna(axis="columns", how="all")
        return Samples(self.rows[kept], scores, self.fields[kept], self.names)

    def mean(self, score: str) -> float:
        """Over items, each of which is the mean of its repeats."""
        return float(self.scores[score].groupby(self.rows["id"]).mean().mean())


@dataclass(frozen=True)
class Run:
    """
    Attributes:
        settings: What might tell it from another run, the most telling first.
        cluster: The field by which the tool itself clustered its standard errors.
        notes: What a reader must know of it, a sentence each.
    """

    tool: str
    paths: list[Path]
    samples: Samples
    settings: dict[str, Any] = field(default_factory=dict)
    cluster: str | None = None
    notes: list[str] = field(default_factory=list)


def gather(samples: Iterable[Sample], wanted: Collection[str]) -> Samples:
    """Keeps only the `wanted` fields, and those a chunk at a time, so that a log of any size fits."""
    keys: dict[str, str] = {}
    scored: set[str] = set()

    def reduced(sample: Sample) -> Sample:
        for name in sample.fields.keys() - keys.keys():
            if (key := column_key(name)) in wanted or len(keys) < _MAX_NAMES:
                keys[name] = key
        scored.update(sample.scores)
        check_limit(len(scored), MAX_SCORES, "scores", "Score it again with fewer.")
        kept = {keys[name]: _text(value) for name, value in sample.fields.items() if keys.get(name) in wanted}
        return sample._replace(fields=kept)

    rest, rows, scores, fields, count = map(reduced, samples), [], [], [], 0
    while chunk := list(islice(rest, _CHUNK)):
        check_limit(count := count + len(chunk), MAX_ROWS, "samples", "Split it.")
        rows.append(pd.DataFrame(chunk, dtype=object)[list(_KNOWN)].astype(dict(_KNOWN)))
        scores.append(pd.DataFrame([each.scores for each in chunk], index=range(len(chunk)), dtype=float))
        fields.append(pd.DataFrame([each.fields for each in chunk], index=range(len(chunk)), dtype=object))
    if not count:
        raise TableError("It holds no samples.")
    known, values, texts = (pd.concat(each, ignore_index=True) for each in (rows, scores, fields))
    return Samples(known, values.dropna(axis="columns", how="all"), texts.fillna(""), sorted(set(keys.values())))


def digest(value: Any) -> int:
    """Equal for equal JSON values, within this process."""
    return hash(json.dumps(value, sort_keys=True))


def as_score(value: Any) -> float:
    """NaN for whatever is not a number, or one written as text."""
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value) if isfinite(float(value)) else nan
    return as_float(value) if isinstance(value, int | float) else nan


def as_id(value: Any) -> str:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    if not isinstance(value, str | int) or not str(value).strip():
        raise TableError(f"A sample has {quoted(value)} for its id, where text or a whole number belongs.")
    return str(shortened(str(value)))


def flattened(values: Any, prefix: str = "", depth: int = 3) -> dict[str, Any]:
    """An object's members, with those of inner objects under dotted names."""
    found: dict[str, Any] = {}
    for key, value in values.items() if isinstance(values, dict) else ():
        inner = isinstance(value, dict) and depth > 1
        found |= flattened(value, f"{prefix}{key}.", depth - 1) if inner else {f"{prefix}{key}": value}
    return found


def on_stated(tool: str, score: str, stated: Any, found: float) -> list[str]:
    """A note, if the tool's own figure is not the one that the samples give."""
    if not isinstance(stated, int | float) or isclose(as_float(stated), found, rel_tol=1e-6, abs_tol=1e-9):
        return []
    return [
        f"{tool} gives {as_float(stated):.4g} for {quoted(score)}, but the samples that count here average {found:.4g}."
    ]


def _text(value: Any) -> str:
    """Interned, since most fields have few values and a log may have a million samples."""
    return "" if value is None else sys.intern(str(shortened(value if isinstance(value, str) else json.dumps(value))))
