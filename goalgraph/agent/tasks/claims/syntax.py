"""From a stated rule's text to a syntax tree of bounded size."""

import ast
import re
from contextlib import suppress
from itertools import accumulate

MAX_LENGTH = 400
MAX_BRACKETS = 10

_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")
_STRING = re.compile(r""""[^"]*"|'[^']*'""")
# Python's parser prints warnings about "1if", also inside an f-string; and it has slow paths for what no rule needs.
_REFUSED = re.compile(r"""[^a-z0-9_ ()\[\]{}<>=!+\-*/%,."]|[0-9]\.?[a-z]|\b(?:f|fr|rf)\"""")


def parse(text: str) -> ast.expr | None:
    """The tree of one expression, in lower case; or None. Nothing is run."""
    if len(text) > MAX_LENGTH or "\\" in text:
        return None
    source = " ".join(text.translate(_STRAIGHT_QUOTES).lower().split()).strip("` ")
    code = _STRING.sub('""', source)
    if _REFUSED.search(code) or _bracket_depth(code) > MAX_BRACKETS:
        return None
    try:
        return _tree(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _bracket_depth(code: str) -> int:
    return max(accumulate((each in "([{") - (each in ")]}") for each in code), default=0)


def _tree(source: str) -> ast.expr:
    # Some releases of Python 3.11 and 3.12 fail spuriously when two threads parse at once (CPython gh-106905).
    for _ in range(3):
        with suppress(SystemError):
            return ast.parse(source, mode="eval").body
    return ast.parse(source, mode="eval").body
