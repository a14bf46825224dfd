"""The rows of the two lists: a store's studies, and a page of a study's sessions."""

import math
from dataclasses import dataclass
from pathlib import Path

from goalgraph._util.values import show
from goalgraph.errors import RunError
from goalgraph.runtime.session import Assignment
from goalgraph.store.records import SessionRecord, column_names
from goalgraph.web.studies.catalogue import StoredStudy, studies_of
from goalgraph.web.studies.progress import Progress, progress_of
from goalgraph_analysis.report.wording import number

_SESSIONS_A_PAGE = 24
_MAX_OUTCOMES, _MAX_OF_ITEMS = 4, 3


@dataclass(frozen=True)
class Listed:
    """`progress` is None if the registration cannot be read, and `status` then says why."""

    study: StoredStudy
    progress: Progress | None
    status: str


@dataclass(frozen=True)
class SessionPage:
    number: int
    pages: int
    outcomes: list[str]
    of_items: list[str]
    records: list[SessionRecord]


def list_studies(store: Path) -> list[Listed]:
    """One damaged study does not hide the others."""
    listed = []
    for study in studies_of(store):
        try:
            progress = progress_of(study)
            listed.append(Listed(study, progress, status_of(study, progress)))
        except RunError as error:
            listed.append(Listed(study, None, str(error)))
    return listed


def status_of(study: StoredStudy, progress: Progress) -> str:
    finished = sum(progress.by_arm[arm]["finished"] for arm in study.plan.arms)
    return "invalid" if study.reported_invalid(finished) else progress.status


def page_of_sessions(study: StoredStudy, progress: Progress, page: int, state: str) -> SessionPage:
    """Those in `state`, or all, with the outcomes that the plan tests, the scores, and then the first few others."""
    wanted = [each for each in study.assignments if state in ("", progress.states[each.session_id])]
    pages = max(1, math.ceil(len(wanted) / _SESSIONS_A_PAGE))
    page = min(max(page, 1), pages)
    records = _records(study, wanted[(page - 1) * _SESSIONS_A_PAGE : page * _SESSIONS_A_PAGE])
    tested = [each["metric"] for each in study.plan.hypotheses]
    scored = column_names(record.scores() for record in records)
    names = dict.fromkeys([*tested, *scored, *column_names([record.outcomes or {} for record in records])])
    outcomes = [name for name in names if name != "turns"][:_MAX_OUTCOMES]
    return SessionPage(page, pages, outcomes, study.items.distinct_columns()[:_MAX_OF_ITEMS], records)


def cell(value: object) -> str:
    return number(value) if value is None or isinstance(value, float) else show(value)


def _records(study: StoredStudy, sessions: list[Assignment]) -> list[SessionRecord]:
    """One that cannot be read does not hide the others."""
    try:
        return study.records_of(sessions)
    except RunError as error:
        if len(sessions) == 1:
            return [SessionRecord(sessions[0], crash=str(error))]
        return [record for each in sessions for record in _records(study, [each])]
