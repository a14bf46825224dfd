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


SCORED = """
from goalgraph.scorers import choice, includes
study = Study(subject=answer_prompt, items={items!r}, arms={{"a": {settings!r}}}, scorers={{"right": {scorer}}})
"""


def planned(lab, items, scorer, **settings):
    lab.study(SCORED.format(items=items, scorer=scorer, settings={"prompt": "{q}"} | settings))
    return lab.command("plan", "trial")


def test_a_prompt_that_gives_the_target_away_is_refused(lab):
    items = [{"q": "Why?", "Answer": "So.", "copy": "So.", "gold": {"text": ["So."], "hint": "S"}}]
    for scorer, settings in [
        ('includes("answer", "Answer")', {"prompt": "{q} End with 'Answer: {answer}'"}),
        ('includes("answer", "gold.text")', {"system": "{gold}"}),
        ('Judge("Right?", of="answer", target="gold.text")', {"prompt": "{q} {gold.text.0}"}),
    ]:
        refused = planned(lab, items, scorer, **settings)
        assert refused.status == 2 and "gives the answer away" in refused.err and "write {{" in refused.err
    assert planned(lab, items, 'includes("answer", "answer")', prompt="{q} {{answer}} {copy}").status == 0
    assert planned(lab, items, 'includes("answer", "gold.text")', prompt="{q} {gold.hint}").status == 0


SUM = {"q": "1+1?", "choices": [1, 2, 3, 4], "target": 2}
CARBON = {"q": "Carbon?", "choices": ["C", "Ca", "Co", "Cu"], "target": "C"}
HOTTEST = {"q": "Hottest?", "choices": ["Mars", "Venus"], "target": "Venus"}


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([SUM], 'target_is="index" or target_is="text"'),
        ([CARBON], 'target_is="letter" or target_is="text"'),
        ([SUM, HOTTEST], 'with target_is="text"'),
        ([HOTTEST, HOTTEST | {"target": "B"}], "every target in one form"),
        ([SUM, HOTTEST | {"target": 1}], ""),
        ([CARBON, HOTTEST | {"target": "B"}], ""),
    ],
)
def test_targets_are_read_in_one_way_for_the_whole_data_set(lab, items, message):
    found = planned(lab, items, 'choice("answer")')
    assert found.status == (2 if message else 0) and message in found.err


def test_a_study_may_say_what_its_targets_and_its_choices_are(lab, server):
    server.respond = lambda body: "A" if "Carbon" in str(body) else "B"
    items = [each | {"choices_original": each["choices"][::-1]} for each in (SUM, CARBON, HOTTEST)]
    scorer = 'choice("answer", target_is="text", choices="choices")'
    lab.study(SCORED.format(items=items, scorer=scorer, settings={"prompt": "{q}\n{choices}"}))
    lab.run(*server.overrides)
    assert [row["right"] for row in lab.export()] == ["True"] * 3
