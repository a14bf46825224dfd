"""Where `conf/`, `studies/` and `examples/` are looked for."""

from pathlib import Path


def shipped_folder(name: str) -> Path:
    package = Path(__file__).resolve().parent
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.is_dir() else package.parent / name


def search_path(name: str) -> list[Path]:
    """The working folder's own folder of this name, if it has one, then ours."""
    folders = dict.fromkeys([Path(name).resolve(), shipped_folder(name)])
    return [folder for folder in folders if folder.is_dir()]


def own_or_shipped(name: str) -> Path:
    """A user's file. One under `studies/` that the working folder lacks may be ours, as a shipped study's input is."""
    path = Path(name).expanduser()
    ours = shipped_folder("studies").parent / path
    return ours if path.parts[:1] == ("studies",) and not path.exists() and ours.exists() else path
