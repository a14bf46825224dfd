"""What an agent writes differently each time without meaning to: the clock, random ids and temporary paths."""

import re
from datetime import UTC, datetime

MASK = "\0"
_SECONDS_A_DAY = 86_400
_VOLATILE = re.compile(
    r"(?<![\w-])(?:"
    r"(?P<date>\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|(?P<epoch>\d{10})(?:\d{3}){0,3}(?:\.\d+)?(?!\d)"
    r"|\d\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|\d+\.\d{6,}"  # a timer, or a random number
    r"|goalgraph-session-\w+|tmp[a-z\d_]{8}\b|(?:127\.0\.0\.1|localhost):\d+"
    r"|(?:call|toolu|msg|resp|fc)_\w{12,}"
    r")"
    r"|(?<![A-Za-z\d])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|0x[\da-f]{8,}|(?=\d*[a-f])[\da-f]{8,})(?![A-Za-z\d])"
)


def masked(text: str, now: float | None) -> str:
    """A date or a count of seconds is the clock only if it is within two days of `now`. Without it, any is."""

    def mask(found: re.Match[str]) -> str:
        if now is None:
            return MASK
        try:
            day = found["date"] and datetime.fromisoformat(found["date"]).replace(tzinfo=UTC).timestamp()
        except ValueError:
            return found[0]
        return MASK if abs(float(day or found["epoch"] or now) - now) < 2 * _SECONDS_A_DAY else found[0]

    return _VOLATILE.sub(mask, text)
