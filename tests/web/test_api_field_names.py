"""A script that has only the original's README must guess some names. A guess works, or is refused in words."""

import pytest

from support.api import Api
from support.app import Served


@pytest.fixture
def two_chats(api):
    """The second is the current one, and has played a turn."""
    first, second = (api.post("/create_new_chat")["session_id"] for _ in range(2))
    api.play(1)
    return first, second


def test_session_id_names_the_chat_to_delete(api, two_chats):
    first, second = two_chats
    assert api.get("/check_session", session_id=first)["turns"] == 0
    api.post("/delete_chat", session_id=first)
    api.get(f"/load_chat/{first}", 404)
    assert api.get(f"/load_chat/{second}")["turns"] == 1


@pytest.mark.parametrize("route", ["/delete_chat", "/reset"])
def test_a_chat_named_under_a_wrong_field_costs_the_current_one_nothing(api, two_chats, route):
    first, second = two_chats
    assert "chat_id" in api.refusal(route, id=first)
    assert api.get(f"/load_chat/{second}")["turns"] == 1


def test_a_chat_is_made_under_the_words_of_the_reference(api):
    preset = api.post("/api/agent_library", agent_name="Ida", goal="Win.", is_agent_generation_variables=False)
    chat = api.post("/create_new_chat", name="Duel", mode="agent_agent", presets=[preset["preset_id"]])
    api.http.delete(f"/api/agent_library/{preset['preset_id']}")
    assert (chat["chat_name"], chat["chat_mode"], chat["agents"][0]["agent_name"]) == ("Duel", "agent_agent", "Ida")
    assert api.post("/set_chat_mode", mode="you_agent")["chat_mode"] == "you_agent"
    assert api.post("/rename_chat", name="Truce")["chat_name"] == "Truce"


def test_a_misspelt_field_is_refused(api):
    assert "'muted'" in api.refusal("/toggle_agent_mute", agent_id="Mara", mute=False)
    assert "no field 'text'" in api.refusal("/submit", text="Hello.")
    assert api.post("/submit", user_message="Hello.", play=True)["history"][-1] == ["Narrator", "Hello."]


def test_chatgpt_is_ready_only_with_a_login_and_answers_to_the_originals_name(tmp_path):
    with Served(tmp_path, "model=scripted", env={"CHATGPT_TOKEN_DIR": str(tmp_path)}) as app, app.client() as http:
        api = Api(http)

        def ready():
            return next(each["ready"] for each in api.get("/get_llm_providers")["providers"] if each["id"] == "chatgpt")

        assert not ready()
        (tmp_path / "auth.json").write_text("{}")
        assert ready()
        assert api.set(provider="openai-codex", model="gpt-5.4")["provider"] == "chatgpt"
