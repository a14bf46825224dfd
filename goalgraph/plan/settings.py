"""Arms' settings: checked against their typed classes, and set side by side."""

import os
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from goalgraph._util.hashes import digest
from goalgraph._util.values import flatten
from goalgraph.errors import BadInputError, hint
from goalgraph.models.budget import Caps
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import (
    CONNECTION_SETTINGS,
    PARAMETERS,
    ROLES,
    ModelSettings,
    is_model_block,
    left_automatic,
)
from goalgraph.runtime.limits import Limits
from goalgraph.session import ArmContext, Declaration, Json

M = TypeVar("M", bound=BaseModel)
RUN_SETTINGS = ("store", "runner")
_OF_A_MODEL = ("temperature", "top_p", "max_tokens", "api_base", "repetition_penalty", "use_gpu", "fallbacks")
# A subject may well have one of these of its own, so they are refused only where they are unknown.
_MAY_BE_A_MODELS = tuple(name for name in PARAMETERS if name not in _OF_A_MODEL)


class RunnerSettings(BaseModel):
    """Where, how fast and how far, not what. conf/runner/default.yaml holds the defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    concurrency: int = Field(ge=1, le=1024)
    timeout: float | None = Field(gt=0)
    retries: int | None = Field(ge=0, le=20)
    mlflow: bool
    tracking_uri: str | None = None
    backend: Literal["threads", "processes", "dask"] = "threads"
    address: str | None = None
    batch: Literal["off", "on", "submit", "resend"] = "off"
    max_calls: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)

    @property
    def caps(self) -> Caps:
        return Caps(self.max_calls, self.max_tokens, self.max_cost)

    def new_gateway(self) -> Gateway:
        return Gateway(timeout=self.timeout, retries=self.retries)

    @model_validator(mode="before")
    @classmethod
    def _a_process_for_each_core(cls, given: Any) -> Any:
        """Each process may load torch and a model of its own, so sixteen would be too many."""
        if isinstance(given, Mapping) and given.get("concurrency") is None:
            return {**given, "concurrency": (os.cpu_count() or 1) if given.get("backend") == "processes" else 16}
        return given

    @field_validator("batch", mode="before")
    @classmethod
    def _yaml_reads_on_as_true(cls, given: Any) -> Any:
        return ("on" if given else "off") if isinstance(given, bool) else given

    @field_validator("tracking_uri")
    @classmethod
    def _is_a_tracking_server(cls, uri: str | None) -> str | None:
        parts = urlsplit(uri or "")
        if uri and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("it takes an MLflow server's address, such as http://localhost:5000")
        if parts.username or parts.password or parts.query:
            raise ValueError("it is recorded, so put a password in MLFLOW_TRACKING_PASSWORD or MLFLOW_TRACKING_TOKEN")
        return uri or None

    @model_validator(mode="after")
    def _an_address_is_a_schedulers(self) -> Self:
        if self.address and self.backend != "dask":
            raise ValueError("runner.address names a Dask scheduler, so it needs runner.backend=dask")
        return self


def check_arm(
    settings: Json, declaration: Declaration, stages: Sequence[str], items: Sequence[Any], replicates: int = 1
) -> Json:
    """An arm's complete settings. A subject that declares no class of settings may have any of its own."""
    blocks = {name: value for name, value in settings.items() if is_model_block(name, value)}
    own = {name: value for name, value in settings.items() if name not in blocks}
    for_every_model = {"strict_provider": own.pop("strict_provider")} if "strict_provider" in own else {}
    limits = _limits_in(own, declaration)
    for role, block in blocks.items():
        _check_role(role, block)
    if declaration.settings is None:
        _refuse_misplaced(own)
    else:
        refuse_unknown(own, declaration.settings.model_fields)
        typed = check(declaration.settings, own)
        try:
            planning = ArmContext(list(dict.fromkeys([*ROLES, *blocks])), stages, items, replicates)
            own = (declaration.complete(typed, planning) if declaration.complete else typed).model_dump(mode="json")
        except ValueError as error:
            raise BadInputError(str(error)) from None
    blocks["judge"] = _judge_of(blocks["actor"], blocks.get("judge", {}))
    models = {role: check(ModelSettings, for_every_model | block, f"{role}.") for role, block in blocks.items()}
    return own | limits | {role: model.model_dump(mode="json") for role, model in models.items()}


def _limits_in(own: Json, declaration: Declaration) -> Json:
    """Takes them out of a subject's `own` settings, unless it has one of that name."""
    is_declared = declaration.settings is not None and "limits" in declaration.settings.model_fields
    if is_declared or not isinstance(own.get("limits"), Mapping):
        return {}
    return {"limits": check(Limits, own.pop("limits"), "limits.").model_dump()}


def automatic_settings(settings: Json) -> dict[str, list[str]]:
    """By role, the parameters that an arm's unchecked settings leave to depend on the provider."""
    blocks = {name: value for name, value in settings.items() if is_model_block(name, value)}
    blocks["judge"] = _judge_of(blocks["actor"], blocks.get("judge", {}))
    return {role: left_automatic(block) for role, block in blocks.items()}


def _judge_of(actor: Json, judge: Json) -> Json:
    if judge.get("model"):
        return judge  # it inherits nothing, or it would be sent to the actor's server
    block = actor | judge | {"model": actor.get("model")}
    if str(block.get("api_base")).split("/")[:3] != str(actor.get("api_base")).split("/")[:3]:
        block |= {name: judge.get(name) for name in ("api_key_env", "extra_headers")}  # they are for the actor's server
    if {"reasoning_effort", "thinking_budget"} & judge.keys():  # either takes the other's place
        block |= {name: judge.get(name) for name in ("reasoning_effort", "thinking_budget")}
    return block


def refuse_unknown(names: Iterable[str], own_names: Iterable[str]) -> None:
    """Refuse any of `names` that is not among the subject's `own_names`."""
    known = set(own_names)
    for name in names:
        if name not in known:
            _refuse_misplaced([name], also=_MAY_BE_A_MODELS)
            valid = [*known, *ROLES, *RUN_SETTINGS, "model", "replicates", "seed"]
            raise BadInputError(f"There is no setting '{name}'. {hint(name, valid)}")


def check(kind: type[M], settings: Any, prefix: str = "") -> M:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise BadInputError(_explain(error.errors()[0], kind, prefix)) from None


def _refuse_misplaced(names: Iterable[str], also: Sequence[str] = ()) -> None:
    """A bare `temperature` would reach no model, and leave an arm dead."""
    for name in names:
        if name == "api_key":
            raise _key_refused(name)
        if name in (*_OF_A_MODEL, *also):
            raise BadInputError(f"'{name}' belongs to a model. Write actor.{name} or judge.{name}.")


def _check_role(role: str, block: Any) -> None:
    if not isinstance(block, Mapping):
        raise BadInputError(f"'{role}' is a block of settings. To name its model, write {role}.model={block}.")
    close = get_close_matches(role.lower(), ROLES, n=1, cutoff=0.8)
    if role not in ROLES and close and not (len(role) > len(close[0]) and role.startswith(close[0])):
        raise BadInputError(f"There is no role '{role}'. Did you mean '{close[0]}'?")


def _key_refused(name: str) -> BadInputError:
    return BadInputError(
        f"'{name}' is refused, because settings are recorded. Keys come from the environment only: "
        "use the provider's usual variable, or name another with actor.api_key_env."
    )


def _explain(error: ErrorDetails, kind: type[BaseModel], prefix: str) -> str:
    field = ".".join(map(str, error["loc"]))
    name = f"{prefix}{field}".rstrip(".")
    if error["type"] == "extra_forbidden":
        if field == "api_key":
            return str(_key_refused(name))
        return f"There is no setting '{name}'. {hint(field, kind.model_fields) if '.' not in field else ''}".strip()
    if error["type"] == "value_error":
        return f"{name}: {error['ctx']['error']}." if name else f"{error['ctx']['error']}."
    if error["type"] == "missing":
        return f"The setting '{name}' needs a value."
    if error["type"] == "literal_error":
        choices = [each.strip("' ") for each in error["ctx"]["expected"].replace(" or ", ",").split(",")]
        return f"{name} cannot be '{error['input']}'. {hint(str(error['input']), choices)}"
    if "extra_" in field:  # whose value may be a key
        return f"{name}: {error['msg']}."
    return f"{name} cannot be {error['input']!r}. {error['msg']}."


def binding_settings(arms: dict[str, Json]) -> dict[str, Json]:
    """Each arm's settings by dotted name, without unset parameters and without where its models are reached.

    An address that differs between arms is kept, since it may be what they compare.
    """
    flat = {arm: with_fallbacks_by_name(flatten(settings)) for arm, settings in arms.items()}
    differing = differing_settings(flat)

    def binds(arm: str, name: str, value: Any) -> bool:
        role, _, field = name.partition(".")
        if role == "limits" and field in Limits.model_fields:
            return value is not None
        if not is_model_block(role, arms[arm].get(role)):
            return True
        if field in CONNECTION_SETTINGS:
            return field == "api_base" and name in differing
        if "." in field:  # a null in extra_body is sent
            return True
        return value is not None and (field, value) not in (("strict_provider", True), ("fallbacks", []))

    return {
        arm: {name: value for name, value in settings.items() if binds(arm, name, value)}
        for arm, settings in flat.items()
    }


def with_fallbacks_by_name(flat: Json) -> Json:
    lists = {name: value for name, value in flat.items() if name.endswith(".fallbacks")}
    of_models = {name: value for name, value in lists.items() if f"{name.removesuffix('fallbacks')}model" in flat}
    return flat | {name: [each["model"] for each in value] for name, value in of_models.items()}


def differing_settings(arms: dict[str, Json]) -> list[str]:
    names = dict.fromkeys(name for settings in arms.values() for name in settings)
    return [name for name in names if _differ([settings.get(name) for settings in arms.values()])]


def _differ(values: list[object]) -> bool:
    """As JSON, in which 1 is not true. Most are one object, such as None, and need no hash."""
    return any(each is not values[0] for each in values) and len(set(map(digest, values))) > 1


def shared_settings(arms: dict[str, Json]) -> Json:
    differing = differing_settings(arms)
    return {name: value for name, value in next(iter(arms.values())).items() if name not in differing}
