"""Calls through the product's gateway to a stand-in, under a real model's name."""

from threading import Event

from goalgraph.models.calls import Request
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import ModelSettings

HELLO = [{"role": "user", "content": "Hello"}]


class CountedWaits(Event):
    """In place of a gateway's `stopping`, so that no retry waits."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, seconds):
        self.waits.append(seconds)


class Model:
    """One model block, opened. `notes` has what the user would be told."""

    def __init__(self, model, *, retries=0, **settings):
        self.settings, self.notes = ModelSettings(model=model, **settings), []
        self.gateway = Gateway(timeout=60, retries=retries)
        self.gateway.stopping = CountedWaits()
        self.gateway.open(self.settings, self.notes.append)

    def ask(self, messages=HELLO, *, schema=None, tools=None, **parameters):
        return self.gateway.complete(Request(self.settings, messages, 7, schema, tools, parameters=parameters))
