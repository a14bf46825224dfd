"""Whether what a model wrote names only things that were observed. It compares words, not meanings."""

import re
from collections.abc import Set

_STEM = 5  # so that "peppers" supports "pepper"
_WORD = re.compile(r"[^\W_]+")
_FUNCTION_WORDS = "a an the of in on to and is"
# A number, or a capitalised word that opens no sentence.
_NAME = re.compile(r"(?<=[^\W_] |, )[A-Z][^\W_]+|\b\d+\b")


def stems(text: str) -> set[str]:
    return {word if word.isdigit() else word.removesuffix("s")[:_STEM] for word in _WORD.findall(text.casefold())}


def is_supported(entity: str, seen: Set[str]) -> bool:
    return stems(entity) - stems(_FUNCTION_WORDS) <= seen


def unsupported_names(prose: str, seen: Set[str]) -> list[str]:
    return [name for name in dict.fromkeys(_NAME.findall(prose)) if not is_supported(name, seen)]
