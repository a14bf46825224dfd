"""Puts the app together."""

from pathlib import Path

from fastapi import FastAPI

from goalgraph.web.pages import add_pages


def create_app(store: Path) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None)
    add_pages(app, store)
    return app
