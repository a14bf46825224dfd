"""runner.batch, against the stand-ins for OpenAI and Anthropic."""

import json
import os
import signal
from collections import Counter

import pytest

from goalgraph.runner import rounds, submission
from goalgraph.web.studies.catalogue import find_study
from goalgraph.web.studies.status import Statuses
from support.lab import REPO, wait_until
from support.providers import Answer, StandIn, openai_batches
from support.providers.rules import RefusedError
from support.server import Raw

MODELS = {"openai": "openai/gpt-6-luna", "anthropic": "anthropic/claude-haiku-4-5"}
ON, SUBMIT = "runner.batch=on", "runner.batch=submit"
# To run the kills at another size: GOALGRAPH_TEST_BATCH_SESSIONS=200.
SESSIONS = int(os.environ.get("GOALGRAPH_TEST_BATCH_SESSIONS", "6"))
# No two calls are alike, so one that is paid for twice shows in the bills.
STUDY = """
def play(session):
    said = f"{session.config.prompt} {session.replicate}"
    for turn in range(session.config.turns):
        said += " " + session.ask("actor", [{"role": "user", "content": said}]).text
        session.record(answer=said, draw=session.rng.random())
    return {"length": len(said)}

study = Study(subject=play, base={"turns": 2}, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}}, replicates=2)
"""
ALL_KINDS = """
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
PNG = b"\\x89PNG\\r\\n\\x1a\\n" + bytes(9)

def play(session):
    me = f"{session.config.prompt} {session.item} {session.inherit('last', stage=session.config.stage)}"
    say = lambda *parts: [{"role": "user", "content": [{"type": "text", "text": me}, *parts]}]
    found = session.in_parallel({
        "schema": lambda own: own.ask("actor", say(), schema=SCHEMA),
        "image": lambda own: own.ask("actor", say(image_part(PNG)), max_tokens=3000),
        "tool": lambda own: own.ask("actor", say(), tools=TOOLS),
    }, at_once=2)
    result = {"role": "tool", "tool_call_id": found["tool"].tool_calls[0].id, "content": "seen"}
    last = session.ask("actor", [*say(), found["tool"].message, result], tools=TOOLS)
    rating = session.ask("judge", [{"role": "user", "content": last.text}])
    session.record(n=found["schema"].data["n"], seen=found["image"].text, last=last.text, rating=rating.text)
    session.attach("last", me + last.text)

study = Study(
    subject=play, base={"stage": None}, stages={"first": Stage({"prompt": "S"}, sessions=1)},
    arms={"a": {"prompt": "A", "stage": "first"}, "b": {"prompt": "B"}}, replicates=1, items=range(2), chain=True,
)
"""
both = pytest.mark.parametrize("provider", MODELS, indirect=True)


@pytest.fixture
def provider(request, lab, monkeypatch):
    name = getattr(request, "param", "openai")
    with StandIn(name) as stand_in:
        for variable, value in stand_in.env.items():
            monkeypatch.setenv(variable, value)
        lab.write("conf/config.yaml", f"actor:\n  model: {MODELS[name]}\nrunner:\n  mlflow: false\n")
        lab.study(STUDY)
        stand_in.name = name
        yield stand_in


def sizes(provider):
    return [len(batch.requests) for batch in provider.batches.values()]


def prompt_of(body):
    content = body["messages"][0]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def assert_paid_once(provider, calls):
    assert list(provider.billed().values()) == [1] * calls
    assert not provider.requests and not provider.refusals


def assert_same_as_direct(lab, *words):
    lab.run(*words, "store=direct")
    for table in ([], ["--turns"]):
        batched, direct = lab.export(*table), lab.export(*table, "store=direct")
        costs = [
            [float(row.pop(name)) for row in rows for name in list(row) if name.endswith("cost")]
            for rows in (batched, direct)
        ]
        assert batched == direct
        assert costs[1][0] > 0 and costs[0] == pytest.approx([each / 2 for each in costs[1]], abs=1e-9)


def kill(process):
    process.kill()
    process.communicate()


def let_an_hour_pass(lab):
    path = lab.folder() / "batches.jsonl"
    entries = map(json.loads, path.read_text().splitlines())
    path.write_text("".join(json.dumps(each | {"time": each["time"] - 3600}) + "\n" for each in entries))


def log_of(lab):
    path = lab.folder() / "batches.jsonl"
    return [json.loads(line)["kind"] for line in path.read_text().split("\n")[:-1]] if path.exists() else []


@pytest.mark.parametrize(
    ("provider", "words", "batches"),
    # OpenAI's calls with tools go to another endpoint, and so in batches of their own.
    [("openai", [], [2, 1, 1, 4, 2, 2, 4, 2, 2]), ("anthropic", ["actor.thinking_budget=1024"], [3, 1, 6, 2, 6, 2])],
    indirect=["provider"],
)
def test_every_kind_of_call_gives_a_direct_runs_rows_at_half_the_price(lab, provider, words, batches):
    lab.study(ALL_KINDS)
    words = [*words, "judge.model=scripted/random"]
    result = lab.run(ON, *words)
    assert "Called directly, for want of a batch API: scripted/random." in result.err
    assert sizes(provider) == batches  # the stage, and then each link of the two chains
    assert_paid_once(provider, 20)
    calls = lab.journal("a-r0-i0", "call")
    assert [call.get("batch_id") in provider.batches for call in calls] == [True] * 4 + [False]
    assert any(call["reply"].get("reasoning_tokens") for call in calls)
    assert not any(provider.key.encode() in path.read_bytes() for path in lab.path.rglob("*") if path.is_file())
    assert lab.command("verify", "trial").status == 0
    assert_same_as_direct(lab, *words)


@both
@pytest.mark.parametrize("moment", ["before", "late", "after", "collecting"])
def test_a_kill_pays_for_nothing_twice(lab, provider, moment):
    words = [f"replicates={SESSIONS // 2}"]
    provider.hang = moment if moment in ("before", "late", "after") else None
    provider.hold = moment == "collecting"
    first = lab.spawn("run", "trial", ON, *words)
    wait_until(lambda: provider.hanging.is_set() or "created" in log_of(lab))
    if moment == "collecting":  # a pipe in a journal's place holds the command when some of the replies are written
        middle = lab.folder() / "sessions" / f"a-r{SESSIONS // 8 + 1}.jsonl"
        kept = middle.rename(lab.path / "kept")
        os.mkfifo(middle)
        provider.end_batches()
        with middle.open("w"):
            kill(first)
        kept.replace(middle)
        assert 0 < len(lab.journalled_seeds()) < SESSIONS
    else:
        kill(first)
    if moment == "late":
        assert "may still be on its way" in lab.run(SUBMIT, *words, expect=1).err
        assert not provider.batches
    provider.release()
    wait_until(lambda: provider.batches or moment == "before")
    provider.hold = False
    provider.end_batches()
    if moment == "before":
        let_an_hour_pass(lab)
    lab.run(ON, *words)
    assert sum(sizes(provider)) == 2 * SESSIONS
    assert_paid_once(provider, 2 * SESSIONS)
    assert lab.command("verify", "trial").status == 0
    assert_same_as_direct(lab, *words)


@both
def test_a_batch_that_was_journalled_and_never_sent_is_not_waited_for(lab, provider):
    provider.hold = True
    lab.run(SUBMIT, expect=1)
    log = lab.folder() / "batches.jsonl"
    log.write_text(log.read_text().splitlines(keepends=True)[0])  # as a kill just before the sending leaves it
    provider.batches.clear()
    provider.hold = False
    lab.run(ON)
    assert_paid_once(provider, 8)


def fail_next_create(provider, monkeypatch, answer, *, creates):
    def create(*arguments):
        monkeypatch.setattr(provider, "create_batch", real)
        if creates:
            real(*arguments)
        return answer

    real = provider.create_batch
    monkeypatch.setattr(provider, "create_batch", create)


@both
@pytest.mark.parametrize("creates", [True, False])
def test_after_a_5xx_the_batch_is_looked_for_and_a_strangers_is_not_taken(lab, provider, monkeypatch, creates):
    provider.hold, provider.page_size = True, 1
    fail_next_create(provider, monkeypatch, Raw(502, "Bad gateway"), creates=creates)
    assert "yet to confirm" in lab.run(SUBMIT, expect=1).err
    lab.run(SUBMIT, "store=strangers", "actor.max_tokens=3000", expect=1)
    let_an_hour_pass(lab)
    if provider.name == "anthropic":
        assert "Its results will show whose it is" in lab.run(SUBMIT, expect=1).err
    assert sizes(provider) == [4] * (1 + creates)
    provider.hold = False
    provider.end_batches()
    result = lab.run(ON)
    assert ("Found the batch" in result.err) == creates
    assert_paid_once(provider, 8 + 4)
    assert not any(call["batch_id"] == list(provider.batches)[creates] for call in lab.journal("a-r0", "call"))


@both
def test_a_refused_batch_stops_the_run_and_loses_nothing(lab, provider, monkeypatch):
    refusal = Raw(400, provider.provider.error(RefusedError(f"billing_hard_limit_reached for {provider.key}")))
    fail_next_create(provider, monkeypatch, refusal, creates=False)
    result = lab.run(ON, expect=1)
    assert "A batch was refused" in result.err and "billing_hard_limit" in result.err and provider.key not in result.err
    assert {row["lost"] for row in lab.export()} == {"False"}
    lab.run(ON)
    assert_paid_once(provider, 8)


@pytest.mark.parametrize(("sign", "hang"), [(signal.SIGINT, None), (signal.SIGTERM, "after")])
def test_a_signal_leaves_at_once_and_a_plain_run_collects(lab, provider, sign, hang):
    provider.hold, provider.hang = True, hang
    process = lab.spawn("run", "trial", ON)
    wait_until(lambda: provider.hanging.is_set() or "created" in log_of(lab))
    process.send_signal(sign)
    assert (
        "Batches go on without this command, and the same command collects them" in process.communicate(timeout=60)[1]
    )
    assert process.returncode == 1
    provider.end_batches()
    lab.run()
    assert sizes(provider) == [4] and len(provider.requests) == 4 and set(provider.billed().values()) == {1}


def test_waiting_sessions_are_unfinished_and_bind_the_plan(lab, provider):
    provider.hold = True
    result = lab.run(SUBMIT, expect=1)
    assert f"4 calls in: {next(iter(provider.batches))}" in result.err
    assert "Not ready: 0 of 4 calls" in lab.run(SUBMIT, expect=1).err
    assert {(row["finished"], row["lost"]) for row in lab.export()} == {("False", "False")}
    assert Statuses().of(find_study(lab.path / "mlruns", "trial", "main")).progress.counts == {"begun": 4}
    assert (lab.command("verify", "trial").status, lab.command("report", "trial").status) == (0, 1)
    assert "other settings" in lab.command("amend", "trial", "turns=3", "--reason", "more").err
    lab.study(STUDY.replace('"content": said', '"content": said + "?"'))
    assert "call number 1 now has other messages" in lab.command("amend", "trial", "--reason", "ask").err
    lab.study(STUDY, name="renamed")
    assert "has data already" in lab.run(ON, study="renamed", expect=2).err
    lab.study(STUDY)
    assert lab.command("amend", "trial", "replicates=3", "--reason", "more").status == 0
    provider.hold = False
    provider.end_batches()
    lab.run(SUBMIT, "replicates=3", expect=1)
    lab.run(ON, "replicates=3")
    assert_paid_once(provider, 12)
    log = lab.folder() / "batches.jsonl"
    log.write_text(log.read_text().replace('"size":4', '"size":5'))
    assert "batches.jsonl was edited" in lab.command("verify", "trial").out


@both
def test_each_failure_in_a_batch_is_treated_as_a_direct_calls(lab, provider):
    tries = Counter()

    def fate(custom_id, body):
        tries[prompt := prompt_of(body)] += 1
        return {"A 0": "expired" * (tries[prompt] < 4), "A 1": "errored" * (tries[prompt] < 2), "A 2": "errored"}.get(
            prompt
        )

    def respond(body):
        words = {"B 0": "prompt is too long", "B 1": "not this one"}.get(prompt_of(body))
        return words and Raw(400, provider.provider.error(RefusedError(words)))

    provider.fate, provider.respond = fate, respond
    lab.study(STUDY.replace("replicates=2", "replicates=3, attempts=2"))
    lab.command("run", "trial", ON, "turns=1", "runner.retries=1")
    assert tries == {"A 0": 4, "A 1": 2, "A 2": 4, "B 0": 1, "B 1": 2, "B 2": 1}
    assert {row["session_id"] for row in lab.export() if row["lost"] == "True"} == {"a-r2", "b-r0", "b-r1"}
    assert "prompt is too long" in lab.journal("b-r0", "lost")[0]["reason"]
    assert not lab.journal("a-r0", "lost") and not lab.journal("a-r1", "lost")


def test_many_rejections_do_not_stop_the_other_sessions(lab, provider):
    refusal = Raw(400, provider.provider.error(RefusedError("not this one")))
    provider.respond = lambda body: refusal if prompt_of(body).startswith("A") else None
    assert "in a row" not in lab.command("run", "trial", ON, "replicates=6", "runner.concurrency=1").err
    assert {row["finished"] for row in lab.export() if row["arm"] == "b"} == {"True"}


def test_rounds_that_run_nothing_stop_the_run_and_an_outage_in_the_wait_does_not(lab, provider, monkeypatch):
    monkeypatch.setattr(rounds, "_IDLE_ROUNDS", 1)
    provider.fate = lambda custom_id, body: "expired"
    assert "No call was run" in lab.run(ON, expect=1).err
    assert sizes(provider) == [4]

    def down_once(batch_id):
        monkeypatch.setattr(provider, "batch", real)
        raise RefusedError("Unavailable", status=503)

    real, provider.fate = provider.batch, lambda custom_id, body: None
    monkeypatch.setattr(provider, "batch", down_once)
    assert "Cannot reach a batch for now" in lab.run(ON).err
    assert list(provider.billed().values()) == [1] * 8


def test_a_fatal_result_stops_the_run_after_the_rest_is_journalled(lab, provider):
    refusal = Raw(400, provider.provider.error(RefusedError("insufficient_quota")))
    provider.respond = lambda body: refusal if prompt_of(body) == "A 0" else None
    assert "insufficient_quota" in lab.run(ON, expect=1).err
    assert len(lab.journalled_seeds()) == 3 and sizes(provider) == [4]
    provider.respond = lambda body: None
    lab.run(ON)
    assert_paid_once(provider, 8)
    assert not lab.journal("a-r0", "lost")


def test_a_batch_that_fails_validation_says_why_and_a_full_queue_makes_rounds_smaller(lab, provider, monkeypatch):
    def read(content, endpoint):
        requests, _ = real(content, endpoint)
        return ({}, [error]) if len(requests) > 2 else (requests, [])

    real, error = openai_batches._read, {"code": "model_not_found", "message": "It is not supported in batches."}
    monkeypatch.setattr(openai_batches, "_read", read)
    assert "not supported in batches" in lab.run(ON, "turns=1", expect=1).err
    assert sizes(provider) == [0]
    words = "Enqueued token limit reached for gpt-6-luna in organization org-1. Limit: 25 enqueued tokens."
    error = {"code": "token_limit_exceeded", "message": words}
    assert "The account queues 25 tokens" in lab.run(ON, "turns=1").err
    assert sizes(provider) == [0, 0, 2, 2] and not lab.journal("a-r0", "lost")


@pytest.mark.parametrize("gone", ["batch", "results"])
def test_what_the_provider_no_longer_has_is_paid_for_again_only_on_request(lab, provider, gone):
    lab.run(SUBMIT, "turns=1", expect=1)
    if gone == "batch":
        provider.batches.clear()
    else:
        provider.files[f"file-{next(iter(provider.batches))}-output"] = None
    for _ in range(2):
        assert "runner.batch=resend" in lab.run(ON, "turns=1", expect=1).err
    assert len(provider.bills) == 4
    lab.run("runner.batch=resend", "turns=1")
    assert len(provider.bills) == 8 and "does not have" in lab.journal("a-r0", "failure")[0]["reason"]


def test_caps_hold_before_a_batch_is_sent(lab, provider):
    assert "runner.max_calls=3" in lab.run(ON, "runner.max_calls=3", expect=1).err
    assert sizes(provider) == [3]
    provider.respond = lambda body: Answer("word " * 80_000, thinking=0)  # $0.025 in a batch
    assert "runner.max_cost=0.06" in lab.run(ON, "runner.max_cost=0.06", "store=dear", "turns=1", expect=1).err
    assert len(provider.bills) == 3 + 3


def test_replies_with_no_limit_cost_the_default_cap_one_further_round(lab, provider):
    result = lab.run(ON, "replicates=50", "turns=1", "actor.model=openai/gpt-6.1-terra")  # each could cost $0.32
    assert len(sizes(provider)) == 2 and "Some calls wait for a later round" in result.err
    assert_paid_once(provider, 100)


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 3), ("MOST_BYTES", 700)])
def test_batches_are_split_by_model_and_at_the_limits(lab, provider, monkeypatch, limit, value):
    monkeypatch.setattr(submission, limit, value)
    lab.study(STUDY.replace('{"prompt": "B"}', '{"prompt": "B", "actor.model": "openai/gpt-6.1-terra"}'))
    lab.run(ON, "turns=1", "replicates=4")
    assert sorted(sizes(provider)) == [1, 1, 3, 3]
    assert_paid_once(provider, 8)


def test_sessions_in_other_processes_wait_too(lab, provider):
    process = lab.spawn("run", "trial", ON, "runner.backend=processes", "runner.concurrency=2")
    assert process.communicate(timeout=120) and process.returncode == 0
    assert sizes(provider) == [4, 4]
    assert_paid_once(provider, 8)


def test_plan_halves_the_ceiling(lab, provider):
    def ceiling(*words):
        out = lab.command("plan", "trial", *words).out
        return float(next(line for line in out.splitlines() if "in all" in line).rpartition("$")[2])

    assert ceiling(ON) == pytest.approx(ceiling() / 2, abs=0.01)


def test_what_cannot_be_batched_is_refused_before_any_spend(lab, provider):
    fallbacks = ["actor.fallbacks=[openai/gpt-6.1-terra]", "strict_provider=false"]
    assert "has fall-backs" in lab.run(ON, *fallbacks, expect=2).err
    assert "at its provider's address" in lab.run(ON, f"actor.api_base={provider.url}", expect=2).err
    assert "at its provider's address" in lab.command("plan", "trial", ON, "actor.model=scripted/random").out
    assert "is for studies" in lab.command("serve", "--port", "0", ON).err
    workflow = str(next(REPO.glob("examples/**/mend-checkout.grooph.json")))
    assert "is for studies" in lab.command("workflow", "run", workflow, "--allow-commands", ON).err
    assert not provider.traffic and not lab.folder().exists()
