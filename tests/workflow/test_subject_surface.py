"""A change detector for the workflow subject. docs/architecture.md says when a name may change."""

from goalgraph.session import declaration_of
from goalgraph.workflow import play_workflow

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
    "adaptation": "document",
}
OUTCOMES = "success ending stop rounds dispatches questions amendments proposals solved"
COLUMNS = """
node role model_block round shared dispatch_calls result broken judge_usable value files_written writes_refused report
"""


def test_its_name_settings_outcomes_and_columns_are_as_recorded():
    declared = declaration_of(play_workflow)
    assert play_workflow.__qualname__ == "play_workflow"  # stored plans name it
    assert declared.settings(workflow="w").model_dump() == {"workflow": "w", **SETTINGS}
    assert (list(declared.outcomes), declared.columns) == (OUTCOMES.split(), COLUMNS.split())
