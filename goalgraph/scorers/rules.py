"""Scorers that compare an answer with the item's target by a rule. They are named as the functions that they act as."""

import re
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from itertools import product
from typing import Any, ClassVar

from goalgraph._util.overlap import answer_words, word_f1
from goalgraph._util.templates import choices_of, field_of
from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.scorers.answers import bare, folded, marked_answer, readings, tidy, whole_phrase, without_thinking
from goalgraph.scorers.choices import choice_in
from goalgraph.scorers.numbers import Number, number_in, only_number
from goalgraph.scorers.score import BuiltIn, Score
from goalgraph.session import Json

_EITHER = re.compile(r"\b(?:yes|no|true|false)(?: or | and | ?/ ?)(?:yes|no|true|false)\b")
_USUAL_LABELS = "ABCDEFGHIJ"
_ROUNDING = Fraction(1, 10**12)  # of a target that was once a float
_LONGEST_SHOWN = 80


@dataclass(frozen=True)
class _Rule(BuiltIn):
    of: str
    target: str = "target"

    wrong: ClassVar[bool | float] = False

    def __post_init__(self) -> None:
        if not all(isinstance(name, str) and name for name in (self.of, self.target)):
            raise BadInputError(
                f"{type(self).__name__} takes the name of an outcome and of the item's field, such as "
                f'{type(self).__name__}("answer", target="gold").'
            )

    def check_item(self, item: Any) -> None:
        self._targets(item)

    def __call__(self, session: Any, outcomes: Json) -> Score:
        targets, answer = self._targets(session.item), outcomes.get(self.of)
        reply = "" if answer is None else without_thinking(show(answer)).strip()
        if not reply:
            return Score(self.wrong, "There is no answer.", extracted=False)
        if (found := self._compare(reply, targets, session.item)) is None:
            return Score(self.wrong, f"No single answer could be read in {_quoted(reply)}.", extracted=False)
        value, read = found
        return Score(value, f"Read {_quoted(read)}. The target is {_quoted(field_of(session.item, self.target))}.")

    def _targets(self, item: Any) -> list[Any]:
        given = field_of(item, self.target)
        values = given if isinstance(given, list) else [given]
        if any(isinstance(each, list | dict) for each in values):
            raise ValueError(f"its '{self.target}' is not text, a number or a list of them. Name a field within it.")
        if not (filled := [each for each in values if each is not None and tidy(show(each))]):
            raise ValueError(f"its '{self.target}' is empty. Give it one, or leave the item out.")
        return [self._read_target(each, item) for each in filled]

    def _read_target(self, target: Any, item: Any) -> Any:
        # A DataFrame makes 7.0 of 7 when another row has a gap.
        return bare(tidy(show(int(target) if isinstance(target, float) and target.is_integer() else target)))

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[bool | float, str] | None:
        """The score, and what was taken for the answer; None if nothing could be."""
        raise NotImplementedError


@dataclass(frozen=True)
class exact(_Rule):
    """Whether the final answer is the target, apart from case, spacing, emphasis, a closing stop and a leading article.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right answer, or a list of right answers.
    """

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[bool, str] | None:
        found = readings(tidy(reply))
        right = [each for each in found if bare(each) in targets]
        return (bool(right), (right or found)[0]) if found else None


@dataclass(frozen=True)
class includes(_Rule):
    """Whether the target is in the reply, as whole words and in any case. If it marks a final answer, only that counts.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right answer, or a list of right answers.
    """

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[bool, str] | None:
        text = tidy(reply)
        marked = marked_answer(text)
        read = text if marked is None else marked
        words = folded(read.replace("**", ""))
        decided = _EITHER.sub(lambda found: found[0] if found[0] in " ".join(targets) else "", words)
        return (any(whole_phrase(each).search(decided) for each in targets), read) if read else None


@dataclass(frozen=True)
class number(_Rule):
    """Whether the number that the reply gives as its answer equals the target.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right number, or a list of right numbers.
        within: How far from the target it may be.
    """

    _: KW_ONLY
    within: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.within) not in (int, float) or not 0 <= self.within < float("inf"):
            raise BadInputError(f"number: within must be 0 or more, not {self.within!r}.")

    def _read_target(self, target: Any, item: Any) -> Number:
        if (found := only_number(tidy(show(target)))) is None:
            raise ValueError(f"its '{self.target}' is {_quoted(target)}, which is not a number such as 1,000.5 or 1/2.")
        return found

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[bool, str] | None:
        if (found := number_in(tidy(reply))) is None:
            return None
        return any(self._is_near(found, target) for target in targets), found.text

    def _is_near(self, given: Number, target: Number) -> bool:
        # Where both have a scale, 0.5% is not 50%.
        both_scaled = len(given.values) > 1 and len(target.values) > 1
        pairs = [(given.values[-1], target.values[-1])] if both_scaled else product(given.values, target.values)
        within = Fraction(str(self.within))
        return any(abs(a - b) <= within + (abs(b) * _ROUNDING if b.denominator > 1 else 0) for a, b in pairs)


@dataclass(frozen=True)
class choice(_Rule):
    """Whether the reply picks the right one of several choices. One that picks more than one gives no answer.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right letter, or a list of right letters. If the item has `choices` or
            `options`, it may be the right one's text, or its index from 0.
    """

    def _read_target(self, target: Any, item: Any) -> str:
        choices, text = _choices(item), super()._read_target(target, item)
        labels, is_listed = list(choices), bool(choices_of(item))
        if text.upper() in choices or (not is_listed and re.fullmatch("[a-z]", text)):
            return str(text.upper())
        by_index = labels[int(text) : int(text) + 1] if is_listed and re.fullmatch("[0-9]{1,2}", text) else []
        by_text = [label for label, each in choices.items() if each and bare(tidy(each)) == text]
        meant = set(by_index if by_index and not isinstance(target, str) else by_index + by_text)
        if len(meant) != 1:
            fault = f"could mean {' or '.join(sorted(meant))}" if meant else "is none of its choices"
            forms = ", or the choice's index from 0 as a number" * is_listed
            raise ValueError(f"its '{self.target}' is {_quoted(target)}, which {fault}. Give a letter{forms}.")
        return meant.pop()

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[bool, str] | None:
        picked = choice_in(tidy(reply), dict.fromkeys(targets, "") | _choices(item))
        return None if picked is None else (picked in targets, picked)


def _choices(item: Any) -> dict[str, str]:
    return {label.upper(): text for label, text in choices_of(item).items()} or dict.fromkeys(_USUAL_LABELS, "")


@dataclass(frozen=True)
class pattern(_Rule):
    """Whether the reply matches a regular expression, in any case.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the expression to search for; or, with `regex`, the right answer.
        regex: Finds the answer, as the first group of its last match. That is compared as `exact` compares.
    """

    _: KW_ONLY
    regex: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.regex is not None:
            try:
                _compiled(self.regex)
            except ValueError as error:
                raise BadInputError(f"pattern: {error}") from None

    def _read_target(self, target: Any, item: Any) -> Any:
        return _compiled(show(target)) if self.regex is None else super()._read_target(target, item)

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[bool, str] | None:
        if self.regex is None:
            match = next(filter(None, (each.search(reply) for each in targets)), None)
            return bool(match), match[0] if match else reply
        found = list(_compiled(self.regex).finditer(reply))
        read = tidy(next(filter(None, found[-1].groups() or [found[-1][0]]), "")) if found else ""
        return (bare(read) in targets, read) if read else None


def _compiled(regex: Any) -> re.Pattern[str]:
    if not isinstance(regex, str):
        raise ValueError('regex takes text, such as r"ANSWER: (\\w+)".')
    try:
        return re.compile(regex, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{_quoted(regex)} is not a regular expression: {error}.") from None


@dataclass(frozen=True)
class f1(_Rule):
    """The overlap of the final answer's words with the target's, from 0 to 1, by SQuAD's rules.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right answer, or a list of which the nearest counts.
    """

    range = (0.0, 1.0)
    wrong = 0.0

    def _compare(self, reply: str, targets: list[Any], item: Any) -> tuple[float, str] | None:
        # Where the answer ends is unsure, as in "St. Louis. It lies on...", so the best reading counts.
        scored = [(word_f1(_words(each), _words(gold)), each) for each in readings(tidy(reply)) for gold in targets]
        return max(scored, key=lambda each: each[0]) if scored else None


def _words(text: str) -> list[str]:
    """SQuAD's rules would leave nothing of the answer "A"."""
    return answer_words(text) or [bare(text)]


def _quoted(value: Any) -> str:
    text = " ".join(show(value)[: 2 * _LONGEST_SHOWN].split())
    return repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…")
