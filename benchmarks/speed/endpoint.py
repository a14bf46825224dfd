"""Times one SDK agent through our endpoint, through Inspect's agent bridge, and straight to the server.

`python endpoint.py INSPECTS_PYTHON [REPEATS [SESSIONS]]`. Each run is a whole command, as in side_by_side.py.
"""

import sys
from pathlib import Path

from side_by_side import HERE, MODELS, Command, Load, compare, time_once

_TURNS = 20


def _sizes(load: Load) -> list[str]:
    return [str(each) for each in (load.sessions, load.turns, load.concurrency)]


def _through_ours(load: Load) -> list[str]:
    return [
        *(sys.executable, "-m", "goalgraph", "run", str(HERE / "endpoint_study.py"), f"replicates={load.sessions}"),
        *(f"turns={load.turns}", f"runner.concurrency={load.concurrency}", f"actor.model={MODELS[0]}"),
    ]


def main(inspects_python: str, repeats: str = "3", sessions: str = "200") -> None:
    bridge = [str(Path(inspects_python).absolute()), str(HERE / "inspect_bridge.py"), MODELS[0]]
    commands: dict[str, Command] = {
        "our endpoint": _through_ours,
        "straight to the server": lambda load: [sys.executable, str(HERE / "sdk_agent.py"), *_sizes(load)],
        "Inspect's agent bridge": lambda load: [*bridge, *_sizes(load)],
    }
    for command in commands.values():  # fills the caches of files and bytecode
        time_once(command, Load(sessions=2, turns=1, concurrency=2, latency=0.01))
    many = compare("An SDK agent", Load(int(sessions), _TURNS, concurrency=16, latency=0), commands, int(repeats))
    del commands["Inspect's agent bridge"]
    one = compare("One call at a time", Load(int(sessions) // 4, _TURNS, 1, latency=0), commands, int(repeats))
    ours, straight, bridged = (each.calls_a_second for each in many.values())
    print(f"\nour endpoint: {ours / bridged:.1f} x Inspect's agent bridge, {ours / straight:.0%} of straight calls")
    through, direct = (1000 / each.calls_a_second for each in one.values())
    print(f"  added to a call, with its share of the session's start and end: {through - direct:.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
