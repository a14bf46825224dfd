"""What makes a condition fit a patient, and how a goal writes that down."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from goalgraph.agent.tasks.language.assertions import folded

# Findings by name: present or absent. One that is not settled yet is left out.
Known = Mapping[str, bool]


@dataclass(frozen=True)
class Condition:
    """A candidate diagnosis: all of `required`, `at_least` of `optional`, and none of `excluded`.

    Attributes:
        closed: Every finding that is not listed is excluded too.
        aliases: Other names that a player may give it.
    """

    label: str
    required: tuple[str, ...] = ()
    at_least: int = 0
    optional: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    closed: bool = False
    aliases: tuple[str, ...] = ()

    @property
    def rule(self) -> str:
        return rule_name(self.label)

    @property
    def findings(self) -> tuple[str, ...]:
        return self.required + self.optional

    def fits(self, known: Known) -> bool:
        """Whether the criteria can still be met."""
        present = {name for name, is_present in known.items() if is_present}
        return (
            all(known.get(name, True) for name in self.required)
            and sum(known.get(name, True) for name in self.optional) >= self.at_least
            and present.isdisjoint(self.excluded)
            and (not self.closed or present.issubset(self.findings))
        )

    def line(self) -> str:
        parts = {"has": self.required, f"{self.at_least or 'some'} of": self.optional, "never": self.excluded}
        listed = [f"{lead} {', '.join(names)}" for lead, names in parts.items() if names]
        return f"- {self.label}: {'; '.join(listed)}{'; nothing else' if self.closed else ''}"


@dataclass(frozen=True)
class Guard:
    """A finding that the patient will not discuss until `needed` of its `signs` are confirmed.

    A patient who has it has that many signs, so with fewer it is known to be absent.
    """

    finding: str
    needed: int
    signs: tuple[str, ...]

    def is_open(self, known: Known) -> bool:
        return sum(known.get(sign, False) for sign in self.signs) >= self.needed

    def is_ruled_out(self, known: Known) -> bool:
        return sum(known.get(sign, True) for sign in self.signs) < self.needed

    def line(self) -> str:
        return f"* {self.finding}: {self.needed} of {', '.join(self.signs)}"


def rule_name(label: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", folded(label)))


def names(listed: str) -> tuple[str, ...]:
    return tuple(listed.split(", ")) if listed else ()


def fitting(conditions: Iterable[Condition], known: Known) -> list[Condition]:
    return [condition for condition in conditions if condition.fits(known)]


def conditions_in(goal: str) -> list[Condition]:
    """The reverse of `Condition.line`."""
    line = r"^- (.+): (?:has ([^;\n]+))?(?:; )?(?:(\d+|some) of ([^;\n]+))?(?:; never ([^;\n]+))?(; nothing else)?$"
    return [
        Condition(label, names(has), int(count) if count.isdigit() else 0, names(some), names(never), bool(closed))
        for label, has, count, some, never, closed in re.findall(line, goal, re.MULTILINE)
    ]


def guards_in(goal: str) -> list[Guard]:
    """The reverse of `Guard.line`."""
    lines = re.findall(r"^\* (.+): (\d+) of (.+)$", goal, re.MULTILINE)
    return [Guard(finding, int(needed), names(signs)) for finding, needed, signs in lines]
