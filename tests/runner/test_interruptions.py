"""However a run is cut short, the same command carries on, and pays for nothing twice."""

import time
from random import Random

import pytest

from support.lab import CONVERSES, wait_until
from support.server import seeded_reply


def test_a_study_killed_at_twenty_random_moments_ends_with_the_rows_of_an_undisturbed_one(lab, server):
    lab.study(CONVERSES)
    words = [*server.overrides, "replicates=6", "turns=25", "runner.concurrency=3"]
    chance, allowed = Random(5), [0]

    def answer_up_to_the_allowance(body):
        time.sleep(0.001 if len(server.requests) <= allowed[0] else 0.3)
        return seeded_reply(body)

    server.respond = answer_up_to_the_allowance
    for kill in range(20):
        paid_for, before = lab.journalled_seeds(), len(server.requests)
        allowed[0] = before + chance.randint(1, 16)
        with lab.spawn("run", "trial", *words) as process:
            if kill % 4 == 0:  # while it starts, registers or replays
                wait_until(lambda: "plan" in process.stderr.readline())
                time.sleep(chance.uniform(0, 0.02))
            else:
                wait_until(lambda: len(server.requests) >= allowed[0] - 3)
                time.sleep(chance.uniform(0, 0.01))
            process.kill()
        assert process.returncode == -9
        assert not paid_for & {body["seed"] for body in server.requests[before:]}
    paid_for, before, server.respond = lab.journalled_seeds(), len(server.requests), seeded_reply
    assert 20 < len(paid_for) < 300
    lab.run(*words)
    assert len(server.requests) - before == 300 - len(paid_for)
    assert len(server.requests) <= 300 + 20 * 3
    assert lab.command("verify", "trial").status == 0
    lab.run(*words, "store=clean")
    assert lab.export("--turns") == lab.export("--turns", "store=clean")


def test_a_plan_that_was_frozen_but_not_yet_sealed_is_not_taken_for_tampering(lab):
    lab.study(CONVERSES)
    lab.command("register", "trial")
    (lab.folder() / "seals.jsonl").write_text('{"kind":"sta')
    lab.run()
    assert lab.command("verify", "trial").status == 0


def test_a_full_disk_stops_the_run_in_words_and_it_carries_on_once_there_is_room(lab, server):
    resource = pytest.importorskip("resource")
    lab.study(CONVERSES)
    words = [*server.overrides, "turns=30"]

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    with lab.spawn("run", "trial", *words, preexec_fn=leave_little_room) as process:
        error = process.communicate()[1]
    assert process.returncode == 1
    assert "Cannot write to" in error and "The same command carries on" in error and "Traceback" not in error
    paid_for, before = lab.journalled_seeds(), len(server.requests)
    assert 0 < len(paid_for) >= before - 4
    lab.run(*words)
    assert len(server.requests) - before == 120 - len(paid_for)
    assert lab.command("verify", "trial").status == 0
    lab.run(*words, "store=clean")
    assert lab.export("--turns") == lab.export("--turns", "store=clean")


def test_a_tool_error_that_the_subject_got_past_stays_an_error_when_the_next_call_is_not_made(lab, server):
    lab.study("""
        from pathlib import Path

        def play(session):
            try:
                found = session.step("read", Path("later.txt").read_text)
            except OSError:
                found = "nothing"
            session.ask("actor", [{"role": "user", "content": "Go on."}])
            return {"found": found}

        study = Study(subject=play, arms={"a": {}})
    """)
    lab.run(*server.overrides, "runner.max_calls=0", expect=1)
    lab.write("later.txt", "something")
    lab.run(*server.overrides)
    assert lab.export()[0]["found"] == "nothing"
