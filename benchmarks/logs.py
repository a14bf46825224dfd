"""Times `goalgraph analyze` on 1 GB of each kind of log, and measures its peak memory. The target is under 1 GB.

python benchmarks/logs.py [KIND...]

Each file is made in a temporary folder, checked for the right answer, and deleted.
"""

import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

SIZE = 1_000_000_000
_HEADER = {"version": 2, "status": "success", "eval": {"task": "quiz", "model": "lab/one", "config": {"epochs": 1}}}
_WORDS = [random.Random(number).randbytes(3).hex() for number in range(50_000)]

Record = Callable[[int], dict[str, Any]]


def prose(characters: int) -> str:
    """With a character that makes Python store the whole text at four bytes each."""
    return " ".join(random.Random(characters).choices(_WORDS, k=characters // 7)) + ' "😀"'


def inspect_samples(events: int) -> Record:
    steps = [{"event": "model", "output": {"text": prose(300 + step % 999), "usage": [1, 2]}} for step in range(events)]
    return lambda number: {
        **{"id": number, "epoch": 1, "input": f"Question {number}", "target": "A", "events": steps},
        "scores": {"score": {"value": "IC"[number % 2]}},
    }


def lm_eval_samples() -> Record:
    text = prose(900)
    return lambda number: {
        **{"doc_id": number, "doc": {"question": f"{number} {text}"}, "target": "A", "resps": [["A"]]},
        **{"filter": "none", "metrics": ["score"], "doc_hash": f"{number:064}", "score": number % 2},
    }


def array_rows() -> Record:
    text = prose(2_000)
    return lambda number: {"arm": "a", "question": f"{number} {text}", "reply": text, "score": number % 2}


def until_full(file: BinaryIO, record: Record) -> Iterator[tuple[int, bytes]]:
    """An even number of them, so that their mean is a half."""
    number = 0
    while file.tell() < SIZE or number % 2:
        yield number, json.dumps(record(number), ensure_ascii=False).encode()
        number += 1


def write_text(file: BinaryIO, record: Record, opening: str, between: bytes, closing: bytes) -> None:
    file.write(opening.encode())
    for number, text in until_full(file, record):
        file.write(between * bool(number) + text)
    file.write(closing)


def write_eval(file: BinaryIO, record: Record) -> None:
    """By hand, since zipfile writes Zstandard only from Python 3.14."""
    directory = []

    def add(name: bytes, text: bytes) -> None:
        packed = zstandard.compress(text, 1)
        fields = struct.pack("<5H3I2H", 63, 0, 93, 0, 33, zlib.crc32(text), len(packed), len(text), len(name), 0)
        directory.append(b"PK\x01\x02?\x00" + fields + struct.pack("<3H2I", 0, 0, 0, 0, file.tell()) + name)
        file.write(b"PK\x03\x04" + fields + name + packed)

    for number, text in until_full(file, record):
        add(f"samples/{number}_epoch_1.json".encode(), text)
    add(b"header.json", json.dumps(_HEADER).encode())
    start, size = file.tell(), file.write(b"".join(directory))
    file.write(b"PK\x05\x06" + struct.pack("<4H2IH", 0, 0, len(directory), len(directory), size, start, 0))


def write_inspect_json(file: BinaryIO, events: int) -> None:
    write_text(file, inspect_samples(events), json.dumps(_HEADER)[:-1] + ', "samples": [', b",", b"]}")


KINDS: dict[str, Callable[[BinaryIO], None]] = {
    "inspect.json": lambda file: write_inspect_json(file, 30),
    "two-samples.json": lambda file: write_inspect_json(file, 580_000),
    "inspect.eval": lambda file: write_eval(file, inspect_samples(120)),
    "lm-eval.jsonl": lambda file: write_text(file, lm_eval_samples(), "", b"\n", b"\n"),
    "array.json": lambda file: write_text(file, array_rows(), "[", b",", b"]"),
}


def measure(path: Path) -> str:
    command, output = [sys.executable, "-m", "goalgraph", "analyze", str(path), "--json"], path.with_name("out.json")
    started = time.perf_counter()
    with output.open("wb") as file, subprocess.Popen(command, stdout=file) as process:
        _, _, usage = os.wait4(process.pid, 0)
    seconds, found = time.perf_counter() - started, json.loads(output.read_bytes())
    if list(found["means"]["score"].values()) != [0.5]:
        raise SystemExit(f"{path.name} gave {found['means']}, not a mean of 0.5.")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    (arm,) = found["arms"].values()
    return (
        f"{path.name}: {path.stat().st_size / 1e6:,.0f} MB, {arm['analysed']:,} samples, {seconds:.0f} s "
        f"({usage.ru_utime + usage.ru_stime:.0f} s of CPU), {peak:.0f} MB at the peak"
    )


def main(words: list[str]) -> None:
    if words[:1] == ["--write"]:
        with Path(words[1]).open("wb") as file:
            return KINDS[Path(words[1]).name](file)
    for kind in words or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak starts from its parent's.
            subprocess.run([sys.executable, __file__, "--write", Path(folder) / kind], check=True)
            print(measure(Path(folder) / kind), flush=True)
    return None


if __name__ == "__main__":
    main(sys.argv[1:])
