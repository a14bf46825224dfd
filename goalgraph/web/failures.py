"""Every failure reaches a caller as {"error": "A sentence."}."""

import json
import traceback

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from goalgraph._util.environment import redact
from goalgraph.errors import BadInputError, RunError
from goalgraph.web.chats.errors import BusyError, NotFoundError
from goalgraph.web.chats.log import Log

# A model's failure is not the app's, so it is 424, Failed Dependency.
_STATUSES = ((NotFoundError, 404), (BusyError, 409), (BadInputError, 400), (RunError, 424))
_MAX_ERROR_CHARS = 1000


class Failure(BaseModel):
    error: str


def add_failure_handlers(app: FastAPI, log: Log) -> None:
    async def answer(request: Request, error: Exception) -> Response:
        status, reason = explain(error)
        reason = redact(reason)[:_MAX_ERROR_CHARS]
        detail = "".join(traceback.format_exception(error)) if status == 500 else reason
        log.note(f"{request.method} {request.scope['path'][:200]}: {status} {detail}")
        headers = error.headers if isinstance(error, HTTPException) else None
        return Response(json.dumps({"error": reason}), status, headers, "application/json")

    for kind in (BadInputError, RunError, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, answer)


def explain(error: Exception) -> tuple[int, str]:
    """A status, and a sentence."""
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail.removesuffix('.')}."
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return 400, f"The body is not JSON: {first['ctx']['error']}."
        name = ".".join(map(str, first["loc"][1:])) or "The body"
        if first["type"] == "missing":
            return 400, f"'{name}' needs a value."
        return 400, f"{name}: {first['msg'].removeprefix('Value error, ')}."
    if isinstance(error, OSError):
        return 507, f"The store cannot be used: {error}."
    known = ((status, str(error)) for kind, status in _STATUSES if isinstance(error, kind))
    return next(known, (500, f"The app failed ({type(error).__name__}). The log has more."))
