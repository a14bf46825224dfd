"""`goalgraph label`: draws sessions to check a judge by, and takes in the labels that they were given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, inf
from pathlib import Path

from goalgraph._util.hashes import digest
from goalgraph.errors import BadInputError, hint
from goalgraph.plan.plan import FrozenScorer, Plan
from goalgraph.results.analysis import analyse_records
from goalgraph.results.label_sheet import Sheet, as_written, code_for, label_of
from goalgraph.store.folder import Folder
from goalgraph.store.labels import Sample, add_to_sample, read_samples
from goalgraph.store.records import SessionRecord, read_records
from goalgraph.store.registration import Registration, read_history
from goalgraph.store.scores import standing_scorers
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.label_power import FEWEST_AN_ARM, USUAL_LABELS, LabelPlan, plan_labels
from goalgraph_analysis.report.wording import counted

_NEEDS_REASON = (
    "The corrected result could be seen by then, so verdicts become exploratory. To go on, add --reason '...'."
)


@dataclass(frozen=True)
class Labelling:
    """What one command did. `blank` of the sample's `size` rows still lack a label."""

    read: int
    drawn: int
    size: int
    blank: int
    is_written: bool
    has_drafts: bool  # among those that it read


def label_sessions(folder: Folder, path: Path, scorer: str | None, size: int | None, reason: str | None) -> Labelling:
    """Read the file if it is there, and what was labelled in the browser. Then draw what is not yet drawn.

    The file is written if it lacks a row or a label.
    """
    history = read_history(folder)
    plan = history[-1].plan
    records, samples = read_records(folder, plan), read_samples(folder)
    judges = _judges(plan, records)
    if path.suffix.lower() == ".xlsx" and (not path.exists() or scorer or size):
        raise BadInputError(
            "A sample is written as CSV, so name a .csv file. Saved as xlsx, it can still be read back."
        )
    if path.exists() and not samples:
        raise BadInputError(
            f"{path} exists, and no sample of this run has been drawn. Move it, or name another with --file."
        )
    given = Sheet(folder, plan, records, samples).read(path) if path.exists() else {}
    read = _save(folder, samples, _with_drafts(samples, given, path), reason)
    has_drafts = any(each.drafts for each in samples.values())
    wanted = _wanted(history, judges, scorer) if scorer or size or not samples else []
    drawn = _draw_for({name: judges[name] for name in wanted}, folder, history, records, size, reason)
    samples = read_samples(folder)
    lacks_labels = any(each.labels.keys() - given.get(name, {}).keys() for name, each in samples.items())
    if is_written := bool(drawn) or not path.exists() or (lacks_labels and path.suffix.lower() != ".xlsx"):
        Sheet(folder, plan, records, samples).write(path)
    total = sum(len(each.sessions) for each in samples.values())
    blank = total - sum(len(each.labels) for each in samples.values())
    return Labelling(read, drawn, total, blank, is_written, has_drafts)


def draw_missing(folder: Folder) -> int:
    """Draw as `label_sessions` does by default, for each judge that has no sample yet. Returns how many sessions."""
    history, samples = read_history(folder), read_samples(folder)
    records = read_records(folder, history[-1].plan)
    judges = _judges(history[-1].plan, records)
    missing = {name: judges[name] for name in _wanted(history, judges, None) if name not in samples}
    return _draw_for(missing, folder, history, records, None, None)


def save_label(folder: Folder, code: str, typed: str, reason: str | None) -> None:
    """As a draft, unless it changes one that has been read."""
    samples = read_samples(folder)
    if (name := next((name for name, each in samples.items() if code in each.sessions), None)) is None:
        raise BadInputError(f"{code!r:.40} is no code of this run's sample.")
    sample, session_id = samples[name], samples[name].sessions[code]
    try:
        value = label_of(typed, code, sample.terms)
    except ValueError as error:
        raise BadInputError(f"That is no label: {error}") from None
    if sample.made.get(session_id) == value:
        return
    if session_id not in sample.labels:
        add_to_sample(folder, name, None, drafts={session_id: value})
    elif reason:
        add_to_sample(folder, name, reason, labels={session_id: value})
    else:
        raise BadInputError("The report has used this label, so changing it takes a reason.")


def read_drafts(folder: Folder) -> None:
    """From now on the results use them."""
    samples = read_samples(folder)
    _save(folder, samples, {name: each.drafts for name, each in samples.items()}, None)


def label_plans(plan: Plan) -> dict[Hypothesis, LabelPlan]:
    """For each hypothesis that rests on a judge."""
    design, sessions = plan.design(), plan.replicates * (len(plan.played_items()) or 1)
    judged = (each for each in design.hypotheses if each.metric in design.judged)
    return {each: plan_labels(design, each, sessions, plan.units_per_arm(), plan.cluster_sizes()) for each in judged}


def _judges(plan: Plan, records: Sequence[SessionRecord]) -> dict[str, FrozenScorer]:
    standing = standing_scorers(plan, (each for record in records for each in record.scorings))
    if not (judges := {name: each for name, each in standing.items() if each.judge}):
        raise BadInputError(
            f"'{plan.study}' has no Judge and no Preference, and only those can be labelled: of a scorer of your own, "
            "GoalGraph knows neither the question nor the text."
        )
    if due := sum(record.is_due(plan) for record in records):
        raise BadInputError(
            f"The sample is drawn from all sessions, and {due:,} are still to play or score. Run it first."
        )
    return judges


def _wanted(history: Sequence[Registration], judges: dict[str, FrozenScorer], scorer: str | None) -> list[str]:
    """By default, those that a hypothesis rests on, or else all."""
    if scorer is not None and scorer not in judges:
        raise BadInputError(f"There is no judge '{scorer}'. {hint(scorer, judges)}")
    tested = {each["metric"] for registration in history for each in registration.plan.hypotheses}
    return [scorer] if scorer else [name for name in judges if name in tested] or list(judges)


def _with_drafts(
    samples: dict[str, Sample], given: dict[str, dict[str, float]], path: Path
) -> dict[str, dict[str, float]]:
    for name, sample in samples.items():
        for code, session_id in sample.sessions.items():
            both = [each[session_id] for each in (given.get(name, {}), sample.drafts) if session_id in each]
            if len(set(both)) > 1:
                written, pressed = (as_written(each, code, sample.terms) for each in both)
                raise BadInputError(
                    f"{code} is labelled {written} in {path}, and {pressed} in the browser. Nothing was saved. "
                    "Clear that cell, or change either."
                )
    return {name: sample.drafts | given.get(name, {}) for name, sample in samples.items()}


def _save(folder: Folder, samples: dict[str, Sample], given: dict[str, dict[str, float]], reason: str | None) -> int:
    new = {
        name: {k: v for k, v in labels.items() if samples[name].labels.get(k) != v} for name, labels in given.items()
    }
    changed = {
        name: [k for k, v in samples[name].sessions.items() if v in new[name] and v in samples[name].labels]
        for name in new
    }
    if (codes := [code for each in changed.values() for code in each]) and not reason:
        raise BadInputError(
            f"{counted(len(codes), 'label')} changed since the file was read, such as that of {codes[0]}. "
            f"Nothing was saved. {_NEEDS_REASON}"
        )
    for name in filter(new.get, new):
        add_to_sample(folder, name, reason if changed[name] else None, labels=new[name])
    return sum(map(len, new.values()))


def _draw_for(
    judges: dict[str, FrozenScorer],
    folder: Folder,
    history: Sequence[Registration],
    records: Sequence[SessionRecord],
    size: int | None,
    reason: str | None,
) -> int:
    samples, drawn = read_samples(folder), 0
    results = analyse_records(folder, history, records, ()).hypotheses if history[-1].plan.looks and judges else []
    for name, judge in judges.items():
        sample = samples.get(name) or Sample((judge.judge or {}) | ({"pairs": judge.pairs} if judge.pairs else {}))
        # Only the sessions of a hypothesis's own look can correct it.
        look = min((each.look.number for each in results if each.look and each.hypothesis.metric == name), default=inf)
        seen = [each for each in records if each.look <= look]
        new = _draw(history, name, judge, seen, size or len(sample.sessions), set(sample.sessions.values()))
        if new and sample.labels and not reason:
            raise BadInputError(f"Labels of '{name}' have been read, and this enlarges their sample. {_NEEDS_REASON}")
        if new:
            codes = {code_for(name, each): each.assignment.session_id for each in new}
            add_to_sample(folder, name, reason if sample.labels else None, terms=sample.terms, drawn=codes)
        drawn += len(new)
    return drawn


def _draw(
    history: Sequence[Registration],
    name: str,
    judge: FrozenScorer,
    records: Sequence[SessionRecord],
    size: int,
    drawn: set[str],
) -> list[SessionRecord]:
    """As many from each arm, in a seeded order, so that a larger sample holds the smaller."""
    plan = history[-1].plan
    arms = [first for first, _ in judge.pairs] or list(_arms_tested(history, name)) or list(plan.arms)
    needed = [each.needed or 0 for tested, each in label_plans(plan).items() if tested.metric == name and tested.expect]
    size = size or max(USUAL_LABELS, *needed, FEWEST_AN_ARM * len(arms))
    if size < FEWEST_AN_ARM * len(arms):
        raise BadInputError(f"Draw {FEWEST_AN_ARM * len(arms)} or more, which is {FEWEST_AN_ARM} for each arm.")
    new = []
    for arm in arms:
        rated = [each for each in records if each.assignment.arm == arm and each.results().get(name) is not None]
        rated.sort(key=lambda each: digest([plan.seed, "labels", name, each.assignment.session_id]))
        new += [each for each in rated[: ceil(size / len(arms))] if each.assignment.session_id not in drawn]
    if not new and not drawn:
        raise BadInputError(f"The judge '{name}' has rated no session, so there is nothing to check.")
    return new


def _arms_tested(history: Sequence[Registration], name: str) -> Iterator[str]:
    plans: list[Plan] = [each.plan for each in history]
    tested = {arm for plan in plans for each in plan.tests() if each.metric == name for arm in each.arms}
    return (arm for arm in plans[-1].arms if arm in tested)
