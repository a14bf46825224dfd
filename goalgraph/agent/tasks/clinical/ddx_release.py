"""Reads the files of the DDXPlus release. Every fault is a ValueError that says what to do."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from goalgraph.agent.tasks.clinical.criteria import rule_name
from goalgraph.agent.tasks.clinical.ddx_topics import key_words

_CONDITIONS, _EVIDENCES = "release_conditions.json", "release_evidences.json"
_PATIENTS = re.compile(r"(release_(?:train|validate|test)_patients(?:_\d+)?)(?:\.csv)?(?:\.zip)?", re.IGNORECASE)
_FIX = (
    f"Set task_data to a folder that holds {_CONDITIONS}, {_EVIDENCES} and at least one patient file, such as "
    "release_train_patients.zip, from the English release of DDXPlus (figshare article 22687585)."
)
_COLUMNS = ("PATHOLOGY", "EVIDENCES")
_HEADER_WITHIN = 20


@dataclass(frozen=True)
class Release:
    conditions: Path
    evidences: Path
    patients: tuple[Path, ...]


@dataclass(frozen=True)
class Evidence:
    """One question of the release.

    Attributes:
        finding: The code that it counts under, or "" for a follow-up such as where a pain is.
        absent: The value that means no.
    """

    question: str
    finding: str
    absent: str
    is_history: bool


def find_release(folder: Path | None) -> Release:
    if folder is None:
        raise ValueError(f"ddx_clinic needs the DDXPlus files, and task_data is not set. {_FIX}")
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. {_FIX}")
    for name in (_CONDITIONS, _EVIDENCES):
        if not (folder / name).is_file():
            raise ValueError(f"{folder} has no {name}. {_FIX}")
    # An archive may lie beside its contents, or be unpacked into a folder of its own name. Each counts once.
    splits: dict[str, Path] = {}
    for path in sorted([*folder.glob("*"), *folder.glob("release_*/*")]):
        if path.is_file() and (match := _PATIENTS.fullmatch(path.name)):
            splits.setdefault(match[1].lower(), path)
    if not splits:
        raise ValueError(f"{folder} has no patient file. {_FIX}")
    return Release(folder / _CONDITIONS, folder / _EVIDENCES, tuple(splits.values()))


def read_conditions(path: Path) -> dict[str, str]:
    """The English name of each condition, by the rule name of its key."""
    entries = _entries(path, "cond-name-eng")
    return {rule_name(key): entry["cond-name-eng"].strip() for key, entry in entries.items()}


def read_evidences(path: Path) -> dict[str, Evidence]:
    evidences = {}
    first_to_ask: dict[frozenset[str], str] = {}
    for code, entry in sorted(_entries(path, "question_en", "data_type", "code_question").items()):
        question = " ".join(entry["question_en"].split())
        stands_alone = entry["data_type"] == "B" or entry["code_question"] == code
        words = key_words(question)
        finding = first_to_ask.setdefault(words, code) if stands_alone and words else ""
        evidences[code] = Evidence(question, finding, str(entry.get("default_value")), bool(entry.get("is_antecedent")))
    return evidences


def read_patients(
    path: Path, conditions: Mapping[str, str], evidences: Mapping[str, Evidence]
) -> Iterator[tuple[str, set[str]]]:
    """Each patient's condition and findings, one row at a time."""
    # The same few hundred cells fill a million rows.
    condition_of = lru_cache(4096)(partial(_condition, conditions))
    finding_of = lru_cache(4096)(partial(_finding, evidences))
    for line, pathology, listed in _rows(path):
        try:
            if not (listed.startswith("[") and listed.endswith("]")):
                raise ValueError(f"EVIDENCES is {listed[:40]!r}, not a whole list such as ['E_91', 'E_97']")
            findings = set(map(finding_of, listed[1:-1].split(",")))
            findings.discard("")
            yield condition_of(pathology), findings
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}. Use unedited files from one release.") from None


def _condition(conditions: Mapping[str, str], pathology: str) -> str:
    if rule_name(pathology) not in conditions:
        raise ValueError(f"the PATHOLOGY {pathology[:40]!r} is not in {_CONDITIONS}")
    return conditions[rule_name(pathology)]


def _finding(evidences: Mapping[str, Evidence], item: str) -> str:
    code, _, value = item.strip().strip("'\"").partition("_@_")
    if not code:
        return ""
    if code not in evidences:
        raise ValueError(f"the evidence {code[:40]!r} is not in {_EVIDENCES}")
    return "" if value == evidences[code].absent else evidences[code].finding


def _entries(path: Path, *texts: str) -> dict[str, dict[str, Any]]:
    try:
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read as JSON ({error}). Download it again.") from None
    if not isinstance(entries, dict) or not entries:
        raise ValueError(f"{path} is not a JSON object of named entries. {_FIX}")
    for key, entry in entries.items():
        for field in texts:
            if not isinstance(entry, dict) or not isinstance(entry.get(field), str):
                raise ValueError(f"{path}: the entry {key!r} has no {field}. {_FIX}")
    return entries


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, PATHOLOGY and EVIDENCES of each row that is not blank."""
    import pandas as pd

    try:
        with ExitStack() as files:
            text = files.enter_context(io.TextIOWrapper(_open(path, files), encoding="utf-8-sig"))
            skipped, delimiter, names = _header(path, text)
            pathology, evidences = map(names.index, _COLUMNS)
            chunks = pd.read_csv(
                text,
                sep=delimiter,
                names=range(len(names) + 1),  # a separator may end each row
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=500,
            )
            for line, row in enumerate((row for chunk in chunks for row in chunk.to_numpy().tolist()), skipped + 1):
                if row[evidences]:
                    yield line, row[pathology], row[evidences].strip()
                elif any(map(str.strip, row)):
                    raise ValueError(
                        f"{path}, line {line}: the row has no EVIDENCES. Remove it, or download the file again."
                    )
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or download it again.") from None
    except (OSError, EOFError, pd.errors.ParserError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise ValueError(f"{path} cannot be read ({error}). Download it again.") from None


def _open(path: Path, files: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    archive = files.enter_context(zipfile.ZipFile(path))
    # macOS adds hidden files to the archives that it makes.
    members = [
        each for each in archive.infolist() if not each.is_dir() and not Path(each.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise ValueError(f"{path} holds {len(members)} files, not one table of patients. Unzip it into the folder.")
    return archive.open(members[0])


def _header(path: Path, text: IO[str]) -> tuple[int, str, list[str]]:
    """Read past any title to the header. Gives the lines read, the delimiter and the columns' names."""
    for number, line in enumerate(islice(text, _HEADER_WITHIN), 1):
        for delimiter in ",;\t|":
            cells = [cell.strip().strip('"').strip().upper() for cell in line.split(delimiter)]
            if set(_COLUMNS) <= set(cells):
                return number, delimiter, cells
    raise ValueError(
        f"{path} has no header row with the columns {' and '.join(_COLUMNS)}. Restore the release's header."
    )
