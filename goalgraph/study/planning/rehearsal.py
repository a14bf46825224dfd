"""Plays one block with a scripted model, in a store that is thrown away."""

import io
import json
from contextlib import closing, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from goalgraph.session import Json
from goalgraph.study.config.settings import models_of
from goalgraph.study.experiment import Experiment
from goalgraph.study.running.backends import Threads
from goalgraph.study.running.runner import play_sessions
from goalgraph.study.running.worker import Worker, open_models
from goalgraph.study.storage.journal import read_journal
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.store import Folder

_STAND_IN: Json = {"model": "scripted/random", "api_base": None, "api_key_env": None, "fallbacks": []}
_MOST_LINKS = 2  # enough of a chain for one session to inherit from another


@dataclass(frozen=True)
class Rehearsal:
    """`calls` holds each session's journalled calls. `failure` is what stopped the block, if anything."""

    records: list[SessionRecord]
    calls: dict[str, list[Json]]
    failure: str | None


def rehearse(experiment: Experiment) -> Rehearsal:
    plan = experiment.plan
    items = plan.item_count and min(plan.item_count, _MOST_LINKS if plan.chain else 1)
    # Without hypotheses and tripwires nothing stops the block, so their faults can be told from the subject's.
    block = plan.model_copy(
        update={"kind": "pilot", "replicates": 1, "item_count": items, "hypotheses": [], "tripwires": []}
    )
    settings = {
        owner: own | {role: own[role] | _STAND_IN for role in models_of(own)}
        for owner, own in experiment.settings.items()
    }
    # The largest items, so that the ceiling on spending is taken from the longest prompts.
    largest = experiment.items and sorted(experiment.items, key=lambda item: -len(json.dumps(item)))
    scripted = replace(experiment, plan=block, settings=settings, items=largest)
    with TemporaryDirectory() as store, closing(scripted.runner.new_gateway()) as gateway:
        folder = Folder(Path(store), "rehearsal", "block")
        folder.sessions.mkdir(parents=True)
        open_models(scripted, gateway, lambda note: None)
        with redirect_stderr(io.StringIO()):
            failure = play_sessions(
                block, folder, read_records(folder, block), Threads(Worker(scripted, folder, gateway))
            )
        records = read_records(folder, block)
        ids = [record.assignment.session_id for record in records]
        calls = {
            each: [entry for entry in read_journal(folder.journal(each)) if entry["kind"] == "call"] for each in ids
        }
    return Rehearsal(records, calls, failure)
