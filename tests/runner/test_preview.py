"""`goalgraph plan`, the unit of analysis, and results as DataFrames."""

import re

import pytest

import goalgraph
from goalgraph import Difference, Fisher, MannWhitney, McNemar, SignFlip
from goalgraph.results.description import FEW_UNITS
from goalgraph_analysis.design import Design
from goalgraph_analysis.power import assess_power
from support.lab import ASKS_THREE_TIMES
from support.server import completion


def ceiling(out):
    return [float(cell.replace(",", "").strip("$")) for cell in re.search(r"in all +(.*)", out)[1].split()]


def test_plan_shows_arms_power_and_weak_points_and_touches_nothing(lab, server):
    result = lab.command("plan", "demo", *server.overrides)
    assert (result.status, server.requests, (lab.path / "mlruns").exists()) == (0, [], False)
    for part in ("What differs between arms", "Power for solved", "Low power", "unknown"):
        assert part in result.out
    assert "differ in aim_system, graph_memory_mode at once" in result.out
    assert "In full, the model judges itself" in result.out


@pytest.mark.parametrize(
    ("size", "words", "warning"),
    [
        ("items=range(3)", [], "with 3 items an arm, only a large effect"),
        ("items=Items([{'n': n, 'c': n % 5} for n in range(30)], cluster='c')", [], "30 items an arm in 5 clusters"),
        ("items=range(30)", [], None),
        ("items=range(3)", ["--pilot"], None),
    ],
)
def test_a_run_warns_of_a_small_study_before_it_spends(lab, server, size, words, warning):
    lab.study(f"""
        def play(session):
            return {{"long": len(session.ask("actor", [{{"role": "user", "content": session.arm}}]).text) > 9}}
        study = Study(subject=play, {size}, arms={{"a": {{}}, "b": {{}}}},
                      hypotheses=[Difference("long", higher="a", lower="b")])
    """)
    said = lab.command("run", "trial", *words, *server.overrides, "runner.max_calls=1").err
    assert warning in said if warning else "large effect" not in said


def test_that_warning_is_true_of_each_test_of_a_difference():
    sides = {"higher": "a", "lower": "b"}
    for test in (Difference, Fisher, MannWhitney, McNemar, SignFlip):
        design = Design(hypotheses=(test("y", **sides),), arms=("a", "b"), shared_items=True)
        assert assess_power(design, FEW_UNITS - 1)[0].needed >= FEW_UNITS


def test_a_sound_plan_gets_no_warning(lab):
    arms = {"a": {"judge_suggestions": True}, "b": {"judge_suggestions": False}}
    hypothesis = 'Fisher("solved", higher="a", lower="b", expect=(0.45, 0.05))'
    base = {"judge.model": "scripted/constant", "max_turns": 2}
    lab.study(f"study = Study(base={base}, arms={arms}, replicates=20, hypotheses=[{hypothesis}])")
    out = lab.command("plan", "trial").out
    assert "power is 81%" in out
    assert "nothing was found wrong" in out


def test_the_ceiling_is_above_a_run_where_every_mechanism_fires_and_is_priced(lab):
    base = {
        "task": "diagnosis",
        "max_turns": 6,
        "move_guard": True,
        "aim_fork_mode": "judgement",
        "actor.max_tokens": 100,
    }
    lab.study(f"study = Study(base={base | {'persistence': 1, 'patience': 1}}, arms={{'a': {{}}}}, replicates=3)")
    calls, tokens_in, tokens_out, cost = ceiling(lab.command("plan", "trial", "actor.model=openai/gpt-4o").out)
    assert calls == 3 * 6 * (2 + 3 + 1)
    assert cost == pytest.approx(tokens_in * 2.5e-6 + tokens_out * 1e-5, abs=0.01)
    lab.run()
    spent = goalgraph.load("trial").sessions[["llm_calls", "input_tokens", "output_tokens"]].sum()
    assert all(0 < used <= most for used, most in zip(spent, (calls, tokens_in, tokens_out), strict=True))


@pytest.mark.parametrize(
    ("old", "new", "status", "phrase"),
    [
        ('{"length":', '{"lenght":', 2, "Fault: a hypothesis tests 'length'"),
        ("MannWhitney", "Fisher", 2, "must be true or false"),
        ("replicates=2", 'tripwires=[Tripwire("tools_used > 0")]', 2, "which no arm recorded"),
        ("replicates=2", 'tripwires=[Tripwire("length < 0", arm="b")]', 0, "would have tripped on b"),
        ("session.config.prompt", "'A'", 0, "tripwire prompt tripped"),
        ("len(reply.text)", "int(reply.text)", 0, "The rehearsal stopped"),
    ],
)
def test_the_rehearsal_catches_what_cannot_work(lab, old, new, status, phrase):
    lab.study(ASKS_THREE_TIMES.replace(old, new))
    result = lab.command("plan", "trial")
    assert (result.status, phrase in result.out) == (status, True), result.out


REPEATS = """
def play(session):
    return {"won": session.config.strong or session.item == 0}
study = Study(subject=play, arms={"a": {"strong": True}, "b": {"strong": False}}, items=range(4), replicates=5, %s)
"""


@pytest.mark.parametrize(("more", "units", "verdict"), [("", 4, "inconclusive"), ("fixed_items=True", 20, "supported")])
def test_the_unit_is_the_item_where_items_repeat(lab, more, units, verdict):
    lab.study(REPEATS % f'hypotheses=[MannWhitney("won", higher="a", lower="b")], {more}')
    [hypothesis] = lab.run().json["hypotheses"]
    assert (hypothesis["samples"]["a"]["n"], hypothesis["verdict"]) == (units, verdict)
    assert len({row["unit_id"] for row in lab.export() if row["arm"] == "a"}) == units


def test_every_kind_of_hypothesis_is_frozen_tested_and_logged(lab):
    lab.study("""
        def play(session):
            gain = session.config.x * session.config.y
            return {"score": 5 * gain + session.rng.random(), "won": bool(gain)}
        study = Study(
            subject=play, replicates=10,
            arms={f"{x}{y}": {"x": x, "y": y} for x in (0, 1) for y in (0, 1)},
            hypotheses=[
                McNemar("won", higher="11", lower="10"),
                SignFlip("score", higher="11", lower="01"),
                Equivalence("score", arms=("00", "01"), within=1),
                Interaction("score", larger=("11", "10"), smaller=("01", "00")),
            ],
        )
    """)
    assert lab.command("plan", "trial").status == 0
    result = lab.run()
    assert [each["verdict"] for each in result.json["hypotheses"]] == [
        "supported",
        "supported",
        "equivalent",
        "supported",
    ]
    assert lab.command("mlflow").status == 0
    assert lab.command("report", "trial", "--json").json == result.json
    assert all("equivalent" in (lab.folder() / f"report.{kind}").read_text().lower() for kind in ("html", "md", "tex"))


def test_sessions_and_turns_load_as_dataframes(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("store=elsewhere")
    results = goalgraph.load("trial", store=lab.path / "elsewhere")
    assert (len(results.sessions), len(results.turns)) == (4, 12)
    assert results.turns["answer"].tolist() == [row["answer"] for row in lab.export("--turns", "store=elsewhere")]
    assert results.sessions["finished"].dtype == bool


def test_the_report_leads_to_every_transcript(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    assert "transcripts/SESSION.txt" in (lab.folder() / "report.html").read_text()
    transcripts = sorted((lab.folder() / "transcripts").iterdir())
    assert [each.stem for each in transcripts] == ["a-r0", "a-r1", "b-r0", "b-r1"]
    assert lab.export("--turns")[0]["answer"] in transcripts[0].read_text()


def test_the_ceiling_is_taken_from_the_largest_item(lab):
    study = ASKS_THREE_TIMES.replace("{turn}", "{session.item}")
    lab.study(study.replace("replicates=2", 'items=["a", "word " * 9000]'))
    assert ceiling(lab.command("plan", "trial").out)[1] > 4 * 3 * 9000


def test_a_tripwire_may_read_a_column_that_only_its_own_arm_records(lab):
    study = ASKS_THREE_TIMES.replace("answer=reply.text", '**{f"answer_{session.config.prompt}": 1}')
    lab.study(study.replace("replicates=2", 'tripwires=[Tripwire("answer_B > 0", arm="b")]'))
    assert lab.run().json["status"] == "complete"


def test_a_window_lowers_the_ceiling_which_stays_above_a_run_whose_every_reply_is_full(lab, server):
    base = {"task": "constraints", "max_turns": 40, "stop_on_solve": False, "actor.max_tokens": 300}
    lab.study(f"study = Study(base={base}, arms={{'a': {{}}}})")
    whole, windowed = (ceiling(lab.command("plan", "trial", f"context_window={size}").out)[1] for size in (0, 2))
    server.respond = lambda body: completion(f"{len(server.requests):04} " * 239, usage=None)
    lab.run(*server.overrides, "context_window=2", "runner=serial", expect=3)  # such a judge is of no use
    spent = int(lab.export()[0]["input_tokens"])
    assert 40 * 300 < spent <= windowed < 0.75 * whole


def test_a_subject_says_how_much_a_prompt_can_carry(lab):
    declared = '@declare(outcomes={"length": int}, most_carried=lambda settings, reply: %s)\ndef play'
    tokens_in = {}
    for most in ("0", "reply", "99 * reply", "None"):
        lab.study(ASKS_THREE_TIMES.replace("def play", declared % most))
        tokens_in[most] = ceiling(lab.command("plan", "trial", "actor.max_tokens=100").out)[1]
    assert [each - tokens_in["0"] for each in tokens_in.values()] == [0, 12 * 100, 12 * 150, 12 * 150]


OWN_CLIENT = """
import json, subprocess, sys, threading, urllib.request
def call():
    body = json.dumps({"messages": [{"role": "user", "content": "Hi"}]}).encode()
    return len(urllib.request.urlopen("%s/chat/completions", body).read())
def patiently():
    while True:
        try: return call()
        except Exception: pass
def in_a_thread():
    thread = threading.Thread(target=quietly)
    thread.start(); thread.join()
def quietly():
    try: call()
    except BaseException: pass
def by_a_program():
    return subprocess.run([sys.executable, "-c", f"import runpy; runpy.run_path({__file__!r})['call']()"]).returncode
def play(session):
    return {"size": %s, "prompt": session.config.prompt}
study = Study(subject=play, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}})
"""


@pytest.mark.parametrize(
    "reach",
    [*(f"session.step('own', {name})" for name in ("call", "patiently", "in_a_thread", "by_a_program")), "call()"],
)
def test_plan_and_register_reach_no_model_and_do_not_guess_the_ceiling(lab, server, reach):
    lab.study(OWN_CLIENT % (server.url, reach))
    planned, registered = lab.command("plan", "trial"), lab.command("register", "trial")
    assert (planned.status, registered.status, server.requests) == (0, 0, [])
    assert "the ceiling is unknown" in planned.out and "$0" not in planned.out
    lab.run()
    assert len(server.requests) == 2


def test_a_step_that_stays_on_this_machine_is_rehearsed(lab):
    lab.study(ASKS_THREE_TIMES.replace('{"length": len(reply.text)}', '{"lenght": session.step("add", int)}'))
    assert "Did you mean 'lenght'?" in lab.command("plan", "trial").out


def test_two_models_at_one_address_get_no_warning_of_a_switch(lab, server):
    arms = '"a": {"actor.model": "openai/small"}, "b": {"actor.model": "openai/large"}}, base={"prompt": "A"'
    lab.study(ASKS_THREE_TIMES.replace('"a": {"prompt": "A"}, "b": {"prompt": "B"}', arms))
    result = lab.command("plan", "trial", server.overrides[1])
    assert (result.status, "model_switch" in result.out) == (0, False)
