"""Times retrieval from 10,000 facts through a journalled session, and measures prompts over a long game.

python benchmarks/observation_memory.py

It exits with 1 if a prompt outgrows its budget. The game needs the textworld extra; its player is scripted.
"""

import json
import random
import statistics
import sys
import time
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from goalgraph import Cue, MemorySetup, Observation, Reply, Session
from goalgraph.agent.memory.budget import fit
from goalgraph.agent.memory.facts.arigraph import AriGraph
from goalgraph.agent.memory.facts.replies import MAX_ENTITIES
from goalgraph.agent.memory.facts.store import Write
from goalgraph.agent.subject import play
from goalgraph.models.gateway import Gateway
from goalgraph.plan.settings import check_arm
from goalgraph.runtime.journal import read_journal
from goalgraph.runtime.play import play_alone
from goalgraph.session import Json, declaration_of

FACTS, FACTS_AN_EPISODE, RETRIEVALS, TURNS, BUDGET = 10_000, 5, 100, 300, 2000
_SCRIPTED = {"actor": {"model": "scripted/random"}}
_AGES = "old new cracked polished dusty heavy tiny painted wet borrowed"
_STUFFS = "brass oak glass wool paper iron clay silk stone leather"
_THINGS = "key lamp ladle map boot clock basket mirror flute hammer chest shelf crate bench cupboard"
_RELATIONS = ("is in", "is on", "unlocks", "is under", "belongs with")


def main() -> int:
    with TemporaryDirectory() as folder, closing(Gateway(timeout=60, retries=0)) as gateway:
        for name, value in play_alone(retrieve, _SCRIPTED, Path(folder, "retrieval.jsonl"), gateway).items():
            print(f"{name}: {value:.1f}", flush=True)
        within = [
            long_game(memory, Path(folder, f"{memory}.jsonl"), gateway) for memory in ("summary", "rag", "arigraph")
        ]
        long_game("none", Path(folder, "none.jsonl"), gateway)
    return 0 if all(within) else 1


def retrieve(session: Session) -> Json:
    """The worst case: the most entities, each searched to full depth. The model's reply takes no time."""
    rng = random.Random(1)
    names = [" ".join(words) for words in product(_AGES.split(), _STUFFS.split(), _THINGS.split())]
    writes, observations = invent(names, rng)
    replies: list[Reply] = []
    setup = MemorySetup(lambda messages, schema: replies[-1], session.rank, observations, "", BUDGET, 5)
    memory = AriGraph(setup, depth=2, min_similarity=0.45)
    memory.restore({"writes": writes, "recalled": []})
    cues = [Cue(each.text, "Find the key.", len(observations)) for each in rng.sample(observations, RETRIEVALS)]
    texts = [*names, *(" ".join(each["fact"]) for each in writes), *(each.content for each in observations)]
    session.rank([cue.query for cue in cues], texts)  # embeds everything, once
    times = []
    for cue in cues:
        entities = [{"name": name, "depth": 2} for name in rng.sample(names, MAX_ENTITIES)]
        replies.append(Reply(json.dumps({"entities": entities})))
        started = time.perf_counter()
        fit(memory.recall(cue), BUDGET)
        times.append(1000 * (time.perf_counter() - started))
    return {
        f"retrieval from {FACTS:,} facts and {len(observations):,} episodes, median ms": statistics.median(times),
        "95th percentile, ms": statistics.quantiles(times, n=20)[-1],
        "facts recalled a retrieval": (memory.tally.facts_recalled or 0) / RETRIEVALS,
        "depth searched": (memory.tally.fact_search_depth or 0) / RETRIEVALS,
    }


def invent(names: list[str], rng: random.Random) -> tuple[list[Write], list[Observation]]:
    facts: dict[tuple[str, ...], None] = {}
    while len(facts) < FACTS:
        facts[rng.choice(names), rng.choice(_RELATIONS), rng.choice(names)] = None
    writes = [
        Write(step=number // FACTS_AN_EPISODE, fact=list(fact), unsupported=False, replaces=[])
        for number, fact in enumerate(facts)
    ]
    sentences = [f"You see that the {subject} {relation} the {thing}." for subject, relation, thing in facts]
    starts = enumerate(range(0, FACTS, FACTS_AN_EPISODE))
    return writes, [Observation(step, "look", " ".join(sentences[at : at + FACTS_AN_EPISODE])) for step, at in starts]


def long_game(memory: str, journal: Path, gateway: Gateway) -> bool:
    """Whether recall kept to its budget. Without a memory, the player sees the whole history."""
    settings = {
        **_SCRIPTED,
        **dict.fromkeys(("subgoal_planner", "navigation", "exit_hints"), True),
        "task": "textworld",
        "aim_system": False,
        "max_turns": TURNS,
        "observation_memory": memory,
        "observation_recall_chars": BUDGET,
        "context_window": 0 if memory == "none" else 10,
    }
    play_alone(play, check_arm(settings, declaration_of(play), (), ()), journal, gateway)
    longest = [0]
    recalled: list[int] = []
    for entry in read_journal(journal):
        if entry["kind"] == "call":
            longest[-1] = max(longest[-1], sum(len(message["content"]) for message in entry["asked"]["messages"]))
        elif entry["kind"] == "row":
            recalled.append(entry["row"]["observation_contribution_chars"])
            longest.append(0)
    by_hundred = ", ".join(f"{max(longest[start : start + 100]):,}" for start in range(0, len(recalled), 100))
    print(f"{memory}: most recalled {max(recalled):,} of {BUDGET:,}; longest prompt each 100 turns: {by_hundred}")
    return max(recalled) <= BUDGET


if __name__ == "__main__":
    sys.exit(main())
