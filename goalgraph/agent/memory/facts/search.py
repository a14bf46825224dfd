"""Retrieval: facts by a breadth-first search of meanings, then episodes by their link to those facts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from math import log

from goalgraph.agent.memory.facts.store import FactStore, entity_key
from goalgraph.agent.memory.memory import Rank

_FACTS_A_LOOKUP = 6
_MAX_LOOKUPS_A_DEPTH = 16


@dataclass
class Found:
    """`facts` are numbers, the shallowest and then the most similar first. `too_far` were under the threshold."""

    facts: list[int] = field(default_factory=list)
    depth: int = 0
    too_far: int = 0


def find_facts(
    store: FactStore, among: Mapping[int, str], entities: Mapping[str, int], rank: Rank, min_similarity: float
) -> Found:
    """Look each entity up, then the ends of the facts that it found, for as many look-ups as its depth."""
    numbers, texts = list(among), list(among.values())
    found, frontier, asked = Found(), dict(entities), set(map(entity_key, entities))
    while frontier:
        found.depth += 1
        ranked = zip(frontier.values(), rank(list(frontier), texts, _FACTS_A_LOOKUP), strict=True)
        hits = [(score, numbers[index], depth) for depth, matches in ranked for index, score in matches]
        near = sorted((hit for hit in hits if hit[0] >= min_similarity), reverse=True)
        found.too_far += len(hits) - len(near)
        found.facts = list(dict.fromkeys([*found.facts, *(number for _, number, _ in near)]))
        frontier = {}
        for _, number, depth in near:
            triplet = store.facts[number].triplet
            for name in (triplet.subject, triplet.object):
                if depth > 1 and entity_key(name) not in asked and len(frontier) < _MAX_LOOKUPS_A_DEPTH:
                    asked.add(entity_key(name))
                    frontier[name] = depth - 1
    return found


def find_episodes(
    store: FactStore, facts: Iterable[int], query: str, episodes: Mapping[int, str], rank: Rank, k: int
) -> list[int]:
    """The steps of the `k` best `episodes`, by link to the facts plus similarity, each as a share of the highest."""
    if not episodes or not k:
        return []
    shared = Counter(step for number in facts for step in store.facts[number].steps if step in episodes)
    # An episode of one fact has no link, since log(1) is 0.
    links = {step: n / size * log(size) for step, n in shared.items() if (size := len(store.by_step[step])) > 1}
    # One without a link can be among the best only if it is among the most similar, so no other needs a score.
    similarity = _most_similar(query, episodes, rank, k)
    others = {step: episodes[step] for step in links if step not in similarity}
    similarity |= _most_similar(query, others, rank, len(others))
    strongest, nearest = max(links.values(), default=1), max(*similarity.values(), 1e-9)
    return nlargest(k, similarity, key=lambda step: (links.get(step, 0) / strongest + similarity[step] / nearest, step))


def _most_similar(query: str, episodes: Mapping[int, str], rank: Rank, k: int) -> dict[int, float]:
    steps = list(episodes)
    return {steps[index]: score for index, score in rank([query], list(episodes.values()), k)[0]}
