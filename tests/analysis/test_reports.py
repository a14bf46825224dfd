"""Every format says what a reader must know, and treats text as text."""

import json
import re
from base64 import b64encode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip, Tripwire
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.report import tables
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import ArmDesign, Report, Table
from goalgraph_analysis.report.latex import render_latex
from goalgraph_analysis.report.markdown import render_markdown
from goalgraph_analysis.report.methods import methods
from goalgraph_analysis.report.page import render_page
from goalgraph_analysis.report.terminal import format_summary
from goalgraph_analysis.results import Check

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


def report(hypotheses=(SOLVED,), size=20, lost=0, tripwires=(), ended=True, **options):
    rng = np.random.default_rng(0)
    sessions = pd.DataFrame(
        {"session_id": f"{arm}-r{n}", "arm": arm, "replicate": n, "solved": n % 20 < wins, "score": rng.normal(mean)}
        | {"lost": (gone := arm == "off" and n >= size - lost), "finished": not gone}
        for arm, wins, mean in zip(ARMS, (9, 1, 4, 2), (5, 3, 3.5, 3), strict=True)
        for n in range(size)
    )
    design = Design(ARMS, hypotheses, tripwires)
    analysis = analyse(design, sessions, pd.DataFrame(), outcomes=["solved", "score"], ended=ended, **options)
    rows = Table(
        ["session", "arm", "state", "score"], sessions[["session_id", "arm", "lost", "score"]].map(str).values.tolist()
    )
    about = ("trial", "main", "registered", "f" * 64, "Does it help?\n\nA plan.", False)
    return Report(*about, analysis, {}, NOTHING, NOTHING, NOTHING, rows, [], [], {})


@in_every_format
def test_a_fragile_verdict_and_a_deviation_are_shown(render):
    text = render(replace(report(lost=4), deviations=["raised the limit after 3 sessions"])).lower()
    assert "losses could overturn it" in text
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


def test_a_sweep_is_a_grid_of_cells_with_intervals():
    cells = {arm: {"window": "3" if "short" in arm else "24", "aims": str("off" not in arm)} for arm in ARMS}
    sweep = replace(report(()), kind="sweep", cells=cells)
    grid = tables.grids(sweep)["solved"]
    assert grid.header == ["window", "aims=True", "aims=False"]
    assert grid.rows[0] == ["24", "0.45 [0.26, 0.66] (n=20)", "0.05 [0.01, 0.24] (n=20)"]
    assert all("0.26, 0.66" in render(sweep) for render in (format_summary, render_page, render_markdown, render_latex))


@in_every_format
def test_an_analysis_of_anyones_data_leaves_empty_sections_out(render):
    text = render(replace(report(), kind="analysis", name="", fingerprint="", preregistration=""))
    assert "EXPLORATORY" in text
    assert not re.search(r"(?i)tripwire|cost|the plan|setting|deviation|plan f", text)


def test_text_cannot_become_markup():
    text = "<b>x</b> | [a](http://b) *c* _d_ \\input{e} 5% $f$ &\n# g"
    shown = replace(report(), cautions=[text], differences=Table(["setting"], [[text]]))
    assert "<b>" not in render_page(replace(shown, cells={"full": {text: text}}))
    escaped = r"\<b\>x\</b\> \| \[a\](http\://b) \*c\* \_d\_ \\input{e} 5% \$f\$ \&\\n\# g"
    assert f"| {escaped} |" in render_markdown(shown)
    assert r"\_d\_ \textbackslash{}input\{e\} 5\% \$f\$ \&\textbackslash{}n\# g \\" in render_latex(shown)


def test_links_to_transcripts_are_always_relative():
    paths = {"full-r0": "transcripts/a b.html", "full-r1": "javascript:x", "full-r2": '//host/"x'}
    links = re.findall(r'href="([^"]*)"', render_page(replace(report(), transcripts=paths)))
    assert links == ["transcripts/a%20b.html", "javascript%3Ax", "host/%22x"]


def test_ten_thousand_sessions_make_a_small_page_that_links_to_each():
    large = report(EVERY_TEST[:3], size=2_500)
    page = render_page(replace(large, transcripts={row[0]: f"t/{row[0]}.html" for row in large.sessions.rows}))
    assert (page.count("<a href"), len(page) < 2_000_000) == (10_000, True)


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
