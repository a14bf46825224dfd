"""What the Workflows pages ask of the server: edits, saves, and the guards on runs."""

import json
import re
import shutil
import threading
import time
from contextlib import closing
from random import Random

import pytest
from fastapi.testclient import TestClient

from goalgraph.cli.main import main
from goalgraph.web.access import Access
from goalgraph.web.app import create_app
from goalgraph.web.chats.settings.defaults import read_defaults
from goalgraph.web.chats.workspace import Workspace
from support.crew import DONE, agent, cap, check, critic, document, edge, gate, loop
from support.lab import REPO

BAR = {"name": "Bar", "inspects": [{"kind": "artifact", "ref": "old"}], "acceptance": "old", "answerKeyFrom": "old"}
STOPS = (cap(2, then="old"), {"kind": "diminishing-returns", "rounds": 2, "metric": "old"})
# Refers to the node `old` in every way that there is. Its name and the bar's acceptance are only text.
TANGLED = document(
    [check("old", "true"), critic(inputs=["old", "old notes"]), DONE],
    [
        edge("old", "critic", evidence=["old"], id="on"),
        edge("critic", "old", "fail", id="back"),
        edge("critic", "done"),
    ],
    loop("old critic", "back", *STOPS, bar=BAR),
    policies=[
        {"id": f"on-{at[:4]}", "kind": "no-self-grading", "scope": at} for at in ("node:old", "edge:back", "loop:loop")
    ],
    groups=[
        {"id": "inner", "name": "In", "members": ["old", "critic"]},
        {"id": "outer", "name": "Out", "members": ["inner"]},
    ],
    notes=[{"id": "note", "run": "first", "at": "node:old"}],
    layout={"old": {"x": 1, "y": 2, "w": 3, "mine": 4}, "critic": {"x": 400, "y": 0.5}},
)


@pytest.fixture
def http(served):
    with served.client() as client:
        yield client


def edited(http, flow, **edit):
    answer = http.post("/workflows/document/edit", json={"text": json.dumps(flow), "edit": edit})
    assert answer.status_code in (200, 400), answer.text
    return json.loads(answer.json()["text"]) if answer.is_success else answer.json()["error"]


def saved(http, flow):
    return http.post("/workflows/saved", json={"text": json.dumps(flow)}).json()


def start(http, flow, headers=None, **terms):
    stored = saved(http, flow)
    body = {"revision": stored["revision"], "name": "main", **terms}
    return http.post(f"/workflows/saved/{stored['key']}/runs", json=body, headers=headers)


def settled(http, address):
    """The run's status once it is not running, and its page."""
    while (status := re.search(r'id="status">.*?>(\w+)<', page := http.get(address).text)[1]) == "running":
        time.sleep(0.2)
    return status, page


def test_renaming_mends_every_reference_and_no_text(http):
    expected = re.sub(r'(?<!"name": )(?<!"acceptance": )("|node:)old"', r'\1new"', json.dumps(TANGLED))
    assert edited(http, TANGLED, op="set", part="nodes/0", key="id", value="new") == json.loads(expected)
    for part, old in (("edges/1", "back"), ("loops/0", "loop"), ("groups/0", "inner")):
        expected = re.sub(rf'("id": "|\["|:){old}"', r'\1new"', json.dumps(TANGLED))
        assert edited(http, TANGLED, op="set", part=part, key="id", value="new") == json.loads(expected)
    assert "already has the id" in edited(http, TANGLED, op="set", part="nodes/0", key="id", value="back")
    assert "Not applied. id" in edited(http, TANGLED, op="set", part="nodes/0", key="id", value="Old")


def test_removing_mends_what_refers_to_it(http):
    left = edited(http, TANGLED, op="remove", part="nodes/0")
    bar = {key: value for key, value in BAR.items() if key != "answerKeyFrom"}
    assert left["loops"] == [loop("critic", "", cap(2), {"kind": "diminishing-returns", "rounds": 2}, bar=bar)]
    assert [[each["id"] for each in left[key]] for key in ("edges", "policies")] == [["critic-done"], ["on-loop"]]
    assert (left["groups"][0]["members"], list(left["layout"])) == (["critic"], ["critic"])
    assert len(edited(http, TANGLED, op="remove", part="nodes/2")["nodes"]) == 2  # all that is left is in one frame
    assert edited(http, TANGLED, op="remove", part="groups/0")["groups"][0]["members"] == ["old", "critic"]


def test_a_repeated_id_is_mended_without_taking_the_first_holders_references(http):
    twice = TANGLED | {"nodes": [*TANGLED["nodes"], agent("old")]}
    assert edited(http, twice, op="remove", part="nodes/3") == TANGLED
    renamed = edited(http, twice, op="set", part="nodes/3", key="id", value="new")
    assert renamed | {"nodes": renamed["nodes"][:3]} == TANGLED


def test_unknown_keys_and_layout_survive_any_edits(http):
    lists, random = ("nodes", "edges", "loops", "groups", "policies"), Random(22)
    flow = TANGLED | {"mine": 1} | {key: [each | {"mine": {"2": [key]}} for each in TANGLED[key]] for key in lists}
    for step in range(40):
        key = random.choice([key for key in lists if flow[key]])
        part, node = (f"{each}/{random.randrange(len(flow[each]))}" for each in (key, "nodes"))
        edit = random.choice(
            [
                {"op": "set", "part": part, "key": "id", "value": f"id-{step}"},
                {"op": "set", "part": node, "key": "kind", "value": random.choice(["agent", "check", "merge", "stop"])},
                {"op": "add", "part": node, "to": "nodes", "kind": "human-gate"},
                {"op": "add", "part": node, "to": random.choice(lists[2:])},
                {"op": "connect", "part": node, "to": f"nodes/{random.randrange(len(flow['nodes']))}"},
                {"op": "move", "part": node, "right": random.uniform(-300, 300), "down": 0},
                {"op": "name-id", "part": part},
                {"op": "arrange"},
                {"op": "remove", "part": f"nodes/{max(3, len(flow['nodes']) - 1)}"},
            ][: 8 + (len(flow["nodes"]) > 3)]
        )
        flow = edited(http, flow, **edit)
        assert isinstance(flow, dict), (edit, flow)
    assert {key: [each["mine"] for each in flow[key][: len(TANGLED[key])]] for key in lists} == {
        key: [{"2": [key]}] * len(TANGLED[key]) for key in lists
    }
    place = flow["layout"][flow["nodes"][0]["id"]]
    assert (flow["mine"], place["w"], place["mine"]) == (1, 3, 4)


def test_a_run_needs_consent_to_the_commands_that_were_shown(http, served, tmp_path):
    touched = tmp_path / "touched"
    gates = [gate("first"), gate("second")]
    edges = [edge("touch", "first"), edge("first", "second"), edge("second", "done")]
    flow = document([check("touch", f"touch {touched}"), *gates, DONE], edges, id="consent")
    assert f"touch {touched}" in start(http, flow).json()["error"]
    assert start(http, flow, allow_commands=True, revision="an earlier one").status_code == 409
    assert start(http, flow, {"Sec-Fetch-Site": "cross-site"}, allow_commands=True).status_code == 403
    assert start(http, flow, allow_commands=True, name="../out").status_code == 400
    assert not (served.folder / "mlruns" / "workflows" / "consent").exists()

    address = start(http, flow, allow_commands=True).json()["address"]
    assert start(http, flow, allow_commands=True).status_code == 409
    assert (settled(http, address)[0], touched.exists()) == ("waiting", True)
    answer = {"question": 1, "option": "approve", "allow_commands": True}
    assert http.post(f"{address}/carry-on", json=answer | {"allow_commands": False}).status_code == 400
    assert http.post(f"{address}/carry-on", json=answer).is_success
    assert "waiting at second" in settled(http, address)[1]
    assert "answered already" in http.post(f"{address}/carry-on", json=answer).json()["error"]


def test_a_run_stops_at_the_apps_cap_or_when_told_and_an_app_open_to_others_runs_no_command(
    served, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    served.models.respond = lambda body: "Done."
    priced = [*served.models.overrides, "actor.input_price=1000", "actor.output_price=1000", "runner.max_cost=0.01"]
    access = Access("t" * 16, frozenset({"testserver"}))
    with (
        closing(Workspace(read_defaults(dict(each.split("=") for each in priced)))) as workspace,
        TestClient(create_app(workspace, access), headers={"Authorization": f"Bearer {access.token}"}) as http,
    ):
        flow = document([agent("a"), agent("b"), DONE], [edge("a", "b"), edge("b", "done")])
        commanding = document([check("a", "true"), DONE], [edge("a", "done")])
        for refused in (start(http, commanding, allow_commands=True), start(http, flow, source=str(tmp_path))):
            assert "open to other machines" in refused.json()["error"]
        address = start(http, flow).json()["address"]
        status, page = settled(http, address)
        assert (status, "runner.max_cost=0.01" in page, len(served.models.requests)) == ("stopped", True, 1)

        asked, let_go = threading.Event(), threading.Event()
        served.models.respond = lambda body: asked.set() or (let_go.wait(90) and "Done.")
        assert http.post(f"{address}/carry-on", json={"max_cost": 5}).is_success
        assert asked.wait(90)
        assert http.post(f"{address}/stop").is_success
        let_go.set()
        assert (settled(http, address)[0], len(served.models.requests)) == ("stopped", 2)


def marks_in(page):
    """The number on each figure that has one."""
    return dict(re.findall(r'data-id="([\w-]+)" data-kind="\w+" role="img" aria-label="[^"]*times: (\d+)"', page))


def test_the_path_follows_a_stop_onward_and_leaves_out_an_edge_that_was_dropped(http, served, monkeypatch):
    edges = [edge("try", "try", "fail"), edge("try", "done", "pass")]
    flow = document([check("try", "false"), DONE], edges, loop("try", "try-try", cap(3, then="done")), id="hops")
    monkeypatch.chdir(served.folder)
    (served.folder / "hops.json").write_text(json.dumps(flow))
    assert main(["workflow", "run", "hops.json", "--allow-commands"]) == 0
    page = http.get("/workflows/runs/hops/main").text
    assert marks_in(page) == {"try": "3", "try-try": "2", "loop": "3", "done": "1"}
    assert 'class="arrow then" data-kind="taken"' in page


def test_a_run_of_the_first_release_is_shown(http, served):
    shutil.copytree(REPO / "tests/samples/workflow_run_1/mlruns", served.folder / "mlruns", dirs_exist_ok=True)
    status, page = settled(http, "/workflows/runs/note/main")
    assert (status, marks_in(page)) == ("waiting", {"writer": "1", "titler": "1", "present": "1"})
    assert "Keep the note?" in page


def test_a_damaged_run_hides_no_other_and_no_address_leaves_the_store(http, served):
    folder = served.folder / "mlruns" / "workflows" / "damaged" / "main"
    folder.mkdir(parents=True)
    (folder / "run.json").write_text("{")
    assert "unreadable" in http.get("/workflows").text
    assert "is damaged" in http.get("/workflows/runs/damaged/main").text
    for path in ("runs/%2E%2E/app", "runs/damaged/%2E%2E", "saved/%2E%2E"):
        assert http.get(f"/workflows/{path}").status_code == 404


@pytest.mark.parametrize(
    ("address", "back"),
    [("/workflows/runs/no/such", "/workflows"), ("/evals/cases", "/studies")],
)
def test_a_page_that_cannot_be_shown_leads_back_to_one_that_can(http, address, back):
    assert f'href="{back}">Back to' in http.get(address, headers={"accept": "text/html"}).text
