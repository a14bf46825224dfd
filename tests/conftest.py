import sys
from copy import deepcopy
from functools import cache

import pytest

from goalgraph._util.environment import stop_calls_home
from goalgraph.models import embeddings
from goalgraph.plan import conf
from support.lab import Lab
from support.server import ModelServer

# Before any test module imports MLflow or litellm by itself.
stop_calls_home()


@pytest.fixture(scope="session", autouse=True)
def _load_things_once():
    """A command does each of these once, and the suite runs a thousand commands. Both stay the real thing."""
    compose, composed = conf._read, {}

    def compose_once_for_each_content(folders, group, name, file):
        files = [[(path.relative_to(each), path.read_bytes()) for path in each.rglob("*.yaml")] for each in folders]
        key = repr((files, group, name))
        if key not in composed:
            composed[key] = compose(folders, group, name, file)
        return deepcopy(composed[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conf, "_read", compose_once_for_each_content)
        patch.setattr(embeddings, "_load", cache(embeddings._load))
        yield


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
