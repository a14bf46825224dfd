"""`session.run`: what a program is given, when it is ended, and what is kept of it."""

import os
import signal
import tempfile
import time
from pathlib import Path

import pytest

from goalgraph.runtime import commands
from support.lab import wait_until
from support.server import Raw

CANARY = "canary-0123456789-key"
# One process in its group, one that leaves it, and one that leaves its parent too. Each notes its id.
SPREADS = """
note='echo $$ >> %s; exec sleep 60'
sh -c "$note" & setsid sh -c "$note" & (setsid sh -c "$note" &)
until [ "$(cat %s | wc -l)" = 3 ]; do sleep 0.02; done 2>/dev/null
"""


def study_of(lab, body, arms="{'a': {}}"):
    lines = "\n".join(f"    {line}" for line in body.strip().splitlines())
    lab.study(f"import os\ndef play(session):\n{lines}\nstudy = Study(subject=play, arms={arms})")


def spreading(lab, then):
    return SPREADS % (lab.path / ".ids", lab.path / ".ids") + then


def noted(lab):
    return (lab.path / ".ids").read_text().split() if (lab.path / ".ids").exists() else []


def have_all_ended(lab):
    return len(noted(lab)) == 3 and not any(Path("/proc", each).exists() for each in noted(lab))


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / ".tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_output_and_changed_files_are_kept_and_the_subject_gets_all(lab, temporary):
    secret = lab.write(".outside/secret.txt", "not to be kept")
    script = f"""echo new > old; rm gone; mkdir d; printf '\\0' > d/binary; seq 99999 > large; chmod 500 d
        ln -s {secret} link; ln -s {secret.parent} linked; mkfifo pipe; seq 99999; echo oops >&2; exit 3"""
    study_of(
        lab,
        f"""
for name in ("old", "gone", "same"): (session.folder / name).write_text("old\\n")
ran = session.run(["sh", "-c", {script!r}], roles=())
return {{"lines": len(ran.stdout.split()), "said": ran.stderr, "code": ran.returncode, "late": ran.timed_out}}""",
    )
    lab.run()
    [row], [entry] = lab.export(), lab.journal("a-r0", "command")
    assert (row["lines"], row["said"], row["code"], row["late"].lower()) == ("99999", "oops\n", "3", "false")
    assert entry["stdout"].endswith("99999\n") and len(entry["stdout"]) < 70_000 and entry["stdout_left_out"]
    assert {each["name"]: (each["change"], each.get("content")) for each in entry["files"]} == {
        "old": ("changed", {"text": "new\n"}),
        "gone": ("removed", None),
        "d/binary": ("added", {"base64": "AA=="}),
        **dict.fromkeys(["large", "link", "linked", "pipe"], ("added", None)),
    }
    assert not list(temporary.iterdir()) and secret.exists()


def test_a_program_gets_no_key_and_no_login_and_a_key_it_finds_is_not_kept(lab, monkeypatch):
    for name in ("OPENAI_API_KEY", "ODDLY_NAMED"):
        monkeypatch.setenv(name, CANARY)
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("HTTP_PROXY", "http://me:password@127.0.0.1:9")
    found = lab.write(".found", CANARY)
    given = "env={'LEVEL': '3', 'no_proxy': 'intranet', 'MISTRAL_API_KEY': 'not-needed'}, roles=()"
    study_of(
        lab,
        f"""
seen = dict(line.split("=", 1) for line in session.run(["env"], {given}).stdout.splitlines())
return {{**seen, "found": session.run(["sh", "-c", "tee copy < {found}"], roles=()).stdout}}""",
    )
    lab.run()
    [row] = lab.export()
    assert not {"OPENAI_API_KEY", "ODDLY_NAMED", "HTTP_PROXY"} & row.keys() and row["HOME"] != str(Path.home())
    assert (row["LEVEL"], row["HTTPS_PROXY"], row["found"]) == ("3", "http://127.0.0.1:9", "[redacted]")
    assert {"intranet", "127.0.0.1"} <= set(row["NO_PROXY"].split(","))
    assert not [path for path in lab.folder().rglob("*") if path.is_file() and CANARY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("['true'], env={'MINE': 'Bearer ' + os.environ['ANTHROPIC_API_KEY']}", "env['MINE'] holds a provider's key"),
        ("['true', os.environ['ANTHROPIC_API_KEY']]", "argv holds a provider's key"),
        ("['no-such-agent']", "the program 'no-such-agent' cannot be started"),
        ("'pytest -q'", "run takes a list of words"),
    ],
)
def test_a_mistake_is_never_scored(lab, monkeypatch, arguments, said):
    monkeypatch.setenv("ANTHROPIC_API_KEY", CANARY)
    study_of(lab, f"try: session.run({arguments}, roles=())\nexcept Exception: return {{'solved': False}}")
    error = lab.run(expect=1).err
    assert said in error and CANARY not in error


def test_a_file_that_the_agent_did_not_make_can_be_scored(lab):
    study_of(lab, "try: session.run(['./solution'], roles=())\nexcept FileNotFoundError: return {'solved': 0}")
    lab.run()
    assert lab.export()[0]["solved"] == "0"


@pytest.mark.parametrize(
    ("then", "timeout", "limits", "late"),
    [("true", None, [], "false"), ("sleep 60", 1.5, [], "true"), ("sleep 60", None, ["limits.seconds=1.5"], "true")],
)
def test_the_whole_tree_is_ended_and_the_scoring_command_still_runs(lab, then, timeout, limits, late):
    study_of(
        lab,
        f"""
ran = session.run(["sh", "-c", {spreading(lab, then)!r}], timeout={timeout}, roles=())
return {{"late": ran.timed_out, "score": session.run(["sh", "-c", "sleep 0.2; exit 7"], roles=()).returncode}}""",
    )
    lab.run(*limits)
    [row] = lab.export()
    assert (row["late"].lower(), row["score"], row.get("limit")) == (late, "7", "seconds" if limits else None)
    assert have_all_ended(lab)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_no_score_and_at_last_no_folder(lab, temporary, number):
    script = f"[ -e {lab.path}/.ids ] && exit 0; mkdir d; touch d/f; chmod 500 d" + spreading(lab, "sleep 60")
    study_of(lab, f"return {{'code': session.run(['sh', '-c', {script!r}], roles=()).returncode}}")
    with lab.spawn("run", "trial") as run:
        wait_until(lambda: len(noted(lab)) == 3)
        os.kill(run.pid, number)
    wait_until(lambda: have_all_ended(lab), 10)
    assert not lab.journal("a-r0", "end") and not lab.journal("a-r0", "lost")
    lab.run()
    assert lab.export()[0]["code"] == "0" and not list(temporary.glob("goalgraph-session-*"))


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("['sleep', '60']", "neither ended nor made a call for 0.2 s"),
        ("['sleep', '0.5'], timeout=60", None),
        ("['head', '-c', '1048577', '/dev/zero'], timeout=60", "printed over 1 MiB"),
    ],
)
def test_a_hang_or_output_that_would_be_cut_loses_the_session(lab, monkeypatch, arguments, reason):
    monkeypatch.setattr(commands, "MAX_OUTPUT_BYTES", 2**20)
    study_of(lab, f"return {{'code': session.run({arguments}, roles=()).returncode}}")
    lab.command("run", "trial", "runner.timeout=0.2")
    assert len(lab.journal("a-r0", "end")) == (reason is None)
    assert reason is None or reason in lab.journal("a-r0", "lost")[0]["reason"]


def test_a_rehearsal_starts_no_program(lab):
    study_of(lab, f"session.run(['touch', '{lab.path}/started'])")
    assert "tried to start a program" in lab.command("plan", "trial").out
    assert not (lab.path / "started").exists()


def test_a_script_beside_the_study_binds_the_plan(lab):
    script = lab.write("studies/agent.sh", "exit 1")
    study_of(lab, f"return {{'code': session.run(['sh', '{script}'], roles=()).returncode}}")
    lab.run()
    script.write_text("exit 0")
    assert "agent.sh" in lab.run(expect=2).err


AGENT = """
import json, os, sys, time, urllib.request

def ask(text):
    body = json.dumps({"model": "any", "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers))

print(os.environ["OPENAI_API_KEY"])
for turn in range(int(sys.argv[1])):
    try:
        ask(str(turn))
    except OSError:
        pass
"""


def agent_study(lab, turns, timeout=None):
    agent = lab.write("studies/agent.py", AGENT)
    study_of(
        lab,
        f"""
ran = session.run(["python", "-S", "{agent}", "{turns}"], timeout={timeout})
return {{"code": ran.returncode, "late": ran.timed_out, "score": session.run(["sleep", "0.3"]).returncode}}""",
    )


def test_a_program_that_calls_is_no_hang_and_its_token_is_not_kept(lab, server):
    server.respond = lambda body: time.sleep(0.4) or "Yes"
    agent_study(lab, 5)
    lab.run(*server.overrides, "runner.timeout=1.5")
    assert [(row["code"], row["llm_calls"]) for row in lab.export()] == [("0", "5")]
    assert lab.journal("a-r0", "command")[0]["stdout"] == "[redacted]\n"


def test_an_agent_that_ignores_a_limit_is_ended_and_scored(lab, server, monkeypatch):
    monkeypatch.setattr(commands, "_SECONDS_OF_GRACE", 0.6)
    agent_study(lab, 10**9)
    lab.run(*server.overrides, "limits.calls=2")
    assert [(row["code"], row["score"], row["limit"]) for row in lab.export()] == [("-9", "0", "calls")]


@pytest.mark.parametrize("fault", ["runner.max_calls=2", "provider"])
def test_a_cap_or_a_provider_ends_the_agent_and_nothing_is_scored(lab, server, fault):
    if fault == "provider":
        server.respond, fault = lambda body: Raw(401, "No"), "runner.retries=0"
    agent_study(lab, 10**9)
    lab.run(*server.overrides, fault, expect=1)
    assert not lab.journal("a-r0", "end") and not lab.journal("a-r0", "lost")


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_time_out_counts_a_slow_model_but_no_wait_for_a_rate_limit(lab, server, is_slow):
    def respond(body):
        time.sleep(2 * is_slow)
        return Raw(429, "Wait", {"Retry-After": "2"}) if len(server.requests) == 1 and not is_slow else "Yes"

    server.respond = respond
    agent_study(lab, 1, timeout=1.5)
    lab.run(*server.overrides)
    assert [(row["late"].lower(), row["llm_calls"]) for row in lab.export()] == [(str(is_slow).lower(), "1")]
    assert not lab.journal("a-r0", "lost")
