"""An SDK agent over a data set in clusters, with factors, a rule and a judge: from the plan to a reanalysis."""

import json
import re

import pytest

from support.providers import StandIn

AGENT = """
from openai import AsyncOpenAI

class Agent:
    def __init__(self, model, **where):
        self.model, self.client = model, AsyncOpenAI(**where)

    async def run(self, question):
        messages = [{"role": "user", "content": question}]
        reply = await self.client.chat.completions.create(model=self.model, messages=messages)
        return reply.choices[0].message.content

def build_agent(base_url, api_key, model):
    return Agent(model, base_url=base_url, api_key=api_key)
"""
STUDY = """
from goalgraph.scorers import exact
from helpdesk import build_agent

async def play(session):
    with session.endpoint("actor") as model:
        agent = build_agent(base_url=model.base_url, api_key=model.api_key, model=model.name)
        return {"answer": await agent.run(session.item["question"])}

study = Study(
    subject=play,
    items=Items("tickets.jsonl", id="ticket", cluster="customer", sample=16),
    factors={
        "size": {"small": {"actor.model": "openai/gpt-6-luna"}, "large": {"actor.model": "openai/gpt-6-sol"}},
        "effort": {"low": {"actor.reasoning_effort": "low"}, "high": {"actor.reasoning_effort": "high"}},
    },
    base={"judge.model": "anthropic/claude-haiku-5-5"},
    scorers={"correct": exact("answer", target="gold"), "polite": Judge("Is the reply polite?", of="answer")},
    hypotheses=[
        Difference("correct", higher={"effort": "high"}, lower={"effort": "low"}),
        NonInferior("correct", new="small/high", old="large/low", within=0.10),
    ],
)
"""


@pytest.fixture
def providers(monkeypatch):
    def answer(body):
        """Effort mends every other ticket."""
        number = int(re.search(r"ticket (\d+)", json.dumps(body))[1])
        return "Yes." if number % 2 or '"high"' in json.dumps(body) else "No."

    with StandIn("openai") as actor, StandIn("anthropic") as judge:
        for variable, value in (actor.env | judge.env).items():
            monkeypatch.setenv(variable, value)
        actor.respond, judge.respond = answer, lambda body: json.dumps({"reason": "Short.", "verdict": "yes"})
        yield actor, judge


def test_the_whole_study_runs_and_its_export_gives_its_p(lab, providers):
    tickets = ({"ticket": n, "customer": n // 2, "question": f"Is ticket {n} open?", "gold": "yes"} for n in range(40))
    lab.write("studies/tickets.jsonl", "\n".join(map(json.dumps, tickets)))
    lab.write("studies/helpdesk.py", AGENT)
    lab.study(STUDY)
    higher, no_worse = lab.run().json["hypotheses"]
    assert (higher["verdict"], higher["effect"], higher["clusters"], higher["p"]) == ("supported", 0.5, 8, 2 / 2**8)
    assert (no_worse["verdict"], no_worse["effect"]) == ("supported", 0.5)
    assert [len(each.requests) for each in providers] == [64, 64]
    assert not any(each.refusals for each in providers)
    assert "64 scored again" in lab.command("verify", "trial").out

    lab.write("export.csv", lab.command("export", "trial").out)
    for registered, words in [
        (higher, "--compare effort=high effort=low --difference correct"),
        (no_worse, "--compare small/high large/low --non-inferior correct --within 0.1"),
    ]:
        assert (
            lab.command("analyze", "export.csv", "--json", *words.split()).json["hypotheses"][0]["p"] == registered["p"]
        )


def test_dropping_the_clusters_once_there_are_data_confirms_nothing(lab, server):
    server.respond = lambda body: body["messages"][-1]["content"]
    design = """
    from goalgraph.scorers import includes
    study = Study(
        subject=answer_prompt,
        items=Items([{"q": n, "page": n // 4, "target": "yes"} for n in range(12)]%s),
        arms={"a": {"prompt": "yes {q}"}, "b": {"prompt": "no {q}"}},
        scorers={"correct": includes("answer")},
        hypotheses=[Difference("correct", higher="a", lower="b")],
    )
    """
    lab.study(design % ', cluster="page"')
    assert lab.run(*server.overrides).json["hypotheses"][0]["verdict"] == "inconclusive"
    lab.study(design % "")
    assert lab.command("amend", "trial", *server.overrides, "--reason", "Too strict.").status == 0
    [result] = lab.run(*server.overrides).json["hypotheses"]
    assert (result["verdict"], result["p"] < 0.001) == ("exploratory", True)
