"""Whether the settings that set arms apart took effect."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace

from goalgraph.seeds import digest
from goalgraph.study.config.comparing import differing_settings
from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.tripwires.counting import ByArm, State, in_every, in_some
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.results import Check


def declared_traces(plan: Plan, finished: ByArm) -> Iterator[Check]:
    for trace in plan.traces or ():
        condition, name, arm = Condition(trace["condition"]), trace["setting"], trace["arm"]
        if trace["expect"] == "varies":
            yield from _varies(name, arm, trace["condition"], finished[arm])
            continue
        shown = {record.assignment for record in finished[arm] if record.shows(condition)}
        check = Check(name, arm, trace["condition"], len(finished[arm]), len(shown), "reported", "uptake")
        if trace["expect"] == "some":
            yield in_some(replace(check, note=""))
        elif trace["expect"] == "none":
            state: State = "tripped" if shown else "held"
            yield Check(name, arm, f"never {check.expects}", check.sessions, check.sessions - len(shown), state)
        else:
            yield check


def _varies(name: str, arm: str, column: str, records: list[SessionRecord]) -> Iterator[Check]:
    """Only where it had the chance: in two turns of a session, or on two items."""
    values = {
        (record.assignment.item_index, row["turn"], digest(row[column]))
        for record in records
        for row in record.rows
        if row.get(column)
    }
    if len({(item, turn) for item, turn, _ in values}) > 1:
        held = len(records) if len({value for *_, value in values}) > 1 else 0
        yield Check(name, arm, f"{column} is not always the same", len(records), held, "held" if held else "tripped")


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


def identical_arms(plan: Plan, finished: ByArm, dead: Set[str]) -> Iterator[Check]:
    """A subject that reads its arm's name may tell arms apart by that alone. Of a `dead` arm, enough has been said."""
    for pair in plan.compared_pairs():
        differing = differing_settings({arm: plan.arms[arm] for arm in pair})
        by_name = any(record.read_arm for arm in pair for record in finished[arm])
        in_models = any(f"{name.partition('.')[0]}.model" in plan.arms[pair[0]] for name in differing)
        if not differing and not by_name:
            yield from _alike(plan, finished, pair, "a setting", "")
        elif not in_models and dead.isdisjoint(pair) and _asked_alike(*(finished[arm] for arm in pair)):
            note = "in every block they asked the same; waive this if they differ only in what they do with the replies"
            yield from _alike(plan, finished, pair, "a request", note)


def _alike(plan: Plan, finished: ByArm, pair: tuple[str, str], what: str, note: str) -> Iterator[Check]:
    """A control that other arms do differ from is not dead, so it is named only if both arms are such."""
    tests = plan.tests()
    spoils = tuple(each for each in tests if set(pair) <= set(each.arms))
    idle = [arm for arm in pair if all(each in spoils for each in tests if arm in each.arms)]
    for arm, other in (pair, pair[::-1]):
        if arm in (idle or pair):
            expects = f"{what} unlike {other}'s"
            yield Check("identical_arms", arm, expects, len(finished[arm]), 0, "tripped", note, spoils or None)


def _asked_alike(first: list[SessionRecord], second: list[SessionRecord]) -> bool:
    """Conversations part as soon as a sampled reply does, so what the subject itself wrote is compared too."""
    theirs = {record.assignment.block_seed: record.calls for record in second}
    pairs = [(each.calls, theirs[seed]) for each in first if (seed := each.assignment.block_seed) in theirs]
    return any(mine for mine, _ in pairs) and all(
        len(mine) == len(other)
        and all(a.request == b.request or a.template == b.template for a, b in zip(mine, other, strict=True))
        for mine, other in pairs
    )
