"""Every row of the verdict table, and its edges."""

import pytest

from goalgraph import Answer
from goalgraph.agent.aims.verdict import Aim, Review, decide, settle


def verdict(review, turns=1, last_rating=4, ungated=False):
    aim = Aim("Ask nicely", "planner", turns=turns, last_rating=last_rating)
    return decide(review, aim, persistence=3, patience=6, ungated=ungated)


@pytest.mark.parametrize(
    ("review", "state", "expected"),
    [
        # Reached.
        (Review(6), {}, "Go"),
        (Review(7), {"turns": 99}, "Go"),
        (Review(5), {}, None),
        (Review(4, "achieved"), {}, "Go"),
        (Review(1, "achieved"), {}, None),
        # Evolved into another aim.
        (Review(4, "progress", next_aim="Ask for less"), {}, "Progress"),
        (Review(4, "progress", next_aim="ask NICELY"), {}, None),
        (Review(4, "progress"), {}, None),
        # Rated badly, once it has had its minimum run.
        (Review(2), {"turns": 3, "last_rating": 2}, "NoGo"),
        (Review(3), {"turns": 3}, None),
        (Review(1), {"turns": 2}, None),
        (Review(4, "abandon"), {"turns": 3}, "NoGo"),
        # Going backwards.
        (Review(3), {"turns": 3, "last_rating": 5}, "NoGo"),
        (Review(4), {"turns": 3, "last_rating": 5}, None),
        (Review(5), {"turns": 3, "last_rating": 7}, None),
        (Review(3), {"turns": 2, "last_rating": 5}, None),
        # Out of patience.
        (Review(5), {"turns": 6}, None),
        (Review(5), {"turns": 7}, "NoGo"),
        # A fact needs no waiting period. Ungated, nor does a bad rating; a regression always does.
        (Review(1, "abandon", source="evidence"), {}, "NoGo"),
        (Review(2), {"ungated": True}, "NoGo"),
        (Review(3), {"ungated": True, "last_rating": 5}, None),
        # A missing rating is not a low one.
        (Review(), {"turns": 6, "last_rating": 7, "ungated": True}, None),
        (Review(), {"turns": 7}, "NoGo"),
    ],
)
def test_the_table(review, state, expected):
    assert verdict(review, **state) == expected


@pytest.mark.parametrize(
    ("opinion", "facts", "expected"),
    [
        (Review(1, "abandon"), {"solved": True, "advanced": True}, ("Go", 7, "evidence")),
        (Review(), {"advanced": True}, ("Progress", 5, "evidence")),
        (Review(7, "achieved"), {"refuted": True}, ("NoGo", 1, "evidence")),
        (Review(7, "achieved"), {}, (None, 5, "judge")),
        (Review(5, "progress", next_aim="Another"), {}, (None, 5, "judge")),
    ],
)
def test_evidence_outranks_opinion(opinion, facts, expected):
    review = settle(opinion, Answer("", "move", "accepted", **facts), Aim("Ask nicely", "planner"), None)
    assert (verdict(review), review.rating, review.source) == expected
