"""Schemathesis on every route of the schema. FUZZ_EXAMPLES=200 makes it a long run."""

import os
from contextlib import suppress
from dataclasses import replace
from random import Random
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from goalgraph.web.access import Access
from goalgraph.web.app import create_app
from goalgraph.web.chats.settings.defaults import read_defaults
from goalgraph.web.chats.storage.records import Profile
from goalgraph.web.chats.workspace import Workspace
from support.api import ByChance

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "2"))


@pytest.fixture
def workspace(lab, monkeypatch):
    """Only the scripted model can be called: no other is configured, there is no key, and nothing is embedded."""
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    workspace = Workspace(replace(read_defaults({}), other_models=[]))
    workspace.switchboard.gateway.embedder = ByChance()
    assert [each.id for each in workspace.resolver.catalogue.providers() if each.ready] == ["scripted"]
    yield workspace
    workspace.close()


def test_no_request_makes_the_server_fail(workspace):
    app = create_app(workspace, Access(names=frozenset({"testserver"})))
    operations = [each.ok() for each in schemathesis.openapi.from_asgi("/openapi.json", app).get_all_operations()]
    chat, chance, statuses = workspace.create(workspace.starter), Random(1), []

    def with_real_ids(case):
        """Or nearly every request would end at a 404."""
        nonlocal chat
        chat = workspace.create(workspace.starter) if chat.deleted else chat
        real = {"chat_id": chat.id, "x-chat-id": chat.id, "graph_id": "example-flaky_test"}
        real |= {"agent_id": chat.setup.agents[0].agent_id, "source_agent_id": chat.setup.agents[-1].agent_id}
        real["preset_id"] = next(iter(workspace.presets.all()), None) or workspace.presets.add(
            Profile(agent_name="A", goal="B")
        )
        case.headers["x-chat-id"] = chat.id
        for part in (case.path_parameters, case.query, case.body):
            for name in part.keys() & real.keys() if isinstance(part, dict) else ():
                part[name] = real[name]

    for operation in operations:
        for mode in GenerationMode:

            @seed(1)
            @settings(
                max_examples=EXAMPLES,
                deadline=None,
                database=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def attempt(case):
                if chance.random() < 0.8:
                    with_real_ids(case)
                statuses.append(case.call_and_validate(checks=[not_a_server_error]).status_code)
                assert not [line for line in workspace.log.lines() if "Traceback" in line]
                workspace.log.clear()

            with suppress(SkipTest, Unsatisfiable):  # a route that takes nothing cannot be given anything wrong
                attempt()
    assert min(statuses.count(200), statuses.count(400)) > len(operations) // 4
