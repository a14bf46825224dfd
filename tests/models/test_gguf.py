"""gguf/PATH. The real server is tried when llama-server is on the PATH and GOALGRAPH_TEST_GGUF names a ChatML model."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest

from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.local.gguf import LlamaServer
from goalgraph.models.settings import ModelSettings
from support.lab import CONVERSES, REPO, wait_until

MODEL = os.environ.get("GOALGRAPH_TEST_GGUF")
needs_a_model = pytest.mark.skipif(not MODEL, reason="GOALGRAPH_TEST_GGUF names no model")
# It gives any ChatML model, such as SmolLM2-135M-Instruct, tools and thinking.
TEMPLATE = Path(__file__).with_name("tools_and_thinking.jinja")
STAND_IN = f"""#!{sys.executable}
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
sys.path.append({str(REPO / "tests")!r})
from support.server import completion

option = dict(zip(sys.argv[1:], sys.argv[2:]))
if "--list-devices" in sys.argv:
    sys.exit(print("Available devices:\\n  BLAS: MKL (0 MiB, 0 MiB free)"))
if "broken" in option["--model"]:
    sys.exit("error loading model: tensor data is not within the file bounds")
thinks = "thinks" in option["--model"]

class Handler(BaseHTTPRequestHandler):
    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        template = "{{{{ enable_thinking }}}}" if thinks else ""
        self.answer(dict(chat_template=template, modalities=dict(vision=False)))

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert self.headers["Authorization"] == "Bearer " + os.environ["LLAMA_API_KEY"]
        is_on = thinks and asked.get("chat_template_kwargs") != dict(enable_thinking=False)
        if self.path == "/apply-template":
            return self.answer(dict(prompt="<think>" * is_on))
        if self.path == "/tokenize":
            return self.answer(dict(tokens=asked["content"].split()))
        Path("asked.json").write_text(json.dumps(asked))
        Path("server.pid").write_text(str(os.getpid()))
        time.sleep(100 * ("hangs" in option["--model"]))
        pieces = ["<think>", "So. ", "Hm", "</think>"] * is_on + [option["--host"], f" {{asked.get('repeat_penalty')}}"]
        body = completion("".join(pieces)).body
        if asked.get("logprobs"):
            scored = [dict(token=each, bytes=list(each.encode()), top_logprobs=[{{}}]) for each in pieces]
            body["choices"][0]["logprobs"] = dict(content=scored)
        self.answer(body)

ThreadingHTTPServer((option["--host"], int(option["--port"])), Handler).serve_forever()
"""


@pytest.fixture
def stand_in(lab, monkeypatch):
    lab.write("bin/llama-server", STAND_IN).chmod(0o755)
    monkeypatch.setenv("PATH", str(lab.path / "bin"))
    lab.study(CONVERSES)
    for name in ("my model", "broken", "hangs", "thinks"):
        lab.write(f"{name}.gguf", "GGUF...")


def server_pid(lab):
    path = lab.path / "server.pid"
    return path.exists() and int(path.read_text() or 0)


def test_the_server_runs_on_loopback_for_as_long_as_the_run(lab, stand_in):
    lab.run("actor.model=gguf/my model.gguf", "actor.repetition_penalty=1.2")
    row = lab.export("--turns")[0]
    assert (row["answer"], row["cost"]) == ("127.0.0.1 1.2", "0.0")
    assert row["answered_by"].startswith("my model.gguf@")
    assert not psutil.pid_exists(server_pid(lab))


def test_a_killed_run_leaves_no_server_behind(lab, stand_in):
    with lab.spawn("run", "trial", "actor.model=gguf/hangs.gguf", "runner=serial") as process:
        wait_until(lambda: server_pid(lab))
        process.kill()
    wait_until(lambda: not psutil.pid_exists(server_pid(lab)), 20)


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["actor.model=gguf/absent.gguf"], "Cannot read"),
        (["actor.model=gguf/conf/config.yaml"], "is not a GGUF file"),
        (["actor.model=gguf/broken.gguf"], "not within the file bounds"),
        (["actor.model=gguf/my model.gguf", "actor.use_gpu=on"], "finds no GPU"),
        (["actor.model=gguf/my model.gguf", "actor.reasoning_effort=low"], "has no thinking"),
        (["actor.model=gguf/thinks.gguf", "actor.reasoning_effort=low"], "Set one of none, medium"),
        (["actor.model=gguf/thinks.gguf", "actor.api=responses"], "leave api out"),
    ],
)
def test_what_cannot_be_served_is_refused_before_the_plan_is_frozen(lab, stand_in, words, phrase):
    assert phrase in lab.run(*words, expect=2).err
    assert not lab.folder().exists()


def test_without_llama_cpp_it_says_how_to_install_it(lab, stand_in):
    (lab.path / "bin" / "llama-server").unlink()
    assert "conda install -c conda-forge llama.cpp" in lab.run("actor.model=gguf/my model.gguf", expect=2).err


def test_what_the_server_would_misread_is_put_in_its_own_terms(lab, stand_in):
    lab.study("""
        def play(session):
            hello, tools = [{"role": "user", "content": "Hi"}], [
                {"type": "function", "function": {"name": name}} for name in ("look", "leave")
            ]
            thought = session.ask("actor", hello, stop=" ", logprobs=True)
            assert (thought.reasoning, thought.reasoning_tokens, thought.text) == ("So. Hm", 2, "127.0.0.1")
            assert [(each["token"], each["top_logprobs"]) for each in thought.logprobs] == [("127.0.0.1", [])]
            session.ask("actor", hello, tools=tools, tool_choice="leave", reasoning_effort="none", stop=" ")
            return {}

        study = Study(subject=play, arms={"a": {}}, replicates=1)
    """)
    assert "actor.max_tokens=null" in lab.run("actor.model=gguf/thinks.gguf").err
    asked = json.loads((lab.path / "asked.json").read_text())
    assert ([tool["function"]["name"] for tool in asked["tools"]], asked["tool_choice"]) == (["leave"], "required")
    assert asked["chat_template_kwargs"] == {"enable_thinking": False}
    assert not asked.keys() & {"stop", "reasoning_effort"}


def test_an_image_or_a_file_that_the_model_cannot_read_stops_the_run(stand_in):
    settings = ModelSettings(model="gguf/my model.gguf")
    with closing(LlamaServer(settings, timeout=20)) as server:
        for kind, phrase in (("image_url", "reads no images"), ("file", "reads no files")):
            with pytest.raises(CallError, match=phrase) as caught:
                server.complete(Request(settings, [{"role": "user", "content": [{"type": kind}]}], seed=0))
            assert caught.value.fault is Fault.FATAL


@needs_a_model
def test_the_real_server_answers_within_a_schema(lab):
    model = f"actor.model=gguf/{MODEL}"
    lab.study("""
        def play(session):
            schema = {"type": "object", "properties": {"n": {"enum": [3, 4]}}, "required": ["n"]}
            return session.ask("actor", [{"role": "user", "content": "2 + 2?"}], schema=schema).data

        study = Study(subject=play, arms={"a": {}}, replicates=2)
    """)
    lab.run(model, "actor.use_gpu=off", "actor.top_k=5", "actor.max_tokens=50", "actor.reasoning_effort=none")
    assert {row["n"] for row in lab.export()} <= {"3", "4"}


TOOL_LOOP = """
    CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
    CITY["additionalProperties"] = False
    TOOLS = [{"type": "function", "function": {"name": name, "parameters": CITY}} for name in ("weather", "time")]

    def play(session):
        messages = [{"role": "user", "content": "Call the weather tool for Oslo."}]
        called = session.ask("actor", messages, tools=TOOLS, tool_choice="required", **%r)
        messages.append(called.message)
        for call in called.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": f"Rain in {call.arguments['city']}."})
        session.ask("actor", messages, max_tokens=40, **%r)
        return {}

    study = Study(subject=play, arms={"a": {}}, replicates=1)
"""
UNTHINKING = {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}
BRIEF = {"thinking_budget": 6, "logprobs": True, "top_logprobs": 2, "schema": {"enum": ["Rain in Oslo"]}}


@pytest.fixture(scope="module")
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "--model", MODEL, "--port", str(port), "--host", "127.0.0.1", "--jinja", "--offline"]

    def is_loaded():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    with subprocess.Popen([*command, "--chat-template-file", TEMPLATE], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_loaded)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@needs_a_model
@pytest.mark.parametrize(
    ("words", "to_call", "to_answer"),
    [
        (f"actor.model=gguf/{MODEL}", {"reasoning_effort": "none"}, BRIEF | {"stop": "Oslo"}),
        ("actor.model=openai/smol", UNTHINKING, BRIEF),
        ("actor.model=openai/smol actor.api=responses", UNTHINKING, UNTHINKING),
        ("actor.model=anthropic/smol", UNTHINKING, UNTHINKING | {"stop": " "}),
    ],
    ids=["gguf", "chat", "responses", "messages"],
)
def test_a_tool_loop_runs_against_the_real_server(lab, monkeypatch, request, words, to_call, to_answer):
    monkeypatch.setenv("LLAMA_ARG_CHAT_TEMPLATE_FILE", str(TEMPLATE))
    lab.study(TOOL_LOOP % (to_call, to_answer))
    own = [words] if "gguf/" in words else [*words.split(), f"actor.api_base={request.getfixturevalue('address')}"]
    lab.run(*own, "actor.temperature=0", "actor.max_tokens=120", "actor.parallel_tool_calls=off")
    (journal,) = (lab.folder() / "sessions").glob("*.jsonl")
    called, answered = (entry["reply"] for entry in lab.journal(journal.stem, "call"))
    assert [(call["name"], call["arguments"]) for call in called["tool_calls"]] == [("weather", {"city": "Oslo"})]
    assert called["finish_reason"] == "tool_calls"
    assert answered["text"]
    assert not answered["tokens_estimated"]
    if "stop" in to_answer:
        assert (answered["finish_reason"], to_answer["stop"] in answered["text"]) == ("stop", False)
    if "thinking_budget" in to_answer:
        assert 0 < len(answered["reasoning"].split()) <= 6
        assert answered["text"] in "".join(each["token"] for each in answered["logprobs"])
        assert {len(each["top_logprobs"]) for each in answered["logprobs"]} == {2}
