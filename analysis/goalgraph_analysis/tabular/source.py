"""What was read, from whichever kind of file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from goalgraph_analysis.tabular.reader import Sheet
from goalgraph_analysis.tabular.request import Request


@dataclass(frozen=True)
class Source:
    """
    Attributes:
        request: The user's, with what the files settle: the two sides, and a log's item and cluster.
        arms: Their names, where files are arms.
        scores: The columns that hold them, where the files are logs.
        mismatches: Cautions on ids that do not mean the same in every log.
        stopped: The rows of samples that hit a limit or were cut off, and were scored as they stood.
    """

    sheet: Sheet
    request: Request
    paths: Sequence[Path]
    arms: tuple[str, ...] = ()
    scores: tuple[str, ...] | None = None
    cautions: Sequence[str] = ()
    mismatches: Sequence[str] = ()
    stopped: Sequence[str] = ()

    @property
    def is_log(self) -> bool:
        return self.scores is not None
