"""Reads `conf/` as Hydra does. Hydra takes a third of a second to start, so only files that need it go through it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from goalgraph._util.files import search_path
from goalgraph._util.values import flatten, nest, overlay
from goalgraph.errors import BadInputError, hint
from goalgraph.session import Json, plain

GROUPS = ("model", "task", "runner", "arm")
# Anything but a plain ${some.setting} could call a resolver.
_RESOLVER = re.compile(r"(?<!\\)(\\\\)*\$\{(?![\w.]+\})")
_HYDRA_HEADER = re.compile(r"^\s*#\s*@", re.MULTILINE)
# How a defaults list names each group, for its settings to land where ours do.
_PICKS = {group if group == "runner" else f"{group}@_global_": group for group in GROUPS}


class Conf:
    """A layer of settings from here is a dict in OmegaConf's syntax, to be passed to `resolve`."""

    def __init__(self) -> None:
        self._folders = search_path("conf")
        self._options: dict[tuple[str, str], Json] = {}

    def root(self) -> Json:
        """Our config.yaml, with the user's laid over it."""
        return overlay(
            *(
                _read(self._folders[index:], None, "config", folder / "config.yaml")
                for index, folder in reversed(list(enumerate(self._folders)))
                if (folder / "config.yaml").is_file()
            )
        )

    def names(self, group: str) -> set[str]:
        return {path.stem for folder in self._folders for path in (folder / group).glob("[!.]*.yaml")}

    def option(self, group: str, name: Any) -> Json:
        """The settings in conf/GROUP/NAME.yaml."""
        if not isinstance(name, str) or name not in self.names(group):
            advice = hint(str(name), self.names(group))
            if group == "model" and "/" in str(name):
                advice = f"To name a model directly, write actor.model={name}."
            raise BadInputError(f"There is no {group} '{name}' in conf/{group}/. {advice}")
        if (group, name) not in self._options:
            self._options[group, name] = _read(self._folders, group, name, Path("conf", group, f"{name}.yaml"))
        return self._options[group, name]


def _read(folders: Sequence[Path], group: str | None, name: str, file: Path) -> Json:
    """The layer in a preset or, with no group, in the first folder's config.yaml. Errors call it `file`."""
    try:
        composed = _compose_simply(folders, group, name)
        if composed is None:
            composed = _compose_with_hydra(folders, group, name)
        layer = plain(OmegaConf.to_container(composed, resolve=False))
    except UnicodeError:
        raise BadInputError(f"Cannot read {file}. Save it as UTF-8.") from None
    except (OmegaConfBaseException, YAMLError, OSError, TypeError, ValueError) as error:
        cause = str(error.__cause__ or error).partition("\n\n")[0]
        raise BadInputError(f"Cannot read {file}: {cause}") from None
    for key, value in flatten(layer).items():
        if any(map(_RESOLVER.search, _texts(value))):
            raise _resolver_refused(f"'{key}' in {file}")
    # `actor.model: x` is as good as the nested form.
    return overlay(*(nest(key, value) for key, value in layer.items()))


def _compose_simply(folders: Sequence[Path], group: str | None, name: str) -> DictConfig | None:
    """None unless the file holds only settings, or is a config.yaml that lays its own over presets that do."""
    paths = (folder / (group or "") / f"{name}.yaml" for folder in folders)
    path = next(filter(Path.is_file, paths), None)
    if path is None or _HYDRA_HEADER.search(path.read_text(encoding="utf-8")):
        return None
    own = OmegaConf.load(path)
    if not isinstance(own, DictConfig) or "hydra" in own.keys():  # noqa: SIM118 - `in` would resolve the value
        return None
    match OmegaConf.to_container(own):
        case {"defaults": [*picks, "_self_"]} if group is None:
            del own["defaults"]
            presets = [_preset(folders, pick) for pick in picks]
            groups = {next(iter(pick)) for pick, preset in zip(picks, presets, strict=True) if preset is not None}
            return cast(DictConfig, OmegaConf.merge(*presets, own)) if len(groups) == len(picks) else None
        case {"defaults": _}:
            return None
    return OmegaConf.create({group: own}) if group == "runner" else own


def _preset(folders: Sequence[Path], pick: Any) -> DictConfig | None:
    match list(pick.items()) if isinstance(pick, dict) else None:
        case [(key, str(name))] if key in _PICKS:
            return _compose_simply(folders, _PICKS[key], name)
    return None


def _compose_with_hydra(folders: Sequence[Path], group: str | None, name: str) -> DictConfig:
    from hydra import compose, initialize_config_dir
    from hydra.core.override_parser.types import Quote, QuotedString
    from hydra.errors import HydraException

    def quote(text: str) -> str:
        return QuotedString(text, Quote.single).with_quotes()

    words = [f"hydra.searchpath=[{','.join(quote(f'file://{folder}') for folder in folders[1:])}]"]
    if group:
        words.append(f"+{group}@{group if group == 'runner' else '_global_'}={quote(name)}")
    try:
        with initialize_config_dir(str(folders[0]), version_base="1.3"):
            return compose(None if group else name, words)
    except HydraException as error:
        raise ValueError(str(error.__cause__ or error)) from None


def literal(name: str, value: Any) -> Json:
    """A layer that sets one dotted name to exactly this value."""
    if any("${oc.env" in text.replace(" ", "") for text in _texts(value)):
        raise _resolver_refused(f"'{name}'")
    return nest(name, _escape(value))


def resolve(*layers: Json) -> Json:
    """Merge layers, and fill in each ${setting} that a file of conf/ refers to."""
    try:
        resolved: Json = plain(OmegaConf.to_container(OmegaConf.create(overlay(*layers)), resolve=True))
    except OmegaConfBaseException as error:
        raise BadInputError(f"Cannot fill in '{error.full_key}': {str(error).splitlines()[0]}") from None
    return resolved


def _resolver_refused(place: str) -> BadInputError:
    return BadInputError(
        f"{place} uses a resolver such as ${{oc.env:...}}. Settings are recorded, so that could put a key "
        "on record. Write the value itself; keys are read from the environment when a call is made."
    )


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [value] if isinstance(value, str) else []


def _escape(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _escape(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_escape(each) for each in value]
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", lambda found: found[1] * 2 + r"\${", value)
    return value
