"""The three shipped studies of memory plan and run, cut down, on a scripted model."""

import json

import pytest


def plans_and_runs(lab, study, *overrides):
    planned = lab.command("plan", study, *overrides)
    assert planned.status == 0, planned.out + planned.err
    result = lab.command("run", study, "--json", *overrides).json
    assert {each["lost"] for each in result["arms"].values()} == {0}
    assert all(each["p"] is not None for each in result["hypotheses"] if each["verdict"] != "invalid")
    return result


def test_the_game_table(lab):
    """Every game is the same small file, which spares generating five."""
    pytest.importorskip("textworld")
    from goalgraph.agent.tasks.text_games import library

    description = library.generated("hunt_easy", 906691059).with_suffix(".json").read_text()
    for name in ("hunt", "clean", "cook", "hunt_hard", "cook_hard"):
        lab.write(f"games/{name}.json", description)
    result = plans_and_runs(lab, "arigraph_games", "task_data=games", "replicates=1", "max_turns=8")
    assert (result["status"], {each["analysed"] for each in result["arms"].values()}) == ("complete", {5})


def test_the_qa_comparison(lab):
    context = [[name, [f"{name} is a boat."]] for name in ("Ada", "Bea", "Cy")]
    questions = [{"_id": str(n), "question": f"Is boat {n} here?", "answer": "boat", "context": context} for n in "123"]
    lab.write("questions.json", json.dumps(questions))
    assert "Set task_data" in lab.command("plan", "arigraph_qa").err
    assert plans_and_runs(lab, "arigraph_qa", "task_data=questions.json", "replicates=3")["status"] == "complete"


def test_aims_by_observations(lab):
    result = plans_and_runs(lab, "aims_and_observations", "replicates=2", "max_turns=9")
    remembered = {arm: chars > 0 for arm, chars in result["means"]["observation_contribution_chars"].items()}
    assert remembered == {"neither": False, "aims": False, "observations": True, "both": True}
    assert result["status"] == "complete"
