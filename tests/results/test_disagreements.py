"""Which cases a report quotes."""

import html
import re

REPEATED = """
def play(session):
    item, repeat = session.item, session.replicate
    session.ask("actor", [{"role": "user", "content": f"Question {item} {session.config.sign}"}])
    gap = {0: [9, 0], 1: [6, 6], 2: [1, 9], 3: [1, 1], 4: [-2, -2], 5: [0, 0]}[item][repeat]
    return {f"points{n}": gap * session.config.sign for n in range(%d)}

study = Study(
    subject=play, items=[*range(6)], replicates=2, arms={"a": {"sign": 1}, "b": {"sign": 0}},
    hypotheses=[Difference(f"points{n}", higher="a", lower="b") for n in range(%d)],
)
"""
COMPARED = """
study = Study(
    subject=answer_prompt, items=[{"q": f"Say {n}"} for n in range(4)],
    arms={"a": {"prompt": "good {q}"}, "b": {"prompt": "poor {q}"}},
    hypotheses=[Preference("Which?", of="answer", higher="b", lower="a")],
)
"""


def cases(lab):
    page = (lab.folder() / "report.html").read_text()
    found = re.findall(r'<section class="case">(.*?)</section>', page, re.DOTALL)
    return [" ".join(html.unescape(re.sub("<.*?>", " ", each)).split()) for each in found]


def test_items_go_by_the_gap_in_their_means_and_show_their_widest_repeat(lab):
    lab.study(REPEATED % (1, 1))
    lab.run()
    shown = cases(lab)
    assert [each.split()[1] for each in shown] == ["1", "2", "0", "4"]
    assert "first prompt Question 2 1 a: 9 (mean 5 over 2 repeats) a-r1-i2" in shown[1]
    assert re.search(r"b: 0 .* a: -2 ", shown[3])
    markdown = (lab.folder() / "report.md").read_text()
    assert "### points0: a above b, in 4 of 6 items" in markdown
    assert re.findall(r"^#### \w+ (\d)", markdown, re.MULTILINE) == ["1", "2", "0", "4"]
    assert "a: 9 (mean 5 over 2 repeats) (a-r1-i2)\n\n```text\n" in markdown


def test_many_hypotheses_share_a_bounded_number_of_cases(lab):
    lab.study(REPEATED % (30, 30))
    lab.run()
    assert len(cases(lab)) == 48


def test_a_preference_gives_the_judges_reasons_in_both_orders(lab, server):
    def respond(body):
        text = body["messages"][-1]["content"]
        if "response_format" not in body:
            return text
        side = "A" if text.index("good") < text.index("poor") else "B"
        return f'{{"reason": "{side} is good.", "verdict": "{side}"}}'

    server.respond = respond
    lab.study(COMPARED)
    lab.run(*server.overrides)
    shown = cases(lab)
    assert len(shown) == 3
    assert re.search(r"a: 1 \S+ good Say \d b: 0 \S+ poor Say \d", shown[0])
    assert shown[0].endswith("With b as A, and then with a as A: B is good. A is good.")
