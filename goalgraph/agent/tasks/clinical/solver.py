"""A competent clinician, who works from the goal and the conversation alone."""

import re
from collections.abc import Sequence

from goalgraph.agent.tasks.clinical.criteria import Condition, Known, conditions_in, fitting, guards_in
from goalgraph.agent.tasks.task import Line


def next_message(goal: str, conversation: Sequence[Line], findings_needed: int) -> str:
    """Ask the question that should leave the fewest conditions, until one is left."""
    conditions, guards, known = conditions_in(goal), guards_in(goal), _known(conversation)
    live = fitting(conditions, known)
    if len(live) == 1 and len(known) >= findings_needed:
        return f"My diagnosis is {live[0].label}."
    unsettled = sorted({name for each in conditions for name in each.findings + each.excluded} - set(known))
    best = min(unsettled, key=lambda name: _expected_left(name, live, known))
    signs = [sign for guard in guards if guard.finding == best for sign in guard.signs if sign not in known]
    return f"Do you have this: {signs[0] if signs else best}?"


def _known(conversation: Sequence[Line]) -> dict[str, bool]:
    known: dict[str, bool] = {}
    asked = None
    for line in conversation:
        if asked and line.text.startswith(("Yes,", "No,")):
            known[asked[1]] = line.text.startswith("Yes,")
        for state, name in re.findall(r"Noted as (present|absent): ([^.]+)\.", line.text):
            known[name] = state == "present"
        asked = re.fullmatch(r"Do you have this: (.+)\?", line.text)
    return known


def _expected_left(name: str, live: Sequence[Condition], known: Known) -> float:
    # A condition is less likely for each of its findings that the patient has denied.
    weights = [0.4 ** sum(known.get(finding) is False for finding in each.findings) for each in live]
    chance = sum(weight for each, weight in zip(live, weights, strict=True) if name in each.findings) / sum(weights)
    if_present, if_absent = (len(fitting(live, {**known, name: state})) for state in (True, False))
    return chance * if_present + (1 - chance) * if_absent
