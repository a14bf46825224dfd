"""Composes each arm's settings from conf/, the study's base, the arm, and the overrides, in that order."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from goalgraph._util.values import flatten, overlay
from goalgraph.errors import BadInputError, hint
from goalgraph.models.settings import CONNECTION_SETTINGS, OWN_PROVIDERS, is_model_block
from goalgraph.plan.conf import GROUPS, Conf, literal, resolve
from goalgraph.plan.settings import RUN_SETTINGS, RunnerSettings, automatic_settings, check, check_arm, refuse_unknown
from goalgraph.session import Declaration, Json, plain
from goalgraph.study import Study

STUDY_FIELDS = ("replicates", "seed")
_KEY = re.compile(r"\w[\w.-]*")
_TRUE, _FALSE = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
_FOR_A_SERVER = CONNECTION_SETTINGS | {"api", "extra_body", "extra_headers"}


@dataclass(frozen=True)
class Composition:
    """`settings` has the stages, then the arms. `automatic` has the parameters that each of their roles left `auto`."""

    settings: dict[str, Json]
    store: Path
    runner: RunnerSettings
    automatic: dict[str, dict[str, list[str]]]


class Composer:
    def __init__(self, conf: Conf, root: Json, declaration: Declaration) -> None:
        self._conf = conf
        self._root = {name: value for name, value in root.items() if name != "subject"}
        self._declaration = declaration
        self._declared = declaration.settings

    def compose(self, study: Study, overrides: Mapping[str, str]) -> Composition:
        below = (self._root, self._layer(study.base))
        shared = overlay(*below)
        arms = {name: self._layer(settings) for name, settings in study.arms.items()}
        current = overlay(self._declared_defaults(), shared, *arms.values())
        if self._declaration.complete:  # the subject checks its roles, so an override may bring a new one
            current |= {key.removesuffix(".model"): {"model": ""} for key in overrides if key.endswith(".model")}
        given = self._layer({key: self._read(key, text, current) for key, text in overrides.items()})
        for name, arm in arms.items():
            _refuse_clash(name, arm, given)
        resolved = {
            name: resolve_layers(*below, arm, _unkeyed(overlay(shared, arm), given)) for name, arm in arms.items()
        }
        first = next(iter(resolved.values()))
        runner = check(RunnerSettings, first["runner"], "runner.")
        stages: dict[str, Json] = {}
        automatic = {}
        for name, stage in study.stages.items():
            # A stage keeps what it sets, such as a stronger model, whatever the arms are told to use.
            layer = self._layer(stage.settings)
            _refuse_clash(name, layer, {})
            own = resolve_layers(*below, _unkeyed(shared, given), layer)
            stages[name] = self._check(name, own, layer, list(stages), (), stage.sessions)
            stages[name]["actor"] = _block_of(stage.played_by, stages[name], name)
            automatic[name] = (by_role := automatic_settings(own)) | {"actor": by_role[stage.played_by]}
        items = study.listed_items
        checked = {
            name: self._check(name, resolved[name], arms[name], list(stages), items, study.replicates) for name in arms
        }
        _refuse_lone_settings(checked)
        automatic |= {name: automatic_settings(resolved[name]) for name in arms}
        return Composition(stages | checked, store_path(first["store"]), runner, automatic)

    def _layer(self, settings: Mapping[str, Any]) -> Json:
        """The files that `settings` picks from conf/, with its other values laid over them."""
        picked = {group: settings[group] for group in GROUPS if self._is_pick(group, settings)}
        layers = [self._conf.option(group, name) for group, name in picked.items()]
        for key, value in settings.items():
            if key in STUDY_FIELDS:
                raise BadInputError(f"'{key}' is not a setting. Write Study({key}=...).")
            if key not in picked:
                try:
                    layers.append(literal(str(key), plain(value)))
                except TypeError as error:
                    raise BadInputError(f"The setting '{key}': {error}.") from None
        return overlay(*layers)

    def _is_pick(self, group: str, settings: Mapping[str, Any]) -> bool:
        if group not in settings or isinstance(settings[group], Mapping):
            return False
        # A task needs no file: the subject says which it knows, or has its own use for the word.
        return group != "task" or (self._declared is not None and str(settings[group]) in self._conf.names(group))

    def _read(self, key: str, text: str, current: Json) -> Any:
        head = key.partition(".")[0]
        if key in GROUPS and (key != "task" or key in current):
            return text
        if (
            head in ("runner", "strict_provider")
            or key.startswith("limits.")
            or is_model_block(head, current.get(head))
        ):
            field = key.partition(".")[2]
            is_quoted = field == "stop" and text.startswith(("[", '"'))
            if is_quoted or field == "extra_headers" or field.startswith("extra_body"):
                return read_value(key, text, None)
            return None if text == "null" else text  # their classes read text
        flat = flatten(current)
        if key not in flat and key not in current:
            own = [name for name in flat if not is_model_block(name.partition(".")[0], None)]
            roles = [] if head == key else [f"{role}.{key.partition('.')[2]}" for role in ("actor", "judge", "runner")]
            refuse_unknown([key], [name for name in own if not name.startswith("runner.")] + roles)
        return read_value(key, text, flat.get(key, current.get(key)))

    def _declared_defaults(self) -> Json:
        fields = self._declared.model_fields if self._declared else {}
        return {name: None if field.is_required() else field.default for name, field in fields.items()}

    def _check(
        self, name: str, settings: Json, arm: Json, stages: Sequence[str], items: Sequence[Any], replicates: int
    ) -> Json:
        try:
            own = {key: value for key, value in settings.items() if key not in RUN_SETTINGS}
            return check_arm(own, self._declaration, stages, items, replicates)
        except BadInputError as error:
            from_this_arm = any(key in str(error) for key in flatten(arm))
            raise BadInputError(f"Arm '{name}': {error}" if from_this_arm else str(error)) from None


def resolve_layers(*layers: Json) -> Json:
    """As `resolve`, but a model that runs on this machine does not inherit the server that an earlier layer names."""
    settings = resolve(*layers)

    def last_to_set(role: str, name: str) -> int:
        return max((place for place, layer in enumerate(layers) if f"{role}.{name}" in flatten(layer)), default=0)

    def has_left_its_server(role: str, block: Any) -> bool:
        if not (is_model_block(role, block) and isinstance(block, Mapping) and block.get("api_base")):
            return False
        named_by = role if block.get("model") else "actor"  # as a judge's may be
        is_here = str(flatten(settings).get(f"{named_by}.model")).partition("/")[0] in OWN_PROVIDERS
        return is_here and last_to_set(role, "api_base") < last_to_set(named_by, "model")

    return settings | {
        role: {name: value for name, value in block.items() if name not in _FOR_A_SERVER}
        for role, block in settings.items()
        if has_left_its_server(role, block)
    }


def _unkeyed(settings: Json, given: Json) -> Json:
    """The overrides, without a key that the settings name for another host than the one that they give."""
    flat, own = flatten(settings), flatten(given)
    moved = [
        name.removesuffix(".api_base")
        for name, address in own.items()
        if name.endswith(".api_base") and flat.get(name) and _host_of(flat[name]) != _host_of(address)
    ]
    return overlay({role: {"api_key_env": None, "extra_headers": None} for role in moved}, given)


def _host_of(address: Any) -> str | None:
    with suppress(ValueError):  # the model's own check will say what is wrong
        return urlsplit(str(address)).hostname
    return None


def _block_of(role: str, settings: Json, stage: str) -> Json:
    roles = [name for name, value in settings.items() if is_model_block(name, value)]
    if role not in roles:
        raise BadInputError(f"Stage '{stage}' is played by '{role}', which has no model. {hint(str(role), roles)}")
    return dict(settings[role])


def store_path(store: Any) -> Path:
    if not isinstance(store, str) or not store.strip():
        raise BadInputError("store must name a folder.")
    return Path(store).expanduser().resolve()


def _refuse_clash(name: str, arm: Json, given: Json) -> None:
    for key in RUN_SETTINGS:
        if key in arm:
            raise BadInputError(f"Arm '{name}' sets '{key}', which holds for a whole run. Move it to base.")
    for key in flatten(given):
        if any(f"{key}.".startswith(f"{own}.") or own.startswith(f"{key}.") for own in flatten(arm)):
            raise BadInputError(
                f"Arm '{name}' sets '{key}', so overriding it would undo the comparison. "
                "Change the arm in the study file instead."
            )


def _refuse_lone_settings(arms: Mapping[str, Json]) -> None:
    """A subject that declares no settings has only the other arms to show a mistyped name against."""
    for name, settings in arms.items():
        for other, others in arms.items():
            if lone := [key for key in settings if key not in others and key != "limits"]:
                raise BadInputError(
                    f"Arm '{name}' sets '{lone[0]}', but arm '{other}' has no such setting. "
                    "Check its spelling, or give it a default in base."
                )


def parse_overrides(words: Sequence[str]) -> dict[str, str]:
    overrides: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        key = key.lstrip("+")  # Hydra's users are used to typing the plus
        if not equals or not _KEY.fullmatch(key):
            raise BadInputError(f"'{word.partition('=')[0]}' is not an override. Write KEY=VALUE, with no spaces.")
        if overrides.setdefault(key, value) != value:
            raise BadInputError(f"'{key}' is given twice, with different values. Keep one.")
    return overrides


def read_value(key: str, text: str, replaced: Any) -> Any:
    if isinstance(replaced, str):
        return text
    if text == "null":
        return None
    if isinstance(replaced, bool):
        if text.lower() not in _TRUE + _FALSE:
            raise BadInputError(f"{key} takes on or off, not '{text}'.")
        return text.lower() in _TRUE
    if isinstance(replaced, int | float):
        return _read_number(key, text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if replaced is None:
            return text
        raise BadInputError(f"{key} takes JSON, such as {json.dumps(replaced)}, not '{text}'.") from None


def _read_number(key: str, text: str) -> float:
    if re.fullmatch(r"[+-]?\d{1,30}", text):
        return int(text)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", text):
        return float(text)
    raise BadInputError(f"{key} takes a number such as 3 or 0.5, not '{text}'.")
