"""Finds the final answer in a reply, as models write it. Every search here takes time linear in the reply."""

import re
import unicodedata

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
_MARK = re.compile(
    r"""
    (?P<boxed>\\(?:boxed|fbox)\ ?\{)
    | (?P<tag><answer>)
    | \#\#\#\#(?=\ ?[-$]{0,2}[\d.,/]{1,40}+[^\n]{0,20}+\s{0,9}\Z|\ (?!.{0,9}answer)[^\n]{1,80}+\s{0,9}\Z)
    | \banswer[*_"']{0,3}\ ?[:=]
    | (?:\bfinal\ |\#\ |\*\*)answer[*_]{0,3}\ ?(?=\n)
    | \b(?:(?:the|my|final|correct|right|best)\ answer|(?:correct|right|best)\ (?:option|choice))
      (?:\ to\ [^\n.]{1,60}?)?[*_]{0,3}\ (?:is|would\ be|must\ be)\b
      (?!\ (?:not|based|correct|incorrect|supported|derived|found|helpful|clear\ from)\b):?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_JSON_VALUE = re.compile(r'\s*+(?:"((?:[^"\\]|\\.)*+)"|([\w.+-]++))')
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf) ?\{([^{}]{0,200})\}")
_LATEX_SPACE = re.compile(r"\\[!,;()\[\]]|\\(?:left|right)\b|\\(?=[$%])")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})++(?!,?\d)")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
_SENTENCE_END = re.compile(r"[.!?;](?=\s)|\n|,? (?:because|since)\b|, as\b", re.IGNORECASE)
_SECOND_THOUGHT = re.compile(r"\W{0,9}(?:or|maybe|perhaps|possibly|alternatively)\b", re.IGNORECASE)
_AROUND = " \t\n*_`\"'$"
_MOST_WORDS = 6  # in a last line that is taken for the answer
_LONGEST = 1000  # characters of a final answer


def tidy(text: str) -> str:
    """With one spelling of each dash, quotation mark and digit, and without LaTeX's spacing or thousands' commas."""
    # A long run of combining marks takes quadratic time to fold, so the text is folded a piece at a time.
    pieces = re.findall(r"\S{1,200}|\s+", text.translate(_PLAIN)) if not text.isascii() else [text.replace("\r", "")]
    text = "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).replace("{,}", ",")
    text = _LATEX_SPACE.sub("", _LATEX_TEXT.sub(r"\1", text))
    return _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text).strip()


def without_thinking(reply: str) -> str:
    return reply.rpartition("</think>")[2].partition("<think>")[0]


def marked_answer(text: str) -> str | None:
    """What follows the last mark of a final answer, such as `Answer:`, or lies in the last box."""
    marks = list(_MARK.finditer(text))
    if not marks:
        return None
    last = marks[-1]
    rest = text[last.end() :]
    if last["boxed"]:
        boxes = [each for each in marks[-2:] if each["boxed"]]
        between = text[boxes[0].end() : last.start()]
        if len(boxes) == 2 and re.fullmatch(r"[^\n]{0,80}\}[$ ]{0,3}(,|,? ?or|,? ?and)[$ ]{0,3}", between):
            return f"{_in_braces(between)} or {_in_braces(rest)}"
        return _in_braces(rest)
    if last[0].endswith('":') and (value := _JSON_VALUE.match(rest)):
        return value[1] or value[2] or ""
    return (re.split("(?i)</answer>", rest, maxsplit=1)[0] if last["tag"] else rest).lstrip(" \t\n*_:").rstrip()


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
    for end in _SENTENCE_END.finditer(text, 0, _LONGEST):
        if text[: end.start()].strip(_AROUND) and not _SECOND_THOUGHT.match(text, end.end()):
            return text[: end.start()]
    return text[:_LONGEST]


def last_line(text: str) -> str | None:
    """A few words on a line of their own, after prose."""
    before, _, line = text.rpartition("\n")
    is_after_prose = before.rstrip().endswith((".", ":", "!", "?"))
    is_answer = len(line.split()) <= _MOST_WORDS and not line.endswith(("!", "?")) and not _SECOND_THOUGHT.match(line)
    return line if is_after_prose and is_answer else None


def in_bold(text: str) -> str | None:
    """The one phrase that is, unless it is a heading or is denied."""
    found = {each[1] for each in _BOLD.finditer(text) if not text.endswith("not ", 0, each.start())}
    phrases = [each for each in found if not each.endswith(":")]
    return phrases[0] if len(phrases) == 1 and not re.search(r"\*\*,? or | or \*\*", text) else None


def readings(text: str) -> list[str]:
    """What may be meant as the answer, the likeliest first. A full stop may end it, or be part of it."""
    marked = marked_answer(text)
    if marked is None:
        return [text, *filter(None, [in_bold(text) or last_line(text)])]
    line, _, rest = marked.partition("\n")
    whole_line = [] if _SECOND_THOUGHT.match(rest) else [line]
    return [first_sentence(marked), *whole_line, marked, text] if marked else []


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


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
