"""httpx's shared pool can hang a call at high concurrency, so litellm's calls must never share one."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import httpcore
import pytest

from goalgraph.models.calls import Request
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import ModelSettings
from support.server import Raw, completion

AT_ONCE = 6
ANTHROPIC = {
    **{"id": "m", "type": "message", "role": "assistant", "model": "x", "stop_reason": "end_turn"},
    **{"content": [{"type": "text", "text": "Hi"}], "usage": {"input_tokens": 1, "output_tokens": 1}},
}


@pytest.mark.parametrize(
    ("model", "answer"), [("openai/x", completion("Hi")), ("anthropic/claude-sonnet-4-5", Raw(200, ANTHROPIC))]
)
def test_calls_in_flight_each_have_a_pool_of_their_own_which_later_calls_reuse(server, monkeypatch, model, answer):
    pools, all_in_flight, handle = [], Barrier(AT_ONCE, timeout=60), httpcore.ConnectionPool.handle_request

    def note_pool(pool, request):
        pools.append(pool)
        return handle(pool, request)

    def once_all_have_asked(body):
        all_in_flight.wait()
        return answer

    monkeypatch.setattr(httpcore.ConnectionPool, "handle_request", note_pool)
    monkeypatch.setenv("TEST_KEY", "sk-test-0123456789")
    server.respond = once_all_have_asked
    settings = ModelSettings(model=model, api_base=server.url, api_key_env="TEST_KEY", client="litellm")
    requests = [Request(settings, [{"role": "user", "content": "Hello"}], seed) for seed in range(AT_ONCE)]
    with closing(Gateway(timeout=90, retries=0)) as gateway, ThreadPoolExecutor(AT_ONCE) as pool:
        gateway.open(settings)
        for _ in range(2):
            assert [reply.text for reply in pool.map(gateway.complete, requests)] == ["Hi"] * AT_ONCE
    assert len(set(pools[:AT_ONCE])) == AT_ONCE
    assert set(pools[AT_ONCE:]) == set(pools[:AT_ONCE])
