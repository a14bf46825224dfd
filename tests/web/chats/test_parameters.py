"""What a chat sends when nobody has chosen a temperature or a limit, and the models that it suggests."""

import json
import re
import shutil
from importlib.metadata import distribution

import pytest

from goalgraph.errors import BadInputError
from goalgraph.plan.prepare import prepare
from goalgraph.study import load_study
from goalgraph.web.chats.settings.table import updated
from goalgraph.web.chats.study_file import study_text
from goalgraph.web.chats.turns import generate
from support.api import LIGHT
from support.lab import REPO

HOSTED = {"provider": "openai", "model": "gpt-6-luna"}
HOSTED_JUDGE = {"judge_provider": "anthropic", "judge_model": "claude-haiku-5-5"}
CHOSEN = {"temperature": 0.2, "max_tokens": 5000, "reasoning_effort": "low"}
NAMES = ("temperature", "max_tokens", "reasoning_effort")


@pytest.fixture(autouse=True)
def _shipped_temperature(lab):
    lab.write("conf/config.yaml", "actor: {model: scripted/random, temperature: auto}\nrunner: {mlflow: false}\n")


def models_after(workspace, chat, changes):
    for change in changes:
        chat.edit(lambda setup, change=change: updated(setup, change, workspace.resolver))
    return workspace.resolver.casting(chat.setup, chat.setup.agents[0]).models


@pytest.mark.parametrize(
    ("words", "changes", "actor", "judge"),
    [
        ((), [], (0.7, 1024, None), None),
        ((), [HOSTED], (None, None, None), None),
        ((), [HOSTED, {"provider": "scripted", "model": "random"}], (0.7, 1024, None), None),
        ((), [{"temperature": 0.7}, HOSTED | {"reasoning_effort": "low"}], (0.7, None, "low"), None),
        ((), [HOSTED_JUDGE], (0.7, 1024, None), (None, None, None)),
        (["actor.max_tokens=1024"], [HOSTED], (None, 1024, None), None),
        (["actor.temperature=null", "actor.max_tokens=null"], [], (None, None, None), None),
        (["judge.model=scripted/echo"], [HOSTED_JUDGE], (0.7, 1024, None), (None, None, None)),
        (["judge.model=scripted/echo"], [], (0.7, 1024, None), None),
        ((), [CHOSEN | {"judge_model": "openai/gpt-4o"}], (0.2, 5000, "low"), (0.2, 5000, None)),
        ((), [CHOSEN | {"judge_model": "openai/gpt-6-luna", "top_k": 5}], (0.2, 5000, "low"), (None, 5000, "low")),
        ((), [CHOSEN | {"judge_model": "openai/gpt-4o", "judge_temperature": 0}], (0.2, 5000, "low"), (0, 5000, None)),
        (["judge.model=scripted/echo", "judge.thinking_budget=9"], [CHOSEN], (0.2, 5000, "low"), (0.2, 5000, None)),
    ],
)
def test_only_what_was_chosen_follows_a_chat_to_a_hosted_model_and_into_its_study(
    start, lab, words, changes, actor, judge
):
    workspace = start(LIGHT, *words)
    chat = workspace.create(workspace.starter)
    models = models_after(workspace, chat, changes)
    expected = {"actor": actor, "judge": judge or actor}
    assert {role: tuple(getattr(models[role], name) for name in NAMES) for role in expected} == expected
    with chat.held() as story:
        lab.write("studies/trial.py", study_text(story))
    frozen = prepare(load_study("trial"), {}, "registered").settings["on"]
    assert {role: frozen[role] for role in expected} == {
        role: models[role].model_dump(mode="json") for role in expected
    }


def test_a_stored_chat_keeps_its_numbers_and_its_nulls(start, lab):
    shutil.copytree(REPO / "tests" / "samples" / "app_format_1", lab.path / "mlruns" / "app")
    workspace = start()
    chat = workspace.chat(workspace.summaries()[0].session_id)
    stored = chat.setup.actor
    assert models_after(workspace, chat, [{"temperature": None}])["actor"].temperature is None
    assert models_after(workspace, chat, [HOSTED])["actor"].max_tokens == stored.max_tokens == 1024


@pytest.mark.parametrize("name", ["extra_headers", "extra_body", "judge_extra_headers", "judge_extra_body"])
def test_extras_come_only_from_the_start(start, name):
    workspace = start('actor.extra_body={"a": 1}')
    with pytest.raises(BadInputError, match=f"A request cannot set {name}"):
        updated(workspace.starter, {name: {"a": "2"}}, workspace.resolver)
    assert workspace.resolver.model_of(workspace.starter).extra_body == {"a": 1}


def test_a_copy_of_a_chat_has_the_images_that_its_memory_sent(start, lab):
    memory = """
    from goalgraph import Memory, image_part

    class Seeing(Memory):
        def observe(self, observation):
            self.setup.ask([{"role": "user", "content": [image_part(b"GIF89a")]}])

        def recall(self, cue):
            return []

        def save(self):
            return None

        def restore(self, state):
            pass
    """
    lab.write("memories/seeing.py", memory)
    workspace = start(LIGHT, "observation_memory=seeing", "context_window=1")
    chat = workspace.create(workspace.starter)
    chat.submit("", 3, rapid=None)
    while turn := generate(workspace, chat, None):
        turn.result()
    assert [path.read_bytes() for path in workspace.duplicate(chat).folder.glob("journals/files/*")] == [b"GIF89a"]


def test_no_preset_suggestion_or_example_names_a_model_that_has_a_date_to_retire(start):
    table = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    prices = json.loads(table.read_bytes())
    retiring = {name for name, each in prices.items() if each.get("deprecation_date")}
    retiring |= {f"{prices[name]['litellm_provider']}/{name}" for name in retiring}
    named = {f"{each.id}/{model}" for each in start().resolver.catalogue.providers() for model in each.models}
    for pattern in ("conf/**/*.yaml", "examples/**/*.yaml", "goalgraph/cli/**/*.py", "README.md"):
        for path in REPO.glob(pattern):
            named.update(re.findall(r"\w+/[\w./-]*\w", path.read_text(encoding="utf-8")))
    assert "openai/gpt-4o" in retiring
    assert "chatgpt/gpt-6-luna" in named
    assert named & retiring == set()
