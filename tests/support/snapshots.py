"""Files that record what users can see, so that no change to it is an accident."""

import os


def assert_as_recorded(lines, path):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text("\n".join([*lines, ""]), encoding="utf-8", newline="\n")
    recorded = path.read_text(encoding="utf-8").splitlines()
    gone, new = [each for each in recorded if each not in lines], [each for each in lines if each not in recorded]
    assert lines == recorded, f"Gone: {gone}. New: {new}. If that is meant, run this again with UPDATE_SNAPSHOTS=1."
