"""Has a judge compare two arms' answers to one item, for a `Preference`. Its calls go in the journal of their block."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from filelock import FileLock

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed
from goalgraph.plan.plan import Plan
from goalgraph.runner.scoring import Blind, Scoring
from goalgraph.runtime.branch import Live
from goalgraph.runtime.journal import JournalWriter, read_journal, split_at_end
from goalgraph.runtime.play import Ending
from goalgraph.runtime.session import SessionSpec
from goalgraph.scorers.judge import compare, text_under_review
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.scores import read_scoring

Pair = tuple[str, str]


def compare_answers(plan: Plan, folder: Folder, spec: SessionSpec, live: Live) -> Generator[Ending, None, None]:
    """Whichever session of a pair ends last finds the other ended. If both do, the second finds the work done."""
    for name, pair, texts in _comparisons(plan, folder, spec):
        path = folder.block(spec.assignment)
        path.parent.mkdir(exist_ok=True)
        with FileLock(folder.workers / f"{path.stem}.lock"):
            entries = read_journal(path)
            scoring = _scoring(plan, spec, pair, entries)
            if read_scoring(scoring.entries, plan, [name])[0].due:
                with closing(JournalWriter(path, entries)) as journal:
                    journal.start()
                    own = replace(live, journal=journal.tagged(arms=list(pair)))
                    yield scoring.attempt(name, partial(_verdict, plan, name, texts), own, is_trusted=True)


def replay_comparisons(plan: Plan, folder: Folder, spec: SessionSpec) -> Iterator[Ending]:
    for name, pair, texts in _comparisons(plan, folder, spec):
        if pair[0] == spec.assignment.arm:
            scoring = _scoring(plan, spec, pair, read_journal(folder.block(spec.assignment)))
            yield from scoring.replay_failures({name: partial(_verdict, plan, name, texts)})


def _comparisons(plan: Plan, folder: Folder, spec: SessionSpec) -> Iterator[tuple[str, Pair, list[str | None]]]:
    own = spec.assignment
    for name, pair in plan.comparisons_of(own.arm):
        journals = (folder.journal(plan.in_arm(own, arm).session_id) for arm in pair)
        ends = [each for path in journals for each in split_at_end(read_journal(path))[0][-1:] if each["kind"] == "end"]
        if len(ends) == 2:
            yield name, pair, [text_under_review(each["outcomes"], str(plan.scorers[name].of)) for each in ends]


def _scoring(plan: Plan, spec: SessionSpec, pair: Pair, entries: list[Json]) -> Scoring:
    assignment = replace(spec.assignment, seed=derive_seed(spec.assignment.block_seed, *pair))
    own = [each for each in entries if each.get("arms") == list(pair)]
    return Scoring(plan, replace(spec, assignment=assignment), [], own)


def _verdict(plan: Plan, name: str, texts: list[str | None], session: Blind) -> Json:
    """The first arm's answer wins or loses only if it does in both orders."""
    terms, (first, second) = plan.scorers[name].judge or {}, texts
    if first is None or second is None:
        return {"values": {name: None}, "reasons": {name: "One of the two has no answer."}}
    scores = compare(session, terms["role"], terms["rubric"], (first, second))
    if scores[0].value is None:
        return {"values": {name: None}, "reasons": {name: scores[0].reason}, "flaws": {name: session.last_flaw()}}
    orders = [each.value for each in scores]
    return {
        "values": {name: orders[0] if orders[0] == orders[1] else 0.5},
        "reasons": {name: redact("\n".join(each.reason for each in scores))},
        "orders": orders,
        "lengths": [len(first), len(second)],
    }
