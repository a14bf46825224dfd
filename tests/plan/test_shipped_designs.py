"""The original GoalGraph's ten designs, and the lab that `init` makes."""

import pytest

from support.ddx_corpus import write_corpus

DESIGNS = [
    "scaffold",
    "replicate",
    "guard",
    "transfer",
    "grooved",
    "concrete",
    "floorlift",
    "memory",
    "fork",
    "gradient",
]


@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_runs_to_its_report_against_a_server(lab, server, design):
    """Random replies leave some arms dead, and the design must then say so, not fail."""
    result = lab.command("run", design, "--json", "--pilot", *server.overrides, "replicates=1", "max_turns=8")
    assert all(arm["analysed"] == arm["assigned"] for arm in result.json["arms"].values()), result.err
    assert result.status == 3 * any(each["tripped"] for each in result.json["tripwires"])


def test_the_fork_on_ddxplus_asks_for_the_corpus_and_meets_its_patients_from_one_graph(lab, server):
    assert "task_data" in lab.command("plan", "fork_ddxplus").err
    words = (f"task_data={write_corpus(lab.path / 'ddx')}", *server.overrides)
    assert "3 arms x 3 replicates x 8 items = 72 sessions" in lab.command("plan", "fork_ddxplus", *words).out
    lab.command("run", "fork_ddxplus", *words, "replicates=1", "max_turns=3")
    rows = [row for row in lab.export(study="fork_ddxplus") if row["item_index"]]
    own = sorted((int(row["item_index"]), row["item.keeper_rule"]) for row in rows if row["arm"] == "gate")
    assert [rule for _, rule in own] == ["hiv_initial_infection", "influenza"] * 4
    (nodes,) = {row["inherited_nodes"] for row in rows}
    assert (len(rows), int(nodes) > 0) == (24, True)


def test_a_shipped_study_finds_its_donors_from_any_folder_unless_that_has_its_own(lab):
    assert lab.command("plan", "paving", "max_turns=2").status == 0
    lab.write("studies/donors/scripted_constraints.graphml", "Mine.")
    assert "scripted_constraints.graphml" in lab.command("plan", "paving").err


def test_one_override_brings_the_original_models_and_the_judge_paves(lab):
    result = lab.command("plan", "floorlift", "model=original", "max_turns=8")
    assert result.status == 0, result.out
    shared, _, stage = result.out.partition("Stage pave")
    assert "actor.model=openrouter/meta-llama/llama-3.2-3b-instruct" in shared
    assert "actor.model=openai/gpt-5.4" in stage


def test_init_makes_a_lab_that_runs_and_overwrites_nothing(lab, monkeypatch):
    assert "cd 'my café'" in lab.command("init", "my café").out
    monkeypatch.chdir("my café")
    assert lab.command("plan", "first").status == 0
    assert lab.run("--pilot", "model=scripted", "runner.mlflow=off", study="first").json["status"] == "complete"
    mine = lab.write("my café/studies/first.py", "mine")
    assert lab.command("init").out.count("kept") == 4
    assert mine.read_text() == "mine"
    assert "Cannot make" in lab.command("init", "studies/first.py").err
