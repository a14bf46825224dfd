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

    def spawn(self, *words):
        command = [sys.executable, "-m", "goalgraph", *words]
        return subprocess.Popen(command, cwd=self.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def folder(self, study="trial", name="main"):
        return self.path / "mlruns" / "studies" / study / name

    def journal(self, session_id, kind=None, study="trial"):
        lines = (self.folder(study) / "sessions" / f"{session_id}.jsonl").read_text().splitlines()
        return [entry for entry in map(json.loads, lines) if kind in (None, entry["kind"])]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
