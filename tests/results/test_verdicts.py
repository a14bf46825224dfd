"""From a study file to its verdicts, its exit status and its report."""

import re
import shutil
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import pytest

from support.lab import REPO
from support.server import completion

COUNTS = """
def play(session):
    session.record(engaged=session.config.wins > 1)
    return {"solved": session.replicate < session.config.wins, "none": None}
study = Study(subject=play, arms={"full": {"wins": 9}, "off": {"wins": 1}}, replicates=20, %s)
"""
SOLVED = 'Fisher("solved", higher="full", lower="off")'


def test_the_json_object(lab):
    lab.study(COUNTS % f'hypotheses=[{SOLVED}, Fisher("solved", higher="off", lower="full")]')
    result = lab.run().json
    assert (result["study"], result["status"], result["simulated"]) == ("trial", "complete", True)
    assert result["arms"]["full"] == {"assigned": 20, "analysed": 20, "lost": 0}
    first, second = result["hypotheses"]
    assert (first["test"], first["metric"], first["higher"], first["lower"]) == ("fisher", "solved", "full", "off")
    assert [first["effect"], *first["ci"], first["p"], first["p_adjusted"]] == pytest.approx(
        [0.4, 0.132731, 0.611942, 0.008362, 0.016723], abs=1e-6
    )
    assert (first["verdict"], second["verdict"]) == ("supported", "contradicted")
    assert (lab.path / result["report"]).is_file()


def test_the_adjusted_p_decides(lab):
    lab.study(COUNTS % f'alpha=0.01, hypotheses=[{SOLVED}, MannWhitney("turns", higher="full", lower="off")]')
    first = lab.run().json["hypotheses"][0]
    assert (first["p"] < 0.01, first["verdict"]) == (True, "inconclusive")


@pytest.mark.parametrize(
    ("tripwire", "status"),
    [
        ('"solved", arm="full", at_least=0.45', 0),
        ('"solved", arm="full", at_least=0.46', 3),
        ('"solved", arm="off", at_most=0.05', 0),
        ('"solved", arm="off", at_most=0.04', 3),
        ('"engaged", arm="full"', 0),
        ('"engaged"', 3),
        ('"none > 0", at_most=0', 3),
        ('"never_recorded > 0", at_least=0.1', 3),
    ],
)
def test_a_tripwire_judges_its_arm_and_drops_no_session(lab, tripwire, status):
    lab.study(COUNTS % f"hypotheses=[{SOLVED}], tripwires=[Tripwire({tripwire})], dead_after=20")
    result = lab.run(expect=status).json
    assert result["status"] == ("invalid" if status else "complete")
    assert result["hypotheses"][0]["verdict"] == ("invalid" if status else "supported")
    assert result["arms"]["off"]["analysed"] == 20


def test_a_dead_arm_spoils_only_its_own_comparisons(lab):
    hypotheses = f'hypotheses=[{SOLVED}, Fisher("solved", higher="full", lower="dead")]'
    body = COUNTS % f'{hypotheses}, tripwires=[Tripwire("engaged", arm="dead")]'
    lab.study(body.replace('"off": {', '"dead": {"wins": 0}, "off": {'))
    first, second = lab.run(expect=3).json["hypotheses"]
    assert (first["verdict"], second["verdict"]) == ("supported", "invalid")
    assert first["p_adjusted"] == first["p"]  # the larger of two, so Holm leaves it
    assert second["p_adjusted"] == 2 * second["p"]


def test_an_outcome_that_is_always_missing_is_not_a_result(lab):
    lab.study(COUNTS % 'hypotheses=[MannWhitney("none", higher="full", lower="off")]')
    assert lab.run(expect=3).json["hypotheses"][0]["verdict"] == "invalid"


@pytest.mark.parametrize(("patience", "status"), [(2, 0), (50, 3)])
def test_a_memory_arm_that_never_recalls_ends_invalid(lab, patience, status):
    result = lab.command(
        "run",
        "demo",
        "model=scripted",
        "keeper_rule=five_constraints",
        f"patience={patience}",
        f"persistence={patience}",
    )
    assert result.status == status
    assert ("INVALID: a tripwire tripped on full" in result.out) == bool(status)
    assert "SIMULATED" in result.out


def test_the_report_stands_alone_and_shows_text_as_text(lab):
    name = "<script>alert(1)</script> $x^$ \x1b[2J 日本"
    lab.study((COUNTS % f"hypotheses=[{SOLVED}]").replace('"full"', repr(name)))
    assert "\x1b[2J" not in lab.command("run", "trial").out
    page = (lab.folder() / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "A plan in prose." in page
    assert "SIMULATED" in page
    [source] = re.findall(r'src="([^"]*)"', page)
    plot = ElementTree.fromstring(b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    assert "<script>alert(1)</script> $x^$" in "".join(plot.itertext())


def test_the_documented_study_with_a_tool_runs_outside_the_repository(lab, server):
    def use_the_tool(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return f"It is {last['content']}."
        a, b = map(int, re.findall(r"\d+", last["content"]))
        call = {"id": "c", "type": "function", "function": {"name": "multiply", "arguments": f'{{"a": {a}, "b": {b}}}'}}
        return completion({"content": None, "tool_calls": [call]}, "tool_calls") if "tools" in body else "No idea."

    server.respond = use_the_tool
    path = shutil.copy(REPO / "examples" / "calculator.py", lab.path)
    assert len((REPO / "examples" / "calculator.py").read_text().splitlines()) <= 25
    [hypothesis] = lab.run(*server.overrides, study=path).json["hypotheses"]
    assert (hypothesis["effect"], hypothesis["verdict"]) == (1, "supported")


def test_help_and_study_files_load_no_heavy_library():
    script = (
        "import sys, runpy, goalgraph.cli.main as cli\n"
        f"runpy.run_path({str(REPO / 'studies' / 'demo.py')!r})\n"
        "try: cli.main(['--help'])\n"
        "finally: print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "export" in words
    words = words.splitlines()[-1].split()
    assert not {"torch", "litellm", "mlflow", "pandas", "scipy", "numpy", "hydra", "pydantic"}.intersection(words)


def test_the_early_stop_reads_a_condition_as_the_analysis_does(lab):
    lab.study(COUNTS % 'dead_after=2, tripwires=[Tripwire("replicate > 0 and turns == 1", at_least=0.5)]')
    assert lab.run("runner=serial").json["status"] == "complete"
