"""Turns a study file and its overrides into all that a run needs, refusing whatever cannot work."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from goalgraph.code_hashes import code_hashes, file_sha256
from goalgraph.declaration import Declaration, declaration_of
from goalgraph.errors import BadInputError
from goalgraph.seeds import digest
from goalgraph.session import Json, Subject
from goalgraph.study.config.composition import STUDY_FIELDS, Composer
from goalgraph.study.config.conf import Conf
from goalgraph.study.config.overrides import read_value
from goalgraph.study.config.settings import RUN_SETTINGS, RunnerSettings
from goalgraph.study.definition import Study
from goalgraph.study.plan import FrozenStage, Plan, binding_settings
from goalgraph.study.plan_checks import check_arms_named, check_plan, check_size
from goalgraph.study.study_file import StudyFile, load_study
from goalgraph.study.values import plain
from goalgraph_analysis import Fisher, McNemar, SignFlip
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.report.content import Kind


@dataclass(frozen=True)
class Experiment:
    """A plan, with what playing it takes. `settings` are each stage's and arm's: nested, addresses included.

    `source` is the study file, where that holds the subject.
    """

    plan: Plan
    subject: Subject
    settings: dict[str, Json]
    items: list[Any] | None
    store: Path
    runner: RunnerSettings
    overrides: dict[str, str]
    notes: list[str]
    source: Path | None


def prepare(file: StudyFile, overrides: Mapping[str, str], kind: Kind) -> Experiment:
    study = replace(file.study, **{key: read_value(key, overrides[key], 0) for key in STUDY_FIELDS if key in overrides})
    conf = Conf()
    root = conf.root()
    subject = study.subject or _import_subject(root["subject"])
    declaration = declaration_of(subject)
    check_size(study)
    composition = Composer(conf, root, declaration).compose(
        study, {key: text for key, text in overrides.items() if key not in STUDY_FIELDS}
    )
    check_arms_named(study)
    items = _plain_items(study)
    hypotheses = [_for_unit(each, _unit(study)) for each in study.hypotheses]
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
        replicates=study.replicates,
        seed=study.seed,
        item_count=None if items is None else len(items),
        items_sha256=None if items is None else digest(items),
        hypotheses=[each.as_json() for each in hypotheses],
        tripwires=[asdict(each) for each in study.tripwires],
        alpha=study.alpha,
        attempts=study.attempts,
        unit=_unit(study),
        files=_code_hashes(file) | _input_hashes(file),
        dead_after=study.dead_after,
        waivers=dict(study.waive),
        traces=None,
    )
    plan = plan.model_copy(update={"traces": _traces(plan, composition.settings, declaration)})
    check_plan(plan, declaration)
    binding = {key: text for key, text in overrides.items() if key.partition(".")[0] not in RUN_SETTINGS}
    notes = [
        f"Sessions of one {plan.unit} are not independent, as {type(given).__name__} needs, so '{given.metric}' "
        f"is registered as a SignFlip test of each {plan.unit}'s rate."
        for given, used in zip(study.hypotheses, hypotheses, strict=True)
        if given is not used
    ]
    notes += _seed_notes(plan)
    source = file.path if study.subject else None
    settings, store, runner = composition.settings, composition.store, composition.runner
    return Experiment(plan, subject, settings, items, store, runner, binding, notes, source)


def load_subject(plan: Plan, source: Path | None) -> Subject:
    """The subject of a prepared plan, in another process."""
    if source is None:
        return _import_subject({"_target_": plan.subject})
    file = load_study(str(source))
    if file.study.subject is None or not _code_hashes(file).items() <= plan.files.items():
        raise BadInputError(f"the subject's code in {source} is no longer what the plan froze.")
    return file.study.subject


def without_later_settings(experiment: Experiment, frozen: Plan) -> Experiment:
    """A setting that the subject has gained since the plan was frozen is no change, while it has its default."""
    declared = declaration_of(experiment.subject).settings
    defaults = {name: field.default for name, field in declared.model_fields.items()} if declared else {}

    def as_frozen(owner: str, settings: Json) -> Json:
        known = frozen.settings_of(owner) if owner in (*frozen.arms, *frozen.stages) else settings
        return {
            name: value for name, value in settings.items() if name in known or (name, value) not in defaults.items()
        }

    plan = experiment.plan
    arms = {arm: as_frozen(arm, settings) for arm, settings in plan.arms.items()}
    stages = {
        name: FrozenStage(sessions=each.sessions, settings=as_frozen(name, each.settings))
        for name, each in plan.stages.items()
    }
    return replace(experiment, plan=plan.model_copy(update={"arms": arms, "stages": stages}))


def _seed_notes(plan: Plan) -> list[str]:
    fixed = any(settings.get("actor.seed") is not None for settings in plan.arms.values())
    note = "actor.seed gives every call the same seed, so replicates with the same prompts may be copies of each other."
    return [note] if fixed and plan.replicates > 1 else []


def _unit(study: Study) -> Literal["session", "item", "chain"]:
    if study.chain:
        return "chain"
    repeats = study.replicates > 1 and len(study.items or ()) > 1
    return "item" if repeats and not study.fixed_items else "session"


def _for_unit(hypothesis: Hypothesis, unit: str) -> Hypothesis:
    """Averaged units have rates, not yeses and noes. An `expect` cannot be carried over, so that case is refused."""
    if unit != "session" and isinstance(hypothesis, Fisher | McNemar) and hypothesis.expect is None:
        return SignFlip(hypothesis.metric, higher=hypothesis.higher, lower=hypothesis.lower)
    return hypothesis


def _traces(plan: Plan, settings: dict[str, Json], declaration: Declaration) -> list[Json] | None:
    if declaration.traces is None:
        return None
    typed = {arm: declaration.read(settings[arm]) for arm in plan.arms}
    found = dict.fromkeys(
        (arm, trace)
        for pair in plan.compared_pairs()
        for arm, other in (pair, pair[::-1])
        for trace in declaration.traces(typed[arm], typed[other])
    )
    return [{"arm": arm, **asdict(trace)} for arm, trace in found]


def _code_hashes(file: StudyFile) -> dict[str, str]:
    """With our own subject, a study file's whole effect is in the plan already."""
    if file.study.subject is None or file.path is None:
        return {}
    try:
        home = Path(inspect.getfile(_function_of(file.study.subject))).resolve()
    except TypeError:
        home = file.path
    # GoalGraph's own code is noted beside the plan, so that an upgrade does not change it.
    is_ours = home.is_relative_to(Path(__file__).resolve().parents[1]) and home != file.path
    paths = [path for path in ([file.path] if is_ours else [home, file.path]) if path.is_file()]
    try:
        return code_hashes(paths)
    except (OSError, SyntaxError) as error:
        raise BadInputError(f"Cannot hash the subject's code: {error}") from None


def _input_hashes(file: StudyFile) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for given in file.study.inputs:
        path = (file.path.parent if file.path else Path()) / Path(given).expanduser()
        files = sorted(each for each in (path.rglob("*") if path.is_dir() else [path]) if each.is_file())
        files = [each for each in files if not any(part.startswith(".") for part in each.relative_to(path).parts)]
        if not files:
            raise BadInputError(f"Study: the input {given} is missing or empty. It is looked for at {path}.")
        hashes |= {(Path(given) / each.relative_to(path)).as_posix(): file_sha256(each) for each in files}
    return hashes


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
