"""Labelling in Chromium, beside `goalgraph label`."""

import csv
import json
import re
import shutil
from contextlib import chdir

import pytest
from playwright.sync_api import expect

from goalgraph.store.folder import Folder, locked
from support.app import Served
from support.browser import MARKUP, assert_stays_text, button, overflow, refusals, visiting
from support.lab import Lab
from support.server import ModelServer, schema_of

STUDY = """
study = Study(
    subject=answer_prompt,
    items=[{"q": f"q{n}"} for n in range(10)],
    arms={"fancy": {"prompt": "ornate {q}"}, "plain": {"prompt": "bare {q}"}},
    scorers={
        "right": Judge("Is it right?", of="answer"),
        "clear": Judge("How clear?", of="answer", scale=(1, 10)),
        "share": Judge("How much?", of="answer", scale=(0.0, 1.0)),
    },
    hypotheses=[%s],
)
"""
DESIGNS = {
    "trial": 'Difference("right", higher="fancy", lower="plain")',
    "pair": 'Preference("Which is right?", of="answer", higher="fancy", lower="plain")',
}
PAGE = "/studies/trial/copy/labels"


def flatterer(body):
    text = body["messages"][-1]["content"]
    if not (schema := schema_of(body)):
        return f"{text} {MARKUP}"
    choices = schema["properties"]["verdict"].get("enum")
    if choices and "tie" in choices:
        verdict = "A" if text.index("ornate") < text.index("bare") else "B"
    else:
        verdict = ("no", "yes")["ornate" in text] if choices else 1
    return json.dumps({"reason": "The judge's secret.", "verdict": verdict})


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    lab, models = Lab(tmp_path_factory.mktemp("labels")), ModelServer()
    models.respond = flatterer
    with chdir(lab.path):
        for name, design in DESIGNS.items():
            lab.study(STUDY % design, name)
            lab.run(*models.overrides, study=name)
            lab.folder(name).rename(lab.path / name)
    models.close()
    with Served(lab.path) as app:
        app.lab = lab
        yield app


@pytest.fixture
def lab(app):
    """Each study's run, with no sample yet, under the name `copy`."""
    lab = app.lab
    for name in DESIGNS:
        shutil.copytree(lab.path / name, lab.folder(name, "copy"))
    with chdir(lab.path):
        yield lab
    for folder in ("mlruns/studies", "labels"):
        shutil.rmtree(lab.path / folder, ignore_errors=True)


@pytest.fixture
def page(browser, app, lab):
    with visiting(browser, app.url) as page:
        yield page


def label(lab, *words, study="trial"):
    return lab.command("label", study, "--name", "copy", *words)


def sheet(lab, study="trial"):
    with (lab.path / "labels" / f"{study}-copy.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(lab, labels):
    rows = [row | {"label": labels.get(place, row["label"])} for place, row in enumerate(sheet(lab))]
    with (lab.path / "labels" / "trial-copy.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def press(page, *keys):
    for key in keys:
        page.wait_for_selector("#answers[aria-busy=false]")
        page.keyboard.press(key)
    page.wait_for_selector("#answers[aria-busy=false]")


def results(lab):
    return json.loads((lab.folder(name="copy") / "results.json").read_text())["hypotheses"][0]


def test_a_key_press_a_session_checks_the_judge_blind(page, lab, browser, app):
    watcher = page.context.new_page()
    for each in (watcher, page):
        each.goto("/studies/trial/copy")
        expect(each.locator(".hypothesis")).to_contain_text("by an unchecked judge")
    answers = []
    page.on("requestfinished", lambda request: "/labels" in request.url and answers.append(request.response().text()))
    page.get_by_role("link", name="Check the judge").click()
    button(page, "Draw the sample").click()
    assert_stays_text(page, "#case")
    press(page, "n", "ArrowLeft")
    expect(page.locator("[aria-pressed=true]")).to_have_text("non")
    press(page, *"y" * 7)
    page.reload()
    expect(page.locator("#count")).to_have_text("Session 8 · 7 of 20 labelled")
    expect(watcher.locator("#results")).to_contain_text("7 labels made in the browser had yet to be used")
    expect(watcher.locator(".hypothesis")).to_contain_text("by an unchecked judge")
    assert lab.command("verify", "trial", "--name", "copy").status == 0
    press(page, *"y" * 13)
    assert len(answers) > 20
    assert not re.search(r"fancy|plain|-r0|secret|\"right\"", "".join([*answers, page.content(), page.url]))

    page.keyboard.press("Enter")
    for each in (page, watcher):
        expect(each.locator("#results")).to_contain_text("corrected difference")
    found = results(lab)
    assert (found["judge"], found["verdict"], found["uncorrected"]["effect"]) == ("checked", "inconclusive", 1)
    assert "Is the judge right?" in (lab.folder(name="copy") / "report.html").read_text()
    assert lab.command("verify", "trial", "--name", "copy").status == 0

    page.goto(PAGE)
    press(page, "ArrowLeft", "n")
    expect(page.get_by_role("alert")).to_contain_text("takes a reason")
    refusals(page)
    page.get_by_placeholder("Reason").fill("any slip")
    button(page, "no").click()
    expect(watcher.locator(".hypothesis")).to_contain_text('1 of them changed ("any slip")')
    expect(watcher.locator(".hypothesis .badge")).to_have_text("exploratory")


def test_it_is_the_commands_sample_and_the_two_can_be_mixed(page, lab):
    page.goto(PAGE)
    button(page, "Draw the sample").click()
    press(page)
    shown = page.request.get(f"{PAGE}/sample").json()["rows"]
    shutil.copytree(lab.path / "trial", lab.folder(name="twin"))
    lab.command("label", "trial", "--name", "twin", "--file", "labels/trial-copy.csv")
    assert [(row["code"], row["text"]) for row in sheet(lab)] == [(row["code"], row["texts"]["text"]) for row in shown]

    press(page, "y", "n")
    fill_in(lab, {1: "yes", 2: "no"})
    refused = label(lab)
    assert (refused.status, "yes in labels/trial-copy.csv, and no in the browser" in refused.err) == (2, True)
    fill_in(lab, {1: ""})
    assert "Read 3 new labels" in label(lab).out
    assert [row["label"] for row in sheet(lab)[:4]] == ["yes", "no", "no", ""]
    press(page, "n")
    expect(page.locator("#count")).to_have_text("Session 4 · 3 of 20 labelled")
    assert (results(lab)["judge"], results(lab)["verdict"]) == ("checked", "inconclusive")


def test_two_tabs_lose_nothing_and_a_refused_label_is_not_passed_over(page, lab):
    label(lab)
    other = page.context.new_page()
    for each in (page, other):
        each.goto(PAGE)
    press(page, "y", "y")
    press(other, "n")
    expect(other.get_by_role("alert")).to_contain_text("labelled “yes” elsewhere")
    press(other, "n", "n")
    expect(other.locator("#count")).to_have_text("Session 4 · 3 of 20 labelled")
    with locked(Folder(lab.path / "mlruns", "trial", "copy")):
        press(other, "y")
    expect(other.get_by_role("alert")).to_contain_text("Not saved")
    expect(other.locator("#count")).to_have_text("Session 4 · 3 of 20 labelled")
    label(lab)
    assert [row["label"] for row in sheet(lab)[:4]] == ["no", "yes", "no", ""]


def test_preferences_and_scales(page, lab):
    label(lab, study="pair")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/studies/pair/copy/labels")
    for _ in range(9):
        press(page)
        press(page, "1" if "bare" in page.locator("#case .columns .card").first.inner_text() else "2")
    assert overflow(page) == 0
    press(page, "t")
    label(lab, study="pair")
    rows = sheet(lab, "pair")
    assert [row.get(row["label"], "tie").split()[0] for row in rows] == ["bare"] * 9 + ["tie"]
    assert {row["label"] for row in rows} == {"A", "B", "tie"}

    label(lab, "--scorer", "clear")
    label(lab, "--scorer", "share")
    page.goto(PAGE)
    button(page, "Label what is drawn").click()
    press(page, "7", "0", *["ArrowRight"] * 18)
    page.keyboard.type("0.25")
    press(page, "Enter")
    label(lab)
    assert [float(row["label"]) for row in sheet(lab) if row["label"]] == [7, 10, 0.25]
    [code, *_] = (row["code"] for row in sheet(lab)[2:])
    for body in ({"code": code, "label": "11"}, {"code": "x", "label": "1"}):
        assert page.request.post(PAGE, data=body).status == 400


def test_a_bundle_is_only_read(browser, lab):
    label(lab)
    assert lab.command("bundle", "trial", "--name", "copy", "--output", "trial.zip").status == 0
    with Served(lab.path, "trial.zip", env={"TMPDIR": str(lab.path)}) as app, visiting(browser, app.url) as page:
        page.goto("/studies/trial/copy")
        expect(page.locator(".hypothesis")).to_contain_text("by an unchecked judge")
        expect(page.locator("a[href$='/labels']")).to_have_count(0)
        body = {"code": sheet(lab)[0]["code"], "label": "yes"}
        for path in (PAGE, f"{PAGE}/sample", f"{PAGE}/finish"):
            assert "can only be read" in page.request.post(path, data=body).json()["error"]
