"""A sweep is factors from the command line: named, costed, grown and verified, and never the registered run."""

import shlex
import shutil

import pytest

import goalgraph
from support.lab import REPO

STUDY = """
def play(session):
    words = f"{session.config.prompt} {session.config.tone} {session.config.loud} {session.item}"
    return {"length": len(session.ask("actor", [{"role": "user", "content": words}]).text)}

study = Study(
    subject=play,
    items=range(10),
    base={"tone": "dry", "loud": False},
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    tripwires=[Tripwire("length > 0", arm="a")],
    hypotheses=[SignFlip("length", higher="a", lower="b")],
)
"""


def sweep(lab, *words, expect=0):
    result = lab.command("sweep", "trial", *words)
    assert result.status == expect, result.err
    return result


def asked(server):
    """Since it was last called."""
    found = [body["messages"][0]["content"].split() for body in server.requests]
    server.requests.clear()
    return found


@pytest.mark.parametrize("name", [[], ["--name", "tones"]])
def test_a_further_value_plays_only_its_cells(lab, server, name):
    lab.study(STUDY)
    fixed = [*server.overrides, *name]
    assert "4 arms x 1 replicate x 2 items of 10" in sweep(lab, "tone=x,y", *fixed, "--plan").out
    assert (server.requests, (lab.path / "mlruns").exists()) == ([], False)
    first = sweep(lab, "tone=x,y", *fixed, "--json").json
    assert list(first["arms"]) == ["a tone=x", "a tone=y", "b tone=x", "b tone=y"]
    assert (first["exploratory"], first["hypotheses"], len(asked(server))) == (True, [], 8)
    assert [each["arm"] for each in first["tripwires"] if not each["automatic"]] == ["a tone=x", "a tone=y"]
    assert "in all 4 " in " ".join(sweep(lab, "tone=x,y,z", *fixed, "--plan").out.split())
    grown = sweep(lab, "tone=x,y,z", *fixed, "--json").json
    assert [words[1] for words in asked(server)] == ["z"] * 4
    assert (grown["name"], len(grown["cells"]), grown["deviations"]) == (first["name"], 6, [])
    assert sweep(lab, "tone=x,y", *fixed, "--json").json["name"] == first["name"]
    checked = lab.command("verify", "trial", "--name", first["name"])
    assert (checked.status, "12 sessions played again" in checked.out, asked(server)) == (0, True, []), checked.out
    assert {row["tone"] for row in lab.export("--name", first["name"])} == {"x", "y", "z"}
    other = sweep(lab, "tone=x,w", *fixed, "--json", expect=2 if name else 0)
    assert "keeps what it has played" in other.err if name else other.json["name"] != first["name"]


def test_an_edited_study_starts_a_new_sweep_unless_it_mends_a_crash(lab):
    lab.study(STUDY.replace("    return", "    assert session.config.tone != 'y'\n    return"))
    crashed = sweep(lab, "tone=x,y", "--json", expect=1).json["name"]
    lab.study(STUDY)
    mended = sweep(lab, "tone=x,y", "--json").json["name"]
    louder = sweep(lab, "tone=x,y", "loud=on", "--json").json["name"]
    lab.study(STUDY.replace("len(", "2 * len("))
    edited = sweep(lab, "tone=x,y", "--json").json["name"]
    assert (mended, len({mended, louder, edited})) == (crashed, 3)


def test_a_sweep_is_not_the_registered_run_and_its_items_are_left_out(lab, server):
    lab.study(STUDY)
    sweep(lab, "loud=on,off", "--name", "noise", *server.overrides)
    swept = asked(server)
    assert {words[2] for words in swept} == {"True", "False"}
    assert "give its name: noise" in lab.command("report", "trial").err
    for command in (["run"], ["amend", "--reason", "So."]):
        assert "is a sweep" in lab.command(*command, "trial", "--name", "noise", *server.overrides).err
    assert lab.run(*server.overrides).json["hypotheses"][0]["verdict"] != "exploratory"
    assert {words[3] for words in asked(server)} == set("0123456789") - {words[3] for words in swept}
    assert "belongs to a registered run" in sweep(lab, "tone=x,y", "--name", "main", expect=2).err
    sweep(lab, "tone=x,y", *server.overrides)
    assert (goalgraph.load("trial").name, len(goalgraph.load("trial", name="noise").sessions)) == ("main", 8)


def test_after_a_sweep_of_every_item_the_verdicts_are_exploratory(lab, server):
    lab.study(STUDY)
    assert "plays every item" in sweep(lab, "tone=x,y", "--all-items", *server.overrides).err
    assert len(asked(server)) == 40
    assert lab.run(*server.overrides).json["hypotheses"][0]["verdict"] == "exploratory"


def test_a_sweep_crosses_a_studys_factors_or_replaces_ones_values(lab):
    factors = 'factors={"tone": ["p", "q"], "size": {"big": {"prompt": "C"}}},\n    arms='
    lab.study(STUDY.replace("arms=", factors).replace("range(10)", "None"))
    crossed = sweep(lab, "loud=on,off", "--json").json
    assert (len(crossed["cells"]), len(crossed["arms"])) == (4, 8)
    assert crossed["cells"][0]["settings"] == {"tone": "p", "size": "big", "loud": "true"}
    assert [each["arm"] for each in sweep(lab, "tone=x,y", "--json").json["cells"]] == ["big tone=x", "big tone=y"]
    for word, phrase in [
        ("size=big,small", "is a factor of the study"),
        ("prompt=x,y", "would undo the comparison"),
        ("tonne=x,y", "Did you mean 'tone'?"),
        ("tone=x,x", "the level x twice"),
    ]:
        assert phrase in sweep(lab, word, expect=2).err


def test_a_sweep_is_scored_and_amend_says_how_to_score_a_run(lab, server):
    lab.study(STUDY)
    lab.run(*server.overrides)
    assert "To score" not in lab.command("amend", "trial", *server.overrides, "replicates=2", "--reason", "So.").out
    lab.run(*server.overrides, "replicates=2")
    lab.study(
        STUDY.replace("    arms=", '    scorers={"long": lambda session, found: found["length"] > 20},\n    arms=')
    )
    amended = lab.command("amend", "trial", *server.overrides, "replicates=2", "--reason", "A scorer.").out
    command = amended.partition("To score 40 sessions, with no call to the actor, run: goalgraph ")[2].splitlines()[0]
    asked(server)
    assert (lab.command(*shlex.split(command)).status, asked(server)) == (0, [])
    assert all(row["long"] for row in lab.export())
    sweep(lab, "tone=x,y", "--name", "tones", *server.overrides)
    assert "and 8 scored again" in lab.command("verify", "trial", "--name", "tones").out


def test_a_sweep_of_the_first_release_verifies_and_grows(lab):
    shutil.copytree(REPO / "tests" / "samples" / "sweep_1", lab.path, dirs_exist_ok=True)
    words = ["sweep", "arm=off", "task=easy", "replicates=1", "--json"]
    assert "replay: 2 sessions played again" in lab.command("verify", "sweep").out
    old = lab.command("report", "sweep", "--json").json
    grown = lab.command(*words, "max_turns=1,2,3").json
    assert grown["name"] == old["name"]
    for now, was in zip(grown["cells"][:2], old["cells"], strict=True):
        assert now["arm"] == was["arm"] and now["outcomes"].items() >= was["outcomes"].items()
        assert now["outcomes"]["template_hits"]["missing"] == 1  # which that release did not measure
    checked = lab.command("verify", "sweep")
    assert (checked.status, "replay: 3 sessions played again" in checked.out) == (0, True), checked.out
