import pytest

from goalgraph.plan.compose import parse_overrides
from goalgraph.web.chats.settings.defaults import read_defaults
from goalgraph.web.chats.workspace import Workspace


@pytest.fixture
def start(lab):
    """Opens the lab's store as the app does. Calling it again is a restart."""
    opened = []

    def start(*words):
        if opened:
            opened.pop().close()
        opened.append(Workspace(read_defaults(parse_overrides(words))))
        return opened[0]

    yield start
    for workspace in opened:
        workspace.close()
