"""The object that `--json` prints. Programs depend on it: add keys, never change them."""

from dataclasses import asdict
from typing import Any

from goalgraph_analysis.report.content import Report
from goalgraph_analysis.results import HypothesisResult, Sample


def report_as_json(report: Report) -> dict[str, Any]:
    analysis = report.analysis
    return {
        "study": report.study,
        "name": report.name,
        "fingerprint": report.fingerprint,
        "status": analysis.status,
        "exploratory": analysis.design.exploratory,
        "simulated": report.simulated,
        "arms": {arm: asdict(flow) for arm, flow in analysis.flow.items()},
        "hypotheses": [_hypothesis(result) for result in analysis.hypotheses],
        "tripwires": [
            {"name": each.tripwire.condition, "arm": each.arm, "share": each.share, "tripped": each.tripped}
            for each in analysis.tripwires
        ],
        "means": {
            name: {arm: sample.mean for arm, sample in by_arm.items()} for name, by_arm in analysis.outcomes.items()
        },
        "cautions": report.cautions,
    }


def _hypothesis(result: HypothesisResult) -> dict[str, Any]:
    hypothesis, comparison = result.hypothesis, result.comparison
    return {
        "test": hypothesis.test,
        **asdict(hypothesis),
        "samples": {hypothesis.higher: _sample(result.higher), hypothesis.lower: _sample(result.lower)},
        "effect": comparison.effect if comparison else None,
        "ci": list(comparison.ci) if comparison else None,
        "p": comparison.p if comparison else None,
        "p_adjusted": result.p_adjusted,
        "verdict": result.verdict,
    }


def _sample(sample: Sample) -> dict[str, Any]:
    return {"n": len(sample.values), "missing": sample.missing, "mean": sample.mean, "median": sample.median}
