"""`run --pilot --item ID` plays one item in every arm, and prints the transcripts."""

import pytest

STUDY = """
def play(session):
    for turn in range(2):
        asked = f"{session.config.prompt} {session.item} {open('studies/ending.txt').read()}"
        session.ask("actor", [{"role": "user", "content": asked}])
    return {"solved": True}

study = Study(
    subject=play,
    items=[{"id": name} for name in ("x", "y", "z")],
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B\\x1b[2J"}},
    replicates=3,
    hypotheses=[Fisher("solved", higher="a", lower="b")],
)
"""


@pytest.fixture
def pilot(lab, server):
    lab.study(STUDY)
    lab.write("studies/ending.txt", "Briefly.")
    return lambda *words: lab.command("run", "trial", *server.overrides, "--pilot", "--item", *words)


def test_it_shows_one_item_again_after_each_edit_and_the_study_leaves_that_out(lab, server, pilot):
    shown = pilot("y")
    assert shown.status == 0, shown.err
    assert "A {'id': 'y'} Briefly." in shown.out and "B\\x1b[2J {'id': 'y'}" in shown.out
    assert pilot("y").out == shown.out and len(server.requests) == 4
    lab.write("studies/ending.txt", "At length.")
    assert "A {'id': 'y'} At length." in pilot("y").out
    lab.study(STUDY.replace("{session.item}", "{session.item}!"))
    assert "A {'id': 'y'}! At length." in pilot("y").out
    assert lab.command("verify", "trial", "--pilot").status == 0
    assert lab.run(*server.overrides).json["hypotheses"][0]["verdict"] == "inconclusive"
    assert {row["item_index"] for row in lab.export()} == {"0", "2"}


def test_it_obeys_a_cap_and_an_item_that_was_half_seen_is_piloted(lab, server, pilot):
    stopped = pilot("z", "runner.max_calls=1")
    assert (stopped.status, len(server.requests)) == (1, 1) and "{'id': 'z'}" in stopped.out
    lab.run(*server.overrides)
    assert {row["item_index"] for row in lab.export()} == {"0", "1"}


def test_an_agent_that_no_hash_covers_is_played_afresh(lab, pilot):
    lab.study(
        "def play(session): session.run(['cat', session.item], roles=())\n"
        f"study = Study(subject=play, arms={{'a': {{}}}}, items=['', '{lab.path}/.agent'])"
    )
    for text in ("the first draft", "the second draft"):
        lab.write(".agent", text)
        assert text in pilot("1").out
    assert "an index from 0 to 1" in pilot("2").err


def test_a_wrong_id_is_refused(lab, pilot):
    assert "No item has the id '1'. Choose from: x, y, z." in pilot("1").err
    assert "--item needs --pilot" in lab.run("--item", "x", expect=2).err
