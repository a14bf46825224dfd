"""What a patient can be asked about, and which of it a message asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from goalgraph.agent.tasks.language.assertions import folded, sentences

_REQUEST = re.compile(r"\?|\b(?:tell me|describe|talk about|ask about|like to know)\b|^(?:do|are|have|did|any)\b")
_ENDING = re.compile(r"(?<=...)(?:iness|ness|ing|ie|ed|ly|s|e|y|(?<=(.))\1)$")
_SAME_AS = {
    word: meaning
    for meaning, words in {
        "breath": "breathless breathlessness",
        "congestion": "congested stuffy",
        "diarrhea": "diarrhoea",
        "dizzy": "lightheaded giddy",
        "eat": "ate eaten",
        "feel": "felt",
        "fever": "feverish temperature",
        "lose": "lost",
        "lymph": "gland glands",
        "nausea": "nauseous nauseated queasy",
        "pain": "painful ache aches aching hurt hurts",
        "rash": "lesion lesions",
        "sex": "sexual sexually",
        "sleep": "slept asleep",
        "smoke": "smoker",
        "sputum": "phlegm mucus",
        "swell": "swollen",
        "tired": "fatigue fatigued exhausted exhaustion",
        "travel": "abroad",
    }.items()
    for word in words.split()
}


@dataclass(frozen=True)
class Topic:
    """A finding, with what the patient says if it is present and if it is not.

    Attributes:
        cues: A question raises the topic if it has all the stems of any one cue.
        is_history: It is admitted when asked, and is never the opening complaint.
    """

    name: str
    yes: str
    no: str
    cues: tuple[frozenset[str], ...]
    is_history: bool = False


def topic(name: str, yes: str, no: str, cues: str, *, is_history: bool = False) -> Topic:
    """A topic that is raised by its name, or by any of the comma-separated `cues`."""
    return Topic(name, yes, no, tuple(stems(cue) for cue in (name, *cues.split(","))), is_history)


def stems(text: str) -> frozenset[str]:
    return frozenset(map(_stem, re.findall(r"[^\W_]{1,30}", folded(text))))


def find_topics(message: str, topics: Sequence[Topic]) -> list[Topic]:
    """The topics that a message asks about. Beside a question, statements are taken for a recap."""
    said = sentences(message)
    questions = [each for each in said if _REQUEST.search(each)] or [each for each in said if "diagnos" not in each]
    return list(dict.fromkeys(each for question in questions for each in _raised_by(stems(question), topics)))


def _raised_by(asked: frozenset[str], topics: Sequence[Topic]) -> list[Topic]:
    """Where topics share words, the closest takes them: "cough up blood" does not also ask about a cough."""
    by_words: dict[frozenset[str], Topic] = {}
    for each in sorted(topics, key=lambda each: len(frozenset().union(*each.cues))):
        if words := frozenset().union(*(cue for cue in each.cues if cue <= asked)):
            by_words.setdefault(words, each)
    closest = [each for words, each in by_words.items() if not any(words < others for others in by_words)]
    return sorted(closest, key=topics.index)


def _stem(word: str) -> str:
    """Crude, but the same for a cue and a question: "wheeze", "wheezing" and "wheezy" all give "wheez"."""
    stem = _SAME_AS.get(word, word)
    while (shorter := _ENDING.sub("", stem)) != stem:
        stem = shorter
    return stem
