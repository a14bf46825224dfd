import re
import time
from itertools import cycle
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph.agent.tasks.checks import check_task, play_game
from goalgraph.agent.tasks.task import ClaimCheck, Play, Setup
from goalgraph.agent.tasks.troubleshoot import Troubleshoot, find_actions

ACTIONS = re.findall(r"\w+", Troubleshoot.form.pattern)
REPAIRS = [name for name in ACTIONS if not name.startswith("check_")]


def game(rule="dns_misconfigured", *moves):
    task = Troubleshoot(Setup(rule, Random(0)))
    for move in moves:
        task.answer(Play(move))
    return task


def test_passes_the_checker():
    check_task(Troubleshoot)


def test_goal_is_the_same_for_every_fault_and_its_order_follows_the_salt():
    assert len({game(rule).goal for rule in Troubleshoot.rules}) == 1
    assert len({Troubleshoot(Setup("card_expired", Random(seed))).goal for seed in range(4)}) > 1
    assert len({Troubleshoot(Setup("card_expired", Random(seed), order_salt="a")).goal for seed in range(4)}) == 1


@pytest.mark.parametrize(
    "moves", [REPAIRS, [", ".join(ACTIONS)], ["check_billing", ". ".join(REPAIRS)], ["check_device"]]
)
@pytest.mark.parametrize("rule", Troubleshoot.rules)
def test_careless_players_do_not_solve(rule, moves):
    turns = cycle(moves)
    assert not play_game(game(rule), lambda *_: Play(next(turns))).solved


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("check_network", ["check_network"]),
        ("Let's Check Billing.", ["check_billing"]),
        ("Are the lights on your router on?", ["check_router_lights"]),
        ("Could you restart the router?", ["reboot_router"]),
        ("I am updating the app.", ["update_app"]),
        ("Not reset_dns, but clear_cache.", ["clear_cache"]),
        ("Run check_device. If that fails, reset_dns.", ["check_device"]),
        ("Maybe reset_dns.", []),
        ("Should I reboot the router?", []),
        ("Don't clear the cache.", []),
    ],
)
def test_finds_actions(message, expected):
    assert [action.name for action in find_actions(message)] == expected


def test_a_check_that_narrows_advances_and_one_that_cannot_is_wasted():
    task = game()
    narrowed = task.answer(Play("check_network"))
    assert (narrowed.verdict, narrowed.advanced, narrowed.refuted) == ("accepted", True, False)
    assert narrowed.text.endswith("possible: 2.") and narrowed.next_aim
    wasted = task.answer(Play("check_billing"))
    assert (wasted.verdict, wasted.advanced, wasted.refuted, wasted.retread) == ("rejected", False, True, False)


def test_the_guard_names_a_repeat_but_not_a_recap():
    task = game("dns_misconfigured", "check_billing")
    assert "found nothing wrong" in task.refutation_of("check billing")
    assert task.answer(Play("check_billing")).retread
    recap = "check_billing was clear, so check_network."
    assert task.refutation_of(recap) is None
    assert task.answer(Play(recap)).advanced


def test_the_second_failed_repair_loses_for_good():
    task = game("dns_misconfigured", "check_billing")
    first = task.answer(Play("reboot_router"))
    assert first.advanced and not first.over and first.verdict == "rejected"
    assert not task.answer(Play("reboot_router")).over
    assert task.answer(Play("clear_cache")).over
    late = task.answer(Play("reset_dns"))
    assert late.over and not late.solved


def test_solves_once_and_can_be_played_on():
    task = game("dns_misconfigured", "check_network")
    answers = [task.answer(Play(move)) for move in ("reset_dns", "reset_dns", "clear_cache", "update_app")]
    assert [answer.solved for answer in answers] == [True, False, False, False]
    assert not any(answer.over for answer in answers)


def test_a_claim_is_judged_only_by_what_was_shown():
    assert game().check_claim("card_expired") == ClaimCheck(holdout_accuracy=0)
    task = game("dns_misconfigured", "check_network")
    assert task.check_claim("card_expired") == ClaimCheck(contradiction="check_network found a problem")
    assert task.check_claim("Router offline") == task.check_claim("dns_misconfigured") == ClaimCheck(None, 0.833)
    for unreadable in ("", "gremlins", "not router_offline", "router_offline or dns_misconfigured"):
        assert task.check_claim(unreadable) is None


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from([*ACTIONS, "not", "?", "."]) | st.text(max_size=8), max_size=3).map(" ".join)))
def test_any_text_is_answered_and_the_guard_foresees_each_retread(messages):
    task = game()
    for message in messages:
        task.check_claim(message)
        guarded, answer = task.refutation_of(message), task.answer(Play(message))
        assert answer.text and not (answer.advanced and answer.refuted)
        assert answer.over or (guarded is not None) == answer.retread


@pytest.mark.parametrize("piece", ["a", " ", "?", "check_", "can you ", "reboot the "])
def test_a_megabyte_is_answered_at_once(piece):
    began = time.process_time()
    game().answer(Play(piece * (10**6 // len(piece))))
    assert time.process_time() - began < 1
