"""A file enters a plan by what it holds."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from goalgraph.plan.named_files import by_path
from goalgraph.plan.prepare import prepare
from goalgraph.results.tripwires import model_switches
from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord
from goalgraph.store.registration import freeze
from goalgraph.study import load_study
from support.lab import REPO, Lab

DONOR = REPO / "studies/donors/scripted_constraints.graphml"
OTHER_DONOR = REPO / "studies/donors/scripted_troubleshoot.graphml"
BESIDE = """
from pathlib import Path
HERE = Path(__file__).parent
study = Study(
    base={"max_turns": 2, "aim_system": False, "donor_graph": str(HERE / "donor.graphml")},
    arms={"a": {}},
    inputs=[HERE / "notes.txt"],
)
"""
PLAIN = 'study = Study(subject=lambda session: {"n": 1}, arms={"a": {}})'


@pytest.fixture
def lab(lab):
    """With room beside it."""
    inner = Lab(lab.path / "lab")
    os.chdir(inner.path)
    return inner


def beside(lab):
    lab.study(BESIDE)
    lab.write("studies/notes.txt", "notes")
    shutil.copy(DONOR, lab.path / "studies/donor.graphml")


def moved(lab):
    os.chdir(new := lab.path.rename(lab.path.with_name("moved")))
    return Lab(new)


def plan_of(**overrides):
    return prepare(load_study("trial"), overrides, "registered").plan


def test_a_moved_lab_has_the_same_plan_and_verifies(lab):
    beside(lab)
    fingerprint = lab.run().json["fingerprint"]
    assert str(lab.path) not in (lab.folder() / "registration.json").read_text()
    lab = moved(lab)
    assert plan_of().fingerprint == fingerprint
    assert lab.command("verify", "trial", f"donor_graph={lab.path}/studies/donor.graphml").status == 0
    shutil.copy(OTHER_DONOR, lab.path / "studies/donor.graphml")
    assert "donor_graph: sha256:" in lab.run(expect=2).err


def test_a_plan_that_was_frozen_with_paths_keeps_its_fingerprint_and_can_move(lab):
    beside(lab)
    prepared = prepare(load_study("trial"), {}, "registered")
    files = {str(lab.path / "studies/notes.txt"): prepared.plan.files["notes.txt"]}
    old = by_path(prepared.plan, prepared.settings).model_copy(update={"files": files})
    assert old.arms["a"]["donor_graph"] == str(lab.path / "studies/donor.graphml")
    lab.folder().mkdir(parents=True)
    freeze(Folder(lab.path / "mlruns", "trial", "main"), replace(prepared, plan=old), None)
    assert moved(lab).run().json["fingerprint"] == old.fingerprint


def test_a_page_of_a_plan_with_paths_still_binds_an_empty_store(lab):
    lab.study('study = Study(base={"aim_system": False, "donor_graph": "donor.graphml"}, arms={"a": {}})')
    shutil.copy(DONOR, "donor.graphml")
    prepared = prepare(load_study("trial"), {}, "registered")
    posted = by_path(prepared.plan, prepared.settings).fingerprint
    assert posted != prepared.plan.fingerprint
    lab.write("registrations/trial-main.md", f"with the fingerprint `{posted}`")
    assert posted in lab.command("register", "trial").out


@pytest.mark.parametrize(("provider", "inner"), [("gguf", ""), ("local", "weights.bin")])
def test_a_model_file_binds_by_its_content(lab, provider, inner):
    lab.study(PLAIN)
    plans = []
    for name, content in (("../one", "weights"), ("two", "weights"), ("../three", "other weights")):
        lab.write(f"{name}/{inner}", content)
        plans.append(plan_of(**{"actor.model": f"{provider}/{(lab.path / name).resolve()}"}))
    assert plans[0].fingerprint == plans[1].fingerprint != plans[2].fingerprint
    assert str(lab.path.parent) not in json.dumps([each.model_dump() for each in plans])


def test_a_data_set_of_a_task_binds_by_its_content(lab):
    question = {"_id": "1", "question": "Who?", "answer": "Ann", "context": [["T", ["Ann."]]], "supporting_facts": []}
    lab.study('study = Study(base={"task": "qa"}, arms={"a": {}})')
    paths = [lab.write(name, json.dumps([question])) for name in ("a.json", "../b.json")]
    first, second = (plan_of(task_data=str(each.resolve())) for each in paths)
    assert first.fingerprint == second.fingerprint
    assert (first.arms["a"]["task_data"], second.arms["a"]["task_data"][:7]) == ("a.json", "sha256-")


def test_a_renamed_file_makes_no_new_question(lab, server):
    arms = '{"a": {"context_window": 1}, "b": {"context_window": 0}}'
    design = f'base={{"max_turns": 3, "aim_system": False}}, arms={arms}, replicates=2'
    lab.study(f'study = Study({design}, hypotheses=[MannWhitney("turns", higher="a", lower="b")])')
    verdicts = []
    for name, donor in (("main", DONOR), ("renamed", DONOR), ("other", OTHER_DONOR)):
        shutil.copy(donor, f"{name}.graphml")
        found = lab.run(*server.overrides, f"donor_graph={name}.graphml", "--name", name).json
        verdicts.append(found["hypotheses"][0]["verdict"])
    assert verdicts == ["inconclusive", "exploratory", "inconclusive"]


def test_a_model_that_the_first_release_named_by_its_path_is_no_switch(lab):
    lab.study(PLAIN)
    plan = plan_of().model_copy(update={"arms": {"a": {"actor.model": "local//models/tiny"}}})

    def state(*names):
        answered = frozenset(("actor", f"{name} (cpu, int8)") for name in names)
        return next(
            model_switches(plan, {"a": [SessionRecord(plan.assignments()[0], answered_by=answered)]}, None)
        ).state

    assert state("/models/tiny", "sha256-0123456789ab/tiny") == "held"
    assert state("/models/tiny", "sha256-0123456789ab/huge") == "tripped"
