"""Loading from the Hugging Face hub, with no request once the files are on disk."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def load_cached_first(load: Callable[..., T], name: str, **options: object) -> T:
    from transformers.utils import logging

    logging.set_verbosity_error()
    try:
        logging.disable_progress_bar()
        return load(name, local_files_only=True, **options)
    except (OSError, ValueError):
        logging.enable_progress_bar()  # a download is long enough to want one
        return load(name, **options)
