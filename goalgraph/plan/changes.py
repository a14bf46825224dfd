"""How one plan differs from another, in words."""

from collections.abc import Iterable, Iterator
from types import MappingProxyType

from goalgraph._util.hashes import digest
from goalgraph._util.values import in_brief, show
from goalgraph.plan.plan import DEFINITION, FrozenScorer, Plan

# Terms whose change is only named.
_IN_WORDS = MappingProxyType(
    {"preregistration": "the docstring's wording", "cells": "the factors"}
    | {"item_source": "the data set, or how it is read"}
    | {"items_sha256": "the items", "item_clusters": "the items' clusters"}
)


def plan_changes(old: Plan, new: Plan, other_files: Iterable[str] = ()) -> list[str]:
    """A line for each term that differs, and for each of `other_files`. A change alike in every arm gets one line."""
    before, after = old.terms(), new.terms()
    lines = [f"the file {name}" for name in other_files]
    implied = ("earlier_scorers", *(f"arm {arm}: " for arm in old.arms.keys() ^ new.arms.keys()))
    implied += ("cells",) * all(old.cells.get(arm) == new.cells.get(arm) for arm in old.arms.keys() & new.arms.keys())
    for name in before | after:
        if digest(before.get(name)) == digest(after.get(name)) or name.startswith(implied):
            continue
        if name == "scorers":
            lines += _scorer_changes(old.scorers, new.scorers)
        elif name in _IN_WORDS:
            lines.append(_IN_WORDS[name])
        elif name.startswith(f"file {DEFINITION}"):
            lines.append(f"the subject's {name.removeprefix('file ')}")
        elif name.startswith("file "):
            lines.append(f"the {name}")
        elif name == "left_out":
            lines.append(f"the piloted items that are left out: {len(old.left_out)} -> {len(new.left_out)}")
        else:
            lines.append(f"{name}: {show(in_brief(before.get(name)))} -> {show(in_brief(after.get(name)))}")
    for change in [line.split(": ", 1)[1] for line in lines if line.startswith("arm ")]:
        in_each_arm = [f"arm {arm}: {change}" for arm in new.arms]
        if all(line in lines for line in in_each_arm):
            lines = [line for line in lines if line not in in_each_arm] + [change]
    return lines


def _scorer_changes(old: dict[str, FrozenScorer], new: dict[str, FrozenScorer]) -> Iterator[str]:
    for name in (name for name in old | new if old.get(name) != new.get(name)):
        before, after = (each[name].words if name in each else "none" for each in (old, new))
        yield f"the scorer {name}: " + (f"{before} -> {after}" if before != after else "its code or its model")
