"""What a store has already seen of a plan's question: pilots of its items, and earlier tries at its hypotheses."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from goalgraph._util.hashes import digest
from goalgraph._util.values import show
from goalgraph.plan.plan import Plan, is_code
from goalgraph.plan.settings import differing_settings
from goalgraph.runtime.journal import has_data, has_entry
from goalgraph.session import Json
from goalgraph.store.calls import Call
from goalgraph.store.folder import Folder, studies_in
from goalgraph.store.records import SessionRecord, read_records
from goalgraph.store.registration import EarlierTry, Prior, Registration, registrations_of
from goalgraph_analysis.hypotheses import Hypothesis


def piloted_items(folder: Folder, plan: Plan) -> list[int]:
    """Those for a new registration to leave out. None if that is all of them, since then nothing could be tested."""
    piloted = set().union(*_previews(folder, plan, datetime.now(UTC)).values())
    return sorted(piloted) if len(piloted) < (plan.item_count or 0) else []


def prior_of(folder: Folder, plan: Plan, frozen_at: datetime) -> Prior:
    if plan.kind != "registered":
        return Prior()
    tries = []
    for other, registration in _others(folder):
        earlier = registration.plan
        is_rival = earlier.kind == "registered" and _is_same_question(plan, earlier)
        if is_rival and _had_real_data(other, registration, frozen_at):
            records = read_records(other, earlier)
            mattered = _mattered_in(earlier, records)
            is_preview = plan.is_spoilt_by_previews(asks_greedily=_asked_greedily(earlier, records))
            tries += [
                _try(folder, other, registration, hypothesis, arms)
                for hypothesis in plan.tests()
                if (arms := _repeated_arms(plan, hypothesis, earlier, mattered, is_preview))
            ]
    previews = _previews(folder, plan, frozen_at)
    return Prior(tries=tries, pilots=[name for name, items in previews.items() if not items <= set(plan.left_out)])


def same_plan_elsewhere(folder: Folder, plan: Plan) -> Folder | None:
    """Where this very plan has data under another study's name, as it has once its file is renamed."""
    for other, registration in _others(folder):
        frozen = registration.plan
        renamed = plan.model_copy(update={"study": frozen.study, "files": frozen.files, "left_out": frozen.left_out})
        is_same = renamed.fingerprint == frozen.fingerprint and sorted(plan.files.values()) == sorted(
            frozen.files.values()
        )
        is_renamed = is_same and other.study != folder.study
        if is_renamed and (other.batches.exists() or any(map(has_data, other.sessions.glob("*.jsonl")))):
            return other
    return None


def reported_verdicts(folder: Folder) -> list[Json]:
    """Its hypotheses, as its last report has them."""
    with suppress(OSError, KeyError, TypeError, ValueError):
        results = json.loads(folder.results.read_bytes())
        unfinished = "invalid" if results["status"] == "invalid" else "no verdict"
        return [each | {"verdict": each["verdict"] or unfinished} for each in results["hypotheses"]]
    return []


def _others(folder: Folder) -> Iterator[tuple[Folder, Registration]]:
    for study in sorted(studies_in(folder.store)):
        yield from (each for each in registrations_of(folder.store, study).items() if each[0] != folder)


def _previews(folder: Folder, plan: Plan, before: datetime) -> dict[str, set[int]]:
    """The plan's items that each real pilot or sweep played: this study's, and any that had one of its arms."""
    if plan.kind != "registered" or not plan.is_spoilt_by_previews(asks_greedily=True):
        return {}
    previews = {}
    for other, registration in _others(folder):
        pilot = registration.plan
        shares_an_arm = pilot.subject == plan.subject and not _arms_of(pilot).keys().isdisjoint(_arms_of(plan))
        is_related = pilot.kind != "registered" and (pilot.study == plan.study or shares_an_arm)
        if not (
            is_related and (items := _items_played_by(pilot, plan)) and _had_real_data(other, registration, before)
        ):
            continue
        if plan.is_spoilt_by_previews() or _asked_greedily(pilot, read_records(other, pilot)):
            previews[_label(folder, other)] = items
    return previews


def _asked_greedily(plan: Plan, records: Sequence[SessionRecord]) -> bool:
    """By a call's own parameters, which no plan shows."""
    return any(
        call.overrides(name)
        for record in records
        if record.assignment.arm in plan.arms
        for call in record.calls
        if call.role == "actor" and call.parameters
        for name in plan.greedy_settings(record.assignment.arm, "actor", call.parameters)
    )


def _items_played_by(other: Plan, plan: Plan) -> set[int]:
    """By their index in `plan`."""
    if other.item_hashes is None or plan.item_hashes is None:
        return set(other.played_items()) if other.items_sha256 == plan.items_sha256 else set()
    played = {other.item_hashes[index] for index in other.played_items()}
    return {index for index, each in enumerate(plan.item_hashes) if each in played}


def _is_same_question(plan: Plan, other: Plan) -> bool:
    """The same subject, inputs and mostly the same items. Within a study, an edit to the code makes no new subject."""
    own, theirs = (
        sorted(sha256 for name, sha256 in each.files.items() if plan.study != other.study or not is_code(name))
        for each in (plan, other)
    )
    if (own, plan.stages) != (theirs, other.stages) or (plan.study != other.study and plan.subject != other.subject):
        return False
    if plan.item_count is None or other.item_count is None:
        return plan.item_count == other.item_count
    shared = _items_played_by(other, plan).difference(plan.left_out)
    return 2 * len(shared) >= min(len(plan.played_items()), len(other.played_items()))


def _mattered_in(plan: Plan, records: Sequence[SessionRecord]) -> Callable[[str], bool]:
    """Whether a setting bore on these sessions. Changing one that did not makes no new arm."""
    calls = [call for record in records for call in record.calls]

    @cache
    def mattered(setting: str) -> bool:
        role, _, name = setting.partition(".")
        if any(f"{role}.model" in settings for settings in plan.arms.values()):
            is_read = any(record.has_read(setting) for record in records)
            return any(
                each.role == role and (is_read or not each.overrides(name)) and _bears_on(name, each) for each in calls
            )
        return any(record.has_read(setting) for record in records)

    return mattered


def _bears_on(field: str, call: Call) -> bool:
    if field == "max_tokens":
        return call.flaw == "cut off"
    return call.offers_tools or field not in ("tool_choice", "parallel_tool_calls")


def _repeated_arms(
    plan: Plan, hypothesis: Hypothesis, other: Plan, mattered: Callable[[str], bool], is_preview: bool
) -> list[str]:
    """The other plan's names for its arms, if that has them all and has shown how they compare on its metric."""
    compared = set(differing_settings({arm: plan.arms[arm] for arm in hypothesis.arms}))
    # A file's name does not tell arms apart. The setting that has its hash does.
    files = {
        name
        for each in plan.arms.values()
        for name, value in each.items()
        if "." not in name and show(value) in plan.contents
    }
    own, theirs = (
        _arms_of(each, lambda name: name not in files and (name in compared or mattered(name)))
        for each in (plan, other)
    )
    arms = [theirs.get(key) for key, arm in own.items() if arm in hypothesis.arms]
    # A report shows every outcome, so another metric is a new question only on new draws.
    has_shown = any(each["metric"] == hypothesis.metric for each in other.hypotheses)
    has_shown = has_shown or plan.seed == other.seed or is_preview
    return list(filter(None, arms)) if has_shown and all(arms) else []


def _arms_of(plan: Plan, counts: Callable[[str], bool] = bool) -> dict[str, str]:
    """Each arm's name by a hash of its settings. Arms that are told apart by name alone keep that in the hash."""
    held = (
        {name: plan.contents.get(show(each[name]), each[name]) for name in filter(counts, each)}
        for each in plan.arms.values()
    )
    hashes = list(map(digest, held))
    return {each + arm * (hashes.count(each) > 1): arm for each, arm in zip(hashes, plan.arms, strict=True)}


def _had_real_data(folder: Folder, registration: Registration, before: datetime) -> bool:
    journals = folder.sessions.glob("*.jsonl")
    plan, moment = registration.plan, before.timestamp()
    # A pilot of one item prints its transcripts, whether or not they end.
    kinds = ("call", "end") if plan.kind == "pilot" and len(plan.played_items()) == 1 else ("end",)
    return not plan.simulated and any(has_entry(path, kinds, moment) for path in journals)


def _try(
    folder: Folder, other: Folder, registration: Registration, hypothesis: Hypothesis, arms: list[str]
) -> EarlierTry:
    same = (
        each
        for each in reported_verdicts(other)
        if (each["metric"], set(each["samples"])) == (hypothesis.metric, set(arms))
    )
    result: Json = next(same, {"verdict": "no verdict", "p_adjusted": None})
    p = (
        ""
        if result["p_adjusted"] is None or result["verdict"] == "invalid"
        else f", adjusted p = {result['p_adjusted']:.2g}"
    )
    return EarlierTry(
        metric=hypothesis.metric,
        arms=sorted(hypothesis.arms),
        registration=_label(folder, other),
        verdict=result["verdict"] + p,
        # An amendment could add a tripwire to void an unwelcome result.
        counts=result["verdict"] != "invalid" or registration.has_seen_data,
    )


def _label(folder: Folder, other: Folder) -> str:
    return other.name if other.study == folder.study else f"{other.study} ({other.name})"
