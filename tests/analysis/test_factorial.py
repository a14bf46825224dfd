"""The grid, main effects and interaction plot of a study with factors, and pass@k."""

import json
import re
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from goalgraph_analysis import Difference
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.grid import grids
from goalgraph_analysis.report.interaction_plot import interaction_plot
from goalgraph_analysis.report.latex import render_latex
from goalgraph_analysis.report.markdown import render_markdown
from goalgraph_analysis.report.page import render_page, render_verdicts
from goalgraph_analysis.report.terminal import format_summary
from goalgraph_analysis.report.wording import arm_lines
from goalgraph_analysis.results import Check
from support.lab import REPO

FACTORS = {"size": ["small", "large"], "effort": ["low", "high"]}
EFFORT = Difference("score", higher={"effort": "high"}, lower={"effort": "low"})
RENDERERS = (format_summary, render_page, render_markdown, render_latex, lambda report: render_verdicts(report, ""))
NOTHING = Table([], [])


def report_of(design, rows, **options):
    sessions = pd.DataFrame({"session_id": str(n), "finished": True, "lost": False} | row for n, row in enumerate(rows))
    analysis = analyse(design, sessions, pd.DataFrame(), outcomes=["score"], **{"ended": True} | options)
    about = ("trial", "main", "registered", "f" * 64, "Does it help?", False)
    return Report(*about, analysis, {}, NOTHING, NOTHING, NOTHING, NOTHING, [], [], {})


def grid_report(factors=FACTORS, hypotheses=(), gaps=(), **options):
    """An item's score is its number, 2 more if large, 1 more if high, and 4 more if both."""
    cells = {"/".join(each): dict(zip(factors, each, strict=True)) for each in product(*factors.values())}
    design = Design((*cells, "baseline"), hypotheses, shared_items=True, cells=cells)
    rows = [
        {"arm": arm, "replicate": 0, "item_index": item, "finished": (arm, item) not in gaps}
        | {"score": item + 2 * ("large" in arm) + ("high" in arm) + 4 * ("large/high" in arm)}
        for arm in design.arms
        for item in range(10)
    ]
    return report_of(design, rows, **options)


def test_a_main_effect_averages_cells_equally_and_is_descriptive_unless_registered():
    report = grid_report(hypotheses=(EFFORT,))
    grid = grids(report.analysis)["score"]
    assert grid.means.header == ["size", "effort=low", "effort=high"]
    assert grid.means.rows[1] == ["large", "6.5 [4.33, 8.67] (n=10)", "11.5 [9.33, 13.7] (n=10)"]
    assert grid.beside.rows == [["baseline", "4.5 [2.33, 6.67] (n=10)"]]
    assert [row[::2] for row in grid.effects.rows] == [
        ["size: large minus small", "descriptive"],
        ["effort: high minus low", "tested above: supported"],
    ]
    found = report_as_json(report)
    size, effort = found["main_effects"]
    assert (size["effect"], effort["effect"], effort["ci"]) == (4, 3, found["hypotheses"][0]["ci"])
    for render in RENDERERS:
        assert all(each in render(report) for each in ("9.33, 13.7", "size: large minus small", "baseline"))


def test_an_item_that_lacks_a_cell_is_left_out_of_a_main_effect():
    report = grid_report(
        gaps={("small/high", 0), ("small/high", 1), ("baseline", 2)}, hypotheses=(EFFORT,), ended=False
    )
    size, tested = report_as_json(report)["main_effects"]
    assert (tested["effect"], tested["ci"], "tested when the run ends" in format_summary(report)) == (None, None, True)
    assert (size["effect"], size["n"], size["missing"]) == (4, 8, 2)
    assert re.search(r"\(n=8 of 10\) +descriptive so far", format_summary(report))


def test_a_main_effect_allows_for_clusters():
    sizes, totals = (2, 3, 4, 5, 6, 8, 12, 20), (1, 2, -1, 2, 3, 1, 4, 6)
    items = [(c, np.sign(totals[c]) * (n < abs(totals[c]))) for c, size in enumerate(sizes) for n in range(size)]
    design = Design(("a", "b"), shared_items=True, clustered=True, cells={"a": {"x": "a"}, "b": {"x": "b"}})
    rows = [
        {"arm": arm, "replicate": 0, "item_index": item, "cluster": cluster, "score": gain == (1 if arm == "b" else -1)}
        for arm in "ab"
        for item, (cluster, gain) in enumerate(items)
    ]
    [effect] = report_as_json(report_of(design, rows))["main_effects"]
    assert [effect["effect"], *effect["ci"], effect["clusters"]] == pytest.approx([0.3, 0.1176, 0.5, 8], abs=1e-4)


def test_a_dead_cell_is_no_result_and_enters_no_main_effect():
    dead = Check("recall", "huge/low", "recall reaches a prompt", 10, 0, "tripped")
    report = grid_report(FACTORS | {"size": ["small", "large", "huge"]}, checks=[dead])
    found = [(each["level"], each["effect"], each["dead"]) for each in report_as_json(report)["main_effects"]]
    assert found == [("large", 4, []), ("huge", None, ["huge/low"]), ("high", None, ["huge/low"])]
    for render in RENDERERS:
        assert render(report).count("it rests on huge/low (DEAD)") == 2
    plot = interaction_plot(report.analysis, "score")
    assert (plot.count(">DEAD<"), len(points(plot))) == (1, 6)


def points(plot):
    """The place of each cell's mark. The legend's lie above the first row."""
    marks = [each.get("d") for each in ElementTree.fromstring(plot).findall("{*}path[@fill]")]
    places = [tuple(map(float, each[1:].partition("m")[0].split())) for each in marks]
    return [x for x, y in places if y > 20]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_each_point_of_the_plot_lies_at_its_cells_mean(count):
    factors = dict(list((FACTORS | {"<b>": ["</text>", "&"]}).items())[:count])
    analysis = grid_report(factors).analysis
    plot = interaction_plot(analysis, "score")
    ticks = ElementTree.fromstring(plot).findall("{*}text[@text-anchor='middle']")
    scale = np.polyfit([float(each.get("x")) for each in ticks], [float(each.text) for each in ticks], 1)
    means = [each.mean for each in analysis.outcomes["score"].values()]
    assert np.polyval(scale, points(plot)) == pytest.approx(means, abs=0.02)


def repeats_of(by_item, **design):
    rows = [
        {"arm": "a", "replicate": n, "item_index": item, "cluster": min(item, 1), "score": value}
        for item, values in enumerate(by_item)
        for n, value in enumerate(values)
    ]
    report = report_of(Design(("a",), **{"repeated_items": True} | design), rows)
    return report, {each["k"]: each for each in report_as_json(report)["repeats"]}


@pytest.mark.parametrize("repeated_items", [True, False])
def test_the_estimates_of_pass_at_k_are_the_unbiased_ones(repeated_items):
    report, rates = repeats_of([[1] * 3 + [0] * 7] * 2, repeated_items=repeated_items)
    found = [rates[2]["pass_at_k"], rates[5]["pass_at_k"], rates[2]["pass_hat_k"], rates[10]["pass_hat_k"]]
    assert (found, len(rates)) == (pytest.approx([0.5333, 0.9167, 0.0667, 0], abs=1e-4), 10)
    assert all("0.533" in render(report) for render in RENDERERS)


def test_an_item_with_too_few_values_is_missing_and_not_zero():
    report, rates = repeats_of([[1, 1, None], [1, None, None], [0, 0, None]])
    assert [(each["pass_hat_k"], each["missing"]) for each in rates.values()] == [(2 / 3, 0), (0.5, 1), (None, 3)]
    assert "0.500 [0.09, 0.91] (n=2 of 3)" in format_summary(report)


def test_clusters_widen_the_interval_of_pass_at_k():
    items = [[1, 1], [1, 1], [0, 0], [0, 0]]
    assert repeats_of(items)[1][2]["pass_at_k_ci"] == pytest.approx([0.15, 0.85], abs=1e-3)
    # Clusters of 1 and 3 items count as 16 / 10.
    assert repeats_of(items, clustered=True)[1][2]["pass_at_k_ci"] == pytest.approx([0.0799, 0.9201], abs=1e-3)


@pytest.mark.parametrize("items", [[[1], [0], [1, 1]], [[0.5, 1], [0, 1]], [[0, 1, 1]]])
def test_there_is_no_pass_at_k_without_repeats_of_yes_or_no_items(items):
    assert repeats_of(items)[1] == {}


def test_tau_benchs_published_figures():
    source = REPO.parent / "shared/data/eval-logs/tau-bench/gpt-4o-airline.json"
    if not source.exists():
        pytest.skip("needs ../shared")
    by_task = pd.DataFrame(json.loads(source.read_bytes())).groupby("task_id")["reward"].agg(list)
    report, rates = repeats_of(by_task)
    assert [round(each["pass_at_k"], 3) for each in rates.values()] == [0.42, 0.567, 0.66, 0.72]
    assert re.search(r"pass\^k +0.420 .* 0.273 .* 0.220 .* 0.200 ", format_summary(report))


def test_a_corrected_main_effect_is_marked_and_a_preference_has_no_grid():
    cells = {f"{size}/{tone}": {"size": size, "tone": tone} for size, tone in product("sl", ("warm", "curt"))}
    sessions = pd.DataFrame(
        {"session_id": f"{arm}{n}", "arm": arm, "replicate": n, "finished": True, "lost": False}
        | dict.fromkeys(("good", "right", "preferred"), n % 3 > 0 or "warm" in arm)
        | {"good_drawn": True, "good_label": n % 2}
        for arm in cells
        for n in range(12)
    )
    names, level = ("good", "right", "preferred"), Difference("right", higher={"tone": "warm"}, lower={"tone": "curt"})
    design = Design(tuple(cells), (level,), cells=cells, scored=names, judged=names[::2], preferences=names[2:])
    found = analyse(design, sessions, pd.DataFrame(), outcomes=names, ended=True)
    marks = {name: {"corrected" in row[-1] for row in each.effects.rows} for name, each in grids(found).items()}
    assert marks == {"good": {True}, "right": {False}}
    assert {each.outcome for each in found.factorial} == {"good", "right"}
    assert "over 12 blocks" in arm_lines(found.hypotheses[0], found)[0]
