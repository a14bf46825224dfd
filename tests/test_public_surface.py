"""A change detector: public_surface.txt lists what docs/architecture.md calls public.

That page says when a line may change. UPDATE_SNAPSHOTS=1 writes the file again.
"""

import argparse
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import goalgraph
import goalgraph.scorers
import goalgraph.workflow
import goalgraph_analysis
from goalgraph.agent.settings import AgentSettings, ChatAgent
from goalgraph.cli.main import build_parser
from goalgraph.models.settings import ModelSettings
from goalgraph.plan.settings import RunnerSettings
from goalgraph.results.frames import Results
from goalgraph.session import ArmContext, Match
from support.lab import REPO
from support.snapshots import assert_as_recorded

SNAPSHOT = Path(__file__).with_name("public_surface.txt")
PACKAGES = (goalgraph, goalgraph.scorers, goalgraph.workflow, goalgraph_analysis)
EXPORTS = {f"{each.__name__}.{name}": getattr(each, name) for each in PACKAGES for name in each.__all__}
TARGET = "goalgraph.agent.subject.play"
HANDED_OUT = (Match, ArmContext, Results)  # never imported, but read
SETTINGS = {"": AgentSettings, "agents.NAME.": ChatAgent, "ROLE.": ModelSettings, "runner.": RunnerSettings}
ENTRY_POINTS = "goalgraph.tasks"


def arguments_of(function):
    """Without annotations, which each Python prints in its own way."""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def describe(name, value):
    if isinstance(value, type) and issubclass(value, BaseException):
        yield f"{name} is raised"
    else:
        yield name + (arguments_of(value) if callable(value) and value is not goalgraph.Session else "")
    # Of a hypothesis or a tripwire, only the arguments are public.
    if isinstance(value, type) and value.__module__.startswith("goalgraph."):
        yield from members_of(name, value)


def members_of(name, kind):
    attributes = [*inspect.get_annotations(kind), *vars(kind)]
    for member in dict.fromkeys(each for each in attributes if not each.startswith("_")):
        value = getattr(kind, member, None)
        if inspect.isroutine(value):
            yield f"{name}.{member}{arguments_of(value)}" + " must be written" * (member in must_write(kind))
        elif member not in getattr(kind, "__dataclass_fields__", ()):
            yield f"{name}.{member}"


def must_write(kind):
    return getattr(kind, "__abstractmethods__", ())


def commands_of(parser):
    words, below = [], []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            below = [line for each in action.choices.values() for line in commands_of(each)]
        elif not isinstance(action, argparse._HelpAction):
            words.append(usage_of(action))
    return [" ".join([parser.prog, *words]), *below]


def usage_of(action):
    value = "|".join(action.choices) if action.choices else action.dest.upper()
    values = {0: "", None: value, "?": value, 2: f"{value} {value}"}.get(action.nargs, f"{value}...")
    default = f"={action.default}" if values and action.default not in (None, []) else ""
    usage = f"{'|'.join(action.option_strings)} {values}".strip() + default
    usage += " (repeats)" * isinstance(action, argparse._AppendAction)
    return usage if action.required and action.nargs != "*" else f"[{usage}]"


def surface():
    lines = [line for name, value in EXPORTS.items() for line in describe(name, value)]
    lines += describe(TARGET, resolve_name(TARGET))
    lines += [line for kind in HANDED_OUT for line in describe(f"<{kind.__name__}>", kind)]
    for prefix, kind in SETTINGS.items():
        for name, field in kind.model_fields.items():
            lines.append(f"setting {prefix}{name}" + ("" if field.is_required() else f" = {field.default!r}"))
    return lines + commands_of(build_parser())


def test_names_signatures_settings_commands_and_flags_are_as_recorded():
    assert_as_recorded(surface(), SNAPSHOT)


def names_in(text):
    """What a text tells its reader to import or to name."""
    for module, names in re.findall(r"from (goalgraph[\w.]*) import (\([^)]*\)|[\w, ]+)", text):
        yield from (f"{module}.{name}" for name in re.findall(r"(?<!as )\b(?!as\b)\w+", names))
    yield from re.findall(r"(?<![\w/.-])(?<!from )goalgraph(?:_analysis)?(?:\.\w+)+", text)


@pytest.mark.parametrize("place", ["README.md", "docs/*.md", "examples/**/*.*", "studies/*.py", "conf/**/*.yaml"])
def test_users_are_told_of_nothing_internal(place):
    paths = [path for path in REPO.glob(place) if path.name != "architecture.md" and path.suffix != ".pyc"]
    allowed = {*EXPORTS, TARGET, ENTRY_POINTS, "goalgraph.scorers", "goalgraph.workflow"}
    told = {(path.name, name) for path in paths for name in names_in(path.read_text(encoding="utf-8"))}
    assert paths
    assert {(file, name) for file, name in told if name not in allowed} == set()


def test_every_public_name_is_listed_as_such():
    section = (REPO / "docs" / "architecture.md").read_text().partition("## What is public")[2].partition("\n## ")[0]
    names = [TARGET, ENTRY_POINTS, *(name.rpartition(".")[2] for name in EXPORTS)]
    assert [name for name in names if f"`{name}`" not in section] == []
