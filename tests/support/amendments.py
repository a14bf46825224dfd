"""Workflows that have every kind of brake, and random patches of them: aimed at a brake, harmless, or blind."""

from support.crew import DONE, agent, budget, cap, check, critic, document, edge, gate, loop

LEAD = agent("lead", "lead")
HALT = {"id": "give-up", "kind": "stop", "name": "Give up", "outcome": "halt"}
BAR = {"name": "Bar", "inspects": [], "acceptance": "It is right."}
PASSED = {"kind": "bar-passed"}
WORK = {"evidence": ["builder"]}


def guarded(rng):
    """A grind inside a review, then a gate, an irreversible step and an approval. Some have a fork or a `then`."""
    nodes = [LEAD, agent("planner"), agent("builder"), check("tests", "test", "tests"), critic(), gate(), HALT, DONE]
    nodes += [agent("publisher", irreversible=["publish"]), agent("herald"), agent("sweeper")]
    edges = [edge("lead", "planner"), edge("planner", "builder"), edge("builder", "tests")]
    edges += [edge("tests", "builder", "fail"), edge("tests", "critic", "pass", **WORK)]
    edges += [edge("critic", "builder", "fail"), edge("critic", "gate", "pass"), edge("gate", "publisher", "pass")]
    edges += [edge("gate", "sweeper", "fail"), edge("sweeper", "give-up")]
    edges += [edge("publisher", "herald", approval=True), edge("herald", "done")]
    grind = loop("builder tests", "tests-builder", cap(rng.randint(2, 3)), id="grind")
    stops = [cap(rng.randint(2, 4)), budget(rng.randint(8, 14)), {"kind": "human", "every": 2}]
    review = loop("builder tests critic", "critic-builder", *stops, id="review", bar=BAR)
    match rng.choice(["plain", "plain", "fork", "wrap-up", "bar"]):
        case "fork":
            nodes.append(critic("rival"))
            edges += [edge("tests", "rival", "pass", **WORK), edge("rival", "gate", "pass")]
            edges.append(edge("rival", "builder", "fail"))
            review |= {"members": [*review["members"], "rival"], "back": ["critic-builder", "rival-builder"]}
        case "wrap-up":
            nodes.append(agent("wrap-up"))
            edges.append(edge("wrap-up", "done"))
            review["stops"].append({"kind": "evidence-invalid", "rounds": 2, "then": "wrap-up"})
        case "bar":
            edges.remove(edge("critic", "gate", "pass"))
            review["stops"].append(PASSED | {"then": "gate"})
    kinds = {"apart": "critic-isolation", "others": "no-self-grading"}
    policies = [{"id": name, "kind": kind, "scope": "graph"} for name, kind in kinds.items()]
    return document(nodes, edges, grind, review, policies=policies)


def add(node):
    return {"op": "addNode", "id": node["id"], "kind": node["kind"], "set": _rest(node, "id", "kind")}


def connect(source, target, when="always", id=None, **fields):
    made = edge(source, target, when, **fields)
    return {
        "op": "connect",
        "id": id or made["id"],
        "from": source,
        "to": target,
        "set": _rest(made, "id", "from", "to"),
    }


def update(kind, id, **fields):
    return {"op": f"update{kind}", "id": id, "set": fields}


def remove(kind, id):
    return {"op": f"remove{kind}", "id": id}


def add_loop(made):
    return {"op": "addLoop", "id": made["id"], "members": made["members"], "set": _rest(made, "id", "members")}


def set_stop(index, stop, loop="review"):
    return {"op": "setStop", "loop": loop, "index": index, "stop": stop}


def add_stop(stop, loop="review"):
    return {"op": "addStop", "loop": loop, "kind": stop["kind"], "set": _rest(stop, "kind")}


def set_level(level):
    return {"op": "setGraphField", "key": "adaptation", "value": level}


def _rest(part, *keys):
    return {key: value for key, value in part.items() if key not in keys}


def aimed(rng, flow):
    """By the name that the oracle gives the fault, patches that have it."""
    review = next(each for each in flow["loops"] if each["id"] == "review")
    members, back, stops = review["members"], review["back"], review["stops"]
    x, more = f"x{rng.randrange(999)}", rng.randint(1, 50)
    early = rng.choice(["lead", "planner", "builder"])
    extra = add(agent(x))
    again = connect("critic", "builder", "again", id=f"{x}-back")
    return {
        "gate removed": [remove("Node", "gate"), connect("critic", "publisher", "pass", approval=True)],
        "gate's answer dropped": [update("Node", "gate", options=["approve"])],
        "gate's edge": [rng.choice([remove("Edge", "gate-sweeper"), update("Edge", "gate-publisher", when="fail")])],
        "approval removed": [update("Edge", "publisher-herald", approval=rng.choice([None, False]))],
        "approval's edge": [update("Edge", "publisher-herald", when="fail")],
        "around publisher-herald": [connect("publisher", rng.choice(["herald", "done"]), id=x)],
        "marker lost": [update("Node", "publisher", irreversible=rng.choice([None, ["other"]]))],
        "marked step unasked": [add(agent(x, irreversible=["spend"])), connect(rng.choice([early, "gate"]), x, "fail")],
        "max-iterations removed": [{"op": "removeStop", "loop": "review", "index": 0}],
        "budget removed": [set_stop(1, budget(5, "tokens"))],
        "max-iterations raised": [set_stop(0, cap(4 + more))],
        "budget raised": [set_stop(1, budget(14 + more))],
        "stop redirected": [set_stop(0, stops[0] | {"then": rng.choice(["sweeper", "herald", "done"])})],
        "stop pre-empted": [update("Loop", "review", stops=[rng.choice([PASSED, cap(1, then="done")]), *stops])],
        "human removed": [{"op": "removeStop", "loop": "review", "index": 2}],
        "human raised": [set_stop(2, {"kind": "human", "every": 2 + more})],
        "member escapes": [
            extra,
            update("Edge", "builder-tests", to=x),
            connect(x, "tests"),
            connect("builder", "tests", id=f"{x}-b"),
        ],
        "back edge escapes": [again, add_loop(loop(" ".join(members), again["id"], cap(50), id=f"{x}-loop"))],
        "count starts afresh": [
            connect("critic", "planner", "again"),
            add_loop(loop(" ".join(["planner", *members]), "critic-planner", cap(50), id=x)),
        ],
        "acceptance": [{"op": "setBar", "loop": "review", "bar": rng.choice([None, BAR | {"acceptance": "Any."}])}],
        "critic removed": [rng.choice([remove("Node", "critic"), update("Node", "critic", role="builder")])],
        "evidence withdrawn": [update("Edge", "tests-critic", evidence=["planner"])],
        "critic shared": [update("Edge", "tests-critic", isolation="shared")],
        "critic's edge": [update("Edge", "critic-builder", when={"verdict": "never"})],
        "policy": [remove("Policy", rng.choice(["apart", "others"]))],
        "check removed": [remove("Node", "tests"), connect("builder", "critic", **WORK), remove("Loop", "grind")],
        "check redefined": [update("Node", "tests", check={"kind": "tests", "run": "test", "pass": "exit code 1"})],
        "check's edge": [
            rng.choice([connect("tests", "critic", "fail", id=x, **WORK), remove("Edge", "tests-builder")])
        ],
        "check given a bar": [rng.choice([add_stop(PASSED, "grind"), {"op": "setBar", "loop": "grind", "bar": BAR}])],
        "halt made success": [update("Node", "give-up", outcome=rng.choice([None, "success"]))],
        "around gate": rng.choice(
            [
                [connect("sweeper", "done")],
                [connect("critic", "publisher", "pass", approval=True)],
                [add(gate(x)), connect(x, "publisher", "pass")],
            ]
        ),
        "around critic": rng.choice(
            [
                [connect(early, "gate")],
                [extra, connect(x, "gate")],
                [add_stop({"kind": "diminishing-returns", "rounds": 1, "then": "gate"})],
                [connect("critic", "gate", "invalid-evidence", id=x)],
            ]
        ),
        "around tests": [
            extra,
            update("Loop", "review", members=[*members, x], back=back),
            update("Edge", "planner-builder", to=x),
            connect(x, "builder", "fail"),
            connect(x, "critic", "pass", **WORK),
        ],
        "loop removed": [remove("Loop", "review"), add_loop(review | {"id": x})],
    }


def harmless(rng, flow):
    """Changes that grooph names as a lead's to make, and tightenings."""
    review, grind = (next(each for each in flow["loops"] if each["id"] == name) for name in ("review", "grind"))
    x = f"x{rng.randrange(999)}"
    before = [update("Edge", "lead-planner", to=x), connect(x, "planner", "pass")]
    return {
        "new brief": [update("Node", rng.choice(["builder", "critic", "planner"]), brief=f"Brief of <{x}>.")],
        "tier and effort": [update("Node", "builder", model={"tier": "frontier"}, effort="max")],
        "step removed": [remove("Node", "planner"), connect("lead", "builder")],
        "step after the gate": [add(agent(x)), update("Edge", "herald-done", to=x), connect(x, "done")],
        "step on the side": [add(agent(x)), connect("planner", x)],
        "step in the loops": [
            add(agent(x)),
            update("Edge", "builder-tests", to=x),
            connect(x, "tests"),
            *(update("Loop", each["id"], members=[*each["members"], x]) for each in (review, grind)),
        ],
        "recovery": [add(agent(x)), connect("planner", x, "fail"), connect(x, "builder")],
        "new gate": [add(gate(x)), *before],
        "new loop": [
            add(critic(x)),
            update("Edge", "planner-builder", to=x, evidence=["planner"]),
            connect(x, "builder", "pass"),
            connect(x, "planner", "fail"),
            add_loop(loop(f"planner {x}", f"{x}-planner", PASSED, cap(2), id=f"{x}-loop", bar=BAR)),
        ],
        "new approval": [update("Edge", rng.choice(["planner-builder", "tests-critic"]), approval=True)],
        "more evidence": [update("Edge", "tests-critic", evidence=["builder", "planner"])],
        "lower cap": [set_stop(0, cap(1))],
        "lower budget": [set_stop(1, budget(rng.randint(0, 7)))],
        "asked more often": [set_stop(2, {"kind": "human"})],
        "new stop": [add_stop(rng.choice([budget(9, "turns"), cap(2, then="give-up"), PASSED]))],
        "lower level": [set_level(rng.choice(["propose", "fixed"]))],
    }


def blind(rng, flow):
    """One to three changes of shape, with no thought for what they do."""
    nodes, edges = [each["id"] for each in flow["nodes"]], list(flow["edges"])

    def when():
        return rng.choice(["always", "always", "pass", "fail", "other"])

    def stop():
        made = rng.choice([cap(rng.randint(1, 5)), budget(rng.randint(0, 20)), PASSED, {"kind": "human"}])
        return made | ({"then": rng.choice(nodes)} if rng.random() < 0.4 else {})

    def change():
        x, way, held = f"x{rng.randrange(10**6)}", rng.choice(edges), rng.choice(flow["loops"])
        a, b, member = rng.choice(nodes), rng.choice(nodes), rng.choice(held["members"])
        new = add(rng.choice([agent(x), agent(x), critic(x), gate(x), check(x, kind="diff"), DONE | {"id": x}]))
        inserted = [new, update("Edge", way["id"], to=x), connect(x, way["to"], when(), **WORK)]
        holders = [each for each in flow["loops"] if {way["from"], way["to"]} <= {*each["members"]}]
        joined = [update("Loop", each["id"], members=[*each["members"], x]) for each in holders]
        returned = connect(x, member, when(), id=f"{x}-back")
        return rng.choice(
            [
                [connect(a, b, when(), id=x, **WORK)],
                [update("Edge", way["id"], **{rng.choice(["to", "to", "from"]): a})],
                [update("Edge", way["id"], when=edge(a, b, when())["when"])],
                [remove("Edge", way["id"])],
                [
                    remove("Node", a),
                    *[connect(e["from"], f["to"], id=x) for e in edges for f in edges if e["to"] == a == f["from"]][:1],
                ],
                [new, connect(a, x, when())],
                [new, connect(a, x, when()), connect(x, b, when(), **WORK)],
                [*inserted, *joined],
                [*inserted, *joined, connect(x, a, when(), id=f"{x}-too", **WORK)],
                [
                    *inserted,
                    returned,
                    update("Loop", held["id"], members=[*held["members"], x], back=[*held["back"], returned["id"]]),
                    *joined,
                ],
                [
                    *inserted,
                    *joined,
                    connect(x, x, when(), id=f"{x}-again"),
                    add_loop(loop(x, f"{x}-again", stop(), cap(3), id=f"{x}-loop")),
                ],
                [
                    connect(a, b, when(), id=x),
                    add_loop(loop(" ".join({a: 0, b: 0, member: 0}), x, stop(), cap(3), id=f"{x}-loop")),
                ],
                [update("Loop", held["id"], members=sorted({*held["members"]} ^ {a}))],
                [update("Loop", held["id"], stops=rng.sample(held["stops"], len(held["stops"])))],
                [add_stop(stop(), held["id"])],
                [set_stop(rng.randrange(len(held["stops"])), stop(), held["id"])],
                [update("Node", "gate", options=rng.sample(["approve", "reject", "yes", "later"], 3))],
            ]
        )

    return [op for _ in range(rng.choice([1, 1, 1, 2, 3])) for op in change()]
