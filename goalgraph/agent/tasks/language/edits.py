"""Sentences as rows of pieces, and the word-level edits between them."""

import re
from collections.abc import Iterator

from goalgraph.agent.tasks.language.sentences import plain

Pieces = tuple[str, ...]


def pieces(sentence: str) -> Pieces:
    """Words in lower case, and each punctuation mark on its own."""
    return tuple(re.findall(r"[^\W_]+(?:'[^\W_]+)*|\S", plain(sentence)))


def written(row: Pieces) -> str:
    return re.sub(r" ([.,?!])", r"\1", " ".join(row)).capitalize()


def distance(source: Pieces, target: Pieces) -> int:
    """The fewest pieces to add, drop or replace (Levenshtein distance)."""
    return _table(source, target)[-1][-1]


def nearer(source: Pieces, target: Pieces) -> Iterator[Pieces]:
    """Every row that is one edit from `source`, and one edit nearer to `target`."""
    heads, tails = _table(source, target), _table(source[::-1], target[::-1])
    for i, row in enumerate(heads):
        for j, head in enumerate(row):
            for dropped, added in ((1, 1), (1, 0), (0, 1)):
                left, right = len(source) - i - dropped, len(target) - j - added
                if left >= 0 and right >= 0 and head + 1 + tails[left][right] == heads[-1][-1]:
                    yield source[:i] + target[j : j + added] + source[i + dropped :]


def _table(source: Pieces, target: Pieces) -> list[list[int]]:
    """The distance between each beginning of one row and each beginning of the other."""
    table = [list(range(len(target) + 1))]
    for piece in source:
        above, row = table[-1], [len(table)]
        for j, wanted in enumerate(target):
            row.append(min(above[j] + (piece != wanted), above[j + 1] + 1, row[j] + 1))
        table.append(row)
    return table
