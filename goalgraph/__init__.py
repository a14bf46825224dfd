"""Pre-registered experiments on LLM agents. The names here are the whole public Python surface."""

from goalgraph.memory.memory import Cue, Memory, MemorySetup, Observation
from goalgraph.session import Reply, Session, ToolCall, Trace, declare
from goalgraph.study.definition import Stage, Study
from goalgraph.study.output.frames import load
from goalgraph.tasks.checks import check_task
from goalgraph.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task
from goalgraph.version import __version__
from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip, Tripwire

__all__ = [
    "Answer",
    "ClaimCheck",
    "Cue",
    "Equivalence",
    "Fisher",
    "Interaction",
    "Line",
    "MannWhitney",
    "McNemar",
    "Memory",
    "MemorySetup",
    "MoveForm",
    "Observation",
    "Play",
    "Reply",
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
    "check_task",
    "declare",
    "load",
]
