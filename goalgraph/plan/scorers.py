"""Freezes a study's scorers, and refuses those that could not treat every arm alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

from goalgraph._util.hashes import definition_sha256, digest
from goalgraph._util.templates import Field, parts_of
from goalgraph._util.used_code import used_code
from goalgraph.errors import BadInputError, hint
from goalgraph.items.prompt import answer_prompt
from goalgraph.plan.plan import FrozenScorer, Plan
from goalgraph.runtime.arguments import RESERVED_COLUMNS
from goalgraph.scorers.judge import Judge
from goalgraph.scorers.score import BuiltIn, Scorer
from goalgraph.session import Json, plain
from goalgraph.study import Study


def code_of_scorers(scorers: Mapping[str, Scorer], home: Path | None) -> dict[str, dict[str, str]]:
    """For each that the user wrote, the text of every definition that it uses."""
    return {name: used_code(each, home) for name, each in scorers.items() if not isinstance(each, BuiltIn)}


def freeze_scorers(
    scorers: Mapping[str, Scorer], code: Mapping[str, Mapping[str, str]], plan: Plan, items: Sequence[Any] | None
) -> dict[str, FrozenScorer]:
    """With `items`, it checks that ours can score each."""
    frozen = {}
    for name, scorer in scorers.items():
        if name in RESERVED_COLUMNS or name in plan.measured_outcomes():
            raise BadInputError(f"The scorer '{name}' has the name of a column that is filled in for you. Rename it.")
        if isinstance(scorer, BuiltIn):
            _check_items(name, scorer, () if items is None else items or [None])
            if items and (target := getattr(scorer, "target", None)):
                _refuse_leak(name, target, plan, items[0])
            frozen[name] = _built_in(name, scorer, plan)
        else:
            frozen[name] = _users_own(name, scorer, code[name], plan)
    return frozen


def freeze_preferences(study: Study, plan: Plan) -> dict[str, FrozenScorer]:
    frozen = {}
    for name, each in study.preferences.items():
        if name in study.scorers:
            raise BadInputError(f"The scorer '{name}' has the name of a Preference's outcome. Rename it.")
        _check_items(name, Judge(each.rubric, of=each.of), study.listed_items or [None])
        refuse_role("A Preference", each.role, plan)
        pairs = each.as_difference(name).among(plan.cells).pairs()
        if len({arm for pair in pairs for arm in pair}) < 2 * len(pairs) or not pairs:
            raise BadInputError("A Preference compares answers two by two. Name two arms, or two levels of one factor.")
        terms: Json = {"rubric": each.rubric, "of": each.of, "role": each.role}
        frozen[name] = FrozenScorer(
            words=f"Preference(rubric={each.rubric!r}, of={each.of!r})",
            edition=edition_of([terms, str(each.higher), str(each.lower)], [each.role], plan),
            roles=[each.role],
            of=each.of,
            judge=terms,
            pairs=pairs,
        )
    return frozen


def _built_in(name: str, scorer: BuiltIn, plan: Plan) -> FrozenScorer:
    assert is_dataclass(scorer)
    terms: Json = plain(asdict(scorer))
    roles = [scorer.role] if isinstance(scorer, Judge) else []
    for role in roles:
        refuse_role(f"The scorer '{name}'", role, plan)
    given = (each.name for each in fields(scorer) if getattr(scorer, each.name) != each.default)
    words = f"{type(scorer).__name__}({', '.join(f'{key}={getattr(scorer, key)!r}' for key in given)})"
    return FrozenScorer(
        words=words,
        edition=edition_of([type(scorer).__name__, terms], roles, plan),
        roles=roles,
        of=terms["of"],
        range=scorer.range,
        judge=terms if isinstance(scorer, Judge) else None,
    )


def _users_own(name: str, scorer: Scorer, code: Mapping[str, str], plan: Plan) -> FrozenScorer:
    text = "\n".join(code.values())
    for role in re.findall(r"\.ask(?:_async)?\(\s*'(\w+)'", text):
        refuse_role(f"The scorer '{name}'", role, plan)
    # It may ask any role, so it is known by the model of each that does not just follow the actor.
    roles = [role for role in plan.scorers_roles() if plan.has_own_model(role)]
    words = f"the function {getattr(scorer, '__name__', type(scorer).__name__)}"
    return FrozenScorer(words=words, edition=edition_of(sorted(map(definition_sha256, code.values())), roles, plan))


def edition_of(definition: Any, roles: Sequence[str], plan: Plan) -> str:
    settings = plan.arms[next(iter(plan.arms))]
    models = {name: value for name, value in settings.items() if name.partition(".")[0] in roles}
    return f"{digest(definition)[:16]}-{digest(models)[:8]}"


def refuse_role(who: str, role: str, plan: Plan) -> None:
    if fault := plan.fault_as_scorer(role):
        known = plan.roles_of(next(iter(plan.arms)))
        raise BadInputError(f"{who} {fault}" + f" {hint(role, known)}" * (role not in known))


def _check_items(name: str, scorer: BuiltIn, items: Sequence[Any]) -> None:
    for index, item in enumerate(items):
        try:
            scorer.check_item(item)
        except (ValueError, BadInputError) as error:
            which = "a study without items" if item is None else f"the item at index {index}"
            raise BadInputError(f"The scorer '{name}' cannot score {which}: {str(error).rstrip('.')}.") from None
    try:
        scorer.check_together(items)
    except ValueError as error:
        raise BadInputError(f"The scorer '{name}' cannot score these items: {error}.") from None


def _refuse_leak(name: str, target: str, plan: Plan, item: Any) -> None:
    """Every item has the fields that a prompt names, so one item serves."""
    if plan.subject.rpartition(".")[2] != answer_prompt.__name__:
        return
    for arm, setting in ((arm, setting) for arm in plan.arms for setting in ("prompt", "system")):
        for part in parts_of(plan.arms[arm].get(setting) or "", item):
            if isinstance(part, Field) and _overlap(part.name, target, item):
                slot = f"{{{part.name}}}"
                raise BadInputError(
                    f"The {setting} of '{arm}' gives the answer away: {slot} is filled with '{target}', the target of "
                    f"the scorer '{name}'. To keep it as text, write {{{slot}}}. If the model is meant to see it, copy "
                    "the field under another name, and put that in the prompt."
                )


def _overlap(one: str, other: str, item: Any) -> bool:
    """Whether two names reach the same field, or one reaches a part of the other."""
    first, second = (_path(name, item) for name in (one, other))
    return first.startswith(second) or second.startswith(first)


def _path(name: str, item: Any) -> str:
    if not isinstance(item, Mapping):
        return f"{name}.".removeprefix("item.")
    return f"{name}." if name in item and name.lower() in item else f"{name.lower()}."
