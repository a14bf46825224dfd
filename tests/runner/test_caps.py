"""Caps on calls, tokens and cost. The server's every reply has 11 tokens in and 7 out."""

import subprocess
import sys
import threading
import time

import pytest

from goalgraph.models.budget import Caps, SharedBudget, Spent
from goalgraph.models.calls import StoppedError
from support.crew import Crew, reviewed
from support.crew import cap as rounds
from support.lab import CONVERSES
from support.server import Raw, completion, seeded_reply

PRICES = ["actor.input_price=1000", "actor.output_price=2000"]  # so a call costs 2.5 cents
DEAR = ["actor.input_price=100000", "actor.output_price=200000"]  # and here $2.50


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


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_a_priced_run_stops_at_ten_dollars_with_a_projection_and_then_pays_for_nothing_twice(lab, server, backend):
    server.respond = lambda body: time.sleep(0.03) or seeded_reply(body)  # so that calls would be in flight together
    lab.study(CONVERSES)
    words = [*server.overrides, *DEAR, "turns=1", "replicates=8", f"runner.backend={backend}"]
    result = lab.run(*words, expect=1)
    assert "Stopped at the default cap runner.max_cost=10, with $10.0000 spent" in result.err
    assert "whole plan is about $40.00. The same command with runner.max_cost=50 carries on" in result.err
    assert (result.json["status"], len(server.requests)) == ("incomplete", 4)
    lab.run(*words, "runner.max_cost=50")
    assert len(server.requests) == len({body["seed"] for body in server.requests}) == 16


def test_cheap_calls_are_still_made_at_once_and_a_cheap_study_finishes(lab, server):
    together = threading.Barrier(4, timeout=10)
    server.respond = lambda body: str(together.wait())
    lab.study(CONVERSES)
    assert "cap" not in lab.run(*server.overrides, "actor.input_price=5", "actor.output_price=15").err
    assert len(server.requests) == 12


def test_a_projection_from_no_finished_session_is_given_as_a_floor(lab, server):
    lab.study(CONVERSES)
    result = lab.run(*server.overrides, *DEAR, "turns=9", "runner=serial", expect=1)
    assert "more than $40.00, as no session has finished" in result.err


def test_the_default_cap_counts_a_priced_judge_and_not_the_unpriced_actor_beside_it(lab, server):
    lab.study("""
        def play(session):
            for role in ("actor", "actor", "judge"):
                session.ask(role, [{"role": "user", "content": "Hello"}])

        study = Study(subject=play, arms={"a": {}}, replicates=6)
    """)
    words = [*server.overrides, *(each.replace("actor", "judge") for each in DEAR), "runner=serial"]
    assert "whole plan is about 18 calls" in lab.run(*words, "runner.max_calls=7", expect=1).err
    assert "with $10.0000 spent" in lab.run(*words, expect=1).err
    assert [row["finished"] for row in lab.export()].count("True") == 4


def test_a_study_with_no_price_is_not_capped_and_does_not_load_litellm(lab, server):
    server.respond = lambda body: completion("Hi", usage=(10**9, 10**9))
    lab.study(CONVERSES)
    script = "import sys; from goalgraph.cli.main import main; sys.exit(main(sys.argv[1:]) or 'litellm' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "run", "trial", *server.overrides], capture_output=True)
    assert (done.returncode, len(server.requests)) == (0, 12), done.stderr


def test_money_held_by_a_worker_that_died_does_not_hold_the_others_up(tmp_path):
    budget, stopping = SharedBudget(Caps(), tmp_path / "spent"), threading.Event()
    budget.start_from(Spent(held=50))
    (tmp_path / "dead.calling").touch()
    stopping.set()  # so that a wait would raise
    budget.reserve(lambda: 20, 20, stopping)
    with pytest.raises(StoppedError):
        SharedBudget(Caps(), tmp_path / "spent").reserve(lambda: 20, 20, stopping)
    budget.settle(20, None)


def test_a_workflow_run_has_the_default_cap_too(lab, server, monkeypatch):
    crew = Crew(lab, server, monkeypatch)
    crew.save(reviewed(rounds(2)))
    dearer = ["actor.input_price=1000000", "actor.output_price=0"]
    for _ in range(2):
        stopped = crew.again(*dearer)
        assert (stopped.status, len(server.requests)) == (1, 1)
        assert "default cap runner.max_cost=10, with $11.0000 spent" in stopped.err
    assert "Stopped at" not in crew.again(*dearer, "runner.max_cost=1000").err
    assert 1 < len(server.requests) == len({body["seed"] for body in server.requests})
