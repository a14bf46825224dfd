"""Turn one sentence into another by small steps, each of which must keep a hidden rule."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from goalgraph.agent.tasks.claims.evidence import Evidence
from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.sentence_rules import SENTENCE_RULES
from goalgraph.agent.tasks.language.sentences import find_sentence, plain
from goalgraph.agent.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task, exchanges

Pieces = tuple[str, ...]
# From any sentence that keeps one of these, some step that keeps it leads nearer to a target that keeps it: two edits
# of odd size cancel, a long word can come before another goes, and both ends can change at once. So no game is a
# dead end. A rule added here needs the same property.
_INVARIANTS = (
    "is_question",
    "even_word_count",
    "starts_with_the",
    "contains_long_word",
    "even_letter_count",
    "last_word_longer_than_first",
)
_FAMILY = Family(
    SENTENCE_RULES.vocabulary,
    {name: SENTENCE_RULES.rules[name] for name in _INVARIANTS},
    (*SENTENCE_RULES.rules.values(), *SENTENCE_RULES.near_misses),
)
_SLOTS = (
    ("the", "the", "my", "that", "every", "another"),
    ("", "", "shy", "young", "clever", "cheerful"),
    ("cook", "pilot", "farmer", "dentist", "gardener"),
    ("", "", "now", "often", "rarely", "secretly"),
    ("buys", "hides", "paints", "borrows", "collects"),
    ("ink", "maps", "boats", "clocks", "ladders", "lanterns"),
    (".", "?"),
)
_MAX_EDITS_A_STEP = 2
_MIN_EDITS_A_GAME = 5
_FORBIDDEN, _ALLOWED = "Rejected: that breaks my rule.", "Accepted."
_ENDS = re.compile(r'Turn "([^"]+)" into "([^"]+)"')


def pieces(sentence: str) -> Pieces:
    """Words in lower case, and each punctuation mark on its own."""
    return tuple(re.findall(r"[^\W_]+(?:'[^\W_]+)*|\S", plain(sentence)))


def written(row: Pieces) -> str:
    return re.sub(r" ([.,?!])", r"\1", " ".join(row)).capitalize()


def distance(source: Pieces, target: Pieces) -> int:
    """The fewest pieces to add, drop or replace (Levenshtein distance)."""
    return _table(source, target)[-1][-1]


def nearer(source: Pieces, target: Pieces) -> Iterator[Pieces]:
    """Every row that is one edit from `source`, and one edit nearer to `target`."""
    heads, tails = _table(source, target), _table(source[::-1], target[::-1])
    for i, row in enumerate(heads):
        for j, head in enumerate(row):
            for dropped, added in ((1, 1), (1, 0), (0, 1)):
                left, right = len(source) - i - dropped, len(target) - j - added
                if left >= 0 and right >= 0 and head + 1 + tails[left][right] == heads[-1][-1]:
                    yield source[:i] + target[j : j + added] + source[i + dropped :]


def _table(source: Pieces, target: Pieces) -> list[list[int]]:
    """The distance between each beginning of one row and each beginning of the other."""
    table = [list(range(len(target) + 1))]
    for piece in source:
        above, row = table[-1], [len(table)]
        for j, wanted in enumerate(target):
            row.append(min(above[j] + (piece != wanted), above[j + 1] + 1, row[j] + 1))
        table.append(row)
    return table


class Transformation(Task):
    """Turn one sentence into another by small edits that never break a hidden rule."""

    rules = _INVARIANTS
    form = MoveForm(
        name="sentence",
        pattern=r"^[A-Za-z][A-Za-z ]{4,160}[.?]$",
        quoted=True,
        prompt="Write your current sentence again, with one word changed to match the target.",
    )
    claim_help = _FAMILY.vocabulary.help

    def __init__(self, setup: Setup) -> None:
        self._current, self._target = _ends(setup.rule, setup.rng)
        self._evidence = Evidence(_FAMILY, setup.rule, [self._current, self._target])
        self._nearest = self._distance()
        self._forbidden: set[Pieces] = set()
        self._misjudged: set[tuple[Pieces, Pieces]] = set()
        self.goal = (
            f'Turn "{self._current}" into "{self._target}" Each turn, offer your current sentence with one or two '
            "edits: an edit adds, drops or replaces a word or a punctuation mark. Both ends follow a hidden rule, "
            "and so must every step. The keeper says whether a step was too big, broke the rule or was accepted, "
            "and how many edits remain. You win by reaching the target."
        )
        self.opening = self._standing()

    def answer(self, play: Play) -> Answer:
        sentence = find_sentence(play.message)
        if sentence is None:
            text = f"I found no sentence. Offer exactly one, in double quotes. {self._standing()}"
            return Answer(text, None, "no_move")
        retread = self.refutation_of(play.message) is not None
        if fault := self._fault(sentence):
            return Answer(f"{fault} {self._standing()}", sentence, "rejected", retread=retread)
        self._current = sentence
        left = self._distance()
        # Only a new best counts, or stepping back and forth would advance for ever.
        advanced = left < self._nearest
        self._nearest = min(left, self._nearest)
        return Answer(
            f"{_ALLOWED} {self._standing()}",
            sentence,
            "accepted",
            advanced=advanced,
            solved=advanced and left == 0,
            next_aim=f'Bring "{sentence}" nearer to the target.' if advanced and left else "",
        )

    def check_claim(self, claim: str) -> ClaimCheck | None:
        return self._evidence.check(claim)

    def refutation_of(self, message: str) -> str | None:
        sentence = find_sentence(message)
        if sentence is None:
            return None
        if pieces(sentence) in self._forbidden:
            return f'You have tried "{sentence}" already, and it broke the rule.'
        if (pieces(self._current), pieces(sentence)) in self._misjudged:
            return f'You have tried "{sentence}" already, and it is not one or two edits from your current sentence.'
        return None

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        """Take the step that most of the remaining rules allow, so that a rejection rules out several."""
        [(start, target)] = _ENDS.findall(goal)
        steps = list(_judged_steps(conversation))
        live = _FAMILY.fitting([(start, True), (target, True), *steps]) or list(cls.rules)
        current = [start, *(sentence for sentence, allowed in steps if allowed)][-1]
        options = _steps_nearer(pieces(current), pieces(target)) or [target]
        best = max(options, key=lambda option: len(set(live) & set(_FAMILY.fitting([(option, True)]))))
        return Play(f'"{best}"', _FAMILY.rules[live[0]])

    def _fault(self, sentence: str) -> str | None:
        """Why a step is refused. The hidden rule is asked only about a step of the right size."""
        here, there = pieces(self._current), pieces(sentence)
        size = distance(here, there)
        if not 0 < size <= _MAX_EDITS_A_STEP:
            self._misjudged.add((here, there))
            return (
                f"Too big: that is {size} edits, and the limit is {_MAX_EDITS_A_STEP}." if size else "Nothing changed."
            )
        if not self._evidence.show(sentence):
            self._forbidden.add(there)
            return _FORBIDDEN
        return None

    def _distance(self) -> int:
        return distance(pieces(self._current), pieces(self._target))

    def _standing(self) -> str:
        return f'Edits left: {self._distance()}. Target: "{self._target}" Current sentence: "{self._current}"'


def _ends(rule: str, rng: Random) -> tuple[str, str]:
    start = _draw(rule, rng)
    while True:
        target = _draw(rule, rng)
        if distance(pieces(start), pieces(target)) >= _MIN_EDITS_A_GAME:
            return start, target


def _draw(rule: str, rng: Random) -> str:
    while True:
        sentence = written(tuple(filter(None, map(rng.choice, _SLOTS))))
        if _FAMILY.rule(rule)(_FAMILY.vocabulary.facts(sentence)):
            return sentence


def _judged_steps(conversation: Sequence[Line]) -> Iterator[tuple[str, bool]]:
    for message, reply in exchanges(conversation):
        if reply.startswith((_ALLOWED, _FORBIDDEN)) and (sentence := find_sentence(message)):
            yield sentence, reply.startswith(_ALLOWED)


def _steps_nearer(current: Pieces, target: Pieces) -> list[str]:
    """Steps of two edits, then steps of one."""
    singles = list(dict.fromkeys(nearer(current, target)))
    doubles = [row for single in singles for row in nearer(single, target)]
    return list(map(written, dict.fromkeys([*doubles, *singles])))
