"""One question a session, so that memory starts empty for each."""

from pathlib import Path

from goalgraph._util.hashes import derive_seed
from goalgraph._util.overlap import answer_words, word_f1
from goalgraph.agent.tasks.qa.questions import Question, read_questions
from goalgraph.agent.tasks.scored import Reading, Score
from goalgraph.agent.tasks.task import Answer, MoveForm, Play, Setup

_ARIGRAPH_SEED = 42
_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])


class Qa(Reading):
    """Answer a multi-hop question from the HotpotQA or MuSiQue file that task_data names."""

    rules = ("multi_hop",)
    form = MoveForm(name="answer", pattern=r'^[^ ."\\\n][^"\\\n]{0,119}$', prompt="Answer in as few words as you can.")
    longest_reason = 400

    def __init__(self, setup: Setup) -> None:
        self._question = _question_of(setup)
        self._given: str | None = None
        self.documents = self._question.paragraphs
        # The question is part of the goal, so that every memory knows what it is reading for.
        self.goal = f"Answer this question from the documents, with a name, a number, yes or no: {self._question.text}"
        self.opening = f"Question: {self._question.text}"

    def answer(self, play: Play) -> Answer:
        if self._given is not None:
            return Answer("You have answered already.", None, "no_move", over=True)
        self._given = given = play.message.strip()
        if exact_match(given, self._question):
            return Answer("Right.", given, "accepted", advanced=True, solved=True, over=True)
        text = f"The answer is: {self._question.answers[0]}"
        return Answer(text, given or None, "rejected" if given else "no_move", over=True)

    def score(self) -> Score:
        given, question = self._given or "", self._question
        return Score(question.id, exact_match=exact_match(given, question), f1=f1(given, question))

    @classmethod
    def check(cls, setup: Setup) -> None:
        _question_of(setup)

    @classmethod
    def rules_in(cls, data: Path | None) -> tuple[str, ...]:
        read_questions(data)
        return cls.rules

    @classmethod
    def data_digest(cls, data: Path) -> str:
        return read_questions(data).sha256

    @classmethod
    def most_documents(cls, data: Path | None) -> int:
        return max(len(each.paragraphs) for each in read_questions(data).questions)


def _question_of(setup: Setup) -> Question:
    """Files are sorted by kind, so the order is shuffled. NumPy promises never to change this generator."""
    from numpy.random import RandomState

    questions = read_questions(setup.data).questions
    if not 0 <= setup.number < len(questions):
        raise ValueError(
            f"{setup.data} has {len(questions)} questions, and each replicate or item takes another. "
            f"Set replicates={len(questions)} or fewer; items must be below {len(questions)}."
        )
    seed = derive_seed(setup.order_salt) % 2**32 if setup.order_salt else _ARIGRAPH_SEED
    return questions[int(RandomState(seed).permutation(len(questions))[setup.number])]


def exact_match(answer: str, question: Question) -> bool:
    """By the benchmark's official rules, as is `f1`."""
    return any(answer_words(answer) == answer_words(gold) for gold in question.answers)


def f1(answer: str, question: Question) -> float:
    rule = _hotpotqa_f1 if question.benchmark == "hotpotqa" else _musique_f1
    return max(rule(answer_words(answer), answer_words(gold)) for gold in question.answers)


def _hotpotqa_f1(given: list[str], gold: list[str]) -> float:
    return 0.0 if given != gold and (given in _ALL_OR_NOTHING or gold in _ALL_OR_NOTHING) else word_f1(given, gold)


def _musique_f1(given: list[str], gold: list[str]) -> float:
    return word_f1(given, gold) if given or gold else 1.0
