"""The same load for Inspect AI, tuned for speed: `python inspect_task.py MODEL SESSIONS TURNS CONCURRENCY`."""

import gc
import sys
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import solver


def converse(turns: int) -> Any:
    async def solve(state: Any, generate: Any) -> Any:
        for turn in range(turns):
            state.messages.append(ChatMessageUser(content=f"This is turn {turn} of session {state.sample_id}. Go on."))
            state = await generate(state)
        return state

    return solve


def main(model: str, sessions: int, turns: int, concurrency: int, play: Any = converse) -> None:
    gc.set_threshold(50000, 20, 100)
    # Its fastest way to each: no stream, and at OpenAI the chat API.
    options = {"responses_api": False} if model.startswith("openai/") else {}
    samples = [Sample([ChatMessageSystem(content="Be brief.")], target="reply") for _ in range(sessions)]
    [log] = inspect_ai.eval(
        inspect_ai.Task(samples, solver=solver(play)(turns), scorer=includes()),
        model=get_model(model, streaming=False, **options),
        max_tokens=1024,  # or Anthropic's SDK insists on a stream
        max_connections=concurrency,
        max_samples=concurrency,
        display="none",
        log_realtime=False,
        log_model_api=False,
        score_display=False,
        ctl_server=False,
        log_buffer=sessions,  # one flush
    )
    sys.exit(log.status != "success")


if __name__ == "__main__":
    sessions, turns, concurrency = map(int, sys.argv[2:])
    main(sys.argv[1], sessions, turns, concurrency)
