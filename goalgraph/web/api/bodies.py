"""What the bodies of all routes have in common."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from goalgraph.errors import BadInputError, hint
from goalgraph.session import Json
from goalgraph.web.chats.storage.files import writable

CHAT_FIELDS = ("chat_id", "session_id")


def _own_fields(body: Any) -> Json:
    """Without the fields that name a chat, which `current` reads."""
    if not isinstance(body, dict):
        raise BadInputError("The body must be a JSON object, sent with Content-Type: application/json.")
    try:
        return writable({name: value for name, value in body.items() if name not in CHAT_FIELDS})
    except RecursionError:
        raise BadInputError("The body is nested more deeply than any route needs.") from None


class Fields(BaseModel):
    """A body. A field that is empty or null counts as left out."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_and_filled(cls, body: Any) -> Json:
        given = _own_fields(body)
        # A misspelt field would leave its default in force without a word.
        for name in (name[:100] for name in given if name not in cls.model_fields):
            raise BadInputError(f"There is no field '{name}'. {hint(name, [*cls.model_fields, 'chat_id'])}")
        return {name: value for name, value in given.items() if value not in ("", None)}


# For a route that takes no fields, so that a chat named in a wrong way does not cost the current one its turns.
NoFields = Annotated[Fields, Body(default_factory=Fields)]
# The chats check it themselves, and `with_schema` describes it.
Table = Annotated[Json, BeforeValidator(_own_fields), Body(default_factory=dict)]


def with_schema(properties: Json, required: tuple[str, ...] = ()) -> Json:
    """For `openapi_extra`, where a route takes a `Table`."""
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}
