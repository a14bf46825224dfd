"""Whether one arm's replies are longer than another's, as they are when a model is told to think more."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, log1p, sqrt
from statistics import fmean, stdev

from goalgraph.store.calls import Call

_LEAST_RATIO = log(1.25)  # arms that surely differ by less are level
_LEAST_RATIO_UNSEEN = log(1.5)  # where no reasoning shows, only a plain lead speaks for the server
_LEAST_SPREAD = 0.05  # so that a few counts which happen to be equal prove nothing
_SURE, _CLEAR, _LIKELY = 0.001, 0.01, 0.05
_SURE_EARLY = 0.0001  # a run is looked at several times, and cannot go on once it is stopped


@dataclass(frozen=True)
class Lengths:
    """From paired t tests of the logs of output tokens a call, and of reasoning tokens where there are any.

    Attributes:
        p: That of the measure which best shows a difference.
        p_level: That of the measure which least shows them to be level.
        p_slight: The same, for a lead of under a half.
    """

    p: float
    p_level: float
    p_slight: float

    @property
    def surely_differ(self) -> bool:
        return self.p < _SURE

    @property
    def likely_alike(self) -> bool:
        return self.p >= _LIKELY > self.p_slight

    def are_level(self, *, ended: bool) -> bool:
        return self.p >= _CLEAR and self.p_level < (_CLEAR if ended else _SURE_EARLY)


def compare_lengths(blocks: Sequence[tuple[list[Call], list[Call]]], *, is_ordered: bool) -> Lengths:
    """Each block has two arms' calls. If they are ordered, only a lead of the first counts as a difference."""
    from scipy.special import stdtr

    if len(blocks) < 2:
        return Lengths(1.0, 1.0, 1.0)
    has_thinking = any(call.thinking for block in blocks for calls in block for call in calls)
    tests = []
    for measure in ["output_tokens", *["thinking"] * has_thinking]:
        logs = ([log1p(fmean([getattr(call, measure) for call in calls])) for calls in block] for block in blocks)
        leads = [first - second for first, second in logs]
        lead = fmean(leads) if is_ordered else abs(fmean(leads))
        error, freedom = max(stdev(leads), _LEAST_SPREAD) / sqrt(len(leads)), len(leads) - 1
        p = float(stdtr(freedom, -lead / error)) * (1 if is_ordered else 2)
        under = (float(stdtr(freedom, (lead - ratio) / error)) for ratio in (_LEAST_RATIO, _LEAST_RATIO_UNSEEN))
        tests.append((p, *under))
    differ, level, slight = zip(*tests, strict=True)
    return Lengths(min(differ), max(level), max(slight))
