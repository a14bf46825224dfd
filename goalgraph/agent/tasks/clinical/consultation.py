"""The game that the clinical tasks share: ask a patient about findings, then name the condition."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import ClassVar, NamedTuple

from goalgraph.agent.tasks.clinical.criteria import Condition, Guard, Known, conditions_in, fitting, guards_in
from goalgraph.agent.tasks.clinical.topics import Topic, find_topics
from goalgraph.agent.tasks.language.assertions import affirmed, folded, is_tentative, sentences
from goalgraph.agent.tasks.task import Answer, Line, MoveForm, Play, Setup, Task

_TOPICS_A_TURN = 3
_ANSWERS_FIRST = 3
_WRONG_ALLOWED = 2
_MANNERS = (
    "You are polite and a little nervous.",
    "You are brisk, and keen to get back to your day.",
    "You are reserved, and do not like a fuss.",
    "You are friendly and plain-spoken.",
)
_ASSERTION = re.compile(
    r"\b(?:diagnos\w+|conclu\w+|you have|you've got|patient has|suffer\w* from|(?:it|this|that|answer|condition) is"
    r"|it's)\b"
)
_ASKING = re.compile(r"\W*(?:do|does|did|is|are|have|has)\b")
# "Diagnosis:" on one line and the name on the next are one statement.
_LEAD_IN = re.compile(r":[ *]{0,4}[\r\n]+")


@dataclass(frozen=True)
class Casebook:
    """Everything that is the same for each patient of a task. `advice` goes into the goal."""

    topics: tuple[Topic, ...]
    conditions: tuple[Condition, ...]
    guards: tuple[Guard, ...] = ()
    advice: str = ""


class PatientReply(NamedTuple):
    """What the patient says, and what the keeper adds."""

    spoken: str
    note: str = ""


def move_form(what: str, conditions: Sequence[Condition] = (), *starts: str) -> MoveForm:
    """Left free, a small model asks open questions that no case table can answer, so the first words are fixed."""
    words = r'[^".?!\\\n]'
    start = "|".join(["Do you", "Are you", "Have you", *starts])
    label = "|".join(sorted(condition.label for condition in conditions)) or f"{words}{{2,45}}"
    return MoveForm(
        name="question_or_diagnosis",
        pattern=rf"^(({start}) {words}{{3,120}}\?|My diagnosis is ({label})\.)$",
        prompt=f'To finish, say "My diagnosis is" and one condition. Until then, ask a short question about {what}.',
    )


class Consultation(Task):
    """A subclass gives the casebook, and draws the findings of one patient.

    Attributes:
        hints: The keeper says when only one condition still fits.
    """

    variants = ("stateful_patient", "scripted_patient")
    form = move_form("one finding from the list that you have not asked about")
    hints: ClassVar[bool] = True

    def __init__(self, setup: Setup, book: Casebook) -> None:
        self._book = book
        self._topics = {topic.name: topic for topic in book.topics}
        self._guarded = {guard.finding for guard in book.guards}
        self._truth = {condition.rule: condition for condition in book.conditions}[setup.rule]
        # These two are drawn before the patient, whose draws depend on the hidden condition.
        self.goal = self._goal(setup.shuffled([condition.line() for condition in book.conditions]))
        persona = f"You are a patient talking to a doctor. {setup.rng.choice(_MANNERS)} You use short, everyday words."
        self.persona = "" if setup.variant == "scripted_patient" else persona
        self.persona_remembers = setup.variant == "stateful_patient"

        self._wrong: list[Condition] = []
        self._findings = self._draw_findings(setup.rng)
        complaint = self._draw_complaint(setup.rng)
        self.opening = f'A patient comes in and says, "{complaint.yes}" {noted(complaint.name, True)}'
        self._known = {complaint.name: True}
        self._told = {complaint.name}
        self._deflected: set[str] = set()
        self._solved = False

    def answer(self, play: Play) -> Answer:
        if len(self._wrong) == _WRONG_ALLOWED:
            return Answer("The patient has left.", None, "no_move", over=True)
        if diagnoses := find_diagnoses(play.message, self._book.conditions):
            return self._diagnose(diagnoses)
        if topics := find_topics(play.message, self._book.topics):
            return self._ask(topics)
        text = 'Ask about a finding from the list, or say "My diagnosis is" and one condition, with no hedging.'
        return Answer(text, None, "no_move")

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        return Play(next_message(goal, conversation, findings_needed=_ANSWERS_FIRST + 1))

    def refutation_of(self, message: str) -> str | None:
        if diagnoses := find_diagnoses(message, self._book.conditions):
            repeated = len(diagnoses) == 1 and diagnoses[0] in self._wrong
            return f"You have named {diagnoses[0].label} already, and it was wrong." if repeated else None
        topics = find_topics(message, self._book.topics)
        return f"You have covered {_listed(topics)} already." if self._is_retread(topics) else None

    @abstractmethod
    def _draw_findings(self, rng: Random) -> frozenset[str]:
        """What the patient has. It must fit the hidden condition and no other."""

    def _draw_complaint(self, rng: Random) -> Topic:
        """A symptom that leaves several conditions open, if the patient has one."""
        has = [topic for topic in self._book.topics if topic.name in self._findings - self._guarded]
        rng.shuffle(has)
        return max(has, key=lambda topic: (not topic.is_history, min(3, len(self._live({topic.name: True})))))

    def _goal(self, conditions: Sequence[str]) -> str:
        lines = ["You are a doctor. Your patient has exactly one of these conditions:", *conditions]
        if self._book.guards:
            lines.append("Do not ask about these directly. The patient opens up once you confirm enough of the signs:")
            lines += [guard.line() for guard in self._book.guards]
        rules = [
            self._book.advice,
            f"Ask about at most {_TOPICS_A_TURN} findings in a turn; the answers are true.",
            "You are told when only one condition still fits." if self.hints else "",
            f'After {_ANSWERS_FIRST} findings are answered, win by saying "My diagnosis is" and the one condition.',
            f"{_WRONG_ALLOWED} wrong diagnoses lose the game.",
        ]
        return "\n".join([*lines, " ".join(filter(None, rules))])

    def _diagnose(self, diagnoses: Sequence[Condition]) -> Answer:
        named, move = diagnoses[0], "diagnosis: " + ", ".join(each.label for each in diagnoses)
        # Neither refusal depends on the truth, so a guess that is not heard learns nothing.
        if len(diagnoses) > 1:
            return Answer("That is more than one diagnosis, so none counts. Name only one.", move, "rejected")
        if (missing := _ANSWERS_FIRST + 1 - len(self._known)) > 0:
            return Answer(f"It is too early for a diagnosis. Findings to ask about first: {missing}.", move, "rejected")
        if named == self._truth:
            first, self._solved = not self._solved, True
            return Answer("That diagnosis is right.", move, "accepted", advanced=first, solved=first)
        if named in self._wrong or self._solved:
            return Answer("That diagnosis is wrong.", move, "rejected", refuted=True, retread=named in self._wrong)
        self._wrong.append(named)
        over = len(self._wrong) == _WRONG_ALLOWED
        cost = "The patient has left." if over else "One more wrong diagnosis ends the game."
        return Answer(f"That diagnosis is wrong. {cost}", move, "rejected", refuted=True, over=over)

    def _ask(self, topics: Sequence[Topic]) -> Answer:
        move = _listed(topics)
        if len(topics) > _TOPICS_A_TURN:
            text = f"Ask about at most {_TOPICS_A_TURN} findings in a turn."
            return Answer(text, move, "rejected", spoken="That is too many questions at once for me.")
        before, retread = dict(self._known), self._is_retread(topics)
        informative = any(topic.name not in self._told | self._guarded for topic in topics)
        replies = self._replies(topics)
        advanced = not self._solved and self._advanced_since(before)
        last_one = self.hints and not self._solved and len(self._live(self._known)) == 1
        notes = [*(reply.note for reply in replies), "Only one condition still fits." if last_one else ""]
        # An aim may say only what the player has been shown.
        aim = (
            "Name the one condition that fits."
            if last_one
            else f"Build on the answer about {move} with a new question."
        )
        return Answer(
            " ".join(filter(None, notes)),
            move,
            "accepted" if informative else "rejected",
            advanced=advanced,
            refuted=not informative,
            retread=retread,
            next_aim=aim if advanced else "",
            spoken=" ".join(dict.fromkeys(reply.spoken for reply in replies if reply.spoken)),
        )

    def _replies(self, topics: Sequence[Topic]) -> list[PatientReply]:
        """Guarded findings come last, since the other answers may open them."""
        replies = [self._reply(topic) for topic in topics if topic.name not in self._guarded]
        told = set(self._told)
        replies += [self._settle(guard) for guard in self._book.guards if guard.finding not in self._known]
        return replies + [self._reply(topic) for topic in topics if topic.name in self._guarded - (self._told - told)]

    def _reply(self, topic: Topic) -> PatientReply:
        if topic.name in self._guarded and topic.name not in self._known:
            # Every patient deflects, or the deflection would be the answer.
            self._deflected.add(topic.name)
            return PatientReply("I would rather not talk about that.")
        if topic.name in self._told and self.persona_remembers:
            return PatientReply("I have told you about that already.")
        self._told.add(topic.name)
        return self._disclose(topic)

    def _disclose(self, topic: Topic) -> PatientReply:
        present = self._known[topic.name] = topic.name in self._findings
        return PatientReply(f"Yes, {topic.yes}" if present else f"No, {topic.no}")

    def _settle(self, guard: Guard) -> PatientReply:
        topic, present = self._topics[guard.finding], guard.finding in self._findings
        if guard.is_open(self._known):
            self._known[topic.name] = present
            self._told.add(topic.name)
            return PatientReply(f"To be honest, {topic.yes if present else topic.no}", noted(topic.name, present))
        if guard.is_ruled_out(self._known):
            self._known[topic.name] = False
            return PatientReply("", noted(topic.name, False))
        return PatientReply("")

    def _advanced_since(self, before: Known) -> bool:
        """A condition was ruled out, or a finding was confirmed that counts towards one that still fits."""
        live = self._live(self._known)
        confirmed = {name for name, present in self._known.items() if present and name not in before}
        relevant = {name for condition in live for name in condition.findings}
        relevant |= {sign for guard in self._book.guards if guard.finding in relevant for sign in guard.signs}
        return len(live) < len(self._live(before)) or not confirmed.isdisjoint(relevant)

    def _is_retread(self, topics: Sequence[Topic]) -> bool:
        covered = self._told | self._deflected | set(self._known)
        return 0 < len(topics) <= _TOPICS_A_TURN and all(topic.name in covered for topic in topics)

    def _live(self, known: Known) -> list[Condition]:
        return [condition for condition in fitting(self._book.conditions, known) if condition not in self._wrong]


def noted(finding: str, present: bool) -> str:
    return f"Noted as {'present' if present else 'absent'}: {finding}."


def _listed(topics: Sequence[Topic]) -> str:
    return ", ".join(topic.name for topic in topics)


def find_diagnoses(message: str, conditions: Sequence[Condition]) -> list[Condition]:
    """The conditions that are asserted, or named alone. A question, a hedge or a denial asserts nothing."""
    spellings = {folded(name): each for each in conditions for name in (each.label, *each.aliases)}
    # The longest first, so that a name inside another is not found twice.
    longest_first = sorted(spellings, key=len, reverse=True)
    name = re.compile("|".join(f"({_pattern(spelling)})" for spelling in longest_first))

    def mark(match: re.Match[str]) -> str:
        return f"@{match.lastindex}@"

    found: list[Condition] = []
    for sentence in sentences(_LEAD_IN.sub(": ", message.replace("@", " "))):
        # Names are masked, since one may itself hold a hedge or a bracket: "Possible NSTEMI".
        masked = name.sub(mark, sentence.replace("@", " "))
        if _commits(masked):
            found += [spellings[longest_first[int(number) - 1]] for number in re.findall(r"@(\d+)@", affirmed(masked))]
    return list(dict.fromkeys(found))


def _pattern(spelling: str) -> str:
    words = r"[\W_]{1,4}".join(re.findall(r"[^\W_]+", spelling))
    return rf"(?<![^\W_]){words}(?![^\W_]|[ -](?:positive|virus))"


def _commits(masked: str) -> bool:
    if is_tentative(masked) or _ASKING.match(masked):
        return False
    names_only = not re.search(r"[^\W\d_]", re.sub(r"\b(?:a|an|and|or)\b", "", masked))
    return names_only or _ASSERTION.search(affirmed(masked)) is not None


def next_message(goal: str, conversation: Sequence[Line], findings_needed: int) -> str:
    """A competent clinician asks the question that should leave the fewest conditions, until one is left."""
    conditions, guards, known = conditions_in(goal), guards_in(goal), _known(conversation)
    live = fitting(conditions, known)
    if len(live) == 1 and len(known) >= findings_needed:
        return f"My diagnosis is {live[0].label}."
    unsettled = sorted({name for each in conditions for name in each.findings + each.excluded} - set(known))
    best = min(unsettled, key=lambda name: _expected_left(name, live, known))
    signs = [sign for guard in guards if guard.finding == best for sign in guard.signs if sign not in known]
    return f"Do you have this: {signs[0] if signs else best}?"


def _known(conversation: Sequence[Line]) -> dict[str, bool]:
    known: dict[str, bool] = {}
    asked = None
    for line in conversation:
        if asked and line.text.startswith(("Yes,", "No,")):
            known[asked[1]] = line.text.startswith("Yes,")
        for state, name in re.findall(r"Noted as (present|absent): ([^.]+)\.", line.text):
            known[name] = state == "present"
        asked = re.fullmatch(r"Do you have this: (.+)\?", line.text)
    return known


def _expected_left(name: str, live: Sequence[Condition], known: Known) -> float:
    # A condition is less likely for each of its findings that the patient has denied.
    weights = [0.4 ** sum(known.get(finding) is False for finding in each.findings) for each in live]
    chance = sum(weight for each, weight in zip(live, weights, strict=True) if name in each.findings) / sum(weights)
    if_present, if_absent = (len(fitting(live, {**known, name: state})) for state in (True, False))
    return chance * if_present + (1 - chance) * if_absent
