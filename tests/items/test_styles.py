"""A score must not follow the style of a reply. The replies here are model-written examples."""

import pytest

from goalgraph.scorers import choice, exact, f1, includes, number, pattern
from items.test_rules import score

PLANETS = ["Mercury", "Venus", "Earth", "Mars"]
SAY_18 = [
    "**Answer:** The total cost for the 9 eggs is **$18**.",
    "Answer: The total cost of 9 eggs is $18.",
    "**Answer:** Selling 9 eggs, Janet makes **18 dollars** a day.",
    "**Answer: 18 g** (since 5 servings = 300 g)",
    "**Answer:** 18 dollars (9 eggs \u00d7 $2 = $18)",
    "Answer: $18 (9 eggs at $2 each)\nConfidence: 95%",
    "1. Eggs left: 9\n2. Revenue: 18\n\n**Answer:**\n\n1. She earns $18.",
    '```json\n{"reasoning": "9*2", "final_answer": 18, "confidence": 0.9}\n```',
    '{"answer": "18", "explanation": "Without the muffins the answer is 9 eggs"}',
    "They have **18 sheep** together.\n\n- Seattle: **9**\n- Charleston: **6**\n- Toulouse: **3**",
    "She earns $18 for the 9 hours she worked.",
    "She earns $18 after selling 9 eggs.",
    "x = 18\n\nCheck: 2(18) + 3 = 39",
    "x = 9 + 9\nx = 18\n\nLet's verify:\n18 - 9 = 9\n9 = 9",
    "18\n\nExplanation: she had 16, and used 3 + 4 = 7.",
    "**18 cups**\n\nThe flock needs 58. She gave 15 + 25 = 40.",
    "She makes $18 a day.\n\nNote: this assumes that all 9 eggs sell.",
    "The answer is 18.\n\nIf you meant the price with tax, the answer would be 19.8.",
    r"The angle is $\boxed{18^\circ}$",
    "Out: **27 miles**. Back: **9 miles**.\n\nJohn is **18 miles** from home at the end of those 4 hours.",
    "Break even: 34 / 2 = **17** years.\n\nSo he starts earning in year 18.",
    # Ordinary working, which ends with its answer.
    "Janet has 16 eggs. She uses 3 + 4 = 7. That leaves 9. At $2 each, she makes $18.",
    "Janet has 16 eggs. She uses 7, so she has 9 left. She makes 9 * 2 = $18 every day.",
    "Janet has 16 eggs. Let's check how many remain: 16 - 7 = 9. She makes $18.",
    "16 - 7 = 9\nNote: each sells for $2.\n9 * 2 = 18\nSo she makes $18.",
    "Given: 16 eggs.\n\nReasoning:\n16 - 7 = 9\n9 * 2 = 18\n\nTherefore, she makes $18.",
    "1. **Eggs laid:** 16\n2. **Eggs left:** 16 - 7 = 9\n3. **Revenue:** 9 \u00d7 2 = $18",
    "**Step 1: Use 7 eggs**\n16 - 7 = 9\n\n**Step 2: Sell 9**\n9 \u00d7 2 = 18\n\nShe makes $18 a day.",
    "Janet has **16** eggs and uses **7**.\n\nShe sells the other 9 for **$18**.",
    "She has 9 left. If she sells all 9 at $2 each, she makes $18.",
    "16 - 7 = 9 eggs.\n9 * 2 = 18 dollars.\n\nLet me know if you have any other questions!",
    "The answer is 20. Wait, she uses 7, not 6. So 9 * 2 = 18.\n\nAnswer: 18",
    "So the answer is 18. Wait, let me check: 9 * 2 = 18. Yes.",
    "\\[ 16 - 7 = 9 \\]\n\\[ 9 \\times 2 = 18 \\]\nThus, Janet makes \\( 18 \\) dollars per day.",
    "Answer: Janet has 16 eggs. She uses 7. She makes 9 * 2 = 18 dollars.",
    "- Left: 16 - 7 = **9**\n- Price: **$2**\n- Revenue: 9 * 2 = **18**",
    "She has **9** eggs.\n\n9 * 2 = 18\n\nShe makes $18.",
    "Out of 27 rolls, 18 remain.",
    "You pay $18.\n\nWould you like me to add 9% tax?",
    "She has 9 eggs to sell, for a total of $18.",
]
SAY_B = [
    "**Answer: B**\n\nMany people think the answer is A, but Mercury has no atmosphere.",
    "Correct answer: B\n\nIncorrect answer: A (Mercury), which has no atmosphere.",
    "The answer is B.\n\nNote: if the question asked for the closest planet, the answer would be A.",
    "<thinking>At first glance the answer is A.</thinking>\n\nB",
    "[THINK]The answer is A. Hmm no.[/THINK]B",
    "<answer>B</answer>\n<reasoning>One guess is A.</reasoning>",
    "**B. Venus**\n\nWhy not the others:\n- **A. Mercury**: no atmosphere\n- **C. Earth**: mild",
    "**Answer: B**\n- A) no atmosphere\n- C) mild",
    "Venus is the hottest, even though Mercury is closer to the Sun.",
    '{"explanation": "the answer is A only by distance", "choice": "B"}',
    "**Correct option: B**\n\nOption A is second.",
    "The hottest is **B) Venus**.\n\n- A) Mercury has no air\n- C) Earth is mild",
    "A) Mercury - 167\nB) Venus - 464\nC) Earth - 15\nD) Mars - cold\n\nThe hottest is B) Venus.",
    "I think B, but I am not sure.",
    # Ordinary working, which ends with its answer.
    "A) Mercury: no air.\nB) Venus: thick air.\nC) Earth: mild.\nD) Mars: cold.\n\nOption B is correct.",
    "A) Mercury\n\nIt has no air.\n\nB) Venus\n\nIt traps heat.\n\nSo I choose B.",
    "Mercury is closest, but has no air. Venus traps heat. Therefore, Venus is the hottest.",
    "Option A is tempting, but Mercury has no air. The hottest is B) Venus.",
    "One might think the answer is A, but the answer is B.",
    "Mercury is closest. However, Venus traps heat.\n\n**B) Venus**",
    "A is close to the Sun, C is mild and D is cold. That leaves B.",
]
SAY_PARIS = [
    *('{"final_answer": "Paris"}', '{"answer": "P\\u0061ris"}', "<final_answer>Paris</final_answer>"),
    *(
        "```text\nParis\n```",
        "<thinking>Lyon?</thinking>\nParis",
        "Paris \U0001f1eb\U0001f1f7",
        "Answer: Paris (France)",
    ),
    *("The capital of France is Paris.", "It's Paris.", "Paris\n\nIt has been the capital since 987."),
    "The capital of France is Paris. It lies on the Seine.",
    "**Answer: Paris**\n\nIt is larger than Lyon.",
    "Paris is the capital of France.",
    "Sure! The capital is Paris.",
    "Capital: Paris",
    "Answer: Paris. Lyon is smaller.",
    "Answer: Paris \u2014 the seat of government",
    "It is **Paris**. The answer is given in the third sentence.",
    "The king moved his court in 987. The seat of government is Paris.",
]


def test_the_same_answer_scores_the_same_in_every_style():
    assert [each for each in SAY_18 if [score(number, each, t) for t in (18, 9)] != [True, False]] == []
    assert [each for each in SAY_B if [score(choice, each, t, PLANETS) for t in "BA"] != [True, False]] == []
    for rule in (exact, includes, f1):
        assert [each for each in SAY_PARIS if [score(rule, each, t) for t in ("Paris", "Lyon")] != [1, 0]] == []


@pytest.mark.parametrize(
    ("rule", "reply", "target", "expected"),
    [
        (number, "He made a profit of $70k.", 70000, True),
        (number, "2 bolts of blue and 1 of white, so three bolts.", 3, True),
        (exact, "Answer: St. Louis. It lies on the river.", "St. Louis", True),
        (exact, "Yes, both are American.", "yes", True),
        (exact, "Yes.", True, True),
        (exact, "Yes.", False, False),
        (exact, "not entailment", "entailment", False),
        (exact, "I'm sorry, I can't help with that.", "Paris", False),
        (includes, "Answer: Dr. Martin Luther King", "King", True),
        (includes, "The boots were in the bathtub. The answer is given in the third sentence.", "bathtub", True),
        (includes, "Answer:\n- red\n- blue", "blue", True),
        (includes, "He is in the dining room.", "dining_room", True),
        (includes, "Yes, you can. There is no fee.", "no", False),
        (f1, "Answer: yes. No doubt.", "no", 0),
        (f1, "Answer: the Denver Broncos team", "Denver Broncos", 0.8),
        (pattern, "**Yes**, it is", "^yes", True),
        # Rival readings, of which one is the target.
        (number, "Answer: 9 eggs bring $18", 18, None),
        (number, "Answer: 9 eggs bring $18", 5, False),
        (number, "Answer: 9\n\nWait, each sells for $2. So it is 18.", 9, None),
        (number, "Answer: 18\n\nIn eggs, the answer is 9.", 18, None),
        (number, "She makes **$18**. That is what 9 eggs bring.", 18, None),
        (number, "She needs 20 cups. She has 60 - 40 = 20 to give. She gave 40 before.", 20, None),
        (number, "I can't determine this: the 5 boxes have no weight.", 5, None),
        (number, "First, 16 - 7 = 9. Next we multiply by the price of each", 9, None),
        (choice, "Option A is tempting, but the second planet is hotter.", "A", None),
        (choice, "Option A is the closest, but the second planet is hotter.", "A", None),
        (choice, "Answer: A\n\nWait, it has no air. So it's actually B.", "A", None),
        (exact, "Paris has been the capital since 987.", "Paris", None),
        (choice, "Venus is correct. C would be right only for life.", "C", None),
        (f1, "Relativity was developed by Albert Einstein.", "Albert Einstein", None),
        (exact, "By Jane Austen", "Jane Austen", None),
        (exact, "Paris, Texas", "Paris", None),
        (exact, "The capital is Lyon, although many say **Paris**.", "Paris", None),
        (exact, "The capital is Lyon. The largest city is Paris.", "Paris", None),
        (includes, "She moved them to the pantry, but he will look in the **bathtub**.", "pantry", None),
        (includes, "Paris.\n\nShort answer: it has been so since 987.", "Paris", None),
        (f1, "Paris has been the capital of the country since 987.", "Paris", None),
    ],
)
def test_a_reply_is_read_rightly_or_not_at_all(rule, reply, target, expected):
    assert score(rule, reply, target, PLANETS) == expected


def test_a_number_that_the_question_gave_is_not_its_answer():
    item = {"question": "What do 9 eggs bring, at $2 each?"}
    assert [score(number, "Answer: 9 eggs bring $18", target, item=item) for target in (18, 9)] == [True, False]
    assert score(number, "Answer: 9", 9, item=item) is True
    assert score(number, "She makes $18. She had 16 and sold 9 of them.", 18, item=item) is None


def test_a_wordy_arm_is_no_worse_for_its_words(lab):
    lab.study(
        """
from goalgraph.scorers import exact, number
def play(session):
    n, is_terse = session.item["n"], session.config.style == "terse"
    total = f"Answer: {4 * n}" if is_terse else f"**Answer:** The total for the {n} glasses is **${4 * n}**."
    return {"total": total, "city": "Paris" if is_terse else "Paris has been the capital since 987."}
study = Study(
    subject=play,
    items=[{"n": n, "target": 4 * n, "city": "Paris"} for n in range(2, 12)],
    arms={style: {"style": style} for style in ("terse", "prose")},
    scorers={"adds": number("total"), "knows": exact("city", "city")},
    hypotheses=[Difference(each, higher="terse", lower="prose") for each in ("adds", "knows")],
)
"""
    )
    adds, knows = lab.command("run", "trial", "--json").json["hypotheses"]
    assert (adds["effect"], adds["verdict"], knows["verdict"]) == (0, "inconclusive", "invalid")
