"""Renders the pages. Every value is escaped."""

from base64 import b64encode
from collections.abc import Callable, Coroutine
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goalgraph.errors import BadInputError, RunError
from goalgraph.runtime.journal import strict_json
from goalgraph.web.failures import explain


@cache
def _templates() -> Environment:
    return Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    page = _templates().get_template(template).render(values)
    return HTMLResponse(page.encode(errors="replace"), status)  # a model may write half a surrogate pair


def embedded(svg: bytes) -> str:
    """As an image, an SVG runs no script and loads nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def as_json(content: object) -> Response:
    """In ASCII, so that any text survives."""
    return Response(strict_json(content), media_type="application/json")


class PageRoute(APIRoute):
    """Tells a person who opened an address what is wrong in a page. A script's request gets the API's JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_page(request: Request) -> Response:
            try:
                return await handle(request)
            except (BadInputError, RunError, RequestValidationError) as error:
                if "text/html" not in request.headers.get("accept", ""):
                    raise
                status, problem = explain(error)
                section = "Workflows" if request.url.path.startswith("/workflows") else "Studies"
                return render("problem.html", status, section=section, problem=problem)

        return handle_as_page
