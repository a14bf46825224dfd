"""One of our memories by itself, with real embeddings and a model whose replies a test gives."""

import json
from functools import cache

from goalgraph import Cue, MemorySetup, Observation, Reply
from goalgraph.agent.memory.facts.arigraph import AriGraph
from goalgraph.models.embeddings import Embedder


@cache
def embedder():
    return Embedder()


class Remembering:
    """A reply is given by its field's name, as that field's value, raw `Reply` or an exception to raise."""

    def __init__(self, kind=AriGraph, *, chars=2000, k=2, depth=2, min_similarity=0.45):
        self.observations, self.prompts, self._replies = [], {}, {}
        setup = MemorySetup(self._ask, embedder().rank, self.observations, "Find the treasure.", chars, k)
        self.memory = kind(setup, depth, min_similarity) if kind is AriGraph else kind(setup)

    def see(self, text, *, lasting=False, **replies):
        self._replies = {"facts": [], "outdated": [], "importance": 5, **replies}
        observation = Observation(len(self.observations), "", text, lasting)
        self.memory.observe(observation)
        self.observations.append(observation)

    def recall(self, *entities, latest="", hidden=None):
        self._replies = {"entities": list(entities)}
        return list(self.memory.recall(Cue(latest, "", len(self.observations) if hidden is None else hidden)))

    def _ask(self, messages, schema):
        [field] = schema["properties"]
        self.prompts[field] = messages[-1]["content"]
        reply = self._replies[field]
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, Reply) else Reply(json.dumps({field: reply}))
