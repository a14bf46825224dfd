"""Every plot of a report, drawn once as SVG: for its page, and as files for a paper."""

import re
import unicodedata
from dataclasses import dataclass

from goalgraph_analysis.featured import featured_outcomes
from goalgraph_analysis.report.content import Report
from goalgraph_analysis.report.interaction_plot import interaction_plot
from goalgraph_analysis.report.look_plot import look_plot
from goalgraph_analysis.report.panel import BOUNDS, LINE_HEIGHT, svg, text
from goalgraph_analysis.report.plots import hypothesis_plot, outcome_plot
from goalgraph_analysis.report.stopping import paths
from goalgraph_analysis.results import Analysis

_MAX_ARMS_PLOTTED = 24
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Figures:
    """`hypotheses` follows the analysis's, and `looks` the paths that have begun. The others are by outcome."""

    hypotheses: list[str]
    outcomes: dict[str, str]
    cells: dict[str, str]
    looks: list[str]


def draw_figures(analysis: Analysis, is_predicted: bool = True) -> Figures:
    """With no hypothesis and no cells to draw, the featured outcomes are drawn instead."""
    design, dead = analysis.design, analysis.dead_arms
    featured = featured_outcomes(design, analysis.outcomes)
    is_bare = not analysis.hypotheses and not design.cells and len(design.arms) <= _MAX_ARMS_PLOTTED
    return Figures(
        hypotheses=[hypothesis_plot(result, design.unit, dead, is_predicted) for result in analysis.hypotheses],
        outcomes={name: _outcome_plot(name, analysis) for name in featured if is_bare},
        cells={name: interaction_plot(analysis, name) for name in featured if design.cells},
        looks=[look_plot(design, each) for each in paths(analysis)],
    )


def _outcome_plot(name: str, analysis: Analysis) -> str:
    by_arm = analysis.outcomes[name]
    values, rate = {arm: each.values for arm, each in by_arm.items()}, all(each.rate for each in by_arm.values())
    return outcome_plot(name, values, analysis.design.unit, rate, analysis.dead_arms)


def figure_files(report: Report, figures: Figures) -> dict[str, str]:
    """Each by a name that any file system and LaTeX take, with no suffix. Its number tells like outcomes apart."""
    metrics = [each.hypothesis.metric for each in report.analysis.hypotheses]
    by_kind = {
        "hypothesis": zip(metrics, figures.hypotheses, strict=True),
        "outcome": figures.outcomes.items(),
        "cells": figures.cells.items(),
        "looks": zip((each.hypothesis.metric for each in paths(report.analysis)), figures.looks, strict=True),
    }
    return {
        f"{kind}-{place}-{_in_plain_letters(outcome)}".rstrip("-"): _with_warning(plot, report)
        for kind, plots in by_kind.items()
        for place, (outcome, plot) in enumerate(plots, 1)
    }


def _in_plain_letters(name: str) -> str:
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return "-".join(re.findall("[a-z0-9]+", letters.lower()))[:_LONGEST_NAME]


def _with_warning(plot: str, report: Report) -> str:
    """A file goes on without the page's banners, so a plot that shows no result says so itself."""
    status = report.analysis.status
    warnings = ["SIMULATED"] * report.simulated + [status.upper()] * (status != "complete")
    parts = re.fullmatch(r'<svg [^>]*height="(\d+)pt"[^>]*><rect [^>]*>(.*)</svg>', plot, re.DOTALL)
    assert parts
    height = int(parts[1]) + LINE_HEIGHT
    return svg(height, [parts[2], text(2, height - 4, [", ".join(warnings)], BOUNDS)]) if warnings else plot
