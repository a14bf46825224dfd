"""Exact match and F1 for one answer, by each benchmark's official rules."""

import re
import string
from collections import Counter

from goalgraph.agent.tasks.qa.questions import Question

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])


def exact_match(answer: str, question: Question) -> bool:
    return any(_tokens(answer) == _tokens(gold) for gold in question.answers)


def f1(answer: str, question: Question) -> float:
    rule = _hotpotqa_f1 if question.benchmark == "hotpotqa" else _musique_f1
    return max(rule(_tokens(answer), _tokens(gold)) for gold in question.answers)


def _tokens(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _hotpotqa_f1(given: list[str], gold: list[str]) -> float:
    return 0.0 if given != gold and (given in _ALL_OR_NOTHING or gold in _ALL_OR_NOTHING) else _overlap(given, gold)


def _musique_f1(given: list[str], gold: list[str]) -> float:
    return _overlap(given, gold) if given or gold else 1.0


def _overlap(given: list[str], gold: list[str]) -> float:
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold)) if shared else 0.0
