"""Talking, undoing and keeping chats, over HTTP."""

import json

import pytest

from support.api import prompt_of
from support.cast import BAD, GOOD
from support.server import Raw


def said(chat):
    return [(each["kind"], each["speaker"], each["text"]) for each in chat["messages"]]


def test_agents_take_turns_for_as_many_as_were_asked(api, served):
    chat = api.play(3, "It starts to rain.")
    assert said(chat)[1:] == [
        ("narrator", "Narrator", "It starts to rain."),
        ("agent", "Mara", "Line 1 of Mara."),
        ("agent", "Tom", "Line 2 of Tom."),
        ("agent", "Mara", "Line 3 of Mara."),
    ]
    row = chat["messages"][-1]["row"]
    assert (row["turn"], row["aim"], row["rating"], row["verdict"]) == (3, "Try plan 3 of Mara.", 1, "NoGo")
    assert "It starts to rain." in served.troupe.prompts("actor")[0]
    assert api.get("/generate")["turns"] == 3
    assert api.get("/check_session", since=4)["history"] == [["Mara", "Line 3 of Mara."]]


def test_you_talk_to_an_agent_under_your_own_name(api, served):
    api.post("/create_new_chat", chat_mode="you_agent", user_name="Ada")
    assert api.post("/submit", user_message="Is it for sale?")["max_generations"] == 1
    chat = api.get("/generate")
    assert chat["history"][1:] == [["Ada", "Is it for sale?"], ["Tom", "Line 1 of Tom."]]
    assert not chat["play"]
    assert "Ada: Is it for sale?" in served.troupe.prompts("actor")[0]
    api.post("/set_chat_mode", chat_mode="agent_agent")
    assert said(api.post("/submit", user_message="Night falls."))[-1][0] == "narrator"


def test_a_muted_agent_is_passed_over_unless_it_is_named(api):
    api.post("/toggle_agent_mute", agent_id="Mara")
    assert [speaker for speaker, _ in api.play(2)["history"][1:]] == ["Tom", "Tom"]
    api.post("/toggle_agent_mute", agent_id="Tom")
    api.post("/submit")
    assert "muted" in api.get("/generate", 400)["error"]
    assert api.get("/generate", agent_id="Mara")["history"][-1][0] == "Mara"


def test_a_line_said_for_an_agent_is_its_own_and_takes_its_turn(api, served):
    chat = api.post("/respond_as_agent", agent_id="Mara", message="I offer 50.")
    assert chat["messages"][-1]["turn"] is None
    assert not served.models.requests
    assert [speaker for speaker, _ in api.play(2)["history"][2:]] == ["Tom", "Mara"]
    own = [each["content"] for each in served.models.requests[-2]["messages"] if each["role"] == "assistant"]
    assert own == ['{"message": "I offer 50."}']


def test_a_renamed_agent_still_knows_its_lines_and_its_graph(api, served):
    api.play(2)
    api.post("/save_agent_settings", agent_id="Mara", agent_name="<b>M</b>")
    chat = api.play(1)
    assert chat["history"][-1][0] == "<b>M</b>"
    assert any(
        "Line 1" in each["content"]
        for each in served.models.requests[-2]["messages"][1:]
        if each["role"] == "assistant"
    )
    assert len(api.aims(chat["agents"][0]["agent_id"])) == 2


def test_an_agent_that_is_given_by_name_is_renamed_and_muted_at_once(api):
    agent = api.post("/save_agent_settings", agent_id="Mara", agent_name="Ida", muted=True)["agents"][0]
    assert (agent["agent_name"], agent["muted"]) == ("Ida", True)
    assert api.post("/save_agent_settings", agent_id="Ida", goal="Win.")["agents"][0]["muted"]


def test_undo_takes_back_the_line_the_row_and_the_graphs_change(api):
    api.play(2)
    before = api.get("/api/state")
    api.play(1)
    assert len(api.aims("Mara")) == 2
    chat = api.post("/delete_last_response")
    after = api.get("/api/state")
    assert (after["agents"], after["messages"]) == (before["agents"], before["messages"])
    assert (chat["turns"], len(api.rows()), chat["play"]) == (2, 2, False)
    api.get("/api/turns/3", 404)
    api.post("/delete_last_response")
    api.post("/delete_last_response")
    assert api.refusal("/delete_last_response") == "There is nothing to undo."


def test_the_graph_is_served_as_it_stood_after_any_turn(api):
    api.play(5)
    assert [len(api.aims("Mara", turn=turn)) for turn in range(7)] == [0, 1, 1, 2, 2, 3, 3]
    assert len(api.get("/api/agent_graph/Mara", turn=1)["whole"]["nodes"]) == 2


def test_a_turns_exact_prompts_are_kept(api, served):
    api.play(1)
    calls = api.get("/api/turns/1")["calls"]
    assert [each["messages"] for each in calls] == [each["messages"] for each in served.models.requests]
    assert json.loads(calls[1]["reply"]) == {"message": "Line 1 of Mara."}


def test_a_duplicate_shares_nothing_with_its_original(api):
    original = api.play(2)["session_id"]
    copy = api.post("/duplicate")
    assert (copy["chat_name"], copy["turns"]) == ("Mara and Tom (copy)", 2)
    api.play(1)
    assert len(api.aims("Mara")) == 2
    assert len(api.aims("Mara", chat_id=original)) == 1
    api.post("/delete_chat", chat_id=original)
    assert api.get("/api/turns/1")["calls"]
    api.get(f"/load_chat/{original}", 404)


def test_rename_export_reset_and_delete(api):
    chat_id = api.play(2)["session_id"]
    api.post("/rename_chat", chat_name='Vélo "1"/../x')
    assert api.get("/get_past_chats")["chats"][0]["chat_name"] == 'Vélo "1"/../x'
    exported = api.http.post("/export_chat_json")
    assert exported.headers["content-disposition"].endswith("UTF-8''V%C3%A9lo_1_x.json")
    assert len(exported.json()["history"]) == 3
    api.set(context_window=7)
    chat = api.post("/reset")
    assert (chat["turns"], len(chat["history"]), chat["settings"]["context_window"]) == (0, 1, 7)
    assert api.aims("Mara") == api.rows() == []
    api.post("/delete_chat")
    assert chat_id not in str(api.get("/get_past_chats"))
    assert api.get("/get_session_id")["session_id"] != chat_id


def test_two_tabs_that_name_their_chats_do_not_mix(api):
    first, second = (api.post("/create_new_chat", chat_name=name)["session_id"] for name in "AB")
    api.http.post("/submit", data={"user_message": "For A."}, headers={"X-Chat-Id": first})
    assert api.get("/check_session", chat_id=first)["history"][-1][1] == "For A."
    current = api.get("/check_session")
    assert (current["session_id"], current["can_undo"]) == (second, False)
    assert api.get(f"/load_chat/{first}")["chat_name"] == api.get("/check_session")["chat_name"] == "A"


def test_looking_makes_no_chat(api):
    before = api.get("/get_past_chats")
    for path in ("/get_session_settings", "/get_llm_settings", "/api/run_types", "/api/saved_graphs"):
        api.get(path)
    assert api.get("/get_past_chats") == before


def test_presets_make_a_chat_each_with_its_own_model_window_and_patience(api, served):
    for path in ("/api/agent_library", "/add_agent"):
        assert "cannot set extra_body" in api.refusal(path, agent_name="Eve", goal="Win.", extra_body={"a": 1})
    ann = api.post("/api/agent_library", agent_name="Ann", goal="Win.", model="openai/big", context_window=1, top_p=0.5)
    bob = api.post("/api/agent_library", agent_name="Bob", goal="Lose.", persistence=2, patience=None, provider="")
    assert (
        api.http.put(f"/api/agent_library/{bob['preset_id']}", json=bob | {"goal": "Draw."}).json()["goal"] == "Draw."
    )
    chat = api.post("/create_new_chat", preset_ids=[ann["preset_id"], bob["preset_id"]], scene="A duel.")
    assert (chat["chat_name"], chat["chat_mode"]) == ("Ann and Bob", "agent_agent")
    api.play(3)
    *_, planner, actor, judge = served.models.requests
    assert (actor["model"], actor["top_p"], "temperature" in actor, judge["model"]) == ("big", 0.5, False, "x")
    assert "A duel." not in prompt_of(actor)
    assert "A duel." in prompt_of(planner)
    assert [(row["model"], row["persistence"], row["verdict"]) for row in api.rows()[:2]] == [
        ("big", 1, "NoGo"),
        ("x", 2, None),
    ]
    assert api.post("/add_agent", preset_id=bob["preset_id"])["agents"][-1]["agent_name"] == "Bob (2)"
    assert api.http.delete(f"/api/agent_library/{bob['preset_id']}").is_success
    assert bob["preset_id"] not in str(api.get("/api/agent_library"))
    assert len(api.post("/delete_agent", agent_id="Bob")["agents"]) == 2


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/add_agent", {"agent_name": "Eve"}, "'goal' needs a value"),
        ("/add_agent", {"agent_name": "(scene)", "goal": "g"}, "conversation itself"),
        ("/add_agent", {"agent_name": "Eve", "goal": "g", "persistence": 9}, "For Eve, patience (6) is below"),
        ("/add_agent", {"agent_name": "Eve", "goal": "g", "gaol": "g"}, "Did you mean 'goal'?"),
        ("/save_agent_settings", {"agent_id": "Tom", "agent_name": "MARA"}, "Two speakers"),
        ("/submit", {"user_message": "x" * 8001}, "at most 8000"),
        ("/submit", {"max_turns": 0}, "max_turns"),
        ("/rename_chat", {"chat_name": " "}, "chat_name"),
    ],
)
def test_bad_input_is_refused_in_words_and_changes_nothing(api, path, body, words):
    before = api.get("/api/state")
    assert words in api.refusal(path, **body)
    assert api.get("/api/state") == before


def test_a_keeper_remembers_the_game_from_turn_to_turn_and_stops_it_when_solved(api, served):
    api.set(task="constraints", keeper_rule="two_constraints")
    served.troupe.moves = [GOOD[0], GOOD[0], GOOD[2]]
    api.play(2)
    api.post("/respond_as_agent", agent_id="Mara", message=f'"{GOOD[1]}"')
    chat = api.play(9)
    assert (chat["solved"], chat["current_generation"]) == (True, 1)
    assert [(row["advanced"], row["verdict_source"]) for row in api.rows()] == [
        (True, "evidence"),
        (False, "judge"),
        (True, "evidence"),
    ]
    assert not api.post("/delete_last_response")["solved"]


@pytest.mark.parametrize(("carry", "inherited"), [(True, 1), (False, 0)])
def test_another_rule_is_a_new_game_in_which_old_proofs_do_not_hold(api, served, carry, inherited):
    api.set(task="constraints", keeper_rule="two_constraints", carry_graph=carry)
    served.troupe.moves = [GOOD[0], BAD]
    api.play(1)
    api.set(keeper_rule="five_constraints")
    chat = api.play(1)
    assert [kind for kind, _, _ in said(chat)] == ["keeper", "agent", "keeper"] * 2
    assert GOOD[0] not in served.troupe.prompts("actor")[-1]
    nodes = api.get("/api/state")["agents"][chat["agents"][0]["agent_id"]]["graph"]["nodes"]
    old = [node for node in nodes.values() if node.get("origin") == "inherited"]
    assert [node["verified"] for node in old] == [False] * inherited


def test_a_providers_failure_is_told_in_words_and_leaves_the_chat_as_it_was(api, served):
    before = api.play(1)
    served.models.respond = lambda body: Raw(500, {"error": {"message": "Out of memory."}})
    api.post("/submit", max_turns=5)
    assert "Out of memory." in api.get("/generate", 424)["error"]
    after = api.get("/check_session")
    assert (after["messages"], after["play"], after["generating"]) == (before["messages"], False, False)
    assert "Out of memory." in api.get("/logs")["logs"][-1]
    served.models.respond = served.troupe
    assert api.play(1)["turns"] == 2


def test_half_a_surrogate_pair_from_a_person_or_a_model_does_no_harm(api, served):
    served.troupe.moves = ["Odd \ud83d text"]
    chat = api.play(1, "Mine \udc00 too")
    assert [text for _, text in chat["history"][1:]] == ["Mine ? too", "Odd ? text"]
    assert api.get("/api/turns/1")["calls"]


def test_a_seed_draws_the_same_game_in_any_chat_and_is_sent_to_the_model(api, served):
    def opening(seed):
        api.post("/create_new_chat")
        api.set(task="transformation", seed=seed)
        return api.get("/check_session")["history"]

    assert opening(6) != opening(5) == opening(5)
    api.play(1)
    assert {each["seed"] for each in served.models.requests} == {5}
