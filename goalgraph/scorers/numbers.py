"""Reads the number that a reply gives as its answer."""

import re
from fractions import Fraction
from typing import NamedTuple

from goalgraph.scorers.answers import BOLD, LONGEST, bare, concludes, first_sentence, marked_answer, sentences

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SCALES: dict[str, Fraction | int] = {
    "%": Fraction(1, 100),
    "percent": Fraction(1, 100),
    "k": 10**3,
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
    (?:\ ?(?P<scale>%|(?:percent|thousand|million|billion|(?<!\ )k)\b))?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# What makes a number one of several, or part of an expression, a time or a date.
_LINK = (
    r"(?:(?:[ *$]{1,3}[a-z]{1,12})?[ *$,.(]{1,5}(?:or|to)(?: maybe| perhaps| possibly)?[ *$]{1,4}| ?[-+*/^] ?\$?|[,:])"
)
_LINKED_BEFORE = re.compile(rf"(?:[\d%]{_LINK}|between \S{{1,20}} and \$?|(?:\^|sqrt)[{{(]?|\bnot[ *$]{{1,4}})\Z")
_LINKED_AFTER = re.compile(rf"{_LINK}-?\d|\.\d| \d{{3}}\b|\^| ?(?:\\sqrt|\\pi|π)")
_UNIT_POWER = re.compile(r"(?<=[A-Za-z])\^\{?[23]\}?|\^\{?\\circ\}?")
_HEADING = re.compile(
    r"(?:\*\*|(?<=# ))(?:step|part|case) \d+[^*\n]{0,99}(?:\*\*)?|\b(?:step|part|case|method) \d+(?=[:.\n])"
    r"|^[#* ]{0,6}\d{1,2}[.)] (?=\S)",
    re.IGNORECASE | re.MULTILINE,
)
_RESULT = r"\b(?:is|are|was|be|so|equals|gives|giving|leaves|leaving|makes|making|get|total of)"
_IN_WORDS = re.compile(rf"({_RESULT} \**)({'|'.join(_WORDS[2:])})\b(?![- ](?:hundred|\w+ths|thirds|and|of|times)\b)")
_AFTER_RESULT = re.compile(rf"{_RESULT}:? (?:about |approximately )?[$€£]?\Z")
# A number that the sentence takes as known: "for the 16 glasses", "after 4 hours".
_KNOWN = re.compile(
    r"\b(?:the|those|these|all|his|her|their|its|per|over|during|after(?: \w+ing)?|out of(?: the \w+)?) [$€£]?\Z", re.I
)
_CIRCUMSTANCE = re.compile(r"\b(?:for|in|at|on|of|with|from) \Z")
_REMARK = re.compile(r"(?<![\w)])\([^()]{0,200}\)")
_REASON = re.compile(r"\b(?:because|since|when|if|assuming|given)\b|, (?:as|not)\b")
_SO = re.compile(r"\b(?:so|therefore|thus|hence)\b")
_AFTERWORD = re.compile(
    r"(?:\n|(?<=\. ))[#*_( ]{0,6}(?:(?:to |let(?:'s| me| us) |we can |quick )?"
    r"(?:double-)?(?:check|verify)(?:\**[:.,]| (?:by|it|this|our|the answer)\b)"
    r"|(?:verification|explanation|reason(?:ing)?|why|note|confidence)\**[:\n]|here's why|this (?:is because|assumes)"
    r"|if you (?:meant|want|need)|let me know)",
    re.IGNORECASE,
)
_GIVES_UP = re.compile(r"(?:can't|cannot|unable to|impossible to) (?:be )?(?:determin|answer|say|tell|know|solv|calc)")
_MOST_DIGITS, _NEARBY = 400, 48


class Number(NamedTuple):
    """`values` are what it may mean: 50% answers both "what share?" and "what percentage?"."""

    text: str
    values: tuple[Fraction, ...]


def numbers_in(text: str, is_marked: bool, given: frozenset[Fraction]) -> list[Number]:
    """Those that may be the answer; none for a hedge or a range. `given` are the question's own."""
    if (word := bare(first_sentence(text))) in _WORDS:
        return [Number(word, (Fraction(_WORDS.index(word)),))]
    text = _IN_WORDS.sub(lambda found: f"{found[1]}{_WORDS.index(found[2])}", _UNIT_POWER.sub("", text))
    if re.search(r"(?im)^[#* ]{0,6}(?:1[.)] \S|step )", text):
        text = _HEADING.sub("", text)
    stating = _marked(text, given) if is_marked else _unmarked(text, given)
    found = [_in_sentence(each[-LONGEST:], given) for each in stating]
    return [number for each in found for number in each] if all(found) else []


def values_in(text: str) -> frozenset[Fraction]:
    return frozenset(number.values[0] for each in _NUMBER.finditer(text) if (number := _read(each)))


def _marked(text: str, given: frozenset[Fraction]) -> list[str]:
    """Some replies open with "Answer:", and then reason."""
    opening = first_sentence(text)
    is_prose = re.match(r"\W*+[A-Za-z']++,? [A-Za-z]", opening) or not _NUMBER.search(opening)
    if not is_prose or _bold(opening) or not _NUMBER.search(text, len(opening)):
        return [opening]
    closing = _unmarked(text, given)
    is_worked_out = any(concludes(each) or ("=" in each and "\n\n" not in text) for each in closing)
    return closing if is_worked_out or not _NUMBER.search(opening) else [opening, *closing]


def _unmarked(text: str, given: frozenset[Fraction]) -> list[str]:
    """The sentences that may state the answer: the last with a number, unless one before it stands out."""
    parts = _with_numbers(text)
    if not parts or _GIVES_UP.search(parts[-1] + sentences(text)[-1]):
        return []
    first, last, number = parts[0], parts[-1], _NUMBER.search(text)
    if number and (afterword := _AFTERWORD.search(text, number.end())):
        before = _with_numbers(text[: afterword.start()]) or [first]
        is_stated = _is_alone(before[-1]) or _bold(before[-1]) or concludes(before[-1])
        if concludes(last) or _bold(last):
            return [*_stating(before, given), last] if is_stated else [last]
        return _stating(before, given) + ([] if is_stated or len(parts) - len(before) < 2 else [last])
    if text.startswith(first) and _is_alone(first) and ("=" not in first or _bold(first)):
        return [first, last] if concludes(last) or (_is_alone(last) and "=" not in last) else [first]
    return _stating(parts, given)


def _with_numbers(text: str) -> list[str]:
    parts = [each for each in sentences(text) if _NUMBER.search(each)]
    return [each for each in parts if not each.endswith("?")] or parts


def _stating(parts: list[str], given: frozenset[Fraction]) -> list[str]:
    first, last = parts[0], parts[-1]
    is_listed = last.startswith(("- ", "* ", "\u2022", "|"))
    results = [values_in(each.rpartition("=")[2]) if "=" in each else frozenset() for each in parts]
    is_restated = "=" not in last and any(each and each <= values_in(last) for each in results[-2:-1])
    if concludes(last) or is_restated or (_bold(last) and not is_listed and "=" not in last):
        return [last]
    if _bold(first) and is_listed and "=" not in first + last and "total" not in last.lower():
        return [first]  # and then its breakdown
    # The opening may be the answer if the rest derives it, or only goes back to what the question gave.
    is_derived = values_in(first) <= frozenset().union(*results)
    is_recalled = values_in(list(_NUMBER.finditer(last))[-1][0]) <= given
    may_open = "=" not in first and (is_derived or _bold(first) or (is_recalled and not values_in(first) <= given))
    return [*([first] if may_open else []), *[each for each in parts if _bold(each)][-1:], last]


def _is_alone(sentence: str) -> bool:
    """A number with no more than its unit or its name, as in "20 cups" or "x = 7"."""
    rest = _NUMBER.sub("#", sentence.replace("**", "").replace("#", "?"))
    return bool(re.fullmatch(r"(?:\$?[a-z] = )?[$€£]?#\$?(?: [a-z]+){0,2}\.?", rest))


def _bold(sentence: str) -> list[str]:
    """The phrases in bold that have a number, and are no heading."""
    found = (each for each in BOLD.finditer(sentence) if not sentence.startswith(":", each.end()))
    return [each[1] for each in found if _NUMBER.search(each[1]) and not each[1].endswith(":")]


def _in_sentence(sentence: str, given: frozenset[Fraction]) -> list[Number]:
    """Each rule narrows the numbers down, unless it would leave none."""
    sentence = next(filter(_NUMBER.search, [_REMARK.sub("", sentence)]), sentence)
    found = list(_NUMBER.finditer(sentence))

    def keep(kept: list[re.Match[str]]) -> None:
        found[:] = kept or found

    def follows(words: re.Pattern[str], each: re.Match[str]) -> bool:
        return bool(words.search(sentence[max(0, each.start() - _NEARBY) : each.start()].replace("**", "")))

    for link in _SO.finditer(sentence):
        keep([each for each in found if each.start() > link.start()])
    if found and (reason := _REASON.search(sentence, found[0].end())):
        keep([each for each in found if each.start() < reason.start()])
    keep([each for each in found if each.start() > sentence.rfind("=")])
    bold = [each.span() for each in BOLD.finditer(sentence) if not each[1].endswith(":")]
    keep([each for each in found if any(start < each.start() < end for start, end in bold)])
    keep([each for each in found if not follows(_KNOWN, each)])
    keep([each for each in found[-1:] if follows(_AFTER_RESULT, each)])
    if found and not re.search(r"\w", sentence[: found[0].start()].rpartition("=")[2]):
        keep([each for each in found if not follows(_CIRCUMSTANCE, each)])
    keep([each for each in found if not ((number := _read(each)) and number.values[0] in given)])
    numbers = [_standing_alone(each) for each in found]
    return [each for each in numbers if each] if all(numbers) else []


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
