"""An outage is waited out, and a request that fails while others are answered is not. The clock is simulated."""

import json
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from goalgraph.errors import RunError
from goalgraph.models import gateway, traffic
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.settings import ModelSettings
from support.crew import Crew, cap, reviewed
from support.lab import CONVERSES, wait_until
from support.server import DROP, ModelServer, Raw, seeded_reply

DOWN = Raw(503, "down")


@pytest.fixture
def clock(monkeypatch):
    """A pause takes no time, but moves the gateway's clock on as if the threads paused side by side."""
    clock, lock = SimpleNamespace(now=0.0), threading.Lock()

    def monotonic():
        with lock:
            clock.now += 1e-6
            return clock.now

    class Instant(threading.Event):
        def wait(self, seconds=None):
            until = monotonic() + seconds
            time.sleep(0.001)
            with lock:
                clock.now = max(clock.now, until)

    monkeypatch.setattr(gateway, "Event", Instant)
    for module in (gateway, traffic):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=monotonic, strftime=time.strftime))
    return clock


def kinds_in(lab):
    return [entry["kind"] for name in ("a-r0", "a-r1", "b-r0", "b-r1") for entry in lab.journal(name)]


@pytest.mark.parametrize(
    ("failure", "pace"),
    [
        (DOWN, "runner=default"),
        (DROP, "runner=serial"),
        (Raw(429, "busy"), "runner=serial"),
        (Raw(503, "down", {"Retry-After": "3600"}), "runner=serial"),
    ],
)
def test_a_run_rides_out_eleven_minutes_says_so_once_and_loses_nothing(lab, server, clock, failure, pace):
    server.respond = lambda body: failure if len(server.requests) > 2 and clock.now < 660 else seeded_reply(body)
    lab.study(CONVERSES)
    result = lab.run(*server.overrides, pace)
    assert result.err.count("Waiting for openai/x") == result.err.count("openai/x answers again") == 1
    assert "lost" not in kinds_in(lab) and kinds_in(lab).count("call") == 12
    assert 5 <= kinds_in(lab).count("failure") <= 4 * 6
    assert 660 <= clock.now < 660 + 100


@pytest.mark.parametrize("pace", ["runner=default", "runner=serial"])
def test_a_poisoned_request_is_lost_after_the_usual_retries_even_if_it_is_the_last(lab, server, clock, pace):
    server.respond = lambda body: DOWN if body["messages"][0]["content"] == "0: B" else seeded_reply(body)
    lab.study(CONVERSES.replace("replicates=2", "attempts=1"))
    result = lab.run(*server.overrides, pace, expect=1)
    assert "Lost b-r0 (attempt 1 of 1)" in result.err and "Waiting" not in result.err
    assert [body["messages"][0]["content"] for body in server.requests].count("0: B") == 5
    assert len(server.requests) <= 3 + 5 + 1 and clock.now < 40


def test_a_poisoned_request_that_meets_an_outage_is_lost_once_that_is_over(lab, server, clock):
    def respond(body):
        return DOWN if clock.now < 120 or body["messages"][0]["content"] == "0: A" else seeded_reply(body)

    server.respond = respond
    lab.study(CONVERSES.replace("replicates=2", "attempts=1"))
    result = lab.run(*server.overrides, "runner=serial", expect=1)
    assert [(arm["analysed"], arm["lost"]) for arm in result.json["arms"].values()] == [(0, 1), (1, 0)]
    assert 120 < clock.now < 180


def test_an_outage_that_does_not_end_stops_the_run_and_costs_no_attempt(lab, server, clock):
    server.respond = lambda body: Raw(503, "down", {"Retry-After": "60"})
    lab.study(CONVERSES)
    result = lab.run(*server.overrides, "runner=serial", expect=1)
    assert "No call has been answered for 30 minutes" in result.err
    assert 1800 < clock.now < 2200 and not lab.journal("a-r0", "lost")
    server.respond = seeded_reply
    lab.run(*server.overrides)


def test_a_fall_back_answers_after_the_usual_retries(lab, server, clock):
    server.respond = lambda body: DOWN if body["model"] == "x" else seeded_reply(body)
    lab.study(CONVERSES)
    spare = json.dumps([{"model": "openai/spare", "api_base": server.url}])
    result = lab.run(*server.overrides, f"actor.fallbacks={spare}", "strict_provider=off", "runner=serial")
    assert "Waiting" not in result.err and clock.now < 40


def test_an_address_that_has_answered_any_role_or_process_is_waited_for_when_it_refuses(clock, tmp_path):
    def fault_of(model, retries=0):
        with closing(gateway.Gateway(timeout=5, retries=retries)) as worker:
            worker.responded.folder = tmp_path
            worker.open(settings := ModelSettings(model=model, api_base=server.url))
            try:
                worker.complete(Request(settings, [{"role": "user", "content": "Hi"}], seed=1))
            except CallError as error:
                return error.fault

    with closing(ModelServer()) as server:
        assert fault_of("openai/actor") is None
    assert fault_of("openai/judge") is Fault.UNREACHABLE
    with pytest.raises(RunError, match=r"for 30 minutes.*cannot connect"):
        fault_of("openai/judge", retries=None)


def test_a_workflow_run_says_that_it_is_waiting(lab, server, clock, monkeypatch):
    crew = Crew(lab, server, monkeypatch)
    crew.save(reviewed(cap(2)))
    usual = server.respond
    server.respond = lambda body: DOWN if clock.now < 660 else usual(body)
    result = crew.again()
    assert "Waiting for openai/x" in result.err and result.status == 0


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_the_wait_is_told_of_while_it_lasts_and_a_signal_ends_it(lab, server, backend):
    server.respond = lambda body: Raw(429, "busy", {"Retry-After": "0" if len(server.requests) < 5 else "60"})
    lab.study(CONVERSES)
    with lab.spawn("run", "trial", *server.overrides, "runner=serial", f"runner.backend={backend}") as process:
        wait_until(lambda: (line := process.stderr.readline()).startswith("Waiting for") or not line)
        process.terminate()
        assert "Interrupted" in process.communicate(timeout=30)[1]
    assert len(server.requests) == 5 and not lab.journal("a-r0", "lost")
