"""Does `goalgraph workflow run`: composes its settings, and plays the engine in the run's folder."""

import json
import secrets
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.budget import Budget
from goalgraph.models.calls import CallError
from goalgraph.models.gateway import Gateway
from goalgraph.models.keys import may_follow, own_server
from goalgraph.models.settings import models_of
from goalgraph.plan.compose import Composer, Composition, parse_overrides, read_value
from goalgraph.plan.conf import Conf
from goalgraph.plan.settings import RunnerSettings, binding_settings
from goalgraph.runner.caps import capped_prices, spent_so_far
from goalgraph.runtime.journal import read_journal, reply_from_json
from goalgraph.runtime.play import play_alone
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json, Session, declaration_of
from goalgraph.store.folder import check_name, claim
from goalgraph.study import Study
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.engine import preflight
from goalgraph.workflow.engine.places import Kept
from goalgraph.workflow.engine.run_folder import RunFolder, Start, Terminal, Unanswered, tell
from goalgraph.workflow.engine.scheduler import run_workflow
from goalgraph.workflow.engine.settings import WorkflowSettings
from goalgraph.workflow.engine.subject import play_workflow

_INSTEAD = {
    "workflow": "name the document as FILE",
    "allow_commands": "use --allow-commands",
    "answers": "answer each question when it is put, with --answer",
    "final_check": "add a check to the document",
    "replicates": "start each run with a --name of its own",
}


def run(arguments: Namespace) -> int:
    overrides = parse_overrides(arguments.overrides)
    for key in overrides:
        if advice := _INSTEAD.get(key.partition(".")[0]):
            raise BadInputError(f"'{key}' is a setting of studies. Here, {advice}.")
    composition = _compose(arguments, overrides)
    settings, name = composition.settings["run"], check_name(arguments.name)
    typed: WorkflowSettings = declaration_of(play_workflow).read(settings)
    preflight.require_commands_allowed(typed, "--allow-commands")
    document = typed.read_document()
    folder = RunFolder(composition.store, document.id, name)
    runner = composition.runner
    if runner.batch != "off":
        raise BadInputError("runner.batch is for studies. Give runner.batch=off, or run the workflow in a study.")
    gateway = runner.new_gateway()
    gateway.on_note = tell
    with _locked(folder), closing(gateway):
        if begun := folder.read_start():
            typed = _as_begun(typed, begun, overrides)
        start, played = _start_of(arguments, overrides, settings), _with_models_used(typed, settings)
        terminal = Terminal(folder, arguments.answer)
        gateway.budget = _budget(runner, played, folder)
        gateway.pins.path = folder.journal.with_name("hosts.json")
        if begun is None:
            for caution in preflight.cautions(document):
                tell(caution)
            folder.fill(start.source)
            for model in models_of(played).values():
                gateway.open(model, tell)  # first, so that a mistyped model does not take the run's name
            folder.begin(start)
        else:
            _require_same(begun, start, name)
            if not any(entry["kind"] == "end" for entry in read_journal(folder.journal)):
                _require_servers(begun, start, played, name)
                folder.begin(replace(begun, servers=start.servers))
        ending = _play(typed, played, folder, terminal, gateway, (begun or start).seed)
    return _show(document.id, folder, ending, played, as_json=arguments.json)


def _as_begun(typed: WorkflowSettings, begun: Start, overrides: dict[str, str]) -> WorkflowSettings:
    """A run from before a setting existed carries on as it went then."""
    absent = {key: value for key, value in typed.when_absent.items() if key not in begun.binding}
    if changed := [key for key, value in absent.items() if overrides.get(key, value) != value]:
        raise BadInputError(f"This run began before there was a setting {changed[0]}. Start another with --name.")
    return typed.model_copy(update=absent)


def _with_models_used(typed: WorkflowSettings, settings: Json) -> Json:
    """A tier that no node has should need no key and no download."""
    unused = models_of(settings).keys() - typed.blocks_in_reach(settings)
    return {name: value for name, value in settings.items() if name not in unused}


def _budget(runner: RunnerSettings, settings: Json, folder: RunFolder) -> Budget:
    budget = Budget(runner.caps)
    budget.start_from(spent_so_far([_usage(folder)], capped_prices(runner, [settings])))
    return budget


def _usage(folder: RunFolder) -> Usage:
    calls = (entry for entry in read_journal(folder.journal) if entry["kind"] == "call")
    return sum((Usage.of(reply_from_json(entry["reply"])) for entry in calls), Usage())


def _compose(arguments: Namespace, overrides: dict[str, str]) -> Composition:
    conf = Conf()
    declaration = replace(declaration_of(play_workflow), complete=preflight.complete)
    study = Study(base={"workflow": arguments.file, "allow_commands": arguments.allow_commands}, arms={"run": {}})
    own = {key: text for key, text in overrides.items() if key != "seed"}
    return Composer(conf, conf.root(), declaration).compose(study, own)


def _start_of(arguments: Namespace, overrides: dict[str, str], settings: Json) -> Start:
    seed = read_value("seed", overrides["seed"], 0) if "seed" in overrides else secrets.randbits(31)
    binding = binding_settings({"run": settings})["run"]
    del binding["allow_commands"], binding["command_seconds"]
    source = None if arguments.source is None else str(Path(arguments.source).expanduser().resolve())
    return Start(overrides, binding, seed, source, {key: at for key, at in _servers_of(settings).items() if at})


def _servers_of(settings: Json) -> dict[str, str | None]:
    return {
        f"{role}.fallbacks.{place}" if place else f"{role}.api_base": own_server(model)
        for role, planned in models_of(settings).items()
        for place, model in enumerate(planned.line_up())
    }


def _require_servers(begun: Start, now: Start, played: Json, name: str) -> None:
    """The run's files and prompts go to another machine only if this very command gives its address."""
    for key, address in _servers_of(played).items():
        old, setting = begun.servers.get(key), ".".join(key.split(".")[:2])
        is_named = setting in now.overrides and (address is not None or setting == key)
        if old and not (is_named or may_follow(old, address)):
            again = f"{key}={old}" if setting == key else f"that address in {setting}"
            raise BadInputError(
                printable(
                    f"The run '{name}' was served at {old}, and would now go to {address or 'the provider itself'}. "
                    f"Nothing was sent. Carry it on with {again}, or give the address that you mean."
                )
            )


def _require_same(begun: Start, now: Start, name: str) -> None:
    """Only what was stored is compared, so a setting that a later release adds is no change."""
    changed = [key for key, value in begun.binding.items() if now.binding.get(key) != value]
    changed += [key for key in now.binding if "." in key and key not in begun.binding]
    changed += ["seed"] * ("seed" in now.overrides and now.seed != begun.seed)
    changed += ["--from"] * (now.source not in (None, begun.source))
    if changed:
        given = " ".join(f"{key}={value}" for key, value in begun.overrides.items()) or "no settings"
        raise BadInputError(
            printable(
                f"The run '{name}' began with another {', '.join(changed[:5])} (it was given {given}). "
                "Carry it on as it began, or start another run with --name."
            )
        )


def _play(
    typed: WorkflowSettings, settings: Json, folder: RunFolder, terminal: Terminal, gateway: Gateway, seed: int
) -> Json:
    with folder.new_notes() as notes:

        def subject(session: Session) -> Json:
            place = Kept(folder.work, folder.set_aside, tell, gateway.stopping)
            return asdict(run_workflow(session, typed, place, terminal, notes)[0])

        if folder.journal.exists():
            tell(f"Replaying the run '{folder.path.name}' from its journal. For a new run, give another --name.")
        try:
            outcomes = play_alone(subject, settings, folder.journal, gateway, seed=seed)
        except Unanswered as waiting:
            return {"status": "waiting", "question": asdict(waiting.question)}
        except CallError as error:
            raise RunError(f"{error}\nThe same command carries on from here.") from None
        finally:
            gateway.stopping.set()
    return {"status": "success" if outcomes["success"] else "halted", **outcomes}


def _show(workflow: str, folder: RunFolder, ending: Json, settings: Json, *, as_json: bool) -> int:
    usage = _usage(folder)
    simulated = any(model.simulated for model in models_of(settings).values())
    if as_json:
        about = {"workflow": workflow, "name": folder.path.name, "simulated": simulated, "folder": str(folder.work)}
        print(json.dumps(about | ending | usage.columns()))
    elif ending["status"] == "waiting":
        options = " or ".join(f"'{option}'" for option in ending["question"]["options"])
        print(f"{workflow} is waiting at {ending['question']['at']}.")
        print(printable(f"Give the same command with --answer {options}; a note may follow a colon."))
    else:
        print(printable(f"{workflow}{' (simulated)' * simulated}: {ending['status']}, as {ending['ending']}."))
        counts = {"rounds": ending["rounds"], "dispatches": ending["dispatches"], "model calls": usage.calls}
        counts |= {name: ending[name] for name in ("amendments", "proposals") if ending.get(name)}
        counts |= {"tokens": usage.input_tokens + usage.output_tokens}
        print(*(f"{name} {count:,}" for name, count in counts.items()), f"cost {usage.cost_in_words()}", sep=", ")
        print(f"Files: {folder.work}\nNotes: {folder.notes}")
    return int(ending["status"] != "success")


@contextmanager
def _locked(folder: RunFolder) -> Iterator[None]:
    running = f"{folder.path} is running already. Let that run end first."
    lock = claim(folder.path / "run.lock", folder.path.parent, running)
    try:
        yield
    finally:
        lock.release()
