"""The limit on how far a compressed file may grow."""

from pathlib import Path

from goalgraph_analysis.tabular.errors import TableError

# Transcripts repeat themselves, so honest logs shrink a great deal.
MAX_GROWTH = 1_000
_ALWAYS_UNPACKED = 100_000_000


def check_growth(path: Path, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, MAX_GROWTH * path.stat().st_size):
        raise TableError(
            f"It would unpack to {unpacked:,} bytes, over {MAX_GROWTH:,} times its size, which is the limit. "
            "If it is sound, save it as JSON."
        )
