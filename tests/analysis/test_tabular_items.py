"""`goalgraph analyze` on tables whose rows share items."""

import re

import pytest
from scipy.stats import binomtest, fisher_exact

SOLVED = "--compare a b --fisher solved"
# Both arms solve 8 of 20 items, and only arm a solves 7 more.
ONCE = [(arm, item, int(item * 7 % 20 < solved)) for arm, solved in (("a", 15), ("b", 8)) for item in range(20)]
FIVE_TIMES = [row for row in ONCE for _ in range(5)]
PAIRED, UNPAIRED = pytest.approx(binomtest(7, 7).pvalue), pytest.approx(fisher_exact([[15, 5], [8, 12]]).pvalue)


def analyze(lab, header, rows, options=SOLVED):
    lab.write("runs.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return lab.command("analyze", "runs.csv", "--json", *options.split())


def found(result):
    (test,) = result.json["hypotheses"]
    assert not any(sample["missing"] for sample in test["samples"].values())
    return [sample["n"] for sample in test["samples"].values()], test["p"]


def said(result, pattern):
    return any(re.search(pattern, caution) for caution in result.json["cautions"])


@pytest.mark.parametrize("name", ["id", "Item", "item_index", "Question ID", "taskId", "sample-id", "Problem #"])
def test_an_item_that_is_repeated_counts_once_and_pairs_the_arms(lab, name):
    result = analyze(lab, f"arm,{name},solved", FIVE_TIMES)
    assert found(result) == ([20, 20], PAIRED)
    assert said(result, "200 sessions make 40 items") and said(result, "share their values.*paired by it")


def test_shared_ids_pair_whatever_the_order_of_the_rows(lab):
    assert found(analyze(lab, "arm,question,solved", ONCE[:20] + ONCE[:19:-1])) == ([20, 20], PAIRED)


def test_a_rank_test_and_a_summary_count_items_too(lab):
    rows = [("a", 1, 1), ("a", 1, 1), ("a", 1, 1), ("a", 2, 5), ("b", 1, 0), ("b", 2, 2)]
    assert found(analyze(lab, "arm,item,score", rows, "--compare a b --mann-whitney score"))[0] == [2, 2]
    assert analyze(lab, "arm,item,score", rows, "").json["means"] == {"score": {"a": 3, "b": 1}}


def test_unit_overrides_the_column_that_was_found(lab):
    rows = [(arm, item // 2, item, solved) for arm, item, solved in ONCE]
    assert found(analyze(lab, "arm,item,own,solved", rows))[0] == [10, 10]
    assert found(analyze(lab, "arm,item,own,solved", rows, f"{SOLVED} --unit own")) == ([20, 20], PAIRED)
    assert found(analyze(lab, "arm,item,own,solved", rows, f"{SOLVED} --unit none")) == ([20, 20], UNPAIRED)
    assert found(analyze(lab, "arm,unit_id,item,solved", rows))[0] == [10, 10]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("id", lambda line, arm, item: line),
        ("unit_id", lambda line, arm, item: line),
        ("prompt", lambda line, arm, item: f"Be {arm}"),
        ("task_id", lambda line, arm, item: "maze"),
        ("problem", lambda line, arm, item: ["yes", "no"][line % 2]),
        ("problem", lambda line, arm, item: ["", "slow", "", "", "crash"][line % 5]),
        ("sample_id", lambda line, arm, item: ""),
    ],
)
def test_a_column_that_names_no_item_changes_nothing(lab, name, cell):
    for rows, header, p in ((ONCE, "arm,other,solved", UNPAIRED), (FIVE_TIMES, "arm,question,solved", PAIRED)):
        rows = [(*row, cell(line, *row[:2])) for line, row in enumerate(rows)]
        assert found(analyze(lab, f"{header},{name}", rows)) == ([20, 20], p)


def test_a_count_that_restarts_in_each_arm_gives_way_to_the_item(lab):
    for rows in (ONCE[:20] + ONCE[:19:-1], FIVE_TIMES):
        rows = [(*row, line % (len(rows) // 2)) for line, row in enumerate(rows)]
        assert found(analyze(lab, "arm,question,solved,id", rows)) == ([20, 20], PAIRED)


def test_a_prompt_that_words_the_item_differently_in_each_arm_is_no_rival(lab):
    rows = [(f"{row[0]} asks {row[1]}", *row) for row in FIVE_TIMES]
    assert found(analyze(lab, "prompt,arm,item,solved", rows)) == ([20, 20], PAIRED)


def test_rows_that_were_sorted_and_then_numbered_are_not_paired(lab):
    rows = [(arm, line % 20, solved) for line, (arm, _, solved) in enumerate(sorted(ONCE, key=lambda row: row[::2]))]
    result = analyze(lab, "arm,id,solved", rows)
    assert found(result) == ([20, 20], UNPAIRED) and said(result, "sorted.*--unit id")
    assert found(analyze(lab, "arm,id,solved", rows, f"{SOLVED} --unit id")) == ([20, 20], PAIRED)
    assert found(analyze(lab, "arm,id,solved", ONCE)) == ([20, 20], PAIRED)


@pytest.mark.parametrize("rows", [ONCE[:-5], [(arm, item + 5 * (arm == "b"), x) for arm, item, x in ONCE]])
def test_ids_that_are_shared_in_part_leave_no_row_out(lab, rows):
    result = analyze(lab, "arm,item,solved", rows)
    assert found(result) == found(analyze(lab, "arm,other,solved", rows))
    assert said(result, "share only 15 of 2[05] ") and result.json["hypotheses"][0]["bounds"] is None


def test_turns_make_sessions_and_sessions_make_items(lab):
    rows = [(*row, line, turn, f"Why {turn}?") for line, row in enumerate(FIVE_TIMES) for turn in (1, 2)]
    assert found(analyze(lab, "arm,task_id,solved,session_id,turn,question", rows)) == ([20, 20], PAIRED)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("task_id,solved,sample_id", [(*row, line % 5) for line, row in enumerate(FIVE_TIMES)]),
        ("question_id,solved,task", [(*row, row[1] % 3) for row in ONCE]),
        ("item,solved,question", [(*row, row[1] if row[0] == "a" else 19 - row[1]) for row in ONCE]),
    ],
)
def test_two_columns_that_disagree_are_named(lab, header, rows):
    first, _, second = header.split(",")
    result = analyze(lab, f"arm,{header}", rows)
    assert result.status == 2 and re.search(f"'{first}' and '{second}'.*--unit COLUMN", result.err)
    assert found(analyze(lab, f"arm,{header}", rows, f"{SOLVED} --unit {first}")) == ([20, 20], PAIRED)


def test_a_row_with_no_id_is_refused_unless_it_is_lost(lab):
    merged = [(arm, "" if line % 5 else item, solved) for line, (arm, item, solved) in enumerate(FIVE_TIMES)]
    for rows in (merged, [(arm, "" if item == "" else f"{arm}{item}", solved) for arm, item, solved in merged]):
        for options in (SOLVED, ""):
            assert "Line 3 has no id in column 'item_id'" in analyze(lab, "arm,item_id,solved", rows, options).err
    rows = [*((*row, "no") for row in FIVE_TIMES), ("a", "", "", "yes")]
    assert found(analyze(lab, "arm,item,solved,lost", rows))[0] == [20, 20]


def test_a_session_that_spans_items_is_still_refused(lab):
    rows = [(*row, row[1] // 2) for row in ONCE]
    assert "--unit session_id" in analyze(lab, "arm,item,solved,session_id", rows).err
