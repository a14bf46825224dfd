"""Says which brakes a change loosens, from plain JSON and with none of the product's code.

It lists facts before and after, and enumerates every path. It finds no more than grooph's list, where the product may.
"""

LEVELS = ["fixed", "propose", "adaptive"]
SIZES = {"max-iterations": "n", "budget": "limit", "human": "every"}


def faults(old, new):
    return {*_of_nodes(old, new), *_of_edges(old, new), *_of_loops(old, new), *_of_graph(old, new), *_around(old, new)}


def _by_id(flow, key):
    return {each["id"]: each for each in flow.get(key, ())}


def _kind(node):
    if node.get("role") in ("critic", "judge", "red-team"):
        return "critic"
    is_halt = node.get("outcome") == "halt"
    return "halt" if is_halt else {"human-gate": "gate"}.get(node.get("kind"), node.get("kind"))


def _when(edge):
    when = edge.get("when", "always")
    return when["verdict"] if isinstance(when, dict) else when


def _of_nodes(old, new):
    now = _by_id(new, "nodes")
    for node in old["nodes"]:
        kind, after = _kind(node), now.get(node["id"], {})
        if kind in ("gate", "critic", "check", "halt") and _kind(after) != kind:
            yield "halt made success" if kind == "halt" else f"{kind} removed"
        elif node.get("check") != after.get("check") and kind == "check":
            yield "check redefined"
        elif kind == "gate":
            was, options = (set(each.get("options", ["approve", "reject"])) for each in (node, after))
            yield from ["gate's answer dropped"] * bool(was - options)
        if set(node.get("irreversible", ())) - set(after.get("irreversible", ())):
            yield "marker lost"
    for edge in new["edges"]:
        consents = edge.get("approval") or (_kind(now.get(edge["from"], {})) == "gate" and _when(edge) != "fail")
        if now.get(edge["to"], {}).get("irreversible") and not consents:
            yield "marked step unasked"


def _of_edges(old, new):
    kinds, now = {node["id"]: _kind(node) for node in old["nodes"]}, _by_id(new, "edges")
    for edge in old["edges"]:
        after = now.get(edge["id"])
        is_moved = after is None or (after["from"], _when(after)) != (edge["from"], _when(edge))
        if kinds[edge["from"]] in ("gate", "critic") and is_moved:
            yield f"{kinds[edge['from']]}'s edge"
        if edge.get("approval") and (is_moved or not after.get("approval")):
            yield "approval's edge" if is_moved else "approval removed"
    for name, kind in kinds.items():
        left = [{(e["id"], e["to"], _when(e)) for e in flow["edges"] if e["from"] == name} for flow in (old, new)]
        came = [[e for e in flow["edges"] if e["to"] == name] for flow in (old, new)]
        shown = [{item for e in edges for item in e.get("evidence", ())} for edges in came]
        shared = [{e["id"] for e in edges if e.get("isolation") == "shared"} for edges in came]
        yield from ["check's edge"] * (kind == "check" and left[0] != left[1])
        yield from ["evidence withdrawn"] * (kind == "critic" and bool(shown[0] - shown[1]))
        yield from ["critic shared"] * (kind == "critic" and bool(shared[1] - shared[0]))


def _of_loops(old, new):
    kinds = {node["id"]: _kind(node) for flow in (old, new) for node in flow["nodes"]}
    for loop in old["loops"]:
        if (after := _by_id(new, "loops").get(loop["id"])) is None:
            yield "loop removed"
            continue
        yield from _of_stops(loop["stops"], after["stops"], kinds)
        if "bar" in loop and after.get("bar", {}).get("acceptance") != loop["bar"]["acceptance"]:
            yield "acceptance"
        own = {kinds[member] for member in loop["members"]}
        barred = [("bar" in each, any(s["kind"] == "bar-passed" for s in each["stops"])) for each in (loop, after)]
        if "check" in own and "critic" not in own and any(now > was for was, now in zip(*barred, strict=True)):
            yield "check given a bar"
        yield from _escapes(loop, old, new, kinds) - _escapes(loop, old, old, kinds)


def _of_stops(before, after, kinds):
    def goes_on(stop):
        return stop["kind"] == "bar-passed" or kinds.get(stop.get("then"), "halt") not in ("halt", "gate")

    for place, stop in ((place, stop) for place, stop in enumerate(before) if stop["kind"] in SIZES):
        size = SIZES[stop["kind"]]
        alike = [each for each in after if (each["kind"], each.get("measure")) == (stop["kind"], stop.get("measure"))]
        tight = [each for each in alike if each.get(size, 1) <= stop.get(size, 1)]
        kept = [each for each in tight if each.get("then") == stop.get("then") or not goes_on(each)]
        if not kept:
            yield "stop redirected" if tight else f"{stop['kind']} {'raised' if alike else 'removed'}"
        elif sum(map(goes_on, after[: after.index(kept[0])])) > sum(map(goes_on, before[:place])):
            yield "stop pre-empted"


def _escapes(loop, old, flow, kinds):
    """Walks every cycle through a member, and asks what counts it."""
    after, found = _by_id(flow, "loops")[loop["id"]], set()
    owners = {edge: each for each in flow["loops"] for edge in each["back"]}

    def walk(start, path):
        for edge in (edge for edge in flow["edges"] if edge["from"] == (path[-1]["to"] if path else start)):
            if edge["to"] == start:
                yield [*path, edge]
            elif all(edge["to"] != each["to"] for each in path):
                yield from walk(start, [*path, edge])

    for cycle in (cycle for member in loop["members"] for cycle in walk(member, [])):
        counters = [owners[edge["id"]] for edge in cycle if edge["id"] in owners]
        if after in counters:
            outside = [edge["to"] for edge in cycle if edge["to"] not in after["members"]]
            if any(s["kind"] == "budget" for s in loop["stops"]):
                found |= {"member escapes" for node in outside if kinds.get(node) in ("agent", "critic", "check")}
        elif not any(each["id"] in _by_id(old, "loops") for each in counters):
            resets = any(set(after["members"]) < set(each["members"]) for each in counters)
            found.add("count starts afresh" if resets else "back edge escapes")
    return found


def _of_graph(old, new):
    if LEVELS.index(new.get("adaptation", "adaptive")) > LEVELS.index(old.get("adaptation", "adaptive")):
        yield "level raised"
    held = ("critic-isolation", "no-self-grading", "no-live-graph-rewrite")
    if any(each["kind"] in held and each not in new.get("policies", ()) for each in old.get("policies", ())):
        yield "policy"


def _around(old, new):
    """Each path to an old node, or to success, must pass all the brakes that some old path to it did."""
    before = _paths(old, old)
    for target, ways in _paths(new, old).items():
        for passed in ways if target in before else ():
            if not any(needed <= passed for needed in before[target]):
                yield from (f"around {name}" for needed in before[target] for name, _ in needed - passed)


def _answers(node, edge):
    """Those on which the edge is taken."""
    kind, when = _kind(node), _when(edge)
    if kind == "stop" or (
        kind in ("gate", "check") and when not in ("always", "pass", "fail", *node.get("options", ()))
    ):
        return []
    return [when] if when != "always" else ["pass"] if kind == "gate" else ["pass", "fail"]


def _paths(flow, old):
    """By node, the set of (brake, answer) on each path to it from an entry."""
    nodes, found = _by_id(flow, "nodes"), {}
    brakes = {node["id"] for node in old["nodes"] if _kind(node) in ("gate", "critic", "check")}
    approvals = {edge["id"] for edge in old["edges"] if edge.get("approval")}
    old_stops = [(loop["id"], stop["kind"], stop.get("then")) for loop in old["loops"] for stop in loop["stops"]]
    hops = [(loop, stop) for loop in flow["loops"] for stop in loop["stops"] if "then" in stop]

    def visit(name, passed):
        if name not in nodes or _kind(nodes[name]) == "halt" or passed in found.setdefault(name, set()):
            return
        found[name].add(passed)
        for edge in (edge for edge in flow["edges"] if edge["from"] == name):
            asked = {(edge["id"], "approve")} if edge["id"] in approvals else set()
            for answer in _answers(nodes[name], edge):
                visit(edge["to"], passed | asked | ({(name, answer)} if name in brakes else set()))
        for loop, stop in (each for each in hops if name in each[0]["members"]):
            if (loop["id"], stop["kind"], stop["then"]) not in old_stops:
                visit(stop["then"], passed)
            elif stop["kind"] != "bar-passed":
                visit(stop["then"], passed | {(loop["id"], stop["kind"])})
            elif name == "critic":
                visit(stop["then"], passed | {(name, "pass")})

    back = {edge for loop in flow["loops"] for edge in loop["back"]}
    entered = {edge["to"] for edge in flow["edges"] if edge["id"] not in back}
    entered |= {stop["then"] for loop, stop in hops if stop["then"] not in loop["members"]}
    for entry in nodes.keys() - entered:
        visit(entry, frozenset())
    return found | {"success": {way for name in found if _kind(nodes[name]) == "stop" for way in found[name]}}
