"""A provider's key goes only to that provider. Every key here is a canary, and every call stays on loopback."""

import json
from contextlib import closing

import pytest

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.calls import Request
from goalgraph.models.gateway import Gateway
from goalgraph.models.litellm_connections import NO_KEY, key_to_pass
from goalgraph.models.prices import price_of
from goalgraph.models.providers import route_to
from goalgraph.models.settings import ModelSettings
from support.lab import CONVERSES
from support.providers.calls import Model
from support.server import ModelServer, Raw, free_port

HOSTED = ["OPENAI", "ANTHROPIC", "COHERE", "CO", "HUGGINGFACE", "OPENROUTER", "OR", "GEMINI", "GROQ", "OLLAMA", "XAI"]
OTHERS = ["ANTHROPIC_AUTH_TOKEN", "HF_TOKEN", "OPENAI_ORG_ID", "OPENAI_ORGANIZATION", "OPENAI_PROJECT_ID"]
PROVIDERS = ["openai", "anthropic", "cohere_chat", "huggingface", "openrouter", "gemini", "groq", "ollama_chat", "xai"]
OWN_ADDRESS = {"litellm_proxy": "LITELLM_PROXY_API_KEY", "hosted_vllm": "HOSTED_VLLM_API_KEY"}
ONCE = ["replicates=1", "turns=1", "runner=serial"]
ASKS_THE_JUDGE = CONVERSES.replace('"actor"', '"judge"')


@pytest.fixture(autouse=True)
def _canaries(lab, monkeypatch):
    for name in [*(f"{each}_API_KEY" for each in HOSTED), *OTHERS]:
        monkeypatch.setenv(name, f"canary-{name}")
    for name in [*OWN_ADDRESS.values(), "OPENAI_BASE_URL", "OPENAI_API_BASE"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: canary-team")
    monkeypatch.setenv("MY_KEY", "named-for-this-address")
    with closing(ModelServer()) as details:
        monkeypatch.setenv("OLLAMA_API_BASE", details.url)  # where litellm looks a model's details up
        yield


def sent_to(server, **settings):
    """All that a server which answers 401 receives, and the error."""
    server.respond = lambda body: Raw(401, {"error": {"message": "Who are you?"}})
    server.headers.clear()
    model = ModelSettings(**settings)
    with closing(Gateway(timeout=10, retries=0)) as gateway, pytest.raises(RunError) as caught:
        gateway.open(model)
        gateway.complete(Request(model, [{"role": "user", "content": "Hi"}], seed=1, role="judge"))
    return f"{server.headers[0]} {server.paths[-1]} {server.requests[-1]}", str(caught.value)


@pytest.mark.parametrize("provider", [*PROVIDERS, *OWN_ADDRESS, "direct"])
def test_another_address_gets_only_the_key_that_is_named_for_it(server, provider):
    model = {"model": "openai/m"} if provider == "direct" else {"model": f"{provider}/org/m", "client": "litellm"}
    sent, error = sent_to(server, api_base=server.url, **model)
    assert "canary" not in sent and "export MY_KEY=..., and give judge.api_key_env=MY_KEY" in error
    sent, error = sent_to(server, api_base=server.url, api_key_env="MY_KEY", **model)
    assert "canary" not in sent and "named-for-this-address" in sent and "No key was sent" not in error


@pytest.mark.parametrize(("provider", "variable"), OWN_ADDRESS.items())
def test_a_provider_with_no_host_keeps_its_own_key_and_never_borrows_openais(server, monkeypatch, provider, variable):
    monkeypatch.setenv(variable.replace("KEY", "BASE"), server.url)
    assert key_to_pass(ModelSettings(model=f"{provider}/m")) == NO_KEY
    monkeypatch.setenv(variable, "its-very-own")
    sent, _ = sent_to(server, model=f"{provider}/m", api_base=server.url)
    assert "its-very-own" in sent and "canary" not in sent


def test_a_name_that_is_an_address_gets_no_key(server):
    """It is not called, since litellm would look the name up on the hub."""
    assert key_to_pass(ModelSettings(model=f"huggingface/{server.url}")) == NO_KEY
    assert key_to_pass(ModelSettings(model="huggingface/org/m")) is None


def test_an_address_that_the_environment_gives_beside_the_key_gets_it(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    sent, _ = sent_to(server, model="openai/gpt-4o")
    assert "Bearer canary-OPENAI_API_KEY" in sent and "canary-OPENAI_PROJECT_ID" in sent


@pytest.mark.parametrize(
    ("address", "is_its_own"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.invalid/v1", False),
        ("https://models.invalid/api.openai.com", False),
        ("https://api.anthropic.com/v1", False),
    ],
)
def test_the_providers_own_https_host_has_its_key_and_its_price(address, is_its_own):
    """Nothing is called."""
    model = ModelSettings(model="openai/gpt-4o", api_base=address)
    assert (route_to(model).key == "canary-OPENAI_API_KEY") == (price_of(model) is not None) == is_its_own
    assert (key_to_pass(model) == NO_KEY) != is_its_own


@pytest.mark.parametrize("model", ["vertex_ai/gemini-2.5-pro", "bedrock/m", "github_copilot/gpt-4o"])
def test_a_cloud_login_is_refused_for_another_address(server, model):
    with pytest.raises(BadInputError, match="would send your login"):
        key_to_pass(ModelSettings(model=model, api_base=server.url))


@pytest.mark.parametrize("elsewhere", [True, False])
def test_a_judge_inherits_the_actors_key_only_with_its_server(lab, server, elsewhere):
    lab.study(ASKS_THE_JUDGE)
    with closing(ModelServer()) as other:
        judge = other if elsewhere else server
        lab.run(*server.overrides, "actor.api_key_env=MY_KEY", f"judge.api_base={judge.url}/", *ONCE)
    assert {each["Authorization"] for each in judge.headers} == {None if elsewhere else "Bearer named-for-this-address"}


def test_a_fall_back_gets_no_key_of_the_model_before_it_and_its_401_says_where_to_name_one(lab, server):
    server.respond = lambda body: Raw(401, "Who are you?")
    lab.study(CONVERSES)
    spare = json.dumps([{"model": "openai/spare", "api_base": server.url}])
    words = [*server.overrides, "actor.api_key_env=MY_KEY", f"actor.fallbacks={spare}", "strict_provider=off"]
    assert '"api_key_env": "MY_KEY" in its block of actor.fallbacks' in lab.run(*words, *ONCE, expect=1).err
    assert [each["Authorization"] for each in server.headers] == ["Bearer named-for-this-address", None]


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_a_variable_in_a_header_reaches_its_own_server_and_no_file_message_or_other_host(
    lab, server, monkeypatch, client
):
    monkeypatch.setenv("MY_PASS", "canary-in-a-header")
    lab.study(
        CONVERSES.replace("    return", '    session.ask("judge", [{"role": "user", "content": "Hi"}])\n    return')
    )
    with closing(ModelServer()) as other:
        redirection = {"Location": f"{other.url}/chat/completions"}
        server.respond = lambda body: Raw(307, f"Not {server.headers[-1]['X-Pass']}", redirection)
        spare = json.dumps([{"model": "openai/spare", "api_base": other.url}])
        words = [f"actor.client={client}", f"actor.fallbacks={spare}", "strict_provider=off", "runner.retries=0"]
        words += ['actor.extra_headers={"X-Pass": "$MY_PASS"}', f"judge.api_base={other.url}"]
        result = lab.run(*server.overrides, *words, *ONCE)
    assert server.headers[0]["X-Pass"] == "canary-in-a-header" and "Not [redacted]" in result.err
    stored = "".join(path.read_text() for path in (lab.path / "mlruns").rglob("*") if path.is_file())
    assert len(other.requests) == 4
    assert "canary" not in stored + result.out + result.err + "".join(map(str, other.headers))


def test_a_missing_key_is_named_before_any_call_and_hf_token_will_do(monkeypatch):
    for name in ("COHERE_API_KEY", "CO_API_KEY", "HUGGINGFACE_API_KEY", "GROQ_API_KEY"):
        monkeypatch.delenv(name)
    for name, variable in (("cohere_chat/command-a-03-2025", "COHERE_API_KEY"), ("groq/m", "GROQ_API_KEY")):
        with pytest.raises(BadInputError, match=f"export {variable}"):
            Model(name)
    Model("huggingface/org/m")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(BadInputError, match="export HF_TOKEN"):
        Model("huggingface/org/m")


@pytest.mark.parametrize("provider", ["mistral", "gemini", "groq", "cohere_chat"])
def test_litellm_keeps_to_the_address_in_a_providers_variable(server, monkeypatch, provider):
    monkeypatch.setenv("MISTRAL_API_KEY", "canary-MISTRAL_API_KEY")
    monkeypatch.setenv(f"{provider.removesuffix('_chat').upper()}_BASE_URL", server.url)
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")  # so that a failure stays on loopback
    assert "canary" in sent_to(server, model=f"{provider}/m", client="litellm")[0]
