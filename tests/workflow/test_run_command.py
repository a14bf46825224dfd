"""`goalgraph workflow run`: real tests, people, resuming, and what is refused."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.templates.library import instantiate, shipped_templates
from support.crew import DONE, Crew, agent, budget, cap, check, critic, document, edge, gate, loop, reviewed, writes
from support.lab import REPO, wait_until
from support.server import Raw, seeded_reply

SOURCE = REPO.parent / "shared/reference/grooph-source.txt"
CHECKOUT = REPO / "examples/workflows/checkout"
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
RIGHT = "def total(prices, discount):\n    return sum(prices) * (1 - discount)\n"
BAR = {"kind": "bar-passed"}
WRONG = RIGHT.replace("1 -", "1 +")  # of the same size, as stale bytecode would need


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


def gated(**fields):
    edges = [edge("builder", "gate"), edge("gate", "builder", "fail", evidence=["human feedback"])]
    nodes = [agent("builder", inputs=["plan.txt"]), gate(**fields), DONE]
    return document(nodes, [*edges, edge("gate", "done", "pass")], loop("builder gate", "gate-builder", BAR, cap(3)))


@pytest.mark.skipif(not SOURCE.exists(), reason="needs grooph's specification")
@pytest.mark.parametrize(
    ("attempts", "expected"),
    [([WRONG, RIGHT], (0, "success", "", 2, 4)), ([WRONG], (1, "halted", "max-iterations", 5, 10))],
)
def test_groophs_own_example_mends_a_failing_pytest_file_or_ends_at_its_cap(crew, server, attempts, expected):
    text = SOURCE.read_text().partition("8. Example")[2]
    example, _ = json.JSONDecoder().raw_decode(text.replace("npm test", PYTEST), text.index("{"))
    crew.save(example)
    server.respond = lambda _: json.dumps(
        writes({"checkout.py": attempts[min(len(server.requests), len(attempts)) - 1]})
    )
    result = crew.again("--allow-commands", "--from", str(CHECKOUT))
    assert (result.status, *map(result.json.get, ["status", "stop", "rounds", "dispatches"])) == expected
    journal = Path(result.json["folder"]).with_name("journal.jsonl").read_text()
    assert "1 failed" in journal and ("1 passed" in journal) == (RIGHT in attempts)
    assert "sum(prices) * discount" in (CHECKOUT / "checkout.py").read_text()


def test_the_shipped_example_is_mended_and_accepted(lab, server):
    server.respond = lambda body: f"```python\n{RIGHT if 'FAILED' in str(body) else WRONG}```"
    words = ["workflow", "run", str(CHECKOUT.with_name("mend-checkout.grooph.json")), "--allow-commands"]
    waiting = lab.command(*words, "--from", str(CHECKOUT), *server.overrides)
    assert waiting.status == 1 and "--answer 'approve' or 'reject'" in waiting.out
    done = lab.command(*words, *server.overrides, "--answer", "Approve")
    assert done.status == 0 and "rounds 2, dispatches 4, model calls 2, tokens 36, cost unknown" in done.out


@pytest.mark.parametrize("name", shipped_templates())
def test_each_template_runs_to_an_end_with_all_its_evidence_found(crew, server, name):
    template = shipped_templates()[name]
    values = {slot.key: "true" if "command" in slot.key else slot.example for slot in template.template.slots}
    server.respond = lambda body: seeded_reply(body).replace("invalid-evidence", "fail")
    result = crew.run(canonical_json(instantiate(template, values, id="flow")), "--allow-commands", "seed=1")
    assert result["dispatches"] >= 2 and "not found" not in str(crew.notes())


def test_a_run_killed_at_a_gate_resumes_there(crew, lab, server):
    crew.save(gated())
    keyboard, terminal = pty.openpty()

    def start():
        command = [sys.executable, "-m", "goalgraph", *crew.words]
        return subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    process = start()
    wait_until((crew.folder / "question.json").exists)
    process.kill()
    process.communicate()
    assert len(server.requests) == 1
    os.write(keyboard, b"\nperhaps\napprove\n")
    out, err = start().communicate(timeout=90)
    os.close(keyboard), os.close(terminal)
    assert err.count("is not an answer to gate") == 2
    assert (json.loads(out)["status"], len(server.requests), crew.order) == ("success", 1, "builder gate")


def test_an_answer_serves_only_the_question_that_was_put_and_a_persons_edits_count(crew):
    crew.save(gated(options=["approve", "reject with feedback"]))
    assert "not waiting" in crew.again("--answer", "approve").err
    assert crew.again().json["question"]["at"] == crew.again().json["question"]["at"] == "gate"
    assert "Did you mean 'approve'?" in crew.again("--answer", "aprove").err
    (crew.work / "plan.txt").write_text("MY-EDIT")
    assert crew.again("--answer", "reject: TOO-LONG").json["status"] == "waiting"
    assert len(crew.prompts["builder"]) == 2 and "TOO-LONG" in crew.prompts["builder"][1]
    assert "MY-EDIT" in crew.prompts["builder"][1]
    done = crew.again("--answer", "approve").json
    assert (done["status"], done["questions"], crew.again().json) == ("success", 2, done)
    assert "not waiting" in crew.again("--answer", "approve").err


@pytest.mark.parametrize(
    ("options", "answer", "goes_on"),
    [(["No, wait", "Ship it"], "no, wait", False), (["later", "yes"], "later", False), (["red", "blue"], "blue", True)],
)
def test_a_refusal_at_a_gate_takes_no_edge_that_is_always_taken(crew, options, answer, goes_on):
    crew.run(
        document([gate(options=options), agent("publisher", irreversible=["publish"])], [edge("gate", "publisher")])
    )
    assert (crew.again("--answer", answer).status == 0, "publisher" in crew.order) == (goes_on, goes_on)


@pytest.mark.parametrize(("answer", "order"), [("approve", "a b"), ("reject", "a")])
def test_an_edge_waits_for_its_approval(crew, answer, order):
    flow = document([agent("a"), agent("b", irreversible=["merge"])], [edge("a", "b", approval=True)])
    assert "cannot be undone: merge" in crew.run(flow)["question"]["text"]
    assert (crew.again("--answer", answer).status, crew.order) == (int(answer == "reject"), order)


def test_a_persons_step_is_done_in_the_folder(crew):
    nodes = [agent("me", by="person"), agent("next")]
    assert crew.run(document(nodes, [edge("me", "next", evidence=["me"])]))["question"]["options"] == ["done"]
    (crew.work / "mine.txt").write_text("BY-HAND")
    assert crew.again("--answer", "done: MY-WORD").json["dispatches"] == 2
    assert "BY-HAND" in crew.prompts["next"][0] and "MY-WORD" in crew.prompts["next"][0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("continue", ("halted", "max-iterations", 3)),
        ("stop", ("success", "human", 2)),
        ("halt", ("halted", "human", 2)),
    ],
)
def test_a_human_stop_asks_every_so_many_rounds_and_cannot_lift_a_cap(crew, answer, expected):
    flow = reviewed({"kind": "human", "every": 2, "then": "done"}, cap(3))
    assert crew.run(flow, critic=["fail"])["question"]["at"] == "loop"
    assert tuple(map(crew.again("--answer", answer).json.get, ["status", "stop", "rounds"])) == expected


def test_a_run_cut_after_any_line_of_its_journal_ends_with_the_same_files(crew, server):
    """The files are left as they were at the end, which covers a kill between a write and its line."""
    builder = agent("builder", outputs=["a.txt"], allow=["write-outputs"])
    flow = document([builder, check("log", "cat a.txt >> log.txt")], [edge("builder", "log")])
    crew.run(flow, "--allow-commands", files={"log.txt": "start\n"})
    journal = crew.folder / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    for kept in range(next(n for n, line in enumerate(lines, 1) if '"look"' in line), len(lines)):
        journal.write_text("".join(lines[:kept]) + lines[kept][:9])
        server.requests.clear()
        assert crew.again("--allow-commands").json["status"] == "success"
        assert (crew.work / "log.txt").read_text() == "start\nSaid by builder.\n"
        assert len(server.requests) == ('"kind":"call"' not in "".join(lines[:kept]))


def test_a_providers_failure_is_no_verdict_and_a_run_carries_on_only_as_it_began(crew):
    crew.save(reviewed(cap(2)))
    crew.replies = {"critic": [Raw(400, "no"), "pass"]}
    failed = crew.again()
    assert failed.status == 1 and "carries on" in failed.err
    assert "another actor.temperature" in crew.again("actor.temperature=0").err
    assert "another actor.top_p" in crew.again("actor.top_p=0.5").err
    crew.save(reviewed(cap(9)))
    assert "another workflow" in crew.again().err
    crew.lab.write("flow.grooph.json", "\ufeff" + json.dumps(reviewed(cap(2)), indent=4, sort_keys=True))
    assert (crew.again().json["status"], len(crew.prompts["builder"])) == ("success", 1)


def test_a_cap_on_calls_holds_across_resumes(crew, server):
    crew.save(reviewed(cap(2)))
    assert all("runner.max_calls=1" in crew.again("runner.max_calls=1").err for _ in range(2))
    assert len(server.requests) == 1
    assert crew.again("runner.max_calls=2").status == 0


def test_a_mistyped_key_and_a_capability_that_we_lack_are_pointed_out(crew):
    crew.save(document([agent("a", allow=["web"]), agent("b")], [edge("a", "b", aproval=True)]))
    err = crew.again().err
    assert "W_UNKNOWN_KEY" in err and "a will work without web" in err


def test_the_working_folder_can_be_the_source_though_the_store_is_in_it(crew):
    crew.run(document([agent("builder")], []), "--from", ".")
    assert sorted(path.name for path in crew.work.iterdir()) == ["conf", "flow.grooph.json"]


def test_a_stored_run_of_format_1_resumes_and_a_newer_one_is_refused(lab):
    shutil.copytree(REPO / "tests/samples/workflow_run_1", lab.path, dirs_exist_ok=True)
    words = ["workflow", "run", "note.grooph.json", "--json", "--allow-commands", "model=scripted"]
    result = lab.command(*words, "--answer", "approve")
    assert (result.json["status"], result.json["llm_calls"], result.json["simulated"]) == ("success", 2, True)
    stored = lab.path / "mlruns/workflows/note/main/run.json"
    stored.write_text(stored.read_text().replace('"format": 1', '"format": 2'))
    assert "newer format" in lab.command(*words).err


SKIPPED = reviewed(budget(9))
SKIPPED["edges"].append(edge("builder", "builder", "fail"))
SKIPPED["loops"].append(loop("builder", "builder-builder", budget(0, then="builder"), id="inner"))
GATES = [gate("a"), gate("b")], [edge("a", "b"), edge("b", "a")]


@pytest.mark.parametrize(
    ("flow", "words", "message"),
    [
        (reviewed(), [], "could go round for ever"),
        (reviewed(BAR, budget(5, "usd"), {"kind": "evidence-invalid", "rounds": 1}), [], "could go round for ever"),
        (document(*GATES, loop("a b", "b-a", budget(5))), [], "could go round for ever"),
        (
            document([critic()], [edge("critic", "critic")], loop("critic", "critic-critic", budget(5, "turns"))),
            [],
            "for ever",
        ),
        (SKIPPED, [], "the loop loop could go round for ever"),
        (reviewed(cap(2)) | {"loops": []}, [], "go round builder, critic for ever"),
        (reviewed(cap(2, then="builder")), [], "`then` that no loop counts"),
        (document(*GATES, loop("a b", "b-a", cap(1)), loop("a b", "b-a", cap(1), id="l")), [], "of two loops"),
        (reviewed(cap(2), {"kind": "diminishing-returns", "rounds": 1, "metric": "joy"}), [], "no metric to read"),
        (document([], []), [], "no entry node"),
        (document([agent("a")], [edge("a", "b")]), [], "E_DANGLING_REF"),
        (document([agent("a", brief="{{task}}")], []), [], "E_UNFILLED_SLOT"),
        (document([check("a", "touch ran")], []), [], "a: touch ran\nThey run as you"),
        (document([check("a", "touch ran")], []), ["allow_commands=on"], "use --allow-commands"),
        (document([check("a")], []), [], "has no command"),
        (document([check("a", "true", "metric", "good", threshold=1)], []), [], "which side of its threshold"),
        (document([agent("a", model={"tier": "fast", "pin": {"goalgraph": "big"}})], []), [], "pinned to big"),
        (reviewed(cap(1)), ["strnog.model=scripted/echo"], "Did you mean 'strong'?"),
        (reviewed(cap(1)), ["runner.max_cost=1"], "needs a price"),
        (reviewed(cap(1)), ["--from", "nowhere"], "--from must name a folder"),
        (
            reviewed(cap(1)) | {"policies": [{"id": "p", "kind": "evidence-required", "scope": "graph"}]},
            [],
            "must list evidence",
        ),
        (
            reviewed(cap(1)) | {"policies": [{"id": "p", "kind": "concurrency-cap", "scope": "graph"}]},
            [],
            "needs a cap",
        ),
    ],
)
def test_what_cannot_be_followed_to_an_end_is_refused_before_any_spend(crew, flow, words, message):
    assert message in crew.refusal(flow, *words)


@pytest.mark.parametrize("stored", ["with its servers", "without"])
def test_a_run_that_is_carried_on_without_its_address_sends_nothing(crew, stored):
    crew.save(reviewed(cap(2)))
    crew.again("runner.max_calls=1")
    if stored == "without":
        start = json.loads((crew.folder / "run.json").read_text())
        del start["servers"]
        (crew.folder / "run.json").write_text(json.dumps(start))
    bare = [word for word in crew.words if "api_base" not in word]
    result = crew.lab.command(*bare, "runner.max_calls=1")
    assert result.status == 2 and f"Carry it on with actor.api_base={crew.server.url}" in result.err
    assert crew.again().status == 0
    assert crew.lab.command(*bare).status == 0  # a run that has ended calls nothing
