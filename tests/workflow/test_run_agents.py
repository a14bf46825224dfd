"""What an agent is shown, what it may write and run, and which model plays it."""

import os
import signal
import threading
import time

import pytest

from support.crew import DONE, Crew, agent, cap, check, critic, document, edge, reviewed, writes
from support.lab import wait_until
from support.server import completion

SECRETS = ("SECRET-BRIEF", "SECRET-INPUT", "SECRET-THOUGHT", "SECRET-REPORT", "SECRET-SCRATCH")


@pytest.fixture
def crew(lab, server, monkeypatch):
    return Crew(lab, server, monkeypatch)


@pytest.mark.parametrize("isolation", ["fresh", "shared"])
def test_a_critic_on_a_fresh_edge_never_sees_the_builders_context(crew, isolation):
    """The server holds every byte that the critic's model was sent. The shared edge shows that a leak would be seen."""
    evidence = ["work.py", "how the builder went about it"]
    flow = reviewed(cap(3), to_critic={"isolation": isolation, "evidence": evidence}, back={"isolation": "shared"})
    flow["nodes"][0] |= {"brief": "Brief of <builder>. SECRET-BRIEF", "inputs": ["plan.txt"], "allow": ["edit-files"]}
    flow["nodes"][1] |= {"allow": ["read-files"]}
    files = '[{"path": "work.py", "content": "THE-WORK"}, {"path": "scratch.txt", "content": "SECRET-SCRATCH"}]'
    reply = f'<think>SECRET-THOUGHT</think>{{"files": {files}, "report": "SECRET-REPORT"}}'
    crew.run(flow, files={"plan.txt": "SECRET-INPUT"}, builder=[reply], critic=["fail"])
    assert len(crew.prompts["critic"]) == 3 and all("THE-WORK" in prompt for prompt in crew.prompts["critic"])
    leaked = {secret for secret in SECRETS for prompt in crew.prompts["critic"] if secret in prompt}
    assert leaked == (set() if isolation == "fresh" else set(SECRETS) - {"SECRET-THOUGHT"})
    assert isolation == "shared" or len(set(crew.prompts["critic"])) == 1


@pytest.mark.parametrize(("isolation", "remembers"), [("fresh", False), ("shared", True)])
def test_a_worker_keeps_its_context_only_on_a_shared_edge(crew, isolation, remembers):
    crew.run(reviewed(cap(2), back={"isolation": isolation}), critic=["fail"])
    again = crew.prompts["builder"][1]
    assert ("Said by builder." in again, "Found by critic." in again) == (remembers, remembers)


@pytest.mark.parametrize(
    ("item", "shown"),
    [
        ("src/", {"NEW-CODE"}),
        ("*.md, as written", {"THE-NOTES"}),
        ("diff of src/", {"NEW-CODE", "OLD-CODE"}),
        ("the change", {"NEW-CODE", "OLD-CODE", "THE-NOTES"}),
        ("the repository as the change leaves it, read-only", {"NEW-CODE", "THE-NOTES", "THE-REST"}),
        ("the failing test output", {"THE-OUTPUT"}),
        ("a summary", {"THE-REPORT", "NEW-CODE", "THE-NOTES"}),
        ("whatever helps", set()),
    ],
)
def test_evidence_is_found_by_its_words_and_nothing_else_is_shown(crew, item, shown):
    builder = agent("builder", allow=["edit-files"], outputs=["the summary of the work"])
    nodes = [builder, check("tests", "echo THE-OUTPUT", "tests"), critic(allow=["read-files"])]
    flow = document(nodes, [edge("builder", "tests"), edge("tests", "critic", evidence=[item])])
    reply = writes({"src/a.py": "NEW-CODE", "N.md": "THE-NOTES"}, report="THE-REPORT")
    files = {"src/a.py": "OLD-CODE", "rest.txt": "THE-REST", ".hidden": "THE-HIDDEN"}
    crew.run(flow, "--allow-commands", files=files, builder=[reply])
    marks = {"NEW-CODE", "OLD-CODE", "THE-NOTES", "THE-REST", "THE-OUTPUT", "THE-REPORT", "THE-HIDDEN"}
    assert {mark for mark in marks if mark in crew.prompts["critic"][0]} == shown


def test_a_critic_is_given_its_bar_and_its_review_reaches_the_builder(crew):
    flow = reviewed(cap(2), to_critic={"evidence": ["the diff"]}, back={"evidence": ["REVIEW.md"]})
    flow["nodes"][1] |= {"outputs": ["REVIEW.md with findings", "verdict: pass | fail"], "allow": ["write-outputs"]}
    flow["nodes"].append(agent("setter"))
    flow["edges"].append(edge("setter", "builder"))
    inspects = [{"kind": "checklist", "ref": "LIST.md"}, {"kind": "answer-key", "ref": "the key"}]
    flow["loops"][0]["bar"] = {"name": "Bar", "inspects": inspects, "acceptance": "ALL-MET", "answerKeyFrom": "setter"}
    crew.run(flow, files={"LIST.md": "THE-LIST"}, critic=["fail"])
    assert all(mark in crew.prompts["critic"][0] for mark in ("ALL-MET", "THE-LIST", "Said by setter."))
    assert "Found by critic." in crew.prompts["builder"][1] and "Found by critic." not in crew.prompts["critic"][1]
    assert (crew.work / "REVIEW.md").read_text() == "Found by critic."


def test_an_agent_reads_and_writes_only_in_its_folder_and_only_what_is_not_anothers(crew, lab):
    outside = lab.write("outside/private.txt", "PRIVATE").parent
    lab.write("project/src/a.py", "old")
    (lab.path / "project/door").symlink_to(outside)
    (lab.path / "project/link.txt").symlink_to(outside / "private.txt")
    closed = ["../up.txt", "src/../../up.txt", str(outside / "new.txt"), "door/new.txt", "link.txt", "..\\up.txt"]
    closed += [".git/config", "src", "src/a.py/b", "SRC/A.py", "tests/t.py", "Tests/t.py", "a\0b", "", "x" * 300]
    builder = agent(
        "builder", allow=["read-files", "edit-files"], inputs=["link.txt", "door/", "../../../../../outside/"]
    )
    flow = document([builder, agent("tester", "tester", owns=["tests"])], [edge("builder", "tester")])
    first = writes(dict.fromkeys([*closed, "./src/a.py", "new/b.py"], "new"), read=["link.txt", "door/private.txt"])
    crew.run(flow, "evidence_chars=100", files={"big.txt": "x" * 200}, builder=[first, writes({})])
    assert len(crew.notes("node:builder")[0]["gaps"]) == len(closed)
    written = [path for path in lab.path.rglob("*") if path.is_file() and path.read_text() == "new"]
    assert sorted(written) == [crew.work / "new/b.py", crew.work / "src/a.py"]
    assert len(crew.prompts["builder"]) == 2 and "PRIVATE" not in str(crew.server.requests)


@pytest.mark.parametrize(
    ("fields", "reply", "left"),
    [
        ({"allow": ["write-outputs"], "outputs": ["docs/ pages"]}, writes({"docs/a.md": "a", "b.md": "b"}), ["docs"]),
        ({"allow": ["edit-files"], "deny": ["edit-files"], "outputs": ["a.py"]}, "x = 1", []),
        ({"allow": ["write-outputs"], "outputs": ["a.py"]}, completion("```python\nx = (", "length"), []),
        ({"allow": ["write-outputs"], "outputs": ["a.py"]}, completion("x = (", "pause_turn"), []),
        ({"allow": ["write-outputs"], "outputs": ["a.md"]}, completion({"content": "Well", "refusal": "No."}), []),
    ],
)
def test_capabilities_limit_what_is_written_and_half_a_program_is_not(crew, fields, reply, left):
    crew.run(document([agent("builder", **fields)], []), builder=[reply])
    assert [path.name for path in crew.work.iterdir()] == left


def test_a_lone_output_is_taken_from_its_code_block(crew):
    flow = document([agent("builder", allow=["write-outputs"], outputs=["a.py"])], [])
    crew.run(flow, builder=["Here it is:\n```python\nx = 1\n```\nAnd to use it:\n```\nimport a\n```"])
    assert (crew.work / "a.py").read_text() == "x = 1\n"


def test_an_agent_may_ask_for_a_file_and_for_the_documents_tests_but_for_no_other_command(crew):
    builder = agent("builder", allow=["edit-files", "run-tests"])
    nodes = [builder, check("tests", "cat a.txt", "tests"), check("deploy", "touch deployed")]
    flow = document(nodes, [edge("builder", "tests", "pass"), edge("builder", "deploy", "pass")])
    first = writes({"a.txt": "$(touch injected)"}, read=["big.txt"], run=["tests"], verdict="pass")
    replies = [first, writes({}, run=["deploy"], verdict="pass")]
    crew.run(flow, "--allow-commands", "evidence_chars=100", files={"big.txt": "BIG " * 50}, builder=replies)
    before, after = crew.prompts["builder"]
    assert "BIG" not in before and "BIG" in after and "$(touch injected)\nExit status 0." in after
    assert sorted(path.name for path in crew.work.iterdir()) == ["a.txt", "big.txt"]


def test_a_command_gets_no_key_and_no_key_reaches_a_model_or_the_journal(crew, monkeypatch):
    monkeypatch.setenv("CANARY_API_KEY", "sk-canary-123456")
    monkeypatch.setenv("DATABASE_URL", "postgres-canary")
    nodes = [check("tests", "env; cat leak.txt", "tests"), agent("reader", inputs=["the repository", "test output"])]
    files = {"leak.txt": "sk-canary-123456", ".env": "OTHER=env-canary"}
    crew.run(document(nodes, [edge("tests", "reader")]), "--allow-commands", files=files)
    assert "PATH=" in crew.prompts["reader"][0] and not (crew.work / ".env").exists()
    assert "canary" not in (crew.folder / "journal.jsonl").read_text()


def has_ended(pid_file):
    try:
        os.kill(int(pid_file.read_text()), 0)
        return ") Z " in open(f"/proc/{int(pid_file.read_text())}/stat").read()  # noqa: PTH123
    except (ProcessLookupError, FileNotFoundError):
        return True


def test_a_time_limit_ends_the_whole_process_group_and_output_is_bounded(crew):
    flow = document([check("slow", "sleep 300 & echo $! > pid; yes")], [])
    assert crew.run(flow, "--allow-commands", "command_seconds=0.5")["status"] == "halted"
    assert crew.notes("node:slow")[0]["text"] == "Stopped at its time limit."
    assert (crew.folder / "journal.jsonl").stat().st_size < 50_000
    wait_until(lambda: has_ended(crew.work / "pid"), seconds=10)


def test_a_kill_ends_the_running_command_and_a_resume_starts_it_on_the_journals_files(crew, lab):
    marker = lab.path / "second"
    command = f"echo half >> log.txt; test -f {marker} || {{ echo $$ > {lab.path}/pid; sleep 300; }}"
    crew.save(document([check("slow", command), DONE], [edge("slow", "done", "pass")]))
    lab.write("project/log.txt", "start\n")
    process = lab.spawn(*crew.words, "--allow-commands", "--from", "project")
    wait_until(lambda: (lab.path / "pid").exists() and (lab.path / "pid").read_text())
    assert "running already" in crew.again("--allow-commands").err
    process.kill()
    process.communicate()
    wait_until(lambda: has_ended(lab.path / "pid"), seconds=10)
    marker.touch()
    assert crew.again("--allow-commands").json["status"] == "success"
    assert (crew.work / "log.txt").read_text() == (crew.folder / "set-aside/1/log.txt").read_text() == "start\nhalf\n"


def test_ctrl_c_ends_parallel_commands_and_is_not_journalled_as_their_result(crew):
    crew.save(document([check(name, "echo $$ >> pid; sleep 300") for name in "ab"], []))

    def interrupt():
        wait_until(lambda: (crew.work / "pid").exists() and (crew.work / "pid").read_text())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Thread(target=interrupt).start()
    result = crew.again("--allow-commands")
    signal.signal(signal.SIGINT, before)
    wait_until(lambda: has_ended(crew.work / "pid"), seconds=10)
    assert "Interrupted" in result.err and '"name":"command"' not in (crew.folder / "journal.jsonl").read_text()


def test_the_time_between_a_kill_and_a_resume_is_not_charged_to_a_budget(crew, monkeypatch):
    flow = reviewed({"kind": "budget", "measure": "minutes", "limit": 30})
    crew.run(flow)
    journal = crew.folder / "journal.jsonl"
    journal.write_text(journal.read_text().partition('{"kind":"call"')[0])
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 86_400)
    assert crew.again().json["status"] == "success"


def test_tiers_and_pins_pick_the_model_block(crew, lab, server):
    blocks = "".join(f"{name}:\n  model: openai/{name}\n  api_base: {server.url}\n" for name in ("fast", "special"))
    lab.write("conf/model/mine.yaml", f"{blocks}pins:\n  big-4.1: special\n")
    models = [{"tier": "fast"}, {"tier": "strong"}, {"tier": "fast", "pin": {"codex": "big-4.1"}}]
    models.append({"tier": "fast", "pin": {"codex": "unmapped"}})
    nodes = [agent(name, model=model) for name, model in zip("abcd", models, strict=True)]
    crew.run(document(nodes, [edge("a", "b"), edge("b", "c"), edge("c", "d")]), "model=mine")
    assert [body["model"] for body in server.requests] == ["fast", "x", "special", "fast"]


def test_parallel_commands_each_see_the_files_as_they_were_and_all_they_write_is_kept(crew):
    nodes = [check(name, f"test ! -f {other}.txt && echo {name} > {name}.txt") for name, other in ("ab", "ba")]
    flow = document([*nodes, check("after", "cat a.txt b.txt")], [edge(x, "after", "pass") for x in "ab"])
    assert crew.run(flow, "--allow-commands")["status"] == "success"
    assert crew.order == "a b after" and not (crew.folder / "set-aside").exists()
