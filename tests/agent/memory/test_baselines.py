"""The summary, RAG, and the budget that all memories share."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from goalgraph import Reply
from goalgraph.agent.memory.budget import fit
from goalgraph.agent.memory.rag import Rag
from goalgraph.agent.memory.summary import Summary
from support.remembering import Remembering


def test_the_summary_is_rewritten_from_itself_and_outlives_an_unusable_reply():
    mind = Remembering(Summary)
    mind.see("A key.", summary="There is a key.")
    mind.see("A door.", summary=Reply("Sure! Here it is"))
    assert mind.prompts["summary"] == "Summary so far: There is a key.\nNew observation: A door."
    assert (fit(mind.recall(), 200)[0], mind.memory.tally.memory_unusable) == ("From memory:\n[0-0] There is a key.", 1)


def test_a_summary_cites_its_steps_and_its_inventions_are_flagged():
    mind = Remembering(Summary)
    mind.see("Room B has Key 1.", summary="Nothing.")
    mind.see("A Red locker.", summary="So far, Key 1 and Key 7 open the Red locker of Merlin.")
    assert mind.recall() == [
        "(Never observed: 7, Merlin.)",
        "[0-1] So far, Key 1 and Key 7 open the Red locker of Merlin.",
    ]


@pytest.mark.parametrize(
    ("ratings", "latest", "lasting", "first"),
    [
        ((5, 5, 5), "rain", False, 2),  # recency and similarity
        ((5, 5, 5), "violin", True, 0),  # similarity alone
        ((1, 10, 1), "violin", False, 1),  # importance and some recency, over similarity
        ((1, 99, 10), "potato", True, 1),  # a missing rating is a middling one
    ],
)
def test_rag_weighs_recency_importance_and_similarity(ratings, latest, lasting, first):
    mind = Remembering(Rag, k=2)
    for text, rating in zip(("A violin.", "A potato.", "Heavy rain."), ratings, strict=True):
        mind.see(text, importance=rating, lasting=lasting)
    recalled = mind.recall(latest=latest)
    assert (recalled[0], len(recalled)) == (str(mind.observations[first]), 2)
    assert mind.memory.tally.memory_unusable == ratings.count(99)


def test_rag_gives_k_of_what_is_out_of_view():
    mind = Remembering(Rag, k=2)
    for text, rating in (("A cellar.", 1), ("A garden.", 1), ("The treasure.", 10), ("More treasure.", 10)):
        mind.see(text, importance=rating)
    assert sorted(mind.recall(latest="treasure", hidden=2)) == ["[0] A cellar.", "[1] A garden."]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("ab \n", max_size=150), max_size=6), st.integers(200, 400))
@example(["a" * 187], 200)
@example(["a" * 188], 200)
def test_whatever_a_memory_offers_fits_the_budget(entries, budget):
    block, cut = fit(entries, budget)
    assert len(block) <= budget
    assert cut or block == "\n".join(["From memory:", *filter(None, entries)]) or not any(entries)
    assert cut == (len("\n".join(["From memory:", *filter(None, entries)])) > budget)
