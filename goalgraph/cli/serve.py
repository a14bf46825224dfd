"""`goalgraph serve`. The web libraries load only when it runs."""

import argparse
import os
import signal
import sys
from pathlib import Path

from goalgraph.cli.parsing import Commands, add_command, add_overrides
from goalgraph.errors import BadInputError


def add_serve_command(commands: Commands) -> None:
    summary, example = "start the web app: chats, graphs and studies", "--port 8080 actor.model=openai/gpt-6-luna"
    parser = add_command(commands, "serve", _serve, summary, example)
    add_overrides(
        parser,
        "store=FOLDER, or a setting for new chats; or to open, a bundle or other tools' logs",
    )
    parser.add_argument("--port", type=int, default=5000, help="default: 5000; 0 picks a free one")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="default: 127.0.0.1; any other address needs a token: GOALGRAPH_TOKEN, or one that is made and printed",
    )
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="answer to this name too, with a token"
    )


def _serve(arguments: argparse.Namespace) -> int:
    from goalgraph.plan.compose import parse_overrides
    from goalgraph.store.bundles import folder_in, is_bundle
    from goalgraph.web.server import serve

    def tell(note: str) -> None:
        print(note, file=sys.stderr)

    files = [word for word in arguments.overrides if _is_a_file(word)]
    bundles = list(filter(is_bundle, files))
    overrides = parse_overrides([word for word in arguments.overrides if word not in files])
    if len(bundles) + ("store" in overrides) > 1:
        raise BadInputError("The app shows one store. Give one bundle, or store=FOLDER.")
    folder = folder_in(Path(bundles[0]).expanduser()) if bundles else None
    if folder:
        overrides["store"] = str(folder.store)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too removes the temporary folder
    logs = None
    if paths := [Path(word).expanduser() for word in files if word not in bundles]:
        from goalgraph.web.studies.log_cases import LogCases  # it needs pandas

        logs = LogCases(paths)
    bundle = folder.bundle if folder else None
    serve(arguments.host, arguments.port, arguments.allow_host, overrides, tell, bundle, logs)
    return 0


def _is_a_file(word: str) -> bool:
    """A log's name may hold `=`, as a setting does. A lone word that names nothing is taken for a mistyped setting."""
    if os.path.exists(word):  # noqa: PTH110 (a path would raise for a long setting)
        return True
    return "=" not in word and ("/" in word or word.lower().endswith((".zip", ".eval", ".json", ".jsonl")))
