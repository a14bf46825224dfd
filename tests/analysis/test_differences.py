"""Difference and NonInferior, clusters, and hypotheses that name a level."""

import json
from dataclasses import replace
from pathlib import Path
from runpy import run_path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from goalgraph_analysis import (
    Difference,
    Equivalence,
    Fisher,
    Interaction,
    MannWhitney,
    McNemar,
    NonInferior,
    SignFlip,
)
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import hypothesis_from_json
from goalgraph_analysis.power import assess_power
from goalgraph_analysis.report.methods import methods
from goalgraph_analysis.report.wording import claim, claim_made, evidence
from goalgraph_analysis.results import Check, Doubt
from goalgraph_analysis.stats import clustered, paired
from goalgraph_analysis.stats.rates import paired_score_error

AB, NEW = {"higher": "a", "lower": "b"}, {"new": "a", "old": "b"}
CELLS = {
    "a": {"size": "small", "effort": "high"},
    "b": {"size": "small", "effort": "low"},
    "c": {"size": "large", "effort": "high"},
    "d": {"size": "large", "effort": "low"},
}
HIGH, LOW = {"effort": "high"}, {"effort": "low"}
SIZES, TOTALS = (2, 3, 4, 5, 6, 8, 12, 20), (1, 2, -1, 2, 3, 1, 4, 6)
EXAMPLE = {
    arm: [item < sign * total for size, total in zip(SIZES, TOTALS, strict=True) for item in range(size)]
    for arm, sign in (("a", 1), ("b", -1))
}
BENCHMARK = run_path(str(Path(__file__).parents[2] / "benchmarks" / "clusters.py"))


def table(arms, sizes=None, repeats=1):
    """An item's repeats are neighbours. None is a lost session."""
    rows = pd.concat(
        pd.DataFrame({"arm": arm, "y": list(values), "place": range(len(values))}) for arm, values in arms.items()
    ).reset_index(drop=True)
    rows = rows.assign(session_id=rows.arm + rows.place.astype(str), finished=rows.y.notna(), lost=rows.y.isna())
    rows["item_index"], rows["replicate"] = divmod(rows.place, repeats)
    return rows.assign(cluster=np.repeat(range(len(sizes)), sizes)[rows.item_index]) if sizes else rows


def analysed(sessions, hypothesis, checks=(), doubts=(), **options):
    shape = {"shared_items": True, "clustered": "cluster" in sessions, "repeated_items": sessions.replicate.max() > 0}
    design = Design(tuple(sorted(set(sessions.arm))), (hypothesis,), **shape | options)
    return analyse(design, sessions, pd.DataFrame(), outcomes=["y"], ended=True, checks=checks, doubts=doubts)


def run(arms, hypothesis, sizes=None, repeats=1, **options):
    return analysed(table(arms, sizes, repeats), hypothesis, **options).hypotheses[0]


def pairs(wins, losses, count):
    return {"a": [n < wins or n >= wins + losses for n in range(count)], "b": [n >= wins for n in range(count)]}


@pytest.mark.parametrize("kind", [Difference, Fisher, McNemar, SignFlip])
def test_clusters_totals_are_flipped_and_the_effect_is_over_items(kind):
    analysis = analysed(table(EXAMPLE, SIZES), kind("y", **AB))
    [result] = analysis.hypotheses
    found = result.comparison
    assert (found.effect, found.p, found.pairs, found.clusters, result.verdict) == (0.3, 0.03125, 60, 8, "supported")
    assert found.ci == pytest.approx((0.1176, 0.5), abs=1e-4)
    assert "paired in 60 blocks, allowing for 8 clusters" in evidence(result, analysis)
    assert "Items of one cluster are not taken as independent" in methods(analysis)


def test_without_clusters_yes_or_no_pairs_have_mcnemars_p():
    found = run(pairs(30, 14, 200), Difference("y", **AB)).comparison
    assert (found.effect, found.p, found.clusters) == (0.08, pytest.approx(stats.binomtest(30, 44).pvalue), None)
    assert found.variance == pytest.approx(stats.sem([1] * 30 + [-1] * 14 + [0] * 156) ** 2)


def test_when_few_differ_the_interval_allows_for_unseen_differences():
    assert run(pairs(0, 0, 50), Difference("y", **AB)).comparison.ci == pytest.approx((-0.0713, 0.0713), abs=1e-4)
    counts = run({"a": [7] * 49 + [8], "b": [7] * 50}, Difference("y", **AB))
    assert not counts.comparison.ci.bounded


@pytest.mark.parametrize("kind", [Difference, Fisher, MannWhitney])
def test_too_few_clusters_are_said_to_be_so(kind):
    hypothesis, arms = kind("y", **AB), pairs(60, 0, 60)
    few = run(arms, hypothesis, [12] * 5)
    assert (few.verdict, run(arms, hypothesis, [10] * 6).verdict) == ("inconclusive", "supported")
    assert "too few clusters for any result to be significant: there are 5, and it takes 6" in few.comparison.note
    [power] = assess_power(Design(("a", "b"), (hypothesis,), shared_items=True, clustered=True), 60, [12] * 5)
    assert power.low
    assert power.lines()[0].endswith("in 5 clusters, no result can be significant: that takes 6 clusters.")


@pytest.mark.parametrize("count", [40, 900])
def test_p_depends_on_no_seed_order_or_name(count):
    rng = np.random.default_rng(1)
    sessions = table({arm: rng.normal(size=4 * count) for arm in "ab"}, [1, 3] * (count // 2), repeats=2)
    renamed = sessions.sample(frac=1, random_state=0).assign(
        item_index=lambda rows: rng.permutation(2 * count)[rows.item_index], cluster=lambda rows: rows.cluster.map(hex)
    )
    first, second = (
        analysed(each, Difference("y", **AB), seed=seed).hypotheses[0].comparison
        for seed, each in enumerate([sessions, renamed])
    )
    assert (first.method, first) == ("permutation", second)


def test_very_many_clusters_give_what_flipping_each_would(monkeypatch):
    rng = np.random.default_rng(2)
    sizes = np.ceil(rng.lognormal(1, 1, 1_000))
    totals = clustered.Totals.of(rng.normal(0.03, 1, int(sizes.sum())), np.repeat(range(1_000), sizes.astype(int)))
    quick = clustered.difference_test(totals)
    monkeypatch.setattr(clustered, "MAX_FLIPPED", 1_000)
    full = clustered.difference_test(totals)
    assert (quick.p, *quick.ci) == pytest.approx((full.p, *full.ci), abs=0.002)


@pytest.mark.parametrize(("repeats", "values"), [("mean", (1 / 3, 1, 0, 1)), ("any", (1, 1, 0)), ("all", (0, 1, 0))])
def test_repeats_are_averaged_or_counted_and_a_missing_one_is_no_failure(repeats, values):
    arms = {"a": [1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, None], "b": [0] * 12}
    result = run(arms, Difference("y", **AB, repeats=repeats), repeats=3)
    assert result.higher.values == pytest.approx(values)
    assert result.bounds.missing == 1
    if repeats == "all":
        assert result.bounds.effect == (0.25, 0.5)


def test_an_item_with_more_repeats_than_planned_has_the_unbiased_estimate():
    sessions = table({"a": [1] * 3 + [0] * 7, "b": [0] * 10}, repeats=10)
    for repeats, k, expected in [("any", 2, 0.5333), ("any", 5, 0.9167), ("all", 2, 0.0667)]:
        [result] = analysed(sessions, Difference("y", **AB, repeats=repeats), repeats=k).hypotheses
        assert result.higher.mean == pytest.approx(expected, abs=1e-4)


def test_chains_are_the_unit_whatever_their_items_share():
    arms = {"a": [True, False, True] * 8 + [True] * 24, "b": [False] * 48}
    result = run(arms, Difference("y", **AB), [3, 3], repeats=8, chained=True)
    assert (result.comparison.pairs, result.comparison.clusters, result.verdict) == (8, None, "supported")


def test_copies_in_two_clusters_make_them_one():
    sessions = table(pairs(12, 0, 12), [2] * 6)
    sessions["copy_key"] = sessions.session_id.map({"a1": "same", "a2": "same"})
    [result] = analysed(sessions, Difference("y", **AB)).hypotheses
    assert (result.comparison.pairs, result.comparison.clusters, result.verdict) == (11, 5, "inconclusive")


def test_few_clusters_of_numbers_show_only_that_most_lean_one_way():
    result = run({"a": np.tile([3, 9, -3, 3, 3, 9, -3, 4], 4), "b": [0] * 32}, Difference("y", **AB), [1, 7] * 4)
    assert (result.verdict, claim_made(result)) == ("supported", "y: a > b in most clusters")
    assert result.comparison.p < 0.05 < result.comparison.p_of_means


def test_tangos_test():
    published = run(pairs(6, 16, 161), NonInferior("y", **NEW, within=0.15))
    assert (published.verdict, published.comparison.method) == ("supported", "score")
    assert published.comparison.ci == pytest.approx((-0.1240, -0.0054), abs=1e-4)
    agreed = run(pairs(0, 0, 50), NonInferior("y", **NEW, within=0.05)).comparison
    assert (agreed.z, *agreed.ci) == pytest.approx((1.6222, -0.0713, 0.0713), abs=1e-4)
    assert agreed.p == pytest.approx(2 * stats.norm.sf(1.6222), abs=1e-4)


@pytest.mark.parametrize(("count", "margin"), [(20, 0.2), (40, 0.1)])
def test_tangos_test_seldom_passes_a_false_claim(count, margin):
    tables = [(wins, losses, count - wins - losses) for wins in range(count + 1) for losses in range(count + 1 - wins)]
    passing = [
        (wins, losses, ties)
        for wins, losses, ties in tables
        if wins - losses + count * margin > 1.96 * paired_score_error(wins, losses, count, -margin)
    ]
    for win in (0, 0.02, 0.1, 0.3):
        assert 0 < stats.multinomial.pmf(passing, count, [win, win + margin, 1 - 2 * win - margin]).sum() <= 0.0305


@pytest.mark.parametrize(("margin", "needed"), [(0.1, 35), (0.05, 73), (0.03, 125)])
def test_even_perfect_agreement_needs_enough_pairs(margin, needed):
    hypothesis = NonInferior("y", **NEW, within=margin)
    short, enough = (run(pairs(0, 0, count), hypothesis) for count in (needed - 1, needed))
    assert (short.verdict, enough.verdict, enough.comparison.note) == ("inconclusive", "supported", "")
    assert "too few pairs for this margin" in short.comparison.note
    design = Design(("a", "b"), (hypothesis,))
    assert [assess_power(design, count)[0].reachable for count in (needed - 1, needed)] == [False, True]


def test_equivalence_counts_clusters():
    hypothesis, arms = Equivalence("y", arms=("a", "b"), within=0.1), pairs(0, 0, 120)
    few, many = (run(arms, hypothesis, [120 // count] * count) for count in (6, 40))
    assert (few.verdict, many.verdict) == ("inconclusive", "equivalent")
    assert "too few clusters for this margin" in few.comparison.note


def test_the_bounded_test():
    found = run(EXAMPLE, NonInferior("y", **NEW, within=0.1), SIZES).comparison
    assert (found.z, *found.ci) == pytest.approx((1.4917, -0.2617, 0.6108), abs=1e-4)
    scaled = {arm: [10.0 * value for value in values] for arm, values in EXAMPLE.items()}
    for options, known in [({"range": (0, 10)}, {}), ({}, {"y": (0, 10)})]:
        mirrored = NonInferior("y", new="b", old="a", within=1, better="lower", **options)
        again = run(scaled, mirrored, SIZES, ranges=known).comparison
        assert (again.p, *again.ci) == pytest.approx((found.p, -6.108, 2.617), abs=1e-3)
    huge = {"a": [1e308, -1e308] * 4, "b": [0] * 8}
    assert run(huge, NonInferior("y", **NEW, within=1, range=(0, 10))).comparison.p == pytest.approx(1)


@pytest.mark.parametrize(("losses", "verdict"), [(8, "supported"), (24, "inconclusive"), (40, "contradicted")])
def test_only_an_interval_beyond_the_margin_contradicts(losses, verdict):
    arms = pairs(0, losses, 200)
    assert run(arms, NonInferior("y", **NEW, within=0.1)).verdict == verdict
    assert run(arms, NonInferior("y", new="b", old="a", within=0.1, better="lower")).verdict == verdict


def test_gaps_and_doubts_cannot_make_arms_look_alike():
    hypothesis, arms = NonInferior("y", **NEW, within=0.1), pairs(0, 0, 100)
    for gaps, verdict in [(2, "supported"), (8, "inconclusive"), (40, "inconclusive")]:
        assert run({arm: [None] * gaps + each[gaps:] for arm, each in arms.items()}, hypothesis).verdict == verdict
    doubt = Doubt("cut_off", hypothesis, frozenset(f"{arm}{n}" for arm in "ab" for n in range(30)), "Cut off.")
    assert run(arms, hypothesis, doubts=[doubt]).verdict == "invalid"
    assert hypothesis.claims_likeness


@pytest.mark.parametrize(
    ("hypothesis", "reason"),
    [(NonInferior("y", **NEW, within=0.1), "needs range="), (Difference("y", **AB, repeats="any"), "no successes")],
)
def test_what_needs_yeses_and_noes_gives_no_verdict_on_other_values(hypothesis, reason):
    result = run({"a": [0.5] * 160, "b": [0.25] * 160}, hypothesis, repeats=2)
    assert (result.verdict, reason in result.reasons[0]) == ("invalid", True)
    assert run({"a": [1] * 160, "b": [1] * 160}, hypothesis, repeats=2).verdict != "invalid"


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: Difference("y", **AB, repeats="best"), {}, "one of 'mean', 'any', 'all'"),
        (lambda: Difference("y", **AB, repeats="any"), {}, "needs items that are each played several times"),
        (lambda: Difference("y", **AB, expect=3), {}, "a difference in rates, or"),
        (lambda: Difference("y", **AB, expect=0.5), {"ranges": {"y": (1, 5)}}, "is not a rate"),
        (lambda: NonInferior("y", **NEW, within=0), {}, "above 0"),
        (lambda: NonInferior("y", **NEW, within=0.1, better="more"), {}, "one of 'higher', 'lower'"),
        (lambda: NonInferior("y", **NEW, within=0.1, expect=(-0.1, 1)), {}, "better than the margin"),
        (lambda: NonInferior("y", **NEW, within=5), {}, "needs range="),
        (lambda: NonInferior("y", **NEW, within=0.1), {"ranges": {"y": (0, np.inf)}}, "needs range="),
        (lambda: NonInferior("y", **NEW, within=5, range=(1, 5)), {}, "could never fail"),
        (lambda: Difference("y", higher={"efort": "high"}, lower=LOW), {}, "factor 'efort'.*Did you mean 'effort'"),
        (lambda: Difference("y", higher={"effort": "hihg"}, lower=LOW), {}, "are high, low. Did you mean 'high'"),
        (lambda: Difference("y", higher=HIGH, lower=LOW), {"cells": {}}, "there are no factors"),
        (lambda: Difference("y", higher=HIGH, lower={"size": "small"}), {}, "both include the arm 'a'"),
        (lambda: Equivalence("y", arms=(HIGH, "c"), within=1), {}, "both include the arm 'c'"),
        (lambda: Difference("y", higher=HIGH, lower=HIGH), {}, "with itself"),
        (lambda: Difference("y", higher={}, lower=LOW), {}, "A level is a factor and"),
        (lambda: Difference("y", higher=["a", "c"], lower="b"), {}, "in quotes"),
    ],
)
def test_what_cannot_be_tested_is_refused(make, options, message):
    with pytest.raises(ValueError, match=message):
        Design(tuple(CELLS), (make(),), **{"cells": CELLS} | options).check()


@pytest.mark.parametrize(
    "hypothesis",
    [
        Difference("y", higher=HIGH, lower=LOW, expect=0.1),
        NonInferior("y", new=HIGH, old=LOW, within=0.1),
        Equivalence("y", arms=(HIGH, LOW), within=0.1),
        MannWhitney("y", higher=HIGH, lower=LOW),
    ],
)
def test_a_level_is_bound_to_its_arms_and_stored_as_given(hypothesis):
    bound = hypothesis.among(CELLS)
    assert (bound.arms, bound.signs, bound.weights) == (tuple("acbd"), (1, 1, -1, -1), (0.5, 0.5, -0.5, -0.5))
    assert bound.sides == {"effort=high": ("a", "c"), "effort=low": ("b", "d")}
    assert bound.pairs() == [("a", "b"), ("c", "d")]
    assert '{"effort": "high"}' in (stored := json.dumps(bound.as_json()))
    assert {hypothesis_from_json(json.loads(stored)).among(CELLS)} == {bound}
    assert replace(bound, metric="z", expect=None) == replace(hypothesis, metric="z", expect=None).among(CELLS)
    larger = CELLS | {"e": {"size": "huge", "effort": "low"}}
    assert bound.among(larger) == bound != hypothesis.among(larger)


def test_a_level_is_its_cells_mean_within_each_item():
    arms = {"a": [4, 6, 9], "b": [1, 1, 1], "c": [2, 4, None], "d": [0, 3, 5]}
    hypothesis = Difference("y", higher=HIGH, lower=LOW)
    analysis = analysed(table(arms), hypothesis, [Check("calls", "d", "", 3, 0, "tripped")], cells=CELLS)
    [result] = analysis.hypotheses
    values = {side: (sample.values, sample.missing) for side, sample in result.samples.items()}
    assert values == {"effort=high": ((3, 5), 1), "effort=low": ((0.5, 2), 1)}
    assert (result.comparison.effect, result.verdict) == (2.75, "invalid")
    assert claim(result.hypothesis) == "y: effort=high > effort=low"
    assert any(line.startswith("effort=low (DEAD): mean 1.25") for line in evidence(result, analysis))


@pytest.mark.parametrize(
    "hypothesis",
    [
        Difference("y", **AB),
        SignFlip("y", **AB),
        Equivalence("y", arms=("a", "b"), within=0.2),
        Interaction("y", larger=("a", "b"), smaller=("c", "d")),
    ],
)
def test_no_interval_leaves_its_range(hypothesis):
    arms = {"a": [1, 0.9, 1, 0.2, 1, 1], "b": [0, 0.1, 0, 0.9, 0, 0], "c": [0, 0.1] * 3, "d": [1, 0.9] * 3}
    result, reach = run(arms, hypothesis), len(hypothesis.arms) / 2
    assert -reach <= result.comparison.ci.low < result.comparison.ci.high == reach
    assert (result.higher.ci.high, result.lower.ci.low) == (1, 0)


def test_an_arms_interval_keeps_to_a_known_range_and_allows_for_clusters():
    def interval(values, sizes=None, **options):
        return analysed(table({"a": values, "b": values}, sizes), SignFlip("y", **AB), **options).outcomes["y"]["a"].ci

    assert interval([1, 5, 5], ranges={"y": (1, 5)}) == (1, 5)
    assert interval([0, 0, 30]).low == 0 > interval([0, 0, 30], ranges={"y": (-99, 99)}).low
    assert interval([1, 1, 0, 0] * 5, [2] * 10) == pytest.approx(stats.binomtest(5, 10).proportion_ci(method="wilson"))
    means = [-3, 1, 4, 6]
    assert interval(np.repeat(means, 5), [5] * 4) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


@pytest.mark.parametrize("scenario", list(BENCHMARK["scenarios"]()), ids=lambda each: each.name)
def test_intervals_cover_and_tests_hold_alpha_in_clusters(scenario, monkeypatch):
    """Few studies, but enough to catch a test that takes the items as independent, which errs in a third of them."""
    monkeypatch.setattr(paired, "PERMUTATIONS", 199)
    monkeypatch.setattr("goalgraph_analysis.verdicts.named_test", lambda *_: None)
    rates = scenario.rates(10, 80)
    assert rates.covered >= 0.88
    assert rates.rejected <= 0.12 or "true" in scenario.name


@pytest.mark.parametrize(
    "hypothesis",
    [
        Difference("y", **AB, expect=(0.5, 1)),
        MannWhitney("y", **AB, expect=float(stats.norm.cdf(0.5))),
        NonInferior("y", **NEW, within=1, range=(-4, 4), expect=(0.5, 1)),
    ],
)
def test_power_in_clusters_is_that_of_the_test(hypothesis, monkeypatch):
    monkeypatch.setattr(paired, "PERMUTATIONS", 399)
    monkeypatch.setattr("goalgraph_analysis.verdicts.named_test", lambda *_: None)
    sizes, rng = [1, 2, 3, 10] * 6, np.random.default_rng(0)
    design = Design(("a", "b"), (hypothesis,), shared_items=True, clustered=True)
    labels, found = np.repeat(range(24), sizes), []
    for _ in range(150):
        noise = 0.5**0.5 * (0.5 * rng.normal(size=(2, 24))[:, labels] + 0.75**0.5 * rng.normal(size=(2, 96)))
        metric = BENCHMARK["metric_of"]([noise[0] + 0.5, noise[1]], labels, shared=True)
        test = BENCHMARK["measure"](design, hypothesis, metric).comparison
        found.append((test.p_of_means or test.p) <= 0.05)
    assert assess_power(design, 96, sizes)[0].power == pytest.approx(np.mean(found), abs=0.1)


STUDY = """
def play(session):
    return {"right": session.config.effort == "high" and session.item["n"] % 3 > 0, "size_used": session.config.size}

study = Study(
    subject=play,
    items=Items([{"n": n, "who": n // 3} for n in range(12)], id="n", cluster="who"),
    factors={"effort": ["low", "high"], "size": ["s", "l"]},
    hypotheses=[
        Difference("right", higher={"effort": "high"}, lower={"effort": "low"}),
        NonInferior("right", new="high/s", old="high/l", within=0.1),
        Equivalence("right", arms=({"size": "s"}, {"size": "l"}), within=0.1),
    ],
)
"""


def test_a_plan_and_its_run_say_that_the_clusters_are_too_few(lab):
    lab.study(STUDY)
    assert "in 4 clusters, no result can be significant: that takes 7" in " ".join(
        lab.command("plan", "trial").out.split()
    )
    found = lab.run().json["hypotheses"]
    assert [(each["clusters"], each["verdict"]) for each in found] == [(4, "inconclusive")] * 3
    assert all("too few clusters" in each["note"] for each in found)
    assert (found[0]["higher"], found[0]["effect"]) == ({"effort": "high"}, pytest.approx(2 / 3))
