"""`Study`, and the file that holds one."""

import ast
import inspect
import sys
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import UnionType
from typing import Any

from goalgraph._util.files import run_file, search_path, shipped_folder
from goalgraph._util.scripts import lines_that_run
from goalgraph.errors import BadInputError, hint
from goalgraph.factors import Factors
from goalgraph.items import Items
from goalgraph.runtime.opened_files import OpenedFiles, listening
from goalgraph.scorers.judge import Preference
from goalgraph.scorers.score import Scorer
from goalgraph.session import Subject
from goalgraph_analysis.design import Tripwire
from goalgraph_analysis.hypotheses import Hypothesis

MAX_LOOKS = 20
_MODULE = "goalgraph_study"
_IS_LOADING = ContextVar("a study file is being loaded", default=False)


@dataclass(frozen=True)
class Stage:
    """Sessions that are played one after another before the arms, to make something that the arms inherit.

    They are journalled like any others, and never analysed.

    Args:
        settings: Laid over the study's base.
        sessions: How many are played.
        played_by: The role whose model acts in them, such as a stronger `judge`.
    """

    settings: Mapping[str, Any] = field(default_factory=dict)
    sessions: int = 1
    played_by: str = "actor"

    def __post_init__(self) -> None:
        _require(isinstance(self.settings, Mapping), "a Stage takes settings, as an arm does")
        _require(type(self.sessions) is int and self.sessions > 0, "a Stage has 1 or more sessions")


@dataclass(frozen=True, kw_only=True)
class Study:
    """An experiment's design.

    Args:
        plan: The pre-registration, in prose. By default, the docstring of the file that holds the study.
        arms: Each arm's name, and the settings that make it what it is. `{"arm": NAME}` takes them from
            `conf/arm/NAME.yaml`.
        factors: For each factor, its levels by name with their settings; or a setting's name with its values. Every
            combination of levels is an arm, named `level/level`, beside any in `arms`.
        base: Settings that all arms start from.
        replicates: How many times each arm is played; with `items`, how many times it meets each.
        seed: Decides every task instance and every sampling seed.
        scorers: By name, functions of a session and its outcomes, which give more outcomes once the subject has ended.
        hypotheses: What is tested, as one family.
        looks: Up to so many equally spaced analyses, of which the last is at the planned size. The run stops once every
            hypothesis is settled.
        tripwires: What must hold for an arm to count.
        alpha: The chance of a false finding that is accepted for the whole family.
        subject: A function that plays one `Session` and returns its outcomes. By default, the goal-graph agent.
        items: `Items`, or a list of JSON values such as questions. Every arm meets every item.
        chain: Each replicate of an arm plays the items in order, and each session can inherit from the one before.
            Tests then count chains, not sessions.
        stages: Each `Stage` by name, in the order that they are played.
        fixed_items: The items are all that the study speaks of, so their repeats count as independent sessions.
            Otherwise an item's repeats are averaged, and tests count items.
        inputs: Files and folders that the subject reads, from the study file's folder. They are hashed into the plan.
        attempts: How many times a session is tried, when a provider's failures lose it, before it stays lost.
        dead_after: After this many blocks, an arm that is still dead stops the run.
        waive: The reason for each automatic tripwire, by name, that is not to count.
    """

    plan: str | None = None
    arms: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    factors: Factors = field(default_factory=dict)
    base: Mapping[str, Any] = field(default_factory=dict)
    replicates: int = 1
    seed: int = 0
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    hypotheses: Sequence[Hypothesis | Preference] = ()
    looks: int = 1
    tripwires: Sequence[Tripwire] = ()
    alpha: float = 0.05
    subject: Subject | None = None
    items: Items | Sequence[Any] | None = None
    chain: bool = False
    stages: Mapping[str, Stage] = field(default_factory=dict)
    fixed_items: bool = False
    inputs: Sequence[str | PurePath] = ()
    attempts: int = 3
    dead_after: int = 10
    waive: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require(
            isinstance(self.arms, Mapping)
            and bool(self.arms or self.factors)
            and all(isinstance(name, str) and name.strip() for name in self.arms)
            and all(isinstance(settings, Mapping) for settings in self.arms.values()),
            'arms must map each name to its settings, such as {"off": {"aim_system": False}}',
        )
        _require(
            self.plan is None or (isinstance(self.plan, str) and bool(self.plan.strip())),
            "plan must be prose that gives the question, the hypotheses, the outcomes and the sample size",
        )
        _require(isinstance(self.base, Mapping), 'base must be settings, such as {"max_turns": 20}')
        _require(type(self.replicates) is int and self.replicates > 0, "replicates must be 1 or more")
        _require(type(self.looks) is int and 1 <= self.looks <= MAX_LOOKS, f"looks must be from 1 to {MAX_LOOKS}")
        _require(type(self.seed) is int, "seed must be a whole number")
        _require(isinstance(self.alpha, float) and 0 < self.alpha < 1, "alpha must lie between 0 and 1")
        _require(
            _is_list_of(self.hypotheses, Hypothesis | Preference), "hypotheses must be a list of tests, such as Fisher"
        )
        _require(
            isinstance(self.scorers, Mapping)
            and all(isinstance(name, str) and name.strip() for name in self.scorers)
            and all(callable(each) and not isinstance(each, type) for each in self.scorers.values()),
            'scorers must map each name to a scorer, such as {"correct": exact("answer", target="gold")}',
        )
        _require(_is_list_of(self.tripwires, Tripwire), "tripwires must be a list of Tripwire")
        _require(
            self.subject is None or callable(self.subject),
            "subject must be a function that takes a session",
        )
        _require(
            self.items is None
            or isinstance(self.items, Items)
            or (_is_list_of(self.items, object) and bool(self.items)),
            "items must be a list with something in it; for a file, a DataFrame or a generator, pass Items(...)",
        )
        _require(not self.chain or self.items is not None, "a chain runs through items, such as items=range(8)")
        _require(_is_list_of(self.inputs, str | PurePath), "inputs must be a list of paths")
        _require(type(self.attempts) is int and self.attempts > 0, "attempts must be 1 or more")
        _require(type(self.dead_after) is int and self.dead_after > 0, "dead_after must be 1 or more blocks")
        _require(
            isinstance(self.waive, Mapping)
            and all(isinstance(why, str) and why.strip() for why in self.waive.values()),
            'waive must give each tripwire its reason, such as {"identical_arms": "This is an A/A study."}',
        )
        _require(
            isinstance(self.stages, Mapping)
            and all(isinstance(name, str) and name not in self.arms for name in self.stages)
            and all(isinstance(stage, Stage) for stage in self.stages.values()),
            'stages must map names that no arm has to a Stage, such as {"pave": Stage({...}, sessions=3)}',
        )

    @property
    def preferences(self) -> dict[str, Preference]:
        """By the name of the outcome that each gives."""
        own = (each for each in self.hypotheses if isinstance(each, Preference))
        return {"preferred" + f"_{number}" * (number > 1): each for number, each in enumerate(own, 1)}

    @property
    def tests(self) -> list[Hypothesis]:
        names = iter(self.preferences)
        return [each.as_difference(next(names)) if isinstance(each, Preference) else each for each in self.hypotheses]

    @property
    def listed_items(self) -> Sequence[Any]:
        """Those that it was given as a list, which `Items` become once they are read."""
        return () if self.items is None or isinstance(self.items, Items) else self.items


def _is_list_of(values: object, kind: type | UnionType) -> bool:
    return isinstance(values, list | tuple | range) and all(isinstance(value, kind) for value in values)


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise BadInputError(f"Study: {rule}.")


@dataclass(frozen=True)
class StudyFile:
    """A study with its name and its prose.

    Attributes:
        path: The file from which another process can load it, if there is one.
        opened: The hash of each file that was read while that one ran.
        is_in_program: It is in a notebook, or a script that runs it, of which only what the subject uses is frozen.
    """

    name: str
    docstring: str
    study: Study
    path: Path | None = None
    opened: dict[str, str] = field(default_factory=dict)
    is_in_program: bool = False


class _RunReached(BaseException):
    """Ends the loading of a script where it would start its own run."""

    def __init__(self, study: object) -> None:
        self.study = study


def stop_if_loading(study: object) -> None:
    if _IS_LOADING.get():
        raise _RunReached(study)


def study_name(name_or_path: str) -> str:
    return Path(name_or_path).name.removesuffix(".py")


def load_study(name_or_path: str) -> StudyFile:
    path = find_study(name_or_path)
    opened = OpenedFiles(path.resolve(), {})
    token, given = _IS_LOADING.set(True), None
    try:
        with listening(opened.see):
            module = run_file(path, _MODULE)
    except _RunReached as reached:
        module, given = sys.modules[_MODULE], reached.study
    finally:
        _IS_LOADING.reset(token)
    study = given if isinstance(given, Study) else getattr(module, "study", None)
    if not isinstance(study, Study):
        raise BadInputError(f"{path} defines no study. It needs a line like: study = Study(arms=...)")
    docstring = prose_of(study, module.__doc__)
    if not docstring:
        raise BadInputError(
            f"{path} has no docstring, and the docstring is the pre-registration. Open the file with one "
            "that gives the question, the hypotheses, the outcomes and the sample size, or pass Study(plan=...)."
        )
    is_in_program = bool(lines_that_run(ast.parse(path.read_bytes())))
    read = {name: each for name, each in opened.hashes.items() if not (is_in_program and name.endswith(".py"))}
    return StudyFile(study_name(str(path)), docstring, study, path.resolve(), read, is_in_program)


def prose_of(study: Study, docstring: str | None) -> str:
    return inspect.cleandoc(study.plan or docstring or "").strip()


def find_study(name_or_path: str) -> Path:
    given = Path(name_or_path).expanduser()
    folders = search_path("studies")
    if given.is_file():
        return given
    if given.name != name_or_path:
        raise BadInputError(f"There is no study file at {given}.")
    name = study_name(name_or_path)
    for folder in (Path(), *folders):
        if (folder / f"{name}.py").is_file():
            return folder / f"{name}.py"
    names = {path.stem for folder in folders for path in folder.glob("[!.]*.py")}
    raise BadInputError(f"There is no study '{name_or_path}' here or in studies/. {hint(name, names)}")


def lab_elsewhere(name_or_path: str) -> Path | None:
    """The lab folder that holds this study, if that is not the working folder, whose settings and store apply."""
    given = Path(name_or_path).expanduser()
    folder = given.resolve().parent
    is_there = given.is_file() or (folder / f"{given.name}.py").is_file()
    if not is_there or folder.name != "studies" or folder in (Path("studies").resolve(), shipped_folder("studies")):
        return None
    lab = folder.parent
    return lab if any((lab / name).is_dir() for name in ("conf", "registrations", "mlruns")) else None
