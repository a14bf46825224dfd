"""A registration, in a store or a bundle, as a source of cases. A journal is read again only once it has changed."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock

from goalgraph._util.values import show
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.records import LAST_LOOKS
from goalgraph.store.scores import Dissent, Scoring, amended, dissent_among
from goalgraph.store.seals import journal_name, noted, read_log
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.studies.briefs import Brief, BriefReader, Place
from goalgraph.web.studies.cases import Case, Heading, Transcript, Value, Words, question_in
from goalgraph.web.studies.catalogue import StoredStudy
from goalgraph.web.studies.sessions import StoredSession, item_fields
from goalgraph.web.studies.stamps import Stamp, stamp_of

_MAX_STUDIES = _MAX_SEARCHES = 4  # that are kept


@dataclass
class _Readings:
    """What has been read under one plan. Each reading is kept with the size that its journal then had."""

    study: StoredStudy
    briefs: dict[str, Brief] = field(default_factory=dict)
    blocks: dict[str, tuple[int, dict[str, Scoring]]] = field(default_factory=dict)
    measured: dict[str, tuple[int, Json]] = field(default_factory=dict)
    searches: dict[Words, dict[str, tuple[int, bool]]] = field(default_factory=dict)

    @cached_property
    def reader(self) -> BriefReader:
        return BriefReader(self.study.folder, self.study.plan)

    @cached_property
    def places(self) -> dict[str, Place]:
        plan = self.study.plan
        every = (Place(each[0], arm, *each[1:]) for arm in (*plan.arms, *plan.stages) for each in plan.places_of(arm))
        return {each.id: each for each in sorted(every, key=lambda each: each.replicate)}

    @cached_property
    def block_names(self) -> dict[tuple[int, int | None], str]:
        """By replicate and item, the path of each block's journal from the study's folder."""
        folder, blocks = self.study.folder, {(each.replicate, each.item): each for each in self.places.values()}
        return {key: "/".join(folder.block(each.assignment).parts[-2:]) for key, each in blocks.items()}

    @cached_property
    def rows(self) -> tuple[dict[str, int], list[str]]:
        """Each session's row, and each row's name. Without items to tell apart, a row is a replicate."""
        plan, ids = self.study.plan, self.study.items.ids
        if by_item := len(items := plan.played_items()) > 1:
            names = [ids[index] if ids else str(index) for index in items]
        else:
            items, names = list(range(plan.replicates)), [str(each) for each in range(plan.replicates)]
        numbers: dict[int | None, int] = {item: number for number, item in enumerate(items)}
        rows, stages = {}, plan.stages
        for each in self.places.values():
            if each.arm in stages:
                rows[each.id] = len(names)
                names.append(f"{each.replicate} of {each.arm}")
            else:
                rows[each.id] = numbers[each.item if by_item else each.replicate]
        return rows, names


class StoredCases:
    """As its files stood when `stamp` was taken."""

    def __init__(self, readings: _Readings, stamp: Stamp) -> None:
        self.study, self.readings, self.stamp = readings.study, readings, stamp
        self._cases: dict[str, list[Case]] = {}
        self._briefs, self._comparisons = self._read_sessions(), self._read_blocks()

    @property
    def heading(self) -> Heading:
        folder, noun = self.study.folder, "item" if len(self.study.plan.played_items()) > 1 else "replicate"
        return Heading(self.study.url, f"{folder.study} · {folder.name}", noun, self.study.marks)

    @property
    def arms(self) -> Sequence[str]:
        return [*self.study.plan.arms, *self.study.plan.stages]

    @cached_property
    def compared(self) -> Sequence[str]:
        plan = self.study.plan
        return next((pair for each in plan.tests() for pair in each.pairs()), list(plan.arms)[:2])

    @cached_property
    def outcomes(self) -> Sequence[str]:
        """A tested score that an amendment changed is followed by its new value."""
        tested = [each["metric"] for each in self.study.plan.hypotheses]
        tested = [name for each in tested for name in (each, amended(each)) if name == each or name in self._own]
        return list(dict.fromkeys([*tested, *self._own, *self.study.plan.measured_outcomes()]))

    @property
    def labels(self) -> Sequence[str]:
        return self.readings.rows[1]

    def cases(self, outcome: str) -> Sequence[Case]:
        if outcome not in self._cases:
            self._cases[outcome] = list(self._made(outcome))
        return self._cases[outcome]

    def questions(self, cases: Sequence[Case]) -> list[str]:
        return [question_in(item_fields(self.study, self.readings.places[each.id].item)) for each in cases]

    def texts(self, cases: Sequence[Case]) -> Iterator[str]:
        for each in cases:
            brief = self._briefs.get(each.id)
            yield self.readings.reader.text(self.readings.places[each.id], brief.size) if brief else ""

    def containing(self, words: Words) -> Set[str]:
        readings = self.readings
        found = readings.searches.get(words, {})
        readings.searches = dict([*readings.searches.items(), (words, found)][-_MAX_SEARCHES:])
        for id, brief in self._briefs.items():
            if id not in found or found[id][0] != brief.size:
                found[id] = brief.size, readings.reader.contains(readings.places[id], brief.size, words)
        return {id for id in self._briefs if found[id][1]}

    def transcript(self, case: Case) -> Transcript:
        return self.session(case.id).transcript

    def session(self, session_id: str) -> StoredSession:
        if (place := self.readings.places.get(session_id)) is None:
            raise NotFoundError(f"The plan of '{self.study.folder.study}' assigns no session '{session_id}'.")
        return StoredSession(self.study, place.assignment, self._state(place), self._dissent)

    def _read_sessions(self) -> dict[str, Brief]:
        readings, sizes, briefs = self.readings, self.stamp.sizes, {}
        sealed = {name: mark[0] for entry in read_log(self.study.folder.seals) for name, mark in entry["files"].items()}
        for id, place in readings.places.items():
            if (size := sizes.get(name := journal_name(id))) is not None:
                brief = readings.briefs.get(id)
                if brief is None or brief.size != size:
                    brief = readings.reader.brief(place, size, is_as_sealed=sealed.get(name, size) == size)
                briefs[id] = brief
        readings.briefs = briefs
        return briefs

    def _read_blocks(self) -> dict[str, Scoring]:
        """Each session's side of any `Preference`."""
        readings, found = self.readings, {}
        for place in readings.places.values() if self.study.folder.blocks.exists() else ():
            if size := self.stamp.sizes.get(name := readings.block_names[place.replicate, place.item]):
                if name not in readings.blocks or readings.blocks[name][0] != size:
                    readings.blocks[name] = size, readings.reader.comparisons(name, size)
                if side := readings.blocks[name][1].get(place.arm):
                    found[place.id] = side
        return found

    @cached_property
    def _scorings(self) -> dict[int, Scoring]:
        """By identity, since sessions share them."""
        every = (*(each.scoring for each in self._briefs.values()), *self._comparisons.values())
        return {id(each): each for each in every if each}

    @cached_property
    def _dissent(self) -> Dissent:
        return dissent_among(self._scorings.values()) if self.study.plan.earlier_scorers else frozenset()

    @cached_property
    def _scores(self) -> dict[int, Json]:
        values = ((key, each.values(self._dissent)) for key, each in self._scorings.items())
        return {key: {name: each.value for name, each in own.items()} for key, own in values}

    @cached_property
    def _own(self) -> list[str]:
        """The names of its scores, and then of its subject's outcomes, of which texts come last."""
        scores: Json = {}
        outcomes: Json = {}
        for own in self._scores.values():
            scores |= own
        for each in self._briefs.values():
            outcomes |= each.outcomes
        return [*scores, *sorted(outcomes, key=lambda name: isinstance(outcomes[name], str))]

    @cached_property
    def _last_looks(self) -> Json:
        return (self.study.plan.looks and noted(self.study.folder, LAST_LOOKS)) or {}

    def _state(self, place: Place) -> str:
        if brief := self._briefs.get(place.id):
            return brief.state
        return "spared" if place.look > self._last_looks.get(place.arm, place.look) else "waiting"

    def _made(self, outcome: str) -> Iterator[Case]:
        rows, value_of = self.readings.rows[0], self._given if outcome in self._own else self._measured
        for id, place in self.readings.places.items():
            brief, state = self._briefs.get(id), self._state(place)
            value = value_of(place, brief, outcome) if brief and state == "finished" else None
            yield Case(id, place.arm, rows[id], place.replicate, state, value, brief.flaws if brief else ())

    def _given(self, place: Place, brief: Brief, outcome: str) -> Value:
        for scoring in (brief.scoring, self._comparisons.get(place.id)):
            if scoring and outcome in (scores := self._scores[id(scoring)]):
                value: Value = scores[outcome]
                return show(value) if isinstance(scores[outcome], list | dict) else value
        return brief.outcomes.get(outcome)

    def _measured(self, place: Place, brief: Brief, outcome: str) -> Value:
        kept = self.readings.measured
        if place.id not in kept or kept[place.id][0] != brief.size:
            kept[place.id] = brief.size, self.readings.reader.measured(place, brief.size)
        return kept[place.id][1].get(outcome)


class Shelf:
    """Keeps what has been read of the last few studies."""

    def __init__(self) -> None:
        self._kept: dict[Folder, StoredCases] = {}
        self._locks: dict[Folder, Lock] = {}

    def of(self, study: StoredStudy) -> StoredCases:
        folder = study.folder
        with self._locks.setdefault(folder, Lock()):
            stamp, kept = stamp_of(folder), self._kept.get(folder)
            if kept is None or kept.stamp.hash != stamp.hash:
                kept = StoredCases(
                    kept.readings if kept and _only_grew(kept, study, stamp) else _Readings(study), stamp
                )
            others = [each for each in self._kept.items() if each[0] != folder]
            self._kept = dict([*others, (folder, kept)][-_MAX_STUDIES:])
            return kept


def _only_grew(kept: StoredCases, study: StoredStudy, stamp: Stamp) -> bool:
    """Whether sizes can tell what has changed. They cannot of a new plan, or a file put back as long as it was."""
    before, now = ((each.registration.fingerprint, each.registration.frozen_at) for each in (kept.study, study))
    has_its_items = bool(kept.study.items.values) or not study.plan.item_count
    return before == now and has_its_items and kept.stamp.sizes != stamp.sizes
