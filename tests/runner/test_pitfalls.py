"""Ways in which users of similar tools got hurt. pitfalls.md lists these, and those that are tested elsewhere."""

import tomllib
from pathlib import PureWindowsPath

import pytest
from packaging.requirements import Requirement
from sqlalchemy import make_url

from goalgraph.results.mlflow_writer import tracking_uri
from support.lab import CONVERSES, REPO
from support.server import Raw, seeded_reply


def test_the_same_prompt_is_asked_afresh_in_every_arm_replicate_and_turn(lab, server):
    server.respond = lambda body: str(len(server.requests))
    lab.study(CONVERSES.replace('f"{turn}: {said}"', '"the same"'))
    lab.run(*server.overrides, "runner=serial", expect=3)  # such arms are dead
    assert (
        len({row["answer"] for row in lab.export("--turns")}) == len({each["seed"] for each in server.requests}) == 12
    )


def test_the_litellm_releases_that_stole_credentials_cannot_be_installed():
    declared = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
    locked = {each.name: each for each in map(Requirement, (REPO / "requirements.lock").read_text().splitlines())}
    [litellm] = [each for each in map(Requirement, declared) if each.name == "litellm"]
    for requirement in (litellm, locked["litellm"]):
        assert not list(requirement.specifier.filter(["1.82.7", "1.82.8"]))
    assert all(str(locked[each.name].specifier).startswith("==") for each in map(Requirement, declared))


def test_a_windows_path_names_a_local_database():
    url = make_url(tracking_uri(PureWindowsPath(r"C:\My Lab\100% café#1")))
    assert (url.host, url.database) == (None, "C:/My Lab/100% café#1/mlflow.db")


def test_the_store_stays_where_it_was_named_though_a_subject_changes_folder(lab):
    (lab.path / "away").mkdir()
    lab.study(
        CONVERSES.replace(
            "    said = session.config",
            f"    __import__('os').chdir({str(lab.path / 'away')!r})\n    said = session.config",
        )
    )
    lab.run("store=results")
    assert len(list(lab.path.glob("results/studies/trial/main/sessions/*.jsonl"))) == 4
    assert (lab.path / "results/studies/trial/main/report.html").exists()
    assert not list((lab.path / "away").iterdir())


def test_each_loss_is_told_as_it_happens_and_the_status_says_so(lab, server):
    lab.study(CONVERSES)
    told = []

    def refuse_one_arm(body):
        if len(server.requests) == 2:  # the second session's first call waits for word of the first's loss
            told.append(next(line for line in process.stderr if line.startswith("Lost")))
        return Raw(400, "no") if body["messages"][0]["content"] == "0: A" else seeded_reply(body)

    server.respond = refuse_one_arm
    process = lab.spawn("run", "trial", *server.overrides, "runner=serial")
    assert process.wait(100) == 1
    with process:
        assert "Lost a-r0" in told[0] and "Lost a-r1" in process.stderr.read()


def test_hydras_own_command_line_which_breaks_on_new_pythons_is_never_built(lab, monkeypatch):
    monkeypatch.setattr("argparse.ArgumentParser.parse_args", lambda *_: pytest.fail("Hydra parsed the command line"))
    assert lab.command("sweep", "max_turns=1,2", "arm=off", "replicates=1").status == 0
