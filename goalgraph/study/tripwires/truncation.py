"""Tells from a server's own token counts whether it dropped part of a prompt."""

from collections.abc import Sequence

from goalgraph.study.storage.records import PromptSize

_SMALLEST_LIMIT = 256


def find_truncated(sizes: Sequence[PromptSize]) -> set[PromptSize]:
    """The calls to one model that were cut.

    No tokenizer needs fewer tokens than words, so a count well below them shows a deep cut. A shallow one shows
    as a ceiling: several prompts of clearly different lengths, all with exactly the largest count.
    """
    ceiling = max(size.tokens for size in sizes)
    if ceiling < _SMALLEST_LIMIT and all(size.tokens == ceiling for size in sizes):
        return set()  # a server that gives one small figure for everything is not counting
    cut = {size for size in sizes if size.tokens < 0.9 * size.words - 10}
    at_ceiling = {size for size in sizes if size.tokens == ceiling}
    fewest = min(size.words for size in at_ceiling)
    longer = {size for size in at_ceiling if size.words > 1.1 * fewest + 20}
    return cut | longer if len(longer) >= 2 else cut
