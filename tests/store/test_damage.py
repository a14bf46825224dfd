"""Damage to a store costs only what it touches, and what merely looks like damage costs nothing."""

import shutil

import pytest

from support.quiz import QUIZ, solving, verdicts


@pytest.fixture
def finished(lab, server):
    server.respond = solving(9, 2)
    lab.study(QUIZ.replace("range(60)", "range(20)"))
    return lab.run(*server.overrides).json


def damage(path, number, line=b"\0" * 40 + b"\n"):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[: number - 1], line, *lines[number:]]))


@pytest.mark.parametrize("line", [b"\0" * 40 + b"\n", b'{"kind":"call","time":1}\n', b"\xff" * 5000 + b"\n"])
def test_a_journal_damaged_after_its_report_is_one_lost_session_until_it_is_restored(lab, server, finished, line):
    path = lab.folder() / "sessions" / "a-r0-i0.jsonl"
    whole = path.read_bytes()
    damage(path, 2, line)
    for result in (lab.command("report", "trial", "--json"), lab.run(*server.overrides)):
        assert (result.status, verdicts(result), result.json["arms"]["a"]["lost"]) == (0, ["supported"], 1)
        assert result.json["deviations"] == ["In the store, line 2 of a-r0-i0.jsonl is damaged."]
    assert (sum(row["finished"] == "True" for row in lab.export()), len(server.requests)) == (39, 40)
    checked = lab.command("verify", "trial")
    assert (checked.status, "line 2 of a-r0-i0.jsonl is damaged" in checked.out) == (1, True)
    path.write_bytes(whole)
    assert (lab.run(*server.overrides).json, lab.command("verify", "trial").status) == (finished, 0)


def test_a_journal_damaged_by_a_power_cut_is_played_on_from_its_last_sound_line(lab, server, finished):
    seals = lab.folder() / "seals.jsonl"
    seals.write_text(seals.read_text().splitlines(keepends=True)[0])  # the run never got to its seal
    damage(lab.folder() / "sessions" / "a-r0-i0.jsonl", 2)
    result = lab.run(*server.overrides)
    assert (result.json["hypotheses"], len(server.requests)) == (finished["hypotheses"], 41)
    assert "Line 2 of a-r0-i0.jsonl was damaged" in result.json["deviations"][0]
    assert len(list(lab.folder().glob("sessions/a-r0-i0.damaged-*"))) == 1
    assert lab.command("verify", "trial").status == 0


@pytest.mark.parametrize(("name", "number"), [("runs.jsonl", 1), ("seals.jsonl", 2)])
def test_a_damaged_log_is_reported_and_costs_no_session(lab, server, finished, name, number):
    damage(lab.folder() / name, number)
    result = lab.run(*server.overrides).json
    assert result["hypotheses"] == finished["hypotheses"]
    assert result["deviations"] == [f"In the store, line {number} of {name} is damaged."]


def test_a_damaged_registration_blocks_no_other_and_no_rehearsal_stands_in_for_it(lab, server, finished):
    lab.run("--name", "dry")
    shutil.copytree(lab.folder(), lab.folder(name="copy"))
    (lab.folder(name="copy") / "registration.json").write_text("{")
    assert "registration 'copy' is damaged" in lab.run(*server.overrides).json["cautions"][0]
    assert len(lab.export()) == 40
    (lab.folder() / "registration.json").write_text("{")
    assert "registration.json is damaged" in lab.command("export", "trial").err


def test_macos_twins_and_gits_line_ends_are_no_tampering(lab, server, finished):
    for path in [path for path in lab.path.rglob("*") if path.is_file()]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X\n\0")
    journal = lab.folder() / "sessions" / "a-r0-i3.jsonl"
    journal.with_stem("a-r0-i3 2").write_bytes(journal.read_bytes())  # as a cloud drive leaves
    checked = lab.command("verify", "trial")
    assert checked.status == 0, checked.out
    assert (lab.run(*server.overrides).json, len(server.requests)) == (finished, 40)


def test_a_kill_between_an_amendment_and_its_seal_is_no_tampering_but_a_planted_one_is(lab, server, finished):
    seals = lab.folder() / "seals.jsonl"
    before = seals.read_bytes()
    lab.study(QUIZ.replace("range(60)", "range(20), attempts=5"))
    lab.command("amend", "trial", *server.overrides, "--reason", "A poor network.")
    seals.write_bytes(before)
    assert lab.command("verify", "trial").status == 0
    result = lab.run(*server.overrides)
    assert (verdicts(result), len(result.json["deviations"])) == (["supported"], 1)
    assert "amendment-1.json" in seals.read_text()
    shutil.copy(lab.folder() / "amendment-1.json", lab.folder() / "amendment-2.json")
    assert verdicts(lab.run(*server.overrides)) == ["exploratory"]
