"""Times ddx_clinic on a corpus of full size: the first build, a cached start, and one game.

    python benchmarks/ddxplus.py FOLDER [--rows N]

FOLDER holds the DDXPlus JSON files and one or more patient files as CSV. Their rows are repeated up to N, in a
temporary folder. Needs Linux or macOS, to read the peak memory.
"""

import argparse
import os
import resource
import shutil
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random

from goalgraph.agent.tasks.clinical.ddx_clinic import DdxClinic
from goalgraph.agent.tasks.task import Setup

_GAMES = 200


def enlarge(samples: Path, folder: Path, rows: int) -> None:
    """Write a zipped patient file, as the release ships it."""
    for name in ("release_conditions.json", "release_evidences.json"):
        shutil.copyfile(samples / name, folder / name)
    tables = [path.read_bytes().splitlines() for path in sorted(samples.glob("release_*_patients*.csv"))]
    if not tables:
        sys.exit(f"{samples} has no patient file that ends in .csv.")
    with (
        zipfile.ZipFile(folder / "release_train_patients.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("release_train_patients", "w", force_zip64=True) as file,
    ):
        file.write(tables[0][0] + b"\n")
        file.writelines(islice(cycle([row + b"\n" for table in tables for row in table[1:]]), rows))


def start_and_play(folder: Path) -> tuple[float, float, float]:
    """Seconds to read the rules, seconds to make each later game, and the process's peak memory in MB."""
    began = time.perf_counter()
    rules = DdxClinic.rules_in(folder)
    ready = time.perf_counter()
    for seed in range(_GAMES):
        DdxClinic(Setup(rules[seed % len(rules)], Random(seed), data=folder))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return ready - began, (time.perf_counter() - ready) / _GAMES, peak


def main() -> None:
    parser = argparse.ArgumentParser(description="Time ddx_clinic on a corpus of full size.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_300_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        enlarge(arguments.folder, Path(scratch), arguments.rows)
        print(f"{arguments.rows:,} patients")
        for label in ("first build", "from the cache"):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
                start, game, peak = fresh_process.submit(start_and_play, Path(scratch)).result()
            print(f"{label}: {start:.3f} s, then {game * 1000:.2f} ms a game; peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main()
