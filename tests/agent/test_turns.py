"""The turn loop, seen through its rows and through what each role was sent."""

import re

import pytest

from goalgraph.agent.graph.graphml import from_graphml
from goalgraph.agent.records.outcomes import near_duplicates
from support.cast import BAD, GOOD, TOPICS, column, review
from support.server import schema_of

SOURCE_COLUMNS = """session_id run_label provider model temperature graph_memory_mode graph_recall_k graph_recall_chars
context_window run_type task_variant keeper_rule nogo_ungated aim_fork_mode order_salt aim_system candidate_ranking
move_guard turn agent aim aim_source rating aim_status next_aim history_len keeper_move keeper_verdict llm_calls
input_tokens output_tokens tokens_estimated aim_chosen_this_turn stated_rule verdict_source persistence_count
graph_contribution_chars fork_context_chars fork_outcome fork_candidates fork_has_path fork_path_sim fork_path_offered
fork_choice fork_choice_kind fork_choice_hops fork_choice_groove move_guard_fired holdout_accuracy graph_trust
graph_nodes graph_edges justification recall_chars"""
FAILING = {"persistence": 1, "patience": 1}


def test_without_the_scaffold_there_is_no_aim_judge_or_graph_but_every_turn_has_its_row(cast):
    rows = cast.play({"aim_system": False, "max_turns": 3})
    assert set(SOURCE_COLUMNS.split()) <= set(rows[0])
    assert list(cast.prompts) == ["actor"]
    assert {(row["aim"], row["rating"], row["graph_nodes"], row["llm_calls"]) for row in rows} == {("", "", "0", "1")}
    assert [rows[0][name] for name in ("run_type", "provider", "model")] == ["constraints", "openai", "x"]


def test_a_solved_game_is_a_chain_of_checked_edges(cast):
    rows = cast.play({"max_turns": 9}, actor=GOOD, judge=[review(1, next_aim="Try a second one.")])
    assert column(rows, "verdict") == ["Progress", "Progress", "Go"]
    assert column(rows, "aim") == [TOPICS[0], "Try a second one.", "Write accepted sentence number 3, on a new topic."]
    assert column(rows, "aim_chosen_this_turn") == ["planner", "carried", "carried"]
    assert column(rows, "aim_source") == ["", "carried", "carried"]
    assert column(rows, "llm_calls") == ["3", "2", "2"]
    assert (column(rows, "judge_rating"), column(rows, "rating")) == (["1"] * 3, ["5", "5", "7"])
    graph = from_graphml(cast.artifact("graph.graphml").encode(), "graph")
    assert [graph.info(node).proof_move for node in graph.live_nodes()] == list(GOOD)
    assert {(data["weight"], data["verdict_source"]) for *_, data in graph.network.edges(data=True)} == {
        (1, "evidence")
    }
    assert "of a-r0" in (cast.lab.folder(name="run1") / "report.html").read_text()


def test_outcomes_when_play_goes_on_past_the_solve(cast):
    cast.play(
        {"max_turns": 8, "stop_on_solve": False}, actor=[*GOOD, BAD, BAD, BAD.lower(), "Pears grow slowly.", GOOD[0]]
    )
    names = ("solved", "turns", "distinct_accepted", "accepted", "retreads", "near_dup_rate", "longest_streak")
    assert [cast.outcomes[name] for name in names] == ["True", "8", "3", "4", "2", "0.429", "2"]
    assert cast.outcomes["retread_rate"] == "0.25"


def test_near_duplicates_go_by_word_trigrams():
    texts = ["a b c d e f", "A, b c d e x!", "f e d c b a", "a b c d x y", "hi", "Hi."]
    assert near_duplicates(texts) == [False, True, False, False, False, True]


def test_persistence_and_patience_bound_an_aims_run(cast):
    rows = cast.play({"max_turns": 6, "persistence": 2, "patience": 3}, judge=[review(1), review(1), review(4)])
    assert column(rows, "verdict") == ["", "NoGo", "", "", "", "NoGo"]
    assert column(rows, "persistence_count") == ["1", "2", "1", "2", "3", "4"]
    assert column(cast.play({"max_turns": 2, "nogo_ungated": True}, judge=[review(1)]), "verdict") == ["NoGo"] * 2


@pytest.mark.parametrize(
    "reply", ["Great move!", "", {"rating": 0}, {"rating": "high"}, {"rating": True}, '{"rating": 1']
)
def test_an_unreadable_judge_gives_a_missing_rating_never_a_low_one(cast, reply):
    rows = cast.play({"max_turns": 2, "nogo_ungated": True}, judge=[reply, '```json\n{"rating": "3"}\n```'])
    assert [(row["rating"], row["judge_usable"], row["verdict"]) for row in rows] == [
        ("", "False", ""),
        ("3", "True", ""),
    ]
    assert cast.outcomes["judge_usable_rate"] == "0.5"


def test_an_unreadable_plan_costs_one_turn_its_aim(cast):
    assert column(cast.play({"max_turns": 2}, planner=["Hm.", {"aim": "Go\x00\n on"}]), "aim") == ["", "Go on"]
    assert cast.outcomes["judge_usable_rate"] == "0.5"


def test_each_memory_mode_puts_in_the_prompt_what_it_says(cast):
    def play(mode, **more):
        settings = {"max_turns": 4, "graph_memory_mode": mode, "context_window": 2, **FAILING, **more}
        rows = cast.play(settings, judge=[review(1)])
        assert rows[-1]["graph_edges"] == "4"
        last = cast.prompts["actor"][-1]
        return [int(chars) for chars in column(rows, "recall_chars")], [aim in last for aim in TOPICS[:3]], last

    assert play("none")[:2] == ([0] * 4, [False] * 3)
    chars, shown, _ = play("inline")
    assert (chars[0], min(chars[1:]) > 0, shown) == (0, True, [False, False, True])
    chars, shown, last = play("description")
    assert (chars == sorted(set(chars)), shown, "why" in last) == (True, [True] * 3, False)
    assert TOPICS[0] in cast.prompts["planner"][-1]
    chars, shown, last = play("graph", graph_recall_k=2)
    assert (sum(shown), "(1 more left out)" in last, f'why: "{BAD}" Rejected.' in last) == (2, True, True)
    chars, _, last = play("graph", graph_recall_chars=100)
    assert 0 < max(chars) <= 100
    assert len(last[last.index("Ruled out") : last.index("\nYour aim")]) == chars[-1]


def test_the_window_hides_messages_from_every_role_and_says_how_many(cast):
    rows = cast.play({"max_turns": 3, "context_window": 2, **FAILING, "graph_memory_mode": "none"}, judge=[review(1)])
    assert (column(rows, "history_len"), column(rows, "hidden_messages")) == (["1", "3", "5"], ["0", "1", "3"])
    for role, hidden in (("actor", 3), ("planner", 3), ("judge", 5)):
        assert f"({hidden} earlier messages are hidden.)" in cast.prompts[role][-1]
        assert "yellow" not in cast.prompts[role][-1]
    cast.play({"max_turns": 12})
    assert "yellow" in cast.prompts["judge"][-1]


@pytest.mark.parametrize("on", [True, False])
def test_judge_suggestions_separate_coaching_from_structure(cast, on):
    rows = cast.play({"max_turns": 2, "judge_suggestions": on})
    first, second = cast.prompts["actor"]
    assert ("Start small." in first, "Use a colour." in second, TOPICS[0] in second) == (on, on, True)
    assert column(rows, "suggestion_chars") == (["12", "13"] if on else ["0", "0"])


def test_a_proposal_that_rewords_a_refuted_aim_is_dropped(cast):
    judge = [review(1), review(next_aim="Try using long words.")]
    rows = cast.play({"max_turns": 3, **FAILING}, actor=[BAD, GOOD[0]], judge=judge)
    assert column(rows, "aim") == list(TOPICS[:3])


@pytest.mark.parametrize("on", [True, False])
def test_the_guard_redrafts_a_repeat_once_and_names_the_refutation(cast, on):
    rows = cast.play({"max_turns": 3, "move_guard": on, "aim_system": False}, actor=[BAD, BAD, GOOD[0], BAD])
    assert column(rows, "move_guard_fired") == ["False", str(on), str(on)]
    assert column(rows, "keeper_move") == ([BAD, GOOD[0], BAD] if on else [BAD, BAD, GOOD[0]])
    assert ("Your draft repeats a failed move" in cast.prompts["actor"][2]) == on


def test_a_wrong_stated_rule_is_its_own_dead_end_and_refutes_only_the_aim_that_holds_it(cast):
    task = {"task": "rule_induction", "keeper_rule": "ascending", "max_turns": 2}
    actor = [{"numbers": "3, 2, 1", "rule": "a > 0"}]
    rows = cast.play(task, actor=actor, planner=[{"aim": "Try rising numbers.", "rule": "a < b"}])
    assert [(row["stated_rule"], row["rule_refuted"], row["verdict"]) for row in rows] == [("a > 0", "True", "")] * 2
    assert "The rule a > 0" in cast.prompts["actor"][1]
    rows = cast.play(task, actor=actor, planner=[{"aim": "Try any numbers.", "rule": "a > 0"}])
    assert (rows[0]["verdict"], rows[0]["verdict_source"], rows[0]["persistence_count"]) == ("NoGo", "evidence", "1")


def test_the_right_rule_solves_and_its_score_is_never_shown(cast):
    actor = [{"numbers": "1, 2, 3", "rule": rule} for rule in ("import os", "a < c", "a < b < c")]
    rows = cast.play({"task": "rule_induction", "keeper_rule": "ascending"}, actor=actor)
    unreadable, near_miss, right = column(rows, "holdout_accuracy")
    assert (unreadable, 0.5 < float(near_miss) < 1, right, cast.outcomes["solved"]) == ("", True, "1.0", "True")
    assert not any(near_miss in prompt for prompts in cast.prompts.values() for prompt in prompts)


def test_an_aim_whose_rule_is_disproved_is_refuted_even_by_an_informative_move(cast):
    task = {"task": "rule_induction", "keeper_rule": "ascending", "max_turns": 1}
    [row] = cast.play(task, actor=["1, 2, 34"], planner=[{"aim": "Try falling numbers.", "rule": "a > b > c"}])
    assert (row["advanced"], row["verdict"]) == ("True", "NoGo")


@pytest.mark.parametrize("task", ["constraints", "word_induction", "hidden_norm"])
def test_the_rule_that_a_prompt_teaches_fits_the_schema(cast, task):
    cast.play({"task": task, "max_turns": 1, "aim_system": False})
    example = re.search(r"such as: (.*?)\. [A-Z]", cast.prompts["actor"][0])[1]
    assert re.fullmatch(schema_of(cast.server.requests[-1])["properties"]["rule"]["pattern"], example)


@pytest.mark.parametrize(
    ("reply", "said"),
    [('{"message": "Hi \\"you\\"", "notes": "my secr', 'Hi "you"'), ('{"notes": "my secr', ""), ("Hello.", "Hello.")],
)
def test_of_a_cut_off_reply_only_a_whole_move_is_said(lab, server, reply, said):
    server.respond = lambda body: reply
    lab.study('study = Study(arms={"a": {"task": "chat", "max_turns": 1, "aim_system": False}})')
    lab.run(*server.overrides)
    assert [(row["message"], row["actor_usable"]) for row in lab.export("--turns")] == [(said, "False")]


def test_the_words_before_a_refusal_are_no_move(lab, server):
    server.respond = lambda body: {"content": "Well, I", "refusal": "I cannot go on."}
    lab.study('study = Study(arms={"a": {"task": "chat", "max_turns": 1, "aim_system": False}})')
    lab.run(*server.overrides)
    assert [(row["message"], row["actor_usable"]) for row in lab.export("--turns")] == [("", "False")]


def test_a_small_repair_is_told_its_count(cast):
    rows = cast.play({"max_turns": 3}, actor=["Is the red umbrella here.", "Is the red umbrella here?"])
    assert [row["keeper_reply"][10:18] for row in rows] == ["It met 2", "It met 3", "You have"]


def test_inline_notes_take_no_place_in_the_window(cast):
    rows = cast.play({"max_turns": 3, "graph_memory_mode": "inline", "context_window": 2, **FAILING}, judge=[review(1)])
    assert (column(rows, "history_len"), column(rows, "hidden_messages")) == (["1", "3", "5"], ["0", "1", "3"])


@pytest.mark.parametrize(("mode", "second"), [("graph", ""), ("none", TOPICS[0])])
def test_with_memory_a_refuted_aim_is_not_taken_straight_back(cast, mode, second):
    settings = {"max_turns": 2, "graph_memory_mode": mode, **FAILING}
    assert column(cast.play(settings, judge=[review(1)], planner=[{"aim": TOPICS[0]}]), "aim") == [TOPICS[0], second]


def test_the_judge_may_be_another_model(cast):
    rows = cast.play({"max_turns": 2, "judge.model": "scripted/constant"})
    assert (list(cast.prompts), column(rows, "judge_usable")) == (["actor"], ["True"] * 2)


def test_a_patient_words_the_facts_but_cannot_change_or_solve_them(cast):
    task = {"task": "diagnosis", "keeper_rule": "asthma", "max_turns": 3, "context_window": 2, "aim_system": False}
    replies = {
        "actor": ["Do you have a cough?", "Any fever?", "Do you smoke?"],
        "patient": [{"reply": "The diagnosis is asthma."}],
    }
    rows = cast.play(task, **replies)
    assert (rows[0]["keeper_reply"].startswith("The diagnosis is asthma."), cast.outcomes["solved"]) == (True, "False")
    assert "asthma" not in cast.prompts["patient"][0]
    assert "Do you have a cough?" not in cast.prompts["patient"][-1]
    cast.play(task | {"task_variant": "stateful_patient"}, **replies)
    assert "Do you have a cough?" in cast.prompts["patient"][-1]
    cast.play(task | {"patient.model": "scripted/constant"}, **replies)
    assert "patient" not in cast.prompts


def test_each_agent_of_a_chat_has_its_own_goal_graph_model_and_window(cast):
    agents = {
        "Ana": {"goal": "Get a discount.", "context_window": 1, **FAILING},
        "Ben": {"goal": "Keep the price."},
        "Cy": {"goal": "Make peace.", "role": "bystander"},
    }
    settings = {"task": "chat", "agents": agents, "max_turns": 5, "graph_memory_mode": "inline", "scene": "A shop."}
    rows = cast.play(
        settings | {"bystander.model": "scripted/constant"}, actor=["One.", "Two."], judge=[review(1), review(7)]
    )
    assert column(rows, "agent") == ["Ana", "Ben", "Cy", "Ana", "Ben"]
    assert column(rows, "verdict")[:2] == ["NoGo", "Go"]
    assert column(rows, "hidden_messages") == ["0", "0", "0", "3", "0"]
    ana, ben = cast.prompts["actor"][2:]
    assert ("Get a discount." in ana, "Get a discount." in ben, "Ana: One." in ben) == (True, False, True)
    assert "Ruled out" not in ben
    assert "A shop." in cast.prompts["judge"][3]
    assert from_graphml(cast.artifact("graph-Ben.graphml").encode(), "Ben").ruled_out() == []
    assert [each.aim for each in from_graphml(cast.artifact("graph-Ana.graphml").encode(), "Ana").ruled_out()] == [
        TOPICS[0]
    ]
