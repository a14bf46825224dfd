"""Finding a proposed sentence in a message, and comparing sentences."""

import re
from collections.abc import Hashable, Set

_QUOTED = re.compile(r'["“]([^"“”]*)["”]')
_ONE_SENTENCE = re.compile(r"[^.?!\n]+[.?!]")
_MAX_CHARS = 300


def find_sentence(message: str) -> str | None:
    """The last quoted span of 6 to 300 characters; or the whole message, if it is one short sentence."""
    spans = [span.strip() for span in _QUOTED.findall(message)]
    if quoted := [span for span in spans if 6 <= len(span) <= _MAX_CHARS]:
        return str(quoted[-1])
    whole = message.strip()
    is_short = len(whole) <= _MAX_CHARS and 4 <= len(whole.split()) <= 25
    return whole if is_short and _ONE_SENTENCE.fullmatch(whole) else None


def plain(text: str) -> str:
    """The text without the differences that no rule can see: case, spacing and the shape of an apostrophe."""
    return " ".join(text.lower().replace("\u2019", "'").split())


def words(sentence: str) -> list[str]:
    """Runs of letters, with the apostrophes inside them: "red's" is not "red"."""
    return re.findall(r"[a-z]+(?:'[a-z]+)*", plain(sentence))


def tokens(text: str) -> list[str]:
    """Runs of letters and digits in any script, for telling how alike two texts are."""
    return re.findall(r"[^\W_]+", text.lower())


def jaccard(first: Set[Hashable], second: Set[Hashable]) -> float:
    union = len(first | second)
    return len(first & second) / union if union else 1.0


def overlap(first: str, second: str) -> float:
    """The share of the two texts' words that both have."""
    return jaccard(set(tokens(first)), set(tokens(second)))
