"""Pre-registered experiments on LLM agents. The names here are the whole public Python surface."""

from goalgraph.session import Reply, Session, ToolCall, declare
from goalgraph.study.definition import Study
from goalgraph.version import __version__
from goalgraph_analysis import Fisher, MannWhitney, Tripwire

__all__ = ["Fisher", "MannWhitney", "Reply", "Session", "Study", "ToolCall", "Tripwire", "__version__", "declare"]
