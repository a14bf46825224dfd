"""Adding a task, checking it, and the settings that a task refuses."""

import runpy
import shutil

import pytest

from goalgraph import check_task
from goalgraph.agent.tasks.registry import task_names
from support.cast import column
from support.lab import REPO

EXAMPLE = REPO / "examples" / "hot_cold.py"
BUILT_IN = """chat rule_induction word_induction sentence_induction transformation constraints troubleshoot diagnosis
clinic ddx_clinic hidden_norm"""


def example(lab, old="", new=""):
    assert old in EXAMPLE.read_text()
    return runpy.run_path(str(lab.write("variant.py", EXAMPLE.read_text().replace(old, new))))["HotCold"]


def test_a_file_in_the_working_folder_is_a_task(cast):
    shutil.copy(EXAMPLE, cast.lab.write("tasks/hot_cold.py", ""))
    cast.lab.write("tasks/broken.py", "1 / 0")
    listing = cast.lab.command("tasks").out
    assert "hot_cold: Find a hidden number, told only higher or lower.\n  rules: small_range (default)" in listing
    assert "ZeroDivisionError" in listing
    assert all(f"\n{name}: " in f"\n{listing}" for name in BUILT_IN.split())
    rows = cast.play({"task": "hot_cold", "aim_system": False}, actor=[{"guess": number} for number in range(21)])
    assert (column(rows, "keeper_reply")[0], cast.outcomes["solved"]) == ("Higher.", "True")


def test_an_entry_point_is_a_task(lab, monkeypatch):
    shutil.copy(EXAMPLE, lab.write("site/their_tasks.py", ""))
    lab.write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    lab.write("site/theirs-1.dist-info/entry_points.txt", "[goalgraph.tasks]\nguess = their_tasks:HotCold\n")
    monkeypatch.syspath_prepend(lab.path / "site")
    lab.study('study = Study(arms={"a": {"task": "guess", "max_turns": 1}})')
    lab.run()
    assert lab.export()[0]["keeper_rule"] == "small_range"


def test_a_task_may_inherit_the_finding_of_its_rules(lab):
    finder = 'rules_in = classmethod(lambda cls, data: ("found",))'
    base = EXAMPLE.read_text().replace("HotCold", "_Base").replace('rules = ("small_range", "large_range")', finder)
    lab.write("tasks/heir.py", f"{base}\nclass Heir(_Base): ...\n")
    assert "rules: found (default)" in lab.command("tasks").out


def test_the_example_task_passes_its_checks(lab):
    check_task(example(lab))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('("small_range", "large_range")', '("small_range")', "must be a tuple of names"),
        ("setup.rng.", "__import__('random').", "not deterministic"),
        ("(low + high) // 2", "low", "not solved by its own solve"),
        ('None, "no_move"', 'None, "no_move", solved=True', "did not try"),
        ('"I have my number."', 'f"Playing {setup.rule.title()}."', "leaks its rule in its goal"),
        ('"Say one number."', '"It is the small range."', "leaks its rule in the answer"),
    ],
)
def test_check_task_finds_each_fault(lab, old, new, fault):
    with pytest.raises(AssertionError, match=fault):
        check_task(example(lab, old, new))


@pytest.mark.parametrize("task", [name for name in BUILT_IN.split() if name != "ddx_clinic"])
def test_every_task_runs_with_every_mechanism_on(lab, task):
    assert task in task_names()
    settings = {"task": task, "max_turns": 5, "aim_fork_mode": "scratchpad", "move_guard": task != "chat"}
    lab.study(f"study = Study(arms={{'a': {settings | {'graph_memory_mode': 'description'}}}})")
    assert lab.run().json["means"]["turns_with_aim"]["a"] == 5


@pytest.mark.parametrize(
    ("settings", "more", "phrase"),
    [
        ({"task": "chat", "move_guard": True}, "", "chat has no keeper"),
        ({"task": "chat", "agents": {"Al": {"goal": "x"}}}, "", "two or more agents"),
        ({"task": "chat", "agents": {"../a": {"goal": "x"}}}, "", "agents"),
        ({"task": "chat", "agents": {"A": {"goal": "x"}, "B": {"goal": "y", "role": "b"}}}, "", "set b.model"),
        ({"scene": "A shop."}, "", "belong to task=chat"),
        ({"patint.model": "scripted/echo"}, "", "Did you mean 'patient'?"),
        ({"task": "clinic", "task_variant": "stateful"}, "", "Did you mean 'stateful_patient'?"),
        ({"task": "ddx_clinic"}, "", "task_data"),
        ({"task": "word_induction", "stated_rules": False}, "", "needs stated_rules=on"),
        ({"task": "empty"}, "", "must define one public subclass"),
        ({"task": "half"}, "", "lacks __init__, answer, solve, rules"),
        ({"task": "no_comma"}, "", "must be a tuple of names"),
        ({"task": "no_rules"}, "", "must be a tuple of names"),
        ({"donor_graph": "nowhere.graphml"}, "", "nowhere.graphml"),
        ({"donor_graph": "stage:pave"}, "", "names no earlier stage"),
        ({}, 'items=[{"keeper_rule": "six"}]', "no keeper_rule 'six'"),
        ({}, 'items=[{"question": "?"}]', "plain labels"),
        ({"keeper_rule": "two_constraints"}, 'items=[{"keeper_rule": "two_constraints"}]', "Keep one"),
        ({}, "chain=True", "a chain runs through items"),
    ],
)
def test_settings_that_cannot_work_are_refused(lab, settings, more, phrase):
    lab.write("tasks/empty.py", "")
    lab.write("tasks/half.py", "from goalgraph import Task\nclass Half(Task): ...")
    for name, rules in (("no_comma", '"small_range"'), ("no_rules", "")):
        lab.write(f"tasks/{name}.py", EXAMPLE.read_text().replace('"small_range", "large_range"', rules))
    lab.study(f"study = Study(arms={{'a': {settings}}}, {more})")
    assert phrase in lab.run(expect=2).err
