"""grooph's own documents, where they are at hand."""

import json
from pathlib import Path

import pytest

from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import read_document
from goalgraph.workflow.rules.validation import validate_text

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "grooph"
EXPECTED = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.exists() else {}
CANONICAL = [name for name in EXPECTED if "/E_SCHEMA/" not in name and "taste-loop" not in name]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_codes_come_in_order_in_all_four_modes(name):
    content = (FOLDER / name).read_bytes()
    for mode in ("plain", "loops", "complete", "complete_and_loops"):
        issues = validate_text(content, loops="loops" in mode, complete="complete" in mode)
        assert [issue.code for issue in issues] == EXPECTED[name][mode]
    own = [list(issue.at) for issue in issues if issue.code == Path(name).parent.name]
    assert own == EXPECTED[name].get("at_of_folder_code", [])


@pytest.mark.parametrize("name", CANONICAL)
def test_a_canonical_document_comes_back_byte_for_byte(name):
    assert canonical_text(read_document(FOLDER / name)).encode() == (FOLDER / name).read_bytes()
