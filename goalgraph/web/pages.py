"""The app's pages."""

from pathlib import Path

from fastapi import FastAPI


def add_pages(app: FastAPI, store: Path) -> None:
    """Filled in as the views arrive."""
