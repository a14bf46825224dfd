"""The clinic game, with conditions and findings measured from the DDXPlus corpus (CC BY 4.0)."""

import json
import re
from functools import lru_cache
from pathlib import Path
from random import Random

from goalgraph.agent.tasks.cache import sha256
from goalgraph.agent.tasks.clinical.consultation import Casebook, Consultation
from goalgraph.agent.tasks.clinical.criteria import Condition, Guard, rule_name
from goalgraph.agent.tasks.clinical.ddx_table import SIGNS_NEEDED, CaseTable, table_json
from goalgraph.agent.tasks.clinical.ddx_topics import topics_for
from goalgraph.agent.tasks.task import Setup

_ADVICE = "A patient has only some of a condition's findings, so only a yes rules conditions out."
_ALIASES = {
    "influenza": ("flu",),
    "pancreatic_neoplasm": ("pancreatic cancer",),
    "scombroid_food_poisoning": ("scombroid",),
    "tuberculosis": ("TB",),
    "urti": ("upper respiratory tract infection", "upper respiratory infection", "common cold"),
}


class DdxClinic(Consultation):
    """Tell initial HIV infection from its nearest rivals in the DDXPlus corpus, which task_data names."""

    rules = ()  # they depend on the corpus: see `rules_in`

    def __init__(self, setup: Setup) -> None:
        book, self._shares = _casebook(table_json(setup.data))
        super().__init__(setup, book)

    @classmethod
    def rules_in(cls, data: Path | None) -> tuple[str, ...]:
        book, _ = _casebook(table_json(data))
        return tuple(condition.rule for condition in book.conditions)

    @classmethod
    def data_digest(cls, data: Path) -> str:
        """The SHA-256 of the case table. It does not depend on where the files are or how they were saved."""
        return sha256(table_json(data))

    def _draw_findings(self, rng: Random) -> frozenset[str]:
        """Each typical finding at its measured rate, then whatever more it takes to make the case solvable."""
        typical = self._truth.optional
        shares = self._shares[self._truth.label]
        findings = {name for name, share in zip(typical, shares, strict=True) if rng.random() < share}
        for guard in self._book.guards:
            signs = [sign for sign in guard.signs if sign in typical]
            if len(signs) < guard.needed:
                findings.discard(guard.finding)
            elif guard.finding in findings and len(findings.intersection(signs)) < guard.needed:
                findings.update(rng.sample(signs, guard.needed))
        for rival in self._book.conditions:
            telling = [name for name in typical if name not in rival.optional and name not in self._guarded]
            if rival != self._truth and findings.isdisjoint(telling):
                findings.add(rng.choice(telling))
        return frozenset(findings)


@lru_cache(maxsize=8)
def _casebook(text: str) -> tuple[Casebook, dict[str, tuple[float, ...]]]:
    """The casebook of a case table, and how common each condition's findings are, in their order."""
    table = CaseTable(**json.loads(text))
    topics = topics_for(table.questions, table.history)
    conditions = tuple(
        Condition(label, optional=tuple(topics[code].name for code in profile), closed=True, aliases=_aliases(label))
        for label, profile in table.profiles.items()
    )
    guards = tuple(
        Guard(topics[code].name, SIGNS_NEEDED, tuple(topics[sign].name for sign in signs))
        for code, signs in table.signs.items()
    )
    shares = {label: tuple(profile.values()) for label, profile in table.profiles.items()}
    return Casebook(tuple(topics.values()), conditions, guards, _ADVICE), shares


def _aliases(label: str) -> tuple[str, ...]:
    """A label also goes by its first part: "HIV (initial infection)" by "HIV"."""
    return (re.split(r" [(/]", label)[0], *_ALIASES.get(rule_name(label), ()))
