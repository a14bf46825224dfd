"""What the pages say of a document: the rules' findings on its objects, and whether it can be run."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import CheckNode
from goalgraph.workflow.engine.preflight import require_commands_allowed, require_runnable
from goalgraph.workflow.engine.settings import WorkflowSettings
from goalgraph.workflow.rules.validation import validate
from goalgraph.workflow.views.canvas import Mark

_ONLY_FOR_EXPORT = ("E_NO_TARGET", "E_NO_GOAL", "E_PERSON_STEP_NOT_COMPILED")
_KINDS = ("error", "warning", "export")


@dataclass(frozen=True)
class Finding:
    """`kind` is the severity, or "export" for an error that stops only a package for a coding harness."""

    kind: str
    code: str
    message: str
    at: tuple[str, ...]


def findings_in(document: Document) -> list[Finding]:
    """Of every rule, the gravest first."""
    found = (
        Finding("export" if each.code in _ONLY_FOR_EXPORT else each.severity, each.code, each.message, each.at)
        for each in validate(document, loops=True, complete=True)
    )
    return sorted(found, key=lambda each: _KINDS.index(each.kind))


def marks_of(findings: list[Finding]) -> dict[str, Mark]:
    """By id: how many findings there are, in the colour of the first."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        for name in set(finding.at):
            kinds[name][finding.kind] += 1
    return {
        name: Mark(next(iter(counts)), str(counts.total()), f"findings: {counts.total()}")
        for name, counts in kinds.items()
    }


def refusal_of(document: Document, name: str) -> str | None:
    """What `goalgraph workflow run` would refuse the document with, if its file had this name."""
    try:
        require_runnable(document, WorkflowSettings(workflow=name))
    except BadInputError as error:
        return str(error)
    return None


def commands_in(document: Document) -> list[str]:
    """As a terminal lists them for consent, with nothing in them hidden from view."""
    checks = (node for node in document.nodes if isinstance(node, CheckNode))
    return [printable(f"{node.id}: {node.check.run}") for node in checks if node.check.run]


def require_consent(document: Document, *, allow_commands: bool, final_check: str = "") -> None:
    """Refuses a document whose commands the user has not allowed."""
    text = canonical_text(document)
    settings = WorkflowSettings(workflow=text, allow_commands=allow_commands, final_check=final_check)
    require_commands_allowed(settings, "a tick to 'Allow these commands'")
