"""Finds the registration that a command means to read. It needs the store alone, so it outlives the study file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from goalgraph.errors import BadInputError, hint
from goalgraph.models.settings import CONNECTION_SETTINGS
from goalgraph.study.config.composition import store_path
from goalgraph.study.config.conf import GROUPS, Conf, resolve
from goalgraph.study.config.overrides import read_value
from goalgraph.study.config.settings import RUN_SETTINGS
from goalgraph.study.plan import Plan
from goalgraph.study.storage.registration import folder_to_read, read_registration
from goalgraph.study.storage.store import Folder
from goalgraph.study.study_file import load_study, study_name
from goalgraph.study.values import flatten, show


def find_folder(study: str, overrides: Mapping[str, str], *, name: str | None, pilot: bool) -> Folder:
    folder = folder_to_read(_find_store(study, overrides), study_name(study), name, pilot=pilot)
    _refuse_other_plan(folder, read_registration(folder).plan, overrides)
    return folder


def _find_store(study: str, overrides: Mapping[str, str]) -> Path:
    if "store" in overrides:
        return store_path(overrides["store"])
    with suppress(BadInputError, KeyError):
        return store_path(str(load_study(study).study.base["store"]))
    return store_path(resolve({"store": Conf().root()["store"]})["store"])


def _refuse_other_plan(folder: Folder, plan: Plan, overrides: Mapping[str, str]) -> None:
    """The overrides of a run may be repeated here, but must never label another plan's rows."""
    for key, text in _expand(overrides).items():
        if key.partition(".")[0] in RUN_SETTINGS or key.partition(".")[2] in CONNECTION_SETTINGS:
            continue
        for arm in plan.arms.values():
            terms = arm | {"replicates": plan.replicates, "seed": plan.seed}
            if key not in terms and text != "null":
                raise BadInputError(f"The plan of '{folder.name}' has no setting '{key}'. {hint(key, terms)}")
            if read_value(key, text, terms.get(key)) != terms.get(key):
                raise BadInputError(
                    f"'{folder.study}' ({folder.name}) ran with {key}={show(terms.get(key))}, not {text}. "
                    "Pick another registration with --name."
                )


def _expand(overrides: Mapping[str, str]) -> dict[str, str]:
    """A pick from conf/ stands for the settings in its file."""
    conf = Conf()
    picks = {group: overrides[group] for group in GROUPS if overrides.get(group) in conf.names(group)}
    picked = {key: show(value) for group in picks for key, value in flatten(conf.option(group, picks[group])).items()}
    return picked | {key: text for key, text in overrides.items() if key not in picks}
