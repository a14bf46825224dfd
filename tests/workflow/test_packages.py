"""`goalgraph workflow export`: what each harness is given, what is refused, and care for users' files."""

import json
import random
import tomllib
from pathlib import Path

import pytest
import yaml

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import from_json, parse_document
from goalgraph.workflow.packages.package import compile_package
from support.documents import CAP, DONE, agent, edge, graph, loop, policy

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "grooph"
HOME = [f".grooph/team/{name}" for name in ("KICKOFF.md", "LEAD.md", "MAPPING.md", "graph.grooph.json")]
PIECES = [
    *"\"'\\:#-|>{}[]&*!%@`=, \n\r\t\0\x1b\x7f\x85\xa0\u2028\u2029\ufeff\uffffé😀",
    *('"""', "'''", "\n---\n", "---", "\ntools: Bash\n", '"\nmodel = "x', "\\u0041", "\\\n", "{{ a b }}", "null", ". "),
]


def team(harness="claude-code", builder=(), stops=(CAP,), **more):
    making = {"model": {"tier": "strong"}, "effort": "high", "allow": ["edit-files", "run-tests", "web", "sing"]}
    judging = {"model": {"tier": "frontier"}, "allow": ["read-files", "write-outputs"], "deny": ["edit-files"]}
    bar = {"name": "Bar", "inspects": [{"kind": "file", "ref": "LIST.md"}], "acceptance": "ALL-TICKED"}
    data = graph(
        agent("boss", "lead", brief="LEAD-BRIEF"),
        agent("maker", brief="Make it. Then rest.", skills=["a", "b:c"]) | making | dict(builder),
        agent("judge", "critic") | judging,
        DONE,
        edges=[
            edge("boss", "maker"),
            edge("maker", "judge", evidence=["THE-DIFF"]),
            edge("judge", "maker", when="fail"),
            edge("judge", "done", when="pass", approval=True),
        ],
        loops=[loop("again", "maker judge", "judge-maker", *stops, bar=bar)],
    )
    return data | {"id": "team", "goal": "THE-GOAL", "target": {"harness": harness}} | more


def read_back(path, text):
    """The keys of an agent's or a skill's file, and its instructions."""
    if path.endswith(".toml"):
        keys = tomllib.loads(text)
        return keys, keys.pop("developer_instructions")
    nothing, header, body = text.split("---", 2)
    assert nothing == ""
    return yaml.safe_load(header), body


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def export(lab, out):
    def command(data, *words, harness=None):
        lab.write("a.json", json.dumps(data))
        harness = harness or data["target"]["harness"]
        return lab.command("workflow", "export", "a.json", "--harness", harness, "-o", str(out), *words)

    return command


def keys_of(out, name):
    [path] = out.glob(f".*/agents/team--{name}.*")
    return read_back(path.name, path.read_text())[0]


def test_claude_code_gets_a_lead_a_skill_and_a_file_for_each_other_agent(export, out):
    assert export(team()).status == 0
    files, skill = files_in(out), ".claude/skills/team/SKILL.md"
    assert sorted(files) == [".claude/agents/team--judge.md", ".claude/agents/team--maker.md", skill, *HOME]
    assert keys_of(out, "maker") == {
        "name": "team--maker",
        "description": f"The builder of the workflow {team()['name']}. Make it.",
        "model": "sonnet",
        "effort": "high",
        "tools": "Read, Glob, Grep, Edit, Write, Bash, WebFetch, WebSearch",
        "skills": "a, b:c",
    }
    keys, body = read_back("", files[".claude/agents/team--judge.md"])
    assert (keys["model"], keys["tools"], keys["disallowedTools"]) == ("opus", "Read, Glob, Grep, Write", "Edit")
    assert all(words in body for words in ("THE-DIFF", "ALL-TICKED", '"fail", "pass", "invalid-evidence"', "findings"))
    assert read_back(skill, files[skill])[0]["disable-model-invocation"] is True
    assert files[HOME[3]] == canonical_text(from_json(team()))
    told = ("LEAD-BRIEF", "THE-GOAL", "`team--maker`", "Approval", f"end of pass {CAP['n']},", "W_ONLY_MAX_ITERATIONS")
    assert [words for words in told if words not in files[HOME[1]]] == []


def test_codex_gets_a_sandbox_and_a_search_setting_for_each_agent(export, out):
    assert export(team("codex")).status == 0
    assert sorted(files_in(out)) == [".codex/agents/team--judge.toml", ".codex/agents/team--maker.toml", *HOME]
    assert list(keys_of(out, "maker").items())[2:] == [
        ("model", "gpt-6-luna"),
        ("model_reasoning_effort", "high"),
        ("sandbox_mode", "workspace-write"),
        ("web_search", "live"),
    ]
    assert export(team("codex", {"deny": ["edit-files", "web"]}), "--overwrite").status == 0
    assert list(keys_of(out, "maker").values())[-2:] == ["read-only", "disabled"]


@pytest.mark.parametrize(("allow", "tools"), [([], "Read, Glob, Grep"), (["sing"], []), (["web"], [])])
def test_an_agent_never_inherits_every_tool(export, out, allow, tools):
    export(team(builder={"allow": allow, "deny": ["web"]}))
    keys = keys_of(out, "maker")
    assert (keys["tools"], "Bash" in keys["disallowedTools"]) == (tools, not tools)


def test_a_pin_comes_before_the_flag_and_the_flag_before_the_default(export, out):
    pinned = {"model": {"tier": "strong", "pin": {"codex": "other", "claude-code": "mine[1m]"}}}
    assert export(team(builder=pinned), "--models", "strong=haiku, frontier=1.5").status == 0
    assert [keys_of(out, name)["model"] for name in ("maker", "judge")] == ["mine[1m]", "1.5"]


@pytest.mark.parametrize(
    ("more", "level"),
    [
        ({}, "adaptive"),
        ({"policies": [policy("p") | {"kind": "no-live-graph-rewrite"}]}, "propose"),
        ({"policies": [policy("p") | {"kind": "no-live-graph-rewrite"}], "adaptation": "fixed"}, "fixed"),
    ],
)
def test_the_lead_is_told_the_stricter_level(export, out, more, level):
    export(team(**more))
    assert f"The level is `{level}`" in files_in(out)[HOME[1]]


@pytest.mark.parametrize(
    ("data", "words", "cause"),
    [
        (team("codex"), [], "E_NO_TARGET"),
        (team(goal=" "), [], "E_NO_GOAL"),
        (team(stops=()), [], "error  E_CYCLE_NO_STOP"),
        (team(builder={"by": "person"}), [], "E_PERSON_STEP_NOT_COMPILED"),
        (team(id="hooks"), [], "another id"),
        (team(id="../up"), [], "E_SCHEMA"),
        (team(builder={"id": "a/../../b"}), [], "E_SCHEMA"),
        (team(id="a" * 250), [], "too long a name"),
        (team(), ["--models", "best=opus"], "not a tier"),
        (team(), ["--models", "fast="], "cannot be the fast model"),
        (team(), ["--models", "opus"], "TIER=VALUE"),
    ],
)
def test_a_refusal_writes_nothing(export, out, data, words, cause):
    result = export(data, *words, harness="claude-code")
    assert (result.status, cause in result.err, out.exists()) == (1, True, False)


def test_a_file_that_differs_is_replaced_only_when_asked(export, out):
    assert export(team()).status == export(team()).status == 0
    first = files_in(out)
    (out / HOME[0]).unlink()
    for name in ("maker", "gone"):
        (out / f".claude/agents/team--{name}.md").write_text("MINE")
    before = files_in(out)
    refused = export(team())
    assert (refused.status, "team--maker.md" in refused.err, files_in(out)) == (1, True, before)
    assert "team--gone.md is no part" in export(team(), "--overwrite").err
    assert files_in(out) == first | {".claude/agents/team--gone.md": "MINE"}


@pytest.mark.parametrize("obstacle", ["link", "file", "folder"])
def test_what_is_in_the_way_is_found_before_anything_is_written(export, out, tmp_path, obstacle):
    out.mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    if obstacle == "link":
        (out / ".claude").symlink_to(elsewhere)
    elif obstacle == "file":
        (out / ".claude").write_text("MINE")
    else:
        (out / ".claude/skills/team/SKILL.md").mkdir(parents=True)
    assert export(team(), "--overwrite").status == 1
    assert ([path.name for path in out.iterdir()], files_in(elsewhere)) == ([".claude"], {})


def test_the_folder_itself_may_be_a_link(export, out, tmp_path):
    (real := tmp_path / "real").mkdir()
    out.symlink_to(real)
    assert (export(team()).status, HOME[1] in files_in(real)) == (0, True)


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
def test_any_words_stay_text(harness):
    def parsed(brief, name):
        data = team(harness, {"brief": brief, "role": {"custom": name}}, name=name)
        files = compile_package(from_json(data), harness, {}).files
        return [read_back(path, text.encode().decode()) for path, text in files.items() if path not in HOME]

    plain = parsed("BRIEF", "NAME")
    for seed in range(120):
        rng = random.Random(seed)
        brief, name = ("x".join(rng.choices(PIECES, k=rng.randint(1, 4))) + rng.choice(PIECES) for _ in range(2))
        found = parsed(brief, name)
        for (keys, _), (usual, _) in zip(found, plain, strict=True):
            assert keys | {"description": ""} == usual | {"description": ""}, seed
        keys, body = found[0]
        assert " ".join(f"The {name} of the workflow {name}.".split()) in keys["description"], seed
        assert f"## Brief\n\n{brief}\n\n## Inputs" in body, seed
        assert all(name in skill["description"] for skill, _ in found[2:]), seed


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
def test_half_of_a_surrogate_pair_is_written_as_its_escape(export, out, harness):
    assert export(team(harness, {"brief": "a\ud800"})).status == 0
    assert keys_of(out, "maker")["description"].endswith(r"a\ud800")


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs grooph's own documents")
def test_groophs_documents_are_refused_exactly_when_they_have_an_error():
    for name, expected in json.loads((SAMPLES / "expected.json").read_text()).items():
        content = (SAMPLES / name).read_bytes()
        harness = "codex" if json.loads(content).get("target") == {"harness": "codex"} else "claude-code"
        try:
            document = parse_document(content)
            lead = compile_package(document, harness, {}).files[f".grooph/{document.id}/LEAD.md"]
            assert all(f"`{part.id}`" in lead for part in (*document.nodes, *document.edges, *document.loops))
            refused = []
        except BadInputError as error:
            refused = [issue.code for issue in error.issues]
        assert refused == [code for code in expected["complete_and_loops"] if code.startswith("E_")], name
