"""What docs/demonstration.md and results/ say of the real studies follows from their journals."""

import csv
import io
import json
import runpy
import shutil
import tarfile

import pytest

import goalgraph
from goalgraph.agent.graph.graphml import read_graph
from goalgraph.agent.tasks.language.sentences import words
from support.lab import REPO

PAGE = (REPO / "docs" / "demonstration.md").read_text(encoding="utf-8")
DONORS = REPO / "studies" / "donors"


@pytest.fixture
def reviewer(lab):
    """A folder with the journals and the registrations, and no settings of its own."""
    shutil.rmtree(lab.path / "conf")
    shutil.copytree(REPO / "registrations", lab.path / "registrations")
    with tarfile.open(REPO / "results" / "store.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
        archive.extractall(lab.path)
    return lab


def row_of(result):
    means = ", ".join(f"{sample['mean']:.2f}" for sample in result["samples"].values())
    effect = "{:.2f} ({:.2f} to {:.2f})".format(result["effect"], *result["ci"])
    return f"| {means} | {effect} | {result['p_adjusted']:.2g} | {result['verdict']} |"


@pytest.mark.parametrize("study", ["looping", "paving", "forgetting"])
def test_a_study_verifies_and_its_table_and_figures_are_those_published(reviewer, study):
    verified = reviewer.command("verify", study)
    assert verified.status == 0, verified.out
    assert "this is the plan in" in verified.out and "played again from the journal" in verified.out
    published = (REPO / "results" / f"{study}.csv").read_text(encoding="utf-8")
    for old, new in zip(csv.DictReader(io.StringIO(published)), reviewer.export(study=study), strict=True):
        assert old.items() <= new.items()
    results = json.loads((reviewer.folder(study) / "results.json").read_bytes())
    claims = [results["fingerprint"][:12], *map(row_of, results["hypotheses"])]
    assert [claim for claim in claims if claim not in PAGE] == []


def test_the_outside_agents_bundle_verifies_and_has_the_published_figures(reviewer):
    bundle = REPO / "results" / "calculator_agent.zip"
    verified = reviewer.command("verify", str(bundle))
    assert (verified.status, "your page: it began as the plan in" in verified.out) == (0, True), verified.out
    results = goalgraph.load(bundle)
    claims = []
    for arm, rows in results.sessions.query("finished").groupby("arm"):
        given = rows["answer"].fillna("").str.findall(r"\d+\.\d+").str[-1].astype(float)
        near, tokens = ((given - rows["item.target"]).abs() <= 1).sum(), rows[["input_tokens", "output_tokens"]].mean()
        claims.append(
            "| `{}` | {} of {} | {} | {:.0f}, {:.0f} |".format(arm, rows["correct"].sum(), len(rows), near, *tokens)
        )
    [result] = reviewer.command("report", str(bundle), "--json").json["hypotheses"]
    figures = (result["effect"], result["ci_level"], *result["ci"], result["p_adjusted"])
    claims += ["{:.2f} ({:.2%} interval {:.2f} to {:.2f}; p = {:.2g},".format(*figures), f"was {result['verdict']}"]
    assert [claim for claim in claims if claim not in PAGE] == []


def test_the_3b_models_looping_replays_and_has_the_published_figures(reviewer):
    bundle = REPO / "results" / "looping_3b.zip"
    verified = reviewer.command("verify", str(bundle), "--replay")
    assert verified.status == 0, verified.out
    assert "your page: it began as the plan in" in verified.out and "30 sessions played again" in verified.out
    results = goalgraph.load(bundle)
    arms, [result] = results.sessions.query("finished").groupby("arm"), results.hypotheses.to_dict("records")
    ratings = results.turns.groupby("keeper_verdict")["judge_rating"].mean()
    claims = [
        "| {off:.2f}, {full:.2f} |".format(**arms["near_dup_rate"].mean()),
        "| {off:.1f}, {full:.1f} |".format(**arms["longest_streak"].mean()),
        "| {off}, {full} |".format(**arms["solved"].sum()),
        "({accepted:.1f} against {rejected:.1f} of 7)".format(**ratings),
        "{effect:.2f} ({ci_level:.2%} interval {ci_low:.2f} to {ci_high:.2f})".format(**result),
        "{verdict}, and stopped as futile".format(**result),
    ]
    assert [claim for claim in claims if claim not in PAGE] == []


def test_the_count_of_copied_proofs(reviewer):
    donor = read_graph(DONORS / "scripted_constraints.graphml")
    proofs = [set(words(donor.info(node).proof_move)) for node in donor.live_nodes()]
    turns = reviewer.export("--turns", study="paving")
    counted = [set(words(row["keeper_move"])) for row in turns if row["arm"] == "paved" and row["advanced"] == "True"]
    copies = sum(any(len(proof & sentence) >= 0.85 * len(proof) for proof in proofs) for sentence in counted)
    assert f"{copies} of the {len(counted)} sentences" in " ".join(PAGE.split())


def test_the_donors_are_what_their_script_writes(tmp_path):
    runpy.run_path(shutil.copy(DONORS / "pave.py", tmp_path), run_name="__main__")
    written, kept = ({path.name: path.read_bytes() for path in each.glob("*.graphml")} for each in (tmp_path, DONORS))
    assert written == kept != {}
