"""Models that have moved, gone or cannot load, mostly after the app is started again."""

from contextlib import closing

import pytest

from goalgraph.chats.agents import change_agent
from goalgraph.chats.playing.connection import try_model
from goalgraph.chats.playing.turns import generate
from goalgraph.chats.run_data import run_csv
from goalgraph.chats.settings.updating import updated
from goalgraph.chats.study_file import study_text
from goalgraph.errors import BadInputError
from support.api import LIGHT
from support.server import ModelServer


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    """So that nothing could reach OpenAI itself, even if a guard here were broken."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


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
