"""No runnable document exceeds its stops, whatever its shape and whatever its critics and people say."""

import json
from collections import Counter
from contextlib import closing
from itertools import combinations, count
from random import Random

from goalgraph.errors import BadInputError
from goalgraph.models.gateway import Gateway
from goalgraph.runtime.play import play_alone
from goalgraph.session import ArmContext
from goalgraph.workflow.engine import preflight
from goalgraph.workflow.engine.notes import Notes
from goalgraph.workflow.engine.people import Answer
from goalgraph.workflow.engine.places import Scratch
from goalgraph.workflow.engine.scheduler import run_workflow
from goalgraph.workflow.engine.settings import WorkflowSettings
from goalgraph.workflow.engine.subject import most_calls
from support.crew import DONE, agent, budget, cap, check, critic, document, edge, gate, loop

DOCUMENTS = 150


def random_document(rng):
    """A chain with short cuts, and loops that may nest, overlap, lack a brake or send work anywhere."""
    kinds = [agent, agent, critic, critic, gate, lambda id: check(id, kind="diff")]
    kinds.append(lambda id: {"id": id, "kind": "merge", "name": id, "merges": []})
    names = [f"n{index}" for index in range(rng.randint(2, 7))]

    def link(source, target, conditions):
        extras = [
            {},
            {},
            {},
            {"approval": True},
            {"retry": {"max": 1}},
            {"isolation": "shared"},
            {"evidence": ["x.md"]},
        ]
        return edge(source, target, rng.choice(conditions), **rng.choice(extras))

    def stop():
        own = rng.choice(
            [
                *[cap(rng.randint(1, 4)), budget(rng.randint(0, 12))] * 3,
                budget(rng.randint(1, 6), "turns"),
                {"kind": "bar-passed"},
                {"kind": "human", "every": rng.randint(1, 3)},
                {"kind": "evidence-invalid", "rounds": rng.randint(1, 2)},
                {"kind": "diminishing-returns", "rounds": 2},
            ]
        )
        return own | ({"then": rng.choice([*names[1:], "done"])} if rng.random() < 0.4 else {})

    pairs = [
        (a, b) for a, b in combinations([*names, "done"], 2) if rng.random() < 0.12 or b == "done" > a == names[-1]
    ]
    pairs += zip(names, [*names[1:], "done"], strict=True)
    edges = {pair: link(*pair, ["always"] * 3 + ["pass"] if "done" not in pair else ["pass"]) for pair in pairs}
    loops = []
    for number in range(rng.randint(1, 3)):
        first, last = sorted(rng.choices(range(len(names)), k=2))
        members = names[first : last + 1]
        back = list(dict.fromkeys([(members[-1], members[0]), (rng.choice(members), members[0])]))
        edges |= {pair: link(*pair, ["always", "fail", "fail"]) for pair in back}
        stops = [stop() for _ in range(rng.randint(1, 3))]
        loops.append(loop(" ".join(members), " ".join(map("-".join, back)), *stops, id=f"loop{number}"))
    return document([*(rng.choice(kinds)(name) for name in names), DONE], list(edges.values()), *loops)


class Whims:
    def __init__(self, rng):
        self.rng = rng

    def ask(self, session, question):
        return Answer(self.rng.choice([question.options[0], *question.options]))

    def can_answer(self, question):
        return True


def play(settings, journal, gateway, seed):
    notes = []

    def subject(session):
        return vars(run_workflow(session, settings, Scratch({}), Whims(Random(seed)), Notes("run", notes.append))[0])

    return play_alone(subject, {"actor": {"model": "scripted/random"}}, journal, gateway, seed=seed), notes


def check_stops(flow, notes):
    """Counts again from the notes alone. A loop's count is its own until a loop around it goes round."""
    members = {each["id"]: set(each["members"]) for each in flow["loops"]}
    for each in flow["loops"]:
        own, used = members[each["id"]], Counter()
        for note in notes:
            kind, _, name = note["at"].partition(":")
            if note.get("text") == "round again":
                used = Counter() if own < members[name] else used + Counter(rounds=name == each["id"])
            if kind == "node" and name in own:
                used.update(dispatches=note["outcome"] == "started")
            for stop in each["stops"]:
                assert stop["kind"] != "max-iterations" or used["rounds"] < stop["n"]
                assert stop.get("measure") != "dispatches" or used["dispatches"] <= stop["limit"]


def test_no_runnable_document_exceeds_its_stops_or_its_stated_most_calls(tmp_path):
    fired, seeds = Counter(), count()
    with closing(Gateway(timeout=5, retries=0)) as gateway:
        while fired.total() < DOCUMENTS:
            seed = next(seeds)
            flow, path = random_document(Random(seed)), tmp_path / "flow.json"
            path.write_text(json.dumps(flow))
            try:
                given = WorkflowSettings(workflow=str(path), max_steps=5000, calls_per_dispatch=1)
                settings = preflight.complete(given, ArmContext([], [], []))
            except BadInputError:
                continue
            journal = tmp_path / f"{seed}.jsonl"
            outcomes, notes = play(settings, journal, gateway, seed)
            assert "max_steps" not in outcomes["ending"], seed
            check_stops(flow, notes)
            assert journal.read_text().count('"kind":"call"') <= sum(most_calls(settings).values()), seed
            assert seed % 5 or play(settings, journal, gateway, seed) == (outcomes, notes), seed
            fired[outcomes["stop"]] += 1
    assert len(fired) == 7, "every kind of stop, and none, must have ended some run"
