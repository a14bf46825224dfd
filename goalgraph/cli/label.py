"""`goalgraph label`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from goalgraph.cli.parsing import Commands, add_command, add_overrides


def add_label_command(commands: Commands) -> None:
    more = "Run it once to get the file, fill in its last column, and run it again to have the labels read."
    parser = add_command(commands, "label", _label, "check a judge against your own labels", "support", more=more)
    parser.add_argument("study", metavar="STUDY", help="a name in studies/, or a path")
    add_overrides(parser, "a setting, such as store=FOLDER")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--name", help="which registration of the study (default: the latest on real models)")
    which.add_argument("--pilot", action="store_true", help="pick the latest pilot")
    parser.add_argument("--file", type=Path, help="the CSV to write and to read back (default: labels/STUDY-NAME.csv)")
    parser.add_argument("--sessions", type=int, metavar="N", help="how many to draw (default: what plan says, or 60)")
    parser.add_argument("--scorer", metavar="NAME", help="which judge (default: each that a hypothesis rests on)")
    parser.add_argument("--reason", help="why labels that were read already are changed, or their sample enlarged")


def _label(arguments: Namespace) -> int:
    from goalgraph.cli.study.showing import show_run
    from goalgraph.plan.compose import parse_overrides
    from goalgraph.results.report import write_report
    from goalgraph.runner.labelling import label_sessions
    from goalgraph.runner.run import Run
    from goalgraph.store.folder import locked
    from goalgraph.store.lookup import find_folder
    from goalgraph_analysis.report.wording import counted

    with redirect_stdout(sys.stderr):
        folder = find_folder(
            arguments.study, parse_overrides(arguments.overrides), name=arguments.name, pilot=arguments.pilot
        )
    path = arguments.file or Path("labels", f"{folder.study}-{folder.name}.csv")
    with locked(folder):
        try:
            done = label_sessions(folder, path, arguments.scorer, arguments.sessions, arguments.reason)
        finally:
            report = write_report(folder) if folder.labels.exists() else None
    if done.is_written:
        print(f"Wrote {counted(done.size, 'session')} to {path}, without their arms or scores.")
    if not done.is_written or done.read:
        print(f"Read {counted(done.read, 'new label')} from {path}{' and the browser' * done.has_drafts}.")
    if done.blank:
        print(f"{done.blank:,} of {done.size:,} have no label yet. Fill in the column 'label', and run this again.")
        return 0
    print()
    return show_run(Run(folder, report or write_report(folder)), as_json=False)
