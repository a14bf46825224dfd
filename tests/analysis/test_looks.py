"""Planned looks: their boundaries, when a hypothesis is settled, and what is then reported."""

import json
from dataclasses import replace
from runpy import run_path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from goalgraph_analysis import Difference, Equivalence, MannWhitney, McNemar, NonInferior, SignFlip, Tripwire
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.look_power import assess_looks
from goalgraph_analysis.looks import Findings, open_arms
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.figures import draw_figures, figure_files
from goalgraph_analysis.report.latex import render_latex
from goalgraph_analysis.report.look_plot import look_plot
from goalgraph_analysis.report.markdown import render_markdown
from goalgraph_analysis.report.methods import methods
from goalgraph_analysis.report.page import render_page, render_verdicts
from goalgraph_analysis.report.panel import BOUNDS
from goalgraph_analysis.report.terminal import format_summary
from goalgraph_analysis.results import Check, Doubt
from goalgraph_analysis.stats.boundaries import boundaries_for
from goalgraph_analysis.stats.paired import mcnemar_test
from support.lab import REPO
from support.plots import elements, read_off

FOUR = (0.25, 0.5, 0.75, 1.0)
EACH = 40  # units a look
NO_TURNS = pd.DataFrame()
A, C = McNemar("y", higher="a", lower="b"), McNemar("y", higher="c", lower="d")


def equal(count):
    return tuple(look / count for look in range(1, count + 1))


def pairs(*looks, arms="ab"):
    """For each look, how many of its new pairs the first arm wins and loses. Looks not given are all ties."""
    signs = [np.repeat([1, -1, 0], [*each, EACH - sum(each)]) for each in (*looks, *[(0, 0)] * (4 - len(looks)))]
    return {arm: (np.concatenate(signs) == sign).astype(float) for arm, sign in zip(arms, (1, -1), strict=True)}


def table(arms, **columns):
    """NaN is a lost session."""
    size, y = len(next(iter(arms.values()))), np.concatenate(list(arms.values()))
    rows = pd.DataFrame({"arm": np.repeat(list(arms), size), "replicate": np.tile(np.arange(size), len(arms)), "y": y})
    ids, looks = rows["arm"] + rows["replicate"].astype(str), rows["replicate"] * 4 // size + 1
    return rows.assign(session_id=ids, look=looks, finished=~np.isnan(y), lost=np.isnan(y), **columns)


def play(sessions, *hypotheses, findings=None, checks=(), **terms):
    """As a runner would. The sessions that no look asks for are never played."""
    design = Design(tuple(sessions["arm"].unique()), hypotheses, looks=FOUR, **terms)
    played, ended = pd.Series(False, index=sessions.index), 0
    while arms := open_arms(design, sessions[played], NO_TURNS, ended, findings):
        ended += 1
        played |= sessions["arm"].isin(arms) & (sessions["look"] == ended)
    rows = sessions.assign(finished=sessions["finished"] & played, lost=sessions["lost"] & played)
    options = {"outcomes": ["y"], "ended": False, "findings": findings, "checks": checks}
    return analyse(design, rows, NO_TURNS, looks_ended=ended, **options)


def states(analysis):
    return [[step.state for step in path.steps] for path in analysis.looks.paths]


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        (0.05, [2.7344, 1.9825]),
        (0.05, [3.1130, 2.4619, 2.0087]),
        (0.05, [3.3594, 2.7604, 2.3594, 2.0293]),
        (0.025, [3.5463, 2.9817, 2.6128, 2.3157]),
        (0.05, [3.8963, 3.3861, 3.0656, 2.8150, 2.6020, 2.4127, 2.2397, 2.0784]),
    ],
)
def test_boundaries_match_the_reference(alpha, expected):
    assert boundaries_for(equal(len(expected)), alpha).critical == pytest.approx(expected, abs=2e-4)


def test_levels_repeated_p_and_futility_match_the_reference():
    four = boundaries_for(FOUR, 0.05)
    assert [four.level(look) for look in (1, 2, 3, 4)] == pytest.approx([0.00078, 0.00577, 0.01831, 0.04243], abs=1e-5)
    assert (four.repeated_p(2, 0.004), four.repeated_p(4, 0.03)) == pytest.approx((0.0348, 0.0359), abs=6e-5)
    assert (four.repeated_p(1, 0.5), four.repeated_p(4, 1.0), four.repeated_p(2, 0.0)) == (1, 1, 0)
    assert four.repeated_p(1, 1e-30) == pytest.approx(64e-30, rel=1e-3, abs=0)
    # The reference's plain rule has 2.054 where the wedge has 1.645.
    plain = [four.futile_between(look).high - 0.409 * (1 - look / 4) ** 0.5 for look in (1, 2, 3)]
    assert plain == pytest.approx([-0.764, -0.017, 0.731], abs=1e-3)
    assert four.futile_between(2).low == pytest.approx(-(2.0293 - 0.5244) * 0.5**0.5, abs=1e-3)


@pytest.mark.parametrize("sides", [1, 2])
def test_uneven_looks_spend_what_they_should(sides):
    shares = np.array([0.3, 0.32, 0.8, 1.0])
    found = boundaries_for(tuple(shares), 0.2, sides)
    steps = np.random.default_rng(0).normal(size=(200_000, 4)) * np.sqrt(np.diff(shares, prepend=0))
    z = steps.cumsum(axis=1) / np.sqrt(shares)
    crossed = np.maximum.accumulate((np.abs(z) if sides == 2 else z) >= found.critical, axis=1)
    assert crossed.mean(axis=0) == pytest.approx(0.2 * shares**3, rel=0.07)
    for alpha in (1e-6, 0.013, 0.2, 0.7):
        level = boundaries_for(tuple(shares), alpha, sides).level(3)
        assert found.repeated_p(3, level) == pytest.approx(alpha, rel=2e-3)


@pytest.mark.parametrize("looks", [(0.5, 0.5, 1.0), (0.5, 0.9), (0.0, 1.0)])
def test_looks_must_rise_to_the_whole(looks):
    with pytest.raises(ValueError, match="more units than the one before"):
        Design(("a", "b"), looks=looks)


def test_a_clear_effect_stops_with_the_p_and_interval_of_its_look():
    arms = pairs((8, 1), (8, 1))
    found = play(table(arms), A)
    [result], four = found.hypotheses, boundaries_for(FOUR, 0.05)
    own = mcnemar_test(arms["a"][:80], arms["b"][:80], 1 - four.level(2))
    assert (found.status, result.verdict, states(found)) == ("complete", "supported", [["open", "significant"]])
    assert (result.comparison.ci, result.comparison.p) == (own.ci, four.repeated_p(2, own.p))
    assert (result.look.number, result.look.early, result.bounds) == (2, True, None)
    assert (found.flow["a"].analysed, found.flow["a"].spared, found.flow["a"].unfinished) == (80, 80, 0)
    last = found.looks.paths[0].steps[-1]
    assert (last.units, last.p, last.z, last.score) == pytest.approx((80, own.p, -ndtri(own.p / 2), 14 / 18**0.5))


@pytest.mark.parametrize(
    ("looks", "path", "verdict"),
    [
        ([(4, 3), (3, 4)], ["open", "futile"], "inconclusive"),
        ([(1, 6), (1, 6), (1, 6)], ["open", "open", "significant"], "contradicted"),
        ([(5, 2), (5, 2), (4, 3), (3, 3)], ["open", "open", "open", "last"], "inconclusive"),
    ],
)
def test_no_effect_is_futile_and_a_reversed_one_is_not(looks, path, verdict):
    found = play(table(pairs(*looks)), A)
    assert (states(found), found.hypotheses[0].verdict, found.status) == ([path], verdict, "complete")


def test_until_all_are_settled_there_are_no_verdicts():
    sessions = table(pairs((20, 0)) | pairs((5, 2), arms="cd"))
    design = Design(tuple("abcd"), (A, C), looks=FOUR)
    rows = sessions.assign(finished=sessions["look"] == 1)
    found = analyse(design, rows, NO_TURNS, outcomes=["y"], ended=True, looks_ended=1)
    assert (found.status, [each.verdict for each in found.hypotheses]) == ("incomplete", [None, None])
    assert (found.looks.open_arms, found.flow["a"].spared, found.flow["c"].unfinished) == ({"c", "d"}, 120, 120)


def test_a_settled_hypothesis_ignores_later_rows_and_an_unnamed_arm_lasts_as_long_as_any():
    arms = pairs((20, 0), (0, 30), (0, 30)) | {"c": pairs((3, 0), (0, 0), (0, 0))["a"], "e": np.zeros(160)}
    arms["c"] = np.maximum(arms["c"], arms["b"])
    arms["c"][[35, 78, 79, 112, 113, 114, 115, 116]] = 1
    sessions = table(arms)
    found = play(sessions, A, McNemar("y", higher="c", lower="b"))
    assert found.looks.last_look == {"a": 1, "b": 3, "c": 3, "e": 3}
    assert [(each.verdict, len(each.lower.values)) for each in found.hypotheses] == [
        ("supported", 40),
        ("supported", 120),
    ]
    everything = analyse(found.design, sessions.sample(frac=1), NO_TURNS, outcomes=[], ended=True, looks_ended=4)
    assert everything.looks == found.looks


def test_a_p_that_waited_for_holm_passes_with_the_data_of_its_own_look():
    found = play(table(pairs((12, 0), (3, 6)) | pairs((9, 1), (12, 1), arms="cd")), A, C)
    assert states(found) == [["withheld", "significant"], ["open", "significant"]]
    first = found.hypotheses[0]
    assert (first.verdict, first.look.number, first.comparison.effect) == ("supported", 1, pytest.approx(0.3))
    assert first.p_adjusted == pytest.approx(64 * 2 / 2**12, rel=1e-4)
    assert "It was tested until look 2" in first.reasons[-1]


def test_a_futile_hypothesis_keeps_its_p_in_the_family_but_is_not_revived():
    found = play(table(pairs((12, 0), (0, 12)) | pairs((6, 1), (6, 1), (12, 0), arms="cd")), A, C)
    assert states(found) == [["withheld", "futile"], ["open", "open", "significant"]]
    first = found.hypotheses[0]
    assert (first.verdict, first.p_adjusted < 0.05, first.look.number) == ("inconclusive", True, 2)
    assert "did not bear it out" in first.reasons[-1]


def test_a_crossing_that_lost_sessions_could_overturn_goes_on_and_leaves_no_p_behind():
    arms = pairs((14, 0), (3, 6), (3, 3), (3, 3))
    assert states(play(table(arms), A)) == [["significant"]]
    arms["b"][-EACH * 3 - 5 : -EACH * 3] = np.nan
    found = play(table(arms), A)
    assert (states(found), found.hypotheses[0].verdict) == ([["withheld", "open", "open", "last"]], "inconclusive")
    assert found.hypotheses[0].comparison.p > 0.05


def test_doubts_and_tripwires_hold_a_hypothesis_open():
    sessions = table(pairs((14, 0), (14, 0)))
    doubt = Doubt("cut_off", A, frozenset(f"b{n}" for n in range(5)), "Replies were cut off.")
    dead = Check("recall", "a", "", 40, 0, "tripped")
    for findings in (lambda _: Findings(doubts=[doubt]), lambda look: Findings([dead] * (look == 1))):
        found = play(sessions, A, findings=findings)
        assert (states(found), found.hypotheses[0].verdict) == ([["withheld", "significant"]], "supported")
    for sessions in (table(pairs((14, 0), (14, 0))), table(pairs((3, 3)))):
        found = play(sessions, A, tripwires=(Tripwire("y > 0", arm="a"),))
        assert (states(found), found.status) == ([["withheld"] * 3 + ["last"]], "invalid")


def test_a_crossing_under_a_tripwire_leaves_no_p_behind():
    dead = Check("recall", "a", "", 40, 0, "tripped")
    found = play(table(pairs((14, 0), (3, 6), (3, 3), (3, 3))), A, findings=lambda look: Findings([dead] * (look == 1)))
    assert (states(found), found.hypotheses[0].verdict) == ([["withheld", "open", "open", "last"]], "inconclusive")


def test_a_doubted_hypothesis_does_not_ease_the_bar_for_another_to_stop():
    sessions = table(pairs((14, 0)) | pairs((12, 0), (12, 0), arms="cd"))
    doubt = Doubt("cut_off", A, frozenset(f"b{n}" for n in range(10)), "Replies were cut off.")
    assert states(play(sessions, A, C))[1] == ["significant"]
    assert states(play(sessions, A, C, findings=lambda _: Findings(doubts=[doubt])))[1] == ["withheld", "significant"]


def test_sessions_played_though_unneeded_or_of_no_look_do_not_move_the_path():
    sessions = table(pairs((20, 0)) | pairs((5, 2), (5, 2), (4, 3), (3, 3), arms="cd"))
    found, unneeded = play(sessions, A, C), (sessions["arm"] == "a") & (sessions["look"] > 1)
    stage = sessions[:1].assign(arm="stage", session_id="stage", look=None)
    rows = pd.concat([sessions.assign(y=sessions["y"].mask(unneeded, 7)), stage], ignore_index=True)
    assert analyse(found.design, rows, NO_TURNS, outcomes=[], ended=True, looks_ended=4).looks == found.looks


def test_what_is_found_after_the_stop_changes_the_verdict_and_not_the_path():
    sessions = table(pairs((14, 0)))
    for terms, verdict in (
        ({"checks": [Check("recall", "a", "", 40, 0, "tripped")]}, "invalid"),
        ({"exploratory": True}, "exploratory"),
    ):
        found = play(sessions, A, **terms)
        assert (states(found), found.hypotheses[0].verdict) == ([["significant"]], verdict)


def test_a_result_for_most_blocks_waits_for_one_about_the_means():
    arms = {"a": np.tile([0.1, 0.2, 0.3, 0.4, 3.0], 16), "b": np.zeros(80)}
    found = play(table(arms), SignFlip("y", higher="a", lower="b"))
    assert found.looks.paths[0].steps[0].note == "shown only for most blocks"
    assert (states(found)[0][-1], found.hypotheses[0].in_most_blocks) == ("significant", False)


def test_equivalence_spends_on_one_side_and_is_never_futile():
    alike = Equivalence("y", arms=("a", "b"), within=0.15)
    found = play(table(pairs((1, 1), (1, 1))), alike)
    assert (states(found), found.hypotheses[0].verdict) == ([["open", "significant"]], "equivalent")
    assert found.looks.paths[0].steps[0].boundary == pytest.approx(-ndtri(0.05 / 64))
    assert states(play(table(pairs(*[(7, 1)] * 4)), alike)) == [["open", "open", "open", "last"]]


@pytest.mark.parametrize(("better", "looks"), [("higher", (1, 5)), ("lower", (5, 1))])
def test_non_inferiority_is_futile_at_its_margin_and_not_at_no_difference(better, looks):
    claim = NonInferior("y", new="a", old="b", within=0.1, better=better)
    assert states(play(table(pairs(looks, looks)), claim)) == [["open", "futile"]]
    assert play(table(pairs(*[(1, 1)] * 4)), claim).hypotheses[0].verdict == "supported"


@pytest.mark.parametrize(("is_biased", "verdict"), [(True, "inconclusive"), (False, "supported")])
def test_labels_leave_the_path_and_decide_at_its_level(is_biased, verdict):
    sessions = table(pairs((34, 0)), y_drawn=lambda rows: rows["replicate"] < EACH)
    labels = (sessions["replicate"] % 2 if is_biased else sessions["y"]).where(sessions["y_drawn"])
    found = play(sessions.assign(y_label=labels), A, judged=("y",))
    [result] = found.hypotheses
    assert found.looks == play(sessions, A, judged=("y",)).looks
    assert (result.verdict, result.judge, result.look.level) == (verdict, "checked", pytest.approx(0.05 / 64))
    assert result.uncorrected.p < 0.05


def test_labels_of_later_sessions_alone_do_not_leave_a_judge_trusted():
    sessions = table(pairs((34, 0)), y_drawn=lambda rows: rows["look"] == 2)
    design = Design(("a", "b"), (A,), looks=FOUR, judged=("y",))
    rows = sessions.assign(y_label=sessions["y"].where(sessions["y_drawn"]))
    [result] = analyse(design, rows, NO_TURNS, outcomes=[], ended=True, looks_ended=4).hypotheses
    assert (result.verdict, "after look 1" in result.reasons[-1]) == ("inconclusive", True)


def factorial():
    cells = {
        arm: {"size": size, "effort": effort}
        for arm, size, effort in zip("abcd", "ssll", ("high", "low") * 2, strict=True)
    }
    arms = pairs((20, 0)) | pairs((5, 2), (5, 2), (4, 3), (3, 3), arms="cd")
    return play(table(arms), A, replace(C, expect=0.1), cells=cells)


def test_a_main_effect_is_over_the_blocks_that_every_cell_played():
    found = factorial()
    assert {(each.blocks, each.missing) for each in found.factorial} == {(40, 0)}
    assert [(each.sessions, each.assigned) for each in found.outcomes["y"].values()] == [(40, 40)] * 2 + [
        (160, 160)
    ] * 2


def test_a_level_keeps_all_of_its_cells_open():
    cells = {arm: {"effort": effort} for arm, effort in zip("abcd", ("high", "low") * 2, strict=True)}
    main = Difference("y", higher={"effort": "high"}, lower={"effort": "low"})
    found = play(table(pairs((5, 1), (8, 0)) | pairs((5, 1), (8, 0), arms="cd")), main, cells=cells)
    assert found.hypotheses[0].verdict == "supported"
    assert len(set(found.looks.last_look.values())) == 1
    assert found.flow["d"].spared


def report_of(analysis):
    nothing = Table([], [])
    about = ("trial", "main", "registered", "f" * 64, "Does it help?", False)
    return Report(*about, analysis, {}, nothing, nothing, nothing, nothing, [], [], {})


@pytest.mark.parametrize("render", [format_summary, render_page, render_markdown, render_latex])
def test_every_format_gives_the_looks_the_savings_and_the_true_level(render):
    text = render(report_of(factorial())).replace("\\", "")
    for words in ("240 of the 640 planned sessions (38%)", "stop: significant", "99.922% interval", "95.8% interval"):
        assert words in text
    assert text.count("so the effect is probably overstated") == 1
    assert "(n=40) (to look 1)" in text
    assert "(to look 4)" not in text
    assert "not over the same ones" in text
    futile = render(report_of(play(table(pairs((4, 3), (3, 4))), A)))
    assert ("stop: futile" in futile, "overstated" in futile, "to look" in futile) == (True, False, False)


def test_the_json_and_the_methods_describe_the_looks():
    analysis = factorial()
    found = json.loads(json.dumps(report_as_json(report_of(analysis)), allow_nan=False))
    shown = [(each["look"], each["probably_overstated"], each["ci_level"]) for each in found["hypotheses"]]
    assert shown == [(1, True, pytest.approx(1 - 0.05 / 64)), (4, False, pytest.approx(1 - 0.04243, abs=1e-5))]
    assert (found["looks"]["spared"], found["arms"]["a"]["spared"], found["looks"]["open_arms"]) == (240, 120, [])
    assert [len(each["steps"]) for each in found["looks"]["paths"]] == [1, 4]
    assert "4 planned looks, at 25%, 50%, 75% and 100%" in methods(analysis)
    assert "y: a &gt; b" in render_verdicts(report_of(analysis), "report.html")
    files = figure_files(report_of(analysis), draw_figures(analysis))
    assert ({"looks-1-y", "looks-2-y"} <= set(files), "early stop" in files["hypothesis-1-y"]) == (True, True)


def test_a_run_that_has_not_reached_a_look_can_be_shown():
    design, rows = Design(("a", "b"), (A,), looks=FOUR), table(pairs()).assign(finished=False)
    report = report_of(analyse(design, rows, NO_TURNS, outcomes=["y"], ended=False))
    assert all("Looks tested: 0 of 4." in render(report) for render in (format_summary, render_page, render_markdown))


def test_the_path_and_the_boundaries_are_drawn_at_their_values():
    found = play(table(pairs((8, 1), (8, 1))), A)
    [path] = found.looks.paths
    plot = look_plot(found.design, path)
    points = [float(each.get("cx")) for each in elements(plot, "circle")]
    assert read_off(plot, points[-2:]) == pytest.approx([each.z for each in path.steps], abs=0.02)
    edges = [float(each.get("d")[1:].split()[0]) for each in elements(plot, "path") if each.get("stroke") == BOUNDS]
    assert read_off(plot, edges[::2]) == pytest.approx([3.3594, 2.7604, 2.3594, 2.0293], abs=0.02)


def test_the_plan_expects_what_the_reference_found_for_normal_data():
    design = Design(("a", "b", "spare"), (SignFlip("y", higher="a", lower="b", expect=2.8016 / 2000**0.5),), looks=FOUR)
    plan = assess_looks(design, 2000)
    [own] = plan.hypotheses
    assert (own.power, own.fixed_power) == pytest.approx((0.776, 0.8), abs=0.012)
    assert (plan.with_effect["a"], plan.with_none["spare"]) == pytest.approx((0.77, 0.66), abs=0.012)
    assert (plan.warnings(), plan.lines()[0]) == ([], "4 looks, at 500, 1,000, 1,500 and 2,000 sessions an arm.")
    assert assess_looks(replace(design, looks=()), 2000) is None


@pytest.mark.parametrize(("units", "sizes", "small"), [(44, (), (1,)), (48, (), ()), (160, [10] * 16, (1, 2))])
def test_the_plan_points_out_looks_too_small_to_decide(units, sizes, small):
    design = Design(
        ("a", "b"), (Difference("y", higher="a", lower="b", expect=(1, 1)),), looks=FOUR, clustered=bool(sizes)
    )
    plan = assess_looks(design, units, sizes)
    assert (plan.hypotheses[0].too_small, len(plan.warnings())) == (small, bool(small))


@pytest.mark.parametrize("test", [Difference, SignFlip, MannWhitney])
@pytest.mark.parametrize(("looks", "small"), [(10, ()), (11, (1,))])
def test_a_look_whose_level_is_under_the_least_p_of_drawn_flips_is_too_small(test, looks, small):
    shares = tuple(look / looks for look in range(1, looks + 1))
    design = Design(("a", "b"), (test("y", higher="a", lower="b"),), looks=shares, shared_items=True)
    assert assess_looks(design, 5000).hypotheses[0].too_small == small


def test_looks_save_sessions_and_keep_false_verdicts_rare():
    """A short run of the benchmark, which has the precise figures."""
    benchmark = run_path(str(REPO / "benchmarks" / "looks.py"))
    planned, _, none, _ = benchmark["effects"]()
    with benchmark["hurried"](999):
        [with_effect], [without] = planned.outcomes(60, [4]), none.outcomes(100, [4])
    assert (with_effect.supported > 0.65, with_effect.saved > 0.12) == (True, True)
    assert (without.confirmed <= 0.06, without.saved > 0.27) == (True, True)
