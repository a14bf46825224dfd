"""The form that each role must reply in, and how its reply is read.

The schemas bound each text so that a small model ends it. Not every server enforces them, so reading is lenient.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from goalgraph._util.structured import find_json
from goalgraph.agent.aims.verdict import Aim, Review, Status
from goalgraph.agent.memory.text import number_in, object_of, one_line, whole_number
from goalgraph.agent.tasks.task import MoveForm, Play
from goalgraph.session import Json

_MAX_RULE_CHARS = 400
_MAX_SUBGOALS = 4
_RATINGS = range(1, 8)


@dataclass(frozen=True)
class Draft:
    play: Play
    notes: str = ""
    usable: bool = True
    reason: str = ""


def _sentence(start: str = "[A-Za-z]") -> Json:
    return {"type": "string", "pattern": rf'^{start}[^".?!\\\n]{{4,100}}[.?!]$'}


def _line(longest: int) -> Json:
    """It may not open with a full stop, or a small model copies the dots of the example in its prompt."""
    return {"type": "string", "pattern": rf'^([^."\\\n][^"\\\n]{{0,{longest - 1}}})?$'}


def actor_schema(
    form: MoveForm, *, with_rule: bool, longest_notes: int, longest_reason: int, commands: Sequence[str]
) -> Json:
    reason = {"reason": _line(longest_reason)} if longest_reason else {}
    allowed: Json = {"enum": list(commands)} if commands else {"pattern": form.pattern}
    rule = {"rule": _line(_MAX_RULE_CHARS // 2)} if with_rule else {}
    notes = {"notes": _line(longest_notes)} if longest_notes else {}
    return object_of({**reason, form.name: {"type": "string", **allowed}, **rule, **notes})


def planner_schema(*, with_rule: bool) -> Json:
    rule = {"rule": _line(_MAX_RULE_CHARS // 2)} if with_rule else {}
    return object_of({"aim": _sentence("Try "), "first_step": _sentence(), **rule})


def subgoal_schema() -> Json:
    subgoals = {"type": "array", "items": _sentence(), "minItems": 1, "maxItems": _MAX_SUBGOALS}
    return object_of({"reason": _sentence(), "subgoals": subgoals})


def judge_schema() -> Json:
    return object_of(
        {
            "justification": _sentence(),
            "rating": whole_number(_RATINGS),
            "aim_status": {"type": "string", "enum": list(get_args(Status))},
            "suggestion": _sentence(),
            "next_aim": _sentence("Try "),
        }
    )


def fork_schema(candidates: int) -> Json:
    """The new aim is written before the choice, so that there is something to weigh the listed ones against."""
    choice = whole_number(range(candidates + 1))
    return object_of({"why": _sentence(), "new_aim": _sentence("Try "), "choice": choice})


def persona_schema(length_of_facts: int) -> Json:
    return object_of({"reply": _line(100 + 2 * length_of_facts)})


def read_draft(text: str, form: MoveForm, *, with_rule: bool) -> Draft:
    fields = _fields(text)
    move = fields.get(form.name)
    if move is None:
        return Draft(Play(_salvaged(text, form)), usable=False)
    claim = one_line(fields.get("rule"), _MAX_RULE_CHARS) if with_rule else ""
    notes, reason = (one_line(fields.get(name), len(text)) for name in ("notes", "reason"))
    return Draft(Play(_message(move, form), claim or None), notes, reason=reason)


def _message(move: object, form: MoveForm) -> str:
    message = move.strip() if isinstance(move, str) else json.dumps(move)
    return '"' + re.sub('["“”]', "'", message.strip('"“”')) + '"' if form.quoted else message


def _salvaged(text: str, form: MoveForm) -> str:
    """What is not JSON at all is plain speech. Broken JSON may hold private notes, so only a whole move is said."""
    whole = re.search(rf'"{re.escape(form.name)}"\s*:\s*"(?:[^"\\]|\\.)*"', text)
    if whole and (move := _fields(f"{{{whole[0]}}}").get(form.name)) is not None:
        return _message(move, form)
    return "" if re.search(r'\{\s*"', text) else text


def read_plan(text: str) -> Aim | None:
    fields = _fields(text)
    aim, rule = one_line(fields.get("aim")), one_line(fields.get("rule"), _MAX_RULE_CHARS)
    return Aim(aim, "planner", one_line(fields.get("first_step")), rule) if aim else None


def read_subgoals(text: str) -> list[str]:
    written = _fields(text).get("subgoals")
    subgoals = filter(None, map(one_line, written if isinstance(written, list) else ()))
    return list(dict.fromkeys(subgoals))[:_MAX_SUBGOALS]


def read_review(text: str) -> Review:
    """Without a whole-number rating from 1 to 7, nothing in the reply is used."""
    fields = _fields(text)
    rating = number_in(fields.get("rating"), _RATINGS)
    if rating is None:
        return Review()
    status: Any = one_line(fields.get("aim_status")).lower()
    return Review(
        rating=rating,
        status=status if status in get_args(Status) else "continue",
        justification=one_line(fields.get("justification")),
        suggestion=one_line(fields.get("suggestion")),
        next_aim=one_line(fields.get("next_aim")),
    )


def read_choice(text: str, candidates: int) -> tuple[int, str]:
    """The chosen candidate's number from 1, or 0 and a new aim. An unusable reply is 0 and no aim."""
    fields = _fields(text)
    number = number_in(fields.get("choice"), range(candidates + 1))
    return number or 0, one_line(fields.get("new_aim")) if number == 0 else ""


def read_speech(text: str) -> str:
    return one_line(_fields(text).get("reply", text), len(text))


def _fields(text: str) -> Json:
    value = find_json(text)
    return value if isinstance(value, dict) else {}
