"""Subjects that are coroutines, and whose replies are matched by request."""

from threading import Barrier

import pytest

from support.server import Raw, seeded_reply

VOTES = """
import asyncio

async def play(session):
    question = [{"role": "user", "content": session.config.prompt}]

    async def chain():
        first = await session.ask_async("actor", question)
        return (await session.ask_async("actor", [*question, first.message, {"role": "user", "content": "Sure?"}])).text

    answers = await asyncio.gather(*(chain() for _ in range(3)))
    session.record(answers=answers)
    return {"length": len("".join(answers))}

study = Study(subject=play, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
              hypotheses=[MannWhitney("length", higher="a", lower="b")])
"""
TELLS_THE_TIME = """
import time

async def play(session):
    token = session.step("token", time.time_ns)
    await session.ask_async("actor", [{"role": "user", "content": f"steady {token}"}])
    session.record(part=1)
    await session.ask_async("actor", [{"role": "user", "content": f"now {time.time_ns()}"}])
    session.record(part=2)
    await session.ask_async("actor", [{"role": "user", "content": "last"}])
    return {"done": True}

study = Study(subject=play, arms={"a": {}})
"""


def test_equal_calls_run_at_once_get_a_reply_each_and_replay(lab, server):
    together = Barrier(3, timeout=30)
    server.respond = lambda body: (together.wait(), seeded_reply(body))[1]
    lab.study(VOTES)
    lab.run(*server.overrides, "runner=serial")
    assert len({body["seed"] for body in server.requests}) == 12
    assert [row["llm_calls"] for row in lab.export("--turns")] == ["6", "6"]
    assert "2 sessions played again" in lab.command("verify", "trial").out
    server.respond = seeded_reply  # two sessions at once could leave a last group short of the barrier
    lab.run("store=at_once", *server.overrides)
    assert lab.export("--turns", "store=at_once") == lab.export("--turns")


def test_an_unfinished_session_reuses_what_matches_and_pays_for_what_it_abandons(lab, server):
    server.respond = lambda body: Raw(401, "No") if body["messages"][0]["content"] == "last" else "Yes"
    lab.study(TELLS_THE_TIME)
    lab.run(*server.overrides, expect=1)
    server.respond = lambda body: "Yes"
    lab.run(*server.overrides)
    asked = [body["messages"][0]["content"].split()[0] for body in server.requests]
    assert asked == ["steady", "now", "last", "now", "last"]
    assert [call.get("abandoned") for call in lab.journal("a-r0", "call")] == [None, True, None, None]
    assert [(row["turn"], row["part"]) for row in lab.export("--turns")] == [("1", "1"), ("2", "2")]
    assert lab.export()[0]["llm_calls"] == "4"
    verified = lab.command("verify", "trial")
    assert verified.status == 1 and "a call that its journal lacks" in verified.out


def test_a_session_that_is_given_up_runs_its_steps_again_and_keeps_its_replies(lab, server):
    lab.study("""
        from pathlib import Path

        def start():
            is_up = Path(".started").exists()
            Path(".started").touch()
            return is_up

        def play(session):
            is_up = session.step("container", start)
            session.ask("actor", [{"role": "user", "content": "Hi"}])
            try:
                is_up or session.lose("the container died")
            except Exception:
                pass
            return {"up": is_up}

        study = Study(subject=play, arms={"a": {}})
    """)
    assert "gave it up: the container died" in lab.run(*server.overrides).err
    assert lab.export()[0]["up"].lower() == "true" and len(server.requests) == 1
    assert lab.command("verify", "trial").status == 0


@pytest.mark.parametrize(("message", "is_shown"), [("Event loop is closed", False), ("A real fault", True)])
def test_only_the_tidying_of_an_earlier_sessions_client_is_kept_quiet(lab, caplog, message, is_shown):
    lab.study(f"""
    import asyncio

    async def close():
        raise RuntimeError({message!r})

    async def play(session):
        asyncio.ensure_future(close())
        await asyncio.sleep(0.01)

    study = Study(subject=play, arms={{"a": {{}}}})
    """)
    lab.run()
    assert (message in caplog.text) == is_shown
