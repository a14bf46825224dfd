"""A lead's say between dispatches, at each level, from the command line and in a study."""

import json
import shutil
from threading import Event

import pytest

from goalgraph.workflow.engine.run_folder import stored_runs
from support.amendments import LEAD, add, add_loop, connect, remove, set_level, set_stop, update
from support.crew import DONE, Crew, agent, budget, cap, check, critic, document, edge, gate, loop, reviewed, writes
from support.lab import REPO
from support.server import completion, schema_of

GO_ON = {"reason": "Fine.", "decision": "continue"}
REBRIEF = update("Node", "builder", brief="NEW-WORDS. Brief of <builder>.")
POLISH = [add(agent("polisher")), update("Edge", "critic-done", to="polisher"), connect("polisher", "done")]


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


def led(*stops, **fields):
    flow = reviewed(*stops or [cap(3)])
    return flow | {"nodes": [LEAD, *flow["nodes"]], "edges": [edge("lead", "builder"), *flow["edges"]], **fields}


def change(*patch):
    return {"reason": "It needs it.", "decision": "change", "summary": "A change.", "patch": list(patch)}


def says(*replies):
    """The lead's own step, these replies in turn, and then nothing more."""
    return ["Advice.", *replies, GO_ON]


def changes(crew, kind):
    return [note for note in crew.notes("graph") if kind in note]


def test_amendments_take_effect_on_the_runs_copy_and_are_noted(crew, lab):
    result = crew.run(led(), lead=says(change(REBRIEF), GO_ON, change(*POLISH)))
    assert (result["status"], result["amendments"], result["dispatches"]) == ("success", 2, 4)
    assert crew.order == "lead builder critic polisher" and "NEW-WORDS" in crew.prompts["builder"][0]
    assert [note["amendment"] for note in changes(crew, "amendment")] == [
        {"summary": "A change.", "reason": "It needs it.", "patch": patch} for patch in ([REBRIEF], POLISH)
    ]
    run = stored_runs(lab.path / "mlruns")[0].read()
    assert (len(run.first.nodes), len(run.document.nodes), run.path[-1]) == (4, 5, "polisher-done")
    assert json.loads((lab.path / "flow.grooph.json").read_text()) == led()


def test_a_loosening_is_a_proposal_of_which_the_lead_is_told_and_a_tightening_binds_at_once(crew):
    lead = says(change(set_stop(0, cap(9), "loop")), GO_ON, GO_ON, change(set_stop(0, cap(2), "loop")))
    lead.insert(-1, change(set_stop(0, cap(3), "loop")))
    result = crew.run(led(), lead=lead, critic=["fail"])
    assert [result[key] for key in ("stop", "rounds", "amendments", "proposals")] == ["max-iterations", 2, 1, 2]
    [why] = changes(crew, "proposal")[0]["gaps"]
    assert "raises" in why and why in crew.prompts["lead"][2]


POLICY = {"policies": [{"id": "still", "kind": "no-live-graph-rewrite", "scope": "graph"}]}


@pytest.mark.parametrize(
    ("fields", "words", "first"),
    [
        ({"adaptation": "propose"}, [], GO_ON),
        ({}, ["adaptation=propose"], GO_ON),
        (POLICY, [], GO_ON),
        ({}, [], change(set_level("propose"))),
    ],
)
def test_under_propose_nothing_changes(crew, fields, words, first):
    result = crew.run(led(**fields), *words, lead=says(first, change(*POLISH), change(set_level("adaptive"))))
    assert (crew.order, result["amendments"]) == ("lead builder critic", int(first != GO_ON))
    assert changes(crew, "proposal")[0]["proposal"] == {"summary": "A change.", "patch": POLISH}


@pytest.mark.parametrize(("answer", "status", "ran"), [("continue", "success", True), ("halt", "halted", False)])
def test_under_fixed_the_run_halts_and_asks(crew, answer, status, ran):
    lead = ["Advice.", {"reason": "NO-TESTS", "decision": "ask"}, change(*POLISH)]
    waiting = crew.run(led(adaptation="fixed"), lead=lead)
    assert waiting["status"] == "waiting" and "NO-TESTS" in waiting["question"]["text"]
    result = crew.again("--answer", answer).json
    assert (result["status"], "builder" in crew.prompts, result["amendments"], result["proposals"]) == (
        status,
        ran,
        0,
        0,
    )


def test_an_unusable_reply_or_a_change_that_cannot_be_made_is_no_amendment(crew):
    whole = json.dumps(change(REBRIEF))
    unusable = ["Rebrief the builder.", whole[:-9], completion(whole, "length"), change({"op": "runShell"})]
    unusable += [whole.replace("NEW-WORDS", r"\ud800"), whole.replace('"change"', '"continue"')]
    invalid = {
        "changes nothing": [],
        "there is none": [REBRIEF, remove("Node", "nobody")],
        "E_SCHEMA": [update("Node", "builder", outputs=[])],
        "E_DUPLICATE_ID": [add(agent("builder"))],
        "E_UNFILLED_SLOT": [update("Node", "builder", brief="{{task}}")],
        "changes nothing;": [update("Node", "builder", breif="Typed amiss.")],
        "wrong type": [{"op": "removeStop", "loop": "loop", "index": True}],
        "which takes": [{"op": "updateNode", "node": "builder"}],
        "may set only": [{"op": "setGraphField", "key": "id", "value": "other"}],
        "nothing leads to": [add(agent("loner")), connect("loner", "spare"), add(agent("spare"))],
        "for ever": [add(agent("x")), connect("lead", "x"), connect("x", "x")],
    }
    lead = says(*unusable, *(change(*patch) for patch in invalid.values()))
    result = crew.run(led(cap(9)), lead=lead, critic=["fail"])
    assert (result["amendments"], result["proposals"], result["rounds"]) == (0, 0, 9)
    assert not any("NEW-WORDS" in prompt for prompt in crew.prompts["builder"])
    notes = changes(crew, "text")
    assert [note["text"] for note in notes[:5]] == ["the lead gave no usable reply"] * 5
    for why, note in zip(invalid, notes[5:-1], strict=True):
        assert why in "; ".join(note["gaps"])


def test_nothing_is_taken_from_under_work_that_is_on_it(crew):
    flow = document([LEAD, agent("a"), agent("b"), agent("join")], [edge("lead", "a"), edge("a", "b")])
    flow["edges"] += [edge("lead", "join"), edge("b", "join")]
    without_b = change(remove("Node", "b"), connect("a", "join"))
    result = crew.run(flow, lead=says(GO_ON, change(remove("Edge", "lead-join")), without_b, without_b))
    assert [note["gaps"][0].split()[3] for note in changes(crew, "gaps")] == ["lead-join", "b"]
    assert (crew.order, result["amendments"], result["status"]) == ("lead a b join", 1, "success")


def test_a_lead_gives_the_run_no_command_path_or_capability_that_the_user_did_not(crew):
    builder = agent("builder", allow=["write-outputs"], outputs=["a.txt"], inputs=["task.txt"], owns=["a.txt"])
    nodes = [LEAD, builder, check("tests", "test -s a.txt", "tests"), critic(), gate(), check("ship", "touch shipped")]
    nodes.append(agent("editor", allow=["edit-files", "read-files"]))
    edges = [edge("lead", "builder"), edge("builder", "tests"), edge("tests", "critic"), edge("critic", "gate", "pass")]
    edges += [edge("critic", "builder", "fail"), edge("gate", "ship"), edge("gate", "editor")]

    def beside(node):
        return [add(node), connect("lead", node["id"])]

    refused = [
        beside(check("x", "touch ran", "tests")),
        beside(check("x", "touch shipped")),
        beside(agent("x", allow=["edit-files"])),
        beside(agent("x", allow=["write-outputs"], outputs=["conftest.py"])),
        beside(agent("x", allow=["run-commands"])),
        beside(agent("x", inputs=["the whole repository"])),
        [add(agent("private")), connect("lead", "private"), connect("private", "builder", isolation="shared")],
        [update("Node", "builder", outputs=["a.txt", "task.txt"])],
        [update("Node", "builder", inputs=["private/key.txt"])],
        [update("Node", "builder", owns=None)],
        [update("Node", "critic", allow=["write-outputs"], outputs=["a.txt"])],
        [update("Edge", "builder-tests", evidence=["a.txt"]), update("Edge", "lead-builder", evidence=["*.txt"])],
    ]
    allowed = beside(check("x", "test -s a.txt", "tests")) + beside(
        agent("y", allow=["write-outputs"], outputs=["a.txt"])
    )
    allowed.append(update("Node", "critic", inputs=["task.txt"]))
    flow = document(nodes, edges, loop("builder tests critic", "critic-builder", cap(5)))
    files = {"task.txt": "THE-TASK", "private/key.txt": "NOT-FOR-MODELS"}
    lead = says(*(change(*patch) for patch in [*refused, allowed]))
    result = crew.run(flow, "--allow-commands", files=files, lead=lead, critic=["fail"])
    assert [note["proposal"]["patch"] for note in changes(crew, "proposal")] == refused
    assert result["amendments"] == 1 and "THE-TASK" in crew.prompts["critic"][-1]
    assert sorted(path.name for path in crew.work.iterdir()) == ["a.txt", "private", "task.txt"]
    assert "NOT-FOR-MODELS" not in str(crew.server.requests)


def test_a_lead_may_add_a_loop_and_pick_a_tier_that_has_a_model(crew, server):
    mender = agent("mender", allow=["edit-files"], model={"tier": "fast"})
    flow = document(
        [LEAD, agent("builder", allow=["edit-files"]), DONE], [edge("lead", "builder"), edge("builder", "done")]
    )
    patch = [add(mender), add(critic()), update("Edge", "builder-done", to="mender"), connect("mender", "critic")]
    patch += [connect("critic", "mender", "fail"), connect("critic", "done", "pass")]
    patch.append(add_loop(loop("mender critic", "critic-mender", cap(2))))
    fast = [word.replace("actor.", "fast.") for word in server.overrides if word.startswith("actor.")]
    written = [writes({"a.txt": "Text."})]
    replies = {"lead": says(GO_ON, change(*patch)), "builder": written, "mender": written, "critic": ["fail"]}
    result = crew.run(flow, *fast, "fast.max_tokens=77", **replies)
    assert (crew.order, result["stop"]) == ("lead builder mender critic mender critic", "max-iterations")
    assert sum(77 in (body.get("max_tokens"), body.get("max_completion_tokens")) for body in server.requests) == 2


def test_two_amendments_cannot_move_an_agent_from_behind_a_gate(crew):
    editor = agent("editor", allow=["edit-files"])
    edges = [edge("lead", "a"), edge("a", "gate"), edge("gate", "b"), edge("b", "editor")]
    flow = document([LEAD, agent("a"), gate(), agent("b"), editor], edges)
    crew.run(flow, lead=says(change(remove("Node", "editor")), change(add(editor), connect("a", "editor"))))
    assert (len(changes(crew, "amendment")), len(changes(crew, "proposal")), crew.order) == (1, 1, "lead a")


def test_a_step_for_a_model_that_the_run_does_not_have_is_only_proposed(crew, server):
    fast = [word.replace("actor.", "fast.") for word in server.overrides if word.startswith("actor.")]
    flow = document([LEAD | {"model": {"tier": "fast"}}], [])
    result = crew.run(flow, *fast, lead=says(change(add(agent("x")), connect("lead", "x"))))
    assert (result["proposals"], crew.order) == (1, "lead") and "played by actor" in str(changes(crew, "proposal"))


def test_the_leads_calls_draw_on_a_loops_budget(crew):
    assert crew.run(led(budget(4, "turns")), lead=says(), critic=["fail"])["rounds"] == 1
    assert crew.again("--name", "other", "adaptation=ignored").json["rounds"] == 2


def test_a_level_that_cannot_apply_is_refused(crew):
    assert "needs an agent with the role lead" in crew.refusal(reviewed(cap(2)), "adaptation=adaptive")
    assert "is barred" in crew.refusal(led(**POLICY), "adaptation=adaptive")


def test_a_run_killed_after_an_amendment_resumes_to_the_same_notes(crew, lab, server):
    reached, killed = Event(), Event()

    def hang(body):
        reached.set()
        killed.wait(90)
        return "Too late."

    def timeless(notes):
        return [
            {key: note[key] for key in note.keys() - {"started", "ended", "run"}} for note in map(json.loads, notes)
        ]

    lead = says(GO_ON, GO_ON, change(*POLISH))
    crew.save(led())
    crew.replies = {"lead": lead, "polisher": [hang, "Said by polisher."]}
    process = lab.spawn(*crew.words)
    assert reached.wait(90)
    process.kill()
    process.communicate()
    killed.set()
    before = (crew.folder / "notes.jsonl").read_text().splitlines()
    assert process.returncode == -9 and "amendment" in before[-3]
    assert crew.again().json["status"] == "success"
    resumed = (crew.folder / "notes.jsonl").read_text().splitlines()
    assert resumed[: len(before)] == before and len(crew.prompts["lead"]) == 5
    assert crew.again().status == 0 and (crew.folder / "notes.jsonl").read_text().splitlines() == resumed
    crew.prompts.clear()
    crew.replies = {"lead": lead}
    crew.again("--name", "whole")
    assert timeless((crew.folder.with_name("whole") / "notes.jsonl").read_text().splitlines()) == timeless(resumed)


def study(crew, levels, flow=None):
    crew.save(flow or led())
    arms = {level: {"workflow": "flow.grooph.json", "adaptation": level} for level in levels.split()}
    crew.lab.study(f"from goalgraph.workflow import play_workflow\nstudy = Study(subject=play_workflow, arms={arms})")


def heard(reply, fixed):
    def respond(body):
        fields = (schema_of(body) or {}).get("properties")
        return "Advice." if fields is None else reply if "patch" in fields else {"reason": "So.", "decision": fixed}

    return [respond]


def test_an_arm_whose_lead_never_uses_its_level_is_dead(crew, lab, server):
    study(crew, "adaptive propose fixed")
    crew.replies = {"lead": heard(GO_ON, "continue")}
    result = lab.command("run", "trial", *server.overrides, "runner=serial", "--json")
    tripped = {(each["arm"], each["name"]) for each in result.json["tripwires"] if each["tripped"]}
    assert result.status == 3 and tripped == {("adaptive", "adaptation"), ("propose", "adaptation")}


def test_in_a_study_nobody_is_there_for_a_question_without_a_registered_answer(crew, lab, server):
    study(crew, "adaptive fixed")
    crew.replies = {"lead": heard(change(update("Edge", "critic-done", approval=True)), "ask")}
    lab.command("run", "trial", *server.overrides, "runner=serial")
    assert {row["arm"]: (row["ending"], row["amendments"], row["proposals"]) for row in lab.export()} == {
        "adaptive": ("it reached done", "0", "3"),
        "fixed": ("lead could not follow the workflow", "0", "0"),
    }


def test_the_shipped_study_credits_a_lead_that_helps_and_replays(lab, server):
    """The stand-in's solver is right only once it has been briefed anew."""

    def respond(body):
        prompt, fields = body["messages"][-1]["content"], (schema_of(body) or {}).get("properties", {})
        if "decision" in fields:
            mend = change(update("Node", "solver", brief="Multiply with care."))
            reply = GO_ON if "with care" in prompt else mend
            return json.dumps(reply if "patch" in fields else {"reason": "Fine.", "decision": "continue"})
        if fields:
            return json.dumps({"findings": "None.", "verdict": "pass"})
        a, _, b = prompt.partition("What is ")[2].partition("?")[0].split()
        return str(int(a) * int(b)) if "with care" in prompt else "7"

    server.respond = respond
    result = lab.run("allow_commands=on", *server.overrides, study="adaptive_lead").json
    assert (result["hypotheses"][0]["effect"], result["hypotheses"][0]["verdict"]) == (1, "supported")
    rows = lab.export("--turns", study="adaptive_lead")
    assert [row["result"] for row in rows if row["arm"] == "adaptive"][:4] == ["done", "amendment", "done", "unchanged"]
    calls, verified = len(server.requests), lab.command("verify", "adaptive_lead")
    assert verified.status == 0 and "48 sessions played again" in verified.out and len(server.requests) == calls


def test_a_run_and_a_study_from_before_leads_were_heard_carry_on_as_they_began(lab):
    shutil.copytree(REPO / "tests/samples/workflow_lead_1", lab.path, dirs_exist_ok=True)
    words = ["workflow", "run", "flow.grooph.json", "--json", "model=scripted"]
    assert "before there was a setting" in lab.command(*words, "adaptation=adaptive").err
    result = lab.command(*words, "--answer", "approve").json
    assert (result["status"], result["llm_calls"]) == ("success", 2)
    lab.run("model=scripted", "runner=serial", study="led")
    assert [row["llm_calls"] for row in lab.export(study="led")] == ["2", "2"]
    assert "2 sessions played again" in lab.command("verify", "led").out


def test_a_plan_that_was_posted_before_then_is_still_the_plan(lab):
    shutil.copytree(REPO / "tests/samples/workflow_lead_1", lab.path, dirs_exist_ok=True)
    lab.write("registrations/led-main.md", (lab.folder("led") / "registration.md").read_text())
    shutil.rmtree(lab.path / "mlruns")
    assert lab.command("run", "led", "model=scripted", "adaptation=adaptive").status == 2
    lab.run("model=scripted", "runner=serial", study="led")
    assert [row["llm_calls"] for row in lab.export(study="led")] == ["2", "2"]
