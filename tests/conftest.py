import pytest

from goalgraph.quiet import stop_calls_home
from support.lab import Lab
from support.server import ModelServer

# Before any test module imports MLflow or litellm by itself.
stop_calls_home()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return Lab(tmp_path)


@pytest.fixture
def server():
    server = ModelServer()
    yield server
    server.close()
