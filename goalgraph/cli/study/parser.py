"""Parses the commands that take a study. Each is done by the function of its name in `commands`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from goalgraph.cli.parsing import Commands, add_command, add_overrides

_STUDY = "a name in studies/, or a path"
_READ_BUNDLES = ("report", "verify", "export")
_LATEST_PILOT = "pick the latest pilot"


def add_study_commands(commands: Commands) -> None:
    def command(name: str, summary: str, example: str = "", *, pilot: str = "") -> ArgumentParser:
        parser = add_command(commands, name, _dispatch, summary, f"demo {example}")
        parser.add_argument("study", metavar="STUDY", help=_STUDY + "; or a bundle, FILE.zip" * (name in _READ_BUNDLES))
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
    register = command("register", "freeze a study's plan, and write a record of it to commit or post")
    amend = command("amend", "change a frozen plan, on the record", "replicates=10 --reason 'More budget.'")
    amend.add_argument("--reason", required=True, help="why; the report lists it as a deviation")
    for freezing in (register, amend):
        freezing.add_argument(
            "--timestamp", metavar="URL", help="have this RFC 3161 service stamp the plan's fingerprint"
        )
    report = command("report", "write a study's reports again from its journals", pilot=_LATEST_PILOT)
    verify = command("verify", "check a study's hashes and figures, and replay it with no model", pilot=_LATEST_PILOT)
    verify.add_argument("--replay", action="store_true", help="run a bundle's code too; a study's always is")
    root = "the timestamp service's root certificate, to check its signature against"
    for checking in (register, amend, verify):
        checking.add_argument("--certificate", type=Path, metavar="FILE", help=root)
    bundle = command("bundle", "write a study as one zip, for a reviewer", "--output demo.zip", pilot=_LATEST_PILOT)
    bundle.add_argument("--output", type=Path, required=True, metavar="FILE.zip", help="the file to write")
    no_key = "let through a text that was taken for a key, by the code that the refusal gave it"
    bundle.add_argument("--not-a-key", action="append", default=[], metavar="CODE", help=no_key)
    bundle.add_argument("--keep-paths", action="store_true", help="let it name homes, and folders of this machine")
    export = command("export", "print a study's sessions or turns as CSV", "--turns > turns.csv", pilot=_LATEST_PILOT)
    instead = export.add_mutually_exclusive_group()
    instead.add_argument("--turns", action="store_true", help="a row a turn, instead of a row a session")
    instead.add_argument("--transcript", metavar="SESSION", help="one session's prompts and replies, as text")
    sweep = add_command(
        commands,
        "sweep",
        _dispatch_sweep,
        "explore every combination of some settings, over a study's arms or the built-in agent",
        "demo context_window=3,24 --name windows",
        more="With a further value, the same command plays only the new cells.",
    )
    sweep.add_argument("study", nargs="?", metavar="STUDY", help="a name in studies/, or a path (default: the agent)")
    add_overrides(sweep, "a setting and its values, in Hydra's syntax", "KEY=a,b")
    sweep.add_argument("--name", help="the name by which report, export, verify and load find it")
    sweep.add_argument(
        "--all-items", action="store_true", help="play every item, though the study's verdicts are then exploratory"
    )
    instead = sweep.add_mutually_exclusive_group()
    instead.add_argument("--plan", action="store_true", help="show its cells and its cost; calls no model")
    mlflow = add_command(commands, "mlflow", _dispatch, "bring MLflow up to date with a store, or rebuild it", "")
    add_overrides(mlflow, "store=FOLDER, or runner.tracking_uri=ADDRESS")
    for each in (run, report, instead):
        each.add_argument("--json", action="store_true", help="print the results as one JSON object")


def _dispatch_sweep(arguments: Namespace) -> int:
    """argparse takes the first word for the study, whatever it is."""
    words = [*filter(None, [arguments.study]), *arguments.overrides]
    has_study = bool(words) and "=" not in words[0]
    arguments.study, arguments.overrides = (words[0], words[1:]) if has_study else (None, words)
    return _dispatch(arguments)


def _dispatch(arguments: Namespace) -> int:
    from goalgraph._util.environment import stop_calls_home
    from goalgraph.cli.study import commands
    from goalgraph.study import lab_elsewhere

    if getattr(arguments, "study", None) and (lab := lab_elsewhere(arguments.study)):
        print(f"goalgraph: the conf/, registrations and results in {lab} apply only if you cd there.", file=sys.stderr)
    stop_calls_home()  # a user's file may import those libraries itself
    status: int = getattr(commands, arguments.command)(arguments)
    return status
