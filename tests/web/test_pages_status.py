"""A study's own page and its report, in Chromium: what they say is what the command line says."""

import json
import re
import shutil
import signal
from contextlib import chdir
from threading import Event

import pytest
from playwright.sync_api import expect

from support.app import Served
from support.browser import MARKUP, assert_stays_text, overflow, visiting
from support.lab import Lab, wait_until
from support.server import Raw, schema_of

STUDY = '''"""%(question)s

%(prose)s
"""
from goalgraph import *

study = Study(
    subject=answer_prompt,
    items=[{"q": f"What is {n}?"} for n in range(%(items)s)],
    arms={"a": {"prompt": "A {q}"}, "b": {"prompt": "B {q}"}},
    scorers={"right": Judge("Is it right?", of="answer")},
    hypotheses=[Difference("right", higher="%(higher)s", lower="%(lower)s")],
    %(more)s
)
'''
FIRST = {
    "question": "Is a better?",
    "prose": "We expect a to win.",
    "higher": "a",
    "lower": "b",
    "items": 8,
    "more": "",
}
SECOND = {"question": "Is b better?", "prose": "We always expected b.", "higher": "b", "lower": "a"}


def model(body):
    """`a` is right but for item 0, and `b` only on that and item 1."""
    text = body["messages"][-1]["content"]
    if not schema_of(body):
        return f"{text} {MARKUP}" + "padding " * 400 * text.startswith("A What is 0")
    arm, n = re.search(r"([AB]) What is (\d+)", text).groups()
    is_right = int(n) > 0 if arm == "A" else int(n) < 2
    return json.dumps({"reason": f"Because of {arm}{n}.", "verdict": "yes" if is_right else "no"})


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("status"))
    with Served(lab.path) as app:
        app.lab = lab
        yield app


@pytest.fixture
def lab(app, server):
    server.respond = model
    with chdir(app.lab.path):
        write(app.lab)
        yield app.lab
    for folder in ("mlruns/studies", "registrations"):
        shutil.rmtree(app.lab.path / folder, ignore_errors=True)


@pytest.fixture
def page(browser, app):
    with visiting(browser, app.url) as page:
        yield page


def write(lab, **changes):
    lab.write("studies/trial.py", STUDY % (FIRST | changes))


def status(page):
    return page.locator("#status .badge").first


def forgive_failed_requests(page):
    page.problems[:] = [each for each in page.problems if "Failed to load resource" not in each]


def test_an_open_page_outlives_its_server_and_shows_an_amendment_with_both_texts(
    browser, server, tmp_path, monkeypatch
):
    lab, server.respond = Lab(tmp_path), model
    monkeypatch.chdir(tmp_path)
    write(lab)
    lab.run(*server.overrides)
    with Served(lab.path) as first, visiting(browser, first.url) as page:
        page.goto("/studies/trial/main")
        expect(page.locator(".hypothesis")).to_contain_text("right: a > b")
        expect(page.locator("#status .badge")).to_have_text(["complete"])
        first.kill()
        expect(page.locator("#toasts")).to_contain_text("out of date")
        write(lab, **SECOND)
        assert lab.command("amend", "trial", *server.overrides, "--reason", "second thoughts").status == 0
        with Served(lab.path, "--port", first.url.rpartition(":")[2]):
            expect(page.locator("#status .badge")).to_have_text(["complete", "amended"])
            expect(page.locator("#results")).to_contain_text("DEVIATED")
            expect(page.locator("#toasts")).to_be_empty()
            expect(page.locator(".version")).to_have_text(
                [
                    re.compile(r"As first frozen.*We expect a to win.*right: a > b", re.DOTALL),
                    re.compile(r"16 sessions.*second thoughts.*We always expected b.*right: b > a", re.DOTALL),
                ]
            )
            page.goto(f"{first.url}/studies")
            listed = page.locator("a.study").inner_text()
            page.goto("about:blank")
        forgive_failed_requests(page)
    assert all(each in listed for each in ("amended", "Is a better?", "Is b better?", "a > b", "b > a"))
    for name in ("report.html", "report.md", "registration.md"):
        text = (lab.folder() / name).read_text()
        assert all(each in text for each in ("We expect a to win.", "We always expected b.")), name


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_stopped_is_interrupted_at_once(page, lab, server, sign):
    answer = Event()
    server.respond = lambda body: answer.wait() and model(body)
    with lab.spawn("run", "trial", *server.overrides) as run:
        try:
            wait_until(lambda: server.requests)
            page.goto("/studies/trial/main")
            assert status(page).inner_text() == "running"
            run.send_signal(sign)
            if sign == signal.SIGKILL:
                run.wait()
            else:
                wait_until(lambda: "Stopping once" in run.stderr.readline())
            page.reload()
            assert status(page).inner_text() == "interrupted"
        finally:
            run.kill()
            answer.set()
    expect(page.locator("#progress")).to_contain_text(re.compile("Interrupted.*carries on from here", re.DOTALL))
    if sign == signal.SIGINT:
        lab.run(*server.overrides)
        expect(status(page)).to_have_text("complete")
        expect(page.locator("#progress .notice")).to_have_count(0)
        expect(page.locator("#results")).not_to_contain_text("INCOMPLETE")


def test_a_cap_a_loss_and_a_look_are_told_as_the_command_line_tells_them(page, lab, server):
    def shown(name="main"):
        page.goto(f"/studies/trial/{name}")
        return status(page).inner_text(), page.locator("#progress").inner_text()

    assert lab.command("register", "trial", *server.overrides).status == 0
    assert shown()[0] == "not started"
    capped = lab.run(*server.overrides, "runner.max_calls=3", expect=1)
    word, told = shown()
    assert word == capped.json["status"] == "incomplete"
    assert re.search("goalgraph: (.*)", capped.err)[1] in told

    failed = Raw(500, {"error": {"message": "down"}})
    server.respond = lambda body: failed if body["messages"][-1]["content"] == "B What is 7?" else model(body)
    printed = lab.run(*server.overrides, "runner.retries=0", expect=1).json
    word, told = shown()
    assert word == printed["status"] == "incomplete"
    assert "will try 1 lost session again" in told

    refused = Raw(400, {"error": {"message": "no"}})
    server.respond = lambda body: refused if body["messages"][-1]["content"] == "B What is 7?" else model(body)
    for_good = lab.run(*server.overrides, "--name", "refused").json
    word, told = shown("refused")
    assert (word, "1 lost" in told, "again" in told) == (for_good["status"], True, False) == ("complete", True, False)

    server.respond = model
    write(lab, items=60, more="looks=3,", question="Sooner?")
    spared = lab.run(*server.overrides, "--name", "looks").json["looks"]["spared"]
    word, told = shown("looks")
    assert (word, spared > 0) == ("complete", True)
    assert f"spared {spared} sessions" in told


def test_one_damaged_file_blanks_neither_the_list_nor_the_page(page, lab, server):
    lab.run(*server.overrides)
    start = '{"kind":"start","time":1,"format":2,"version":"0"}\n'
    damage = {
        "amendment-1.json": "{",
        "seals.jsonl": start,
        "labels.jsonl": start,
        "results.json": "[]",
        "sessions/a-r0-i0.jsonl": None,
        "sessions/b-r0-i0.jsonl": start.replace(":2", ":99"),
    }
    for number, (name, text) in enumerate(damage.items()):
        path = shutil.copytree(lab.folder(), lab.folder(name=f"copy{number}")) / name
        path.unlink(missing_ok=True)
        path.mkdir() if text is None else path.write_text(text)
    page.goto("/studies")
    expect(page.locator(".study")).to_have_count(7)
    expect(page.locator(".study", has_text="trial · main")).to_contain_text("complete")
    for number, name in enumerate(damage):
        page.goto(f"/studies/trial/copy{number}")
        if name == "results.json":
            expect(page.locator(".hypothesis")).to_be_visible()
        else:
            expect(page.locator("main [role=alert]").first).to_contain_text(re.compile("damaged|newer format|a-r0-i0"))
        assert name.startswith("amendment") or "We expect a to win." in page.locator("#plan").inner_text()
    page.goto("about:blank")
    forgive_failed_requests(page)


def test_stages_and_chains_are_counted(app, lab):
    lab.study("""
        def play(session):
            return {}

        stages = {"first": Stage({}, sessions=3)}
        arms = {"A b": {}, "c": {}}
        study = Study(subject=play, stages=stages, arms=arms, items=range(2), chain=True, replicates=2)
    """)
    lab.command("run", "trial")
    next((lab.folder() / "sessions").glob("a_b-*-r1-i1.jsonl")).unlink()
    page = app.client().get("/studies/trial/main").text
    assert re.findall(r"\d of \d finished", page) == ["3 of 3 finished", "3 of 4 finished", "4 of 4 finished"]


def test_long_cell_names_are_shown_whole(page, lab):
    names = [f"a_model_with_a_very_long_name_that_ends_in_{each}" for each in "12"]
    factors = {
        "prompt": {name: {"prompt": name} for name in names},
        "effort": {"rather_high": {}, "low": {"system": "x"}},
    }
    tested = f"Difference('cost', higher={{'prompt': {names[0]!r}}}, lower={{'prompt': {names[1]!r}}})"
    lab.study(f"study = Study(subject=answer_prompt, factors={factors!r}, hypotheses=[{tested}])")
    assert lab.command("register", "trial").status == 0
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto("/studies/trial/main")
        name = page.locator("#progress").get_by_text(f"{names[1]}/rather_high")
        assert (name.evaluate("each => each.scrollWidth - each.clientWidth"), overflow(page)) == (0, 0)
    page.get_by_role("link", name=f"{names[0]}/low against {names[1]}/low").click()
    expect(page).to_have_url(re.compile(rf"/cases\?outcome=cost&a={names[0]}%2Flow&b={names[1]}%2Flow&differ=any"))


def test_a_report_copied_alone_has_no_dead_link_and_shows_the_clearest_disagreements(browser, lab, server, tmp_path):
    lab.run(*server.overrides)
    lab.write("export.csv", lab.command("export", "trial").out)
    words = ("--compare", "a", "b", "--difference", "right", "--report", "analysis.html")
    assert lab.command("analyze", "export.csv", *words).status == 0
    for source in (lab.path / "analysis.html", lab.folder() / "report.html"):
        (alone := tmp_path / source.stem).mkdir()
        with visiting(browser, alone.as_uri(), width=390) as page:
            page.goto(shutil.copy(source, alone / "page.html").as_uri())
            targets = page.eval_on_selector_all("[href]", "all => all.map(each => each.getAttribute('href'))")
            assert all(each.startswith("#") and page.locator(each).count() == 1 for each in targets), targets
            assert page.evaluate("[...document.querySelectorAll('[src]')].every(each => each.naturalWidth > 0)")
            assert overflow(page) == 0
            if source.stem == "analysis":
                continue
            expect(page.locator(".way")).to_have_text(
                ["right: a above b in 6 of 8 items", "right: b above a in 1 of 8 items"]
            )
            expect(page.locator(".case")).to_have_count(4)
            assert_stays_text(page, ".case >> nth=0")
            case = page.locator(".case").last.inner_text()
            assert re.search(r"What is 0\?.*b: yes.*B What is 0.*Because of B0.*a: no.*Because of A0", case, re.DOTALL)
            assert "characters …]" in case and len(case) < 1500
            page.emulate_media(media="print")
            page.set_viewport_size({"width": 680, "height": 900})  # A4, less its margins
            assert overflow(page) == 0
