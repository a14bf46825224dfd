"""A server that fails, hangs or rations its places costs time, and no session."""

import threading
import time
from collections import Counter
from random import Random

import pytest

from support.lab import CONVERSES
from support.server import DROP, Raw, completion, seeded_reply

AT_ONCE = {"Retry-After": "0"}


def rows_of_a_clean_run(lab, server, words):
    server.respond = seeded_reply
    lab.run(*words, "store=clean")
    return lab.export("--turns", "store=clean")


def test_no_session_is_lost_when_a_fifth_of_requests_fail(lab, server):
    attempts, failures = Counter(), Counter()

    def fail_at_random(body):
        attempts[body["seed"]] += 1
        chance = Random(f"{body['seed']} {attempts[body['seed']]}")
        if chance.random() >= 0.2:
            return seeded_reply(body)
        failures[kind := chance.choice(["429", "500", "dropped", "hung"])] += 1
        time.sleep(3 if kind == "hung" else 0)
        return Raw(int(kind), "try again", AT_ONCE) if kind.isdigit() else DROP

    server.respond = fail_at_random
    lab.study(CONVERSES)
    words = [*server.overrides, "replicates=16", "runner.concurrency=32", "runner.timeout=1"]
    assert lab.run(*words).json["arms"]["a"] == {"assigned": 16, "analysed": 16, "lost": 0}
    assert len(failures) == 4
    assert lab.export("--turns") == rows_of_a_clean_run(lab, server, words)


def test_sixty_four_sessions_get_through_a_server_that_admits_eight(lab, server):
    places, refused = threading.Semaphore(8), []

    def admit_eight(body):
        if not places.acquire(blocking=False):
            refused.append(body)
            return Raw(429, "busy", AT_ONCE)
        time.sleep(0.05)
        places.release()
        return seeded_reply(body)

    server.respond = admit_eight
    lab.study(CONVERSES)
    words = [*server.overrides, "replicates=32", "turns=5", "runner.concurrency=64"]
    assert "Lost" not in lab.run(*words).err
    assert 0 < len(refused) < 320  # without backing off, each reply costs dozens of refusals
    assert lab.export("--turns") == rows_of_a_clean_run(lab, server, words)


def test_concurrency_recovers_once_the_429s_end(lab, server):
    now, most, lock = [0], [], threading.Lock()

    def refuse_at_first(body):
        if len(server.requests) <= 24:
            return Raw(429, "busy", AT_ONCE)
        with lock:
            now[0] += 1
            most.append(now[0])
        time.sleep(0.03)
        with lock:
            now[0] -= 1
        return seeded_reply(body)

    server.respond = refuse_at_first
    lab.study(CONVERSES)
    lab.run(*server.overrides, "replicates=4", "turns=20", "runner.retries=20")
    assert max(most[:3]) <= 3 and max(most) >= 6


def test_a_lost_session_is_tried_again_in_the_same_run_with_every_attempt_on_record(lab, server):
    server.respond = lambda body: Raw(500, "oops") if len(server.requests) == 2 else seeded_reply(body)
    lab.study(CONVERSES)
    result = lab.run(*server.overrides, "runner=serial", "runner.retries=0")
    assert "Lost a-r0 (attempt 1 of 3)" in result.err
    kinds = [entry["kind"] for entry in lab.journal("a-r0")]
    assert kinds == ["start", "call", "row", "failure", "lost", "start", "call", "row", "call", "row", "end"]
    assert len(server.requests) == 13


def test_with_retries_set_a_server_that_answers_nobody_gets_that_many_and_costs_one_attempt(lab, server):
    server.respond = lambda body: Raw(429, "busy", AT_ONCE)
    lab.study(CONVERSES)
    lab.run(*server.overrides, "replicates=1", "runner.retries=4", expect=1)
    assert len(server.requests) == 2 * 5
    assert len(lab.journal("a-r0", "lost")) == 1


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_an_answer_that_trickles_for_ever_is_timed_out(lab, server, client):
    def trickle(connection):
        for _ in range(600):
            connection.write(b" ")
            time.sleep(0.05)

    server.respond = lambda body: Raw(200, trickle)
    lab.study(CONVERSES)
    words = [*server.overrides, f"actor.client={client}", "replicates=1", "runner.retries=0"]
    result = lab.run(*words, "runner.timeout=0.5", expect=1)
    assert "not complete after 0.5 s" in result.err


@pytest.mark.parametrize("client", ["auto", "litellm"])
@pytest.mark.parametrize("kind", ["error", "abort", "moderated"])
def test_a_failure_in_disguise_loses_its_session_and_is_never_an_answer(lab, server, client, kind):
    failure = completion("half an ans", kind)
    if kind == "error":
        failure.body["choices"][0]["error"] = {"code": 502, "message": "upstream died"}
    if kind == "moderated":
        failure = Raw(403, {"error": {"message": "Your input was flagged by moderation"}})
    server.respond = lambda body: failure if body["messages"][0]["content"] == "0: B" else seeded_reply(body)
    lab.study(CONVERSES)
    result = lab.run(*server.overrides, f"actor.client={client}", "runner.retries=0", expect=1)
    assert [(arm["analysed"], arm["lost"]) for arm in result.json["arms"].values()] == [(2, 0), (0, 2)]


def test_sessions_that_are_lost_for_good_can_be_given_more_attempts(lab, server):
    server.respond = lambda body: Raw(400, "no")
    lab.study(CONVERSES.replace("replicates=2", "attempts=1"))
    lab.run(*server.overrides, expect=1)
    assert "raise Study(attempts=...)" in lab.run(*server.overrides, expect=1).err
    server.respond = seeded_reply
    lab.study(CONVERSES.replace("replicates=2", "attempts=2"))
    assert lab.command("amend", "trial", *server.overrides, "--reason", "The server is mended.").status == 0
    lab.run(*server.overrides)
