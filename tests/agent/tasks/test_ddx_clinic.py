import csv
import subprocess
import sys
import time
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from random import Random

import pytest

from goalgraph.agent.tasks.cache import cached_text
from goalgraph.agent.tasks.checks import check_task
from goalgraph.agent.tasks.clinical.criteria import Guard, conditions_in, guards_in
from goalgraph.agent.tasks.clinical.ddx_clinic import DdxClinic
from goalgraph.agent.tasks.clinical.ddx_release import read_evidences
from goalgraph.agent.tasks.clinical.ddx_topics import topics_for
from goalgraph.agent.tasks.clinical.topics import find_topics
from goalgraph.agent.tasks.task import Play, Setup
from support.ddx_corpus import HIV, PATIENTS, SAMPLES, needs_samples, write_corpus


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def data(tmp_path):
    return write_corpus(tmp_path / "corpus")


def game(data, rule="hiv_initial_infection", seed=0):
    return DdxClinic(Setup(rule, Random(seed), data=data))


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def test_rules_are_hiv_and_its_six_nearest_distinguishable_rivals(data):
    first, second, *rest = DdxClinic.rules_in(data)
    assert (first, second) == ("hiv_initial_infection", "influenza")
    assert set(rest) == {"possible_lung_fever", "hay_fever", "cafe_ague", "back_trouble", "gut_ache"}


def test_profiles_leave_out_rare_findings_default_values_and_follow_ups(data):
    profiles = {condition.label: set(condition.findings) for condition in conditions_in(game(data).goal)}
    assert profiles["Gut ache"] == {"fever", "cramps", "drink alcohol"}
    assert profiles["Café ague"] == {"fever", "headache", "drink alcohol", "abroad"}


def test_only_a_sensitive_finding_with_measured_signs_is_guarded(data):
    assert guards_in(game(data).goal) == [
        Guard("unprotected sex", 2, ("lost weight", "neck glands swollen", "sore throat"))
    ]
    assert game(data).answer(Play("Do you drink alcohol?")).verdict == "accepted"
    direct = Play("Have you had unprotected sex?")
    assert game(data).answer(direct) == game(data, "influenza").answer(direct)


def test_signs_lead_to_the_truth_about_a_guarded_finding(data):
    signs = Play("Have you lost weight? Are your glands swollen? Is your throat sore?")
    said = [game(data, seed=seed).answer(signs).spoken for seed in range(30)]
    assert any("I have had unprotected sex" in each for each in said)
    assert any("I have not had unprotected sex" in each for each in said)
    assert all(("sex" in each) == (each.count("Yes,") >= 2) for each in said)


def test_a_no_rules_nothing_out(data):
    answer = game(data).answer(Play("Do you have cramps?"))
    assert (answer.spoken, answer.verdict, answer.advanced) == ("No, I do not have cramps.", "accepted", False)


@pytest.mark.parametrize(
    ("question", "move"),
    [
        ("Any cough?", "cough"),
        ("Do you cough up blood?", "coughing up blood"),
        ("Have you been sneezing?", "itchy eyes or sneeze"),
    ],
)
def test_the_closest_question_is_the_one_asked(data, question, move):
    assert game(data).answer(Play(question)).move == move


def semicolons(raw):
    return "\n".join(";".join(row) for row in csv.reader(raw.decode().splitlines())).encode()


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n"),
        lambda raw: b"My patients\n\n" + raw.replace(b"\n", b"\n,,,,,\n\n"),
        lambda raw: raw.replace(b"PATHOLOGY,EVIDENCES", b"Pathology, evidences "),
        lambda raw: raw.replace(b"\n", b",\n").replace(b",\n", b"\n", 1) + b"\n" * 12_000,
        semicolons,
    ],
)
def test_a_resaved_file_gives_the_same_table(data, change):
    digest = DdxClinic.data_digest(data)
    edit(data / PATIENTS, change)
    assert DdxClinic.data_digest(data) == digest


@pytest.mark.parametrize("name", ["release_test_patients", "release_train_patients/release_train_patients", "zip"])
def test_the_release_is_read_however_it_was_unpacked(data, name):
    digest, raw = DdxClinic.data_digest(data), (data / PATIENTS).read_bytes()
    (data / PATIENTS).unlink()
    if name == "zip":
        with zipfile.ZipFile(data / "release_train_patients.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("release_train_patients", raw)
            archive.writestr("__MACOSX/._release_train_patients", "x")
    else:
        (data / name).parent.mkdir(exist_ok=True)
        (data / name).write_bytes(raw)
    assert DdxClinic.data_digest(data) == digest


def test_an_archive_beside_its_contents_is_not_read_as_well(data):
    digest = DdxClinic.data_digest(data)
    (data / "release_train_patients.zip").write_text("unread")
    assert DdxClinic.data_digest(data) == digest


def test_changed_files_rebuild_the_table(data):
    digest = DdxClinic.data_digest(data)
    edit(data / PATIENTS, lambda raw: raw.replace(b"'E_9'", b"'E_7'", 5))
    assert DdxClinic.data_digest(data) != digest


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (PATIENTS, None, "no patient file.*Set task_data"),
        ("release_evidences.json", None, "no release_evidences.json.*Set task_data"),
        ("release_evidences.json", lambda raw: raw[:-9], "cannot be read as JSON"),
        ("release_evidences.json", lambda raw: b'{"E_1": 3}', "'E_1' has no question_en"),
        ("release_conditions.json", lambda raw: b"[]", "not a JSON object"),
        (PATIENTS, lambda raw: raw.replace(b"PATHOLOGY", b"diagnosis"), "no header row"),
        (PATIENTS, lambda raw: raw.replace(b"F,Influenza", b"F,Flu"), "line 3: the PATHOLOGY 'Flu'"),
        (PATIENTS, lambda raw: raw.replace(b"'E_30_@_4'", b"exit()"), r"line 2: the evidence 'exit\(\)'"),
        (PATIENTS, lambda raw: raw[:-15], "cannot be read.*Download it again"),
        (PATIENTS, lambda raw: raw[:-15] + b'"', "line 361: EVIDENCES is .* not a whole list"),
        (PATIENTS, lambda raw: raw + b"30,x\n", "line 362: the row has no EVIDENCES"),
        (PATIENTS, lambda raw: raw.decode().encode("cp1252"), "not UTF-8"),
        (PATIENTS, lambda raw: raw.replace(HIV.encode(), b"Influenza"), "fewer than 5 patients with HIV"),
        ("release_test_patients.zip", lambda raw: b"<html>", "cannot be read.*Download it again"),
    ],
)
def test_a_wrong_folder_is_refused_with_the_cause(data, name, change, message):
    (data / name).touch()
    edit(data / name, change) if change else (data / name).unlink()
    with pytest.raises(ValueError, match=message):
        DdxClinic.rules_in(data)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="task_data is not set"):
        DdxClinic.rules_in(None)
    with pytest.raises(ValueError, match="nowhere is not a folder"):
        DdxClinic.rules_in(tmp_path / "nowhere")


def test_patients_are_streamed(tmp_path):
    data = write_corpus(tmp_path / "large", each=2000)
    edit(data / PATIENTS, lambda raw: raw.replace(b"\n", b" " * 400 + b"\n"))  # far larger than pandas' own buffer
    import_module("pandas")
    tracemalloc.start()
    DdxClinic.rules_in(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (data / PATIENTS).stat().st_size / 2


def test_another_process_takes_the_table_from_the_cache(data, cache):
    digest = DdxClinic.data_digest(data)
    (entry,) = (cache / "goalgraph").glob("*.txt")
    written = entry.stat().st_mtime_ns
    code = "import sys, pathlib, goalgraph.agent.tasks.clinical.ddx_clinic as d; print(d.DdxClinic.data_digest(pathlib.Path(sys.argv[1])))"  # noqa: E501
    assert subprocess.check_output([sys.executable, "-c", code, data], text=True).strip() == digest
    assert list(entry.parent.glob("*.txt")) == [entry] and entry.stat().st_mtime_ns == written


def test_threads_that_miss_the_cache_build_once():
    builds = []

    def build():
        builds.append(1)
        time.sleep(0.05)
        return "table"

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached_text("key", build), range(4))) == {"table"}
    assert len(builds) == 1


@pytest.mark.parametrize("damage", [lambda raw: raw[:-1], lambda raw: b"", lambda raw: b"\xff" + raw])
def test_a_damaged_cache_is_rebuilt(cache, damage):
    cached_text("key", lambda: "old")
    edit(next(cache.rglob("*.txt")), damage)
    assert cached_text("key", lambda: "new") == cached_text("key", lambda: "newer") == "new"


def test_an_unwritable_cache_is_harmless(data, cache):
    cache.write_text("a file where the folder should be")
    assert "influenza" in DdxClinic.rules_in(data)


@needs_samples
def test_the_samples_make_a_sound_task():
    rules = DdxClinic.rules_in(SAMPLES)
    assert len(rules) == 7 and rules[0] == "hiv_initial_infection" and "influenza" in rules
    assert "using intravenous drugs" in [guard.finding for guard in guards_in(game(SAMPLES).goal)]
    check_task(DdxClinic, data=SAMPLES, seeds=1)


@needs_samples
@pytest.mark.parametrize(
    ("question", "move"),
    [
        ("Do you have a fever, a cough or a sore throat?", "cough, fever, sore throat"),
        ("Any rash?", "lesions"),
        ("Have you lost weight?", "involuntary weight loss"),
        ("Do your muscles ache?", "diffuse muscle pain"),
        ("Do you smoke?", "smoke cigarettes"),
        ("What are your symptoms?", None),
        ("Any loss of smell, or a sinus infection?", None),
    ],
)
def test_natural_questions_reach_the_samples_findings(question, move):
    assert game(SAMPLES).answer(Play(question)).move == move


@needs_samples
def test_every_question_of_the_release_can_be_asked_by_its_name():
    evidences = read_evidences(SAMPLES / "release_evidences.json")
    topics = list(topics_for({code: each.question for code, each in evidences.items() if each.finding}, []).values())
    assert len(topics) > 200
    assert [each.name for each in topics if find_topics(f"What about {each.name}?", topics) != [each]] == []
