"""Reads which choice a reply picks."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from goalgraph.scorers.answers import BOLD, bare, concludes, first_sentence, folded, sentences, tidy, whole_phrase

_LABEL = re.compile(r"(?<![^\W_])(?<!\w['.-])[A-Za-z\d](?![^\W_]|['.-]\w)")
_NAMED = re.compile(r"(?:option|choice|letter) \Z", re.IGNORECASE)
_AT_START = re.compile(r"(?:\A|\n)[ *_`\"'$(\[#>-]{0,8}\Z")
_OPENS_SENTENCE = re.compile(r"(?:\A|[\n.!?:])\W{0,8}\Z")
_ENDS = re.compile(r"[*_`\"'$]{0,3}(?:[).:\]\n]|\Z| -)")
_AS_A_LABEL = re.compile(r" (?:or|and|is|was|seems|because|since)\b")
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't|\bnor|neither|than|rules? out|eliminate|unlike|though)(?: be)?(?: option| choice)?\W{1,4}\Z", re.I
)
_DENIED_AFTER = re.compile(
    r"\W{1,4}(?:(?:is|are) (?:not|wrong|incorrect|tempting|a trap|a common)\b|isn't|(?:might|may) seem|can't|cannot)",
    re.IGNORECASE,
)
_BUT = re.compile(r", (?:but|yet)\b(?! [Ii]\b)|\. However\b")
_ENDORSES = re.compile(r"\b(?:(?:is|fits) (?:the )?(?:correct|right|best)|leaves)\b")
_OTHERS = re.compile(r"\b(?:others?|why not|incorrect|wrong|explanation)\b", re.IGNORECASE)
_OFFERED = re.compile(r"(?:\b(?i:or|and|maybe|perhaps|also|be)|[,/&]|\b[A-Z])(?: option| choice)?\W{0,4}\Z")
_NEARBY = 24


class _Mention(NamedTuple):
    """
    Attributes:
        is_set_off: By brackets, emphasis or the word "option", so that it cannot be a word or a vitamin.
        opens_line: As a label does, in "B) Paris".
        is_offered: It follows a word such as "or".
    """

    label: str
    start: int
    is_set_off: bool
    opens_line: bool
    is_offered: bool


def choices_in(text: str, is_marked: bool, choices: Mapping[str, str]) -> list[str]:
    """The labels that it may mean; none if it picks several. `choices` has each label's text, which may be empty."""
    for own, each in choices.items():  # in "B) A", as of blood groups, A is no label
        text = text.replace(f"{own}) {each}", f"{own})") if each.upper() in choices else text
    whole = bare(text)
    quoted = [label for label, each in _texts(choices).items() if each == whole]
    if len(quoted) == 1 and whole.upper() not in choices:
        return quoted
    opening = first_sentence(text)
    if is_marked:
        if _is_list(_mentions(text.partition("\n\n")[0], choices)) and not _leads(text, choices):
            return []
        if mentions := _mentions(opening, choices):
            return list(filter(None, [_unless_hedged(_only(mentions), opening, choices)]))
        if label := _by_text(opening, choices):
            return [label]
    # Some open with "Answer:", and then reason.
    if not (label := _unless_hedged(_unmarked(text, choices), opening, choices)):
        return []
    parts = sentences(text)
    last = next((each for each in reversed(parts) if _ENDORSES.search(each)), parts[-1])
    is_settled = _leads(text, choices) and not concludes(last)
    rival = None if is_settled or _mentions(last, choices) else _by_text(last, choices)
    return [label, rival or label]


def _leads(text: str, choices: Mapping[str, str]) -> bool:
    """Whether it opens with its pick. A review of the choices in turn opens with the first, and goes on to the next."""
    lines = [each for each in _mentions(text, choices) if each.opens_line]
    if not lines or re.search(r"\w", text[: lines[0].start]):
        return False
    others = [each for each in lines if each.label != lines[0].label]
    if not others:
        return True
    between = text[lines[0].start : others[0].start].partition("\n")[2]
    is_apart = "\n" in between or ("-" in between and not text.startswith("-"))
    return bool(_OTHERS.search(between)) or (is_apart and (lines[0].label != min(choices) or "\n" not in between))


def _unless_hedged(label: str | None, sentence: str, choices: Mapping[str, str]) -> str | None:
    """By another choice's text, as in "B or Rome"."""
    texts, words = _texts(choices), folded(sentence)
    others = [f"or {text}" for other, text in texts.items() if other != label]
    is_hedged = any(whole_phrase(each).search(words) and each not in texts.get(label or "", "") for each in others)
    return None if is_hedged and label in {each.label for each in _mentions(sentence, choices)} else label


def _unmarked(text: str, choices: Mapping[str, str]) -> str | None:
    before, _, last = text.rpartition("\n")
    if bare(last).upper() in choices and before.rstrip().endswith((".", ":", "!", "?")):
        return bare(last).upper()
    if not (mentions := _mentions(text, choices)):
        last = sentences(text)[-1]
        return _by_text(last if concludes(last) else text, choices) or _by_text(text, choices)
    concluded = _concluded(text, choices)
    if _leads(text, choices):
        label = _only(_mentions(first_sentence(text), choices))
        return label if concluded in (None, label) and not _has_offer(mentions) else None
    # One that is named only to be set against something else is no pick.
    if concluded or _BUT.search(text, mentions[-1].start):
        return concluded
    return _only(mentions) or _standing_out(text, mentions, choices)


def _standing_out(text: str, mentions: list[_Mention], choices: Mapping[str, str]) -> str | None:
    """Of several, the one named in a sentence after all were listed, or else the one in bold."""
    last = text.rpartition("\n")[2]
    if {each.label for each in mentions if each.opens_line} == set(choices) and not mentions[-1].opens_line:
        return _only(_mentions(last, choices)) if "\n\n" + last in text else None
    bold = {each.label for phrase in BOLD.findall(text) for each in _mentions(phrase, choices)}
    return bold.pop() if len(bold) == 1 and bold <= {each.label for each in mentions} and " or " not in text else None


def _mentions(text: str, choices: Mapping[str, str]) -> list[_Mention]:
    found = (_mention(each) for each in _LABEL.finditer(text) if each[0].upper() in choices)
    return [each for each in found if each]


def _mention(found: re.Match[str]) -> _Mention | None:
    letter, start = found[0], found.start()
    before, after = found.string[max(0, start - _NEARBY) : start], found.string[found.end() : found.end() + _NEARBY]
    if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after):
        return None
    is_closed = after.startswith((")", "]", "**")) and not re.search(r"\w[(\[]\Z", before)
    is_set_off = is_closed or bool(_NAMED.search(before))
    opens_line = bool(_AT_START.search(before) and _ENDS.match(after))
    is_offered = bool(_OFFERED.search(before))
    if not (is_set_off or opens_line or _AS_A_LABEL.match(after)):
        is_word = letter == "I" or (letter == "A" and _OPENS_SENTENCE.search(before))
        if (is_word and re.match(r" [^(]", after)) or (
            not letter.isupper() and not (is_offered and _ENDS.match(after))
        ):
            return None
    return _Mention(letter.upper(), start, is_set_off, opens_line, is_offered)


def _only(mentions: list[_Mention]) -> str | None:
    """Beside a label that is set off, a plain letter counts only if it is offered too: "(B) Vitamin C" picks B."""
    is_clear = bool(mentions) and (mentions[0].is_set_off or mentions[0].opens_line)
    rest = [each for each in mentions[1:] if not is_clear or each.is_set_off or each.opens_line or each.is_offered]
    labels = {each.label for each in mentions[:1] + rest}
    return labels.pop() if len(labels) == 1 else None


def _is_list(mentions: list[_Mention]) -> bool:
    return len({each.label for each in mentions if each.opens_line}) > 1


def _has_offer(mentions: list[_Mention]) -> bool:
    return any(each.is_offered and each.label != mentions[0].label for each in mentions[1:2])


def _concluded(text: str, choices: Mapping[str, str]) -> str | None:
    """After weighing several, a last sentence that draws the conclusion."""
    last = sentences(text)[-1]
    picks = concludes(last) or _ENDORSES.search(last)
    return _only(_mentions(last, choices)) if picks and not _BUT.search(last) else None


def _texts(choices: Mapping[str, str]) -> dict[str, str]:
    return {label: bare(tidy(each)) for label, each in choices.items() if tidy(each)}


def _by_text(text: str, choices: Mapping[str, str]) -> str | None:
    words = folded(text)
    found = {label: match for label, each in _texts(choices).items() if (match := whole_phrase(each).search(words))}
    named = [
        label
        for label, match in found.items()
        if not _DENIED_BEFORE.search(words, max(0, match.start() - _NEARBY), match.start())
        and not _DENIED_AFTER.match(words, match.end())
    ]
    return named[0] if len(named) == 1 and not _BUT.search(words, found[named[0]].end()) else None
