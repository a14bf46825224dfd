"""A model's parameter that the server ignored, or that every call overrode, gives no verdict."""

import json
from random import Random

import pytest

from support.quiz import tripped, verdicts
from support.server import completion

EFFORT = "actor.reasoning_effort"
DIFFERS = 'Fisher("solved", higher="b", lower="a")'
SAME = 'Equivalence("solved", arms=("a", "b"), within=0.4)'
TOOLS = 'tools=[{"name": "look"}, {"name": "walk"}]'


def compare(lab, a, b, given="", *, hypothesis=DIFFERS, items=16, more=""):
    lab.study(f"""
        def play(session):
            session.ask("actor", [{{"role": "user", "content": str(session.item)}}], {given})
            session.record()
            return {{"solved": session.item % 2 == 0}}

        study = Study(
            subject=play, arms={ {"a": a, "b": b} }, items=range({items}), hypotheses=[{hypothesis}], {more}
        )
    """)


def thinking(tokens, *, spread=0.2, is_reported=True):
    """`tokens` are by effort or budget."""

    def respond(body):
        noise = Random(body["seed"]).lognormvariate(0, spread)
        count = round(tokens[body.get("reasoning_effort")] * noise)
        answer = completion("So", usage=(11, count + 5))
        answer.body["usage"]["completion_tokens_details"] = {"reasoning_tokens": count * is_reported}
        answer.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 8}
        return answer

    return respond


def ran(lab, server):
    result = lab.command("run", "trial", "--json", "runner=serial", *server.overrides)
    assert result.status == (3 if tripped(result) else 0), result.err
    return result


def checks(result, name):
    return {each["arm"]: each for each in result.json["tripwires"] if each["name"] == name}


@pytest.mark.parametrize(
    ("a", "b", "tokens", "is_reported", "dead"),
    [
        ("low", "high", (100, 400), True, ""),
        ("low", "high", (100, 400), False, ""),
        ("low", "high", (200, 200), True, "b"),
        ("high", "low", (100, 400), True, "a"),
        ("low", "high", (0, 0), True, "b"),
        ("none", "high", (0, 400), True, ""),
        ("none", "high", (100, 400), True, "a"),
        (None, "low", (400, 100), True, ""),
        (None, "medium", (200, 200), True, "b"),
    ],
)
def test_arms_that_differ_in_effort_must_differ_in_thinking(lab, server, a, b, tokens, is_reported, dead):
    server.respond = thinking(dict(zip((a, b), tokens, strict=True)), spread=0.05, is_reported=is_reported)
    compare(lab, {EFFORT: a}, {EFFORT: b}, items=8)
    assert tripped(ran(lab, server)) == {(EFFORT, arm) for arm in dead}


def test_reasoning_and_cached_tokens_are_measured_and_can_be_tested(lab, server):
    server.respond = thinking({"low": 100, "high": 400}, spread=0)
    hypothesis = 'MannWhitney("reasoning_tokens", higher="b", lower="a")'
    compare(lab, {EFFORT: "low"}, {EFFORT: "high"}, hypothesis=hypothesis, items=8)
    result = ran(lab, server)
    assert verdicts(result) == ["supported"]
    assert "400 reasoning tokens of 405 a call" in json.dumps(checks(result, EFFORT)["b"])
    for rows in (lab.export(), lab.export("--turns")):
        found = {(row["arm"], row["reasoning_tokens"], row["cached_tokens"]) for row in rows}
        assert found == {("a", "100", "8"), ("b", "400", "8")}
    assert "| b | 8 | 88 | 64 | 3,240 | 3,200 |" in (lab.folder() / "report.md").read_text()


def test_reasoning_that_the_server_did_not_count_is_unknown_and_not_zero(lab, server):
    server.respond = lambda body: {"content": "So", "reasoning_content": "Let me see."}
    compare(lab, {"actor.top_p": 0.5}, {}, items=1)
    ran(lab, server)
    assert {row["reasoning_tokens"] for row in lab.export()} == {""}


def test_a_subjects_own_columns_of_these_names_keep_them(lab, server):
    lab.study("""
        def play(session):
            session.ask("actor", [{"role": "user", "content": "Hello"}])
            session.record(cached_tokens=5, refused=True)
            return {"reasoning_tokens": 9} if session.replicate else {}

        own = Tripwire("cached_tokens == 5 and refused")
        study = Study(subject=play, arms={"a": {}}, replicates=2, tripwires=[own])
    """)
    assert tripped(ran(lab, server)) == set()
    assert [(row["reasoning_tokens"], row["measured.reasoning_tokens"]) for row in lab.export()] == [
        ("", "0"),
        ("9", "0"),
    ]
    assert {(row["cached_tokens"], row["measured.cached_tokens"]) for row in lab.export("--turns")} == {("5", "0")}


@pytest.mark.parametrize(("hypothesis", "state"), [(DIFFERS, "weak"), (SAME, "tripped")])
def test_an_effect_on_thinking_that_is_not_shown_spoils_only_an_equivalence_at_the_end(lab, server, hypothesis, state):
    server.respond = thinking({"low": 200, "high": 220}, spread=1)
    compare(lab, {EFFORT: "low"}, {EFFORT: "high"}, hypothesis=hypothesis)
    assert (checks(ran(lab, server), EFFORT)["b"]["state"], len(server.requests)) == (state, 32)


def test_a_server_that_surely_ignores_effort_stops_the_run_early(lab, server):
    server.respond = thinking({"low": 200, "high": 200}, spread=0)
    compare(lab, {EFFORT: "low"}, {EFFORT: "high"})
    assert "the server may ignore it" in ran(lab, server).err and len(server.requests) == 20


@pytest.mark.parametrize(("high", "waive", "dead"), [(200, "", "b"), (800, "", ""), (200, {EFFORT: "Known."}, "")])
def test_effort_that_the_subject_gives_to_each_call_is_traced_too(lab, server, high, waive, dead):
    server.respond = thinking({"low": 200, "high": high}, spread=0)
    given = "reasoning_effort=session.config.level"
    compare(lab, {"level": "low"}, {"level": "high"}, given, items=6, more=f"waive={waive}" * bool(waive))
    assert tripped(ran(lab, server)) == {(EFFORT, arm) for arm in dead}


def calling(*names):
    calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in names]
    return completion({"content": None, "tool_calls": calls}, "tool_calls")


def with_logprobs(finish_reason="stop"):
    answer = completion("A", finish_reason, usage=(11, 1))
    answer.body["choices"][0]["logprobs"] = {"content": [{"token": "A", "logprob": -0.1, "top_logprobs": []}]}
    return answer


@pytest.mark.parametrize(
    ("field", "value", "given", "ignored", "heeded"),
    [
        ("stop", "END", "", "One END two", "One"),
        ("logprobs", True, "", "A", with_logprobs()),
        ("tool_choice", "required", TOOLS, "No need", calling("look")),
        ("tool_choice", "none", TOOLS, calling("look"), "No need"),
        ("tool_choice", "walk", TOOLS, calling("look"), calling("walk")),
        ("parallel_tool_calls", False, TOOLS, calling("look", "walk"), calling("look")),
    ],
)
def test_a_parameter_that_replies_do_not_keep_to_trips(lab, server, field, value, given, ignored, heeded):
    compare(lab, {}, {f"actor.{field}": value}, given, items=2)
    for name, reply, dead in (("ignored", ignored, {(f"actor.{field}", "b")}), ("heeded", heeded, set())):
        server.respond = lambda body, reply=reply: reply if field in body else ignored
        assert tripped(lab.run("--name", name, *server.overrides, expect=3 * bool(dead))) == dead


def test_a_choice_of_tools_is_dead_where_none_are_offered(lab, server):
    compare(lab, {}, {"actor.tool_choice": "required"}, items=2)
    assert tripped(ran(lab, server)) == {("actor.tool_choice", "a"), ("actor.tool_choice", "b")}


@pytest.mark.parametrize("setting", [{EFFORT: "high"}, {"actor.logprobs": True}, {"actor.stop": "e"}])
def test_a_rehearsal_does_not_blame_the_server_for_its_stand_in(lab, server, setting):
    compare(lab, {}, setting)
    result = lab.command("plan", "trial", *server.overrides)
    assert result.status == 0 and "tripwire" not in result.out


@pytest.mark.parametrize(
    ("name", "values", "given", "dead"),
    [
        ("actor.temperature", (0.2, 1), "temperature=0.5", "ab"),
        ("actor.temperature", (0.2, 1), "temperature=session.config.actor.temperature", ""),
        ("actor.temperature", (0.2, 1), "top_p=0.5", ""),
        ("actor.thinking_budget", (1024, 4096), 'reasoning_effort="low"', "ab"),
        ("actor.extra_body.min_p", (0.1, 0.2), 'extra_body={"min_p": 0.3}', "ab"),
        ("actor.extra_body.min_p", (0.1, 0.2), 'extra_body={"other": 1}', ""),
    ],
)
def test_a_setting_that_every_call_overrides_is_dead(lab, server, name, values, given, dead):
    compare(lab, {name: values[0]}, {name: values[1]}, given, items=2)
    assert tripped(ran(lab, server)) == {(name, arm) for arm in dead}


def test_a_call_for_one_token_is_not_cut_off(lab, server):
    server.respond = lambda body: with_logprobs("length")
    compare(lab, {"actor.top_p": 0.5}, {}, "max_tokens=1, logprobs=True", items=2)
    assert {each["state"] for each in checks(ran(lab, server), "cut_off_replies").values()} == {"held"}


def served_by(host_of):
    def respond(body):
        answer = completion("So")
        answer.body |= {"provider": host_of(body), "system_fingerprint": f"fp_{body['messages'][0]['content']}"}
        return answer

    return respond


@pytest.mark.parametrize(("other", "dead"), [("Beta", "ab"), ("Alpha", ""), (None, "")])
def test_one_model_from_two_hosts_is_a_switch(lab, server, other, dead):
    server.respond = served_by(lambda body: "Alpha" if "top_p" in body else other)
    compare(lab, {"actor.top_p": 0.5}, {}, items=2)
    assert tripped(ran(lab, server)) == {("model_switch", arm) for arm in dead}
    for rows in (lab.export(), lab.export("--turns")):
        assert {row["answered_by"] for row in rows if row["arm"] == "a"} == {"served-model via Alpha"}
    report = (lab.folder() / "report.md").read_text().replace("\\", "")
    assert "served-model via Alpha" in report and "fp_0 in 2 sessions; fp_1 in 2 sessions" in report


def test_arms_may_compare_two_hosts(lab, server):
    server.respond = served_by(lambda body: body["provider"]["only"][0])
    compare(lab, *({"actor.extra_body.provider.only": [host]} for host in ("Alpha", "Beta")), items=2)
    assert tripped(ran(lab, server)) == set()


TALKS = """
def play(session):
    messages = []
    for turn in range(4):
        messages.append({"role": "user", "content": f"{session.replicate} " + "word " * 90})
        reply = session.ask("actor", messages, tools=[{"name": "look"}])
        message = reply.message
        if session.config.way != "keep":
            %s
        messages += [message, *({"role": "tool", "tool_call_id": c.id, "content": "A room"} for c in reply.tool_calls)]
    return {}

study = Study(subject=play, arms={"a": {"way": "keep"}, "b": {"way": "other"}}, replicates=2)
"""


@pytest.mark.parametrize("calls_a_tool", [True, False])
@pytest.mark.parametrize(
    ("change", "dead"),
    [("pass", "ab"), ('del message["reasoning_details"]', ""), ('message["reasoning_details"] = [{"text": "No"}]', "")],
)
def test_identical_arms_are_seen_through_signed_reasoning(lab, server, calls_a_tool, change, dead):
    def respond(body):
        mark = str(body["seed"])
        message = {"content": f"Said {mark}", "reasoning_details": [{"type": "reasoning.encrypted", "data": mark}]}
        call = {"id": mark, "type": "function", "function": {"name": "look", "arguments": "{}"}}
        # The server counts the latest reasoning only, so the count falls as the conversation grows.
        sent = body["messages"]
        tokens = 4000 - 100 * len(sent) if any("reasoning_details" in each for each in sent) else 100 * len(sent)
        return completion(
            message | ({"content": None, "tool_calls": [call]} if calls_a_tool else {}), usage=(tokens, 7)
        )

    server.respond = respond
    lab.study(TALKS % change)
    assert tripped(ran(lab, server)) == {("identical_arms", arm) for arm in dead}


@pytest.mark.parametrize(("has_image", "dead"), [(True, ""), (False, "a")])
def test_an_image_that_outweighs_the_text_is_no_truncation(lab, server, has_image, dead):
    def respond(body):
        words = len(json.dumps(body["messages"]).split())
        return completion("So", usage=(3000 + words // 2 if has_image else 3000 + len(body["messages"]), 7))

    server.respond = respond
    lab.study(f"""
        IMAGE = [{{"type": "image_url", "image_url": {{"url": "data:image/png;base64,AAAA"}}}}] * {has_image}

        def play(session):
            messages = [{{"role": "user", "content": [{{"type": "text", "text": "Look"}}, *IMAGE]}}]
            for turn in range(10):
                messages += [session.ask("actor", messages).message, {{"role": "user", "content": "word " * 20}}]

        study = Study(subject=play, arms={{"a": {{}}}}, replicates=1)
    """)
    assert tripped(ran(lab, server)) == {("truncation", arm) for arm in dead}
