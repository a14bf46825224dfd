"""Find a hidden rule about whole sentences."""

from goalgraph.agent.tasks.claims.sentence_rules import SENTENCE_RULES
from goalgraph.agent.tasks.induction.keeper import Induction, goal_for
from goalgraph.agent.tasks.language.sentences import find_sentence, words
from goalgraph.agent.tasks.task import MoveForm


class SentenceInduction(Induction):
    """Find a hidden rule about the form of a sentence, by testing sentences."""

    family = SENTENCE_RULES
    rules = tuple(SENTENCE_RULES.rules)
    form = MoveForm(
        name="sentence",
        pattern=r"^[A-Za-z][A-Za-z0-9 ,'-]{4,160}[.?!]$",
        quoted=True,
        prompt="Write one new short sentence.",
    )
    goal = goal_for("sentences", "one sentence in double quotes")
    reminder = "I found no sentence. Offer exactly one, in double quotes."
    samples = (
        "The two green boats left the harbour today.",
        "Is the blue kettle still warm, Isabel?",
        "Eleven swallows nested under our roof yesterday.",
        "The lamp is on the desk.",
        "Are six pink pigs in a pen?",
        "I am very hungry.",
        "Tomorrow, we paint the kitchen white.",
        "Who took my last biscuit?",
        "Old habits die hard, and old friends know it.",
        "The night train stops at platform 4.",
        "Bring me fresh bread.",
        "Nobody remembers why.",
    )

    @staticmethod
    def find_move(message: str) -> str | None:
        sentence = find_sentence(message)
        return sentence if sentence and words(sentence) else None
