"""Times GoalGraph and Inspect AI against one loopback server: `python side_by_side.py INSPECTS_PYTHON [REPEATS]`.

Each run is a whole command in an empty folder, with our journal, MLflow and report on. It needs Linux or macOS.
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Load:
    sessions: int
    turns: int
    concurrency: int
    latency: float


@dataclass(frozen=True)
class Timing:
    """In seconds. `span` runs from the first request to the last reply; `megabytes` is the main process's peak."""

    first_request: float
    span: float
    whole: float
    calls_a_second: float
    megabytes: float


THROUGHPUT = Load(sessions=200, turns=20, concurrency=16, latency=0)
FAN_OUT = Load(sessions=256, turns=10, concurrency=256, latency=0.5)
TENFOLD = Load(sessions=2000, turns=20, concurrency=16, latency=0)
MODELS = ("openai/gpt-6-luna", "anthropic/claude-haiku-5-5")
Command = Callable[[Load], list[str]]


def ours(model: str, *overrides: str) -> Command:
    return lambda load: [
        *(sys.executable, "-m", "goalgraph", "run", str(HERE / "our_study.py"), f"replicates={load.sessions // 2}"),
        *(f"turns={load.turns}", f"runner.concurrency={load.concurrency}", f"actor.model={model}", *overrides),
    ]


def inspect(python: str, model: str) -> Command:
    script = [str(Path(python).absolute()), str(HERE / "inspect_task.py")]
    return lambda load: [*script, model, *map(str, (load.sessions, load.turns, load.concurrency))]


def _pointed_at(url: str) -> dict[str, str]:
    """The providers' own variables, which both tools honour."""
    addresses = {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
    return os.environ | addresses | {"OPENAI_API_KEY": "none", "ANTHROPIC_API_KEY": "none"}


def time_once(command: Command, load: Load) -> Timing:
    serve = [sys.executable, str(HERE / "server.py"), str(load.latency)]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        assert server.stdout is not None
        words, variables = command(load), _pointed_at(f"http://127.0.0.1:{int(server.stdout.readline())}")
        started = time.time()
        peak = _run_watching_memory(words, Path(folder), variables)
        whole = time.time() - started
        seen = json.loads(server.communicate()[0])
        if seen["replies"] != load.sessions * load.turns:
            sys.exit(f"{words} made {seen['replies']} calls")
        children = load.sessions if load.sessions <= 500 else 2  # a large study has one for each arm
        if "goalgraph" in words and (logged := _finished_in_mlflow(Path(folder))) != 1 + children:
            sys.exit(f"{words} left {logged} finished runs in MLflow")
    span = seen["last_reply"] - seen["first_request"]
    return Timing(seen["first_request"] - started, span, whole, seen["replies"] / span, peak / 1e6)


def _run_watching_memory(words: list[str], folder: Path, variables: dict[str, str]) -> int:
    peak, log = 0, folder / "output.txt"
    with (
        log.open("wb") as output,
        psutil.Popen(words, cwd=folder, env=variables, stdout=output, stderr=output) as process,
    ):
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{words} failed:\n{log.read_text()}")
    return peak


def _finished_in_mlflow(folder: Path) -> int:
    subprocess.run([sys.executable, "-m", "goalgraph", "mlflow"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with closing(sqlite3.connect(folder / "mlruns" / "mlflow.db")) as database:
        return int(database.execute("SELECT count(*) FROM runs WHERE status = 'FINISHED'").fetchone()[0])


def compare(title: str, load: Load, commands: dict[str, Command], repeats: int) -> dict[str, Timing]:
    """The medians. The commands take turns, so that a machine that drifts does so for all."""
    rounds = [{name: time_once(command, load) for name, command in commands.items()} for _ in range(repeats)]
    print(f"\n{title}: {load}")
    medians = {}
    for name in commands:
        figures = {field: [getattr(each[name], field) for each in rounds] for field in vars(rounds[0][name])}
        medians[name] = Timing(**{field: median(values) for field, values in figures.items()})
        cells = (f"{field} {median(each):.2f} ({min(each):.2f}-{max(each):.2f})" for field, each in figures.items())
        print(f"  {name:36}", *cells, sep="  ", flush=True)
    return medians


def main(inspects_python: str, repeats: str = "3") -> None:
    commands: dict[str, Command] = {}
    for model in MODELS:
        commands |= {f"ours {model}": ours(model), f"Inspect {model}": inspect(inspects_python, model)}
    through_litellm = {"litellm": ours(MODELS[0], "actor.client=litellm")}
    for command in (commands | through_litellm).values():  # fills the caches of files and bytecode
        time_once(command, Load(sessions=2, turns=1, concurrency=2, latency=0.01))
    fast = compare("Throughput", THROUGHPUT, commands, int(repeats))
    wide = compare("Fan-out", FAN_OUT, commands, int(repeats))
    compare("Throughput", THROUGHPUT, through_litellm, 1)
    large = compare("Ten times the sessions", TENFOLD, {"ours": ours(MODELS[0])}, 1)["ours"]
    for model in MODELS:
        mine, theirs = f"ours {model}", f"Inspect {model}"
        print(f"\n{model}: {fast[mine].calls_a_second / fast[theirs].calls_a_second:.1f} x Inspect's throughput")
        print(f"  fan-out span: {wide[mine].span / (FAN_OUT.turns * FAN_OUT.latency):.2f} x the limit")
        print(f"  fan-out, whole command: {wide[mine].whole / wide[theirs].whole:.2f} x Inspect's")
    small = fast[f"ours {MODELS[0]}"]
    print(
        f"\ntenfold: {large.whole / small.whole:.1f} x the time, {large.megabytes / small.megabytes:.2f} x the memory"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
