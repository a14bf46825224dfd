"""The replies here are model-written examples."""

import time
from random import Random
from types import SimpleNamespace

import pytest

from goalgraph.errors import BadInputError
from goalgraph.scorers.rules import choice, exact, f1, includes, number, pattern

CITIES = ["London", "Paris", "Rome", "Vitamin C"]
RULES = [exact, includes, number, choice, pattern, f1]


def score(rule, reply, target, choices=None, item=None, **options):
    """None where no answer could be extracted."""
    item = {"target": target} | (item or {}) | ({"choices": choices} if choices else {})
    found = rule("answer", **options)(SimpleNamespace(item=item), {"answer": reply})
    assert found.reason
    assert found.extracted or not found.value
    return found.value if found.extracted else None


PICKS_B = [
    *(
        "B",
        "b",
        "**B**",
        "(b)",
        "B.",
        "B)",
        "[B]",
        "Answer: B.",
        "ANSWER: b",
        "**Answer:** B",
        "**Answer**: (B)",
        "\uff22",
    ),
    *("The answer is (B) Paris", "B) Paris", "B. Paris", "b) Paris", "Option B", "I think it is B.", "I would say B"),
    *(r"\boxed{B}", r"$\boxed{\text{B}}$", '{"answer": "B"}', "<answer>B</answer>", "#### B", "B is correct."),
    "A city on the Seine is wanted, so B.",
    "A) is in England and C) in Italy.\n\nAnswer: B",
    "The answer is A. Wait, no. The answer is B.",
    "The answer is B, not A.",
    "The answer is B because A is in England.",
    "B. Paris is in France. Option A is in England.",
    "A is wrong. C is incorrect. B fits.",
    "Option A is in England. Option C is in Italy. Therefore, option B.",
    "A and C lie elsewhere.\n\n**B**",
    "<think>Answer: A</think>B",
    "The correct answer is:\n\nB) Paris",
    "(B) Vitamin C",
    "### Answer\nB",
    "Answer: B, as A is in England. I hope the answer is helpful!",
    "Answer: Let me think. It lies on the Seine, so B.",
    "Answer: B\n\nA) London is in England.\nC) Rome is in Italy.",
]
PICKS_NONE = [
    *(
        "A or B",
        "B or C",
        "B, C",
        "B/C",
        "(A) or (B)",
        "Answer: B or C",
        "Answer: B and C",
        "Answer: b or c",
        "A B C D",
    ),
    *(
        "The answer is either B or C.",
        "Answer: B. Or maybe C.",
        "**B** or **C**",
        "B. Or C.",
        r"\boxed{A} or \boxed{B}",
    ),
    *("A) London\nB) Paris", "Answer:\nB) Paris\nC) Rome", "A\nB", "Not B.", "The answer is not B.", "Paris or Rome"),
    *("A good question.", "I do not know.", "Answer: A city", "It is a puzzle, e.g. a riddle.", "Answer:", r"\boxed{B"),
    "B) Paris C) Rome",
    "It could be B, but it could also be C.",
]


@pytest.mark.parametrize("choices", [None, CITIES])
def test_choice_reads_one_pick_and_no_hedge(choices):
    assert [reply for reply in PICKS_B if score(choice, reply, "B", choices) is not True] == []
    assert [reply for reply in PICKS_B if score(choice, reply, "A", choices) is not False] == []
    assert [reply for reply in PICKS_NONE if score(choice, reply, "B", choices) is not None] == []


def test_a_choice_may_be_given_by_its_text_or_its_index():
    assert [score(choice, "It is Paris.", target, CITIES) for target in ("b", 1, "1", "Paris", ["A", "B"])] == [
        True
    ] * 5
    assert [score(choice, reply, "A", CITIES) for reply in ("A", "A is right", "A (London)", "Answer: A")] == [True] * 4
    assert score(choice, "Vitamin C", "D", CITIES) is True
    assert [score(choice, each, "B", CITIES) for each in ("It is not Paris.", "Answer: B or Rome")] == [None] * 2
    assert score(choice, "2", "2", {"label": ["1", "2"], "text": ["x", "y"]}) is True


NUMBERS = {
    1000: ["1,000.", "$1,000", "1000.0", "1e3", r"1{,}000", r"\boxed{1,\!000}", r"1 \times 10^{3}", "1 thousand"],
    "1000.5": ["$1,000.50", r"\$1,000.50"],
    -3: ["-3", "\u22123", "It is -$3.", "x = -3", "**-3**", "5 - 8 = -3"],
    0.5: ["1/2", "50%", ".5", r"\frac{1}{2}", r"\boxed{\dfrac12}", "½", "0.50"],
    1.5: ["1 1/2", "1½"],
    "50%": ["50", "0.5", "50 percent"],
    1 / 3: ["1/3"],
    "Add 3 and 4.\n#### 7": [
        *("Answer: She has 3 eggs. She buys 4, so 7.", "**Step 1** Add.\nSo 7.", "The answer is 7, as 7 - 4 = 3"),
        *(r"\boxed{7}", "3 + 4 = 7\n#### 7", "The answer is 3 + 4 = 7.", "Answer: 7 apples for 2 people", "Seven."),
        *("First 3, then 4, so 7.", "She has **7** left after 2 days.", "7 cm^2", "7 cm²", '{"answer": 7, "p": 1}'),
        *("#### Step 1\nAdd 3 and 4.\nThat makes 7.", 7, "It went from 3 up by 4, giving 7", "_7_"),
    ],
}


def test_number_reads_numbers_as_they_are_written():
    assert [(t, each) for t, replies in NUMBERS.items() for each in replies if score(number, each, t) is not True] == []
    assert [each for replies in NUMBERS.values() for each in replies if score(number, each, 2) is not False] == []
    unread = ["7 or 8", "6 or 7", "Answer: 7 or 8", "6-7", "between 6 and 7", "1,7", "2^7", r"\boxed{7\sqrt{2}}", "7/0"]
    unread += ["No one knows.", "It is not 7", "H7", "3:7", "9" * 5000, "**7** or **8**", "1.2.7", "Answer: 7 000"]
    assert [each for each in unread if score(number, each, 7) is not None] == []
    assert [score(number, "0.5%", "50%"), score(number, str(10**20 + 1), 10**20)] == [False, False]
    assert [score(number, each, 3.14, within=0.01) for each in ("3.15", "3.16")] == [True, False]


def test_exact_reads_the_final_answer_and_keeps_signs():
    right = ["paris", " **Paris**.", '"Paris"', "Not Rome.\nAnswer: Paris", "The answer is Paris. It is big."]
    right += [r"\boxed{\text{Paris}}", "It lies on the Seine.\n\nParis", "It is **Paris**.", '{"answer": "Paris"}']
    assert [each for each in right if score(exact, each, ["Lutetia", "Paris"]) is not True] == []
    wrong = ["Paris or Rome", "Rome\nParis", "Answer: Paris. Or Rome.", "Answer: Paris\nor Rome"]
    assert score(exact, "It is not **Paris**", "Paris") is False
    assert [each for each in wrong if score(exact, each, "Paris") is not None] == []
    assert [each for each in wrong if score(exact, each, "Oslo") is not False] == []
    same = [("Answer: St. Louis", "St. Louis"), ("1,000.", 1000), ("The skin", "Skin"), ("(a)", "A"), ("True", True)]
    assert all(score(exact, *pair) for pair in [*same, ("7", 7.0), (" Yes", "yes"), ("$", "$")])
    assert not any(
        score(exact, *pair) for pair in [("C", "C++"), ("3", "-3"), ("15", "1.5"), ("7", "007"), ("the", "A")]
    )


def test_includes_finds_whole_words():
    found = [
        ("No, never.", "no"),
        ("It has 1,000 legs", "1000"),
        ("答案是北京。", "北京"),
        ("Use C++.", "c++"),
        ("_no_", "no"),
    ]
    assert all(
        score(includes, *pair)
        for pair in [*found, ("True or false? True.", "true"), ("Louis\nPasteur", "Louis Pasteur")]
    )
    absent = [("I know", "no"), ("1206", "206"), ("206.5", "206"), ("-3", "3"), ("Yes or no", "no"), ("I can't", "can")]
    assert [
        pair for pair in [*absent, ("Not the tub.\nAnswer: pantry", "tub")] if score(includes, *pair) is not False
    ] == []


def test_pattern_searches_for_the_target_or_extracts_an_answer():
    assert [score(pattern, each, r"colou?r\b") for each in ("Color.", "colours")] == [True, False]
    replies = ("PICK: x PICK: y", "PICK: y PICK: x", "y")
    assert [score(pattern, each, "Y", regex=r"pick: (\w+)") for each in replies] == [True, False, None]


def test_f1_is_squads():
    assert score(f1, "the Lower bone", ["Lower Jawbone", "skull"]) == 0.5
    assert [
        score(f1, *pair) for pair in [("Hm.\nAnswer: Louis Pasteur.", "louis pasteur"), ("A", "A"), ("x", "y")]
    ] == [1, 1, 0]


@pytest.mark.parametrize("rule", RULES)
def test_no_answer_is_not_extracted(rule):
    target = "B" if rule is choice else "7"
    assert [score(rule, reply, target) for reply in (None, "", " \n", "<think>B 7")] == [None] * 4


@pytest.mark.parametrize(
    ("rule", "item", "message"),
    [
        (exact, {"targt": "x"}, "Did you mean 'targt'"),
        (includes, {"target": [" ", None]}, "is empty"),
        (f1, {"target": {"text": ["x"]}}, "a field within it"),
        (number, {"target": "1,5"}, "not a number"),
        (choice, {"target": 1}, "none of its choices"),
        (choice, {"target": 4, "choices": CITIES}, "index from 0"),
        (choice, {"target": "E", "choices": CITIES}, "none of its choices"),
        (choice, {"target": "A", "choices": ["x", "y"], "options": ["y", "x"]}, 'choices="options"'),
        (pattern, {"target": "("}, "not a regular expression"),
    ],
)
def test_an_unusable_target_is_refused(rule, item, message):
    with pytest.raises(ValueError, match=message):
        rule("answer").check_item(item)


def test_wrong_arguments_are_refused():
    for make in (lambda: exact("a", target=7), lambda: number("a", within=-1), lambda: pattern("a", regex="(")):
        with pytest.raises(BadInputError):
            make()


def test_any_number_or_letter_is_read_through_any_wrapping():
    rng = Random(0)
    thoughts = ["", "A first guess is 12, or option C.\n", "Step 1: I add 3.5 and (d).\n\n"]
    marks = ["Answer: {}", "The answer is {}.", "**Final answer:** {}", "\\boxed{{{}}}", "#### {}", "Answer: **{}**"]
    for _ in range(500):
        frame = rng.choice(thoughts) + rng.choice(marks)
        value = round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 2)
        reply = frame.format(format(value, rng.choice([",.2f", ".3f"])).replace("-", rng.choice("-\u2212")))
        assert (score(number, reply, value), score(number, reply, value + 0.01)) == (True, False), reply
        letter, other = rng.sample("ABCD", 2)
        reply = frame.format(rng.choice([letter, f"({letter})", f"({letter.lower()})"]))
        assert (score(choice, reply, letter), score(choice, reply, other)) == (True, False), reply
        assert score(choice, frame.format(f"{letter} or {other}"), letter) is None


def test_no_reply_breaks_a_rule():
    rng = Random(1)
    pieces = [
        *'AaB17٣ \n.,-/*(){}$%^e"\\½\ud800',
        "Answer:",
        "\\boxed{",
        "\\frac",
        "#### ",
        " or ",
        "<answer>",
        "**",
        "İ",
    ]
    for _ in range(400):
        reply = "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert all(score(rule, reply, "B" if rule is choice else "7") in (None, 0, 1) or rule is f1 for rule in RULES)


def test_long_hostile_replies_take_linear_time():
    for unit in (
        " ",
        "1",
        "1,000",
        "\\boxed{",
        "answer: ",
        "**",
        "#### ",
        "A\n",
        "\u0301\u0316",
        ". or",
        "the answer to ",
        "if the answer is 1 ",
        "so 1 ",
        "**1** ",
        "<think></think>",
        "A, but ",
        "1. ",
    ):
        started = time.process_time()
        for rule in RULES:
            score(rule, f"x{unit * (15_000 // len(unit))}x", "B" if rule is choice else "7", CITIES)
        assert time.process_time() - started < 1.5, unit
