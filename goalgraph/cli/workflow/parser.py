"""`goalgraph workflow`, with grooph's output and exit statuses. Each handler imports what it needs."""

import argparse
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, cast

from goalgraph.cli.parsing import Commands, add_command, add_group, add_overrides
from goalgraph.errors import BadInputError

_STATUSES = "exit status: 0 no errors, though maybe warnings; 1 errors, bad usage or a missing file; 2 our own failure"


def add_workflow_command(commands: Commands) -> None:
    workflow = add_group(commands, "workflow", "check, draw and run grooph documents")
    vars(workflow)["error"] = lambda message: _bad_usage(workflow, message)
    actions = workflow.add_subparsers(dest="action", required=True, metavar="ACTION", parser_class=_Parser)

    def action(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        parser = add_command(actions, name, _dispatch, summary, example, statuses=_STATUSES)
        cast(_Parser, parser).as_grooph = True
        return parser

    validate = action("validate", "check a document against grooph's rules", "fix.grooph.json --loops")
    canonicalize = action("canonicalize", "print a document in canonical form", "fix.grooph.json --write")
    outline = action("outline", "describe a document in plain text", "fix.grooph.json")
    picture = action("picture", "draw a document as SVG", "fix.grooph.json -o fix.svg")
    mermaid = action("mermaid", "print a document as a Mermaid flowchart", "fix.grooph.json")
    importing = action("import", "make a document from a Mermaid flowchart", "sketch.mmd -o sketch.grooph.json")
    action("templates", "list the templates that come with GoalGraph, and their slots", "")
    new = action("new", "start a document from a template", "debate question='Tabs or spaces?' -o tabs.grooph.json")
    place = action("place", "put a template inside a document", "debate --into plan.grooph.json --as pick --write")
    export = action("export", "write a coding harness's instructions", "fix.grooph.json --harness claude-code -o .")
    for each in (validate, canonicalize, outline, picture, mermaid, export):
        each.add_argument("file", metavar="FILE", help="a .grooph.json document")
    importing.add_argument("file", metavar="FILE", help="Mermaid text, or Markdown with a mermaid block")
    validate.add_argument("--loops", action="store_true", help="add advice about loops and stops, as warnings")
    validate.add_argument("--complete", "--for-export", action="store_true", help="require a finished document")
    validate.add_argument("--json", action="store_true", help="print the issues as one JSON object")
    for each in (new, place):
        each.add_argument("template", metavar="TEMPLATE", help="a name from `goalgraph workflow templates`, or a path")
        add_overrides(each, "a value for a slot", "SLOT=VALUE")
    new.add_argument("--name", help="the graph's name (default: the template's)")
    new.add_argument("--id", help="the graph's id (default: made from its name)")
    place.add_argument("--into", dest="file", required=True, metavar="FILE", help="the document that receives it")
    place.add_argument("--as", dest="prefix", metavar="ID", help="its group's id, and the prefix of every id in it")
    for each in (canonicalize, place):
        each.add_argument("--write", action="store_true", help="rewrite FILE instead of printing")
    for each in (outline, picture, mermaid, importing, new):
        each.add_argument("-o", "--output", type=Path, metavar="FILE", help="write this file instead of printing")
    export.add_argument("--harness", required=True, choices=("claude-code", "codex"), help="the document's target")
    export.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="the project's folder")
    export.add_argument(
        "--models", action="append", metavar="TIER=MODEL,...", help="the model for frontier, strong or fast"
    )
    export.add_argument("--overwrite", action="store_true", help="replace files that differ from the package's")
    _add_run(actions)


def _add_run(actions: Commands) -> None:
    parser = add_command(
        actions,
        "run",
        _run,
        "run a document in a folder of its own",
        "fix.grooph.json --from project --allow-commands",
        more="The same command carries on a run that was cut short.",
        statuses="exit status: 0 success; 1 halted, failed or waiting for an answer; 2 bad input, nothing spent",
    )
    parser.add_argument("file", metavar="FILE", help="a .grooph.json document")
    add_overrides(parser, "a setting, such as strong.model=openai/gpt-6.2-sol")
    parser.add_argument("--from", dest="source", metavar="FOLDER", help="start the run's folder as a copy of this one")
    parser.add_argument("--name", default="main", help="which run of the document (default: main)")
    parser.add_argument(
        "--allow-commands", action="store_true", help="run the document's commands, as you; this is not a sandbox"
    )
    parser.add_argument("--answer", metavar="'OPTION[: NOTE]'", help="answer the question that the run is waiting at")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


class _Parser(argparse.ArgumentParser):
    """Bad usage has status 1 in grooph, where argparse and `run` give it 2."""

    as_grooph = False

    def error(self, message: str) -> NoReturn:
        if self.as_grooph:
            _bad_usage(self, message)
        super().error(message)

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:  # type: ignore[override]
        arguments, rest = super().parse_known_args(args, namespace)
        unknown = [word for word in rest if word.startswith("-") or "overrides" not in arguments]
        if self.as_grooph and unknown:
            self.error(f"unexpected: {' '.join(unknown)}")
        return arguments, rest


def _bad_usage(parser: argparse.ArgumentParser, message: str) -> NoReturn:
    parser.exit(1, f"{parser.format_usage()}{parser.prog}: error: {message}\n")


def _dispatch(arguments: Namespace) -> int:
    import traceback

    from goalgraph.cli.workflow.documents import ACTIONS

    try:
        return ACTIONS[arguments.action](arguments) or 0
    except BadInputError as error:
        print(f"goalgraph: {error}", file=sys.stderr)
        return 1
    except OSError:
        raise
    except Exception:
        traceback.print_exc()
        return 2


def _run(arguments: Namespace) -> int:
    from goalgraph.cli.workflow.running import run

    return run(arguments)
