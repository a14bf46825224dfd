"""A change detector: api_surface.txt lists every route with the fields that it takes and gives.

docs/architecture.md says when one may change. UPDATE_SNAPSHOTS=1 writes the file again.
"""

import re
from pathlib import Path

from support.snapshots import assert_as_recorded

SNAPSHOT = Path(__file__).with_name("api_surface.txt")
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


def test_routes_and_their_fields_are_as_recorded(api):
    assert_as_recorded(surface(api.get("/openapi.json")), SNAPSHOT)


def test_every_page_keeps_its_address(api):
    assert {path: api.http.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)
