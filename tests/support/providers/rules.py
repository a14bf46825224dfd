"""What the providers' rules share: refusals, the SDKs' types, litellm's table of models, and schemas."""

import json
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

TODAY = "2026-12-30"  # models retired by then are refused; fixed, so that no test fails by the calendar
_BUILDING = threading.Lock()  # importing an SDK and building its validators are not safe on several threads


class RefusedError(Exception):
    """A request that the provider refuses. Each provider words it in its own error body."""

    def __init__(self, message, param=None, code=None, status=400):
        super().__init__(message)
        self.message, self.param, self.code, self.status = message, param, code, status


def refuse_if(broken, message, param=None, code=None, status=400):
    if broken:
        raise RefusedError(message, param, code, status)


def check_ranges(body, **ranges):
    for name, (least, most) in ranges.items():
        value = body.get(name)
        if value is not None and not least <= value <= most:
            side = "below_min" if value < least else "above_max"
            kind = "decimal" if isinstance(most, float) else "integer"
            raise RefusedError(f"{name}: range: {least}..{most}, but got {value}", name, f"{kind}_{side}_value")


@cache
def model_table():
    folder = Path(find_spec("litellm").origin).parent
    return json.loads((folder / "model_prices_and_context_window_backup.json").read_bytes())


def model_row(name, provider):
    """litellm's row for a model that the provider still serves, or None."""
    row = model_table().get(name, {})
    return row if row.get("litellm_provider") == provider and row.get("deprecation_date", "9") > TODAY else None


def misfit(body, type_path):
    """How `body` fails an SDK's request type, as pydantic's kind of error, the path and a message; or None."""
    with _BUILDING:
        validator = _request_validator(type_path)
    try:
        validator.validate_python(body, strict=True, extra="forbid")
    except ValidationError as failure:
        errors = failure.errors()
        # A union reports on every member: leave out those that the value's type or role rules out.
        others = {each["loc"][:-1] for each in errors if each["loc"][-1:] in (("type",), ("role",))}
        meant = [each for each in errors if not any(each["loc"][: len(other)] == other for other in others)]
        error = max(meant or errors, key=lambda each: len(_path(body, each)))
        return error["type"], ".".join(map(str, _path(body, error))), error["msg"]
    return None


def checked(reply, type_path, extra="forbid"):
    """`reply`, once it fits an SDK's response model."""
    with _BUILDING:
        model = _response_model(type_path)
    model.model_validate(reply, extra=extra)
    return reply


def _sdk_type(path):
    module, name = path.rsplit(".", 1)
    return getattr(import_module(module), name)


@cache
def _response_model(path):
    model = _sdk_type(path)
    model.model_rebuild()
    return model


@cache
def _request_validator(path):
    return SchemaValidator(_eager(TypeAdapter(_sdk_type(path)).core_schema))


def _eager(schema):
    """pydantic checks an Iterable only as it is read, so make each a list."""
    if isinstance(schema, list | tuple):
        return type(schema)(map(_eager, schema))
    if not isinstance(schema, dict):
        return schema
    copy = {key: _eager(value) for key, value in schema.items()}
    return {**copy, "type": "list"} if copy.get("type") == "generator" else copy


def _path(value, error):
    """The error's location, without the names of union members."""
    path = []
    for step in error["loc"]:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            path.append(step)
            value = value[step]
    return [*path, error["loc"][-1]] if error["type"] == "missing" else path


def subschemas(schema, path=()):
    """Each schema within `schema`, itself first, with its path."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for key in ("properties", "$defs", "definitions"):
        for name, part in schema.get(key, {}).items():
            yield from subschemas(part, (*path, key, name))
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        for index, part in enumerate(schema.get(key, ())):
            yield from subschemas(part, (*path, key, str(index)))
    for key in ("items", "additionalProperties"):
        yield from subschemas(schema.get(key), (*path, key))


def has_type(schema, name):
    kind = schema.get("type")
    return name in kind if isinstance(kind, list) else kind == name
