"""A run that is left alone overnight is not ended by one session, and what goes wrong in it is never scored."""

import json
import resource
import time

import pytest

from goalgraph.models.gateway import Gateway
from support.quiz import QUIZ, solving, verdicts
from support.server import Raw

SWALLOWS = QUIZ.replace("    reply = ", "    try: reply = ").replace(
    "    return {", '    except Exception: return {"solved": False}\n    return {'
)


def before_the_outcome(line):
    return QUIZ.replace("    return {", f"    {line}\n    return {{")


def test_the_others_go_on_past_a_crash_and_a_fix_finishes_from_the_journals(lab, server):
    server.respond = solving(8, 3)
    lab.study(before_the_outcome('int({0: "seven", 8: "seven", 30: None}.get(session.item, 1))'))
    for _ in range(2):
        result = lab.command("run", "trial", *server.overrides)
        shown = result.out + result.err
        assert (result.status, ": incomplete" in shown, len(server.requests)) == (1, True, 120)
        assert (shown.count("invalid literal"), shown.count("TypeError")) == (1, 1)
        assert "4 sessions ended like this" in shown and "2 sessions ended like this" in shown
    assert "in 4 sessions: ValueError: invalid literal" in (lab.folder() / "report.html").read_text()
    lab.study(QUIZ)
    assert (verdicts(lab.run(*server.overrides)), len(server.requests)) == (["supported"], 120)


def test_a_run_whose_first_sessions_all_crash_stops_at_once(lab, server):
    lab.study(before_the_outcome("1 / 0"))
    assert "ZeroDivisionError" in lab.run(*server.overrides, "runner=serial", expect=1).err
    assert len(server.requests) == 6


def test_a_run_whose_first_prompts_are_all_too_long_stops_at_once(lab, server):
    server.respond = lambda body: Raw(400, "This model's maximum context length is 8192 tokens")
    lab.study(QUIZ)
    assert "none of the first sessions could finish" in lab.run(*server.overrides, "runner=serial", expect=1).err
    assert len(server.requests) == 6


def test_more_attempts_give_a_final_refusal_another(lab, server):
    server.respond = solving(8, 3, lambda prompt, item: item == 7 and Raw(400, "maximum context length is 8192 tokens"))
    lab.study(QUIZ)
    assert lab.run(*server.overrides).json["arms"]["a"]["lost"] == 1
    server.respond = solving(8, 3)
    lab.study(QUIZ.replace("items=", "attempts=4, items="))
    lab.command("amend", "trial", *server.overrides, "--reason", "The server has a larger context now.")
    result = lab.run(*server.overrides)
    assert (result.json["arms"]["a"]["lost"], verdicts(result), len(server.requests)) == (0, ["supported"], 122)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("session.step('fetch', hang)", []),
        ("session.step('fetch', hang)", ["runner=serial"]),
        ("session.in_parallel({'x': lambda branch: branch.step('fetch', hang)})", []),
    ],
)
def test_a_step_that_hangs_is_named_and_costs_only_its_session(lab, step, words):
    lab.study(f"""
        import threading
        def play(session):
            hang = lambda: session.replicate == 1 and threading.Event().wait()
            try:
                {step}
            except:
                pass
            return {{"done": True}}
        study = Study(subject=play, arms={{"a": {{}}}}, replicates=3, attempts=1)
    """)
    with lab.spawn("run", "trial", "--json", "runner.timeout=0.5", *words) as process:
        out, err = process.communicate(timeout=60)
    assert json.loads(out)["arms"]["a"] == {"assigned": 3, "analysed": 2, "lost": 1}
    assert "Lost a-r1 (attempt 1 of 1): the step 'fetch' had not returned after 0.5 s" in err


def test_steps_that_are_slow_together_are_not_hung(lab):
    lab.study("""
        import time
        def play(session):
            for _ in range(5):
                session.step("nap", lambda: time.sleep(0.3))
        study = Study(subject=play, arms={"a": {}})
    """)
    assert lab.run("runner.timeout=1.2").json["arms"]["a"]["analysed"] == 1


@pytest.mark.parametrize("error", [OSError(24, "Too many open files"), KeyError("choices"), MemoryError()])
def test_no_failure_of_ours_is_scored_and_the_study_resumes(lab, server, monkeypatch, error):
    complete = Gateway.complete

    def fail_once(self, request, *more, **named):
        if request.session_id == "a-r0-i20":
            raise error
        return complete(self, request, *more, **named)

    server.respond = solving(10, 3)
    lab.study(SWALLOWS)
    with monkeypatch.context() as patch:
        patch.setattr(Gateway, "complete", fail_once)
        assert type(error).__name__ in lab.run(*server.overrides, expect=1).err
    assert (lab.run(*server.overrides).json["means"]["solved"]["a"], len(server.requests)) == (1, 120)


def test_a_misuse_of_ask_is_not_scored_either(lab):
    lab.study(SWALLOWS.replace('"actor"', '"actr"'))
    result = lab.run(expect=1)
    assert ("Did you mean 'actor'?" in result.err, result.json["arms"]["a"]["analysed"]) == (True, 0)


@pytest.mark.parametrize("hard", [256, None])
def test_a_low_limit_on_open_files_costs_nothing(lab, server, hard):
    def slowly(body):
        time.sleep(0.3)
        return solving(10, 3)(body)

    server.respond = slowly
    lab.study(SWALLOWS.replace("range(60)", "range(130)"))
    limits = (256, hard or resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    words = ["run", "trial", "--json", "runner.concurrency=260", *server.overrides]
    with lab.spawn(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits)) as process:
        out, err = process.communicate(timeout=120)
    assert (process.returncode, len(server.requests), "ulimit" in err) == (0, 260, bool(hard)), err
    assert json.loads(out)["means"]["solved"]["a"] == 1


@pytest.mark.parametrize("first", [["register", "trial"], ["run", "trial", "runner.max_calls=2"]])
def test_a_study_that_forgets_its_address_does_not_go_to_the_provider(lab, server, first):
    server.respond = solving(8, 3)
    lab.study(QUIZ)
    lab.command(*first, *server.overrides)
    assert f"Carry on with actor.api_base={server.url}" in lab.run("actor.model=openai/x", expect=2).err
    assert verdicts(lab.run(*server.overrides)) == ["supported"]


@pytest.mark.parametrize(("host", "sent"), [("127.0.0.1", "Bearer canary-0123456789"), ("localhost", None)])
def test_a_key_named_for_one_host_does_not_follow_an_override_to_another(lab, server, monkeypatch, host, sent):
    monkeypatch.setenv("LAB_KEY", "canary-0123456789")
    base = {"actor.api_base": f"http://{host}:1/v1", "actor.api_key_env": "LAB_KEY"}
    lab.study(QUIZ.replace("items=range(60)", f"base={base}"))
    lab.run(*server.overrides)
    assert {headers["Authorization"] for headers in server.headers} == {sent}
