"""The ways in which an agent behind an endpoint could be scored for something other than its answers."""

import time

from support.server import seeded_reply

AGENT = """
import json, os, threading, time, urllib.request

def call(model, text="Hi", path="/chat/completions", timeout=30):
    body = json.dumps({"model": model.name, "messages": [{"role": "user", "content": text}]}).encode()
    request = urllib.request.Request(model.base_url + path, body, {"Authorization": f"Bearer {model.api_key}"})
    try:
        return json.load(urllib.request.urlopen(request, timeout=timeout))["choices"][0]["message"]["content"]
    except OSError:
        return ""

shared, both = {}, threading.Barrier(2, timeout=30)

def play(session):
    with session.endpoint(%s) as model:
        %s
    return {"answered": bool(answer)}

study = Study(subject=play, arms={"a": {}}, attempts=1)
"""


def test_a_client_that_sessions_share_stops_the_run(lab, server):
    lab.study(
        AGENT
        % ("", 'shared["model"] = model; both.wait(); time.sleep(0.1); answer = call(shared["model"]); time.sleep(0.3)')
    )
    assert "called the endpoint of" in lab.run(*server.overrides, "replicates=2", expect=1).err
    assert len(server.requests) <= 1


def test_a_key_that_the_agent_reads_from_the_environment_goes_no_further(lab, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary-0123456789")
    lab.study(AGENT % ("", 'answer = call(model, "env: " + os.environ["OPENAI_API_KEY"])'))
    lab.run(*server.overrides)
    stored = "".join(path.read_text() for path in (lab.path / "mlruns").rglob("*") if path.is_file())
    assert "env: [redacted]" in stored and "canary" not in stored + str(server.requests)


def test_a_request_that_no_model_could_get_is_no_wrong_answer(lab, server):
    lab.study(AGENT % ("", "call(model); answer = call(model, path=session.config.path)"))
    lab.write("conf/config.yaml", "path: /embeddings\nrunner:\n  mlflow: false\n")
    assert "no POST /v1/embeddings" in lab.run(*server.overrides, expect=1).err
    lab.run(*server.overrides, "path=/telemetry", "store=other")


def test_nor_is_the_time_out_of_a_client_that_states_none(lab, server):
    server.respond = lambda body: (time.sleep(0.6), seeded_reply(body))[1]
    lab.study(AGENT % ("", "answer = call(model, timeout=0.2)"))
    assert "client timed out" in lab.run(*server.overrides, expect=1).err


def test_a_role_that_nobody_calls_went_elsewhere(lab, server):
    lab.study(AGENT % ('"actor", "judge"', "answer = call(model)"))
    assert "no session called judge" in lab.run(*server.overrides, expect=3).out


def test_a_session_with_no_time_for_its_first_call_is_lost(lab, server):
    lab.study(AGENT % ("", "time.sleep(0.3); answer = call(model)"))
    assert "before its first call" in lab.run(*server.overrides, "limits.seconds=0.2", expect=1).err


def test_a_fault_in_the_scoring_is_a_crash_even_after_a_limit(lab, server):
    lab.study(AGENT % ("", "call(model); call(model)"))
    assert "NameError" in lab.run(*server.overrides, "limits.calls=1", expect=1).err


def test_time_still_runs_out_for_an_agent_that_has_met_another_limit(lab, server):
    waits = 'answer = call(model); call(model); await __import__("asyncio").sleep(9); answer = ""'
    lab.study((AGENT % ("", waits)).replace("def play", "async def play"))
    lab.run(*server.overrides, "limits.calls=1", "limits.seconds=2")
    assert [(row["answered"].lower(), row["limit"]) for row in lab.export()] == [("true", "calls")]
