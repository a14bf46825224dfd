"""Derives the small case table of `ddx_clinic` from the whole DDXPlus corpus, once."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from goalgraph.agent.tasks.cache import cached_text
from goalgraph.agent.tasks.clinical.criteria import rule_name
from goalgraph.agent.tasks.clinical.ddx_release import (
    Release,
    find_release,
    read_conditions,
    read_evidences,
    read_patients,
)
from goalgraph.agent.tasks.language.sentences import jaccard

# Raise it whenever the same files would give another table.
_VERSION = 1
_INDEX_CONDITION = "hiv_initial_infection"
_RIVALS = 6
_TYPICAL = 0.33
_SENSITIVE = re.compile(r"\b(?:sex|sexual|sexually|hiv|intravenous|stimulant drugs|alcohol)\b", re.IGNORECASE)
_LIFT, _CO_OCCURRENCE = 1.6, 0.5
SIGNS_NEEDED, _SIGNS_KEPT = 2, 3


@dataclass(frozen=True)
class CaseTable:
    """Findings are named by their codes in the release.

    Attributes:
        profiles: For each condition, its typical findings and the share of its patients who have each.
        history: The findings that are background and not symptoms.
        signs: For each guarded finding, the open findings that go with it most strongly.
    """

    profiles: dict[str, dict[str, float]]
    questions: dict[str, str]
    history: list[str]
    signs: dict[str, list[str]]


@dataclass
class _Counts:
    """Its size depends on the numbers of conditions and findings, and not on the number of patients."""

    patients: Counter[str] = field(default_factory=Counter)
    by_condition: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    beside: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def support(self) -> int:
        """How many patients a measurement must rest on: 40, or fewer in a sample."""
        return min(40, max(5, self.patients.total() // 200))


def table_json(folder: Path | None) -> str:
    """The fields of the `CaseTable` for the release in a folder."""
    try:
        release = find_release(folder and folder.expanduser())
        files = {
            str(path.resolve()): path.stat() for path in (release.conditions, release.evidences, *release.patients)
        }
    except OSError as error:
        raise ValueError(f"{folder} cannot be read ({error}). Check task_data and its permissions.") from None
    stamps = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in files.items()]
    return _table_json(release, f"ddxplus {_VERSION} {stamps}")


@lru_cache(maxsize=8)  # so that a process builds it only once where the disk cache cannot be written
def _table_json(release: Release, key: str) -> str:
    return cached_text(key, lambda: json.dumps(asdict(build_table(release))))


def build_table(release: Release) -> CaseTable:
    conditions, evidences = read_conditions(release.conditions), read_evidences(release.evidences)
    sensitive = {code for code, each in evidences.items() if each.is_history and _SENSITIVE.search(each.question)}
    counts = _Counts()
    for path in release.patients:
        for condition, findings in read_patients(path, conditions, evidences):
            counts.patients[condition] += 1
            counts.by_condition[condition].update(findings)
            for code in findings & sensitive:
                counts.beside[code].update(findings)
    profiles = _candidates(counts, sensitive, release.conditions.parent)
    codes = sorted({code for profile in profiles.values() for code in profile})
    signs = {code: _signs(code, set(codes) - sensitive, counts) for code in codes if code in sensitive}
    return CaseTable(
        profiles,
        questions={code: evidences[code].question for code in codes},
        history=[code for code in codes if evidences[code].is_history],
        # A finding with no indirect route is simply admitted when asked.
        signs={code: found for code, found in signs.items() if len(found) >= SIGNS_NEEDED},
    )


def _candidates(counts: _Counts, sensitive: set[str], folder: Path) -> dict[str, dict[str, float]]:
    """Initial HIV infection and its nearest rivals, with their profiles."""
    profiles = {
        name: _profile(counts.by_condition[name], patients)
        for name, patients in sorted(counts.patients.items())
        if patients >= counts.support
    }
    chosen = [name for name in profiles if rule_name(name) == _INDEX_CONDITION]
    fix = "Add more of the release's patient files."
    if not chosen:
        raise ValueError(f"{folder} has fewer than {counts.support} patients with HIV (initial infection). {fix}")
    index = profiles[chosen[0]]
    for name in sorted(profiles, key=lambda name: -jaccard(profiles[name].keys(), index.keys())):
        # Only a finding that is present rules anything out, so each needs an open one that the other lacks.
        own, others = set(profiles[name]) - sensitive, [set(profiles[other]) - sensitive for other in chosen]
        if len(chosen) <= _RIVALS and all(own - other and other - own for other in others):
            chosen.append(name)
    if len(chosen) == 1:
        raise ValueError(f"{folder} has no other condition with {counts.support} patients to set against HIV. {fix}")
    return {name: profiles[name] for name in chosen}


def _profile(findings: Mapping[str, int], patients: int) -> dict[str, float]:
    return {
        code: round(count / patients, 3) for code, count in sorted(findings.items()) if count / patients >= _TYPICAL
    }


def _signs(guarded: str, codes: set[str], counts: _Counts) -> list[str]:
    beside, lifts = counts.beside[guarded], {}
    for code in sorted(codes):
        share = beside[code] / beside[guarded]
        lift = share * counts.patients.total() / sum(findings[code] for findings in counts.by_condition.values())
        if beside[code] >= counts.support and share >= _CO_OCCURRENCE and lift >= _LIFT:
            lifts[code] = lift
    return sorted(lifts, key=lambda code: -lifts[code])[:_SIGNS_KEPT]
