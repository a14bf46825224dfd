"""Runs workflows for the pages by giving `goalgraph workflow run`, whose consent, caps and lock therefore hold."""

import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from threading import Lock, Thread

from goalgraph._util.environment import redact
from goalgraph.errors import BadInputError
from goalgraph.web.chats.errors import BusyError
from goalgraph.web.chats.settings.defaults import Defaults
from goalgraph.web.chats.storage.files import write_durably
from goalgraph.web.workflows.findings import commands_in, refusal_of, require_consent
from goalgraph.web.workflows.runs import has_ended, is_held
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.engine.run_folder import RunFolder, StoredRun
from goalgraph.workflow.engine.settings import WorkflowSettings

_FAILURE = "goalgraph: "
_NOT_OF_A_MODEL = ("store", "seed", "runner", *WorkflowSettings.model_fields)
_MOST_AT_ONCE = 4  # each may load a model of its own


@dataclass(frozen=True)
class Terms:
    """What the user has agreed to. Without a `max_cost`, the cap is that of the command's other settings."""

    allow_commands: bool
    max_cost: float | None


class Launch:
    """One command, and the end of what it has said."""

    def __init__(self, document: Document, words: Sequence[str]) -> None:
        self.document = document
        self._said: deque[str] = deque(maxlen=200)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "goalgraph", *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    @property
    def latest(self) -> str:
        return redact("".join(list(self._said)[-1:]).strip())

    @property
    def failure(self) -> str | None:
        """Why it could not go on, once it has ended. A question or a halt is no failure."""
        said = "\n" + "".join(list(self._said))
        _, found, reason = said.rpartition(f"\n{_FAILURE}")
        if self.is_running or not (found or "\nTraceback " in said):
            return None
        return redact(reason.strip()) if found else self.latest

    def stop(self) -> None:
        self._process.terminate()
        self._listener.join()

    def _listen(self) -> None:
        with self._process:
            self._said.extend(self._process.stderr or ())


class Launcher:
    """Runs have the models and the runner's settings that the app was started with.

    An app that other machines can reach (`is_shared`) runs no command and copies no folder, or its token would be a
    login to this machine.
    """

    def __init__(self, defaults: Defaults, *, is_shared: bool) -> None:
        self.defaults, self.is_shared = defaults, is_shared
        of_models = ("model", "strict_provider", *defaults.roles)
        self._models = {key: text for key, text in defaults.overrides.items() if _head(key) in of_models}
        self._runner = {key: text for key, text in defaults.overrides.items() if _head(key) == "runner"}
        self._launches: dict[Path, Launch] = {}
        self._lock = Lock()

    def launch_of(self, folder: RunFolder) -> Launch | None:
        """The last command that this app gave for a run."""
        return self._launches.get(folder.path)

    def is_running(self, folder: RunFolder) -> bool:
        launch = self.launch_of(folder)
        return bool(launch and launch.is_running) or (folder.path.is_dir() and is_held(folder))

    def is_taken(self, folder: RunFolder) -> bool:
        return folder.journal.exists() or (folder.path / "run.json").exists() or self.is_running(folder)

    def start(self, folder: RunFolder, document: Document, source: str, terms: Terms) -> None:
        """`source` is the folder that its files are a copy of, or ""."""
        if reason := refusal_of(document, document.id) or self._why_not_here(document, source):
            raise BadInputError(reason)
        if source and not Path(source).expanduser().is_dir():
            raise BadInputError(f"{source} is not a folder. Give its whole path, or its path from {Path.cwd()}.")
        with self._lock:
            if self.is_taken(folder):
                raise BusyError(f"{document.id} already has a run named '{folder.name}'. Choose another name.")
            self._launch(folder, document, self._models, terms, [f"--from={source}"] * bool(source))

    def carry_on(self, folder: RunFolder, terms: Terms, answer: tuple[int, str] | None) -> None:
        """`answer` has the number of the question that the page showed, so that it answers no later one."""
        with self._lock:
            if (run := folder.read()) is None or has_ended(run) or self.is_running(folder):
                raise BusyError("The run is not waiting any more.")
            if reason := self.why_not(run):
                raise BadInputError(reason)
            if answer and answer[0] != run.question_number:
                raise BusyError("That question has been answered already, and your answer was not given.")
            require_consent(run.document, allow_commands=terms.allow_commands)
            self._launch(folder, run.first, run.start.overrides, terms, [f"--answer={answer[1]}"] if answer else [])

    def why_not(self, run: StoredRun) -> str | None:
        """Why a page cannot carry a run on. It sends nothing to a server that only a stored run names."""
        own = {key: text for key, text in run.start.overrides.items() if _head(key) not in _NOT_OF_A_MODEL}
        if own != self._models:
            return "This run began with other models than the app has, so carry it on in a terminal."
        return self._why_not_here(run.document, "")

    def command(self, folder: RunFolder, run: StoredRun) -> list[str]:
        """What carries a run on from a terminal, in the app's working folder."""
        terms = Terms(allow_commands=bool(commands_in(run.document)), max_cost=None)
        return ["goalgraph", *self._words(folder, run.first, run.start.overrides, terms)]

    def close(self) -> None:
        for launch in list(self._launches.values()):
            launch.stop()

    def _why_not_here(self, document: Document, source: str) -> str | None:
        if self.is_shared and (source or commands_in(document)):
            return (
                "The app is open to other machines, so it runs no command and copies no folder. "
                "Use `goalgraph workflow run` in a terminal, or start the app without --host and --allow-host."
            )
        return None

    def _launch(
        self, folder: RunFolder, document: Document, overrides: dict[str, str], terms: Terms, more: list[str]
    ) -> None:
        require_consent(document, allow_commands=terms.allow_commands)
        if sum(each.is_running for each in self._launches.values()) >= _MOST_AT_ONCE:
            raise BusyError(f"The app has {_MOST_AT_ONCE} runs under way. Let one end, or stop it.")
        words = self._words(folder, document, self._runner | overrides, terms)
        self._launches[folder.path] = Launch(document, [*words, *more])

    def _words(self, folder: RunFolder, document: Document, overrides: dict[str, str], terms: Terms) -> list[str]:
        settings = overrides | {"store": str(self.defaults.store)}
        settings |= {} if terms.max_cost is None else {"runner.max_cost": f"{terms.max_cost:f}"}
        flags = [f"--name={folder.name}", *["--allow-commands"] * terms.allow_commands]
        return ["workflow", "run", str(self._copy(document)), *map("=".join, settings.items()), *flags]

    def _copy(self, document: Document) -> Path:
        """A file that no later edit changes."""
        content = canonical_text(document).encode()
        path = self.defaults.store / "app" / "workflow-copies" / f"{sha256(content).hexdigest()[:16]}.grooph.json"
        if not path.is_file() or path.read_bytes() != content:
            write_durably(path, content)
        return path


def _head(key: str) -> str:
    return key.partition(".")[0]
