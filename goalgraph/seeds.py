"""Hashes and seeds that are the same in every process, unlike Python's own hash()."""

import hashlib
import json


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that depends on every part. It has 52 bits, so JSON readers keep it exact."""
    return int(digest(parts)[:13], 16)
