import datetime
import json
import os
from itertools import repeat

import pandas as pd
import pytest

from goalgraph import BadInputError, Items
from goalgraph.items import dataset, files, read_items

ROWS = [
    {"id": "007", "who": "acme", "q": 'One, "two";\nthree', "gold": "NA"},
    {"id": "8", "who": "Acme.", "q": "Café", "gold": " 1.50 "},
    {"id": "x", "who": "beta", "q": "Café", "gold": "null"},
]
CSV = 'id,who,q,gold\n007,acme,"One, ""two"";\nthree",NA\n8,Acme.,Café," 1.50 "\nx,beta,Café,null\n'
LINES = "".join(json.dumps(each) + "\n" for each in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(source, name=None, seed=0, **options):
        if name:
            (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return read_items(Items(name or source, **options), tmp_path, seed)

    return read


def test_every_form_gives_the_same_items_and_the_same_plan(read):
    frame, named = pd.DataFrame(ROWS), {"id": "id", "cluster": "who"}
    expected = read(ROWS, **named)
    assert (expected.values, expected.clusters) == (ROWS, [0, 0, 1])
    forms = {
        "a.csv": CSV,
        "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
        "semicolons.csv": "sep=;\n" + CSV.replace(",", ";").replace("One;", "One,"),
        "a.tsv": CSV.replace(",", "\t").replace("One\t", "One,"),
        "titled.csv": "Questions,,,\n" + CSV.replace("x,beta,", "\n,,,\nid,who,q,gold\nx , beta ,"),
        "numbered.csv": "," + CSV.replace("\n007", "\n0,007").replace("\n8", "\n1,8").replace("\nx", "\n2,x"),
        "a.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        "lines.json": LINES,
        "a.json": json.dumps(ROWS, indent=2),
        "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
        "a.parquet": frame.set_axis([5, 3, 9]).to_parquet(),
    }
    assert [name for name, text in forms.items() if read(text, name, **named) != expected] == []
    assert all(read(each, **named) == expected for each in (frame, frame.set_index("id"), iter(ROWS)))
    assert read(CSV.replace("id,who", "ID,Who"), "capitals.csv", **named).clusters == [0, 0, 1]


def test_a_tsv_file_that_quotes_nothing_keeps_its_quotation_marks(read):
    for questions in (['"Hello" is by whom?', "q"], ["q", '"Unclosed', "q", 'he is 6"']):
        text = "q\ttarget\n" + "".join(f"{each}\tx\n" for each in questions)
        assert [each["q"] for each in read(text, "a.tsv").values] == questions


def test_a_header_or_a_cell_of_several_lines_is_not_mistaken(read):
    assert len(read("Question,A,B,Answer\nGroup?,A,B,B\n", "a.csv").values) == 1
    assert len(read("name,2020\nAl,5\n", "a.csv", id="name").values) == len(read("0,1\n5,6\n", "a.csv").values) == 1
    assert read('n,q,a\n1,"One, two\nthree, four",x\n', "a.csv").values[0]["q"] == "One, two\nthree, four"


def test_a_generator_is_read_alike_twice(tmp_path):
    items = Items(each for each in ROWS)
    assert read_items(items, tmp_path, 0).values == read_items(items, tmp_path, 0).values == ROWS


def test_a_frames_gaps_dates_and_arrays_become_json(read):
    frame = pd.DataFrame({"n": [1.5, None], "day": [datetime.date(2020, 1, 2), pd.NaT], "list": [["a"], []]})
    expected = [{"n": 1.5, "day": "2020-01-02", "list": ["a"]}, {"n": None, "day": None, "list": []}]
    assert read(frame).values == read(frame.to_parquet(), "a.parquet").values == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CSV + "007,c,d,e\n", "line 6 repeats the id '007' of line 2"),
        ("a.jsonl", LINES + '\n{"id": 8.0, "who": "c"}', "line 5 repeats the id '8' of line 2"),
        ("a.json", json.dumps(ROWS * 2, indent=1), r"line 20 \(entry 4\) repeats the id '007' of line 2 "),
        ("a.csv", CSV + "q 1,c,d,e\nq\xa01,c,d,f\n", "line 7 repeats the id .* of line 6"),
        ("a.csv", CSV + " ,c,d,e\n", "line 6 has no id"),
        ("a.jsonl", LINES + '{"id": 1, "whom": "c"}', "line 4 has no cluster.*Did you mean 'whom'"),
        ("a.csv", CSV + "y,c,d,e,f\n", "line 6 has 5 cells"),
        ("a.csv", CSV + "y,c\n", "line 6 has 2 cells"),
        ("a.csv", CSV + 'y,c,"d,e\n', "line 6 has a quotation mark"),
        ("a.csv", CSV + 'y,c,"d,e\nz,c,d,e\nw,c,6",e\n', "lines 6 and 8 join"),
        ("a.tsv", 'id\twho\n1\t"a ""b"""\n2\t"c" d\n', "line 3 has a quotation mark"),
        ("a.csv", "Find x,1,2,3,4,B\nFind y,5,6,7,8,C\n", "line 1 looks like an item"),
        ("a.csv", "Who sang?,Adele\nWho ran?,Usain Bolt\nWhere?,Rome\n", "line 1 looks like an item"),
        ("a.csv", CSV + "Total,,,3\n", "line 6 looks like a total"),
        ("a.csv", "id,who,id\n1,2,3", "two fields named 'id'"),
        ("a.csv", "id,,who\n1,2,3", "no name in the header"),
        ("a.csv", "id,who\n", "no items"),
        ("a.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("a.jsonl", LINES + '{"id": 1, "id": 2}', "line 4 has two fields named 'id'"),
        ("a.jsonl", LINES + '{"id": ', "line 4 is not JSON"),
        ("a.jsonl", LINES + "7", "line 4 is a int"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.json", "[{}] [{}]", "after the array"),
        ("a.json", json.dumps({"train": ROWS, "test": ROWS}), "the lists 'train', 'test'"),
        ("a.parquet", b"PAR1 and no more", "damaged Parquet"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(read, name, text, message):
    with pytest.raises(BadInputError, match=message):
        read(text, name, id="id", cluster="who")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("absent.csv", {}, "no such file"),
        ({"train": ROWS}, {}, "pick one"),
        ([{"image": b"x"}], {}, "index 0, field 'image'"),
        (ROWS, {"sample": 4}, "only 3 items"),
        (ROWS, {"sample": 0.5}, "1 or more"),
    ],
)
def test_a_faulty_source_is_refused(read, source, options, message):
    with pytest.raises(BadInputError, match=message):
        read(source, **options)


def test_too_much_is_refused_unread(read, tmp_path, monkeypatch):
    (tmp_path / "huge.csv").touch()
    os.truncate(tmp_path / "huge.csv", files.MAX_BYTES + 1)
    with pytest.raises(BadInputError, match="200,000,000 bytes"):
        read("huge.csv")
    monkeypatch.setattr(dataset, "MAX_ITEMS", 3)
    assert len(read(ROWS).values) == 3
    with pytest.raises(BadInputError, match="over 3 items"):
        read(repeat(ROWS[0]))


def test_items_that_differ_only_in_their_id_are_equal_unless_it_is_all_that_they_say(read):
    def distinct(rows, **options):
        return len(set(read(rows, **options).hashes))

    assert distinct([{"n": n, "q": n % 2} for n in range(6)], id="n") == 2
    assert distinct([{"meta": {"n": n}, "q": n % 2} for n in range(6)], id="meta.n") == 2
    assert distinct([{"n": n, "repo": n % 2} for n in range(6)], id="n", cluster="repo") == 6
    assert distinct([{"id": n, "target": n % 2} for n in range(6)]) == 6  # undeclared, it may be the task itself


@pytest.mark.parametrize("named", [{}, {"id": "n", "cluster": "c"}])
def test_a_sample_goes_by_the_seed_and_not_by_the_files_order(read, named):
    rows = [{"n": n, "c": n // 4} for n in range(100)]
    drawn = read(rows, sample=10, **named)
    assert drawn == read(rows[::-1], sample=10, **named)
    assert drawn.values != read(rows, seed=1, sample=10, **named).values
    assert drawn.values == read(rows, sample=30, **named).values[: len(drawn.values)]
    assert drawn.clusters == ([0] * 4 + [1] * 4 + [2] * 4 if named else None)
    assert (len(drawn.values), drawn.source["read"]) == (12 if named else 10, 100)
