"""Scripts and studies depend on every flag and setting. One may be added here, and none may ever leave."""

import re

import pytest

from goalgraph.cli.main import main
from goalgraph.declaration import declaration_of
from goalgraph.workflow import play_workflow

FLAGS = {
    "workflow validate": "--loops --complete --for-export --json",
    "workflow canonicalize": "--write",
    "workflow outline": "-o --output",
    "workflow picture": "-o --output",
    "workflow mermaid": "-o --output",
    "workflow import": "-o --output",
    "workflow templates": "",
    "workflow new": "--name --id -o --output",
    "workflow place": "--into --as --write",
    "workflow run": "--from --name --allow-commands --answer --json",
    "serve": "--port --host --allow-host",
}
SETTINGS = {
    "allow_commands": False,
    "command_seconds": 120,
    "final_check": "",
    "answers": {},
    "pins": {},
    "calls_per_dispatch": 4,
    "evidence_chars": 12_000,
    "findings_chars": None,
    "max_steps": 500,
}
OUTCOMES = "success ending stop rounds dispatches questions solved"
COLUMNS = """
node role model_block round shared dispatch_calls result broken judge_usable value files_written writes_refused report
"""


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    listed = re.findall(r"^  (-.*?)(?:  |$)", capsys.readouterr().out, re.MULTILINE)
    assert set(re.findall(r"(?<!\S)-[\w-]+", " ".join(listed))) == {"-h", "--help", *FLAGS[command].split()}


def test_the_subject_keeps_its_name_settings_outcomes_and_columns():
    declared = declaration_of(play_workflow)
    assert play_workflow.__module__ == "goalgraph.workflow.running.subject"  # a frozen plan names it
    assert declared.settings(workflow="w").model_dump() == {"workflow": "w", **SETTINGS}
    assert (list(declared.outcomes), declared.columns) == (OUTCOMES.split(), COLUMNS.split())
