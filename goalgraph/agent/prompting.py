"""Builds each role's messages from the templates in prompts/.

What stays the same comes first and what changes comes last, so that a server can reuse the prompt's prefix.
"""

import json
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goalgraph.agent.conversation import Window
from goalgraph.agent.verdict import Aim
from goalgraph.session import Json


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent / "prompts")
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, auto_reload=False)


def _render(name: str, **values: object) -> str:
    return _templates().get_template(f"{name}.jinja").render(values).strip()


def actor_messages(goal: str, window: Window, aim: Aim | None, recall: str) -> list[Json]:
    """The agent's own lines are its turns of the chat, in the form that it is asked to reply in."""
    turns = [("user", _render("hidden", hidden=window.hidden))]
    for line in window.lines:
        if line.speaker == "agent":
            turns.append(("assistant", json.dumps({"sentence": line.text.strip('"')}, ensure_ascii=False)))
        else:
            turns.append(("user", line.text))
    turns.append(("user", _render("actor_turn", aim=aim, recall=recall)))
    messages = [{"role": "system", "content": _render("actor", goal=goal)}]
    for role, text in turns:
        if text and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n{text}"  # many chat templates insist that roles alternate
        elif text:
            messages.append({"role": role, "content": text})
    return messages


def planner_messages(goal: str, window: Window, recall: str) -> list[Json]:
    return _coach_messages(goal, window, _render("planner", recall=recall))


def judge_messages(goal: str, window: Window, aim: Aim) -> list[Json]:
    return _coach_messages(goal, window, _render("judge", aim=aim))


def _coach_messages(goal: str, window: Window, question: str) -> list[Json]:
    story = _render("conversation", lines=window.lines, hidden=window.hidden)
    return [
        {"role": "system", "content": _render("coach", goal=goal)},
        {"role": "user", "content": f"{story}\n\n{question}"},
    ]
