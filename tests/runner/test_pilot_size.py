"""What `goalgraph plan` makes of a pilot, and of planned looks."""

import re
from math import sqrt

import numpy as np
import pandas as pd
import pytest

from goalgraph import Difference, MannWhitney
from goalgraph_analysis.pilot_power import units_needed
from goalgraph_analysis.pilot_variance import PilotVariance, pilot_variance

Z = sqrt(7.849)
BETTER = Difference("score", higher="a", lower="b")
BENCHMARK = """
from goalgraph.scorers import exact

def play(session):
    question = f"{session.config.prompt} {session.item['id']}"
    return {"answer": session.ask("actor", [{"role": "user", "content": question}]).text}

study = Study(
    subject=play,
    items=Items([{"id": n, "gold": "yes", "topic": n // 2} for n in range(100)]),
    base={"actor.input_price": 1000, "actor.output_price": 2000, "actor.max_tokens": 50},
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    scorers={"correct": exact("answer", target="gold")},
    hypotheses=[Difference("correct", higher="a", lower="b", expect=0.1)],
)
"""


def sessions(by_arm, **columns):
    """`by_arm` has each unit's repeats."""
    rows = [
        {"arm": arm, "unit": unit, "value": value, **{name: each[unit] for name, each in columns.items()}}
        for arm, units in by_arm.items()
        for unit, repeats in enumerate(units)
        for value in repeats
    ]
    return pd.DataFrame(rows)


def planned(lab, server, *words, source=BENCHMARK):
    lab.study(source)
    result = lab.command("plan", "trial", *server.overrides, *words)
    assert result.status == 0, result.err
    return result.out


def figure(pattern, out):
    return float(re.search(pattern.replace("#", r"([\d,.]*\d)"), out)[1].replace(",", ""))


def test_the_reference_sizes():
    found = PilotVariance(between=0.04, within=0.2, count=20, df=19, units=20)
    assert [units_needed(found.at(repeats), 0.05, Z) for repeats in (1, 2, 4, np.inf)] == [754, 440, 283, 126]
    assert found.allowance == pytest.approx(1.385, abs=5e-4)
    assert units_needed(0.19, 0.1, Z, step=1) == 169  # McNemar's exact test takes 168 pairs


def test_the_variance_is_split_between_items_and_their_repeats():
    table = sessions({"a": [[1, 1], [1, 0], [0, 0], [1, 1]], "b": [[0, 0], [0, 0], [1, 1], [1, 0]]})
    found = pilot_variance(BETTER, table, paired=True, k=2)
    assert (found.within, found.between) == pytest.approx((0.25, 0.75 - 0.25 / 2))
    once = pilot_variance(BETTER, table.groupby(["arm", "unit"], as_index=False).first(), paired=True, k=2)
    assert (once.within, once.between) == (None, pytest.approx(np.var([1, 1, -1, 0], ddof=1)))
    passes = pilot_variance(Difference("score", higher="a", lower="b", repeats="all"), table, paired=True, k=2)
    assert (passes.within, passes.between) == (None, pytest.approx(np.var([1, 0, -1, 1], ddof=1)))


def test_clusters_ranks_and_unpaired_arms_have_their_own_variance():
    by_arm = {"a": [[3], [5], [1], [0], [1]], "b": [[0]] * 5}
    found = pilot_variance(BETTER, sessions(by_arm, cluster=[0, 0, 1, 1, 2]), paired=True, k=1)
    assert (found.count, found.between) == (3, pytest.approx(np.var([8 - 4, 1 - 4, 1 - 2], ddof=1) / (5 / 3) ** 2))
    assert pilot_variance(BETTER, sessions(by_arm, cluster=[0] * 5), paired=True, k=1) is None
    table = sessions({"a": [[1], [1e9]], "b": [[2], [3]]})
    ranks = pilot_variance(MannWhitney("score", higher="a", lower="b"), table, paired=False, k=1)
    assert (ranks.between, ranks.df) == (pytest.approx((4.5 + 0.5) / 16), 2)
    shifted = sessions({"a": [[0.3], [0.4], [0.8]], "b": [[0.2], [0.3], [0.7]]})
    assert pilot_variance(BETTER, shifted, paired=True, k=1).between == 0


def test_a_pilot_gives_the_size_for_the_stated_effect_and_the_likely_cost(lab, server):
    before = planned(lab, server)
    assert "With 100 items an arm, power is" in before
    assert "a difference of 10 points, a rate of 0.55 against 0.45" in before
    assert "Pilot" not in before

    server.respond = lambda body: "yes" if body["seed"] % (2 + (body["messages"][0]["content"][0] == "A") * 3) else "no"
    lab.run("--pilot", *server.overrides, "replicates=2")
    table = pd.DataFrame(lab.export("--pilot")).assign(correct=lambda rows: rows["correct"].str.lower() == "true")
    by_item = table.groupby(["arm", "item_index"])["correct"]
    within = by_item.var().groupby("arm").mean().sum()
    between = max(0, (by_item.mean()["a"] - by_item.mean()["b"]).var() - within / 2)
    lab.run("--pilot", "--item", "3", *server.overrides)  # later, and too small to stand in for it
    out = planned(lab, server)
    for repeats in (1, 2, 4):
        expected = units_needed(1.3853 * (between + within / repeats), 0.1, Z, 1 / repeats)
        assert figure(f"replicates={repeats}: about # items", out) == pytest.approx(expected, abs=1)
    assert figure(r"10 points \(as stated\) needs about # items", out) == figure("replicates=1: about #", out)
    assert "Low power" in out
    items = figure("The plan has # items", out)
    assert figure(r"(?s)likely.*in all[ \d,]+\$#", out) == pytest.approx(2 * items * (11e-3 + 7 * 2e-3), abs=0.01)

    assert "Low power" not in planned(lab, server, source=BENCHMARK.replace("expect=0.1", "expect=0.4"))
    unstated = planned(lab, server, source=BENCHMARK.replace(", expect=0.1", ""))
    assert figure("80% power is about a difference of # points", unstated) > 10
    assert "needs about" not in unstated

    edited = planned(lab, server, source=BENCHMARK.replace('"B"}', '"C"}'))
    assert "It is not used for b, where the plan differs from it in prompt" in edited
    assert "The pilot is not used here: it did not play these arms as they are now" in edited
    assert "in all" not in edited.partition("likely")[2]
    assert "it did not score correct as the plan does" in planned(lab, server, source=BENCHMARK.replace("exact", "f1"))


def test_a_pilot_that_cannot_give_a_size_says_why(lab, server):
    source = BENCHMARK.replace("range(100)])", 'range(40)], cluster="topic")').replace(", expect=0.1", "")
    lab.study(source)
    lab.run("--pilot")
    out = planned(lab, server, source=source)
    assert "Every pilot so far was simulated, so none is used" in out
    assert ("25 points" in out, "standard deviations" in out, "likely  " in out) == (True, False, False)

    server.respond = lambda body: "yes" if "A" in body["messages"][0]["content"] else "no"
    lab.run("--pilot", *server.overrides)
    out = planned(lab, server, source=source)
    assert "the difference in correct never varied in it" in out
    assert "likely  " in out


def test_a_judged_pilot_in_clusters_with_one_repeat(lab, server):
    source = BENCHMARK.replace("range(100)])", 'range(60)], cluster="topic")')
    source = source.replace('scorers={"', 'scorers={"kind": Judge("Is it kind?", of="answer"), "')
    seeded = server.respond
    server.respond = lambda body: seeded(body) if "response_format" in body else "yes" if body["seed"] % 2 else "no"
    lab.study(source)
    lab.run("--pilot", *server.overrides)
    out = planned(lab, server, "replicates=3", source=source)
    assert figure(r"needs about [\d,]+ clusters \(# items", out) == 2 * figure("needs about # clusters", out)
    assert "cannot tell what repeats buy, and gives the plan's repeats no credit" in out
    assert figure("(?s)likely.*?in all +#", out) == 2 * 48 * 3 * 2


def test_looks_give_the_expected_and_the_greatest_cost_and_one_too_small_is_named(lab, server):
    def costs(out):
        rows = (re.search(f"{case}  +(.*)", out)[1] for case in ("with the effect", "with none", "greatest"))
        return np.array([[float(cell.strip("$").replace(",", "")) for cell in row.split()] for row in rows])

    source = BENCHMARK.replace("expect=0.1)],", "expect=0.3)], looks=4,")
    out = planned(lab, server, source=source)
    *expected, greatest = costs(out)
    assert list(greatest) == [200, figure(r"in all[ \d,]+\$#", out)]
    for sessions, cost in expected:
        assert 100 < sessions < 170
        assert cost / greatest[1] == pytest.approx(sessions / 200, abs=0.01)
    assert "at 25, 50, 75 and 100 items an arm" in out
    assert "too small" not in out
    assert "look 1 is too small" in planned(lab, server, source=source.replace("range(100)", "range(40)"))

    server.respond = lambda body: "yes" if body["seed"] % 2 else "no"
    lab.study(source)
    lab.run("--pilot", *server.overrides)
    out = planned(lab, server, source=source)
    assert "for a difference of 30 points at the pilot's variance" in out
    assert costs(out)[2, 2] == pytest.approx(160 * (11e-3 + 7 * 2e-3))
