"""The grid of a study's sessions and their transcripts, in Chromium; and other tools' logs in the same pages."""

import base64
import html
import io
import json
import re
import shutil
from contextlib import chdir

import pytest
from PIL import Image
from playwright.sync_api import expect

from support.app import Served
from support.browser import MARKUP, assert_stays_text, button, follow, overflow, visiting
from support.lab import REPO, Lab
from support.logs import inspect_log, sample
from support.server import ModelServer, Raw, completion, schema_of

GRID = "/studies/trial/main/cases"
WIDTH = "picture => picture.decode().then(() => picture.naturalWidth)"
SHARED = REPO.parent / "shared/data/eval-logs"
# `plain` and `tooled` disagree on q1 and q2, and the other way on q3. The rest of the questions each have a mishap.
STUDY = """
import http.client, json
from contextlib import closing

def post(model, messages):
    tools = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
    body = json.dumps({"model": model.name, "messages": messages, "tools": tools}).encode()
    with closing(http.client.HTTPConnection(model.base_url.split("/")[2])) as connection:
        connection.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {model.api_key}"})
        return json.load(connection.getresponse())["choices"][0]["message"]

def play(session):
    question, style = session.item["question"], session.config.style
    if (style, session.item["id"]) == ("plain", "q6"):
        raise ValueError("the harness broke")
    messages = [{"role": "system", "content": "Name the city."}, {"role": "user", "content": question}]
    if style != "tooled":
        picture = [image_part("map.png")] * (session.item["id"] == "q0")
        messages.append({"role": "user", "content": [{"type": "text", "text": f"Be {style}."}, *picture]})
        return {"answer": session.ask("actor", messages).text}
    with session.endpoint() as model:
        messages.append(asked := post(model, messages))
        messages.append({"role": "tool", "tool_call_id": asked["tool_calls"][0]["id"], "content": "Atlas, page 12"})
        return {"answer": post(model, messages)["content"]}

study = Study(
    subject=play,
    items=[{"id": f"q{n}", "question": f"Which capital is number {n}?"} for n in range(7)],
    arms={name: {"style": name} for name in ("plain", "tooled", "terse")},
    scorers={"right": Judge("Is it Paris?", of="answer"), "short": lambda session, own: len(own["answer"]) < 9},
    hypotheses=[Difference("right", higher="tooled", lower="plain")],
)
"""
REPEATED = """
def play(session):
    messages = []
    for turn in range(3):
        messages.append({"role": "user", "content": "Go on."})
        messages.append(session.ask("actor", messages).message)
    session.ask("actor", [messages[1], {"role": "user", "content": "Sum it up."}])
    return {"answer": session.config.name, "points": session.replicate * session.config.rate + session.item}

study = Study(
    subject=play,
    arms={"a": {"name": "Paris", "rate": 0}, "b": {"name": "Lyon", "rate": 5}},
    items=[0, 1],
    replicates=2,
    hypotheses=[Preference("Which is right?", of="answer", higher="a", lower="b")],
)
"""


def respond(body):
    text = json.dumps(body["messages"])
    if schema := schema_of(body):
        if "yes" not in json.dumps(schema):
            return json.dumps(
                {"reason": "It is first.", "verdict": "A" if text.find("Paris") < text.find("Lyon") else "B"}
            )
        is_right = "Paris." in text
        return json.dumps(
            {"reason": f"It {'names' if is_right else 'misses'} it.", "verdict": "yes" if is_right else "no"}
        )
    if not (found := re.search(r"number (\d)", text)):
        return f"Reply to {len(body['messages'])}"
    case = "tooled" if "tools" in body else "plain" if "Be plain" in text else "terse", int(found[1])
    if case[0] == "tooled" and "Atlas" not in text:
        call = {"name": "look_up", "arguments": json.dumps({"place": MARKUP})}
        return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": call}]}
    answers = {
        ("plain", 1): {"content": "Surely Lyon, on the Rhône.", "reasoning_content": "I recall a river."},
        ("plain", 2): "Surely Nice.",
        ("tooled", 3): "Lyon, I think.",
        ("terse", 4): completion("Paris. Or per", "length"),
        ("plain", 5): Raw(400, {"error": {"message": "no capacity"}}),
    }
    return answers.get(case, "Paris.")


def png(width):
    Image.new("L", (width, 8)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def logs_of_inspect(lab):
    """The second has the same questions under other ids, in a file that is not ASCII."""
    said = [
        {"role": "user", "content": [{"type": "text", "text": "Q1"}, {"type": "image", "image": "attachment://pic"}]},
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "reasoning": "A map would help."}],
            "tool_calls": [{"id": "t", "function": "bash", "arguments": {"cmd": "ls maps"}}],
        },
        {"role": "tool", "tool_call_id": "t", "content": MARKUP},
        {"role": "assistant", "content": "It is Zürich."},
    ]
    picture = {"pic": f"data:image/png;base64,{base64.b64encode(png(31)).decode()}"}
    graded = {"match": {"value": "C", "explanation": "The same city."}}
    first = sample(1, "C", messages=said, attachments=picture, scores=graded)
    inspect_log(lab, "one.eval", [first, sample(2, "C"), sample(3, None, error={"message": "sandbox died"})])
    other = [
        sample(2, "C", id=1, messages=[{"role": "assistant", "content": "é" * 1_100_000}]),
        sample(1, "I", id=2, messages=[{"role": "assistant", "content": "It is Genève."}]),
        sample(3, "C", output={"choices": [{"stop_reason": "max_tokens", "message": said[-1] | {"content": "It"}}]}),
    ]
    path = inspect_log(lab, "two.json", other, model="lab/two")
    path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False), encoding="utf-8-sig")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("reading"))
    lab.models = ModelServer()
    lab.models.respond = respond
    with chdir(lab.path):
        (lab.path / "map.png").write_bytes(png(23))
        lab.study(STUDY)
        lab.command("run", "trial", *lab.models.overrides)
        lab.study(REPEATED, "repeated")
        lab.command("run", "repeated", *lab.models.overrides)
        logs_of_inspect(lab)
    yield lab
    lab.models.close()


@pytest.fixture(scope="module")
def app(runs):
    with Served(runs.path, "one.eval", "two.json") as app:
        yield app


@pytest.fixture(scope="module")
def http(app):
    with app.client() as client:
        yield client


@pytest.fixture
def page(browser, app):
    with visiting(browser, app.url) as page:
        yield page


def rows(page):
    return page.locator("#cases tbody th b")


def grid(http, address):
    """Each row's name, with the text of each of its scores."""
    answer = http.get(address)
    assert answer.status_code == 200, answer.text
    lines = html.unescape(answer.text).split('<th scope="row">')[1:]
    scores = re.compile(r'class="score".*?>(.*?)</span>', re.DOTALL)
    return {
        re.search("<b>(.*?)</b>", each)[1]: [re.sub("</?em>", "", s) for s in scores.findall(each)] for each in lines
    }


def test_two_clicks_lead_from_a_study_to_two_transcripts_that_disagree_and_keys_to_the_rest(page):
    page.goto("/studies/trial/main")
    follow(page, "Where they disagree")
    expect(rows(page)).to_have_text(["q1", "q2", "q3"])
    rows(page).first.click()
    tooled, plain = page.locator(".side").first, page.locator(".side").last
    expect(
        page.locator("#transcripts, #item").get_by_text("Which capital is number 1?").locator("visible=true")
    ).to_have_count(1)
    expect(page.locator("#shared .said")).to_have_text(["Name the city."])
    expect(tooled.locator("> .conversation .bubble")).to_have_count(2)
    expect(tooled.locator(".tool")).to_contain_text(re.compile("look_up.*place: .*Result.*Atlas, page 12", re.DOTALL))
    assert_stays_text(page, ".tool")
    expect(tooled).to_contain_text(re.compile(r"right: yes\s*It names it"))
    expect(plain).to_contain_text(re.compile(r"I recall a river.*Surely Lyon.*right: no\s*It misses it", re.DOTALL))
    expect(plain.locator("> header")).to_contain_text("2 calls · 22 tokens in, 14 out")

    for key, title in (("j", "q2"), ("j", "q3"), ("j", "q3"), ("k", "q2")):
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(f"Item {title}: tooled beside plain")
    page.get_by_label("The session to compare with").select_option("terse-r0-i2")
    button(page, "Compare").click()
    expect(page.locator("h1")).to_have_text("Item q2: tooled beside terse")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text("Item q3: tooled beside terse")
    page.set_viewport_size({"width": 390, "height": 800})
    assert overflow(page) == 0
    follow(page, "3 of 3 in the grid")
    expect(rows(page)).to_have_text(["q1", "q2", "q3"])
    assert overflow(page) == 0


def test_the_grids_state_is_its_address(page):
    page.goto(GRID)
    page.get_by_label("Disagreement").focus()
    page.get_by_label("Disagreement").select_option(label="tooled is higher")
    expect(rows(page)).to_have_text(["q1", "q2"])
    expect(page.get_by_label("Disagreement")).to_be_focused()
    page.get_by_role("searchbox").fill("LYON surely")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_text(["q1"])
    expect(page.locator(".excerpt mark")).to_have_text("Surely")
    expect(page.locator(".picked")).to_have_attribute("title", "plain-r0-i1")
    shared = page.url
    page.go_back()
    expect(rows(page)).to_have_text(["q1", "q2"])
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.goto(shared)
    expect(rows(page)).to_have_text(["q1"])
    follow(page, "Clear the filters")
    page.get_by_title("plain-r0-i0").click()
    assert page.locator(".side img").evaluate(WIDTH) == 23


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("differ=b", "q3"),
        ("differ=any&a=terse&b=tooled", "q3"),
        ("differ=any&outcome=answer&a=terse&b=plain", "q1 q2 q4"),
        ("value=no", "q1 q2 q3"),
        ("value== no", "q1 q2 q3"),
        ("value=no&arm=tooled", "q3"),
        ("outcome=llm_calls&value=>2&arm=plain", ""),
        ("outcome=llm_calls&value=>=2&arm=plain", "q0 q1 q2 q3 q4"),
        ("flaw=cut off", "q4"),
        ("flaw=lost", "q5"),
        ("flaw=crashed", "q6"),
        ("flaw=any", "q4 q5 q6"),
        ("differ=any&sort=b", "q3 q1 q2"),
        ("sort=low:plain", "q1 q2 q0 q3 q4 q5 q6"),
        ("q=RHÔNE", "q1"),
        ("q=river recall", "q1"),
        ("q=misses atlas", "q3"),
        ("q=nice atlas", ""),
        ("q=finish_reason", ""),
        ("q=rubric", ""),
        ("q=capacity", "q5"),
        ("q=Q2", "q2"),
    ],
)
def test_filters_and_orders(http, query, expected):
    assert list(grid(http, f"{GRID}?{query}")) == expected.split()


@pytest.mark.parametrize("query", ["outcome=rihgt", "a=fancy", "sort=high:fancy", "differ=yes"])
def test_an_address_that_names_what_is_not_there_is_refused(http, query):
    answer = http.get(f"{GRID}?{query}")
    assert (answer.status_code, query in answer.text) == (400, True)


def test_a_page_number_that_is_none_is_refused_in_a_page(http):
    answer = http.get(f"{GRID}?page=x", headers={"accept": "text/html"})
    assert (answer.status_code, "Back to Studies" in answer.text) == (400, True)


def test_repeats_a_preference_and_a_conversation_that_says_the_same_thing_again(page, http):
    address = "/studies/repeated/main/cases"
    assert grid(http, address) == {"0": ["1", "1", "0", "0"], "1": ["1", "1", "0", "0"]}
    page.goto(f"{address}?outcome=points&differ=b&sort=high:b")
    expect(page.locator("#cases tbody td").nth(1)).to_have_text(re.compile(r"1\s*6\s*mean 3.5"))
    rows(page).first.click()
    expect(page.locator(".side > header .score")).to_have_text(["1", "6"])
    expect(page.locator(".side h2")).to_have_text(["a repeat 1", "b repeat 1"])
    follow(page, "a")
    expect(page.locator(".side > .conversation .said")).to_have_text(
        ["Go on.", "Reply to 1", "Go on.", "Reply to 3", "Go on.", "Reply to 5", "Sum it up.", "Reply to 2"]
    )
    expect(page.locator(".side > .conversation .afresh")).to_have_text(["A new prompt, with 1 message from above"])
    expect(page.locator(".scoring")).to_contain_text("It is first.")


def test_without_items_a_row_is_a_replicate_and_outcomes_are_named_as_in_the_export(runs, http):
    with chdir(runs.path):
        play = 'def play(session):\n    return {"cost": 7, "y": session.config.x}'
        design = 'arms={"a": {}, "b": {"x": 1}}, base={"x": 0}, replicates=2, stages={"warm": Stage(sessions=1)}'
        runs.study(f"{play}\nstudy = Study(subject=play, {design})", "bare")
        runs.run(study="bare")
    address = "/studies/bare/main"
    assert grid(http, f"{address}/cases?outcome=own.cost") == {"0": ["7", "7"], "1": ["7", "7"], "0 of warm": ["7"]}
    assert grid(http, f"{address}/cases?outcome=cost")["0"] == ["0", "0"]
    assert "It has no messages" in http.get(f"{address}/sessions/warm-r0").text
    assert http.get(f"{address}/sessions/a-r0?beside=b-r1").status_code == 404


def test_a_short_item_with_no_question_is_shown_whole(runs, http):
    with chdir(runs.path):
        items = '[{"land": "Peru", "city": "Lima"}, {"land": "Fiji", "city": "Lautoka"}]'
        play = 'def play(session):\n    return {"y": 1}'
        runs.study(f'{play}\nstudy = Study(subject=play, arms={{"a": {{}}}}, items={items})', "short")
        runs.run(study="short")
    assert "land: Fiji, city: Lautoka" in http.get("/studies/short/main/cases").text


def test_an_open_grid_shows_new_sessions_and_an_amended_score(page, runs, http):
    folder = shutil.copytree(runs.folder(), runs.folder(name="live"))
    journal, address = folder / "sessions/plain-r0-i2.jsonl", "/studies/trial/live/cases"
    whole = journal.read_bytes()
    journal.unlink()
    page.goto(f"{address}?differ=a")
    expect(rows(page)).to_have_text(["q1"])
    assert grid(http, address)["q2"][0] == "waiting"
    journal.write_bytes(whole[: whole.rindex(b'{"kind":"score"') + 30])
    assert (grid(http, address)["q2"][0], grid(http, f"{address}?q=misses nice").keys()) == ("begun", {"q2"})
    journal.write_bytes(b"{\n" + whole)
    assert grid(http, address)["q2"][0] == "damaged"
    journal.write_bytes(whole)
    expect(rows(page)).to_have_text(["q1", "q2"])

    with chdir(runs.path):
        runs.study(STUDY.replace("< 9", "< 13"))
        words = ("trial", "--name", "live", *runs.models.overrides)
        assert runs.command("amend", *words, "--reason", "Too strict.").status == 0
        runs.command("run", *words)
        exported = {each["session_id"]: each for each in runs.export("--name", "live")}
    assert (exported["plain-r0-i2"]["short"], exported["plain-r0-i2"]["short_amended"]) == ("False", "True")
    page.get_by_label("Outcome").select_option("short_amended")
    page.wait_for_url("**/*short_amended*")
    shown = [grid(http, f"{address}?outcome={name}")["q2"][0] for name in ("short", "short_amended")]
    assert shown == ["no", "yes"]
    assert "Scorer short, as amended" in http.get("/studies/trial/live/sessions/plain-r0-i2").text


def test_a_bundle_is_read_in_the_same_pages(runs, http):
    with chdir(runs.path):
        assert runs.command("bundle", "repeated", "--output", "repeated.zip").status == 0
    address = "/studies/repeated/main"
    with Served(runs.path, "repeated.zip", env={"TMPDIR": str(runs.path)}) as app, app.client() as bundle:
        assert grid(bundle, f"{address}/cases?q=sum") == grid(http, f"{address}/cases") != {}
        assert "Reply to 5" in bundle.get(f"{address}/sessions/a-r0-i0?beside=b-r0-i0").text


def test_inspects_logs_are_paired_by_question_and_read_in_the_same_pages(page, http):
    assert grid(http, "/evals/cases") == {"1": ["yes", "no"], "2": ["yes", "yes"], "3": ["crashed", "yes cut off"]}
    assert [list(grid(http, f"/evals/cases?q={words}")) for words in ("GENÈVE is", "éé", "role")] == [["1"], ["2"], []]
    assert "sandbox died" in http.get("/evals/sessions/3").text
    page.goto("/studies")
    page.get_by_role("link", name="Logs of Inspect").click()
    page.get_by_label("Disagreement").select_option("any")
    expect(rows(page)).to_have_text(["1"])
    rows(page).click()
    one, two = page.locator(".side").first, page.locator(".side").last
    expect(one).to_contain_text(re.compile("A map would help.*bash.*ls maps.*Zürich.*The same city", re.DOTALL))
    assert_stays_text(page, ".tool .result")
    assert one.locator("img").evaluate(WIDTH) == 31
    expect(two).to_contain_text("It is Genève.")


def test_a_log_that_changes_is_not_read_at_its_old_places(runs, tmp_path):
    from goalgraph.errors import RunError
    from goalgraph.web.studies.log_cases import LogCases

    logs = LogCases([path := shutil.copy(runs.path / "two.json", tmp_path / "two.json")])
    assert logs.questions(logs.cases("match")) == ["Q2", "Q1", "Q3"]
    path.write_bytes(b" " + path.read_bytes())
    with pytest.raises(RunError, match="has changed since it was opened"):
        logs.questions(logs.cases("match"))


def test_real_logs_of_each_tool_give_their_messages_and_explanations():
    from goalgraph.web.studies.log_cases import LogCases

    def first(path, outcome):
        logs = LogCases([path])
        transcript = logs.transcript(logs.cases(outcome)[0])
        return logs, transcript, [each.role for each in transcript.messages]

    logs, transcript, roles = first(REPO / "tests/samples/other_tools/lm_eval", "exact_match,strict-match")
    assert [each.pieces for each in transcript.messages] == [["2 + 5 ="], [" 10."]]
    assert transcript.scorings[0].scores[0] == ("exact_match,strict-match", 0, "The answer was read as: [invalid]")
    assert len(logs.cases("acc")) == len(logs.labels)
    if not SHARED.exists():
        pytest.skip("no ../shared")
    _, transcript, roles = first(next(SHARED.glob("inspect/*security-guide.json")), "model_graded_fact")
    assert (roles, transcript.usage) == (["system", "user", "assistant"], "320 tokens in, 309 out")
    assert transcript.scorings[0].scores[0].reason.startswith("To evaluate the submission")
    logs, transcript, roles = first(SHARED / "tau-bench/gpt-4o-airline.json", "reward")
    use = next(use for each in transcript.messages for use in each.tool_uses)
    assert (use.name, use.arguments, "Mia" in use.result[0]) == ("get_user_details", "user_id: mia_li_3668", True)
    assert "tool" not in roles and len(logs.cases("reward")) == 4 * len(logs.labels)


@pytest.mark.parametrize(("name", "advice"), [("table.csv", "no messages to show"), ("gone.eval", "no such file")])
def test_serve_refuses_a_file_that_is_no_log(lab, name, advice):
    lab.write("table.csv", "arm,score\na,1\n")
    result = lab.command("serve", "--port", "0", name)
    assert (result.status, advice in result.err, name in result.err) == (2, True, True)
