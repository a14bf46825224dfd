"""Turns a DDXPlus question into a topic: a short name, the patient's answers, and the words that ask it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from goalgraph.agent.tasks.clinical.topics import Topic, find_topics, stems

_ASIDE = re.compile(r" ?\([^()]*\)|,? (?:that you believe|related to|compared to|in a significant way)\b.*|\?.*")
_PERIOD = re.compile(r",? ?\b(?:in|over|within|during) the (?:last|past) (?:\w+ )?(?:day|week|month|year)s?\b,?", re.I)
_LEAD = re.compile(
    r"\b(?:do|did|are|have|were) you\b(?: (?:ever|recently|currently|been|have|had|noticed|experiencing|feeling"
    r"|feel(?! like)|felt|that|any|an|a)\b)* ?|^(?:is|are|does|do|did|have|has) (?:there |your |the )?",
    re.I,
)
_ADDRESS = re.compile(r"(?:^|,? (?:or|and) )(do|did|are|have|were) you ", re.I)
_AFFIRM = {"do": "I", "did": "I did", "are": "I am", "have": "I have", "were": "I was"}
_FIRST_PERSON = {"you are": "I am", "you were": "I was", "yourself": "myself", "your": "my", "you": "I"}
_FILLER = stems(
    """a about all an and any anyone are area as at be been before being but by can change common condition constantly
    could currently daily day did do does ever experiencing feel for from general get had has have how i if in
    increase is it known lately like likely long me member more much my new no non not noticed of on one or other out
    over past people person problem recently really significant similar so some someone something somewhere such
    suddenly symptom take than that the them then there these they this time to unable up use using usual very was
    were what when where which while who with you your"""
)
# These help to pick out a topic, but not alone: "loss of smell" does not ask about a loss of appetite.
_VAGUE = stems(
    """activities chronic clear contact dark develop difficulty diffuse family frequency infection loss produces
    quickly reaction severe short sore sound"""
)
_RARE_WORD_LETTERS = 5
_LONG_NAME = 30


def short_name(question: str) -> str:
    """For "Do you have a fever (felt or measured)?", "fever". It has no punctuation that a goal's lists use."""
    name = _LEAD.sub("", _PERIOD.sub("", _ASIDE.sub("", question)).strip())
    name = re.sub(r",(?: or| and)? ", " or ", re.sub(r"(?<=\d)\.(?=\d)", "\u00b7", name))
    return " ".join(re.sub(r"[.,;:]", " ", name).split())


def key_words(question: str) -> frozenset[str]:
    """Two questions with the same key words cannot be asked apart."""
    return stems(short_name(question)) - _FILLER


def topics_for(questions: Mapping[str, str], history: Collection[str]) -> dict[str, Topic]:
    """A topic for each question, by its code."""
    uses = Counter(word for question in questions.values() for word in key_words(question))
    rare = {word for word, count in uses.items() if count == 1 and len(word) >= _RARE_WORD_LETTERS}
    topics = {
        code: Topic(short_name(text), _fact(text, True), _fact(text, False), _cues(text, rare), code in history)
        for code, text in questions.items()
    }
    return {code: _abridged(topic, list(topics.values())) for code, topic in topics.items()}


def _abridged(topic: Topic, topics: Sequence[Topic]) -> Topic:
    """A long name is cut to its first alternative, if that is a short phrase that still asks for this topic."""
    head = topic.name.split(" or ")[0]
    is_phrase = len(head.split()) <= 3 and not stems(head.split()[-1]) <= _FILLER and not head[-1].isdigit()
    if len(topic.name) > _LONG_NAME and is_phrase and find_topics(head, topics) == [topic]:
        return replace(topic, name=head)
    return topic


def _cues(question: str, rare: set[str]) -> tuple[frozenset[str], ...]:
    """Any two key words; or one, if no other topic has it or it is at least half of an alternative."""
    words = key_words(question)
    alternatives = [stems(part) - _FILLER for part in re.split(r" (?:or|and) ", short_name(question))]
    alone = (words & rare).union(*(part for part in alternatives if len(part) <= 2))
    alone = alone - _VAGUE if len(words) > 1 else words
    return tuple(map(frozenset, [*combinations(sorted(alone), 1), *combinations(sorted(words), 2)]))


def _fact(question: str, present: bool) -> str:
    before, *parts = _ADDRESS.split(_PERIOD.sub("", _ASIDE.sub("", question)).strip())
    if before or not parts:
        return f"this {'applies' if present else 'does not apply'} to me: {_first_person(short_name(question))}."
    clauses = [_clause(verb.lower(), rest, present) for verb, rest in zip(parts[::2], parts[1::2], strict=True)]
    return f"{(', or ' if present else ', and ').join(clauses)}."


def _clause(verb: str, rest: str, present: bool) -> str:
    if present:
        return f"{_AFFIRM[verb]} {_first_person(re.sub('^ever ', '', rest).replace(' any ', ' some '))}"
    return f"{'I do' if verb == 'do' else _AFFIRM[verb]} not {_first_person(rest)}"


def _first_person(text: str) -> str:
    return re.sub(rf"\b(?:{'|'.join(_FIRST_PERSON)})\b", lambda match: _FIRST_PERSON[match[0]], text)
