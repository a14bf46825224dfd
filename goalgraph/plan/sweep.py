"""Makes an exploratory study of every combination of some settings, over a study's arms or the built-in agent."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from goalgraph._util.values import flatten, overlay, show
from goalgraph.errors import BadInputError
from goalgraph.factors import MAX_CELLS, Cell, cells_of, check_count, crossed, levels_of
from goalgraph.plan.compose import STUDY_FIELDS, read_value
from goalgraph.plan.conf import GROUPS
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy, prepare
from goalgraph.plan.settings import RUN_SETTINGS
from goalgraph.study import Study, StudyFile, load_study
from goalgraph_analysis.report.wording import counted

Values = dict[str, list[Any]]  # of each swept setting

_NAME = "sweep"  # of the study that holds the sweeps of the built-in agent
_REPLICATES = 3
_OWN_ARMS = "study_arm"  # the factor whose levels are a study's arms


def prepare_sweep(file: StudyFile | None, given: Mapping[str, str], *, all_items: bool = False) -> PreparedStudy:
    """Cross the settings that are given several values with a study's arms. Its hypotheses are not tested.

    Args:
        file: The study. Without one, the built-in agent is swept.
        given: The command line's settings. Those with one value hold in every cell.
        all_items: Play every item, though the study has hypotheses that they could then no longer confirm.

    Returns:
        The sweep, whose overrides are `given`, so that it can be prepared again.
    """
    fixed, swept = _split(given)
    topic = ", ".join(swept)
    if file is None:
        # A preset is what the cells start from, so that one of its settings can be swept.
        base: dict[str, str] = {group: fixed.pop(group) for group in ("model", "task", "arm") if group in fixed}
        prose = f"Sweep over {topic}\n\nExploratory: no hypothesis was registered."
        file = StudyFile(_NAME, prose, Study(base=base, arms={_NAME: {}}, replicates=_REPLICATES))
    else:
        swept = _typed(file, fixed, swept)
        prose = f"Sweep of {file.name} over {topic}\n\nExploratory: none of the study's hypotheses is tested."
        file = replace(file, docstring=prose)
    prepared = _prepare_crossed(file, fixed, swept)
    plan, notes = prepared.plan, prepared.notes
    if plan.left_out and (all_items or not file.study.hypotheses):
        plan = plan.model_copy(update={"left_out": []})
    if prepared.plan.left_out and not plan.simulated:
        notes = [*notes, _previewing(plan)]
    overrides = {key: text for key, text in given.items() if key.partition(".")[0] not in RUN_SETTINGS}
    return replace(prepared, plan=plan, overrides=overrides, notes=notes)


def is_of_agent(plan: Plan) -> bool:
    """Whether it is a sweep that has no study file."""
    return plan.kind == "sweep" and plan.study == _NAME and not plan.files


def prepare_again(plan: Plan, overrides: Mapping[str, str], study: str) -> PreparedStudy:
    """A stored sweep, from its registration's `overrides`."""
    if plan.cells:
        return prepare_sweep(None if is_of_agent(plan) else load_study(study), overrides)
    # The first release did not store the swept values, but each arm's settings are whole.
    arms = {
        arm: {name: value for name, value in settings.items() if not name.endswith("_sha256")}
        for arm, settings in plan.arms.items()
    }
    again = Study(arms=arms, replicates=plan.replicates, seed=plan.seed)
    return prepare(StudyFile(plan.study, plan.preregistration, again), {}, "sweep")


def _split(given: Mapping[str, str]) -> tuple[dict[str, str], Values]:
    fixed, swept = {}, {}
    for key, text in given.items():
        values = _values(key, text)
        if len(values) == 1:
            fixed[key] = show(values[0])
        elif key in STUDY_FIELDS or key.partition(".")[0] in RUN_SETTINGS:
            raise BadInputError(f"'{key}' holds for a whole sweep, so it takes one value.")
        else:
            swept[key] = values
    if not swept:
        raise BadInputError("Give a setting several values, such as: goalgraph sweep context_window=3,24")
    check_count(map(len, swept.values()))
    return fixed, swept


def _typed(file: StudyFile, fixed: Mapping[str, str], swept: Values) -> Values:
    """Each value is read as an override of the study would be: a setting that it lacks, or compares, is refused."""
    for key in swept:
        if isinstance(levels := file.study.factors.get(key), Mapping):
            raise BadInputError(
                f"'{key}' is a factor of the study, and the sweep plays all of its levels: {', '.join(levels)}. "
                "Add a level in the study file, or sweep another setting."
            )
    firsts = {key: show(values[0]) for key, values in swept.items() if key not in file.study.factors}
    tried = prepare(replace(file, study=replace(file.study, hypotheses=())), {**fixed, **firsts}, "sweep")
    arm = next(iter(tried.plan.arms))
    current, read_later = flatten(tried.settings[arm]), {*GROUPS, "limits", *tried.roles[arm]}
    return {
        key: values
        if key.partition(".")[0] in read_later
        else [read_value(key, show(value), current.get(key)) for value in values]
        for key, values in swept.items()
    }


def _prepare_crossed(file: StudyFile, fixed: Mapping[str, str], swept: Values) -> PreparedStudy:
    """A swept setting that is one of the study's factors takes that factor's place."""
    study = file.study
    own = cells_of({name: levels for name, levels in study.factors.items() if name not in swept}, study.arms)
    beside = {arm: settings for arm, settings in study.arms.items() if study.factors}
    if not study.factors:
        is_alone = len(study.arms) == 1
        own = {
            "" if is_alone else arm: Cell({} if is_alone else {_OWN_ARMS: arm}, dict(settings))
            for arm, settings in study.arms.items()
        }
    own = own or {"": Cell({}, {})}
    check_count([len(own) + len(beside), *map(len, swept.values())])
    added = {
        " ".join(f"{key}={level}" for key, level in cell.levels.items()): cell
        for cell in crossed({key: levels_of(key, values) for key, values in swept.items()})
    }
    cells, arms, made_from = {}, {}, {}
    for start, first in own.items():
        for end, second in added.items():
            name = f"{start} {end}".strip()
            cells[name] = Cell(first.levels | second.levels, overlay(first.settings, second.settings))
            made_from[name] = start
    for start, settings in beside.items():
        # A setting of its own, such as a baseline's model, stays as it is.
        free = {key: levels_of(key, values) for key, values in swept.items() if key not in flatten(settings)}
        for second in crossed(free):
            name = " ".join([start, *(f"{key}={level}" for key, level in second.levels.items())])
            arms[name], made_from[name] = overlay(settings, second.settings), start
    tripwires = [each for each in study.tripwires if each.arm is None]
    tripwires += [
        replace(each, arm=name)
        for each in study.tripwires
        for name, start in made_from.items()
        if each.arm == start or (each.arm in study.arms and len(study.arms) == 1 and not study.factors)
    ]
    crossing = replace(study, arms=arms, factors=swept, hypotheses=(), tripwires=tripwires)
    return prepare(replace(file, study=crossing), fixed, "sweep", cells)


def _previewing(plan: Plan) -> str:
    if not plan.left_out:
        return f"This sweep plays every item, so the verdicts of a later registration of {plan.study} are exploratory."
    return (
        f"This sweep plays {counted(len(plan.played_items()), 'item')} of {plan.item_count:,}, as a pilot does, and a "
        f"later registration of {plan.study} leaves them out. With --all-items, its verdicts are exploratory."
    )


def _values(key: str, text: str) -> list[Any]:
    if not any(mark in text for mark in ",(") and not text.startswith(("'", '"')):
        return [text]  # literal, as everywhere else
    # Imported here, since verify loads this module for any study.
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import QuotedString
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"value={text}")
        if not override.is_sweep_override():
            return [override.value()]
        values = islice(override.sweep_iterator(), MAX_CELLS + 1)
        return [value.text if isinstance(value, QuotedString) else value for value in values]
    except (HydraException, AssertionError) as error:
        raise BadInputError(
            f"Cannot read the values of '{key}': {str(error).splitlines()[0]}. "
            "Write a,b,c or range(1,4), and put a value that has odd characters in quotes."
        ) from None
