"""Turns a study file and its overrides into all that a run needs, refusing whatever cannot work."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from goalgraph.errors import BadInputError, hint
from goalgraph.seeds import digest
from goalgraph.session import Declaration, Json, Subject, declaration_of
from goalgraph.study.composition import STUDY_FIELDS, Composer
from goalgraph.study.conf import Conf
from goalgraph.study.definition import Study
from goalgraph.study.overrides import read_value
from goalgraph.study.plan import FrozenStage, Plan, binding_settings
from goalgraph.study.settings import RunnerSettings
from goalgraph.study.study_file import StudyFile
from goalgraph.study.usage import MEASURED_OUTCOMES
from goalgraph.study.values import plain
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Fisher, Hypothesis
from goalgraph_analysis.report.content import Kind

MOST_SESSIONS = 1_000_000
_ATTEMPTS = 3


@dataclass(frozen=True)
class Experiment:
    """A plan, with what playing it takes. `settings` are each stage's and arm's: nested, addresses included."""

    plan: Plan
    subject: Subject
    settings: dict[str, Json]
    items: list[Any] | None
    store: Path
    runner: RunnerSettings


def prepare(file: StudyFile, overrides: Mapping[str, str], kind: Kind) -> Experiment:
    study = replace(file.study, **{key: read_value(key, overrides[key], 0) for key in STUDY_FIELDS if key in overrides})
    conf = Conf()
    root = conf.root()
    subject = study.subject or _import_subject(root["subject"])
    declaration = declaration_of(subject)
    _check_size(study)
    composition = Composer(conf, root, declaration).compose(
        study, {key: text for key, text in overrides.items() if key not in STUDY_FIELDS}
    )
    _check_arms_named(study)
    _check_columns_named(study, declaration)
    items = _plain_items(study)
    plan = Plan(
        study=file.name,
        kind=kind,
        preregistration=file.docstring,
        subject=_function_of(subject).__qualname__ if study.subject else root["subject"]["_target_"],
        arms=binding_settings({arm: composition.settings[arm] for arm in study.arms}),
        stages={
            name: FrozenStage(
                sessions=stage.sessions, settings=binding_settings({name: composition.settings[name]})[name]
            )
            for name, stage in study.stages.items()
        },
        chain=bool(study.chain),
        replicates=study.replicates,
        seed=study.seed,
        item_count=None if items is None else len(items),
        items_sha256=None if items is None else digest(items),
        hypotheses=[{"test": each.test, **asdict(each)} for each in study.hypotheses],
        tripwires=[asdict(each) for each in study.tripwires],
        alpha=study.alpha,
        attempts=_ATTEMPTS,
    )
    return Experiment(plan, subject, composition.settings, items, composition.store, composition.runner)


def code_digest(subject: Subject) -> str | None:
    """The hash of the file that defines the subject, whatever its formatting and comments."""
    try:
        return digest(ast.unparse(ast.parse(Path(inspect.getfile(_function_of(subject))).read_bytes())))
    except (OSError, SyntaxError, TypeError):
        return None


def _function_of(subject: Any) -> Any:
    """The function or class behind a partial or a callable object."""
    if isinstance(subject, partial):
        return _function_of(subject.func)
    return inspect.unwrap(subject) if hasattr(subject, "__qualname__") else type(subject)


def _import_subject(block: Any) -> Subject:
    try:
        subject: Subject = resolve_name(block["_target_"])
    except (AttributeError, ImportError, KeyError, TypeError, ValueError) as error:
        raise BadInputError(f"Cannot import the subject._target_ that conf/config.yaml names: {error}") from None
    return subject


def _plain_items(study: Study) -> list[Any] | None:
    try:
        items: list[Any] | None = plain(study.items)
    except TypeError as error:
        raise BadInputError(f"Study: items are hashed into the plan, and {error}.") from None
    return items


def _check_size(study: Study) -> None:
    sessions = len(study.arms) * study.replicates * len(study.items or [None])
    sessions += sum(stage.sessions for stage in study.stages.values())
    if sessions > MOST_SESSIONS:
        raise BadInputError(f"This plan has {sessions:,} sessions, and the most is {MOST_SESSIONS:,}.")


def _check_arms_named(study: Study) -> None:
    named = [
        (f"The hypothesis on '{each.metric}'", arm) for each in study.hypotheses for arm in (each.higher, each.lower)
    ]
    named += [(f"The tripwire '{each.condition}'", each.arm) for each in study.tripwires if each.arm is not None]
    for who, arm in named:
        if not isinstance(arm, str) or arm not in study.arms:
            raise BadInputError(f"{who} names arm '{arm}', which the study lacks. {hint(str(arm), study.arms)}")


def _check_columns_named(study: Study, declaration: Declaration) -> None:
    if declaration.outcomes is None:
        return  # checked when the first session ends
    outcomes = {**declaration.outcomes, **MEASURED_OUTCOMES}
    for hypothesis in study.hypotheses:
        _check_metric(hypothesis, outcomes)
    columns = {*outcomes, *declaration.columns, "turn"}
    for tripwire in study.tripwires:
        for name in sorted(Condition(tripwire.condition).names - columns):
            raise BadInputError(
                f"The tripwire '{tripwire.condition}' reads '{name}', which is never recorded. {hint(name, columns)}"
            )


def _check_metric(hypothesis: Hypothesis, outcomes: Mapping[str, type]) -> None:
    metric = hypothesis.metric
    if metric not in outcomes:
        raise BadInputError(f"A hypothesis tests '{metric}', which is not an outcome. {hint(metric, outcomes)}")
    if outcomes[metric] not in (bool, int, float):
        raise BadInputError(f"A hypothesis tests '{metric}', which is not a number.")
    if isinstance(hypothesis, Fisher) and outcomes[metric] is not bool:
        raise BadInputError(f"Fisher tests a yes-or-no outcome, and '{metric}' is a number. Use MannWhitney.")
