"""All that decides what one session plays."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

from goalgraph.session import Json, Subject
from goalgraph.study.experiment import Experiment
from goalgraph.study.plan import Assignment
from goalgraph.study.playing.arguments import check_outcomes
from goalgraph.study.playing.inheritance import Inheritance, Link


@dataclass(frozen=True)
class SessionSpec:
    """
    Attributes:
        columns_read: The outcomes and turn columns that verdicts depend on, which a replay must reproduce.
        check_outcomes: Takes the outcomes and the names in the turn rows; raises ValueError if they will not do.
    """

    subject: Subject
    settings: Json
    assignment: Assignment
    item: Any = None
    inheritance: Inheritance | None = None
    columns_read: Set[str] = frozenset()
    check_outcomes: Callable[[Json, set[str]], None] | None = None


def spec_in_study(experiment: Experiment, link: Link) -> SessionSpec:
    assignment, inheritance = link
    plan, items, index = experiment.plan, experiment.items, assignment.item_index
    return SessionSpec(
        subject=experiment.subject,
        settings=experiment.settings[assignment.arm],
        assignment=assignment,
        item=None if items is None or index is None else items[index],
        inheritance=inheritance,
        columns_read=plan.columns_read(),
        check_outcomes=partial(check_outcomes, plan=plan, arm=assignment.arm),
    )
