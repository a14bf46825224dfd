"""The rules about who sees, writes and judges what, at their edges."""

import pytest

from support.documents import CAP, agent, check, edge, found, gate, graph, group, loop, merge, policy

WRITER, CRITIC = agent("w"), agent("c", "critic")
PUBLISHER = agent("p", irreversible=["publish"])


def model(tier="strong", **pins):
    return {"model": {"tier": tier, "pin": pins}}


@pytest.mark.parametrize(
    ("source", "critic", "options", "expected"),
    [
        (WRITER, CRITIC, {"isolation": "shared"}, ["w-c c"]),
        (check("w"), agent("c", "red-team"), {"isolation": "shared", "evidence": ["diff"]}, ["w-c c"]),
        (WRITER, agent("c", "judge"), {}, ["w-c w c"]),
        (agent("w", "planner", by="person"), CRITIC, {"evidence": []}, ["w-c w c"]),
        (WRITER, CRITIC, {"evidence": ["diff"]}, []),
        (agent("w", "tester"), CRITIC, {}, []),
        (WRITER, CRITIC | {"by": "person"}, {"isolation": "shared"}, []),
    ],
)
def test_an_isolated_critic(source, critic, options, expected):
    data = graph(source, critic, edges=[edge("w", "c", **options)], policies=[policy("one"), policy("two")])
    assert found("E_CRITIC_NOT_ISOLATED", data) == expected
    assert found("E_CRITIC_NOT_ISOLATED", data | {"policies": [policy("one", kind="no-self-grading")]}) == []


@pytest.mark.parametrize("scope", ["node:w", "node:c", "edge:w-c", "loop:to", "loop:from", "node:x", "edge:w-x"])
def test_what_a_scope_covers(scope):
    loops = [loop("to", "c", ""), loop("from", "w", "")]
    data = graph(WRITER, CRITIC, agent("x"), edges=[edge("w", "c"), edge("w", "x")], loops=loops)
    covers = scope in ("node:w", "node:c", "edge:w-c", "loop:to")
    assert found("E_CRITIC_NOT_ISOLATED", data | {"policies": [policy("p", scope)]}) == ["w-c w c"] * covers


def test_an_artifact_has_one_writer_unless_it_is_merged():
    owners = [agent("a", owns=["x", "y", "z", "z"]), agent("b", {"custom": "poet"}, owns=["x", "y"])]
    owners.append(agent("c", "tester", owns=["z"]))
    assert found("E_OWNERSHIP_CONFLICT", graph(*owners)) == ["a b", "a b"]
    assert found("E_OWNERSHIP_CONFLICT", graph(*owners, merge("m", "x"))) == ["a b"]


@pytest.mark.parametrize(
    ("edges", "stops", "expected"),
    [
        ([], [], ["p"]),
        ([edge("g", "p", id="back")], [], ["p back"]),
        ([edge("g", "p", when="fail"), edge("w", "p", approval=True)], [], []),
        ([edge("g", "p"), edge("w", "p", approval=False)], [], ["p w-p"]),
        ([edge("g", "w"), edge("w", "p")], [], ["p w-p"]),
        ([edge("person", "p")], [], ["p person-p"]),
        ([], [{"kind": "human", "then": "p"}], []),
        ([edge("w", "p")], [CAP | {"then": "p"}] * 2, ["p w-p l"]),
    ],
)
def test_every_way_to_an_irreversible_step_asks_someone(edges, stops, expected):
    others = [WRITER, gate("g"), agent("person", by="person", irreversible=["spend"]), agent("q", irreversible=[])]
    data = graph(PUBLISHER, *others, edges=edges, loops=[loop("l", "w", "back", *stops)])
    assert found("E_IRREVERSIBLE_NO_GATE", data) == expected


@pytest.mark.parametrize(
    ("harness", "writer", "critic", "same"),
    [
        (None, {}, {}, True),
        (None, {}, model(), False),
        (None, model(), {"model": {"tier": "strong"}}, True),
        (None, model(codex="m"), model("fast", codex="m"), False),
        (" ", model(other="m"), model(), False),
        ("codex", model(other="m"), model(), True),
        ("codex", model(codex="m"), model("fast", codex="m"), True),
        ("codex", model(codex="strong"), model(), False),
    ],
)
def test_when_two_models_are_the_same(harness, writer, critic, same):
    data = graph(WRITER | writer, CRITIC | critic, edges=[edge("w", "c")])
    data |= {"target": {"harness": harness}} if harness else {}
    assert found("W_HOMOGENEOUS_CRITICS", data) == ["w c"] * same


def test_a_critic_is_compared_with_the_nearest_writers_upstream():
    def flagged(*pairs):
        nodes = [
            CRITIC,
            agent("d", "judge"),
            WRITER,
            agent("other", **model()),
            agent("person", by="person", **model()),
        ]
        nodes += [check("t"), agent("reader", "critic", by="person")]
        edges = [edge(*pair.split()) for pair in pairs]
        return found("W_HOMOGENEOUS_CRITICS", graph(*nodes, edges=edges, loops=[loop("l", "", "other-t")]))

    assert flagged("other w", "w t", "t c", "c d", "other t", "person c") == ["c d w"]
    assert flagged("w c", "other c") == flagged("w person", "person c") == flagged("w reader") == []


def test_fanning_out_into_coupled_work():
    nodes = [
        agent("a", coupled=True, owns=["x"]),
        agent("b", "tester", coupled=True, owns=["x"]),
        agent("c", owns=["x"]),
    ]
    edges = [edge("c", "a", concurrency={"max": 2}), edge("c", "b", concurrency={"max": 1})]
    groups = [group("outer", "loose", coupled=True), group("loose", "inner"), group("inner", "a b", coupled=True)]
    expected = ["c-a a", "c-a a outer", "c-a a inner", "a b"]
    assert found("W_FANOUT_ON_COUPLED", graph(*nodes, edges=edges, groups=groups)) == expected


def test_outputs_need_leave_to_write_whatever_is_denied():
    silent = {key: value for key, value in agent("silent").items() if key != "allow"}
    allowed = [agent("denied", deny=["edit-files"]), agent("reporter", allow=["write-outputs"])]
    exempt = [agent("lead", "lead", allow=[]), agent("person", by="person", allow=[])]
    data = graph(silent, agent("reader", allow=["read-files"]), *allowed, *exempt)
    assert found("W_OUTPUT_NOT_WRITABLE", data) == ["silent", "reader"]


@pytest.mark.parametrize("fields", [model(), {"effort": "low"}, {"skills": ["s"]}, {"allow": ["web"], "deny": ["web"]}])
def test_a_persons_step_has_no_use_for_an_agents_fields(fields):
    person = agent("a", by="person", allow=[], deny=[], skills=[])
    assert found("W_PERSON_FIELDS_NOT_READ", graph(person)) == []
    assert found("W_PERSON_FIELDS_NOT_READ", graph(person | fields)) == ["a"]
