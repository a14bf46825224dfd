"""Files that a subject reads bind its plan, whether or not `inputs` lists them."""

import os

import pytest

from support.quiz import verdicts
from support.server import Raw

READS = """
import os, pathlib, subprocess, sys
HERE = pathlib.Path(__file__).parent
%s
def play(session):
    text = %s
    session.ask("actor", [{"role": "user", "content": session.config.prompt}])
    return {"won": session.config.prompt == "A"}

study = Study(subject=play, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}, replicates=6,
              hypotheses=[Fisher("won", higher="a", lower="b")])
"""
IN_A_SESSION = READS % ("", "(HERE / ('prom' + 'pt.txt')).read_text()")


@pytest.mark.parametrize(
    ("study", "path", "name"),
    [
        (IN_A_SESSION, "studies/prompt.txt", "prompt.txt"),
        (READS % ("TEXT = (HERE / 'prompt.txt').read_text()", "TEXT"), "studies/prompt.txt", "prompt.txt"),
        (READS % ("", "session.step('s', lambda: open('data/p.txt').read())"), "data/p.txt", "./data/p.txt"),
        (READS % ("", "session.in_parallel({'x': lambda _: open('p').read()})"), "p", "./p"),
        (READS % ("sys.path.append('src'); import own_agent", "0"), "src/own_agent.py", "./src/own_agent.py"),
    ],
)
def test_a_file_that_changed_between_two_runs_is_refused(lab, server, study, path, name):
    lab.write(path, "'Be brief.' * 1\n")
    lab.study(study)
    lab.run(*server.overrides, "runner.max_calls=6", expect=1)
    lab.write(path, "'Be thorough.' * 1\n")
    assert f"the file {name}" in lab.run(*server.overrides, expect=2).err
    assert f"the file {name} differs" in lab.command("verify", "trial").out
    assert len(server.requests) == 6
    (lab.path / path).write_bytes(b"'Be brief.' * 1\r\n")
    assert verdicts(lab.run(*server.overrides)) == ["supported"]


def test_other_processes_record_them_too(lab, server):
    lab.write("studies/prompt.txt", "Be brief.")
    lab.study(IN_A_SESSION)
    lab.run(*server.overrides, "runner.backend=processes")
    (lab.path / "studies/prompt.txt").unlink()
    assert "the file prompt.txt" in lab.run(*server.overrides, expect=2).err


def test_register_binds_what_its_rehearsal_read(lab, server):
    lab.write("studies/prompt.txt", "Be brief.")
    lab.study(IN_A_SESSION)
    lab.command("register", "trial", *server.overrides)
    assert "`prompt.txt`" in (lab.path / "registrations" / "trial-main.md").read_text()
    lab.write("studies/prompt.txt", "Be thorough.")
    lab.run(*server.overrides, expect=2)
    assert "the file prompt.txt" in lab.command("amend", "trial", *server.overrides, "--reason", "A slip.").out
    assert verdicts(lab.run(*server.overrides)) == ["supported"]


def test_halves_that_read_different_files_confirm_nothing_even_by_amendment(lab, server):
    lab.write("studies/prompt.txt", "Be brief.")
    lab.study(IN_A_SESSION)
    lab.run(*server.overrides, "runner.max_calls=6", expect=1)
    lab.write("studies/prompt.txt", "Be thorough.")
    assert lab.command("amend", "trial", *server.overrides, "--reason", "Better.").status == 0
    assert verdicts(lab.run(*server.overrides)) == ["exploratory"]
    assert lab.command("verify", "trial").status == 0


def test_a_file_that_changes_during_a_run_stops_it_even_if_the_subject_swallows_that(lab, server):
    def edit(body):
        lab.write("studies/prompt.txt", "Be thorough.")
        return "Fine."

    server.respond = edit
    lab.write("studies/prompt.txt", "Be brief.")
    lab.study(READS % ("def read():\n    try: return (HERE / 'prompt.txt').read_text()\n    except: pass", "read()"))
    assert "changed during the run" in lab.run(*server.overrides, "runner=serial", expect=1).err
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "text",
    [
        "[open('cache').read(), pathlib.Path('cache').write_text(session.arm + str(session.replicate))]",
        "[open('cache').read(), pathlib.Path('new').write_text(session.arm), os.replace('new', 'cache')]",
        "[subprocess.run('sleep 0.02; date +%N > cache', shell=True), open('cache').read()]",
        "open('.env').read()",
    ],
)
def test_the_subjects_own_output_and_hidden_files_bind_nothing(lab, server, text):
    for name in ("cache", ".env"):
        os.utime(lab.write(name, "first"), (1, 1))
    server.respond = lambda body: Raw(401, "expired") if len(server.requests) == 4 else "Fine."
    lab.study(READS % ("", text))
    lab.run(*server.overrides, "runner=serial", expect=1)
    lab.write(".env", "second")
    assert verdicts(lab.run(*server.overrides, "runner=serial")) == ["supported"]
