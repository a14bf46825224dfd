"""goalgraph.run under pytest and in scripts."""

import gc
import os
import resource
import runpy
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from joblib.externals.loky import get_reusable_executor

import goalgraph
from goalgraph import BadInputError, MannWhitney, RunError, Study
from support.lab import ASKS_THREE_TIMES

SCRIPT = '''"""Does asking nicely help?"""
import goalgraph as gg
from wording import polite

def play(session):
    return {"length": len(session.ask("actor", [{"role": "user", "content": polite(session.config.word)}]).text)}

'''
STUDY = 'gg.Study(subject=play, arms={"a": {"word": "A"}, "b": {"word": "B"}}, replicates=2)'
WORDING = 'PLEASE = "Please"\n\ndef polite(word):\n    return f"{PLEASE} {word}"\n\ndef unused():\n    return 1\n'


def quiz(session):
    text = session.ask("actor", [{"role": "user", "content": session.config.prompt}]).text
    session.record(answer=text)
    return {"length": len(text)}


QUIZ = Study(
    plan="Does the prompt matter?",
    subject=quiz,
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    replicates=3,
    hypotheses=[MannWhitney("length", higher="a", lower="b")],
)


@pytest.fixture
def script(lab, monkeypatch):
    """Runs a file as `python FILE` would, without the second that Python takes to start."""
    lab.write("wording.py", WORDING)
    monkeypatch.syspath_prepend(lab.path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(text):
        sys.modules.pop("wording", None)
        try:
            return runpy.run_path(str(lab.write("nicely.py", text)), run_name="__main__")
        finally:
            sys.modules.pop("wording", None)

    yield run
    sys.modules.pop("wording", None)


def test_it_gives_what_the_command_reports_and_a_second_call_pays_nothing(lab, server):
    first = goalgraph.run(QUIZ, *server.overrides)
    assert (first.study, first.name, first.status, len(first.sessions)) == ("quiz", "main", "complete", 6)
    assert first.report == lab.folder("quiz") / "report.html" and first.report.is_file()
    [reported], [row] = lab.command("report", "quiz", "--json").json["hypotheses"], first.hypotheses.to_dict("records")
    assert [row[name] for name in ("verdict", "effect", "p_adjusted", "ci_low", "ci_high")] == [
        *(reported[name] for name in ("verdict", "effect", "p_adjusted")),
        *reported["ci"],
    ]
    assert row["hypothesis"] == "length: a > b" and "INCONCLUSIVE  length: a > b" in str(first)
    for again in (goalgraph.run(QUIZ, *server.overrides), goalgraph.load("quiz")):
        assert again.sessions.equals(first.sessions) and again.hypotheses.equals(first.hypotheses)
    assert len(server.requests) == 6


def test_an_incomplete_run_raises_and_an_invalid_one_says_so(lab, server):
    with pytest.raises(RunError, match=r"(?s)is incomplete, so it has no verdicts.*max_calls"):
        goalgraph.run(QUIZ, *server.overrides, "runner.max_calls=4")
    with pytest.warns(UserWarning, match="unfinished"):
        so_far = goalgraph.load("quiz")
    assert so_far.status == "incomplete" and so_far.hypotheses.verdict.isna().all()
    assert "INCOMPLETE" in so_far._repr_html_()
    assert goalgraph.run(QUIZ, *server.overrides).status == "complete" and len(server.requests) == 6
    dead = replace(QUIZ, seed=1, tripwires=[goalgraph.Tripwire("answer == 'never'", at_least=0.5)])
    with pytest.warns(UserWarning, match="Tripped") as warned:
        invalid = goalgraph.run(dead, name="dead")
    assert (invalid.status, list(invalid.hypotheses.verdict), warned[0].filename) == ("invalid", ["invalid"], __file__)


@pytest.mark.parametrize(
    ("words", "options", "complaint"),
    [
        ([quiz], {}, "not a function"),
        (["no_such"], {}, "no study 'no_such'"),
        ([replace(QUIZ, plan=None)], {}, r"Study\(plan="),
        ([QUIZ, ["seed=1"]], {}, "a string of its own"),
        ([QUIZ, "actor.temprature=1"], {}, "temperature"),
        ([QUIZ], {"name": "../up"}, "name= '../up' names a folder"),
        ([QUIZ], {"name": 2}, "take text"),
        ([QUIZ], {"pilot": True, "name": "x"}, "binds nothing"),
        ([QUIZ], {"amend": "Why not."}, "nothing to amend"),
        ([QUIZ, "runner.backend=processes"], {}, "loads the subject from a file"),
    ],
)
def test_bad_input_freezes_nothing(lab, words, options, complaint):
    with pytest.raises(BadInputError, match=complaint):
        goalgraph.run(*words, **options)
    assert not list(lab.path.rglob("registration.json"))


def test_a_pilot_and_an_amendment(lab):
    assert goalgraph.run(QUIZ, pilot=True).name.startswith("pilot-")
    goalgraph.run(QUIZ)
    with pytest.raises(BadInputError, match=r'(?s)replicates: 3 -> 4.*amend="REASON".*name="NEW_NAME"'):
        goalgraph.run(QUIZ, "replicates=4")
    for _ in range(2):
        amended = goalgraph.run(QUIZ, "replicates=4", amend="More budget.")
        assert len(amended.sessions) == 8 and list(amended.hypotheses.verdict) == ["exploratory"]
    assert "More budget." in amended._repr_html_() and not (lab.folder("quiz") / "amendment-2.json").exists()
    with pytest.raises(BadInputError, match="replicates: 4 -> 5"):  # an old reason covers no new change
        goalgraph.run(QUIZ, "replicates=5", amend="More budget.")


def test_the_process_is_left_as_it_was(lab, monkeypatch):
    def state():
        signals = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGURG)]
        collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        return signals, collector, limit, list(sys.path), dict(os.environ), "wording" in sys.modules

    monkeypatch.delenv("LITELLM_MODE")
    lab.write("studies/wording.py", WORDING)
    path, limit = lab.study("import wording" + ASKS_THREE_TIMES), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limit[1]))
    try:
        before = state()
        goalgraph.run(path, "runner.concurrency=500")
        assert state() == before
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limit)


def test_a_study_file_has_one_plan_by_name_by_command_and_imported(lab, server, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(lab.path)
    sys.modules.pop("wording", None)  # another test's
    lab.write("wording.py", WORDING)
    lab.write("nicely.py", f"{SCRIPT}study = {STUDY}\n")
    try:
        nicely = __import__("nicely")
        lab.run(*server.overrides, study="nicely")
        assert {goalgraph.run(each, *server.overrides).study for each in ("nicely", nicely.study)} == {"nicely"}
        assert len(server.requests) == 4
        lab.write("wording.py", WORDING.replace('"Please"', '"Kindly"'))
        with pytest.raises(BadInputError, match="no longer what"):
            goalgraph.run(nicely.study, *server.overrides, name="second")
        goalgraph.run("nicely", *server.overrides, name="second")
        assert server.requests[-1]["messages"][0]["content"].startswith("Kindly")
        assert sys.modules["wording"].PLEASE == "Please"
    finally:
        for name in ("nicely", "wording"):
            sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "ending",
    [
        "study = STUDY\nif __name__ == '__main__':\n    results = gg.run(study, *WORDS)\n",
        "study = STUDY\nresults = gg.run(study, *WORDS)\nprint(results.status)\n",
        "results = gg.run(\n    STUDY,\n    *WORDS,\n)\nprint(results.status)\n",
    ],
    ids=["guarded", "unguarded", "inline"],
)
def test_a_script_is_a_study_file_too(lab, server, script, ending):
    text = SCRIPT + ending.replace("STUDY", STUDY).replace("WORDS", repr(server.overrides))
    assert script(text)["results"].study == "nicely"
    lab.run(*server.overrides, study="nicely.py")
    # What the subject does not use is free to change.
    lab.write("wording.py", WORDING.replace("return 1", "return 2"))
    script(text.replace("*[", "'runner.max_cost=null', *[") + "print('and a plot')\n")
    verified = lab.command("verify", "nicely.py")
    assert verified.status == 0 and "4 sessions played again" in verified.out, verified.out
    assert "2 arms" not in verified.err and len(server.requests) == 4  # a run of its own would describe itself
    lab.write("wording.py", WORDING.replace('"Please"', '"Kindly"'))
    with pytest.raises(BadInputError, match=r"the subject's code: wording\.PLEASE"):
        script(text)


def test_a_crash_is_mended_without_an_amendment(lab, server, script):
    text = f"{SCRIPT}gg.run({STUDY}, *{server.overrides})\n"
    with pytest.raises(RunError, match="AttributeError"):
        script(text.replace(".text", ".txt"))
    script(text)
    assert len(server.requests) == 4


def test_verify_says_that_it_cannot_replay_a_study_with_no_file(lab):
    goalgraph.run(QUIZ)
    verified = lab.command("verify", "quiz")
    assert verified.status == 1 and "figures: each was recomputed" in verified.out
    assert "replay: NOT DONE: the study was given to goalgraph.run" in verified.out
    assert "def quiz(session):\n    text = session.ask(" in (lab.folder("quiz") / "registration.md").read_text()


def test_ctrl_c_is_raised_once_the_run_is_sealed(lab, server):
    def interrupt(body):
        os.kill(os.getpid(), signal.SIGINT)
        return "Late."

    server.respond = interrupt
    with pytest.raises(KeyboardInterrupt):
        goalgraph.run(QUIZ, *server.overrides, "runner.concurrency=1")
    assert len(lab.journalled_seeds("quiz")) == len(server.requests) == 1
    assert "hashes: the plan" in lab.command("verify", "quiz").out


def test_an_unguarded_script_plays_in_processes(server, script):
    words = [*server.overrides, "runner.backend=processes", "runner.concurrency=1"]
    try:
        assert script(f"{SCRIPT}results = gg.run({STUDY}, *{words})\n")["results"].status == "complete"
    finally:
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)  # joblib keeps them for the next run
    assert len(server.requests) == 4


def test_importing_us_loads_no_runner():
    code = "import sys, goalgraph; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "asyncio", "goalgraph.runner.run", "goalgraph.plan.prepare"}.intersection(loaded)


def test_a_library_beside_the_subject_is_not_frozen_and_shared_objects_are_walked_once(lab, script, monkeypatch):
    lab.write("vendor/kit-1.0.dist-info/METADATA", "")
    lab.write("vendor/vendored_kit.py", "def tool():\n    return 1\n")
    monkeypatch.syspath_prepend(lab.path / "vendor")
    shared = "from vendored_kit import tool\ntree = []\nfor _ in range(60):\n    tree = [tree, tree]\n"
    script(f"{SCRIPT}{shared}gg.run({STUDY})\n".replace("    return {", "    tool(), len(tree)\n    return {"))
    record = (lab.folder("nicely") / "registration.md").read_text()
    assert (
        "# wording.polite\ndef polite(" in record and "tool = vendored_kit.tool" in record and "def tool" not in record
    )
