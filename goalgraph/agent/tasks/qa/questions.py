"""Reads HotpotQA's and MuSiQue's own formats into one shape."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from goalgraph._util.hashes import digest
from goalgraph.agent.tasks.json_files import json_values

Benchmark = Literal["hotpotqa", "musique"]
_READING = Lock()  # or every session would parse a large file at once


@dataclass(frozen=True)
class Question:
    """The first of `answers` is the gold one, and the rest are its aliases. Each paragraph opens with its title."""

    benchmark: Benchmark
    id: str
    text: str
    answers: tuple[str, ...]
    paragraphs: tuple[str, ...]


@dataclass(frozen=True)
class QuestionFile:
    """`sha256` is of the questions, however the file was saved."""

    questions: tuple[Question, ...]
    sha256: str


def read_questions(path: Path | None) -> QuestionFile:
    if path is None or not path.is_file():
        missing = "" if path is None else f"There is no file {path}. "
        raise ValueError(
            f"{missing}Set task_data to a HotpotQA (.json) or MuSiQue (.jsonl) file; see docs/observation-memory.md."
        )
    status = path.stat()
    with _READING:
        return _read(path.resolve(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _read(path: Path, changed: int, size: int) -> QuestionFile:
    records = [each for value in json_values(path) for each in (value if isinstance(value, list) else [value])]
    questions = []
    for number, record in enumerate(records, 1):
        try:
            questions += _questions_in(record)
        except KeyError as error:
            advice = " A test set has no answers to score by: use a dev set." if error.args == ("answer",) else ""
            raise ValueError(f"{path}, question {number}: it has no {error}.{advice}") from None
        except (TypeError, ValueError):
            raise ValueError(f"{path}, question {number}: it is in neither HotpotQA's nor MuSiQue's form.") from None
    if not questions:
        raise ValueError(f"{path} holds no answerable question.")
    return QuestionFile(tuple(questions), digest([vars(each) for each in questions]))


def _questions_in(record: Any) -> list[Question]:
    """None, if MuSiQue marks it unanswerable: its answer score leaves those out."""
    if "paragraphs" in record:
        paragraphs = [_paragraph(each["title"], each["paragraph_text"]) for each in record["paragraphs"]]
        answers = (record["answer"], *_list(record.get("answer_aliases") or []))
        return [_question("musique", record, answers, paragraphs)] if record.get("answerable", True) else []
    if "context" not in record:
        raise TypeError
    context = record["context"]
    # Hugging Face's copy has a list of titles beside a list of paragraphs.
    pairs = zip(context["title"], context["sentences"], strict=True) if isinstance(context, dict) else _list(context)
    paragraphs = [_paragraph(title, " ".join(_list(sentences))) for title, sentences in pairs]
    return [_question("hotpotqa", record, (record["answer"],), paragraphs)]


def _question(benchmark: Benchmark, record: Any, answers: tuple[Any, ...], paragraphs: list[str]) -> Question:
    name = record["_id"] if "_id" in record else record["id"]
    return Question(benchmark, _text(name), _text(record["question"]), tuple(map(_text, answers)), tuple(paragraphs))


def _paragraph(title: Any, text: Any) -> str:
    return f"{_text(title)}: {_text(text)}"


def _text(value: Any) -> str:
    if type(value) not in (str, int):
        raise TypeError
    return " ".join(str(value).split())


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError
    return value
