"""`goalgraph bundle`, and what a reviewer can do with the zip in an empty folder."""

import base64
import csv
import gc
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import warnings
from contextlib import chdir
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

import goalgraph
from goalgraph._util import zips
from goalgraph._util.process import process_restored
from goalgraph.runner.leaks import find_leaks
from goalgraph.runtime.replay import as_journalled, describe_error
from support.app import Served
from support.lab import REPO, Lab

STORED = "store/studies/trial/main/"
STUDY = """
import os
from pathlib import Path
from bundled_words import GREETING

if mark := os.environ.get("MARK_OF_A_RUN"):
    Path(mark).touch()

def play(session):
    hint = Path(__file__).with_name("hint.txt").read_text()
    prompt = f"{GREETING} {session.config.tone} {session.item['q']} {hint}"
    return {"answer": session.ask("actor", [{"role": "user", "content": prompt}]).text}

study = Study(
    subject=play,
    items=Items("questions.jsonl", id="q"),
    inputs=["notes"],
    arms={"a": {"tone": "A"}, "b": {"tone": "B"}},
    scorers={"right": Judge("Is it right?", of="answer")},
    hypotheses=[Difference("right", higher="a", lower="b")],
)
"""
SMALL = """
def play(s):
    return {"n": len(s.ask("actor", [{"role": "user", "content": "Hi"}]).text)}
study = Study(subject=play, arms={"a": {}})
"""


def succeed(lab, *words):
    result = lab.command(*words)
    assert result.status == 0, result.out + result.err
    return result


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A study with a pilot, a neighbouring module, inputs, a data set, a posted page and labels."""
    lab = Lab(tmp_path_factory.mktemp("author"))
    lab.study(STUDY)
    lab.write("studies/bundled_words.py", 'GREETING = "Hello"')
    os.utime(lab.write("studies/hint.txt", "a hint"), (0, 0))
    lab.write("studies/notes/one.py", "a note")
    lab.write("studies/notes/.env", "hidden")
    lab.write("studies/unrelated.py", "")
    lab.write("studies/questions.jsonl", "".join(json.dumps({"q": f"question {n}"}) + "\n" for n in range(12)))
    with chdir(lab.path), process_restored():
        lab.run("--pilot")
        succeed(lab, "register", "trial")
        lab.run()
        succeed(lab, "label", "trial", "--sessions", "24", "--file", "sheet.csv")
        with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = [row | {"label": ("yes", "no")[at % 2]} for at, row in enumerate(csv.DictReader(file))]
        with Path("sheet.csv").open("w", encoding="utf-8", newline="") as file:
            (writer := csv.DictWriter(file, rows[0])).writeheader()
            writer.writerows(rows)
        succeed(lab, "label", "trial", "--file", "sheet.csv")
        lab.listing = succeed(lab, "bundle", "trial", "--output", "out.zip")
        succeed(lab, "bundle", "trial", "--output", "again.zip")
    sys.modules.pop("bundled_words")
    return lab


@pytest.fixture
def reviewer(lab, made):
    shutil.rmtree(lab.path / "conf")
    shutil.copy(made.path / "out.zip", lab.path)
    return lab


def names_in(folder):
    return [each.name for each in folder.iterdir()]


def files_in(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(files, path="out.zip", *, mended=False):
    if mended:
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items() if name != "bundle.json"}
        files = files | {"bundle.json": json.dumps(json.loads(files["bundle.json"]) | {"files": hashes})}
    with ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def test_it_lists_what_it_holds_and_has_no_path_of_this_machine(made):
    files = files_in(made.path / "out.zip")
    assert [name for name in files if name.startswith("lab/")] == [
        "lab/conf/config.yaml",
        "lab/registrations/trial-main.md",
        *(f"lab/studies/{name}" for name in ("bundled_words.py", "hint.txt", "notes/one.py", "questions.jsonl")),
        "lab/studies/trial.py",
    ]
    assert {f"{STORED}{name}" for name in ("labels.jsonl", "seals.jsonl", "items.jsonl", "report.html")} < set(files)
    assert all(name in made.listing.out for name in files if not re.search("/(sessions|transcripts)/", name))
    assert f"{STORED}sessions/ (24 files)" in made.listing.out
    assert any(name.startswith(f"{STORED}paper/") and name.endswith(".pdf") for name in files)
    assert b"\nrfc3161-client==" in files["versions.txt"]
    assert not [name for name, data in files.items() for each in (made.path, REPO) if bytes(each) in data]
    assert made.listing.err == ""
    assert (made.path / "again.zip").read_bytes() == (made.path / "out.zip").read_bytes()


def test_its_code_runs_only_for_a_replay(reviewer, temporary, monkeypatch):
    monkeypatch.setenv("MARK_OF_A_RUN", str(mark := reviewer.path / "mark"))
    result = succeed(reviewer, "verify", "out.zip")
    assert "figures: each was recomputed" in result.out
    assert "reports: made anew" in result.out
    assert len(reviewer.export(study="out.zip")) == len(goalgraph.load("out.zip").sessions) == 24
    assert "can only be read" in reviewer.command("label", "out.zip", "--sessions", "24", "--file", "x.csv").err
    gc.collect()
    assert (names_in(Path()), names_in(temporary)) == (["out.zip"], [])
    result = succeed(reviewer, "verify", "out.zip", "--replay")
    assert result.out.startswith("--replay runs the code in this bundle")
    assert "24 sessions played again from the journal, and 24 scored again" in result.out
    assert mark.exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "place", "fault"),
    [
        (f"{STORED}sessions/b-r0-i3.jsonl", '"text":"', '"text":"!', r"line \d", "sessions/b-r0-i3.jsonl was edited"),
        (f"{STORED}labels.jsonl", '":1.0', '":0.0', "line 2", "labels.jsonl was edited"),
        (f"{STORED}items.jsonl", "question 4", "question 44", "line 5", "items.jsonl does not hold"),
        (f"{STORED}registration.json", '"alpha": 0.05', '"alpha": 0.5', r"plan\.alpha", "registration.json was edited"),
        (f"{STORED}results.json", '"alpha": 0.05', '"alpha": 0.5', "", "alpha was reported as 0.5"),
        ("lab/studies/questions.jsonl", "question 4", "question 44", "", "lab/studies/questions.jsonl is not what"),
        ("lab/studies/bundled_words.py", "Hello", "Bye", "", "lab/studies/bundled_words.py is not what"),
        ("lab/studies/hint.txt", "hint", "tip", "", "lab/studies/hint.txt is not what"),
        ("lab/studies/notes/one.py", "note", "word", "", "lab/studies/notes/one.py is not what"),
        ("lab/registrations/trial-main.md", "fingerprint\n`", "fingerprint\n`0", "", "has lost its fingerprint"),
    ],
)
def test_a_change_is_named_though_the_manifest_was_mended(reviewer, monkeypatch, name, old, new, place, fault):
    monkeypatch.setenv("MARK_OF_A_RUN", str(mark := reviewer.path / "mark"))
    files = files_in("out.zip")
    assert old.encode() in files[name]
    write(files | {name: files[name].replace(old.encode(), new.encode(), 1)}, mended=True)
    result = reviewer.command("verify", "out.zip", *["--replay"] * (name.startswith("lab/studies") or bool(place)))
    assert result.status == 1
    assert fault in result.out
    assert not place or re.search(f"{name} differs at {place}\n", result.out)
    assert not mark.exists()


def test_the_manifest_covers_every_file(reviewer):
    files = files_in("out.zip")
    del files["versions.txt"]
    write(files | {"lab/conf/config.yaml": b"", "lab/tasks/extra.py": b""})
    out = reviewer.command("verify", "out.zip").out
    assert "lab/conf/config.yaml was edited\n  versions.txt was removed\n  lab/tasks/extra.py was added" in out
    assert "was edited" in reviewer.command("export", "out.zip").err


def test_reports_are_made_anew_and_name_the_other_registrations(reviewer, made, temporary):
    files, planted = files_in("out.zip"), b"<script>planted</script>"
    transcript = f"{STORED}transcripts/a-r0-i0.txt"
    derived = json.loads(files[f"{STORED}derived.json"])
    derived["transcripts/a-r0-i0.txt"] = hashlib.sha256(planted + files[transcript]).hexdigest()
    derived["report.html"] = hashlib.sha256(planted).hexdigest()
    changes = {f"{STORED}report.html": planted, transcript: planted + files[transcript]}
    write(files | changes | {f"{STORED}derived.json": json.dumps(derived).encode()}, mended=True)
    faults = "".join(f"\n  {name} does not follow from the data" for name in changes)
    assert f"reports: FAILED{faults}" in reviewer.command("verify", "out.zip").out
    report = Path(succeed(reviewer, "report", "out.zip", "--json").json["report"])
    assert report.is_relative_to(temporary)
    for name in ("report.html", "report.md", "registration.md", "transcripts/a-r0-i0.txt"):
        assert (report.parent / name).read_bytes() == (made.folder() / name).read_bytes()
    assert "exploratory pilot on" in report.read_text()
    with Served(reviewer.path, "out.zip") as app, app.client() as client:
        assert "pilot-" not in client.get("/studies").text
        page = client.get("/studies/trial/main/transcripts/a-r0-i0.txt")
        assert (page.status_code, "question 0" in page.text, planted in page.content) == (200, True, False)
        app.process.terminate()
        app.process.wait()
    gc.collect()
    assert (names_in(Path()), list(temporary.glob("goalgraph-bundle-*"))) == (["out.zip"], [])


def member(name, **fields):
    info = ZipInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        *(({name: b""}, "not a plain name") for name in ("lab/../../escaped", "lab\\..\\x", "C:x", "lab//x", "lab/\n")),
        ({member("lab/link", external_attr=(stat.S_IFLNK | 0o777) << 16): b"conf"}, "is a link"),
        ({member("versions.txt"): b""}, "are one name"),
        ({"lab/CONF/config.yaml": b""}, "are one name"),
        ({"lab/conf": b""}, "both a file and a folder"),
        ({member("lab/zeros", compress_type=ZIP_DEFLATED): 2**25}, "over 200 times its size"),
        ({member("lab/packed", compress_type=ZIP_BZIP2): b""}, "otherwise than by deflate"),
        ({"store/chats/1/chat.json": b"{}"}, "has no place in a bundle"),
    ],
)
def test_a_malformed_zip_is_refused(lab, temporary, extra, said):
    manifest = {"format": 1, "version": "", "study": "s", "name": "n", "fingerprint": "", "by_bytes": [], "files": {}}
    files = {"bundle.json": json.dumps(manifest | {"study_file": None, "data_set": None})}
    files |= {"versions.txt": b"", "lab/conf/config.yaml": b""}
    with warnings.catch_warnings(action="ignore"):  # of the name that is there twice
        write(files | {name: bytes(data) for name, data in extra.items()})
    result = lab.command("verify", "out.zip")
    assert (result.status, said in result.err) == (2, True), result.err
    assert not names_in(temporary)


def test_what_is_no_bundle_or_reaches_outside_one_is_refused(reviewer, temporary, monkeypatch):
    def refusal():
        result = reviewer.command("verify", "out.zip")
        assert result.status == 2, result.out
        return result.err

    whole, files = Path("out.zip").read_bytes(), files_in("out.zip")
    for name, limit, said in (
        ("MAX_FILES", 10, "files, and the most is 10"),
        ("MAX_BYTES", 1000, "the most is 1,000"),
        ("MAX_FILE_BYTES", 1000, "the most for a file is 1,000"),
        ("_MAX_INDEX_BYTES", 1000, "its index has"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(zips, name, limit)
            assert said in refusal()
    for data in (b"", whole[:-40], whole[:200] + bytes(50) + whole[250:]):
        Path("out.zip").write_bytes(data)
        assert "out.zip is refused" in refusal()
    plan = json.loads(files[f"{STORED}registration.json"])
    plan["plan"]["replicates"] = 10**12
    plan["fingerprint"] = goalgraph.plan.plan.Plan(**plan["plan"]).fingerprint
    for change, said in (
        ({str(reviewer.path / "escaped"): b""}, "not a plain name"),
        ({"bundle.json": b"[]"}, "is no bundle"),
        ({"bundle.json": files["bundle.json"].replace(b'"studies/trial.py"', b'"../../x.py"')}, "its manifest names"),
        ({f"{STORED}derived.json": b'{"../../x": ""}'}, "which is outside it"),
        ({f"{STORED}registration.json": b"[" * 100_000}, "are malformed"),
        ({f"{STORED}registration.json": json.dumps(plan)}, "more than 1,000,000 sessions"),
    ):
        write(files | change)
        assert said in refusal()
    assert (names_in(Path()), names_in(temporary)) == (["out.zip"], [])


def test_a_key_and_a_path_are_refused(lab, monkeypatch):
    shaped, named = "sk-proj-" + "a1B2" * 8, "correct-horse-battery"
    monkeypatch.setenv("MY_LOGIN", named)
    lab.study(SMALL.replace('"Hi"', f'"Hi\\n{named}"') + f"# {shaped}\n# {lab.path}/x\n# task-{'a1' * 16}")
    lab.run("actor.api_key_env=MY_LOGIN")
    result = lab.command("bundle", "trial", "--output", "out.zip")
    assert (result.status, list(lab.path.glob("*.zip"))) == (2, [])
    assert "lab/studies/trial.py, line 10: text in the form of a key" in result.err
    assert f"{STORED}sessions/a-r0.jsonl, line 2: the value of MY_LOGIN" in result.err
    assert shaped not in result.err
    assert named not in result.err
    codes = set(re.findall(r"code (\w{6})", result.err))
    assert len(codes) == 2
    command = ("bundle", "trial", "--output", "out.zip", *(f"--not-a-key={each}" for each in codes))
    result = lab.command(*command)
    assert (result.status, list(lab.path.glob("*.zip"))) == (2, [])
    assert f"lab/studies/trial.py, line 11: {lab.path}" in result.err
    succeed(lab, *command, "--keep-paths")


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("before", [0, 1, 2, 50])
def test_a_key_is_found_in_base64(encode, before):
    def found(secret):
        text = b"one\n" + encode(b"a\nb\n" * 40) + b"\n\nBasic " + encode(b":" * before + secret + b" and more")
        return [(each.line, text.count(b"\n", 0, text.index(b"Basic")) + 1) for each in find_leaks({"a": text}, [], [])]

    ((line, expected),) = found(b"sk-proj-" + b"a1B2" * 8)
    assert (line, found(b"nothing of note" * 3)) == (expected, [])


def test_levels_and_a_steps_errors_name_no_folder_of_this_machine(lab):
    for name in ("one", "two"):
        shutil.copy(REPO / "studies/donors/scripted_constraints.graphml", lab.write(f"{name}/donor.graphml", ""))
    lab.study("""
        from pathlib import Path
        donors = [str(Path(name, "donor.graphml").resolve()) for name in ("one", "two")]
        study = Study(base={"max_turns": 1, "aim_system": False}, factors={"donor_graph": donors})
    """)
    lab.run(expect=3)  # the arms send the same requests
    assert [row["arm"] for row in lab.export()] == ["one/donor.graphml", "two/donor.graphml"]
    succeed(lab, "bundle", "trial", "--output", "out.zip")
    lab.study("""
        import subprocess, sys
        def play(session):
            argv = [sys.executable, "-S", "-c", "print('out'); raise SystemExit(3)", __file__]
            try:
                session.step("run", lambda: subprocess.run(argv, check=True, capture_output=True))
            except subprocess.CalledProcessError as error:
                session.ask("actor", [{"role": "user", "content": f"{error.returncode}: {error}"}])
            return {}
        study = Study(subject=play, arms={"a": {}})
    """)
    lab.run("--name", "steps")
    succeed(lab, "bundle", "trial", "--name", "steps", "--output", "steps.zip")
    assert "'./studies/trial.py'" in (lab.folder(name="steps") / "sessions/a-r0.jsonl").read_text()
    assert "1 session played again" in succeed(lab, "verify", "steps.zip", "--replay").out


def test_an_error_that_lost_a_path_keeps_what_json_cannot_hold(lab):
    error = subprocess.CalledProcessError(3, [str(lab.path / "tool")], stderr=b"\xff")
    seen = as_journalled(error, describe_error(error))
    assert (seen.cmd, seen.stderr, isinstance(seen, type(error))) == (["./tool"], b"\xff", True)


def test_a_changed_study_is_refused_and_a_broken_seal_is_told(lab):
    lab.study(SMALL)
    lab.run()
    lab.study(SMALL.replace("Hi", "Bye"))
    assert "has changed since:\n  the file trial.py" in lab.command("bundle", "trial", "--output", "out.zip").err
    lab.study(SMALL)
    journal = lab.folder() / "sessions/a-r0.jsonl"
    journal.write_text(journal.read_text().replace('"text":"', '"text":"!'))
    result = lab.command("bundle", "trial", "--output", "out.zip")
    assert (result.status, "will fail:\nhashes: FAILED\n  sessions/a-r0.jsonl was edited" in result.out) == (1, True)


def test_a_file_that_packs_like_a_bomb_still_opens(tmp_path):
    zips.write_zip(tmp_path / "out.zip", {"zeros": bytes(2**24 + 1)})
    assert zips.unpack(tmp_path / "out.zip", tmp_path) == ["zeros"]


def test_files_from_outside_the_lab_come_along_without_their_paths(lab, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    donor = shutil.copy(REPO / "studies/donors/scripted_constraints.graphml", outside)
    lab.study('study = Study(base={"max_turns": 1, "aim_system": False}, arms={"a": {}})')
    lab.run(f"donor_graph={donor}")
    succeed(lab, "verify", "trial", f"donor_graph={donor}")
    assert lab.command("verify", "trial", f"donor_graph={REPO}/{Path(donor).name}").status == 2
    assert succeed(lab, "bundle", "trial", "--output", "out.zip").err == ""
    files = files_in("out.zip")
    assert not [name for name, data in files.items() if bytes(outside) in data]
    shutil.rmtree(outside)
    assert "1 session played again" in succeed(lab, "verify", "out.zip", "--replay").out
    (name,) = (name for name in files if name.endswith("constraints.graphml"))
    write(files | {name: files[name] + b" "}, mended=True)
    assert f"{name} is not what was registered" in lab.command("verify", "out.zip").out


def test_a_study_with_no_file_is_bundled_with_its_inputs(lab):
    lab.write("notes.txt", "notes")
    base = {"max_turns": 1, "aim_system": False}
    goalgraph.run(goalgraph.Study(plan="Why?", base=base, arms={"a": {}}, inputs=["notes.txt"]))
    out = succeed(lab, "bundle", "study", "--output", "out.zip").out
    assert "lab/notes.txt" in out
    assert "Left out: the notebook or script" in out


def test_crashes_and_commands_are_journalled_without_this_machines_folders(lab):
    lab.study("""
        import sys
        def play(session):
            session.run([sys.executable, "-S", "-c", "import sys; print(sys.argv[1])", __file__], roles=())
            open(__file__ + ".missing")
        study = Study(subject=play, arms={"a": {}})
    """)
    lab.run(expect=1)
    assert succeed(lab, "bundle", "trial", "--output", "out.zip").err == ""
    assert lab.journal("a-r0", "command")[0]["stdout"] == "./studies/trial.py\n"
    assert "'./studies/trial.py.missing'" in lab.journal("a-r0", "crash")[0]["error"]


def test_a_further_try_of_the_first_release_stays_exploratory(lab, server):
    lab.study("""
        def play(session):
            return {"n": len(session.ask("actor", [{"role": "user", "content": session.config.prompt}]).text)}
        arms = {"a": {"prompt": "A"}, "b": {"prompt": "B"}}
        study = Study(subject=play, arms=arms, replicates=2, hypotheses=[MannWhitney("n", higher="a", lower="b")])
    """)
    model = ("actor.model=openai/small", f"actor.api_base={server.url}")
    lab.run(*model, "--name", "first")
    succeed(lab, "register", "trial", *model, "--name", "second")
    path = lab.folder(name="second") / "registration.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"prior": None}) + "\n")
    path.with_name("seals.jsonl").unlink()
    lab.run(*model, "--name", "second")
    succeed(lab, "bundle", "trial", "--output", "out.zip")
    assert "so it is a further try" in succeed(lab, "verify", "out.zip").out
