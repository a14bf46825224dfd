"""The form that each role must reply in, and how its reply is read.

The schemas bound each text so that a small model ends it. Not every server enforces them, so reading is lenient.
"""

import re
from typing import Any, get_args

from goalgraph.agent.verdict import Aim, Review, Status
from goalgraph.models.structured import find_json
from goalgraph.session import Json

_LONGEST_TEXT = 300


def _sentence(longest: int, start: str = "[A-Za-z]") -> Json:
    return {"type": "string", "pattern": rf'^{start}[^".?!\\\n]{{4,{longest}}}[.?!]$'}


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def actor_schema() -> Json:
    return _object(sentence=_sentence(160))


def planner_schema() -> Json:
    return _object(aim=_sentence(100, "Try "), first_step=_sentence(100))


def judge_schema() -> Json:
    return _object(
        justification=_sentence(100),
        rating={"type": "integer", "enum": list(range(1, 8))},
        aim_status={"type": "string", "enum": list(get_args(Status))},
        suggestion=_sentence(100),
        next_aim=_sentence(100, "Try "),
    )


def read_message(text: str) -> str:
    """What the agent says: its sentence in quotes, or else the reply as plain speech."""
    sentence = _fields(text).get("sentence")
    if not isinstance(sentence, str):
        return text
    unquoted = re.sub('["“”]', "'", sentence.strip().strip('"“”'))
    return f'"{unquoted}"'


def read_plan(text: str) -> Aim | None:
    fields = _fields(text)
    aim = one_line(fields.get("aim"))
    return Aim(aim, "planner", one_line(fields.get("first_step"))) if aim else None


def read_review(text: str) -> Review:
    """Without a whole-number rating from 1 to 7, nothing in the reply is used."""
    fields = _fields(text)
    rating = str(fields.get("rating")).strip().removesuffix(".0")
    if not re.fullmatch("[1-7]", rating):
        return Review()
    status: Any = one_line(fields.get("aim_status")).lower()
    return Review(
        rating=int(rating),
        status=status if status in get_args(Status) else "continue",
        justification=one_line(fields.get("justification")),
        suggestion=one_line(fields.get("suggestion")),
        next_aim=one_line(fields.get("next_aim")),
    )


def one_line(value: object) -> str:
    """Model text that is fit to be a node of the graph, or a line of a prompt."""
    text = value if isinstance(value, str) else ""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())[:_LONGEST_TEXT]


def _fields(text: str) -> Json:
    value = find_json(text)
    return value if isinstance(value, dict) else {}
