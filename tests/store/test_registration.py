"""The plan is frozen before the first call; pilots and sweeps bind nothing."""

import pytest

from support.lab import ASKS_THREE_TIMES, REPO


def test_the_plan_is_on_disk_before_the_first_call(lab, server):
    frozen = []
    server.respond = lambda body: str(frozen.append((lab.folder() / "registration.json").exists()))
    lab.study(ASKS_THREE_TIMES)
    lab.run(*server.overrides)
    assert frozen == [True] * 12


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("replicates=2", "replicates=3", "replicates: 2 -> 3"),
        ('"B"', '"C"', "arm b: prompt: B -> C"),
        ('higher="a", lower="b"', 'higher="b", lower="a"', "hypotheses:"),
        ("replicates=2", "replicates=2, alpha=0.1", "alpha: 0.05 -> 0.1"),
        ("replicates=2", "replicates=2, items=[1]", "the items"),
        ("A plan in prose", "Another plan", "the docstring's wording"),
    ],
)
def test_a_changed_plan_is_refused_with_the_difference(lab, old, new, shown):
    path = lab.study(ASKS_THREE_TIMES)
    lab.run()
    path.write_text(path.read_text().replace(old, new))
    err = lab.run(expect=2).err
    assert shown in err
    assert "--name" in err


def test_another_name_starts_another_registration_and_becomes_the_default(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    lab.run("--name", "echo", "actor.model=scripted/echo")
    assert "main: registered on" in (lab.folder(name="echo") / "report.html").read_text()
    assert {row["model"] for row in lab.export()} == {"echo"}
    assert {row["model"] for row in lab.export("--name", "main", "model=scripted")} == {"random"}
    assert "add --name main" in lab.run(expect=2).err
    mislabelled = lab.command("export", "trial", "actor.model=scripted/random")
    assert (mislabelled.status, mislabelled.out) == (2, "")


def test_an_edited_registration_is_not_analysed(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    path = lab.folder() / "registration.json"
    path.write_text(path.read_text().replace('"alpha": 0.05', '"alpha": 0.5'))
    assert "was edited" in lab.run(expect=1).err


def test_a_pilot_is_exploratory_uses_other_seeds_binds_nothing_and_is_listed(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("--pilot", "replicates=1")
    pilot = lab.run("--pilot").json
    assert (pilot["exploratory"], pilot["hypotheses"][0]["verdict"]) == (True, "exploratory")
    assert lab.run().json["hypotheses"][0]["verdict"] == "inconclusive"
    draws = [{row["draw"] for row in lab.export("--turns", *flag)} for flag in ([], ["--pilot"])]
    assert len(draws[0]) == len(draws[1]) == 12
    assert draws[0].isdisjoint(draws[1])
    assert (lab.folder() / "report.html").read_text().count("exploratory pilot on") == 2


def test_a_sweep_runs_every_combination_as_exploratory(lab):
    words = ["arm=off,full", "context_window=range(0,4,2)", "max_turns=2", "replicates=1", "store=café"]
    result = lab.command("sweep", *words, "--json")
    assert (result.status, result.json["exploratory"]) == (3, True)  # two turns are too few to recall an aim
    cells = {
        (row["aim_system"], row["context_window"], row["turns"]) for row in lab.export("store=café", study="sweep")
    }
    assert cells == {(aims, window, "2") for aims in ("False", "True") for window in ("0", "2")}


@pytest.mark.parametrize(
    ("word", "phrase"),
    [
        ("max_turns=3", "several values"),
        ("max_turns=range(1,1000000000)", "at most 256 cells"),
        ("max_turns=1,,2", "Cannot read the values"),
        ("max_turns=interval(0,1)", "Cannot read the values"),
        ("max_trns=1,2", "Did you mean 'max_turns'?"),
        ("seed=1,2", "takes one value"),
    ],
)
def test_a_bad_sweep(lab, word, phrase):
    result = lab.command("sweep", word)
    assert result.status == 2
    assert phrase in result.err


def test_what_a_users_task_prints_stays_out_of_a_sweeps_json(lab):
    lab.write("tasks/loud.py", (REPO / "examples" / "hot_cold.py").read_text() + "print('Loaded.')")
    result = lab.command("sweep", "--json", "task=loud", "max_turns=1,2", "replicates=1", "aim_system=off")
    assert (result.json["status"], "Loaded." in result.err) == ("complete", True)
