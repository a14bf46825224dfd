"""Saved graphs with the real SmolLM2-135M, and with the real loader of an embedding model that is not to be had."""

import pytest
from fastapi.testclient import TestClient

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.graphml import to_graphml
from goalgraph.agent.graph.names import START
from goalgraph.models import embeddings
from goalgraph.web.access import Access
from goalgraph.web.app import create_app
from support.api import Api

LIBRARY = "/api/saved_graphs"
REAL_LOAD = embeddings._load  # before the suite makes it load only once
WORKED, FAILED = "Offer 80 in cash for the bicycle.", "Insult the seller's bicycle."


def api_of(workspace):
    return Api(TestClient(create_app(workspace, Access()), base_url="http://127.0.0.1"))


def test_a_real_model_plays_with_a_loaded_graph(start):
    brief = ("actor.max_tokens=96", "actor.temperature=0", "judge.max_tokens=8")  # the judge has no time to rule
    api = api_of(start("model=smollm2-135m", "graph_memory_mode=graph", *brief))
    graph = AimGraph()
    graph.record(START, WORKED, Ruling("Go", "evidence", None, "He agreed."), 1)
    graph.record(START, FAILED, Ruling("NoGo", "evidence", None, "He walked off."), 2)
    saved = api.http.post(f"{LIBRARY}/upload", files={"file": ("lessons.graphml", to_graphml(graph))}).json()
    api.post(f"{LIBRARY}/{saved['graph_id']}/load_into/Mara", trust=True)

    chat = api.play(1)
    said = chat["messages"][-1]
    assert (chat["simulated"], said["speaker"], bool(said["text"].strip())) == (False, "Mara", True)
    assert (said["row"]["aim"], said["row"]["aim_chosen_this_turn"]) == (WORKED, "graph_path")
    [call] = (each for each in api.get("/api/turns/1")["calls"] if each["role"] == "actor")
    assert "SmolLM2-135M" in call["model"]
    assert WORKED in str(call["messages"]) and "He walked off." in str(call["messages"])
    assert set(api.aims("Mara")) == {WORKED, f"{FAILED}_NoGo"}


@pytest.fixture
def no_embedding_model(monkeypatch, tmp_path):
    """An empty cache, on a machine that is offline."""
    monkeypatch.setattr(embeddings, "_load", REAL_LOAD)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "empty"))


def test_a_merge_without_the_embedding_model_saves_nothing_and_says_how_to_go_on(start, lab, no_embedding_model):
    api = api_of(start())
    before = api.get(LIBRARY)
    ids = ["example-flaky_test", "example-lease_renewal"]
    refusal = api.post(f"{LIBRARY}/merge", 424, graph_ids=ids)["error"]
    assert embeddings.EMBEDDING_MODEL in refusal and "Without links" in refusal
    assert api.get(LIBRARY) == before
    assert len(api.post(f"{LIBRARY}/merge", graph_ids=ids, link_similar=False)["sources"]) == 2

    files = [str(lab.write(f"{each}.graphml", api.http.get(f"{LIBRARY}/{each}/download").text)) for each in ids]
    failed = lab.command("graph", "merge", *files, "-o", "both.graphml")
    assert (failed.status, "Without links" in failed.err, (lab.path / "both.graphml").exists()) == (1, True, False)
    assert lab.command("graph", "merge", *files, "-o", "both.graphml", "--no-links").status == 0
