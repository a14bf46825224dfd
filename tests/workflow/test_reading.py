"""The shape of a document, its caps, and files as people save them."""

import json
import random

import pytest

from goalgraph.workflow.document.canonical import canonical_json, canonical_text
from goalgraph.workflow.document.files import parse_document
from goalgraph.workflow.document.issues import DocumentError
from goalgraph.workflow.mermaid.exporter import to_mermaid
from goalgraph.workflow.rules.validation import validate, validate_text
from goalgraph.workflow.views.outline import outline
from goalgraph.workflow.views.picture import picture
from support.documents import CAP, DONE, agent, edge, graph, group, issues, loop, policy, random_document, random_json

NOTE = {"id": "note", "run": "", "at": "graph"}


def faults(data):
    every = issues(data, loops=True, complete=True)
    return [(issue.message.partition(": ")[0], *issue.at) for issue in every if issue.code == "E_SCHEMA"]


def stopping(stop):
    return graph(loops=[loop("l", "", "", stop)])


def test_missing_keys_come_first_then_fields_in_canonical_order_each_at_its_closest_id():
    node = {"skills": 1, "role": "chef", "kind": "agent", "id": "a", "model": {}}
    pointers = ["name", "brief", "outputs", "role", "model/tier", "skills"]
    data = {"nodes": [node], "version": -1, "grooph": 0, "id": "g", "name": "", "edges": []}
    assert faults(data) == [("/loops",), ("/version",), *((f"/nodes/0/{pointer}", "a") for pointer in pointers)]


def test_a_fault_in_shape_suppresses_every_other_rule():
    assert [issue.code for issue in issues(graph(DONE, DONE, goal=1), complete=True)] == ["E_SCHEMA"]


@pytest.mark.parametrize(
    ("data", "pointer"),
    [
        ([], "/"),
        (graph(grooph=False), "/grooph"),
        (graph(id="a\n"), "/id"),
        (graph(version=1.5), "/version"),
        (graph(version=True), "/version"),
        (graph(goal=None), "/goal"),
        (graph(target={"harness": ""}), "/target/harness"),
        (graph({"kind": "robot"}), "/nodes/0/kind"),
        (graph({"kind": []}), "/nodes/0/kind"),
        (graph({}), "/nodes/0/kind"),
        (graph(7), "/nodes/0"),
        (graph(agent("a", {"custom": 1})), "/nodes/0/role"),
        (graph(agent("a", outputs=[])), "/nodes/0/outputs"),
        *((graph(agent("a", allow=[text])), "/nodes/0/allow/0") for text in ("", *"\0\x1f\x7f\x85\u2028\u2029")),
        *((graph(agent("a", skills=[text])), "/nodes/0/skills/0") for text in ("-a", "a b", "é")),
        (graph(agent("a", model={"tier": "fast", "pin": {"a/b": ".m"}})), "/nodes/0/model/pin/a~1b"),
        (graph(edges=[edge("a", "b", when={})]), "/edges/0/when"),
        (graph(edges=[edge("a", "b", retry={"max": -1})]), "/edges/0/retry/max"),
        (graph(edges=[edge("a", "b", concurrency={"max": 0})]), "/edges/0/concurrency/max"),
        (stopping({"kind": "never", "n": "x"}), "/loops/0/stops/0/kind"),
        (stopping({"kind": "human", "every": 0}), "/loops/0/stops/0/every"),
        (stopping({"kind": "evidence-invalid", "rounds": 0}), "/loops/0/stops/0/rounds"),
        (stopping(CAP | {"n": 0}), "/loops/0/stops/0/n"),
        (stopping({"kind": "budget", "measure": "usd", "limit": -0.1}), "/loops/0/stops/0/limit"),
        (stopping({"kind": "budget", "measure": "usd", "limit": 10**400}), "/loops/0/stops/0/limit"),
        (graph(policies=[policy("p", "group:g")]), "/policies/0/scope"),
        (graph(policies=[policy("p", params={"max": []})]), "/policies/0/params/max"),
        *((graph(groups=[group("g", "", description=text)]), "/groups/0/description") for text in ("", "a\nb")),
        *((graph(groups=[group("g", "") | {"from": text}]), "/groups/0/from") for text in ("t@0", "t@01", "t")),
        *((graph(groups=[group("g", "") | {"with": {key: ""}}]), f"/groups/0/with/{key}") for key in ("a b", "{a")),
        (graph(notes=[NOTE | {"outcome": ""}]), "/notes/0/outcome"),
        (graph(notes=[NOTE | {"round": -1}]), "/notes/0/round"),
        (graph(layout={"Node": {"x": 0, "y": 0}}), "/layout/Node"),
    ],
)
def test_one_fault_gives_one_issue(data, pointer):
    assert [fault[0] for fault in faults(data)] == [pointer]


def test_what_looks_wrong_and_is_allowed():
    node = agent("a", {"custom": ""}, brief="", outputs=[""], skills=["9a.b_c-d:e/f[1m]"], allow=["my own"]) | {
        "name": ""
    }
    bar = {"name": "", "inspects": [], "acceptance": ""}
    free = {"kind": "budget", "measure": "usd", "limit": 0.0}
    loops = [loop("l", "", "", bar=bar), loop("m", "", "", CAP | {"n": 1.0}, free)]
    data = graph(node, edges=[edge("a", "a", retry={"max": 0})], loops=loops, version=0.0, notes=[NOTE | {"round": 0}])
    assert faults(data) == []
    assert repr(parse_document(json.dumps(data)).loops[1].stops[0].n) == "1"


@pytest.mark.parametrize(
    ("build", "cap"),
    [
        (lambda n: {"nodes": [0] * n}, 500),
        (lambda n: {"edges": [0] * n}, 2_000),
        (lambda n: {"loops": [0] * n}, 200),
        (lambda n: {"groups": [0] * n}, 200),
        (lambda n: {"loops": [{"members": [0] * (n - 9)}, {"members": [0] * 9}]}, 2_000),
        (lambda n: {"groups": [{"members": [0] * (n - 9)}, {"members": [0] * 9}]}, 2_000),
        (lambda n: {"loops": [{"stops": [0] * (n - 9)}, {"stops": [0] * 9}]}, 2_000),
    ],
)
def test_past_a_cap_nothing_else_is_looked_at(build, cap):
    [issue] = issues(build(cap + 1))
    assert f"may have {cap:,}" in issue.message
    assert not any("may have" in issue.message for issue in issues(build(cap)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{\n"a": 1,}', "line 2"),
        (b'{"a": NaN}', "NaN is not"),
        ('{"a": "café"}'.encode("cp1252"), "save the file as UTF-8"),
        (b"[" * 65 + b"]" * 65, "nested more than 64"),
        (b'{"a":' * 200_000, "nested more than 64"),
        (b" " * 5_000_001, "more than 5,000,000 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_not_json_of_a_fair_size_is_one_issue(content, cause):
    [issue] = validate_text(content)
    assert (issue.code, issue.at, issue.message[0]) == ("E_SCHEMA", (), "/")
    assert cause in issue.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bom_or_crlf_changes_nothing(encoding):
    text = canonical_text(random_document(1))
    assert canonical_text(parse_document(text.replace("\n", "\r\n").encode(encoding))) == text
    assert canonical_text(parse_document("\ufeff" + text)) == text


def test_the_longest_chain_and_the_deepest_nesting_need_no_recursion():
    names = [f"n{index}" for index in range(500)]
    edges = [edge(one, other) for one, other in zip(names, [*names[1:], "n0"], strict=True)]
    groups = [group(f"g{index}", f"n{index} g{index + 1}") for index in range(199)] + [group("g199", "n199")]
    loops = [loop(f"l{size}", " ".join(names[:size]), "") for size in range(1, 60)]
    deep = json.loads("[" * 63 + "]" * 63)
    document = parse_document(json.dumps(graph(*map(agent, names), edges=edges, loops=loops, groups=groups, x=deep)))
    assert [issue.at for issue in validate(document, loops=True) if issue.code == "E_CYCLE_NO_STOP"] == [tuple(names)]
    assert all("N499" in view(document) for view in (canonical_text, outline, picture, to_mermaid))


def damaged(seed):
    """A document with some values swapped or dropped, or some bytes spoilt."""
    rng = random.Random(seed)
    data = canonical_json(random_document(seed))
    holders = [data]
    for holder in holders:
        holders += [
            each for each in (holder.values() if type(holder) is dict else holder) if type(each) in (dict, list)
        ]
    for holder in filter(None, rng.choices(holders, k=rng.randint(1, 2))):
        key = rng.choice(list(holder) if type(holder) is dict else range(len(holder)))
        holder[key] = rng.choice([random_json(rng), "n1", "e0", "l0", "ghost"])
        if rng.random() < 0.2:
            del holder[key]
    content = bytearray(json.dumps(data).encode())
    if rng.random() < 0.2:
        content[rng.randrange(len(content))] = rng.randrange(256)
    return bytes(content)


def test_a_damaged_document_is_refused_or_can_be_checked_and_shown(seeds=range(250)):
    refused = 0
    for seed in seeds:
        try:
            document = parse_document(damaged(seed))
        except DocumentError as error:
            refused += bool(str(error).encode())
            continue
        assert all(str(issue).encode() for issue in validate(document, loops=True, complete=True))
        assert all(view(document).encode() for view in (canonical_text, outline, picture, to_mermaid))
    assert 0.2 < refused / len(seeds) < 0.9
