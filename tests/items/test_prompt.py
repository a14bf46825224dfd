import pytest

STUDY = """

study = Study(subject=answer_prompt, items={items!r}, arms={{"a": {settings!r}}})
"""


def sent(lab, server, items, **settings):
    server.respond = lambda body: "Paris"
    lab.study(STUDY.format(items=items, settings=settings))
    lab.run(*server.overrides, "runner.concurrency=1")
    return [request["messages"] for request in server.requests]


def test_the_template_is_filled_and_the_reply_is_the_answer(lab, server):
    prompt = r"${actor.model} \${x} ${q} ??? \boxed{q}"
    assert sent(lab, server, [{"q": "${store} {q}", "who": "Al"}], prompt=prompt, system="Be {who}.") == [
        [
            {"role": "system", "content": "Be Al."},
            {"role": "user", "content": r"${actor.model} \${x} $${store} {q} ??? \boxed{q}"},
        ]
    ]
    assert [row["answer"] for row in lab.export()] == ["Paris"]
    assert "at most" in lab.command("plan", "trial").out


def test_chat_messages_are_sent_with_the_prompt_around_the_last(lab, server):
    chat = [{"role": role, "content": role[0]} for role in ("system", "user", "assistant", "user")]
    parts = [{"role": "user", "content": [{"type": "text", "text": "u"}]}]
    first, second = sent(lab, server, [{"input": chat}, {"input": parts}], prompt="Q: {input}!", system="S")
    assert [each["content"] for each in first] == ["S\n\ns", "u", "a", "Q: u!"]
    assert [part["text"] for part in second[1]["content"]] == ["Q: ", "u", "!"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prompt": "{q} {hint}"}, "'prompt' does not fit the item at index 1: there is no field 'hint'"),
        ({"prompt": "{q}", "system": "{hint}"}, "'system' does not fit the item at index 1"),
        ({"prompt": "{q} {my note}"}, "index 1: there is no field 'my note'"),
        ({"prompt": "Q: {gap}"}, "index 1 has nothing to ask"),
        ({"prompt": "{{q}}"}, "names no field"),
        ({"prompt": " "}, "is empty"),
        ({}, "'prompt' needs a value"),
    ],
)
def test_a_template_that_does_not_fit_is_refused_before_any_call(lab, server, settings, message):
    lab.study(
        STUDY.format(
            items=[{"q": "1", "hint": "h", "my note": "n", "gap": 0}, {"q": "2", "gap": None}], settings=settings
        )
    )
    assert message in lab.run(*server.overrides, expect=2).err
    assert not server.requests
