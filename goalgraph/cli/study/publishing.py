"""The commands for a reviewer: `bundle`, `verify`, and the report of a bundle."""

import json
import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from goalgraph.cli.output_files import check_output
from goalgraph.errors import BadInputError
from goalgraph.runner.findings import Finding
from goalgraph.store.bundles import is_bundle, open_bundle
from goalgraph.store.folder import Folder
from goalgraph_analysis.report.wording import counted, printable

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_MAX_FAULTS = 20
_MAX_LISTED = 12  # files of one folder
_RUNS_CODE = "--replay runs the code in this bundle, as you and with no sandbox."


def certificates(arguments: Namespace) -> Sequence["Certificate"]:
    if arguments.certificate is None:
        return ()
    from goalgraph.store.timestamps import read_certificates

    return read_certificates(arguments.certificate)


def check_bundle_output(study: str, output: Path) -> None:
    if is_bundle(study):
        raise BadInputError(f"{study} is a bundle already. Name a study.")
    if not is_bundle(output.name):
        raise BadInputError("--output must end in .zip, by which verify, report and serve know a bundle.")
    check_output(output, [])


def write_and_check(folder: Folder, arguments: Namespace) -> int:
    from goalgraph.runner.bundle import write_bundle
    from goalgraph.runner.verify_bundle import check_bundle

    output = arguments.output
    with redirect_stdout(sys.stderr):
        written = write_bundle(folder, arguments.study, output, arguments.not_a_key, keeps_paths=arguments.keep_paths)
    print(f"{output} holds {counted(len(written.names), 'file')}, in {output.stat().st_size:,} bytes:")
    print(*(f"  {printable(line)}" for line in _listing(written.names)), sep="\n")
    for each in written.left_out:
        print(printable(f"Left out: {each}."))
    if failed := [each for each in check_bundle(open_bundle(output)) if not each.passed]:
        print("A reviewer's check of it will fail:")
        return show_findings(failed)
    print(printable(f"It passes: goalgraph verify {output}"))
    return 0


def _listing(names: Sequence[str]) -> Iterator[str]:
    """A crowded folder of the store is only counted. Each of the author's own files is named."""
    sizes = Counter(name.rpartition("/")[0] for name in names)
    for folder, size in sizes.items():
        if size > _MAX_LISTED and folder.startswith("store/studies/") and folder.count("/") > 3:
            yield f"{folder}/ ({size:,} files)"
        else:
            yield from (name for name in names if name.rpartition("/")[0] == folder)


def verify_bundle(arguments: Namespace) -> int:
    from goalgraph.runner.verify_bundle import check_bundle
    from goalgraph.store.lookup import refuse_choices

    refuse_choices(arguments.study, arguments.overrides, arguments.name, pilot=arguments.pilot)
    roots = certificates(arguments)
    if arguments.replay:
        print(_RUNS_CODE, flush=True)
    bundle = open_bundle(Path(arguments.study).expanduser())
    manifest = bundle.manifest
    print(printable(f"{manifest.study} ({manifest.name}), bundled by GoalGraph {manifest.version}"), flush=True)
    with redirect_stdout(sys.stderr):
        findings = list(check_bundle(bundle, roots, replays=arguments.replay))
    return show_findings(findings)


def show_findings(findings: Iterable[Finding]) -> int:
    """Returns the exit status."""
    status = 0
    for finding in findings:
        lines = _at_most(finding.faults)
        print(*map(printable, [f"{finding.name}: {'FAILED' if lines else finding.summary}", *lines]), sep="\n  ")
        status |= not finding.passed
    return status


def _at_most(lines: Sequence[str]) -> list[str]:
    return [*lines[:_MAX_FAULTS], *[f"and {len(lines) - _MAX_FAULTS} more"] * (len(lines) > _MAX_FAULTS)]


def kept_reports(folder: Folder) -> Folder:
    """A copy of what was just made from a bundle, in a temporary folder that outlasts the command."""
    kept = Folder(Path(tempfile.mkdtemp(prefix="goalgraph-report-")), folder.study, folder.name)
    for name in json.loads(folder.derived.read_bytes()):
        (kept.path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder.path / name, kept.path / name)
    return kept
