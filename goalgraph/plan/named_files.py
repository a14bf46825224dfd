"""Files that settings name. A plan binds what each holds, so a lab can be moved, copied or sent."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from goalgraph._util.files import own_or_shipped
from goalgraph._util.hashes import file_sha256
from goalgraph._util.paths import (
    files_under,
    here_or_bundled,
    in_working_folder,
    is_absolute,
    path_sha256,
    portable_name,
)
from goalgraph.errors import BadInputError
from goalgraph.models.settings import models_of
from goalgraph.plan.plan import Plan
from goalgraph.plan.settings import binding_settings
from goalgraph.session import Declaration, Json

FROM_FILES = ("gguf", "local")  # the providers whose models may be paths


class NamedFile(NamedTuple):
    """A file or folder, as a setting gives it and by its `name` in the plan."""

    given: str
    name: str
    sha256: str
    path: Path
    is_model: bool


def named_files(settings: Json, declaration: Declaration) -> dict[str, list[NamedFile]]:
    """By the settings of one arm or stage. A subject's settings say which are files, in `hashes_of_files`."""
    found: dict[str, list[NamedFile]] = {}
    hashes = declaration.read(settings).hashes_of_files() if hasattr(declaration.settings, "hashes_of_files") else {}
    for setting, sha256 in hashes.items():
        given = settings[setting]
        path = here_or_bundled(own_or_shipped(given))
        found[setting] = [NamedFile(given, portable_name(given, sha256), sha256, path, is_model=False)]
    for role, model in models_of(settings).items():
        found[f"{role}.model"] = list(_model_file(model.model))
        found[f"{role}.fallbacks"] = [file for each in model.fallbacks for file in _model_file(each.model)]
    return {setting: files for setting, files in found.items() if files}


def _model_file(model: str) -> Iterator[NamedFile]:
    provider, _, given = model.partition("/")
    if provider in FROM_FILES and given and os.path.exists(path := Path(given).expanduser()):  # noqa: PTH110
        sha256 = path_sha256(path)
        yield NamedFile(model, f"{provider}/{portable_name(given, sha256)}", sha256, path, is_model=True)


def by_content(plan: Plan, settings: Mapping[str, Json], declaration: Declaration) -> Plan:
    """With each file under its portable name, and its hash in `contents`."""
    changes, contents = {}, dict[str, str]()
    for owner, own in settings.items():
        for setting, files in named_files(own, declaration).items():
            names, value = {file.given: file.name for file in files}, plan.settings_of(owner)[setting]
            changes[owner, setting] = (
                [names.get(each, each) for each in value] if isinstance(value, list) else names[value]
            )
            contents |= {file.name: file.sha256 for file in files}
    return _with_settings(plan, changes).model_copy(update={"contents": contents})


def by_path(plan: Plan, settings: Mapping[str, Json]) -> Plan:
    """As the first release would have frozen it, which a posted page may hold it to."""
    given = {owner: binding_settings({owner: own})[owner] for owner, own in settings.items()}
    changes = {
        (owner, setting): given[owner][setting]
        for owner in settings
        for setting, value in plan.settings_of(owner).items()
        if any(each in plan.contents for each in _texts(value))
    }
    return _with_settings(plan, changes).model_copy(update={"contents": {}})


def with_frozen_names(plan: Plan, settings: Mapping[str, Json], frozen: Plan) -> Plan:
    """A file that holds what it held keeps the name that it was frozen under, wherever it is now."""
    changes, contents, given = {}, dict[str, str](), by_path(plan, settings)
    for owner in (*plan.arms, *plan.stages):
        before = frozen.settings_of(owner) if owner in frozen.arms or owner in frozen.stages else {}
        for setting, value in plan.settings_of(owner).items():
            old, new = _texts(before.get(setting)), _texts(value)
            is_same = len(old) == len(new) and all(
                _is_same_file(frozen, then, plan, now) for then, now in zip(old, new, strict=True)
            )
            is_same |= old == _texts(given.settings_of(owner)[setting]) and frozen.contents.keys().isdisjoint(old)
            if is_same and old != new:
                changes[owner, setting] = before[setting]
            known = frozen.contents if is_same else plan.contents
            contents |= {name: known[name] for name in (old if is_same else new) if name in known}
    inputs = {(sha256, PurePath(name).name): name for name, sha256 in frozen.files.items() if is_absolute(name)}
    files = {
        name if name in frozen.files else inputs.get((sha256, PurePath(name).name), name): sha256
        for name, sha256 in plan.files.items()
    }
    return _with_settings(plan, changes).model_copy(update={"contents": contents, "files": files})


def _is_same_file(frozen: Plan, then: str, plan: Plan, now: str) -> bool:
    if then in frozen.contents and now in plan.contents:
        return frozen.contents[then] == plan.contents[now]
    # A model that is not on this machine; or data that the first release froze, beside a setting with its hash.
    if then in frozen.contents or (now in plan.contents and now.partition("/")[0] not in FROM_FILES):
        return PurePath(then).name == PurePath(now).name
    return then == now


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return values if all(isinstance(each, str) for each in values) else []


def _with_settings(plan: Plan, changes: Mapping[tuple[str, str], Any]) -> Plan:
    plan = plan.model_copy(deep=True) if changes else plan
    for (owner, setting), value in changes.items():
        plan.settings_of(owner)[setting] = value
    return plan


def input_files(given: str | PurePath, home: Path) -> dict[str, Path]:
    """One of a study's `inputs`, by the names in its plan: as given, or from `home` in place of an absolute path."""
    path = here_or_bundled(home / Path(given).expanduser())
    if not (files := files_under(path)):
        raise BadInputError(f"Study: the input {given} is missing or empty. It is looked for at {path}.")
    name = str(given)
    if is_absolute(given):
        meant = Path(given).expanduser()
        is_near = in_working_folder(meant) or meant.is_relative_to(home.resolve())
        name = os.path.relpath(meant, home.resolve()) if is_near else portable_name(given, path_sha256(path))
    return {(Path(name) / each.relative_to(path)).as_posix(): each for each in files}


def input_sha256(given: str | PurePath, home: Path) -> dict[str, str]:
    return {name: file_sha256(path) for name, path in input_files(given, home).items()}


def portable_overrides(overrides: Mapping[str, str], plan: Plan, settings: Mapping[str, Json]) -> dict[str, str]:
    """Without the absolute path of any file that the plan holds by its content."""
    portable = dict(overrides)
    for key, text in overrides.items():
        provider, _, rest = text.partition("/")
        is_model = provider in FROM_FILES
        frozen = [own[key] for own in map(plan.settings_of, settings) if key in own]
        if not is_absolute(rest if is_model else text) or not frozen or text in frozen:
            continue
        if is_model:
            portable[key] = next((file.name for file in _model_file(text)), text)
        elif os.path.exists(path := Path(text).expanduser()):  # noqa: PTH110 (which takes any text)
            portable[key] = portable_name(text, plan.contents.get(str(frozen[0])) or path_sha256(path))
    return portable
