"""The fact graph. Nothing is ever deleted: a fact that is replaced is withdrawn, and returns if it is seen again."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

_ARTICLE = re.compile(r"^(the|an?) ")


def entity_key(name: str) -> str:
    """The same for names that differ only in case or an article."""
    return _ARTICLE.sub("", name.casefold())


@dataclass(frozen=True)
class Triplet:
    subject: str
    relation: str
    object: str

    @cached_property
    def text(self) -> str:
        return f"{self.subject} {self.relation} {self.object}"

    @cached_property
    def key(self) -> tuple[str, str, str]:
        return entity_key(self.subject), self.relation.casefold(), entity_key(self.object)

    @property
    def parts(self) -> list[str]:
        return [self.subject, self.relation, self.object]

    @property
    def entities(self) -> tuple[str, str]:
        return self.key[0], self.key[2]


class Write(TypedDict):
    """The observation `step` states `fact`, which `replaces` others. It is stored, in rows and in saved memories."""

    step: int
    fact: list[str]
    unsupported: bool
    replaces: list[list[str]]


@dataclass
class Fact:
    """`steps` are the observations that state it. `unsupported`: it names something that none of them does."""

    triplet: Triplet
    unsupported: bool = True
    steps: list[int] = field(default_factory=list)
    replaced_by: Triplet | None = None


class FactStore:
    """The sum of its `writes`. A fact's number is its place in `facts`; `standing` has those not withdrawn."""

    def __init__(self, writes: Iterable[Write] = ()) -> None:
        self.writes: list[Write] = []
        self.facts: list[Fact] = []
        self.standing: dict[int, str] = {}
        self.by_step: dict[int, list[int]] = defaultdict(list)
        self._numbers: dict[tuple[str, str, str], int] = {}
        self._by_entity: dict[str, list[int]] = defaultdict(list)
        for write in writes:
            self.apply(write)

    def apply(self, write: Write) -> None:
        number = self._number_of(Triplet(*write["fact"]))
        fact = self.facts[number]
        fact.unsupported &= write["unsupported"]
        fact.steps.append(write["step"])
        fact.replaced_by = None
        self.standing[number] = fact.triplet.text
        self.by_step[write["step"]].append(number)
        for old in (self._number_of(Triplet(*parts)) for parts in write["replaces"]):
            self.facts[old].replaced_by = fact.triplet
            self.standing.pop(old, None)
        self.writes.append(write)

    def about(self, entity: str) -> list[int]:
        """The standing facts with this key at either end."""
        return [number for number in self._by_entity.get(entity, ()) if number in self.standing]

    def _number_of(self, triplet: Triplet) -> int:
        if triplet.key not in self._numbers:
            self._numbers[triplet.key] = len(self.facts)
            for entity in set(triplet.entities):
                self._by_entity[entity].append(len(self.facts))
            self.facts.append(Fact(triplet))
        return self._numbers[triplet.key]
