"""Logs and tables that are long, broken or built to swell."""

import io
import json
import struct
import tracemalloc
import zipfile
import zlib

import pandas as pd
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph_analysis.tabular import json_stream, reader
from goalgraph_analysis.tabular.errors import TableError
from goalgraph_analysis.tabular.json_stream import JsonStream
from support.logs import analyze, figures, graded, inspect_log, lm_eval_samples, sample, trajectories

TEXT = st.text('"\\[]{},é😀a ', max_size=30)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, width=16) | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(VALUES, VALUES, st.integers(32, 50), st.booleans())
def test_json_is_read_alike_wherever_the_window_falls(kept, passed, window, plain):
    text = json.dumps([{"before": passed, "kept": kept, "after": [passed]}] * 2, ensure_ascii=plain)

    def read(text):
        stream = JsonStream(io.StringIO(text))
        return [stream.pick(["kept"]) for _ in stream.elements()]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_WINDOW", window)
        assert read(text) == [{"kept": kept}] * 2
        with pytest.raises(TableError):
            read(text[: -window // 4])


def test_long_transcripts_and_questions_are_not_held(lab, monkeypatch):
    monkeypatch.setattr(json_stream, "_WINDOW", 20_000)
    monkeypatch.setattr(reader, "_CHUNK_OBJECTS", 2)
    monkeypatch.setattr(reader, "_TOP_CHARACTERS", 1_000)
    log = inspect_log(lab, "a.json", [{"events": [{"text": 'a "]} \\' * 300_000}]} | each for each in graded("CI")])
    rows = [{"arm": "a", "question": f"{'why' * 40_000} {n // 2}", "match": n % 2} for n in range(50)]
    analyze(lab, inspect_log(lab, "warm.json", graded("CI")))
    for path, items in ((log, 2), (lab.write("b.json", json.dumps(rows)), 25)):
        tracemalloc.start()
        result = analyze(lab, path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert figures(result, "match")[::2] == [0.5, items] and peak < path.stat().st_size / 3


def test_a_file_that_is_cut_short_is_refused(lab):
    pd.DataFrame({"arm": ["a", "b"], "score": [1, 2]}).to_parquet(lab.path / "t.parquet")
    for path in (
        inspect_log(lab, "a.eval", graded("CICI")),
        inspect_log(lab, "a.json", graded("CICI")),
        lm_eval_samples(lab, "out", "quiz", [{"acc": 1}] * 4),
        trajectories(lab, "tau.json", [[1, 0]] * 4),
        lab.write("rows.json", json.dumps([{"arm": "a", "score": 1}] * 9)),
        lab.path / "t.parquet",
    ):
        assert analyze(lab, path).status == 0
        path.write_bytes(path.read_bytes()[:-9])
        result = analyze(lab, path)
        assert result.status == 2 and "cut short" in result.err and path.name in result.err


def with_zstandard_sample(lab, data, size=None, crc=None):
    """Its one sample is in two frames, as a long one is."""
    path, packed = inspect_log(lab, "a.eval", [], ids=[1]), zstandard.compress(data[:9]) + zstandard.compress(data[9:])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("samples/1_epoch_1.json", packed)
    raw = bytearray(path.read_bytes())
    entry = raw.rindex(b"PK\x01\x02")
    struct.pack_into("<H", raw, entry + 10, 93)
    struct.pack_into("<III", raw, entry + 16, crc or zlib.crc32(data), len(packed), size or len(data))
    path.write_bytes(raw)
    return analyze(lab, path)


def test_a_packed_sample_is_checked_and_never_unpacked_beyond_its_stated_size(lab):
    data = json.dumps(sample(1, "C")).encode()
    assert figures(with_zstandard_sample(lab, data), "match") == [1, None, 1]
    assert "damaged" in with_zstandard_sample(lab, data, crc=1).err
    assert "damaged" in with_zstandard_sample(lab, data + b" ", size=len(data)).err
    assert "1,000 times its size" in with_zstandard_sample(lab, data, size=4_000_000_000).err


def test_a_sample_that_was_tried_again_counts_as_its_last_try(lab):
    with pytest.warns(UserWarning, match="Duplicate name"):
        log = inspect_log(lab, "a.eval", [sample(1, None, error={"message": "no"}), sample(1, "C")])
    assert figures(analyze(lab, log), "match") == [1, None, 1]


@pytest.mark.parametrize(
    ("samples", "more", "message"),
    [
        (graded("C") * 2, {}, "twice"),
        ([sample(None, "C")], {"ids": [1]}, "for its id"),
        ([sample(1, "C", scores=[1])], {}, "not laid out"),
        ([sample(1, {str(n): 1 for n in range(300)})], {}, "200 scores"),
        (graded("C"), {"epochs": 10**12}, "1,000,000 samples"),
    ],
)
def test_a_log_that_inspect_would_not_write_is_refused(lab, samples, more, message):
    result = analyze(lab, inspect_log(lab, "a.json", samples, **more))
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 100_000, "nested too deeply"),
        ('[{"arm": "a"},' + " " * 3_000_000, "blanks"),
        ('[{"arm": "' + "a" * 4_000_000, "limit"),
        ('[{"arm": "a", "x": 1},\n{"arm": a, "note": "some more text"}]', "Line 2"),
        ('[{"arm": "a", "x": 1}, 7]', "Row 2"),
        ("[]", "no rows"),
    ],
    ids=range(6),
)
def test_an_array_that_is_no_table_is_refused(lab, monkeypatch, text, message):
    monkeypatch.setattr(json_stream, "MAX_VALUE_CHARACTERS", 2_000_000)
    result = analyze(lab, lab.write("a.json", text))
    assert result.status == 2 and message in result.err


def test_no_value_of_the_wrong_type_is_a_crash(lab):
    log = json.loads(inspect_log(lab, "a.json", graded("C"), header={"results": {}, "plan": {}}).read_text())
    for part in (log, log["eval"], log["samples"][0]):
        for key, value in list(part.items()):
            part[key] = [[None]]
            assert analyze(lab, lab.write("b.json", json.dumps(log))).status in (0, 2)
            part[key] = value
