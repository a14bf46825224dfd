"""One function for each command. Results go to standard output, and all else to standard error."""

import io
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace

from goalgraph._util.files import write_whole
from goalgraph.cli.study import publishing
from goalgraph.cli.study.showing import mlflow_line, show_run, show_transcripts
from goalgraph.errors import BadInputError, RunError
from goalgraph.models.clients import check_model_name
from goalgraph.plan.compose import parse_overrides, store_path
from goalgraph.plan.conf import Conf, literal, resolve
from goalgraph.plan.prepare import PreparedStudy, prepare
from goalgraph.plan.settings import RUN_SETTINGS, RunnerSettings, check
from goalgraph.results.description import describe_run
from goalgraph.results.mlflow_writer import catch_up
from goalgraph.results.preregistration import posted_page, refuse_conflict_with_page, render_record
from goalgraph.results.tables import write_csv
from goalgraph.results.transcript import transcript_of
from goalgraph.runner.amend import amend_plan
from goalgraph.runner.register import fitted_to, refuse_renamed, register_plan
from goalgraph.runner.run import Run, run_study
from goalgraph.store.bundles import is_bundle
from goalgraph.store.folder import Folder, folders_of, locked, studies_in
from goalgraph.store.lookup import find_folder
from goalgraph.store.records import inputs_of, read_records
from goalgraph.store.registration import folder_to_run, folders_to_read, read_history, read_registration
from goalgraph.study import load_study
from goalgraph_analysis.report.wording import counted, printable


def run(arguments: Namespace) -> int:
    if arguments.item is not None:
        return _pilot_item(arguments)
    with redirect_stdout(sys.stderr):  # a study's own prints must not land in the JSON
        finished = run_study(_prepare(arguments), arguments.name)
    return show_run(finished, as_json=arguments.json)


def sweep(arguments: Namespace) -> int:
    from goalgraph.plan.sweep import prepare_sweep
    from goalgraph.runner.sweep import place_sweep, run_sweep

    with redirect_stdout(sys.stderr):
        file = None if arguments.study is None else load_study(arguments.study)
        prepared = prepare_sweep(file, parse_overrides(arguments.overrides), all_items=arguments.all_items)
        placed = place_sweep(prepared, arguments.name)
    if arguments.plan:
        for model in prepared.models():
            check_model_name(model)
        return _show_outlook(placed.prepared, placed.folder, placed.unplayed)
    with redirect_stdout(sys.stderr):
        finished = run_sweep(placed)
    return show_run(finished, as_json=arguments.json)


def plan(arguments: Namespace) -> int:
    prepared = _prepare_without_running(arguments)
    return _show_outlook(fitted_to(folder_to_run(prepared.store, prepared.plan, arguments.name), prepared))


def register(arguments: Namespace) -> int:
    _check_stamping(arguments)
    prepared = _prepare_without_running(arguments)
    folder = folder_to_run(prepared.store, prepared.plan, arguments.name)
    is_new, prepared = not folder.registration.exists(), fitted_to(folder, prepared)
    refuse_conflict_with_page(folder, (prepared.plan if is_new else read_history(folder)[0]).fingerprint)
    if is_new:
        if arguments.name is None:
            refuse_renamed(folder, prepared)
        prepared = _rehearsed(prepared)
        for note in prepared.notes:
            print(printable(note), file=sys.stderr)
    with locked(folder):
        register_plan(folder, prepared, [] if is_new else read_records(folder, read_registration(folder).plan))
        return _publish(folder, arguments, replace_page=False)


def amend(arguments: Namespace) -> int:
    _check_stamping(arguments)
    prepared = _prepare_without_running(arguments)
    found = folders_to_read(prepared.store, prepared.plan.study, arguments.name, pilot=False)
    folder = min(found, key=lambda each: read_registration(each).plan.simulated != prepared.plan.simulated)
    if read_registration(folder).plan.kind == "sweep":
        raise BadInputError(f"'{folder.study}' ({folder.name}) is a sweep. To add to it, run goalgraph sweep again.")
    refuse_conflict_with_page(folder, read_history(folder)[0].fingerprint)
    with locked(folder):
        amended = amend_plan(folder, prepared, arguments.reason)
        print("Amended:", *map(printable, amended.amendments[-1].changes), sep="\n  ")
        if folder.report.exists():
            from goalgraph.results.report import write_report

            analysis = write_report(folder).analysis
            for result in analysis.hypotheses[:1] if analysis.design.exploratory else ():
                print(printable(" ".join(["Its verdicts are now exploratory.", *result.reasons[:1]])))
        records = read_records(folder, amended.plan)
        if unscored := sum(record.has_ended and record.is_due(amended.plan) for record in records):
            command = shlex.join(["goalgraph", "run", arguments.study, "--name", folder.name, *arguments.overrides])
            print(printable(f"To score {counted(unscored, 'session')}, with no call to the actor, run: {command}"))
        return _publish(folder, arguments, replace_page=True)


def report(arguments: Namespace) -> int:
    from goalgraph.results.report import write_report

    folder = _find(arguments)
    if folder.bundle:
        made = write_report(folder, with_pdfs=True)
        return show_run(Run(publishing.kept_reports(folder), made), as_json=arguments.json)
    with locked(folder):
        return show_run(Run(folder, write_report(folder, with_pdfs=True)), as_json=arguments.json)


def verify(arguments: Namespace) -> int:
    from goalgraph.runner.verify import check_store

    if is_bundle(arguments.study):
        return publishing.verify_bundle(arguments)
    folder, roots = _find(arguments, may_run=False), publishing.certificates(arguments)
    print(_identity(folder))
    with redirect_stdout(sys.stderr):
        findings = list(check_store(folder, arguments.study, roots))
    return publishing.show_findings(findings)


def bundle(arguments: Namespace) -> int:
    publishing.check_bundle_output(arguments.study, arguments.output)
    folder = _find(arguments)
    print(_identity(folder))
    return publishing.write_and_check(folder, arguments)


def export(arguments: Namespace) -> int:
    from goalgraph.results.export import read_export

    folder = _find(arguments)
    print(_identity(folder), file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if arguments.transcript is not None:
        print(transcript_of(folder, arguments.transcript), end="")
        return 0
    found = read_export(folder)
    tables, records = found.tables, found.records
    write_csv(tables.turns(folder, records) if arguments.turns else tables.sessions(records), sys.stdout)
    if found.warning:
        print(f"goalgraph: {found.warning}", file=sys.stderr)
    if arguments.turns and not any(record.rows for record in records):
        print("No turn has been recorded. A subject writes one with session.record(...).", file=sys.stderr)
    return 0


def mlflow(arguments: Namespace) -> int:
    given = parse_overrides(arguments.overrides)
    if unknown := given.keys() - {"store", "runner.tracking_uri"}:
        raise BadInputError(f"mlflow takes store= and runner.tracking_uri=, not {min(unknown)}=.")
    root = Conf().root()
    settings = resolve({name: root[name] for name in RUN_SETTINGS}, *(literal(*each) for each in given.items()))
    store, server = store_path(settings["store"]), check(RunnerSettings, settings["runner"], "runner.").tracking_uri
    folders = [folder for study in sorted(studies_in(store)) for folder in folders_of(store, study)]
    if not folders:
        raise BadInputError(f"{store} holds no study. Name the store with store=FOLDER.")
    failures = []
    for folder in folders:
        failures.append(failure := catch_up(folder, server))
        print(
            printable(f"{folder.study} ({folder.name}): {f'FAILED. {failure}' if failure else 'up to date'}"),
            flush=True,
        )
    print(mlflow_line(store, server))
    return int(any(failures))


def _show_outlook(prepared: PreparedStudy, folder: Folder | None = None, unplayed: Sequence[str] | None = None) -> int:
    """With `unplayed`, the spending is that of those arms alone."""
    from goalgraph.runner.preview import format_outlook, look_ahead

    print(describe_run(prepared, folder), flush=True)
    if unplayed is not None and not unplayed:
        print("Every session has been played, so nothing would be spent.")
        return 0
    with redirect_stdout(sys.stderr):
        outlook = look_ahead(prepared)
    if unplayed is not None:
        outlook = replace(outlook, ceiling={arm: each for arm, each in outlook.ceiling.items() if arm in unplayed})
    print(format_outlook(outlook))
    return 2 if outlook.faults else 0


def _pilot_item(arguments: Namespace) -> int:
    from goalgraph.runner.item_pilot import pilot_item

    if not arguments.pilot:
        raise BadInputError("--item needs --pilot, since a registered study plays all of its items.")
    with redirect_stdout(sys.stderr):
        overrides = {"replicates": "1"} | parse_overrides(arguments.overrides)
        finished = pilot_item(prepare(load_study(arguments.study), overrides, "pilot"), arguments.item)
    show_transcripts(finished.folder, sys.stderr if arguments.json else sys.stdout)
    return show_run(finished, as_json=arguments.json)


def _prepare(arguments: Namespace) -> PreparedStudy:
    with redirect_stdout(sys.stderr):
        file = load_study(arguments.study)
        return prepare(file, parse_overrides(arguments.overrides), "pilot" if arguments.pilot else "registered")


def _prepare_without_running(arguments: Namespace) -> PreparedStudy:
    prepared = _prepare(arguments)
    for model in prepared.models():
        check_model_name(model)
    return prepared


def _find(arguments: Namespace, *, may_run: bool = True) -> Folder:
    overrides = parse_overrides(arguments.overrides)
    with redirect_stdout(sys.stderr):
        return find_folder(arguments.study, overrides, name=arguments.name, pilot=arguments.pilot, may_run=may_run)


def _identity(folder: Folder) -> str:
    plan = read_registration(folder).plan
    return printable(f"{folder.study} ({folder.name}, plan {plan.fingerprint[:12]}{', simulated' * plan.simulated})")


def _rehearsed(prepared: PreparedStudy) -> PreparedStudy:
    """With the files that the subject was seen to read."""
    from goalgraph.runner.preview import find_faults
    from goalgraph.runner.rehearsal import rehearse

    with redirect_stdout(sys.stderr):
        rehearsal = rehearse(prepared)
        faults = find_faults(prepared, rehearsal)
    if faults:
        raise BadInputError("\n  ".join(["Nothing was registered, since a scripted rehearsal found faults:", *faults]))
    return replace(prepared, opened=prepared.opened | inputs_of(rehearsal.records, {}))


def _check_stamping(arguments: Namespace) -> None:
    """Before anything is frozen."""
    if arguments.timestamp is not None:
        from goalgraph.store.timestamps import check_address

        check_address(arguments.timestamp)
        publishing.certificates(arguments)
    elif arguments.certificate:
        raise BadInputError("--certificate checks a new timestamp, so it needs --timestamp URL.")


def _publish(folder: Folder, arguments: Namespace, *, replace_page: bool) -> int:
    """The store is usually kept out of version control, so the page to commit goes beside it."""
    path = posted_page(folder)
    if replace_page or not path.exists():  # a page from another machine has the earlier date
        path.parent.mkdir(exist_ok=True)
        write_whole(path, render_record(folder))
    print(f"'{folder.study}' ({folder.name}) is frozen with the fingerprint {read_history(folder)[-1].fingerprint}.")
    print(f"Commit or post {path}: only a copy that others can see, or a timestamp, shows when it was frozen.")
    if arguments.timestamp is not None:
        from goalgraph.runner.stamps import stamp

        try:
            print(stamp(folder, arguments.timestamp, publishing.certificates(arguments)))
        except RunError as error:
            again = ["goalgraph", "register", arguments.study, "--name", folder.name, *arguments.overrides]
            advice = f"The plan stays frozen. To stamp it, run: {shlex.join(again)} --timestamp URL"
            raise RunError(f"{printable(str(error))}\n{advice}") from None
    return 0
