"""What a user who names a hosted model is kept from, unasked."""

from support.lab import CONVERSES
from support.server import DROP, Raw, completion

ONCE = ["replicates=1", "turns=1", "runner.retries=0"]


def hosted(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")


def all_that_was_written(lab, result):
    return result.out + result.err + "".join(p.read_text() for p in (lab.path / "mlruns").rglob("*") if p.is_file())


def test_a_password_in_the_providers_variable_is_written_nowhere(lab, server, monkeypatch):
    hosted(monkeypatch, server.url.replace("//", "//me:pw7@"))
    server.respond = lambda body: DROP
    lab.study(CONVERSES)
    written = all_that_was_written(lab, lab.run("actor.model=openai/gpt-6-luna", *ONCE, expect=1))
    assert "no answer from" in written and "pw7@" not in written


def test_nor_is_the_secret_in_one_calls_header(lab, server, monkeypatch):
    monkeypatch.setenv("GATE", "open-sesame-42")
    server.respond = lambda body: Raw(400, f"Bad: {server.headers[-1]['X-Auth']}")
    lab.study(CONVERSES.replace("}]).text", '}], extra_headers={"X-Auth": "$GATE"}).text'))
    written = all_that_was_written(lab, lab.run(*server.overrides, *ONCE, expect=1))
    assert "Bad: [redacted]" in written and "open-sesame" not in written


def test_a_model_that_is_newer_than_the_list_still_stops_at_the_cap_and_stays_stopped(lab, server, monkeypatch):
    hosted(monkeypatch, server.url)
    server.respond = lambda body: completion("Hi", usage=(10, 60_000))
    lab.study(CONVERSES)
    for _ in range(2):
        result = lab.run("actor.model=openai/gpt-99", "runner=serial", expect=1)
        assert "no listed price" in result.err and "default cap" in result.err and len(server.requests) == 4
    lab.run("actor.model=openai/gpt-99", "actor.input_price=1", "actor.output_price=1")


def test_extra_body_cannot_undo_a_setting(lab, server, monkeypatch):
    hosted(monkeypatch, server.url)
    lab.study(CONVERSES)
    words = ["actor.model=openai/gpt-6-luna", "actor.extra_body.max_completion_tokens=50000", *ONCE]
    assert "extra_body would undo" in lab.run(*words, "actor.max_tokens=100", expect=2).err
    lab.run(*words)


def test_plan_refuses_a_parameter_that_run_would(lab):
    lab.study(CONVERSES)
    result = lab.command("plan", "trial", "actor.model=openai/gpt-6-luna", "actor.temperature=0.3")
    assert result.status == 2 and "does not take temperature" in result.err
