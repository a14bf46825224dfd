"""What a plan may register."""

import json

import pytest

from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import hypothesis_from_json

AB = {"higher": "a", "lower": "b"}


@pytest.mark.parametrize(
    "hypothesis",
    [
        Fisher("y", **AB, expect=(0.45, 0.05)),
        McNemar("y", **AB, expect=0.3),
        MannWhitney("y", **AB, expect=0.7),
        SignFlip("y", **AB),
        Equivalence("y", arms=("a", "b"), within=0.5, expect=(0, 1)),
        Equivalence("y", arms=("a", "b"), within=0.5, range=(0, 10)),
        Interaction("y", larger=("a", "b"), smaller=("c", "d"), expect=(2, 1.5)),
    ],
)
def test_a_hypothesis_survives_json(hypothesis):
    stored = json.loads(json.dumps(hypothesis.as_json()))
    assert stored == hypothesis.as_json()
    assert {hypothesis_from_json(stored)} == {hypothesis}
    assert hypothesis.arms[:2] == ("a", "b")


def test_without_an_expectation_the_json_has_no_key_for_one():
    assert Fisher("y", **AB).as_json() == {"test": "fisher", "metric": "y", **AB}
    assert list(Equivalence("y", arms=("a", "b"), within=1).as_json()) == ["test", "metric", "arms", "within"]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"test": "fisher", "higher": "a", "lower": "a"}, "with itself"),
        ({"test": "sign_flip", "higher": "a", "lower": None}, "in quotes"),
        ({"test": "fisher", **AB, "expect": [0.1, 0.5]}, "higher arm's rate"),
        ({"test": "mann_whitney", **AB, "expect": 0.3}, "above 0.5"),
        ({"test": "sign_flip", **AB, "expect": [1, 0]}, "above 0"),
        ({"test": "equivalence", "arms": "ab", "within": 1}, "pair of arms"),
        ({"test": "equivalence", "arms": ["a", "b"], "within": float("nan")}, "within is a number"),
        ({"test": "equivalence", "arms": ["a", "b"], "within": 1, "expect": [1, 1]}, "inside the margin"),
        ({"test": "equivalence", "arms": ["a", "b"], "within": 1, "range": [1, 0]}, "least, greatest"),
        ({"test": "interaction", "larger": ["a", "b"], "smaller": ["c", "b"]}, "4 different arms"),
        ({"test": "fisher", "higher": "a"}, "Cannot read"),
        ({"test": "anova"}, "The tests are fisher"),
    ],
)
def test_a_malformed_hypothesis_is_refused(terms, message):
    with pytest.raises(ValueError, match=message):
        hypothesis_from_json({"metric": "y", **terms})


@pytest.mark.parametrize("kind", [Fisher, McNemar])
@pytest.mark.parametrize("averaged", ["chained", "repeated_items"])
def test_counts_are_refused_on_averaged_units(kind, averaged):
    Design(("a", "b"), (SignFlip("y", **AB),), **{averaged: True}).check()
    with pytest.raises(ValueError, match=r"not independent.*Use SignFlip"):
        Design(("a", "b"), (kind("y", **AB),), **{averaged: True}).check()
