"""From a table of sessions to verdicts: units, pairs and lost sessions."""

from dataclasses import replace
from itertools import product
from math import inf

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph_analysis import Difference, Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.results import Check, Doubt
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


def run(arms, *hypotheses, items=1, checks=(), doubts=(), keys=None, **design):
    """`keys` gives sessions their copy keys, by id."""
    plan, sessions = Design(tuple(arms), hypotheses, **design), table(arms, items)
    if keys:
        sessions["copy_key"] = sessions["session_id"].map(keys.get)
    found = analyse(plan, sessions, pd.DataFrame(), outcomes=["y"], ended=True, checks=checks, doubts=doubts)
    assert (found.status == "invalid") == bool(checks or any(each.verdict == "invalid" for each in found.hypotheses))
    return found.hypotheses


def ids(arm, *places):
    return [f"{arm}{n}" for n in range(*places)]


def test_pairs_are_found_by_block_and_a_lost_session_takes_its_partner():
    base = [100 * n for n in range(8)]
    [result] = run({"a": [n + 1 for n in base[:-1]] + [LOST], "b": base}, SignFlip("y", **AB), items=2)
    assert (result.comparison.pairs, result.comparison.effect, result.comparison.p) == (7, 1, 2 / 2**7)
    assert (result.verdict, result.lower.missing, result.could_be_overturned) == ("inconclusive", 1, True)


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
    [([1.0, 1.1, 0.9] * 10, "equivalent"), ([0] * 40, "inconclusive"), ([False] * 40, "equivalent")],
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
    [(15, "supported", False), (6, "inconclusive", True), (4, "inconclusive", True), (1, "inconclusive", False)],
)
def test_a_verdict_that_losses_could_overturn_is_inconclusive(wins, verdict, flagged):
    [result] = run({"a": [1] * wins + [0] * (19 - wins) + [LOST], "b": [0] * 19 + [None]}, Fisher("y", **AB))
    assert (result.verdict, result.could_be_overturned) == (verdict, flagged)
    counts = "(a: 1 lost, of 20; b: 1 with no value, of 20). An outcome that exists only after success needs a value"
    assert [counts in reason for reason in result.reasons] == [True] * flagged
    assert ("could hide" in str(result.reasons)) == (wins == 4)
    assert result.bounds.effect == pytest.approx(((wins - 1) / 20, (wins + 1) / 20))


def test_losses_can_overturn_another_hypothesis_through_holm():
    arms = {"a": [1] * 5, "b": [0] * 5 + [LOST] * 3, "c": [1] * 4, "d": [0] * 4}
    whole, holed = run(arms, Fisher("y", higher="c", lower="d"), Fisher("y", **AB))
    assert (whole.verdict, whole.bounds.missing, whole.could_be_overturned) == ("inconclusive", 0, True)
    assert "through Holm" in whole.reasons[0]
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
    assert found.could_be_overturned == (len(verdicts) > 1)
    assert found.verdict == (verdicts.pop() if len(verdicts) == 1 else "inconclusive")


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.lists(st.integers(3, 7), min_size=12, max_size=12), st.sampled_from(["equivalence", "interaction", "flip"]))
def test_no_filling_of_a_known_range_gives_a_test_of_means_a_larger_p(values, kind):
    hypothesis = {
        "equivalence": Equivalence("y", arms=("a", "b"), within=4),
        "interaction": Interaction("y", larger=("a", "b"), smaller=("c", "d")),
        "flip": SignFlip("y", **AB),
    }[kind]
    lift = 0 if kind == "equivalence" else 3

    def result(x, y, z):
        arms = {"a": [each + lift for each in values] + [x, y], "b": [*values[::-1], z, 5], "c": values, "d": values}
        return run(arms, hypothesis, ranges={"y": (0, 10)})[0]

    bounds = result(LOST, None, LOST).bounds
    assert bounds.filled_with == (0, 10)
    assert max(result(*each).p_adjusted for each in product((0, 10), repeat=3)) <= bounds.p_adjusted.high + 1e-12


SOLVED = Fisher("y", **AB)


@pytest.mark.parametrize("exploratory", [False, True])
@pytest.mark.parametrize(
    ("wins", "doubted", "widespread", "verdict"),
    [
        (28, 2, False, "supported"),
        (28, 15, False, "invalid"),
        (15, 15, False, "inconclusive"),
        (15, 15, True, "invalid"),
        (15, 1, True, "inconclusive"),
    ],
)
def test_doubted_sessions_spoil_only_what_they_could_account_for(wins, doubted, widespread, verdict, exploratory):
    arms = {"a": [1] * wins + [0] * (30 - wins), "b": [0] * 15 + [1] * 15}
    doubt = Doubt("cut_off", SOLVED, frozenset(ids("b", doubted)), "Raise max_tokens.", widespread)
    [result] = run(arms, SOLVED, doubts=[doubt], exploratory=exploratory)
    spoilt = verdict == "invalid"
    assert result.verdict == ("exploratory" if exploratory and not spoilt else verdict)
    assert (result.spoilt_by, result.reasons) == (("cut_off",) * spoilt, ("Raise max_tokens.",) * spoilt)
    assert result.comparison == run(arms, SOLVED)[0].comparison


def test_a_doubted_session_with_no_value_is_only_a_gap():
    doubt = Doubt("cut_off", SOLVED, frozenset(ids("b", 10)), "Raise max_tokens.", widespread=True)
    [result] = run({"a": [1] * 12 + [0] * 8, "b": [None] * 10 + [0] * 10}, SOLVED, doubts=[doubt])
    assert (result.verdict, result.spoilt_by) == ("inconclusive", ())


def test_a_doubt_or_a_check_spoils_only_the_hypotheses_that_it_names():
    arms = {"a": [1] * 8, "b": [0] * 8, "c": [1] * 4, "d": [0] * 4}
    other, ranked = Fisher("y", higher="c", lower="d"), MannWhitney("y", **AB)
    doubt = Doubt("cut_off", SOLVED, frozenset(ids("b", 8)), "Raise max_tokens.")
    assert [each.verdict for each in run(arms, SOLVED, other, doubts=[doubt])] == ["invalid", "supported"]
    check = Check("judge", "b", "", 8, 0, "tripped", spoils=(SOLVED,))
    for spoils, verdicts in [((SOLVED,), "is"), ((), "ss"), (None, "ii")]:
        results = run(arms, SOLVED, ranked, checks=[replace(check, spoils=spoils)])
        assert "".join(each.verdict[0] for each in results) == verdicts


@pytest.mark.parametrize("kind", [Fisher, McNemar, MannWhitney, SignFlip])
def test_copies_count_once(kind):
    arms = {"a": [1] * 30, "b": [0] * 30}
    [copied] = run(arms, kind("y", **AB), keys=dict.fromkeys(ids("a", 30) + ids("b", 30), "same"))
    assert (copied.verdict, copied.higher.values, copied.lower.values) == ("inconclusive", (1,), (0,))
    assert copied.reasons[0] == "In a, 30 sessions are copies and count as 1."
    [sampled] = run(arms, kind("y", **AB), keys={each: each for each in ids("a", 30)})
    assert (sampled.verdict, len(sampled.higher.values), sampled.reasons) == ("supported", 30, ())


def test_copies_join_items_within_an_arm_and_pairs_across_arms():
    arms, keys = {"a": [1, 2, 3, 4] * 2, "b": [5, 6, 7, 8] * 2}, {"a0": "x", "a5": "x", "b1": "x", "b2": "x"}
    ranked, paired = run(arms, MannWhitney("y", **AB), SignFlip("y", **AB), items=4, keys=keys, repeated_items=True)
    assert (ranked.higher.values, ranked.lower.values) == ((1.5, 3, 4), (5, 6.5, 8))
    assert (paired.higher.values, paired.lower.values) == ((2, 4), (6, 8))


@pytest.mark.parametrize(("kind", "decider"), [(Fisher, "brunner_munzel"), (McNemar, "sign_flip")])
def test_counts_on_averaged_units_are_decided_by_their_rates(kind, decider):
    [whole] = run({"a": [1] * 24, "b": [0] * 24}, kind("y", **AB), items=8, repeated_items=True)
    assert (whole.decided_by, whole.verdict, len(whole.higher.values)) == (kind.test, "supported", 8)
    [mixed] = run({"a": [1] * 23 + [0], "b": [0] * 24}, kind("y", **AB), items=8, repeated_items=True)
    assert (mixed.decided_by, mixed.verdict, mixed.higher.rate) == (decider, "supported", False)
    assert "cannot count" in mixed.comparison.note
    [holed] = run({"a": [1] * 23 + [LOST], "b": [0] * 24}, kind("y", **AB), items=8, repeated_items=True)
    assert (holed.verdict, holed.bounds.effect.high) == ("supported", 1)


def test_infinity_is_ranked_highest_and_refused_by_a_test_of_means():
    arms = {"a": [inf] * 8 + [1, 2, 3, 4], "b": [5, 6, 7, 8] * 3}
    ranked, flipped = run(arms, MannWhitney("y", **AB), SignFlip("y", **AB))
    assert (ranked.comparison.effect, ranked.higher.median, ranked.higher.missing) == (pytest.approx(2 / 3), inf, 0)
    assert flipped.verdict == "invalid"
    assert "Use MannWhitney" in flipped.reasons[0]


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1019])
def test_a_test_of_means_does_not_depend_on_the_scale(scale):
    def found(by):
        arms = {arm: [by * (mean + n % 5) for n in range(12)] for arm, mean in zip("abcd", (9, -3, 2, 1), strict=True)}
        hypotheses = SignFlip("y", **AB), Interaction("y", larger=("a", "b"), smaller=("c", "d"))
        results = run(arms, *hypotheses, Equivalence("y", arms=("c", "d"), within=4 * by, range=(0, 8 * by)))
        return [(each.verdict, each.comparison.p, each.comparison.effect / by) for each in results]

    assert found(scale) == found(1)


def test_on_shared_items_mcnemar_decides_and_fisher_is_still_computed():
    arms = {"a": [1] * 28 + [0] * 22, "b": [1] * 20 + [0] * 30}
    [shared], [apart] = (run(arms, SOLVED, items=50, shared_items=each) for each in (True, False))
    assert (shared.decided_by, shared.verdict, shared.comparison.p) == ("mcnemar", "supported", pytest.approx(2 / 2**8))
    assert (apart.decided_by, apart.verdict) == ("fisher", "inconclusive")
    assert shared.named.p == apart.comparison.p


@pytest.mark.parametrize(
    ("hypothesis", "verdict"),
    [
        (MannWhitney("y", **AB), "supported"),
        (Equivalence("y", arms=("b", "c"), within=5), "equivalent"),
        (Interaction("y", larger=("a", "b"), smaller=("c", "d")), "supported"),
    ],
)
def test_pairing_by_item_finds_what_the_items_differences_hide(hypothesis, verdict):
    rng = np.random.default_rng(0)
    difficulty = rng.uniform(0, 60, 40)
    arms = {arm: (difficulty + rng.normal(3 * (arm == "a"), 1, 40)).tolist() for arm in "abcd"}
    [shared], [apart] = (run(arms, hypothesis, items=40, shared_items=each) for each in (True, False))
    assert (shared.verdict, shared.comparison.pairs, apart.verdict) == (verdict, 40, "inconclusive")
    assert shared.comparison.effect == pytest.approx(apart.comparison.effect)


@pytest.mark.parametrize(
    ("centre", "n", "within", "own", "known", "used", "verdict"),
    [
        (0.25, 12, 0.125, None, None, (0, 1), "inconclusive"),
        (0.25, 48, 0.125, None, None, (0, 1), "equivalent"),
        (0.25, 12, 0.125, (0.125, 0.375), (0, 5), (0.125, 0.375), "equivalent"),
        (0.25, 12, 0.125, None, (0, 5), (0, 5), "inconclusive"),
        (0.25, 12, 0.125, (0.25, 0.3), None, (0.1875, 0.3125), "equivalent"),
        (2, 12, 2, None, None, (0, 26.0625), "inconclusive"),
        (-2, 12, 2, None, None, (-26.0625, 0), "inconclusive"),
        (5, 12, 2, None, None, (0, 5.0625), "equivalent"),
        (2, 30, 2, None, None, (1.9375, 2.0625), "equivalent"),
        (0.25, 30, 0.125, None, (0, inf), (0, 0.3125), "equivalent"),
    ],
)
def test_equivalence_allows_for_a_bad_session_within_the_range(centre, n, within, own, known, used, verdict):
    values = [centre - 0.0625, centre + 0.0625] * (n // 2)
    hypothesis = Equivalence("y", arms=("a", "b"), within=within, range=own)
    [result] = run({"a": values, "b": values}, hypothesis, ranges={"y": known} if known else {})
    assert (result.comparison.range, result.comparison.effect, result.verdict) == (used, 0, verdict)
    assert (result.comparison.ci.high < within) == (verdict == "equivalent")


def test_a_few_pairs_show_no_difference_in_means_that_a_rare_session_at_the_cap_would_undo():
    def verdict(gain, **design):
        arms = {"a": [5 + gain, 5.5 + gain] * 5, "b": [5] * 10}
        [result] = run(arms, SignFlip("y", **AB), **design)
        assert (result.verdict, result.comparison.ci.low > 0) == ("supported", not result.in_most_blocks)
        return "most blocks" if result.in_most_blocks else "means"

    capped = {"ranges": {"y": (1, 40)}}
    assert [verdict(2, **capped), verdict(8, **capped), verdict(2)] == ["most blocks", "means", "means"]
    [mixed] = run({"a": [8, 8, 8, 4.9] * 3, "b": [5] * 12}, SignFlip("y", **AB), **capped)
    assert mixed.verdict == "inconclusive"  # nine of twelve is too few for the sign test


@pytest.mark.parametrize(("values", "verdict"), [([0.2, 0.7] * 5, "equivalent"), ([0, 1] * 5, "inconclusive")])
def test_under_a_margin_of_one_scores_end_at_one_and_counts_do_not(values, verdict):
    [result] = run({"a": values, "b": values, "c": [6] * 10}, Equivalence("y", arms=("a", "b"), within=1))
    assert result.verdict == verdict


@pytest.mark.parametrize("test", [Difference, SignFlip])
@pytest.mark.parametrize(
    ("a", "b", "interval"),
    [
        ([1] * 20, [0] * 20, (1 - 2 * 1.96**2 / (20 + 1.96**2), 1)),
        ([1] * 20, [1] + [0] * 19, (0.6158, 1)),
        (list(range(3, 23)), list(range(20)), (3 - 6 * 1.96**2 / (20 + 1.96**2), 3 + 6 * 1.96**2 / (20 + 1.96**2))),
        ([1, 0] * 10, [1, 0] * 10, (-(1.96**2) / (20 + 1.96**2), 1.96**2 / (20 + 1.96**2))),
    ],
)
def test_differences_that_hardly_vary_still_have_an_interval_of_some_width(test, a, b, interval):
    [result] = run({"a": a, "b": b}, test("y", **AB))
    assert result.comparison.ci == pytest.approx(interval, abs=1e-3)


@pytest.mark.parametrize(("wins", "exploratory", "is_said"), [(9, False, True), (9, True, True), (2, False, False)])
def test_an_unchecked_judge_is_dwelt_on_only_where_something_was_found(wins, exploratory, is_said):
    arms = {"a": [1] * wins + [0] * (12 - wins), "b": [0] * 12}
    [result] = run(arms, McNemar("y", **AB), judged=("y",), exploratory=exploratory)
    assert (result.judge, "unchecked judge" in " ".join(result.reasons)) == ("unchecked", is_said)
