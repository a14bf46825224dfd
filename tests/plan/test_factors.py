"""Factors become arms with usable names, or are refused with the reason."""

import pytest

from goalgraph import BadInputError
from goalgraph.factors import cells_of

LONG = "Think step by step, and then give your answer.\nBe brief."
GRID = """
def play(session):
    reply = session.ask("actor", [{"role": "user", "content": f"{session.config.prompt} {session.item}"}])
    return {"correct": reply.text == "yes"}

study = Study(
    subject=play,
    items=range(8),
    base={"prompt": "none", "actor.api_base": "URL"},
    factors={"actor.model": MODELS, "style": {"bare": {"prompt": "A"}, "worked": {"prompt": "B"}}},
    arms={"baseline": {"actor.model": "openai/a"}},
    hypotheses=[Difference("correct", higher={"style": "worked"}, lower={"style": "bare"})],
)
"""


def test_a_level_that_is_added_through_amend_plays_only_its_cells(lab, server):
    server.respond = lambda body: "yes" if "B" in body["messages"][0]["content"] and body["model"] != "c" else "no"
    lab.study(GRID.replace("URL", server.url).replace("MODELS", '["openai/a", "openai/b"]'))
    first = lab.run().json
    assert list(first["arms"]) == ["openai/a/bare", "openai/a/worked", "openai/b/bare", "openai/b/worked", "baseline"]
    assert [(each["level"], each["effect"], each["registered"]) for each in first["main_effects"]] == [
        ("openai/b", 0, False),
        ("worked", 1, True),
    ]
    assert len(server.requests) == 40
    lab.study(GRID.replace("URL", server.url).replace("MODELS", '["openai/c", "openai/a", "openai/b"]'))
    assert lab.command("amend", "trial", "--reason", "A third model.").status == 0
    grown = lab.run().json
    assert [body["model"] for body in server.requests[40:]] == ["c"] * 16
    assert grown["main_effects"][-1]["effect"] == pytest.approx(2 / 3)
    assert grown["hypotheses"][0]["effect"] == 1  # over the cells that it was registered on


def test_a_long_value_gets_a_short_name_that_no_other_level_changes():
    [name] = cells_of({"prompt": [LONG]})
    assert name.startswith("Think step by step, and~")
    names = list(cells_of({"prompt": [LONG + "!", "", LONG, "Be brief.", "\n", {"a": [1] * 50}]}))
    assert (names[1:4], len(set(names))) == (["(empty)", name, "Be brief."], 6)
    assert all(len(each) <= 32 and each.isprintable() for each in names)


def test_factors_may_set_parts_of_one_block():
    cells = cells_of({"size": {"small": {"actor": {"model": "m"}}}, "heat": {"low": {"actor": {"temperature": 0}}}})
    assert cells["small/low"].settings == {"actor": {"model": "m", "temperature": 0}}


@pytest.mark.parametrize(
    ("factors", "phrase"),
    [
        (["a"], "must map each name"),
        ({"": [1]}, "must map each name"),
        ({"x": "ab"}, "needs a list of values"),
        ({"x": {1, 2}}, "needs a list of values"),
        ({"x": []}, "has no levels"),
        ({"x": {"": {}}}, "a level named ''"),
        ({"x": {1: {}}}, "a level named 1"),
        ({"x": {"low": 1}}, "needs a dict of settings"),
        ({"x": [object()]}, "The factor 'x'"),
        ({"x": [1, 1.0]}, "the level 1.0 twice"),
        ({"x": [1, "1"]}, "the level 1 twice"),
        ({"actor.model": ["a"], "size": {"big": {"actor": {"model": "b"}}}}, "both set 'actor.model'"),
        ({"x": ["a/b", "a"], "y": ["c", "b/c"]}, "both be named 'a/b/c'"),
        ({"x": ["taken"]}, "is in arms too"),
        ({"arm": ["off", "full"]}, "'arm' is one already"),
        ({"cluster": {"a": {}}}, "'cluster' is one already"),
        ({"x": range(10**12)}, "at most 256 cells"),
        (dict.fromkeys("abcdefghi", (0, 1)), "at most 256 cells"),
    ],
)
def test_a_bad_factor(factors, phrase):
    with pytest.raises(BadInputError, match=phrase):
        cells_of(factors, ["taken"])
