"""A model block: `actor`, `judge`, or any other role."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

# These say where a model is reached, not what it is, so they are outside a plan's fingerprint.
CONNECTION_SETTINGS = frozenset({"api_base", "api_key_env", "client"})


class ModelSettings(BaseModel):
    """docs/settings.md describes each field. A parameter that is None is left to the provider."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    max_tokens: int = Field(default=1024, ge=1)
    send_seed: bool = True
    quantize: bool = True
    api_base: str | None = None
    api_key_env: str | None = None
    client: Literal["auto", "litellm"] = "auto"

    @property
    def provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def name(self) -> str:
        return self.model.partition("/")[2]

    @property
    def simulated(self) -> bool:
        return self.provider == "scripted"

    def parameters(self) -> dict[str, float]:
        """The sampling parameters that are set, under OpenAI's names."""
        return self.model_dump(include={"temperature", "top_p", "max_tokens"}, exclude_none=True)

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
        if self.api_base and self.provider in ("local", "scripted"):
            raise ValueError(
                f"api_base is set, but {self.model} needs no server; name the server's model as openai/NAME"
            )
        return self
