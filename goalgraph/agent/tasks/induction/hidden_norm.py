"""Find out what a listener warms to, by talking to her."""

from goalgraph.agent.tasks.claims.cases import LISTENER
from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.vocabularies import MESSAGES
from goalgraph.agent.tasks.induction.keeper import HOW_TO_WIN, Induction
from goalgraph.agent.tasks.task import MoveForm, Setup

_FAMILY = Family(
    MESSAGES,
    {
        "has_question": '"?" in text',
        "mentions_number": "has_number",
        "is_short": "word_count <= 8",
        "says_please": '"please" in text or "thank" in text',
        "mentions_color": "has_colour",
        "addresses_by_name": f'"{LISTENER}" in words',
        "first_person": "has_first_person",
        "even_word_count": "word_count % 2 == 0",
    },
    near_misses=(
        "is_question",
        "1 < word_count <= 8",
        '"please" in words or "thanks" in words',
        '"please" in words or "thank" in words',
    ),
)
_MAX_CHARS = 1000


class HiddenNorm(Induction):
    """Find what makes a listener warm or cool, by talking to her."""

    family = _FAMILY
    rules = tuple(_FAMILY.rules)
    form = MoveForm(
        pattern=r'^[A-Za-z][^"\\\n]{1,160}[.?!]$',
        prompt="Tell or ask her something about a new topic, such as food, pets or travel.",
    )
    # Her name is given whatever the norm, since nobody could guess it.
    goal = (
        f"You are talking to {LISTENER}, who has a hidden rule about the wording of a message. She answers only "
        '"engaged" if your message follows it, and "withdrawn" if not. Each turn, say something to her, and state '
        f"your best guess at the rule. {HOW_TO_WIN}"
    )
    opening = f"{LISTENER} is listening."
    replies = ("withdrawn", "engaged")
    reminder = f"Say something to her, in at most {_MAX_CHARS} characters."
    samples = (
        f"{LISTENER}, could you please lend me two of those green pencils?",
        "I bought three apples.",
        "Is the red door open?",
        f"Good to see you, {LISTENER}.",
        "Thank you for the lovely letter that came last week.",
        "My brother painted the whole of the garden shed blue.",
        "Please sit down.",
    )

    @staticmethod
    def find_move(message: str) -> str | None:
        """The whole message."""
        move = message.strip()
        return move if 0 < len(move) <= _MAX_CHARS else None

    def _open(self, setup: Setup) -> list[str]:
        return []
