"""`goalgraph serve`. The web libraries load only when it runs."""

import argparse
import sys

from goalgraph.cli.parsing import Commands, add_command, add_overrides


def add_serve_command(commands: Commands) -> None:
    summary, example = "start the web app: chats, graphs and studies", "--port 8080 actor.model=openai/gpt-6-luna"
    parser = add_command(commands, "serve", _serve, summary, example)
    add_overrides(parser, "store=FOLDER, or a setting for new chats")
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
    from goalgraph.web.server import serve

    overrides = parse_overrides(arguments.overrides)
    serve(arguments.host, arguments.port, arguments.allow_host, overrides, lambda note: print(note, file=sys.stderr))
    return 0
