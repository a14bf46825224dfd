"""Parses the command line. It imports nothing heavy, so that --help answers at once."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from goalgraph.cli.analyze import add_analysis_commands
from goalgraph.cli.graph import add_graph_command
from goalgraph.cli.init import add_init_command
from goalgraph.cli.label import add_label_command
from goalgraph.cli.serve import add_serve_command
from goalgraph.cli.study.parser import add_study_commands
from goalgraph.cli.tasks import add_tasks_command
from goalgraph.cli.workflow.parser import add_workflow_command
from goalgraph.errors import BadInputError, RunError
from goalgraph.version import __version__

_STATUSES = (
    "exit status: 0 done, whatever the verdicts; 1 incomplete or failed; "
    "2 bad input, nothing spent; 3 a tripwire tripped"
)


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(20_000)  # imports and records make objects far faster than garbage
    arguments = _parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = arguments.handler(arguments)
        sys.stdout.flush()
    except BadInputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:  # piped into `head`, say
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (RunError, OSError) as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted. The same command carries on from here.", 1)
    return status


def _fail(message: str, status: int) -> int:
    print(f"goalgraph: {message}", file=sys.stderr)
    return status


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    # argparse takes positional words only up to the first flag; overrides may come after one.
    arguments, rest = parser.parse_known_args(argv)
    if flags := [word for word in rest if word.startswith("-")]:
        parser.error(f"there is no option {flags[0].partition('=')[0]}; settings are written KEY=VALUE")
    if rest and "overrides" not in arguments:
        parser.error(f"unexpected: {' '.join(rest)}")
    if rest:
        arguments.overrides = [*arguments.overrides, *rest]
    return arguments


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="goalgraph", description="Pre-registered experiments on LLM agents.", epilog=_STATUSES, allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"goalgraph {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    add_study_commands(commands)
    add_label_command(commands)
    add_tasks_command(commands)
    add_init_command(commands)
    add_analysis_commands(commands)
    add_graph_command(commands)
    add_workflow_command(commands)
    add_serve_command(commands)
    return parser
