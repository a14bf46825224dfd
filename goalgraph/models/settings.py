"""A model block: `actor`, `judge`, or any other role."""

import json
from collections.abc import Mapping
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from goalgraph.session import Json

# These say where a model is reached and at what price, not what it is, so they are outside a plan's fingerprint.
CONNECTION_SETTINGS = frozenset({"api_base", "api_key_env", "client", "input_price", "output_price"})
# The providers that run on this machine.
OWN_PROVIDERS = ("local", "gguf", "scripted")
ROLES = ("actor", "judge")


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
            raise ValueError(f"write '{model}' as PROVIDER/NAME, such as openai/gpt-4o or local/HUB_ID")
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
                f"api_base is set, but {self.model} needs no server; name the server's model as openai/NAME"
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
    max_tokens: int = Field(default=1024, ge=1)
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    send_seed: bool = True
    quantize: bool = True
    use_gpu: bool | None = None
    strict_provider: bool = True
    fallbacks: tuple[Connection, ...] = ()

    @property
    def simulated(self) -> bool:
        return self.provider == "scripted"

    def parameters(self) -> dict[str, float]:
        """The sampling parameters that are set and that OpenAI's format has."""
        given = {"temperature": self.temperature, "top_p": self.top_p, "max_tokens": self.max_tokens}
        return {name: value for name, value in given.items() if value is not None}

    def extra_parameters(self) -> dict[str, float]:
        """The others, for a server of the user's own. vLLM and llama.cpp each ignore the other's name for one."""
        penalty = self.repetition_penalty
        given = {"top_k": self.top_k, "repetition_penalty": penalty, "repeat_penalty": penalty}
        return {name: value for name, value in given.items() if value is not None}

    def line_up(self) -> list["ModelSettings"]:
        """The models to try, in order. A fall-back has this block's parameters."""
        if self.strict_provider:
            return [self]
        return [self, *(self.model_copy(update=vars(each) | {"fallbacks": ()}) for each in self.fallbacks)]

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
        return self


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
