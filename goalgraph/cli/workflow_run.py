"""Parses `goalgraph workflow run`. It imports nothing heavy, so that --help answers at once."""

from __future__ import annotations

import argparse


def add_run_command(subcommands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subcommands.add_parser(
        "run",
        help="run a document in a folder of its own, or carry its run on",
        description="Run a document in a folder of its own. The same command carries on a run that was cut short.",
        epilog="example: goalgraph workflow run fix.grooph.json --from project --allow-commands. "
        "exit status: 0 success; 1 halted, failed or waiting for an answer; 2 bad input, nothing spent",
        allow_abbrev=False,
    )
    parser.add_argument("file", metavar="FILE", help="a .grooph.json document")
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="KEY=VALUE", help="a setting, such as strong.model=openai/gpt-4o"
    )
    parser.add_argument("--from", dest="source", metavar="FOLDER", help="start the run's folder as a copy of this one")
    parser.add_argument("--name", default="main", help="which run of the document (default: main)")
    parser.add_argument(
        "--allow-commands", action="store_true", help="run the document's commands, as you; this is not a sandbox"
    )
    parser.add_argument("--answer", metavar="'OPTION[: NOTE]'", help="answer the question that the run is waiting at")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.set_defaults(handler=_run)


def _run(arguments: argparse.Namespace) -> int:
    from goalgraph.cli.workflow_running import run

    return run(arguments)
