"""A Parquet file's columns as cells, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from goalgraph_analysis.tabular.cells import Cell, shortened
from goalgraph_analysis.tabular.errors import TableError
from goalgraph_analysis.tabular.packing import check_growth

_CHUNK_ROWS, _CHUNK_BYTES = 5_000, 20_000_000


class ParquetTable:
    def __init__(self, path: Path) -> None:
        self._path, self._metadata = path, pq.read_metadata(path)
        self._fields = list(self._metadata.schema.to_arrow_schema())
        self.rows: int = self._metadata.num_rows
        self.names = [each.name for each in self._fields]

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["ParquetTable"]:
        try:
            yield cls(path)
        except (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError):
            raise TableError("It is a Parquet file that is damaged or cut short. Get a whole copy.") from None

    def chunks(self, places: Sequence[int]) -> Iterator[pd.DataFrame]:
        """Their columns are numbered by place. One of lists or records is given as empty."""
        flat = {self.names[place]: place for place in places if not pa.types.is_nested(self._fields[place].type)}
        sizes = self._sizes()
        unpacked = sum(sizes[name] for name in flat)
        check_growth(self._path, unpacked)
        # A small column can stand for one long text on every row, which must not be written out as often.
        small = [name for name in flat if sizes[name] <= _CHUNK_BYTES]
        size = max(1, min(_CHUNK_ROWS, _CHUNK_BYTES * self.rows // (unpacked + 1)))
        first = 1
        with pq.ParquetFile(self._path, read_dictionary=small, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(size, columns=list(flat), use_threads=False):
                index = [f"row {number}" for number in range(first, first + len(batch))]
                cells = {place: _cells(batch[name]) for name, place in flat.items()}
                yield pd.DataFrame(cells, index=index, dtype=object).reindex(columns=places, fill_value="")
                first += len(batch)

    def _sizes(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for group in map(self._metadata.row_group, range(self._metadata.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                sizes[column.path_in_schema] += column.total_uncompressed_size
        return sizes


def _cells(column: Any) -> list[Cell]:
    if not pa.types.is_dictionary(column.type):
        return list(map(_cell, column.to_pylist()))
    used, places = np.unique(column.indices.cast(pa.int64()).fill_null(-1).to_numpy(), return_inverse=True)
    values = list(map(_cell, column.dictionary.take(pa.array(used, mask=used < 0)).to_pylist()))
    return [values[place] for place in places]


def _cell(value: Any) -> Cell:
    return "" if value is None else float(value) if isinstance(value, float | Decimal) else shortened(str(value))
