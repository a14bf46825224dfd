"""The memory of Anokhin et al.'s AriGraph: facts that are extracted, replaced and searched, and their episodes."""

from collections.abc import Sequence

from goalgraph.agent.memory.budget import cost, room_for_entries
from goalgraph.agent.memory.built_in import BuiltInMemory, Episodes
from goalgraph.agent.memory.facts import replies
from goalgraph.agent.memory.facts.search import find_episodes, find_facts
from goalgraph.agent.memory.facts.store import FactStore, Triplet, Write
from goalgraph.agent.memory.memory import Cue, MemorySetup, Observation
from goalgraph.agent.memory.text import is_supported, stems
from goalgraph.session import Json

# A text says "you are carrying" where a fact says "inventory".
_ALWAYS_KNOWN = "inventory player reader you"
_MAX_NAMED_AS_OUTDATED = 3


class AriGraph(BuiltInMemory):
    """A graph of extracted facts, and the observations that are linked to those it recalls."""

    calls_to_observe = 2
    calls_to_recall = 1

    def __init__(self, setup: MemorySetup, depth: int, min_similarity: float) -> None:
        super().__init__(setup)
        self._depth, self._min_similarity = depth, min_similarity
        self._store = FactStore()
        self._episodes = Episodes()
        self._recalled: list[int] = []

    def observe(self, observation: Observation) -> None:
        written = self._ask("extract", "facts", replies.facts_form(), replies.as_list, observation=observation)
        triplets, rejected = replies.read_facts(written or [])
        seen = stems(f"{observation.content} {_ALWAYS_KNOWN}")
        supported = [each for each in triplets if is_supported(f"{each.subject} {each.object}", seen)]
        replaced = {} if observation.lasting else self._replacements(supported, triplets)
        # No call is left that could fail, so the graph takes the whole update or none of it.
        store, known = self._store, len(self._store.facts)
        writes = [
            Write(
                step=observation.step,
                fact=each.parts,
                unsupported=each not in supported,
                replaces=[old.parts for old, new in replaced.items() if new == each],
            )
            for each in triplets
        ]
        for write in writes:
            store.apply(write)
        self.tally.fact_writes = [*(self.tally.fact_writes or ()), *writes]
        self._episodes.add(observation)
        self.tally.add(
            facts_added=len(store.facts) - known,
            facts_rejected=rejected,
            facts_unsupported=len(triplets) - len(supported),
            facts_withdrawn=len(replaced),
        )

    def recall(self, cue: Cue) -> Sequence[str]:
        """Facts get half of the budget, and whatever the episodes leave."""
        store = self._store
        found = self._find(cue)
        steps = find_episodes(store, found, cue.query, self._episodes.before(cue.hidden), self.setup.rank, self.setup.k)
        episodes = [self._episode(step) for step in steps]
        outdated = self._outdated(self._recalled)
        entries = [f"Your plan may rest on facts that are now outdated: {outdated}."] if outdated else []
        whole = room_for_entries(self.setup.chars) - sum(map(cost, entries))
        room = max(whole // 2, whole - sum(map(cost, episodes)))
        self._recalled = []
        for number in sorted(found, key=lambda number: store.facts[number].unsupported):
            if cost(entry := self._fact(number)) <= room:
                room -= cost(entry)
                entries.append(entry)
                self._recalled.append(number)
            else:
                self.tally.observation_recall_cut = True
        self.tally.add(facts=len(store.standing), facts_recalled=len(self._recalled), episodes_recalled=len(steps))
        return [*entries, *episodes]

    def save(self) -> Json:
        return {"writes": list(self._store.writes), "recalled": list(self._recalled)}

    def restore(self, state: Json) -> None:
        self._store, self._recalled = FactStore(state["writes"]), list(state["recalled"])
        self._episodes = Episodes(self.setup.observations)

    def _replacements(self, new: list[Triplet], stated: list[Triplet]) -> dict[Triplet, Triplet]:
        """What replaces each outdated fact. Only a fact that this observation supports can replace one."""
        old = replies.replaceable(self._store, new, stated)
        if not old:
            return {}
        form = replies.replacements_form(len(old), len(new))
        written = self._ask("replace", "outdated", form, replies.as_list, old=old, new=new)
        accepted, refused = replies.read_replacements(written or [], old, new)
        self.tally.add(replacements_refused=refused)
        return accepted

    def _find(self, cue: Cue) -> list[int]:
        """Among the facts that are out of view. If the model names no entity, the search starts from the cue."""
        among = self._store.standing.copy()
        for step in range(cue.hidden, len(self.setup.observations)):
            for number in self._store.by_step[step]:
                among.pop(number, None)
        if not among:
            return []
        depth = self._depth
        written = self._ask("entities", "entities", replies.entities_form(depth), replies.as_list, cue=cue, depth=depth)
        entities = replies.read_entities(written or [], depth) or {cue.plan: depth, cue.latest: depth}
        found = find_facts(self._store, among, entities, self.setup.rank, self._min_similarity)
        self.tally.add(fact_search_depth=found.depth, facts_too_far=found.too_far)
        return found.facts

    def _fact(self, number: int) -> str:
        fact = self._store.facts[number]
        return f"[{fact.steps[-1]}{', unsupported' * fact.unsupported}] {fact.triplet.text}"

    def _episode(self, step: int) -> str:
        """The flag leads the entry, so that one cut to fit the budget keeps it."""
        outdated = self._outdated(sorted(self._store.by_step[step]))
        return f"[{step}{f'; now outdated: {outdated}' if outdated else ''}] {self.setup.observations[step].content}"

    def _outdated(self, numbers: list[int]) -> str:
        facts = (self._store.facts[number] for number in numbers)
        return "; ".join([fact.triplet.text for fact in facts if fact.replaced_by][:_MAX_NAMED_AS_OUTDATED])
