"""Freezes a plan in the store, and finds the registration that a command means."""

import json
import shlex
from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path

from pydantic import BaseModel

from goalgraph.code_hashes import package_sha256
from goalgraph.errors import BadInputError, RunError, hint
from goalgraph.stored_files import newer_format, write_whole
from goalgraph.study.experiment import Experiment
from goalgraph.study.plan import Plan, plan_changes
from goalgraph.study.storage.journal import read_journal
from goalgraph.study.storage.seals import seal
from goalgraph.study.storage.store import Folder, check_name, folders_of, studies_in
from goalgraph.version import __version__

REGISTRATION_FORMAT = 1
_FIRST_NAME = "main"


class Amendment(BaseModel):
    """Why a plan was changed, and how much data existed by then."""

    at: datetime
    reason: str
    changes: list[str]
    sessions_finished: int
    calls: int


class Registration(BaseModel):
    """A frozen plan. An amended one is another of these, in a file of its own.

    Attributes:
        overrides: The command line's part in the plan.
        package_sha256: The hashes of GoalGraph's own code and prompts. An upgrade is noted, not refused.
        amendments: Those up to and including this one.
    """

    format: int
    version: str
    registered_at: datetime
    fingerprint: str
    plan: Plan
    overrides: dict[str, str]
    package_sha256: dict[str, str]
    amendments: list[Amendment]


def package_hashes() -> dict[str, str]:
    return {"code": package_sha256("*.py"), "prompts": package_sha256("*.jinja")}


def register(folder: Folder, experiment: Experiment) -> Registration:
    """Freeze the plan here. If a plan is frozen already, this must be it."""
    if folder.registration.exists():
        refuse_changed_plan(folder, experiment)
        if not folder.runs.exists() and not any(folder.sessions.iterdir()) and not read_journal(folder.seals):
            seal(folder, [folder.registration])  # whatever froze it was killed before it could
        return read_registration(folder)
    return freeze(folder, experiment, datetime.now(UTC), [])


def freeze(folder: Folder, experiment: Experiment, first_at: datetime, amendments: list[Amendment]) -> Registration:
    registration = Registration(
        format=REGISTRATION_FORMAT,
        version=__version__,
        registered_at=first_at,
        fingerprint=experiment.plan.fingerprint,
        plan=experiment.plan,
        overrides=experiment.overrides,
        package_sha256=package_hashes(),
        amendments=amendments,
    )
    path = folder.amendment(len(amendments)) if amendments else folder.registration
    text = json.dumps(registration.model_dump(), indent=2, ensure_ascii=False, default=datetime.isoformat)
    write_whole(path, text + "\n", durable=True)
    seal(folder, [path])
    return registration


def read_registration(folder: Folder) -> Registration:
    """As last amended."""
    return read_history(folder)[-1]


def read_history(folder: Folder) -> list[Registration]:
    """The registration as first frozen, then as each amendment left it."""
    return [_read(path) for path in (folder.registration, *takewhile(Path.exists, map(folder.amendment, count(1))))]


def _read(path: Path) -> Registration:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > REGISTRATION_FORMAT:
            raise newer_format(path, fields["version"])
        registration = Registration(**fields)
    except (KeyError, TypeError, ValueError):
        raise RunError(f"{path} is damaged. Restore it from a copy.") from None
    if registration.plan.fingerprint != registration.fingerprint:
        raise RunError(f"{path} was edited: its plan no longer has its fingerprint. Restore it from a copy.")
    return registration


def registrations_of(store: Path, study: str) -> dict[Folder, Registration]:
    """Oldest first, pilots included."""
    found = {folder: read_registration(folder) for folder in folders_of(store, study)}
    return dict(sorted(found.items(), key=lambda each: each[1].registered_at))


def folder_to_run(store: Path, plan: Plan, name: str | None) -> Folder:
    """Where this plan runs. An exploratory plan binds nothing: each one gets a folder of its own."""
    if plan.kind != "registered":
        return Folder(store, plan.study, f"{plan.kind}-{plan.fingerprint[:8]}")
    if name is None:
        earlier = [
            folder for folder, each in registrations_of(store, plan.study).items() if each.plan.kind == plan.kind
        ]
        name = earlier[-1].name if earlier else _FIRST_NAME
    elif name.startswith(("pilot-", "sweep-")):
        raise BadInputError(f"--name '{name}' would pass for an exploratory run. Choose another, or use --pilot.")
    return Folder(store, plan.study, check_name(name))


def folder_to_read(store: Path, study: str, name: str | None, *, pilot: bool) -> Folder:
    """The named registration, or else the latest."""
    found = registrations_of(store, study)
    if not found:
        known = studies_in(store)
        advice = hint(study, known) if known else "Run it first, or name its store with store=FOLDER."
        raise BadInputError(f"{store} holds no run of '{study}'. {advice}")
    if name is not None:
        if Folder(store, study, name) not in found:
            raise BadInputError(f"'{study}' has no registration '{name}'. {hint(name, (each.name for each in found))}")
        return Folder(store, study, name)
    wanted = [folder for folder, each in found.items() if (each.plan.kind == "pilot") == pilot]
    if not wanted:
        raise BadInputError(f"'{study}' has no pilot." if pilot else f"'{study}' has only pilots. Add --pilot.")
    return wanted[-1]


def refuse_changed_plan(folder: Folder, experiment: Experiment) -> None:
    registration, plan = read_registration(folder), experiment.plan
    if registration.fingerprint == plan.fingerprint:
        return
    others = registrations_of(folder.store, folder.study)
    same = [other.name for other, each in others.items() if each.fingerprint == plan.fingerprint]
    way_on = (
        f"This plan is registered under another name: add --name {same[0]}."
        if same
        else f"{other_overrides(registration, experiment) or 'Undo the change.'} Or take one of two ways on:\n"
        f"  {amend_command(folder, experiment)}  which the report lists as a deviation\n"
        "  add --name NEW_NAME  to register a new plan, whose report names this one"
    )
    changes = "".join(f"  {line}\n" for line in plan_changes(registration.plan, plan))
    raise BadInputError(
        f"'{folder.study}' is registered as '{folder.name}' with another plan. Changed:\n{changes}{way_on}"
    )


def other_overrides(registration: Registration, experiment: Experiment) -> str:
    """The commonest change of plan is an override that was not typed again."""
    if registration.overrides == experiment.overrides:
        return ""
    given = shlex.join(f"{key}={text}" for key, text in registration.overrides.items())
    return f"It was registered with {given or 'no overrides'}: give the same again."


def amend_command(folder: Folder, experiment: Experiment) -> str:
    """Whole, so that pasting it cannot amend another registration, or undo an override."""
    store = {} if folder.store == Path("mlruns").resolve() else {"store": folder.store}
    overrides = [f"{key}={text}" for key, text in (experiment.overrides | store).items()]
    return shlex.join(["goalgraph", "amend", folder.study, "--name", folder.name, *overrides]) + " --reason '...'"
