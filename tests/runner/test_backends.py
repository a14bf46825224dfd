"""Threads, processes and Dask play the same sessions, a user's own subject included."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from support.lab import wait_until
from support.server import free_port, seeded_reply

STUDY = """
import os
from pathlib import Path

from wording import ask

def play(session):
    said = session.config.prompt + (session.inherit("last.txt") or b"").decode()
    Path("workers", str(os.getpid())).touch()
    print("a stray print")
    for turn in range(4):
        said = session.ask("actor", ask(turn, said)).text
        session.record(answer=said, draw=session.rng.random())
    session.attach("last.txt", said)
    return {"length": len(said)}

study = Study(
    subject=play, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}, replicates=3, items=range(2), chain=True
)
"""
CALLS = 48


@pytest.fixture
def words(lab, server):
    """The overrides of a study that has been played in threads, into the store `threads`."""
    lab.study(STUDY)
    lab.write("studies/wording.py", 'def ask(turn, said):\n    return [{"role": "user", "content": f"{turn}: {said}"}]')
    sys.modules.pop("wording", None)
    (lab.path / "workers").mkdir()
    lab.run(*server.overrides, "store=threads")
    (lab.path / "workers" / str(os.getpid())).unlink()
    server.requests.clear()
    return server.overrides


def workers_of(lab):
    return [int(path.name) for path in (lab.path / "workers").iterdir()]


@contextmanager
def held_after(server, count):
    """Requests past `count` get no answer until the block ends."""
    release = threading.Event()

    def respond(body):
        if len(server.requests) > count:
            release.wait(120)
        return seeded_reply(body)

    server.respond = respond
    try:
        yield
    finally:
        release.set()


def end_of(process):
    out, error = process.communicate(timeout=200)
    assert process.returncode == 0, error
    assert json.loads(out)["status"] == "complete"
    return error


def assert_as_in_threads(lab):
    assert lab.export("--turns") == lab.export("--turns", "store=threads")
    assert lab.command("verify", "trial").status == 0
    assert not (lab.folder() / "workers").exists()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Starts workers for a real `dask scheduler`, in a folder that has nothing to do with any study."""
    home, port = tmp_path_factory.mktemp("cluster"), free_port()
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*words, before=()):
            command = [*before, sys.executable, "-m", "dask", *words, *local]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            assert any("Scheduler at" in line or "Registered to" in line for line in process.stderr)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            return process

        def add_worker(before=()):
            return start("worker", add_worker.address, "--no-nanny", "--nthreads", "2", before=before)

        add_worker.address = f"tcp://127.0.0.1:{port}"
        add_worker.scheduler = start("scheduler", "--port", str(port))
        add_worker.first = add_worker()
        yield add_worker


def test_processes_give_equal_rows_though_one_is_killed_and_the_run_is_killed(lab, server, words):
    command = ["run", "trial", "--json", *words, "runner.backend=processes", "runner.concurrency=2"]
    with held_after(server, 6), lab.spawn(*command) as process:
        wait_until(lambda: len(server.requests) == 8)
        orphans = [psutil.Process(pid) for pid in workers_of(lab)]
        process.kill()
        wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in orphans))
    assert len(orphans) == 2
    with held_after(server, 20):
        process = lab.spawn(*command)
        wait_until(lambda: len(server.requests) == 22)
        os.kill(max(set(workers_of(lab)) - {process.pid, *(each.pid for each in orphans)}), signal.SIGKILL)
    assert "A worker died" in end_of(process)
    assert CALLS + 2 < len(server.requests) <= CALLS + 4
    assert_as_in_threads(lab)


def test_a_local_dask_cluster_shares_one_cap_and_stops_on_ctrl_c(lab, server, words):
    command = ["run", "trial", "--json", *words, "runner.backend=dask", "runner.concurrency=3"]
    with lab.spawn(*command, "runner.max_calls=10") as process:
        assert "Stopped at the cap" in process.communicate()[1]
    assert 8 <= len(server.requests) <= 10
    server.requests.clear()
    with held_after(server, 3):
        process = lab.spawn(*command, start_new_session=True)
        wait_until(lambda: len(server.requests) == 6)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal sends it
        assert any("Stopping" in line for line in process.stderr)
    error = process.communicate(timeout=100)[1]
    assert (process.returncode, "Interrupted" in error, "Traceback" in error) == (1, True, False)
    assert {body["seed"] for body in server.requests} <= lab.journalled_seeds()
    lab.run(*words)
    assert_as_in_threads(lab)


def test_a_scheduler_with_two_workers_gives_equal_rows_though_one_is_killed(lab, server, words, cluster):
    second = cluster()
    with held_after(server, 10):
        process = lab.spawn(
            "run", "trial", "--json", *words, "runner.backend=dask", f"runner.address={cluster.address}"
        )
        wait_until(lambda: len(server.requests) == 14)
        assert sorted(workers_of(lab)) == sorted([cluster.first.pid, second.pid])
        second.kill()
    end_of(process)
    assert len(server.requests) == CALLS + 2
    assert_as_in_threads(lab)


def test_a_worker_that_lives_on_stops_with_its_run_and_plays_the_next_with_fresh_code(lab, server, words, cluster):
    on_cluster = [*words, "runner.backend=dask", f"runner.address={cluster.address}"]
    with held_after(server, 2), lab.spawn("run", "trial", *on_cluster) as process:
        wait_until(lambda: len(server.requests) == 4)
        process.kill()
        wait_until(lambda: not list(lab.folder().glob("workers/*.json")))
        resumed = lab.spawn("run", "trial", "--json", *words)
        assert any("Waiting for a worker" in line for line in resumed.stderr)
    end_of(resumed)
    assert len(server.requests) == CALLS
    assert_as_in_threads(lab)
    lab.write(
        "studies/wording.py", 'def ask(turn, said):\n    return [{"role": "user", "content": f"Reworded {said[0]}"}]'
    )
    end_of(lab.spawn("run", "trial", "--json", "--name", "again", *on_cluster))
    assert server.requests[-1]["messages"][0]["content"].startswith("Reworded")


def test_a_worker_that_cannot_see_the_store_is_refused_at_the_start(lab, server, words, cluster):
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', lab.path]
    if not shutil.which("unshare") or subprocess.run([*hide, "true"], check=False).returncode:
        pytest.skip("it takes a mount namespace to hide a folder from one process")
    blind = cluster(before=hide)
    result = lab.run(*words, "runner.backend=dask", f"runner.address={cluster.address}", expect=2)
    blind.kill()
    assert "cannot see the store" in result.err
    assert not server.requests


def test_a_scheduler_that_dies_stops_the_run_in_words(lab, server, words, cluster):
    """The last to use the cluster."""
    with held_after(server, 2):
        process = lab.spawn("run", "trial", *words, "runner.backend=dask", f"runner.address={cluster.address}")
        wait_until(lambda: len(server.requests) == 4)
        cluster.scheduler.kill()
    error = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "The connection to the workers was lost" in error
    lab.run(*words)
    assert_as_in_threads(lab)


def test_an_address_needs_the_dask_back_end(lab):
    assert "needs runner.backend=dask" in lab.run("runner.address=tcp://127.0.0.1:1", study="demo", expect=2).err
