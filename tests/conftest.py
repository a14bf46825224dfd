import sys

import pytest

from goalgraph.quiet import stop_calls_home
from support.lab import Lab
from support.server import ModelServer

# Before any test module imports MLflow or litellm by itself.
stop_calls_home()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])  # running a study file adds its folder
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "COHERE_API_KEY", "CO_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CHATGPT_TOKEN_DIR", str(tmp_path / "login"))  # never the developer's own
    return Lab(tmp_path)


@pytest.fixture
def server():
    server = ModelServer()
    yield server
    server.close()
