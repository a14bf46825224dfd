"""The plan: all that is frozen before the first model call, and the sessions that it assigns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, product
from math import inf
from types import MappingProxyType
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from goalgraph._util.hashes import derive_seed, digest
from goalgraph.models.settings import OWN_DEFAULTS, OWN_PROVIDERS
from goalgraph.plan.looks import Block, least_hashes, share_out
from goalgraph.runtime.limits import Limits
from goalgraph.runtime.session import Assignment
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design, Tripwire
from goalgraph_analysis.hypotheses import Hypothesis, hypothesis_from_json
from goalgraph_analysis.report.content import Kind

# Every session has these outcomes, whatever its subject.
MEASURED_OUTCOMES = MappingProxyType(
    dict.fromkeys(("turns", "llm_calls", "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"), int)
    | {"tokens_estimated": bool, "cost": float, "refused": bool}
)
# The automatic tripwires that a plan may waive, besides one for each setting that differs between compared arms.
GENERAL_CHECKS = (
    *("identical_arms", "cut_off_replies", "judge_replies", "model_switch", "truncation", "lopsided_losses"),
    *("unused_endpoint", "merged_models", "unreadable_answers"),
)
LIMITS = tuple(f"limits.{name}" for name in Limits.model_fields)
# The parameters whose effect can be seen in replies. Each may be waived as ROLE.PARAMETER.
THINKING = ("reasoning_effort", "thinking_budget")
TRACED_PARAMETERS = (*THINKING, "stop", "logprobs", "top_logprobs", "tool_choice", "parallel_tool_calls")
# Begins the name, among a plan's files, of a function, class or value that a notebook's or a script's subject uses.
DEFINITION = "code: "
_COLD = 0.01  # a temperature under this is how people write 0 for a server that refuses it
# These follow from what the fingerprint holds already.
_DERIVED = ("contents", "traces", "item_hashes", "fixed_items")
# These bind only where they have a value, so that a plan from before them keeps its fingerprint.
_OPTIONAL = ("left_out", "cells", "item_source", "item_clusters", "scorers", "earlier_scorers", "looks")


class PlannedModel(NamedTuple):
    """Equal wherever the plan means the same model. Two roles may use one name for two servers' models."""

    role: str
    name: str | None
    api_base: str | None
    quantize: bool | None


class FrozenStage(BaseModel):
    sessions: int
    settings: Json


class FrozenScorer(BaseModel):
    """
    Attributes:
        words: What it is, for a reader.
        edition: A hash of its arguments or its code, and then one of the settings of the models that it asks.
        roles: Those that it asks, if it is one of ours.
        of: The outcome that it reads, if it is one of ours.
        range: Of its values, where that is known and they are not yes or no.
        judge: The arguments of a `Judge`, or those of a `Preference`.
        pairs: For a `Preference`, each two arms that it compares.
    """

    words: str
    edition: str
    roles: list[str] = []
    of: str | None = None
    range: tuple[float, float] | None = None
    judge: Json | None = None
    pairs: list[tuple[str, str]] = []


class Plan(BaseModel):
    """Stored in the registration as it stands here.

    Attributes:
        arms: Each arm's complete settings, by dotted name.
        items_sha256: The hash of the study's `item_count` items.
        files: The hash of each file of the subject's code, and of each input file.
        dead_after: After how many blocks an arm that is still dead stops the run.
        waivers: The reason for each automatic tripwire that does not count.
        traces: What each arm's rows must show, as the subject derived it from the settings; None if it cannot.
        attempts: How many times a session is tried before it stays lost.
        item_hashes: The start of each item's hash, by which equal items are known, here and in other registrations.
        left_out: The items that are not played. A pilot leaves out most, and a registered plan those that were piloted.
        cells: For each arm that factors made, its level of each.
        item_source: Where `Items` read them, and the fields that are their `id` and their `cluster`.
        contents: The hash of each file that a setting names, which binds in place of the name.
        item_clusters: A number for each item's cluster.
        looks: How many analyses are planned, if more than one.
        earlier_scorers: For each scorer that has changed since there were data, what it was before each change. That is
            None where there was none.
    """

    model_config = ConfigDict(frozen=True)

    study: str
    kind: Kind
    preregistration: str
    subject: str
    arms: dict[str, Json]
    stages: dict[str, FrozenStage]
    replicates: int
    seed: int
    item_count: int | None
    items_sha256: str | None
    hypotheses: list[Json]
    tripwires: list[Json]
    alpha: float
    attempts: int
    unit: Literal["session", "item", "chain"]
    files: dict[str, str]
    dead_after: int
    waivers: dict[str, str]
    traces: list[Json] | None
    item_hashes: list[str] | None = None
    fixed_items: bool = False
    left_out: list[int] = []
    cells: dict[str, dict[str, str]] = {}
    item_source: Json | None = None
    item_clusters: list[int] | None = None
    scorers: dict[str, FrozenScorer] = {}
    earlier_scorers: dict[str, list[FrozenScorer | None]] = {}
    contents: dict[str, str] = {}
    looks: int | None = None

    @property
    def fingerprint(self) -> str:
        return digest(self.terms())

    @property
    def simulated(self) -> bool:
        return any(map(self.is_simulated, self.arms))

    @property
    def chain(self) -> bool:
        return self.unit == "chain"

    @property
    def has_limits(self) -> bool:
        return any(name in self.settings_of(owner) for owner in (*self.arms, *self.stages) for name in LIMITS)

    def model_of(self, arm: str, role: str) -> PlannedModel:
        return PlannedModel(
            role, *(self.settings_of(arm).get(f"{role}.{name}") for name in ("model", "api_base", "quantize"))
        )

    def roles_of(self, arm: str) -> list[str]:
        names = (name.partition(".") for name in self.settings_of(arm))
        return [role for role, _, field in names if field == "model"]

    def measured_outcomes(self) -> dict[str, type]:
        """Those that every session has, whatever its subject."""
        roles = dict.fromkeys(role for arm in self.arms for role in self.roles_of(arm))
        return MEASURED_OUTCOMES | {name: float for role in roles for name in Usage().columns_of(role)}

    def editions_of(self, scorer: str) -> list[FrozenScorer]:
        """As it was registered, and then as each amendment left it. One added once there were data has none."""
        history = [*self.earlier_scorers.get(scorer, ()), self.scorers.get(scorer)]
        return list({each.edition: each for each in history if each}.values()) if history[0] else []

    def is_current(self, scorer: str, edition: str) -> bool:
        return scorer in self.scorers and self.scorers[scorer].edition == edition

    def scorers_of(self, arm: str) -> list[str]:
        """Those that score each of its sessions alone, or did before they were removed. A stage has none."""
        paired = {name for name, each in self.scorers.items() if each.pairs}
        return [name for name in self.scorers | self.earlier_scorers if name not in paired and arm in self.arms]

    def comparisons_of(self, arm: str) -> list[tuple[str, tuple[str, str]]]:
        """Each `Preference` that it is in, by its outcome's name, with the two arms."""
        return [(name, pair) for name, each in self.scorers.items() for pair in each.pairs if arm in pair]

    def in_arm(self, assignment: Assignment, arm: str) -> Assignment:
        """That arm's session of the same block."""
        return self._assign(arm, assignment.replicate, assignment.item_index)

    def first_in(self, arm: str) -> Assignment:
        _, _, replicate, item = next(self.places_of(arm))
        return self._assign(arm, replicate, item)

    def scorers_roles(self) -> list[str]:
        """Those that a scorer may ask."""
        return [role for role in self.roles_of(next(iter(self.arms))) if not self.fault_as_scorer(role)]

    def has_own_model(self, role: str) -> bool:
        """Whether, in the first arm, any of its settings is unlike the actor's."""
        settings = next(iter(self.arms.values()))
        own, actors = (
            {k.partition(".")[2]: v for k, v in settings.items() if k.startswith(f"{each}.")}
            for each in (role, "actor")
        )
        return own != actors

    def fault_as_scorer(self, role: str) -> str | None:
        """Why a scorer may not ask this role."""
        if role == "actor":
            return "asks the actor, whose calls are the subject's. Ask the judge, which has its model by default."
        first, *others = ({k: v for k, v in each.items() if k.startswith(f"{role}.")} for each in self.arms.values())
        if f"{role}.model" not in first:
            return f"asks the role '{role}', which has no model. Give it one, as in base={{\"{role}.model\": ...}}."
        for name in (name for other in others for name in first | other if first.get(name) != other.get(name)):
            return (
                f"must treat every arm alike, but {name} differs between them. Set {role}.model in base, "
                "and nothing of that role in an arm: a judge with no model of its own follows the actor."
            )
        return None

    def is_chosen(self, arm: str, setting: str) -> bool:
        """Whether a model's setting has a value, other than the one that a model on this machine gets by default."""
        role, _, field = setting.partition(".")
        settings = self.settings_of(arm)
        is_here = str(settings.get(f"{role}.model")).partition("/")[0] in OWN_PROVIDERS
        return settings.get(setting) not in (None, OWN_DEFAULTS.get(field) if is_here else None)

    def differs_by_default(self, setting: str, arms: Sequence[str]) -> bool:
        """Whether no arm chose it, so that any difference comes only of where their models run."""
        model = f"{setting.partition('.')[0]}.model"
        models = {self.arms[arm].get(model) for arm in arms}
        return len(models) > 1 and not any(self.is_chosen(arm, setting) for arm in arms)

    def greedy_settings(self, arm: str, role: str, parameters: Json | None = None) -> Json:
        """Those by which the same request must get the same reply, with a call's own `parameters` laid over them."""
        settings, own = self.arms[arm], parameters or {}
        temperature, top_k, seed = (
            own.get(name, settings.get(f"{role}.{name}")) for name in ("temperature", "top_k", "seed")
        )
        is_cold, is_top = temperature is not None and float(temperature) < _COLD, float(top_k or 0) == 1
        found = (("temperature", temperature or 0, is_cold), ("top_k", 1, is_top), ("seed", seed, seed is not None))
        return {name: value for name, value, applies in found if applies}

    def is_greedy(self, arm: str, role: str, parameters: Json | None = None) -> bool:
        return bool(self.greedy_settings(arm, role, parameters))

    def tests(self) -> tuple[Hypothesis, ...]:
        cells = self.levels()
        return tuple(hypothesis_from_json(each).among(cells) for each in self.hypotheses)

    def ranges(self) -> dict[str, tuple[float, float]]:
        """Of the outcomes whose least or greatest value is known."""
        used = self.measured_outcomes().keys() - MEASURED_OUTCOMES.keys()
        scored = {name: each.range for name, each in self.scorers.items() if each.range}
        return dict.fromkeys(["cost", *used], (0.0, inf)) | scored

    def levels(self) -> dict[str, dict[str, str]]:
        """Its `cells`. A sweep of the first release has them only in its arms' names."""
        return self.cells or {arm: _cell_in_name(arm) for arm in self.arms if self.kind == "sweep"}

    def compared_pairs(self) -> list[tuple[str, str]]:
        """The arms that a hypothesis sets against each other.

        With no hypothesis it is every two, but for cells that differ in more than one factor.
        """
        pairs, cells = combinations(self.arms, 2), self.levels()
        if opposed := {frozenset(pair) for each in self.tests() for pair in each.pairs()}:
            return [pair for pair in pairs if frozenset(pair) in opposed]
        return [(a, b) for a, b in pairs if not {a, b} <= cells.keys() or len(cells[a].items() - cells[b].items()) == 1]

    def played_items(self) -> list[int]:
        return sorted(set(range(self.item_count or 0)).difference(self.left_out))

    def item_units(self) -> list[int]:
        """For each item, the first that equals it. Where the items are fixed, equal ones are independent repeats."""
        if self.item_hashes is None or self.fixed_items or self.chain:
            return list(range(self.item_count or 0))
        first: dict[str, int] = {}
        return [first.setdefault(each, index) for index, each in enumerate(self.item_hashes)]

    def has_equal_items(self) -> bool:
        return len(set(self.item_units())) < (self.item_count or 0)

    def is_spoilt_by_previews(self, *, asks_greedily: bool = False) -> bool:
        """Whether choosing a design by its results on these items would flatter it.

        Not where the items are all that the study speaks of, and their replies are drawn afresh. They are not if
        the settings are greedy, or if the subject `asks_greedily` by a call's own parameters.
        """
        is_fixed = self.fixed_items or (self.unit == "session" and self.replicates > 1)
        is_greedy = asks_greedily or any(self.is_greedy(arm, "actor") for arm in self.arms)
        return (self.item_count or 0) > 1 and not self.chain and (is_greedy or not is_fixed)

    def units_per_arm(self) -> int:
        units = self.item_units()
        return (
            len({units[index] for index in self.played_items()}) if self.design().unit == "item" else self.block_count()
        )

    def cluster_sizes(self) -> list[int]:
        """How many of an arm's units lie in each cluster."""
        units, clusters = self.item_units(), self.item_clusters or ()
        is_by_item, played = self.design().unit == "item", self.played_items() if clusters else ()
        sizes = Counter(clusters[index] for index in played if not is_by_item or units[index] == index)
        return [size * (1 if is_by_item else self.replicates) for size in sizes.values()]

    def block_count(self) -> int:
        return self.replicates * (1 if self.chain else len(self.played_items()) or 1)

    def first_blocks(self, count: int) -> slice:
        """Where they are among the assignments, or among their records."""
        staged = sum(stage.sessions for stage in self.stages.values())
        return slice(staged, staged + count * len(self.arms) * (len(self.played_items()) if self.chain else 1))

    def settings_of(self, arm_or_stage: str) -> Json:
        return self.arms[arm_or_stage] if arm_or_stage in self.arms else self.stages[arm_or_stage].settings

    def bound_settings(self, arm_or_stage: str) -> Json:
        """With what each file holds, in place of its name."""

        def bound(value: object) -> object:
            if isinstance(value, list):
                return list(map(bound, value))
            return f"sha256:{self.contents[value]}" if isinstance(value, str) and value in self.contents else value

        return {name: bound(value) for name, value in self.settings_of(arm_or_stage).items()}

    def is_simulated(self, arm: str) -> bool:
        """Whether a scripted model plays in it, or in a stage that it may inherit from."""
        settings = [each for owner in (arm, *self.stages) for each in self.settings_of(owner).items()]
        return any(name.endswith(".model") and str(value).startswith("scripted/") for name, value in settings)

    def terms(self) -> Json:
        """Everything that binds, by name. Rewrapping the prose changes nothing; reordering the arms does."""
        owners = {f"arm {arm}": self.bound_settings(arm) for arm in self.arms}
        owners |= {f"stage {name}": self.bound_settings(name) for name in self.stages}
        return {
            # Only the fields that were stored, so that one added later leaves old fingerprints as they are.
            **self.model_dump(exclude={"arms", "stages", "files", *_OPTIONAL, *_DERIVED}, exclude_unset=True),
            **{name: value for name, value in self.model_dump(include=set(_OPTIONAL)).items() if value},
            **{f"file {name}": sha256 for name, sha256 in self.files.items()},
            "preregistration": " ".join(self.preregistration.split()),
            "arms": list(self.arms),
            "stages": [[name, stage.sessions] for name, stage in self.stages.items()],
            **{f"{owner}: {name}": value for owner, each in owners.items() for name, value in each.items()},
        }

    def design(self) -> Design:
        return Design(
            arms=tuple(self.arms),
            hypotheses=self.tests(),
            tripwires=tuple(Tripwire(**each) for each in self.tripwires),
            alpha=self.alpha,
            seed=derive_seed(self.seed, "analysis"),
            exploratory=self.kind != "registered",
            chained=self.chain,
            repeated_items=self.unit == "item" or self.has_equal_items(),
            shared_items=(self.item_count or 0) > 1 and not self.chain,
            clustered=self.item_clusters is not None,
            cells=self.levels(),
            repeats=self.replicates,
            looks=tuple(count / self.block_count() for count in accumulate(map(len, self.blocks_by_look())))
            if self.looks
            else (),
            ranges=self.ranges(),
            judged=tuple(name for name, each in self.scorers.items() if each.judge),
            preferences=tuple(name for name, each in self.scorers.items() if each.pairs),
        )

    def columns_read(self) -> set[str]:
        """The outcomes and turn columns that verdicts depend on."""
        watched = (name for each in self.tripwires for name in Condition(each["condition"]).names)
        return {*(each["metric"] for each in self.hypotheses), *watched}

    def columns_watched(self) -> set[str]:
        """Those, and the turn columns that automatic tripwires read."""
        traced = (name for each in self.traces or () for name in Condition(each["condition"]).names)
        return {"turn", "judge_usable", *self.columns_read(), *traced}

    def assignments(self) -> list[Assignment]:
        return [assignment for phase in self.phases() for chain in phase for assignment in chain]

    def phases(self) -> list[list[list[Assignment]]]:
        """Each stage in turn, then the arms. A phase's chains may run at once; a chain's sessions run in order."""
        staged = [
            [[self._assign(name, place, None, stage=name) for place in range(stage.sessions)]]
            for name, stage in self.stages.items()
        ]
        return [*staged, list(self._arm_chains())]

    def blocks_by_look(self) -> list[list[Block]]:
        """In the order of play. A chain is one block, with no item. Without looks, all are in one list."""
        items: list[int | None] = [None] if self.item_count is None or self.chain else [*self.played_items()]
        blocks = tuple(product(range(self.replicates), items))
        if not self.looks:
            return [list(blocks)]
        names = least_hashes(self.item_hashes or (), self.item_clusters or self.item_units())
        is_by_item = self.item_clusters is not None or self.unit == "item" or self.has_equal_items()
        # Where items are fixed, equal ones are repeats, and only their place tells them apart.
        units = (r if i is None else names[i] if is_by_item else (r, names[i], i * self.fixed_items) for r, i in blocks)
        return share_out(self.looks, self.seed, blocks, tuple(units))

    def places_of(self, arm: str) -> Iterator[tuple[str, int, int, int | None]]:
        """The id, look, replicate and item of each session of an arm or a stage. It spares deriving their seeds."""
        name, items = _file_safe(arm), self.played_items()
        if arm in self.stages:
            yield from ((_session_id(name, place, None), 0, place, None) for place in range(self.stages[arm].sessions))
            return
        for look, blocks in enumerate(self.blocks_by_look(), 1):
            for replicate, item in blocks:
                for each in items if self.chain else [item]:
                    yield _session_id(name, replicate, each), look, replicate, each

    def _arm_chains(self) -> Iterator[list[Assignment]]:
        """Block by block, with the arm that goes first rotating. Without `chain`, each chain is one session."""
        arms, items = list(self.arms), self.played_items()
        for number, (replicate, item) in enumerate(block for look in self.blocks_by_look() for block in look):
            for place in range(len(arms)):
                arm = arms[(number + place) % len(arms)]
                yield [self._assign(arm, replicate, each) for each in (items if self.chain else [item])]

    def _assign(self, arm: str, replicate: int, item: int | None, stage: str = "") -> Assignment:
        # The kind is in the seed, so no pilot or sweep previews a registered run's draws.
        # So is the stage, so that it does not practise on the very instances that the arms will meet.
        block_seed = derive_seed(self.seed, self.kind, stage, replicate, item)
        session_id = _session_id(_file_safe(arm), replicate, item)
        return Assignment(session_id, arm, replicate, item, derive_seed(block_seed, arm), block_seed)


def is_code(file: str) -> bool:
    """Whether one of a plan's files is code, not data."""
    return file.endswith(".py") or file.startswith(DEFINITION)


def _cell_in_name(arm: str) -> dict[str, str]:
    return dict(re.findall(r"([\w.]+)=(.*?)(?= [\w.]+=|$)", arm, re.DOTALL))


def _session_id(name: str, replicate: int, item: int | None) -> str:
    return f"{name}-r{replicate}" + ("" if item is None else f"-i{item}")


def _file_safe(arm: str) -> str:
    """A name that differs from every other arm's on any file system, case-blind ones included."""
    if re.fullmatch(r"[a-z0-9_]{1,40}", arm):
        return arm
    return f"{re.sub(r'[^a-z0-9]+', '_', arm.lower())[:40].strip('_') or 'arm'}-{digest(arm)[:8]}"
