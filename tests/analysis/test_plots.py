"""A plot puts each value where its axis says, whatever the values and the names."""

import numpy as np
import pandas as pd
import pytest

from goalgraph_analysis import NonInferior, SignFlip
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.report.plots import hypothesis_plot, outcome_plot
from support.plots import elements, read_off


@pytest.mark.parametrize("values", [[0, 3, 40], [-0.25, 0.001, 0.3], [1e9, 1e9 + 1, 1e9 + 9], [2e-30, 5e-30, 9e-30]])
def test_each_dot_lies_at_its_value(values):
    plot = outcome_plot("score", {"a": values[:2], "b": values[2:]}, "session")
    places = [float(each.get("cx")) for each in elements(plot, "circle")]
    assert read_off(plot, places) == pytest.approx(values, rel=0, abs=(values[-1] - values[0]) / 100)


def test_the_effect_and_its_interval_lie_at_their_values():
    sessions = pd.DataFrame(
        {"session_id": f"{arm}{n}", "arm": arm, "replicate": n, "finished": True, "lost": False, "score": n * gain}
        for arm, gain in (("a", 2), ("b", 1))
        for n in range(12)
    )
    design = Design(("a", "b"), (SignFlip("score", higher="a", lower="b"),))
    [result] = analyse(design, sessions, pd.DataFrame(), outcomes=[], ended=True).hypotheses
    plot = hypothesis_plot(result, "session")
    effect = elements(plot, "circle")[-1]
    [interval] = [each.get("d") for each in elements(plot, "path") if each.get("stroke-width") == "2"]
    places = [effect.get("cx"), *(end.split()[0] for end in interval[1:].split("L"))]
    shown = read_off(plot, map(float, places), below=float(effect.get("cy")))
    assert shown == pytest.approx([5.5, *result.comparison.ci], abs=0.05)


def test_names_stay_text_and_dead_arms_and_values_off_the_scale_are_marked():
    plot = outcome_plot("<b>&\x00", {"</text>\ud800": [1, np.inf], "off": [-1e308, 1]}, "session", dead={"off"})
    assert {each.text for each in elements(plot, "text")} == {
        *("</text>\\ud800", "off (DEAD)", "1 off the scale →", "← 1 off the scale", "1"),
        "each session's <b>&\\x00; the bar is the mean",
    }


def test_a_plot_of_many_sessions_stays_small():
    values = np.random.default_rng(0).uniform(size=50_000).tolist()
    assert len(outcome_plot("score", {"a": values}, "session")) < 30_000


@pytest.mark.parametrize(("better", "margin"), [("higher", -2), ("lower", 2)])
def test_the_shading_of_non_inferiority_starts_at_its_margin(better, margin):
    sessions = pd.DataFrame(
        {"session_id": f"{arm}{n}", "arm": arm, "item_index": n, "cluster": n // 2, "score": (n + gain) % 5}
        for arm, gain in (("a", 2), ("b", 1))
        for n in range(40)
    ).assign(replicate=0, finished=True, lost=False)
    hypothesis = NonInferior("score", new={"x": "a"}, old={"x": "b"}, within=2, better=better, range=(0, 4))
    cells = {arm: {"x": arm} for arm in "ab"}
    design = Design(("a", "b"), (hypothesis,), shared_items=True, clustered=True, cells=cells)
    [result] = analyse(design, sessions, pd.DataFrame(), outcomes=[], ended=True).hypotheses
    plot = hypothesis_plot(result, "item", dead={"b"})
    shade = elements(plot, "rect")[-1]
    left, width, top = (float(shade.get(name)) for name in ("x", "width", "y"))
    ends = read_off(plot, [left, left + width], below=top)
    assert ends[better == "lower"] == pytest.approx(margin, abs=0.05)
    assert ends[0] < 0 < ends[1]
    assert all(words in plot for words in (">x=a<", ">x=b (DEAD)<", "20 clusters"))
