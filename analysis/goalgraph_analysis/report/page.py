"""The report as one HTML file, which loads nothing, runs no script and links only within itself."""

from base64 import b64encode
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from goalgraph_analysis.report import grid, pass_rates, stopping, tables, wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.figures import Figures, draw_figures
from goalgraph_analysis.report.methods import methods

_MAX_ROWS = 1_000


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


def render_page(report: Report, figures: Figures | None = None) -> str:
    """`figures` spares drawing them again."""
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
        pictures={caption: _embed(svg) for caption, svg in report.pictures.items()},
        design_pictures={arm: _embed(each.picture) for arm, each in report.designs.items() if each.picture},
        **_plots(report, figures),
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
        **_plots(report, None),
    )


def _plots(report: Report, figures: Figures | None) -> dict[str, list[str] | dict[str, str]]:
    figures = figures or draw_figures(report.analysis, is_predicted=report.kind != "analysis")
    return {
        "hypothesis_plots": [_embed(each.encode()) for each in figures.hypotheses],
        "look_plots": [_embed(each.encode()) for each in figures.looks],
        "outcome_plots": {name: _embed(each.encode()) for name, each in figures.outcomes.items()},
        "cell_plots": {name: _embed(each.encode()) for name, each in figures.cells.items()},
    }


def _embed(svg: bytes) -> str:
    """As an image, an SVG runs no script and loads nothing."""
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
