"""Parses the commands that take a study. Each is done by the function of its name in `commands`."""

import sys
from argparse import ArgumentParser, Namespace

from goalgraph.cli.parsing import Commands, add_command, add_overrides

_LATEST_PILOT = "pick the latest pilot"


def add_study_commands(commands: Commands) -> None:
    def command(name: str, summary: str, example: str = "", *, pilot: str = "") -> ArgumentParser:
        parser = add_command(commands, name, _dispatch, summary, f"demo {example}")
        parser.add_argument("study", metavar="STUDY", help="a name in studies/, or a path")
        add_overrides(parser, "a setting, such as store=FOLDER")
        parser.set_defaults(pilot=False)
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--name", help="which registration of the study (default: the latest on real models)")
        if pilot:
            which.add_argument("--pilot", action="store_true", help=pilot)
        return parser

    exploratory = "an exploratory run on other seeds, and on a share of the items that the study then leaves out"
    run = command("run", "register a study if new, run or resume it, and report", pilot=exploratory)
    one_item = (
        "with --pilot: play this item once in every arm, and print the transcripts; its id field, or else its index"
    )
    run.add_argument("--item", metavar="ID", help=one_item)
    command("plan", "show a study's arms, power, cost and weak points; calls no model")
    command("register", "freeze a study's plan, and write a record of it to commit or post")
    amend = command("amend", "change a frozen plan, on the record", "replicates=10 --reason 'More budget.'")
    amend.add_argument("--reason", required=True, help="why; the report lists it as a deviation")
    report = command("report", "write a study's reports again from its journals", pilot=_LATEST_PILOT)
    command("verify", "check a study's hashes and figures, and replay it with no model", pilot=_LATEST_PILOT)
    export = command("export", "print a study's sessions or turns as CSV", "--turns > turns.csv", pilot=_LATEST_PILOT)
    instead = export.add_mutually_exclusive_group()
    instead.add_argument("--turns", action="store_true", help="a row a turn, instead of a row a session")
    instead.add_argument("--transcript", metavar="SESSION", help="one session's prompts and replies, as text")
    sweep = add_command(
        commands, "sweep", _dispatch, "explore every combination of some settings", "arm=off,full context_window=3,24"
    )
    sweep.add_argument("overrides", nargs="+", metavar="KEY=a,b", help="a setting and its values, in Hydra's syntax")
    mlflow = add_command(commands, "mlflow", _dispatch, "bring MLflow up to date with a store, or rebuild it", "")
    add_overrides(mlflow, "store=FOLDER, or runner.tracking_uri=ADDRESS")
    for each in (run, report, sweep):
        each.add_argument("--json", action="store_true", help="print the results as one JSON object")


def _dispatch(arguments: Namespace) -> int:
    from goalgraph._util.environment import stop_calls_home
    from goalgraph.cli.study import commands
    from goalgraph.study import lab_elsewhere

    if "study" in arguments and (lab := lab_elsewhere(arguments.study)):
        print(f"goalgraph: the conf/, registrations and results in {lab} apply only if you cd there.", file=sys.stderr)
    stop_calls_home()  # a user's file may import those libraries itself
    status: int = getattr(commands, arguments.command)(arguments)
    return status
