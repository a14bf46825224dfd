"""The person at the terminal: what they are shown of a run, and how they answer it."""

import json
import sys
from dataclasses import asdict

from goalgraph.errors import BadInputError
from goalgraph.session import Json, Session
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.running.steps.people import Answer, Question
from goalgraph.workflow.running.stored import RunFolder


class Unanswered(BaseException):
    """Unwinds a run that must wait. It is no Exception, so the journal does not take it for the answer."""

    def __init__(self, question: Question) -> None:
        self.question = question


class Terminal:
    """`given` answers the question that the run was left at, and no other, so nobody approves what they never saw."""

    def __init__(self, folder: RunFolder, given: str | None) -> None:
        self._folder = folder
        self._asked = 0
        self._given = None if given is None else self._answer_to_open_question(given)

    def ask(self, session: Session, question: Question) -> Answer:
        self._asked += 1
        answer = Answer(**session.step(f"answer {question.at}", lambda: asdict(self._obtain(question))))
        if self._open_question().get("number") == self._asked:
            self._folder.question.unlink()
        return answer

    def _open_question(self) -> Json:
        try:
            stored: Json = json.loads(self._folder.question.read_bytes())
        except (FileNotFoundError, ValueError):  # cut short by a kill, so it was never shown
            return {}
        return stored

    def _answer_to_open_question(self, given: str) -> tuple[int, Answer]:
        stored = self._open_question()
        if not stored:
            raise BadInputError("This run is not waiting for an answer. Run it without --answer first.")
        try:
            return stored["number"], Question(stored["at"], stored["text"], stored["options"]).read(given)
        except ValueError as error:
            raise BadInputError(printable(str(error))) from None

    def _obtain(self, question: Question) -> Answer:
        if self._given is not None and self._given[0] == self._asked:
            return self._given[1]
        self._folder.question.write_text(json.dumps({"number": self._asked, **asdict(question)}), encoding="utf-8")
        tell("", *question.text.splitlines(), f"The files are in {self._folder.work}; you may edit them first.")
        while sys.stdin is not None and sys.stdin.isatty():
            print(printable(f"{' / '.join(question.options)} [: a note] > "), end="", file=sys.stderr, flush=True)
            if not (typed := sys.stdin.readline()):
                break
            try:
                return question.read(typed)
            except ValueError as error:
                tell(str(error))
        raise Unanswered(question)


def tell(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def show_note(note: Json) -> None:
    if note["at"] == "graph" or note["outcome"] == "started":
        return
    kind, _, name = note["at"].partition(":")
    place = f"round {note['round']}" if "round" in note else ""
    details = [f"{note['stop']} fired"] if "stop" in note else []
    details += [*filter(None, [note.get("text")]), *note.get("gaps", ())]
    subject = name if kind == "node" else f"{kind} {name}"
    tell(f"{place:<9}{subject}: {note.get('verdict', note['outcome'])}" + f" ({'; '.join(details)})" * bool(details))
