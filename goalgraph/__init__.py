"""Pre-registered experiments on LLM agents. The names here are the whole public Python surface."""

from goalgraph.session import Reply, Session, ToolCall, declare
from goalgraph.study.definition import Stage, Study
from goalgraph.tasks.checks import check_task
from goalgraph.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task
from goalgraph.version import __version__
from goalgraph_analysis import Fisher, MannWhitney, Tripwire

__all__ = [
    "Answer",
    "ClaimCheck",
    "Fisher",
    "Line",
    "MannWhitney",
    "MoveForm",
    "Play",
    "Reply",
    "Session",
    "Setup",
    "Stage",
    "Study",
    "Task",
    "ToolCall",
    "Tripwire",
    "__version__",
    "check_task",
    "declare",
]
