"""Reading JSON out of a model's reply."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

# Bounds the work on a long reply that is full of braces and holds no JSON.
_MAX_STARTS = 20


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def find_json(text: str) -> Any:
    """The JSON value that `text` is, else the first object or array in it (in a fence, say), else None."""
    decoder = json.JSONDecoder(strict=False, parse_constant=_refuse_constant)
    try:
        return decoder.decode(text)
    except (ValueError, RecursionError):
        pass
    # After an opening fence comes the answer; before it may come prose with brackets of its own.
    body = text.partition("```")[2] or text
    starts = (index for index, character in enumerate(body) if character in "{[")
    for start in islice(starts, _MAX_STARTS):
        try:
            return decoder.raw_decode(body, start)[0]
        except (ValueError, RecursionError):
            continue
    return None


def closes_its_first_bracket(text: str) -> bool:
    """Whether the first object or array in `text` is whole JSON."""
    start = re.search(r"[{\[]", text)
    try:
        json.JSONDecoder(strict=False).raw_decode(text, start.start() if start else 0)
    except (ValueError, RecursionError):
        return False
    return True


def check_schema(schema: Mapping[str, Any]) -> None:
    """Raise ValueError for a schema that no reply could be checked against."""
    _validator(json.dumps(schema))


@lru_cache(maxsize=256)
def _validator(schema_text: str) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from referencing import Registry

    schema = json.loads(schema_text)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"schema is not a valid JSON Schema: {error.message}") from None
    # An empty registry keeps a remote $ref from being fetched.
    return Draft202012Validator(schema, registry=Registry())


def parse_against(text: str, schema: Mapping[str, Any]) -> Any:
    """The JSON in `text` if it fits `schema`, else None."""
    value = find_json(text)
    return value if _validator(json.dumps(schema)).is_valid(value) else None


def split_reasoning(content: str) -> tuple[str, str]:
    """Separate a leading <think> block from the answer: (reasoning, answer)."""
    content = content.strip()
    thought, closed, answer = content.partition("</think>")
    # Some chat templates put the opening tag in the prompt, so the closing one is enough, unless it is only spoken of.
    is_mention = "<think>" in thought or (thought.endswith((" ", "`", '"', "'")) and not answer.startswith("\n"))
    if content.startswith("<think>") or (closed and not is_mention):
        return thought.removeprefix("<think>").strip(), answer.strip()
    return "", content
