"""Turns a study file and its overrides into all that a run needs, refusing whatever cannot work."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from math import ceil
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from goalgraph._util.hashes import PACKAGE, code_hashes, definition_sha256, digest
from goalgraph._util.used_code import used_code
from goalgraph.errors import BadInputError
from goalgraph.factors import Cell, cells_of
from goalgraph.items import ItemSet, read_items
from goalgraph.items.dataset import ids_of
from goalgraph.models.parameters import ignores_temperature
from goalgraph.models.settings import OWN_DEFAULTS, ModelSettings, models_of
from goalgraph.plan.checks import check_arms_named, check_plan, check_size
from goalgraph.plan.compose import STUDY_FIELDS, Composer, read_value
from goalgraph.plan.conf import Conf
from goalgraph.plan.looks import least_hashes
from goalgraph.plan.named_files import by_content, input_sha256, with_frozen_names
from goalgraph.plan.plan import DEFINITION, FrozenStage, Plan
from goalgraph.plan.scorers import code_of_scorers, freeze_preferences, freeze_scorers
from goalgraph.plan.settings import RUN_SETTINGS, RunnerSettings, binding_settings
from goalgraph.scorers.score import Scorer
from goalgraph.session import Declaration, Json, Subject, declaration_of
from goalgraph.study import Study, StudyFile, load_study
from goalgraph_analysis import Fisher, McNemar, SignFlip
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.report.content import Kind

_PILOTS_SHARE, _MAX_PILOTED = 0.2, 100  # of the items


@dataclass(frozen=True)
class PreparedStudy:
    """A plan, with what playing it takes. `settings` are each stage's and arm's: nested, addresses included.

    Attributes:
        source: The study file, where that holds the subject or a scorer.
        source_sha256: The hash of the whole of the study file, and of the modules beside it that it imports.
        opened: The hash of each other file that the subject's code is known to read.
        automatic: For each stage and arm, the parameters that each role left `auto`.
        code: For scorers, and for a subject in a notebook or a script, the text of each definition used.
        is_from_python: It was given to `goalgraph.run`, so advice must not be to type a command.
    """

    plan: Plan
    subject: Subject
    settings: dict[str, Json]
    items: list[Any] | None
    store: Path
    runner: RunnerSettings
    source: Path | None
    overrides: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    source_sha256: dict[str, str] = field(default_factory=dict)
    opened: dict[str, str] = field(default_factory=dict)
    automatic: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)
    is_from_python: bool = False
    scorers: Mapping[str, Scorer] = field(default_factory=dict)

    @cached_property
    def roles(self) -> dict[str, dict[str, ModelSettings]]:
        """Each stage's and arm's models. Equal ones are one object, which is quicker to look up on each call."""
        distinct: dict[ModelSettings, ModelSettings] = {}
        return {
            owner: {role: distinct.setdefault(model, model) for role, model in models_of(own).items()}
            for owner, own in self.settings.items()
        }

    def models(self) -> list[ModelSettings]:
        """Each model block of any stage or arm, once."""
        return list(dict.fromkeys(model for own in self.roles.values() for model in own.values()))


def prepare(
    file: StudyFile, overrides: Mapping[str, str], kind: Kind, cells: Mapping[str, Cell] | None = None
) -> PreparedStudy:
    """A sweep gives its own `cells`, in place of those of the study's factors."""
    study = replace(file.study, **{key: read_value(key, overrides[key], 0) for key in STUDY_FIELDS if key in overrides})
    home = file.path.parent if file.path else Path()
    cells = cells_of(study.factors, study.arms) if cells is None else cells
    items = None if study.items is None else read_items(study.items, home, study.seed)
    arms = {arm: cell.settings for arm, cell in cells.items()} | dict(study.arms)
    study = replace(study, arms=arms, factors={}, items=items.values if items else None)
    conf = Conf()
    root = conf.root()
    subject = study.subject or _import_subject(root["subject"])
    subject_name = function_of(subject).__qualname__ if study.subject else root["subject"]["_target_"]
    declaration = declaration_of(subject)
    check_size(study)
    of_settings = {key: text for key, text in overrides.items() if key not in STUDY_FIELDS}
    composition = Composer(conf, root, declaration).compose(study, of_settings)
    check_arms_named(study, levels := {arm: cell.levels for arm, cell in cells.items()})
    code = _subject_code(file)
    files = _subject_hashes(file, code) | input_hashes(file)
    plan = _plan_of(replace(file, study=study), kind, subject_name, composition.settings, items, files)
    plan = by_content(plan.model_copy(update={"cells": levels}), composition.settings, declaration)
    scorers_code = code_of_scorers(study.scorers, file.path)
    scorers = freeze_scorers(study.scorers, scorers_code, plan, study.listed_items) | freeze_preferences(study, plan)
    plan = plan.model_copy(update={"scorers": scorers})
    has_own_code = bool(study.subject or study.scorers)
    traces = _traces(plan, composition.settings, declaration)
    plan = plan.model_copy(
        update={"traces": traces, "left_out": _kept_from_pilot(plan) if kind != "registered" else []}
    )
    check_plan(plan, declaration)
    return PreparedStudy(
        plan=plan,
        subject=subject,
        settings=composition.settings,
        items=items.values if items else None,
        store=composition.store,
        runner=composition.runner,
        source=file.path if has_own_code else None,
        overrides={key: text for key, text in overrides.items() if key.partition(".")[0] not in RUN_SETTINGS},
        notes=list(_notes(file, plan, items.values if items else [])),
        source_sha256=code_hashes([file.path], whole=True) if file.path else {},
        opened={name: each for name, each in file.opened.items() if has_own_code and name not in plan.files},
        automatic=composition.automatic,
        code=code | {f"{name}: {label}": text for name, own in scorers_code.items() for label, text in own.items()},
        scorers=study.scorers,
    )


def load_code(plan: Plan, source: Path | None) -> tuple[Subject, Mapping[str, Scorer]]:
    """The subject and the scorers of a prepared plan, in another process."""
    if source is None:
        return _import_subject({"_target_": plan.subject}), {}
    file = load_study(str(source))
    subject, scorers = file.study.subject, file.study.scorers
    frozen = freeze_scorers(scorers, code_of_scorers(scorers, source), plan, None)
    is_same = frozen == {name: each for name, each in plan.scorers.items() if not each.pairs}
    if not (
        is_same and (subject or scorers) and _subject_hashes(file, _subject_code(file)).items() <= plan.files.items()
    ):
        raise BadInputError(f"the subject's code in {source} is no longer what the plan froze.")
    return subject or _import_subject({"_target_": plan.subject}), scorers


def as_registered(prepared: PreparedStudy, frozen: Plan) -> PreparedStudy:
    """With what the study file does not say: the piloted items that were left out, and earlier scorers.

    A setting that the subject has gained since the plan was frozen is no change, while it has its default.
    """
    owners = {owner: frozen.settings_of(owner) for owner in (*frozen.arms, *frozen.stages)}
    prepared = with_own_defaults(prepared, lambda owner, name, value: owners.get(owner, {}).get(name) == value)
    prepared = without_later_settings(prepared, lambda owner, name: owner in owners and name not in owners[owner])
    plan = with_frozen_names(prepared.plan, prepared.settings, frozen)
    left_out = frozen.left_out if plan.items_sha256 == frozen.items_sha256 else plan.left_out
    known = {"left_out": left_out, "earlier_scorers": frozen.earlier_scorers}
    return replace(prepared, plan=plan.model_copy(update=known))


def without_later_settings(prepared: PreparedStudy, is_later: Callable[[str, str], bool]) -> PreparedStudy:
    """Leaves out of the plan those that have their default. `is_later` takes a stage or arm, and a setting's name.

    Where that default is not what sessions did before, a subject's settings say what is, in `when_absent`.
    """
    declared = declaration_of(prepared.subject).settings
    settings, plan = deepcopy(prepared.settings), prepared.plan.model_copy(deep=True)
    for owner, (name, each) in product(settings, declared.model_fields.items() if declared else ()):
        if is_later(owner, name) and (name, each.default) in plan.settings_of(owner).items():
            del plan.settings_of(owner)[name]
            settings[owner][name] = getattr(declared, "when_absent", {}).get(name, settings[owner][name])
    return replace(prepared, settings=settings, plan=plan)


def with_own_defaults(prepared: PreparedStudy, was_frozen: Callable[[str, str, float], bool]) -> PreparedStudy:
    """The first release froze the defaults of a model on this machine for every model, and such a plan keeps them.

    `was_frozen` takes a stage or arm, a dotted name and that default.
    """
    settings, plan = deepcopy(prepared.settings), prepared.plan.model_copy(deep=True)
    for owner, by_role in prepared.automatic.items():
        for role, name in ((role, name) for role, names in by_role.items() for name in names):
            if was_frozen(owner, f"{role}.{name}", OWN_DEFAULTS[name]):
                plan.settings_of(owner)[f"{role}.{name}"] = OWN_DEFAULTS[name]
                if name != "temperature" or not ignores_temperature(ModelSettings(**settings[owner][role])):
                    settings[owner][role][name] = OWN_DEFAULTS[name]
    return replace(prepared, settings=settings, plan=plan)


def _plan_of(
    file: StudyFile, kind: Kind, subject: str, settings: dict[str, Json], items: ItemSet | None, files: dict[str, str]
) -> Plan:
    """Without its traces, which depend on the arms that it compares."""
    study, unit = file.study, _unit(file.study)
    return Plan(
        study=file.name,
        kind=kind,
        preregistration=file.docstring,
        subject=subject,
        arms=binding_settings({arm: settings[arm] for arm in study.arms}),
        stages={
            name: FrozenStage(sessions=stage.sessions, settings=binding_settings({name: settings[name]})[name])
            for name, stage in study.stages.items()
        },
        replicates=study.replicates,
        seed=study.seed,
        item_count=None if items is None else len(items.values),
        items_sha256=None if items is None else digest(items.values),
        hypotheses=[_for_unit(each, unit).as_json() for each in study.tests],
        tripwires=[asdict(each) for each in study.tripwires],
        alpha=study.alpha,
        attempts=study.attempts,
        unit=unit,
        files=files,
        dead_after=study.dead_after,
        waivers=dict(study.waive),
        traces=None,
        item_hashes=None if items is None else items.hashes,
        item_source=None if items is None else items.source,
        item_clusters=None if items is None else items.clusters,
        fixed_items=study.fixed_items,
        looks=study.looks if study.looks > 1 and kind == "registered" else None,
    )


def _kept_from_pilot(plan: Plan) -> list[int]:
    """All but a seeded share of the items. It goes by their content, so sorting them anew changes nothing."""
    if not plan.is_spoilt_by_previews():
        return []
    hashes = plan.item_hashes or []
    units = least_hashes(hashes, plan.item_clusters) if plan.item_clusters else hashes
    drawn = sorted(set(units), key=lambda each: digest([plan.seed, "pilot", each]))
    most = max(1, _MAX_PILOTED * len(drawn) // len(set(hashes)))
    piloted = set(drawn[: min(ceil(_PILOTS_SHARE * len(drawn)), most)])
    return [index for index, each in enumerate(units) if each not in piloted]


def equal_items_note(plan: Plan, items: Sequence[Any]) -> str:
    """For a plan that has some. Without ids, an item is named by its index."""
    units, names = plan.item_units(), ids_of(items, plan.item_source) or range(plan.item_count or 0)
    repeats = [f"{names[index]} repeats {names[first]}" for index, first in enumerate(units) if first != index]
    named = ", ".join(repeats[:3]) + ", and so on" * (len(repeats) > 3)
    differ = f"Only {len(set(units)):,} of the {len(units):,} items differ"
    only_ids = any(items[index] != items[first] for index, first in enumerate(units) if index < len(items))
    advice = " Ids are not compared: if your subject looks the task up by one, copy it to another field." * only_ids
    return f"{differ}: {named}. Equal items are one unit in every test.{advice}"


def _notes(file: StudyFile, plan: Plan, items: Sequence[Any]) -> Iterator[str]:
    if plan.has_equal_items():
        yield equal_items_note(plan, items)
    for given in file.study.tests:
        if _for_unit(given, plan.unit) is not given:
            yield (
                f"Sessions of one {plan.unit} are not independent, as {type(given).__name__} needs, "
                f"so '{given.metric}' is registered as a SignFlip test of each {plan.unit}'s rate."
            )


def _unit(study: Study) -> Literal["session", "item", "chain"]:
    if study.chain:
        return "chain"
    repeats = study.replicates > 1 and len(study.listed_items) > 1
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


def _import_subject(block: Any) -> Subject:
    try:
        subject: Subject = resolve_name(block["_target_"])
    except (AttributeError, ImportError, KeyError, TypeError, ValueError) as error:
        raise BadInputError(f"Cannot import the subject._target_ that conf/config.yaml names: {error}") from None
    return subject


def _subject_code(file: StudyFile) -> dict[str, str]:
    return used_code(file.study.subject, file.path) if file.is_in_program and file.study.subject else {}


def _subject_hashes(file: StudyFile, code: dict[str, str]) -> dict[str, str]:
    """With the default subject, a study file's whole effect is in the plan already."""
    if file.is_in_program:
        return {DEFINITION + name: definition_sha256(text) for name, text in code.items()}
    if file.study.subject is None or file.path is None:
        return {}
    try:
        return code_hashes([_own_subject_file(file) or file.path, file.path])
    except (OSError, SyntaxError) as error:
        raise BadInputError(f"Cannot hash the subject's code: {error}") from None


def input_hashes(file: StudyFile) -> dict[str, str]:
    home = file.path.parent if file.path else Path()
    return {name: each for given in file.study.inputs for name, each in input_sha256(given, home).items()}


def function_of(subject: Any) -> Any:
    """The function or class behind a partial or a callable object."""
    if isinstance(subject, partial):
        return function_of(subject.func)
    return inspect.unwrap(subject) if hasattr(subject, "__qualname__") else type(subject)


def _own_subject_file(file: StudyFile) -> Path | None:
    """None for GoalGraph's subjects, whose code is noted beside the plan so that an upgrade does not change it."""
    if file.study.subject is None or file.path is None:
        return None
    try:
        home = Path(inspect.getfile(function_of(file.study.subject))).resolve()
    except TypeError:
        return file.path
    if home.is_relative_to(PACKAGE) and home != file.path:
        return None
    return home if home.is_file() else file.path
