"""Tells what a message commits to from what it only asks, supposes or denies."""

import re
import unicodedata

_MAX_CHARS = 4000
_SENTENCE = re.compile(r"[^.?!\n]+[.?!]*")
_CLAUSE_BREAK = re.compile(r"[,;()]| - |\b(?:so|but|because|since|therefore)\b|(?=\b(?:rather than|instead of)\b)")
_NEGATION = re.compile(
    r"\b(?:no|not|never|neither|nor|cannot|dont|without|rather than|instead of|unlikely|doubt|skip|avoid"
    r"|exclud\w+|rul\w+ out|ruled)\b|n't\b"
)
_HEDGE = re.compile(
    r"\b(?:if|unless|whether|maybe|perhaps|possibly|possible|possibility|probably|likely|might|may|could"
    r"|suspect\w*|consider|wonder\w*|either|unsure|not sure|not certain)\b"
)


def folded(text: str) -> str:
    """In lower case, with no accents, and with one spelling of apostrophes and dashes."""
    marks = text.replace("\u2019", "'").replace("\u2013", " - ").replace("\u2014", " - ")
    return "".join(char for char in unicodedata.normalize("NFKD", marks) if not unicodedata.combining(char)).lower()


def sentences(message: str) -> list[str]:
    """The folded sentences of a message. Of a very long one, only those at the end."""
    found = _SENTENCE.findall(folded(message[-_MAX_CHARS:]))
    whole = found[1:] if len(message) > _MAX_CHARS else found  # the cut may have taken a "not" off the first
    return [" ".join(sentence.split()) for sentence in whole]


def is_tentative(sentence: str) -> bool:
    return "?" in sentence or _HEDGE.search(sentence) is not None


def affirmed(sentence: str) -> str:
    """The sentence without its negated clauses: "it is this, not that" keeps "it is this"."""
    return ",".join(clause for clause in _CLAUSE_BREAK.split(sentence) if not _NEGATION.search(clause))
