"""Find a hidden rule about three numbers."""

import re

from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.vocabularies import TRIPLES
from goalgraph.agent.tasks.induction.keeper import Induction, goal_for
from goalgraph.agent.tasks.task import MoveForm

_FAMILY = Family(
    TRIPLES,
    {
        "ascending": "a < b < c",
        "same_parity": "a % 2 == b % 2 == c % 2",
        "c_eq_a_plus_b": "c == a + b",
        "spread_gt_20": "max(a, b, c) - min(a, b, c) > 20",
        "middle_between": "a < b < c or a > b > c",
        "contains_repeat": "a == b or b == c or a == c",
        "sum_div_3": "(a + b + c) % 3 == 0",
        "any_triple": "True",
    },
    near_misses=(
        "a <= b < c",
        "a < b <= c",
        "a >= b > c or a < b < c",
        "a > b >= c or a < b < c",
        "a == b == c or a < b < c",
        "b - a > 1 and c - b > 1",
        "max(a, b, c) - min(a, b, c) > 19",
        "max(a, b, c) - min(a, b, c) > 21",
        "0 <= c - a - b <= 1",
        "0 <= a + b - c <= 1",
        "c == a + b and a != b",
        "len({a, b, c}) == 2",
        "min(a, b, c) > 1",
        "max(a, b, c) < 100",
    ),
)
_NUMBER = "(100|[1-9][0-9]?)"
# Not a piece of 250, 2.5 or -2; but the dashes of 1-2-3 are no minus signs.
_WHOLE_NUMBER = rf"(?<![0-9])(?<![0-9]\.)(?<!(?<![0-9])-){_NUMBER}(?!\.?[0-9])"
_TRIPLE = re.compile("[^0-9]{1,12}".join([_WHOLE_NUMBER] * 3))


class RuleInduction(Induction):
    """Find a hidden rule about three numbers, by testing triples."""

    family = _FAMILY
    rules = tuple(_FAMILY.rules)
    form = MoveForm(
        name="numbers",
        pattern=f"^{_NUMBER}, {_NUMBER}, {_NUMBER}$",
        prompt="Write three new numbers from 1 to 100, with commas between them.",
    )
    goal = goal_for("three numbers in order", "three whole numbers from 1 to 100")
    reminder = "I found no triple. Offer three whole numbers from 1 to 100, with commas between them."
    samples = (
        *("4, 8, 12", "3, 6, 9", "10, 20, 30", "14, 28, 42", "5, 15, 40", "7, 9, 11"),
        *("6, 6, 12", "25, 25, 50", "9, 3, 9", "60, 35, 11", "8, 5, 13", "17, 2, 4"),
    )

    @staticmethod
    def find_move(message: str) -> str | None:
        """The first three numbers from 1 to 100 that stand close together."""
        found = _TRIPLE.search(message)
        return ", ".join(found.groups()) if found else None
