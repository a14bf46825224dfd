"""Makes up ids."""

import re
import unicodedata
from collections.abc import Iterable


class Ids:
    """Hands out ids that are not yet taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, wish: str) -> str:
        name, count = wish, 1
        while name in self._taken:
            count += 1
            name = f"{wish}-{count}"
        self._taken.add(name)
        return name


def slug(name: str, fallback: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)).lower()
    return re.sub("[^a-z0-9]+", "-", bare).lstrip("0123456789-").rstrip("-") or fallback
