"""The same command carries on from the journal, and never pays for a reply twice."""

import signal
import threading
import time

import pytest

from support.lab import ASKS_THREE_TIMES, wait_until
from support.server import Raw, seeded_reply

CRASHES = ASKS_THREE_TIMES.replace("        session.record", "        assert turn < 1\n        session.record")


def seeds(server):
    return [body["seed"] for body in server.requests]


def test_a_finished_study_spends_nothing(lab, server):
    lab.study(ASKS_THREE_TIMES)
    first = lab.run(*server.overrides).json
    assert lab.run(*server.overrides).json == first
    assert len(server.requests) == 12


def test_fixing_a_bug_resumes_mid_session_and_is_listed_as_a_deviation(lab, server):
    lab.study(CRASHES)
    stopped = lab.run(*server.overrides, expect=1).json
    assert (stopped["status"], stopped["hypotheses"][0]["verdict"]) == ("incomplete", None)
    lab.study(ASKS_THREE_TIMES)
    assert "The subject had failed with AssertionError" in lab.run(*server.overrides).json["deviations"][0]
    assert len(seeds(server)) == len(set(seeds(server))) == 12
    lab.run(*server.overrides, "store=clean")
    assert lab.export("--turns") == lab.export("--turns", "store=clean")


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("{turn}", "{turn}!", "call number 1 now has other messages"),
        ("range(3)", "range(2)", "now ends after 2 of its 3"),
        ("range(3)", "range(4)", "after the point where it ended"),
        ("len(reply.text)", "-1", "as its outcome, and now -1"),
        ("    for turn", '    session.step("x", int)\n    for turn', "is now a step"),
    ],
)
def test_code_that_no_longer_matches_the_journal_stops_before_any_spend(lab, server, old, new, phrase):
    # The plan's hashes cannot see what a subject finds elsewhere, as in a library that was upgraded.
    lab.study("exec(open('.library.txt').read())")
    lab.write(".library.txt", ASKS_THREE_TIMES)
    lab.run(*server.overrides)
    (lab.folder() / "sessions" / "a-r0.jsonl").unlink()  # so that the first session in line has no journal
    lab.write(".library.txt", ASKS_THREE_TIMES.replace(old, new))
    err = lab.run(*server.overrides, "runner=serial", expect=1).err
    assert phrase in err
    assert "GoalGraph 0." in err
    assert len(server.requests) == 12


def test_steps_run_once_and_replay_their_results_errors_and_randomness(lab):
    study = """
        import pathlib, time
        def tool(session):
            with open("runs.txt", "a") as file:
                file.write("x")
            return (session.rng.random(), session.block_rng.random())
        def play(session):
            result = session.step("tool", lambda: tool(session))
            try:
                session.step("lookup", lambda: {}["key"])
            except KeyError as error:
                said = f"{result} {error} {session.rng.random()} {session.block_rng.random()}"
            session.ask("actor", [{"role": "user", "content": said}])
            session.record(clock=time.time())
            return {"text": session.step("read", pathlib.Path("late.txt").read_text)}
        study = Study(subject=play, arms={"a": {}})
    """
    lab.study(study)
    assert "FileNotFoundError" in lab.run(expect=1).err
    before = lab.export("--turns")
    lab.write("late.txt", "here now")
    lab.run()
    assert (lab.path / "runs.txt").read_text() == "x"
    assert lab.export("--turns")[0]["clock"] == before[0]["clock"]
    assert lab.export()[0]["text"] == "here now"


def test_a_caught_tool_error_is_replayed_whole_even_if_the_next_call_was_lost(lab, server):
    lab.study("""
        import subprocess
        def tool():
            with open("runs.txt", "a") as file:
                file.write("x")
            raise subprocess.CalledProcessError(7, "tool")
        def play(session):
            try:
                session.step("tool", tool)
            except subprocess.CalledProcessError as error:
                session.ask("actor", [{"role": "user", "content": f"{error.returncode} {error}"}])
        study = Study(subject=play, arms={"a": {}})
    """)
    server.respond = lambda body: Raw(400, "no") if len(server.requests) == 1 else "Fine."
    lab.run(*server.overrides, expect=1)
    lab.run(*server.overrides)
    assert server.requests[0] == server.requests[1]
    assert ((lab.path / "runs.txt").read_text(), lab.command("verify", "trial").status) == ("x", 0)


def test_items_that_are_always_refused_do_not_pass_for_an_outage(lab, server):
    server.respond = lambda body: Raw(400, "filtered") if body["messages"][0]["content"][-1] in "1357" else "Fine."
    lab.study(ASKS_THREE_TIMES.replace("{turn}", "{session.replicate}").replace("replicates=2", "replicates=8"))
    assert "in a row" not in lab.run(*server.overrides, "runner=serial").err


def test_a_torn_last_line_is_dropped(lab, server):
    lab.study(ASKS_THREE_TIMES)
    lab.run(*server.overrides)
    rows = lab.export("--turns")
    path = lab.folder() / "sessions" / "a-r0.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:5]) + lines[5][:40])
    lab.run(*server.overrides)
    redrawn = [row | {"exploratory": "True"} for row in rows]
    assert (lab.export("--turns"), len(server.requests)) == (redrawn, 13)


@pytest.mark.parametrize(("sign", "repeated"), [(signal.SIGKILL, 4), (signal.SIGINT, 0), (signal.SIGTERM, 0)])
def test_an_interrupted_run_repeats_at_most_its_calls_in_flight(lab, server, sign, repeated):
    release = threading.Event()

    def hold_the_second_turn(body):
        if body["messages"][0]["content"].endswith("1"):
            release.wait(60)
        return seeded_reply(body)

    server.respond = hold_the_second_turn
    lab.study(ASKS_THREE_TIMES)
    with lab.spawn("run", "trial", *server.overrides) as process:
        wait_until(lambda: len(server.requests) == 8)
        assert len(lab.export("--turns")) == 4  # journalled as it happens
        assert "is running already" in lab.run(*server.overrides, expect=2).err
        process.send_signal(sign)
        any("Stopping" in line for line in process.stderr)
        release.set()
        assert process.wait(60) == (-sign if sign == signal.SIGKILL else 1)
    assert len(server.requests) == 8
    lab.run(*server.overrides)
    assert len(server.requests) == 12 + repeated
    lab.run(*server.overrides, "store=clean")
    assert lab.export("--turns") == lab.export("--turns", "store=clean")


def test_calls_in_flight_are_kept_when_ctrl_c_also_ends_the_reader_of_the_progress(lab, server):
    # As in `goalgraph run trial 2>&1 | tee log`.
    def answer_slowly_after_ctrl_c(body):
        interrupted.wait(60)
        time.sleep(1)
        return seeded_reply(body)

    interrupted = threading.Event()
    server.respond = answer_slowly_after_ctrl_c
    lab.study(ASKS_THREE_TIMES)
    with lab.spawn("run", "trial", *server.overrides) as process:
        wait_until(lambda: len(server.requests) == 4)
        process.stderr.close()
        process.send_signal(signal.SIGINT)
        interrupted.set()
        process.wait(60)
    assert lab.journalled_seeds() == set(seeds(server))


def test_a_subject_can_terminate_a_process_that_it_forked(lab):
    lab.study("""
        import multiprocessing, time

        def overrun():
            forking = multiprocessing.get_context("fork")
            started = forking.Event()
            child = forking.Process(target=lambda: (started.set(), time.sleep(10)))
            child.start()
            started.wait()
            child.terminate()
            child.join()
            return child.exitcode

        study = Study(subject=lambda session: {"ended": session.step("overrun", overrun)}, arms={"a": {}}, replicates=1)
    """)
    with lab.spawn("run", "trial") as process:
        error = process.communicate()[1]
    assert [row["ended"] for row in lab.export()] == [str(-signal.SIGTERM)], error


def test_a_provider_failure_is_a_lost_session_even_if_the_subject_swallows_it(lab, server):
    server.respond = lambda body: Raw(400, "too long") if body["messages"][0]["content"] == "b1" else "fine"
    lab.study("""
        def play(session):
            session.ask("actor", [{"role": "user", "content": "first"}])
            try:
                session.ask("actor", [{"role": "user", "content": f"{session.arm}{session.replicate}"}])
            except:
                return {"right": False}
            return {"right": True}
        study = Study(subject=play, arms={"a": {}, "b": {}}, replicates=2,
                      hypotheses=[Fisher("right", higher="a", lower="b")])
    """)
    for _ in range(2):  # tried three times, and then it stays lost
        result = lab.run(*server.overrides).json
        assert result["arms"]["b"] == {"assigned": 2, "analysed": 1, "lost": 1}
    assert len(server.requests) == 8 + 2
    assert result["hypotheses"][0]["effect"] == 0
    [lost] = [row for row in lab.export() if row["lost"] == "True"]
    assert (lost["right"], lost["lost_reason"]) == ("", "openai/x: HTTP 400: too long")


def test_a_bug_that_follows_from_a_swallowed_failure_is_still_a_lost_session(lab, server):
    server.respond = lambda body: Raw(400, "no")
    lab.study("""
        def play(session):
            try:
                reply = session.ask("actor", [{"role": "user", "content": "Hi"}])
            except:
                reply = None
            return {"text": reply.text}
        study = Study(subject=play, arms={"a": {}})
    """)
    assert lab.run(*server.overrides, expect=1).json["arms"]["a"]["lost"] == 1


def test_an_outage_stops_the_run_and_a_later_one_recovers_its_losses(lab, server):
    server.respond = lambda body: Raw(503, "down")
    lab.study(ASKS_THREE_TIMES)
    words = ["actor.model=openai/x", "replicates=20", "runner=serial", "runner.retries=0"]
    assert "in a row were lost" in lab.run(*words, f"actor.api_base={server.url}", expect=1).err
    assert len(server.requests) == 5
    server.respond = seeded_reply
    assert lab.run(*words, f"actor.api_base={server.url}").json["arms"]["a"]["analysed"] == 20


def test_moving_to_another_server_midway_is_a_deviation(lab, server):
    server.respond = lambda body: Raw(401, "expired") if len(server.requests) == 5 else "fine"
    lab.study(ASKS_THREE_TIMES)
    lab.run(*server.overrides, "runner=serial", expect=1)
    deviations = lab.run("actor.model=openai/x", f"actor.api_base={server.url}/new").json["deviations"]
    assert deviations[0] == f"actor.api_base changed from {server.url} to {server.url}/new after 4 model calls."
