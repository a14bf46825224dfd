"""`goalgraph run --pilot --item ID`: one item in every arm, to debug a subject."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile

from goalgraph.errors import BadInputError, hint
from goalgraph.items import ids_of
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.runner.register import files_read
from goalgraph.runner.run import Run, run_study
from goalgraph.store.folder import Folder, folders_of
from goalgraph.store.records import read_records
from goalgraph.store.registration import folder_to_run, read_registration

_MAX_LISTED = 20


def pilot_item(prepared: PreparedStudy, item_id: str) -> Run:
    """`prepared` is a pilot. Its other items are left out, so that the study will leave out this one alone."""
    if not prepared.items:
        raise BadInputError("--item needs a study with items. For one session in each arm: --pilot replicates=1")
    chosen = _index_of(item_id, ids_of(prepared.items, prepared.plan.item_source), len(prepared.items))
    others = [index for index in range(len(prepared.items)) if index != chosen]
    prepared = replace(prepared, plan=prepared.plan.model_copy(update={"left_out": others}))
    return run_study(prepared, _name_for(prepared))


def _index_of(item_id: str, ids: Sequence[str] | None, item_count: int) -> int:
    if ids:
        if item_id not in ids:
            advice = hint(item_id, ids) if len(ids) <= _MAX_LISTED else f"The first is '{ids[0]}'."
            raise BadInputError(f"No item has the id '{item_id}'. {advice}")
        return ids.index(item_id)
    if not item_id.isdecimal() or int(item_id) >= item_count:
        raise BadInputError(
            f"These items have no ids of their own, so --item takes an index from 0 to {item_count - 1}."
        )
    return int(item_id)


def _name_for(prepared: PreparedStudy) -> str:
    """The folder of this plan's last try if that still stands, and otherwise a new one."""
    stem = folder_to_run(prepared.store, prepared.plan, None).name
    known = {folder.name: folder for folder in folders_of(prepared.store, prepared.plan.study)}
    tries = list(takewhile(known.__contains__, (f"{stem}-{number}" for number in count(1))))
    return tries[-1] if tries and _still_stands(known[tries[-1]], prepared) else f"{stem}-{len(tries) + 1}"


def _still_stands(folder: Folder, prepared: PreparedStudy) -> bool:
    """An agent of the user's own may have been edited where no hash shows it, so it is only ever resumed."""
    registration = read_registration(folder)
    records = read_records(folder, registration.plan)
    if files_read(registration, records, prepared).changed() or any(
        record.crash and record.outside for record in records
    ):
        return False
    is_open = any(record.is_due(registration.plan) for record in records)
    return is_open or all(record.finished and not record.outside for record in records)
