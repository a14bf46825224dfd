"""The registration as a page to commit or post, laid out to answer AsPredicted's eight questions."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goalgraph.study.config.comparing import shared_settings
from goalgraph.study.output.echo import difference_table, size_in_words
from goalgraph.study.storage.registration import read_history, registrations_of
from goalgraph.study.storage.store import Folder
from goalgraph.study.values import show
from goalgraph_analysis.report import wording
from goalgraph_analysis.report.wording import printable


def render_record(folder: Folder) -> str:
    history = read_history(folder)
    registration = history[-1]
    plan = registration.plan
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["code"] = _code
    earlier = {
        other.name: each
        for other, each in registrations_of(folder.store, folder.study).items()
        if each.registered_at < registration.registered_at
    }
    return environment.get_template("readable.md.jinja").render(
        first=history[0],
        registration=registration,
        name=folder.name,
        plan=plan,
        design=plan.design(),
        earlier=earlier,
        wording=wording,
        size=size_in_words(plan),
        differences=difference_table(plan.arms),
        shared=shared_settings(plan.arms),
        fence="`" * max(3, _longest_backticks(plan.preregistration) + 1),
    )


def _code(value: object) -> str:
    """A Markdown code span, in which any text stays text, in a table too."""
    text = printable(show(value)).replace("|", "\\|") or '""'
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
