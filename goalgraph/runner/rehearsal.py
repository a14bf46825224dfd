"""Plays one block with a scripted model, in a store that is thrown away."""

import io
import json
import re
from contextlib import closing, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from goalgraph.models.settings import models_of
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.results.copies import copy_keys
from goalgraph.runner.backends import Threads
from goalgraph.runner.scheduler import play_sessions
from goalgraph.runner.worker import Worker, open_models
from goalgraph.runtime.guards import Quarantine
from goalgraph.runtime.journal import read_journal
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord, read_records, summarise

_GREEDY_PARAMETER = re.compile(rb"(?<![.\w])(temperature|top_k)\b")
_MAX_REPLICATES = 50
_MAX_LINKS = 2  # enough of a chain for one session to inherit from another


@dataclass(frozen=True)
class Rehearsal:
    """
    Attributes:
        calls: Each session's journalled calls.
        failure: What stopped the block, if anything.
        refused: What the subject tried that could have reached a model of its own, if anything.
    """

    records: list[SessionRecord]
    calls: dict[str, list[Json]]
    failure: str | None
    refused: str | None


def rehearse(prepared: PreparedStudy, replicates: int = 1, *, seeks_copies: bool = False) -> Rehearsal:
    plan = prepared.plan
    items = plan.item_count and min(plan.item_count, _MAX_LINKS if plan.chain else 1)
    # Without hypotheses and tripwires nothing stops the block, so their faults can be told from the subject's.
    untested: Json = {"kind": "pilot", "hypotheses": [], "tripwires": [], "left_out": [], "item_hashes": None}
    untested["looks"] = None
    block = plan.model_copy(update=untested | {"replicates": replicates, "item_count": items})
    settings = {
        owner: own | {role: own[role] | _stand_in(plan, owner, role, seeks_copies) for role in models_of(own)}
        for owner, own in prepared.settings.items()
    }
    # The largest items, so that the ceiling on spending is taken from the longest prompts.
    largest = prepared.items and sorted(prepared.items, key=lambda item: -len(json.dumps(item)))
    # One at a time, since the quarantine is lifted for the whole process while we work.
    runner = prepared.runner.model_copy(update={"concurrency": 1})
    scripted = replace(prepared, plan=block, settings=settings, items=largest, runner=runner)
    quarantine = Quarantine(runs_steps=not seeks_copies)
    with TemporaryDirectory() as store, closing(runner.new_gateway()) as gateway:
        folder = Folder(Path(store), "rehearsal", "block")
        folder.sessions.mkdir(parents=True)
        open_models(scripted, gateway, lambda note: None)
        backend = Threads(Worker(scripted, folder, gateway, quarantine=quarantine))
        with redirect_stderr(io.StringIO()):
            failure = play_sessions(block, folder, read_records(folder, block), backend, lambda ended: None)
        records = [
            summarise(each, read_journal(folder.journal(each.session_id)), block) for each in block.assignments()
        ]
        calls = {each.session_id: _calls_of(folder, each) for each in block.assignments()}
    failure = failure or next((record.losses[-1] for record in records if record.lost), None)
    return Rehearsal(records, calls, failure, quarantine.refused)


def _calls_of(folder: Folder, assignment: Assignment) -> list[Json]:
    """With those of its block in which it is the first arm."""
    of_block = (each for each in read_journal(folder.block(assignment)) if each.get("arms", [""])[0] == assignment.arm)
    return [
        each for each in (*read_journal(folder.journal(assignment.session_id)), *of_block) if each["kind"] == "call"
    ]


def copies_fault(prepared: PreparedStudy) -> str | None:
    """Why the replicates would all be copies of one, if the settings and a rehearsal of them show that."""
    plan = prepared.plan
    if plan.replicates == 1 or plan.unit == "item":
        return None
    tested = [arm for arm in plan.arms if any(arm in each.arms for each in plan.tests())]
    greedy = tested if _may_ask_greedily(prepared) else [arm for arm in tested if plan.is_greedy(arm, "actor")]
    if not greedy:
        return None
    for count in dict.fromkeys([2, min(plan.replicates, _MAX_REPLICATES)]):
        records = rehearse(prepared, count, seeks_copies=True).records
        keys = copy_keys(plan, records)
        by_arm = {arm: {keys.get(each.assignment) for each in records if each.assignment.arm == arm} for arm in greedy}
        greedy = [arm for arm, own in by_arm.items() if len(own) == 1 and None not in own]
        if not greedy:
            return None
    calls = next(each.calls for each in records if each.assignment.arm == greedy[0])
    call = min(calls, key=lambda each: (each.role == "judge", each.role != "actor"))
    name, value = next(iter(plan.greedy_settings(greedy[0], call.role, call.parameters).items()))
    cause = f"ask({name}={value})" if call.overrides(name) else f"{call.role}.{name}={value}"
    return (
        f"in {', '.join(greedy)}, the {plan.replicates:,} replicates would be copies of one: each sends the same "
        f"requests, and {cause} fixes the replies. Let the model sample, or give the study items and one replicate."
    )


def _may_ask_greedily(prepared: PreparedStudy) -> bool:
    """Spares other studies a rehearsal at each start. Copies that this misses still count once in the analysis."""
    home = prepared.source and prepared.source.parent
    paths = [home / name for name in prepared.plan.files if name.endswith(".py")] if home else []
    texts = [path.read_bytes() for path in paths if path.is_file()]
    return any(
        map(_GREEDY_PARAMETER.search, texts + [each.encode(errors="replace") for each in prepared.code.values()])
    )


def _stand_in(plan: Plan, owner: str, role: str, seeks_copies: bool) -> Json:
    """Sessions in which any role but the judge samples are no copies, whatever its stand-in says."""
    is_fixed = owner in plan.arms and (plan.is_greedy(owner, role) or (seeks_copies and role != "judge"))
    script = "constant" if is_fixed else "random"
    return {"model": f"scripted/{script}", "api_base": None, "api_key_env": None, "fallbacks": []}
