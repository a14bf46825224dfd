"""gguf/PATH. The real server is tried when llama-server is on the PATH and GOALGRAPH_TEST_GGUF names a chat model."""

import os
import sys

import psutil
import pytest

from support.lab import CONVERSES, REPO, wait_until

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

class Handler(BaseHTTPRequestHandler):
    def do_GET(self, body=b""):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert self.headers["Authorization"] == "Bearer " + os.environ["LLAMA_API_KEY"]
        Path("server.pid").write_text(str(os.getpid()))
        time.sleep(100 * ("hangs" in option["--model"]))
        self.do_GET(json.dumps(completion(f"{{option['--host']}} {{asked.get('repeat_penalty')}}").body).encode())

ThreadingHTTPServer((option["--host"], int(option["--port"])), Handler).serve_forever()
"""


@pytest.fixture
def stand_in(lab, monkeypatch):
    lab.write("bin/llama-server", STAND_IN).chmod(0o755)
    monkeypatch.setenv("PATH", str(lab.path / "bin"))
    lab.study(CONVERSES)
    for name in ("my model", "broken", "hangs"):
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
    ],
)
def test_what_cannot_be_served_is_refused_before_the_plan_is_frozen(lab, stand_in, words, phrase):
    assert phrase in lab.run(*words, expect=2).err
    assert not lab.folder().exists()


def test_without_llama_cpp_it_says_how_to_install_it(lab, stand_in):
    (lab.path / "bin" / "llama-server").unlink()
    assert "conda install -c conda-forge llama.cpp" in lab.run("actor.model=gguf/my model.gguf", expect=2).err


@pytest.mark.skipif("GOALGRAPH_TEST_GGUF" not in os.environ, reason="GOALGRAPH_TEST_GGUF names no model")
def test_the_real_server_answers_within_a_schema(lab):
    model = f"actor.model=gguf/{os.environ['GOALGRAPH_TEST_GGUF']}"
    lab.study("""
        def play(session):
            schema = {"type": "object", "properties": {"n": {"enum": [3, 4]}}, "required": ["n"]}
            return session.ask("actor", [{"role": "user", "content": "2 + 2?"}], schema=schema).data

        study = Study(subject=play, arms={"a": {}}, replicates=2)
    """)
    lab.run(model, "actor.use_gpu=off", "actor.top_k=5", "actor.max_tokens=50")
    assert {row["n"] for row in lab.export()} <= {"3", "4"}
