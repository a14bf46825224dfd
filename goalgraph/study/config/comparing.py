"""Arms' settings side by side, by dotted name: which bind a plan, which differ, and which are shared."""

from typing import Any

from goalgraph.models.settings import CONNECTION_SETTINGS
from goalgraph.seeds import digest
from goalgraph.session import Json
from goalgraph.study.config.settings import is_model_block
from goalgraph.study.values import flatten


def binding_settings(arms: dict[str, Json]) -> dict[str, Json]:
    """Each arm's settings by dotted name, without unset parameters and without where its models are reached.

    An address that differs between arms is kept, since it may be what they compare.
    """
    flat = {arm: with_fallbacks_by_name(flatten(settings)) for arm, settings in arms.items()}
    differing = differing_settings(flat)

    def binds(arm: str, name: str, value: Any) -> bool:
        role, _, field = name.partition(".")
        if not is_model_block(role, arms[arm].get(role)):
            return True
        if field in CONNECTION_SETTINGS:
            return field == "api_base" and name in differing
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
    return [name for name in names if len({digest(settings.get(name)) for settings in arms.values()}) > 1]


def shared_settings(arms: dict[str, Json]) -> Json:
    differing = differing_settings(arms)
    return {name: value for name, value in next(iter(arms.values())).items() if name not in differing}
