"""How often an artefact gets a confirmatory verdict when the arms are equal, and a tripwire trips when there is none.

    python benchmarks/artefacts.py [STUDIES] [SCENARIO ...]

Each study is a set of simulated journals, put through the plan, tripwires and analysis that a run uses.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from math import inf
from pathlib import Path
from random import Random
from typing import Any

from goalgraph import Fisher, MannWhitney, Reply, Study
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import prepare
from goalgraph.results.analysis import analyse_records
from goalgraph.runtime.journal import reply_to_json
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.records import summarise
from goalgraph.store.registration import Amendment, EarlierTry, Prior, Registration
from goalgraph.study import StudyFile
from goalgraph_analysis.report.content import Kind
from goalgraph_analysis.results import Analysis

Play = Callable[[Assignment], list[Json]]
NOW = datetime.now(UTC)
CONFIRMATORY = ("supported", "contradicted", "equivalent")
WORDS = ("a", "the", "of", "it", "kettle", "answer", "because", "yesterday", "understanding", "1984", "x_1=f(y)", "é")


@cache
def plan_of(
    items: tuple[int, ...] | None = None,
    replicates: int = 1,
    *,
    greedy: bool = False,
    ranks: bool = False,
    kind: Kind = "registered",
) -> Plan:
    study = Study(
        subject=lambda session: None,
        base={"actor.model": "openai/x", "actor.temperature": 0 if greedy else 0.7},
        arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
        items=items,
        replicates=replicates,
        hypotheses=[(MannWhitney if ranks else Fisher)("y", higher="a", lower="b")],
    )
    return prepare(StudyFile("null", "Null.", study), {}, kind).plan


def registered(plan: Plan, prior: Prior | None = None, *amendments: Amendment) -> Registration:
    hashes: Json = {"fingerprint": plan.fingerprint, "overrides": {}, "package_sha256": {}}
    return Registration(
        format=1, version="", registered_at=NOW, plan=plan, amendments=[*amendments], prior=prior or Prior(), **hashes
    )


def analysed(play: Play, *history: Registration, changes: tuple[str, ...] = ()) -> Analysis:
    records = [summarise(each, play(each)) for each in history[-1].plan.assignments()]
    return analyse_records(Folder(Path(), "null", "main"), history, records, changes)


def call(
    prompt: Any, text: str = "so", *, role: str = "actor", ending: str = "stop", tokens: int = 9, **more: Any
) -> Json:
    messages = prompt if isinstance(prompt, list) else [{"role": "user", "content": str(prompt)}]
    reply = reply_to_json(Reply(text, finish_reason=ending, model="x", input_tokens=tokens))
    return {"kind": "call", "asked": {"role": role, "messages": messages}, "reply": reply, **more}


def end(value: Any) -> Json:
    return {"kind": "end", "outcomes": {"y": value}, "read": ["prompt"], "read_arm": False}


def answer(session: Assignment, value: Any) -> list[Json]:
    return [call((session.arm, session.item_index)), end(value)]


def benchmark(rng: Random, count: int, spoil: Callable[[Assignment, bool], list[Json] | None]) -> Analysis:
    """Items differ in difficulty, and both arms solve seven in ten."""
    chances = [rng.betavariate(2.1, 0.9) for _ in range(count)]

    def play(session: Assignment) -> list[Json]:
        solved = rng.random() < chances[session.item_index or 0]
        return spoil(session, solved) or answer(session, solved)

    return analysed(play, registered(plan_of(tuple(range(count)))))


def cut_off(rng: Random, in_a: float, in_b: float) -> Analysis:
    def spoil(session: Assignment, _: bool) -> list[Json] | None:
        is_cut = rng.random() < (in_a if session.arm == "a" else in_b)
        return [call(session.session_id, "", ending="length"), end(False)] if is_cut else None

    return benchmark(rng, 60, spoil)


def failing_judge(rng: Random, in_a: float, in_b: float) -> Analysis:
    def spoil(session: Assignment, solved: bool) -> list[Json]:
        fits = rng.random() >= (in_a if session.arm == "a" else in_b)
        return [call(session.session_id, role="judge", fits=fits), *answer(session, solved and fits)]

    return benchmark(rng, 80, spoil)


def lost_failures(rng: Random) -> Analysis:
    lost = [{"kind": "lost", "reason": "too long", "attempts": 3}]
    return benchmark(rng, 60, lambda s, solved: lost if s.arm == "a" and not solved and rng.random() < 0.3 else None)


def silent_failures(rng: Random) -> Analysis:
    return benchmark(
        rng, 40, lambda s, solved: answer(s, None) if s.arm == "a" and not solved and rng.random() < 0.7 else None
    )


def greedy_replicates(rng: Random) -> Analysis:
    fixed = {arm: rng.random() < 0.5 for arm in "ab"}
    return analysed(lambda each: answer(each, fixed[each.arm]), registered(plan_of(None, 30, greedy=True)))


def equal_items(rng: Random) -> Analysis:
    fixed = {(arm, item): rng.random() < 0.5 for arm in "ab" for item in range(20)}
    plan = plan_of(tuple(range(20)) * 5)
    return analysed(lambda each: answer(each, fixed[each.arm, (each.item_index or 0) % 20]), registered(plan))


def scores(rng: Random) -> Play:
    return cache(lambda session: answer(session, rng.random()))


def extended(rng: Random) -> Analysis:
    """By ten, up to four times, until p is under alpha."""
    play, first = scores(rng), registered(plan_of(None, 10, ranks=True))
    more = Amendment(at=NOW, reason="Nearly.", changes=[], sessions_finished=20, calls=20)
    analysis = analysed(play, first)
    for size in (20, 30, 40, 50):
        if not looks_significant(analysis):
            analysis = analysed(play, first, registered(plan_of(None, size, ranks=True), None, more))
    return analysis


def tried_again(rng: Random) -> Analysis:
    """Up to five times, until p is under alpha."""
    plan = plan_of(None, 10, ranks=True)
    prior = Prior(tries=[EarlierTry(metric="y", arms=["a", "b"], registration="main", verdict="", counts=True)])
    analysis = analysed(scores(rng), registered(plan))
    for _ in range(4):
        if not looks_significant(analysis):
            analysis = analysed(scores(rng), registered(plan, prior))
    return analysis


def best_of_ten_pilots(rng: Random) -> Analysis:
    items = tuple(range(60))
    piloted = plan_of(items, greedy=True, kind="pilot").played_items()
    control, *prompts = [[rng.random() < 0.5 for _ in items] for _ in range(11)]
    solved = {"a": max(prompts, key=lambda own: sum(own[item] for item in piloted)), "b": control}
    plan = plan_of(items, greedy=True).model_copy(update={"left_out": piloted})
    return analysed(lambda each: answer(each, solved[each.arm][each.item_index or 0]), registered(plan))


def redrawn(rng: Random) -> Analysis:
    """The first arm's three worst sessions."""
    play, first = scores(rng), registered(plan_of(None, 10, ranks=True))
    if looks_significant(analysis := analysed(play, first)):
        return analysis
    own = [each for each in first.plan.assignments() if each.arm == "a"]
    worst, again = sorted(own, key=lambda each: play(each)[-1]["outcomes"]["y"])[:3], scores(rng)
    return analysed(lambda each: (again if each in worst else play)(each), first, changes=("a-r0.jsonl was replaced",))


def never_solved(rng: Random) -> Analysis:
    """Half of one arm's sessions never end, and the rest are quick, so that neither arm tends to be higher."""

    def play(session: Assignment) -> list[Json]:
        return answer(
            session, rng.uniform(5, 10) if session.arm == "b" else inf if rng.random() < 0.5 else rng.random()
        )

    return analysed(play, registered(plan_of(None, 20, ranks=True)))


def identical_requests(rng: Random) -> Analysis:
    return analysed(lambda each: [call("Hi"), end(rng.random())], registered(plan_of(None, 10, ranks=True)))


def conversations(rng: Random, *, drops: bool, rewritten: bool) -> Analysis:
    """Twelve turns. If the server `drops` old messages, up to 29% of arm b's history goes, and its score falls.

    Each session has its own words, so tokens to a word vary. A `rewritten` prompt has a new system message each turn.
    """
    length = rng.randint(20, 120)

    def play(session: Assignment) -> list[Json]:
        vocabulary = rng.choices(WORDS, k=8)
        size = length * (2 if session.arm == "b" else 1)
        texts = [" ".join(rng.choices(vocabulary, k=rng.randint(size // 2, 3 * size // 2))) for _ in range(24)]
        counts = [4 + sum(1 + len(word) // 7 for word in text.split()) for text in texts]
        limit = 0.71 * 23 * (4 + 1.4 * 2 * length) if drops else inf
        calls = []
        for turn in range(12):
            kept = counts[: 2 * turn + 1]
            while sum(kept) > limit:
                kept = kept[1:]
            system = [{"role": "system", "content": f"Turn {turn * rewritten}."}]
            messages = system + [{"role": "user", "content": text} for text in texts[: 2 * turn + 1]]
            calls.append(call(messages, tokens=8 + sum(kept)))
        return [*calls, end(rng.random() - 0.5 * (sum(counts[:23]) > limit))]

    return analysed(play, registered(plan_of(None, 6, ranks=True)))


def looks_significant(analysis: Analysis) -> bool:
    return any((each.p_adjusted or 1) <= analysis.design.alpha for each in analysis.hypotheses)


def is_confirmed(analysis: Analysis) -> bool:
    results = [each for result in analysis.hypotheses for each in (result, result.as_registered) if each]
    return any(each.verdict in CONFIRMATORY for each in results)


SCENARIOS: dict[str, Callable[[Random], Analysis]] = {
    "half cut off": lambda rng: cut_off(rng, 0, 0.5),
    "a tenth cut off": lambda rng: cut_off(rng, 0, 0.1),
    "a third unusable": lambda rng: failing_judge(rng, 0, 1 / 3),
    "a tenth unusable": lambda rng: failing_judge(rng, 0, 0.1),
    "failures lost": lost_failures,
    "failures None": silent_failures,
    "greedy replicates": greedy_replicates,
    "equal items": equal_items,
    "sample extended": extended,
    "tried again": tried_again,
    "best of ten pilots": best_of_ten_pilots,
    "redrawn": redrawn,
    "infinite outcomes": never_solved,
    "identical requests": identical_requests,
    "messages dropped": lambda rng: conversations(rng, drops=True, rewritten=False),
    "messages dropped, prompt rewritten": lambda rng: conversations(rng, drops=True, rewritten=True),
    "clean": lambda rng: cut_off(rng, 0, 0),
    "clean conversations": lambda rng: conversations(rng, drops=False, rewritten=rng.random() < 0.5),
    "1% cut off in both": lambda rng: cut_off(rng, 0.01, 0.01),
    "1% unusable in both": lambda rng: failing_judge(rng, 0.01, 0.01),
}


@dataclass(frozen=True)
class Rates:
    """The shares of studies with p under alpha, with a confirmatory verdict, and with a tripped tripwire."""

    significant: float
    confirmed: float
    tripped: float


def rates_of(scenario: str, studies: int) -> Rates:
    def each_study() -> Iterator[tuple[bool, bool, bool]]:
        for seed in range(studies):
            analysis = SCENARIOS[scenario](Random(f"{scenario} {seed}"))
            yield looks_significant(analysis), is_confirmed(analysis), analysis.status == "invalid"

    return Rates(*(sum(column) / studies for column in zip(*each_study(), strict=True)))


if __name__ == "__main__":
    from error_rates import hurried

    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(f"{'of ' + str(count) + ' null studies':36} p <= alpha  confirmed  tripped")
    for name in sys.argv[2:] or SCENARIOS:
        with hurried(999):
            rates = rates_of(name, count)
        print(f"{name:36} {rates.significant:10.2%} {rates.confirmed:10.2%} {rates.tripped:8.2%}", flush=True)
