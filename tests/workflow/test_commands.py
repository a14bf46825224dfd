"""`goalgraph workflow`: grooph's output and exit statuses, and care for users' files."""

import json
import os
import subprocess
import sys

import pytest

from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import from_json, read_document
from support.documents import DONE, agent, edge, graph

UNTIDY = graph(DONE | {"name": "Fini, déjà"}, edges=[edge("done", "ghost")])


@pytest.fixture
def workflow(lab):
    def command(*words, document=None):
        if document is not None:
            lab.write("a.json", json.dumps(document))
        return lab.command("workflow", *words)

    return command


def test_errors_go_to_standard_error_and_warnings_to_standard_output(workflow):
    result = workflow("validate", "a.json", document=UNTIDY | {"x": 1, "y\x1b[2J\n": 1})
    assert result.status == 1
    assert result.err.splitlines() == [
        'error  E_DANGLING_REF  "done-ghost" names "ghost" in to, but no node has that id  [at: done-ghost]',
        "a.json: 1 error, 2 warnings",
    ]
    assert [line.partition(":")[0] for line in result.out.splitlines()] == [
        "warning  W_UNKNOWN_KEY  /x",
        r"warning  W_UNKNOWN_KEY  /y\x1b[2J\n",
    ]
    assert workflow("validate", "a.json", document=[]).err.startswith("error  E_SCHEMA  /: expected an object")
    assert "[at" not in workflow("validate", "a.json").err


def test_warnings_and_advice_do_not_fail_and_complete_does(workflow):
    clean = workflow("validate", "a.json", document=graph(DONE))
    assert (clean.status, clean.out, clean.err) == (0, "a.json: no issues\n", "")
    assert [workflow("validate", "a.json", flag).status for flag in ("--complete", "--for-export")] == [1, 1]
    advised = workflow("validate", "a.json", "--loops", document=graph(agent("a"), edges=[edge("a", "a")]))
    assert (advised.status, advised.err) == (0, "")
    assert advised.out.startswith("warning  E_CYCLE_NO_STOP") and advised.out.endswith("a.json: 0 errors, 3 warnings\n")


def test_json(workflow):
    result = workflow("validate", "./a.json", "--json", document=UNTIDY)
    message = result.json["issues"][0]["message"]
    issue = {"code": "E_DANGLING_REF", "severity": "error", "message": message, "at": ["done-ghost"]}
    assert result.out == json.dumps({"file": "./a.json", "ok": False, "issues": [issue]}, indent=2) + "\n"
    assert (result.status, result.err) == (1, "")


@pytest.mark.parametrize(
    "words", ["", "check", "validate", "validate a.json --all", "validate a.json b", "validate gone", "mermaid ."]
)
def test_bad_usage_and_a_missing_file_have_status_1(workflow, words):
    result = workflow(*words.split(), document=graph(DONE))
    assert (result.status, result.out, "Traceback" in result.err) == (1, "", False)


def test_an_unexpected_failure_has_status_2(workflow, monkeypatch):
    monkeypatch.setattr("goalgraph.cli.workflow.documents.canonical_text", None)
    assert workflow("canonicalize", "a.json", document=UNTIDY).status == 2


def test_canonicalize_prints_utf8_whatever_the_locale(lab):
    lab.write("a.json", json.dumps(UNTIDY))
    command = [sys.executable, "-m", "goalgraph", "workflow", "canonicalize", "a.json"]
    result = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert result.stdout == canonical_text(from_json(UNTIDY)).encode()


def test_write_keeps_a_link_and_the_permissions_and_refuses_only_a_fault_in_shape(workflow, lab):
    path = lab.write("real.json", json.dumps(UNTIDY))
    path.chmod(0o640)
    (lab.path / "link.json").symlink_to(path)
    assert workflow("canonicalize", "link.json", "--write").status == 0
    assert path.read_bytes() == canonical_text(from_json(UNTIDY)).encode()
    assert path.stat().st_mode & 0o777 == 0o640
    assert "unchanged" in workflow("canonicalize", "link.json", "--write").err
    assert workflow("canonicalize", "a.json", "--write", document={"id": 1}).status == 1
    assert (lab.path / "a.json").read_text() == '{"id": 1}'


def test_write_never_makes_a_file_too_large_to_read(workflow, lab):
    sprawling = graph(x=json.loads("[" * 60 + "0," * 45_000 + "0" + "]" * 60))
    assert "too many to read again" in workflow("canonicalize", "a.json", "--write", document=sprawling).err
    assert (lab.path / "a.json").read_text() == json.dumps(sprawling)


def test_a_full_disk_leaves_the_old_file_and_no_draft(workflow, lab, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = workflow("canonicalize", "a.json", "--write", document=UNTIDY)
    assert (result.status, "No space left" in result.err) == (1, True)
    assert (lab.path / "a.json").read_text() == json.dumps(UNTIDY)
    assert sorted(path.name for path in lab.path.iterdir()) == ["a.json", "conf"]


def test_from_a_template_to_a_flowchart_and_back(workflow, lab):
    assert "test-command=..." in workflow("templates").out
    made = workflow("new", "fix-until-green", "--name", "My fix", "task=Make x=1.", "-o", "fix.json")
    assert "The slot test-command is still unfilled. Which command" in made.err
    placed = workflow("place", "debate", "--into", "fix.json", "--as", "pick", "question=Why?", "--write")
    assert "starts at pick-proponent" in placed.err
    document = read_document(lab.path / "fix.json")
    assert (document.id, document.goal, document.groups[0].with_) == ("my-fix", "Make x=1.", {"question": "Why?"})
    assert "pick-judge: Judge" in workflow("outline", "fix.json").out
    assert workflow("picture", "fix.json").out.startswith("<svg")
    assert workflow("mermaid", "fix.json", "-o", "fix.mmd").status == 0
    back = workflow("import", "fix.mmd")
    assert [each["id"] for each in back.json["loops"]] == ["fixing", "pick-arguing"]
    assert "placeholders" in back.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("new debate -o a.json", "already there"),
        ("outline a.json -o a.json", "never replaces"),
        ("picture a.json -o a.png", "end its name in .svg"),
        ("mermaid a.json -o conf", "not an ordinary file"),
        ("mermaid a.json -o nowhere/a.mmd", "Cannot write"),
        ("new debate question", "SLOT=VALUE"),
        ("new debate question=a question=b", "two values"),
    ],
)
def test_refusals_lose_nothing(workflow, lab, words, message):
    result = workflow(*words.split(), document=UNTIDY)
    assert (result.status, message in result.err) == (1, True)
    assert (lab.path / "a.json").read_text() == json.dumps(UNTIDY)
