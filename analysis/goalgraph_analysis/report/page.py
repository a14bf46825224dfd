"""The report as one HTML file, which loads nothing and runs no script."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from goalgraph_analysis.report import plots, tables, wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.methods import methods

_MAX_ROWS = 1_000
_MAX_ARMS_PLOTTED = 24


@cache
def _template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def render_page(report: Report) -> str:
    analysis = report.analysis
    return _template("page.html").render(
        report=report,
        analysis=analysis,
        wording=wording,
        tables=tables,
        methods=methods(analysis),
        sessions=tables.with_dead_marked(Table(report.sessions.header, report.sessions.rows[:_MAX_ROWS]), analysis),
        links={session: _link(path) for session, path in report.transcripts.items()},
        pictures={caption: _embed(svg) for caption, svg in report.pictures.items()},
        design_pictures={arm: _embed(each.picture) for arm, each in report.designs.items() if each.picture},
        hypothesis_plots=_hypothesis_plots(report),
        outcome_plots=_outcome_plots(report),
    )


def render_verdicts(report: Report, path: str) -> str:
    """The verdict table and its plots, as a piece of HTML for a notebook. `path` is that of the whole report."""
    return _template("verdicts.html").render(
        report=report,
        analysis=report.analysis,
        wording=wording,
        tables=tables,
        path=path,
        hypothesis_plots=_hypothesis_plots(report),
        outcome_plots=_outcome_plots(report),
    )


def _hypothesis_plots(report: Report) -> list[str]:
    analysis = report.analysis
    return [
        _embed(plots.hypothesis_plot(result, analysis.design.unit, analysis.dead_arms).encode())
        for result in analysis.hypotheses
    ]


def _outcome_plots(report: Report) -> dict[str, str]:
    """With no hypothesis to draw, as in a sweep, the first outcomes are drawn instead."""
    analysis = report.analysis
    drawn = not analysis.hypotheses and len(analysis.design.arms) <= _MAX_ARMS_PLOTTED
    return {name: _outcome_plot(name, report) for name in (tables.leading_outcomes(analysis) if drawn else [])}


def _outcome_plot(name: str, report: Report) -> str:
    by_arm, unit = report.analysis.outcomes[name], report.analysis.design.unit
    # A sweep's cells go by their values alone, as in its grid.
    labels = {arm: ", ".join(report.cells.get(arm, {}).values()) or arm for arm in by_arm}
    values = {labels[arm]: sample.values for arm, sample in by_arm.items()}
    dead = {labels[arm] for arm in by_arm.keys() & report.analysis.dead_arms}
    return _embed(plots.outcome_plot(name, values, unit, all(each.rate for each in by_arm.values()), dead).encode())


def _link(path: str) -> str:
    """Always relative: quoting disarms a scheme, and stripping disarms a host."""
    return quote(path.lstrip("/"), safe="/#")


def _embed(svg: bytes) -> str:
    """As an image, an SVG runs no script and loads nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
