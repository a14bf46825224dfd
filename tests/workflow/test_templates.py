"""Filling templates, and placing them."""

import json
from itertools import count

import pytest

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.rules.validation import validate
from goalgraph.workflow.templates.library import find_template, instantiate, place, shipped_templates
from goalgraph.workflow.templates.slots import fill, unfilled_slots
from support.crew import writes
from support.documents import ABOUT, CAP, DONE, agent, edge, graph, group, loop, policy
from support.server import schema_of

NOTE = {"id": "note", "run": "", "at": "graph", "text": "{{x}}"}
SPARE = {"key": "spare", "ask": "", "example": ""}


def template(*nodes, about=(), **rest):
    return from_json(graph(*nodes, **{"id": "pattern", "version": 3, "template": ABOUT | dict(about), **rest}))


@pytest.mark.parametrize("name", ["debate", "fix-until-green", "review-loop"])
def test_a_shipped_template_declares_its_slots_and_has_no_issue_once_filled(name):
    shipped = shipped_templates()[name]
    examples = {slot.key: slot.example for slot in shipped.template.slots}
    assert examples.keys() == unfilled_slots(shipped).keys()
    assert validate(instantiate(shipped, examples), loops=True, complete=True) == []


def test_filling_is_one_pass_over_values_outside_the_template_block_notes_and_layout():
    about = {"summary": "{{x}}", "slots": [SPARE, {"key": "z", "ask": "", "example": "no default"}]}
    layout = {"a": {"x": 0, "y": 0, "k": "{{x}}"}}
    source = template(
        agent("a", brief="{{ x }} {{y}} {{z}}"), about=about, notes=[NOTE], layout=layout, **{"{{x}}": "{{x}}"}
    )
    filled = fill(source, {"x": r'{{y}}\1"', "y": "", "spare": "declared, though unused"})
    assert filled.nodes[0].brief == r'{{y}}\1"  {{z}}'
    assert filled.json["{{x}}"] == r'{{y}}\1"'
    assert all(filled.json[key] == source.json[key] for key in ("template", "notes", "layout"))


def test_a_new_graph_says_where_it_came_from():
    new = instantiate(template(DONE, notes=[NOTE], extra=1), {}, name="Mine")
    lineage = {"pattern": "pattern", "from": "pattern@3"}
    assert new.json == graph(DONE, id="mine", name="Mine", version=1, lineage=lineage, extra=1)


@pytest.mark.parametrize(
    ("name", "expected"), [("2 Crème brûlées, à go!", "creme-brulees-a-go"), ("日本 42", "graph"), ("Done", "done-3")]
)
def test_the_id_comes_from_the_name(name, expected):
    assert instantiate(template(DONE, agent("done-2")), {}, name=name).id == expected


def test_placing_renames_every_reference_and_leaves_the_copy_unconnected():
    bar = {"name": "", "inspects": [], "acceptance": "{{x}}", "answerKeyFrom": "a"}
    parts = {
        "edges": [edge("a", "a")],
        "loops": [loop("l", "a", "a-a", CAP | {"then": "done"}, bar=bar)],
        "groups": [group("g", "a")],
        "policies": [policy("same"), policy("p", "loop:l"), policy("cap", kind="concurrency-cap", params={"max": 1})],
    }
    part = template(agent("a"), DONE, about={"kind": "fragment"}, **parts)
    host = from_json(
        graph(agent("a"), policies=[policy("own"), policy("cap", kind="concurrency-cap", params={"max": 4})])
    )
    placed = place(place(host, part, {"x": "Good"}), part, {}, prefix="my")
    assert [node.id for node in placed.nodes] == ["a", "a-2", "done", "my-a", "my-done"]
    assert [(each.from_, each.to) for each in placed.edges] == [("a-2", "a-2"), ("my-a", "my-a")]
    assert [
        (each.back, each.stops[0].then, each.bar.answer_key_from, each.bar.acceptance) for each in placed.loops
    ] == [
        (("a-a",), "done", "a-2", "Good"),
        (("my-a-a",), "my-done", "my-a", "{{x}}"),
    ]
    scopes = {"own": "graph", "cap": "graph", "p": "loop:l", "cap-2": "graph", "my-p": "loop:my-l"}
    assert {each.id: each.scope for each in placed.policies} == scopes
    box = {"id": "pattern", "name": "Title", "members": ["done", "g"], "from": "pattern@3", "with": {"x": "Good"}}
    assert placed.json["groups"][:2] == [group("g", "a-2"), box]
    assert placed.groups[-1].members == ("my-done", "my-g")
    assert validate(placed) == []


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fill(template(goal="{{task}}"), {"tsak": ""}), "Did you mean 'task'"),
        (lambda: fill(template(agent("a", allow=["{{x}}"])), {"x": "two\nlines"}), "one line of text"),
        (lambda: fill(template(goal="{{x}}" * 6_000), {"x": "x" * 1_000}), "shorter values"),
        (lambda: instantiate(template(about={"kind": "fragment"}), {}), "is a fragment"),
        (lambda: instantiate(from_json(graph()), {}), "not a template"),
        (lambda: instantiate(template(DONE), {}, id="done"), "already has the id"),
        (lambda: instantiate(template(), {}, id="Mine"), "expected an id"),
        (lambda: place(from_json(graph()), template(agent("boss", "lead")), {}), "no lead of its own"),
        (lambda: place(from_json(graph(DONE)), template(edges=[edge("done", "done")]), {}), "E_DANGLING_REF"),
        (lambda: place(from_json(graph()), template(version=0), {}), "Raise its version"),
        (lambda: find_template("debat"), "Did you mean 'debate'"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(BadInputError, match=message):
        attempt()


def run(lab, server, name, values, *verdicts):
    """On a stand-in whose builder writes the number of its round, and whose critic gives these verdicts."""
    rounds, verdicts = count(1), iter(verdicts)

    def respond(body):
        fields = (schema_of(body) or {}).get("required", ())
        if "verdict" in fields:
            return json.dumps(dict.fromkeys(fields, "Some findings.") | {"verdict": next(verdicts)})
        return json.dumps(writes({"n.txt": str(next(rounds))})) if fields else "Some words."

    server.respond = respond
    lab.write("flow.json", canonical_text(instantiate(find_template(name), values)))
    result = lab.command("workflow", "run", "flow.json", "--allow-commands", *server.overrides)
    assert result.status == 0, result.err + result.out
    return lab.path / "mlruns" / "workflows" / name / "main" / "work"


def test_fix_until_green_runs_until_its_command_passes(lab, server):
    command = '''python -c "assert int(open('n.txt').read()) > 1"'''
    work = run(lab, server, "fix-until-green", {"task": "Count.", "test-command": command})
    assert (work / "n.txt").read_text().strip() == "2"
    assert "AssertionError" in str(server.requests[-1])


def test_the_review_loop_hands_the_review_back(lab, server):
    work = run(lab, server, "review-loop", {"task": "Count.", "criteria": "It is even."}, "fail", "pass")
    assert (work / "n.txt").read_text().strip() == "2"
    assert "Some findings." in str(server.requests[2])


def test_a_debate_that_is_never_settled_is_still_reported(lab, server):
    work = run(lab, server, "debate", {"question": "Why?"}, "fail", "fail", "fail")
    assert (work / "ANSWER.md").read_text().strip() == "Some words."
    assert len(server.requests) == 3 * 3 + 1
