import pytest

from support.api import LIGHT, Api, Troupe
from support.app import Served
from support.browser import chromium
from support.server import ModelServer


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def _shared_app(tmp_path_factory):
    """One app, on one loopback model server, for the tests that leave both running."""
    models, folder = ModelServer(), tmp_path_factory.mktemp("app")
    words = (*models.overrides, LIGHT, "persistence=1", "runner.retries=0", "actor.api_key_env=OPENAI_API_KEY")
    with Served(folder, *words, env={"OPENAI_API_KEY": "sk-test-0123456789abcdef"}) as app:
        app.models, app.folder = models, folder
        yield app
    models.close()


@pytest.fixture
def served(_shared_app):
    _shared_app.models.respond = _shared_app.troupe = Troupe()
    _shared_app.models.requests.clear()
    return _shared_app


@pytest.fixture
def api(served):
    with served.client() as http:
        yield Api(http)
