"""The goal-graph agent's own CPU for each turn, with its journal and artifacts, and with embeddings cached."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from goalgraph.models.gateway import Gateway
from goalgraph.plan.prepare import prepare
from goalgraph.runtime.play import play_alone
from goalgraph.study import load_study

SESSIONS, TURNS = 20, 40


def milliseconds_a_turn(arm: str, gateway: Gateway) -> float:
    """The demo's arm on a scripted model, whose own small cost is counted in."""
    prepared = prepare(load_study("demo"), {"model": "scripted", "max_turns": str(TURNS)}, "pilot")
    with TemporaryDirectory() as folder:
        started = time.process_time()
        for seed in range(SESSIONS):
            play_alone(prepared.subject, prepared.settings[arm], Path(folder, f"{seed}.jsonl"), gateway, seed=seed)
        return 1000 * (time.process_time() - started) / (SESSIONS * TURNS)


def main() -> None:
    with closing(Gateway(timeout=60, retries=0)) as gateway:
        for arm in ("off", "full"):
            milliseconds_a_turn(arm, gateway)  # the same sessions, which fills the cache
            figures = sorted(milliseconds_a_turn(arm, gateway) for _ in range(3))
            print(f"agent, arm {arm}: {figures[1]:.2f} ms of CPU a turn ({figures[0]:.2f}-{figures[2]:.2f})")


if __name__ == "__main__":
    main()
