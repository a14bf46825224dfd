"""The app as an instrument: settings, run data, the study file, models and graphs."""

import ast
import csv
import io
import re
from pathlib import Path

import pytest

from goalgraph.agent.graph.graphml import from_graphml
from goalgraph.agent.settings import AgentSettings
from support.cast import BAD, GOOD
from support.server import Raw

ORIGINAL_COLUMNS = """
session_id run_label provider model temperature graph_memory_mode graph_recall_k graph_recall_chars context_window
run_type task_variant keeper_rule nogo_ungated aim_fork_mode order_salt aim_system candidate_ranking move_guard turn
agent aim aim_source rating aim_status next_aim history_len keeper_move keeper_verdict llm_calls input_tokens
output_tokens tokens_estimated aim_chosen_this_turn stated_rule verdict_source persistence_count
fork_context_chars fork_outcome fork_candidates fork_has_path fork_path_sim fork_path_offered fork_choice
fork_choice_kind fork_choice_hops fork_choice_groove move_guard_fired holdout_accuracy graph_trust graph_nodes
graph_edges justification graph_contribution_chars
"""


def test_every_route_is_in_the_manual(api):
    paths = api.get("/openapi.json")["paths"]
    manual = (Path(__file__).parents[2] / "docs" / "http-api.md").read_text(encoding="utf-8")
    assert set(paths) - set(re.findall(r"`(?:[A-Z]+ )?(/[^`?]*)", manual)) == set()


def test_a_script_sets_up_a_run_plays_it_and_exports_it(api, served):
    served.troupe.moves = [BAD, BAD, GOOD[0]]
    api.post(
        "/update_llm_settings",
        provider="openai",
        model="small",
        temperature=0.2,
        judge_provider="openai",
        judge_model="big",
    )
    wanted = {"run_type": "constraints", "keeper_rule": "two_constraints", "graph_memory_mode": "inline"}
    api.post("/update_user_settings", **wanted, aim_system="on", context_window="4", run_label="=A")
    settings = api.get("/get_session_settings")["settings"]
    assert settings.items() >= (wanted | {"aim_system": True, "context_window": 4, "judge_model": "big"}).items()
    api.post("/reset_run_trail")
    first, second = api.get("/get_agent_graphs")
    api.post("/toggle_agent_mute", agent_id=first["id"])
    api.post("/submit", user_message="Begin.", max_turns=3, fast_graph_run="true")
    assert [api.get("/generate")["play"] for _ in range(4)] == [True, True, False, False]
    rows = list(csv.DictReader(io.StringIO(api.http.get("/export_run_data").text)))
    assert set(ORIGINAL_COLUMNS.split()) <= set(rows[0])
    assert [row["keeper_verdict"] for row in rows] == ["rejected", "rejected", "accepted"]
    assert {(row["agent"], row["model"], row["run_label"]) for row in rows} == {(second["name"], "small", "'=A")}
    assert int(rows[1]["graph_contribution_chars"]) > 0
    assert [each["model"] for each in served.models.requests[:3]] == ["big", "small", "big"]
    assert list(api.rows()[0]) == list(rows[0])


def test_rows_keep_the_settings_that_they_were_played_under_and_runs_export_apart(api, served):
    api.play(1)
    api.set(aim_system=False, run_label="first")
    api.play(1)
    assert [(row["aim_system"], row["llm_calls"], row["run_label"]) for row in api.rows()] == [
        (True, 3, "first"),
        (False, 1, "first"),
    ]
    assert api.post("/reset_run_trail", run_label="second")["turns"] == 2
    assert api.rows() == []
    api.play(1)
    assert [(row["turn"], row["run_label"]) for row in api.rows()] == [(3, "second")]
    assert [row["run"] for row in api.rows(all_runs=True)] == [1, 1, 2]


@pytest.mark.parametrize("task", ["chat", "constraints"])
def test_a_run_with_no_turn_exports_the_header_that_its_first_turn_will_have(api, task):
    api.set(task=task)
    empty = api.http.get("/export_run_data").text.splitlines()
    api.play(1)
    assert empty == api.http.get("/export_run_data").text.splitlines()[:1]


def test_with_the_aim_system_off_the_graph_is_neither_read_nor_lost(api, served):
    api.set(graph_memory_mode="description")
    api.play(2)
    api.set(aim_system=False)
    api.play(2)
    assert "Try plan" not in served.troupe.prompts("actor")[2]
    api.set(aim_system=True)
    api.play(1)
    assert "- Try plan 1 of Mara." in served.troupe.prompts("actor")[4]


def test_the_panel_offers_every_setting_of_the_agent_that_names_no_file(api):
    fields = {each["name"]: each for each in api.get("/api/run_settings")["fields"]}
    hidden = {name for name in AgentSettings.model_fields if name not in fields and not name.endswith("_sha256")}
    assert hidden == {"agents", "donor_graph", "donor_trusted", "task_data", "task_targets"}
    assert (fields["graph_recall_k"]["minimum"], fields["graph_recall_k"]["maximum"]) == (1, 20)
    assert fields["graph_memory_mode"]["choices"][1] == {"value": "inline", "label": "Said once"}
    settings = api.get("/get_session_settings")["settings"]
    assert {name: each["default"] for name, each in fields.items()}.items() <= settings.items()
    assert api.set(**settings) == settings
    assert api.set(**settings | {"run_type": "hidden_norm"})["task"] == "hidden_norm"
    tasks = {each["name"]: each for each in api.get("/api/run_types")["run_types"]}
    assert "ascending" in tasks["rule_induction"]["rules"]
    assert "task_data" in tasks["ddx_clinic"]["error"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"graph_memory_mode": "graf"}, "Did you mean 'graph'?"),
        ({"contxt_window": 3}, "Did you mean 'context_window'?"),
        ({"task": "constraints", "keeper_rule": "ascending"}, "has no keeper_rule"),
        ({"persistence": 7}, "patience (6) is below"),
        ({"judge_temperature": 3}, "judge_temperature cannot be 3"),
        ({"provider": "", "model": ""}, "needs a model"),
        ({"task": "clinic", "run_type": "diagnosis"}, "given twice"),
    ],
)
def test_a_bad_setting_is_refused_with_all_that_came_with_it(api, given, words):
    assert words in api.refusal("/update_user_settings", run_label="kept?", **given)
    assert api.get("/get_session_settings")["settings"]["run_label"] == ""


@pytest.mark.parametrize("task", ["chat", "constraints"])
def test_the_study_file_passes_plan_and_holds_peoples_text_as_text(api, lab, task):
    text = "\"\"\" ''' \\ ${actor.model} $base\nraise SystemExit(9) ???"
    api.post("/save_agent_settings", agent_id="Mara", agent_name="Dr. <O'Neil>", goal=text, model="big", patience=2)
    api.set(task=task, scene=text, order_salt=text, context_window=5, run_label=text, judge_temperature=0)
    source = api.http.get("/export_study").text
    lab.write("studies/trial.py", "").write_text(source, encoding="utf-8")
    planned = lab.command("plan", "trial")
    assert planned.status == 0, planned.err
    base = ast.literal_eval(ast.parse(source).body[-1].value.keywords[0].value)
    assert (base["order_salt"], base["context_window"], base["judge"]["temperature"]) == (text, 5, 0)
    if task == "chat":
        assert base["agents"]["Dr ONeil"].items() >= {"goal": text, "role": "speaker_1", "patience": 2}.items()
    else:
        assert (base["actor"]["model"], base["patience"]) == ("openai/big", 2)


def test_the_connection_test_says_what_happened_and_changes_nothing(api, served):
    served.models.respond = lambda body: f"Hello from {body['model']}."
    assert api.post("/test_llm_configuration", model="other")["message"] == "Hello from other."
    assert not {"temperature", "max_tokens", "max_completion_tokens"} & served.models.requests[-1].keys()
    assert api.get("/get_llm_settings")["settings"]["model"] == "x"
    served.models.respond = lambda body: Raw(503, "Warming up")
    result = api.post("/test_llm_configuration")
    assert not result["success"]
    assert "Warming up" in result["message"]
    assert "ANTHROPIC_API_KEY" in api.post("/test_llm_configuration", provider="anthropic")["message"]
    providers = {each["id"]: each for each in api.get("/get_llm_providers")["providers"]}
    assert (providers["local"]["ready"], providers["anthropic"]["ready"]) == (True, False)
    assert "HuggingFaceTB/SmolLM2-135M-Instruct" in api.get("/get_llm_models", provider="local")["models"]


@pytest.mark.parametrize("trust", [False, True])
def test_a_saved_graph_is_loaded_into_another_agent_and_recalled_there(api, served, trust):
    api.play(1)
    saved = api.post("/api/saved_graphs/from_agent/Mara", name="Dead ends")
    assert (saved["nodes"], saved["edges"]) == (2, 1)
    api.post("/create_new_chat")
    api.set(graph_memory_mode="description")
    api.post(f"/api/saved_graphs/{saved['graph_id']}/load_into/Tom", trust=trust)
    api.play(2)
    assert "Try plan 1 of Mara." in served.troupe.prompts("actor")[-1]
    assert ("[unverified" in served.troupe.prompts("actor")[-1]) != trust
    assert "Dead ends" not in "".join(served.troupe.prompts("actor"))
    api.post("/reset")
    assert api.aims("Tom") == ["Try plan 1 of Mara._NoGo"]
    api.post("/delete_last_response")
    assert api.aims("Tom") == []


def test_graphs_are_downloaded_uploaded_merged_viewed_and_deleted(api):
    api.play(2)
    first = api.post("/save_graph", agent_id="Mara", name="<i>One</i>")["graph_id"]
    content = api.http.get("/download_graph/Tom").content
    second = api.http.post("/api/saved_graphs/upload", files={"file": ("Two.graphml", content)}).json()["graph_id"]
    merged = api.post("/api/saved_graphs/merge", graph_ids=[first, second], link_similar=False)
    assert (merged["nodes"], merged["sources"]) == (3, ["<i>One</i>", "Two"])
    place = f"/api/saved_graphs/{merged['graph_id']}"
    assert len(from_graphml(api.http.get(f"{place}/download").content, "").ruled_out()) == 2
    assert "<i>One" not in api.http.get(f"{place}/visualize").text
    assert "Try plan 2 of Tom." in api.http.get("/visualize_pyvis?agent_id=Tom&hide_nogo=1").text
    assert "twice" in api.refusal("/api/saved_graphs/merge", graph_ids=[first, first])
    assert api.http.delete(place).is_success
    api.get(place, 404)
    refused = api.http.post("/api/saved_graphs/upload", files={"file": ("notes.txt", b"Not a graph")})
    assert (refused.status_code, "notes.txt" in refused.text) == (400, True)


def test_graphs_are_imported_combined_and_assigned(api):
    api.play(2)
    api.post("/import_graph", agent_id="Mara", source_agent_id="Tom", namespace="tom")
    assert sorted(api.aims("Mara")) == ["Try plan 1 of Mara._NoGo", "tom::Try plan 2 of Tom._NoGo"]
    assert api.post("/combine_graphs", agent_id="Tom")["agents"][1]["nodes"] == 3
    assert api.play(2)["agents"][1]["nodes"] == 4
    preset = api.post("/api/agent_library", agent_name="Ann", goal="Win.")["preset_id"]
    example = api.get("/api/saved_graphs")["graphs"][-1]
    chat = api.post("/create_new_chat", preset_ids=[preset], graph_assignments={preset: example["graph_id"]})
    assert (chat["chat_mode"], chat["agents"][0]["nodes"] > 5) == ("you_agent", True)


def test_an_agent_finds_a_route_in_a_merged_graph_by_real_embeddings(api, served):
    served.troupe.verdict = {"rating": 7, "status": "achieved", "next_aim": "Try to buy the bicycle for 80."}
    api.play(4)
    saved = [api.post("/save_graph", agent_id=name)["graph_id"] for name in ("Mara", "Tom")]
    merged = api.post("/api/saved_graphs/merge", graph_ids=saved, namespace=True)
    assert "Similar" in api.http.get(f"/api/saved_graphs/{merged['graph_id']}/download").text
    api.post("/create_new_chat")
    api.set(graph_memory_mode="graph")
    api.post(f"/api/saved_graphs/{merged['graph_id']}/load_into/Mara", trust=True)
    route = api.get("/graph_info/Mara")["path_to_goal"]
    row = api.play(1)["messages"][-1]["row"]
    assert (row["aim"], row["aim_chosen_this_turn"]) == (route["next_aim"], "graph_path")
