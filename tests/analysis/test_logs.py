"""`goalgraph analyze` on other tools' logs."""

import json
import shlex
import shutil
from math import exp, nan

import pytest
from pytest import approx
from scipy.stats import binomtest

from support.lab import REPO
from support.logs import analyze, figures, graded, inspect_log, lm_eval_samples, said, sample, trajectories

NEW, OLD = "CCCCCCCCCCII", "CCCIIIIIIIII"
PAIRED = approx(binomtest(7, 7).pvalue)


def two_logs(lab, new=None, old=None, *words):
    inspect_log(lab, "new.eval", new or graded(NEW))
    inspect_log(lab, "old.json", old or graded(OLD))
    return analyze(lab, "new.eval", "old.json", *words)


def only_test(result):
    (test,) = result.json["hypotheses"]
    return test["pairs"], test["p"]


def test_two_logs_are_compared_on_their_score_item_by_item(lab):
    result = two_logs(lab, None, graded(OLD)[::-1], "--report", "out.html")
    assert only_test(result) == (12, PAIRED) and result.json["hypotheses"][0]["effect"] == approx(7 / 12)
    assert figures(result, "match") == approx([10 / 12, 0.112367, 12, 0.25, 0.130558, 12], rel=1e-5)
    assert not said(result, "same items") and "EXPLORATORY" in (lab.path / "out.html").read_text()
    assert "0.8333  0.1124" in lab.command("analyze", "new.eval", "old.json").out
    turned = analyze(lab, "new.eval", "old.json", "--compare", "old.json", "new", "--fisher", "match")
    assert turned.json["hypotheses"][0]["effect"] == approx(-7 / 12)


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"task_args": {"cot": 1}}, {"model": "lab/two"}, ["lab/one", "lab/two"]),
        ({"task_args": {"cot": True, "n": 1}}, {"task_args": {"n": 1}}, ["cot=True", "cot=default"]),
        ({"task_args": {"api_key": "k1"}}, {"task_args": {"api_key": "k2"}}, ["a", "b"]),
    ],
)
def test_an_arm_is_named_by_what_differs(lab, first, second, names):
    logs = [inspect_log(lab, name, graded("CI"), **spec) for name, spec in (("a.json", first), ("b.json", second))]
    assert list(analyze(lab, *logs).json["arms"]) == names


def test_more_logs_or_scores_than_one_test_has_room_for_are_shown_and_left_to_the_user(lab):
    scores = {"match": {"value": "C"}, "rubric": {"value": {"tone": 0.5, "safe": True, "note": "fine"}}}
    logs = [
        inspect_log(lab, f"logs/2026-01-0{n}T_quiz.json", graded("CC", scores=scores), model=f"m{n}") for n in "123"
    ]
    result = analyze(lab, "logs")
    assert {name: each["m3"] for name, each in result.json["means"].items()} == {
        "match": 1, "rubric.tone": 0.5, "rubric.safe": 1,
    }  # fmt: skip
    assert not result.json["hypotheses"] and said(result, "Add --compare A B and --difference COLUMN")
    assert "The arms are 'm1', 'm2', 'm3'" in analyze(lab, *logs, "--difference", "match").err
    assert only_test(analyze(lab, *logs, "--compare", "m3", "m1", "--difference", "rubric.tone")) == (2, 1)


def test_each_kind_of_score_counts_as_in_inspect_but_an_unreadable_one_is_missing(lab):
    ungraded = {"match": {"value": "I", "explanation": "Grade not found in model output: hmm"}}
    samples = [*graded(["C", "P", "I", "N", "Yes", False, "0.25", nan, "refused", [1]]), sample(11, 0, scores=ungraded)]
    result = analyze(lab, inspect_log(lab, "a.json", samples))
    assert figures(result, "match")[::2] == [approx(2.75 / 7), 7]
    assert said(result, "4 were not scored") and said(result, "held no grade") and said(result, "missing in 2 samples")


@pytest.mark.parametrize("name", ["a.eval", "a.json"])
def test_epochs_are_averaged_and_failed_or_unreached_samples_are_missing(lab, name):
    failed = {"error": {"message": "timed out"}}
    samples = [
        *graded("CCI"),
        sample(1, "I", 2),
        sample(2, "I", 2, **failed),
        sample(4, "I", invalidation={"by": "me"}),
    ]
    result = analyze(lab, inspect_log(lab, name, samples, ids=[1, 2, 3, 4, 5], epochs=2, header={"status": "started"}))
    assert figures(result, "match") == approx([0.5, 0.288675, 3])
    assert result.json["arms"] == {"lab/one": {"assigned": 10, "analysed": 4, "lost": 6}}
    assert said(result, "2 failed or were cancelled and 4 were never reached") and said(result, "did not finish")


def test_a_log_that_another_program_saved_again_is_read_alike(lab):
    log = inspect_log(lab, "a.json", [*graded("CI"), sample(1, "I", 2)], epochs=2)
    expected = figures(analyze(lab, log), "match")
    for retype in (float, str):
        lab.write("b.json", json.dumps(dict(reversed(json.loads(log.read_text(), parse_int=retype).items()))))
        result = analyze(lab, "b.json")
        assert figures(result, "match") == expected == [0.25, 0.25, 2] and said(result, "1 were never reached")


def test_samples_that_a_cancelled_log_never_reached_could_overturn_the_result(lab):
    inspect_log(lab, "new.eval", graded("C" * 8), ids=list(range(1, 21)), header={"status": "cancelled"})
    inspect_log(lab, "old.eval", graded("I" * 8 + "C" * 12))
    (test,) = analyze(lab, "new.eval", "old.eval").json["hypotheses"]
    assert (test["pairs"], test["effect"], test["could_be_overturned"]) == (8, 1, True)


def test_a_log_with_no_scores_or_no_samples_is_never_a_zero(lab):
    result = two_logs(lab, graded([None] * 12))
    assert result.json["means"]["match"] == {"new": None, "old": 0.25} and said(result, "12 were not scored")
    assert not result.json["hypotheses"]
    assert "It holds no samples" in analyze(lab, inspect_log(lab, "none.json", [], ids=[1])).err
    summary = {"reductions": [{"scorer": "match", "samples": [{"sample_id": n, "value": n % 2} for n in (1, 2, 3)]}]}
    result = analyze(lab, inspect_log(lab, "brief.json", [], ids=[1, 2, 3], epochs=4, header=summary))
    assert figures(result, "match") == approx([2 / 3, 1 / 3, 3]) and said(result, "holds no samples")


def test_a_figure_in_the_header_that_the_samples_do_not_give_is_pointed_out(lab):
    for stated, differs in ((0.5, False), (0.75, True)):
        results = {"scores": [{"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": stated}}}]}
        result = analyze(lab, inspect_log(lab, "a.json", graded("CI"), header={"results": results}))
        assert said(result, "Inspect gives") == differs


def test_only_the_items_that_both_met_are_compared(lab):
    result = two_logs(lab, graded(NEW + "III"))
    assert only_test(result) == (12, PAIRED) and figures(result, "match")[2::3] == [15, 12]
    assert said(result, "did not meet the same items. They share 12, and 'new' has 3 more ('13', '14', '15')")


@pytest.mark.parametrize(("field", "word"), [("input", "question"), ("target", "target")])
def test_equal_ids_that_hold_different_things_are_not_paired(lab, field, word):
    old = [*graded(OLD)[:-1], sample(12, "I", **{field: "other"})]
    result = two_logs(lab, None, old)
    assert only_test(result) == (11, PAIRED) and said(result, f"1 id has a different {word} ")
    forced = two_logs(lab, None, old, "--item", "id")
    assert only_test(forced) == (12, PAIRED) and said(forced, "paired by id, as asked")


def test_different_data_sets_are_not_compared(lab):
    other = graded(OLD, input="Something else", target="?")
    result = two_logs(lab, None, other)
    assert not result.json["hypotheses"] and said(result, "no item in common")
    assert "--item id" in two_logs(lab, None, other, "--difference", "match").err


def test_a_shuffled_data_set_is_paired_by_its_questions(lab):
    result = two_logs(lab, None, [each | {"id": 13 - each["id"]} for each in graded(OLD)])
    assert only_test(result) == (12, PAIRED) and said(result, "12 questions have other ids")


def test_new_wording_message_ids_and_shuffled_choices_leave_an_item_the_same(lab):
    result = two_logs(lab, None, [each | {"input": f"Think. {each['input']}"} for each in graded(OLD)])
    assert only_test(result) == (12, PAIRED) and said(result, "worded differently")

    def asked(grades, choices, target):
        own = {"choices": choices, "target": target}
        return [each | own | {"input": [{"id": target, "content": each["input"]}]} for each in graded(grades)]

    result = two_logs(lab, asked(NEW, ["x", "y"], "A"), asked(OLD, ["y", "x"], "B"))
    assert only_test(result) == (12, PAIRED) and not said(result, "differen")


def test_a_question_that_is_listed_several_times_is_one_cluster(lab):
    def listed(grade, more=lambda item: {}):
        return [sample(item, grade, **{"input": f"Q{item % 4}", "target": "A"} | more(item)) for item in range(12)]

    shuffled = [each | {"id": (each["id"] + 1) % 12} for each in listed("I")]
    for old in (shuffled, listed("I")):
        result = two_logs(lab, listed("C"), old)
        assert only_test(result) == (12, 0.125) and said(result, "12 ids hold only 4 different items")
    for option in (("--item", "id"), ("--cluster", "none")):
        assert only_test(two_logs(lab, listed("C"), listed("I"), *option)) == (12, 2 / 2**12)
    for more in (
        lambda item: {"metadata": {"repository": item}},
        lambda item: {"files": ["main.py"]},
        lambda item: {"input": [{"content": [{"text": "What is it?"}, {"image": f"{item}.png"}]}]},
    ):
        assert not said(analyze(lab, inspect_log(lab, "a.json", listed("C", more))), "ids hold only")


def test_equal_items_are_one_in_the_other_tools_logs_too(lab):
    for extra in ({"doc": {"q": "same"}, "resps": []}, {"traj": [], "info": {"task": {"instruction": "same"}}}):
        lab.write("a.json", json.dumps([{"doc_id": n, "task_id": n, "reward": n % 2} | extra for n in range(4)]))
        assert figures(analyze(lab, "a.json"), "reward") == [0.5, None, 4]


@pytest.mark.parametrize(
    ("stop", "words"),
    [
        ({"limit": {"type": "message", "limit": 5}}, "hit the 'message' limit"),
        ({"output": {"choices": [{"stop_reason": "max_tokens"}]}}, "had their last reply cut off at max_tokens"),
    ],
)
def test_samples_that_were_stopped_keep_their_scores_and_may_account_for_a_difference(lab, stop, words):
    for stopped, could in (((4, 5, 6), True), ((4,), False)):
        result = two_logs(lab, None, [each | (stop if each["id"] in stopped else {}) for each in graded(OLD)])
        (test,) = result.json["hypotheses"]
        assert (result.status, test["verdict"], test["p"]) == (0, "exploratory", PAIRED)
        assert said(result, f"'old': Of 12 samples, {len(stopped)} {words}") and not said(result, "'new': Of")
        assert any("could account for this difference" in each for each in test["reasons"]) == could


def test_repeats_are_said_to_be_averaged_only_if_they_are(lab):
    log = inspect_log(lab, "a.json", [*graded("CI"), *graded("CC", epoch=2)], epochs=2)
    assert said(analyze(lab, log), "averaged") and not said(analyze(lab, log, "--item", "none"), "averaged")


def test_metadata_gives_clusters_items_and_subsets(lab):
    new, old = ([each | {"metadata": {"Topic": (each["id"] - 1) // 2}} for each in graded(g)] for g in (NEW, OLD))
    assert only_test(two_logs(lab, new, old, "--cluster", "topic"))[1] >= 2 / 2**4
    perfect = two_logs(lab, new, old, "--cluster", "topic", "--where", "topic=0", "--where", "topic=1")
    assert figures(perfect, "match") == [1, 0, 4, 0.75, 0.25, 4]
    alone = analyze(lab, "new.eval", "--cluster", "topic", "--where", "topic=0", "--where", "topic=1")
    assert figures(alone, "match") == [1, 0, 4]
    assert only_test(two_logs(lab, new, old, "--item", "topic"))[0] == 6
    assert only_test(two_logs(lab, new, old, "--item", "topic,id"))[0] == 12
    assert two_logs(lab, new, old, "--where", "topic=1").json["means"] == {"match": {"new": 1, "old": 0.5}}
    assert "Did you mean 'topic'" in two_logs(lab, new, old, "--cluster", "topics").err
    assert (
        "A cluster holds whole items"
        in two_logs(lab, new, graded(OLD, metadata={"topic": 9}), "--cluster", "topic").err
    )


def test_tau_bench_trials_are_repeats_and_one_that_raised_is_missing(lab):
    result = analyze(lab, trajectories(lab, "agent.json", [[1, 1], [1, 0], [0, 0], [1, None]]))
    assert figures(result, "reward")[::2] == [0.625, 4] and result.json["arms"]["agent"]["lost"] == 1
    assert pass_rates(result) == approx([0.625, 0.625, 2 / 3, 1 / 3])
    trajectories(lab, "other.json", [[0, 1], [0, 0], [0, 0], [0, 0]])
    for repeats, effect in (("mean", 0.5), ("any", 1 / 3), ("all", 1 / 3)):
        assert analyze(lab, "agent.json", "other.json", "--repeats", repeats).json["hypotheses"][0]["effect"] == approx(
            effect
        )


def pass_rates(result, score=None):
    rows = [each for each in result.json["repeats"] if score in (None, each["outcome"])]
    return [figure for each in rows for figure in (each["pass_at_k"], each["pass_hat_k"])]


def test_the_subtasks_of_an_lm_eval_run_are_one_arm(lab):
    for model, grades in (("org__new", NEW), ("org__old", OLD)):
        for task, part in (("quiz_a", grades[:4]), ("quiz_b", grades[4:])):
            lm_eval_samples(lab, model, task, [{"acc": each == "C", "bleu": ["a", "b"]} for each in part])
    result = analyze(lab, "org__new", "org__old")
    assert list(result.json["arms"]) == ["org/new", "org/old"] and only_test(result) == (12, PAIRED)
    assert said(result, "2 tasks were pooled") and said(result, "no one number for them: 'bleu'")
    assert analyze(lab, *sorted(lab.path.glob("org__*/*"))).json["hypotheses"] == result.json["hypotheses"]
    lm_eval_samples(lab, "org__new", "maths", [{"exact_match": 1}])
    assert "different metrics: 'maths', 'quiz_a', 'quiz_b'" in analyze(lab, "org__new", "org__old").err
    assert only_test(analyze(lab, "org__new", "org__old", "--where", "task=quiz_*")) == (12, PAIRED)


def test_older_lm_eval_samples_name_neither_filters_nor_metrics(lab):
    rows = [{"doc_id": n % 2, "doc": {}, "target": 1, "resps": [], "exact_match": n // 3} for n in range(4)]
    lab.write("gsm.jsonl", json.dumps(rows, indent=2))
    assert "--where filter=1" in analyze(lab, "gsm.jsonl").err
    assert figures(analyze(lab, "gsm.jsonl", "--where", "filter=2"), "exact_match") == [0.5, 0.5, 2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.json a.json", "named twice"),
        ("a.json tau.json", "logs of one tool"),
        ("a.json runs.csv", "is a table"),
        ("a.json --difference match", "a log is one"),
        ("a.json --arm model", "A log is one arm"),
        ("a.json b.json --difference mtach", "Did you mean 'match'"),
        ("a.json b.json --compare a c", "no arm 'c'"),
        ("a.json b.json --fisher match", "Sample '2' of 'b': '0.5'"),
        ("a.json b.json --repeats any", "not yes or no"),
        ("a.json b.json --non-inferior match", "--within MARGIN"),
        ("a.json b.json --non-inferior match --within 0.1", "--range LOW HIGH"),
        ("a.json b.json --non-inferior match --within 0.1 --range 0 0.7", "outside its range"),
        ("a.json b.json --non-inferior match --within -1 --range 0 1", "above 0"),
        ("a.json b.json --within 0.1", "go with --non-inferior"),
        ("results_2026-01-02T03-04-05.json", "--log_samples"),
        ("conf", "no logs"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(lab, words, message):
    inspect_log(lab, "a.json", graded("CI"))
    inspect_log(lab, "b.json", graded("CP"))
    trajectories(lab, "tau.json", [[1]])
    lab.write("runs.csv", "id,match\n1,1\n")
    lab.write("results_2026-01-02T03-04-05.json", '{"results": {}, "n-shot": {}}')
    result = analyze(lab, *words.split())
    assert result.status == 2 and message in result.err, result.err


# Written by Inspect 0.3.298 and lm-eval 0.4.13, with SmolLM2-135M-Instruct. The figures are the tools' own,
# and lm-eval's results file is cut down to the keys that are read.
MADE = REPO / "tests" / "samples" / "other_tools"


def test_a_real_inspect_log_gives_inspects_figures(lab):
    plain, clustered = analyze(lab, MADE / "sums.eval", "--cluster", "none"), analyze(lab, MADE / "sums.eval")
    assert figures(plain, "includes") == approx([0.0833, 0.0435, 12], abs=5e-5)
    assert figures(plain, "parts.near") == approx([0.25, 0.0324, 12], abs=5e-5)
    assert figures(clustered, "digits") == approx([0.8788, 0.1982, 11], abs=5e-5)
    assert pass_rates(plain, "includes")[2:5] == approx([0.1667, 0, 0.25], abs=5e-5)  # pass_at_2, pass_k_2 and max
    assert said(clustered, "clustered by 'topic'") and said(plain, "reduced its epochs by 'max'")
    assert not said(plain, "Inspect gives") and said(plain, "cut off at max_tokens")


def test_real_lm_eval_samples_need_a_filter_picked_and_then_give_its_figures(lab):
    shutil.copytree(MADE / "lm_eval", lab.path / "my runs")
    stated = json.loads(next(MADE.glob("lm_eval/results_*")).read_text())["results"]
    refusal = analyze(lab, "my runs", "--where", "task=sums")
    assert refusal.status == 2 and "'strict-match', 'flexible-extract'" in refusal.err
    result = lab.command(*shlex.split(refusal.err.splitlines()[-1])[1:])
    expected = [stated["sums"][f"exact_match{part},strict-match"] for part in ("", "_stderr")]
    assert figures(result, "exact_match") == approx([*expected, 24]) and not result.json["cautions"]
    result = analyze(lab, next(MADE.glob("lm_eval/results_*")), "--where", "task=words")
    assert exp(-figures(result, "loglikelihood")[0]) == approx(stated["words"]["perplexity,none"])


PUBLIC = REPO.parent / "shared" / "data" / "eval-logs"
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs ../shared/data/eval-logs")


@needs_public
@pytest.mark.parametrize(
    ("pattern", "score", "expected"),
    [
        ("*15-18-04*", "match", [0.8, 0.1333, 10]),
        ("*security-guide.json", "model_graded_fact", [1, 0, 3]),
        ("*no-samples.json", "match", [0.6667, 0.3333, 3]),
        ("log_formats.eval", "match", [0, None, 1]),
        ("log_formats.json", "match", [0, None, 1]),
    ],
)
def test_inspects_own_logs_give_the_figures_in_their_headers(lab, pattern, score, expected):
    assert figures(analyze(lab, *PUBLIC.glob(f"inspect/{pattern}")), score) == approx(expected, abs=5e-5)


@needs_public
def test_inspects_own_unscored_log_has_no_figure(lab):
    result = analyze(lab, *PUBLIC.glob("inspect/*15-17-00*"))
    assert result.json["means"] == {} and said(result, "Of 10 samples, 10 were not scored")


@needs_public
def test_tau_benchs_own_trajectories_give_its_published_figures(lab):
    result = analyze(lab, PUBLIC / "tau-bench" / "gpt-4o-airline.json")
    assert figures(result, "reward")[::2] == [approx(0.42), 50]
    assert pass_rates(result) == approx([0.42, 0.42, 0.567, 0.273, 0.66, 0.22, 0.72, 0.2], abs=5e-4)
