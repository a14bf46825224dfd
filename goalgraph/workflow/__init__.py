"""Workflow documents in the grooph format. `play_workflow` is the subject that runs one in a study."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from goalgraph.workflow.engine.subject import play_workflow

__all__ = ["play_workflow"]


def __getattr__(name: str) -> object:
    """Loaded on first use, so that checking or drawing a document does not pay for the engine."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from goalgraph.workflow.engine.subject import play_workflow

    return play_workflow
