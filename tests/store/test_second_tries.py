"""What was chosen after a look at the data confirms nothing: a size, another try, a piloted design, a redraw."""

import shutil

import pytest

from support.quiz import CUT_OFF, QUIZ, asked, solving, verdicts

SAMPLED = QUIZ.replace("items=range(60)", "replicates=5").replace("{session.item}", "{session.replicate}")


def test_a_larger_sample_after_a_look_is_exploratory_beside_the_registered_verdict(lab, server):
    server.respond = solving(10, 2)
    lab.study(SAMPLED)
    first = lab.run(*server.overrides).json["hypotheses"][0]
    amended = lab.command("amend", "trial", *server.overrides, "replicates=20", "--reason", "Nearly.")
    assert "now exploratory. The sample size" in amended.out
    [found] = lab.run(*server.overrides, "replicates=20").json["hypotheses"]
    assert (found["p"] < 0.001, found["verdict"], first["verdict"]) == (True, "exploratory", "inconclusive")
    assert found["as_registered"] == first
    assert "registered size" in (lab.folder() / "report.html").read_text()
    assert {row["exploratory"] for row in lab.export()} == {"True"}


def test_a_larger_sample_before_any_data_is_confirmatory(lab, server):
    server.respond = solving(10, 2)
    lab.study(SAMPLED)
    lab.command("register", "trial", *server.overrides)
    lab.command("amend", "trial", *server.overrides, "replicates=20", "--reason", "More money.")
    assert verdicts(lab.run(*server.overrides, "replicates=20")) == ["supported"]


def test_another_try_is_exploratory_with_the_first_verdict_beside_it_even_once_that_is_deleted(lab, server):
    server.respond = solving(10, 2)
    lab.study(SAMPLED)
    lab.run(*server.overrides)
    second = lab.run(*server.overrides, "replicates=20", "seed=5", "--name", "second")
    assert "A further try is exploratory" in second.err
    assert verdicts(second) == ["exploratory"]
    assert second.json["hypotheses"][0]["earlier"][0].startswith("Tried before, in main: inconclusive")
    assert verdicts(lab.command("report", "trial", "--name", "main", "--json")) == ["inconclusive"]
    shutil.rmtree(lab.folder())
    assert lab.command("report", "trial", "--json").json["hypotheses"] == second.json["hypotheses"]


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("range(60)", "range(89, -1, -1)", "exploratory"),
        ("Fisher", "McNemar", "exploratory"),
        ('"a"', '"renamed"', "exploratory"),
        ("def play", "UNUSED = 1\ndef play", "exploratory"),
        ("items=", 'base={"judge.temperature": 1}, items=', "exploratory"),
        ("items=", 'base={"actor.max_tokens": 999}, items=', "exploratory"),
        ("items=", 'base={"unread": 1}, items=', "exploratory"),
        ('"solved"', '"correct"', "exploratory"),
        ("range(60)", "range(60, 120)", "supported"),
        ("items=", 'base={"actor.temperature": 1}, items=', "supported"),
    ],
)
def test_only_new_items_or_other_arms_make_a_new_question(lab, server, old, new, verdict):
    server.respond = solving(8, 3)
    lab.study(QUIZ)
    lab.run(*server.overrides)
    lab.study(QUIZ.replace(old, new))
    assert verdicts(lab.run(*server.overrides, "--name", "second")) == [verdict]


def test_a_replication_that_was_frozen_before_the_first_data_is_confirmatory(lab, server):
    server.respond = solving(10, 2)
    lab.study(SAMPLED)
    lab.run("--name", "dry")
    assert lab.command("register", "trial", *server.overrides, "replicates=20", "--name", "second").status == 0
    lab.run(*server.overrides, "--name", "main")
    assert verdicts(lab.run(*server.overrides, "replicates=20", "--name", "second")) == ["supported"]


def test_a_try_that_a_tripwire_voided_may_be_made_again(lab, server):
    server.respond = lambda body: CUT_OFF
    lab.study(QUIZ)
    lab.run(*server.overrides, expect=3)
    server.respond = solving(8, 3)
    [found] = lab.run(*server.overrides, "--name", "mended").json["hypotheses"]
    assert (found["verdict"], found["earlier"]) == ("supported", ["Tried before, in main: invalid."])


def test_a_renamed_file_is_not_paid_for_again_unasked_and_is_no_new_question(lab, server):
    server.respond = solving(8, 3)
    path = lab.study(QUIZ)
    lab.run(*server.overrides)
    path.rename(path.with_name("final.py"))
    for command in ("run", "register"):
        result = lab.command(command, "final", *server.overrides)
        assert (result.status, "name it trial.py again" in result.err, len(server.requests)) == (2, True, 120)
    assert verdicts(lab.run(*server.overrides, "--name", "main", study="final")) == ["exploratory"]


def items_asked(server):
    items = {asked(body)[1] for body in server.requests}
    server.requests.clear()
    return items


def test_a_pilot_plays_a_share_of_the_items_and_the_study_leaves_those_out(lab, server):
    server.respond = solving(8, 3)
    lab.study(QUIZ.replace('"A"', '"B "'))
    lab.run(*server.overrides, "--pilot")
    piloted = items_asked(server)
    lab.study(QUIZ.replace("range(60)", "range(59, -1, -1)"))
    lab.run(*server.overrides, "--pilot")
    assert (items_asked(server), len(piloted)) == (piloted, 12)
    lab.command("register", "trial", *server.overrides)
    result = lab.run(*server.overrides)
    assert items_asked(server) == set(range(60)) - piloted
    assert (verdicts(result), result.json["hypotheses"][0]["samples"]["a"]["n"]) == (["supported"], 48)
    assert lab.command("verify", "trial").status == 0
    # The posted page says which they are, so a checkout without the store runs the same plan.
    assert lab.run(*server.overrides, "store=fresh").json["fingerprint"] == result.json["fingerprint"]


def test_items_piloted_before_an_amendment_are_left_out_by_it(lab, server):
    server.respond = solving(8, 3)
    lab.study(QUIZ.replace('"A"', '"B "'))
    lab.command("register", "trial", *server.overrides)
    lab.study(QUIZ)
    lab.run(*server.overrides, "--pilot")
    assert "left out: 0 -> 12" in lab.command("amend", "trial", *server.overrides, "--reason", "A is better.").out
    assert lab.run(*server.overrides).json["arms"]["a"]["assigned"] == 48


def test_a_scripted_pilot_costs_no_items(lab, server):
    server.respond = solving(8, 3)
    lab.study(QUIZ)
    lab.run("--pilot")
    assert lab.run(*server.overrides).json["arms"]["a"]["assigned"] == 60


@pytest.mark.parametrize(("then", "verdict"), [("fixed_items=True, items=", "supported"), ("items=", "exploratory")])
def test_fixed_items_with_sampled_replies_are_piloted_whole(lab, server, then, verdict):
    server.respond = solving(8, 3)
    lab.study(QUIZ.replace("items=", "fixed_items=True, items="))
    assert lab.run(*server.overrides, "--pilot").json["arms"]["a"]["assigned"] == 60
    lab.study(QUIZ.replace("items=", then))
    assert verdicts(lab.run(*server.overrides)) == [verdict]


def test_a_pilot_whose_calls_were_greedy_has_previewed_fixed_items(lab, server):
    server.respond = solving(8, 3)
    lab.study(QUIZ.replace("items=range(60)", "fixed_items=True, items=range(8)").replace("}])", "}], temperature=0)"))
    lab.run(*server.overrides, "--pilot")
    assert verdicts(lab.run(*server.overrides)) == ["exploratory"]


def test_a_session_that_was_deleted_and_played_again_was_redrawn_after_being_seen(lab, server):
    server.respond = solving(8, 3)
    lab.study(QUIZ)
    assert verdicts(lab.run(*server.overrides)) == ["supported"]
    (lab.folder() / "sessions" / "a-r0-i9.jsonl").unlink()
    [found] = lab.run(*server.overrides).json["hypotheses"]
    assert (found["verdict"], "a-r0-i9.jsonl" in found["reasons"][0]) == ("exploratory", True)


def test_commands_mean_the_real_registration_and_say_which(lab, server):
    server.respond = solving(8, 3)
    lab.study(SAMPLED)
    lab.command("register", "trial", *server.overrides)
    lab.run("--name", "dry", "model=scripted")
    lab.run("--pilot")
    assert lab.command("verify", "trial").out.startswith("trial (main, plan ")
    assert lab.command("export", "trial").err.startswith("trial (main, plan ")
    assert lab.run(*server.overrides).json["name"] == "main"
    assert ", simulated)" in lab.command("export", "trial", "model=scripted").err


def test_a_real_run_after_a_rehearsal_is_no_change_to_that(lab, server):
    server.respond = solving(8, 3)
    lab.study(SAMPLED)
    lab.run("--name", "dry")
    assert lab.run(*server.overrides).json["name"] == "main"


def test_a_run_that_was_given_up_before_any_session_ended_is_no_try(lab, server):
    server.respond = solving(8, 3)
    twice = QUIZ.replace("    reply =", '    session.ask("actor", [{"role": "user", "content": "A 0"}])\n    reply =')
    lab.study(twice)
    lab.command("run", "trial", *server.overrides, "runner=serial", "runner.max_calls=1")
    assert len(server.requests) == 1
    assert verdicts(lab.run(*server.overrides, "--name", "second")) == ["supported"]
