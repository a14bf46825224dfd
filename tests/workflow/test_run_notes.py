"""A run's notes, in grooph's format, and what a reader of its folder is given."""

import json
import shutil

import pytest

from goalgraph.errors import RunError
from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.engine.run_folder import stored_runs
from goalgraph.workflow.rules.validation import validate
from support.crew import DONE, Crew, agent, cap, critic, document, edge, gate, loop, reviewed
from support.lab import REPO


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


def test_the_notes_are_groophs_and_the_path_is_what_work_went_along(crew):
    edges = [edge("builder", "critic", retry={"max": 1}), edge("critic", "builder", "fail")]
    edges += [edge("critic", "gate", "pass"), edge("gate", "done", approval=True)]
    flow = document([agent("builder"), critic(), gate(), DONE], edges, loop("builder critic", "critic-builder", cap(3)))
    crew.run(flow, critic=["nonsense", "fail", "pass"])
    [folder] = stored_runs(crew.lab.path / "mlruns")
    waiting = folder.read()
    assert (waiting.status, waiting.question.at, waiting.notes[-1]["outcome"]) == ("waiting", "gate", "halt")
    crew.again("--answer", "approve")
    crew.again("--answer", "approve")
    run = folder.read()
    assert (run.status, run.question, run.notes[: len(waiting.notes)]) == ("success", None, waiting.notes)
    assert run.path == ["builder-critic", "critic-builder", "builder-critic", "critic-gate", "gate-done"]
    assert [note["id"] for note in run.notes[:2]] == ["n-0001", "n-0002"]
    assert run.notes[0]["started"] == run.notes[1]["started"]
    assert [(note["at"], note["outcome"]) for note in run.notes[-6:]] == [
        ("node:gate", "halt"),
        ("node:gate", "pass"),
        ("edge:gate-done", "halt"),
        ("edge:gate-done", "pass"),
        ("graph", "ending"),
        ("graph", "pass"),
    ]
    assert validate(from_json(flow | {"notes": run.notes})) == validate(from_json(flow))


def test_a_released_run_is_read_as_it_is_and_a_bad_line_is_counted(lab):
    shutil.copytree(REPO / "tests/samples/workflow_run_1", lab.path, dirs_exist_ok=True)
    [folder] = stored_runs(lab.path / "mlruns")
    mistyped = json.dumps({"id": "n-0008", "run": "main", "at": "graph", "gaps": 4})
    folder.notes.write_text(folder.notes.read_text() + mistyped + '\n[]\n{"id"\n{"half a li')
    run = folder.read()
    assert (run.status, run.document.id, run.path, len(run.notes), run.malformed) == ("waiting", "note", None, 7, 3)
    (folder.path / "graph.grooph.json").write_text("{")
    with pytest.raises(RunError, match=r"graph\.grooph\.json is damaged"):
        folder.read()


def test_a_session_that_meets_a_limit_keeps_its_notes_and_a_document_may_be_given_as_text(crew, lab, server):
    arms = {"only": {"workflow": json.dumps(reviewed(cap(2))), "limits.calls": 1}}
    lab.study(f"from goalgraph.workflow import play_workflow\nstudy = Study(subject=play_workflow, arms={arms})")
    lab.command("run", "trial", *server.overrides, "runner=serial")
    [notes] = [each for each in lab.journal("only-r0", "attachment") if each["name"] == "notes.jsonl"]
    assert "node:builder" in str(notes) and "it met one of its limits" in str(notes)
