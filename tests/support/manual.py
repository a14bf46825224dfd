"""The manual's pages, and a reader who types in their examples.

A page is followed from top to bottom in one folder. What happens to a fenced block depends on its first line:

    ```LANGUAGE title="PATH"   saved as that file, which a later example must use
    ```python                  executed
    ```sh                      each line is run, and must exit with 0, or with N if its comment says "exits with N"
    ```text output             each line must have been printed by the block before
    ```text                    an illustration
"""

import re
import shlex
import sys
import textwrap
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Queue
from threading import Thread

import httpx
import uvicorn

from goalgraph.cli.main import main
from goalgraph.models.clients import Clients
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import ModelSettings
from support.lab import REPO

PAGES = {path.name: path for path in [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]}
FENCE = re.compile(r"^ *(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\1$", re.DOTALL | re.MULTILINE)
_APP = "http://127.0.0.1:5000"


@dataclass(frozen=True)
class Block:
    kind: str
    title: str | None
    text: str

    @property
    def commands(self):
        """Each line of a shell block, without the path that the README puts before `goalgraph`."""
        lines = self.text.replace("\\\n", " ").splitlines() if self.kind == "sh" else []
        return [line.removeprefix(".venv/bin/") for line in lines if shlex.split(line, comments=True)]


def blocks_of(text):
    found = []
    for _, info, body in FENCE.findall(text):
        kind, title = re.fullmatch(r'(.*?)(?: title="(.+)")?', info.strip()).groups()
        found.append(Block(kind, title, textwrap.dedent(body)))
    return found


def blocks_on(page):
    return blocks_of(PAGES[page].read_text(encoding="utf-8"))


class StandIn(ScriptedClient):
    """Answers for whichever model an example names, so that none is loaded or called."""

    def __init__(self, text):
        super().__init__(ModelSettings(model="scripted/random"))
        self._text = text

    def complete(self, request):
        reply = super().complete(request)
        return reply if self._text is None else replace(reply, text=self._text)


class Reader:
    """`skipped` holds the starts of commands to pass over, and `added` the words to put after those that start so."""

    def __init__(self, lab, monkeypatch, *, skipped=(), added=None, reply=None):
        self._lab, self._patch = lab, monkeypatch
        self._skipped, self._added = tuple(skipped), added or {}
        self._names, self._unused, self._printed = {}, set(), ""
        self._app = self._app_thread = self._app_url = None
        (lab.path / "conf" / "config.yaml").unlink()  # a reader has the shipped defaults
        monkeypatch.setattr(Clients, "open", lambda *_: StandIn(reply))
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    def follow(self, blocks):
        with chdir(self._lab.path):
            try:
                for block in blocks:
                    self._take(block)
            finally:
                self._stop_app()
        assert not self._unused, f"no example uses {self._unused}"

    def _take(self, block):
        if block.title:
            self._lab.write(Path.cwd() / block.title, block.text)
            self._unused.add(block.title)
        elif block.kind == "python":
            self._execute(block.text)
        elif block.kind == "sh":
            self._printed = "".join(self._type(line) for line in block.commands if not line.startswith(self._skipped))
        elif block.kind == "text output":
            printed = [line.rstrip() for line in self._printed.splitlines()]
            unseen = [line for line in block.text.splitlines() if line and line not in printed]
            assert not unseen, f"{unseen} was not printed. This was:\n{self._printed}"
        else:
            assert block.kind == "text", f"nothing executes this '{block.kind}' block:\n{block.text}"

    def _execute(self, code):
        assert _APP not in code or self._app, "this example needs `goalgraph serve` before it"
        self._note_use(code)
        self._patch.syspath_prepend(Path.cwd())
        for folder in Path().glob("*/"):  # the reader's tasks/ is not tests/tasks, now or afterwards
            self._patch.setitem(sys.modules, folder.name, None)
            del sys.modules[folder.name]
        exec(code.replace(_APP, str(self._app_url)), self._names)

    def _type(self, line):
        program, *words = shlex.split(line, comments=True)
        self._note_use(" ".join(words))
        if program == "cd":
            self._patch.chdir(*words)
            return ""
        assert program == "goalgraph", f"nothing executes `{line}`"
        if words[0] == "serve":
            self._start_app(words)
            return ""
        words, target = (words[:-2], Path(words[-1])) if ">" in words else (words, None)
        added = [word for start, more in self._added.items() if line.startswith(start) for word in more.split()]
        result = self._lab.command(*words, *added)
        stated = re.search(r"#.*exits with (\d)", line)
        assert result.status == (int(stated[1]) if stated else 0), f"{line}\n{result.out}{result.err}"
        if target:
            target.write_text(result.out, encoding="utf-8", newline="")
        return result.err + result.out

    def _note_use(self, text):
        words = set(re.findall(r"[\w-]+", text))
        self._unused = {title for title in self._unused if Path(title).name.partition(".")[0] not in words}

    def _start_app(self, words):
        """In a thread and on a free port, until the page ends or starts another."""
        self._stop_app()
        news, run = Queue(), uvicorn.Server.run

        def announce_and_run(server, sockets):
            news.put((server, f"http://127.0.0.1:{sockets[0].getsockname()[1]}"))
            run(server, sockets)

        def serve():
            try:
                main([*words, "--port", "0"])
            finally:
                news.put((None, None))

        with self._patch.context() as patch:
            patch.setattr(uvicorn.Server, "run", announce_and_run)
            self._app_thread = Thread(target=serve, daemon=True)
            self._app_thread.start()
            self._app, self._app_url = news.get()
        assert self._app, f"`goalgraph {shlex.join(words)}` did not start"
        httpx.get(self._app_url, timeout=60, trust_env=False, verify=False).raise_for_status()

    def _stop_app(self):
        if self._app:
            self._app.should_exit = True
            self._app_thread.join()
            self._app = None
