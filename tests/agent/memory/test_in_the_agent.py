"""Observation memories in the agent's loop: prompts, rows, artifacts, tripwires, and a user's own."""

import json
import shutil
from collections import Counter

import networkx as nx
import pytest

from goalgraph.agent.aids.observer import read_saved
from goalgraph.agent.ceilings import most_calls
from goalgraph.agent.memory.facts.history import facts_at
from goalgraph.agent.settings import AgentSettings
from support.cast import column
from support.lab import REPO
from support.server import schema_of, seeded_reply

EXAMPLE = REPO / "examples" / "novelty.py"
SHORT = {"task": "easy", "aim_system": False, "context_window": 2, "max_turns": 4}
TRIES = ["A cat sat here.", "Dogs bark at night.", "Rain fell all day.", "Nobody came to tea."]


def test_without_a_memory_nothing_more_is_asked_or_kept(cast):
    rows = cast.play(SHORT, actor=TRIES)
    assert (list(cast.prompts), set(column(rows, "observation_contribution_chars"))) == (["actor"], {"0"})
    assert "memory.json" not in [entry["name"] for entry in cast.journal("attachment")]
    assert cast.outcomes["stop_reason"] == "out_of_turns"


def test_evidence_that_left_the_window_reaches_the_planner_and_the_actor_but_not_the_judge(cast):
    settings = SHORT | {"aim_system": True, "persistence": 1, "patience": 1, "observation_memory": "rag"}
    cast.play(settings, actor=TRIES, judge=[{"rating": 1}])
    evidence = '[1] "A cat sat here." -> Rejected. It met 0 of the 2 rules.'
    assert [evidence in cast.prompts[role][-1] for role in ("actor", "planner", "judge")] == [True, True, False]
    last = cast.journal("row")[-1]["row"]
    ruled_out, remembered = last["recalled"]
    assert f"{ruled_out}\n{remembered}\n" in cast.prompts["actor"][-1]
    assert (last["recall_chars"], last["observation_contribution_chars"]) == (len(ruled_out), len(remembered))
    assert (last["graph_writes"][0]["verdict"], last["episodes_recalled"]) == ("NoGo", 3)


def test_the_window_is_the_latest_steps_in_order_and_memory_repeats_none_of_them(cast):
    tries = [f"Try number {word} now." for word in ("one", "two", "three", "four", "five", "six", "seven", "eight")]
    cast.play(SHORT | {"observation_memory": "rag", "context_window": 10, "max_turns": 8}, actor=tries)
    window, _, remembered = cast.prompts["actor"][-1].partition("From memory:")
    assert sorted((each for each in tries if each in window), key=window.index) == tries[2:7]
    assert [each for each in tries if each in remembered] == tries[:2]


@pytest.mark.parametrize("memory", ["summary", "rag", "arigraph"])
def test_each_memory_keeps_to_the_budget_and_to_its_ceiling_on_calls(cast, memory):
    tries = [f"Here is long and wordy attempt number {number} about the key." for number in range(9)]
    facts = [
        [["key", f"is in attempt {number} at place {place}", "attempt"] for place in range(9)] for number in range(9)
    ]
    settings = SHORT | {"observation_memory": memory, "observation_recall_chars": 200, "max_turns": 9}
    rows = cast.play(settings, actor=tries, facts=facts, summary=[{"summary": "Long. " * 99}])
    assert 150 < max(map(int, column(rows, "observation_contribution_chars"))) <= 200
    most = most_calls(AgentSettings(**settings | {"task": "constraints"}))
    assert most["memory"] - 4 <= sum(map(int, column(rows, "memory_calls"))) <= most["memory"]


def test_the_fact_graph_is_kept_and_can_be_seen_as_of_any_turn(cast):
    facts = [[["example", "is", "yellow"]], [["example", "<names>", "cat"], ["cat", "sat", "here"]], []]
    tries = ["The example cat sat here.", *TRIES]
    cast.play(SHORT | {"observation_memory": "arigraph"}, actor=tries, facts=facts, outdated=[[{"old": 1, "new": 1}]])
    rows = [entry["row"] for entry in cast.journal("row")]
    assert [(each.text, each.replaced_by) for each in facts_at(rows[:1])] == [("example is yellow", None)]
    assert [each.since_turn for each in facts_at(rows)] == [1, 2, 2]
    network = nx.parse_graphml(cast.artifact("facts.graphml"))
    assert network["example"]["yellow"]["replaced_by"] == "example <names> cat"
    saved = read_saved(cast.artifact("memory.json").encode())
    assert (saved.observations[1].action, len(saved.state["writes"])) == ('"The example cat sat here."', 3)


def test_each_agent_of_a_chat_remembers_what_it_heard(cast):
    settings = {"task": "chat", "aim_system": False, "observation_memory": "summary", "max_turns": 3}
    rows = cast.play(settings, actor=["Eighty?", "No.", "Please."])
    heard = [each.content for each in read_saved(cast.artifact("memory-Mara.json").encode()).observations]
    assert heard[1:] == ["Eighty? -> Tom: No."]
    assert column(rows, "memory_calls") == ["1", "2", "1"]


def test_a_finished_study_replays_with_no_model(lab):
    lab.study(f"study = Study(arms={{'a': {SHORT | {'observation_memory': 'arigraph'}}}})")
    lab.run()
    assert {"nearest", "call"} <= {entry["kind"] for entry in lab.journal("a-r0")}
    assert lab.command("verify", "trial").status == 0


def tripped(lab, first, second, base=SHORT):
    lab.study(f"study = Study(base={base}, arms={{'a': {first}, 'b': {second}}})")
    result = lab.command("run", "trial", "--json", "--pilot").json
    return {(each["arm"], each["name"]) for each in result["tripwires"] if each["tripped"]}


@pytest.mark.parametrize(
    ("memory", "setting", "alive", "dead", "other"),
    [
        ("rag", "observation_recall_chars", 200, 5000, 6000),
        ("rag", "observation_recall_k", 2, 9, 8),
        ("summary", "observation_recall_chars", 300, None, 3000),
        ("summary", "observation_recall_k", None, 9, 8),
        ("arigraph", "fact_depth", None, 5, 4),
        ("rag", "fact_min_similarity", None, 0.9, 0.1),
        ("arigraph", "fact_min_similarity", 0.9, None, 0.1),
    ],
)
def test_a_limit_that_was_never_met_trips(lab, memory, setting, alive, dead, other):
    base = SHORT | {"observation_memory": memory, "max_turns": 5}
    if dead:
        assert tripped(lab, {setting: dead}, {setting: other}, base) == {("a", setting)}
    if alive:
        assert tripped(lab, {setting: alive}, {setting: 1 if alive == 2 else other}, base) == set()


@pytest.mark.parametrize(
    ("memory", "field", "reply", "trips"),
    [
        ("arigraph", "facts", '{"facts": []}', True),  # episodes alone are no fact graph
        ("arigraph", "entities", "I cannot say.", True),  # however sound its other replies are
        ("rag", "importance", "I cannot say.", True),
        ("rag", "importance", '{"importance": 0}', True),  # off the scale
        ("summary", "summary", '{"summary": ""}', True),
        ("rag", "importance", '{"importance": 3}', False),
    ],
)
def test_a_memory_that_did_not_work_trips(lab, server, memory, field, reply, trips):
    server.respond = lambda body: reply if field in schema_of(body)["properties"] else seeded_reply(body)
    base = SHORT | {"actor.model": "openai/x", "actor.api_base": server.url}
    assert tripped(lab, {"observation_memory": memory}, {}, base) == ({("a", "observation_memory")} if trips else set())


def test_a_file_in_the_working_folder_is_a_memory_and_is_bound_to_the_plan(lab):
    path = shutil.copy(EXAMPLE, lab.write("memories/novelty.py", ""))
    lab.study(f"study = Study(base={SHORT}, arms={{'a': {{'observation_memory': 'novelty'}}, 'b': {{}}}})")
    lab.run()
    assert "From memory:\n[" in lab.journal("a-r0", "call")[-1]["asked"]["messages"][-1]["content"]
    [kept] = [entry for entry in lab.journal("a-r0", "attachment") if entry["name"] == "memory.json"]
    assert json.loads(kept["content"]["text"])["state"][0] == 0
    path.write_text(EXAMPLE.read_text().replace("0.9", "0.8"))
    assert "memory_sha256" in lab.run(expect=2).err


@pytest.mark.parametrize(("recalled", "saved", "phrase"), [("None", "[]", "Odd.recall"), ("[]", "{1}", "Odd.save")])
def test_a_slip_in_a_users_memory_is_named_before_any_call(lab, server, recalled, saved, phrase):
    methods = f"    def recall(self, cue): return {recalled}\n    def save(self): return {saved}\n"
    lab.write("memories/odd.py", f"from goalgraph import Memory\nclass Odd(Memory):\n{methods}")
    lab.study(f"study = Study(arms={{'a': {SHORT | {'observation_memory': 'odd'}}}})")
    assert f"{phrase} must return" in lab.run(*server.overrides, expect=1).err
    assert not server.requests


def test_a_setting_of_a_preset_can_be_swept(lab):
    result = lab.command("sweep", "--json", "arm=off", "aim_system=on,off", "max_turns=1", "replicates=1")
    assert len(result.json["arms"]) == 2
    assert {row["turns_with_aim"] for row in lab.export(study="sweep")} == {"0", "1"}


def test_a_users_memory_is_held_to_the_budget_and_asks_the_memory_model(lab):
    lab.write(
        "memories/greedy.py",
        """
        from goalgraph import Memory

        class Greedy(Memory):
            def recall(self, cue):
                return self.setup.ask([{"role": "user", "content": "word " * 999}]).text
        """,
    )
    lab.study(f"study = Study(arms={{'a': {SHORT | {'observation_memory': 'greedy'}}}})")
    lab.run("memory.model=scripted/echo")
    assert set(column(lab.export("--turns"), "observation_contribution_chars")) == {"2000"}
    assert Counter(call["asked"]["role"] for call in lab.journal("a-r0", "call")) == {"memory": 4, "actor": 4}


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"observation_memory": "arigrah"}, "Did you mean 'arigraph'?"),
        ({"observation_memory": "empty"}, "must define one public subclass of goalgraph.Memory"),
        ({"observation_memory": "half"}, "lacks recall"),
        ({"navigation": True}, "constraints has no rooms"),
        ({"task": "chat", "exit_hints": True}, "chat has no keeper"),
    ],
)
def test_settings_that_cannot_work_are_refused(lab, settings, phrase):
    lab.write("memories/empty.py", "")
    lab.write("memories/half.py", "from goalgraph import Memory\nclass Half(Memory): ...")
    lab.study(f"study = Study(arms={{'a': {settings}}})")
    assert phrase in lab.run(expect=2).err
