"""Scorers that compare an answer with the item's target by a rule. They are named as the functions that they act as."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any, ClassVar, Literal

from goalgraph._util.overlap import answer_words, word_f1
from goalgraph._util.templates import as_text, field_of, fields_of_choices, labelled
from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.scorers.answers import (
    BOLD,
    CONTRAST,
    SENTENCE_END,
    bare,
    folded,
    rival_readings,
    tidy,
    whole_phrase,
    without_thinking,
)
from goalgraph.scorers.choices import choices_in
from goalgraph.scorers.numbers import Number, numbers_in, only_number, values_in
from goalgraph.scorers.phrases import YES_OR_NO, Phrase, phrase_in
from goalgraph.scorers.score import BuiltIn, Score
from goalgraph.session import Json

Reading = tuple[bool | float, str]  # a score, and what was taken for the answer

_EITHER = re.compile(r"\b(?:yes|no|true|false)(?: or | and | ?/ ?)(?:yes|no|true|false)\b")
_QUESTION = re.compile(r"q|question|problem|prompt|input|query", re.IGNORECASE)
_FORMS = ("letter", "index", "text")
_QUALIFIER = r"\b(?:not|non|no|very|somewhat|\w+ly)[ -]"  # which makes another answer of the target
_MOST_EXTRA_WORDS = 2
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
        if not (readings := self._compare(reply, targets, session.item)):
            return Score(self.wrong, f"No single answer could be read in {_quoted(reply)}.", extracted=False)
        (value, read), *others = readings
        if rivals := [text for score, text in others if score != value]:
            return Score(self.wrong, f"The answer could be {_quoted(read)} or {_quoted(rivals[0])}.", extracted=False)
        return Score(value, f"Read {_quoted(read)}. The target is {_quoted(field_of(session.item, self.target))}.")

    def _targets(self, item: Any) -> list[Any]:
        given = self._given(item)
        targets = [self._read_target(each, item) for each in given]
        is_yes_or_no = isinstance(given[0], bool) and targets[0] in ("true", "false")
        return [*targets, "yes" if given[0] else "no"] if is_yes_or_no else targets

    def _given(self, item: Any) -> list[Any]:
        given = field_of(item, self.target)
        values = given if isinstance(given, list) else [given]
        if any(isinstance(each, list | dict) for each in values):
            raise ValueError(f"its '{self.target}' is not text, a number or a list of them. Name a field within it.")
        if not (filled := [each for each in values if each is not None and tidy(show(each))]):
            raise ValueError(f"its '{self.target}' is empty. Give it one, or leave the item out.")
        return filled

    def _read_target(self, target: Any, item: Any) -> Any:
        return bare(_as_written(target))

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        """Each way to read the reply. There is an answer only if there are some, and they score alike."""
        raise NotImplementedError


def _as_written(target: Any) -> str:
    # A DataFrame makes 7.0 of 7 when another row has a gap.
    return tidy(show(int(target) if isinstance(target, float) and target.is_integer() else target))


def _phrases(reply: str, targets: list[str]) -> list[Phrase]:
    return rival_readings(tidy(reply), partial(phrase_in, stops=_stops(targets)))


def _stops(targets: list[str]) -> int:
    return max(len(SENTENCE_END.findall(each)) for each in targets)


def _named(text: str, targets: list[str]) -> list[str]:
    words = folded(text.replace("**", ""))
    decided = _EITHER.sub(lambda found: found[0] if found[0] in " ".join(targets) else "", words)
    return [each for each in targets if whole_phrase(each).search(decided)]


def _buried(passage: str, targets: list[str]) -> list[Reading]:
    """The target, where it stands among other words and may yet be the answer."""
    words = folded(passage.replace("**", ""))
    named = (each for each in _named(passage, targets) if len(words.split()) > len(each.split()))
    return [(True, each) for each in named if not re.search(_QUALIFIER + re.escape(each), words)]


@dataclass(frozen=True)
class exact(_Rule):
    """Whether the final answer is the target, apart from case, spacing, emphasis, a closing stop and a leading article.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right answer, or a list of right answers.
    """

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        readings: list[Reading] = []
        for spans, passage in _phrases(reply, targets):
            if right := [each for each in spans if bare(each) in targets]:
                readings.append((True, right[0]))
            else:
                readings += [(False, spans[0]), *_buried(passage, targets)]
        return readings


@dataclass(frozen=True)
class includes(_Rule):
    """Whether the target is in the reply, as whole words and in any case. If it marks a final answer, only that counts.

    Args:
        of: The outcome that holds the reply.
        target: The item's field that holds the right answer, or a list of right answers.
    """

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        text = tidy(reply)
        opening, _, rest = text.partition("\n\n")
        stated = [(True, opening)] if rest and bare(opening) in targets else []
        return rival_readings(text, partial(self._read, targets=targets)) + stated

    def _read(self, text: str, is_marked: bool, targets: list[str]) -> list[Reading]:
        if (opener := YES_OR_NO.match(text)) and all(YES_OR_NO.fullmatch(each) for each in targets):
            return [(opener[1].lower() in targets, opener[1])]
        if not is_marked:
            # Where it contrasts two things, the one in bold may be its answer.
            bold = [each for each in BOLD.findall(text) if not each.endswith(":")]
            rivals = bold if len(bold) == 1 and CONTRAST.search(text) else []
            return [(bool(_named(each, targets)), each) for each in (text, *rivals)]
        readings: list[Reading] = []
        for spans, passage in phrase_in(text, is_marked, _stops(targets)):
            is_right = any(_named(each, targets) for each in spans)
            readings += [(is_right, spans[0]), *((True, each) for each in _named(passage, targets))]
        return readings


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

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        fields = item.items() if isinstance(item, dict) else ()
        asked = (as_text(value) for name, value in fields if _QUESTION.fullmatch(name) and name != self.target)
        found = rival_readings(tidy(reply), partial(numbers_in, given=values_in(tidy("\n".join(asked)))))
        return [(any(self._is_near(each, target) for target in targets), each.text) for each in found]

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
        target_is: Which of those every target is. It is needed only where the data set could be read in two ways.
        choices: The item's field that holds the choices. It is needed only where several might.
    """

    _: KW_ONLY
    target_is: Literal["letter", "index", "text"] | None = None
    choices: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target_is not in (None, *_FORMS):
            raise BadInputError(f'choice: target_is must be "letter", "index" or "text", not {self.target_is!r}.')
        if self.choices is not None and not isinstance(self.choices, str):
            raise BadInputError('choice: choices takes the name of a field, such as "options".')

    def check_together(self, items: Sequence[Any]) -> None:
        """A session sees one item, and takes the first form that fits it. That must be the whole data set's form."""
        meanings = [(target, self._meanings(target, item)) for item in items for target in self._given(item)]
        fitting = [form for form in _FORMS if all(form in each for _, each in meanings)]
        if not fitting:
            examples = {next(iter(each)): target for target, each in meanings}
            mixed = " and ".join(f"{_quoted(target)} is a choice's {form}" for form, target in examples.items())
            raise ValueError(f"in '{self.target}', {mixed}. Give every target in one form")
        for target, each in meanings:
            first = next(iter(each))
            if other := next((form for form in fitting if each[form] != each[first]), None):
                advice = " or ".join(f'target_is="{form}"' for form in fitting)
                raise ValueError(
                    f"the target {_quoted(target)} could mean {each[first][0]}, as a choice's {first}, or "
                    f"{each[other][0]}, as its {other}. Say which, with {advice}"
                )

    def _read_target(self, target: Any, item: Any) -> list[str]:
        if not (meanings := self._meanings(target, item)):
            forms = self.target_is or "letter" + ", text or index from 0" * bool(self._listed(item))
            raise ValueError(
                f"its '{self.target}' is {_quoted(target)}, which is none of its choices. Give the {forms}."
            )
        return next(iter(meanings.values()))

    def _meanings(self, target: Any, item: Any) -> dict[str, list[str]]:
        """The right labels, for each form that the target could be in."""
        choices, written = self._listed(item), _as_written(target)
        text, labels = bare(written), list(choices)
        is_label = text.upper() in choices if choices else re.fullmatch("[a-z]", text)
        # Where the labels are digits, a digit is a label.
        is_index = re.fullmatch("[0-9]{1,2}", text) and (self.target_is or not "".join(labels).isdigit())
        texts = {label: tidy(each) for label, each in choices.items()}
        alike = [label for label, each in texts.items() if each and bare(each) == text]
        meanings = {
            "letter": [text.upper()] if is_label else [],
            "index": labels[int(text) : int(text) + 1] if is_index else [],
            "text": [label for label in alike if texts[label] == written] or (alike if len(alike) == 1 else []),
        }
        return {form: each for form, each in meanings.items() if each and self.target_is in (None, form)}

    def _listed(self, item: Any) -> dict[str, str]:
        found = {self.choices: labelled(field_of(item, self.choices))} if self.choices else fields_of_choices(item)
        choices = next(iter(found.values()), {})
        if self.choices and not choices:
            raise ValueError(f"its '{self.choices}' is not a list of choices.")
        if any(each != choices for each in found.values()):
            names = " or ".join(f'choices="{name}"' for name in found)
            raise ValueError(f"it has several fields of choices. Say which the prompt shows, with {names}.")
        return {label.upper(): text for label, text in choices.items()}

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        right = [label for each in targets for label in each]
        choices = self._listed(item) or dict.fromkeys([*_USUAL_LABELS, *right], "")
        return [(each in right, each) for each in rival_readings(tidy(reply), partial(choices_in, choices=choices))]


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

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        texts = (reply, reply.replace("**", ""))
        if self.regex is None:
            match = next(filter(None, (each.search(text) for text in texts for each in targets)), None)
            return [(bool(match), match[0] if match else reply)]
        found = next(filter(None, (list(_compiled(self.regex).finditer(text)) for text in texts)), [])
        # A later match in another case may be only prose: "ANSWER: B. Why this answer: ...".
        in_case = [each for each in found if re.compile(self.regex).match(each.string, each.start())]
        reads = [tidy(next(filter(None, each.groups() or [each[0]]), "")) for each in found[-1:] + in_case[-1:]]
        return [(bare(each) in targets, each) for each in reads if each]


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

    def _compare(self, reply: str, targets: list[Any], item: Any) -> list[Reading]:
        readings: list[Reading] = []
        for spans, passage in _phrases(reply, targets):
            scored = [(word_f1(_words(each), _words(gold)), each) for each in spans for gold in targets]
            best = max(scored, key=lambda each: each[0])
            # A few words too many are what F1 is there to measure.
            is_terse = len(_words(passage)) <= max(len(_words(each)) for each in targets) + _MOST_EXTRA_WORDS
            readings += [best, *([] if is_terse else _buried(passage, targets))]
        return readings


def _words(text: str) -> list[str]:
    """SQuAD's rules would leave nothing of the answer "A"."""
    return answer_words(text) or [bare(text)]


def _quoted(value: Any) -> str:
    text = " ".join(show(value)[: 2 * _LONGEST_SHOWN].split())
    return repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…")
