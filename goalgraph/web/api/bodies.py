"""Lets a route that is written for JSON take a form too."""

import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.routing import APIRoute
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, model_validator
from starlette.requests import ClientDisconnect
from starlette.types import Message

from goalgraph.errors import BadInputError, hint
from goalgraph.session import Json
from goalgraph.web.guard import UPLOAD_PATH

_FORM = "application/x-www-form-urlencoded"
_JSON = "application/json"
_DEEPEST = 4


class Fields(BaseModel):
    """A body. A form cannot send null, so an empty field counts as left out."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Json) -> Json:
        filled = {name: value for name, value in given.items() if value not in ("", None)}
        cls.refuse_unknown(list(filled))
        return filled

    @classmethod
    def refuse_unknown(cls, names: list[str]) -> None:
        """A misspelt field would leave its default in force without a word."""
        for name in (name for name in names if not cls.takes(name)):
            raise BadInputError(f"There is no field '{name[:100]}'. {hint(name[:100], [*cls.model_fields, 'chat_id'])}")

    @classmethod
    def takes(cls, name: str) -> bool:
        aliases = (field.validation_alias for field in cls.model_fields.values())
        return name in cls.model_fields or any(
            name in each.choices for each in aliases if isinstance(each, AliasChoices)
        )


def _from_form(value: Any) -> Any:
    """In a form, a list is a repeated field or JSON text, and a table is JSON text."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        if value.lstrip().startswith(("[", "{")):
            return _whole(json.loads(value), 0)
    return [value]


Ids = Annotated[list[str], BeforeValidator(_from_form)]
IdTable = Annotated[dict[str, str], BeforeValidator(_from_form)]
Table = Annotated[Json, Body()]  # the chats check it themselves; `with_schema` describes it


def new_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=_FormOrJson)


def with_schema(properties: Json, required: tuple[str, ...] = ()) -> Json:
    """For `openapi_extra`, where a route takes a `Table`."""
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"requestBody": {"content": {_JSON: {"schema": schema}}}}


def describe_forms(schema: Json) -> Json:
    for operations in schema["paths"].values():
        for operation in operations.values():
            content = operation.get("requestBody", {}).get("content", {})
            if _JSON in content:
                content[_FORM] = content[_JSON]
    return schema


class _FormOrJson(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            if request.method == "GET" or request.scope["path"] == UPLOAD_PATH:
                return await handler(request)
            fields = await _fields_of(request)
            request.state.chats_in_body = [str(fields.pop(name, None) or "") for name in ("chat_id", "session_id")]

            async def receive() -> Message:
                return {"type": "http.request", "body": json.dumps(fields).encode()}

            headers = [each for each in request.scope["headers"] if each[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", _JSON.encode())]
            return await handler(Request(request.scope, receive))

        return handle


async def _fields_of(request: Request) -> Json:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        body = await request.body()
        # `curl -d '{...}'` calls its JSON a form.
        if kind in (_FORM, "multipart/form-data") and not body.lstrip().startswith(b"{"):
            async with request.form(max_files=0) as form:
                fields = {name: each if len(each := form.getlist(name)) > 1 else each[0] for name in form}
        else:
            fields = json.loads(body) if body.strip() else {}
    except (ClientDisconnect, LookupError, RecursionError, ValueError):
        raise BadInputError("The body cannot be read. Send a JSON object or a form, in UTF-8.") from None
    if not isinstance(fields, dict):
        raise BadInputError('The body must be a JSON object, such as {"user_message": "Hello."}, or a form.')
    whole: Json = _whole(fields, 0)
    return whole


def _whole(value: Any, depth: int) -> Any:
    """JSON can hold half a surrogate pair, which no file can. A browser's form ends its lines in CRLF."""
    if depth > _DEEPEST:
        raise BadInputError("The body is nested more deeply than any route needs.")
    if isinstance(value, dict):
        return {_whole(name, depth): _whole(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list):
        return [_whole(each, depth + 1) for each in value]
    return value.encode(errors="replace").decode().replace("\r\n", "\n") if isinstance(value, str) else value
