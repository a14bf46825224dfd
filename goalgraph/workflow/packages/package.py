"""Compiles a document into the files of a package, or refuses it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import jinja2

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text, number_text
from goalgraph.workflow.document.issues import DocumentError, Issue, printable
from goalgraph.workflow.document.leaves import TOKEN
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode, Edge, Verdict, is_critic
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.packages.harnesses import HARNESSES, Agent, capabilities, with_front_matter
from goalgraph.workflow.rules.validation import validate

_RESERVED = ("graphs", "proposals", "templates", "events", "hooks")  # grooph's own folders in .grooph/


@dataclass(frozen=True)
class Package:
    files: Mapping[str, str]  # text, by path from the project's folder
    kickoff: str  # the path of the prompt that starts a run
    agent_pattern: str  # matches the agents' files of any version of this graph
    warnings: list[Issue]


def compile_package(document: Document, harness: str, models: Mapping[str, str], name: str = "The document") -> Package:
    """The instructions for a document's lead and agents.

    Args:
        document: A finished document, whose `target` is this harness.
        harness: "claude-code" or "codex".
        models: A model's name by tier, in place of the harness's default. A node's pin comes before either.
        name: What to call the document in an error.

    Returns:
        The package. Nothing is written.
    """
    warnings = _check(document, harness, name)
    target, graph, home = HARNESSES[harness], Topology(document), f".grooph/{document.id}"
    tiers = _tiers(target.models, models)
    chosen = {node.id: node.model.pin.get(harness, tiers[node.model.tier]) for node in document.agents if node.model}
    lead = next((node for node in document.agents if node.role == "lead"), None)
    facts = {"document": document, "graph": graph, "home": home, "harness": target, "lead": lead, "models": chosen}

    def render(prompt: str, **more: object) -> str:
        return _prompts().get_template(f"{prompt}.md.j2").render(facts | more)

    agents = {
        node.id: Agent(
            node,
            f"{document.id}--{node.id}",
            _description(document, node),
            chosen.get(node.id),
            render("agent", node=node, verdicts=_verdicts(graph, node)),
        )
        for node in document.agents
        if node is not lead
    }
    files = {
        f"{home}/graph.grooph.json": canonical_text(document),
        f"{home}/KICKOFF.md": render("kickoff"),
        f"{home}/LEAD.md": render("lead", agents=agents, warnings=warnings, adaptation=_adaptation(document)),
        f"{home}/MAPPING.md": render("mapping", agents=agents, tiers=tiers),
    }
    files |= {target.agent_path.format(agent.name): target.agent_text(agent) for agent in agents.values()}
    if target.skill_path:
        header: dict[str, str | bool] = {
            "name": document.id,
            "description": f"Start or resume a run of the workflow {document.name}.",
            "disable-model-invocation": True,
            "argument-hint": "[run to resume]",
        }
        # The body has none of the document's words: a harness expands arguments and commands in a skill.
        files[target.skill_path.format(document.id)] = with_front_matter(header, render("kickoff", skill=True))
    return Package(files, f"{home}/KICKOFF.md", target.agent_path.format(f"{document.id}--*"), warnings)


def _check(document: Document, harness: str, name: str) -> list[Issue]:
    """The warnings, if there is no error. What is only advice about a drawing's loops is an error in a package."""
    issues = validate(document, loops=True, complete=True)
    errors = [replace(issue, severity="error") for issue in issues if issue.code.startswith("E_")]
    named = document.target.harness if document.target else None
    if named in HARNESSES and named != harness:
        message = f'the document is for "{named}"; export it for that, or set target.harness to "{harness}"'
        errors.append(Issue("E_NO_TARGET", "error", message, (document.id,)))
    if errors:
        raise DocumentError(errors, name)
    if document.id in _RESERVED:
        raise BadInputError(f"grooph keeps .grooph/{document.id} for its own use. Give the graph another id.")
    return issues


def _tiers(defaults: Mapping[str, str], models: Mapping[str, str]) -> dict[str, str]:
    for tier, model in models.items():
        if tier not in defaults:
            raise BadInputError(printable(f"'{tier}' is not a tier. The tiers are {', '.join(defaults)}."))
        if not re.fullmatch(TOKEN, model):
            message = f"'{model}' cannot be the {tier} model. Write its name in letters, digits and . _ - : / [ ]."
            raise BadInputError(printable(message))
    return {**defaults, **models}


def _description(document: Document, node: AgentNode) -> str:
    sentence = re.split(r"(?<=[.!?])\s", node.brief.strip(), maxsplit=1)[0]
    return " ".join(f"The {node.role_name} of the workflow {document.name}. {sentence}".split())


def _verdicts(graph: Topology, node: AgentNode) -> list[str]:
    routed = [_verdict(edge) for edge in graph.leaving(node.id)] or ["done"]
    # A step must be able to report a failure that no edge routes, or it could only ever pass.
    other = ["pass", "fail"] if {"pass", "fail"} & set(routed) else []
    return list(dict.fromkeys(routed + other + ["invalid-evidence"] * is_critic(node)))


def _verdict(edge: Edge) -> str:
    if isinstance(edge.when, Verdict):
        return edge.when.verdict
    return "done" if edge.when == "always" else edge.when


def _adaptation(document: Document) -> str:
    frozen = any(each.kind == "no-live-graph-rewrite" and each.scope == "graph" for each in document.policies)
    return "propose" if frozen and document.adaptation == "adaptive" else document.adaptation


@cache
def _prompts() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("goalgraph.workflow.packages", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "number": number_text,
        "verdict": _verdict,
        "capabilities": capabilities,
        "literal": lambda value: json.dumps(value, ensure_ascii=False),
        # Later lines stay inside their list item, where they cannot pass for a heading of ours.
        "item": lambda text: re.sub(r"\r\n?|\n", "\n    ", text),
    }
    environment.tests["critic"] = is_critic
    return environment
