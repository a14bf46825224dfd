"""A chat's settings as one flat table: reading it, and changing it all or not at all."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

from pydantic import Field

from goalgraph.agent.settings import AgentSettings
from goalgraph.errors import BadInputError, hint
from goalgraph.plan.settings import check
from goalgraph.session import Json
from goalgraph.web.chats.settings.catalogue import Catalogue
from goalgraph.web.chats.settings.resolver import Resolver, spans_of
from goalgraph.web.chats.storage.records import MAX_AGENTS, MAX_TEXT_CHARS, ChatSetup, ModelChoice, Name, Record, Text

C = TypeVar("C", bound=ModelChoice)

_JUDGE = "judge_"
_FIXED_AT_START = (
    "api_base",
    "api_key_env",
    "client",
    "fallbacks",
    "extra_headers",
    "extra_body",
    "task_data",
    "task_targets",
)


class Labels(Record):
    run_label: Text
    user_name: Name
    fast_graph_run: bool
    max_cost: Annotated[float, Field(ge=0)] | None


def with_judge(actor: Json, judge: Json) -> Json:
    return actor | {f"{_JUDGE}{name}": value for name, value in judge.items()}


def model_settings(setup: ChatSetup) -> Json:
    return with_judge(setup.actor.model_dump(), setup.judge.model_dump())


def flat_settings(setup: ChatSetup, resolver: Resolver) -> Json:
    run = resolver.run_settings(setup.run_settings)
    return run | {"run_type": run["task"]} | setup.model_dump(include=set(Labels.model_fields)) | model_settings(setup)


def updated(setup: ChatSetup, given: Json, resolver: Resolver) -> ChatSetup:
    present = flat_settings(setup, resolver)
    new = given | _chosen_task(given, present["task"])
    refuse_unknown(new, present)

    def part(names: Iterable[str], prefix: str = "") -> Json:
        return {name: new[prefix + name] for name in names if prefix + name in new}

    labels = check(Labels, present | part(Labels.model_fields))
    actor = with_fields(setup.actor, part(ModelChoice.model_fields), resolver.catalogue, setup.actor.provider)
    if actor.model is None:
        raise BadInputError("A chat needs a model. Name a provider and a model.")
    own = part(ModelChoice.model_fields, _JUDGE)
    judge = with_fields(setup.judge, own, resolver.catalogue, actor.provider, _JUDGE)
    run = _run_settings(resolver.run_settings(setup.run_settings), part(resolver.offered), resolver)
    return checked(setup.with_(**labels.model_dump(), actor=actor, judge=judge, run_settings=run), resolver)


def with_fields(old: C, given: Json, catalogue: Catalogue, provider: str | None, prefix: str = "") -> C:
    """`old` with some fields changed. An empty text, as from a cleared input, stands for null."""
    kind = type(old)
    blanked = {name: None for name, value in given.items() if value == "" and kind.model_fields[name].default is None}
    new = check(kind, old.model_dump() | given | blanked, prefix)
    if (new.provider, new.model) == (old.provider, old.model):
        return new
    asked = {name: getattr(new, name) if name in given else None for name in ("provider", "model")}
    return new.model_copy(update=catalogue.pick(asked["provider"], asked["model"], old.provider or provider))


def checked(setup: ChatSetup, resolver: Resolver) -> ChatSetup:
    """Refuses agents that could not talk to each other under these settings."""
    if len(setup.agents) > MAX_AGENTS:
        raise BadInputError(f"A chat has at most {MAX_AGENTS} agents.")
    names = [setup.user_name, *(agent.agent_name for agent in setup.agents)]
    for index, name in enumerate(names):
        if name.casefold() in map(str.casefold, names[:index]):
            raise BadInputError(f"Two speakers are named {name}, and would mix up their lines. Rename one.")
    run = resolver.run_settings(setup.run_settings)
    for agent in setup.agents:
        try:
            check(AgentSettings, run | spans_of(agent))
        except BadInputError as error:
            raise BadInputError(f"For {agent.agent_name}, {error}") from None
    return setup


def refuse_unknown(given: Json, known: Json) -> None:
    for name in (name for name in given if name not in known):
        bare = name.removeprefix(_JUDGE)
        if bare.endswith("api_key"):
            raise BadInputError("A key is never taken from a request. Set it in the environment, and start the app.")
        if bare in _FIXED_AT_START:
            setting = bare if bare.startswith("task_") else f"{'actor' if bare == name else 'judge'}.{bare}"
            raise BadInputError(f"A request cannot set {name}. Start the app with it: goalgraph serve {setting}=...")
        if name in AgentSettings.model_fields and "task" in known:
            raise BadInputError(f"A request cannot set {name}. Agents and graphs have routes of their own.")
        raise BadInputError(f"There is no setting '{name[:100]}'. {hint(name[:100], known)}")


def _chosen_task(given: Json, present: str) -> Json:
    """`run_type` is `task`, as exported rows name it. The whole table may be sent back with either one changed."""
    changed = [given[name] for name in ("task", "run_type") if given.get(name, present) != present]
    if changed and changed[0] != changed[-1]:
        raise BadInputError("task is given twice, with different values. Keep one.")
    return {"task": changed[0]} if changed else {}


def _run_settings(present: Json, given: Json, resolver: Resolver) -> Json:
    if not given:
        return present
    texts = {name for name in given if isinstance(present[name], str)}
    given = given | {name: "" for name in texts if given[name] is None}
    if any(len(str(given[name])) > MAX_TEXT_CHARS for name in texts):
        raise BadInputError(f"A setting's text has at most {MAX_TEXT_CHARS:,} characters.")
    if given.get("task", present["task"]) != present["task"]:
        present = present | {"keeper_rule": "", "task_variant": ""}
    values = check(AgentSettings, present | given).model_dump(include=set(present))
    game = resolver.game_settings(values)
    return values | {"keeper_rule": game.keeper_rule, "task_variant": game.task_variant}
