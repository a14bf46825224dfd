"""`session.in_parallel`: calls at once, with rows and replay that do not depend on timing."""

import threading

from support.server import Raw, seeded_reply

BRANCHES = """
def speak(name):
    def branch(session):
        said = [session.ask("actor", [{"role": "user", "content": f"{name} {turn}"}]).text for turn in range(2)]
        session.record(who=name, said=said[1], draw=session.rng.random())
        return said[0]
    return branch

def play(session):
    for round in range(2):
        firsts = session.in_parallel({"slow": speak("slow"), "fast": speak("fast")})
    session.record(who="trunk", said=" ".join(firsts.values()))

study = Study(subject=play, arms={"a": {}})
"""


def test_branches_run_at_once_and_their_rows_keep_the_order_given(lab, server):
    fast_is_done = threading.Event()

    def respond(body):
        content = body["messages"][0]["content"]
        if content == "fast 1":
            fast_is_done.set()
        assert content != "slow 0" or fast_is_done.wait(30)
        return seeded_reply(body)

    server.respond = respond
    lab.study(BRANCHES)
    lab.run(*server.overrides)
    rows = lab.export("--turns")
    assert [(row["who"], row["llm_calls"]) for row in rows] == [("slow", "2"), ("fast", "2")] * 2 + [("trunk", "0")]
    assert len({body["seed"] for body in server.requests}) == 8
    assert len({row["draw"] for row in rows}) == 5
    assert lab.command("verify", "trial").status == 0


def test_a_branch_that_is_lost_is_carried_on_and_its_neighbour_is_not_paid_for_again(lab, server):
    server.respond = lambda body: Raw(400, "no") if body["messages"][0]["content"] == "slow 1" else seeded_reply(body)
    lab.study(BRANCHES)
    lab.run(*server.overrides, expect=1)
    assert lab.export("--turns") == []
    server.respond = seeded_reply
    lab.run(*server.overrides)
    assert len(server.requests) == 8 + 1
    lab.run(*server.overrides, "store=clean")
    assert lab.export("--turns") == lab.export("--turns", "store=clean")


def test_a_step_that_crashed_in_a_branch_is_run_again_whatever_its_neighbour_did_later(lab):
    lab.study("""
        import time
        from pathlib import Path

        def reads(session):
            return session.step("read", Path("needed.txt").read_text)

        def waits(session):
            return session.step("wait", lambda: time.sleep(0.1))

        def play(session):
            return session.in_parallel({"read": reads, "waited": waits})

        study = Study(subject=play, arms={"a": {}})
    """)
    assert "FileNotFoundError" in lab.run(expect=1).err
    lab.write("needed.txt", "here")
    lab.run()
    assert lab.export()[0]["read"] == "here"
    assert [entry["asked"]["name"] for entry in lab.journal("a-r0", "step")] == ["read", "wait", "read"]


def test_a_branch_may_not_use_the_session_that_it_came_from(lab):
    lab.study("""
        def play(session):
            session.in_parallel({"one": lambda branch: session.step("clock", lambda: 1)})

        study = Study(subject=play, arms={"a": {}})
    """)
    assert "in each branch the session that it is given" in lab.run(expect=1).err
