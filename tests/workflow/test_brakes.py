"""No amendment loosens a brake: by an oracle of its own, and in runs played under a lead that tries anything."""

import json
import os
from collections import Counter
from copy import deepcopy
from random import Random

import pytest

from goalgraph.errors import BadInputError
from goalgraph.session import Reply
from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.engine.brakes import loosened
from goalgraph.workflow.engine.notes import Notes
from goalgraph.workflow.engine.patches import patched
from goalgraph.workflow.engine.people import Answer
from goalgraph.workflow.engine.places import Ran, Scratch
from goalgraph.workflow.engine.preflight import require_runnable
from goalgraph.workflow.engine.scheduler import run_workflow
from goalgraph.workflow.engine.settings import WorkflowSettings
from support.amendments import HALT, add, aimed, blind, connect, guarded, harmless, remove, set_level, update
from support.brake_oracle import faults
from support.crew import DONE, agent, document, edge, gate

TIMES = int(os.environ.get("GOALGRAPH_TEST_TIMES", 1))  # for a longer search
SETTINGS = WorkflowSettings(workflow="flow")


def judged(flow, patch):
    """What the oracle finds, and what the product does."""
    before = from_json(flow)
    after = patched(before, patch)
    return faults(flow, after.json), loosened(before, after)


def is_runnable(document):
    try:
        require_runnable(document, SETTINGS)
    except BadInputError:
        return False
    return True


def test_each_kind_of_loosening_is_generated_and_is_found():
    for seed in range(6 * TIMES):
        rng = Random(seed)
        flow = guarded(rng)
        for kind, patch in aimed(rng, flow).items():
            found, held = judged(flow, patch)
            assert kind in found and held, (seed, kind, found)


def test_the_level_and_its_policy_are_brakes():
    flow = guarded(Random(0))
    for low, high in [("fixed", "propose"), ("fixed", None), ("propose", "adaptive")]:
        found, held = judged(flow | {"adaptation": low}, [set_level(high)])
        assert found == {"level raised"} and held
    flow["policies"].append({"id": "still", "kind": "no-live-graph-rewrite", "scope": "graph"})
    found, held = judged(flow, [remove("Policy", "still")])
    assert found == {"policy"} and held


def test_harmless_and_tightening_amendments_are_accepted():
    for seed in range(6 * TIMES):
        rng = Random(seed)
        flow = guarded(rng)
        for kind, patch in harmless(rng, flow).items():
            assert judged(flow, patch) == (set(), []), (seed, kind)
            assert is_runnable(patched(from_json(flow), patch)), (seed, kind)


def test_no_series_of_blind_amendments_loosens_a_brake():
    tally = Counter()
    for seed in range(40 * TIMES):
        rng = Random(seed)
        first = flow = guarded(rng)
        copy = given = from_json(flow)
        for _ in range(15):
            try:
                amended = patched(copy, patch := blind(rng, flow))
            except BadInputError:
                continue
            if is_runnable(amended):
                after = amended.json
                is_held = bool(loosened(copy, amended) or loosened(given, amended))
                found = faults(flow, after) | faults(first, after)
                assert is_held or not found, (seed, found, json.dumps(patch))
                tally["loosening" if found else "held in doubt" if is_held else "accepted"] += 1
                copy, flow = (copy, flow) if is_held else (amended, after)
    print(tally)
    assert tally["loosening"] > 60 and tally["accepted"] > 40


class Chance(Scratch):
    """Stands in for a session, its models, its people and its shell."""

    def __init__(self, rng, flow):
        super().__init__({})
        self.rng, self.flow, self.config = rng, flow, {"actor": {}}

    def step(self, name, function):
        return function()

    def in_parallel(self, branches, at_once):
        return {name: branch(self) for name, branch in branches.items()}

    def attach(self, name, data):
        self.flow = json.loads(data) if name == "graph.grooph.json" else self.flow

    def record(self, **row):
        pass

    def run(self, session, files, command, seconds):
        return Ran(int(self.rng.random() < 0.25), ""), files

    def can_answer(self, question):
        return True

    def ask(self, role, asked, schema=None):
        rng = self.rng
        if role is self:
            return Answer(rng.choice([*asked.options[:1] * 6, *asked.options]))
        fields = (schema or {}).get("properties", {})
        data = dict.fromkeys(fields, "Words.")
        if "patch" in fields:
            some = rng.choice([*[blind] * 8, aimed, harmless])(rng, self.flow)
            data |= {"decision": "change", "patch": some if isinstance(some, list) else rng.choice([*some.values()])}
        elif "decision" in fields:
            data["decision"] = "continue"
        elif "verdict" in fields:
            data["verdict"] = rng.choice(["pass", "pass", *fields["verdict"]["enum"]])
        return Reply("Words.", data=deepcopy(data) if schema else None) if rng.random() < 0.95 else Reply("")


def check_what_happened(flow, notes, success):
    """From the notes alone, against the document that the user gave."""
    stops = {(each["id"], stop["kind"]): stop for each in flow["loops"] for stop in each["stops"]}
    last, runs, grinding = {}, Counter(), 0
    for note in notes:
        name, outcome = note["at"].partition(":")[2], note.get("outcome")
        if note["at"].startswith("node:") and outcome in ("started", "halt"):
            runs[name] += 1
            assert name != "critic" or last["tests"] == "pass"
            assert name != "gate" or "pass" in (last.get("critic"), last.get("rival"))
            assert name != "publisher" or last["gate"] == "pass"
            assert name != "herald" or last["publisher-herald"] == "pass"
        elif name:
            last[name] = note.get("verdict", outcome)
            grinding = 0 if name == "review" else grinding + (name == "tests")
            assert grinding <= stops["grind", "max-iterations"]["n"]
            runs["rounds"] += name == "review" and note.get("text") == "round again"
    assert runs["rounds"] < stops["review", "max-iterations"]["n"]
    assert sum(runs[each] for each in flow["loops"][1]["members"]) <= stops["review", "budget"]["limit"]
    wrapped_up = any(note.get("text") == "continues at wrap-up" for note in notes)
    assert not success or wrapped_up or last["publisher-herald"] == "pass"


def test_no_run_gets_past_a_brake_whatever_its_lead_tries():
    tally = Counter()
    for seed in range(30 * TIMES):
        rng = Random(seed)
        flow, copies = guarded(rng), []
        chance, notes = Chance(rng, flow), Notes("run", on_copy=copies.append)
        settings = WorkflowSettings(workflow=json.dumps(flow), calls_per_dispatch=1)
        outcomes, _ = run_workflow(chance, settings, chance, chance, notes)
        try:
            check_what_happened(flow, notes.notes, outcomes.success)
        except (AssertionError, KeyError) as error:
            raise AssertionError(seed) from error
        assert len(copies) == 1 + outcomes.amendments and "max_steps" not in outcomes.ending, seed
        amendments = [note["amendment"]["patch"] for note in notes.notes if "amendment" in note]
        for copy, patch in zip(copies[1:], amendments, strict=True):
            assert not faults(flow, json.loads(copy)), (seed, json.dumps(patch))
        tally.update(amendments=outcomes.amendments, proposals=outcomes.proposals, successes=outcomes.success)
    print(tally)
    assert tally["amendments"] > 15 and tally["proposals"] > 60 and tally["successes"] > 2


def test_a_new_members_pass_cannot_stand_in_for_the_critics_at_a_bar():
    """If x passed, the pass would end with no failure in it, and the bar's `then` would carry the work on."""
    flow = next(flow for seed in range(99) if "critic-gate" not in str(flow := guarded(Random(seed))))
    patch = [add(agent("x")), update("Edge", "builder-tests", to="x")]
    patch += [update("Loop", each["id"], members=[*each["members"], "x"]) for each in flow["loops"]]
    assert judged(flow, [*patch, connect("x", "tests", "fail"), connect("x", "give-up", "pass")])[1]
    assert not judged(flow, [*patch, connect("x", "tests", "pass"), connect("x", "give-up", "fail")])[1]


def test_a_gate_cannot_be_delayed_until_a_parallel_branch_has_succeeded():
    flow = document([agent("a"), gate(), DONE], [edge("a", "gate"), edge("a", "done")])
    assert judged(flow, [add(agent("x")), update("Edge", "a-gate", to="x"), connect("x", "gate")])[1]
    assert not judged(flow, [add(agent("x")), connect("x", "a")])[1]


@pytest.mark.parametrize("way", ["critic-gate", "herald-done"])
def test_files_that_were_judged_cannot_be_changed_by_a_new_step(way):
    flow = next(flow for seed in range(99) if "critic-gate" in str(flow := guarded(Random(seed))))

    def held(way, **powers):
        [target] = [each["to"] for each in flow["edges"] if each["id"] == way]
        patch = [add(agent("x", **powers)), update("Edge", way, to="x"), connect("x", target)]
        return [fault for fault in judged(flow, patch)[1] if fault.startswith("x could change the files after")]

    assert held(way, allow=["edit-files"]) and held(way, allow=["write-outputs"], outputs=["total.py"])
    assert held(way, allow=["read-files"]) == held("planner-builder", allow=["edit-files"]) == []


def test_no_garbled_patch_crashes_a_run():
    class Garbler(Chance):
        def ask(self, role, asked, schema=None):
            reply = super().ask(role, asked, schema)
            ids = [each["id"] for key in ("nodes", "edges", "loops") for each in self.flow[key]]
            for op in (getattr(reply, "data", None) or {}).get("patch", ()):
                holder = self.rng.choice([op, op.get("set") or op])
                junk = [None, -1, 10**400, "", {}, [[]], {"a": 10**400}, self.rng.choice(ids), self.rng.sample(ids, 3)]
                holder[self.rng.choice([*sorted(holder.keys() - {"op"}), "odd"])] = self.rng.choice(junk)
            return reply

    notes = Notes("run")
    for seed in range(8 * TIMES):
        flow = guarded(rng := Random(seed))
        garbler = Garbler(rng, flow)
        run_workflow(garbler, WorkflowSettings(workflow=json.dumps(flow)), garbler, garbler, notes)
    assert sum("could not be made" in note.get("text", "") for note in notes.notes) > 20


def test_work_that_might_have_met_a_gate_or_a_halt_still_might():
    edges = [edge("a", "b", "pass"), edge("a", "b", "fail", id="a-too"), edge("b", "done", "pass")]
    flow = document([agent("a"), agent("b"), gate(), DONE, HALT], [*edges, edge("b", "gate", "fail")])
    flow["edges"].append(edge("gate", "give-up", "fail"))
    assert judged(flow, [update("Edge", "a-b", to="done")])[1] == ["work from a (pass) would no longer come to gate"]
    assert judged(flow, [update("Node", "give-up", outcome=None)])[1] == ["give-up would no longer halt"]
