"""What a study adds to a run's checks: its items must be folders, and every question needs a registered answer."""

from collections.abc import Iterator
from typing import Any

from goalgraph.errors import hint
from goalgraph.session import ArmContext
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.running import preflight
from goalgraph.workflow.running.flow.brakes import brakes_itself
from goalgraph.workflow.running.flow.routes import Routes
from goalgraph.workflow.running.folder.files import LARGEST_FILE, MAX_FILES, clashes, is_plain_path, storable
from goalgraph.workflow.running.settings import WorkflowSettings
from goalgraph.workflow.running.steps.people import CONTINUE, RegisteredAnswers, questions_in

_FOLDERS = ("files", "hidden_files")


def complete(settings: WorkflowSettings, planning: ArmContext) -> WorkflowSettings:
    path, settings = settings.workflow, preflight.complete(settings, planning)
    faults = list(_unanswered(settings))
    faults += [f"item {index} {fault}" for index, item in enumerate(planning.items) for fault in _item_faults(item)]
    preflight.refuse(path, faults)
    preflight.require_commands_allowed(settings, "allow_commands=on, which is registered with the plan")
    return settings


def _unanswered(settings: WorkflowSettings) -> Iterator[str]:
    graph, answers = Topology(settings.read_document()), RegisteredAnswers(settings.answers).by_id
    questions = list(questions_in(graph))
    for question in questions:
        if not answers.get(question.at):
            unused = set(answers) - {each.at for each in questions}
            slip = f" It has answers for other ids. {hint(question.at, unused)}" if unused else ""
            yield (
                f'{question.at} asks a person, so register an answer: "answers": {{"{question.at}": ...}}, '
                f"with one of {', '.join(question.options)}.{slip}"
            )
            continue
        try:
            last = [question.read(each) for each in answers[question.at]][-1]
        except ValueError as error:
            yield str(error)
            continue
        loop = graph.loops.get(question.at)
        if loop and last.option == CONTINUE and not brakes_itself(loop, Routes(graph.document)):
            yield f"the loop {loop.id} could go round for ever, since its only brake is answered '{CONTINUE}' for ever."


def _item_faults(item: Any) -> Iterator[str]:
    if not isinstance(item, dict) or not isinstance(item.get("files"), dict):
        yield 'must give the files that its sessions start with, as in {"files": {"TASK.md": "..."}}.'
        return
    for name in _FOLDERS:
        files = item.get(name, {})
        if not isinstance(files, dict) or len(files) > MAX_FILES:
            yield f"must map at most {MAX_FILES:,} paths to their text in '{name}'."
            continue
        seen: dict[str, str] = {}
        for path, text in files.items():
            if not isinstance(path, str) or not is_plain_path(path) or clashes(path, seen):
                yield f"has the path {path!r}. Each must be relative, not hidden, and unlike the others."
            elif not isinstance(text, str) or text != storable(text) or len(text.encode()) > LARGEST_FILE:
                yield f"must give {path} as text of at most {LARGEST_FILE:,} bytes."
            else:
                seen[path] = text
