"""Strict stand-ins for the hosted providers, on loopback. They refuse what the real services refuse.

The rules come from the providers' SDKs and docs and from litellm, never from the code that they check.
"""

from support.providers import anthropic, openai, others, variants
from support.providers.answers import Answer
from support.providers.service import Service

PROVIDERS = {**openai.PROVIDERS, **anthropic.PROVIDERS, **variants.PROVIDERS, **others.PROVIDERS}

__all__ = ["PROVIDERS", "Answer", "StandIn"]


class StandIn(Service):
    """The stand-in for one of `PROVIDERS`. `Service` lists what a test can set and read."""

    def __init__(self, name):
        super().__init__(PROVIDERS[name])
