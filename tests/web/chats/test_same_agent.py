"""A chat saves and restores its agents around every turn, and must still be the agent that a study plays."""

import json

import pytest

from goalgraph._util.hashes import derive_seed
from goalgraph.agent.graph.graphml import to_graphml
from goalgraph.agent.subject import play
from goalgraph.runtime.journal import attachments_in, read_journal
from goalgraph.runtime.play import play_alone
from goalgraph.web.chats.settings.table import updated
from goalgraph.web.chats.turns import generate
from support.api import ByChance
from support.server import seeded_reply

TURNS = 14


@pytest.mark.parametrize(
    "settings",
    [
        {"graph_memory_mode": "inline", "context_window": 5},
        {"aim_fork_mode": "scratchpad", "candidate_ranking": "grooved", "observation_memory": "summary"},
        {"task": "constraints", "graph_memory_mode": "inline", "move_guard": True, "subgoal_planner": True},
        {"task": "diagnosis", "aim_fork_mode": "judgement", "observation_memory": "rag", "context_window": 2},
    ],
    ids=str,
)
def test_a_chat_sends_the_prompts_of_a_studys_session_and_grows_its_graph(start, server, tmp_path, settings):
    server.respond = lambda body: seeded_reply(body | {"seed": json.dumps(body["messages"])})
    workspace = start(*server.overrides, f"max_turns={TURNS}", "persistence=1", "patience=2", "stop_on_solve=off")
    gateway = workspace.switchboard.gateway
    gateway.embedder = ByChance()
    chat = workspace.create(updated(workspace.starter, settings, workspace.resolver))
    chat.edit(lambda setup: setup.with_(seed=derive_seed(0, "block")))
    for _ in range(TURNS):
        generate(workspace, chat, None).result()
    in_chat = [body["messages"] for body in server.requests]

    server.requests.clear()
    whole = workspace.resolver.casting(chat.setup, chat.setup.agents[0]).nested()
    if "task" not in settings:
        whole["agents"] = {
            each.agent_name: each.model_dump(include={"goal", "description"}) for each in chat.setup.agents
        }
    play_alone(play, whole, tmp_path / "session.jsonl", gateway)
    assert in_chat == [body["messages"] for body in server.requests]
    kept = attachments_in(read_journal(tmp_path / "session.jsonl"))
    assert len(chat.graph_of("Mara").network) > 2
    assert (
        to_graphml(chat.graph_of("Mara"))
        == kept["graph.graphml" if "task" in settings else "graph-Mara.graphml"]["text"]
    )
