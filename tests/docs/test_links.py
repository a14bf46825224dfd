"""Each relative link leads to a file and a heading that exist, and the README leads to every page."""

import re

import pytest

from support.manual import FENCE, PAGES


def prose(path):
    return FENCE.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(path))):
        file, _, anchor = target.partition("#")
        if "://" not in file:
            yield (path.parent / file).resolve() if file else path, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    found = links(PAGES[page])
    assert [(to, anchor) for to, anchor in found if not to.exists() or (anchor and anchor not in anchors(to))] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {to.name for to, _ in links(PAGES["README.md"])} <= {"README.md"}
