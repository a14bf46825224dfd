"""Mermaid, out and back in."""

import random
import re
from dataclasses import replace

import pytest

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.document.nodes import Verdict, is_critic, is_person, is_writer
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.mermaid.exporter import to_mermaid
from goalgraph.workflow.mermaid.importer import from_mermaid
from goalgraph.workflow.rules.validation import validate
from support.documents import (
    AWKWARD,
    BAR_PASSED,
    CAP,
    DONE,
    agent,
    check,
    edge,
    gate,
    graph,
    loop,
    merge,
    random_document,
)

SKETCH = """---
title: "A sketch"
---
%%{init: {
  "theme": "dark"}}%%
graph TD
  classDef hot fill:#f00; style Plan color:red
  Plan([Look into it]) --> Build & Docs[(The docs)]:::hot
  subgraph inner [Make it work]
    direction LR
    Build -- try it --> Test{{Tests pass}}
    Test --x Build
  end
  subgraph Words
    Docs ==> Read@{ shape: diam, label: "Good, enough?" }
  end
  Test -->|PASS| Ship[/Ship it\\]; Read -. verdict: unclear .-> Plan
  Ship e1@-->|"pass, approval"| Done(((Done))) %% at last
  e1@{ animate: true }
  Ship ~~~ Plan
  Plan --> Build
  click Ship "https://example.com/;"
"""


def imported(text):
    return from_mermaid(f"flowchart LR\n{text}").document


def test_groophs_form():
    nodes = [agent("my-w"), check("t"), agent("c", "judge", by="person"), agent("r", "tester") | {"name": ""}]
    edges = [edge("my-w", "t", label="lost"), edge("t", "my-w", when="fail"), edge("c", "ghost")]
    edges += [edge("t", "c", when={"verdict": "odd"}, approval=True), edge("c", "my-w")]
    stops = [BAR_PASSED, {"kind": "human"}, {"kind": "human", "every": 2}, {"kind": "evidence-invalid", "rounds": 1}]
    stops += [{"kind": "diminishing-returns", "rounds": 2, "metric": "loss", "threshold": 0.5}]
    inner = loop("in", "my-w t", "t-my-w", CAP | {"then": "c"}, {"kind": "budget", "measure": "usd", "limit": 2.0})
    loops = [loop("out", "my-w t c", "c-my-w", *stops), inner, loop("twin", "t r", "")]
    lines = to_mermaid(from_json(graph(*nodes, gate("g"), merge("m"), DONE, edges=edges, loops=loops))).splitlines()
    assert lines[0] == "%% grooph mermaid: a projection of Graph (graph@1)."
    assert lines[1].startswith("%% ")
    assert lines[2:] == [
        "flowchart LR",
        '  subgraph n_out["out · judgment loop"]',
        '    n_c{"C (a person)"}',
        '    stops_out["stops<br>bar passed<br>human halt<br>human halt, asked every 2 round(s)<br>'
        'evidence invalid for 1 round(s)<br>diminishing returns over 2 round(s) on loss (threshold 0.5)"]:::stop',
        '    subgraph n_in["in · grind loop"]',
        '      n_my_w["My-w"]',
        '      n_t{{"t"}}',
        '      stops_in["stops<br>max iterations: 3 → c<br>budget: 2 usd"]:::stop',
        "    end",
        "  end",
        '  subgraph n_twin["twin · grind loop"]',
        '    n_r(["r"])',
        "  end",
        '  n_g[/"g"\\]',
        '  n_m(("m"))',
        '  n_done((("Done")))',
        "  %% t is also a member of loop twin",
        "  n_my_w --> n_t",
        '  n_t -.->|"fail"| n_my_w',
        '  n_t -->|"verdict: odd, approval"| n_c',
        "  n_c -.-> n_my_w",
        "  classDef stop fill:none,stroke-dasharray:3 3",
    ]


def test_a_label_cannot_end_itself_or_steer_mermaid():
    text = to_mermaid(from_json(graph(DONE | {"name": '#&\\"<>`%%% direction a:b c: d\r\n\ne\x1b'})))
    assert text.endswith('("#35;#38;#92;#quot;#lt;#gt;#96;#37;#37;% #100;irection a#58;b c: d e#27;")))\n')


def essence(document):
    """What a flowchart carries. A label is one line, and an empty one shows the id."""
    topology = Topology(document)

    def line(text):
        return re.sub("[\r\n]+", " ", text)

    def arrow(each):
        when = Verdict(verdict=line(each.when.verdict)) if isinstance(each.when, Verdict) else each.when
        return each.from_, each.to, when, each.approval

    def stop(each):
        return replace(each, metric=line(each.metric)) if getattr(each, "metric", None) else each

    nodes = {n.id: (n.kind, line(n.name or n.id), is_writer(n), is_critic(n), is_person(n)) for n in document.nodes}

    def ring(each):
        back = {arrow(topology.edges[name]) for name in each.back}
        return line(each.name or each.id), topology.mode(each), set(each.members), back, list(map(stop, each.stops))

    loops = {each.id: ring(each) for each in document.loops}
    return (document.id, line(document.name), document.version), nodes, list(map(arrow, document.edges)), loops


def test_nodes_edges_loops_and_stops_come_back(seeds=range(300)):
    for seed in seeds:
        document = random_document(seed)
        back = from_mermaid(to_mermaid(document).encode()).document
        *before, loops = essence(document)
        *after, loops_after = essence(back)
        assert after == before, seed
        assert {name: loops_after[name] for name in loops} == loops, seed
        topology = Topology(document)
        loose = topology.cycles(each for each in document.edges if each.id not in topology.back_edges)
        assert sorted(sorted(each.members) for each in back.loops if each.id not in loops) == sorted(map(sorted, loose))


def test_a_sketch_by_hand():
    result = from_mermaid(SKETCH)
    data = result.document.json
    assert (data["id"], data["name"]) == ("a-sketch", "A sketch")
    assert [(node["id"], node["name"], node.get("role", node["kind"])) for node in data["nodes"]] == [
        *[("plan", "Look into it", "researcher"), ("build", "Build", "builder"), ("docs", "The docs", "builder")],
        *[("test", "Tests pass", "check"), ("read", "Good, enough?", "critic"), ("ship", "Ship it", "human-gate")],
        ("done", "Done", "stop"),
    ]
    assert {each["id"]: {k: v for k, v in each.items() if k not in ("id", "from", "to")} for each in data["edges"]} == {
        **{"plan-to-build": {}, "plan-to-docs": {}, "docs-to-read": {}, "build-to-test": {"label": "try it"}},
        **{"test-to-build": {"when": "fail"}, "test-to-ship": {"when": "pass"}},
        "read-to-plan": {"when": {"verdict": "unclear"}},
        "ship-to-done": {"when": "pass", "approval": True},
    }
    assert data["loops"] == [
        loop("inner", "build test", "test-to-build") | {"name": "Make it work"},
        loop("plan-loop", "plan docs read", "read-to-plan"),
    ]
    assert data["groups"] == [{"id": "words", "name": "Words", "members": ["docs", "read"]}]
    assert all(any(word in guess for guess in result.guesses) for word in ("try it", "inner", "plan-loop", "Briefs"))
    assert [issue for issue in validate(result.document) if issue.severity == "error"] == []


def test_placeholders():
    step, test, ask, join = imported("a --> b{{Green}} --> c[/Ship\\] --> d((Join))").nodes
    assert (step.brief, step.outputs, ask.prompt, join.merges) == ("", ("its work",), "Approve: Ship?", ())
    assert (test.check.kind, test.check.pass_) == ("command", "Green")


@pytest.mark.parametrize(
    "link", ["-->", "---->", " --- ", "-.->", "-..-", "==>", " <--> ", " --o ", "--a-b-->", "== c ==>"]
)
def test_every_kind_of_link_is_one_edge(link):
    assert [each.id for each in imported(f"my-step{link}end_2").edges] == ["my-step-to-end-2"]


def test_a_cycle_is_returned_by_the_edge_that_leads_to_where_work_came_in():
    assert imported("b --> a --> b; start --> a").loops[0].back == ("b-to-a",)
    assert imported("a -.-> b --> a").loops[0].back == ("a-to-b",)


def test_a_link_to_a_subgraph_goes_to_its_first_step_and_a_group_holds_a_loops_steps():
    document = imported("subgraph box\n subgraph round\n a --> b --> a\n end\n c\n end\n start --> box")
    assert (document.edges[-1].id, document.groups[0].members) == ("start-to-a", ("c", "a", "b"))


@pytest.mark.parametrize(
    "content",
    [
        SKETCH.replace("\n", "\r\n").encode("utf-8-sig"),
        SKETCH.replace("graph TD", "agentflow-beta TB").replace("subgraph inner", "flow inner"),
        f"# Notes\n\n```python\nx\n```\n\n```mermaid\n{SKETCH}```\n\n```mermaid\ngraph LR\n x\n```\n",
    ],
    ids=["bom and crlf", "agentflow", "markdown"],
)
def test_the_same_flowchart_in_another_wrapping(content):
    assert canonical_text(from_mermaid(content).document) == canonical_text(from_mermaid(SKETCH).document)


def test_agentflows_own_words():
    text = "agentflow-beta; global; a; end; connector hub[Hub]; flow f[F]; a --> b@{shape: decision}; end; b -.- hub"
    result = from_mermaid(text)
    assert [(node.id, node.role) for node in result.document.nodes] == [
        ("a", "builder"),
        ("hub", "builder"),
        ("b", "critic"),
    ]
    assert [each.id for each in result.document.edges] == ["a-to-b"]
    assert [(each.id, each.members) for each in result.document.groups] == [("f", ("b",))]
    assert "reference" in result.guesses[0]


def test_loops_of_one_size_keep_their_own_back_edges():
    loops = [loop("round-second", "a b d e", ""), loop("first", "a b c", "b-a"), loop("second", "a b d", "a-b")]
    document = from_json(graph(*map(agent, "abcde"), edges=[edge("a", "b"), edge("b", "a")], loops=loops))
    assert essence(from_mermaid(to_mermaid(document)).document) == essence(document)


def names(prefix, count):
    return " & ".join(f"{prefix}{index}" for index in range(count))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sequenceDiagram", "Line 1: expected flowchart"),
        ("graph LR\n a --> b\n a[oops", r"Line 3: expected a label and then \]"),
        ("graph LR\n a -> b", "Line 2: expected an arrow"),
        ("graph LR\n a -->", "expected a node's id"),
        ("graph LR\n subgraph s\n a", "has no end"),
        ("graph LR\n end", "closes no subgraph"),
        ("graph LR\n a[café]".encode("cp1252"), "Save it as UTF-8"),
        (SKETCH.encode("utf-16"), "Save it as UTF-8"),
        ("graph LR" + " " * 1_000_000, "more than 1,000,000 characters"),
        (f"graph LR\n {names('a', 501)}", "501 nodes"),
        (f"graph LR\n {names('a', 50_000)}", "more than 500 nodes"),
        (f"graph LR\n {names('a', 200)} --> {names('b', 200)}", "more than 2,000 edges"),
        ("graph LR" + f"\n {names('a', 40)} --> {names('b', 40)}" * 40, "counting repeats"),
        ("graph LR\n" + "subgraph s\n" * 50_000, "more than 400 subgraphs"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals(text, message):
    with pytest.raises(BadInputError, match=message):
        from_mermaid(text)


def test_a_long_chain_in_deep_subgraphs_needs_no_recursion():
    chain = " --> ".join(f"n{index % 500}" for index in range(501))
    document = imported("".join(f"subgraph s{index}\n" for index in range(200)) + "n0" + "\nend" * 200 + f"\n{chain}")
    assert (len(document.groups), document.loops[0].back) == (200, ("n499-to-n0",))


def test_a_damaged_flowchart_is_refused_or_is_a_document(seeds=range(400)):
    pieces = [*AWKWARD, "\nsubgraph n_l0\n", "\nend\n", " & ", "--x", "-.", "@{", '["stops<br>x"]', " --> n_l0\n"]
    refused = 0
    for seed in seeds:
        rng = random.Random(seed)
        text = rng.choice([SKETCH, to_mermaid(random_document(seed))])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice([*pieces, rng.choice(text.split("\n"))]) + text[at + rng.randrange(3) :]
        try:
            document = from_mermaid(text).document
        except BadInputError as error:
            refused += bool(str(error).encode())
            continue
        assert canonical_text(document).encode()
        assert not [issue for issue in validate(document) if issue.code == "E_DUPLICATE_ID"], seed
    assert 0.2 < refused / len(seeds) < 0.9
