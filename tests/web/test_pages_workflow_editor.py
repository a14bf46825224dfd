"""The workflow editor and a run's page, in Chromium."""

import json
import re
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from goalgraph import load
from goalgraph.cli.main import main
from goalgraph.workflow.document.canonical import canonical_json, canonical_text
from goalgraph.workflow.document.files import from_json, parse_document
from goalgraph.workflow.templates.library import instantiate, shipped_templates, template_block
from support.amendments import LEAD, add, connect, remove, update
from support.browser import MARKUP, assert_stays_text, button, confirm, downloaded, overflow, refusals, visiting
from support.crew import DONE, agent, cap, check, document, edge, gate, reviewed, writes
from support.editor import Editor
from support.lab import REPO
from support.server import schema_of

SAMPLES = sorted(REPO.parent.glob("shared/data/grooph/valid/*.grooph.json"))
TEMPLATE = shipped_templates()["review-loop"]
OURS = canonical_json(instantiate(TEMPLATE, {slot.key: slot.example for slot in template_block(TEMPLATE).slots}))
# With a gate before the end, as grooph's has.
OURS["nodes"].append(gate(options=["approve", "reject"]))
OURS["edges"] = [each | {"to": "gate"} if each["to"] == "done" else each for each in OURS["edges"]]
OURS["edges"] += [edge("gate", "done", "pass"), edge("gate", "builder", "fail")]
OURS["loops"][0]["members"].append("gate")
OURS["loops"][0]["back"].append("gate-builder")
REVIEW_LOOP = next((json.loads(path.read_bytes()) for path in SAMPLES if path.name.startswith("review-loop")), OURS)
# What JavaScript's JSON would reorder, round or drop, in keys that the format lacks and in those that it has.
AWKWARD = (
    json.dumps(reviewed(cap(2, **{"10": 1, "9": 2})) | {"name": MARKUP})[:-1]
    + ', "layout": {"builder": {"x": 2.0, "y": 1e-7, "w": 300, "z": [1]}, "constructor": {"x": 1, "y": 2}},'
    + ' "x": {"b": 12345678901234567890123, "2": -0.0, "1": 9007199254740993, "__proto__": {"a": "\\ud83d \\r\\n é"}}}'
).encode()


@pytest.fixture
def editor(browser, served):
    with visiting(browser, served.url) as page:
        yield Editor(page)


def kept(served, key):
    return served.folder / "mlruns" / "app" / "workflows" / f"{key}.grooph.json"


def build(editor, target):
    page, names = editor.open_new().page, {node["id"]: node["name"] for node in target["nodes"]}
    editor.name(target)
    editor.enter(target, skipping=("grooph", "id", "name", "nodes", "edges", "loops", "policies", "layout"))
    for node in target["nodes"]:
        editor.add_node(node["kind"])
        editor.name(node)
        editor.enter(node)
        expect(editor.figure(node["id"])).to_be_visible()
    for number, each in enumerate(target["edges"]):
        dot, end = editor.figure(each["from"]).locator(".handle"), editor.figure(each["to"])
        if number % 2:
            dot.click()
            end.click()
        else:
            editor.drag(dot, end)
        expect(editor.field("Id")).to_have_value(f"e-{each['from']}-{each['to']}")
        editor.enter(each)
        editor.name(each)
        expect(editor.figure(each["id"])).to_have_count(1)
    expect(editor.findings).to_contain_text("E_CYCLE_NO_STOP")
    expect(editor.findings).to_contain_text("cannot be run")
    for loop in target["loops"]:
        editor.add("loop")  # which finds its members and back edges
        editor.name(loop)
        expect(editor.field(names[loop["members"][0]], editor.group("Members"))).to_be_checked()
        editor.enter(loop, skipping=("id", "name", "members", "back"))
    for policy in target["policies"]:
        editor.add("policy")
        editor.name(policy)
        editor.enter(policy, skipping=["id"])
    expect(editor.findings).to_contain_text("can be run")
    return page


def test_the_review_loop_is_built_from_an_empty_page_saved_validated_and_run(editor, served, tmp_path, capsys):
    page = build(editor, REVIEW_LOOP)
    file = kept(served, editor.save())
    assert file.read_text() == canonical_text(from_json(REVIEW_LOOP), layout=False)
    assert main(["workflow", "validate", str(file), "--loops"]) == 0, capsys.readouterr()

    verdicts = ["fail", "pass"]

    def respond(body):
        schema = schema_of(body) or {"properties": {}}
        if "verdict" not in schema["properties"]:
            return json.dumps(writes({"src/change.py": f"left = {len(verdicts)}\n"}))
        review = {key: [] if key == "files" else "Looked." for key in schema["required"]}
        return json.dumps(review | {"verdict": verdicts.pop(0)})

    served.models.respond = respond
    (tmp_path / "docs").mkdir()
    for name in ("TASK.md", "docs/REVIEW-CHECKLIST.md"):
        (tmp_path / name).write_text("Leave none.\n")
    button(page, "Run").click()
    page.get_by_label("Start from a copy of this folder").fill(str(tmp_path))
    button(page, "Start").click()
    expect(page.locator("#status")).to_have_text("waiting")
    [asking] = [node for node in REVIEW_LOOP["nodes"] if node["kind"] == "human-gate"]
    expect(page.locator(f".drawing [data-id={asking['id']}] .tag")).to_have_text("?")
    page.get_by_label("Note", exact=True).fill(MARKUP)
    button(page, asking["options"][0]).click()
    expect(page.locator("#status")).to_have_text("success")
    assert_stays_text(page, "#notes")

    counts = page.locator(".drawing [data-id]").evaluate_all(
        "all => Object.fromEntries(all.map(each => [each.dataset.id, each.querySelector('.tag')?.textContent]))"
    )
    taken = {(each["from"], each["to"]): counts[each["id"]] for each in REVIEW_LOOP["edges"]}
    assert taken == {
        ("builder", "critic"): "2",
        ("critic", "builder"): "1",
        ("critic", asking["id"]): "1",
        (asking["id"], "done"): "1",
        (asking["id"], "builder"): None,
    }
    assert (counts["builder"], counts["critic"], counts["done"]) == ("2", "2", "1")
    work = served.folder / "mlruns" / "workflows" / REVIEW_LOOP["id"] / "run-1" / "work"
    assert (work / "src" / "change.py").read_text() == "left = 1\n"


def test_opening_and_saving_gives_the_canonical_form_byte_for_byte(editor, served):
    for content in (*map(Path.read_bytes, SAMPLES), AWKWARD):
        canonical = canonical_text(parse_document(content)).encode()
        assert kept(served, editor.open_file(content).save()).read_bytes() == canonical
    assert editor.download() == canonical
    assert_stays_text(editor.page)

    editor.select("loop")
    editor.field("Passes").fill("7")
    assert editor.download() == canonical.replace(b'"n": 2', b'"n": 7')


def test_moving_undoing_and_the_keyboard(editor):
    page = editor.open_saved(reviewed(cap(2))).page
    before, keys = editor.download(), page.keyboard
    editor.drag(editor.figure("done"), by=(90, 0))
    moved = editor.document()["layout"]
    button(page, "Undo").click()
    assert editor.ready().download() == before
    keys.press("Control+Shift+Z")
    editor.ready().figure("done").focus()
    keys.press("ArrowDown")
    assert editor.document()["layout"] == moved | {"done": {"x": moved["done"]["x"], "y": moved["done"]["y"] + 10}}

    editor.figure("builder").focus()
    for key in ("c", "Tab", "Tab", "Enter"):
        keys.press(key)
    expect(editor.field("Id")).to_be_focused()
    expect(editor.field("Id")).to_have_value("e-builder-done")
    editor.field("Label").press_sequentially("soon")
    expect(editor.figure("e-builder-done")).to_have_text("soon")
    button(page, "Undo").click()  # all that was typed at one go
    expect(editor.field("Label")).to_have_value("")

    editor.ready().figure("critic").focus()
    keys.press("Delete")
    expect(editor.figure("critic")).to_have_count(0)
    expect(editor.figure("loop")).to_have_attribute("data-kind", "error")
    editor.ready().figure("loop").focus()
    keys.press("Enter")
    expect(page.locator("#own-findings")).to_contain_text("E_LOOP_BACK_EDGE")
    assert [each["id"] for each in editor.document()["edges"]] == ["e-builder-done"]

    editor.type_in("Id", "Not an id")
    expect(editor.fields.get_by_role("alert")).to_contain_text("Not applied")
    button(page, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("has not been applied")
    refusals(page)
    editor.type_in("Id", "an-id")
    editor.save()
    page.set_viewport_size({"width": 390, "height": 800})
    assert overflow(page) == 0


def test_fields_of_every_shape(editor):
    flow = reviewed(cap(2, then="done", mine=1), {"kind": "bar-passed"}) | {"typo": 1}
    fields = editor.open_saved(flow).fields
    button(fields, "Remove typo").click()
    editor.select("loop")
    editor.field("Kind", editor.group("Stop 1")).select_option("human")
    button(fields, "Move stop 2 up").click()
    editor.figure("builder").click()
    editor.ready().field("Role").select_option("custom…")
    editor.field("Custom").fill("scribe")
    button(fields, "Add model").click()
    button(fields, "Add pin").click()
    editor.enter({"key": "codex", "value": "a-model"})
    editor.add("group")
    editor.type_in("Name", "The Crew")
    editor.field("critic", editor.group("Members")).check()
    editor.select("Done")
    editor.field("Kind").select_option("merge")
    expect(editor.field("Merges")).to_be_visible()
    refusals(editor.page, len(editor.page.problems))  # a pin is refused until it has a value

    flow["loops"][0]["stops"] = [{"kind": "bar-passed"}, {"kind": "human", "then": "done", "mine": 1}]
    flow["nodes"][0] |= {"role": {"custom": "scribe"}, "model": {"tier": "strong", "pin": {"codex": "a-model"}}}
    flow["nodes"][2] = DONE | {"kind": "merge", "merges": []}
    del flow["typo"]
    crew = {"id": "the-crew", "name": "The Crew", "members": ["builder", "critic"]}
    assert editor.document() == flow | {"groups": [crew]}


def test_unsaved_work_survives_and_a_stale_tab_overwrites_nothing_unsaid(editor, served):
    page = editor.open_saved(reviewed(cap(2))).page
    file = kept(served, editor.key)
    other = Editor(page.context.new_page())
    other.page.goto(page.url)
    other.ready().type_in("Name", "Theirs")
    other.save()
    other.page.close()

    page.evaluate("() => { window.fetch = () => new Promise(() => {}); }")  # it is left before the server has answered
    editor.field("Name").fill("Mine")
    page.reload()
    expect(editor.field("Name")).to_have_value("Mine")
    page.goto("/workflows")
    page.get_by_role("region", name="Unsaved work").get_by_role("link", name="Mine").click()
    button(editor.ready().page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("saved again since")
    refusals(page)
    assert json.loads(file.read_bytes())["name"] == "Theirs"
    confirm(page, "Save")
    copy = kept(served, editor.key)
    assert [json.loads(each.read_bytes())["name"] for each in (file, copy)] == ["Theirs", "Mine"]

    copy.write_text("{")
    editor.type_in("Name", "Mended")
    button(page, "Save").click()
    page.get_by_label("Replace it with mine").check()
    confirm(page, "Save")
    refusals(page)
    assert json.loads(copy.read_bytes())["name"] == "Mended"

    copy.write_text("{")
    page.goto("/workflows")
    expect(page.get_by_role("link", name="Theirs")).to_be_visible()
    expect(page.get_by_role("region", name="Unsaved work")).to_have_count(0)
    button(page.get_by_role("listitem").filter(has_text="damaged"), "Delete").click()
    confirm(page, "Delete")
    assert (copy.exists(), file.exists()) == (False, True)


def test_a_template_is_filled_in_and_compared_in_a_study_file_that_runs(editor, tmp_path, monkeypatch, capsys):
    page = editor.page
    page.goto("/workflows?template=fix-until-green")
    button(page, "Use this template").click()
    page.get_by_label("Name", exact=True).fill("Green")
    page.get_by_label("task", exact=True).fill('Say """ and \\n, ${oc.env:HOME} and ${x}.')
    button(page, "Fill in").click()
    expect(editor.findings).to_contain_text("E_UNFILLED_SLOT")
    button(page, "More").click()
    page.get_by_role("menuitem", name="Fill the slots").click()
    page.get_by_label("test-command").fill("true")
    confirm(page, "Fill in")
    expect(editor.findings).to_contain_text("can be run")
    green = editor.save()
    gated = editor.store(document([agent("a"), gate(), DONE], [edge("a", "gate"), edge("gate", "done")]))

    page.goto("/workflows")
    button(page, "Make a study file").click()
    page.get_by_label("Expected to do better").select_option(green)
    page.get_by_label("Compared with").select_option(gated)
    page.get_by_label("The second one's answer at gate").select_option("reject")
    expect(page.get_by_role("dialog")).to_contain_text(": true")
    page.get_by_label("Allow these commands").check()
    downloaded(page, button(page, "Download")).save_as(tmp_path / "two.py")
    monkeypatch.chdir(tmp_path)
    assert main(["run", "two.py", "model=scripted", "replicates=2", "runner.mlflow=off"]) == 0, capsys.readouterr()
    sessions = load("two").sessions
    assert sessions.groupby("arm")["success"].sum().to_dict() == {"green": 2, "flow": 0}


def test_a_run_of_the_command_line_is_shown_with_its_changes_and_the_command_that_goes_on(
    editor, served, monkeypatch, capsys
):
    edges = [edge("lead", "look"), edge("look", "gate", "pass"), edge("gate", "done")]
    flow = document([LEAD, check("look", "true"), gate(), DONE], edges, id="by-hand")
    helping = [add(agent("helper")), update("Edge", "lead-look", to="helper"), connect("helper", "look")]
    changes = [{"summary": MARKUP, "patch": helping}, {"summary": "Ask nobody.", "patch": [remove("Node", "gate")]}]

    def respond(body):
        decision = {"decision": "change", **changes.pop(0)} if schema_of(body) and changes else {"decision": "continue"}
        return json.dumps({"reason": "It is slow.", **decision})

    served.models.respond = respond
    monkeypatch.chdir(served.folder)
    Path("by-hand.json").write_text(json.dumps(flow))
    assert main(["workflow", "run", "by-hand.json", *served.models.overrides, "--allow-commands"]) == 1
    Path("by-hand.json").unlink()
    page = editor.page
    page.goto("/workflows")
    page.get_by_role("link", name="by-hand / main").click()
    assert_stays_text(page, "[aria-label=Amendments]")
    expect(page.get_by_role("region", name="Proposals")).to_contain_text(re.compile("Ask nobody.*gate", re.DOTALL))
    expect(page.locator(".drawing [data-id=helper] .tag")).to_have_text("1")

    expect(page.locator("#next")).to_contain_text("other models than the app has")
    expect(button(page, "approve")).to_have_count(0)
    _, *words = shlex.split(page.locator("#next pre.code").text_content().splitlines()[-1])
    assert main([*words, "--answer", "approve"]) == 0, capsys.readouterr()
    expect(page.locator("#status")).to_have_text("success")
    page.set_viewport_size({"width": 390, "height": 800})
    assert overflow(page) == 0
