"""The fact graph. A test named for a defect shows that we lack that one of AriGraph's (docs/observation-memory.md)."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph import Reply
from goalgraph.agent.aids.observer import read_saved
from goalgraph.agent.memory.facts import replies
from goalgraph.agent.memory.facts.history import facts_at
from goalgraph.errors import BadInputError
from support.remembering import Remembering

ON_TABLE, HELD = ["knife", "is on", "table"], ["knife", "is in", "inventory"]
SAMPLE = Path(__file__).parent / "samples" / "format_1.json"


def kitchen(**settings):
    mind = Remembering(**settings)
    mind.see("A knife lies on the table by the stove.", facts=[ON_TABLE, ["table", "is by", "stove"]])
    return mind


def take_knife(mind, **replies):
    mind.see("You take the knife.", **{"facts": [HELD], "outdated": [{"old": 1, "new": 1}], **replies})


def test_a_checked_replacement_withdraws_the_old_fact():
    mind = kitchen(k=0)
    take_knife(mind)
    assert mind.prompts["outdated"] == "Old facts:\n1. knife is on table\nNew facts:\n1. knife is in inventory"
    assert mind.recall({"name": "knife", "depth": 1}) == ["[1] knife is in inventory"]
    assert mind.memory.tally.facts_withdrawn == 1


@pytest.mark.parametrize("pair", [{"old": 1}, {"old": 1, "new": 3}, {"old": 9, "new": 1}, {"old": 1, "new": 2}, "1"])
def test_a_fact_goes_only_for_a_related_one_of_this_step(pair):
    mind = kitchen(k=0)
    mind.see("You take the knife. The cat is asleep.", facts=[HELD, ["cat", "is", "asleep"]], outdated=[pair])
    assert "[0] knife is on table" in mind.recall("knife")
    assert (mind.memory.tally.facts_withdrawn, mind.memory.tally.replacements_refused) == (0, 1)


def test_a_fact_is_not_replaced_by_one_that_only_shares_its_object():
    mind = Remembering(k=0)
    mind.see("You hold a knife. A rope is on the table.", facts=[HELD, ["rope", "is on", "table"]])
    mind.see("You take the rope.", facts=[["rope", "is in", "inventory"]], outdated=[{"old": 2, "new": 1}])
    assert "knife" not in mind.prompts["outdated"]
    assert "[0] knife is in inventory" in mind.recall("knife")


def test_no_document_exit_restated_fact_or_invention_leads_to_a_replacement():
    mind = Remembering()
    mind.see("A knife on a table. A door east.", facts=[ON_TABLE, ["door", "leads", "east"]])
    mind.see("You take the knife.", facts=[HELD], lasting=True)
    mind.see("The door is open.", facts=[["door", "is", "open"]])
    mind.see("The table is oak.", facts=[["table", "is under", "dragon"]])
    assert "outdated" not in mind.prompts
    mind.see("Knives are on the table and in your inventory: a knife each.", facts=[ON_TABLE, HELD])
    assert mind.prompts["outdated"].startswith("Old facts:\n1. table is under dragon\nNew")


def test_a_failed_update_changes_nothing():
    mind = kitchen()
    before = json.dumps(mind.memory.save())
    with pytest.raises(ConnectionError):
        take_knife(mind, outdated=ConnectionError())
    assert json.dumps(mind.memory.save()) == before


def test_a_replacement_is_undone_when_the_old_fact_is_seen_again():
    mind = kitchen(k=0)
    take_knife(mind)
    mind.see(
        "You put the knife on the table.", facts=[["The Knife", "is on", "table"]], outdated=[{"old": 1, "new": 1}]
    )
    assert mind.recall({"name": "knife", "depth": 1}) == ["[2] knife is on table"]


def test_episodes_plans_and_past_views_that_cite_a_withdrawn_fact_are_flagged():
    mind = kitchen()
    assert "[0] knife is on table" in mind.recall("knife")
    first = {"turn": 1, "fact_writes": mind.memory.tally.fact_writes}
    mind.memory.tally.fact_writes = None
    take_knife(mind)
    recalled = mind.recall("knife")
    assert recalled[0] == "Your plan may rest on facts that are now outdated: knife is on table."
    assert "[0; now outdated: knife is on table] A knife lies on the table by the stove." in recalled
    second = {"turn": 2, "fact_writes": mind.memory.tally.fact_writes}
    assert [facts_at(rows)[0].replaced_by for rows in ([first], [first, second])] == [None, "knife is in inventory"]


def test_raw_text_and_punctuation_survive_and_rejections_are_counted():
    mind, text = Remembering(), "Salt, pepper; and -> sugar\n> cost 1,000 > 999"
    fact = ["Salt, pepper; and -> sugar", "cost", "1,000 > 999"]
    mind.see(
        text,
        facts=[
            fact,
            ["two", "parts"],
            ["", "is", "empty"],
            "a, b, c",
            None,
            ["salt", "is", "Salt"],
            ["salt", "in", "is"],
        ],
    )
    assert (mind.observations[0].text, mind.memory.save()["writes"][0]["fact"]) == (text, fact)
    assert (mind.memory.tally.facts_added, mind.memory.tally.facts_rejected) == (1, 6)


def test_facts_cite_their_step_and_inventions_are_flagged_and_last():
    mind = Remembering(k=0)
    mind.see("Nothing here.")
    mind.see("Knives and a knife lie on old tables.", facts=[["knife", "is", "knife sharpener"], ON_TABLE])
    assert mind.recall("knife") == ["[1] knife is on table", "[1, unsupported] knife is knife sharpener"]


def test_what_is_in_view_is_left_out_before_the_best_are_chosen():
    mind = Remembering(k=2)
    for text in ("A cellar.", "A garden.", "A roof.", "The treasure is here.", "The treasure is gold."):
        mind.see(text, facts=[["treasure", "is", text]])
    recalled = mind.recall("treasure", latest="treasure", hidden=3)
    episodes = [entry for entry in recalled if "treasure is" not in entry]
    assert len(episodes) == 2
    assert {entry[1] for entry in recalled} <= {"0", "1", "2"}


def test_facts_in_view_take_no_place_in_a_look_up():
    mind = Remembering(k=0, depth=1, min_similarity=0.2)
    mind.see("The key unlocks the cellar door.", facts=[["key", "unlocks", "cellar door"]])
    mind.see("Keys.", facts=[["key", "is", f"key {number}"] for number in range(7)])
    assert "[0] key unlocks cellar door" not in mind.recall("key", hidden=2)
    assert mind.recall("key", hidden=1) == ["[0] key unlocks cellar door"]


def test_a_reloaded_memory_recalls_the_same():
    mind, again = kitchen(), Remembering()
    mind.recall("knife")
    take_knife(mind)
    again.observations += mind.observations
    again.memory.restore(json.loads(json.dumps(mind.memory.save())))
    recalled = again.recall("knife", latest="stove")
    assert (recalled, len(recalled)) == (mind.recall("knife", latest="stove"), 4)


def test_the_best_episode_comes_first_and_one_of_a_single_fact_has_no_link():
    mind = Remembering(k=3, depth=1)
    mind.see("Room one: key, oak.", facts=[["key", "is", "oak"]])
    mind.see("Room two: key, red, cat, fat.", facts=[["key", "is", "red"], ["cat", "is", "fat"]])
    mind.see("Room six: key, old, big.", facts=[["key", "is", "old"], ["key", "is", "big"]])
    assert [entry[:12] for entry in mind.recall("key", latest="Room")[-3:]] == [
        "[2] Room six",
        "[1] Room two",
        "[0] Room one",
    ]


def test_a_search_goes_as_deep_as_it_is_told_and_no_further():
    chain = [
        ["violin", "is kept in", "greenhouse"],
        ["greenhouse", "belongs to", "Napoleon"],
        ["Napoleon", "eats", "figs"],
    ]

    def found(asked, **settings):
        mind = Remembering(k=0, **settings)
        mind.see("violin greenhouse Napoleon figs", facts=chain)
        return len(mind.recall({"name": "violin", "depth": asked}))

    assert [found(1), found(2), found(3), found(3, depth=3), found(2, min_similarity=0.99)] == [1, 2, 2, 3, 0]


def test_unusable_replies_are_counted_and_the_episode_is_kept():
    mind = kitchen()
    mind.see("A cat.", facts=Reply('{"facts": [["cat", "is'))
    assert "[1] A cat." in mind.recall(latest="Where is the knife?")
    assert "[0] knife is on table" in mind.recall(latest="Where is the knife?")
    assert mind.memory.tally.memory_unusable == 1


def test_a_room_that_is_seen_again_is_recalled_once():
    mind = Remembering(k=2)
    for text in ("A garden.", "A cellar.", "A cellar.", "A cellar."):
        mind.see(text)
    assert mind.recall(latest="cellar") == ["[3] A cellar.", "[0] A garden."]


_JSON = st.recursive(
    st.none() | st.integers(-1, 3) | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["name", "depth", "old", "new"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(_JSON, max_size=4))
def test_any_reply_is_read_and_every_entry_is_accounted_for(written):
    facts, rejected = replies.read_facts(written)
    assert len(facts) + rejected <= len(written)
    assert all(part and part.isprintable() for fact in facts for part in fact.parts)
    assert set(replies.read_entities(written, 2).values()) <= {1, 2}
    assert replies.read_replacements(written, [], []) == ({}, len(written))


def test_a_memory_of_format_1_opens_and_a_newer_or_damaged_one_is_refused():
    saved, mind = read_saved(SAMPLE.read_bytes()), Remembering(k=0)
    mind.observations += saved.observations
    mind.memory.restore(saved.state)
    assert mind.recall({"name": "knife", "depth": 1}) == ["[1] knife is in inventory"]
    with pytest.raises(BadInputError, match="newer format"):
        read_saved(saved.to_json() | {"format": 2})
    with pytest.raises(BadInputError, match="damaged"):
        read_saved(SAMPLE.read_bytes()[:-20])
