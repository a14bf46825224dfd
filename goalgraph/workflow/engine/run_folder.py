"""A run that is started from the terminal: its folder, and the person who watches and answers it."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from goalgraph._util.files import write_whole
from goalgraph.errors import BadInputError, RunError
from goalgraph.session import Json, Session
from goalgraph.workflow.document.files import parse_document, read_document
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.engine.files import MAX_FILES, visible_paths
from goalgraph.workflow.engine.notes import COPY, NOTES, PATH, Notes, as_line
from goalgraph.workflow.engine.people import Answer, Question

RUN_FORMAT = 1
_NEVER_COPIED = shutil.ignore_patterns(".env", ".env.*", ".venv", "__pycache__")


@dataclass(frozen=True)
class Start:
    """How a run began. `binding` are the settings that it cannot carry on without, by dotted name.

    `servers` has the last address of each model on a server of the user's own, by the setting that gives it.
    """

    overrides: dict[str, str]
    binding: Json
    seed: int
    source: str | None
    servers: dict[str, str]


@dataclass(frozen=True)
class StoredRun:
    """A run as its folder now shows it.

    Attributes:
        first: The document that it began with.
        document: Its copy, as amended.
        malformed: How many lines of its notes could not be read.
        path: The ids of the edges that work went along, in order; a loop's stands for a stop's `then`. None for a run
            of the first release, until it is resumed.
        question: What it is waiting at, which is its `question_number`th.
    """

    start: Start
    first: Document
    document: Document
    notes: list[Json]
    malformed: int
    path: list[str] | None
    question: Question | None
    question_number: int | None

    @property
    def status(self) -> Literal["success", "halted", "waiting", "unfinished"]:
        if len(self.notes) > 1 and (self.notes[-2]["at"], self.notes[-2].get("outcome")) == ("graph", "ending"):
            return "success" if self.notes[-1].get("outcome") == "pass" else "halted"
        return "waiting" if self.question else "unfinished"


class RunFolder:
    def __init__(self, store: Path, workflow: str, name: str) -> None:
        self._store = store
        self.workflow = workflow
        self.name = name
        self.path = store / "workflows" / workflow / name
        self.work = self.path / "work"
        self.set_aside = self.path / "set-aside"
        self.journal = self.path / "journal.jsonl"
        self.notes = self.path / NOTES
        self.question = self.path / "question.json"
        self._start = self.path / "run.json"

    def read(self) -> StoredRun | None:
        """None for a run that has not begun. It writes nothing, so it is safe while the run goes on."""
        if (start := self.read_start()) is None:
            return None
        number, question = self.read_question() or (None, None)
        try:
            first = parse_document(start.binding["workflow"], str(self._start))
        except (BadInputError, KeyError, TypeError):
            raise RunError(f"The workflow in {self.path} is damaged. Restore run.json, and resume the run.") from None
        notes = list(map(_note_in, _whole_lines(self.notes) or ()))
        usable = [note for note in notes if note]
        path = _whole_lines(self.path / PATH)
        return StoredRun(start, first, self._read_copy(first), usable, len(notes) - len(usable), path, question, number)

    def _read_copy(self, first: Document) -> Document:
        copy = self.path / COPY
        try:
            return read_document(copy) if copy.exists() else first
        except BadInputError:
            raise RunError(f"{copy} is damaged. Resume the run in a terminal, which writes it again.") from None

    def read_question(self) -> tuple[int, Question] | None:
        """The one that the run is waiting at, with its number. One that a kill cut short was never shown."""
        try:
            stored = json.loads(self.question.read_bytes())
            return stored["number"], Question(stored["at"], stored["text"], tuple(stored["options"]))
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            return None

    @contextmanager
    def new_notes(self) -> Iterator[Notes]:
        """Notes that are written here and shown as they come, from the run's start."""
        with (
            self.notes.open("w", encoding="utf-8", buffering=1) as notes,
            (self.path / PATH).open("w", encoding="utf-8", buffering=1) as path,
        ):

            def on_note(note: Json) -> None:
                notes.write(as_line(note))
                _show_note(note)

            def on_copy(text: str) -> None:
                write_whole(self.path / COPY, text.encode())

            yield Notes(self.name, on_note, lambda way: path.write(f"{way}\n"), on_copy)

    def read_start(self) -> Start | None:
        """None for a run that has not begun."""
        try:
            stored = json.loads(self._start.read_bytes())
            if stored["format"] > RUN_FORMAT:
                raise RunError(f"{self._start} is in a newer format. Upgrade GoalGraph to carry this run on.")
            given = {key: text for key, text in stored["overrides"].items() if key.endswith(".api_base")}
            servers = stored.get("servers", {key: text for key, text in given.items() if text != "null"})
            return Start(stored["overrides"], stored["binding"], stored["seed"], stored["source"], servers)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise RunError(f"{self._start} is damaged. Restore it, or start another run with --name.") from None

    def fill(self, source: str | None) -> None:
        """Until `begin`, this may be done again, so a copy that was cut short does no harm."""
        if self.journal.exists():
            raise RunError(f"{self._start} is missing. Restore it, or start another run with --name.")
        if source is None:
            shutil.rmtree(self.work, ignore_errors=True)
            self.work.mkdir()
        else:
            self._copy(Path(source))

    def begin(self, start: Start) -> None:
        write_whole(self._start, json.dumps({"format": RUN_FORMAT, **asdict(start)}, indent=2) + "\n")

    def _copy(self, source: Path) -> None:
        if not source.is_dir() or source.is_relative_to(self.path):
            raise BadInputError(f"--from must name a folder other than the run's own, and {source} is not one.")
        paths = (path for path in visible_paths(source) if not (source / path).is_relative_to(self._store))
        if next(islice(paths, MAX_FILES, None), None):
            raise BadInputError(f"{source} has more than {MAX_FILES:,} files. Name a smaller folder in --from.")

        def left_out(folder: str, names: list[str]) -> set[str]:
            ours = {name for name in names if Path(folder, name) in (self._store, self.path.parents[1])}
            return ours | _NEVER_COPIED(folder, names)

        shutil.rmtree(self.work, ignore_errors=True)
        try:
            shutil.copytree(source, self.work, symlinks=True, ignore=left_out)
        except shutil.Error as error:
            path, _, reason = error.args[0][0]
            raise BadInputError(f"Cannot copy {path} into the run's folder: {reason}") from None


def stored_runs(store: Path) -> list[RunFolder]:
    """Every run that has begun.

    Args:
        store: The folder that holds `workflows/`.

    Returns:
        Their folders, the one that was last begun or carried on first.
    """
    starts = sorted(store.glob("workflows/*/*/run.json"), key=lambda each: each.stat().st_mtime, reverse=True)
    return [RunFolder(store, each.parent.parent.name, each.parent.name) for each in starts]


def _whole_lines(file: Path) -> list[str] | None:
    """Without a last line that is still being written."""
    try:
        return file.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
    except FileNotFoundError:
        return None


def _note_in(line: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        note = json.loads(line)
        if isinstance(note, dict) and all(isinstance(note.get(key), str) for key in ("id", "run", "at")):
            return note if all(isinstance(note.get(key, []), list) for key in ("evidence", "gaps")) else None
    return None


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
        if (waiting := self._folder.read_question()) and waiting[0] == self._asked:
            self._folder.question.unlink()
        return answer

    def can_answer(self, question: Question) -> bool:
        return True

    def _answer_to_open_question(self, given: str) -> tuple[int, Answer]:
        if (waiting := self._folder.read_question()) is None:
            raise BadInputError("This run is not waiting for an answer. Run it without --answer first.")
        try:
            return waiting[0], waiting[1].read(given)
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


def _show_note(note: Json) -> None:
    if kind := next((key for key in ("amendment", "proposal") if key in note), None):
        tell(f"{'':<9}{kind}: {note[kind]['summary']}" + f" ({'; '.join(note.get('gaps', ()))})" * ("gaps" in note))
        return
    is_a_question = note.get("outcome") == "halt" and not note["at"].startswith("loop:")
    if note["at"] == "graph" and "outcome" not in note:
        tell(f"{'':<9}{note['text']}" + f" ({'; '.join(note.get('gaps', ()))})" * ("gaps" in note))
    if note["at"] == "graph" or note["outcome"] == "started" or is_a_question:
        return
    kind, _, name = note["at"].partition(":")
    place = f"round {note['round']}" if "round" in note else ""
    details = [f"{note['stop']} fired"] if "stop" in note else []
    details += [*filter(None, [note.get("text")]), *note.get("gaps", ())]
    subject = name if kind == "node" else f"{kind} {name}"
    tell(f"{place:<9}{subject}: {note.get('verdict', note['outcome'])}" + f" ({'; '.join(details)})" * bool(details))
