"""What every command's parser has in common."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter, _SubParsersAction
from collections.abc import Callable
from typing import Any, TypeAlias

Commands: TypeAlias = "_SubParsersAction[Any]"


def add_command(
    commands: Commands,
    name: str,
    handler: Callable[[Namespace], int],
    summary: str,
    example: str,
    *,
    more: str = "",
    statuses: str = "",
) -> ArgumentParser:
    """`example` is the words after the command's name, and `more` a sentence for its own --help alone.

    No flag may be cut short, so that adding one breaks no script.
    """
    parser: ArgumentParser = commands.add_parser(
        name, help=summary, allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter
    )
    parser.description = f"{summary[0].upper()}{summary[1:]}.\n{more}".rstrip()
    parser.epilog = f"example: {parser.prog} {example}".rstrip() + f"\n{statuses}".rstrip()
    parser.set_defaults(handler=handler)
    return parser


def add_group(commands: Commands, name: str, summary: str) -> ArgumentParser:
    """A command that has actions of its own."""
    parser: ArgumentParser = commands.add_parser(name, help=summary, allow_abbrev=False)
    return parser


def add_overrides(parser: ArgumentParser, about: str, form: str = "KEY=VALUE") -> None:
    parser.add_argument("overrides", nargs="*", default=[], metavar=form, help=about)
