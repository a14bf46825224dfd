"""Pre-registered experiments on LLM agents. The names here are public; docs/architecture.md lists what else is."""

from typing import TYPE_CHECKING

from goalgraph.agent.memory.memory import Cue, Memory, MemorySetup, Observation
from goalgraph.agent.tasks.checks import check_task
from goalgraph.agent.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task
from goalgraph.errors import BadInputError, LimitReached, RunError
from goalgraph.items import Items
from goalgraph.results.frames import load
from goalgraph.runner.from_python import run
from goalgraph.runtime.message_parts import file_part, image_part
from goalgraph.scorers.judge import Judge, Preference
from goalgraph.scorers.score import Score
from goalgraph.session import CommandResult, Reply, Session, ToolCall, Trace, declare
from goalgraph.study import Stage, Study
from goalgraph.version import __version__
from goalgraph_analysis import (
    Difference,
    Equivalence,
    Fisher,
    Interaction,
    MannWhitney,
    McNemar,
    NonInferior,
    SignFlip,
    Tripwire,
)

if TYPE_CHECKING:
    from goalgraph.items.prompt import answer_prompt

__all__ = [
    "Answer",
    "BadInputError",
    "ClaimCheck",
    "CommandResult",
    "Cue",
    "Difference",
    "Equivalence",
    "Fisher",
    "Interaction",
    "Items",
    "Judge",
    "LimitReached",
    "Line",
    "MannWhitney",
    "McNemar",
    "Memory",
    "MemorySetup",
    "MoveForm",
    "NonInferior",
    "Observation",
    "Play",
    "Preference",
    "Reply",
    "RunError",
    "Score",
    "Session",
    "Setup",
    "SignFlip",
    "Stage",
    "Study",
    "Task",
    "ToolCall",
    "Trace",
    "Tripwire",
    "__version__",
    "answer_prompt",
    "check_task",
    "declare",
    "file_part",
    "image_part",
    "load",
    "run",
]


def __getattr__(name: str) -> object:
    """Its settings need pydantic, which would double the time that --help takes."""
    if name != "answer_prompt":
        raise AttributeError(f"module 'goalgraph' has no attribute '{name}'")
    from goalgraph.items.prompt import answer_prompt

    return answer_prompt
