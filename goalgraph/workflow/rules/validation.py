"""Runs the rules, in grooph's order."""

from collections.abc import Callable
from typing import Literal

from goalgraph.workflow.document.files import parse_document
from goalgraph.workflow.document.issues import DocumentError, Findings, Issue
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.rules import agents, looping, structure, whole

# E_SCHEMA comes first, from the reader, and stands in place of all these.
_RULES: tuple[tuple[str, Literal["always", "loops", "complete"], Callable[[Topology], Findings]], ...] = (
    ("E_DUPLICATE_ID", "always", structure.duplicate_ids),
    ("E_DANGLING_REF", "always", structure.dangling_references),
    ("E_LOOP_BACK_EDGE", "always", structure.back_edges),
    ("E_GROUP_CYCLE", "always", structure.group_rings),
    ("E_SECOND_LEAD", "always", structure.second_lead),
    ("E_PERSON_LEAD", "always", structure.person_lead),
    ("E_CYCLE_NO_STOP", "loops", looping.cycles_without_stop),
    ("E_JUDGMENT_LOOP_NO_BAR", "loops", looping.judgment_without_bar),
    ("E_STOP_NOT_INSPECTABLE", "loops", looping.stop_not_inspectable),
    ("E_NO_TARGET", "complete", whole.no_target),
    ("E_NO_GOAL", "complete", whole.no_goal),
    ("E_IS_TEMPLATE", "complete", whole.is_template),
    ("E_UNFILLED_SLOT", "complete", whole.unfilled),
    ("E_PERSON_STEP_NOT_COMPILED", "complete", whole.persons_steps),
    ("E_CRITIC_NOT_ISOLATED", "always", agents.critic_not_isolated),
    ("E_OWNERSHIP_CONFLICT", "always", agents.ownership_conflict),
    ("E_IRREVERSIBLE_NO_GATE", "always", agents.irreversible_without_gate),
    ("W_HOMOGENEOUS_CRITICS", "always", agents.homogeneous_critics),
    ("W_FANOUT_ON_COUPLED", "always", agents.fanout_on_coupled),
    ("W_LONG_LOOP_NO_BUDGET", "loops", looping.long_loop),
    ("W_ASPIRATION_AS_ACCEPTANCE", "loops", looping.aspiration_as_acceptance),
    ("W_ONLY_MAX_ITERATIONS", "loops", looping.only_round_cap),
    ("W_UNREACHABLE_NODE", "always", whole.unreachable_nodes),
    ("W_NO_TERMINAL", "always", whole.no_terminal),
    ("W_OUTPUT_NOT_WRITABLE", "always", agents.output_not_writable),
    ("W_PERSON_FIELDS_NOT_READ", "always", agents.person_fields),
    ("W_GROUP_OVERLAP", "always", structure.group_overlap),
    ("W_UNKNOWN_KEY", "always", whole.unknown_keys),
    ("W_DOC_TOO_LARGE", "always", whole.too_large),
)


def validate(document: Document, *, loops: bool = False, complete: bool = False) -> list[Issue]:
    """`loops` adds advice about loops, which is never an error; `complete` asks for a finished document."""
    graph, wanted = Topology(document), {"always": True, "loops": loops, "complete": complete}
    return [
        Issue(code, "error" if code.startswith("E_") and when != "loops" else "warning", message, tuple(at))
        for code, when, rule in _RULES
        if wanted[when]
        for message, at in rule(graph)
    ]


def validate_text(content: bytes | str, *, loops: bool = False, complete: bool = False) -> list[Issue]:
    try:
        return validate(parse_document(content), loops=loops, complete=complete)
    except DocumentError as error:
        return list(error.issues)
