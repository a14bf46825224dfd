"""What the grid needs of each journal. Of a finished session, only the lines from its end onwards are parsed."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from goalgraph.errors import RunError
from goalgraph.plan.plan import MEASURED_OUTCOMES, Plan
from goalgraph.runtime.journal import parse_lines, reply_from_json
from goalgraph.runtime.session import Assignment
from goalgraph.runtime.usage import LEFT_TO_THE_SUBJECT
from goalgraph.session import Json
from goalgraph.store.calls import flaw_of
from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord, summarise
from goalgraph.store.scores import Scoring, read_comparisons, read_scoring
from goalgraph.web.studies.cases import Words

_END, _CALL, _SCORE = b'\n{"kind":"end",', b'{"kind":"call",', b'{"kind":"score",'
_ODD_ENDING = re.compile(rb'"finish_reason":(?! ?"(?:stop|tool_calls)")')
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_PLAIN = re.compile(r"[ !#-\[\]-~]+")
_WHAT_WAS_GIVEN = itemgetter("scorer", "edition", "values")
_LONGEST_KEPT = 200  # characters of an outcome
# The fields of an entry that hold what was said or found, and those within them that are only plumbing.
_SAID = ("outcomes", "reasons", "reason", "error", "result", "argv", "stdout", "stderr")
_PLUMBING = frozenset({"role", "type", "id", "tool_call_id", "image_url", "file", "input_audio", "signature"})


class Place(NamedTuple):
    """Where a session is in its plan."""

    id: str
    arm: str
    look: int
    replicate: int
    item: int | None

    @property
    def assignment(self) -> Assignment:
        """Without its seeds, which reading has no use for."""
        return Assignment(self.id, self.arm, self.replicate, self.item, 0, 0)


class Brief(NamedTuple):
    """`size` is that of the journal that it was read from."""

    size: int
    state: str
    outcomes: Json
    scoring: Scoring | None = None
    flaws: tuple[str, ...] = ()


class BriefReader:
    """Most sessions have the same scores as some other, so what each set of scores comes to is worked out once."""

    def __init__(self, folder: Folder, plan: Plan) -> None:
        self._folder, self._plan, self._sessions = folder, plan, str(folder.sessions)
        self._scorers = {arm: plan.scorers_of(arm) for arm in (*plan.arms, *plan.stages)}
        self._scorings: dict[tuple[str, str], Scoring] = {}
        self._sides: dict[str, dict[str, Scoring]] = {}
        self._taken = MEASURED_OUTCOMES.keys() - LEFT_TO_THE_SUBJECT - plan.columns_read()
        self._decode = json.JSONDecoder().raw_decode

    def brief(self, place: Place, size: int, *, is_as_sealed: bool) -> Brief:
        """One that has changed since it was sealed is read whole, in case it is damaged."""
        with suppress(OSError, RunError, *_MALFORMED):
            data = self._read(place, size)
            if is_as_sealed and (quick := self._from_its_end(place, data)):
                return Brief(size, "finished", self._own(quick[0]), quick[1], _flaws(data))
            record = self._summarised(place, data)
            if not record.damaged_line:
                return Brief(size, _state(record), self._own(record.outcomes or {}), record.scoring, _flaws(data))
        return Brief(size, "damaged", {})

    def comparisons(self, block: str, size: int) -> dict[str, Scoring]:
        """Each arm's side of the scores in a block's journal, which goes by its path from the study's folder."""
        with suppress(OSError, *_MALFORMED):
            lines = _start_of(f"{self._folder.path}/{block}", size).split(b"\n")[:-1]
            scores = [self._decode(each.decode())[0] for each in lines if each.startswith(_SCORE)]
            key = repr([(*_WHAT_WAS_GIVEN(each), each["arms"]) for each in scores])
            if key not in self._sides:
                arms = {arm for each in scores for arm in each["arms"]}
                self._sides[key] = {arm: read_comparisons(scores, self._plan, arm, arms) for arm in arms}
            return self._sides[key]
        return {}

    def measured(self, place: Place, size: int) -> Json:
        """Its tokens, cost and the like, for which every line is read."""
        with suppress(OSError, RunError, *_MALFORMED):
            record = self._summarised(place, self._read(place, size))
            record.roles = self._plan.roles_of(place.arm)
            return record.measured()
        return {}

    def text(self, place: Place, size: int) -> str:
        with suppress(OSError):
            return "\n".join(map(self._said_in, self._read(place, size).split(b"\n")[:-1]))
        return ""

    def contains(self, place: Place, size: int, words: Words) -> bool:
        """A line is parsed only if its bytes may hold a word that has yet to be found."""
        try:
            data = self._read(place, size)
        except OSError:
            return False
        wanted, lower = dict(_as_stored(words)), data.lower()
        if not all(each in lower for each in wanted.values()):
            return False
        for line, lowered in zip(data.split(b"\n")[:-1], lower.split(b"\n"), strict=False):
            if any(each in lowered for each in wanted.values()):
                said = self._said_in(line).lower()
                if not (wanted := {word: each for word, each in wanted.items() if word not in said}):
                    return True
        return False

    def _said_in(self, line: bytes) -> str:
        """As it is stored, a journal has each message once."""
        try:
            return "\n".join(strings_in(_said(self._decode(line.decode())[0])))
        except _MALFORMED:
            return ""

    def _read(self, place: Place, size: int) -> bytes:
        return _start_of(f"{self._sessions}/{place.id}.jsonl", size)

    def _own(self, outcomes: Json) -> Json:
        """Named as in an export, where a measured outcome has the same name."""
        if not self._taken.isdisjoint(outcomes):
            outcomes = {f"own.{name}" if name in self._taken else name: value for name, value in outcomes.items()}
        return _kept(outcomes)

    def _summarised(self, place: Place, data: bytes) -> SessionRecord:
        return summarise(place.assignment, parse_lines(data, self._folder.journal(place.id)), self._plan)

    def _from_its_end(self, place: Place, data: bytes) -> tuple[Json, Scoring | None] | None:
        """Its outcomes and scores, if it has finished."""
        if (at := data.find(_END)) < 0:
            return None
        try:
            lines = [each for each in data[at + 1 :].split(b"\n")[:-1] if not each.startswith(_CALL)]
            end, *rest = self._decode(f"[{b','.join(lines).decode()}]")[0]
            if not (names := self._scorers[place.arm]):
                return end["outcomes"], None
            scores = [each for each in rest if each["kind"] == "score"]
            key = place.arm, repr([(*_WHAT_WAS_GIVEN(each), each.get("flaws")) for each in scores])
            if (scoring := self._scorings.get(key)) is None:
                scoring = self._scorings[key] = read_scoring(scores, self._plan, names)[0]
            return (end["outcomes"], scoring) if scoring.is_settled else None
        except _MALFORMED:
            return None


def _start_of(path: str, size: int) -> bytes:
    """Paths and file objects would take as long as all the rest."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, size)
    finally:
        os.close(descriptor)


def _state(record: SessionRecord) -> str:
    return "finished" if record.finished else "crashed" if record.crash else "lost" if record.lost else "begun"


def _kept(outcomes: Json) -> Json:
    """A long text is kept as its start, and a hash by which it still differs from others."""
    for name, value in outcomes.items():
        if type(value) in (list, dict):
            value = outcomes[name] = json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and len(value) > _LONGEST_KEPT:
            outcomes[name] = f"{value[:_LONGEST_KEPT]}… {hash(value):x}"
    return outcomes


def _flaws(data: bytes) -> tuple[str, ...]:
    """Of the replies that did not end in the usual way."""
    flaws: tuple[str, ...] = ()
    for found in _ODD_ENDING.finditer(data):
        with suppress(*_MALFORMED):
            call = json.loads(data[data.rfind(b"\n", 0, found.start()) + 1 : data.index(b"\n", found.end())])
            flaw = flaw_of(reply_from_json(call["reply"]), True, call["asked"].get("parameters"))
            flaws += (flaw,) if flaw and flaw not in flaws else ()
    return flaws


@lru_cache(maxsize=1)
def _as_stored(words: Words) -> tuple[tuple[str, bytes], ...]:
    """Each with its longest part that JSON writes as it is."""
    return tuple((word, max(_PLAIN.findall(word), key=len, default="").encode()) for word in words)


def _said(entry: Json) -> list[object]:
    """A judge's prompt is left out, since every session has its rubric."""
    if entry["kind"] == "call" and "scorer" not in entry:
        reply, new = entry["reply"], [each for each in entry["asked"]["messages"] if type(each) is dict]
        return [new, reply["reasoning"], reply["text"], reply.get("refusal"), reply["tool_calls"]]
    if entry["kind"] == "row":
        return [each for name, each in entry["row"].items() if type(each) is str and name != "answered_by"]
    return [entry[name] for name in _SAID if name in entry]


def strings_in(value: object) -> Iterator[str]:
    """Every text and number within it, in order."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if type(each) is str:
            yield each
        elif type(each) is list:
            waiting += reversed(each)
        elif type(each) is dict:
            waiting += [own for name, own in reversed(each.items()) if name not in _PLUMBING]
        elif type(each) in (int, float):
            yield str(each)
