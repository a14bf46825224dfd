"""Reads the number that a reply gives as its answer."""

import re
from fractions import Fraction
from typing import NamedTuple

from goalgraph.scorers.answers import bare, first_sentence, in_bold, marked_answer

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SCALES: dict[str, Fraction | int] = {
    "%": Fraction(1, 100),
    "percent": Fraction(1, 100),
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
}
_NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\w)}%-])-[$€£]?)?
    (?: (?:(?<![\w.])(?P<whole>\d{1,9})\ ?)?
        \\[dt]?frac(?:\{(?P<top>-?\d{1,99})\}\{(?P<bottom>\d{1,99})\}|(?P<digits>\d\d))
      | (?<![\dA-Za-z])(?<!\d\.)
        (?: (?:(?P<units>\d{1,9})\ {1,2})?(?P<over>\d{1,99})\ ?/\ ?(?P<under>\d{1,99}+)(?!\.\d)
          | (?P<decimal>\d++(?:\.\d++)?|(?<![\w.])\.\d++)
            (?:e(?P<power>[-+]?\d{1,3})\b|\ ?(?:\\times|\\cdot|[x*\u00d7])\ ?10\^\{?(?P<tens>-?\d{1,3})\b\}?)?
        )
    )
    (?:\ ?(?P<scale>%|(?:percent|thousand|million|billion)\b))?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# What makes a number one of several, or part of an expression, a time or a date.
_LINK = (
    r"(?:(?:[ *$]{1,3}[a-z]{1,12})?[ *$,.(]{1,5}(?:or|to)(?: maybe| perhaps| possibly)?[ *$]{1,4}| ?[-+*/^] ?\$?|[,:])"
)
_LINKED_BEFORE = re.compile(rf"(?:[\d%]{_LINK}|between \S{{1,20}} and \$?|(?:\^|sqrt)[{{(]?|\bnot[ *$]{{1,4}})\Z")
_LINKED_AFTER = re.compile(rf"{_LINK}-?\d|\.\d| \d{{3}}\b|\^| ?(?:\\sqrt|\\pi|π)")
_UNIT_POWER = re.compile(r"(?<=[A-Za-z])\^\{?[23]\}?")
_HEADING = re.compile(r"(?:step|part|case|method) \d", re.IGNORECASE)
_MOST_DIGITS, _NEARBY = 400, 48


class Number(NamedTuple):
    """`values` are what it may mean: 50% answers both "what share?" and "what percentage?"."""

    text: str
    values: tuple[Fraction, ...]


def number_in(text: str) -> Number | None:
    """The first of a marked answer; failing a mark, the one in bold, or the last. A hedge or a range gives none."""
    text = _UNIT_POWER.sub("", text)
    marked = marked_answer(text)
    if marked and _is_working(marked):
        text, marked = marked, None
    scope = text if marked is None else first_sentence(marked).rpartition("=")[2]
    if marked is None and (bold := in_bold(text)) and len(_NUMBER.findall(bold)) == 1 and not _HEADING.match(bold):
        scope = bold
    if found := list(_NUMBER.finditer(scope)):
        return _standing_alone(found[-1 if marked is None else 0])
    word = bare(scope)
    return Number(word, (Fraction(_WORDS.index(word)),)) if word in _WORDS else None


def _is_working(marked: str) -> bool:
    """Some replies open with "Answer:", and then reason."""
    opening = first_sentence(marked)
    return bool(re.match(r"\W*+[A-Za-z']++,? [A-Za-z]", opening) and _NUMBER.search(marked, len(opening)))


def only_number(text: str) -> Number | None:
    """A text that is a number and no more, or that marks one as its answer, as GSM8K's solutions do."""
    marked = marked_answer(text)
    found = _NUMBER.fullmatch((text if marked is None else marked).strip(" $€£+").removesuffix("."))
    return _read(found) if found else None


def _standing_alone(found: re.Match[str]) -> Number | None:
    text, start = found.string, found.start()
    is_linked = _LINKED_BEFORE.search(text, max(0, start - _NEARBY), start) or _LINKED_AFTER.match(text, found.end())
    return None if is_linked else _read(found)


def _read(found: re.Match[str]) -> Number | None:
    if len(found[0]) > _MOST_DIGITS:
        return None
    if found["decimal"]:
        value = Fraction(found["decimal"]) * Fraction(10) ** int(found["power"] or found["tens"] or 0)
    else:
        top, bottom = tuple(found["digits"] or ()) or (found["top"] or found["over"], found["bottom"] or found["under"])
        if not int(bottom):
            return None
        value = int(found["whole"] or found["units"] or 0) + Fraction(int(top), int(bottom))
    value *= -1 if found["minus"] else 1
    return Number(found[0], (value, value * _SCALES[found["scale"].lower()]) if found["scale"] else (value,))
