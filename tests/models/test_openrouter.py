"""OpenRouter: one endpoint for each model of a registration, and the cost that each reply tells."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from goalgraph.errors import RunError
from goalgraph.models import keys, providers
from goalgraph.models.budget import Budget, Caps
from support.lab import CONVERSES
from support.providers.calls import Model
from support.server import Raw, completion

NAME = "openrouter/acme/small-instruct"  # which litellm does not list
BOTH = pytest.mark.parametrize("client", ["auto", "litellm"])
CHEAPEST_THAT_TAKES_ALL = {"only": ["deepinfra/fp8"], "quantizations": ["fp8"]}
ALWAYS = {"require_parameters": True, "allow_fallbacks": False}


@pytest.fixture
def router(stand_in):
    return stand_in(NAME)


def hosts_in_journals(lab):
    sessions = [path.stem for path in (lab.folder() / "sessions").glob("*.jsonl")]
    return {call["reply"]["host"] for session in sessions for call in lab.journal(session, "call")}


@BOTH
def test_one_endpoint_serves_every_thread_and_gets_the_seed(router, client):
    model = Model(NAME, client=client)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda turn: model.ask(top_p=0.5) if turn % 2 else model.ask(), range(16)))
    assert {reply.host for reply in replies} == {"deepinfra/fp8"}
    assert all(body["provider"] == ALWAYS | CHEAPEST_THAT_TAKES_ALL and body["seed"] == 7 for body in router.requests)
    assert sum(line.startswith("GET") for line in router.traffic) == 1 and not router.ignored
    assert (replies[0].cost, replies[0].system_fingerprint) == (router.bills[0].usage["cost"], "fp_stand_in")
    assert f"{NAME} is pinned to deepinfra/fp8." in model.notes


def test_the_pin_suits_every_arm_and_outlasts_the_run_and_its_host(lab, router):
    lab.study(CONVERSES.replace('"prompt": "B"', '"prompt": "B", "actor.logprobs": True'))
    words = [f"actor.model={NAME}", "runner=serial"]
    lab.run(*words, "runner.max_calls=4", expect=1)
    router.gone = {"together/bf16"}
    stopped = lab.run(*words, expect=1)
    assert "its pinned host, together/bf16, has gone" in stopped.err and "a new --name" in stopped.err
    assert [arm["lost"] for arm in stopped.json["arms"].values()] == [0, 0]
    lab.run("--name", "fresh", *words)
    assert router.requests[-1]["provider"]["only"] == ["novita/fp8"] and "seed" not in router.requests[-1]
    router.gone = set()
    lab.run("--name", "main", *words)
    assert hosts_in_journals(lab) == {"together/bf16"}
    assert lab.command("verify", "trial", "--name", "main").status == 0


def test_with_no_listing_all_processes_keep_to_the_first_host_that_answers(lab, router):
    router.gone = {"listing"}
    lab.study(CONVERSES)
    lab.run(f"actor.model={NAME}", "runner.backend=processes", "runner.concurrency=2", "replicates=4")
    [host] = hosts_in_journals(lab)
    first, *later = router.requests
    assert first["provider"] == {"require_parameters": True}
    assert [body["provider"] for body in later] == [ALWAYS | {"only": [host]}] * 23
    assert json.loads((lab.folder() / "hosts.json").read_text())["acme/small-instruct"]["tag"] == host


def test_the_host_is_also_read_from_the_routing_metadata(router):
    hosts = [{"provider": name, "model": "m", "selected": name == "Novita"} for name in ("Together", "Novita")]
    router.gone = {"listing"}
    router.respond = lambda body: Raw(
        200, completion("Hi").body | {"openrouter_metadata": {"endpoints": {"available": hosts}}}
    )
    assert Model(NAME).ask().host == "Novita"
    assert router.headers[0]["X-OpenRouter-Metadata"] == "enabled"


@pytest.mark.parametrize(
    ("asked", "added", "host"),
    [
        ({"order": ["novita"]}, {"require_parameters": True}, "Novita"),
        ({"quantizations": ["bf16"], "require_parameters": False}, {}, "Together"),
        ({"zdr": True}, ALWAYS | CHEAPEST_THAT_TAKES_ALL, "deepinfra/fp8"),
        ({"ignore": ["deepinfra"]}, ALWAYS | {"only": ["together/bf16"], "quantizations": ["bf16"]}, "together/bf16"),
    ],
)
def test_the_users_own_choice_of_host_stands_and_a_filter_narrows_ours(router, asked, added, host):
    assert Model(NAME, extra_body={"provider": asked}).ask().host == host
    assert Model(NAME).ask(extra_body={"provider": asked}).host == host
    assert [bill.body["provider"] for bill in router.bills] == [asked | added] * 2


def test_a_parameter_that_no_host_takes_is_refused_before_any_spend(router):
    with pytest.raises(RunError, match="none of its hosts takes all of repetition_penalty"):
        Model(NAME, repetition_penalty=1.1).ask()
    assert not router.requests


@BOTH
def test_what_it_says_that_a_call_cost_counts_towards_the_default_cap(router, client):
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20, "cost": 3.0}
    router.respond = lambda body: Raw(200, completion("Hi").body | {"usage": usage})
    model = Model(NAME, client=client)
    model.gateway.budget = Budget(Caps())
    with ThreadPoolExecutor(8) as pool:
        errors = [each.exception() for each in [pool.submit(model.ask) for _ in range(16)]]
    assert len(router.bills) == errors.count(None) == 4
    assert "default cap runner.max_cost=10, with $12.0000 spent" in str(next(filter(None, errors)))


def test_once_a_reply_has_shown_it_to_be_cheap_calls_go_together_under_a_low_cap(router):
    model, together = Model(NAME), Barrier(4, timeout=10)
    model.gateway.budget = Budget(Caps(max_cost=0.05))
    model.ask()
    router.respond = lambda body: f"Call {together.wait()}"
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: model.ask().text, range(4)))) == 4


def test_named_as_openai_at_its_own_host_it_is_pinned_and_capped_too(router, monkeypatch):
    """The stand-in is taken for that host."""
    for module in (keys, providers):
        monkeypatch.setattr(module, "is_providers_host", lambda name, address: name.startswith("openrouter"))
    model = Model("openai/acme/thinker", api_base=router.url, api_key_env="OPENROUTER_API_KEY", thinking_budget=2000)
    model.gateway.budget = Budget(Caps(max_cost=1e-9))
    reply = model.ask()
    assert (reply.host, reply.reasoning_tokens) == ("deepinfra/fp8", 1500)
    with pytest.raises(RunError, match="Stopped at the cap"):
        model.ask()


def test_a_cost_cap_needs_no_price_and_holds_over_runs(lab, router):
    lab.study(CONVERSES)
    for _ in range(2):
        assert "Stopped at the cap" in lab.run(f"actor.model={NAME}", "runner.max_cost=0.00002", expect=1).err
    costs = [bill.usage["cost"] for bill in router.bills]
    assert sum(costs[:-1]) < 0.00002 <= sum(costs)
