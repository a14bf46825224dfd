"""How settings are composed, and what a plan's fingerprint covers."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph.plan.conf import literal, resolve
from support.lab import ASKS_THREE_TIMES, HEADER

IDLE = "def play(session):\n    session.record(seen=session.config)\n"


def seen(lab, *words):
    lab.run(*words)
    return {row["arm"]: json.loads(row["seen"]) for row in lab.export("--turns")}


def test_each_layer_wins_over_the_one_before(lab):
    lab.write("conf/config.yaml", "actor.model: scripted/echo\nrunner.mlflow: off\nw: conf\nx: conf\ny: conf\nz: conf")
    lab.write("conf/arm/mine.yaml", "x: file\ny: file\ncopy: ${z}")
    base, arm = {"w": "base", "x": "base", "z": "base"}, {"arm": "mine", "y": "arm"}
    lab.study(IDLE + f"study = Study(subject=play, base={base}, arms={{'a': {arm}}})")
    config = seen(lab, "z=typed")["a"]
    assert [config[name] for name in ("w", "x", "y", "z", "copy")] == ["base", "file", "arm", "typed", "typed"]


def test_the_working_folder_comes_before_what_is_shipped(lab):
    lab.write("conf/arm/full.yaml", "defaults:\n  - aims\n  - _self_\ngraph_recall_k: 9")
    lab.study('study = Study(base={"max_turns": 1}, arms={"a": {"arm": "full"}})', name="demo")
    lab.run(study="demo")
    [row] = lab.export(study="demo")
    assert (row["graph_recall_k"], row["graph_memory_mode"]) == ("9", "none")


@pytest.mark.parametrize("text", ["Don't, café", "${price} \\${x}", "???", "null", "007", "a=b", "", "[1, 2"])
def test_an_override_of_text_is_literal(lab, text):
    lab.study(IDLE + 'study = Study(subject=play, base={"prompt": "x"}, arms={"a": {}})')
    assert seen(lab, f"prompt={text}")["a"]["prompt"] == text


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(["\\", "$", "{", "}", "${", "a", ":", "'", " ", "\n"])).map("".join))
def test_any_text_passes_through_omegaconf_unchanged(text):
    assert resolve(literal("a.b", [text])) == {"a": {"b": [text]}}


def test_an_override_takes_the_type_of_what_it_replaces(lab):
    base = {"flag": False, "count": 1, "rate": 0.5, "names": ["a"], "task": "sums", "deep": {"er": 1}}
    lab.study(IDLE + f"study = Study(subject=play, base={base}, arms={{'a': {{}}}})")
    config = seen(lab, "flag=ON", "count=3", "rate=1e-2", 'names=["b"]', "task=constraints", "deep.er=2")["a"]
    assert [config[name] for name in base] == [True, 3, 0.01, ["b"], "constraints", {"er": 2}]
    assert "aim_system" not in config


def test_the_other_spelling_of_persistence(lab):
    lab.study('study = Study(base={"max_turns": 1, "persistence": 2}, arms={"a": {"aim_system": "off"}})')
    lab.run("persistence=5")
    assert [(row["persistence"], row["aim_system"]) for row in lab.export()] == [("5", "False")]


def test_the_judge_follows_the_actor_unless_it_has_a_model_of_its_own(lab, server):
    arms = {"same": {"judge.temperature": 0.1}, "own": {"judge.model": "scripted/echo"}}
    lab.study(IDLE + f"study = Study(subject=play, arms={arms})")
    judges = {arm: config["judge"] for arm, config in seen(lab, *server.overrides).items()}
    assert [judges["same"][name] for name in ("model", "api_base", "temperature")] == ["openai/x", server.url, 0.1]
    assert (judges["own"]["model"], judges["own"]["api_base"]) == ("scripted/echo", None)


def test_where_and_how_fast_are_outside_the_fingerprint(lab, server):
    lab.study(ASKS_THREE_TIMES)
    first = lab.run(*server.overrides).json["fingerprint"]
    elsewhere = ["actor.model=openai/x", f"actor.api_base={server.url}/other", "actor.client=litellm"]
    assert lab.run(*elsewhere, "store=café, 100%", "runner=serial").json["fingerprint"] == first
    assert lab.run(*server.overrides, "store=b", "actor.top_p=0.9").json["fingerprint"] != first


def test_an_address_binds_when_arms_differ_in_it(lab, server):
    def study(path):
        arms = {"a": {"actor.api_base": server.url}, "b": {"actor.api_base": server.url + path}}
        lab.study(IDLE + f"study = Study(subject=play, base={{'actor.model': 'openai/x'}}, arms={arms})")

    study("/one")
    lab.run()
    study("/two")
    assert "arm b: actor.api_base" in lab.run(expect=2).err


def test_a_file_as_windows_saves_it_is_the_same_plan(lab):
    path = lab.study(ASKS_THREE_TIMES)
    first = lab.run().json["fingerprint"]
    rewrapped = (HEADER + ASKS_THREE_TIMES).replace("A plan in", "A plan\nin").replace('"A"', "'A'")
    for file, text in ((path, rewrapped), (lab.path / "conf/config.yaml", (lab.path / "conf/config.yaml").read_text())):
        file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert lab.run().json["fingerprint"] == first


def test_settings_are_echoed_with_what_differs(lab):
    err = lab.run("max_turns=1", "replicates=1", "model=scripted", study="demo", expect=3).err
    shared, _, differing = err.partition("What differs between arms:")
    assert "keeper_rule=two_constraints" in shared
    assert "aim_system" not in shared
    assert ["graph_memory_mode", "none", "graph"] in [line.split() for line in differing.splitlines()]
    assert "2/2 sessions" in differing
