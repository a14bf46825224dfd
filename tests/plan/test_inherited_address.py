"""A server's address in an earlier layer of settings is not for a model that runs on this machine."""

import pytest

from goalgraph.plan.compose import parse_overrides
from goalgraph.web.chats.settings.catalogue import Catalogue
from goalgraph.web.chats.settings.defaults import read_defaults
from goalgraph.web.chats.storage.records import ModelChoice
from support.lab import ASKS_THREE_TIMES


@pytest.fixture(autouse=True)
def _served_by_default(lab, server):
    actor = f"{{model: openai/x, api_base: '{server.url}', extra_headers: {{X-Team: a}}, extra_body: {{min_p: 0.1}}}}"
    config = f"actor: {actor}\njudge: {{api_base: '{server.url}'}}\nrunner: {{mlflow: false}}\n"
    (lab.path / "conf" / "config.yaml").write_text(config)
    lab.study(ASKS_THREE_TIMES)


@pytest.mark.parametrize("word", ["model=scripted", "actor.model=scripted/random"])
def test_the_scripted_model_simply_runs(lab, server, word):
    assert lab.run(word).json["simulated"] is True
    assert not server.requests


def test_a_served_model_over_a_scripted_one_still_goes_to_the_server(lab, server):
    lab.study(ASKS_THREE_TIMES.replace("replicates=2,", "replicates=2, base={'model': 'scripted'},"))
    assert lab.run("actor.model=openai/other").json["simulated"] is False
    assert {body["model"] for body in server.requests} == {"other"}


def test_an_address_that_is_given_with_the_scripted_model_is_refused(lab, server):
    assert "needs no server" in lab.run("model=scripted", f"actor.api_base={server.url}", expect=2).err


def test_the_app_offers_the_models_of_this_machine():
    catalogue = Catalogue(read_defaults(parse_overrides([])))
    assert catalogue.block(ModelChoice(provider="scripted", model="random"), "actor").api_base is None
    assert catalogue.provider("local").name == "Embedded"
