"""Stages and chains, for any subject."""

from support.server import Raw

STUDY = """
def play(session):
    staged = session.inherit("trail.txt", stage="first") if session.arm != "first" else b""
    trail = (session.inherit("trail.txt") or staged).decode() + str(session.item if session.item is not None else "s")
    session.ask("actor", [{"role": "user", "content": f"{session.arm}{session.replicate}{session.item}"}])
    session.attach("trail.txt", trail)
    return {"trail": trail, "won": session.arm == "a"}
study = Study(subject=play, arms={"a": {}, "b": {}}, items=range(3), chain=True, replicates=3,
              stages={"first": Stage(sessions=2)}, hypotheses=[MannWhitney("won", higher="a", lower="b")])
"""


def trails(lab):
    return {row["session_id"]: row["trail"] for row in lab.export()}


def test_each_session_inherits_from_the_one_before_and_tests_count_chains(lab):
    lab.study(STUDY)
    result = lab.run().json
    assert [trails(lab)[f"b-r1-i{item}"] for item in range(3)] == ["ss0", "ss01", "ss012"]
    assert list(result["arms"]) == ["a", "b"]
    [hypothesis] = result["hypotheses"]
    assert (hypothesis["samples"]["a"]["n"], hypothesis["p"], hypothesis["verdict"]) == (3, 0.1, "inconclusive")


def test_fisher_on_chains_is_registered_as_a_test_of_their_rates(lab):
    lab.study(STUDY.replace("MannWhitney", "Fisher"))
    result = lab.run()
    assert "is registered as a SignFlip test" in result.err
    assert [result.json["hypotheses"][0][key] for key in ("test", "effect", "p")] == ["sign_flip", 1, 0.25]
    lab.study(STUDY.replace("MannWhitney", "Fisher").replace('lower="b"', 'lower="b", expect=0.3'))
    assert "not independent" in lab.run("--name", "expecting", expect=2).err


def test_a_chain_waits_for_a_lost_session_and_passes_over_one_that_stays_lost(lab, server):
    server.respond = lambda body: Raw(400, "no") if body["messages"][0]["content"] == "a01" else "fine"
    lab.study(STUDY)
    assert lab.run(*server.overrides).json["arms"]["a"] == {"assigned": 9, "analysed": 8, "lost": 1}
    assert trails(lab)["a-r0-i2"] == "ss02"


def test_the_arms_wait_for_a_stage(lab, server):
    server.respond = lambda body: Raw(400, "no")
    lab.study(STUDY)
    lab.run(*server.overrides, expect=1)
    assert len(server.requests) == 1
