"""`Study(looks=N)`: a run that stops once its hypotheses are settled."""

import json
import re
import signal
import threading
from random import Random

import pytest

from support.lab import wait_until
from support.providers import StandIn
from support.server import Raw

STUDY = """
from goalgraph.scorers import exact
ITEMS = [{"id": n, "page": n // 4, "target": "yes"} for n in range(80)]
study = Study(
    subject=answer_prompt,
    items=Items(%(items)s),
    arms={name: {"prompt": name + " {id}"} for name in %(arms)r},
    scorers={"correct": exact("answer")},
    hypotheses=[Difference("correct", higher=name, lower="base") for name in %(arms)r[1:]],
    looks=%(looks)d,
)
"""
RATES = {"base": 0.1, "sure": 1.0, "fair": 0.45, "same": 0.1}


def study(lab, *arms, looks=4):
    lab.study(STUDY % {"arms": ("base", *arms), "items": "ITEMS", "looks": looks})


def answer(body):
    arm, number = body["messages"][0]["content"].split()
    return "yes" if Random(number + arm.replace("same", "base")).random() < RATES[arm] else "no"


def asked(server, arm):
    return sorted(
        int(n) for body in server.requests for n in re.findall(rf"^{arm} (\d+)", body["messages"][0]["content"])
    )


def decision(result):
    return [(each["verdict"], each["p"], each["effect"]) for each in result.json["hypotheses"]], result.json["arms"]


@pytest.fixture
def model(server):
    server.respond = answer
    return server


def test_an_arm_stops_once_its_hypothesis_is_settled_and_the_run_once_all_are(lab, model):
    study(lab, "sure", "fair", "same")
    result = lab.run(*model.overrides)
    assert [each["verdict"] for each in result.json["hypotheses"]] == ["supported", "supported", "inconclusive"]
    sizes = {arm: len(asked(model, arm)) for arm in RATES}
    assert sizes["sure"] == 20 < sizes["fair"] == sizes["base"] < 80
    assert "Look 1 of 4: going on, without sure" in result.err
    assert (result.json["status"], result.json["arms"]["sure"]["spared"]) == ("complete", 60)
    rows = [row for row in lab.export() if row["arm"] == "sure"]
    assert {(row["look"], row["spared"]) for row in rows} == {("1", "False"), *((look, "True") for look in "234")}
    assert "nothing is spent" in lab.run(*model.overrides).err
    assert lab.command("verify", "trial").status == 0


def test_a_look_takes_whole_clusters_in_an_order_that_sorting_the_items_does_not_change(lab, model):
    seen = []
    for name, items in (("trial", "ITEMS"), ("other", "ITEMS[::-1]")):
        lab.study(STUDY % {"arms": ("base", "sure"), "items": f'{items}, cluster="page"', "looks": 2}, name)
        lab.run(*model.overrides, study=name)
        seen.append(asked(model, "sure"))
        model.requests.clear()
    assert seen[0] == seen[1] != list(range(40))
    assert len(seen[0]) == 40 == 4 * len({number // 4 for number in seen[0]})


def test_the_decision_is_the_same_at_any_concurrency_and_after_a_kill_during_a_look(lab, model):
    study(lab, "fair")
    one, many = (decision(lab.run(*model.overrides, f"runner.concurrency={n}", f"store=s{n}")) for n in (1, 64))
    assert one == many
    total, held = len(model.requests) // 2, threading.Event()
    assert 40 < total < 160
    model.requests.clear()
    model.respond = lambda body: answer(body) if len(model.requests) < 40 or held.wait(60) else ""
    run = lab.spawn("run", "trial", *model.overrides, "runner.concurrency=1")
    wait_until(lambda: len(model.requests) == 40)
    held.set()
    last = lab.folder() / "sessions"
    wait_until(lambda: sum('"kind":"score"' in path.read_text() for path in last.iterdir()) >= 40)
    run.send_signal(signal.SIGKILL)  # while it loads the libraries that take the first look
    run.communicate()
    assert not (lab.folder() / "notes.jsonl").exists()
    assert lab.command("report", "trial", "--json").json["hypotheses"][0]["verdict"] is None
    assert decision(lab.run(*model.overrides)) == one
    assert len(model.requests) == total


def test_a_look_waits_for_a_session_that_is_to_be_tried_again(lab, model):
    study(lab, "sure")
    failed = []
    model.respond = lambda body: answer(body) if failed else failed.append(body) or Raw(500, "down")
    [result] = lab.run(*model.overrides, "runner.retries=0").json["hypotheses"]
    assert (result["verdict"], result["pairs"], len(model.requests)) == ("supported", 20, 41)


def test_going_on_after_a_stop_confirms_nothing_and_a_pilot_has_no_looks(lab, model):
    study(lab, "same")
    stopped = lab.run(*model.overrides).json
    assert stopped["arms"]["same"]["spared"] > 0
    study(lab, "same", looks=1)
    assert lab.command("amend", "trial", *model.overrides, "--reason", "Not yet.").status == 0
    [result] = lab.run(*model.overrides).json["hypotheses"]
    assert (result["verdict"], result["pairs"], result["as_registered"]["verdict"]) == (
        "exploratory",
        80,
        "inconclusive",
    )
    study(lab, "sure")
    assert lab.run(*model.overrides, "--pilot").json["arms"]["sure"]["analysed"] == 16


@pytest.mark.parametrize(("arm", "calls", "look"), [("sure", 10, 0), ("fair", 40, 1)])
def test_notes_that_stop_a_study_early_are_not_believed(lab, model, arm, calls, look):
    study(lab, arm)
    honest = decision(lab.run(*model.overrides, "store=honest")), len(model.requests)
    model.requests.clear()
    lab.run(*model.overrides, f"runner.max_calls={calls}", "runner.concurrency=1", expect=1)
    forged = {"kind": "start", "format": 2, "version": "0", "time": 0, "last_looks": {"base": look, arm: look}}
    (lab.folder() / "notes.jsonl").write_text(json.dumps(forged) + "\n")
    assert lab.command("report", "trial", "--json").json["hypotheses"][0]["verdict"] in (None, "inconclusive")
    (found, arms), (wanted, planned) = decision(lab.run(*model.overrides)), honest[0]
    assert (found[0][1:], arms, len(model.requests)) == (wanted[0][1:], planned, honest[1])
    assert found[0][0] == ("exploratory" if look else "supported")  # which had a stop on record, and went on


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ("looks=0", "from 1 to 20"),
        ("looks=2", "it has none"),
        ('looks=2, hypotheses=[SignFlip("turns", higher="a", lower="b")]', "only one"),
    ],
)
def test_looks_that_could_not_be_taken_are_refused(lab, design, message):
    lab.study(f'study = Study(arms={{"a": {{"max_turns": 1}}, "b": {{"max_turns": 2}}}}, {design})')
    assert message in lab.run(expect=2).err


@pytest.mark.parametrize(
    ("design", "played"),
    [("items=range(2), chain=True, replicates=24", 24), ("items=range(24), replicates=2", 24), ("replicates=24", 12)],
)
def test_a_look_takes_whole_chains_or_items_or_replicates(lab, design, played):
    lab.study(f"""
    def play(session):
        session.ask("actor", [{{"role": "user", "content": session.config.word}}])
        return {{"long": len(session.config.word) > 1}}

    study = Study(subject=play, base={{"word": ""}}, arms={{"a": {{"word": "aa"}}, "b": {{"word": "b"}}}}, {design},
                  looks=2, stages={{"first": Stage()}}, hypotheses=[Difference("long", higher="a", lower="b")])
    """)
    found = lab.run().json
    [result] = found["hypotheses"]
    assert (result["verdict"], result["pairs"], found["arms"]["a"]["analysed"]) == ("supported", 12, played)


def test_a_batch_holds_one_look(lab, monkeypatch):
    study(lab, "sure")
    with StandIn("openai") as provider:
        for variable, value in provider.env.items():
            monkeypatch.setenv(variable, value)
        provider.respond = answer
        result = lab.run("actor.model=openai/gpt-6-luna", "runner.batch=on")
        assert (result.json["hypotheses"][0]["verdict"], len(provider.batches), len(provider.bills)) == (
            "supported",
            1,
            40,
        )


def test_a_tripwire_added_after_a_stop_does_not_take_it_back(lab, model):
    study(lab, "sure")
    path = lab.path / "studies/trial.py"
    path.write_text(path.read_text().replace('higher=name, lower="base"', 'lower=name, higher="base"'))
    assert decision(lab.run(*model.overrides))[0][0][0] == "contradicted"
    path.write_text(
        path.read_text().replace("    looks=", '    tripwires=[Tripwire("correct", at_least=0.5)],\n    looks=')
    )
    assert lab.command("amend", "trial", *model.overrides, "--reason", "To go on.").status == 0
    [result] = lab.run(*model.overrides, expect=3).json["hypotheses"]
    assert (result["verdict"], result["pairs"], len(model.requests)) == ("invalid", 20, 40)


def test_each_late_hypothesis_has_all_the_looks_of_its_own_arms(lab, model):
    study(lab, "sure", "fair")
    _, fair = lab.run(*model.overrides).json["hypotheses"]
    late = '[1:]] + [SignFlip("correct", higher=name, lower="base") for name in ("sure", "fair")],'
    path = lab.path / "studies/trial.py"
    path.write_text(path.read_text().replace("[1:]],", late))
    assert lab.command("amend", "trial", *model.overrides, "--reason", "More.").status == 0
    assert [each["pairs"] for each in lab.run(*model.overrides).json["hypotheses"]] == [20, fair["pairs"]] * 2
