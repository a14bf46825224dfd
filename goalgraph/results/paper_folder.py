"""A registration's `paper/` folder: each plot as SVG and PDF, and the methods paragraph."""

from collections.abc import Mapping
from pathlib import Path

from goalgraph._util.files import write_whole
from goalgraph._util.hashes import file_sha256, lines_sha256
from goalgraph.runtime.journal import read_bytes
from goalgraph.store.folder import Folder

PAPER = "paper"


def write_paper(
    folder: Folder, texts: Mapping[str, str], recorded: Mapping[str, str], *, with_pdfs: bool
) -> dict[str, str]:
    """Write the files, and remove those of ours that no longer hold. Any others there are the user's, and stay.

    Args:
        folder: The registration.
        texts: By the file's name.
        recorded: The hashes of the last report's files. A PDF stays for as long as its SVG is the same.
        with_pdfs: Make those that are missing. Loading the library takes longer than a short run.

    Returns:
        The hash of each file, by its path from the registration's folder.
    """
    home, hashes = folder.path / PAPER, {}
    home.mkdir(exist_ok=True)
    for name, text in texts.items():
        if read_bytes(home / name) != text.encode(errors="backslashreplace"):
            write_whole(home / name, text)
        hashes[_key(home / name)] = lines_sha256(home / name)
    for svg in (home / name for name in texts if name.endswith(".svg")):
        pdf = svg.with_suffix(".pdf")
        is_kept = hashes[_key(svg)] == recorded.get(_key(svg)) and pdf.is_file()
        if not (is_kept and file_sha256(pdf) == recorded.get(_key(pdf))):
            pdf.unlink(missing_ok=True)
        if with_pdfs and not pdf.exists():
            from goalgraph_analysis.report.pdf import to_pdf

            write_whole(pdf, to_pdf(texts[svg.name]))
        if pdf.exists():
            hashes[_key(pdf)] = file_sha256(pdf)
    for stale in [path for path in home.iterdir() if _key(path) in recorded and _key(path) not in hashes]:
        stale.unlink()
    return hashes


def paper_line(folder: Folder, shown: Path) -> str:
    """Where a run's output says that they are. `shown` is the registration's folder, as the user would type it."""
    plots = list((folder.path / PAPER).glob("*.svg"))
    what = "plots and a methods paragraph" if plots else "a methods paragraph"
    lacks_pdfs = not all(each.with_suffix(".pdf").exists() for each in plots)
    return f"For a paper: {what}, in {shown / PAPER}" + ". The plots are SVG; goalgraph report adds PDF" * lacks_pdfs


def _key(path: Path) -> str:
    return f"{PAPER}/{path.name}"
