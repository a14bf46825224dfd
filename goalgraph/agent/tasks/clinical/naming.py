"""Which diagnoses a message commits to."""

import re
from collections.abc import Sequence

from goalgraph.agent.tasks.clinical.criteria import Condition
from goalgraph.agent.tasks.language.assertions import affirmed, folded, is_tentative, sentences

_ASSERTION = re.compile(
    r"\b(?:diagnos\w+|conclu\w+|you have|you've got|patient has|suffer\w* from|(?:it|this|that|answer|condition) is"
    r"|it's)\b"
)
_ASKING = re.compile(r"\W*(?:do|does|did|is|are|have|has)\b")
# "Diagnosis:" on one line and the name on the next are one statement.
_LEAD_IN = re.compile(r":[ *]{0,4}[\r\n]+")


def find_diagnoses(message: str, conditions: Sequence[Condition]) -> list[Condition]:
    """The conditions that are asserted, or named alone. A question, a hedge or a denial asserts nothing."""
    spellings = {folded(name): each for each in conditions for name in (each.label, *each.aliases)}
    # The longest first, so that a name inside another is not found twice.
    longest_first = sorted(spellings, key=len, reverse=True)
    name = re.compile("|".join(f"({_pattern(spelling)})" for spelling in longest_first))

    def mark(match: re.Match[str]) -> str:
        return f"@{match.lastindex}@"

    found: list[Condition] = []
    for sentence in sentences(_LEAD_IN.sub(": ", message.replace("@", " "))):
        # Names are masked, since one may itself hold a hedge or a bracket: "Possible NSTEMI".
        masked = name.sub(mark, sentence.replace("@", " "))
        if _commits(masked):
            found += [spellings[longest_first[int(number) - 1]] for number in re.findall(r"@(\d+)@", affirmed(masked))]
    return list(dict.fromkeys(found))


def _pattern(spelling: str) -> str:
    words = r"[\W_]{1,4}".join(re.findall(r"[^\W_]+", spelling))
    return rf"(?<![^\W_]){words}(?![^\W_]|[ -](?:positive|virus))"


def _commits(masked: str) -> bool:
    if is_tentative(masked) or _ASKING.match(masked):
        return False
    names_only = not re.search(r"[^\W\d_]", re.sub(r"\b(?:a|an|and|or)\b", "", masked))
    return names_only or _ASSERTION.search(affirmed(masked)) is not None
