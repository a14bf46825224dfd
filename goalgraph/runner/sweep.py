"""`goalgraph sweep`: finds the stored sweep that a command adds to, so that no cell is paid for twice."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from goalgraph.errors import BadInputError
from goalgraph.plan.changes import plan_changes
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy, as_registered
from goalgraph.results.report import write_report
from goalgraph.runner.amend import amend_plan, crash_being_fixed
from goalgraph.runner.run import Run, run_study
from goalgraph.store.folder import Folder, check_name, locked
from goalgraph.store.records import SessionRecord, read_records
from goalgraph.store.registration import read_registration, registrations_of
from goalgraph_analysis.report.wording import counted, printable

_ALIKE = {"subject", "seed", "stages", "items_sha256", "left_out"}  # in two plans of one sweep
_MAX_CHANGES = 10


@dataclass(frozen=True)
class Sweep:
    """A sweep and its folder.

    Attributes:
        unplayed: The stages and arms that have sessions left to play. None if the folder is new.
        grows: The folder's plan must first be amended to this one.
        is_part: The folder has played all of it, and more.
    """

    prepared: PreparedStudy
    folder: Folder
    unplayed: list[str] | None = None
    grows: bool = False
    is_part: bool = False


def place_sweep(prepared: PreparedStudy, name: str | None) -> Sweep:
    """In the stored sweep that has the most of it, or else in a new folder. With a name, only in that one."""
    store, plan = prepared.store, prepared.plan
    stored = {folder: each.plan for folder, each in registrations_of(store, plan.study).items()}
    if name is None:
        sweeps = [folder for folder in reversed(stored) if stored[folder].kind == "sweep"]
        found = filter(None, (_continuing(folder, stored[folder], prepared) for folder in sweeps))
        best = min(found, key=lambda each: (len(each.unplayed or ()), each.is_part, each.grows), default=None)
        return best or Sweep(prepared, next(each for each in _folders(prepared) if not each.registration.exists()))
    folder = Folder(store, plan.study, check_name(name))
    if name == "main" or name.startswith("pilot-") or (folder in stored and stored[folder].kind != "sweep"):
        raise BadInputError(f"--name '{name}' belongs to a registered run or a pilot. Give the sweep another name.")
    if not folder.registration.exists():
        return Sweep(prepared, folder)
    old = read_registration(folder).plan
    if placed := _continuing(folder, old, prepared):
        return placed
    changes = "".join(f"  {printable(line)}\n" for line in plan_changes(old, plan)[:_MAX_CHANGES])
    raise BadInputError(
        f"The sweep '{name}' may gain values and replicates, but keeps what it has played. Changed:\n{changes}"
        "Repeat its settings and all of its values, or give another --name."
    )


def run_sweep(sweep: Sweep) -> Run:
    folder = sweep.folder
    if sweep.is_part:
        print(*map(printable, sweep.prepared.notes), sep="\n", file=sys.stderr)
        with locked(folder):
            return Run(folder, write_report(folder))
    if sweep.grows:
        with locked(folder):
            amend_plan(folder, sweep.prepared, "The sweep was run again with other values.")
    return run_study(sweep.prepared, folder.name)


def _folders(prepared: PreparedStudy) -> Iterator[Folder]:
    """A sweep that has grown keeps the name that its first plan gave it."""
    first = f"sweep-{prepared.plan.fingerprint[:8]}"
    for name in chain([first], (f"{first}-{number}" for number in count(2))):
        yield Folder(prepared.store, prepared.plan.study, name)


def _continuing(folder: Folder, old: Plan, prepared: PreparedStudy) -> Sweep | None:
    """None if the folder holds another sweep, or has data that this one would drop."""
    if old.model_dump(include=_ALIKE) != prepared.plan.model_dump(include=_ALIKE):
        return None
    prepared = as_registered(prepared, old)
    new = prepared.plan
    shared = old.arms.keys() & new.arms.keys()
    if not shared or any(old.arms[arm] != new.arms[arm] for arm in shared):
        return None
    records = read_records(folder, old)
    if old.files != new.files and not _mends_a_crash(folder, old, prepared, records):
        return None
    asked, done = new.assignments(), {record.assignment for record in records if not record.is_due(old)}
    unplayed = list(dict.fromkeys(each.arm for each in asked if each not in done))
    if {record.assignment for record in records if record.has_data} <= set(asked):
        grows, whole = old.fingerprint != new.fingerprint, len(new.arms.keys() - unplayed)
        notes = [f"It carries on the sweep {folder.name}, which has played {counted(whole, 'cell')} of these."] * grows
        return Sweep(replace(prepared, notes=[*prepared.notes, *notes]), folder, unplayed, grows=grows)
    if unplayed or len(done) < len(records):
        return None
    note = f"The sweep {folder.name} has played all of these cells and more. Its report is of them all."
    return Sweep(replace(prepared, notes=[note]), folder, [], is_part=True)


def _mends_a_crash(folder: Folder, old: Plan, prepared: PreparedStudy, records: Sequence[SessionRecord]) -> bool:
    mended = replace(prepared, plan=old.model_copy(update={"files": prepared.plan.files}))
    return crash_being_fixed(folder, mended, records) is not None
