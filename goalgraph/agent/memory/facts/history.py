"""The fact graph as it stood at any turn, from the rows alone; and as a network for other tools."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx

from goalgraph.agent.memory.facts.store import FactStore, entity_key


@dataclass(frozen=True)
class FactView:
    """`steps` are the observations that stated it. `replaced_by` is set while it is withdrawn."""

    subject: str
    relation: str
    object: str
    text: str
    steps: tuple[int, ...]
    since_turn: int
    unsupported: bool
    replaced_by: str | None


def facts_at(rows: Iterable[Mapping[str, Any]]) -> list[FactView]:
    """The facts from which the last of one agent's rows drew its recall."""
    store, turns = FactStore(), {}
    for row in rows:
        for write in row.get("fact_writes") or ():
            store.apply(write)
            turns[write["step"]] = row["turn"]
    return [
        FactView(
            subject=fact.triplet.subject,
            relation=fact.triplet.relation,
            object=fact.triplet.object,
            text=fact.triplet.text,
            steps=tuple(fact.steps),
            since_turn=turns[fact.steps[0]],
            unsupported=fact.unsupported,
            replaced_by=fact.replaced_by.text if fact.replaced_by else None,
        )
        for fact in store.facts
    ]


def to_network(facts: Iterable[FactView]) -> nx.MultiDiGraph:
    """Entities are the nodes, and each fact is an edge. Both have a `label`."""
    network = nx.MultiDiGraph()
    for number, fact in enumerate(facts):
        for name in (fact.subject, fact.object):
            if entity_key(name) not in network:
                network.add_node(entity_key(name), label=name)
        network.add_edge(
            entity_key(fact.subject),
            entity_key(fact.object),
            number,
            label=fact.relation,
            steps=" ".join(map(str, fact.steps)),
            unsupported=fact.unsupported,
            replaced_by=fact.replaced_by or "",
        )
    return network


def facts_graphml(facts: Iterable[FactView]) -> str:
    return "\n".join(nx.generate_graphml(to_network(facts)))
