"""The sessions' artifacts that a report shows. A session is picked by its place, never by how it looks."""

from collections.abc import Sequence
from itertools import islice

from goalgraph.study.plan import Plan
from goalgraph.study.storage.journal import artifacts_in, before_damage, read_lines
from goalgraph.study.storage.records import SessionRecord, finished_in
from goalgraph.study.storage.store import Folder
from goalgraph_analysis.report.content import ArmDesign

_MOST_PICTURES = 8
_DESIGN_PICTURE, _DESIGN_TEXT = "design.svg", "design.txt"


def sample_pictures(folder: Folder, plan: Plan, records: Sequence[SessionRecord]) -> dict[str, bytes]:
    """The SVG artifacts of each arm's first finished session, by caption."""
    pictures = {
        f"{arm}: {name} of {record.assignment.session_id}": content
        for arm in plan.arms
        for record in finished_in(arm, records)[:1]
        for name, content in _artifacts_of(folder, record).items()
        if name.endswith(".svg") and name != _DESIGN_PICTURE
    }
    return dict(islice(pictures.items(), _MOST_PICTURES))


def arm_designs(folder: Folder, plan: Plan, records: Sequence[SessionRecord]) -> dict[str, ArmDesign]:
    """From each arm's first finished session or, while there is none, its first started one."""
    designs = {}
    for arm in plan.arms:
        started = [each for each in records if each.assignment.arm == arm and each.started]
        for record in (finished_in(arm, started) or started)[:1]:
            artifacts = _artifacts_of(folder, record)
            picture, text = artifacts.get(_DESIGN_PICTURE, b""), artifacts.get(_DESIGN_TEXT, b"")
            if picture or text:
                designs[arm] = ArmDesign(record.assignment.session_id, picture, text.decode(errors="replace"))
    return designs


def _artifacts_of(folder: Folder, record: SessionRecord) -> dict[str, bytes]:
    return artifacts_in(before_damage(read_lines(folder.journal(record.assignment.session_id))))
