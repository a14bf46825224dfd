"""The forms of the three replies that the fact graph asks for, and how each is checked."""

import re
from collections.abc import Sequence
from itertools import islice

from goalgraph.agent.memory.facts.store import FactStore, Triplet
from goalgraph.agent.memory.text import number_in, object_of, one_line, phrase, whole_number
from goalgraph.session import Json

MAX_ENTITIES = 5
_MAX_FACTS = 16
_MAX_PART_CHARS = 80
MAX_REPLACEABLE = 12
_NOT_THINGS = frozenset({"is", "is in", "is on", "is not", "was", "has", "the"})
_COMPASS = re.compile(r"\b(north|south|east|west)\b", re.IGNORECASE)


def as_list(written: object) -> list[object] | None:
    return written if isinstance(written, list) else None


def facts_form() -> Json:
    triplet = {"type": "array", "items": phrase(_MAX_PART_CHARS), "minItems": 3, "maxItems": 3}
    return {"type": "array", "items": triplet, "maxItems": _MAX_FACTS}


def read_facts(written: Sequence[object]) -> tuple[list[Triplet], int]:
    """The distinct facts, and how many entries were rejected as malformed or as too many."""
    triplets = [triplet for triplet in map(_triplet, written[: 4 * _MAX_FACTS]) if triplet]
    distinct: dict[tuple[str, str, str], Triplet] = {}
    for triplet in triplets:
        distinct.setdefault(triplet.key, triplet)
    return list(distinct.values()), len(written) - len(triplets)


def _triplet(entry: object) -> Triplet | None:
    if isinstance(entry, dict):
        entry = [entry.get(name) for name in ("subject", "relation", "object")]
    if not isinstance(entry, list) or len(entry) != 3 or not all(isinstance(each, str | int | float) for each in entry):
        return None
    triplet = Triplet(*(one_line(str(each)) for each in entry))
    subject, object_ = triplet.entities
    # A small model writes "Hall is in Hall", and puts its verb in the object's place.
    return triplet if all(triplet.parts) and subject != object_ and _NOT_THINGS.isdisjoint(triplet.entities) else None


def replaceable(store: FactStore, new: Sequence[Triplet], stated: Sequence[Triplet]) -> list[Triplet]:
    """The old facts that a `new` one might replace: first those with its subject, then the latest.

    Rooms do not move, so no fact with a compass word is among them. Nor is one that has just been `stated` again.
    """
    subjects, restated = {each.key[0] for each in new}, {each.key for each in stated}
    touched = {number for each in new for entity in each.entities for number in store.about(entity)}

    def priority(number: int) -> tuple[bool, int, int]:
        fact = store.facts[number]
        return fact.triplet.key[0] in subjects, fact.steps[-1], number

    facts = (store.facts[number].triplet for number in sorted(touched, key=priority, reverse=True))
    open_to_change = (each for each in facts if each.key not in restated and not _COMPASS.search(each.text))
    related = (old for old in open_to_change if any(_may_replace(old, each) for each in new))
    return list(islice(related, MAX_REPLACEABLE))


def replacements_form(old: int, new: int) -> Json:
    pair = object_of({"old": whole_number(_one_to(old)), "new": whole_number(_one_to(new))})
    return {"type": "array", "items": pair, "maxItems": old}


def read_replacements(
    written: Sequence[object], old: Sequence[Triplet], new: Sequence[Triplet]
) -> tuple[dict[Triplet, Triplet], int]:
    """What replaces each old fact, and how many pairs were refused."""
    accepted, refused = {}, 0
    for pair in written:
        fields = pair if isinstance(pair, dict) else {}
        was, now = number_in(fields.get("old"), _one_to(len(old))), number_in(fields.get("new"), _one_to(len(new)))
        if was and now and _may_replace(old[was - 1], new[now - 1]):
            accepted[old[was - 1]] = new[now - 1]
        else:
            refused += 1
    return accepted, refused


def _may_replace(old: Triplet, new: Triplet) -> bool:
    """Sharing an object is not enough: "key is in inventory" says nothing against "rope is in inventory"."""
    return old.entities[0] in new.entities or new.entities[0] in old.entities


def entities_form(depth: int) -> Json:
    entity = object_of({"name": phrase(_MAX_PART_CHARS), "depth": whole_number(_one_to(depth))})
    return {"type": "array", "items": entity, "minItems": 1, "maxItems": MAX_ENTITIES}


def read_entities(written: Sequence[object], deepest: int) -> dict[str, int]:
    """Each name, and how deep to search from it. A depth that is missing or out of range is the deepest."""
    depths = {}
    for entry in written[:MAX_ENTITIES]:
        fields = entry if isinstance(entry, dict) else {"name": entry}
        if name := one_line(fields.get("name")):
            depths[name] = number_in(fields.get("depth"), _one_to(deepest)) or deepest
    return depths


def _one_to(last: int) -> range:
    return range(1, last + 1)
