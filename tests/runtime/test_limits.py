"""A session that meets a limit is scored as it stands, and says which."""

import time

import pytest

from goalgraph.runtime import branch
from support.server import Raw

LOOPS = """
def play(session):
    asked = 0
    try:
        while asked < 6:
            try:
                session.ask("actor", [{"role": "user", "content": str(asked)}])
                asked += 1
            except Exception:
                pass
    except LimitReached:
        pass
    session.ask("judge", [{"role": "user", "content": "Well?"}])
    return {"asked": asked}

study = Study(subject=play, arms={"a": {}})
"""


@pytest.mark.parametrize(
    ("limit", "asked", "met"), [("calls=3", "3", "calls"), ("tokens=20", "2", "tokens"), ("calls=6", "6", None)]
)
def test_a_subject_is_told_and_its_judge_still_answers(lab, server, limit, asked, met):
    lab.study(LOOPS)
    lab.run(*server.overrides, f"limits.{limit}")
    [row] = lab.export()
    assert (row["asked"], row.get("limit") or None, len(server.requests)) == (asked, met, int(asked) + 1)
    assert lab.command("verify", "trial").status == 0
    assert "limits." in lab.run(*server.overrides, expect=2).err  # it is part of the plan


def test_a_resumed_session_has_only_what_was_left(lab, server):
    server.respond = lambda body: Raw(401, "No") if len(server.requests) == 3 else "Yes"
    lab.study(LOOPS)
    lab.run(*server.overrides, "limits.calls=4", expect=1)
    lab.run(*server.overrides, "limits.calls=4")
    assert lab.export()[0]["asked"] == "4"


def test_a_slow_model_counts_but_the_wait_for_a_rate_limit_does_not(lab, server):
    def respond(body):
        if len(server.requests) == 1:
            return Raw(429, "Wait", {"Retry-After": "1.6"})
        time.sleep(1.6 * (body["messages"][0]["content"] == "2"))
        return "Yes"

    server.respond = respond
    lab.study(LOOPS)
    lab.run(*server.overrides, "limits.seconds=1.5")
    assert [(row["asked"], row["limit"]) for row in lab.export()] == [("2", "seconds")]  # the third reply came too late
    assert lab.command("verify", "trial").status == 0


@pytest.mark.parametrize(
    "hang", ["def play(session): time.sleep(9); 1 / 0", "async def play(session): await sleep(9); 1 / 0"]
)
def test_a_subject_that_hangs_ends_with_no_outcome(lab, monkeypatch, hang):
    monkeypatch.setattr(branch, "_SECONDS_OF_GRACE", 0.3)
    tested = 'hypotheses=[Fisher("solved", higher="a", lower="b")]'
    arms = 'arms={"a": {"limits.seconds": 0.1}, "b": {"limits.seconds": 0.2}}'
    lab.study(f"import time\nfrom asyncio import sleep\n{hang}\nstudy = Study(subject=play, {arms}, {tested})")
    lab.command("run", "trial")
    assert [(row["finished"].lower(), row["limit"]) for row in lab.export()] == [("true", "seconds")] * 2
    assert lab.journal("a-r0", "by_request")[0]["cause"] == "hang"
    assert lab.command("verify", "trial").status == 0


def test_a_mistyped_limit_is_refused(lab):
    lab.study(LOOPS)
    assert "Did you mean 'calls'" in lab.run("limits.call=3", expect=2).err
