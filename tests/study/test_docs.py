"""The manual's studies run as written, and its tables of names are complete."""

import re
from dataclasses import fields

import pytest

from goalgraph import Study
from goalgraph.agent.records.outcomes import OUTCOMES
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.models.settings import ModelSettings
from support.lab import REPO


def page(name):
    return (REPO / "docs" / name).read_text()


@pytest.mark.parametrize(
    "code", re.findall(r"```python\n(.*?)```", page("studies.md"), re.DOTALL), ids=["window", "chain"]
)
def test_a_documented_study_runs(lab, code):
    lab.write("studies/trial.py", code)
    assert lab.run("--pilot", "model=scripted", "replicates=2").json["status"] == "complete"


def test_the_documented_chat_runs(lab):
    [code] = re.findall(r"```python\n(.*?)```", page("agent.md"), re.DOTALL)
    lab.study(f"{code}study = Study(base=base, arms={{'a': {{}}}})")
    lab.run("seller.model=scripted/echo", "max_turns=2")
    assert [row["agent"] for row in lab.export("--turns")] == ["Ana", "Ben"]


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("studies.md", [field.name for field in fields(Study)]),
        ("settings.md", [*AgentSettings.model_fields, *ModelSettings.model_fields]),
        ("columns.md", [*OUTCOMES, *(field.name for field in fields(TurnRow))]),
    ],
)
def test_every_name_is_documented(name, names):
    assert [each for each in names if f"`{each}`" not in page(name)] == []
