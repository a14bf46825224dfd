import pytest

from goalgraph._util.templates import field_of, fill

ITEM = {"question": "Why {answer}?", "answer": "42", "price": 5, "Best Answer": "so", "a.b": 1, "a": {"b": 2, "c": [3]}}


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("Q: {question}", "Q: Why {answer}?"),
        ("{a.b} {a.c.0} {Best Answer}", "1 3 so"),
        ('Reply as {"answer": {"is": {price}}}', 'Reply as {"answer": {"is": 5}}'),
        ('{{"answer": {{"is": {price}}}}}', '{"answer": {"is": 5}}'),
        (r"\boxed{answer} \boxed{} \frac{a}{price} x^{n} a_{i}", None),
        (r"\boxed{{}} {{answer}} \textbf{{{price}}}", r"\boxed{} {answer} \textbf{5}"),
        (r"Q\n{price}", r"Q\n5"),
        ("${price} ${HOME} ${actor.model}", "$5 ${HOME} ${actor.model}"),
        ("{your reply here} {1, 2} {3} } {", None),
    ],
)
def test_only_fields_are_filled(template, filled):
    assert fill(template, ITEM) == (filled or template)


@pytest.mark.parametrize(
    ("template", "advice"),
    [
        ("{questoin}", "Did you mean 'question'"),
        ("{ question }", "Did you mean 'question'"),
        ("{Best Answr}", "Did you mean 'Best Answer'"),
        ("{a.cc}", "Did you mean 'a.c'"),
        ("{price:.2f}", "takes no format"),
        ("{zzz}", "write {{zzz}}"),
    ],
)
def test_a_missing_field_is_an_error(template, advice):
    with pytest.raises(ValueError, match=advice):
        fill(template, ITEM)


@pytest.mark.parametrize(
    "choices",
    [
        ["x", "y"],
        ["(A) x", "(B) y"],
        "['x', 'y']",
        "['x'\n 'y']",
        '["x", "y"]',
        "{'text': array(['x', 'y'], dtype=object), 'label': array(['A', 'B'], dtype=object)}",
        {"B": "y", "A": "x", "C": None},
        {"label": ["A", "B"], "text": ["x", "y"]},
        [{"label": "A", "text": "x"}, {"label": "B", "text": "y"}],
    ],
)
def test_choices_are_lettered_and_other_lists_are_not(choices):
    assert fill("{notes}\n{choices}", {"choices": choices, "notes": ["p", "q"]}) == "p\nq\nA) x\nB) y"


def test_an_item_without_fields_is_named_whole():
    assert (fill("{item}?", "Why"), fill("{0} by {item.1}", [3, 4]), field_of({"item": 1}, "item")) == (
        "Why?",
        "3 by 4",
        1,
    )
