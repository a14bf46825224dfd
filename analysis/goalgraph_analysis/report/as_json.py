"""The object that `--json` prints. Programs depend on its keys."""

from dataclasses import asdict
from math import inf, isfinite
from typing import Any

from goalgraph_analysis.report.content import Report
from goalgraph_analysis.report.grid import dead_cells, registered_as
from goalgraph_analysis.report.wording import confidence_level, is_overstated
from goalgraph_analysis.results import (
    Analysis,
    Bounds,
    Check,
    Comparison,
    Flow,
    HypothesisResult,
    Interval,
    Looks,
    MainEffect,
    PassRate,
    Sample,
    Step,
    TripwireResult,
)


def report_as_json(report: Report) -> dict[str, Any]:
    found: dict[str, Any] = _strict(_report(report))
    return found


def _strict(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_strict, value))
    return None if isinstance(value, float) and not isfinite(value) else value


def _report(report: Report) -> dict[str, Any]:
    analysis, dead = report.analysis, report.analysis.dead_arms
    return {
        "study": report.study,
        "name": report.name,
        "fingerprint": report.fingerprint,
        "status": analysis.status,
        "exploratory": analysis.design.exploratory,
        "simulated": report.simulated,
        "arms": {arm: _flow(flow, analysis) for arm, flow in analysis.flow.items()},
        "hypotheses": [_hypothesis(result, analysis.design.alpha) for result in analysis.hypotheses],
        "tripwires": [*map(_tripwire, analysis.tripwires), *map(_check, analysis.checks)],
        "means": {
            name: {arm: sample.mean for arm, sample in by_arm.items()} for name, by_arm in analysis.outcomes.items()
        },
        "counts": {
            name: {arm: _counts(sample) for arm, sample in by_arm.items()} for name, by_arm in analysis.outcomes.items()
        },
        "cautions": report.cautions,
        "deviations": report.deviations,
        "kind": report.kind,
        "unit": analysis.design.unit,
        "alpha": analysis.design.alpha,
        "stopped_dead": analysis.stopped_dead,
        "looks": _looks(analysis, analysis.looks) if analysis.looks else None,
        "cells": [_cell(analysis, arm) for arm in analysis.design.arms if arm in analysis.design.cells],
        "main_effects": [_main_effect(each, analysis) for each in analysis.factorial],
        "agreement": [
            {"outcome": name, "arm": arm, **asdict(each), "ci": _interval(each.ci)}
            for name, by_arm in analysis.agreement.items()
            for arm, each in by_arm.items()
        ],
        "repeats": [
            {"outcome": name, "arm": arm, **_pass_rate(each), "dead": arm in dead}
            for name, by_arm in analysis.repeats.items()
            for arm, rates in by_arm.items()
            for each in rates
        ],
    }


def _flow(flow: Flow, analysis: Analysis) -> dict[str, int]:
    return {name: count for name, count in asdict(flow).items() if analysis.looks or name != "spared"}


def _looks(analysis: Analysis, looks: Looks) -> dict[str, Any]:
    return {
        "shares": list(analysis.design.looks),
        "ended": looks.ended,
        "open_arms": [arm for arm in analysis.design.arms if arm in looks.open_arms],
        "last_look": looks.last_look,
        "spared": sum(each.spared for each in analysis.flow.values()),
        "paths": [
            {"hypothesis": each.hypothesis.as_json(), "steps": list(map(_step, each.steps))} for each in looks.paths
        ],
    }


def _step(step: Step) -> dict[str, Any]:
    return asdict(step) | {"futile_between": _interval(step.futile_between)}


def _hypothesis(result: HypothesisResult, alpha: float) -> dict[str, Any]:
    hypothesis, comparison = result.hypothesis, result.comparison
    return {
        **hypothesis.as_json(),
        "samples": {arm: _sample(sample) for arm, sample in result.samples.items()},
        "effect": comparison.effect if comparison else None,
        "ci": _interval(comparison.ci if comparison else None),
        "ci_level": confidence_level(result, alpha),
        **{name: getattr(comparison, name, None) for name in ("p", "method", "t", "df", "pairs", "clusters", "note")},
        "sides": {side: list(arms) for side, arms in hypothesis.sides.items()},
        "z": getattr(result.named or comparison, "z", None),
        "named_test": {"name": hypothesis.test, "p": result.named.p} if result.named else None,
        "range_used": _interval(comparison.range if comparison else None),
        "p_adjusted": result.p_adjusted,
        "verdict": result.verdict,
        "could_be_overturned": result.could_be_overturned,
        "bounds": _bounds(result.bounds) if result.bounds else None,
        "decided_by": result.decided_by,
        "in_most_blocks": result.in_most_blocks,
        "p_of_means": comparison.p_of_means if comparison else None,
        "judge": result.judge,
        "uncorrected": _uncorrected(result.uncorrected) if result.uncorrected else None,
        "preference": asdict(result.tally) | {"characters": list(result.tally.characters)} if result.tally else None,
        "look": result.look.number if result.look else None,
        "probably_overstated": is_overstated(result, alpha),
        "reasons": list(result.reasons),
        "earlier": list(result.earlier),
        "as_registered": _hypothesis(result.as_registered, alpha) if result.as_registered else None,
    }


def _uncorrected(comparison: Comparison) -> dict[str, Any]:
    return {"effect": comparison.effect, "ci": _interval(comparison.ci), "p": comparison.p}


def _sample(sample: Sample) -> dict[str, Any]:
    return {
        **_counts(sample),
        "missing": sample.missing,
        "mean": sample.mean,
        "median": sample.median,
        "ci": _interval(sample.ci),
        "clusters": sample.clusters,
    }


def _counts(sample: Sample) -> dict[str, int]:
    infinite = sample.values.count(inf) + sample.values.count(-inf)
    return {"n": len(sample.values), "sessions": sample.sessions, "assigned": sample.assigned, "infinite": infinite}


def _interval(interval: Interval | None) -> list[float] | None:
    return list(interval) if interval and interval.bounded else None


def _bounds(bounds: Bounds) -> dict[str, Any]:
    ranges = {name: _interval(getattr(bounds, name)) for name in ("filled_with", "effect", "p_adjusted")}
    return {"missing": bounds.missing, **ranges}


def _tripwire(result: TripwireResult) -> dict[str, Any]:
    found = {"name": result.tripwire.condition, "arm": result.arm, "share": result.share, "tripped": result.tripped}
    return {**found, "automatic": False}


def _check(check: Check) -> dict[str, Any]:
    found = {"name": check.name, "arm": check.arm, "share": check.share, "tripped": check.state == "tripped"}
    return {**found, "automatic": True, "state": check.state, "note": check.note}


def _cell(analysis: Analysis, arm: str) -> dict[str, Any]:
    outcomes = {name: _sample(by_arm[arm]) for name, by_arm in analysis.outcomes.items()}
    levels = dict(analysis.design.cells[arm])
    return {"arm": arm, "settings": levels, "outcomes": outcomes, "dead": arm in analysis.dead_arms}


def _main_effect(effect: MainEffect, analysis: Analysis) -> dict[str, Any]:
    dead, result = dead_cells(effect, analysis), registered_as(effect, analysis)
    is_withheld = bool(dead) or (result is not None and result.verdict is None)
    is_registered = result is not None and result.verdict != "exploratory" and not analysis.design.exploratory
    return {
        **{name: getattr(effect, name) for name in ("outcome", "factor", "level", "against")},
        "effect": None if is_withheld else effect.effect,
        "ci": None if is_withheld else _interval(effect.ci),
        "n": effect.blocks,
        "missing": effect.missing,
        "clusters": effect.clusters,
        "corrected": effect.corrected,
        "dead": dead,
        "registered": is_registered,
    }


def _pass_rate(rate: PassRate) -> dict[str, Any]:
    return {
        "k": rate.k,
        "pass_at_k": rate.any,
        "pass_at_k_ci": _interval(rate.any_ci),
        "pass_hat_k": rate.all,
        "pass_hat_k_ci": _interval(rate.all_ci),
        "items": rate.items,
        "missing": rate.missing,
    }
