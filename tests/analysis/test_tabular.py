"""`goalgraph analyze` on tables as people save them."""

import csv
import io
import json
import re
import zipfile

import openpyxl
import pytest

from goalgraph_analysis.published.studies import TABLES
from goalgraph_analysis.tabular import reader

ASKED = {
    "replicate": "--compare scaffold off --fisher solved --mann-whitney near_dup_rate",
    "floorlift": "--compare concrete fresh --fisher solved --mann-whitney distinct_accepted",
    "scaffold": "--compare off none --mann-whitney near_dup_rate",
    "guard": "--compare graph guard --mann-whitney retreads",
    "fork": "--compare judgement gate --mann-whitney graph_contribution_chars_per_turn --item replicate",
}
SCORE = "--compare a b --mann-whitney score"


def analyze(lab, content, options=SCORE, name="runs.csv"):
    if content is not None:
        (lab.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return lab.command("analyze", name, "--json", *options.split())


def figures(result):
    return {key: result.json[key] for key in ("status", "arms", "hypotheses", "means")}


def published(name):
    return list(csv.reader((TABLES / f"{name}.csv").read_text().splitlines()))


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_european_excel(rows):
    header, *body = rows
    flags = {"0": "FALSCH", "1": "WAHR"}
    body = [
        [
            flags[cell] if name in ("lost", "solved") else cell.replace(".", ",")
            for name, cell in zip(header, row, strict=True)
        ]
        for row in body
    ]
    blank = [""] * len(header)
    title = ["Läufe, Arm, Ergebnis", *blank[1:]]
    names = [f" {name.replace('_', ' ').title()}" for name in header]
    return as_text([title, blank, names, *body[:7], blank, *body[7:], blank], delimiter=";")


def as_workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def typed(rows):
    return [rows[0], *([arm, *map(json.loads, rest)] for arm, *rest in rows[1:])]


def test_the_published_replication_gives_its_figures_as_exploratory(lab):
    result = analyze(lab, as_text(published("replicate")), f"{ASKED['replicate']} --report out.html").json
    fisher, ranks = result["hypotheses"]
    assert (fisher["higher"], fisher["lower"], fisher["verdict"]) == ("scaffold", "off", "exploratory")
    found = fisher["effect"], fisher["p"], ranks["named_test"]["p"]
    assert found == pytest.approx((0.4, 0.00836173, 0.016354), rel=1e-3)
    assert fisher["p_adjusted"] == pytest.approx(2 * fisher["p"])
    assert "EXPLORATORY" in (lab.path / result["report"]).read_text()


def test_a_lost_row_is_counted_and_left_out_whatever_it_holds(lab):
    result = analyze(
        lab, "Group,Failed?,score\na,,1\na,yes,timeout\nb,no,2\nb,0,NA\n", f"{SCORE} --arm group --lost failed"
    )
    assert result.json["arms"]["a"] == {"assigned": 2, "analysed": 1, "lost": 1}
    assert result.json["means"] == {"score": {"a": 1, "b": 2}}


@pytest.mark.parametrize("name", ASKED)
def test_a_european_excel_gives_the_same_results(lab, name):
    rows = published(name)
    for options in (ASKED[name], ""):
        expected = figures(analyze(lab, as_text(rows), options))
        assert expected["means"]
        assert figures(analyze(lab, as_european_excel(rows).encode("utf-8-sig"), options)) == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: as_text(rows, delimiter="\t"),
        lambda rows: f"sep=;\r\n{as_european_excel(rows)}",
        lambda rows: as_text(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
        lambda rows: as_text([rows[0], *([*row, ""] for row in rows[1:]), ["Source: our lab"]]),
        lambda rows: as_text([*rows[:9], *(row[::-1] for row in [rows[0], *rows[9:]])]),
        lambda rows: "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in typed(rows)[1:]),
        lambda rows: as_workbook(about=[["Notes"]], runs=[["A title"], [], *typed(rows)]),
    ],
    ids=["tabs", "sep line", "old mac", "trailing comma", "joined files", "json lines", "xlsx"],
)
def test_other_ways_of_saving_give_the_same_results(lab, save):
    rows, options = published("replicate"), ASKED["replicate"]
    assert figures(analyze(lab, save(rows), options)) == figures(analyze(lab, as_text(rows), options))


def test_joined_files_keep_their_own_columns_and_lines_from_chunk_to_chunk(lab, monkeypatch):
    monkeypatch.setattr(reader, "_CHUNK_ROWS", 2)
    text = "arm,score\na,1\n\n\n\nb,2\nn,note,late,score,arm\n,,4,3,a\n,x,6,4,b\narm,score\na,5\n"
    assert analyze(lab, text, "").json["means"] == {"score": {"a": 3, "b": 3}, "late": {"a": 4, "b": 6}}
    assert "Line 12: 'x'" in analyze(lab, f"{text}b,x").err


def test_arms_stay_text_and_only_numbers_are_summarised(lab):
    arms = ["off", "None", "NA", "007", "7", "é"]
    text = "arm,score,note,mixed\n" + "".join(f"{arm},{n},fine,{n or 'x'}\n" for n, arm in enumerate(arms))
    result = analyze(lab, text, "").json
    assert result["means"] == {"score": {arm: n for n, arm in enumerate(arms)}}
    assert any("Line 2: 'x' in column 'mixed'" in caution for caution in result["cautions"])


@pytest.mark.parametrize(
    ("text", "options", "mean"),
    [
        ("arm;score\na;1.250\nb;7\n", "--decimal comma", 1250),
        ("arm;score\na;1.250\nb;7\n", "--decimal point", 1.25),
        ("arm;score\na;1.250\nb;7,5\n", "", 1250),
        ("arm;score;rate\na;1,250;0,5\nb;7;1\n", "", 1.25),
        ("arm,score\na,1.250\nb,7\n", "", 1.25),
        ('{"arm": "a", "score": 1.25e0}\n{"arm": "b", "score": "7,5"}', "--decimal comma", 1.25),
        ("arm;score\na;12,5 %\nb;0\n", "", 0.125),
        (f"arm,note,score\na,\0{'long ' * 50_000},3\nb,,7\n", "", 3),
    ],
    ids=range(8),
)
def test_a_number_is_read_by_the_evidence_or_the_option(lab, text, options, mean):
    assert analyze(lab, text, f"{SCORE} {options}").json["means"]["score"]["a"] == mean


@pytest.mark.parametrize(
    ("high", "low"),
    [("inf", "-inf"), ("Inf", "'-inf"), ("+Infinity", "-Infinity"), ("∞", "\N{MINUS SIGN}∞"), ("1e308", "-1.7e308")],
)
def test_infinite_and_huge_values_are_ranked_beyond_the_rest(lab, high, low):
    def ranked(high, low, header="arm,session_id,turn,score", turns=(1, 2)):
        values = {"a": [high, high, high, 3, ""], "b": [low, 1, 5, high]}
        rows = [f"{arm},{n},{turn},{x}" for arm in values for n, x in enumerate(values[arm]) for turn in turns]
        (test,) = analyze(lab, "\n".join([header, *rows])).json["hypotheses"]
        return test["effect"], test["p"]

    assert ranked(99, -99) == ranked(high, low, "arm,n,m,score", [1]) == ranked(high, low)
    assert analyze(lab, None, "--report out.html").status == 0


def test_json_lines_and_percentages_may_hold_an_infinity(lab):
    for text in ('{"arm": "a", "score": Infinity}\n{"arm": "b", "score": 2}', "arm,score\na,inf\nb,50%\n"):
        assert analyze(lab, text).json["hypotheses"][0]["effect"] == 1


def test_rows_that_share_a_unit_are_averaged(lab):
    text = "arm,question,score\na,q1,1\na,q1,0\na,q1,0.5\na,q2,1\nb,q1,0\nb,q2,0\n"
    result = analyze(lab, text, f"{SCORE} --unit question --report out.html").json
    sample = result["hypotheses"][0]["samples"]["a"]
    assert (sample["n"], sample["mean"]) == (2, 0.75)


GOOD = "arm,score\na,1\nb,2\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, SCORE, "no such file"),
        ("\n\n", SCORE, "empty"),
        ("arm,score\n", SCORE, "no rows"),
        (b"\xd0\xcf\x11\xe0\0\0", SCORE, "as xlsx with no password"),
        *((f"{GOOD}é,3".encode(code), SCORE, "Save it as CSV UTF-8") for code in ("cp1252", "utf-16")),
        (GOOD.encode("utf-16-le"), SCORE, "Save it as CSV UTF-8"),
        (b"PK\x03\x04 cut short", SCORE, "damaged"),
        (GOOD, "--fisher score", "--compare A B"),
        (GOOD, "--compare a a", "two different arms"),
        (GOOD, "--compare A b", "no arm 'A'. Did you mean 'a'"),
        (GOOD, "--compare a b --fisher scroe", "Did you mean 'score'"),
        (GOOD, "--compare a b --fisher score", "Line 3: '2'.*--mann-whitney"),
        (GOOD, f"{SCORE} --lost failed", "no column 'failed'"),
        (GOOD, f"{SCORE} --report runs.csv", r"ends in \.html"),
        ("arms;score\na;1\n", SCORE, "Did you mean 'arms'.*--arm"),
        ("arm;score\na;7\nb;1.250\n", SCORE, r"Line 3: '1\.250'.*1\.25 if.*1250 if.*--decimal"),
        ('arm,score,rate\na,1.250,"0,5"\nb,7,1\n', SCORE, "Line 2.*--decimal"),
        ("arm;score\na;0,5\nb;0.5\n", SCORE, "Line 2.*decimal comma.*Line 3.*decimal point"),
        ("arm;score\na;0.5\nb;1\n", f"{SCORE} --decimal comma", "Line 2.*another decimal mark"),
        ("arm,score\na,50%\nb,40\n", SCORE, "Line 3: '40'.*percentages"),
        ('arm,note,score\n\na,"two\nlines",1\nb,,#DIV/0!\n', SCORE, "Line 5: '#DIV/0!'"),
        ("arm,score,note\na,1,\nb,2,5,\n", SCORE, "Line 3 has 4 cells"),
        ("arm,note,score\na,x,1\nb,2\n", SCORE, "Line 3 has 2 cells"),
        ('arm,score,note\na,1,"open\nb,2,\n', SCORE, "Line 2 has a quotation mark"),
        ('arm,score,note\na,1,"open\na,5,"shut"\nb,2,\n', SCORE, "Line 2 has a quotation mark"),
        ("arm,score\n1,a,1\n2,b,2\n", SCORE, "Line 2 has 3 cells"),
        ("a,1,x\narm,score,note\nb,2,y\n", SCORE, "Line 1 is a full row"),
        ("arm,score,Score\na,1,2\n", SCORE, "both named 'score'"),
        ("arm,n,score\na,1,1\n,2,2\nb,1,3\n", SCORE, "Line 3 has nothing in column 'arm'"),
        (f"{GOOD}A,3\n", SCORE, "Line 4: arm 'A' differs from 'a' only in how it is typed"),
        (f"{GOOD}\N{FULLWIDTH LATIN SMALL LETTER B}.,3\n", SCORE, "Line 4.*differs from 'b'"),
        ("arm,lost,score\na,maybe,1\nb,no,2\n", SCORE, "Line 2: 'maybe'.*--lost"),
        ("arm,lost,score\na,yes,1\nb,no,2\n", SCORE, "Every session of arm 'a' is lost"),
        ("arm,score\na,\nb,2\n", SCORE, "Arm 'a' has no value in column 'score'"),
        ("arm,session_id,score\na,s,1\na,s,1\nb,s,2\n", SCORE, "Line 3 repeats.*line 2.*--item session_id"),
        ("arm,won\na,inf\nb,0\n", "--compare a b --fisher won", "Line 2: 'inf'.*neither yes nor no"),
        ("arm,session_id,turn,score\na,s,1,inf\na,s,2,-inf\nb,s,1,0\n", SCORE, "Line 3.*both inf and -inf"),
        ('{"arm": "a", "score": 1}\n{"arm": "b", "sc', SCORE, "Line 2 is not a JSON object"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place_and_fix(lab, content, options, message):
    result = analyze(lab, content, options)
    assert (result.status, result.out) == (2, "")
    assert re.search(message, result.err), result.err


def test_a_workbook_is_never_read_from_a_guessed_sheet_or_an_uncomputed_formula(lab):
    rows = [["arm", "score"], ["a", 1.125]]
    book = as_workbook(pilot=[*rows, ["b", "=1+1"]], main=[*rows, ["b", 2]])
    assert "--sheet NAME" in analyze(lab, book).err
    assert "Did you mean 'main'" in analyze(lab, book, f"{SCORE} --sheet mian").err
    assert "Line 3: 'a formula with no saved result" in analyze(lab, book, f"{SCORE} --sheet pilot").err
    assert analyze(lab, book, f"{SCORE} --sheet main").json["means"] == {"score": {"a": 1.125, "b": 2}}


def test_input_past_a_limit_is_refused(lab, monkeypatch):
    with (lab.path / "huge.csv").open("wb") as file:
        file.truncate(reader.MAX_BYTES + 1)
    with zipfile.ZipFile(lab.path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(reader.MAX_UNPACKED_BYTES + 1))
    monkeypatch.setattr(reader, "MAX_ROWS", 1)
    for result in (analyze(lab, None, name="huge.csv"), analyze(lab, None, name="huge.xlsx"), analyze(lab, GOOD)):
        assert result.status == 2 and "limit" in result.err
