"""The grid and the session page, of any source of cases."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastapi.responses import Response

from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import render
from goalgraph.web.studies.cases import Case, Source, Words, cell
from goalgraph.web.studies.messages import shared_opening
from goalgraph.web.studies.selection import FLAWS, Query, Selection, mean_of

_ROWS_A_PAGE, _MAX_REPEATS_SHOWN, _MAX_VALUES_OFFERED = 50, 12, 12
_BEFORE, _AFTER = 50, 110  # characters round a word that was found


class Cell(NamedTuple):
    """`more` of its repeats are not shown."""

    cases: list[Case]
    mean: float | None
    more: int


class Line(NamedTuple):
    """A row of the grid. `excerpt` is the text before, of and after a word that was searched for."""

    label: str
    url: str
    question: str
    excerpt: tuple[str, str, str] | None
    cells: dict[str, Cell]


class Neighbours(NamedTuple):
    """Where a row is in the grid: its `number` from 1, or 0 if the filters now leave it out."""

    number: int
    total: int
    grid: str
    previous: str | None
    next: str | None


def grid_page(source: Source, given: Mapping[str, str], page: int) -> Response:
    selection = Selection(source, Query.of(given))
    pages = max(1, math.ceil(len(selection.items) / _ROWS_A_PAGE))
    page = min(max(page, 1), pages)
    lines = _lines(selection, selection.items[(page - 1) * _ROWS_A_PAGE : page * _ROWS_A_PAGE])
    values = {each.value for each in selection.cases} - {None}
    return render(
        "studies/cases.html",
        heading=source.heading,
        source=source,
        selection=selection,
        query=selection.query,
        asked=selection.asked,
        lines=lines,
        columns=[arm for arm in source.arms if any(arm in each.cells for each in lines)],
        values=sorted(map(cell, values)) if len(values) <= _MAX_VALUES_OFFERED else [],
        has_repeats=any(len(cases) > 1 for row in selection.rows[:_ROWS_A_PAGE] for cases in row.values()),
        page=page,
        pages=pages,
        flaws=FLAWS,
        cell=cell,
    )


def cases_shown(source: Source, given: Mapping[str, str], session_id: str) -> tuple[Selection, list[Case]]:
    """The session, and any that the address sets beside it."""
    selection = Selection(source, Query.of(given))
    if (case := selection.case(session_id)) is None:
        raise NotFoundError(f"There is no session '{session_id}'.")
    if not (beside := given.get("beside")):
        return selection, [case]
    if (other := selection.case(beside)) is None or other.item != case.item or other == case:
        raise NotFoundError(f"'{beside}' is not another session of the same {source.heading.noun} as '{session_id}'.")
    return selection, [case, other]


def session_page(selection: Selection, cases: list[Case], template: str, **more: object) -> Response:
    source, item = selection.source, cases[0].item
    transcripts = [source.transcript(each) for each in cases]
    shared = shared_opening([each.messages for each in transcripts])
    fields = next((each.item for each in transcripts if each.item), {})
    is_the_question = bool(shared) and any(shared[-1].pieces == [text] for text in fields.values())
    row = selection.rows[item]
    others = [each for own in row.values() for each in own if each != cases[0]]
    return render(
        template,
        heading=source.heading,
        query=selection.query,
        asked=selection.asked,
        label=source.labels[item],
        sides=list(zip(cases, transcripts, strict=True)),
        fields=fields,
        shared=shared[: len(shared) - is_the_question],
        skipped=len(shared),
        others=sorted(others, key=lambda each: each.repeat != cases[0].repeat),
        has_repeats=any(len(own) > 1 for own in row.values()),
        neighbours=_neighbours(selection, cases),
        cell=cell,
        **more,
    )


def _lines(selection: Selection, items: Sequence[int]) -> list[Line]:
    source, query, picked = selection.source, selection.query, selection.picked
    opened = [selection.to_read(item, [query.a, query.b]) for item in items]
    firsts = [next((each for each in own if each.id in picked), own[0]) for own in opened]
    texts = source.texts(firsts) if query.words else [""] * len(items)
    return [
        Line(
            source.labels[item],
            _address(selection, cases),
            question,
            _excerpt(text, query.words),
            {arm: _cell(own, picked) for arm, own in selection.rows[item].items()},
        )
        for item, cases, question, text in zip(items, opened, source.questions(firsts), texts, strict=True)
    ]


def _cell(cases: list[Case], picked: set[str]) -> Cell:
    """Of many repeats, it shows first those that the filters picked."""
    more = max(0, len(cases) - _MAX_REPEATS_SHOWN)
    shown = sorted(cases, key=lambda each: each.id not in picked)[:_MAX_REPEATS_SHOWN] if more else cases
    return Cell(shown, mean_of(cases) if len(cases) > 1 else None, more)


def _excerpt(text: str, words: Words) -> tuple[str, str, str] | None:
    if not words or not (found := re.search(re.escape(max(words, key=len)), text, re.IGNORECASE)):
        return None
    start, end = found.span()
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    return "…" * (len(before) > _BEFORE) + before[-_BEFORE:], found[0], after[:_AFTER] + "…" * (len(after) > _AFTER)


def _address(selection: Selection, cases: Sequence[Case]) -> str:
    path = f"{selection.source.heading.url}/sessions/{cases[0].id}"
    return selection.asked.at(path, beside=cases[1].id if cases[1:] else "")


def _neighbours(selection: Selection, cases: Sequence[Case]) -> Neighbours:
    """They open with the same arms."""
    items, arms = selection.items, [each.arm for each in cases]
    place = items.index(cases[0].item) if cases[0].item in items else -1
    previous, following = (
        _address(selection, selection.to_read(items[at], arms)) if 0 <= at < len(items) else None
        for at in (place - 1, place + 1)
    )
    page = place // _ROWS_A_PAGE + 1
    grid = selection.asked.at(f"{selection.source.heading.url}/cases", page=page if page > 1 else "")
    return Neighbours(place + 1, len(items), grid, previous, following)
