"""A tripwire's condition."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph import Tripwire
from goalgraph_analysis.conditions import Condition

ROW = {"a": 2, "b": 0, "word": "Go", "gap": None}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a > 1 and not b", True),
        ("0 < a * 2 - 1 <= 2", False),
        ("word == 'Go'", True),
        ("-a < b", True),
        ("gap > 0", None),
        ("not gap", None),
        ("gap > 0 or a", True),
        ("gap > 0 and b", False),
        ("a / b > 1", None),
        ("word != 3", None),
        ("word * 999999999999 == word", None),
    ],
)
def test_it_holds_fails_or_cannot_be_told(text, holds):
    assert Condition(text).holds(ROW) is holds


@pytest.mark.parametrize(
    "text", ["open('x')", "a.b", "a ** 9", "a[0]", "a = 1", "1 > 0", "a == None", "a+" * 200 + "a"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="condition"):
        Tripwire(text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*ROW, "1", "1e999", "'x'", "(", ")", "and", "not", "/", "*", "-", "<", "=="]), max_size=9)
)
def test_what_is_accepted_never_crashes(words):
    try:
        condition = Condition(" ".join(words))
    except ValueError:
        return
    assert condition.holds(ROW) in (True, False, None)
