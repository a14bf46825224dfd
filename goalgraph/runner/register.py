"""Freezes a new plan with what the store already knows of it, and holds later commands to a frozen one."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from goalgraph.errors import BadInputError
from goalgraph.plan.named_files import by_path
from goalgraph.plan.prepare import PreparedStudy, as_registered, with_own_defaults, without_later_settings
from goalgraph.results.preregistration import conflict_with_page, left_out_on_page
from goalgraph.runtime.opened_files import OpenedFiles
from goalgraph.session import declaration_of
from goalgraph.store.folder import Folder
from goalgraph.store.items import keep_items
from goalgraph.store.prior import piloted_items, prior_of, same_plan_elsewhere
from goalgraph.store.records import SessionRecord, inputs_of
from goalgraph.store.registration import ITEMS, Registration, freeze, read_registration, refuse_changed_plan
from goalgraph.store.seals import Seals, note, noted
from goalgraph_analysis.report.wording import counted

SOURCE = "source_sha256"


def fitted_to(folder: Folder, prepared: PreparedStudy) -> PreparedStudy:
    """The study as this folder has frozen it, or would. Its notes say what that costs."""
    if folder.registration.exists():
        return as_registered(prepared, read_registration(folder).plan)
    if prepared.plan.kind != "registered":
        return prepared
    posted = left_out_on_page(folder)
    left_out = piloted_items(folder, prepared.plan) if posted is None else posted
    plan = prepared.plan.model_copy(update={"left_out": left_out})
    if conflict_with_page(folder, plan.fingerprint):
        later = getattr(declaration_of(prepared.subject).settings, "when_absent", ())
        as_released = replace(prepared, plan=by_path(plan, prepared.settings))
        as_released = without_later_settings(as_released, lambda owner, name: name in later)
        for kept in (as_released, with_own_defaults(as_released, lambda owner, name, value: True)):
            if not conflict_with_page(folder, kept.plan.fingerprint):
                prepared, plan = kept, kept.plan
    prior = prior_of(folder, plan, datetime.now(UTC))
    notes = [f"Left out, since a pilot or a sweep has played them: {counted(len(left_out), 'item')}."] * bool(left_out)
    if tried := list(dict.fromkeys(each.registration for each in prior.tries if each.counts)):
        notes.append(
            f"These arms, items and hypotheses have real data already, in {', '.join(tried)}. "
            "A further try is exploratory; only new items or other arms could confirm anything."
        )
    if prior.pilots:
        notes.append(f"The items were piloted in {', '.join(prior.pilots)}, so the verdicts will be exploratory.")
    return replace(prepared, plan=plan, notes=[*prepared.notes, *notes])


def refuse_renamed(folder: Folder, prepared: PreparedStudy) -> None:
    if other := same_plan_elsewhere(folder, prepared.plan):
        anew = f"add --name {folder.name}" if prepared.plan.kind == "registered" else "give it another seed"
        raise BadInputError(
            f"This very plan has data already, as the study '{other.study}' ({other.name}). If its file was renamed, "
            f"name it {other.study}.py again to carry on. To play and pay for it all again, {anew}."
        )


def register_plan(folder: Folder, prepared: PreparedStudy, records: Sequence[SessionRecord]) -> Registration:
    """Freeze the plan here. If a plan is frozen already, this must be it."""
    if not folder.registration.exists():
        return freeze(folder, prepared, prior_of(folder, prepared.plan, datetime.now(UTC)))
    registration = read_registration(folder)
    files = files_read(registration, records, prepared)
    refuse_changed_plan(folder, prepared, files.changed())
    keep_items(folder, prepared.plan, prepared.items)  # a store of the first release has no copy
    Seals(folder).seal_plan()
    if registration.source_sha256 and prepared.source_sha256 != (noted(folder, SOURCE) or registration.source_sha256):
        note(folder, SOURCE, prepared.source_sha256)  # edited, but to the same plan
    if registration.plan.item_hashes is None and prepared.plan.has_equal_items():
        note(folder, ITEMS, prepared.plan.model_dump(include={"items_sha256", "item_hashes", "fixed_items"}))
    return read_registration(folder)


def files_read(registration: Registration, records: Sequence[SessionRecord], prepared: PreparedStudy) -> OpenedFiles:
    return OpenedFiles(prepared.source, inputs_of(records, registration.opened))
