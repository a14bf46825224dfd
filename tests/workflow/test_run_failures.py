"""A failure, a refusal or a question that is due never turns into a quiet success."""

import pytest

from support.crew import DONE, Crew, agent, cap, check, critic, document, edge, gate, loop, reviewed, writes
from support.server import completion


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


@pytest.mark.parametrize("last", [agent("last"), critic("last"), check("last", "no-such-program")])
def test_a_step_with_no_usable_result_does_not_lead_straight_to_success(crew, last):
    result = crew.run(document([last, DONE], [edge("last", "done")]), "--allow-commands", last=[" "])
    assert (result["status"], result["ending"]) == ("halted", "last gave no usable result")


def test_nor_does_a_merge_with_a_conflict(crew):
    writers = [agent(name, outputs=["x.txt"], allow=["write-outputs"]) for name in "ab"]
    merge = {"id": "join", "kind": "merge", "name": "Join", "merges": ["x.txt"]}
    flow = document([*writers, merge, DONE], [edge("a", "join"), edge("b", "join"), edge("join", "done")])
    assert crew.run(flow, files={"x.txt": "old\n"})["status"] == "halted"


def test_a_success_names_a_branch_that_failed(crew):
    flow = document([critic("one"), critic("two"), DONE], [edge(name, "done", "pass") for name in ("one", "two")])
    assert crew.run(flow, one=["fail"])["ending"] == "it reached done, though one ended in fail, and no edge takes that"


@pytest.mark.parametrize(
    ("options", "other", "answer", "order"),
    [
        (["Merge it", "Send back"], None, "send back", "gate"),
        (["Merge it", "Send back"], None, "merge it", "gate merger"),
        (["Rework", "Merge it"], "rework", "rework", "gate mender"),
        (["Rework", "Merge it"], "rework", "merge it", "gate merger"),
    ],
)
def test_only_one_of_a_gates_own_options_takes_its_pass_edge(crew, options, other, answer, order):
    nodes, edges = [gate(options=options), agent("merger")], [edge("gate", "merger", "pass")]
    if other:
        nodes, edges = [*nodes, agent("mender")], [*edges, edge("gate", "mender", other)]
    crew.run(document(nodes, edges))
    crew.again("--answer", answer)
    assert crew.order == order


@pytest.mark.parametrize(("answer", "status"), [("continue", "success"), ("halt", "halted")])
def test_a_human_stop_is_asked_even_when_the_work_is_about_to_leave(crew, answer, status):
    assert crew.run(reviewed({"kind": "human"}, {"kind": "bar-passed"}))["status"] == "waiting"
    assert crew.again("--answer", answer).json["status"] == status


def test_a_fresh_critic_is_not_shown_the_reviews_in_its_own_folder(crew):
    flow = reviewed(cap(2), to_critic={"evidence": ["the diff"]})
    flow["nodes"][1] |= {"outputs": ["reviews/ with one file a fault"], "allow": ["write-outputs"]}
    review = {"files": writes({"reviews/1.md": "EARLIER-MIND"})["files"], "findings": "No.", "verdict": "fail"}
    crew.run(flow, critic=[review])
    assert (crew.work / "reviews/1.md").exists() and "EARLIER-MIND" not in crew.prompts["critic"][1]


@pytest.mark.parametrize("output", ["repository map", "the user stories", "list of changes"])
def test_an_output_is_found_by_its_name_whatever_words_are_in_it(crew, output):
    nodes = [gate(), agent("planner", "planner", outputs=[output]), critic()]
    flow = document(nodes, [edge("gate", "planner"), edge("planner", "critic", evidence=[output])])
    crew.run(flow, files={"private.txt": "NOT-EVIDENCE"})
    crew.again("--answer", "approve: NOT-EVIDENCE")
    assert "Said by planner." in crew.prompts["critic"][0] and "NOT-EVIDENCE" not in crew.prompts["critic"][0]


def test_the_change_is_the_diff_and_not_the_builders_report_even_where_it_is_an_output(crew):
    nodes = [agent("builder", outputs=["the change"], allow=["edit-files"]), critic()]
    flow = document(nodes, [edge("builder", "critic", evidence=["the change"])])
    crew.run(flow, builder=[writes({"a.py": "THE-WORK"}, report="MY-REASONS")])
    assert "THE-WORK" in crew.prompts["critic"][0] and "MY-REASONS" not in crew.prompts["critic"][0]


def test_the_notes_say_when_a_reply_or_its_evidence_was_cut_short(crew):
    flow = document([agent("builder"), critic()], [edge("builder", "critic", evidence=["builder"])])
    crew.run(flow, "evidence_chars=100", builder=[completion("word " * 100, "length")])
    assert [note["gaps"] for note in crew.notes("node:")] == [
        ["its reply was cut off at max_tokens"],
        ["shown only in part, for want of evidence_chars: builder"],
    ]


def test_an_unusable_reply_still_goes_on_to_be_checked(crew):
    edges = [edge("builder", "critic"), edge("critic", "builder", "fail")]
    flow = document([agent("builder"), critic()], edges, loop("builder critic", "critic-builder", cap(2)))
    assert crew.run(flow, builder=[" ", "Mended."], critic=["fail", "pass"])["status"] == "success"


def test_work_that_ends_short_of_the_bar_that_would_carry_it_on_is_no_success(crew):
    nodes = [agent("builder"), check("diff", kind="diff"), critic(), agent("ship")]
    edges = [edge("builder", "diff"), edge("diff", "critic"), edge("critic", "builder", "fail")]
    stops = [{"kind": "bar-passed", "then": "ship"}, cap(2)]
    result = crew.run(document(nodes, edges, loop("builder diff critic", "critic-builder", *stops)))
    assert (crew.order, result["status"]) == ("builder diff critic", "halted")
