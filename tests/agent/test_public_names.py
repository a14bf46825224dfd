"""What users subclass or receive can never be taken back, so a new name here must be meant."""

from dataclasses import fields, is_dataclass

import pytest

import goalgraph

NAMES = {
    "Task": "rules variants form won_by_claim goal opening claim_help persona persona_remembers "
    "answer solve rules_in data_digest check_claim refutation_of",
    "Setup": "rule rng variant order_salt data number shuffled",
    "MoveForm": "name pattern quoted prompt",
    "Line": "speaker text",
    "Play": "message claim",
    "Answer": "text move verdict advanced solved refuted retread over next_aim spoken",
    "ClaimCheck": "contradiction holdout_accuracy",
    "Memory": "calls_to_observe calls_to_recall observe recall save restore",
    "MemorySetup": "ask rank observations goal chars k",
    "Observation": "step action text lasting content",
    "Cue": "latest plan hidden query",
}


@pytest.mark.parametrize("name", NAMES)
def test_a_public_class_has_only_its_deliberate_names(name):
    kind = getattr(goalgraph, name)
    declared = [each.name for each in fields(kind)] if is_dataclass(kind) else kind.__annotations__
    assert {each for each in (*dir(kind), *declared) if not each.startswith("_")} == set(NAMES[name].split())
