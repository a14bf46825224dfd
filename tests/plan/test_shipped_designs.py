"""The original GoalGraph's ten designs, and the lab that `init` makes."""

import pytest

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
