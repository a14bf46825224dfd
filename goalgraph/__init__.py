"""Pre-registered experiments on LLM agents. The names here are public; docs/architecture.md lists what else is."""

from goalgraph.agent.memory.memory import Cue, Memory, MemorySetup, Observation
from goalgraph.agent.tasks.checks import check_task
from goalgraph.agent.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task
from goalgraph.errors import BadInputError, LimitReached, RunError
from goalgraph.items import Items
from goalgraph.items.prompt import answer_prompt
from goalgraph.results.frames import load
from goalgraph.runner.from_python import run
from goalgraph.runtime.message_parts import file_part, image_part
from goalgraph.scorers.judge import Judge
from goalgraph.scorers.score import Score
from goalgraph.session import CommandResult, Reply, Session, ToolCall, Trace, declare
from goalgraph.study import Stage, Study
from goalgraph.version import __version__
from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip, Tripwire

__all__ = [
    "Answer",
    "BadInputError",
    "ClaimCheck",
    "CommandResult",
    "Cue",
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
    "Observation",
    "Play",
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
