"""`goalgraph.run`: the command `goalgraph run`, for a script, a test or a notebook."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from typing import TYPE_CHECKING

from goalgraph._util.environment import stop_calls_home
from goalgraph._util.process import process_restored
from goalgraph.errors import BadInputError, RunError
from goalgraph.results.frames import Results, results_in
from goalgraph.study import Study, stop_if_loading

# The rest is imported when it is used, since every study file imports this module.
if TYPE_CHECKING:
    from goalgraph.plan.origin import Caller
    from goalgraph.plan.prepare import PreparedStudy
    from goalgraph.runner.run import Run


def run(
    study: str | PathLike[str] | Study,
    *overrides: str,
    name: str | None = None,
    pilot: bool = False,
    amend: str | None = None,
) -> Results:
    """Register a study if it is new, run or resume it, and report. It warns if a tripwire has tripped.

    Args:
        study: Its name, the path of its file, or a `Study`. That is stored under the name of its script, or else of its
            subject.
        *overrides: Settings as on the command line, such as `"actor.model=openai/gpt-5-mini"`.
        name: Which registration. By default, the latest on real models.
        pilot: An exploratory run on other seeds, and on a share of the items that the study then leaves out.
        amend: Why the frozen plan has changed. It is amended first, and the report lists that as a deviation.

    Returns:
        What `load` returns, with the status `complete` or `invalid`.

    Raises:
        BadInputError: The study or a setting is wrong, or the plan has changed. Nothing was spent.
        RunError: The run is incomplete. The same call carries on, and `load` reads what there is so far.
        KeyboardInterrupt: It was interrupted, and has stopped in good order.
    """
    stop_if_loading(study)
    from goalgraph.plan.origin import Caller
    from goalgraph.runner.interrupts import interruptibly
    from goalgraph.store.last_run import INTERRUPTED

    _check_arguments(study, overrides, name, pilot, amend)
    frame = sys._getframe(1)
    given = study if isinstance(study, Study) else fspath(study)
    play = partial(_run, given, Caller(frame.f_globals, frame.f_lineno), overrides, name, pilot, amend)
    try:
        finished = interruptibly(play) if _is_interactive() else play()
    except (BadInputError, RunError) as error:
        raise type(error)(_for_python(str(error))) from None
    folder, reason = finished.folder, _for_python(finished.stop_reason or "")
    if reason.startswith(INTERRUPTED):
        raise KeyboardInterrupt("The same call carries on from here.")
    if finished.report.analysis.status == "incomplete":
        raise RunError(
            f"'{folder.study}' ({folder.name}) is incomplete, so it has no verdicts. {reason}\n"
            f"The same call carries on from here. The report so far: {folder.report}"
        )
    if reason:
        print(reason, file=sys.stderr)
    return results_in(folder)


def _check_arguments(study: object, overrides: Sequence[object], name: object, pilot: bool, amend: object) -> None:
    if not isinstance(study, str | PathLike | Study):
        raise BadInputError(f"run takes a study's name, its path or a Study, not a {type(study).__name__}.")
    if not all(isinstance(each, str) for each in overrides):
        raise BadInputError('Each override is a string of its own, such as run(study, "replicates=5", "seed=1").')
    if not isinstance(name, str | None) or not isinstance(amend, str | None):
        raise BadInputError('name and amend take text, such as name="second" or amend="More budget."')
    if pilot and (name is not None or amend is not None):
        raise BadInputError("A pilot binds nothing, so it takes neither name nor amend.")


def _is_interactive() -> bool:
    """Whether the process has more to lose than a command's, or this thread could start no event loop."""
    asyncio = sys.modules.get("asyncio")
    return hasattr(sys, "ps1") or (asyncio is not None and asyncio._get_running_loop() is not None)


def _run(
    study: str | Study, caller: Caller, overrides: Sequence[str], name: str | None, pilot: bool, reason: str | None
) -> Run:
    from goalgraph.plan.compose import parse_overrides
    from goalgraph.plan.origin import opened_study
    from goalgraph.plan.prepare import prepare
    from goalgraph.runner.run import run_study

    with process_restored():
        stop_calls_home()
        with opened_study(study, caller) as file:
            prepared = prepare(file, parse_overrides(overrides), "pilot" if pilot else "registered")
            prepared, backend = replace(prepared, is_from_python=True), prepared.runner.backend
            if backend != "threads" and (file.study.subject or file.study.scorers) and file.path is None:
                raise BadInputError(
                    f"With runner.backend={backend}, each worker loads the subject from a file, and this study has "
                    "none. Use runner.backend=threads, or put `study = Study(...)` at the top level of a .py file."
                )
            if reason is not None:
                _amend(prepared, name, reason)
            return run_study(prepared, name)


def _amend(prepared: PreparedStudy, name: str | None, reason: str) -> None:
    """A cell is run again as it stands, so an amendment that is made already is no fault."""
    from goalgraph._util.files import write_whole
    from goalgraph.results.preregistration import posted_page, refuse_conflict_with_page, render_record
    from goalgraph.runner.amend import amend_plan
    from goalgraph.store.folder import locked
    from goalgraph.store.registration import folder_to_run, read_history
    from goalgraph_analysis.report.wording import printable

    folder = folder_to_run(prepared.store, prepared.plan, name)
    if not folder.registration.exists():
        raise BadInputError(f"'{folder.study}' ({folder.name}) is not registered, so there is nothing to amend.")
    history = read_history(folder)
    # A reason that was left in the cell must not cover a later change, which the run then refuses.
    if " ".join(reason.split()) in (each.reason for each in history[-1].amendments):
        return
    refuse_conflict_with_page(folder, history[0].fingerprint)
    with locked(folder):
        changes = amend_plan(folder, prepared, reason).amendments[-1].changes
        print("Amended:", *map(printable, changes), sep="\n  ", file=sys.stderr)
        if posted_page(folder).exists():
            write_whole(posted_page(folder), render_record(folder))


def _for_python(message: str) -> str:
    """Advice is worded for the command line."""
    message = re.sub(r"--name (NEW_NAME|(?<=add --name )[\w-]+)", r'name="\1"', message)
    return message.replace("--name", "name=").replace("--pilot", "pilot=True").replace("same command", "same call")
