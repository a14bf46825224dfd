"""Where `conf/` and `studies/` are looked for."""

from pathlib import Path


def shipped_folder(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.is_dir() else package.parent / name


def search_path(name: str) -> list[Path]:
    """The working folder's own folder of this name, if it has one, then ours."""
    folders = dict.fromkeys([Path(name).resolve(), shipped_folder(name)])
    return [folder for folder in folders if folder.is_dir()]
