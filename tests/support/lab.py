"""A researcher's folder, and the command run in it."""

import csv
import io
import json
import subprocess
import sys
import textwrap
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from goalgraph.cli.main import main
from goalgraph.runtime.journal import read_journal

REPO = Path(__file__).parents[2]
HEADER = '"""Does it help?\n\nA plan in prose.\n"""\nfrom goalgraph import *\n'
ASKS_THREE_TIMES = """
def play(session):
    for turn in range(3):
        reply = session.ask("actor", [{"role": "user", "content": f"{session.config.prompt} {turn}"}])
        session.record(answer=reply.text, draw=session.rng.random())
    return {"length": len(reply.text)}

study = Study(
    subject=play,
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    replicates=2,
    hypotheses=[MannWhitney("length", higher="a", lower="b")],
)
"""
# Each prompt holds the reply before it, so one reply that is lost or redrawn changes all that follow.
CONVERSES = """
def play(session):
    said = session.config.prompt
    for turn in range(session.config.turns):
        said = session.ask("actor", [{"role": "user", "content": f"{turn}: {said}"}]).text
        session.record(answer=said, draw=session.rng.random())
    return {"length": len(said)}

study = Study(subject=play, base={"turns": 3}, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}, replicates=2)
"""


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Lab:
    """Its conf/ picks the scripted model and leaves MLflow off, so that most tests need neither."""

    def __init__(self, path):
        self.path = path
        self.write("conf/config.yaml", "actor:\n  model: scripted/random\nrunner:\n  mlflow: false\n")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def study(self, body, name="trial"):
        return self.write(f"studies/{name}.py", HEADER + textwrap.dedent(body))

    def command(self, *words):
        out, err = io.StringIO(newline=""), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            try:
                status = main(words)
            except SystemExit as exit:
                status = exit.code
        return Result(status, out.getvalue(), err.getvalue())

    def run(self, *words, study="trial", expect=0):
        result = self.command("run", study, "--json", *words)
        assert result.status == expect, result.err
        return result

    def export(self, *words, study="trial"):
        result = self.command("export", study, *words)
        assert result.status == 0, result.err
        return list(csv.DictReader(io.StringIO(result.out, newline="")))

    def spawn(self, *words, **options):
        command = [sys.executable, "-m", "goalgraph", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.path, text=True, **pipes, **options)

    def folder(self, study="trial", name="main"):
        return self.path / "mlruns" / "studies" / study / name

    def journalled_seeds(self, study="trial"):
        """The sampling seed, as a server is sent it, of every call on record. No two calls share one."""
        texts = [path.read_text() for path in (self.folder(study) / "sessions").glob("*.jsonl")]
        entries = [json.loads(line) for text in texts for line in text.split("\n")[:-1]]
        return {entry["seed"] % 2**31 for entry in entries if entry["kind"] == "call"}

    def journal(self, session_id, kind=None, study="trial"):
        entries = read_journal(self.folder(study) / "sessions" / f"{session_id}.jsonl")
        return [entry for entry in entries if kind in (None, entry["kind"])]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
