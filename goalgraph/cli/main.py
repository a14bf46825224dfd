"""Parses the command line. It imports nothing heavy, so that --help answers at once."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from goalgraph.cli.analyze import add_analysis_commands
from goalgraph.cli.graph import add_graph_command
from goalgraph.cli.init import add_init_command
from goalgraph.cli.serve import add_serve_command
from goalgraph.cli.workflow import add_workflow_command
from goalgraph.errors import BadInputError, RunError
from goalgraph.version import __version__

_STATUSES = (
    "exit status: 0 done, whatever the verdicts; 1 incomplete or failed; "
    "2 bad input, nothing spent; 3 a tripwire tripped"
)


def main(argv: Sequence[str] | None = None) -> int:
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


def _dispatch(arguments: argparse.Namespace) -> int:
    from goalgraph.cli import commands

    status: int = getattr(commands, arguments.command)(arguments)
    return status


def _fail(message: str, status: int) -> int:
    print(f"goalgraph: {message}", file=sys.stderr)
    return status


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    # argparse takes positional words only up to the first flag; overrides may come after one.
    arguments, rest = parser.parse_known_args(argv)
    if flags := [word for word in rest if word.startswith("-")]:
        parser.error(f"there is no option {flags[0].partition('=')[0]}; settings are written KEY=VALUE")
    if rest and "overrides" not in arguments:
        parser.error(f"unexpected: {' '.join(rest)}")
    if rest:
        arguments.overrides += rest
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="goalgraph", description="Pre-registered experiments on LLM agents.", epilog=_STATUSES
    )
    parser.add_argument("--version", action="version", version=f"goalgraph {__version__}")
    parser.set_defaults(handler=_dispatch)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", epilog=f"example: {example}", allow_abbrev=False
        )

    def study_command(name: str, summary: str, rest: str = "", *, pilot: str = "") -> argparse.ArgumentParser:
        parser = command(name, summary, f"goalgraph {name} demo {rest}")
        parser.add_argument("study", metavar="STUDY", help="a name in studies/, or a path")
        parser.add_argument(
            "overrides", nargs="*", default=[], metavar="KEY=VALUE", help="a setting, such as store=FOLDER"
        )
        parser.set_defaults(pilot=False)
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--name", help="which registration of the study (default: the latest)")
        if pilot:
            which.add_argument("--pilot", action="store_true", help=pilot)
        return parser

    latest_pilot = "pick the latest pilot"
    run = study_command(
        "run",
        "register a study if new, run or resume it, and report",
        pilot="an exploratory run on other seeds, which binds nothing",
    )
    study_command("plan", "show a study's arms, power, cost and weak points; calls no model")
    study_command("register", "freeze a study's plan, and write a record of it to commit or post")
    amend = study_command("amend", "change a frozen plan, on the record", "replicates=10 --reason 'More budget.'")
    amend.add_argument("--reason", required=True, help="why; the report lists it as a deviation")
    report = study_command("report", "write a study's reports again from its journals", pilot=latest_pilot)
    study_command("verify", "check a study's hashes and figures, and replay it with no model", pilot=latest_pilot)
    export = study_command(
        "export", "print a study's sessions or turns as CSV", "--turns > turns.csv", pilot=latest_pilot
    )
    export.add_argument("--turns", action="store_true", help="a row a turn, instead of a row a session")
    sweep = command(
        "sweep", "explore every combination of some settings", "goalgraph sweep arm=off,full context_window=3,24"
    )
    sweep.add_argument("overrides", nargs="+", metavar="KEY=a,b", help="a setting and its values, in Hydra's syntax")
    for each in (run, report, sweep):
        each.add_argument("--json", action="store_true", help="print the results as one JSON object")
    tasks = command("tasks", "list the tasks, with their hidden rules and variants", "goalgraph tasks")
    tasks.add_argument(
        "overrides", nargs="*", default=[], metavar="task_data=FOLDER", help="for a task that needs data"
    )
    add_init_command(commands)
    add_analysis_commands(commands)
    add_graph_command(commands)
    add_workflow_command(commands)
    add_serve_command(commands)
    return parser
