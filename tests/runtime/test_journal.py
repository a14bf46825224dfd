"""A journal holds each message, tool list and schema once, and gives every prompt back whole."""

import json
from contextlib import closing
from random import Random

import pytest

from goalgraph import Reply
from goalgraph.runtime.journal import JournalWriter, read_journal, read_lines, reply_to_json

TALKS = """
def play(session):
    tools = [{"name": "search", "description": "A needle. " * 50, "parameters": {"type": "object"}}]
    talks = [[{"role": "system", "content": f"A haystack {side}. " * 50}] for side in range(session.config.sides)]
    for turn in range(session.config.turns):
        messages = talks[turn % len(talks)]
        messages.append({"role": "user", "content": "Go on."})
        shown = [messages[0], *messages[1:][-session.config.window :]]
        messages.append(session.ask("actor", shown, tools=tools).message)
    return {"length": len(messages)}

study = Study(subject=play, base={"turns": 30, "sides": 1, "window": 0}, arms={"a": {}})
"""


@pytest.mark.parametrize("shape", ["sides=1", "sides=2", "window=41"])
def test_ten_times_the_turns_take_ten_times_the_bytes(lab, server, shape):
    server.respond = lambda body: f"Reply {len(server.requests)}." + " word" * 200
    lab.study(TALKS)
    journals = []
    for turns in (30, 300):
        server.requests.clear()
        lab.run(*server.overrides, shape, f"turns={turns}", "--name", f"n{turns}")
        journals.append(lab.folder(name=f"n{turns}") / "sessions" / "a-r0.jsonl")
    text = journals[1].read_text()
    assert len(text) < min(11 * journals[0].stat().st_size, 500_000)
    assert (text.count("A needle."), text.count("A haystack 0."), text.count("Reply 7.")) == (50, 50, 1)
    asked = [entry["asked"] for entry in read_journal(journals[1]) if entry["kind"] == "call"]
    assert [(each["messages"], each["tools"]) for each in asked] == [
        (each["messages"], each["tools"]) for each in server.requests
    ]


def random_calls(rng):
    """Prompts that grow, slide, repeat and borrow from each other, with messages of every form."""
    pool = [
        {"role": "user", "content": "a"},
        {"content": "a", "role": "assistant"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}], "signature": [1, 0, 1]},
        {"role": "user", "content": [{"type": "text", "text": "a"}]},
        {"role": "user", "name": "a"},
    ]
    prompts = [[pool[0]]]
    for ordinal in range(30):
        earlier = rng.choice(prompts)
        start = rng.randrange(len(earlier))
        prompts.append(earlier[: rng.randint(0, 2)] + earlier[start:] + rng.choices(pool, k=rng.randint(0, 3)))
        schema, tools = rng.choice([None, {}, {"a": 1}, {"b": 1}]), rng.choice([None, [{"a": 1}], [{"b": 1}]])
        reply = Reply(rng.choice(["", "a", f"b{ordinal}"]))
        pool.append(reply.message)
        asked = {"role": "actor", "messages": prompts[-1], "schema": schema, "tools": tools}
        yield {"ordinal": ordinal, "asked": asked, "reply": reply_to_json(reply)}


@pytest.mark.parametrize("seed", range(20))
def test_any_prompts_read_back_as_written_across_restarts_and_torn_lines(tmp_path, seed):
    rng, path = Random(seed), tmp_path / "journal.jsonl"
    calls = list(random_calls(rng))
    for first in range(0, 30, 10):
        with closing(JournalWriter(path, read_journal(path))) as journal:
            for call in calls[first : first + 10]:
                journal.write("call", **call)
        path.write_bytes(path.read_bytes() + b'{"kind":"call","n":' * rng.randint(0, 1))
    assert [{name: entry[name] for name in calls[0]} for entry in read_journal(path)] == calls


def test_a_line_that_has_gone_is_damage_and_not_another_prompt(tmp_path):
    path = tmp_path / "journal.jsonl"
    with closing(JournalWriter(path)) as journal:
        for call in random_calls(Random(0)):
            journal.write("call", **call)
    lines = path.read_bytes().splitlines(keepends=True)
    for gone in range(len(lines) - 1):
        path.write_bytes(b"".join(lines[:gone] + lines[gone + 1 :]))
        assert read_lines(path).index(None) == gone


def test_entries_and_fields_that_are_not_known_are_passed_over(lab):
    lab.study(TALKS)
    lab.run("turns=2")
    rows, path = lab.export(), lab.folder() / "sessions" / "a-r0.jsonl"
    start, *calls, end = map(json.loads, path.read_text().splitlines())
    calls[0]["reply"]["message"] = {"role": "assistant", "signature": "x"}
    unknown = {"kind": "unheard-of", "n": 3, "asked": {"role": "judge", "messages": [[2, 0, 2]]}, "batch": "b"}
    scorers_call = calls[1] | {"n": 4, "scorer": "polite"}
    path.write_text("".join(json.dumps(each) + "\n" for each in (start, *calls, unknown, end, scorers_call)))
    assert lab.export() == [rows[0] | {"exploratory": "True"}]  # as any edited journal makes it
