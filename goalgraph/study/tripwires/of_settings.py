"""Whether the settings that set arms apart took effect."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from goalgraph.study.config.comparing import differing_settings
from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.tripwires.counting import ByArm, State, in_every, in_some
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.results import Check


def declared_traces(plan: Plan, finished: ByArm) -> Iterator[Check]:
    for trace in plan.traces or ():
        condition, name, arm = Condition(trace["condition"]), trace["setting"], trace["arm"]
        shown = {record.assignment for record in finished[arm] if record.shows(condition)}
        check = Check(name, arm, trace["condition"], len(finished[arm]), len(shown), "reported", "uptake")
        if trace["expect"] == "some":
            yield in_some(replace(check, note=""))
        elif trace["expect"] == "none":
            state: State = "tripped" if shown else "held"
            yield Check(name, arm, f"never {check.expects}", check.sessions, check.sessions - len(shown), state)
        else:
            yield check


def settings_used(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """A setting that one arm of a pair rightly never uses, behind a switch, is weak if the other uses it."""
    found: dict[tuple[str, str], Check] = {}
    for pair in plan.compared_pairs():
        for name in differing_settings({arm: plan.arms[arm] for arm in pair}):
            if use := _use_of(name, plan, pair):
                checks = [in_some(in_every(name, arm, use[0], finished[arm], use[1])) for arm in pair]
                if any(check.held for check in checks):
                    note = "only the other arm used it"
                    checks = [check if check.held else replace(check, state="weak", note=note) for check in checks]
                for check in checks:
                    if (name, check.arm) not in found or check.state == "tripped":
                        found[name, check.arm] = check
    return iter(found.values())


def _use_of(name: str, plan: Plan, pair: tuple[str, str]) -> tuple[str, Callable[[SessionRecord], bool]] | None:
    """What using this setting means; None where something else watches it."""
    role, _, field = name.partition(".")
    arms = [plan.arms[arm] for arm in pair]
    if any(f"{role}.model" in settings for settings in arms):
        if role == "judge" and all(settings.get(name) == settings.get(f"actor.{field}") for settings in arms):
            return None  # it only follows the actor
        if field == "quantize" and not any(
            str(settings.get(f"{role}.model")).startswith("local/") for settings in arms
        ):
            return "an embedded model", lambda record: False
        return (
            f"a call as {role}",
            lambda record: role in record.roles_asked or (plan.traces is None and record.has_read(name)),
        )
    return None if plan.traces is not None else ("the subject reads it", lambda record: record.has_read(name))


def identical_arms(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """A subject that reads its arm's name may tell arms apart by that alone."""
    for first, second in plan.compared_pairs():
        differing = differing_settings({arm: plan.arms[arm] for arm in (first, second)})
        by_name = any(record.read_arm for arm in (first, second) for record in finished[arm])
        in_models = any(f"{name.partition('.')[0]}.model" in plan.arms[first] for name in differing)
        if not differing and not by_name:
            for arm, other in ((first, second), (second, first)):
                yield Check("identical_arms", arm, f"a setting unlike {other}'s", len(finished[arm]), 0, "tripped")
        elif not in_models and _asked_alike(finished[first], finished[second]):
            # Not tripped, since arms may rightly differ only in what they do with the replies.
            note = f"in every block it sent the very same prompts as {first}"
            yield Check("identical_arms", second, f"a prompt unlike {first}'s", len(finished[second]), 0, "weak", note)


def _asked_alike(first: list[SessionRecord], second: list[SessionRecord]) -> bool:
    theirs = {record.assignment.block_seed: record.prompts for record in second}
    pairs = [(each.prompts, theirs[seed]) for each in first if (seed := each.assignment.block_seed) in theirs]
    return any(mine for mine, _ in pairs) and all(mine == other for mine, other in pairs)
