"""A workflow document as a study's subject."""

from dataclasses import asdict, fields
from typing import get_type_hints

from goalgraph.session import Json, Session, as_dict, declaration_of, declare
from goalgraph.workflow.running.comparing import most_calls, traces
from goalgraph.workflow.running.engine import Outcomes, run_workflow
from goalgraph.workflow.running.folder.files import Files, changes_between, clashes
from goalgraph.workflow.running.folder.places import Scratch
from goalgraph.workflow.running.notes import Notes
from goalgraph.workflow.running.recording import DispatchRow
from goalgraph.workflow.running.registering import complete
from goalgraph.workflow.running.settings import WorkflowSettings
from goalgraph.workflow.running.steps.people import RegisteredAnswers


@declare(
    settings=WorkflowSettings,
    complete=complete,
    traces=traces,
    most_calls=most_calls,
    outcomes={**get_type_hints(Outcomes), "solved": bool},
    columns=[field.name for field in fields(DispatchRow)],
)
def play_workflow(session: Session) -> Json:
    """Run the document that the setting `workflow` names, on the files of the session's item.

    Args:
        session: Its item has the `files`, by path. With no item, there are none.

    Returns:
        The outcomes that docs/workflow-studies.md lists.
    """
    settings: WorkflowSettings = declaration_of(play_workflow).read(as_dict(session.config))
    item = session.item or {"files": {}}
    place, notes = Scratch(item["files"]), Notes(f"{settings.read_document().id}-r{session.replicate}")
    outcomes, files = run_workflow(session, settings, place, RegisteredAnswers(settings.answers), notes)
    session.attach("changes.json", asdict(changes_between(item["files"], files)))
    solved = None
    if settings.final_check:
        examined = _with_hidden(files, item.get("hidden_files", {}))
        ran, _ = place.run(session, examined, settings.final_check, settings.command_seconds)
        session.attach("final_check.txt", str(ran))
        solved = ran.status == 0 if ran.started else None  # a mistyped check says nothing of the work
    return asdict(outcomes) | {"solved": solved}


def _with_hidden(files: Files, hidden: Files) -> Files:
    """The hidden files win over whatever the run put in their way."""
    return {**{path: text for path, text in files.items() if not clashes(path, hidden)}, **hidden}
