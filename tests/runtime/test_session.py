"""What a user's own subject can do with its session."""

import json
import threading

import pytest

import goalgraph
from support.lab import ASKS_THREE_TIMES
from support.server import completion


def one_session(lab, body, arguments=""):
    lines = "\n".join(f"    {line}" for line in body.strip().splitlines())
    lab.study(f"HI = [dict(role='user', content='Hi')]\ndef play(session):\n{lines}\n"
              f"study = Study(subject=play, arms={{'a': {{}}}}, {arguments})")  # fmt: skip


def test_every_arm_meets_every_item_in_blocks_whose_order_rotates(lab):
    lab.study("""
        def play(session):
            print(session.arm, end="")
            return {"item": session.item["q"], "shared": session.block_rng.random(), "own": session.rng.random()}
        study = Study(subject=play, arms={"X": {}, "Y": {}, "Z": {}}, items=[{"q": 1}, {"q": 2}], replicates=2)
    """)
    assert "XYZYZXZXYXYZ" in lab.run("runner=serial").err
    rows = lab.export()
    assert len({(row["arm"], row["item"], row["replicate"]) for row in rows}) == 12
    assert len({(row["item"], row["replicate"], row["shared"]) for row in rows}) == 4
    assert len({row["shared"] for row in rows}) == 4
    assert len({row["own"] for row in rows}) == 12


def test_sessions_run_at_once_and_each_call_has_its_own_seed(lab, server):
    together = threading.Barrier(4, timeout=30)
    server.respond = lambda body: str(together.wait())
    lab.study(ASKS_THREE_TIMES)
    lab.run(*server.overrides, "runner.retries=0")
    assert len({body["seed"] for body in server.requests}) == 12


def test_rows_are_the_same_whatever_the_concurrency(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("runner.concurrency=1")
    lab.run("runner.concurrency=4", "store=other")
    assert lab.export("--turns") == lab.export("--turns", "store=other")
    assert [row["turn"] for row in lab.export("--turns")] == ["1", "2", "3"] * 4


def test_a_block_of_settings_reads_like_a_dict(lab):
    body = """
words = session.config.words
said = "{hi} {items}".format(**words) + words.get("none", "!")
return {"said": said, "data": session.ask("actor", HI, schema=session.config.schema).data}"""
    one_session(lab, body, 'base={"words": {"hi": "Hello", "items": "all"}, "schema": {"enum": ["yes"]}}')
    lab.run()
    assert [(row["said"], row["data"]) for row in lab.export()] == [("Hello all!", "yes")]


def test_any_model_block_is_a_role(lab):
    one_session(lab, 'return {"said": session.ask("critic", HI).text}', 'base={"critic.model": "scripted/echo"}')
    lab.run()
    assert lab.export()[0]["said"] == "Hi"


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ('{"n": 1}', {"n": 1}),
        ('Sure [see below]:\n```json\n{"n": 2}\n```', {"n": 2}),
        ('<think>{"n": 0}</think>{"n": 3}', {"n": 3}),
        ('{"n": "one"}', None),
        ('{"n": 4', None),
        ("", None),
    ],
)
def test_a_structured_reply_is_parsed_only_if_it_fits(lab, server, text, data):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    server.respond = lambda body: text
    one_session(lab, f'return {{"data": [session.ask("actor", HI, schema={schema}).data]}}')
    lab.run(*server.overrides)
    assert json.loads(lab.export()[0]["data"]) == [data]
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == schema


def test_empty_and_cut_off_replies_are_data_and_an_unknown_price_is_not_zero(lab, server):
    replies = iter([completion({"content": None}, usage=None), completion("<think>hm", "length")])
    server.respond = lambda body: next(replies)
    one_session(lab, """
for _ in range(2):
    reply = session.ask("actor", HI)
    session.record(text=reply.text, why=reply.finish_reason, thought=reply.reasoning)""")  # fmt: skip
    assert "cost unknown" in lab.run(*server.overrides).err
    columns = ("text", "why", "thought", "tokens_estimated", "input_tokens", "cost")
    assert [[row[name] for name in columns] for row in lab.export("--turns")] == [
        ["", "stop", "", "True", "1", ""],
        ["", "length", "hm", "False", "11", ""],
    ]


def test_nearest_ranks_by_meaning(lab):
    one_session(lab, 'return {"best": [m.text for m in session.nearest("a puppy", ["taxes", "young dog", "cat"], 2)]}')
    lab.run()
    assert json.loads(lab.export()[0]["best"]) == ["young dog", "cat"]


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("1 / 0", 'trial.py", line 8, in play'),
        ("raise SystemExit(0)", "SystemExit"),
        ("session.config.promt", "There is no setting 'promt'"),
        ("session.config.actor = 1", "frozen"),
        ('session.ask("actr", HI)', "Did you mean 'actor'?"),
        ('session.ask("actor", "Hi")', "messages must be a list"),
        ('session.ask("actor", HI, schema={"type": "text"})', "not a valid JSON Schema"),
        ('session.step("x", lambda: session.ask("actor", HI))', "one thing at a time"),
        ('session.step("x", lambda: {1, 2})', "a set cannot be recorded"),
        ('session.record(arm="other")', "filled in for you"),
        ('session.attach("../up.txt", "x")', "plain file name"),
        ("return True", "returns its outcomes as a dict"),
    ],
)
def test_a_bug_in_the_subject_stops_the_run_and_is_shown(lab, body, phrase):
    one_session(lab, body)
    result = lab.run(expect=1)
    assert phrase in result.err
    assert result.json["arms"]["a"] == {"assigned": 1, "analysed": 0, "lost": 0}


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ('{"length":', '{"lenght":', "Did you mean 'lenght'?"),
        ("len(reply.text)", "reply.text", "must be a number"),
        ("MannWhitney", "Fisher", "must be true or false"),
        ("replicates=2", 'replicates=2, tripwires=[Tripwire("draws > 0")]', "the subject recorded 'draw'"),
    ],
)
def test_outcomes_that_the_plan_cannot_use_stop_the_run_at_the_first_session(lab, server, old, new, phrase):
    lab.study(ASKS_THREE_TIMES.replace(old, new))
    assert phrase in lab.run(*server.overrides, "runner=serial", expect=1).err
    assert len(server.requests) == 3


def test_exported_text_stays_text_and_no_column_is_lost(lab):
    one_session(
        lab,
        """session.record(a="=1+1", b=" @x", c=-2, d='é,"\\n', prompt="mine", e=float("nan"))""",
        'base={"prompt": "set"}',
    )
    lab.run()
    [row] = lab.export("--turns")
    names = ("a", "b", "c", "d", "prompt", "config.prompt", "e", "simulated")
    assert [row[name] for name in names] == ["'=1+1", "' @x", "-2", 'é,"\n', "mine", "set", "", "True"]


def test_export_outlives_the_study_file(lab):
    path = lab.study(ASKS_THREE_TIMES.replace("replicates=2", 'base={"store": "mine"}'))
    lab.run()
    rows = lab.export()
    path.unlink()
    assert len(rows) == 2
    assert lab.export("store=mine") == rows
    assert "holds no run" in lab.command("export", "trial").err


def test_half_an_emoji_in_an_outcome_does_not_keep_a_study_from_its_report(lab):
    lab.study("""
        study = Study(subject=lambda session: {"said": "cut \\ud83d"}, arms={"a": {}})
    """)
    lab.run()
    assert goalgraph.load("trial").sessions["said"][0] in ("cut ?", "cut \ud83d")  # pandas 2 can hold it
