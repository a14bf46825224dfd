"""What the command line and conf/ say: the settings that new chats start from, and where models are reached."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.registry import CHAT
from goalgraph.errors import BadInputError
from goalgraph.models.settings import is_model_block
from goalgraph.plan.compose import STUDY_FIELDS, Composer, resolve_layers
from goalgraph.plan.conf import Conf
from goalgraph.plan.settings import RunnerSettings
from goalgraph.session import Declaration, Json
from goalgraph.study import Study


@dataclass(frozen=True)
class Defaults:
    """`roles` has a complete model block for each role, and `other_models` those that conf/model/ names.

    `automatic` has the parameters that each role left `auto`. `unreadable_models` says why a file was left out.
    """

    store: Path
    runner: RunnerSettings
    settings: AgentSettings
    roles: dict[str, Json]
    other_models: list[Json]
    automatic: dict[str, list[str]]
    unreadable_models: list[str]
    overrides: Mapping[str, str]


def read_defaults(overrides: Mapping[str, str]) -> Defaults:
    for key in overrides.keys() & set(STUDY_FIELDS):
        raise BadInputError(f"'{key}' belongs to a study. For a chat's seed, write actor.seed.")
    for key in overrides.keys() & {"runner.max_calls", "runner.max_tokens"}:
        raise BadInputError(f"'{key}' caps a study or a workflow's run. To cap each chat, give runner.max_cost.")
    if "runner.batch" in overrides:
        raise BadInputError("'runner.batch' is for studies: a chat cannot wait up to a day for each reply.")
    conf = Conf()
    root = conf.root()
    # What follows from a task is filled in for each chat, since each picks its own.
    declaration = Declaration(settings=AgentSettings, complete=lambda settings, planning: settings)
    composed = Composer(conf, root, declaration).compose(Study(arms={"a": {}}, base={"task": CHAT}), overrides)
    settings: AgentSettings = declaration.read(composed.settings["a"])
    if settings.donor_graph:
        raise BadInputError("The app takes no donor_graph. Upload the graph there, and load it into an agent.")
    roles = {role: block for role, block in composed.settings["a"].items() if is_model_block(role, block)}
    others, unreadable = [], []
    for name in sorted(conf.names("model")):
        try:
            others.append(_actor_in(conf, root, name))
        except BadInputError as error:  # the app was not started with it, so it need not stop the app
            unreadable.append(f"conf/model/{name}.yaml is left out. {error}")
    return Defaults(
        composed.store, composed.runner, settings, roles, others, composed.automatic["a"], unreadable, overrides
    )


def _actor_in(conf: Conf, root: Json, name: str) -> Json:
    actor = resolve_layers(root, conf.option("model", name)).get("actor")
    if not (isinstance(actor, dict) and isinstance(actor.get("model"), str) and all(actor["model"].partition("/"))):
        raise BadInputError("It needs actor.model, written as PROVIDER/NAME.")
    return actor
