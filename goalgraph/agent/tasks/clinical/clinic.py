"""Match a reserved patient to the criteria of one of seven disorders. The cases are invented."""

from collections.abc import Sequence
from random import Random

from goalgraph.agent.tasks.clinical.consultation import Casebook, Consultation, PatientReply, move_form, noted
from goalgraph.agent.tasks.clinical.criteria import Condition, Guard, Known, fitting, names
from goalgraph.agent.tasks.clinical.topics import Topic, topic
from goalgraph.agent.tasks.task import Line, Play, Setup

_FEATURES = (
    topic(
        "low mood", "I feel low most days.", "my mood is fine.", "mood, sad, feel down, feel low, depressed, hopeless"
    ),
    topic("loss of interest", "I enjoy nothing now.", "I still enjoy things.", "interest, enjoy, pleasure, hobbies"),
    topic("poor sleep", "I sleep badly.", "I sleep well.", "sleep, insomnia, awake"),
    topic("tiredness", "I am tired all the time.", "I have enough energy.", "energy, worn out, drained"),
    topic("poor concentration", "I cannot concentrate.", "I can concentrate.", "concentrate, concentration, focus"),
    topic("guilt", "I feel guilty a lot.", "I do not feel guilty.", "blame, worthless, ashamed"),
    topic("weight change", "I have put on weight.", "my weight is steady.", "weight, appetite"),
    topic("feeling cold", "I feel cold when nobody else does.", "I do not feel the cold.", "cold, chilly"),
    topic("constant worry", "I worry all day.", "I do not worry much.", "worry, anxious, anxiety, nervous"),
    topic("muscle tension", "I have tense muscles.", "my muscles are not tense.", "tension, tense, muscle, stiff"),
    topic(
        "intrusive thoughts",
        "I get unwanted thoughts that will not go away.",
        "I do not get unwanted thoughts.",
        "intrusive, unwanted thoughts, obsessive thoughts, obsession",
    ),
    topic(
        "repeated checking",
        "I check the locks over and over.",
        "I do not keep checking things.",
        "check things, keep checking, double check, check again, obsessive checking, locks, ritual, compulsion",
    ),
    topic("work strain", "I am overwhelmed by my job.", "work is manageable.", "work, job, workload, stress"),
    topic("heavy drinking", "I drink heavily every day.", "I do not drink much.", "drink, alcohol, beer, wine"),
    topic("morning shakes", "I have shaky hands in the morning.", "my hands are steady.", "shake, tremor, tremble"),
    topic(
        "memory blanks",
        "I have evenings that I cannot remember.",
        "I have no gaps in my memory.",
        "memory, blanks, blackout, black out, forget, remember",
    ),
    topic("panic attacks", "I have panic attacks.", "I do not have panic attacks.", "panic, terror, anxiety attack"),
    topic("racing heart", "I get a racing heart.", "my heart does not race.", "heart, heartbeat, palpitations"),
    topic("dizzy spells", "I get dizzy spells.", "I do not get dizzy.", "dizzy, faint"),
    topic("avoiding places", "I stay away from busy places.", "I go where I like.", "avoid, avoidance, crowds"),
)
_ONSET = topic(
    "onset",
    "It has all been going on for months.",
    "",
    "when did, when start, when begin, when began, how long, since when, when first, duration",
)
_ONSET_QUESTION = "When did all this start?"
_GUARDS = (
    Guard("heavy drinking", 3, ("morning shakes", "memory blanks", "poor sleep")),
    Guard("panic attacks", 3, ("racing heart", "dizzy spells", "avoiding places")),
)
_OPEN = tuple(each.name for each in _FEATURES if all(each.name != guard.finding for guard in _GUARDS))
# Red herrings. None excludes a disorder or is a sign, so discounting one never undoes an earlier conclusion.
_PASSING = {
    "loss of interest": "I only lost interest in things for a few days, while we moved house.",
    "tiredness": "I was only tired for a few days, after a long flight.",
    "weight change": "My weight only went up over a holiday, and it has come back down.",
    "constant worry": "I only worried for a few days, while my dog was at the vet.",
    "intrusive thoughts": "The unwanted thoughts only came for a few days, after a frightening film.",
    "work strain": "Work was only hard for one week, while a colleague was away.",
}
_INCIDENTAL = 2


def _disorder(label: str, has: str, at_least: int, of: str, *, never: str = "", aliases: str) -> Condition:
    return Condition(label, names(has), at_least, names(of), names(never), aliases=names(aliases))


_DISORDERS = (
    _disorder(
        "depressive episode",
        "low mood, loss of interest",
        2,
        "poor sleep, tiredness, poor concentration, guilt, weight change",
        never="heavy drinking, feeling cold",
        aliases="depression, depressive disorder",
    ),
    _disorder(
        "alcohol-related low mood",
        "low mood, heavy drinking",
        2,
        "loss of interest, tiredness, guilt",
        aliases="alcohol-related depression, alcohol-induced depression",
    ),
    _disorder(
        "thyroid disturbance",
        "feeling cold, weight change",
        2,
        "low mood, tiredness, poor concentration, poor sleep",
        aliases="thyroid, hypothyroidism",
    ),
    _disorder(
        "generalised anxiety",
        "constant worry",
        3,
        "muscle tension, poor sleep, poor concentration, tiredness",
        never="panic attacks, repeated checking",
        aliases="generalized anxiety, GAD",
    ),
    _disorder(
        "panic with avoidance",
        "panic attacks, avoiding places",
        2,
        "constant worry, poor sleep, muscle tension",
        aliases="panic disorder, agoraphobia",
    ),
    _disorder(
        "obsessive checking",
        "intrusive thoughts, repeated checking",
        2,
        "constant worry, guilt, poor sleep, poor concentration",
        aliases="OCD, obsessive-compulsive disorder",
    ),
    _disorder(
        "burnout exhaustion",
        "work strain, tiredness",
        2,
        "poor sleep, poor concentration, loss of interest, muscle tension",
        never="low mood",
        aliases="burnout",
    ),
)
_ADVICE = "A finding with a passing cause does not count: ask when it all started to find out."


class Clinic(Consultation):
    """Match a reserved patient to the criteria of one of seven disorders."""

    rules = tuple(disorder.rule for disorder in _DISORDERS)
    form = move_form(f"a new one of these: {', '.join(_OPEN)}", _DISORDERS, "When did")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, Casebook((*_FEATURES, _ONSET), _DISORDERS, _GUARDS, _ADVICE))
        # The best red herring completes the criteria of a rival.
        herrings = [name for name in _PASSING if name not in self._findings]
        setup.rng.shuffle(herrings)
        self._herring = max(herrings, key=lambda name: len(_met_by(self._findings | {name})))

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        return Play(_ONSET_QUESTION) if len(conversation) == 1 else super().solve(goal, conversation)

    def _draw_findings(self, rng: Random) -> frozenset[str]:
        others = [name for name in _OPEN if name not in self._truth.findings]
        signs = [sign for guard in _GUARDS if guard.finding in self._truth.required for sign in guard.signs]
        while True:
            optional = rng.sample(self._truth.optional, self._truth.at_least)
            findings = frozenset([*self._truth.required, *signs, *optional, *rng.sample(others, _INCIDENTAL)])
            signs_are_true = all(findings.issuperset(each.signs) == (each.finding in findings) for each in _GUARDS)
            if signs_are_true and _met_by(findings) == [self._truth] and not findings.issuperset(_PASSING):
                return findings

    def _disclose(self, topic: Topic) -> PatientReply:
        if topic == _ONSET:
            if self._herring not in self._known:
                return PatientReply(topic.yes)
            explained = self._explain_herring()
            return PatientReply(f"{explained.spoken} The rest has been going on for months.", explained.note)
        if topic.name != self._herring:
            return super()._disclose(topic)
        if _ONSET.name in self._told:
            return self._explain_herring()
        self._known[topic.name] = True
        return PatientReply(f"Yes, {topic.yes}")

    def _explain_herring(self) -> PatientReply:
        self._known[self._herring] = False
        return PatientReply(_PASSING[self._herring], noted(self._herring, False))

    def _advanced_since(self, before: Known) -> bool:
        exposed = before.get(self._herring, False) and not self._known[self._herring]
        return exposed or super()._advanced_since(before)


def _met_by(findings: frozenset[str]) -> list[Condition]:
    return fitting(_DISORDERS, {feature.name: feature.name in findings for feature in _FEATURES})
