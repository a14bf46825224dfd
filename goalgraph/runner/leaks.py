"""Finds what should not leave the author's machine: keys, and the paths of its folders."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

from goalgraph._util.environment import SHORTEST_KEY
from goalgraph._util.paths import own_folders

_NAMED_LIKE_A_KEY = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_?\d+)?$", re.IGNORECASE)
# Each pattern begins with plain text, which makes it quick to search for.
_KEY_SHAPES = (
    rb"sk-(?<![\w-]sk-)(?=[\w-]{0,200}?[A-Za-z0-9]{16})(?=[\w-]{0,200}?\d)[\w-]{24,200}",
    rb"hf_(?<!\whf_)[A-Za-z0-9]{34}(?!\w)",
    rb"gsk_(?<!\wgsk_)[A-Za-z0-9]{48,60}",
    rb"xai-(?<!\wxai-)[A-Za-z0-9]{60,100}",
    rb"ghp_(?<!\wghp_)[A-Za-z0-9]{36}(?!\w)",
    rb"AIza(?<![\w+/]AIza)[\w-]{35}(?![\w+/-])",
    rb"AKIA(?<![\w+/]AKIA)[A-Z0-9]{16}(?![\w+/])",
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\\n]{1,4}[A-Za-z0-9+/]{40}",
)
_HOMES = (rb"/home/(?<![\w.-]/home/)[\w.-]+/", rb"/Users/(?<![\w.-]/Users/)[\w.-]+/", rb":\\{1,2}Users\\{1,2}[\w.-]+")
_ESCAPE = re.compile(rb"\\[nrt]")  # in JSON, these would join a key to the line before it
_BASE64 = re.compile(rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{16,}(?:(?<=[A-Za-z0-9+/]{64})\s{1,4}[A-Za-z0-9+/]+)*")


class Leak(NamedTuple):
    """`code` stands for a key without showing it, and is empty for a path."""

    file: str
    line: int
    what: str
    code: str = ""


def find_leaks(members: Mapping[str, Path | bytes], variables: Iterable[str], folders: Iterable[Path]) -> list[Leak]:
    """The first place in each file of each key and each folder.

    Args:
        members: The files, by name.
        variables: Those of the environment that hold keys, besides any that are named like one.
        folders: Those of this machine to look for, besides the home, the working folder and Python's.

    Returns:
        What was found, file by file.
    """
    named = {*variables, *filter(_NAMED_LIKE_A_KEY.search, os.environ), "AWS_BEARER_TOKEN_BEDROCK"}
    values = {name: os.environ.get(name, "").strip() for name in sorted(named)}
    keys = {_written(value): f"the value of {name}" for name, value in values.items() if len(value) >= SHORTEST_KEY}
    keys |= dict.fromkeys(_KEY_SHAPES, "text in the form of a key")
    telling = {each for each in (*folders, *map(Path, own_folders())) if len(each.parts) > 2}
    own = sorted(str(each) for each in telling if telling.isdisjoint(each.parents))
    paths = [re.compile(each) for each in (*(_written(each) + rb"(?![\w.-])" for each in own), *_HOMES)]
    patterns = {re.compile(pattern): what for pattern, what in keys.items()}
    leaks: list[Leak] = []
    for name, content in sorted(members.items()):
        data = content if isinstance(content, bytes) else content.read_bytes()
        leaks += _keys_in(name, data, patterns)
        if found := next(filter(None, (each.search(data) for each in paths)), None):
            leaks.append(Leak(name, _line_of(found), found[0].decode(errors="replace")))
    return leaks


def _keys_in(name: str, data: bytes, patterns: Mapping[re.Pattern[bytes], str]) -> Iterator[Leak]:
    seen, data = set(), _ESCAPE.sub(b"  ", data) if name.endswith((".json", ".jsonl")) else data
    for text, (pattern, what) in product((data, _BASE64.sub(_decoded, data)), patterns.items()):
        for found in pattern.finditer(text):
            if (code := hashlib.sha256(found[0]).hexdigest()[:6]) not in seen:
                seen.add(code)
                yield Leak(name, _line_of(found), what, code)


def _decoded(found: re.Match[bytes]) -> bytes:
    """On as many lines as it was, so that later ones keep their numbers."""
    digits = b"".join(found[0].split())
    decoded = base64.b64decode(digits + b"A" * (-len(digits) % 4))
    return b" " + decoded.replace(b"\n", b" ") + b"\n" * found[0].count(b"\n")


def _written(text: str) -> bytes:
    """A pattern for it, as it is or in JSON."""
    forms = dict.fromkeys([os.fsencode(text), json.dumps(text)[1:-1].encode()])
    return b"(?:" + b"|".join(map(re.escape, forms)) + b")"


def _line_of(found: re.Match[bytes]) -> int:
    return found.string.count(b"\n", 0, found.start()) + 1
