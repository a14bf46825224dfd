"""Which tool wrote a file, told by what it holds, and the runs that some files make."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from goalgraph_analysis.tabular.cells import column_key
from goalgraph_analysis.tabular.errors import TableError, reading
from goalgraph_analysis.tabular.json_stream import JsonStream
from goalgraph_analysis.tabular.logs import inspect_ai, lm_eval, tau_bench
from goalgraph_analysis.tabular.logs.run import Run
from goalgraph_analysis.tabular.reader import NOT_TEXT
from goalgraph_analysis.tabular.request import Request

Format = Literal["eval", "inspect", "samples", "results", "trajectories", "table"]
_INSPECT_FILE = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT.*\.json")
_MAX_KEYS = 100


def logs_in(folder: Path) -> list[Path]:
    """Inspect's logs and lm-eval's samples, by the names that the tools give them, in it or a folder below."""
    files = sorted([*folder.glob("*"), *folder.glob("*/*")])
    found = [each for each in files if _INSPECT_FILE.fullmatch(each.name) or lm_eval.SAMPLES_FILE.fullmatch(each.name)]
    if not found:
        raise TableError("It is a folder with no logs of Inspect or lm-eval in it. Name a file.")
    return found


def format_of(path: Path) -> Format:
    with path.open("rb") as file:
        if file.read(4) == b"PK\x03\x04":
            return "eval" if path.suffix.lower() == ".eval" or _has_header(path) else "table"
    keys = _first_keys(path)
    if "arm" in map(column_key, keys):  # someone has made a table of it
        return "table"
    if "eval" in keys:
        return "inspect"
    if "doc_id" in keys and not keys.isdisjoint({"resps", "filtered_resps"}):
        return "samples"
    if {"results", "n-shot"} <= keys:
        return "results"
    return "trajectories" if {"task_id", "reward", "traj"} <= keys else "table"


def _has_header(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError), zipfile.ZipFile(path) as archive:
        return not set(inspect_ai.HEADERS).isdisjoint(archive.namelist())
    return False


def _first_keys(path: Path) -> set[str]:
    """Those of the file's first JSON object, as far as they can be read. `eval` is kept only if it is Inspect's."""
    keys = set()
    with suppress(TableError, UnicodeDecodeError), path.open(encoding="utf-8-sig") as file:
        stream = JsonStream(file)
        alone = stream.peek() == "{"
        next(stream.records(), None)
        for key in islice(stream.members(), _MAX_KEYS):
            if key == "eval" and alone and stream.peek() == "{":
                if len(stream.pick(("task", "model"))) == 2:
                    return {"eval"}
                continue
            keys.add(key)
            stream.skip()
    return keys - {"eval"}


def read_runs(formats: dict[Path, Format], request: Request) -> list[Run]:
    """A run a file, but that lm-eval writes a file for each task of a run."""
    groups: dict[Path, tuple[Format, list[Path]]] = {}
    for path, kind in formats.items():
        with reading(path):
            for each in lm_eval.samples_beside(path) if kind == "results" else [path]:
                key = lm_eval.run_of(each) if kind in ("results", "samples") else each
                groups.setdefault(key, (kind, []))[1].append(each)
    return [_read(kind, list(dict.fromkeys(paths)), request) for kind, paths in groups.values()]


def _read(kind: Format, paths: Sequence[Path], request: Request) -> Run:
    wanted = request.columns
    with reading(paths[0]), _as_written():
        if kind == "eval":
            return inspect_ai.read_eval(paths[0], wanted)
        if kind == "inspect":
            return inspect_ai.read_json(paths[0], wanted)
        if kind == "trajectories":
            return tau_bench.read_trajectories(paths[0], wanted)
        return lm_eval.read_samples(lm_eval.files_meeting(paths, request.conditions), wanted)


@contextmanager
def _as_written() -> Iterator[None]:
    """The readers take each part of a log to have the type that its tool gives it."""
    try:
        yield
    except TableError:
        raise
    except UnicodeDecodeError:
        raise TableError(NOT_TEXT) from None
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise TableError(
            f"It begins as a log, but is not laid out as its tool writes one ({error!r:.80}). Use the tool's own file."
        ) from None
