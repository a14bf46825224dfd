"""The page of a registration that its author commits or posts. It travels where the store does not, so it binds too."""

import re
from pathlib import Path

from goalgraph.errors import BadInputError
from goalgraph.study.storage.store import Folder

_FINGERPRINT = re.compile(rb"fingerprint\s+`([0-9a-f]{64})`")
_LEFT_OUT = re.compile(rb"are left out, by their index from 0: ([\d, ]+)")


def posted_page(folder: Folder) -> Path:
    return Path("registrations", f"{folder.study}-{folder.name}.md")


def left_out_on_page(folder: Folder) -> list[int] | None:
    """The piloted items that the page's plan leaves out, which a checkout without the store cannot know otherwise."""
    if not posted_page(folder).is_file():
        return None
    found = _LEFT_OUT.search(posted_page(folder).read_bytes().replace(b"\0", b""))
    return [int(index) for index in re.findall(rb"\d+", found[1])] if found else []


def conflict_with_page(folder: Folder, first_fingerprint: str) -> str | None:
    """How the working folder's page of this name disagrees, if there is one. A page gives its first plan first."""
    page = posted_page(folder)
    if not page.is_file():
        return None
    found = _FINGERPRINT.search(page.read_bytes().replace(b"\0", b""))  # an editor may have saved it as UTF-16
    if found is None:
        return f"{page} has lost its fingerprint"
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
