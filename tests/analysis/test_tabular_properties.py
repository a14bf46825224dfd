"""What holds of the reader for any table."""

import csv
import io
from contextlib import suppress

import pandas as pd
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from goalgraph_analysis.tabular.cells import as_number, numbers
from goalgraph_analysis.tabular.errors import TableError
from goalgraph_analysis.tabular.reader import read_sheet
from goalgraph_analysis.tabular.report import analyse_files
from goalgraph_analysis.tabular.request import Request

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
STYLES = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u202f")]
NOISE = [*'ab01.,;"\t\r\n\0{%-', "\na,1\n", "\nb,", "arm", "score", "1e999", "\ufeff"]


@seeded
@given(st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=4), st.integers(0, 4), st.sampled_from(STYLES))
@example([1250], 0, (",", "."))
@example([1250], 3, (",", ""))
def test_a_column_is_read_as_written_or_refused(wholes, places, style):
    mark, gap = style
    values = [whole / 10**places for whole in wholes]
    column = pd.Series([f"{value:,.{places}f}".translate({ord("."): mark, ord(","): gap}) for value in values])
    assert numbers(column, mark, None).tolist() == values
    with suppress(TableError):
        assert numbers(column, None, None).tolist() == values


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_that_python_writes_is_read_exactly(value):
    assert as_number(repr(value), ".") == as_number(repr(value).replace(".", ",").upper(), ",") == value


@seeded
@given(
    st.lists(st.text(',;|\t"\n\r é1', max_size=8), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_no_text_shifts_a_cell(tmp_path, notes, separator, encoding):
    text = io.StringIO()
    rows = [[note, "a", str(number)] for number, note in enumerate(notes)]
    csv.writer(text, delimiter=separator).writerows([["note", "arm", "score"], *rows])
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode(encoding))
    cells = read_sheet(tmp_path / "t.csv", "arm", ["arm", "score"], lambda names: (), None).cells
    assert cells.to_numpy().tolist() == [row[1:] for row in rows]


@seeded
@given(st.lists(st.sampled_from(NOISE), max_size=8), st.integers(0, 18), st.booleans())
def test_a_damaged_table_is_analysed_or_refused(tmp_path, noise, place, tested):
    good = "arm,score\na,1\nb,2\n"
    (tmp_path / "t.csv").write_bytes((good[:place] + "".join(noise) + good[place:]).encode())
    with suppress(TableError):
        found = analyse_files([tmp_path / "t.csv"], Request(compare=("a", "b"), mann_whitney=("score",) * tested))
        assert found.report.analysis.status == "complete"
