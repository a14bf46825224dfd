"""Small workflow documents, written briefly, and random ones."""

import json
import random

from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.rules.validation import validate_text

DONE = {"id": "done", "kind": "stop", "name": "Done"}
CAP = {"kind": "max-iterations", "n": 3}
BAR_PASSED = {"kind": "bar-passed"}
ABOUT = {"kind": "graph", "title": "Title", "summary": "", "whenToUse": ""}
ABOUT["profile"] = {"cost": "low", "speed": "fast", "rigor": "light"}

# Pieces of text that mean something to JSON, Mermaid, XML, a terminal or a template.
AWKWARD = (
    *"aZ9 \t\n\r\\\"'`#&;:<>|[](){}%/,-é→·😀\x00\x1b\x85\u2028\u202e\ufeff\uffff",
    *("\ud800 ", "%%", "%%{init: {}}%%", "#quot;", "#35;", "&lt;", "<br>", "</svg>", "<script>", "direction TB"),
    *("end", "-->", " (a person)", ", approval", " → n0", " (threshold 1)", " · grind loop", "stops", "{{x}}", "fail"),
)


def graph(*nodes, edges=(), loops=(), **rest):
    basics = {"grooph": 0, "id": "graph", "name": "Graph", "version": 1}
    return basics | {"nodes": list(nodes), "edges": list(edges), "loops": list(loops), **rest}


def agent(name, role="builder", **rest):
    work = {"role": role, "brief": "Work.", "outputs": ["work"], "allow": ["edit-files"]}
    return {"id": name, "kind": "agent", "name": name.capitalize(), **work, **rest}


def check(name, **rest):
    return {"id": name, "kind": "check", "name": name, "check": {"kind": "tests", "pass": "exit code 0"}, **rest}


def gate(name, **rest):
    return {"id": name, "kind": "human-gate", "name": name, "prompt": "Go on?", **rest}


def merge(name, *artifacts):
    return {"id": name, "kind": "merge", "name": name, "merges": list(artifacts)}


def edge(source, target, **rest):
    return {"id": f"{source}-{target}", "from": source, "to": target, **rest}


def loop(name, members, back, *stops, **rest):
    return {"id": name, "name": name, "members": members.split(), "back": back.split(), "stops": list(stops), **rest}


def group(name, members, **rest):
    return {"id": name, "name": name, "members": members.split(), **rest}


def policy(name, scope="graph", kind="critic-isolation", **rest):
    return {"id": name, "kind": kind, "scope": scope, **rest}


def issues(data, **modes):
    return validate_text(json.dumps(data), **modes)


def found(code, data):
    """The `at` of each issue with this code, with every rule on."""
    every = issues(data, loops=True, complete=True)
    assert code == "E_SCHEMA" or all(issue.code != "E_SCHEMA" for issue in every), every
    return [" ".join(issue.at) for issue in every if issue.code == code]


def awkward_text(rng):
    return "".join(rng.choices(AWKWARD, k=rng.randrange(5)))


def random_json(rng, depth=3):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return [random_json(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 5:
        keys = [awkward_text(rng), str(rng.randrange(12)), "id", "kind", "custom"]
        return {key: random_json(rng, depth - 1) for key in rng.sample(keys, rng.randrange(4))}
    number = rng.choice([0, 1, -1, 1.0, 2**53 + 1, rng.random() * 10.0 ** rng.randrange(-30, 30)])
    return [awkward_text(rng), number, rng.choice([None, True, False]), rng.choice(["n0", "agent", "graph"])][kind]


def random_document(seed):
    """In shape, with no dangling reference, and with nested, overlapping and twin loops. Other rules may fail."""
    rng = random.Random(seed)
    names = [f"n{index}{rng.choice(['', '-', '--x', '-direction'])}" for index in range(rng.randint(1, 9))]
    nodes = [_random_node(rng, name) | {"name": awkward_text(rng)} for name in names]
    whens = ["always", "pass", "fail", {"verdict": awkward_text(rng)}]
    ends = {(rng.choice(names), rng.choice(names), rng.randrange(4)): None for _ in range(rng.randrange(16))}
    edges = [
        edge(source, target, id=f"e{index}", when=whens[when], approval=rng.random() < 0.2, label=awkward_text(rng))
        | {"isolation": rng.choice(["fresh", "shared"]), "evidence": [awkward_text(rng)]}
        for index, (source, target, when) in enumerate(ends)
    ]
    loops = []
    for index in range(rng.randrange(5)):
        members = rng.sample(names, rng.randint(1, len(names)))
        back = [e["id"] for e in edges if e["from"] in members and e["to"] in members and rng.random() < 0.5]
        stops = [_random_stop(rng, names) for _ in range(rng.randrange(4))]
        loops.append(loop(f"l{index}", " ".join(members), " ".join(back), *stops) | {"name": awkward_text(rng)})
    groups = [group(f"g{n}", " ".join(rng.choices([*names, "g0"], k=3))) for n in range(rng.randrange(3))]
    rest = {"name": awkward_text(rng), "goal": awkward_text(rng), f"?{awkward_text(rng)}": random_json(rng)}
    return from_json(graph(*nodes, edges=edges, loops=loops, groups=groups, **rest))


def _random_node(rng, name):
    role = rng.choice(["builder", "critic", "tester", {"custom": awkward_text(rng)}])
    step = agent(name, role, by=rng.choice(["agent", "agent", "person"]), brief=awkward_text(rng))
    return rng.choice([step, step, step, check(name), gate(name), merge(name, "work"), DONE | {"id": name}])


def _random_stop(rng, names):
    count, number = rng.choice([1, 2, 40]), rng.choice([0, 2.5, 1e-7, 1e21])
    stop = rng.choice(
        [
            BAR_PASSED,
            {"kind": "human"},
            {"kind": "human", "every": count},
            {"kind": "max-iterations", "n": count},
            {"kind": "budget", "measure": rng.choice(["usd", "dispatches"]), "limit": number},
            {"kind": "evidence-invalid", "rounds": count},
            {"kind": "diminishing-returns", "rounds": count, "threshold": -number},
            {"kind": "diminishing-returns", "rounds": count, "metric": "m" + awkward_text(rng)},
        ]
    )
    return stop | ({"then": rng.choice(names)} if rng.random() < 0.4 else {})
