"""Workflow documents as a study's arms, and the study that ships."""

import json
import subprocess
import sys
import tomllib

import pytest

from goalgraph.study import load_study
from support.crew import DONE, Crew, agent, cap, check, critic, document, edge, gate, loop, reviewed
from support.lab import REPO
from support.server import Raw, schema_of

PROBLEMS = tomllib.loads((REPO / "studies/isolated_critic/problems.toml").read_text())["problem"]


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


def study(crew, rest="", base=None, **flows):
    for name, flow in flows.items():
        crew.save(flow, name)
    arms = {name: {"workflow": f"{name}.grooph.json"} for name in flows}
    head = "from goalgraph.workflow import play_workflow\n"
    crew.lab.study(f"{head}study = Study(subject=play_workflow, arms={arms}, base={base or {}}, {rest})")


def test_each_dispatch_is_a_row_and_the_design_is_attached(crew, lab, server):
    study(crew, alone=document([agent("builder")], []), judged=reviewed(cap(2)))
    crew.replies = {"critic": ["fail", "nonsense"]}
    lab.run(*server.overrides, "runner=serial")
    rows = [row for row in lab.export("--turns") if row["arm"] == "judged"]
    assert [tuple(map(row.get, ["node", "round", "result", "judge_usable", "llm_calls"])) for row in rows] == [
        ("builder", "0", "done", "", "1"),
        ("critic", "0", "fail", "True", "1"),
        ("builder", "1", "done", "", "1"),
        ("critic", "1", "fail", "False", "1"),
    ]
    outcomes = {row["arm"]: tuple(map(row.get, ["success", "stop", "rounds", "dispatches"])) for row in lab.export()}
    assert outcomes == {"alone": ("True", "", "0", "1"), "judged": ("False", "max-iterations", "2", "4")}
    attached = {entry["name"] for entry in lab.journal("judged-r0", "attachment")}
    assert attached == {"design.svg", "design.txt", "notes.jsonl", "changes.json"}


def test_an_arm_whose_own_node_is_never_dispatched_is_dead(crew, lab, server):
    extra = document([critic(), agent("mender")], [edge("critic", "mender", "fail")])
    study(crew, plain=document([critic()], []), extra=extra)
    result = lab.command("run", "trial", *server.overrides)
    assert result.status == 3 and "node == 'mender'" in result.out


def test_an_arm_that_differs_only_in_a_cap_that_it_never_reaches_is_dead(crew, lab, server):
    study(crew, short=reviewed(cap(2)), long=reviewed(cap(4)))
    result = lab.command("run", "trial", *server.overrides)
    assert result.status == 3 and "stop == 'max-iterations'" in result.out


def test_the_fingerprint_holds_the_documents_meaning_and_not_its_spelling(crew, lab):
    study(crew, only=reviewed(cap(2)))
    assert lab.command("register", "trial").status == 0
    lab.write("only.grooph.json", "\ufeff" + json.dumps(reviewed(cap(2)), indent=3, sort_keys=True))
    assert lab.command("run", "trial").status == 0
    crew.save(reviewed(cap(3)), "only")
    refused = lab.command("run", "trial")
    assert refused.status == 2 and "workflow" in refused.err


def test_gates_take_registered_answers_in_order(crew, lab, server):
    edges = [edge("builder", "gate"), edge("gate", "builder", "fail", evidence=["human feedback"])]
    flow = document([agent("builder"), gate()], edges, loop("builder gate", "gate-builder", cap(9)))
    study(crew, base={"answers": {"gate": ["reject: AGAIN", "reject", "approve"]}}, only=flow)
    lab.run(*server.overrides)
    assert ["AGAIN" in prompt for prompt in crew.prompts["builder"]] == [False, True, False]
    assert (lab.export()[0]["success"], lab.export()[0]["questions"]) == ("True", "3")


@pytest.mark.parametrize(
    ("flow", "base", "rest", "message"),
    [
        (document([gate()], []), {"answers": {"gat": "approve"}}, "", "gate asks a person"),
        (document([gate()], []), {"answers": {"gate": "sure"}}, "", "'sure' is not an answer"),
        (reviewed({"kind": "human"}), {"answers": {"loop": "continue"}}, "", "for ever"),
        (reviewed(), {}, "", "for ever"),
        (document([check("a", "true")], []), {}, "", "allow_commands=on"),
        (reviewed(cap(1)), {"final_check": "true"}, "", "allow_commands=on"),
        (reviewed(cap(1)), {}, "items=['a task']", "item 0 must give the files"),
        (reviewed(cap(1)), {}, "items=[{'files': {'../a.txt': ''}}]", "has the path '../a.txt'"),
    ],
)
def test_a_study_is_refused_before_any_spend(crew, lab, server, flow, base, rest, message):
    study(crew, rest, base, only=flow)
    result = lab.command("run", "trial", *server.overrides)
    assert (result.status, server.requests) == (2, []) and message in result.err


def test_a_resumed_session_finds_its_files_again_and_verifying_runs_no_command(crew, lab, server):
    tally = lab.path / "tally"
    nodes = [check("first", f"echo >> {tally}; rm old.txt; echo made > made.txt")]
    nodes += [agent("builder", allow=["write-outputs"], outputs=["new.txt"]), critic(), DONE]
    nodes.append(check("last", f'echo >> {tally}; test "$(echo *)" = "made.txt new.txt"'))
    edges = [edge("first", "builder"), edge("builder", "critic"), edge("critic", "last"), edge("last", "done", "pass")]
    base = {"allow_commands": True, "final_check": f"echo >> {tally}; cmp new.txt key.txt"}
    items = "items=[{'files': {'old.txt': ''}, 'hidden_files': {'key.txt': 'Said by builder.\\n'}}]"
    study(crew, items, base, only=document(nodes, edges))
    crew.replies = {"critic": [Raw(400, "no"), "pass"]}
    lab.run(*server.overrides, expect=1)
    lab.run(*server.overrides)
    assert (lab.export()[0]["success"], lab.export()[0]["solved"], tally.read_text()) == ("True", "True", "\n" * 3)
    verified = lab.command("verify", "trial")
    assert verified.status == 0 and "1 session played again" in verified.out
    assert (tally.read_text(), len(server.requests)) == ("\n" * 3, 3)


def test_a_final_check_that_cannot_start_leaves_solved_missing_not_false(crew, lab, server):
    study(crew, "", {"allow_commands": True, "final_check": "no-such-program"}, only=reviewed(cap(1)))
    crew.replies = {"critic": ["pass"]}
    lab.run(*server.overrides)
    assert lab.export()[0]["solved"] == ""


def test_plan_runs_no_command_and_still_gives_the_most_that_the_agents_can_spend(crew, lab):
    touch = f"touch {lab.path / 'ran'}"
    flow = document([check("first", touch), agent("builder")], [edge("first", "builder")])
    study(crew, "replicates=3", {"allow_commands": True, "final_check": touch}, only=flow)
    planned = lab.command("plan", "trial")
    assert planned.status == 0 and not (lab.path / "ran").exists()
    assert ["only", "12"] in [line.split()[:2] for line in planned.out.splitlines()]


def test_the_shipped_study_needs_commands_allowed(lab):
    result = lab.command("run", "isolated_critic")
    assert result.status == 2 and "not a sandbox" in result.err


def test_the_shipped_study_credits_a_critic_that_helps_and_shows_no_arm_a_hidden_case(lab, server):
    """The stand-in fits the example alone until it is given findings, and then writes the reference."""

    def respond(body):
        prompt = body["messages"][-1]["content"]
        problem = next(each for each in PROBLEMS if f"Write {each['function']}" in prompt)
        if schema_of(body):
            return json.dumps({"findings": "MEND", "verdict": "fail" if "# fitted" in prompt else "pass"})
        fitted = f"def {problem['function']}:\n    return {problem['example'].partition(' == ')[2]}  # fitted\n"
        return f"```python\n{problem['reference'] if 'MEND' in prompt else fitted}```"

    server.respond = respond
    result = lab.run("allow_commands=on", "replicates=1", *server.overrides, study="isolated_critic").json
    assert (result["hypotheses"][0]["effect"], result["hypotheses"][0]["verdict"]) == (1, "supported")
    sent = "\n".join(message["content"] for body in server.requests for message in body["messages"])
    assert not [case for each in PROBLEMS for case in each["hidden"] if case.rpartition(")")[0] + ")" in sent]


def test_a_solution_that_exits_early_does_not_pass_the_shipped_check(lab):
    for name, text in (
        load_study("isolated_critic").study.items[0]["hidden_files"] | {"solution.py": "exit()"}
    ).items():
        lab.write(name, text)
    assert subprocess.run([sys.executable, "check.py", "cases.txt"], capture_output=True).returncode == 1
