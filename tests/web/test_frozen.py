"""Scripts depend on every route and field. One may be added to these lists, and none may ever leave them."""

import re
from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("frozen_api.txt")
PAGES = ["/", "/agents", "/graphs", "/studies", "/workflows", "/providers", "/developer", "/docs"]
_NAMES_A_CHAT = {"chat_id", "session_id", "x-chat-id"}


def surface(spec):
    """A line for each <Answer>, and one for each route. `!` means required, and CHAT the three ways to name one."""
    shapes, answers = spec["components"]["schemas"], []

    def shape_of(content):
        schema = next(iter(content.values()), {}).get("schema", {})
        return shapes[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def mentioned(schema):
        names = re.findall(r"#/components/schemas/(\w+)", str(schema))
        answers.extend(name for name in dict.fromkeys(names) if name not in answers)
        return "".join(f"<{name}>" for name in names)

    lines = []
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            given = {each["name"]: each["required"] for each in operation.get("parameters", ()) if each["in"] != "path"}
            body = shape_of(operation.get("requestBody", {}).get("content", {}))
            given |= {name: name in body.get("required", ()) for name in body.get("properties", ())}
            chat = _NAMES_A_CHAT if given.keys() >= _NAMES_A_CHAT else set()
            takes = ["CHAT"] * bool(chat) + sorted(name + "!" * given[name] for name in given.keys() - chat)
            lines.append(" ".join([method.upper(), path, *takes, mentioned(operation["responses"]["200"])]).strip())
    for name in answers:  # which grows as it is read
        fields = shapes[name]["properties"]
        lines.append(" ".join([f"<{name}>", *(field + mentioned(fields[field]) for field in sorted(fields))]))
    return sorted(lines)


def test_every_route_takes_and_gives_the_fields_that_it_always_has(api):
    assert surface(api.get("/openapi.json")) == FROZEN.read_text(encoding="utf-8").splitlines()


def test_every_page_keeps_its_address(api):
    assert {path: api.http.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)


@pytest.mark.parametrize(
    ("other", "own", "value"),
    [
        ("run_type", "task", "constraints"),
        ("persistance", "persistence", 2),
        ("persistence_min", "persistence", 2),
        ("patience_max", "patience", 9),
    ],
)
def test_a_setting_keeps_its_other_names(api, other, own, value):
    assert api.set(**{other: value}, judge_delay_seconds=1, generation_delay_ms=1)[own] == value


def test_a_field_keeps_its_other_names(api):
    assert api.post("/set_chat_mode", mode="user_agent")["chat_mode"] == "you_agent"
    assert api.post("/submit", message="Hello.")["history"][-1] == ["User", "Hello."]
    assert api.set(settings={"context_window": 7})["context_window"] == 7
