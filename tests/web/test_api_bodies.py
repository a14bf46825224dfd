"""A body does what it says, or is refused in words. It is never half read."""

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


@pytest.mark.parametrize(
    "route", ["/delete_chat", "/reset", "/delete_last_response", "/interrupt", "/duplicate", "/export_chat_json"]
)
def test_a_chat_named_in_a_wrong_way_costs_the_current_one_nothing(api, two_chats, route):
    first, second = two_chats
    assert "chat_id" in api.refusal(route, id=first)
    assert "application/json" in api.http.post(route, data={"chat_id": first}).json()["error"]
    assert api.get(f"/load_chat/{second}")["turns"] == 1
    assert api.http.post(route).is_success


def test_submit_takes_json_or_a_form_and_no_other_route_takes_a_form(api):
    for sent_as in ("json", "data"):
        chat = api.http.post("/submit", **{sent_as: {"user_message": f"é & {sent_as}", "max_turns": 7}}).json()
        assert (chat["history"][-1][1], chat["max_generations"]) == (f"é & {sent_as}", 7)
    before = api.get("/api/state")
    for path, sent, words in (
        ("/submit", {"data": {"user_message": "Hello.", "chat_id": "0" * 16}}, "in the query"),
        ("/submit", {"content": '{"user_message": "Hello."}', "headers": {"Content-Type": "text/plain"}}, "JSON"),
        ("/update_user_settings", {"data": {"run_label": "A"}}, "application/json"),
        ("/reset_run_trail", {"data": {"run_label": "A"}}, "application/json"),
    ):
        response = api.http.post(path, **sent)
        assert (response.status_code, words in response.json()["error"]) == (400, True)
    assert api.get("/api/state") == before


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/toggle_agent_mute", {"agent_id": "Mara", "mute": False}, "'muted'"),
        ("/submit", {"message": "Hello.", "max_turns": 1}, "'user_message'"),
        ("/create_new_chat", {"presets": []}, "'preset_ids'"),
        ("/set_chat_mode", {"chat_mode": "user_agent"}, "'you_agent'"),
        ("/update_user_settings", {"patience_max": 9}, "'patience'"),
        ("/update_user_settings", {"judge_delay_seconds": 1}, "no setting 'judge_delay_seconds'"),
    ],
)
def test_a_field_or_a_value_under_another_name_is_refused(api, path, body, words):
    assert words in api.refusal(path, **body)


def test_chatgpt_is_ready_only_with_a_login(tmp_path):
    with Served(tmp_path, "model=scripted", env={"CHATGPT_TOKEN_DIR": str(tmp_path)}) as app, app.client() as http:
        api = Api(http)

        def ready():
            return next(each["ready"] for each in api.get("/get_llm_providers")["providers"] if each["id"] == "chatgpt")

        assert not ready()
        (tmp_path / "auth.json").write_text("{}")
        assert ready()
        assert api.set(provider="chatgpt", model="gpt-6-luna")["provider"] == "chatgpt"
