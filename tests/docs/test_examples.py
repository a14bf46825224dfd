"""Every example in the README and docs/ runs as written. support/manual.py says how a page is read."""

import json
import shlex
import shutil
from importlib.util import find_spec

import pytest

from goalgraph.cli.main import _parse
from goalgraph.plan.compose import parse_overrides
from support.lab import REPO
from support.logs import graded, inspect_log, lm_eval_samples, trajectories
from support.manual import PAGES, Reader, blocks_of, blocks_on

# Commands, by how they start, that no test can run.
NOT_RUN = {
    "pip install": "needs a package index",
    "python -m venv": "makes the environment that the tests are already in",
    ". .venv/bin/activate": "changes the reader's shell",
    "make ": "installs, and then runs a real model or these tests",
    "export ": "sets a real key",
    "MLFLOW_DISABLE_TELEMETRY=true mlflow ui": "is MLflow's own server",
    "curl ": "is a real shell's; tests/web/test_pages_graphs.py runs it in one",
    "dask ": "needs a real cluster",
    "goalgraph run demo runner.backend=dask": "needs a real cluster",
    "goalgraph run arigraph_games": "builds thirty games; tests/agent/memory/test_studies.py runs it on one",
    "goalgraph run isolated_critic": "needs a model that writes code; tests/workflow/test_subject.py scripts one",
}
# Its commands are whole studies on real models, so they are only parsed here.
TESTED_ELSEWHERE = {"demonstration.md"}
# Overrides that keep a command short. MLflow's writer takes seconds to start, and has tests of its own.
ADDED = {
    "goalgraph run": "runner.mlflow=off",
    "goalgraph sweep": "runner.mlflow=off replicates=1",
    "goalgraph run paved": "replicates=1",
    "goalgraph run arigraph_qa": "replicates=1 fact_min_similarity=0",  # the stand-in's facts are like nothing
}
REPLIES = {"workflow-runs.md": "def total(prices, discount):\n    return sum(prices) * (1 - discount)\n"}
QUESTION = {"id": "q1", "question": "On which river is Tarn?", "answer": "the Olm"}
DOWNLOADS = {
    "hotpot_dev_distractor_v1.json": [QUESTION | {"context": [["Tarn", ["It is on the Olm."]]]}],
    "musique_ans_v1.0_dev.jsonl": QUESTION | {"paragraphs": [{"title": "Tarn", "paragraph_text": "It is on the Olm."}]},
}
COMMANDS = [(page, line) for page in PAGES for block in blocks_on(page) for line in block.commands]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_on(page) and page not in TESTED_ELSEWHERE])
def test_a_reader_can_follow(page, lab, monkeypatch):
    skipped = [*NOT_RUN] if find_spec("textworld") else [*NOT_RUN, "goalgraph sweep task=textworld"]
    shutil.copytree(REPO / "examples", lab.path / "examples")
    shutil.copytree(REPO / "studies" / "pushback", lab.path / "studies" / "pushback")
    for name, content in DOWNLOADS.items():
        lab.write(name, json.dumps(content))
    for run, grades in (("new", "CCI"), ("old", "CII")):
        inspect_log(lab, f"{run}.eval", graded(grades), model=run)
        lm_eval_samples(lab, f"out/{run}", "sums", [{"exact_match": each == "C"} for each in grades], "strict-match")
    trajectories(lab, "gpt-4o-airline.json", [[1, 0], [1, 1]])
    Reader(lab, monkeypatch, skipped=skipped, added=ADDED, reply=REPLIES.get(page)).follow(blocks_on(page))


def test_a_goalgraph_command_that_is_not_run_still_parses():
    lines = [line for page, line in COMMANDS if page in TESTED_ELSEWHERE or line.startswith(tuple(NOT_RUN))]
    for program, *words in (shlex.split(line.partition(" > ")[0], comments=True) for line in lines):
        if program == "goalgraph":
            parse_overrides(getattr(_parse(words), "overrides", []))


def test_each_exception_is_still_needed():
    assert [start for start in (*NOT_RUN, *ADDED) if not any(line.startswith(start) for _, line in COMMANDS)] == []


def test_each_example_file_is_shown_as_it_ships():
    shown = {block.title.rpartition("/")[2]: block.text for page in PAGES for block in blocks_on(page) if block.title}
    shipped = {path.name: path.read_text(encoding="utf-8") for path in (REPO / "examples").glob("*.py")}
    assert {name: shown.get(name) for name in shipped} == shipped


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```yaml\nmax_turns: 3\n```", "nothing executes this 'yaml' block"),
        ("1. In a list:\n   ```\n   goalgraph tasks\n   ```", "nothing executes this '' block"),
        ("```sh\nls\n```", "nothing executes `ls`"),
        ('```python title="studies/mine.py"\nstudy = 1\n```', "no example uses"),
        ("```sh\ngoalgraph plan demo max_trns=3\n```", "max_turns"),
        ("```sh\ngoalgraph init  # exits with 2\n```", "created"),
        ("```sh\ngoalgraph init\n```\n```text output\nAll done.\n```", "was not printed"),
        ("```sh\ngoalgraph serve max_trns=3\n```", "did not start"),
        ("```python\nassert 1 == 2, 'it ran'\n```", "it ran"),
    ],
)
def test_an_example_that_is_wrong_or_idle_fails(page, complaint, lab, monkeypatch):
    with pytest.raises(AssertionError, match=complaint):
        Reader(lab, monkeypatch).follow(blocks_of(page))
