"""Items, factors and scores, wherever a study's results are shown."""

import json
import shutil
from contextlib import chdir

import pandas as pd
import pytest
from mlflow import MlflowClient

import goalgraph
from goalgraph.results.mlflow_view import View
from goalgraph.store.folder import Folder
from support.app import Served
from support.lab import REPO, Lab
from support.server import ModelServer, schema_of

ROWS = [
    {
        "key": f"00{n}",
        "who": f"c{n // 2}",
        "q": f"=<i>{n}",
        "text": "x" * 2000,
        "meta": {"level": n},
        "target": ["Paris"],
    }
    for n in range(4)
]
STUDY = """
from goalgraph.scorers import exact, f1, includes
study = Study(
    subject=answer_prompt,
    items=Items("rows.jsonl", id="key", cluster="who"),
    factors={"prompt": {"terse": {"prompt": "{q}"}, "kind": {"prompt": "Please: {q}"}}, "actor.top_k": [5, 10]},
    scorers=%s,
    hypotheses=[%s],
)
"""
JUDGED = '{"right": %s("answer"), "polite": Judge("Is it polite?", of="answer")}'
PREFERS = 'Preference("Which is clearer?", of="answer", higher="kind/5", lower="terse/5")'


def write_study(lab, scorers='{"right": exact("answer")}', hypotheses=""):
    lab.write("studies/rows.jsonl", "".join(json.dumps(each) + "\n" for each in ROWS))
    lab.study(STUDY % (scorers, hypotheses))


def test_items_and_factors_are_columns_and_the_agents_are_not(lab, server):
    server.respond = lambda body: "Paris" if "Please" in str(body) else "Lyon"
    write_study(lab)
    shown = lab.command("run", "trial", *server.overrides)
    (lab.path / "studies" / "rows.jsonl").unlink()
    [row] = [each for each in lab.export() if (each["arm"], each["item_id"]) == ("kind/10", "003")]
    names = ("cluster", "item.q", "item.meta.level", "prompt", "config.prompt", "actor.top_k", "right")
    assert [row[name] for name in names] == ["c1", "'=<i>3", "3", "kind", "Please: {q}", "10", "True"]
    assert row["item.text"].startswith("2,000 characters") and not {"item.target", "run_label"} & row.keys()
    assert {each["item_id"] for each in lab.export("--turns")} == {each["key"] for each in ROWS}
    pages = [shown.out + shown.err, *((lab.folder() / name).read_text() for name in ("report.html", "registration.md"))]
    assert all("4 read, in 2 clusters by" in each and "exact(" in each for each in pages)
    assert not any("judge." in each for each in [*pages, *row])
    assert "<td>003</td>" in pages[1] and "<i>3" not in pages[1]

    means = goalgraph.load("trial").means.set_index(["outcome", "arm"]).loc["right"]
    assert means["mean"].to_dict() == {"terse/5": 0, "terse/10": 0, "kind/5": 1, "kind/10": 1}
    assert means.loc["kind/5", ["n", "ci_high", "prompt"]].tolist() == [4, 1, "kind"]
    effects = goalgraph.load("trial").main_effects.set_index(["outcome", "factor"]).loc["right", "prompt"]
    assert effects["ci_low"] < effects["effect"] == 1
    assert 0 <= means.loc["kind/5", "ci_low"] < 1

    stored = lab.folder() / "items.jsonl"
    stored.write_text(stored.read_text().replace("003", "009"))
    exported = lab.command("export", "trial")
    assert "items.jsonl does not hold the items" in exported.err and ",009," not in exported.out
    stored.unlink()
    assert "items.jsonl was removed" in lab.command("report", "trial", "--json").out
    assert {each["cluster"] for each in lab.export()} == {"0", "1"}


def test_an_export_gives_the_range_of_a_tested_score(lab, server):
    write_study(
        lab, '{"near": f1("answer")}', 'Difference("near", higher={"prompt": "kind"}, lower={"prompt": "terse"})'
    )
    lab.run(*server.overrides)
    assert json.loads(lab.export()[0]["ranges"]) == {"near": [0, 1]}


def test_a_pilot_finds_an_item_by_its_id(lab, server):
    write_study(lab)
    assert lab.command("run", "trial", *server.overrides, "--pilot", "--item", "002").status == 0
    assert {each["messages"][0]["content"][-1] for each in server.requests} == {"2"}


def test_a_released_store_needs_no_items(lab):
    shutil.copytree(REPO / "tests" / "samples" / "reported_1", lab.path, dirs_exist_ok=True)
    exported = lab.command("export", "trial")
    assert (exported.status, len(exported.out.splitlines())) == (0, 13) and "items.jsonl" not in exported.err


def test_every_frame_saves_as_parquet_whatever_was_recorded(lab):
    lab.study("""
        def play(session):
            n = session.item["id"]
            odd = {"mixed": [1, "one", None][n], "empty": {}, "huge": 10 ** (200 * n), "long": 2**64 + n, "list": [n]}
            odd |= {"nested": [[1, "a"], {"b": "\\ud800"}, True][n], "half": "\\ud83d"}
            session.ask("judge", [{"role": "user", "content": "Hello"}])
            session.record(**odd)
            return odd | {"item_id": "mine", "won": n > 0}

        arms = {"a": {"task": 1}, "b": {"task": "two"}}
        study = Study(subject=play, items=[{"id": n} for n in range(3)], arms=arms,
                      waive={"task": "Unread.", "identical_arms": "Alike."},
                      hypotheses=[McNemar("won", higher="a", lower="b")])
    """)
    lab.run()
    results = goalgraph.load("trial")
    for name in ("sessions", "turns", "hypotheses", "means", "main_effects", "repeats"):
        getattr(results, name).to_parquet("saved.parquet")
        assert pd.read_parquet("saved.parquet").shape == getattr(results, name).shape
    own = results.sessions.query("arm == 'a'")
    assert (own["list"].tolist(), own["mixed"].dropna().tolist()) == ([[0], [1], [2]], ["1", "one"])
    assert (own["huge"].tolist()[2], own["task"].tolist()[0]) == (str(10**400), "1")
    assert (own["item_id"].tolist(), own["item.id"].tolist()) == (["mine"] * 3, [0, 1, 2])
    assert own["won"].dtype == bool and "judge.model" in own


@pytest.fixture(scope="module")
def rescored(tmp_path_factory):
    """A judged study whose rule was mended after the run."""
    lab, server = Lab(tmp_path_factory.mktemp("rescored")), ModelServer()

    def respond(body):
        verdict = {"reason": "<b>Courteous", "verdict": "tie" if "clearer" in str(body) else "yes"}
        return json.dumps(verdict) if schema_of(body) else f"It is Paris, I think, for {body['messages']}"

    server.respond = respond
    words = [*server.overrides, "judge.model=openai/j", f"judge.api_base={server.url}"]
    with chdir(lab.path):
        write_study(lab, JUDGED % "exact", PREFERS)
        lab.run(*words, "--name", "plain")
        lab.run(*words, "--name", "main")
        write_study(lab, JUDGED % "includes", PREFERS)
        assert lab.command("amend", "trial", *words, "--name", "main", "--reason", "Mended.").status == 0
        lab.run(*words, "--name", "main")
    server.close()
    return lab


def test_the_web_app_shows_items_and_scores(rescored):
    journal = min((rescored.folder(name="plain") / "sessions").glob("terse_5*"))
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))  # its judge has yet to score
    with Served(rescored.path) as app, app.client() as http:
        assert "3 of 4 finished, 1 begun" in http.get("/studies/trial/plain").text
        listed = http.get("/studies/trial/main").text
        page = http.get(f"/studies/trial/main/sessions/{journal.stem}").text
        assert "The mean of polite in each cell" in http.get("/studies/trial/main/results").text
        turns = http.get(f"/studies/trial/main/sessions/{journal.stem}/turns").json()
    assert listed.count("4 of 4 finished") == 4
    assert (turns["state"], [each["calls"] for each in turns["turns"]]) == ("finished", [1])
    shown = (
        "Item 000",
        "=&lt;i&gt;0",
        "right: no",
        "Scorer right, as amended",
        "&lt;b&gt;Courteous",
        "Is it polite?",
    )
    assert "Which is clearer?" in page and "<dt>preferred</dt><dd>0.5</dd>" in page
    assert [each for each in shown if each not in page] == []


def test_mlflow_has_items_levels_and_scores(rescored, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    uri = (tmp_path / "view").as_uri()
    view = View(Folder(rescored.path / "mlruns", "trial", "main"), uri)
    view.sync_live()
    view.sync_all()
    client = MlflowClient(uri)
    query = "params.item_id = '003' and params.arm = 'kind/5'"
    [run] = client.search_runs([client.get_experiment_by_name("trial").experiment_id], query)
    assert [run.data.params[name] for name in ("cluster", "item.q", "factor.prompt")] == ["c1", "=<i>3", "kind"]
    assert [run.data.metrics[name] for name in ("right", "right_amended", "polite", "preferred")] == [0, 1, 1, 0.5]
