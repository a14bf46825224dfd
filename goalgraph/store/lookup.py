"""Finds the registration that a command means to read. It needs the store alone, so it outlives the study file."""

import ast
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from goalgraph._util.paths import in_working_folder
from goalgraph._util.values import flatten, show
from goalgraph.errors import BadInputError, hint
from goalgraph.models.settings import CONNECTION_SETTINGS
from goalgraph.plan.compose import read_value, store_path
from goalgraph.plan.conf import GROUPS, Conf, resolve
from goalgraph.plan.named_files import FROM_FILES
from goalgraph.plan.settings import RUN_SETTINGS
from goalgraph.store.bundles import folder_in, is_bundle
from goalgraph.store.folder import Folder
from goalgraph.store.registration import Registration, folders_to_read, read_registration, typed_overrides
from goalgraph.study import find_study, load_study, study_name


def find_folder(
    study: str, overrides: Mapping[str, str], *, name: str | None, pilot: bool, may_run: bool = True
) -> Folder:
    """The first that fits the overrides. Unless it `may_run`, the study file is only read for the store it names."""
    if is_bundle(study):
        refuse_choices(study, overrides, name, pilot=pilot)
        return folder_in(Path(study).expanduser())
    store = overrides.get("store") or (_store_in_study(study) if may_run else _store_as_written(study))
    store = store or resolve({"store": Conf().root()["store"]})["store"]
    refusals = []
    for folder in folders_to_read(store_path(store), study_name(study), name, pilot=pilot):
        try:
            _refuse_other_plan(folder, read_registration(folder), overrides)
        except BadInputError as refusal:
            refusals.append(refusal)
        else:
            return folder
    raise refusals[0]


def refuse_choices(bundle: str, overrides: Collection[str], name: str | None, *, pilot: bool) -> None:
    if overrides or name or pilot:
        raise BadInputError(f"{bundle} holds one registration, so it takes no setting, --name or --pilot.")


def _store_in_study(study: str) -> str | None:
    with suppress(BadInputError, KeyError):
        return str(load_study(study).study.base["store"])
    return None


def _store_as_written(study: str) -> str | None:
    with suppress(BadInputError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(find_study(study).read_bytes())):
            for pair in zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ():
                match pair:
                    case ast.Constant("store"), ast.Constant(str(store)):
                        return store
    return None


def _refuse_other_plan(folder: Folder, registration: Registration, overrides: Mapping[str, str]) -> None:
    """The overrides of a run may be repeated here, but must never label another plan's rows."""
    plan, typed = registration.plan, typed_overrides(folder, registration)
    for key, text in _expand(overrides).items():
        if key.partition(".")[0] in RUN_SETTINGS or key.partition(".")[2] in CONNECTION_SETTINGS:
            continue
        for arm in plan.arms.values():
            terms = arm | {"replicates": plan.replicates, "seed": plan.seed}
            if key not in terms and text != "null":
                raise BadInputError(f"The plan of '{folder.name}' has no setting '{key}'. {hint(key, terms)}")
            is_file = show(terms.get(key)) in plan.contents
            if is_file and (text == typed.get(key) or _from_working_folder(text) == terms[key]):
                continue
            if read_value(key, text, terms.get(key)) != terms.get(key):
                raise BadInputError(
                    f"'{folder.study}' ({folder.name}) ran with {key}={show(terms.get(key))}, not {text}. "
                    "Pick another registration with --name."
                )


def _from_working_folder(text: str) -> str:
    """A path, or a model that is one, as a plan names it."""
    provider = next((f"{each}/" for each in FROM_FILES if text.startswith(f"{each}/")), "")
    return provider + (in_working_folder(Path(text.removeprefix(provider)).expanduser()) or "")


def _expand(overrides: Mapping[str, str]) -> dict[str, str]:
    """A pick from conf/ stands for the settings in its file."""
    conf = Conf()
    picks = {group: overrides[group] for group in GROUPS if overrides.get(group) in conf.names(group)}
    picked = {key: show(value) for group in picks for key, value in flatten(conf.option(group, picks[group])).items()}
    return picked | {key: text for key, text in overrides.items() if key not in picks}
