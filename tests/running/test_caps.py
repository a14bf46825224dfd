"""Caps on calls, tokens and cost. The server's every reply has 11 tokens in and 7 out."""

import pytest

from support.crew import Crew, reviewed
from support.crew import cap as rounds
from support.lab import CONVERSES
from support.server import Raw, completion, seeded_reply

PRICES = ["actor.input_price=1000", "actor.output_price=2000"]  # so a call costs 2.5 cents


@pytest.mark.parametrize("cap", ["runner.max_calls=5", "runner.max_tokens=80", "runner.max_cost=0.11"])
def test_a_cap_stops_the_run_holds_on_resuming_and_can_be_lifted(lab, server, cap):
    lab.study(CONVERSES)
    words = [*server.overrides, *PRICES, "runner=serial"]
    for _ in range(2):
        result = lab.run(*words, cap, expect=1)
        assert f"Stopped at the cap {cap}" in result.err
        assert (result.json["status"], result.json["arms"]["b"]["lost"], len(server.requests)) == ("incomplete", 0, 5)
    lab.run(*words)
    assert len(server.requests) == 12
    assert {row["cost"] for row in lab.export("--turns")} == {"0.025"}


def test_calls_never_overshoot_and_tokens_only_by_the_calls_in_flight(lab, server):
    lab.study(CONVERSES)
    lab.run(*server.overrides, "replicates=20", "runner.max_calls=21", expect=1)
    assert 21 - 16 < len(server.requests) <= 21
    lab.run(*server.overrides, "replicates=20", f"runner.max_tokens={18 * 50}", expect=1)
    assert 50 <= len(server.requests) < 50 + 16


def test_a_cap_that_is_just_enough_does_not_stop_and_failed_attempts_do_not_count(lab, server):
    server.respond = lambda body: Raw(500, "oops") if len(server.requests) == 3 else seeded_reply(body)
    lab.study(CONVERSES)
    lab.run(*server.overrides, "runner=serial", "runner.retries=0", "runner.max_calls=12")


def test_an_unknown_price_is_not_zero_so_a_cap_on_cost_is_refused_without_one(lab, server):
    lab.study(CONVERSES)
    assert "actor.input_price" in lab.run(*server.overrides, "runner.max_cost=5", expect=2).err
    assert not server.requests and not lab.folder().exists()
    lab.run(*server.overrides, "runner=serial", "runner.max_calls=5", expect=1)
    assert {row["cost"] for row in lab.export("--turns")} == {""}
    lab.run(*server.overrides, *PRICES, "runner.max_cost=0.11", expect=1)  # the earlier replies count too
    assert len(server.requests) == 5


def test_replies_with_no_token_count_do_not_escape_the_cap(lab, server):
    server.respond = lambda body: completion("x" * 400, usage=None)
    lab.study(CONVERSES)
    lab.run(*server.overrides, *PRICES, "runner=serial", "runner.max_cost=0.3", expect=1)
    assert len(server.requests) == 2


def test_a_large_cap_is_named_as_it_was_given(lab, server):
    server.respond = lambda body: completion("Hi", usage=(2_000_000, 1))
    lab.study(CONVERSES)
    word = "runner.max_tokens=1234567"
    assert word in lab.run(*server.overrides, "runner=serial", word, expect=1).err


def test_a_workflows_earlier_replies_count_too_once_they_have_a_price(lab, server, monkeypatch):
    crew = Crew(lab, server, monkeypatch)
    crew.save(reviewed(rounds(2)))
    crew.again("runner.max_calls=1")
    assert "Stopped at the cap runner.max_cost=0.02" in crew.again(*PRICES, "runner.max_cost=0.02").err
    assert len(server.requests) == 1
