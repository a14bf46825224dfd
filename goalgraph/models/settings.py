"""A model block: `actor`, `judge`, or any other role."""

import json
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from goalgraph._util.environment import redact
from goalgraph._util.values import flatten, overlay
from goalgraph.session import Json

# These say where a model is reached and at what price, not what it is, so they are outside a plan's fingerprint.
CONNECTION_SETTINGS = frozenset({"api_base", "api_key_env", "client", "input_price", "output_price"})
# The providers that run on this machine.
OWN_PROVIDERS = ("local", "gguf", "scripted")
ROLES = ("actor", "judge")
# What `auto` stands for on this machine. Anywhere else it leaves the parameter to the provider.
OWN_DEFAULTS = MappingProxyType({"temperature": 0.7, "max_tokens": 1024})
AUTO = "auto"
# Those that one call may set.
PARAMETERS = (
    *("temperature", "top_p", "top_k", "repetition_penalty", "frequency_penalty", "presence_penalty", "max_tokens"),
    *("reasoning_effort", "thinking_budget", "stop", "logprobs", "top_logprobs", "tool_choice", "parallel_tool_calls"),
    *("extra_body", "extra_headers"),
)
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
TOOL_MODES = ("auto", "none", "required")
VARIABLE = re.compile(r"\$([A-Z_][A-Z0-9_]*)")
_CREDENTIAL = re.compile("auth|key|token|secret|password|cookie", re.IGNORECASE)
# The journal's record of a call would be wrong if extra_body replaced one of these, or the reply unreadable.
_NOT_EXTRA = ("model", "messages", "input", "system", "tools", "stream", "background", "n", "models", "api_key")


class Connection(BaseModel):
    """A model, and how it is reached. Prices are in US dollars a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str
    api_base: str | None = None
    api_key_env: str | None = None
    client: Literal["auto", "litellm"] = "auto"
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def name(self) -> str:
        return self.model.partition("/")[2]

    @field_validator("model")
    @classmethod
    def _names_its_provider(cls, model: str) -> str:
        provider, _, name = model.partition("/")
        if not provider or not name:
            raise ValueError(f"write '{model}' as PROVIDER/NAME, such as openai/gpt-6-luna or local/HUB_ID")
        return model

    @field_validator("api_base")
    @classmethod
    def _is_a_plain_address(cls, api_base: str | None) -> str | None:
        if api_base is None:
            return None
        # The messages leave the address out, since it may hold a key.
        parts = urlsplit(api_base)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it must be an address such as http://localhost:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("it is recorded, so it may hold no password or query; use api_key_env for a key")
        return api_base.rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError("it takes the NAME of an environment variable, such as MY_KEY, never the key")
        return name

    @model_validator(mode="after")
    def _embedded_models_have_no_address(self) -> Self:
        if self.api_base and self.provider in OWN_PROVIDERS:
            raise ValueError(
                f"api_base is set, but {self.model} needs no server; "
                "set api_base to null, or name the server's model as openai/NAME"
            )
        return self

    @model_validator(mode="after")
    def _has_both_prices_or_neither(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, in US dollars a million tokens")
        return self


class ModelSettings(Connection):
    """docs/models.md describes each field. A parameter that is None is left to the provider."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=1)
    repetition_penalty: float | None = Field(default=None, gt=0, le=10)
    frequency_penalty: float | None = Field(default=None, ge=-2, le=2)
    presence_penalty: float | None = Field(default=None, ge=-2, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    reasoning_effort: Effort | None = None
    thinking_budget: int | None = Field(default=None, ge=0)
    stop: tuple[str, ...] | None = None
    logprobs: bool | None = None
    top_logprobs: int | None = Field(default=None, ge=0, le=20)
    tool_choice: str | None = Field(default=None, min_length=1)
    parallel_tool_calls: bool | None = None
    extra_body: Json | None = None
    extra_headers: dict[str, str] | None = None
    api: Literal["chat", "responses"] | None = None
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    send_seed: bool = True
    quantize: bool = True
    use_gpu: bool | None = None
    strict_provider: bool = True
    fallbacks: tuple[Connection, ...] = ()

    def __hash__(self) -> int:
        return hash((self.model, self.api_base))  # some fields are dicts

    @property
    def simulated(self) -> bool:
        return self.provider == "scripted"

    def given(self) -> Json:
        """The parameters that are set."""
        return {name: value for name in PARAMETERS if (value := getattr(self, name)) is not None}

    def with_parameters(self, parameters: Json | None) -> "ModelSettings":
        """With one call's parameters laid over these. Raises ValueError for a value that will not do."""
        if not parameters:
            return self
        # Either says how much to think, so one that is given takes the other's place.
        thinking = dict.fromkeys(("reasoning_effort", "thinking_budget"))
        cleared = thinking if thinking.keys() & parameters.keys() else {}
        return ModelSettings(**overlay(vars(self), cleared, parameters))

    def line_up(self) -> list["ModelSettings"]:
        """The models to try, in order. A fall-back has this block's parameters, but not another server's extras."""
        if self.strict_provider:
            return [self]

        def as_fallback(other: Connection) -> ModelSettings:
            is_there_too = (other.provider, other.api_base) == (self.provider, self.api_base)
            extras = {} if is_there_too else dict.fromkeys(("extra_body", "extra_headers", "api"))
            return self.model_copy(update=vars(other) | extras | {"fallbacks": ()})

        return [self, *map(as_fallback, self.fallbacks)]

    @model_validator(mode="before")
    @classmethod
    def _auto_depends_on_the_provider(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or not (automatic := left_automatic(given)):
            return given
        spares = fallback_blocks(given.get("fallbacks"))
        blocks = [given, *(spares if isinstance(spares, list) else ())]
        names = [each.get("model") if isinstance(each, Mapping) else getattr(each, "model", "") for each in blocks]
        is_here = all(str(name).partition("/")[0] in OWN_PROVIDERS for name in names)
        return {**given, **{name: OWN_DEFAULTS[name] if is_here else None for name in automatic}}

    @field_validator("stop", mode="before")
    @classmethod
    def _one_text_is_a_list_of_one(cls, given: Any) -> Any:
        texts = [given] if isinstance(given, str) else given
        if isinstance(texts, list | tuple) and "" in texts:
            raise ValueError("it holds an empty text")
        return texts or None

    @field_validator("tool_choice", mode="before")
    @classmethod
    def _a_tool_is_chosen_by_name(cls, given: Any) -> Any:
        tool = given.get("function", given) if isinstance(given, Mapping) else None
        return tool.get("name", given) if isinstance(tool, Mapping) else given

    @field_validator("extra_body")
    @classmethod
    def _adds_to_the_request(cls, body: Json | None) -> Json | None:
        for name in sorted(set(_NOT_EXTRA).intersection(body or ())):
            raise ValueError(f"it cannot set '{name}'")
        for name in sorted({"temperature", "top_k", "seed", "max_tokens", "reasoning_effort"}.intersection(body or ())):
            raise ValueError(f"'{name}' is a setting of its own, which tripwires and caps read; move it out")
        if any(isinstance(each, str) and redact(each) != each for each in flatten(body or {}).values()):
            raise ValueError("it is recorded, so it may hold no key")
        return body or None

    @field_validator("extra_headers")
    @classmethod
    def _hold_no_secret(cls, headers: dict[str, str] | None) -> dict[str, str] | None:
        for name, value in (headers or {}).items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
                raise ValueError("a header's name and value are plain ASCII, on one line")
            if redact(value) != value or (_CREDENTIAL.search(name) and not VARIABLE.search(value)):
                raise ValueError(f"it is recorded, so give {name} a variable's name, as in 'Bearer $MY_KEY'")
        return headers or None

    @field_validator("fallbacks", mode="before")
    @classmethod
    def _names_stand_for_blocks(cls, given: Any) -> Any:
        return fallback_blocks(given)

    @model_validator(mode="after")
    def _parameters_can_apply(self) -> Self:
        if any((each.provider == "scripted") != self.simulated for each in self.fallbacks):
            raise ValueError("a scripted stand-in and a real model cannot be each other's fall-back")
        if self.use_gpu is not None and all(each.provider not in OWN_PROVIDERS for each in self.line_up()):
            raise ValueError(f"use_gpu is for local/ and gguf/ models, and would not reach {self.model}; leave it out")
        if self.seed is not None and not self.send_seed:
            raise ValueError("seed is set, but send_seed is off; drop one of them")
        if self.reasoning_effort is not None and self.thinking_budget is not None:
            raise ValueError("reasoning_effort and thinking_budget both say how much to think; drop one of them")
        if self.top_logprobs is not None and not self.logprobs:
            raise ValueError("top_logprobs needs logprobs to be on")
        return self


def left_automatic(block: Mapping[str, Any]) -> list[str]:
    """The parameters that a block, as it was written, leaves to depend on its provider."""
    written = {"max_tokens": AUTO, **block}
    return [name for name in OWN_DEFAULTS if written.get(name) == AUTO]


def fallback_blocks(given: Any) -> Any:
    """`fallbacks` as a list of blocks, however it was written."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except ValueError:
            given = [name.strip(" '\"") for name in given.strip("[] ").split(",") if name.strip()]
    if not isinstance(given, list | tuple):
        return given or ()
    return [{"model": each} if isinstance(each, str) else each for each in given]


def is_model_block(name: str, value: Any) -> bool:
    return name in ROLES or (isinstance(value, Mapping) and "model" in value)


def models_of(settings: Json) -> dict[str, ModelSettings]:
    """The model of each role in checked settings."""
    return {role: ModelSettings(**block) for role, block in settings.items() if is_model_block(role, block)}
