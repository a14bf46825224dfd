"""Images and files reach the model inline, and the store once."""

import hashlib
import json
import shutil
from base64 import b64encode
from pathlib import Path

import pytest

from goalgraph import file_part, image_part
from goalgraph.runtime.message_parts import MAX_BYTES
from support.server import completion

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 400
PDF = b"%PDF-1.4\n" + b"page\n" * 9000
WAV = b"RIFF\0\0\0\0WAVEfmt "
PICTURE, PAPER = hashlib.sha256(PNG).hexdigest() + ".png", hashlib.sha256(PDF).hexdigest() + ".pdf"
LOOKS = """
def play(session):
    text = {"type": "text", "text": session.config.prompt}
    messages = [{"role": "user", "content": [text, image_part("cat.png"), file_part("paper.pdf")]}]
    for turn in range(2):
        reply = session.ask("actor", messages)
        messages += [reply.message, {"role": "user", "content": [image_part("cat.png", detail="low")]}]
    return {"length": len(reply.text)}

study = Study(subject=play, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}, replicates=2)
"""


@pytest.fixture
def looking(lab):
    lab.study(LOOKS)
    Path("cat.png").write_bytes(PNG)
    Path("paper.pdf").write_bytes(PDF)
    return lab


def test_processes_store_each_file_once_and_verify_names_one_that_is_altered_or_gone(looking, server):
    looking.run(*server.overrides, "runner.backend=processes", "runner.concurrency=2")
    assert [each["messages"][0]["content"][1:] for each in server.requests] == [
        [image_part(PNG), file_part(PDF, filename="paper.pdf")]
    ] * 8
    files = looking.folder() / "files"
    assert {path.name: path.read_bytes() for path in files.iterdir()} == {PICTURE: PNG, PAPER: PDF}
    assert max(path.stat().st_size for path in looking.folder().glob("sessions/*")) < 4000
    transcript = (looking.folder() / "transcripts" / "a-r0.txt").read_text()
    assert f"    A\n    [image/png, 102,408 bytes, files/{PICTURE}]\n" in transcript
    assert f"[paper.pdf, application/pdf, 45,009 bytes, files/{PAPER}]" in transcript
    assert looking.command("verify", "trial").status == 0

    (files / PICTURE).write_bytes(PNG[:-1] + b"?")
    (files / PAPER).unlink()
    result = looking.command("verify", "trial")
    assert result.status != 0
    assert f"files/{PICTURE} was edited" in result.out
    assert f"files/{PAPER} was removed" in result.out
    assert "4 sessions played again" in result.out


def test_another_image_is_another_prompt(looking, monkeypatch):
    looking.study("import os\n" + LOOKS.replace('part("cat.png")', 'part(b"GIF89a" + os.environb[b"PIXELS"])'))
    monkeypatch.setenv("PIXELS", "black")
    looking.run()
    monkeypatch.setenv("PIXELS", "white")
    assert "now has other messages" in looking.command("verify", "trial").out


def test_nothing_is_paid_for_while_a_file_cannot_be_stored(looking, server):
    looking.command("register", "trial", *server.overrides)
    (looking.folder() / "files").write_text("in the way")
    result = looking.command("run", "trial", *server.overrides)
    assert ("Cannot write to" in result.err + result.out, server.requests) == (True, [])
    (looking.folder() / "files").unlink()
    looking.run(*server.overrides)


def test_a_released_journal_with_its_image_inline_resumes_and_verifies(lab, server):
    shutil.copytree(Path(__file__).parents[1] / "samples" / "inline_image_2", lab.path, dirs_exist_ok=True)
    journal = lab.folder() / "sessions" / "a-r0.jsonl"
    before = journal.read_bytes()
    assert (b"data:image/gif" in before, len(lab.journal("a-r0", "call"))) == (True, 1)
    lab.run()
    assert (journal.read_bytes().startswith(before), len(lab.journal("a-r0", "call"))) == (True, 2)
    assert "[image/gif, 9 bytes, in the journal]" in lab.command("export", "trial", "--transcript", "a-r0").out
    assert lab.command("verify", "trial").status == 0


def test_parts_that_are_written_out_are_stored_too_and_an_address_is_left_alone(lab, server):
    parts = [
        {"type": "input_audio", "input_audio": {"data": b64encode(WAV).decode(), "format": "wav"}},
        {"type": "image_url", "image_url": "data:image/svg+xml,%3Csvg/%3E"},
        {"type": "image_url", "image_url": {"url": f"{server.url}/cat.png"}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,???"}},
        {"type": "file", "file": {"file_id": "file-1"}},
    ]
    lab.study(
        f"def play(session):\n    session.ask('actor', [{{'role': 'user', 'content': {parts}}}])\n"
        "study = Study(subject=play, arms={'a': {}})"
    )
    lab.run()
    assert {path.suffix: path.read_bytes() for path in lab.folder().glob("files/*")} == {".wav": WAV, "": b"<svg/>"}
    assert lab.journal("a-r0", "call")[0]["asked"]["messages"][0]["content"][2:] == parts[2:]
    transcript = lab.command("export", "trial", "--transcript", "a-r0").out
    assert f"[image_url, not stored: {server.url}/cat.png]" in transcript
    assert "file-1" in transcript


def test_a_transcript_has_parameters_refusals_hosts_tool_calls_and_tokens(lab, server):
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    messages = [
        {"role": "user", "content": "Add."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "1"},
    ]
    lab.study(
        f"def play(session):\n    session.ask('actor', {messages}, max_tokens=50)\n"
        "study = Study(subject=play, arms={'a': {}})"
    )
    server.respond = lambda body: completion("No.", usage=(1100, 7))
    lab.run(*server.overrides)
    path = lab.folder() / "sessions" / "a-r0.jsonl"
    more = json.dumps({"refusal": "I will not.", "host": "Nebius", "cached_tokens": 1024, "reasoning_tokens": 5})
    path.write_text(path.read_text().replace('"reply":{', f'"reply":{more[:-1]},'))
    transcript = lab.command("export", "trial", "--transcript", "a-r0").out
    for heading, text in {
        "parameters": "max_tokens=50",
        "host": "Nebius",
        "tokens": "1,100 in (1,024 cached), 7 out (5 reasoning)",
        "assistant": 'add({"a": 1})',
        "refusal": "I will not.",
    }.items():
        assert f"\n{heading}:\n    {text}\n" in transcript


def test_a_file_has_the_type_of_its_bytes_or_of_its_name():
    assert file_part(WAV) == {"type": "input_audio", "input_audio": {"data": b64encode(WAV).decode(), "format": "wav"}}
    assert file_part(b"a,b", filename="t.csv")["file"] == {
        "filename": "t.csv",
        "file_data": "data:text/csv;base64,YSxi",
    }
    assert file_part(b"a,b", media_type="text/x-c")["file"]["file_data"] == "data:text/x-c;base64,YSxi"
    assert file_part(PDF.ljust(MAX_BYTES))["file"]["filename"] == "file.pdf"


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: image_part(PDF), ValueError, "no PNG, JPEG, GIF or WebP"),
        (lambda: image_part(PNG.ljust(MAX_BYTES + 1)), ValueError, "limit of 20 MB"),
        (lambda: image_part("data:image/png;base64,AAAA"), ValueError, "not a URL"),
        (lambda: image_part([1]), TypeError, "not a list"),
        (lambda: image_part("no-such.png"), FileNotFoundError, "no-such.png"),
        (lambda: file_part(b""), ValueError, "is empty"),
        (lambda: file_part(b"?"), ValueError, "media_type="),
    ],
)
def test_what_cannot_be_sent_is_refused(make, error, words):
    with pytest.raises(error, match=words):
        make()
