"""No key reaches a file or the screen, and nothing is contacted but the model's server."""

import os
import sys
from urllib.parse import urlsplit

from support.lab import wait_until
from support.server import Raw, seeded_reply

CANARY = "sk-canary-0123456789abcdef"
# Runs first in every Python process of the run. It notes each look-up and connection, and lets none leave loopback.
WATCH = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        place = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments[:2]
        with open(LOG, "a") as log:
            print(*place[:2], file=log)
        if place[0] != "127.0.0.1":
            raise OSError("not in this test")

sys.addaudithook(watch)
"""


def test_a_whole_run_contacts_only_its_model_server_and_an_echoed_key_is_written_nowhere(lab, server):
    """With litellm, the embedding model and MLflow all loaded, and none of their switches set beforehand."""
    from goalgraph.models.embeddings import Embedder

    Embedder().nearest("a", ["b"], 1)  # its one download is allowed
    log = lab.path / "connections.txt"
    lab.write("watch/sitecustomize.py", WATCH.replace("LOG", repr(str(log))))
    ours = ("LITELLM_", "MLFLOW_", "HF_HUB_DISABLE_TELEMETRY", "PYTEST_", "CI")  # MLflow keeps quiet under test or CI
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"PYTHONPATH": os.pathsep.join([str(lab.path / "watch"), *sys.path]), "OPENAI_API_KEY": CANARY}
    refusal = Raw(401, {"error": {"message": f"Bad key {CANARY} at {server.url}?key={CANARY}"}})
    server.respond = lambda body: refusal if len(server.requests) > 5 else seeded_reply(body)
    lab.study("""
        def play(session):
            said = session.ask("actor", [{"role": "user", "content": "Hello"}]).text
            return {"similarity": session.nearest(said, ["a boat"])[0].similarity}

        study = Study(subject=play, arms={"a": {}}, replicates=8)
    """)
    words = [*server.overrides, "actor.client=litellm", "runner.mlflow=on", "runner.concurrency=1"]
    words.append("actor.api_key_env=OPENAI_API_KEY")
    with lab.spawn("run", "trial", *words, env=environment) as process:
        printed = "".join(process.communicate())
    assert process.returncode == 1 and "Bad key [redacted]" in printed
    wait_until(lambda: list(lab.path.glob("mlruns/artifacts/**/registration.md")))
    assert set(log.read_text().splitlines()) == {f"127.0.0.1 {urlsplit(server.url).port}"}
    files = [path for path in (lab.path / "mlruns").rglob("*") if path.is_file()]
    assert {"mlflow.db", "report.html", "transcript.txt"} <= {path.name for path in files}
    assert CANARY not in printed
    assert [path for path in files if CANARY.encode() in path.read_bytes()] == []


def test_a_key_with_a_second_line_is_refused_without_being_shown(lab, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{CANARY}\nmade on Tuesday")
    result = lab.run(*server.overrides, "actor.api_key_env=OPENAI_API_KEY", study="demo", expect=2)
    assert "OPENAI_API_KEY holds a line break" in result.err and CANARY not in result.err
