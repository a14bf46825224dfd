"""The same agent through Inspect AI's agent bridge: `python inspect_bridge.py MODEL SESSIONS TURNS CONCURRENCY`."""

import sys
from typing import Any

from inspect_ai.agent import agent_bridge
from inspect_task import main
from sdk_agent import converse


def bridged(turns: int) -> Any:
    async def solve(state: Any, generate: Any) -> Any:
        async with agent_bridge():
            state.output.completion = await converse("inspect", state.sample_id, turns)
        return state

    return solve


if __name__ == "__main__":
    sessions, turns, concurrency = map(int, sys.argv[2:])
    main(sys.argv[1], sessions, turns, concurrency, bridged)
