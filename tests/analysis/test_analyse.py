"""From a table of sessions to verdicts: units, pairs and lost sessions."""

from itertools import product

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.results import Check
from goalgraph_analysis.stats.ranks import mann_whitney_test

AB = {"higher": "a", "lower": "b"}
LOST = "lost"


def table(arms, items=1):
    """A lost session's row holds a value, which must not be used."""
    rows = [
        {"session_id": f"{arm}{n}", "arm": arm, "replicate": n // items, "item_index": n % items}
        | {"finished": value != LOST, "lost": value == LOST, "y": 99 if value == LOST else value}
        for arm, values in arms.items()
        for n, value in enumerate(values)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def run(arms, *hypotheses, items=1, checks=(), **design):
    plan = Design(tuple(arms), hypotheses, **design)
    return analyse(plan, table(arms, items), pd.DataFrame(), outcomes=["y"], ended=True, checks=checks).hypotheses


def test_pairs_are_found_by_block_and_a_lost_session_takes_its_partner():
    base = [100 * n for n in range(8)]
    [result] = run({"a": [n + 1 for n in base[:-1]] + [LOST], "b": base}, SignFlip("y", **AB), items=2)
    assert (result.comparison.pairs, result.comparison.effect, result.comparison.p) == (7, 1, 2 / 2**7)
    assert (result.verdict, result.lower.missing, result.could_be_overturned) == ("supported", 1, True)


@pytest.mark.parametrize(
    ("unit", "values"), [("repeated_items", (0.25, 0.5, 1)), ("chained", (1, 2 / 3, 1 / 3, 1 / 3))]
)
def test_sessions_are_averaged_into_their_unit(unit, values):
    arms = {"a": [1, 1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 1], "b": [0] * 12}
    [result] = run(arms, MannWhitney("y", **AB), items=3, **{unit: True})
    assert result.higher.values == pytest.approx(values)


def test_pairing_needs_one_session_an_arm_in_each_block():
    sessions, plan = table({"a": [1, 0], "b": [0, 0]}), Design(("a", "b"), (McNemar("y", **AB),))
    for broken in (sessions.assign(replicate=0), sessions.drop(columns=["replicate", "item_index"])):
        with pytest.raises(ValueError, match="replicate"):
            analyse(plan, broken, pd.DataFrame(), outcomes=[], ended=True)


@pytest.mark.parametrize(
    ("values", "verdict"),
    [([1.0, 1.1, 0.9] * 4, "equivalent"), ([0] * 40, "inconclusive"), ([False] * 40, "equivalent")],
)
def test_equivalence_knows_a_rate_from_a_count_that_never_varied(values, verdict):
    [result] = run({"a": values, "b": values}, Equivalence("y", arms=("a", "b"), within=0.2))
    assert result.verdict == verdict


def test_an_interaction_has_a_direction_and_needs_all_four_arms_alive():
    arms = {arm: [mean + n / 10 for n in range(5)] for arm, mean in zip("abcd", (9, 3, 2, 1), strict=True)}
    stated = Interaction("y", larger=("a", "b"), smaller=("c", "d"))
    first, second = run(arms, stated, Interaction("y", larger=("c", "d"), smaller=("a", "b")))
    assert (first.comparison.effect, first.verdict, second.verdict) == (pytest.approx(5), "supported", "contradicted")
    assert run(arms, stated, checks=[Check("recall", "d", "", 5, 0, "tripped")])[0].verdict == "invalid"


@pytest.mark.parametrize(
    ("wins", "verdict", "flagged"),
    [(15, "supported", False), (6, "supported", True), (4, "inconclusive", True), (1, "inconclusive", False)],
)
def test_a_verdict_that_losses_could_overturn_is_flagged(wins, verdict, flagged):
    [result] = run({"a": [1] * wins + [0] * (19 - wins) + [LOST], "b": [0] * 19 + [None]}, Fisher("y", **AB))
    assert (result.verdict, result.could_be_overturned) == (verdict, flagged)
    assert result.bounds.effect == pytest.approx(((wins - 1) / 20, (wins + 1) / 20))


def test_losses_can_overturn_another_hypothesis_through_holm():
    arms = {"a": [1] * 5, "b": [0] * 5 + [LOST] * 3, "c": [1] * 4, "d": [0] * 4}
    whole, holed = run(arms, Fisher("y", higher="c", lower="d"), Fisher("y", **AB))
    assert (whole.verdict, whole.bounds.missing, whole.could_be_overturned) == ("supported", 0, True)
    assert holed.bounds.missing == 3


@settings(derandomize=True, deadline=None, max_examples=25)
@given(*[st.lists(st.integers(2, 5), min_size=1, max_size=5)] * 2)
def test_the_bounds_on_a_rank_effect_equal_trying_every_value(first, second):
    [result] = run({"a": [*first, LOST], "b": [*second, None]}, MannWhitney("y", **AB))
    effects = [mann_whitney_test([*first, x], [*second, y]).effect for x, y in product((0, 1, 3, 6, 7), repeat=2)]
    assert result.bounds.effect == pytest.approx((min(effects), max(effects)))


@pytest.mark.parametrize("kind", [Fisher, McNemar])
@settings(derandomize=True, deadline=None, max_examples=12)
@given(wins=st.integers(3, 10), others=st.integers(0, 2))
def test_the_flag_on_rates_equals_trying_every_value(kind, wins, others):
    def result(x, y):
        arms = {"a": [1] * wins + [0] * (10 - wins) + [x, 1], "b": [1] * others + [0] * (11 - others) + [y]}
        return run(arms, kind("y", **AB))[0]

    found = result(LOST, LOST)
    verdicts = {result(x, y).verdict for x, y in product((0, 1), repeat=2)}
    assert found.could_be_overturned == (verdicts != {found.verdict})
