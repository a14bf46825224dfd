"""A reply's schema, as each provider can take it."""

import json
from random import Random

import jsonschema
import pytest

from goalgraph.agent import replies
from goalgraph.agent.tasks.registry import CHAT, find_task, task_names
from goalgraph.agent.tasks.task import MoveForm
from goalgraph.models.formats import schemas
from support import crew
from support.providers import anthropic, openai, others
from support.providers.answers import _fill
from support.providers.calls import Model

NAMES = ["openai/gpt-5.5", "openai/gpt-5.3-codex", "anthropic/claude-sonnet-5", "cohere_chat/command-a-03-2025"]
DEEPSEEK = "deepseek/deepseek-v4-flash"


def enforced(body):
    """The schema that the provider holds its model to."""
    form = (
        body.get("response_format")
        or body.get("output_format")
        or body.get("text", body.get("output_config"))["format"]
    )
    form = form.get("json_schema", form)
    assert form.get("strict", "name" not in form)
    return form.get("schema", form)


def the_agents_schemas():
    forms = [MoveForm(), *(find_task(name).form for name in task_names() if name != CHAT)]
    sizes = {"with_rule": True, "longest_notes": 600, "longest_reason": 200}
    return [
        *(replies.actor_schema(form, **sizes, commands=()) for form in forms),
        replies.actor_schema(MoveForm(), **sizes, commands=["go north", "look"]),
        *(replies.planner_schema(with_rule=True), replies.subgoal_schema(), replies.judge_schema()),
        *(replies.fork_schema(3), replies.persona_schema(300)),
    ]


@pytest.mark.parametrize(("name", "client"), [*((n, "auto") for n in NAMES), *((n, "litellm") for n in NAMES[:3])])
def test_every_schema_of_the_agent_is_enforced(stand_in, name, client):
    service, model = stand_in(name), Model(name, client=client)
    for schema in the_agents_schemas():
        assert list(json.loads(model.ask(schema=schema).text)) == list(schema["properties"])
        assert enforced(service.requests[-1])["required"] == schema["required"]


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_deepseek_is_told_the_schema_in_words(stand_in, client):
    service, model = stand_in(DEEPSEEK), Model(DEEPSEEK, client=client)
    for schema in the_agents_schemas():
        model.ask(schema=schema)
        body = service.requests[-1]
        assert (
            body["response_format"] == {"type": "json_object"} and json.dumps(schema) in body["messages"][0]["content"]
        )


def test_so_is_a_model_of_openais_that_takes_none(stand_in):
    service, schema = stand_in("openai"), replies.judge_schema()
    Model("openai/gpt-5.5-pro").ask(schema=schema)
    assert json.dumps(schema) in service.requests[0]["input"][0]["content"]


def as_told(body):
    schema = json.loads(body["messages"][0]["content"].partition("JSON Schema: ")[2])
    return json.dumps(_fill(schema, schema, Random(0)))


def test_the_agent_plays_on_each(lab, stand_in):
    names = [*NAMES, DEEPSEEK]
    services = list(map(stand_in, names))
    arms = {f"m{n}": {"actor.model": name, "judge.model": name} for n, name in enumerate(names)}
    lab.study(f'study = Study(base={{"arm": "full", "task": "easy", "max_turns": 2}}, arms={arms}, replicates=1)')
    services[-1].respond = as_told
    assert [arm["lost"] for arm in lab.run().json["arms"].values()] == [0] * 5
    assert all(len(each.bills) >= 3 and not each.refusals for each in services)


@pytest.mark.parametrize("name", NAMES)
def test_a_workflows_schemas_are_enforced_though_they_have_optional_properties(lab, stand_in, name):
    service = stand_in(name)
    builder = crew.agent("builder", allow=["read-files", "edit-files", "run-tests"])
    edges = [crew.edge("builder", "tests"), crew.edge("tests", "critic", "pass"), crew.edge("critic", "done", "pass")]
    flow = crew.document([builder, crew.check("tests", "true", "tests"), crew.critic(), crew.DONE], edges)
    lab.write("flow.grooph.json", json.dumps(flow))
    words = ["--json", "--allow-commands", f"actor.model={name}", "calls_per_dispatch=2"]
    result = lab.command("workflow", "run", "flow.grooph.json", *words)
    assert result.json and not service.refusals
    sent = list(map(enforced, service.requests))
    assert "run" in sent[0]["properties"] and "verdict" in sent[-1]["properties"]
    journal = (lab.path / "mlruns/workflows/flow/main/journal.jsonl").read_text().splitlines()
    assert [entry["fits"] for entry in map(json.loads, journal) if entry["kind"] == "call"] == [True] * len(sent)


LEAVES = [
    {"type": "string", "minLength": 2, "maxLength": 30},
    {"type": "string", "pattern": r"^[a-z]{2,200}$"},
    {"type": "string", "pattern": r"^(?!x)\w+$"},
    {"type": "string", "pattern": r"^a$|^b\$$"},
    {"type": "string", "format": "date", "default": "2020-01-01"},
    {"type": "string", "format": "uri"},
    {"type": "integer", "minimum": 1, "exclusiveMaximum": 9},
    {"type": ["number", "null"], "description": "How much."},
    {"enum": ["a", 1, None]},
    {"const": "same"},
    {"type": "boolean"},
    {"$ref": "#/$defs/leaf", "description": "Shared."},
    {"$ref": "#/$defs/tree"},
    {"type": "object"},
    {"allOf": [{"type": "string"}]},
    {},
]
TREE = {
    "type": "object",
    "properties": {"more": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
    "required": ["more"],
}


def random_schema(rng, depth=0):
    kind = "object" if depth == 0 else rng.choice(["leaf"] * 3 * depth + ["object", "array", "anyOf", "oneOf"])
    if kind == "leaf":
        return rng.choice(LEAVES)
    if kind == "array":
        limits = rng.choice([{}, {"minItems": 2}, {"maxItems": 3}, {"uniqueItems": True}])
        return {"type": "array", "items": random_schema(rng, depth + 1), **limits}
    if kind != "object":
        return {kind: [random_schema(rng, depth + 1), {"type": "null"}]}
    names = rng.sample(["a", "type", "pattern", "required", "items"], rng.randint(1, 3))
    properties = {name: random_schema(rng, depth + 1) for name in names}
    schema = {"type": "object", "properties": properties, "required": [n for n in names if rng.random() < 0.85]}
    if depth == 0 and "$ref" in (text := json.dumps(schema)):
        schema["$defs"] = {"leaf": LEAVES[0]} | ({"tree": TREE} if "tree" in text else {})
    return schema


@pytest.mark.parametrize(
    ("cut_down", "check"),
    [
        (schemas.for_openai, lambda schema: openai.check_strict(schema, "schema")),
        (schemas.for_anthropic, lambda schema: anthropic._check_schemas([], schema)),
        (schemas.for_cohere, others._check_cohere_schema),
    ],
    ids=["openai", "anthropic", "cohere"],
)
def test_a_schema_is_cut_to_one_that_the_provider_takes_and_that_bars_no_right_answer(cut_down, check):
    rng, enforced_ones = Random(0), 0
    for _ in range(400):
        schema = random_schema(rng)
        before = json.dumps(schema)
        cut = cut_down(schema)
        assert json.dumps(schema) == before
        if cut is not None:
            enforced_ones += 1
            check(cut)
            answer = _fill(schema, schema, rng)
            fits = [jsonschema.Draft202012Validator(each).is_valid(answer) for each in (schema, cut)]
            assert fits != [True, False], before
    assert enforced_ones > 120


def test_openai_is_not_made_to_invent_an_optional_value():
    def with_optional(shape):
        return schemas.for_openai({"type": "object", "properties": {"a": shape}})

    for shape in ({"type": "array", "items": LEAVES[0]}, {"anyOf": [LEAVES[0], {"type": "null"}]}):
        assert with_optional(shape)["required"] == ["a"]
    assert with_optional(LEAVES[0]) is with_optional({"type": "array", "items": LEAVES[0], "minItems": 1}) is None


@pytest.mark.parametrize(("shape", "most"), [(LEAVES[0], 24), ({"type": ["number", "null"]}, 16)])
def test_a_schema_too_large_for_anthropic_is_told_in_words(stand_in, shape, most):
    service, model = stand_in("anthropic"), Model("anthropic/claude-sonnet-5")
    for count in (most, most + 1):
        model.ask(schema={"type": "object", "properties": {f"p{n}": shape for n in range(count)}})
    assert [("output_config" in body, "system" in body) for body in service.requests] == [(True, False), (False, True)]
