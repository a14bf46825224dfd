"""What the results say of sessions that ran an agent of their own, or met a limit."""

import textwrap

import pytest

from support.outside import CLIENT, RESUMED
from support.server import completion

ARMS = 'arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}'
TESTED = 'hypotheses=[Fisher("solved", higher="a", lower="b")]'


def study_of(lab, body, design=f"{ARMS}, replicates=2"):
    play = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    lab.study(f"{CLIENT}\ndef play(session):\n{play}\n\nstudy = Study(subject=play, {design})")


def tripped(result):
    return {(each["name"], each["arm"]) for each in result.json["tripwires"] if each.get("state") == "tripped"}


ASKS = 'session.ask("actor", [{"role": "user", "content": session.config.prompt}])\n'


@pytest.mark.parametrize(
    ("body", "is_dead"),
    [
        (ASKS + "with session.endpoint(): pass", True),
        ('session.run(["echo", session.config.prompt])', True),
        (ASKS + 'session.run(["true"])', False),
        ('session.run(["echo", session.config.prompt], roles=())', False),
        ('with session.endpoint("actor", "judge") as model: chat(model, session.config.prompt)', True),
    ],
)
def test_an_endpoint_that_no_call_came_through(lab, body, is_dead):
    study_of(lab, body, ARMS)
    result = lab.run(expect=3 * is_dead)
    assert tripped(result) == ({("unused_endpoint", "a"), ("unused_endpoint", "b")} if is_dead else set())


def test_an_agent_that_a_limit_ended_first_did_not_go_elsewhere(lab):
    study_of(lab, 'session.run(["sleep", "60"])', 'arms={"a": {"limits.seconds": 0.1}}')
    assert not tripped(lab.run())


@pytest.mark.parametrize(
    ("names", "is_merged"),
    [
        (("large", "small"), True),
        (("random", "random"), True),  # both roles have this model
        (("large", "user"), False),
        (("actor", "openai/actor", "user"), False),
    ],
)
def test_names_that_collapse_into_one_role(lab, names, is_merged):
    body = f'with session.endpoint("actor", "user") as model:\n    for name in {names}: chat(model, "Hi", name=name)'
    study_of(lab, body, 'arms={"a": {}}, base={"user.model": "scripted/random"}')
    idle = ("unused_endpoint", "a")  # the user's role gets no call
    assert tripped(lab.run(expect=3 * is_merged)) == ({("merged_models", "a"), idle} if is_merged else set())


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("unused_endpoint", "session.config.prompt"),
        ("merged_models", '[chat(model, session.config.prompt, name=each) for each in "xy"]'),
    ],
)
def test_either_stops_a_dead_run_early_unless_waived(lab, name, calls):
    body, design = f"with session.endpoint() as model: {calls}", f"{ARMS}, replicates=4, dead_after=1"
    study_of(lab, body, design)
    result = lab.run("runner.concurrency=1", expect=3)
    assert name in result.err and result.json["arms"]["a"]["analysed"] == 1
    study_of(lab, body, f"{design}, waive={{'{name}': 'As meant.'}}")
    lab.run("--name", "waived")


def test_limits_are_counted_by_arm_and_what_they_leave_out_is_missing(lab):
    body = f"for _ in range(2 + 2 * (session.replicate > 0)): {ASKS}return {{'solved': session.arm == 'a'}}"
    design = f'base={{"prompt": "A"}}, arms={{"a": {{}}, "b": {{"limits.calls": 3}}}}, replicates=8, {TESTED}'
    study_of(lab, body, design + """, tripwires=[Tripwire("limit == ''", arm="a")]""")
    result = lab.run()
    [hypothesis] = result.json["hypotheses"]
    assert (hypothesis["verdict"], hypothesis["bounds"]["missing"]) == ("inconclusive", 7)
    assert result.json["cautions"] == [
        "In b, 7 of 8 sessions met a limit: limits.calls in 7. With no outcomes, which count as missing values: 7."
    ]
    assert {(row["arm"], row["limit"]) for row in lab.export()} == {("a", ""), ("b", ""), ("b", "calls")}
    assert lab.command("amend", "trial", "replicates=9", "--reason", "More.").status == 0


def test_a_limit_that_nobody_meets_is_still_a_column(lab):
    study_of(lab, ASKS, f'{ARMS}, base={{"limits.calls": 3}}')
    lab.run()
    assert [row["limit"] for row in lab.export()] == ["", ""]


def test_a_resumed_agent_is_reported_and_verified_and_never_played_again(lab):
    path = lab.study(RESUMED)
    cautions = lab.run().json["cautions"]
    assert "In a, 1 of 1 session did not repeat an earlier attempt, and abandoned its replies: 1 in all" in cautions[1]
    transcript = lab.command("export", "trial", "--transcript", "a-r0").out
    headings = [line for line in transcript.splitlines() if line.startswith(("==", "--"))]
    expected = ["command (in an earlier attempt)", "(abandoned", "lost", "attempt 2", "command: exit status 0"]
    expected += ["actor", "actor", "met limits.calls", "outcomes"]
    assert all(part in heading for part, heading in zip(expected, headings, strict=True))
    assert "stdout:\n    TEXT\nadded notes.txt (5 bytes):\n    TEXT" in transcript
    (lab.path / ".tried").unlink()
    verified = lab.command("verify", "trial")
    assert verified.status == 0 and "0 sessions played again" in verified.out
    assert "1 session cannot be replayed, having run a program" in verified.out and "They are: a-r0" in verified.out
    lab.run()
    path.write_text(path.read_text().replace("True", "False"))
    assert lab.command("amend", "trial", "--reason", "A slip.").status == 0
    assert not (lab.path / ".tried").exists()
    journal = lab.folder() / "sessions/a-r0.jsonl"
    journal.write_text(journal.read_text().replace('"done":true', '"done":false'))
    assert lab.command("verify", "trial").status == 1


@pytest.mark.parametrize("is_midway", [True, False])
def test_code_that_changes_between_sessions_which_cannot_be_replayed_confirms_nothing(lab, is_midway):
    body = "with session.endpoint() as model: chat(model, session.config.prompt)\nreturn {'solved': %s}"
    design = f"{ARMS}, replicates=5, {TESTED}"
    study_of(lab, body % "session.arm == 'a'", design)
    lab.command("run", "trial", "runner.concurrency=1", f"runner.max_calls={4 if is_midway else 10}")
    study_of(lab, body % "session.arm != 'b'", design)
    assert lab.command("amend", "trial", "--reason", "Tidier.").status == 0
    assert lab.run().json["hypotheses"][0]["verdict"] == ("exploratory" if is_midway else "supported")


@pytest.mark.parametrize(
    ("values", "given", "is_dead"),
    [
        (("A", "B"), "''", True),
        (("A", "B"), "prompt", False),
        (("2001-01-01", "2002-02-02"), "prompt", False),
        (("10:00:00", "23:00:00"), "prompt", False),
    ],
)
def test_arms_are_identical_whatever_the_clock_the_ids_and_the_order(lab, values, given, is_dead):
    body = f"""
    prompt = session.config.prompt
    with session.endpoint() as model:
        topics = ["cats", "dogs"][:: 1 if session.arm == "a" else -1]
        said = {{topic: chat(model, f"{{stamp(session)}} {{topic}} {{{given}}}") for topic in topics}}
        for topic in topics:
            chat(model, topic, said[topic], f"{{stamp(session)}} Why?")
    """
    study_of(lab, body, f"arms={{'a': {{'prompt': {values[0]!r}}}, 'b': {{'prompt': {values[1]!r}}}}}")
    assert {name for name, _ in tripped(lab.run(expect=3 * is_dead))} == ({"identical_arms"} if is_dead else set())


def test_a_setting_that_the_agent_never_gets_is_dead(lab):
    study_of(lab, "with session.endpoint() as model: chat(model, stamp(session))", ARMS)
    assert tripped(lab.run(expect=3)) == {("prompt", "a"), ("prompt", "b")}


@pytest.mark.parametrize(("temperature", "keys"), [(0, 2), (1, 0)])
def test_a_clock_does_not_make_replicates_of_copies(lab, temperature, keys):
    body = (
        f"with session.endpoint() as model: chat(model, stamp(session), 'Hm', session.item, temperature={temperature})"
    )
    study_of(lab, body, "arms={'a': {}}, replicates=2, items=['10:00:00', '11:00:00'], fixed_items=True")
    lab.run()
    assert len({row["copy_key"] for row in lab.export()} - {""}) == keys


@pytest.mark.parametrize("drops", [True, False])
def test_truncation_is_told_among_conversations_that_overlap(lab, server, drops):
    def respond(body):
        messages = body["messages"][2 * (drops and len(body["messages"]) > 3) :]
        return completion("Yes", usage=(2 * sum(len(each["content"].split()) for each in messages), 1))

    server.respond = respond
    body = """
    talks = {"cats": [], "elephants": []}
    with session.endpoint() as model:
        for turn in range(3):
            for topic, talk in talks.items():
                talk.append(f"{stamp(session)} {turn} " + f"{topic} " * 10 * len(topic))
                talk.append(chat(model, *talk))
    """
    study_of(lab, body, "arms={'a': {}}")
    assert tripped(lab.run(*server.overrides, expect=3 * drops)) == ({("truncation", "a")} if drops else set())
