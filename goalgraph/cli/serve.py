"""`goalgraph serve`. The web libraries load only when it runs."""

import argparse
import sys


def add_serve_command(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "serve",
        help="start the web app: chats, graphs and studies",
        description="Start the web app: chats, graphs and studies.",
        epilog="example: goalgraph serve --port 8080 actor.model=openai/gpt-4o-mini",
        allow_abbrev=False,
    )
    parser.add_argument("overrides", nargs="*", default=[], metavar="KEY=VALUE", help="a setting, such as store=FOLDER")
    parser.add_argument("--port", type=int, default=5000, help="default: 5000; 0 picks a free one")
    parser.add_argument("--host", default="127.0.0.1")
    parser.set_defaults(handler=serve)


def serve(arguments: argparse.Namespace) -> int:
    from pathlib import Path

    import uvicorn

    from goalgraph.study.config.overrides import parse_overrides
    from goalgraph.web.app import create_app

    app = create_app(Path(parse_overrides(arguments.overrides).get("store", "mlruns")).resolve())
    print(f"GoalGraph is at http://127.0.0.1:{arguments.port}", file=sys.stderr)
    uvicorn.run(app, port=arguments.port, log_level="warning")
    return 0
