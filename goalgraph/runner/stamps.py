"""Gets a registration's timestamps, keeps them beside its posted page, and says what they prove."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from goalgraph._util.files import write_whole
from goalgraph.results.preregistration import posted_page
from goalgraph.runner.findings import Finding
from goalgraph.runtime.journal import read_lines
from goalgraph.store.folder import Folder
from goalgraph.store.registration import Registration, read_history

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_MOMENT = "%Y-%m-%d %H:%M:%S UTC"


def posted_token(folder: Folder, amendment: int) -> Path:
    page = posted_page(folder)
    return page.with_name(f"{page.stem}{f'.amendment-{amendment}' * bool(amendment)}.tsr")


def token_path(folder: Folder, amendment: int) -> Path | None:
    """The store's, or else the one that came with the posted page."""
    return next(filter(Path.is_file, [folder.timestamp(amendment), posted_token(folder, amendment)]), None)


def stamp(folder: Folder, url: str, roots: Sequence["Certificate"]) -> str:
    """Get a token for the plan as it now is. One that it has already is kept, since the earlier proves more.

    Args:
        folder: A registration whose page has been written.
        url: The service's address.
        roots: The certificates, if any, that the token must lead to.

    Returns:
        What to tell the user.

    Raises:
        RunError: The service gave no token.
    """
    from goalgraph.store.timestamps import request_token, time_of

    history = read_history(folder)
    amendment, plan, path = len(history) - 1, history[-1].plan, token_path(folder, len(history) - 1)
    try:
        token = path.read_bytes() if path else b""
        said = f"It has a timestamp already, of {time_of(token, plan.fingerprint, ()):{_MOMENT}}, which is kept."
    except ValueError:
        token = request_token(url, plan, roots)
        said = f"It is timestamped {time_of(token, plan.fingerprint, roots):{_MOMENT}}."
    for each in (folder.timestamp(amendment), posted_token(folder, amendment)):
        write_whole(each, token, durable=True)
    return f"{said} Commit or post {posted_token(folder, amendment)} with the page."


def check_stamps(folder: Folder, history: Sequence[Registration], roots: Sequence["Certificate"]) -> Iterator[Finding]:
    paths = [token_path(folder, amendment) for amendment in range(len(history))]
    if not any(paths):
        yield from [Finding("timestamp", "", ["there is none to check against the certificate"])] * bool(roots)
        return
    from goalgraph.store.timestamps import time_of

    first_call = _first_call(folder) if roots else None
    for amendment, (registration, path) in enumerate(zip(history, paths, strict=True)):
        name = "timestamp" + f" of amendment {amendment}" * bool(amendment)
        if path is None:
            yield Finding(name, "there is none, so nothing proves when this plan was frozen")
            continue
        try:
            time = time_of(path.read_bytes(), registration.fingerprint, roots)
        except ValueError as error:
            yield Finding(name, "", [f"{path.name}: {error}"])
            continue
        if roots:
            yield Finding(name, f"the plan existed by {time:{_MOMENT}}. {_order(time, first_call)}")
        else:
            advice = "To check it, give the service's root with --certificate FILE"
            yield Finding(name, f"not checked. It claims {time:{_MOMENT}}. {advice}")


def _order(stamped: datetime, first_call: datetime | None) -> str:
    if first_call is None:
        return "No model call is on record"
    when = f"By the journals, the first model call was at {first_call:{_MOMENT}}"
    if first_call >= stamped:
        return f"{when}, after it"
    return f"{when}, BEFORE it, so the timestamp does not show that this plan came before the data"


def _first_call(folder: Folder) -> datetime | None:
    """An entry is written when its call ends."""
    starts = (
        entry["time"] - entry.get("seconds", 0)
        for session_id in folder.session_ids()
        for entry in read_lines(folder.journal(session_id))
        if entry and entry["kind"] in ("call", "pending", "failure")
    )
    first = min(starts, default=None)
    return None if first is None else datetime.fromtimestamp(first, UTC)
