"""The file that a labeller fills in. It shows no arm, no session's id and no score, and its rows are shuffled."""

import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from goalgraph._util.files import write_whole
from goalgraph._util.hashes import digest
from goalgraph._util.templates import as_text, field_of, fill
from goalgraph.errors import BadInputError
from goalgraph.plan.plan import Plan
from goalgraph.results.tables import Rows, write_csv
from goalgraph.scorers.judge import text_under_review
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.items import StoredItems
from goalgraph.store.labels import Sample
from goalgraph.store.records import SessionRecord, column_names

_OF_A_PAIR = {"a": 1.0, "b": 0.0, "tie": 0.5}


def code_for(scorer: str, record: SessionRecord) -> str:
    """It depends on the outcomes, so no other run's file passes for this one's. The x keeps it from being a number."""
    return f"x{digest([scorer, record.assignment.session_id, record.outcomes])[:10]}"


@dataclass(frozen=True)
class Sheet:
    folder: Folder
    plan: Plan
    records: Sequence[SessionRecord]
    samples: dict[str, Sample]

    def write(self, path: Path) -> None:
        """An earlier file is set aside, since it may hold the labeller's notes."""
        rows, text = list(self.rows()), io.StringIO(newline="")
        write_csv(Rows([*(name for name in column_names(rows) if name != "label"), "label"], iter(rows)), text)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            path.rename(next(each for n in count(1) if not (each := path.with_stem(f"{path.stem}-{n}")).exists()))
        write_whole(path, "\ufeff" + text.getvalue())  # without which Excel misreads UTF-8

    def read(self, path: Path) -> dict[str, dict[str, float]]:
        """Each scorer's labels, by session. A blank is passed over."""
        from goalgraph_analysis.tabular.cells import is_missing, label
        from goalgraph_analysis.tabular.errors import TableError

        known = {code: name for name, sample in self.samples.items() for code in sample.sessions}
        labels: dict[str, dict[str, float]] = {name: {} for name in self.samples}
        try:
            for line, given, cell in _cells_of(path):
                if (code := label(given).casefold()) not in known and (code or not is_missing(cell)):
                    raise TableError(
                        f"Line {line}: {given!r:.40} is no code of this run's sample. Leave the codes as they are."
                    )
                if not is_missing(cell):
                    sample = self.samples[known[code]]
                    try:
                        value = label_of(cell, code, sample.terms)
                    except ValueError as error:
                        raise TableError(f"Line {line}: {error}") from None
                    if labels[known[code]].setdefault(sample.sessions[code], value) != value:
                        raise TableError(f"Line {line}: {code} has another label on an earlier line. Keep one.")
        except TableError as error:
            raise BadInputError(f"{path}: {error} Nothing was saved.") from None
        return labels

    def rows(self) -> Iterator[Json]:
        by_id, items = (
            {each.assignment.session_id: each for each in self.records},
            StoredItems(self.folder, self.plan).values,
        )
        for sample in self.samples.values():
            terms, made = sample.terms, sample.made
            for code, session_id in sorted(sample.sessions.items()):
                own = by_id[session_id].assignment
                item = None if not items or own.item_index is None else items[own.item_index]
                ids = [
                    session_id,
                    *(self.plan.in_arm(own, b).session_id for a, b in terms.get("pairs", ()) if a == own.arm),
                ]
                texts = [text_under_review(by_id[each].outcomes or {}, terms["of"]) for each in ids]
                yield {
                    "code": code,
                    "question": f"{fill(terms['rubric'], item)} ({_form_of(terms)})",
                    **_fields_of(item),
                    **(
                        {"reference": as_text(field_of(item, terms["target"]), terms["target"])}
                        if terms.get("target")
                        else {}
                    ),
                    **dict(zip(["text"] if len(ids) == 1 else ["A", "B"][:: _order(code)], texts, strict=True)),
                    "label": made.get(session_id)
                    if terms.get("scale")
                    else as_written(made.get(session_id), code, terms),
                }


def _cells_of(path: Path) -> Iterator[tuple[int, Any, Any]]:
    from goalgraph_analysis.tabular.errors import TableError
    from goalgraph_analysis.tabular.reader import read_sheet

    cells = read_sheet(path, "code", ("code", "label"), lambda header: (), None).cells
    if "label" not in cells:
        raise TableError("It has no column named 'label'.")
    return zip(cells.index, cells["code"], cells["label"], strict=True)


def _fields_of(item: Any) -> Json:
    fields = item if isinstance(item, dict) else {"value": item} if item is not None else {}
    return {f"item.{name}": as_text(value, name) for name, value in fields.items()}


def _order(code: str) -> int:
    """Of two answers: 1 where the drawn session's is A, and -1 where it is B."""
    return 1 if int(digest(code)[0], 16) % 2 else -1


def _form_of(terms: Json) -> str:
    if "pairs" in terms:
        return "A, B or tie"
    return "{:g} to {:g}".format(*terms["scale"]) if terms["scale"] else "yes or no"


def as_written(value: float | None, code: str, terms: Json) -> str | None:
    if value is None:
        return None
    if "pairs" in terms:
        return "tie" if value == 0.5 else "BA"[:: _order(code)][int(value)]
    return str(value).removesuffix(".0") if terms["scale"] else "yes" if value else "no"


def label_of(cell: Any, code: str, terms: Json) -> float:
    """Raises ValueError, saying what to write, if it is no label."""
    from goalgraph_analysis.tabular.cells import MARKS, as_number, label

    typed = unicodedata.normalize("NFKC", label(cell)).casefold().rstrip(".")
    if "pairs" in terms:
        shares = [share for word, share in _OF_A_PAIR.items() if word == typed]
        found = {each if _order(code) > 0 else 1 - each for each in shares}
    else:
        numbers = {each for mark in MARKS if (each := as_number(typed, mark)) is not None}
        low, high = terms["scale"] or (0, 1)
        is_word = typed.isalpha()
        found = {
            each for each in numbers if (low <= each <= high and not is_word if terms["scale"] else each in (0, 1))
        }
    if len(found) != 1:
        raise ValueError(f"the label of {code} is {cell!r:.40}. Write {_form_of(terms)}.")
    return found.pop()
