"""`goalgraph init`: a lab folder with a study that runs."""

import shlex
from argparse import Namespace
from pathlib import Path

from goalgraph._util.files import shipped_folder
from goalgraph.cli.parsing import Commands, add_command
from goalgraph.errors import BadInputError

_FILES = {"first.py": "studies/first.py", "towns.jsonl": "studies/towns.jsonl"}
_FILES |= {"config.yaml": "conf/config.yaml", "gitignore": ".gitignore"}


def add_init_command(commands: Commands) -> None:
    parser = add_command(commands, "init", _init, "make a lab folder with a commented study that runs", "my-lab")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="FOLDER", help="default: this one")


def _init(arguments: Namespace) -> int:
    folder = arguments.folder.expanduser()
    for source, name in _FILES.items():
        path = folder / name
        if path.exists():
            print(f"kept     {path}, which was there already")
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((shipped_folder("examples") / "lab" / source).read_bytes())
        except OSError as error:
            raise BadInputError(f"Cannot make {path}: {error.strerror}. Name a folder that you can write to.") from None
        print(f"created  {path}")
    print("\nRead studies/first.py, then:")
    if folder.resolve() != Path.cwd().resolve():
        print(f"  cd {shlex.quote(str(folder))}")
    print("  goalgraph plan first                         # its power and cost; calls no model")
    print("  goalgraph run first --pilot model=scripted   # a dry run, in seconds")
    print("  goalgraph run first                          # for real, on a small model on this machine")
    return 0
