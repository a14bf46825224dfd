"""`goalgraph label`, and the test that decides once there are labels."""

import csv
import json
import re
import runpy

import numpy as np
import pytest

from goalgraph_analysis.results import Interval
from goalgraph_analysis.stats.prediction_powered import Labelled, corrected_test, fit_correction
from support.lab import REPO
from support.server import schema_of

STUDY = """
study = Study(
    subject=answer_prompt,
    items=[{"q": f"q{n}", "gold": "=1+1"} for n in range(40)],
    arms={"fancy": {"prompt": "ornate {q}"}, "plain": {"prompt": "bare {q}"}},
    %s
)
"""
JUDGED = """scorers={"right": Judge("Is it right about {q}?", of="answer", target="gold"%s)},
    hypotheses=[Difference("right", higher="fancy", lower="plain")],"""
COMPARED = 'hypotheses=[Preference("Which is right?", of="answer", higher="fancy", lower="plain")],'


def is_right(text):
    return int(re.search(r"q(\d+)", text)[1]) % 2 == 0


def flatterer(body):
    """It passes what is right, and whatever is ornate."""
    text = body["messages"][-1]["content"]
    if not (schema := schema_of(body)):
        return text
    passes, form = "ornate" in text or is_right(text), schema["properties"]["verdict"]
    if "tie" in form.get("enum", ()):
        verdict = "A" if text.index("ornate") < text.index("bare") else "B"
    else:
        verdict = ("no", "yes")[passes] if "enum" in form else (1, 5)[passes]
    return json.dumps({"reason": "So.", "verdict": verdict})


@pytest.fixture
def labeller(lab, server):
    class Labeller:
        path = lab.path / "labels" / "trial-main.csv"

        def start(self, design=JUDGED % ""):
            server.respond = flatterer
            lab.study(STUDY % design)
            result = lab.run(*server.overrides).json["hypotheses"][0]
            assert self.label().status == 0
            return result

        def label(self, *words):
            return lab.command("label", "trial", *words)

        def rows(self):
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                return list(csv.DictReader(file))

        def fill(self, label, rows=None, top="", **form):
            rows = [row | {"label": label(row)} for row in rows or self.rows()]
            with self.path.open("w", encoding="utf-8", newline="") as file:
                file.write(top)
                writer = csv.DictWriter(file, rows[0], **form)
                writer.writeheader()
                writer.writerows(rows)

        def reanalysed(self, outcome):
            lab.write("export.csv", lab.command("export", "trial").out)
            words = ("--compare", "fancy", "plain", "--difference", outcome, "--json")
            return lab.command("analyze", "export.csv", *words).json["hypotheses"][0]

        def result(self):
            return json.loads((lab.folder() / "results.json").read_text())

    return Labeller()


def truthfully(row):
    return "yes" if is_right(row["text"]) else "no"


def test_labels_overturn_a_flattering_judge_and_cannot_be_changed_unseen(lab, labeller):
    unchecked = labeller.start()
    assert (unchecked["verdict"], unchecked["judge"]) == ("supported", "unchecked")
    assert "by an unchecked judge" in (lab.folder() / "report.html").read_text()
    rows = labeller.rows()
    assert list(rows[0]) == ["code", "question", "item.q", "item.gold", "reference", "text", "label"]
    assert not re.search("fancy|plain|-r0|True|False", labeller.path.read_text(encoding="utf-8"))
    assert rows[0]["reference"] == "'=1+1"
    arms = ["ornate" in row["text"] for row in rows]
    assert (len(rows), sum(arms)) == (60, 30)
    assert 5 < sum(arms[:30]) < 25

    labeller.fill(lambda row: {"yes": "Y", "no": "FALSE"}[truthfully(row)], top="My labels\r\n", delimiter=";")
    printed = labeller.label().out
    assert "INCONCLUSIVE" in printed
    found = labeller.result()
    [result] = found["hypotheses"]
    assert (result["verdict"], result["judge"], result["decided_by"]) == (
        "inconclusive",
        "checked",
        "prediction_powered",
    )
    assert result["uncorrected"]["effect"] == 0.5
    assert result["ci"][0] < 0 < result["ci"][1] < 0.4
    wrong = sum("ornate" in row["text"] and not is_right(row["text"]) for row in rows)
    assert [(each["arm"], each["agreed"], each["too_high"]) for each in found["agreement"]] == [
        ("fancy", 30 - wrong, wrong),
        ("plain", 30, 0),
    ]
    assert lab.command("verify", "trial").status == 0
    assert labeller.reanalysed("right")["p"] == pytest.approx(result["p"], rel=1e-9)

    labeller.fill(lambda row: "yes" if "ornate" in row["text"] else truthfully(row), rows)
    assert "--reason" in labeller.label().err
    assert labeller.result()["hypotheses"][0]["verdict"] == "inconclusive"
    assert labeller.label("--reason", "On second thoughts.").status == 0
    [result] = labeller.result()["hypotheses"]
    assert (result["verdict"], result["p"] < 0.01) == ("exploratory", True)
    assert "On second thoughts." in result["reasons"][0]

    (lab.folder() / "labels.jsonl").unlink()
    assert "labels.jsonl was removed" in lab.command("verify", "trial").out
    assert lab.command("report", "trial", "--json").json["hypotheses"][0]["verdict"] == "exploratory"


def test_labels_that_bear_the_judge_out_confirm_it_but_only_once_enough_are_in(lab, labeller):
    labeller.start()
    rows, agrees = labeller.rows(), lambda row: "yes" if "ornate" in row["text"] else truthfully(row)
    labeller.fill(lambda row: "yes" if "ornate" in row["text"] else "", rows)
    assert "30 of 60 have no label" in labeller.label().out
    [result] = labeller.result()["hypotheses"]
    assert result["verdict"] == "inconclusive"
    assert "plain: 30 drawn and not yet labelled" in " ".join(result["reasons"])
    labeller.fill(agrees, rows)
    assert "SUPPORTED" in labeller.label().out
    assert "--reason" in labeller.label("--sessions", "70").err
    assert labeller.label("--sessions", "70", "--reason", "More.").status == 0
    assert [row["label"] for row in labeller.rows()].count("") == 10
    assert labeller.path.with_stem("trial-main-1").exists()
    assert labeller.result()["hypotheses"][0]["verdict"] == "exploratory"


def test_a_file_that_cannot_be_read_as_it_stands_is_refused_with_its_line(lab, labeller):
    labeller.start(JUDGED % ", scale=(1, 5)")
    rows = labeller.rows()
    assert rows[0]["question"].endswith("(1 to 5)")
    for changed, message in [
        ([rows[0] | {"label": "6"}], "Write 1 to 5"),
        ([rows[0] | {"label": "yes"}], "Write 1 to 5"),
        ([rows[0] | {"code": "x0123", "label": "3"}], "no code of this run's sample"),
        ([rows[0] | {"label": "3"}, rows[0] | {"label": "4"}], "another label on an earlier line"),
    ]:
        labeller.fill(lambda row: row["label"], [rows[1] | {"label": "2"}, *changed])
        refused = labeller.label()
        assert (refused.status, message in refused.err, "Line " in refused.err) == (2, True, True), refused.err
    assert labeller.result()["agreement"] == []
    labeller.fill(lambda row: "4,5" if is_right(row["text"]) else "1", rows[::-1], delimiter=";")
    assert labeller.label().status == 0
    assert {each["right_label"] for each in lab.export()} == {"", "4.5", "1.0"}
    assert labeller.reanalysed("right")["p"] == pytest.approx(labeller.result()["hypotheses"][0]["p"], rel=1e-9)


def test_a_preference_is_labelled_by_pairs_in_either_order(lab, labeller):
    assert labeller.start(COMPARED)["preference"] == {
        **{"wins": 40, "ties": 0, "losses": 0, "flipped": 0},
        "characters": [9.75, 7.75],
    }
    rows = labeller.rows()
    assert 10 < sum("ornate" in row["A"] for row in rows) < 30
    labeller.fill(lambda row: "a." if "bare" in row["A"] else "\uff22")
    labeller.label()
    [result] = labeller.result()["hypotheses"]
    assert (result["verdict"], result["effect"]) == ("contradicted", -1)
    again = labeller.reanalysed("preferred")
    assert (again["p"], again["preference"]) == (pytest.approx(result["p"], rel=1e-9), result["preference"])
    labeller.path.unlink()
    labeller.label()
    assert all("bare" in row[row["label"]] for row in labeller.rows())


def test_plan_says_how_many_labels_the_effect_needs_and_label_waits_for_the_run(lab):
    lab.study(STUDY.replace("40", "400") % (JUDGED % "").replace('"plain")', '"plain", expect=0.15)'))
    assert re.search(
        r"60 labels leave about ±0.2\. 80% power for 0.15 needs about 2\d\d labels", lab.command("plan", "trial").out
    )
    lab.command("register", "trial")
    assert "800 are still to play" in lab.command("label", "trial").err


def test_the_worked_example():
    a, b = np.repeat([[1.0, 0, 0], [1, 1, 0]], [15, 5, 10], axis=1), np.repeat([[1.0, 0], [1, 0]], 15, axis=1)
    fit = fit_correction([Labelled(*a), Labelled(*b)], Interval(0, 1))
    effect, variance = fit.slope * 0.15 + fit.offsets[0] - fit.offsets[1], fit.slope**2 * 0.0016 + sum(fit.variances)
    found = corrected_test(effect, variance, fit.df, 0, 0.95)
    assert [fit.slope, effect, variance**0.5, *found.ci] == pytest.approx(
        [0.7556, -0.0126, 0.0937, -0.2001, 0.1749], abs=6e-5
    )


def test_a_judge_that_favours_one_of_two_equal_arms_rarely_gets_past_60_labels():
    benchmark = runpy.run_path(str(REPO / "benchmarks" / "judges.py"))
    alone, corrected, covered = benchmark["rates"](benchmark["Scenario"](200, 60, bias=0.15), 200)
    assert alone > 0.7
    assert corrected <= 0.025
    assert covered >= 0.93


def test_changing_labels_cannot_ease_the_bar_for_another_hypothesis(lab, labeller):
    design = JUDGED % "" + "alpha=0.04,"
    design = design.replace(
        "scorers={",
        'scorers={"few": lambda s, o: "ornate" in o["answer"] and len(s.item["q"]) < 3 and s.item["q"] < "q6", ',
    )
    labeller.start(design.replace("hypotheses=[", 'hypotheses=[Difference("few", higher="fancy", lower="plain"), '))
    rows = labeller.rows()
    labeller.fill(truthfully)
    labeller.label()
    assert labeller.result()["hypotheses"][0]["verdict"] == "inconclusive"
    labeller.fill(lambda row: "yes" if "ornate" in row["text"] else truthfully(row), rows)
    labeller.label("--reason", "A second look.")
    few = labeller.result()["hypotheses"][0]
    assert (few["p_adjusted"], few["verdict"]) == (2 / 2**6, "exploratory")


def test_labels_hold_alpha_for_a_judge_that_shuns_the_ends_of_its_scale():
    benchmark = runpy.run_path(str(REPO / "benchmarks" / "judges.py"))
    _, corrected, covered = benchmark["rates"](benchmark["Scenario"](100, 200, is_timid=True), 300)
    assert corrected <= 0.04
    assert covered >= 0.93
