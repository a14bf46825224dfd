"""The report as one HTML file, which loads nothing and runs no script."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from goalgraph_analysis.factorial import featured_outcomes
from goalgraph_analysis.report import grid, interaction_plot, pass_rates, plots, stopping, tables, wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.look_plot import look_plot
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
        grid=grid,
        pass_rates=pass_rates,
        stopping=stopping,
        methods=methods(analysis),
        sessions=tables.with_dead_marked(Table(report.sessions.header, report.sessions.rows[:_MAX_ROWS]), analysis),
        links={session: _link(path) for session, path in report.transcripts.items()},
        pictures={caption: _embed(svg) for caption, svg in report.pictures.items()},
        design_pictures={arm: _embed(each.picture) for arm, each in report.designs.items() if each.picture},
        hypothesis_plots=_hypothesis_plots(report),
        outcome_plots=_outcome_plots(report),
        cell_plots=_cell_plots(report),
        look_plots=_look_plots(report),
    )


def render_verdicts(report: Report, path: str) -> str:
    """The verdict table and its plots, as a piece of HTML for a notebook. `path` is that of the whole report."""
    return _template("verdicts.html").render(
        report=report,
        analysis=report.analysis,
        wording=wording,
        tables=tables,
        grid=grid,
        pass_rates=pass_rates,
        stopping=stopping,
        path=path,
        hypothesis_plots=_hypothesis_plots(report),
        outcome_plots=_outcome_plots(report),
        cell_plots=_cell_plots(report),
        look_plots=_look_plots(report),
    )


def _hypothesis_plots(report: Report) -> list[str]:
    analysis = report.analysis
    return [
        _embed(plots.hypothesis_plot(result, analysis.design.unit, analysis.dead_arms).encode())
        for result in analysis.hypotheses
    ]


def _outcome_plots(report: Report) -> dict[str, str]:
    """With no hypothesis and no cells to draw, the featured outcomes are drawn instead."""
    analysis, design = report.analysis, report.analysis.design
    drawn = not analysis.hypotheses and not design.cells and len(design.arms) <= _MAX_ARMS_PLOTTED
    names = featured_outcomes(design, analysis.outcomes) if drawn else []
    return {name: _outcome_plot(name, report) for name in names}


def _outcome_plot(name: str, report: Report) -> str:
    analysis, by_arm = report.analysis, report.analysis.outcomes[name]
    values, rate = {arm: each.values for arm, each in by_arm.items()}, all(each.rate for each in by_arm.values())
    return _embed(plots.outcome_plot(name, values, analysis.design.unit, rate, analysis.dead_arms).encode())


def _cell_plots(report: Report) -> dict[str, str]:
    analysis, design = report.analysis, report.analysis.design
    names = featured_outcomes(design, analysis.outcomes) if design.cells else []
    return {name: _embed(interaction_plot.interaction_plot(analysis, name).encode()) for name in names}


def _look_plots(report: Report) -> list[str]:
    return [_embed(look_plot(report.analysis.design, each).encode()) for each in stopping.paths(report.analysis)]


def _link(path: str) -> str:
    """Always relative: quoting disarms a scheme, and stripping disarms a host."""
    return quote(path.lstrip("/"), safe="/#")


def _embed(svg: bytes) -> str:
    """As an image, an SVG runs no script and loads nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
