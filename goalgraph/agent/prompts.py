"""Builds each role's messages from the files in templates/.

What stays the same comes first and what changes comes last, so that a server can reuse the prompt's prefix.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from goalgraph.agent.aims.candidates import Candidate
from goalgraph.agent.aims.verdict import Aim
from goalgraph.agent.character import Character
from goalgraph.agent.conversation import NOTE, SCENE, Window
from goalgraph.agent.memory.text import templates_in
from goalgraph.agent.tasks.task import KEEPER, PLAYER, Line
from goalgraph.session import Json

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Briefing:
    """What the actor is told this turn. `notes` is None without a scratchpad; `refutation` is the move guard's.

    `recall` is of ruled-out aims, and `remembered` of observations. Without `commands`, any move may be made.
    """

    aim: Aim | None
    recall: str
    notes: str | None
    refutation: str = ""
    remembered: str = ""
    exit_hint: str = ""
    subgoals: Sequence[str] = ()
    commands: Sequence[str] = ()


def _render(name: str, **values: object) -> str:
    return templates_in(_TEMPLATES).get_template(f"{name}.jinja").render(values).strip()


def actor_messages(character: Character, window: Window, briefing: Briefing) -> list[Json]:
    """The agent's own lines are its turns of the chat, in the form that it is asked to reply in."""
    form = character.form

    def turn(line: Line) -> tuple[str, str]:
        if line.speaker == character.name:
            said = line.text.strip('"') if form.quoted else line.text
            return "assistant", json.dumps({form.name: said}, ensure_ascii=False)
        named = character.task is None and line.speaker not in (NOTE, SCENE)
        return "user", f"{line.speaker}: {line.text}" if named else line.text

    system = _render("actor", character=character, keeps_notes=briefing.notes is not None)
    return _chat(system, window, list(map(turn, window.lines)), _render("actor_turn", form=form, **vars(briefing)))


def persona_messages(persona: str, window: Window, facts: str) -> list[Json]:
    turns = [
        ("assistant", json.dumps({"reply": line.text}, ensure_ascii=False))
        if line.speaker == KEEPER
        else ("user", line.text)
        for line in window.lines
    ]
    return _chat(_render("persona", persona=persona), window, turns, _render("persona_turn", facts=facts))


def _chat(system: str, window: Window, turns: list[tuple[str, str]], last: str) -> list[Json]:
    """Many chat templates insist that the user speaks first and that roles alternate."""
    opening = _render("hidden", hidden=window.hidden) or ("(Begin.)" if turns[0][0] == "assistant" else "")
    messages = [{"role": "system", "content": system}]
    for role, text in [("user", opening), *turns, ("user", last)]:
        if text and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n{text}"
        elif text:
            messages.append({"role": role, "content": text})
    return messages


def planner_messages(character: Character, window: Window, recall: str) -> list[Json]:
    return _coach_messages(character, window, _render("planner", character=character, recall=recall))


def subgoal_messages(character: Character, window: Window, known: str, subgoals: Sequence[str]) -> list[Json]:
    return _coach_messages(character, window, _render("subgoals", known=known, subgoals=subgoals))


def judge_messages(character: Character, window: Window, aim: Aim) -> list[Json]:
    return _coach_messages(character, window, _render("judge", character=character, aim=aim))


def fork_offer(candidates: Sequence[Candidate], notes: str) -> str:
    """The part of a fork's prompt that comes from memory."""
    return _render("fork_offer", candidates=candidates, notes=notes)


def fork_messages(character: Character, window: Window, recall: str, offer: str, proposal: Aim | None) -> list[Json]:
    return _coach_messages(character, window, _render("fork", recall=recall, offer=offer, proposal=proposal))


def _coach_messages(character: Character, window: Window, question: str) -> list[Json]:
    names = {NOTE: "Note", SCENE: "Scene"} | ({PLAYER: "Player", KEEPER: "Keeper"} if character.task else {})
    story = _render("conversation", lines=window.lines, hidden=window.hidden, names=names)
    return [
        {"role": "system", "content": _render("coach", character=character)},
        {"role": "user", "content": f"{story}\n\n{question}"},
    ]
