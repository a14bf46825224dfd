"""Freezes a plan in the store, and finds the registration that a command means."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path

from pydantic import BaseModel

from goalgraph._util.files import newer_format, write_whole
from goalgraph._util.hashes import package_sha256
from goalgraph._util.paths import BY_CONTENT
from goalgraph.errors import BadInputError, RunError, hint
from goalgraph.plan.changes import plan_changes
from goalgraph.plan.named_files import portable_overrides
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.store.folder import OTHERS, Folder, check_name, folders_of, studies_in
from goalgraph.store.items import keep_items
from goalgraph.store.seals import Seals, noted
from goalgraph.version import __version__

REGISTRATION_FORMAT = 2
_FIRST_NAME = "main"
ITEMS = "items"
CRASH_FIXED = "The subject had failed with"  # begins the reason of an amendment that a run made by itself


class Amendment(BaseModel):
    """Why a plan was changed, and how much data existed by then."""

    at: datetime
    reason: str
    changes: list[str]
    sessions_finished: int
    calls: int


class EarlierTry(BaseModel):
    """Another registration that had real data on the hypothesis about `metric` in `arms`.

    It `counts` unless a tripwire voided it, since then it could have confirmed nothing.
    """

    metric: str
    arms: list[str]
    registration: str
    verdict: str
    counts: bool


class Prior(BaseModel):
    """What the store had seen of a plan's question when it was frozen. `pilots` played items that it plays too."""

    tries: list[EarlierTry] = []
    pilots: list[str] = []


class Registration(BaseModel):
    """A frozen plan. An amended one is another of these, in a file of its own.

    Attributes:
        overrides: The command line's part in the plan.
        package_sha256: The hashes of GoalGraph's own code and prompts. An upgrade is noted, not refused.
        amendments: Those up to and including this one.
        source_sha256: The hash of the whole study file and its neighbours, to check before they are run.
        opened: The hash of each file outside the plan that the subject was seen to read; None if it has gone.
        code: For a subject in a notebook or a script, the text of each definition that the plan has the hash of.
    """

    format: int
    version: str
    registered_at: datetime
    fingerprint: str
    plan: Plan
    overrides: dict[str, str]
    package_sha256: dict[str, str]
    amendments: list[Amendment]
    source_sha256: dict[str, str] = {}
    opened: dict[str, str | None] = {}
    prior: Prior | None = None
    code: dict[str, str] = {}

    @property
    def frozen_at(self) -> datetime:
        return self.amendments[-1].at if self.amendments else self.registered_at

    @property
    def has_seen_data(self) -> bool:
        return any(each.calls or each.sessions_finished for each in self.amendments)


def package_hashes() -> dict[str, str]:
    return {"code": package_sha256("*.py"), "prompts": package_sha256("*.jinja")}


def freeze(
    folder: Folder,
    prepared: PreparedStudy,
    prior: Prior | None,
    amended: Registration | None = None,
    amendment: Amendment | None = None,
    gone: Iterable[str] = (),
) -> Registration:
    """Write a new registration, or the one that `amendment` makes of `amended`, whose files `gone` no longer exist."""
    amendments = [*amended.amendments, amendment] if amended and amendment else []
    registration = Registration(
        format=REGISTRATION_FORMAT,
        version=__version__,
        registered_at=amended.registered_at if amended else datetime.now(UTC),
        fingerprint=prepared.plan.fingerprint,
        plan=prepared.plan,
        overrides=_recorded_overrides(prepared),
        package_sha256=package_hashes(),
        amendments=amendments,
        source_sha256=prepared.source_sha256,
        opened=dict.fromkeys(gone) | prepared.opened,
        prior=prior,
        code=prepared.code,
    )
    path = folder.amendment(len(amendments)) if amendments else folder.registration
    text = json.dumps(registration.model_dump(), indent=2, ensure_ascii=False, default=datetime.isoformat)
    keep_items(folder, prepared.plan, prepared.items)
    _keep_paths(folder, registration.overrides, prepared.overrides)
    write_whole(path, text + "\n", durable=True)
    Seals(folder).seal([path.name])
    return registration


def _recorded_overrides(prepared: PreparedStudy) -> dict[str, str]:
    return portable_overrides(prepared.overrides, prepared.plan, prepared.settings)


def _keep_paths(folder: Folder, recorded: Mapping[str, str], typed: Mapping[str, str]) -> None:
    if paths := {text: typed[key] for key, text in recorded.items() if text != typed[key] and BY_CONTENT in text}:
        write_whole(folder.paths, json.dumps(_paths(folder) | paths, indent=2) + "\n")


def _paths(folder: Folder) -> dict[str, str]:
    return dict(json.loads(folder.paths.read_bytes())) if folder.paths.exists() and not folder.bundle else {}


def typed_overrides(folder: Folder, registration: Registration) -> dict[str, str]:
    """With the paths, on this machine, of files that lie outside the working folder."""
    paths = _paths(folder)
    return {key: paths.get(text, text) for key, text in registration.overrides.items()}


def read_registration(folder: Folder) -> Registration:
    """As last amended."""
    return read_history(folder)[-1]


def read_history(folder: Folder) -> list[Registration]:
    """The registration as first frozen, then as each amendment left it."""
    history = [_read(path) for path in (folder.registration, *takewhile(Path.exists, map(folder.amendment, count(1))))]
    items = noted(folder, ITEMS)  # which of them are equal, where the plan was frozen without saying
    for each in history:
        if items and each.plan.item_hashes is None and each.plan.items_sha256 == items["items_sha256"]:
            each.plan = each.plan.model_copy(update=items)
        if each.prior is None and folder.prior.exists():
            each.prior = Prior(**json.loads(folder.prior.read_bytes()))
    return history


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
    """Oldest first, pilots included. One that cannot be read is left out, so that it blocks no other."""
    found = {}
    for folder in (*folders_of(store, study), *folders_of(store / OTHERS, study)):
        with suppress(RunError):
            found[folder] = read_registration(folder)
    return dict(sorted(found.items(), key=lambda each: each[1].registered_at))


def folder_to_run(store: Path, plan: Plan, name: str | None) -> Folder:
    """Where this plan runs. An exploratory plan binds nothing: each one gets a folder of its own."""
    if plan.kind != "registered":
        return Folder(store, plan.study, name or f"{plan.kind}-{plan.fingerprint[:8]}")
    if name is None:
        found = _all_readable(store, plan.study)
        earlier = {folder.name: each.plan for folder, each in found.items() if each.plan.kind == plan.kind}
        # A real plan is not a change to a rehearsal with a scripted model.
        alike = [name for name, each in earlier.items() if each.simulated == plan.simulated]
        name = [_FIRST_NAME, *(alike or (earlier if plan.simulated else ()))][-1]
    elif name.startswith(("pilot-", "sweep-")):
        raise BadInputError(f"--name '{name}' would pass for an exploratory run. Choose another, or use --pilot.")
    elif name in _sweeps(registrations_of(store, plan.study)):
        raise BadInputError(
            f"'{plan.study}' ({name}) is a sweep, which only goalgraph sweep plays. Choose another --name."
        )
    return Folder(store, plan.study, check_name(name))


def folders_to_read(store: Path, study: str, name: str | None, *, pilot: bool) -> list[Folder]:
    """The named registration; or else the latest on real models, and then the latest that is simulated."""
    names = [folder.name for folder in folders_of(store, study)]
    if not names:
        known = studies_in(store)
        advice = hint(study, known) if known else "Run it first, or name its store with store=FOLDER."
        raise BadInputError(f"{store} holds no run of '{study}'. {advice}")
    if name is not None:
        if name not in names:
            raise BadInputError(f"'{study}' has no registration '{name}'. {hint(name, names)}")
        return [Folder(store, study, name)]
    found = _all_readable(store, study, pilot=pilot)
    # Only sweeps of the built-in agent, which are the study 'sweep', are found without a name.
    is_of_agent = study == "sweep" and not any(each.plan.kind == "registered" for each in found.values())
    kind = "pilot" if pilot else "sweep" if is_of_agent else "registered"
    wanted = [folder for folder, each in found.items() if each.plan.kind == kind]
    if not wanted and not pilot and (sweeps := ", ".join(_sweeps(found))):
        raise BadInputError(f"'{study}' has no registered run. To read one of its sweeps, give its name: {sweeps}.")
    if not wanted:
        raise BadInputError(f"'{study}' has no pilot." if pilot else f"'{study}' has only pilots. Add --pilot.")
    latest = {found[folder].plan.simulated: folder for folder in wanted}
    return [latest[simulated] for simulated in sorted(latest)]


def _sweeps(found: dict[Folder, Registration]) -> list[str]:
    return [folder.name for folder, each in found.items() if each.plan.kind == "sweep"]


def _all_readable(store: Path, study: str, *, pilot: bool = False) -> dict[Folder, Registration]:
    """Unless one that is damaged is all that a command could mean: a rehearsal must not stand in for it."""
    found, kind = registrations_of(store, study), "pilot" if pilot else "registered"
    if not any(each.plan.kind == kind and not each.plan.simulated for each in found.values()):
        for folder in folders_of(store, study):
            is_meant = folder.name.startswith("pilot-") == pilot and (folder.name == _FIRST_NAME or not found)
            if is_meant and folder not in found:
                read_registration(folder)
    return found


def refuse_changed_plan(folder: Folder, prepared: PreparedStudy, changed_files: Sequence[str]) -> None:
    """`changed_files` are those outside the plan that the subject has read, and that now differ."""
    registration, plan = read_registration(folder), prepared.plan
    if registration.fingerprint == plan.fingerprint and not changed_files:
        return
    others = registrations_of(folder.store, folder.study)
    same = [other.name for other, each in others.items() if each.fingerprint == plan.fingerprint]
    way_on = (
        f"This plan is registered under another name: add --name {same[0]}."
        if same and not changed_files
        else f"{other_overrides(registration, prepared, folder) or 'Undo the change.'} Or take one of two ways on:\n"
        f"  {amend_command(folder, prepared)}  which the report lists as a deviation\n"
        "  add --name NEW_NAME  to register a new plan, whose report names this one"
    )
    changes = "".join(f"  {line}\n" for line in plan_changes(registration.plan, plan, changed_files))
    raise BadInputError(
        f"'{folder.study}' is registered as '{folder.name}' with another plan. Changed:\n{changes}{way_on}"
    )


def other_overrides(registration: Registration, prepared: PreparedStudy, folder: Folder | None = None) -> str:
    """The commonest change of plan is an override that was not typed again."""
    if registration.overrides in (prepared.overrides, _recorded_overrides(prepared)):
        return ""
    typed = typed_overrides(folder, registration) if folder else registration.overrides
    given = shlex.join(f"{key}={text}" for key, text in typed.items())
    return f"It was registered with {given or 'no overrides'}: give the same again."


def amend_command(folder: Folder, prepared: PreparedStudy) -> str:
    """Whole, so that pasting it cannot amend another registration, or undo an override."""
    if prepared.is_from_python:
        return f'goalgraph.run(..., name="{folder.name}", amend="REASON")'
    store = {} if folder.store == Path("mlruns").resolve() else {"store": folder.store}
    overrides = [f"{key}={text}" for key, text in (prepared.overrides | store).items()]
    return shlex.join(["goalgraph", "amend", folder.study, "--name", folder.name, *overrides]) + " --reason '...'"
