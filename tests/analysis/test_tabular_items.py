"""`goalgraph analyze` on tables whose rows share items."""

import re
import shlex

import pandas as pd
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
    assert found(result) == ([20, 20], UNPAIRED) and said(result, "sorted.*--item id")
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
    assert result.status == 2 and re.search(f"'{first}' and '{second}'.*--item COLUMN", result.err)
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
    assert "--item session_id" in analyze(lab, "arm,item,solved,session_id", rows).err


@pytest.mark.parametrize(
    "name", ["doc_id", "ticket_id", "conversationId", "uuid", "idx", "Puzzle", "doc_hash", "sample"]
)
def test_an_id_of_any_usual_name_counts_once(lab, name):
    assert found(analyze(lab, f"arm,{name},solved", FIVE_TIMES)) == ([20, 20], PAIRED)


def test_an_id_that_may_be_a_category_is_asked_about_and_one_of_a_batch_or_an_answer_is_not(lab):
    rows = [(arm, item % 2, solved) for arm, item, solved in ONCE]
    assert "--item category_id" in analyze(lab, "arm,category_id,solved", rows).err
    for name in ("batch_id", "answer_id"):
        assert found(analyze(lab, f"arm,{name},solved", rows)) == ([20, 20], UNPAIRED)


def test_items_that_share_a_passage_are_clustered_on_request(lab):
    rows = [(*row, row[1] // 4) for row in ONCE]
    plain = analyze(lab, "arm,question_id,solved,passage_id", rows)
    assert found(plain) == ([20, 20], PAIRED) and said(plain, "--cluster passage_id")
    assert found(analyze(lab, "arm,question_id,solved,passage_id", rows, f"{SOLVED} --cluster passage_id"))[1] >= 1 / 16


@pytest.mark.parametrize("name", ["filter", "Scorer", "metric", "judge_model"])
def test_different_scorings_of_one_answer_need_one_picked(lab, name):
    rows = [
        (arm, item, way, solved if way == "strict" else 1) for way in ("strict", "none") for arm, item, solved in ONCE
    ]
    for options in (f"{SOLVED} --unit none", "", SOLVED):
        refusal = analyze(lab, f"arm,doc_id,{name},solved", rows, options)
        assert refusal.status == 2 and "'strict', 'none'" in refusal.err
    assert found(lab.command(*refusal.err.splitlines()[-1].split()[1:])) == ([20, 20], PAIRED)
    assert found(analyze(lab, f"arm,doc_id,{name},solved", rows, f"{SOLVED} --where {name}=*"))[0] == [20, 20]


def test_a_judge_who_has_items_of_its_own_or_a_column_of_verdicts_is_no_second_scoring(lab):
    for judge in (lambda line, item: f"judge {item % 2}", lambda line, item: ["pass", "fail", 3][line % 3]):
        rows = [(*row, judge(line, row[1])) for line, row in enumerate(FIVE_TIMES)]
        assert found(analyze(lab, "arm,item,solved,judge", rows)) == ([20, 20], PAIRED)


def frame_of(arm, rows=FIVE_TIMES):
    own = [(item, line % 5, bool(solved), line / 2) for line, (name, item, solved) in enumerate(rows) if name == arm]
    return pd.DataFrame(own, columns=["task_id", "trial", "solved", "seconds"])


def test_each_of_several_tables_is_an_arm_whatever_its_format(lab):
    frame_of("a").assign(steps=[[1]] * 100).to_parquet(lab.path / "a.parquet")
    frame_of("a").to_csv(lab.path / "a.csv")
    frame_of("a").to_excel(lab.path / "a.xlsx", index=False)
    frame_of("b").to_json(lab.path / "b.json", orient="records", indent=1)
    lab.write("b.csv", "My runs\n" + frame_of("b").to_csv(index=False, sep=";", decimal=","))
    for files in (("a.parquet", "b.json"), ("a.xlsx", "b.csv"), ("a.csv", "b.csv")):
        result = lab.command("analyze", *files, "--json")
        assert found(result) == ([20, 20], PAIRED) and result.json["means"]["solved"] == {"a": 0.75, "b": 0.4}
        assert result.json["means"]["seconds"] == {"a": 24.75, "b": 74.75}
    assert lab.command("analyze", "b.json", "--json").json["counts"]["solved"]["b"]["n"] == 20
    lab.write("b.csv", "task_id,solved\n1,1\nTotal,1\n")
    assert "b.csv: Line 3 is a row of totals" in lab.command("analyze", "a.parquet", "b.csv").err
    lab.write("b.csv", "task_id,solved\n1,yes\n2,maybe\n")
    assert "Line 3 of b.csv: 'maybe'" in lab.command("analyze", "a.parquet", "b.csv", "--fisher", "solved").err


def test_tables_with_no_ids_are_compared_unpaired(lab):
    for arm in "ab":
        frame_of(arm, ONCE)[["solved", "seconds"]].to_csv(lab.path / f"{arm}.csv", index=False)
    assert found(lab.command("analyze", "a.csv", "b.csv", "--json")) == ([20, 20], UNPAIRED)
    assert "--item COLUMN" in lab.command("analyze", "a.csv", "b.csv", "--difference", "solved").err


def test_a_file_of_several_arms_is_not_pooled_into_one(lab):
    lab.write("one.csv", "model,item,score\nx,1,1\nx,2,0\n")
    lab.write("two.csv", "model,item,score\ny,1,1\ny,2,0\n")
    assert list(lab.command("analyze", "one.csv", "two.csv", "--json").json["arms"]) == ["x", "y"]
    lab.write("two.csv", "model,item,score\ny,1,1\nz,1,0\n")
    assert "--where model=y" in lab.command("analyze", "one.csv", "two.csv").err
    assert "analyze two.csv --arm model" in lab.command("analyze", "two.csv").err


def test_equal_ids_with_different_targets_are_pointed_out(lab):
    for changed in (False, True):
        rows = [(*row, f"{'long ' * 99}{row[1] + (changed and row[:2] == ('b', 3))}") for row in ONCE]
        assert said(analyze(lab, "arm,item,solved,target", rows), "'target' differs .* for 1 values") == changed


TRIALS = [(*row, line % 5) for line, row in enumerate(FIVE_TIMES)]


def rerun(lab, refusal):
    assert refusal.status == 2
    return lab.command(*shlex.split(refusal.err.splitlines()[-1])[1:])


@pytest.mark.parametrize("header", ["arm,Question Title,solved,trial", "arm,q,solved,runId"])
def test_the_column_that_trials_repeat_is_the_item_whatever_its_name(lab, header):
    rows = [
        (arm, f"{'long ' * 20}{item}", *rest, f"{arm} says {item}", line / 7, line % 100)
        for line, (arm, item, *rest) in enumerate(TRIALS)
    ]
    assert found(analyze(lab, f"{header},reply,seconds,id", rows[:-1])) == ([20, 20], PAIRED)


def test_trials_of_no_one_column_are_asked_about_and_plain_replicates_are_not(lab):
    halves = [(arm, item // 5, item % 5, solved, trial) for arm, item, solved, trial in TRIALS]
    rivals = [(arm, item, (item + trial) % 20, solved, trial) for arm, item, solved, trial in TRIALS]
    for rows in (rivals, halves):
        assert "'trial' numbers repeats" in analyze(lab, "arm,x,y,solved,trial", rows).err
    assert found(analyze(lab, "arm,x,y,solved,trial", halves, f"{SOLVED} --item x,Y")) == ([20, 20], PAIRED)
    assert "no column 'z'" in analyze(lab, "arm,x,y,solved,trial", halves, "--item x,z").err
    assert found(analyze(lab, "arm,trial,solved,seed", [(*row, 7) for row in ONCE])) == ([20, 20], UNPAIRED)


def test_an_index_with_no_name_is_the_item_only_if_trials_repeat_it(lab):
    frame = pd.DataFrame(TRIALS, columns=["arm", "item", "solved", "trial"]).set_index("item").rename_axis(None)
    frame.to_csv(lab.path / "t.csv")
    frame.to_parquet(lab.path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        assert found(lab.command("analyze", name, "--json", *SOLVED.split())) == ([20, 20], PAIRED)
    rows = [(item, arm, solved) for arm, item, solved in ONCE]
    assert found(analyze(lab, ",arm,solved", rows)) == ([20, 20], UNPAIRED)
    assert list(analyze(lab, ",arm,solved", rows, "").json["means"]) == ["solved"]


@pytest.mark.parametrize("header", ["arm,subject,id,solved", "arm,task,doc_id,solved"])
def test_ids_that_start_again_in_each_subject_are_different_items(lab, header):
    rows = [(arm, ["law", "art"][item // 14], item % 14, solved) for arm, item, solved in ONCE]
    for each in (rows, rows * 2):
        result = analyze(lab, header, each)
        assert found(result) == ([20, 20], PAIRED) and result.json["means"] == {"solved": {"a": 0.75, "b": 0.4}}


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("subject", lambda item: ["law", "art"][item // 10]),
        ("question", lambda item: f"Why {item}?"),
    ],
)
def test_ids_that_may_start_again_are_asked_about(lab, name, cell):
    rows = [(arm, cell(item), item % 10, solved) for arm, item, solved in ONCE]
    assert found(rerun(lab, analyze(lab, f"arm,{name},id,solved", rows))) == ([20, 20], PAIRED)
    assert found(analyze(lab, f"arm,{name},id,solved", rows, f"{SOLVED} --item id"))[0] == [10, 10]


@pytest.mark.parametrize(("name", "values"), [("model", "xy"), ("shots", (0, 5)), ("system", ("Be kind " * 9, "No"))])
def test_rows_of_different_models_or_settings_are_not_repeats(lab, name, values):
    rows = [(*row, values[0]) for row in ONCE] + [(arm, item, 1, values[1]) for arm, item, _ in ONCE]
    assert found(rerun(lab, analyze(lab, f"arm,id,solved,{name}", rows))) == ([20, 20], PAIRED)


def test_repeats_may_differ_in_their_number_their_answer_and_their_time(lab):
    rows = [(*row, f"Reply {line}", line / 7, "ABCD"[line % 7 % 4]) for line, row in enumerate(TRIALS)]
    assert found(analyze(lab, "arm,id,solved,k,reply,seconds,answer", rows)) == ([20, 20], PAIRED)
    twice = [(*row, "ok") for row in ONCE] + [(*row, "slow" if row[1] % 7 == 0 else "ok") for row in ONCE]
    assert found(analyze(lab, "arm,id,solved,category", twice)) == ([20, 20], PAIRED)


def test_an_id_is_the_same_as_a_float_and_other_spellings_are_pointed_out(lab):
    def with_ids(form, options=SOLVED):
        rows = [(arm, form.format(item) if arm == "b" else item, solved) for arm, item, solved in ONCE]
        return analyze(lab, "arm,id,solved", rows, options)

    assert found(with_ids("{}.0")) == found(with_ids("{}.0", f"{SOLVED} --item id")) == ([20, 20], PAIRED)
    assert found(result := with_ids("{}.5")) == ([20, 20], UNPAIRED) and said(result, "'0' against '0.5'")
    assert "no value of 'id' in common" in with_ids("q{}", "--compare a b --difference solved --item id").err


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_a_frame_that_pandas_saved_as_json_is_a_table(lab, orient):
    pd.DataFrame(ONCE, columns=["arm", "item", "solved"]).to_json(lab.path / "t.json", orient=orient)
    assert found(lab.command("analyze", "t.json", "--json", *SOLVED.split())) == ([20, 20], PAIRED)


def test_inspects_letters_are_scores_and_the_letters_of_choices_are_not(lab):
    rows = [(arm, f"q{item}", "IC"[solved], "ABCDEFGHIJ"[item % 10]) for arm, item, solved in ONCE]
    assert found(analyze(lab, "arm,item,solved,choice", rows)) == ([20, 20], PAIRED)
    summary = analyze(lab, "arm,item,solved,choice", [*rows, ("c", "q1", "P", "C")], "")
    assert summary.json["means"] == {"solved": {"a": 0.75, "b": 0.4, "c": 0.5}}
    assert "'ERROR'" in analyze(lab, "arm,item,solved,choice", [*rows, ("a", "q20", "ERROR", "C")]).err


@pytest.mark.parametrize("gap", ["\xa0", "\u202f", "  ", "\x1b[0m "])
def test_an_id_is_the_same_however_it_is_spaced(lab, gap):
    rows = [(arm, f"q{gap if n % 3 else ' '}{item}", solved) for n, (arm, item, solved) in enumerate(FIVE_TIMES)]
    assert found(analyze(lab, "arm,id,solved", rows)) == ([20, 20], PAIRED)


def test_a_column_of_any_name_that_repeats_like_an_id_is_asked_about(lab):
    refusal = analyze(lab, "arm,frage,solved", FIVE_TIMES)
    assert refusal.status == 2 and "'frage' has each value 5 times an arm" in refusal.err
    assert found(lab.command(*shlex.split(refusal.err.splitlines()[-1])[1:])) == ([20, 20], PAIRED)
    with_levels = [(arm, item % 4, solved) for arm, item, solved in ONCE]
    assert found(analyze(lab, "arm,stufe,solved", with_levels)) == ([20, 20], UNPAIRED)
