"""Reads the JSON files that a task is given."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_SPACE = re.compile(r"\s*")


def json_values(path: Path) -> list[Any]:
    """Each value in the file: one for JSON, one a line for JSON Lines. Raises ValueError if it cannot be read."""
    try:
        data = path.read_bytes()
        if data.startswith(b"PAR1"):
            raise ValueError(f"{path} is a Parquet file. Name the JSON or JSON Lines that its authors publish.")
        return list(_values(data.decode("utf-8-sig")))
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Unpack it, or save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply to read.") from None


def _values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        value, end = decoder.raw_decode(text, space.end())
        yield value
