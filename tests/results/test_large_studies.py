"""What keeps a large study small and quick, apart from its timings, which are in benchmarks/scale.py."""

import json
import pathlib
import time
import tracemalloc
from collections import Counter

import psutil

from goalgraph.results import report
from support.lab import ASKS_THREE_TIMES, wait_until
from support.server import seeded_reply

MANY = """
def play(session):
    session.attach("picture.svg", f"<svg xmlns='http://www.w3.org/2000/svg'><!-- {'x' * session.config.size} --></svg>")
    session.record(text="x" * session.config.size)
    return {f"outcome_{number}": number for number in range(session.config.outcomes)} | {"arm_read": session.arm}

study = Study(subject=play, base={"size": 1, "outcomes": 1}, arms={"a": {}, "b": {}}, replicates=20)
"""


def test_a_run_reads_each_finished_journal_once_and_once_more_for_its_first_transcript(lab, monkeypatch):
    reads, read_bytes = Counter(), pathlib.Path.read_bytes

    def counted(path):
        data = read_bytes(path)
        reads[path.name] += path.parent.name == "sessions" and b'"end"' in data
        return data

    monkeypatch.setattr(pathlib.Path, "read_bytes", counted)
    lab.study(ASKS_THREE_TIMES.replace("replicates=2", "replicates=20, dead_after=1"))
    for words, expected in (("run", 2), ("run", 1), ("report", 1), ("export", 1)):
        reads.clear()
        assert lab.command(words, "trial").status == 0
        assert Counter(reads.values())[expected] >= 40 - 2 - 12  # but each arm's first, and those that it quotes


def test_a_transcript_is_written_again_only_if_it_or_its_journal_has_changed(lab):
    lab.study(ASKS_THREE_TIMES)
    lab.run("runner=serial", "runner.max_calls=7", expect=1)
    kept, edited, grown = (lab.folder() / "transcripts" / f"{name}.txt" for name in ("a-r0", "b-r0", "b-r1"))
    inode, text = kept.stat().st_ino, edited.read_text()
    edited.write_text(text.replace("B 1", "B 7"))
    assert "== outcomes" not in grown.read_text()
    lab.run()
    assert (kept.stat().st_ino, edited.read_text(), "== outcomes" in grown.read_text()) == (inode, text, True)


def test_a_report_lists_the_first_sessions_and_export_gives_any_transcript(lab, monkeypatch):
    monkeypatch.setattr(report, "_MAX_LISTED", 6)
    lab.study(MANY)
    lab.run("size=10")
    page = (lab.folder() / "report.html").read_text()
    assert "The first 6 sessions" in page and "For the other 34" in page
    assert len(list((lab.folder() / "transcripts").iterdir())) == 6
    assert '"arm_read": "b"' in lab.command("export", "trial", "--transcript", "b-r19").out
    refused = lab.command("export", "trial", "--transcript", "../registration")
    assert (refused.status, "such as a-r0" in refused.err) == (2, True)


def test_large_pictures_and_rows_weigh_on_neither_the_page_nor_the_memory(lab):
    lab.study(MANY)
    lab.run("size=2500000", "replicates=10")
    assert (lab.folder() / "report.html").stat().st_size < 5e6
    tracemalloc.start()
    try:
        assert lab.command("export", "trial").status == 0
        assert tracemalloc.get_traced_memory()[1] < 40e6  # the rows alone have 50 MB
    finally:
        tracemalloc.stop()


def test_the_report_that_another_process_writes_is_the_one_that_this_would(lab, server):
    server.respond = lambda body: time.sleep(0.5) or seeded_reply(body)
    lab.study(ASKS_THREE_TIMES)
    with lab.spawn("run", "trial", "--json", *server.overrides) as run:
        wait_until(
            lambda: any("report_process" in " ".join(each.cmdline()) for each in psutil.Process(run.pid).children())
        )
        printed = run.communicate()[0]
    page = (lab.folder() / "report.html").read_bytes()
    assert (run.returncode, json.loads(printed)) == (0, lab.command("report", "trial", "--json").json)
    assert (lab.folder() / "report.html").read_bytes() == page
