"""task=qa: both formats, the official scoring, and one question a session."""

import json
from random import Random

import pytest

from goalgraph import Play, Setup
from goalgraph.agent.tasks.qa.questions import Question, read_questions
from goalgraph.agent.tasks.qa.task import Qa, exact_match, f1
from support.cast import column
from support.lab import REPO

SHARED = REPO.parent / "shared" / "data" / "qa"
CONTEXT = [["Orla Venn", ["Orla Venn is a potter.", " She lives in Tarn."]], ["Tarn", ["Tarn lies on the Ölm."]]]
ASKED = {"question": "On which river does Orla Venn live?", "answer": "the Ölm"}
HOTPOT = {"_id": "q1", **ASKED, "context": CONTEXT, "supporting_facts": [], "type": "bridge"}
MUSIQUE = {
    "id": "q1",
    **ASKED,
    "paragraphs": [{"idx": 0, "title": title, "paragraph_text": "".join(text)} for title, text in CONTEXT],
    "answer_aliases": ["River Ölm"],
    "answerable": True,
}
QA = {"task": "qa", "task_data": "questions.json", "arm": "off"}


def read(tmp_path, data):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return read_questions(path)


def test_both_formats_load_into_one_shape(tmp_path):
    columns = {"id": "q1", **ASKED, "context": {"title": [t for t, _ in CONTEXT], "sentences": [s for _, s in CONTEXT]}}
    lines = "\n".join(map(json.dumps, [MUSIQUE, MUSIQUE | {"answerable": False}])).encode()
    paragraphs = ("Orla Venn: Orla Venn is a potter. She lives in Tarn.", "Tarn: Tarn lies on the Ölm.")
    hotpot = Question("hotpotqa", "q1", ASKED["question"], ("the Ölm",), paragraphs)
    musique = Question("musique", "q1", ASKED["question"], ("the Ölm", "River Ölm"), paragraphs)
    assert [read(tmp_path, each).questions for each in ([HOTPOT], columns, lines)] == [(hotpot,), (hotpot,), (musique,)]


def test_a_bom_crlf_and_blank_lines_change_nothing(tmp_path):
    text = "\r\n\r\n".join([json.dumps(MUSIQUE, ensure_ascii=False)] * 2) + "\r\n"
    assert read(tmp_path, text.encode("utf-8-sig")) == read(tmp_path, [MUSIQUE] * 2)


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"", "no answerable question"),
        (b"\x1f\x8b\x08\xff", "not UTF-8"),
        (json.dumps(MUSIQUE).encode("utf-16"), "save it as UTF-8"),
        (json.dumps(MUSIQUE).encode() + b'\n{"id": ', "line 2"),
        ([HOTPOT, {name: HOTPOT[name] for name in ("_id", "question", "context")}], "question 2: .* use a dev set"),
        ([HOTPOT | {"context": [["Tarn", "One string."]]}], "neither"),
        ([HOTPOT | {"answer": None}], "neither"),
        ([3], "neither"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused(tmp_path, data, phrase):
    with pytest.raises(ValueError, match=phrase):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("benchmark", "given", "gold", "matches", "score"),
    [
        ("hotpotqa", "The  U.S.A.!", ["usa"], True, 1),
        ("hotpotqa", "Olm", ["Ölm"], False, 0),
        ("hotpotqa", "rock-pool", ["rock pool"], False, 0),
        ("hotpotqa", "red red boat", ["a red kite"], False, 0.4),
        ("hotpotqa", "yes it is", ["yes"], False, 0),
        ("hotpotqa", "no", ["no man"], False, 0),
        ("hotpotqa", "", ["the"], True, 0),
        ("musique", "yes it is", ["yes"], False, 0.5),
        ("musique", "", ["the"], True, 1),
        ("musique", "", ["Tarn"], False, 0),
        ("musique", "river Ölm", ["Ölm", "River Ölm"], True, 1),
    ],
)
def test_answers_are_scored_by_the_official_rules(benchmark, given, gold, matches, score):
    question = Question(benchmark, "q", "?", tuple(gold), ())
    assert (exact_match(given, question), f1(given, question)) == (matches, pytest.approx(score))


def test_repeated_words_score_in_full_and_f1_is_averaged_by_question(lab, server):
    golds = ["Bora Bora", "one two three four five six"]
    lab.write("questions.json", json.dumps([HOTPOT | {"_id": gold, "answer": gold} for gold in golds]))
    server.respond = lambda body: json.dumps({"reason": "", "answer": "Bora Bora"})
    lab.study(f"study = Study(arms={{'a': {QA}}}, replicates=2)")
    assert lab.run(*server.overrides).json["means"]["f1"] == {"a": 0.5}
    scores = {row["instance"]: (row["exact_match"], row["stop_reason"]) for row in lab.export()}
    assert scores == {golds[0]: ("True", "solved"), golds[1]: ("False", "game_over")}


def test_the_memory_model_reads_and_the_actor_answers(cast):
    cast.lab.write("questions.json", json.dumps([HOTPOT]))
    reader = {"memory.model": "openai/reader", "memory.api_base": cast.server.url}
    facts = [[["Orla Venn", "lives in", "Tarn"]], [["Tarn", "lies on", "Ölm"]]]
    settings = QA | reader | {"observation_memory": "arigraph", "context_window": 1, "observation_recall_k": 0}
    rows = cast.play(settings, facts=facts, entities=[["Orla Venn"]], actor=["Ölm"])
    assert [body["model"] for body in cast.server.requests] == ["reader"] * 3 + ["x"]
    assert "From memory:\n[0] Orla Venn lives in Tarn\n[1] Tarn lies on Ölm\n" in cast.prompts["actor"][0]
    assert "potter" not in cast.prompts["actor"][0]
    assert (column(rows, "keeper_verdict"), cast.outcomes["f1"]) == (["accepted"], "1.0")


def test_memory_starts_empty_for_each_question_even_in_a_chain(cast):
    cast.lab.write("questions.json", json.dumps([HOTPOT, HOTPOT | {"_id": "q2"}]))
    cast.play(QA | {"observation_memory": "summary"}, study="items=range(2), chain=True")
    assert ["Summary so far" in prompt for prompt in cast.prompts["summary"]] == [False, True, False, True]
    assert "Tarn lies on the Ölm.\nQuestion: On which" in cast.prompts["actor"][0]


@pytest.mark.parametrize(
    ("settings", "more", "phrase"),
    [
        ({"task": "qa"}, "", "Set task_data to a HotpotQA"),
        (QA | {"task_data": "nowhere.json"}, "", "There is no file nowhere.json"),
        (QA, "replicates=2", "Set replicates=1 or fewer"),
        (QA, "items=[0, 1]", "items must be below 1"),
        (QA, "items=['first']", "numbers of its questions"),
    ],
)
def test_a_study_that_lacks_questions_is_refused(lab, settings, more, phrase):
    lab.write("questions.json", json.dumps([HOTPOT]))
    lab.study(f"study = Study(arms={{'a': {settings}}}, {more})")
    assert phrase in lab.run(expect=2).err


def test_the_questions_are_bound_to_the_plan(lab):
    lab.write("questions.json", json.dumps([HOTPOT]))
    lab.study(f"study = Study(arms={{'a': {QA}}})")
    lab.run()
    lab.write("questions.json", json.dumps([HOTPOT | {"answer": "Tarn"}]))
    assert "task_sha256" in lab.run(expect=2).err


@pytest.mark.parametrize(
    ("name", "count"), [("hotpot_dev_distractor_v1_30.json", 30), ("musique_ans_v1.0_dev_20.jsonl", 20)]
)
def test_the_real_samples_run_and_their_gold_answers_score_in_full(lab, server, name, count):
    if not (SHARED / name).exists():
        pytest.skip("the samples are not on this machine")
    text = (SHARED / name).read_text()
    records = json.loads(text) if name.endswith(".json") else map(json.loads, text.splitlines())
    gold = {" ".join(record["question"].split()): record["answer"] for record in records}

    def respond(body):
        question = body["messages"][-1]["content"].rpartition("Question: ")[2].partition("\n")[0]
        return json.dumps({"reason": "", "answer": gold[question]})

    server.respond = respond
    lab.study(f"study = Study(arms={{'a': {QA | {'task_data': str(SHARED / name)}}}}, replicates={count})")
    means = lab.run(*server.overrides).json["means"]
    assert (means["f1"], means["exact_match"]) == ({"a": 1}, {"a": 1})
    assert len(set(column(lab.export(), "instance"))) == count
    wrong = Qa(Setup("multi_hop", Random(0), data=SHARED / name))
    assert (wrong.answer(Play("xyzzy")).solved, wrong.score().f1) == (False, 0)
