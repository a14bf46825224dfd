"""Every format says what a reader must know, and treats text as text."""

import json
import re
from base64 import b64decode, b64encode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip, Tripwire
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import ArmDesign, Report, Table
from goalgraph_analysis.report.latex import render_latex
from goalgraph_analysis.report.markdown import render_markdown
from goalgraph_analysis.report.methods import methods
from goalgraph_analysis.report.page import render_page
from goalgraph_analysis.report.terminal import format_summary
from goalgraph_analysis.results import Check, Doubt

ARMS = ("full", "off", "short", "short_off")
PAIR = {"higher": "full", "lower": "off"}
SOLVED = Fisher("solved", **PAIR)
EVERY_TEST = (
    SOLVED,
    McNemar("solved", **PAIR),
    MannWhitney("score", **PAIR),
    SignFlip("score", **PAIR),
    Equivalence("score", arms=("off", "short_off"), within=1.5),
    Interaction("score", larger=ARMS[:2], smaller=ARMS[2:]),
)
DEAD = Check("recall delivered", "full", "recall reaches a prompt", 20, 0, "tripped", "never seen")
NOTHING = Table([], [])
in_every_format = pytest.mark.parametrize("render", [format_summary, render_page, render_markdown, render_latex])


def report(hypotheses=(SOLVED,), size=20, lost=0, tripwires=(), ended=True, shared=False, cells=(), **options):
    rng = np.random.default_rng(0)
    sessions = pd.DataFrame(
        {"session_id": f"{arm}-r{n}", "arm": arm, "replicate": n, "solved": n % 20 < wins, "score": rng.normal(mean)}
        | {"lost": (gone := arm == "off" and n >= size - lost), "finished": not gone}
        for arm, wins, mean in zip(ARMS, (9, 1, 4, 2), (5, 3, 3.5, 3), strict=True)
        for n in range(size)
    )
    design = Design(ARMS, hypotheses, tripwires, shared_items=shared, cells=dict(cells))
    analysis = analyse(design, sessions, pd.DataFrame(), outcomes=["solved", "score"], ended=ended, **options)
    rows = Table(
        ["session", "arm", "state", "score"], sessions[["session_id", "arm", "lost", "score"]].map(str).values.tolist()
    )
    about = ("trial", "main", "registered", "f" * 64, "Does it help?\n\nA plan.", False)
    return Report(*about, analysis, {}, NOTHING, NOTHING, NOTHING, rows, [], [], {})


@in_every_format
def test_a_fragile_verdict_and_a_deviation_are_shown(render):
    text = render(replace(report(lost=4), deviations=["raised the limit after 3 sessions"])).lower()
    assert "could overturn this result (off: 4 lost, of 20)" in text
    assert "supported" not in text.rpartition("</style>")[2]
    assert "0.0625 (n=16 of 20)" in text
    assert "raised the limit after 3 sessions" in text
    assert "wilson interval 0.26 to 0.66" in text


@in_every_format
def test_a_run_stopped_by_a_dead_arm_says_why_and_has_no_verdict(render):
    text = render(report(ended=False, checks=[DEAD], stopped_dead=True))
    assert "INVALID: a tripwire tripped on full (recall delivered). The run was stopped" in text
    assert "never seen" in text
    assert "no verdict" in text.lower()
    assert "Holm-adjusted 0" not in text
    assert "overturn" not in text


@pytest.mark.parametrize("size", [1, 8])
def test_every_test_can_be_shown_however_few_the_sessions(size):
    shown = report(EVERY_TEST, size, lost=size // 8)
    json.dumps(report_as_json(shown), allow_nan=False)
    assert render_page(shown).count("<img") == len(EVERY_TEST)
    for render in (format_summary, render_markdown, render_latex):
        assert "tie-corrected, no continuity correction" in render(shown)
        assert not re.search(r"\b(nan|inf|None)\b", render(shown))


def test_the_json_lists_checks_bounds_and_z():
    weak = replace(DEAD, held=2, state="weak")
    shown = report(EVERY_TEST[:3], lost=4, tripwires=(Tripwire("score > -9", arm="off"),), checks=[weak])
    result = report_as_json(replace(shown, deviations=["changed"]))
    declared, automatic = result["tripwires"]
    assert (declared["automatic"], result["deviations"], result["status"]) == (False, ["changed"], "complete")
    found = {"name": "recall delivered", "arm": "full", "share": 0.1, "tripped": False}
    assert automatic == {**found, "automatic": True, "state": "weak", "note": "never seen"}
    fisher, _, ranks = result["hypotheses"]
    assert (fisher["could_be_overturned"], fisher["bounds"]["effect"]) == (True, pytest.approx([0.2, 0.4]))
    assert fisher["samples"]["full"]["ci"] == pytest.approx([0.258198, 0.657915], abs=1e-6)
    assert ranks["z"] > 3


def test_the_methods_name_only_what_was_used():
    named = ["Fisher", "McNemar", "Mann-Whitney", "sign-flip", "TOST", "interaction", "Holm", "Lost"]
    assert [name for name in named if name in methods(report().analysis)] == ["Fisher"]
    assert all(name in methods(report(EVERY_TEST, 8, lost=1).analysis) for name in named)


@in_every_format
def test_an_analysis_of_anyones_data_leaves_empty_sections_out(render):
    text = render(replace(report(), kind="analysis", name="", fingerprint="", preregistration=""))
    assert "EXPLORATORY" in text
    assert not re.search(r"(?i)tripwire|cost|the plan|setting|deviation|plan f", text)


def test_text_cannot_become_markup():
    text = "<b>x</b> | [a](http://b) *c* _d_ \\input{e} 5% $f$ &\n# g"
    cells = {arm: {text: text + arm, "x": f"{text} [{text}]"} for arm in ARMS}
    shown = replace(report(cells=cells), cautions=[text], differences=Table(["setting"], [[text]]))
    assert "<b>" not in render_page(shown)
    escaped = r"\<b\>x\</b\> \| \[a\](http\://b) \*c\* \_d\_ \\input{e} 5% \$f\$ \&\\n\# g"
    assert f"| {escaped} |" in render_markdown(shown)
    assert r"\_d\_ \textbackslash{}input\{e\} 5\% \$f\$ \&\textbackslash{}n\# g \\" in render_latex(shown)


def test_ten_thousand_sessions_make_a_small_page_that_lists_the_first():
    large = report(EVERY_TEST[:3], size=2_500)
    page = render_page(replace(large, transcripts={row[0]: f"t/{row[0]}.html" for row in large.sessions.rows}))
    assert ("The first 1,000 sessions" in page, "href" in page, len(page) < 2_000_000) == (True, False, True)


def test_a_design_is_an_inert_image_and_a_text_that_cannot_leave_its_place():
    design = ArmDesign("full-r0", b"<svg><script>run()</script></svg>", "<b>one</b>\n````\n  two\x1b")
    with_design = replace(report(), designs={"full": design, "off": ArmDesign("off-r0", b"<svg/>", "")})
    page, markdown = render_page(with_design), render_markdown(with_design)
    assert f'<img src="data:image/svg+xml;base64,{b64encode(design.picture).decode()}"' in page
    assert "&lt;b&gt;one" in page and "<script>" not in page
    assert "### full\n\n`````text\n<b>one</b>\n````\n  two\\x1b\n`````\n" in markdown
    assert "### off" not in markdown


def test_a_long_setting_is_folded_and_still_whole():
    page = render_page(replace(report(), differences=Table(["setting", "full"], [["prompt", "<" * 401]])))
    assert f"<summary>{'&lt;' * 60}…</summary>{'&lt;' * 401}</details>" in page


def test_what_sessions_attach_as_their_design_is_shown_once_under_their_arm(lab):
    lab.study("""
        def play(session):
            if session.config.drawn:
                session.attach("design.svg", "<svg/>")
                session.attach("design.txt", f"Builder, then critic {session.replicate}")
            return {"solved": True}

        study = Study(subject=play, arms={"bare": {"drawn": False}, "drawn": {"drawn": True}}, replicates=2)
    """)
    lab.run()
    page, markdown = ((lab.folder() / name).read_text() for name in ("report.html", "report.md"))
    assert page.count(b64encode(b"<svg/>").decode()) == page.count("Builder, then critic") == 1
    assert "The design of arm drawn" in page
    assert re.search(r"### drawn\n\n```text\nBuilder, then critic \d\n```", markdown)


@in_every_format
def test_doubts_and_earlier_results_are_shown(render):
    doubt = Doubt("cut off", SOLVED, frozenset(f"off-r{n}" for n in range(10)), "Raise the limit.")
    shown = report(doubts=[doubt])
    [result], [first] = shown.analysis.hypotheses, report(size=3).analysis.hypotheses
    result = replace(result, as_registered=first, earlier=("The first try was inconclusive.",))
    shown = replace(shown, analysis=replace(shown.analysis, hypotheses=[result]))
    text = render(shown)
    assert "INVALID: a result could be an artefact (cut off)" in text
    assert "At the registered size: inconclusive, n = 3 sessions an arm, p = 0.4," in text
    [found] = report_as_json(shown)["hypotheses"]
    assert (found["reasons"], found["earlier"]) == (["Raise the limit."], ["The first try was inconclusive."])
    assert all(line in text for line in found["reasons"] + found["earlier"])
    assert (found["as_registered"]["verdict"], found["as_registered"]["as_registered"]) == ("inconclusive", None)


def test_a_dead_arm_is_marked_wherever_arms_are_shown():
    shown = replace(
        report(checks=[DEAD], cells={arm: {"mode": arm} for arm in ARMS}),
        spending=Table(["arm", "cost"], [["full", "7"], ["off", "8"]]),
        differences=Table(["setting", "full", "off"], [["window", "1", "2"]]),
    )
    markdown, page = render_markdown(shown), render_page(shown)
    for row in (
        r"| full | 0.45 \[0.26, 0.66\] (n=20) (DEAD) |",
        "| full (DEAD) | 20 | 20 | 0 |",
        "| mean per session | full (DEAD) | off |",
        "| setting | full (DEAD) | off |",
        "| full (DEAD) | 7 |",
    ):
        assert row in markdown
    assert re.search(r"full-r0</td><td[^>]*>full \(DEAD\)", page)
    assert b"full (DEAD)" in b64decode(re.search(r"base64,([^\"]*)", page)[1])
    for text in (markdown, page, format_summary(shown), render_latex(shown)):
        assert text.count("full (DEAD)") >= 2
        assert "off (DEAD)" not in text
    assert [cell["dead"] for cell in report_as_json(shown)["cells"]] == [True, False, False, False]


def test_the_json_counts_what_each_mean_is_over():
    assert report_as_json(report(lost=4))["counts"]["score"]["off"] == {
        "n": 16,
        "sessions": 16,
        "assigned": 20,
        "infinite": 0,
    }


@in_every_format
def test_a_heading_does_not_read_as_a_finding_that_was_not_made(render):
    assert "solved: full against off" in render(replace(report(), kind="analysis"))
    assert ["off (the prediction)" in render(report(size=size)) for size in (3, 20)] == [True, False]


ODD = [1e308, -1e308, 1.7976931348623157e308, 5e-324, 1e-160, 10**400, -(10**400), np.inf, -np.inf, 0, 1, None]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.sampled_from(ODD) | st.floats(), min_size=1, max_size=4), st.booleans(), st.booleans())
@example([1e308, -1e308, 1e308, 1.7976931348623157e308, None], False, True)
@example([np.inf, -np.inf, 10**400, 1, 2], True, False)
@example([5e-324, 0, 0, 0, 0], False, False)
def test_no_value_breaks_a_report(values, averaged, shared):
    sessions = pd.DataFrame(
        {"session_id": f"{arm}{n}", "arm": arm, "replicate": n // 7, "item_index": n % 7}
        | {"lost": False, "finished": True}
        for arm in ARMS
        for n in range(14)
    ).assign(score=pd.Series([values[n % len(values)] for n in range(56)], dtype=object))
    design = Design(ARMS, EVERY_TEST[2:], repeated_items=averaged, shared_items=shared)
    shown = replace(report(), analysis=analyse(design, sessions, pd.DataFrame(), outcomes=["score"], ended=True))
    json.dumps(report_as_json(shown), allow_nan=False)
    assert all(0 <= each.p_adjusted <= 1 for each in shown.analysis.hypotheses if each.comparison)
    for render in (format_summary, render_markdown, render_latex):
        assert not re.search(r"\bnan\b|\d{20}", render(shown))
    plots = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]*)"', render_page(shown))
    assert len(plots) == 4
    assert not any(re.search(rb"nan|inf|\d{20}", b64decode(plot)) for plot in plots)


@in_every_format
def test_the_named_test_is_reported_beside_the_one_that_decides(render):
    shown = report((SOLVED, EVERY_TEST[2], replace(EVERY_TEST[4], range=(0, 9))), shared=True)
    text = render(shown)
    for line in ("McNemar exact p = 0.00781,", "Fisher exact p = 0.00836, which", "Mann-Whitney exact p", "range 0 to"):
        assert line in text
    fisher, ranks, equivalence = report_as_json(shown)["hypotheses"]
    assert (fisher["test"], fisher["decided_by"], fisher["p"]) == ("fisher", "mcnemar", pytest.approx(2 / 2**8))
    assert fisher["named_test"] == {"name": "fisher", "p": pytest.approx(0.008362, abs=1e-6)}
    assert (ranks["decided_by"], ranks["named_test"]["name"], ranks["z"] > 3) == ("paired_ranks", "mann_whitney", True)
    assert (equivalence["method"], equivalence["named_test"], equivalence["range_used"][0]) == ("paired_t", None, 0)


@pytest.mark.parametrize(("kind", "is_predicted"), [("registered", True), ("analysis", False)])
def test_a_plot_speaks_of_a_prediction_only_if_there_was_one_and_tells_gaps_from_an_interval(kind, is_predicted):
    page = render_page(replace(report(lost=4), kind=kind))
    plot = b64decode(re.search(r'base64,([^"]+)', page)[1]).decode()
    assert ("predicted" in plot, "opposite" in plot) == (is_predicted, is_predicted)
    assert "is not an interval" in " ".join(re.findall(">([^<]+)<", plot))
