"""The templates that ship with GoalGraph."""

from pathlib import Path

from goalgraph.errors import BadInputError, hint
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.reading import read_document


def shipped_templates() -> dict[str, Document]:
    templates = map(read_document, sorted(Path(__file__).parent.glob("*.grooph.json")))
    return {template.id: template for template in templates}


def find_template(name_or_path: str) -> Document:
    shipped = shipped_templates()
    if name_or_path in shipped:
        return shipped[name_or_path]
    path = Path(name_or_path)
    if path.suffix or path.exists():
        return read_document(path)
    raise BadInputError(printable(f"There is no template or file '{name_or_path}'. {hint(name_or_path, shipped)}"))
