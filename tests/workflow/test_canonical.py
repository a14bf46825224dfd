"""The canonical form, to the byte."""

import json
import random
import shutil
import struct
import subprocess

import pytest

from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import from_json, parse_document
from support.documents import ABOUT, CAP, agent, graph, loop, policy, random_document, random_json


def unknown(text):
    """How some JSON is printed as the value of an unknown key."""
    document = parse_document(json.dumps(graph())[:-1] + f', "x": {text}}}')
    return canonical_text(document).partition('"x": ')[2].removesuffix("\n}\n")


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(item, rng) for item in value] if isinstance(value, list) else value


def canonical(data):
    return json.loads(canonical_text(from_json(shuffled(data, random.Random(0)))))


def test_the_layout_of_the_text():
    assert canonical_text(from_json(graph(layout={}, x=["é", {"a": []}], adaptation="adaptive"))) == (
        '{\n  "grooph": 0,\n  "id": "graph",\n  "name": "Graph",\n  "version": 1,\n  "adaptation": "adaptive",\n'
        '  "nodes": [],\n  "edges": [],\n  "loops": [],\n  "layout": {},\n'
        '  "x": [\n    "é",\n    {\n      "a": []\n    }\n  ]\n}\n'
    )


def test_known_keys_keep_the_specifications_order_and_unknown_ones_follow():
    node = agent("a", by="agent", skills=[], irreversible=[], coupled=False, description="", aaa=1, Zzz=1)
    about = ABOUT | {"notFor": "", "slots": [], "tags": [], "demo": "", "credits": []}
    data = canonical(graph(node, loops=[loop("l", "", "", CAP | {"then": "a"})], template=about))
    assert " ".join(data["nodes"][0]) == (
        "id kind name description coupled by role brief outputs allow irreversible skills Zzz aaa"
    )
    assert " ".join(data["loops"][0]["stops"][0]) == "kind n then"
    assert " ".join(data["template"]) == "kind title summary whenToUse notFor profile slots tags demo credits"


def test_records_patches_and_unknown_values_sort_by_utf16_unit_with_indices_first():
    order = ["0", "9", "10", "4294967294", "-1", "01", "4294967295", "B", "a", "😀", "\uff5e"]
    record = dict.fromkeys(order, "v")
    note = {"id": "n", "run": "", "at": "graph", "proposal": {"summary": "", "patch": [record]}}
    node = agent("a", model={"tier": "fast", "pin": record}) | {"7": 0}
    box = {"id": "g", "name": "", "members": [], "with": record}
    layout = {name: {"h": 1, "w": 1, "y": 1, "x": 1} for name in "ba"}
    data = canonical(
        graph(node, policies=[policy("p", params=record)], groups=[box], notes=[note], layout=layout, x=record)
    )
    records = [data["nodes"][0]["model"]["pin"], data["policies"][0]["params"], data["groups"][0]["with"], data["x"]]
    assert [list(each) for each in (*records, data["notes"][0]["proposal"]["patch"][0])] == [order] * 5
    assert list(data["nodes"][0])[:2] == ["7", "id"]
    assert [(name, "".join(place)) for name, place in data["layout"].items()] == [("a", "xywh"), ("b", "xywh")]


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        *[("1.0", "1"), ("-0.0", "0"), ("1e-7", "1e-7"), ("1e-6", "0.000001"), ("1.50E+3", "1500"), ("1e21", "1e+21")],
        *[("1e20", "100000000000000000000"), ("9007199254740993", "9007199254740992"), ("1e999", "null")],
        (r'"\u00e9\/\u007f\u2028"', '"é/\x7f\u2028"'),
        (r'"\u0008\u001B\u000a"', r'"\b\u001b\n"'),
        (r'"\uD83D\uDE00 \uD83D"', r'"😀 \ud83d"'),
    ],
)
def test_numbers_and_strings_print_as_in_javascript(written, printed):
    assert unknown(written) == printed


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript_prints_the_same(count=1_000):
    rng = random.Random(0)
    doubles = [number for number in struct.unpack(f"{count}d", rng.randbytes(8 * count)) if number - number == 0]
    text = json.dumps([doubles, [random_json(rng) for _ in range(count)]])
    program = """
        const sorted = (_, v) =>
            v?.constructor === Object ? Object.fromEntries(Object.keys(v).sort().map(k => [k, v[k]])) : v;
        process.stdout.write(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")), sorted, 2));
    """
    printed = subprocess.run(["node", "-e", program], input=text.encode(), capture_output=True, check=True).stdout
    assert unknown(text).replace("\n  ", "\n").encode() == printed


def test_it_is_idempotent_keeps_the_meaning_and_ignores_the_order_of_keys(seeds=range(100)):
    for seed in seeds:
        document = random_document(seed)
        text = canonical_text(document)
        again = parse_document(text.encode())
        assert again == document
        assert canonical_text(again) == text
        assert canonical_text(from_json(shuffled(document.json, random.Random(seed)))) == text
