"""The registration as a page to commit or post. It travels where the store does not, so it binds too."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.plan.settings import shared_settings
from goalgraph.results.description import difference_table, items_in_words, size_in_words
from goalgraph.results.shown_settings import shown_arms
from goalgraph.store.folder import LAB, Folder
from goalgraph.store.registration import read_history, registrations_of
from goalgraph_analysis.report import wording
from goalgraph_analysis.report.wording import printable

if TYPE_CHECKING:
    from jinja2 import Template

_FINGERPRINT = re.compile(rb"fingerprint\s+`([0-9a-f]{64})`")
_LEFT_OUT = re.compile(rb"are left out, by their index from 0: ([\d, ]+)")


@cache
def _template() -> "Template":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # which would delay the first call

    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["code"] = _code
    return environment.get_template("preregistration.md.jinja")


def render_record(folder: Folder) -> str:
    history = read_history(folder)
    registration = history[-1]
    plan = registration.plan
    earlier = {
        other.name: each
        for other, each in registrations_of(folder.store, folder.study).items()
        if each.registered_at < registration.registered_at
    }
    fenced = [plan.preregistration, history[0].plan.preregistration, *registration.code.values()]
    return _template().render(
        first=history[0],
        registration=registration,
        name=folder.name,
        plan=plan,
        design=plan.design(),
        earlier=earlier,
        tries=registration.prior.tries if registration.prior and not folder.prior.exists() else (),  # as frozen
        wording=wording,
        size=size_in_words(plan),
        items=items_in_words(plan),
        differences=difference_table(shown_arms(plan)),
        shared=shared_settings(shown_arms(plan)),
        fence="`" * max(3, _longest_backticks("\n".join(fenced)) + 1),
    )


def _code(value: object) -> str:
    """A Markdown code span, in which any text stays text, in a table too."""
    text = printable(show(value)).replace("|", "\\|") or '""'
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def posted_page(folder: Folder) -> Path:
    lab = folder.store.with_name(LAB) if folder.bundle else Path()
    return lab.joinpath("registrations", f"{folder.study}-{folder.name}.md")


def left_out_on_page(folder: Folder) -> list[int] | None:
    """The piloted items that the page's plan leaves out, which a checkout without the store cannot know otherwise."""
    if not posted_page(folder).is_file():
        return None
    found = _LEFT_OUT.search(posted_page(folder).read_bytes())
    return [int(index) for index in re.findall(rb"\d+", found[1])] if found else []


def conflict_with_page(folder: Folder, first_fingerprint: str) -> str | None:
    """How the working folder's page of this name disagrees, if there is one. A page gives its first plan first."""
    page = posted_page(folder)
    if not page.is_file():
        return None
    found = _FINGERPRINT.search(page.read_bytes())
    if found is None:
        return f"{page} has lost its fingerprint, or is not saved as UTF-8"
    posted = found[1].decode()
    if posted == first_fingerprint:
        return None
    return f"{page} records the plan {posted[:12]}, and this is {first_fingerprint[:12]}"


def refuse_conflict_with_page(folder: Folder, first_fingerprint: str) -> None:
    if conflict := conflict_with_page(folder, first_fingerprint):
        raise BadInputError(
            f"{conflict}.\nUse the study file, overrides and version of GoalGraph that it was registered with, or add "
            "--name NEW_NAME to register another plan. To carry on with an amended plan, bring its store."
        )
