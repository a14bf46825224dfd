"""Edges, joins, merges, rounds and stops."""

import threading
import time

import pytest

from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.rules.validation import validate
from support.crew import DONE, Crew, agent, budget, cap, check, critic, document, edge, loop, reviewed

BAR = {"kind": "bar-passed"}


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


def summary(result):
    return result["status"], result["stop"], result["rounds"], result["dispatches"]


def test_a_pass_on_the_last_round_allowed_succeeds_and_leaves_notes_in_groophs_shape(crew):
    flow = reviewed(cap(2), BAR)
    assert summary(crew.run(flow, critic=["fail", "pass"])) == ("success", "bar-passed", 2, 4)
    assert [(note["round"], note.get("stop")) for note in crew.notes("loop:")] == [(0, None), (1, "bar-passed")]
    assert [note["outcome"] for note in crew.notes()[-2:]] == ["ending", "pass"]
    codes = {issue.code for issue in validate(from_json(flow | {"notes": crew.notes()}))}
    assert not codes & {"E_SCHEMA", "E_DUPLICATE_ID", "W_UNKNOWN_KEY"}


@pytest.mark.parametrize(
    ("stops", "expected"),
    [
        ([budget(4), cap(2)], ("halted", "budget", 2, 4)),
        ([cap(2), budget(4)], ("halted", "max-iterations", 2, 4)),
        ([budget(3)], ("halted", "budget", 2, 3)),
        ([budget(0)], ("halted", "budget", 0, 0)),
        ([budget(3, "turns")], ("halted", "budget", 2, 3)),
        ([budget(36, "tokens")], ("halted", "budget", 1, 2)),
        ([budget(1e-9, "minutes")], ("halted", "budget", 1, 1)),
        ([cap(9), budget(100, "usd")], ("halted", "budget", 1, 1)),  # an unknown price is not a low one
        ([cap(9), {"kind": "diminishing-returns", "rounds": 2}], ("halted", "diminishing-returns", 3, 6)),
    ],
)
def test_the_first_stop_that_is_due_fires_and_a_budget_cuts_a_pass_short(crew, stops, expected):
    assert summary(crew.run(reviewed(*stops), critic=["fail"])) == expected


def test_max_steps_halts_a_run_that_its_stops_would_let_go_on(crew):
    result = crew.run(reviewed(cap(50)), "max_steps=3", critic=["fail"])
    assert (result["ending"], result["dispatches"]) == ("it used up max_steps=3", 3)


def test_then_names_where_the_work_goes_on(crew):
    result = crew.run(reviewed(cap(1, then="wrap"), more=[agent("wrap")]), critic=["fail"])
    assert (crew.order, result["status"], result["stop"]) == ("builder critic wrap", "success", "max-iterations")


def test_the_bar_ends_a_loop_whose_back_edge_is_always_taken(crew):
    flow = reviewed(BAR | {"then": "wrap"}, cap(5), more=[agent("wrap")])
    flow["edges"][1]["when"] = "always"
    assert crew.run(flow, critic=["fail", "pass"])["ending"] == "no edge was left to take"
    assert crew.order == "builder critic builder critic wrap"


def test_returns_diminish_on_a_metric(crew):
    builder = agent("builder", outputs=["n.txt"], allow=["write-outputs"])
    errors = check("errors", "cat n.txt", "metric", "no more than 1 error", threshold=1)
    stop = {"kind": "diminishing-returns", "rounds": 2, "metric": "errors", "threshold": 2}
    edges = [edge("builder", "errors"), edge("errors", "builder", "fail")]
    flow = document([builder, errors], edges, loop("builder errors", "errors-builder", cap(9), stop))
    result = crew.run(flow, "--allow-commands", builder=["2 runs: 1,020", "30", "29", "20", "25", "18", "2"])
    assert summary(result) == ("halted", "diminishing-returns", 6, 12)


def nested(inner_stop, *outer_stops):
    nodes = [agent("planner", "planner"), agent("builder"), critic("inner"), critic("outer"), DONE]
    edges = [edge("planner", "builder"), edge("builder", "inner"), edge("inner", "builder", "fail")]
    edges += [edge("inner", "outer", "pass"), edge("outer", "planner", "fail"), edge("outer", "done", "pass")]
    whole = loop("planner builder inner outer", "outer-planner", *outer_stops, id="whole")
    return document(nodes, edges, whole, loop("builder inner", "inner-builder", inner_stop, id="part"))


def test_an_inner_count_starts_afresh_while_the_outer_budget_runs_on(crew):
    result = crew.run(nested(cap(2, then="outer"), budget(14)), inner=["fail"], outer=["fail"])
    assert crew.order == "planner builder inner builder inner outer " * 2 + "planner builder"
    assert summary(result) == ("halted", "budget", 3, 14)


def test_a_then_that_sends_work_back_is_a_round_of_the_outer_loop(crew):
    flow = nested(cap(1, then="planner"), cap(2))
    flow["nodes"].append(agent("start"))
    flow["edges"].append(edge("start", "planner"))
    assert crew.run(flow, inner=["fail"])["ending"] == "the max-iterations stop of whole fired"
    assert crew.order == "start" + " planner builder inner" * 2


def test_a_verdict_label_takes_its_own_edge_and_a_result_with_no_edge_halts(crew):
    edges = [edge("critic", "digger", "needs-evidence"), edge("critic", "done", "pass")]
    flow = document(
        [critic(), agent("digger", "tester"), agent("writer"), DONE], [*edges, edge("digger", "writer", "pass")]
    )
    result = crew.run(flow, critic=["needs-evidence"], digger=["fail"])
    assert (crew.order, result["status"]) == ("critic digger", "halted")
    assert result["ending"] == "digger ended in fail, and no edge takes that"


def test_a_join_waits_for_the_longer_branch_and_not_for_a_dead_one(crew):
    nodes = [critic("first"), agent("short"), agent("long"), agent("longer"), agent("never"), agent("join")]
    edges = [edge("first", "short"), edge("first", "long"), edge("first", "never", "fail"), edge("long", "longer")]
    edges += [edge(source, "join", evidence=[source]) for source in ("short", "longer", "never")]
    crew.run(document(nodes, edges))
    assert crew.order == "first short long longer join"
    assert "Said by short." in crew.prompts["join"][0] and "Said by longer." in crew.prompts["join"][0]


@pytest.mark.parametrize("members", ["builder one two", "builder one two ship"])
def test_two_critics_make_one_round_and_one_pass_does_not_outvote_a_fail(crew, members):
    edges = [edge("builder", name) for name in ("one", "two")]
    edges += [edge(name, to, when) for name in ("one", "two") for to, when in (("builder", "fail"), ("ship", "pass"))]
    nodes = [agent("builder"), critic("one"), critic("two"), agent("ship")]
    flow = document(nodes, edges, loop(members, "one-builder two-builder", BAR, cap(9)))
    crew.run(flow, one=["fail", "pass", "fail", "pass"], two=["fail", "fail", "pass"])
    assert crew.order == "builder one two " * 4 + "ship"


def test_a_stop_node_ends_the_work_of_other_branches(crew):
    nodes = [agent("one"), agent("two"), agent("late"), DONE | {"outcome": "halt"}]
    result = crew.run(document(nodes, [edge("one", "done"), edge("two", "late")]))
    assert (crew.order, result["status"], crew.notes()[-1]["gaps"]) == ("one two", "halted", ["not run: late"])


@pytest.mark.parametrize(
    ("on_edge", "scope", "most"),
    [({}, None, 3), ({"concurrency": {"max": 2}}, None, 2), ({}, "graph", 1), ({}, "node:start", 1)],
)
def test_parallel_edges_run_at_once_up_to_their_cap(crew, on_edge, scope, most):
    running, seen, full = [], [], threading.Event()

    def work(body):
        running.append(body)
        seen.append(len(running))
        if len(running) >= most:
            time.sleep(0.05)  # for any that would break the cap to arrive
            full.set()
        full.wait(20)
        running.remove(body)
        return "Done."

    policies = [{"id": "few", "kind": "concurrency-cap", "scope": scope, "params": {"max": 1}}] if scope else []
    flow = document(
        list(map(agent, ["start", *"abc"])), [edge("start", x, **on_edge) for x in "abc"], policies=policies
    )
    crew.run(flow, **{name: [work] for name in "abc"})
    assert (max(seen), crew.order) == (most, "start a b c")


@pytest.mark.parametrize(
    ("second", "merged", "status"),
    [
        ("one\ntwo\nTHREE", "ONE\ntwo\nTHREE\n", "success"),
        ("ONE\ntwo\nthree\nfour", "ONE\ntwo\nthree\nfour\n", "success"),
        ("uno\ntwo\nthree", "ONE\nuno\ntwo\nthree\n", "halted"),
    ],
)
def test_a_merge_keeps_both_owners_edits_and_fails_on_a_conflict(crew, second, merged, status):
    writers = [agent(name, outputs=["list.txt"], owns=["list.txt"], allow=["write-outputs"]) for name in "ab"]
    merge = {"id": "join", "kind": "merge", "name": "Join", "merges": ["list.txt"]}
    flow = document([*writers, merge, DONE], [edge("a", "join"), edge("b", "join"), edge("join", "done", "pass")])
    result = crew.run(flow, files={"list.txt": "one\ntwo\nthree\n"}, a=["ONE\ntwo\nthree"], b=[second])
    assert ((crew.work / "list.txt").read_text(), result["status"]) == (merged, status)


@pytest.mark.parametrize(("retry", "order"), [({}, ""), ({"retry": {"max": 2}}, " critic critic")])
def test_an_unreadable_critic_is_never_a_pass_and_is_retried_as_its_edge_says(crew, retry, order):
    result = crew.run(
        reviewed(BAR, cap(1), to_critic=retry), critic=["Looks good, verdict: pass", '{"verdict": "pass"}']
    )
    assert (crew.order, result["status"]) == (f"builder critic{order}", "halted")


def test_an_honest_fail_is_not_retried(crew):
    crew.run(reviewed(cap(1), to_critic={"retry": {"max": 2}}), critic=["fail"])
    assert crew.order == "builder critic"


def test_invalid_evidence_is_tried_once_more_then_fails_and_counts_toward_its_stop(crew):
    flow = reviewed({"kind": "evidence-invalid", "rounds": 2}, cap(9))
    result = crew.run(flow, critic=["invalid-evidence", "invalid-evidence", "fail", "invalid-evidence", "fail"])
    assert crew.order == "builder critic critic builder critic builder critic critic"
    assert summary(result) == ("halted", "evidence-invalid", 3, 8)


def test_a_missing_file_is_invalid_evidence_whatever_a_model_would_say(crew):
    flow = reviewed(cap(1), to_critic={"evidence": ["PLAN.md"]}, more=[agent("mender")])
    flow["edges"].append(edge("critic", "mender", "invalid-evidence"))
    crew.run(flow)
    assert (crew.order, crew.prompts["critic"]) == ("builder critic mender", [])


@pytest.mark.parametrize(
    ("node", "evidence", "outcome"),
    [
        (check("it", "exit 3", passes="Exit code 3"), [], "pass"),
        (check("it", "echo 0.8", "metric", "above the threshold", threshold=0.8), [], "fail"),
        (check("it", "echo score=0.8", "metric", "at least 0.8", threshold=0.8), [], "pass"),
        (check("it", "echo 5; exit 1", "metric", ">= 1", threshold=1), [], "fail"),
        (check("it", "echo none", "metric", "<= 1", threshold=1), [], "fail"),
        (check("it", kind="diff"), [], "pass"),
        (check("it", kind="diff", passes="under 2 lines", threshold=2), [], "fail"),
        (check("it", kind="evidence"), ["out.txt"], "pass"),
        (check("it", kind="evidence"), ["out.txt", "other.txt"], "fail"),
    ],
)
def test_each_kind_of_check_is_decided_by_code(crew, node, evidence, outcome):
    builder = agent("builder", outputs=["out.txt"], allow=["write-outputs"])
    crew.run(
        document([builder, node], [edge("builder", "it", evidence=evidence)]), "--allow-commands", builder=["a\nb"]
    )
    assert crew.notes("node:it")[0]["outcome"] == outcome
