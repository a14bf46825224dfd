"""Finds the final answer in a reply, as models write it. Every search here takes time linear in the reply."""

import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u200b\ufeff\r", "")
    | {"\u2044": "/", "\u3002": "."}
    # Unicode's own folding would turn 1½ into 11/2, and 10² into 102.
    | {each: f" {unicodedata.normalize('NFKC', each).replace(chr(0x2044), '/')}" for each in "¼½¾⅓⅔⅛"}
    | {each: f"^{digit}" for digit, each in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
)
_THOUGHT = r"(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
_THINKING = re.compile(rf"<(/?){_THOUGHT}>|\[(/?){_THOUGHT}\]", re.IGNORECASE)
_WRAPPING = re.compile(r"^```[\w+-]{0,20}$|<\|\w{1,30}\|>|[\u2705\u2714\ufe0f\U0001f1e6-\U0001faff]", re.MULTILINE)
_MARK = re.compile(
    r"""
    (?P<boxed>\\(?:boxed|fbox)\ ?\{)
    | (?P<tag><(?:final[_ -]?)?answer>)
    | (?P<key>["'](?:(?:final|correct|short)[_ ]?)?(?:answer|choice)["']\ ?:)
    | \#\#\#\#(?=\ ?[-$]{0,2}[\d.,/]{1,40}+[^\n]{0,20}+\s{0,9}\Z|\ (?!.{0,9}answer)[^\n]{1,80}+\s{0,9}\Z)
    | \b(?:(?:final_)?answer|(?:correct|best|final|my)\ (?:option|choice)|(?<![^\n*])choice)
      [*_]{0,3}\ ?[:=](?![*\s]{0,9}let\b)
    | (?:\bfinal\ |\#\ |\*\*)answer[*_]{0,3}\ ?(?=\n)
    | (?P<prose>\b(?:(?:the|my|final|correct|right|best)\ answer|(?:correct|right|best)\ (?:option|choice))
      (?:\ to\ [^\n.]{1,60}?)?[*_]{0,3}\ (?:is|would\ be|must\ be)\b
      # What is said of the answer is not the answer.
      (?!\ (?:\w{2,20}ly\ )?
        (?:(?:not|correct|incorrect|helpful|useful|clear|obvious|simple|straightforward|easy)\b
        | (?:\w{3,20}ed|given|found|shown|taken|drawn)\ (?:in|by|on|from|at|to|above|below|\w{2,20}ly)\b
        | in\ the\ (?:\w{1,20}\ )?(?:text|passage|story|sentence|paragraph|question)\b)
      ):?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Before a mark in its sentence, these make it someone else's answer, a guess, or the answer to another question.
_DISOWNED = re.compile(
    r"\b(?:if|unless|otherwise|maybe|might|people|students|tempt\w+|mistake\w*|(?:many|some) (?:think|say|believe))\b"
    r"(?![^.!?\n]*\b(?:but|so|therefore)\b)[^.!?\n]*\Z|\b(?:wrong|incorrect|common|alternative) \Z",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"(?:[.!?] |\n)\W{0,4}(?:(?:but |oh,? |hmm+\W{1,4})?wait|actually|correction|oops|on second thought)\b", re.I
)
_CONCLUDES = re.compile(
    r"(?:\A\W{0,6}|, )(?:so|thus|therefore|hence|in total|altogether|finally|i(?:'ll|'d| will)? (?:choose|pick|go))\b",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r" (?:the|of|to|by|and|but|is|so|we|each|might|that|with|for|because)\Z")
CONTRAST = re.compile(r"\b(?:but|although|though|however|whereas|not|never|or)\b|n't\b", re.IGNORECASE)
_JSON_VALUE = re.compile(r"""\s*+\[?(?:("(?:[^"\\]|\\.)*+")(?!, ?"[^"]*+"[],])|'([^']*+)'|([\w.+-]++))""")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf) ?\{([^{}]{0,200})\}")
_LATEX_SPACE = re.compile(r"\\[!,;()\[\]]|\\(?:left|right)\b|\\(?=[$%])")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})++(?!,?\d)")
BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
SENTENCE_END = re.compile(r"[.!?;](?=\*{0,2}\s)|\n|,? \(?(?:because|since)\b|, as\b", re.IGNORECASE)
SECOND_THOUGHT = re.compile(r"\W{0,9}(?:or|maybe|perhaps|possibly|alternatively)\b", re.IGNORECASE)
_AROUND = " \t\n*_`\"'$"
MOST_WORDS = 6  # in a line that is taken for the answer
LONGEST = 1000  # characters of a final answer
_NEARBY = 120


def tidy(text: str) -> str:
    """With one spelling of each dash, quotation mark and digit, and without LaTeX's spacing or thousands' commas."""
    # A long run of combining marks takes quadratic time to fold, so the text is folded a piece at a time.
    pieces = re.findall(r"\S{1,200}|\s+", text.translate(_PLAIN)) if not text.isascii() else [text.replace("\r", "")]
    text = "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).replace("{,}", ",")
    text = _LATEX_SPACE.sub("", _LATEX_TEXT.sub(r"\1", text))
    text = _WRAPPING.sub("", text).strip() or text
    return _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text).strip()


def without_thinking(reply: str) -> str:
    """A chat template may have opened the thought, and a limit may have cut it off."""
    kept: list[str] = []
    start: int | None = 0
    for tag in _THINKING.finditer(reply):
        if "/" in tag[0]:
            kept, start = kept if start is None else [], tag.end()
        elif start is not None:
            kept.append(reply[start : tag.start()])
            start = None
    return "\n".join(kept if start is None else [*kept, reply[start:]])


def rival_readings(text: str, read: Callable[[str, bool], list[T]]) -> list[T]:
    """Each thing that a reply may mean as its answer. `read` takes a passage, and whether a mark came before it.

    The last mark counts. It has rivals where it is only prose after an explicit one, or is followed by second thoughts.
    """
    marks = _marks(text)
    if not marks:
        if _UNFINISHED.search(text[-_NEARBY:]) and len(sentences(text)) > 1:
            return []
        found, start = read(text, False), 0
    else:
        found, start = read(_marked(text, marks), True), marks[-1].end()
        explicit = [each for each in marks if not each["prose"]]
        if marks[-1]["prose"] and explicit and not _RETRACTION.search(text, explicit[-1].end(), start):
            found += read(_marked(text[: marks[-1].start()], explicit), True)
    doubt = _RETRACTION.search(text, start, len(text) if marks else _NEARBY)
    return found + read(text[doubt.end() :], False) if found and doubt else found


def marked_answer(text: str) -> str | None:
    """What follows the last mark of a final answer, such as `Answer:`, or lies in the last box."""
    return _marked(text, marks) if (marks := _marks(text)) else None


def _marks(text: str) -> list[re.Match[str]]:
    """Those by which the reply gives its own answer. A key or a tag outranks whatever the explanation says."""
    marks = list(_MARK.finditer(text))
    if structured := [each for each in marks if each["key"] or each["tag"]]:
        inner = [each for each in marks if each["boxed"] and each.start() > structured[-1].start()]
        return structured + inner if structured[-1]["tag"] else structured
    return [each for each in marks if each["boxed"] or not _is_disowned(each)]


def _is_disowned(mark: re.Match[str]) -> bool:
    before = mark.string[max(0, mark.start() - _NEARBY) : mark.start()]
    return bool(_DISOWNED.search(before if mark["prose"] else before[-len("alternative ") :]))


def _marked(text: str, marks: list[re.Match[str]]) -> str:
    last = marks[-1]
    rest = text[last.end() :]
    if last["boxed"]:
        boxes = [each for each in marks[-2:] if each["boxed"]]
        between = text[boxes[0].end() : last.start()]
        if len(boxes) == 2 and re.fullmatch(r"[^\n]{0,80}\}[$ ]{0,3}(,|,? ?or|,? ?and)[$ ]{0,3}", between):
            return f"{_in_braces(between)} or {_in_braces(rest)}"
        return _in_braces(rest)
    if last["key"] and (value := _JSON_VALUE.match(rest)):
        with suppress(ValueError):
            return tidy(json.loads(value[1] or ""))
        return value[0].strip(" \n[\"'")
    if last["tag"]:
        return re.split(r"(?i)</[\w -]{0,6}answer>", rest, maxsplit=1)[0].strip()
    # The asterisks that close "**Answer:**" go, and those that open "**7**" stay.
    return re.sub(r"\A[*_]{0,3}:?[*_]{0,3}(?=\s)|\A:", "", rest).strip()


def _in_braces(rest: str) -> str:
    """Up to the brace that closes one already open. A box that was cut off holds nothing."""
    depth = 1
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()].strip()
    return ""


def first_sentence(text: str) -> str:
    """With the next as well, if that offers another answer."""
    for end in SENTENCE_END.finditer(text, 0, LONGEST):
        if text[: end.start()].strip(_AROUND) and not SECOND_THOUGHT.match(text, end.end()):
            return text[: end.start()]
    return text[:LONGEST]


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?:(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DMS][rt]\.)|(?<=[.!?]\*\*)) (?![a-z])|\n", text)
    return [each.strip() for each in parts if re.search(r"\w", each)] or [text]


def concludes(sentence: str) -> bool:
    return bool(_CONCLUDES.search(sentence))


def folded(text: str) -> str:
    return " ".join(re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", text).casefold().split())


def bare(text: str) -> str:
    """Without case, emphasis, quotation marks, a closing stop or a leading article. Signs within it are kept."""
    words = folded(text.replace("**", "")).lstrip(_AROUND).rstrip(_AROUND + ".!,;")
    if words.startswith("(") and words.endswith(")") and words[1:-1].isalnum():
        words = words[1:-1]
    return re.sub(r"^(?:an?|the) (?!or |and )(?=\w)", "", words) or folded(text)


def whole_phrase(phrase: str) -> re.Pattern[str]:
    """Finds it in folded text, but not within a longer word or number. Some scripts have no spaces to go by."""
    letter = r"[^\W_\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"
    before = rf"(?<!{letter})" if re.match(letter, phrase) else ""
    after = rf"(?!{letter}|'t\b)" if re.match(letter, phrase[-1]) else ""
    before += r"(?<!\d[./])(?<!(?<!\w)-)" if phrase[0].isdigit() else ""
    after += r"(?![./]\d)" if phrase[-1].isdigit() else ""
    return re.compile(before + re.escape(phrase) + after)
