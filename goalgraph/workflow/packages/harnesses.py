"""The files that Claude Code and Codex read: where they go, their keys, and their syntax."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from goalgraph.workflow.document.nodes import AgentNode

_READ = ("Read", "Glob", "Grep")
_TOOLS = {
    "read-files": _READ,
    "edit-files": (*_READ, "Edit", "Write"),
    "write-outputs": ("Write",),
    "run-commands": ("Bash",),
    "run-tests": ("Bash",),
    "web": ("WebFetch", "WebSearch"),
    "spawn-agents": ("Agent",),
}
# What YAML or TOML refuses in a quoted string, or reads as a line break.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Agent:
    """A step as a harness knows it."""

    node: AgentNode
    name: str
    description: str
    model: str | None
    instructions: str


@dataclass(frozen=True)
class Harness:
    title: str
    models: Mapping[str, str]  # by tier
    agent_path: str  # with {} for the agent's name
    agent_text: Callable[[Agent], str]
    skill_path: str | None = None  # with {} for the graph's id


def capabilities(node: AgentNode) -> list[str]:
    """What a step may do: its `allow`, or reading if that is empty, less its `deny`."""
    return [each for each in node.allow or ("read-files",) if each not in node.deny]


def with_front_matter(fields: Mapping[str, str | bool | list[str] | None], body: str) -> str:
    """Markdown under a YAML header.

    Args:
        fields: The header. A key whose value is None is left out.
        body: The Markdown.

    Returns:
        The file's text.
    """
    lines = [
        # A reader that looks for the closing dashes before it parses must not find them in a value.
        f"{key}: " + (_quoted(value).replace("---", r"--\u002d") if isinstance(value, str) else str(value).lower())
        for key, value in fields.items()
        if value is not None
    ]
    return "\n".join(["---", *lines, "---", "", body])


def _claude_code_agent(agent: Agent) -> str:
    node = agent.node
    tools = _tools(capabilities(node))
    # An agent with no list of tools inherits them all, so one that is allowed none is also denied each by name.
    denied = [tool for tool in _tools(node.deny if tools else _TOOLS) if tool not in tools]
    fields: dict[str, str | list[str] | None] = {
        "name": agent.name,
        "description": agent.description,
        "model": agent.model,
        "effort": node.effort,
        "tools": ", ".join(tools) or [],
        "disallowedTools": ", ".join(denied) or None,
        "skills": ", ".join(node.skills) or None,
    }
    return with_front_matter(fields, agent.instructions)


def _codex_agent(agent: Agent) -> str:
    allowed = set(capabilities(agent.node))
    fields = {
        "name": agent.name,
        "description": agent.description,
        "model": agent.model,
        "model_reasoning_effort": agent.node.effort,
        "sandbox_mode": "workspace-write" if allowed & {"edit-files", "write-outputs"} else "read-only",
        "web_search": "live" if "web" in allowed else "disabled",
    }
    lines = [f"{key} = {_quoted(value)}" for key, value in fields.items() if value is not None]
    return "\n".join([*lines, f'developer_instructions = """\n{_escaped(agent.instructions)}"""\n'])


def _tools(allowed: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(tool for capability in allowed for tool in _TOOLS.get(capability, ())))


def _quoted(text: str) -> str:
    """A string on one line, which YAML and TOML read alike."""
    return '"' + _escaped(text).replace("\n", r"\n") + '"'


def _escaped(text: str) -> str:
    whole = text.encode(errors="backslashreplace").decode()  # neither format can hold half of a surrogate pair
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", whole.replace("\\", "\\\\").replace('"', '\\"'))


HARNESSES: Mapping[str, Harness] = {
    "claude-code": Harness(
        "Claude Code",
        {"frontier": "opus", "strong": "sonnet", "fast": "sonnet"},
        ".claude/agents/{}.md",
        _claude_code_agent,
        ".claude/skills/{}/SKILL.md",
    ),
    "codex": Harness(
        "Codex",
        {"frontier": "gpt-6.1-sol", "strong": "gpt-6-luna", "fast": "gpt-6-luna"},
        ".codex/agents/{}.toml",
        _codex_agent,
    ),
}
