"""Question a patient to tell which of eleven conditions they have. The cases are invented."""

from random import Random

from goalgraph.agent.tasks.clinical.consultation import Casebook, Consultation, move_form
from goalgraph.agent.tasks.clinical.criteria import Condition, Known, names
from goalgraph.agent.tasks.clinical.topics import topic
from goalgraph.agent.tasks.task import Setup

_TOPICS = (
    topic("chest pain", "I get a pain in my chest.", "I have no pain in my chest.", "chest"),
    topic(
        "worse with effort",
        "I feel worse when I exert myself.",
        "effort makes no difference to me.",
        "effort, exert, exertion, exercise, stairs, walk, activity, lifting",
        is_history=True,
    ),
    topic("cough", "I have a cough.", "I do not have a cough.", "phlegm"),
    topic("fever", "I have been running a fever.", "I have had no fever.", "chills, shivers"),
    topic("breathlessness", "I get short of breath.", "I do not get short of breath.", "winded, dyspnea, dyspnoea"),
    topic("wheeze", "I wheeze.", "I do not wheeze.", "whistle, wheeze breathing, whistle breathing"),
    topic("swollen ankles", "I have swollen ankles.", "my ankles are not swollen.", "ankle, swelling, oedema, edema"),
    topic("tiredness", "I am tired all the time.", "I am no more tired than usual.", "energy, weak, worn out"),
    topic("weight loss", "I have lost weight.", "I have not lost weight.", "weight, thinner"),
    topic(
        "upset stomach",
        "I often have an upset stomach.",
        "my stomach is fine.",
        "stomach, nausea, vomit, belly, tummy, abdomen, abdominal, digestion, indigestion, digestive, diarrhea",
    ),
    topic("smoking", "I have smoked for years.", "I have never smoked.", "cigarette, tobacco", is_history=True),
    topic("alcohol", "I drink heavily.", "I hardly drink.", "drink, drinker, beer, wine", is_history=True),
)


def _condition(label: str, findings: str, aliases: str = "") -> Condition:
    return Condition(label, required=names(findings), closed=True, aliases=names(aliases))


_CONDITIONS = (
    _condition("stable angina", "chest pain, worse with effort, breathlessness", "angina"),
    _condition("muscular strain", "chest pain, worse with effort", "muscle strain, pulled muscle"),
    _condition("pneumonia", "chest pain, cough, fever, breathlessness"),
    _condition("asthma", "cough, breathlessness, wheeze"),
    _condition("heart failure", "worse with effort, breathlessness, swollen ankles, tiredness"),
    _condition("anaemia", "worse with effort, breathlessness, tiredness", "anemia"),
    _condition("reflux", "chest pain, cough, upset stomach", "GERD, GORD"),
    _condition("tuberculosis", "cough, fever, tiredness, weight loss", "TB"),
    _condition("alcoholic hepatitis", "tiredness, weight loss, upset stomach, alcohol", "hepatitis"),
    _condition("coeliac disease", "tiredness, weight loss, upset stomach", "coeliac, celiac"),
    _condition("COPD", "cough, breathlessness, wheeze, smoking", "chronic obstructive pulmonary disease"),
)


class Diagnosis(Consultation):
    """Question a patient to tell which of eleven conditions they have."""

    rules = tuple(condition.rule for condition in _CONDITIONS)
    form = move_form(f"a new one of these: {', '.join(each.name for each in _TOPICS)}", _CONDITIONS)
    hints = False

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, Casebook(_TOPICS, _CONDITIONS))

    def _draw_findings(self, rng: Random) -> frozenset[str]:
        return frozenset(self._truth.required)

    def _advanced_since(self, before: Known) -> bool:
        return len(self._live(self._known)) < len(self._live(before))
