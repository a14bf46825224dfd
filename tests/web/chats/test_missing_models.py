"""Models that have moved, gone or cannot load, mostly after the app is started again."""

import json
from contextlib import closing

import pytest

from goalgraph.agent.settings import MEMORY_ROLE
from goalgraph.errors import BadInputError
from goalgraph.web.api.models import try_model
from goalgraph.web.chats.agents import add_agent, change_agent, new_chat, save_preset
from goalgraph.web.chats.run_data import run_csv
from goalgraph.web.chats.settings.table import updated
from goalgraph.web.chats.study_file import study_text
from goalgraph.web.chats.turns import generate
from support.api import LIGHT
from support.server import ModelServer


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    """So that nothing could reach OpenAI itself, even if a guard here were broken."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)


def choose(workspace, chat, **settings):
    chat.edit(lambda setup: updated(setup, settings, workspace.resolver))


@pytest.mark.parametrize("whose", ["actor", "judge", "agent"])
def test_a_chat_whose_server_is_no_longer_named_sends_nothing_until_another_model_is_chosen(start, server, whose):
    def set_model(model):
        if whose == "agent":
            change_agent(workspace, chat, "Mara", {"model": model}, None)
        else:
            choose(workspace, chat, **{"model" if whose == "actor" else "judge_model": model})

    workspace = start(LIGHT, *server.overrides)
    chat = workspace.create(workspace.starter)
    choose(workspace, chat, model="scripted/random")
    set_model("openai/llama")
    workspace = start(LIGHT)
    chat = workspace.chat(chat.id)
    chat.submit("Something private.", 1, rapid=None)
    with pytest.raises(BadInputError, match=f"openai/llama was served at {server.url}"):
        generate(workspace, chat, None)
    with pytest.raises(BadInputError, match="no address"), chat.held() as story:
        study_text(story)
    set_model("scripted/random")
    generate(workspace, chat, None).result()
    assert not server.requests


def test_a_chat_follows_its_model_to_another_address_and_remembers_that_one(start, server):
    workspace = start(LIGHT, *server.overrides)
    chat_id = workspace.create(workspace.starter).id
    workspace = start(LIGHT)
    with pytest.raises(BadInputError, match=f"actor.model=openai/x actor.api_base={server.url}"):
        generate(workspace, workspace.chat(chat_id), None)
    with closing(ModelServer()) as moved:
        workspace = start(LIGHT, *moved.overrides)
        workspace.chat(chat_id).submit("", 2, rapid=None)
        generate(workspace, workspace.chat(chat_id), None).result()
    assert moved.requests and not server.requests
    workspace = start(LIGHT)
    with pytest.raises(BadInputError, match=moved.url):
        generate(workspace, workspace.chat(chat_id), None)


def refusal_to_play(workspace, chat):
    """By the study file, which has the same guard and could call nothing if that were broken."""
    with pytest.raises(BadInputError) as caught, workspace.chat(chat.id).held() as story:
        study_text(story)
    return str(caught.value)


def without_servers(path):
    path.write_text(
        json.dumps({name: value for name, value in json.loads(path.read_text()).items() if name != "servers"})
    )


@pytest.mark.parametrize("stored", ["with its address", "without"])
def test_a_preset_keeps_to_its_server_in_a_new_chat_and_an_old_one(start, server, lab, stored):
    def chat_of(preset_id):
        return new_chat(workspace, [preset_id], {}, mode=None, trusted=False, name=None, user_name=None, scene=None)

    workspace = start(LIGHT, *server.overrides)
    preset_id, _ = save_preset(workspace, None, {"agent_name": "Ann", "goal": "Talk.", "model": "openai/llama"})
    if stored == "without":
        without_servers(lab.path / "mlruns" / "app" / "presets" / f"{preset_id}.json")
    workspace = start(LIGHT)
    save_preset(workspace, preset_id, {"goal": "Say more."})
    joined = workspace.create(workspace.starter)
    add_agent(workspace, joined, workspace.presets.read(preset_id))
    chats = [joined, chat_of(preset_id), workspace.duplicate(joined)]
    said = "a server of your own" if stored == "without" else server.url
    assert all(said in refusal_to_play(workspace, chat) for chat in chats)
    workspace = start(LIGHT, *server.overrides)
    generate(workspace, workspace.chat(chats[1].id), None).result()
    assert {body["model"] for body in server.requests} >= {"llama"}


@pytest.mark.parametrize(("model", "is_refused"), [("llama", True), ("gpt-4o", False)])
def test_a_chat_stored_with_no_addresses_goes_to_openai_only_for_a_model_of_openais(start, model, is_refused):
    workspace = start(LIGHT, f"actor.model=openai/{model}")
    chat = workspace.create(workspace.starter)
    without_servers(chat.folder / "chat.json")
    workspace = start(LIGHT)
    workspace.chat(chat.id).submit("Something private.", 1, rapid=None)
    if is_refused:
        assert "a server of your own" in refusal_to_play(workspace, chat)
    else:
        with workspace.chat(chat.id).held() as story:
            assert "openai/gpt-4o" in study_text(story)


@pytest.mark.parametrize("address", ["https://api.openai.com/v1", "https://models.invalid/v1"])
def test_a_chat_goes_to_another_machine_only_once_its_model_is_chosen_again(start, server, address):
    workspace = start(LIGHT, *server.overrides)
    chat = workspace.create(workspace.starter)
    workspace = start(LIGHT, "actor.model=openai/other", f"actor.api_base={address}")
    chat = workspace.chat(chat.id)
    chat.submit("Something private.", 1, rapid=None)
    assert f"openai/x was served at {server.url}" in refusal_to_play(workspace, chat)
    choose(workspace, chat, model="other")
    choose(workspace, chat, model="x")
    with chat.held() as story:
        assert f"'api_base': '{address}',\n            'api_key_env': None" in study_text(story)


@pytest.mark.parametrize("how", ["variable", "fall-back", "role", "later"])
def test_an_address_is_remembered_however_the_chat_came_by_it(start, server, monkeypatch, how):
    def words(api_base):
        spare = json.dumps([{"model": "openai/spare", "api_base": api_base}])
        return {
            "variable": ["actor.model=openai/x"],
            "fall-back": [*server.overrides, "actor.strict_provider=off", f"actor.fallbacks={spare}"],
            "role": [f"{MEMORY_ROLE}.model=openai/x", f"{MEMORY_ROLE}.api_base={api_base or 'null'}"],
            "later": ["actor.model=openai/x", f"actor.api_base={api_base or 'null'}"],
        }[how]

    with monkeypatch.context() as patch:
        if how == "variable":
            patch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:secret@"))
        workspace = start(LIGHT, *words(None if how == "later" else server.url))
        chat = workspace.create(workspace.starter)
    if how == "later":
        workspace = start(LIGHT, *words(server.url))
        generate(workspace, workspace.chat(chat.id), None).result()
    assert f"was served at {server.url}," in refusal_to_play(start(LIGHT, *words(None)), chat)


def test_a_chat_whose_model_is_no_longer_on_offer_still_exports_a_header(start):
    workspace = start("actor.model=gguf/gone.gguf")
    chat_id = workspace.create(workspace.starter).id
    assert run_csv(start().chat(chat_id), all_runs=False).startswith("session_id,run,run_label,turn,")


def test_a_connection_test_ends_even_if_its_failure_has_no_words(start, monkeypatch):
    def load(*_):
        raise MemoryError

    workspace = start()
    monkeypatch.setattr(workspace.switchboard.gateway, "open", load)
    result = try_model(workspace, workspace.resolver.model_of(workspace.starter)).result(timeout=30)
    assert (result.success, result.message) == (False, "MemoryError")
