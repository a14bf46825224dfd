"""Reads `conf/` through Hydra's Compose API."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from goalgraph._util.files import search_path
from goalgraph._util.values import flatten, nest, overlay
from goalgraph.errors import BadInputError, hint
from goalgraph.session import Json, plain

GROUPS = ("model", "task", "runner", "arm")
# Anything but a plain ${some.setting} could call a resolver.
_RESOLVER = re.compile(r"(?<!\\)(\\\\)*\$\{(?![\w.]+\})")


class Conf:
    """A layer of settings from here is a dict in OmegaConf's syntax, to be passed to `resolve`."""

    def __init__(self) -> None:
        self._folders = search_path("conf")
        self._options: dict[tuple[str, str], Json] = {}

    def root(self) -> Json:
        """Our config.yaml, with the user's laid over it."""
        return overlay(
            *(
                self._compose(self._folders[index:], "config", [], folder / "config.yaml")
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
            package = group if group == "runner" else "_global_"
            choice = [f"+{group}@{package}={_quote(name)}"]
            file = Path("conf", group, f"{name}.yaml")
            self._options[group, name] = self._compose(self._folders, None, choice, file)
        return self._options[group, name]

    def _compose(self, folders: Sequence[Path], primary: str | None, choices: list[str], file: Path) -> Json:
        others = ",".join(_quote(f"file://{folder}") for folder in folders[1:])
        try:
            with initialize_config_dir(str(folders[0]), version_base="1.3"):
                composed = compose(primary, [f"hydra.searchpath=[{others}]", *choices])
            layer = plain(OmegaConf.to_container(composed, resolve=False))
        except UnicodeError:
            raise BadInputError(f"Cannot read {file}. Save it as UTF-8.") from None
        except (HydraException, OmegaConfBaseException, YAMLError, OSError, TypeError, ValueError) as error:
            cause = str(error.__cause__ or error).partition("\n\n")[0]
            raise BadInputError(f"Cannot read {file}: {cause}") from None
        for name, value in flatten(layer).items():
            if any(map(_RESOLVER.search, _texts(value))):
                raise _resolver_refused(f"'{name}' in {file}")
        # `actor.model: x` is as good as the nested form.
        return overlay(*(nest(name, value) for name, value in layer.items()))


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


def _quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
