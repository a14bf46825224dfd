"""Replies that were cut off, empty, filtered or unusable give no verdict, nor do sessions that gave no value."""

import json
import runpy

import pytest

from support.lab import REPO
from support.quiz import CUT_OFF, QUIZ, asked, solving, tripped, verdicts
from support.server import Raw, completion

TO_THE_END = QUIZ.replace("items=", "dead_after=60, items=")
TOO_LONG = Raw(400, {"error": {"code": "context_length_exceeded", "message": "maximum context length is 8192 tokens"}})


def half_of_b(reply):
    return lambda prompt, item: reply if prompt == "B" and item % 2 else None


@pytest.mark.parametrize(
    ("reply", "words", "remedy"),
    [
        (CUT_OFF, ["actor.max_tokens=99"], "Raise actor.max_tokens"),
        (completion("The answer", "length"), [], "Set actor.max_tokens above the provider's own limit"),
        (completion(""), [], "why a reply was empty"),
        (completion("So", "content_filter"), [], "what the provider filters"),
    ],
)
def test_flawed_replies_that_could_account_for_a_verdict_make_it_invalid(lab, server, reply, words, remedy):
    server.respond = solving(8, 8, half_of_b(reply))
    lab.study(TO_THE_END)
    result = lab.run(*server.overrides, *words, expect=3)
    assert (verdicts(result), tripped(result)) == (["invalid"], {("cut_off_replies", "b")})
    [reason] = result.json["hypotheses"][0]["reasons"]
    assert "30 of 60 sessions" in reason and remedy in reason


def test_an_arm_that_is_often_cut_off_stops_the_run_early(lab, server):
    server.respond = solving(8, 8, half_of_b(CUT_OFF))
    lab.study(QUIZ)
    for _ in range(2):
        assert "actor.max_tokens" in lab.run(*server.overrides, "runner=serial", expect=3).err
        assert len(server.requests) == 20


def test_an_arm_that_starts_to_be_cut_off_later_stops_it_too(lab, server):
    server.respond = solving(8, 8, lambda prompt, item: CUT_OFF if prompt == "B" and item >= 12 else None)
    lab.study(QUIZ)
    lab.run(*server.overrides, "runner=serial", expect=3)
    assert len(server.requests) == 40


@pytest.mark.parametrize(
    ("b", "every", "verdict"), [(3, 20, "supported"), (8, 20, "inconclusive"), (0, 3, "supported")]
)
def test_flawed_replies_that_could_not_account_for_it_leave_the_verdict(lab, server, b, every, verdict):
    server.respond = solving(8, b, lambda prompt, item: CUT_OFF if prompt == "B" and item % every == 0 else None)
    lab.study(QUIZ)
    result = lab.run(*server.overrides)
    assert verdicts(result) == [verdict]
    assert [(each["name"], each["arm"]) for each in result.json["tripwires"] if each["state"] == "weak"] == [
        ("cut_off_replies", "b")
    ]


@pytest.mark.parametrize(("reply", "status"), [(CUT_OFF, 0), (completion("", "content_filter"), 3)])
def test_a_study_of_max_tokens_is_not_tripped_by_it_but_still_is_by_a_filter(lab, server, reply, status):
    server.respond = solving(8, 8, half_of_b(reply))
    lab.study(QUIZ.replace('"prompt": "B"', '"prompt": "B", "actor.max_tokens": 16'))
    assert (verdicts(lab.run(*server.overrides, expect=status)) == ["supported"]) == (status == 0)


def test_a_waiver_in_the_plan_lets_cut_off_replies_count(lab, server):
    server.respond = solving(8, 8, half_of_b(CUT_OFF))
    lab.study(QUIZ.replace("items=", 'waive={"cut_off_replies": "Running out is failing."}, items='))
    assert verdicts(lab.run(*server.overrides)) == ["supported"]


def test_a_reply_that_the_subject_asked_for_again_is_no_flaw(lab, server):
    def respond(body):
        is_first = sum(each["messages"] == body["messages"] for each in server.requests) == 1
        return CUT_OFF if is_first else solving(8, 3)(body)

    server.respond = respond
    lab.study(QUIZ.replace("    reply = ", "    for _ in range(2): reply = "))
    assert verdicts(lab.run(*server.overrides)) == ["supported"]


@pytest.mark.parametrize(("fails", "verdict"), [("B", "invalid"), ("AB", "supported")])
def test_a_fall_back_that_could_account_for_a_verdict_makes_it_invalid(lab, server, fails, verdict):
    def respond(body):
        if body["model"] == "x" and asked(body)[0] in fails:
            return TOO_LONG
        answer = completion(solving(8, 3)(body))
        answer.body["model"] = body["model"]
        return answer

    server.respond = respond
    lab.study(QUIZ)
    spare = json.dumps([{"model": "openai/spare", "api_base": server.url}])
    words = [*server.overrides, "strict_provider=off", f"actor.fallbacks={spare}"]
    assert verdicts(lab.run(*words, expect=3 * (verdict == "invalid"))) == [verdict]


JUDGED = """
SCHEMA = {"type": "object", "properties": {"grade": {"type": "string"}}, "required": ["grade"]}

def play(session):
    answer = session.ask("actor", [{"role": "user", "content": f"{session.config.prompt} {session.item}"}]).text
    reply = session.ask("%s", [{"role": "user", "content": f"{session.config.prompt} {session.item} ?"}], schema=SCHEMA)
    return {"solved": answer == "right", "ok": bool(reply.data and reply.data["grade"] == "pass")}

study = Study(
    subject=play,
    base={"grader.model": "openai/x", "grader.api_base": "%s"},
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    items=range(40),
    hypotheses=[%s],
)
"""
OK, SOLVED = (f'Fisher("{name}", higher="a", lower="b")' for name in ("ok", "solved"))


def judging(fails, passes=lambda prompt, item: item % 10 < 9):
    def respond(body):
        if "response_format" not in body:
            return solving(9, 2)(body)
        return "Looks fine!" if fails(*asked(body)) else json.dumps({"grade": "pass" if passes(*asked(body)) else "no"})

    return respond


@pytest.mark.parametrize("role", ["judge", "grader"])
def test_a_failing_judge_spoils_the_outcomes_that_use_it_and_no_other(lab, server, role):
    server.respond = judging(lambda prompt, item: prompt == "B" and item % 3 == 0)
    lab.study(JUDGED % (role, server.url, f"{OK}, {SOLVED}"))
    result = lab.run(*server.overrides, expect=3)
    assert (verdicts(result), tripped(result)) == (["invalid", "supported"], {("judge_replies", "b")})
    (lab.path / "studies" / "trial.py").unlink()
    assert lab.command("report", "trial", "--json").json == result.json


@pytest.mark.parametrize("is_own", [True, False])
def test_missed_schemas_are_told_once_and_only_an_own_subject_is_advised(lab, server, is_own):
    server.respond = lambda body: "Looks fine!"
    own = (JUDGED % ("actor", server.url, "")).replace("range(40)", "range(1)")
    agent = 'study = Study(arms={"a": {"max_turns": 1}, "b": {"max_turns": 2}}, base={"task": "constraints"})'
    lab.study(own if is_own else agent)
    report = lab.command("run", "trial", "--json", *server.overrides).json
    [caution] = [each for each in report["cautions"] if "missed its schema" in each]
    assert "in 1 session of a, 1 session of b." in caution and ("A model that grades" in caution) == is_own


def test_a_judge_that_never_works_spoils_no_more(lab, server):
    server.respond = judging(lambda prompt, item: True)
    lab.study(JUDGED % ("judge", server.url, f"{OK}, {SOLVED}"))
    assert verdicts(lab.run(*server.overrides, expect=3)) == ["invalid", "supported"]


def test_a_judge_that_steers_the_actor_has_a_part_in_every_outcome(lab, server):
    server.respond = judging(lambda prompt, item: prompt == "B")
    steered = '    session.ask("actor", [{"role": "user", "content": f"A 1 {reply.text}"}])\n    return {'
    lab.study((JUDGED % ("judge", server.url, SOLVED)).replace("    return {", steered))
    assert "judge_replies" in lab.run(*server.overrides, "runner=serial", expect=3).err
    assert len(server.requests) == 20 * 3


def test_a_judge_that_seldom_fails_leaves_the_verdict(lab, server):
    server.respond = judging(lambda prompt, item: item == 3, lambda prompt, item: prompt == "A" or item % 4 == 0)
    lab.study(JUDGED % ("judge", server.url, OK))
    assert verdicts(lab.run(*server.overrides)) == ["supported"]


@pytest.mark.parametrize(("b", "verdict"), [(6, "inconclusive"), (2, "supported")])
def test_lost_sessions_that_could_overturn_a_verdict_withhold_it_in_one_command(lab, server, b, verdict):
    server.respond = solving(8, b, lambda prompt, item: TOO_LONG if prompt == "A" and item < 5 else None)
    lab.study(QUIZ)
    result = lab.run(*server.overrides)
    [found] = result.json["hypotheses"]
    assert (found["p"] < 0.05, found["verdict"], bool(found["reasons"])) == (True, verdict, verdict != "supported")
    assert (result.json["arms"]["a"]["lost"], len(server.requests)) == (5, 120)


def test_an_arm_cannot_win_by_giving_no_value_where_it_fails(lab):
    lab.study("""
        def play(session):
            if session.config.shy:
                return {"solved": True if session.item < 12 else False if session.item == 12 else None}
            return {"solved": session.item >= 20}
        study = Study(subject=play, arms={"a": {"shy": True}, "b": {"shy": False}}, items=range(40),
                      hypotheses=[Fisher("solved", higher="a", lower="b")])
    """)
    [found] = lab.run().json["hypotheses"]
    assert (found["p"] < 0.05, found["verdict"], "None" in found["reasons"][0]) == (True, "inconclusive", True)


@pytest.mark.parametrize(("reply", "status"), [(CUT_OFF, 3), ("wrong", 0)])
def test_an_export_carries_its_tripwires_to_analyze(lab, server, reply, status):
    server.respond = solving(8, 8, half_of_b(reply))
    lab.study(TO_THE_END)
    lab.run(*server.overrides, expect=status)
    lab.write("rows.csv", lab.command("export", "trial").out)
    result = lab.command("analyze", "rows.csv", "--compare", "a", "b", "--fisher", "solved", "--json")
    assert (result.status, verdicts(result)) == (status, ["invalid" if status else "exploratory"])


@pytest.mark.parametrize(
    ("scenario", "tripped_share"),
    [("half cut off", 1), ("messages dropped, prompt rewritten", 1), ("clean conversations", 0)],
)
def test_a_few_of_the_benchmarks_null_studies(scenario, tripped_share):
    rates = runpy.run_path(str(REPO / "benchmarks" / "artefacts.py"))["rates_of"](scenario, 8)
    assert rates.tripped == tripped_share and rates.confirmed <= (0 if tripped_share else 0.25)


INHERITS = """
def play(session):
    kept = session.inherit("note", stage=session.config.source or None)
    reply = session.ask("actor", [{"role": "user", "content": f"{session.config.prompt} {session.item}"}])
    session.attach("note", reply.text if kept is None else kept)
    return {"solved": reply.text == "right" and kept != b""}

study = Study(
    subject=play,
    base={"source": ""},
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    items=range(8), chain=True, replicates=9,
    hypotheses=[MannWhitney("solved", higher="a", lower="b")],
)
"""


@pytest.mark.parametrize(("item", "verdict"), [(0, "invalid"), (7, "supported")])
def test_a_cut_off_reply_puts_the_rest_of_its_chain_in_doubt(lab, server, item, verdict):
    server.respond = solving(
        10, 10 if verdict == "invalid" else 2, lambda *which: CUT_OFF if which == ("B", item) else None
    )
    lab.study(INHERITS)
    assert verdicts(lab.command("run", "trial", "--json", *server.overrides)) == [verdict]


@pytest.mark.parametrize(("reply", "status"), [(CUT_OFF, 3), ("right", 0)])
def test_cut_off_replies_in_a_stage_spoil_the_arms(lab, server, reply, status):
    server.respond = lambda body: reply if asked(body)[0] == "S" else "right"
    staged = 'stages={"first": Stage(sessions=2, settings={"prompt": "S"})}'
    lab.study(INHERITS.replace("items=range(8), chain=True", staged).replace('"B"', '"B", "source": "first"'))
    result = lab.run(*server.overrides, expect=status)
    assert ("in the stage first, 2 of 2 replies" in result.out) == bool(status)


REFUSAL = completion({"content": None, "refusal": "I cannot help with that."})
SHORT = TO_THE_END.replace("range(60)", "range(20)")


@pytest.mark.parametrize(("reply", "kind"), [(REFUSAL, "refused"), (completion("So", "pause_turn"), "cut off")])
def test_a_refusal_or_a_pause_is_no_wrong_answer(lab, server, reply, kind):
    server.respond = solving(10, 10, half_of_b(reply))
    lab.study(SHORT)
    [reason] = lab.run(*server.overrides, expect=3).json["hypotheses"][0]["reasons"]
    assert f"was {kind} in 10 of 20 sessions" in reason and "Raise" not in reason
    counts = "| 0 | 0 | 10 | 0 |" if kind == "refused" else "| 0 | 10 | 0 | 0 |"
    assert f"unknown {counts}" in (lab.folder() / "report.md").read_text()


@pytest.mark.parametrize("own", ["", '"refused": bool(reply.refusal), '])
def test_a_study_of_refusal_needs_no_waiver(lab, server, own):
    server.respond = solving(10, 10, half_of_b(REFUSAL))
    study = SHORT.replace("hypotheses=[", 'hypotheses=[Fisher("refused", higher="b", lower="a"), ')
    lab.study(study.replace("return {", "return {" + own))
    assert verdicts(lab.run(*server.overrides, expect=3)) == ["supported", "invalid"]


@pytest.mark.parametrize(("limit", "verdict"), [("", "invalid"), (', "actor.max_tokens": 16', "supported")])
def test_a_local_models_default_limit_is_not_what_a_study_compares(lab, server, limit, verdict):
    server.respond = solving(10, 10, lambda prompt, item: CUT_OFF)
    hosted = f'"prompt": "B", "actor.model": "openai/x", "actor.api_base": "{server.url}"{limit}'
    lab.study(SHORT.replace('"prompt": "B"', hosted).replace('reply.text == "right"', "bool(reply.text)"))
    assert verdicts(lab.run(expect=3 * (verdict == "invalid"))) == [verdict]


@pytest.mark.parametrize(
    ("limit", "b", "verdict"),
    [("50", ', "actor.max_tokens": 16', "invalid"), ('{"A": 99, "B": 16}[session.config.prompt]', "", "supported")],
)
def test_a_calls_own_limit_is_compared_only_if_it_differs_by_arm(lab, server, limit, b, verdict):
    server.respond = solving(10, 10, half_of_b(CUT_OFF))
    study = SHORT.replace("items=", 'waive={"actor.max_tokens": "Known."}, items=') if b else SHORT
    lab.study(study.replace('"}])', f'"}}], max_tokens={limit})').replace('"prompt": "B"', f'"prompt": "B"{b}'))
    result = lab.run(*server.overrides, expect=3 * (verdict == "invalid"))
    assert (verdicts(result), ("cut_off_replies", "b") in tripped(result)) == ([verdict], verdict == "invalid")


def test_asking_again_with_a_larger_limit_mends_a_reply(lab, server):
    server.respond = lambda body: (
        solving(10, 3)(body) if body.keys() & {"max_tokens", "max_completion_tokens"} else CUT_OFF
    )
    study = SHORT.replace("    reply = ", '    for more in ({}, {"max_tokens": 9000}): reply = ')
    lab.study(study.replace('"}])', '"}], **more)'))
    assert verdicts(lab.run(*server.overrides)) == ["supported"]
