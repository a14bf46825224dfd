"""MLflow is a view of the journal: complete, rebuildable, and unable to harm a run."""

import csv
import json
import shlex
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import networkx as nx
import psutil
from filelock import FileLock
from mlflow import MlflowClient

from support.lab import ASKS_THREE_TIMES, wait_until
from support.server import free_port, seeded_reply

ACTIVE = "select run_uuid from runs where lifecycle_stage = 'active'"
ALIKE = ("a/b", "a:b", "a_b", "a@b", "a//b", "../pass@1", "a" * 250 + "1", "a" * 250 + "2")
ODD = {name: number for number, name in enumerate(ALIKE, 101)} | {"tiny": -(10**400)}


def count(store, table):
    with closing(sqlite3.connect(store / "mlflow.db")) as database:
        return database.execute(f"select count(*) from {table} where run_uuid in ({ACTIVE})").fetchone()[0]


def caught_up(lab, *words):
    result = lab.command("mlflow", *words)
    assert result.status == 0, result.out + result.err
    return result


def as_in_csv(cell):
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else "" if cell is None else str(cell)


def test_every_turn_graph_and_verdict_is_in_mlflow(lab):
    words = ["model=scripted", "replicates=2", "max_turns=5", "runner.mlflow=on", "store=caf\u00e9 100%"]
    result = lab.command("run", "demo", *words)
    assert result.status == 0, result.err
    report_line, *_, waiting_line, mlflow_line = result.out.splitlines()[-6:]
    assert "report.html" in report_line
    assert caught_up(lab, *shlex.split(waiting_line.partition("goalgraph mlflow")[2])).out.endswith(f"{mlflow_line}\n")
    client = MlflowClient(shlex.split(mlflow_line)[-1])
    runs = client.search_runs([client.get_experiment_by_name("demo").experiment_id])
    [parent] = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert parent.data.tags["H2.solved"] == "inconclusive (fisher: full, off)"
    assert parent.data.tags["simulated"] == "true"
    files = {each.path for each in client.list_artifacts(parent.info.run_id)}
    assert files == {"registration.json", "registration.md", "results.json", "report.html"}

    exported = lab.export("--turns", words[-1], study="demo")
    children = {run.data.tags["goalgraph.session_id"]: run for run in runs if run is not parent}
    assert set(children) == {row["session_id"] for row in exported}
    for session_id, run in children.items():
        rows = [row for row in exported if row["session_id"] == session_id]
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert run.data.params["graph_memory_mode"] == rows[0]["graph_memory_mode"]
        history = client.get_metric_history(run.info.run_id, "turn.input_tokens")
        assert run.data.metrics["input_tokens"] == sum(int(row["input_tokens"]) for row in rows)
        assert sorted((each.step, each.value) for each in history) == [
            (int(row["turn"]), int(row["input_tokens"])) for row in rows
        ]
        folder = Path(client.download_artifacts(run.info.run_id, ""))
        table = json.loads((folder / "turns.json").read_text())
        cells = [list(map(as_in_csv, row)) for row in table["data"]]
        assert [dict(zip(table["columns"], row, strict=True)) for row in cells] == rows
        assert rows[0]["keeper_move"] in (folder / "transcript.txt").read_text()
        assert nx.read_graphml(folder / "graph.graphml").number_of_edges() == int(rows[-1]["graph_edges"])


def test_mlflow_catches_up_without_duplicates_and_cannot_harm_a_run(lab):
    store = lab.path / "mlruns"
    odd_names = ASKS_THREE_TIMES.replace("draw=session.rng.random()", f"**{ODD}")
    odd_names = odd_names.replace('{"length"', '{"huge": 10**400, "length"')
    lab.study(odd_names.replace("    return", "    assert session.replicate == 0\n    return"))
    lab.run("runner=serial", expect=1)
    caught_up(lab)
    assert count(store, "runs") == 1 + 4
    lab.study(odd_names)
    lab.run()
    caught_up(lab)
    whole = [count(store, table) for table in ("runs", "metrics", "params")]
    assert whole[0] == 1 + 4
    [run] = MlflowClient(f"sqlite:///{store}/mlflow.db").search_runs(["1"], "tags.`goalgraph.session_id` = 'a-r0'")
    metrics = run.data.metrics
    assert [metrics[f"turn.{name}"] for name in ("a/b", "a:b", "a_b")] == [101, 102, 103]
    assert {value for name, value in metrics.items() if name.startswith("turn.")} >= set(range(101, 109))
    assert (metrics["huge"], metrics["turn.tiny"]) == (sys.float_info.max, -sys.float_info.max)

    shutil.rmtree(store / "artifacts")
    caught_up(lab)
    assert [count(store, table) for table in ("runs", "metrics", "params")] == whole
    assert len(list(store.glob("artifacts/**/turns.json"))) == 4
    with closing(sqlite3.connect(store / "mlflow.db")) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        assert "is locked" in lab.command("mlflow").out
    (store / "mlflow.db").write_text("not a database" * 100)
    failed = lab.command("mlflow")
    assert (failed.status, "or delete it" in failed.out) == (1, True)
    assert "MLflow is behind the journals" in lab.run("runner.mlflow=on").err


def test_a_run_ends_while_mlflow_is_held_up_and_the_copy_follows_by_itself(lab):
    store = lab.path / "mlruns"
    store.mkdir()
    lab.study(ASKS_THREE_TIMES)
    with FileLock(store / "mlflow.lock"), lab.spawn("run", "trial", "runner.mlflow=on") as run:
        assert "in the background" in run.communicate(timeout=120)[0]
        assert (run.returncode, (store / "mlflow.db").exists()) == (0, False)
    wait_until(lambda: list(store.glob("artifacts/**/report.html")))
    assert len(list(store.glob("artifacts/**/turns.json"))) == 4


def test_a_large_study_goes_in_bulk_and_a_copied_store_keeps_to_itself(lab):
    graphs = ASKS_THREE_TIMES.replace(
        "    return", '    session.attach("graph.txt", str(session.replicate))\n    return'
    )
    graphs = graphs.replace(
        "    hypotheses", '    tripwires=[Tripwire("length < 0", arm="b")], dead_after=2000,\n    hypotheses'
    )
    lab.study(graphs.replace("range(3)", "range(2)").replace("replicates=2", "replicates=1001"))
    lab.run("runner.max_calls=100", expect=1)
    caught_up(lab)
    old, store = lab.path / "mlruns", lab.path / "a copy"
    shutil.copytree(old, store)
    before = {path: path.read_bytes() for path in old.glob("artifacts/**/*.*")}
    means = lab.run("store=a copy", expect=3).json["means"]
    client = MlflowClient(shlex.split(caught_up(lab, "store=a copy").out.splitlines()[-1])[-1])
    assert {path: path.read_bytes() for path in old.glob("artifacts/**/*.*")} == before
    runs = {run.data.params.get("arm"): run for run in client.search_runs(["1"])}
    assert ({run.info.status for run in runs.values()}, count(store, "runs")) == ({"FAILED"}, 3)
    assert runs["b"].data.metrics["mean.length"] == means["length"]["b"]
    folder = Path(client.download_artifacts(runs["b"].info.run_id, ""))
    rows = [row for path in sorted(folder.glob("turns-*.csv")) for row in csv.DictReader(path.read_text().splitlines())]
    assert rows == [row for row in lab.export("--turns", "store=a copy") if row["arm"] == "b"]
    assert {row["tripped"] for row in rows} == {"length < 0"}
    with ZipFile(folder / "files-0002.zip") as files:
        assert files.read("b-r1000/graph.txt") == b"1000"


def test_a_session_that_is_damaged_later_loses_its_outcomes_and_keeps_its_note(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    client = MlflowClient(
        shlex.split(caught_up(lab).out.splitlines()[-1])[-1].replace("mlruns", str(lab.path / "mlruns"))
    )
    which = "tags.`goalgraph.session_id` = 'a-r0'"
    client.set_tag(client.search_runs(["1"], which)[0].info.run_id, "mlflow.note.content", "Odd.")
    path = lab.folder() / "sessions" / "a-r0.jsonl"
    path.write_bytes(path.read_bytes().replace(b'{"kind":"row"', b'#"kind":"row"', 1))
    assert "line 3 of the journal is damaged" in lab.command("export", "trial", "--transcript", "a-r0").out
    caught_up(lab)
    [run] = client.search_runs(["1"], which)
    assert (run.info.status, run.data.metrics, run.data.tags["mlflow.note.content"]) == ("FAILED", {}, "Odd.")


def test_rows_that_a_new_attempt_supersedes_are_taken_back(lab):
    lab.study("""
        def play(session):
            session.record(place=hash(session.folder) % 10**9)
            for turn in range(2):
                session.ask("actor", [{"role": "user", "content": str(session.folder)}])

        study = Study(subject=play, arms={"a": {}})
    """)
    lab.run("runner.max_calls=1", expect=1)
    client = MlflowClient(
        shlex.split(caught_up(lab).out.splitlines()[-1])[-1].replace("mlruns", str(lab.path / "mlruns"))
    )
    lab.run()
    caught_up(lab)
    [run] = client.search_runs(["1"], "tags.`goalgraph.session_id` = 'a-r0'")
    places = [each.value for each in client.get_metric_history(run.info.run_id, "turn.place")]
    assert places == [float(row["place"]) for row in lab.export("--turns")]


def test_a_store_that_is_moved_away_at_once_is_not_made_again(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("runner.mlflow=on")
    writers = [each for each in psutil.Process().children() if str(lab.path / "mlruns") in each.cmdline()]
    wait_until((lab.path / "mlruns" / "mlflow.lock").exists)
    (lab.path / "mlruns").rename("moved")
    wait_until(lambda: not writers[0].is_running())
    assert not (lab.path / "mlruns").exists()


def test_two_runs_share_a_new_store_and_a_database_deleted_midway_is_rebuilt(lab, server):
    store, release = lab.path / "mlruns", threading.Event()
    server.respond = lambda body: (body["model"] == "x" or release.wait(200)) and seeded_reply(body)
    lab.study(ASKS_THREE_TIMES)
    lab.study(ASKS_THREE_TIMES, "slow")
    words = [*server.overrides, "runner.mlflow=on"]
    with lab.spawn("run", "slow", *words[1:], "actor.model=openai/held") as slow:
        try:
            lab.run(*words)
            wait_until(lambda: list(store.glob("artifacts/trial/**/report.html")) and count(store, "runs") == 5 + 5)
            with FileLock(store / "mlflow.lock"):
                (store / "mlflow.db").unlink()
        finally:
            release.set()
        slow.communicate()
    wait_until(lambda: list(store.glob("artifacts/slow/**/report.html")))
    assert (slow.returncode, count(store, "runs")) == (0, 5)


def test_a_tracking_server_that_was_down_is_caught_up(lab, monkeypatch):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    assert lab.command("mlflow", f"runner.tracking_uri={address}").status == 1
    (lab.path / "elsewhere").mkdir()
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    serve = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    serve += ["--backend-store-uri", "sqlite:///server.db"]
    with psutil.Popen(serve, cwd="elsewhere", stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            assert any("Uvicorn running" in line for line in process.stderr)
            assert f"MLflow: {address}" in caught_up(lab, f"runner.tracking_uri={address}").out
            client = MlflowClient(address)
            runs = client.search_runs([client.get_experiment_by_name("trial").experiment_id])
            assert [run.info.status for run in runs] == ["FINISHED"] * 5
        finally:
            for each in [*process.children(recursive=True), process]:
                each.kill()
    assert len(list(lab.path.glob("elsewhere/**/turns.json"))) == 4
    assert not (lab.path / "mlruns" / "mlflow.db").exists()
