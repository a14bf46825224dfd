"""What `goalgraph workflow` does with a document, short of running it."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import MAX_BYTES, read_bytes, read_document, save
from goalgraph.workflow.document.issues import Issue, printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.mermaid.exporter import to_mermaid
from goalgraph.workflow.mermaid.importer import from_mermaid
from goalgraph.workflow.rules.validation import validate, validate_text
from goalgraph.workflow.templates.library import find_template, instantiate, place, shipped_templates, template_block
from goalgraph.workflow.templates.slots import unfilled_slots
from goalgraph.workflow.views.outline import outline
from goalgraph.workflow.views.picture import picture


def _validate(arguments: Namespace) -> int:
    issues = validate_text(read_bytes(Path(arguments.file)), loops=arguments.loops, complete=arguments.complete)
    ok = all(issue.severity != "error" for issue in issues)
    if arguments.json:
        print(json.dumps({"file": arguments.file, "ok": ok, "issues": list(map(asdict, issues))}, indent=2))
    else:
        for issue in issues:
            print(issue, file=sys.stderr if issue.severity == "error" else sys.stdout, flush=True)
        print(f"{printable(arguments.file)}: {_tally(issues)}", file=sys.stdout if ok else sys.stderr)
    return 0 if ok else 1


def _tally(issues: Sequence[Issue]) -> str:
    counts = {name: sum(issue.severity == name for issue in issues) for name in ("error", "warning")}
    return ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items()) if issues else "no issues"


def _canonicalize(arguments: Namespace) -> None:
    path = Path(arguments.file)
    _emit_document(read_document(path), path if arguments.write else None)


def _view(render: Callable[[Document], str], suffix: str = "") -> Callable[[Namespace], None]:
    def show(arguments: Namespace) -> None:
        path, output = Path(arguments.file), arguments.output
        document = read_document(path)
        if output and output.exists() and (output.samefile(path) or output.suffix.lower() == ".json"):
            raise BadInputError(f"{output} is a document, and a view never replaces one. Choose another output.")
        if output and suffix and output.suffix.lower() != suffix:
            raise BadInputError(f"The picture is an SVG image, so end its name in {suffix}.")
        _emit(render(document), output)

    return show


def _import(arguments: Namespace) -> None:
    path = Path(arguments.file)
    imported = from_mermaid(read_bytes(path), path.stem)
    _emit_new(imported.document, arguments.output)
    for guess in imported.guesses:
        _note(guess)


def _templates(_: Namespace) -> None:
    for name, document in shipped_templates().items():
        template = template_block(document)
        print(f"{name}: {template.summary}\n  use when: {template.when_to_use}\n  not for: {template.not_for}")
        print(*(f"  {slot.key}=...  {slot.ask} For example: {slot.example}\n" for slot in template.slots), sep="")


def _new(arguments: Namespace) -> None:
    template = find_template(arguments.template)
    document = instantiate(template, _values(arguments.overrides), name=arguments.name, id=arguments.id)
    _emit_new(document, arguments.output)
    _note_what_is_left(document, template)


def _place(arguments: Namespace) -> None:
    path, template = Path(arguments.file), find_template(arguments.template)
    document = place(read_document(path), template, _values(arguments.overrides), prefix=arguments.prefix)
    _emit_document(document, path if arguments.write else None)
    graph, group = Topology(document), document.groups[-1]
    entries = ", ".join(filter(graph.within(group).__contains__, graph.entries)) or "no node"
    _note(f"Placed as the group {group.id}, which starts at {entries}. No edge leads into it yet.")
    _note_what_is_left(document, template)


def _export(arguments: Namespace) -> None:
    from goalgraph.workflow.packages.folder import leftovers, write_package
    from goalgraph.workflow.packages.package import compile_package

    words = [word.strip() for listed in arguments.models or () for word in listed.split(",")]
    document, folder = read_document(Path(arguments.file)), arguments.output
    package = compile_package(document, arguments.harness, _values(words, "tier"), arguments.file)
    written = write_package(package, folder, overwrite=arguments.overwrite)
    for issue in package.warnings:
        _note(str(issue))
    for path in (folder / name for name in package.files):
        _note(f"Wrote {path}" if path in written else f"{path} is unchanged")
    for path in leftovers(package, folder):
        _note(f"{path} is no part of this package. Remove it if its node is gone.")
    _note(f"To run it, start the harness in {folder}, and give it the text of {package.kickoff}.")


def _values(words: Sequence[str], noun: str = "slot") -> dict[str, str]:
    values: dict[str, str] = {}
    for key, equals, value in (word.partition("=") for word in words):
        if not equals:
            advice = f"Write a {noun}'s value as {noun.upper()}=VALUE, in quotes if it has spaces: '{key}'."
            raise BadInputError(printable(advice))
        if values.setdefault(key, value) != value:
            raise BadInputError(printable(f"The {noun} '{key}' is given two values. Keep one."))
    return values


def _note_what_is_left(document: Document, template: Document) -> None:
    asks = {slot.key: f" {slot.ask} For example: {slot.example}" for slot in template_block(template).slots}
    for key in unfilled_slots(document):
        _note(f"The slot {key} is still unfilled.{asks.get(key, '')}")
    for issue in validate(document):
        _note(str(issue))


def _emit_new(document: Document, output: Path | None) -> None:
    if output and output.exists():
        raise BadInputError(f"{output} is already there, and is left as it is. Remove it, or choose another output.")
    _emit_document(document, output)


def _emit_document(document: Document, output: Path | None) -> None:
    text = canonical_text(document)
    if output and len(text.encode()) > MAX_BYTES:
        raise BadInputError(f"Once indented it would pass {MAX_BYTES:,} bytes, too many to read again. Shorten it.")
    _emit(text, output)


def _emit(text: str, output: Path | None) -> None:
    """As UTF-8 with LF, whatever the platform and the locale."""
    if output is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        print(text, end="", flush=True)
    else:
        _note(f"Wrote {output}" if save(output, text.encode()) else f"{output} is unchanged")


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


ACTIONS: dict[str, Callable[[Namespace], int | None]] = {
    "validate": _validate,
    "canonicalize": _canonicalize,
    "outline": _view(outline),
    "picture": _view(picture, ".svg"),
    "mermaid": _view(to_mermaid),
    "import": _import,
    "templates": _templates,
    "new": _new,
    "place": _place,
    "export": _export,
}
