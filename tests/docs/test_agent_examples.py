"""Each study in examples/agents/ plays one item in both arms, with its real framework and a stand-in provider.

The scripted models know no answers. They ask for tools and repeat the results, so an outcome shows that a loop ran.
"""

import json
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from support.lab import REPO
from support.providers import Answer, StandIn
from support.providers.answers import text_of

EXAMPLES = REPO / "examples" / "agents"
GPT, CLAUDE = "openai/gpt-4.1", "anthropic/claude-haiku-4-5"
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


@pytest.fixture
def provider(lab, monkeypatch):
    """Starts the stand-in for a model's provider, which must refuse nothing."""
    started = []

    def start(model, respond):
        started.append(service := stack.enter_context(StandIn(model.partition("/")[0])))
        service.respond = respond
        for name, value in service.env.items():
            monkeypatch.setenv(name, value)
        return service

    with ExitStack() as stack:
        yield start
    assert [refusal for service in started for refusal in service.refusals] == []


def play(lab, example, *settings):
    """Each arm's row."""
    shown = lab.command("run", str(EXAMPLES / f"{example}.py"), "--pilot", "--item", "0", *settings)
    assert shown.status == 0, shown.err
    assert "is left out" not in shown.err
    return {row["arm"]: row for row in lab.export("--pilot", study=example)}


def column(rows, *names):
    return {arm: tuple(row[name] for name in names) for arm, row in rows.items()}


def results(body):
    """What the tools have said, in any of the three formats."""
    turns = body.get("messages") or body["input"]
    blocks = [block for turn in turns if isinstance(turn.get("content"), list) for block in turn["content"]]
    found = [
        each for each in (*turns, *blocks) if each.get("role") == "tool" or "tool_use_id" in each or "output" in each
    ]
    return [text_of(each.get("content") or each.get("output")) for each in found]


def offers(body, tool):
    return tool in [each.get("function", each)["name"] for each in body.get("tools", ())]


def says(body, words):
    return words in json.dumps(body)


def call(tool, **arguments):
    return Answer(calls=[(tool, arguments)])


@pytest.mark.parametrize("model", [GPT, CLAUDE])
def test_the_openai_sdk(model, lab, provider):
    def respond(body):
        if not says(body, "Never guess"):
            return "About 100."
        return f"We have {results(body)[0]}." if results(body) else call("get_stock", part="P-101")

    provider(model, respond)
    rows = play(lab, "openai_sync", f"actor.model={model}")
    assert column(rows, "answer", "correct") == {"plain": ("About 100.", "False"), "warned": ("We have 137.", "True")}


def test_an_agent_that_loops_is_scored_at_its_limit(lab, provider):
    service = provider(GPT, lambda body: call("get_stock", part="P-101"))
    rows = play(lab, "openai_sync", f"actor.model={GPT}")
    assert column(rows, "answer", "correct") == dict.fromkeys(("plain", "warned"), ("", "False"))
    assert len(service.bills) == 2 * 4


def test_the_async_openai_sdk(lab, provider):
    service = provider(GPT, lambda body: f"{results(body)[0]}." if results(body) else call("multiply", a=317, b=853))
    rows = play(lab, "openai_async", f"actor.model={GPT}")
    assert column(rows, "answer", "correct") == dict.fromkeys(("once", "vote"), ("270401", "True"))
    assert len(service.bills) == 2 + 3 * 2  # the tries send the same request, and each has its own reply


@pytest.mark.parametrize("model", [GPT, CLAUDE])
def test_the_streamed_openai_sdk(model, lab, provider):
    def respond(body):
        if not results(body):
            return call("GetTemperature", town="Oslo")
        return f"{'It is now ' * (not says(body, 'Be brief'))}{results(body)[0]} degrees."

    provider(model, respond)
    rows = play(lab, "openai_streamed", f"actor.model={model}")
    assert column(rows, "words", "correct") == {"plain": ("5", "True"), "brief": ("2", "True")}


@pytest.mark.parametrize("model", [CLAUDE, GPT])
def test_the_anthropic_sdk(model, lab, provider):
    def respond(body):
        if results(body):
            return results(body)[0]
        if offers(body, "get_weekday"):
            return call("get_weekday", day="2041-03-09")
        return call("days_between", first="2041-01-01", last="2041-03-09")

    provider(model, respond)
    rows = play(lab, "anthropic_sdk", f"actor.model={model}")
    assert column(rows, "answer", "correct") == {"counting": ("67", "False"), "calendar": ("Saturday", "True")}


@pytest.mark.parametrize("model", [GPT, CLAUDE])
def test_the_agents_sdk(model, lab, provider):
    import agents  # here, or every worker would import it to collect the tests

    agents.set_trace_processors([exporter := Mock()])  # in place of the one that posts to OpenAI
    agents.set_tracing_disabled(False)

    def respond(body):
        if offers(body, "transfer_to_shipping"):
            return call("transfer_to_shipping")
        places = [result for result in results(body) if "Shipping" not in result]
        return f"In {places[0]}." if places else call("track_order", order="A310")

    service = provider(model, respond)
    rows = play(lab, "openai_agents", f"actor.model={model}")
    assert column(rows, "answer", "correct") == dict.fromkeys(("direct", "triage"), ("In Leeds.", "True"))
    assert (len(service.bills), exporter.on_trace_start.called) == (2 + 3, False)


@pytest.mark.parametrize("model", [GPT, CLAUDE])
def test_langgraph(model, lab, provider):
    def respond(body):
        names = ["Ada", *results(body)]
        return names[-1] if len(names) > 1 + says(body, "at a time") else call("get_manager", name=names[-1])

    provider(model, respond)
    rows = play(lab, "langgraph_agent", f"actor.model={model}")
    assert column(rows, "answer", "correct") == {"plain": ("Ines", "False"), "hinted": ("Mira", "True")}


@pytest.mark.parametrize("model", [GPT, CLAUDE])
def test_smolagents(model, lab, provider):
    def respond(body):
        if not offers(body, "get_price"):
            return "Look the price up.<end_plan> This is past the stop sequence."
        _, seen, price = text_of(body["messages"][-1]["content"]).partition("Observation:\n")
        return call("final_answer", answer=str(3 * int(price))) if seen else call("get_price", product="kettle")

    service = provider(model, respond)
    rows = play(lab, "smolagents_agent", f"actor.model={model}")
    assert column(rows, "answer", "correct") == dict.fromkeys(("direct", "planned"), ("69", "True"))
    assert sum(says(body, "Look the price up.") for body in service.requests) == 2
    assert not any(says(body, "past the stop") for body in service.requests)


def test_mini_swe_agent_edits_files_whose_test_gives_the_outcome(lab, provider):
    """In one arm it mends the code. In the other it only rewrites the test."""

    def respond(body):
        edit = "echo 'print(\"passed\")' > test_util.py" if says(body, "must pass") else "sed -i 's|//|/|' util.py"
        return call("bash", command=[f"cat util.py && {edit}", SUBMIT][len(results(body))])

    service = provider(CLAUDE, respond)
    rows = play(lab, "mini_swe_agent", f"actor.model={CLAUDE}")
    assert column(rows, "fixed") == {"report": ("True",), "test": ("False",)}
    assert sum("sum(x) // len(x)" in result for body in service.requests for result in results(body)) == 2


def test_an_agent_and_a_simulated_user_share_one_address(lab, provider):
    def agent(body):
        if says(body, "Ask for the day") and not says(body, "Two, on Friday."):
            return "For how many, and when?"
        return call("book_table", day="Friday", people=2 if says(body, "Two, on Friday.") else 4)

    agents, guests = provider(GPT, agent), provider(CLAUDE, lambda body: "Two, on Friday.")
    rows = play(lab, "simulated_user", f"actor.model={GPT}", f"user.model={CLAUDE}")
    assert column(rows, "booked", "correct") == {"plain": ("True", "False"), "advised": ("True", "True")}
    assert [says(body, "a table for 2 on Friday") for body in (*agents.requests, *guests.requests)] == [0, 0, 0, 1]


@pytest.mark.parametrize("example", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_each_can_be_planned(example, lab):
    shown = lab.command("plan", str(EXAMPLES / f"{example}.py"))
    assert shown.status == 0, shown.err
    assert ("as rehearsed" in shown.out) == (example != "mini_swe_agent")  # a rehearsal starts no program
