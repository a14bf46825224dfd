"""The `paper/` folder: plots as SVG and PDF, and the methods paragraph."""

import json
import re
import zlib
from xml.etree.ElementTree import fromstring

import matplotlib
import pytest

from goalgraph.results.report import write_report
from goalgraph.store.folder import Folder
from goalgraph_analysis.report.pdf import to_pdf
from support.lab import ASKS_THREE_TIMES
from support.server import Raw

BENCHMARK = """
from goalgraph.scorers import includes

def play(session):
    question = f"{session.config.prompt} {session.item['id']}"
    return {"answer": session.ask("actor", [{"role": "user", "content": question}], top_p=0.5).text}

study = Study(
    subject=play,
    items=Items([{"id": n, "gold": "yes", "topic": n // 2} for n in range(20)], cluster="topic", sample=10),
    base={"actor.temperature": 0.3},
    arms={"a": {"prompt": "A_1 & 5%"}, "b": {"prompt": "B"}},
    scorers={"correct": includes("answer", target="gold")},
    hypotheses=[Difference("correct", higher="a", lower="b")],
    attempts=1,
)
"""


def files(lab):
    return sorted(path.name for path in (lab.folder() / "paper").iterdir())


def with_pdfs(lab):
    write_report(Folder(lab.path / "mlruns", "trial", "main"), with_pdfs=True)


def paragraph(lab, name="main"):
    [path] = lab.folder().parent.glob(f"{name}*/paper/methods.md")
    return path.read_text()


def streams(pdf):
    return b"".join(zlib.decompress(each) for each in re.findall(rb">>\nstream\n(.*?)\nendstream", pdf, re.DOTALL))


def test_a_pdf_lasts_as_long_as_its_plot_and_is_verified(lab):
    lab.study(ASKS_THREE_TIMES.replace('"length"', '"../Länge %"'))
    lab.run()
    paper, stem = lab.folder() / "paper", "hypothesis-1-lange"
    assert files(lab) == [f"{stem}.svg", "methods.md", "methods.tex"]
    words = [each.text for each in fromstring((paper / f"{stem}.svg").read_text()).iter() if each.text]
    assert {"a", "b", "SIMULATED"} <= set(words)

    with_pdfs(lab)
    pdf = (paper / f"{stem}.pdf").read_bytes()
    assert (pdf[:5], b"/FontFile2" in pdf, b"/Image " in pdf, b"Date" in pdf) == (b"%PDF-", True, False, False)
    assert len(re.findall(rb"\bBT\b", streams(pdf))) >= len(words)
    lab.run()
    assert (paper / f"{stem}.pdf").read_bytes() == pdf
    assert lab.command("verify", "trial").status == 0

    for name in (f"{stem}.pdf", "methods.tex"):
        (paper / name).write_bytes((paper / name).read_bytes() + b" ")
        assert f"paper/{name} was edited" in lab.command("verify", "trial").out
    with matplotlib.rc_context({"font.family": "serif", "savefig.bbox": "tight"}):
        with_pdfs(lab)
    assert (paper / f"{stem}.pdf").read_bytes() == pdf

    assert lab.command("amend", "trial", "replicates=3", "--reason", "More.").status == 0
    assert files(lab) == [f"{stem}.svg", "methods.md", "methods.tex"]


def test_stale_plots_go_and_the_users_own_files_stay(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run()
    paper, derived = lab.folder() / "paper", lab.folder() / "derived.json"
    for name in ("outcome-1-old.svg", "outcome-1-old.pdf", "mine.svg"):
        (paper / name).write_text("x")
    earlier = dict.fromkeys(["paper/outcome-1-old.svg", "paper/outcome-1-old.pdf"], "0")
    derived.write_text(json.dumps(json.loads(derived.read_text()) | earlier))
    lab.run()
    assert files(lab) == ["hypothesis-1-length.svg", "methods.md", "methods.tex", "mine.svg"]


def test_the_paragraph_stands_alone_and_claims_no_more_than_the_run(lab, server):
    lab.study(BENCHMARK)
    server.respond = lambda body: "yes" if body["seed"] % 3 else "no"
    lab.run("--pilot", *server.overrides)
    assert paragraph(lab, "pilot").startswith("This was an exploratory pilot, which confirms nothing.")
    assert "registered" not in paragraph(lab, "pilot")

    refusals, answer = [Raw(400, {"error": {"message": "No."}})], server.respond
    server.respond = lambda body: refusals.pop() if refusals else answer(body)
    fingerprint = lab.run(*server.overrides, "runner.concurrency=1").json["fingerprint"]
    for part in (
        r"2 arms: a (prompt = A_1 \& 5%) and b (prompt = B)",
        "came from served-model, requested as openai/x, with temperature = 0.3",
        "top_p set by the agent's own calls",
        "Of a data set's 20 items, 10 were drawn at random, in whole clusters",
        "2 had been piloted, and were left out. The items played lay in 4 clusters, by topic",
        "the same 8 items once, making 16 sessions",
        "correct was scored from the answer, by whether it includes the target",
        "correct is higher in a than in b",
        "flipping the signs of each cluster's total",
        "Of 16 sessions assigned, 15 finished. Failed calls, hangs or damage lost 1 (1 in a)",
        "The study was pre-registered",
        f"{fingerprint}. No deviation from the plan was recorded. The software was GoalGraph",
    ):
        assert part in paragraph(lab)
    assert r"A\_1 \& 5\%" in (lab.folder() / "paper/methods.tex").read_text()
    assert "SIMULATED" not in (lab.folder() / "paper/hypothesis-1-correct.svg").read_text()

    lab.study(BENCHMARK.replace("attempts=1", "attempts=1, alpha=0.1"))
    assert lab.command("amend", "trial", *server.overrides, "--reason", "Nearly.").status == 0
    assert paragraph(lab).startswith("This analysis is exploratory")
    assert "Reason: Nearly." in paragraph(lab)
    assert "pre-registered" not in paragraph(lab)


def test_a_simulated_or_unfinished_run_says_so_first(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("runner.max_calls=4", expect=1)
    assert "The run is incomplete" in paragraph(lab)
    assert "SIMULATED, INCOMPLETE" in (lab.folder() / "paper/hypothesis-1-length.svg").read_text()
    lab.run()
    assert paragraph(lab).startswith("This run was simulated")
    assert "registered" not in paragraph(lab)


def test_each_shape_is_drawn_where_the_svg_has_it():
    shapes = '<g stroke="#f00" opacity=".5"><path d="M10 5L30 5"/></g><rect x="1" y="2" width="3" height="4"/>'
    pdf = to_pdf(f'<svg viewBox="0 0 100 50">{shapes}</svg>')
    drawn = b" ".join(streams(pdf).split())
    for part in (b"1 0 0 RG", b"10 45 m 30 45 l S", b"1 48 m 4 48 l 4 44 l 1 44 l"):
        assert part in drawn
    assert b"/CA 0.5" in pdf
    with pytest.raises(ValueError, match="<image>"):
        to_pdf('<svg viewBox="0 0 9 9"><image/></svg>')


def test_sessions_that_a_look_spared_are_counted_and_not_listed(lab):
    lab.study("""
        study = Study(
            subject=lambda session: {"won": session.config.wins}, replicates=30, looks=2,
            arms={"a": {"wins": True}, "b": {"wins": False}}, hypotheses=[Fisher("won", higher="a", lower="b")],
        )
    """)
    lab.run()
    assert "Of 60 sessions assigned, 30 finished, the looks spared 30, and none was lost." in paragraph(lab)
    assert "looks-1-won.svg" in files(lab)
    page = (lab.folder() / "report.html").read_text()
    assert (page.count("<td>finished</td>"), page.count("<td>unfinished</td>")) == (30, 0)
