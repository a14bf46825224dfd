from contextlib import ExitStack

import pytest

from goalgraph.models.keys import address_variables
from support.providers import StandIn
from support.server import free_port


@pytest.fixture
def stand_in(monkeypatch):
    """Starts the stand-in for a model's provider, and sets that provider's own variables to it."""
    started = {}
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")  # a client that overlooks them gets nowhere

    def start(model):
        name = model.partition("/")[0].removesuffix("_chat")
        if name not in started:
            started[name] = stack.enter_context(StandIn(name))
            for variable in address_variables(name):
                monkeypatch.delenv(variable, raising=False)
            for variable, value in started[name].env.items():
                monkeypatch.setenv(variable, value)
        return started[name]

    with ExitStack() as stack:
        yield start
