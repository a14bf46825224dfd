"""Times `goalgraph analyze` on a turn export of 10,000 sessions of 40 turns. The target is 20 s and 1 GB.

python benchmarks/analysis.py

A short scripted run of the agent gives real rows, which are repeated with new ids, texts and numbers.
"""

import csv
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SESSIONS, TURNS = 10_000, 40
_COMMAND = (sys.executable, "-m", "goalgraph")
_STUDY = f'''"""Rows for a benchmark."""
from goalgraph import Study

study = Study(
    base={{"model": "scripted", "task": "easy", "max_turns": {TURNS}, "stop_on_solve": False, "runner.mlflow": False}},
    arms={{"off": {{"arm": "off"}}, "full": {{"arm": "full"}}}},
    replicates=2,
)
'''
_TEXTS = ("message", "keeper_move", "aim", "justification", "suggestion")
_CASES = (
    ("two tests", "--compare full off --fisher advanced --mann-whitney input_tokens"),
    ("a summary of every column", "--compare full off"),
    ("two tests and the page", "--compare full off --fisher advanced --mann-whitney input_tokens --report out.html"),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = real_rows(folder)
        write_export(folder / "turns.csv", rows)
        size = (folder / "turns.csv").stat().st_size
        print(f"{SESSIONS * TURNS:,} rows of {len(rows[0])} columns, {size / 1e6:.0f} MB", flush=True)
        for what, options in _CASES:
            seconds, megabytes = time_analysis(folder, options)
            print(f"{what:<30}{seconds:>6.1f} s{megabytes:>7.0f} MB", flush=True)


def real_rows(folder: Path) -> list[dict[str, str]]:
    (folder / "rows.py").write_text(_STUDY)
    subprocess.run([*_COMMAND, "run", "rows.py"], cwd=folder, capture_output=True)  # its verdicts do not matter
    export = subprocess.check_output([*_COMMAND, "export", "rows.py", "--turns"], cwd=folder)
    return list(csv.DictReader(io.StringIO(export.decode(), newline="")))


def write_export(path: Path, rows: list[dict[str, str]]) -> None:
    """No two texts are equal and few sessions tie, since repeats would flatter the reader and the tests."""
    rng = random.Random(1)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0])
        for number in range(SESSIONS * TURNS):
            row, session = rows[number % len(rows)], number // TURNS
            ids = {name: f"{row['arm']}-r{session}" for name in ("session_id", "unit_id") if row.get(name)}
            texts = {name: f'{row[name]}, "{number}"' for name in _TEXTS if row[name]}
            tokens = {"input_tokens": rng.randrange(100, 9000), "output_tokens": rng.randrange(400)}
            writer.writerow((row | ids | texts | tokens | {"cost": rng.random() / 100}).values())


def time_analysis(folder: Path, options: str) -> tuple[float, float]:
    """Seconds and peak megabytes of the whole command, its start-up included."""
    command = [*_COMMAND, "analyze", "turns.csv", "--json", *options.split()]
    started = time.perf_counter()
    with (folder / "out.json").open("wb") as output, subprocess.Popen(command, cwd=folder, stdout=output) as process:
        _, _, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    analysed = sum(arm["analysed"] for arm in json.loads((folder / "out.json").read_bytes())["arms"].values())
    if analysed != SESSIONS:
        raise SystemExit(f"{analysed:,} sessions were analysed, not {SESSIONS:,}.")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


if __name__ == "__main__":
    main()
