"""The report as one HTML file, which loads nothing and runs no script."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goalgraph_analysis import ranks
from goalgraph_analysis.report import plots, wording
from goalgraph_analysis.report.content import Report

_MOST_OUTCOME_PLOTS = 6


def render_page(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    analysis, unit = report.analysis, report.analysis.design.unit
    # With no hypothesis to draw, as in a sweep, the first outcomes are drawn instead.
    outcomes = [] if analysis.hypotheses else list(analysis.outcomes.items())[:_MOST_OUTCOME_PLOTS]
    return environment.get_template("page.html").render(
        report=report,
        analysis=analysis,
        wording=wording,
        ranks=ranks,
        pictures={caption: _embed(svg) for caption, svg in report.pictures.items()},
        hypothesis_plots=[_embed(plots.hypothesis_plot(result, unit).encode()) for result in analysis.hypotheses],
        outcome_plots={
            name: _embed(
                plots.outcome_plot(name, {arm: sample.values for arm, sample in by_arm.items()}, unit).encode()
            )
            for name, by_arm in outcomes
        },
    )


def _embed(svg: bytes) -> str:
    """As an image, an SVG runs no script and loads nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
