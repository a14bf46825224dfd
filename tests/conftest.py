import gc
import os
import sys
from copy import deepcopy
from functools import cache

import pytest

from goalgraph._util.environment import stop_calls_home
from goalgraph.cli import main
from goalgraph.models import embeddings
from goalgraph.plan import compose, conf
from goalgraph.store import registration
from support.lab import Lab
from support.server import ModelServer

# Before any test module imports MLflow or litellm by itself.
stop_calls_home()
# Before numpy or torch loads. Each worker has one core, and their threads spin while they wait for another.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_sessionfinish():
    gc.freeze()  # or pytest and then Python search every loaded library for garbage, several times over


@pytest.fixture(scope="session", autouse=True)
def _do_things_once():
    """A command does each of these once, and the suite runs thousands of commands. All stay the real thing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conf, "_read", _once_for_each_content(conf._read))
        patch.setattr(compose, "resolve", _once_for_each_value(compose.resolve))
        patch.setattr(embeddings, "_load", _once_for_each_batch(embeddings._load))
        patch.setattr(main, "build_parser", cache(main.build_parser))
        patch.setattr(registration, "package_sha256", cache(registration.package_sha256))
        yield


@pytest.fixture(scope="session", autouse=True)
def _do_not_wait_for_the_disk():
    """Only a power cut could show the difference. A command in a process of its own still waits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)  # which also refuses a closed file
        yield


def _once_for_each_value(resolve):
    resolved = {}

    def resolve_once(*layers):
        if (key := repr(layers)) not in resolved:
            resolved[key] = resolve(*layers)
        return deepcopy(resolved[key])

    return resolve_once


def _once_for_each_content(read):
    layers = {}

    @cache
    def shipped(folder):
        return content(folder)

    def content(folder):
        return tuple((path.relative_to(folder), path.read_bytes()) for path in folder.rglob("*.yaml"))

    def read_once(folders, group, name, file):
        key = (*map(content, folders[:-1]), shipped(folders[-1]), group, name)
        if key not in layers:
            layers[key] = read(folders, group, name, file)
        return deepcopy(layers[key])

    return read_once


def _once_for_each_batch(load):
    """A whole batch, since a text's last digits depend on the texts beside it."""

    @cache
    def load_once():
        model = load()
        encode = model.encode
        encode_once = cache(lambda texts, **options: encode(list(texts), **options))
        model.encode = lambda texts, **options: encode_once(tuple(texts), **options)
        return model

    return load_once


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
