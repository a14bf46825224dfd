"""Registering, amending and verifying."""

import json

import pytest

from goalgraph.store import registration
from support.lab import ASKS_THREE_TIMES

WITH_FILES = "from trial_scoring import score\n" + ASKS_THREE_TIMES.replace(
    "len(reply.text)", "score(reply.text)"
).replace("replicates=2", 'replicates=2, inputs=["prompts"], tripwires=[Tripwire("length > 0")]')


@pytest.fixture
def files(lab, monkeypatch):
    monkeypatch.syspath_prepend(lab.path / "studies")
    lab.write("studies/trial_scoring.py", "def score(text):\n    '''Its length.'''\n    return len(text)\n")
    lab.write("studies/prompts/first.txt", "Hello")
    return lab.study(WITH_FILES)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_register_writes_a_readable_record_and_spends_nothing(lab, server, files):
    lab.run("--pilot")
    result = lab.command("register", "trial", *server.overrides)
    assert (result.status, server.requests) == (0, [])
    record = (lab.path / "registrations" / "trial-main.md").read_text()
    assert [line[3] for line in record.splitlines() if line[:3] == "## " and line[3].isdigit()] == list("12345678")
    for part in ("A plan in prose.", "| `prompt` | `A` | `B` |", "2 arms x 2 replicates", "the seed 0", "length > 0"):
        assert part in record
    for part in (
        "up to 3 attempts",
        "`trial.py`",
        "`trial_scoring.py`",
        "`prompts/first.txt`",
        "GoalGraph's prompts",
        "pilot",
    ):
        assert part in record
    assert lab.command("verify", "trial").status == 0
    assert lab.run(*server.overrides).json["fingerprint"] in record


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("trial.py", "range(3)", "range(4)"),
        ("trial_scoring.py", "len(text)", "1"),
        ("prompts/first.txt", "Hello", "Hi"),
    ],
)
def test_changed_code_or_input_is_a_changed_plan(lab, files, name, old, new):
    lab.command("register", "trial")
    edit(lab.path / "studies" / name, old, new)
    err = lab.run(expect=2).err
    assert all(part in err for part in (f"the file {name}", "amend trial --name main --reason", "--name NEW_NAME"))


def test_reformatting_changes_nothing(lab, files):
    first = lab.run().json
    edit(
        files,
        "from goalgraph import *\nfrom trial_scoring import score",
        "from trial_scoring import (score,)\nfrom goalgraph import *",
    )
    edit(files, "range(3):", "range( 3 ):  # three turns\n")
    edit(files, "replicates=2,", "base={'runner.concurrency': 1},\n replicates=2,")
    edit(lab.path / "studies/trial_scoring.py", "'''Its length.'''", '"""Its\n    length.\n    """')
    assert lab.run().json == first


def test_an_amendment_is_a_deviation_with_the_data_that_existed(lab, server):
    lab.study(ASKS_THREE_TIMES)
    lab.run(*server.overrides)
    words = ["amend", "trial", *server.overrides, "--reason", "More <budget>."]
    assert "nothing to amend" in lab.command(*words).err
    assert lab.command(*words, "replicates=3").status == 0
    assert "Amendment 1" in (lab.path / "registrations" / "trial-main.md").read_text()
    result = lab.run(*server.overrides, "replicates=3").json
    [deviation] = result["deviations"]
    assert "4 sessions had finished and 12 model calls" in deviation
    assert "replicates: 2 -> 3. Reason: More <budget>." in deviation
    assert (result["arms"]["a"]["analysed"], len(server.requests)) == (3, 18)
    assert "More &lt;budget&gt;." in (lab.folder() / "report.html").read_text()
    assert json.loads((lab.folder() / "registration.json").read_text())["plan"]["replicates"] == 2
    assert lab.command("verify", "trial").status == 0
    (lab.folder() / "amendment-1.json").unlink()
    assert "amendment-1.json was removed" in lab.command("verify", "trial").out


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("replicates=2", "replicates=1", "would drop or re-seed"),
        ("replicates=2", "replicates=2, seed=5", "would drop or re-seed"),
        ('"B"', '"C"', "played with other settings"),
        ('MannWhitney("length"', 'MannWhitney("width"', "did not record 'width'"),
        ("len(reply.text)", "-1", "cannot be replayed"),
    ],
)
def test_an_amendment_cannot_drop_or_relabel_data(lab, old, new, phrase):
    path = lab.study(ASKS_THREE_TIMES)
    lab.run()
    edit(path, old, new)
    assert phrase in lab.command("amend", "trial", "--reason", "Because.").err
    assert not (lab.folder() / "amendment-1.json").exists()


def test_before_any_data_anything_may_be_amended(lab):
    lab.study(ASKS_THREE_TIMES)
    assert "Did you mean 'openai'?" in lab.command("register", "trial", "actor.model=opnai/gpt-4o").err
    assert lab.command("register", "trial", "actor.model=openai/gpt-40").status == 0
    assert lab.command("amend", "trial", "--reason", " ").status == 2
    assert lab.command("amend", "trial", "--reason", "A slip in the name.").status == 0
    assert "0 sessions had finished" in lab.run().json["deviations"][0]


@pytest.mark.parametrize(
    ("old", "new", "verdicts"),
    [
        ('higher="a", lower="b"', 'higher="b", lower="a"', ["contradicted", "exploratory"]),
        ("replicates=6", "replicates=6, alpha=0.1", ["exploratory"]),
        ("replicates=6", 'replicates=6, waive={"prompt": "Why not."}', ["exploratory"]),
        ('[Tripwire("length > 0")]', "[]", ["exploratory"]),
        ('lower="b"', 'lower="b", expect=0.7', ["contradicted"]),
    ],
)
def test_what_is_changed_after_seeing_data_confirms_nothing(lab, old, new, verdicts):
    study = ASKS_THREE_TIMES.replace("replicates=2", 'replicates=6, tripwires=[Tripwire("length > 0")]')
    path = lab.study(study.replace('"B"', '"Longer"'))
    lab.run("actor.model=scripted/echo")
    edit(path, old, new)
    assert lab.command("amend", "trial", "actor.model=scripted/echo", "--reason", "A slip.").status == 0
    assert [each["verdict"] for each in lab.run("actor.model=scripted/echo").json["hypotheses"]] == verdicts
    assert lab.command("verify", "trial").status == 0


@pytest.mark.parametrize(
    ("test", "old", "new", "outcome"),
    [
        ("MannWhitney('x'", "replicates=9", "replicates=9, fixed_items=True", ("mann_whitney", "exploratory")),
        ("MannWhitney('x'", "replicates=9, fixed_items=True", "replicates=9", ("mann_whitney", "exploratory")),
        ("MannWhitney('x'", "replicates=1", "replicates=2", ("mann_whitney", "exploratory")),
        ("Fisher('won'", "replicates=1", "replicates=2", ("sign_flip", "exploratory")),
    ],
)
def test_counting_other_units_after_seeing_data_confirms_nothing(lab, test, old, new, outcome):
    path = lab.study(f"""
        def play(session):
            session.ask("actor", [{{"role": "user", "content": session.arm}}])
            return {{"x": session.item + 2 * (session.arm == "a"), "won": session.arm == "a"}}

        study = Study(
            subject=play, arms={{"a": {{}}, "b": {{}}}}, items=range(3), {old},
            hypotheses=[{test}, higher="a", lower="b")],
        )
    """)
    lab.run()
    edit(path, old, new)
    assert lab.command("amend", "trial", "--reason", "On reflection.").status == 0
    assert [(each["test"], each["verdict"]) for each in lab.run().json["hypotheses"]] == [outcome]
    assert lab.command("verify", "trial").status == 0


def test_lines_added_to_a_journal_change_no_figure_and_no_later_run_hides_them(lab):
    lab.study(ASKS_THREE_TIMES)
    honest = lab.run().json
    with (lab.folder() / "sessions" / "a-r0.jsonl").open("a") as journal:
        journal.write('{"kind":"end","time":1,"outcomes":{"length":999},"read":[],"read_arm":false}\n')
    report = lab.command("report", "trial", "--json").json
    assert (report["means"], "has had lines added" in report["deviations"][0]) == (honest["means"], True)
    lab.command("amend", "trial", "replicates=3", "--reason", "More.")
    lab.run("replicates=3")
    assert "a-r0.jsonl has had lines added" in lab.command("verify", "trial").out


def test_verify_names_an_input_that_was_removed_and_ignores_hidden_ones(lab, files):
    lab.run()
    lab.write("studies/prompts/.git/index", "x")
    assert lab.command("verify", "trial").status == 0
    (lab.path / "studies/prompts/first.txt").unlink()
    result = lab.command("verify", "trial")
    assert (result.status, "the input prompts is missing" in result.out) == (1, True)


def test_an_upgrade_is_noted_not_refused(lab, monkeypatch):
    lab.study(ASKS_THREE_TIMES)
    with monkeypatch.context() as patch:
        patch.setattr(registration, "__version__", "0.0.1")
        lab.command("register", "trial")
    assert lab.run().json["deviations"][0].startswith("GoalGraph changed from 0.0.1 to")


def test_a_setting_that_an_upgrade_adds_changes_no_plan_at_its_default(lab):
    def release(fields):
        declared = f"import pydantic\nclass Settings(pydantic.BaseModel):\n    {fields}\n"
        declared += '@declare(outcomes={"length": int}, settings=Settings)\ndef play'
        lab.write(".library.txt", ASKS_THREE_TIMES.replace("def play", declared))

    lab.study("exec(open('.library.txt').read())")
    release("prompt: str")
    first = lab.run().json
    release("prompt: str; memory: bool = False")
    assert (lab.run().json, lab.command("verify", "trial").status) == (first, 0)
    assert "memory: null -> true" in lab.run("memory=on", expect=2).err


def test_verify_passes_an_untouched_study_and_calls_no_model(lab, server):
    lab.run(*server.overrides, "replicates=2", "graph_recall_k=1", study="demo")
    calls = len(server.requests)
    lab.command("report", "demo")
    result = lab.command("verify", "demo")
    assert (result.status, len(server.requests)) == (0, calls)
    assert "4 sessions played again" in result.out


@pytest.mark.parametrize(
    ("name", "old", "new", "also"),
    [
        ("sessions/a-r0.jsonl", '"text":"', '"text":"Oh. ', "cannot be replayed"),
        ("sessions/b-r1.jsonl", '"outcomes":{"length":', '"outcomes":{"length":1', "hypotheses[0].samples.b.mean"),
        ("registration.json", '"alpha": 0.05', '"alpha": 0.5', "no longer has its fingerprint"),
        ("registration.json", '"registered_at": "2', '"registered_at": "1', ""),
        ("registration.md", "Does it help?", "Does it hurt?", ""),
        ("results.json", "inconclusive", "supported", "hypotheses[0].verdict was reported as 'supported'"),
        ("report.html", "inconclusive", "supported", ""),
    ],
)
def test_verify_names_what_was_edited(lab, name, old, new, also):
    lab.study(
        ASKS_THREE_TIMES.replace("len(reply.text)", "reply.text.count(' ')").replace("{turn}", "{turn and reply.text}")
    )
    lab.run()
    edit(lab.folder() / name, old, new)
    result = lab.command("verify", "trial")
    assert result.status == 1
    assert f"{name} was edited" in result.out + result.err
    assert also in result.out + result.err


def test_verify_names_what_was_added_or_removed_and_a_rerun_does_not_hide_it(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    sessions = lab.folder() / "sessions"
    (sessions / "a-r0.jsonl").rename(sessions / "a-r9.jsonl")
    (sessions / "b-r0.jsonl").write_text((sessions / "b-r0.jsonl").read_text() + '{"kind":"note"}\n')
    result = lab.command("verify", "trial")
    assert result.status == 1
    for fault in ("a-r0.jsonl was removed", "a-r9.jsonl was added", "b-r0.jsonl has had lines added", "status was"):
        assert fault in result.out
    assert "a-r0.jsonl was edited or replaced" in lab.run().json["deviations"][0]
    assert lab.command("verify", "trial").status == 1
    (lab.folder() / "seals.jsonl").unlink()
    assert "seals.jsonl was removed" in lab.command("verify", "trial").out


def test_verify_names_an_edited_study_file_and_says_when_it_has_none(lab):
    path = lab.study(ASKS_THREE_TIMES)
    lab.run()
    edit(path, "range(3)", "range(2)")
    result = lab.command("verify", "trial")
    assert (result.status, "the file trial.py differs" in result.out) == (1, True)
    path.unlink()
    result = lab.command("verify", "trial")
    assert (result.status, "replay: NOT DONE: it needs the study file" in result.out) == (1, True)


def test_verify_names_the_version_that_replay_needs(lab, monkeypatch):
    with monkeypatch.context() as patch:  # an earlier release, which asked in other words
        patch.setattr(registration, "__version__", "0.0.1")
        patch.setattr(registration, "package_hashes", lambda: {"code": "0" * 64, "prompts": ""})
        patch.setattr("goalgraph.agent.prompts._render", lambda name, **values: name)
        lab.study('study = Study(arms={"a": {"max_turns": 1}})')
        lab.run()
    result = lab.command("verify", "trial")
    assert (result.status, "replay: NOT DONE: it needs GoalGraph 0.0.1" in result.out) == (1, True)


def test_verify_names_the_fingerprint_each_amendment_and_each_verdict(lab):
    path = lab.study(ASKS_THREE_TIMES)
    lab.command("register", "trial")
    fingerprint = lab.run().json["fingerprint"]
    out = lab.command("verify", "trial").out
    assert all(part in out for part in (fingerprint, "this is the plan", "verdict: inconclusive (simulated), for "))
    edit(path, "replicates=2", "replicates=2, alpha=0.5")
    lab.command("amend", "trial", "--reason", "Bolder.")
    result = lab.command("verify", "trial")
    assert (result.status, "this is the plan" in result.out) == (0, False)
    for part in (
        f"{fingerprint} as first frozen",
        "AMENDED",
        "alpha: 0.05 -> 0.5. Reason: Bolder.",
        "verdict: exploratory",
    ):
        assert part in result.out


@pytest.mark.parametrize("study", [ASKS_THREE_TIMES, 'study = Study(arms={"a": {"max_turns": 1}}, replicates=2)'])
@pytest.mark.parametrize(
    ("old", "new"), [("study = ", "open('ran', 'w')\nstudy = "), ("replicates=2", "replicates=open('ran', 'w') and 2")]
)
def test_verify_runs_no_file_whose_hash_is_not_the_registered_one(lab, study, old, new):
    path = lab.study(study)
    lab.run()
    edit(path, old, new)
    result = lab.command("verify", "trial")
    assert (result.status, "trial.py differs" in result.out, (lab.path / "ran").exists()) == (1, True, False)


def test_an_edit_that_run_finds_to_leave_the_plan_as_it_is_verifies(lab):
    path = lab.study(ASKS_THREE_TIMES.replace("replicates=2", 'base={"store": "kept"}, replicates=2'))
    lab.run()
    edit(path, "replicates=2", "replicates=1 + 1")
    assert lab.command("verify", "trial").status == 1
    lab.run()
    assert lab.command("verify", "trial").status == 0
