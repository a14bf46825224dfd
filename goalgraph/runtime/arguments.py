"""Checks what a subject hands to its session. A mistake here is a bug in the subject."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from goalgraph._util.structured import check_schema
from goalgraph._util.values import show
from goalgraph.errors import hint
from goalgraph.models.settings import PARAMETERS, TOOL_MODES, ModelSettings
from goalgraph.session import Config, Json, plain

# A subject may not record a different value under these names.
RESERVED_COLUMNS = frozenset(
    {"session_id", "arm", "replicate", "item_index", "unit_id", "turn"}
    | {"run_label", "fingerprint", "simulated", "exploratory"}
    | {"finished", "lost", "lost_reason"}
)
_NOT_MESSAGES = 'messages must be a list such as [{"role": "user", "content": "Hello"}]'


def plain_call(role: str, messages: Any, schema: Any, tools: Any, parameters: Json) -> Json:
    """A model call as it is journalled."""
    is_list = isinstance(messages, list | tuple) and len(messages) > 0
    if not is_list:
        raise TypeError(_NOT_MESSAGES)
    # Most are a role and a text, and every message of every call comes this way.
    copies = [
        each.copy()
        if type(each) is dict and len(each) == 2 and type(each.get("role")) is type(each.get("content")) is str
        else _plain_message(each)
        for each in messages
    ]
    if schema is not None and not isinstance(schema, Mapping | Config):
        raise TypeError("schema must be a JSON Schema as a dict; for a pydantic model, pass its model_json_schema()")
    if schema is not None:
        check_schema(plain(schema))
    offered = [_plain_tool(tool) for tool in tools] if tools else None
    asked = {"role": role, "messages": copies, "schema": plain(schema), "tools": offered}
    return asked | {"parameters": plain(parameters)} if parameters else asked


def check_parameters(model: ModelSettings, asked: Json) -> None:
    for name in (parameters := asked.get("parameters") or {}).keys() - PARAMETERS:
        raise TypeError(f"ask takes no '{name}'. {hint(name, PARAMETERS)}")
    try:
        choice = model.with_parameters(parameters).tool_choice
    except ValidationError as error:  # whose own message would quote the value, and that may be a key
        fault = error.errors()[0]
        raise ValueError(f"ask was given a wrong {next(iter(fault['loc']), 'parameter')}: {fault['msg']}") from None
    if parameters.get("tool_choice") == "required" and not asked["tools"]:
        raise ValueError("tool_choice is 'required', but the call offers no tools")
    if choice not in (None, *TOOL_MODES) and (asked["tools"] or "tool_choice" in parameters):
        offered = [tool["function"]["name"] for tool in asked["tools"] or ()]
        if choice not in offered:
            raise ValueError(
                f"tool_choice is '{choice}', which is not on offer. {hint(choice, [*offered, *TOOL_MODES])}"
            )


def _plain_message(message: Any) -> Any:
    if not isinstance(message, Mapping) or "role" not in message:
        raise TypeError(_NOT_MESSAGES)
    return plain(message)


def _plain_tool(tool: Any) -> Json:
    function = tool.get("function", tool) if isinstance(tool, Mapping) else None
    if not isinstance(function, Mapping) or "name" not in function:
        raise TypeError('each tool must be a dict such as {"name": ..., "description": ..., "parameters": ...}')
    return {"type": "function", "function": {name: plain(function[name]) for name in function if name != "type"}}


def check_branches(branches: Any, at_once: Any) -> None:
    is_mapping = isinstance(branches, Mapping)
    if not is_mapping or not all(isinstance(name, str) and callable(play) for name, play in branches.items()):
        raise TypeError('in_parallel takes functions of a session by name, such as {"critic": lambda branch: ...}')
    if at_once is not None and (type(at_once) is not int or at_once < 1):
        raise ValueError(f"at_once must be 1 or more, not {at_once!r}")


def plain_columns(columns: Any, known: Json) -> Json:
    """A row or outcomes as they are journalled. A reserved name may only repeat its `known` value."""
    if not isinstance(columns, Mapping):
        raise TypeError(f'a subject returns its outcomes as a dict, such as {{"solved": True}}, not {columns!r}')
    checked: Json = plain(columns, infinite=True)
    for name in sorted(RESERVED_COLUMNS.intersection(checked)):
        if name not in known or checked.pop(name) != known[name]:
            raise ValueError(f"the column '{name}' is filled in for you; record yours under another name")
    return checked


class OutcomeError(ValueError):
    """The plan cannot be applied to what a session returned."""


def attachment_content(name: str, data: Any) -> Json:
    if not re.fullmatch(r"\w([\w .-]{0,98}\w)?", name):
        raise ValueError(f"'{name}' must be a plain file name, such as notes.txt")
    if isinstance(data, bytes | bytearray):
        return {"base64": b64encode(data).decode()}
    return {"text": show(plain(data))}
