"""Tells from a server's own token counts whether it dropped part of a prompt."""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt
from statistics import fmean, linear_regression, pstdev

from goalgraph.store.calls import PromptSize

_SMALLEST_LIMIT = 256
_FEWEST_FOR_A_LINE = 6


def find_truncated(sessions: Sequence[Sequence[PromptSize]]) -> set[PromptSize]:
    """The calls to one model that were cut, given each session's in order."""
    sizes = [size for session in sessions for size in session]
    ceiling = max(size.tokens for size in sizes)
    if ceiling < _SMALLEST_LIMIT and all(size.tokens == ceiling for size in sizes):
        return set()  # a server that gives one small figure for everything is not counting
    # No tokenizer needs fewer tokens than words. That holds for a prompt, and for what is added to one.
    deep = {size for size in sizes if size.tokens < 0.9 * size.words - 10}
    stunted = {
        size
        for session in sessions
        for last, size in pairwise(session)
        if size.least_growth is not None and size.tokens - last.tokens < size.least_growth
    }
    return deep | stunted | _at_one_count(sizes, ceiling) | _on_a_plateau(sizes, ceiling)


def _at_one_count(sizes: Sequence[PromptSize], ceiling: int) -> set[PromptSize]:
    """A server that cuts by the token gives prompts of clearly different lengths exactly the largest count."""
    at_ceiling = {size for size in sizes if size.tokens == ceiling}
    fewest = min(size.words for size in at_ceiling)
    longer = {size for size in at_ceiling if size.words > 1.1 * fewest + 20}
    return longer if len(longer) >= 2 else set()


def _on_a_plateau(sizes: Sequence[PromptSize], ceiling: int) -> set[PromptSize]:
    """One that drops whole messages gives counts that rise with the text sent, and then stay a little under its limit.

    The knee is the shortest prompt that comes near the largest count. Past it, the counts must surely rise at under
    half of the rate that it and those before it show, by words and by characters alike.
    """
    talks = sorted({size for size in sizes if size.messages > 2 and size.is_all_text}, key=lambda size: size.characters)
    knee = next((size for size in talks if size.tokens >= 0.9 * ceiling), None)
    if knee is None or ceiling < _SMALLEST_LIMIT:
        return set()
    past = [size for size in talks if size.characters > 1.05 * knee.characters]
    # Longer prompts of a leaner kind of text fall far short of the largest count; those that were cut do not.
    if len(past) < _FEWEST_FOR_A_LINE or min(size.tokens for size in past) < 0.6 * ceiling:
        return set()
    tokens = [size.tokens for size in past]
    for lengths, at_knee in (([s.characters for s in past], knee.characters), ([s.words for s in past], knee.words)):
        if max(lengths) < 1.2 * at_knee or _steepest_slope(lengths, tokens) > 0.5 * knee.tokens / max(at_knee, 1):
            return set()
    return set(past)


def _steepest_slope(lengths: Sequence[int], tokens: Sequence[int]) -> float:
    """The slope of a straight line through them, plus four standard errors."""
    if not (spread := pstdev(lengths)):
        return float("inf")
    slope, intercept = linear_regression(lengths, tokens)
    squares = fmean((count - intercept - slope * length) ** 2 for length, count in zip(lengths, tokens, strict=True))
    return slope + 4 * sqrt(squares / (len(lengths) - 2)) / spread
