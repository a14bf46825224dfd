"""The committed page of a registration binds a checkout that has no store, and messages lead back to the plan."""

import shlex
import shutil

import pytest

import goalgraph
from support.lab import ASKS_THREE_TIMES


@pytest.fixture
def page(lab):
    lab.study(ASKS_THREE_TIMES)
    assert lab.command("register", "trial").status == 0
    return lab.path / "registrations" / "trial-main.md"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_another_checkout_runs_the_posted_plan_and_no_other(lab, page, encoding):
    shutil.rmtree(lab.path / "mlruns")
    page.write_text(page.read_text() + "Posted on Monday.\n", encoding=encoding, newline="\r\n")
    posted = page.read_bytes()
    for command in ("run", "register"):
        refused = lab.command(command, "trial", "seed=5")
        assert (refused.status, "trial-main.md records the plan" in refused.err) == (2, True)
    assert lab.command("register", "trial").status == 0
    lab.run()
    assert "registration: this is the plan in" in lab.command("verify", "trial").out
    assert page.read_bytes() == posted
    lab.run("--name", "other", "seed=5")


def test_a_run_of_another_plan_fails_verify_and_cannot_amend_the_page(lab, page):
    posted = page.read_text()
    page.unlink()
    lab.run("seed=5", "store=elsewhere")
    page.write_text(posted)
    result = lab.command("verify", "trial", "store=elsewhere")
    assert (result.status, "registration: FAILED" in result.out) == (1, True)
    assert lab.command("amend", "trial", "seed=5", "replicates=3", "store=elsewhere", "--reason", "More.").status == 2
    assert page.read_text() == posted
    page.write_text("Emptied.")
    assert "has lost its fingerprint" in lab.command("verify", "trial").out


def test_an_amended_plan_keeps_the_fingerprint_that_was_posted(lab, page):
    first = lab.run().json["fingerprint"]
    lab.study(ASKS_THREE_TIMES.replace("hypotheses=[", 'hypotheses=[SignFlip("length", higher="b", lower="a"), '))
    assert lab.command("amend", "trial", "--reason", "A new idea.").status == 0
    amended = lab.run().json["fingerprint"]
    report = (lab.folder() / "report.md").read_text()
    assert first != amended
    assert all(fingerprint in text for fingerprint in (first, amended) for text in (page.read_text(), report))
    assert "the 1 registered apart from the 1 added later" in report
    assert lab.command("verify", "trial").status == 0


def test_the_suggested_amendment_can_be_pasted(lab):
    lab.study(ASKS_THREE_TIMES)
    given = ["actor.model=scripted/echo", "store=my results"]
    lab.run(*given)
    lab.run("--name", "second", "seed=2", *given)
    lab.study(ASKS_THREE_TIMES.replace("replicates=2", "replicates=3"))
    [line] = [line for line in lab.run("--name", "main", *given, expect=2).err.splitlines() if "amend" in line]
    assert lab.command(*shlex.split(line.partition("  which")[0])[1:]).status == 0
    assert lab.run("--name", "main", *given).json["arms"]["a"]["analysed"] == 3


def test_a_forgotten_override_is_named(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("actor.model=scripted/echo")
    for words in (["run", "trial"], ["amend", "trial", "--reason", "Why not."]):
        assert "registered with actor.model=scripted/echo: give the same again" in lab.command(*words).err


def test_a_plan_that_cannot_work_is_not_registered(lab):
    lab.study(ASKS_THREE_TIMES.replace('MannWhitney("length"', 'MannWhitney("lenght"'))
    result = lab.command("register", "trial")
    assert (result.status, "Did you mean 'length'?" in result.err, lab.folder().exists()) == (2, True, False)


def test_a_registration_that_never_ran_says_so(lab, page):
    with pytest.warns(UserWarning, match="4 of 4 sessions are still to play"):
        goalgraph.load("trial")
    lab.run("--name", "second", "seed=2")
    assert "never started" in (lab.folder(name="second") / "report.md").read_text()


@pytest.mark.parametrize(("folder", "study"), [("studies", "trial"), ("elsewhere", "../studies/trial.py")])
def test_a_command_outside_its_lab_says_where_to_go(lab, monkeypatch, folder, study):
    lab.study(ASKS_THREE_TIMES)
    assert "cd there" not in lab.command("plan", "studies/trial.py").err
    (lab.path / folder).mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    assert f"in {lab.path} apply only if you cd there" in lab.command("verify", study).err
