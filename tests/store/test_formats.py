"""What a release stored opens whole, and a newer format is refused."""

import re
import shutil

import pytest

from support.lab import ASKS_THREE_TIMES, REPO


@pytest.mark.parametrize(("version", "name", "finished"), [(1, "whole", 2), (1, "half", 1), (2, "half", 1)])
def test_a_stored_study_reports_exports_verifies_and_runs(lab, version, name, finished):
    shutil.copytree(REPO / "tests" / "samples" / f"conversation_{version}", lab.path, dirs_exist_ok=True)
    journals = {path: path.read_bytes() for path in (lab.folder("talk", name) / "sessions").iterdir()}
    words = ["--name", name]

    def verify():
        checked = lab.command("verify", "talk", *words)
        assert checked.status == 0 and "replay: 2 sessions played again from the journal" in checked.out, checked.out

    verify()
    arms = lab.command("report", "talk", "--json", *words).json["arms"]
    assert sum(arm["analysed"] for arm in arms.values()) == finished
    assert len(lab.export("--turns", *words, study="talk")) == (6 if finished == 2 else 4)
    assert lab.run(*words, study="talk").json["status"] == "complete"
    assert [row["llm_calls"] for row in lab.export(*words, study="talk")] == ["6", "6"]
    assert all(path.read_bytes().startswith(stored) for path, stored in journals.items())
    verify()
    # The replay really compares the prompts.
    path = next(iter(journals))
    path.write_bytes(path.read_bytes().replace(b"Turn 1", b"Turn 7"))
    assert "now has other messages" in lab.command("verify", "talk", *words).out


def test_a_store_in_format_1_opens_and_resumes(lab):
    sample = REPO / "tests" / "samples" / "format_1"
    shutil.copytree(sample, lab.path, dirs_exist_ok=True)
    assert [(row["finished"], row["turns"]) for row in lab.export()] == [("True", "1"), ("False", "1")]
    assert [row["answer"] for row in lab.export("--turns")] == ["Hello, café", "Goodbye, café"]
    lab.write("ready.txt", "yes")
    assert lab.run().json["status"] == "complete"
    assert len(lab.journal("bye-r0", "call")) == 1


def test_a_registration_in_format_2_opens_with_its_items_scores_labels_and_looks(lab):
    shutil.copytree(REPO / "tests" / "samples" / "benchmark_2", lab.path, dirs_exist_ok=True)
    columns = ("item_id", "spared", "polite", "preferred", "preferred_label")
    assert {tuple(row[name] for name in columns) for row in lab.export()} == {
        ("x", "False", "False", "0.5", "0.0"),
        ("x", "False", "False", "0.5", ""),
        ("y", "True", "", "", ""),
    }
    assert lab.run().json["hypotheses"][0]["judge"] == "checked"
    assert lab.command("verify", "trial").status == 0


def test_a_store_in_a_newer_format_asks_for_an_upgrade(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    for path in (lab.folder() / "sessions" / "a-r0.jsonl", lab.folder() / "registration.json"):
        path.write_text(re.sub(r'"format": ?\d', '"format":9', path.read_text()))
        assert f"{path.name} was written by GoalGraph" in lab.command("export", "trial").err


def test_a_released_report_whose_verdict_todays_rules_withdraw_verifies_once_it_is_written_again(lab):
    shutil.copytree(REPO / "tests" / "samples" / "reported_1", lab.path, dirs_exist_ok=True)
    checked = lab.command("verify", "trial")
    assert checked.status == 1 and "was reported as 'supported'" in checked.out and "earlier rules" in checked.out
    assert "12 sessions played again" in checked.out
    [length, _] = lab.run().json["hypotheses"]  # which finds that the items are equal
    assert (length["samples"]["a"]["n"], length["verdict"], lab.export()[0]["own.cost"]) == (3, "inconclusive", "7")
    assert lab.command("verify", "trial").status == 0
