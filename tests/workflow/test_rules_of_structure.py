"""The rules about references, loops, groups and finished documents, at their edges."""

import pytest

from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import from_json
from support.documents import (
    ABOUT,
    BAR_PASSED,
    CAP,
    DONE,
    agent,
    check,
    edge,
    found,
    graph,
    group,
    issues,
    loop,
    policy,
)

A, B, C = agent("a"), agent("b"), agent("c")
ROUND = [edge("a", "b"), edge("b", "a")]
BUDGET = {"kind": "budget", "measure": "usd", "limit": 1}
NOTE = {"id": "note", "run": "", "at": "node:ghost"}


def looping(*stops, second=B, back="b-a", **rest):
    return graph(A, second, edges=ROUND, loops=[loop("l", "a b", back, *stops, **rest)])


def bar(*kinds, **rest):
    return {"name": "", "inspects": [{"kind": kind, "ref": ""} for kind in kinds], "acceptance": "Good", **rest}


def test_a_repeated_id_is_named_once_whatever_holds_it():
    data = graph(A, A, A, agent("graph"), edges=[edge("a", "a", id="note")], notes=[NOTE])
    assert found("E_DUPLICATE_ID", data) == ["graph", "a", "note"]


def test_a_repeated_id_resolves_to_its_first_holder():
    def judged(*holders):
        return found("E_JUDGMENT_LOOP_NO_BAR", looping(CAP) | {"nodes": [A, *holders]})

    assert (judged(check("b"), B), judged(B, check("b"))) == ([], ["l"])


def test_each_reference_needs_a_target_of_its_own_type():
    loops = [loop("l", "a e", "a", CAP | {"then": "l"}, bar=bar(answerKeyFrom="g"))]
    policies = [policy("p", "loop:a"), policy("q", "node:a"), policy("r", "edge:l")]
    data = graph(A, edges=[edge("x", "y", id="e")], loops=loops, groups=[group("g", "a l h"), group("h", "")])
    data |= {"policies": policies, "notes": [NOTE], "layout": {"ghost": {"x": 0, "y": 0}}}
    dangling = [issue for issue in issues(data) if issue.code == "E_DANGLING_REF"]
    assert [issue.at[0] for issue in dangling] == list("eellllgpr")
    fields = [issue.message.split(" in ")[1].partition(",")[0] for issue in dangling]
    assert " ".join(fields) == "from to members back answerKeyFrom then members scope scope"


@pytest.mark.parametrize(
    ("members", "back", "expected"),
    [
        ("a b", "", ["l"]),
        ("a b", "ghost", []),
        ("a", "a-a", []),
        ("a b c", "c-a a-b", []),
        ("a b", "c-a", ["l c-a"]),
        ("a c", "c-a", ["l c-a"]),
    ],
)
def test_a_back_edge_closes_a_cycle_among_the_members(members, back, expected):
    edges = [edge("a", "a"), edge("a", "b"), edge("b", "c"), edge("c", "a")]
    assert found("E_LOOP_BACK_EDGE", graph(A, B, C, edges=edges, loops=[loop("l", members, back)])) == expected


def test_each_ring_of_groups_is_named_once_from_its_earliest_group():
    groups = [group("top", "z"), group("x", "y"), group("y", "z x"), group("z", "x"), group("own", "own own")]
    assert sorted(found("E_GROUP_CYCLE", graph(groups=groups))) == ["own", "x y", "x y z"]


def test_leads():
    data = graph(
        agent("a", "lead"), *(agent(name, "lead", by="person") for name in "bc"), agent("d", {"custom": "lead"})
    )
    assert (found("E_SECOND_LEAD", data), found("E_PERSON_LEAD", data)) == (["a b c"], ["b", "c"])


def test_only_a_loop_with_a_stop_excuses_a_cycle():
    assert (found("E_CYCLE_NO_STOP", looping()), found("E_CYCLE_NO_STOP", looping(CAP))) == (["a b"], [])
    assert found("E_CYCLE_NO_STOP", graph(C, B, A, DONE, edges=[*ROUND, edge("c", "c")])) == ["c", "b a"]


@pytest.mark.parametrize(
    ("options", "fires"),
    [
        ({}, True),
        ({"bar": bar()}, True),
        ({"bar": bar("file")}, False),
        ({"bar": bar("answer-key")}, True),
        ({"bar": bar("answer-key", answerKeyFrom="ghost")}, True),
        ({"bar": bar("answer-key", answerKeyFrom="a")}, False),
        ({"mode": "grind"}, False),
        ({"second": check("b")}, False),
        ({"second": check("b"), "mode": "judgment"}, True),
        ({"second": check("b"), "back": "b-a ghost"}, False),
        ({"second": check("b"), "back": "b-a a-b"}, True),
        ({"back": "ghost"}, False),
    ],
)
def test_a_judgment_loop_needs_usable_evidence(options, fires):
    assert found("E_JUDGMENT_LOOP_NO_BAR", looping(CAP, **options)) == ["l"] * fires


@pytest.mark.parametrize(
    ("stops", "codes"),
    [
        ([], {"W_LONG_LOOP_NO_BUDGET"}),
        ([BAR_PASSED, BAR_PASSED], {"E_STOP_NOT_INSPECTABLE", "W_LONG_LOOP_NO_BUDGET"}),
        ([BAR_PASSED, BUDGET], set()),
        ([CAP | {"n": 9}, CAP | {"n": 5}], {"W_ONLY_MAX_ITERATIONS"}),
        ([CAP | {"n": 6}, BAR_PASSED], {"W_LONG_LOOP_NO_BUDGET"}),
    ],
)
def test_advice_on_stops(stops, codes):
    advice = ("E_STOP_NOT_INSPECTABLE", "W_LONG_LOOP_NO_BUDGET", "W_ONLY_MAX_ITERATIONS")
    assert {code for code in advice if found(code, looping(*stops))} == codes
    assert not found("E_STOP_NOT_INSPECTABLE", looping(*stops, bar=bar("url")))


@pytest.mark.parametrize(
    ("acceptance", "aspiration", "fires"),
    [("Very good", " very\n\u00a0GOOD ", True), ("\ufeff", "Great", True), ("", " ", False), ("Good", "Good.", False)],
)
def test_an_aspiration_is_no_acceptance(acceptance, aspiration, fires):
    data = looping(CAP, bar=bar(acceptance=acceptance, aspiration=aspiration))
    assert found("W_ASPIRATION_AS_ACCEPTANCE", data) == ["l"] * fires


def test_the_two_flags_are_independent_and_advice_is_never_an_error():
    def added(**modes):
        data = looping(BAR_PASSED)
        return [f"{issue.severity} {issue.code}" for issue in issues(data, **modes) if issue not in issues(data)]

    advice = ["warning E_JUDGMENT_LOOP_NO_BAR", "warning E_STOP_NOT_INSPECTABLE", "warning W_LONG_LOOP_NO_BUDGET"]
    finished = ["error E_NO_TARGET", "error E_NO_GOAL"]
    assert (added(loops=True), added(complete=True)) == (advice, finished)
    assert added(loops=True, complete=True) == [*advice[:2], *finished, advice[2]]


def test_a_finished_document_has_a_known_harness_and_a_goal():
    harnesses = ["codex", "claude-code", "Codex", "codex "]
    assert [len(found("E_NO_TARGET", graph(target={"harness": each}))) for each in harnesses] == [0, 0, 1, 1]
    assert [found("E_NO_GOAL", graph(goal=goal)) for goal in ("Win", " \n", "\x1f")] == [[], ["graph"], []]


def test_a_template_is_excused_only_its_slots_and_its_persons():
    data = graph(agent("a", by="person", brief="{{x}}"), agent("b", by="person"))
    assert found("E_PERSON_STEP_NOT_COMPILED", data) == ["a b"]
    errors = [issue.code for issue in issues(data | {"template": ABOUT}, complete=True) if issue.severity == "error"]
    assert errors == ["E_NO_TARGET", "E_NO_GOAL", "E_IS_TEMPLATE"]


def test_an_unfilled_slot_is_named_once_with_its_holders():
    parts = {"groups": [group("g", "", description="{{x}}")], "policies": [policy("p", params={"{{key}}": "{{x}}"})]}
    data = graph(agent("a", brief="{{y}} {{ x }} {{x}} {{a b}} {{}}"), edges=[edge("a", "a", label="{{x}}")], **parts)
    data |= {"goal": "{{x}}", "notes": [NOTE | {"text": "{{z}}"}], "layout": {"a": {"x": 0, "y": 0, "k": "{{z}}"}}}
    assert found("E_UNFILLED_SLOT", data) == ["graph a a-a p g", "a"]


def test_what_can_be_reached():
    wrapping_up = looping(CAP | {"then": "c"}) | {"nodes": [A, B, C]}
    assert found("W_UNREACHABLE_NODE", wrapping_up) == []
    assert found("W_UNREACHABLE_NODE", wrapping_up | {"edges": [*ROUND, edge("ghost", "a")]}) == ["a", "b", "c"]
    assert found("W_UNREACHABLE_NODE", looping(CAP | {"then": "a"})) == []


def test_the_work_must_be_able_to_end():
    cut_off = graph(A, DONE, edges=[edge("ghost", "done")])
    assert found("W_NO_TERMINAL", cut_off) == found("W_NO_TERMINAL", cut_off | {"template": ABOUT}) == ["graph"]
    for data in (graph(), graph(DONE), cut_off | {"template": ABOUT | {"kind": "fragment"}}):
        assert found("W_NO_TERMINAL", data) == []


def test_groups_overlap_unless_one_holds_the_other():
    nested = [group("outer", "a middle"), group("middle", "inner"), group("inner", "a a")]
    assert found("W_GROUP_OVERLAP", graph(A, groups=nested)) == []
    assert found("W_GROUP_OVERLAP", graph(A, groups=[*nested, group("other", "a")])) == ["a inner other"]
    assert found("W_GROUP_OVERLAP", graph(groups=[group("g", "g"), group("h", "g")])) == []


def test_unknown_keys_come_depth_first_in_the_files_order():
    node = agent("a", {"custom": "x", "r": 1}, model={"tier": "fast", "pin": {"any": "m"}, "id": "z"}, u={"v": 1})
    note = NOTE | {"proposal": {"summary": "", "patch": {"op": 1}}}
    data = {"first": 1} | graph(node, notes=[note], layout={"a": {"x": 0, "y": 0, "z": 0}}, gaol="")
    unknown = [issue for issue in issues(data) if issue.code == "W_UNKNOWN_KEY"]
    assert [f"{issue.message.partition(':')[0]} {issue.at[0]}" for issue in unknown] == [
        *("/first graph", "/nodes/0/role/r a", "/nodes/0/model/id a", "/nodes/0/u a"),
        *("/layout/a/z graph", "/gaol graph"),
    ]
    assert "Did you mean 'goal'?" in unknown[-1].message


def test_size_is_counted_in_utf16_units_without_the_layout():
    room = 24_000 - len(canonical_text(from_json(graph(goal=""))))
    assert found("W_DOC_TOO_LARGE", graph(goal="é" * room, layout={"a": {"x": 0, "y": 0}})) == []
    assert found("W_DOC_TOO_LARGE", graph(goal="😀" + "é" * (room - 1))) == ["graph"]
