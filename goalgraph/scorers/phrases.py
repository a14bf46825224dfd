"""Reads the words that a reply gives as its answer."""

import re
from typing import NamedTuple

from goalgraph.scorers.answers import (
    BOLD,
    CONTRAST,
    LONGEST,
    MOST_WORDS,
    SECOND_THOUGHT,
    SENTENCE_END,
    bare,
    concludes,
    first_sentence,
    sentences,
)

YES_OR_NO = re.compile(r"\W{0,4}(yes|no|true|false)\**(?:[,.!:;\n]| -|\s?\u2014|\Z)(?!\W{0,4}or\b)", re.IGNORECASE)
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|St|Dr|Mr|Mrs|Ms|Mt|Jr|Prof|vs)\Z")
_GLOSS = re.compile(r" \(| - |\u2014|, (?:which|not)\b")
_IS = re.compile(r"(?: is| are| was| were|\b[Ii]t's):? |:\** ")
_GREETING = re.compile(r"\A(?:Sure|Certainly|Of course)[!.,]\s+")
_GOES_ON = re.compile(r"(?:It|Its|He|His|She|Her|They|This|Let me know)\b")
_FEW_WORDS = 3


class Phrase(NamedTuple):
    """
    Attributes:
        spans: Ways to cut the one answer out, such as with and without a remark in brackets. The best counts.
        passage: The text in which the answer surely lies, if none of those is it.
    """

    spans: list[str]
    passage: str


def phrase_in(text: str, is_marked: bool, stops: int) -> list[Phrase]:
    """`stops` is how many the target has within it, as "St. Louis" has one. Those do not end the answer."""
    if not text:
        return []
    if not is_marked:
        return _unmarked(_GREETING.sub("", text))
    spans = _openings(text, stops)
    line = text.partition("\n")[0]
    is_list = bool(re.match(r"[-*\u2022] |\d[.)] ", text))
    is_whole = len(bare(spans[-1]).split()) <= _FEW_WORDS or (bare(spans[-1]) == bare(line) and not line.endswith(":"))
    passage = spans[-1] if is_whole and not is_list else text
    return [Phrase([*spans, *_within(spans[-1]), *([text] if stops or is_list else [])], passage)]


def _openings(text: str, stops: int) -> list[str]:
    """Up to the first stop, and up to each later one while the stop before may be part of the answer."""
    spans: list[str] = []
    for end in SENTENCE_END.finditer(text, 0, LONGEST):
        span = text[: end.start()]
        if re.search(r"\w", span) and not SECOND_THOUGHT.match(text, end.end()):
            spans.append(span)
            if len(spans) > stops and not (end[0] == "." and _ABBREVIATION.search(span[-5:])):
                return spans
    return [*spans, text]


def _unmarked(text: str) -> list[Phrase]:
    """The answer may open the reply or close it, alone or in a sentence."""
    parts = sentences(text)
    first, last = first_sentence(text), parts[-1]
    before, _, line = text.rpartition("\n")
    is_alone = len(line.split()) <= MOST_WORDS and not line.endswith(("!", "?")) and not SECOND_THOUGHT.match(line)
    if concludes(last) and len(parts) > 1:
        return [Phrase([text, *_within(last)], last)]
    spans = [text, *_in_bold(text)]
    if is_alone and before.rstrip().endswith((".", ":", "!", "?")):
        spans += [line, *_within(line)]
        if len(line.split()) <= _FEW_WORDS and not line.endswith("."):
            return [Phrase(spans, line)]
    is_short = len(first.split()) <= _FEW_WORDS and len(last.split()) > _FEW_WORDS and not parts[0].endswith("?")
    if len(parts) == 1 or is_short or (_GOES_ON.match(parts[1]) and not CONTRAST.search(text)):
        spans += [first, *_within(first)]
    elif len(_IS.split(first)[-1].split()) >= _FEW_WORDS:  # it opened with no answer of its own
        spans += _within(last)
    return [Phrase(spans, text)]


def _within(sentence: str) -> list[str]:
    """What a sentence offers: its yes or no, its phrase in bold, either side of its "is", and each less a gloss."""
    if opener := YES_OR_NO.match(sentence):
        return [opener[1]]
    gloss = _GLOSS.search(sentence)
    if gloss and not SECOND_THOUGHT.match(sentence, gloss.end()):
        sentence = sentence[: gloss.start()]
    sides = [_IS.split(sentence)[-1], re.split(" (?:is|was) the ", sentence)[0]]
    return [] if CONTRAST.search(sentence) else [sentence, *sides, *_in_bold(sentence)]


def _in_bold(text: str) -> list[str]:
    """The one phrase that is, unless it is a heading or its sentence sets it against another."""
    phrases = {each for each in BOLD.findall(text) if not each.endswith(":")}
    if len(phrases) != 1:
        return []
    holding = (each for each in sentences(text) if "**" in each)
    return [] if any(CONTRAST.search(BOLD.sub("", each)) for each in holding) else list(phrases)
