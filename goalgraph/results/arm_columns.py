"""The columns that say what an arm is: its level of each factor, and its settings."""

from collections.abc import Collection

from goalgraph._util.values import in_brief
from goalgraph.factors import level_name
from goalgraph.plan.plan import Plan
from goalgraph.results.shown_settings import is_of_agent, shown
from goalgraph.session import Json

_COLUMN_OF = {"actor.temperature": "temperature"}
_AGENTS_COLUMN_OF = _COLUMN_OF | {"task": "run_type"}


def setting_columns(settings: Json, *, of_agent: bool = True) -> Json:
    provider, _, model = settings["actor.model"].partition("/")
    renamed = _AGENTS_COLUMN_OF if of_agent else _COLUMN_OF
    others = {renamed.get(name, name): in_brief(value) for name, value in settings.items() if name != "actor.model"}
    return {"provider": provider, "model": model, "temperature": None} | others


def factor_values(plan: Plan) -> dict[str, Json]:
    """For each factor, each cell's level. Where the levels are a setting's values, those keep their types."""
    levels, found = plan.levels(), {}
    for factor in dict.fromkeys(factor for cell in levels.values() for factor in cell):
        names = {arm: cell[factor] for arm, cell in levels.items() if factor in cell}
        values = {arm: plan.arms[arm].get(factor) for arm in names}
        is_setting = all(factor in plan.arms[arm] and _is_named(values[arm], name) for arm, name in names.items())
        found[factor] = {arm: in_brief(values[arm]) for arm in names} if is_setting else dict(names)
    return found


def _is_named(value: object, level: str) -> bool:
    """A whole number that was given for a real one has become a float since."""
    return level in (level_name(value), level_name(value).removesuffix(".0"))


def arm_columns(plan: Plan, taken: Collection[str], *, is_judged: bool) -> dict[str, Json]:
    """By stage and arm. Beside a `taken` name a factor is `factor.NAME`; beside either, a setting is `config.NAME`."""
    settings = {
        owner: setting_columns(shown(plan.settings_of(owner), is_judged=is_judged), of_agent=is_of_agent(plan))
        for owner in (*plan.stages, *plan.arms)
    }
    factors = {}
    for factor, by_arm in factor_values(plan).items():
        if all(factor in settings[arm] and settings[arm][factor] == value for arm, value in by_arm.items()):
            continue  # the setting's own column says it
        # A sweep of the first release has no cells, and its columns keep their meanings.
        is_taken = factor in taken or (not plan.cells and any(factor in each for each in settings.values()))
        factors[f"factor.{factor}" if is_taken else factor] = by_arm
    return {
        owner: {name: by_arm.get(owner) for name, by_arm in factors.items()}
        | {f"config.{name}" if name in taken or name in factors else name: value for name, value in own.items()}
        for owner, own in settings.items()
    }
