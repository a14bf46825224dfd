"""`goalgraph reproduce`: the original's figures, from its own tables."""

import shutil

import pytest
from scipy import stats

from goalgraph_analysis.published.figures import z_variants
from goalgraph_analysis.published.studies import TABLES, recompute

EXPECTED = {
    ("replicate", "solved, Fisher p"): 0.00836173,
    ("replicate", "near-duplicate rate, off"): 0.27055,
    ("replicate", "near-duplicate rate, scaffold"): 0.1483,
    ("replicate", "near-duplicate rate, z with no correction"): 2.3669,
    ("replicate", "near-duplicate rate, z corrected for ties"): 2.3831,
    ("replicate", "mean longest repeat streak, off"): 6.95,
    ("replicate", "mean longest repeat streak, scaffold"): 2.9,
    ("replicate", "scaffold runs that recall reached"): 4 / 20,
    ("scaffold", "near-duplicate rate, off against none, z"): 2.0207,
    ("scaffold", "near-duplicate rate, off against graph, z"): 3.3486,
    ("floorlift", "distinct accepted answers per run, fresh"): 0,
    ("floorlift", "distinct accepted answers per run, concrete"): 0.8,
    ("floorlift", "distinct accepted answers, z corrected for ties"): 3.0288,
    ("floorlift", "distinct accepted answers, exact p"): 0.003276,
    ("floorlift", "solved, Fisher p"): 0.230769,
    ("fork", "share that took an aim from the graph"): 459 / 481,
}


def test_every_claim_but_the_96_percent_is_reproduced(lab):
    studies = lab.command("reproduce", "--json").json["studies"]
    figures = {(study["table"], each["name"]): each for study in studies for each in study["figures"]}
    assert {key: figures[key]["value"] for key in EXPECTED} == pytest.approx(EXPECTED, rel=2e-4)
    assert [each["claimed"] for each in figures.values() if each["agrees"] is False] == ["96%"]


def test_the_output_sets_claims_beside_figures_and_explains_them(lab):
    result = lab.command("reproduce")
    text = " ".join(result.out.split())
    assert result.status == 0
    for pair in ("0.0084 0.008362", "7.0 6.95", "3.03 3.029", "3/20 3/20", "0/19 0/19", "0.120 0.120", "0.032 0.032"):
        assert f"{pair} agrees" in text
    for words in ("96% 95.4% DIFFERS", "459/481", "4 of the 20", "18 of 19", "2.3695", "transcribed by a model"):
        assert words in text
    assert "Marcus Anderson" in text and "Permission is hereby granted" in (TABLES / "NOTICE").read_text()


def test_figures_follow_the_tables(tmp_path):
    folder = shutil.copytree(TABLES, tmp_path / "tables")
    table = folder / "replicate.csv"
    table.write_text(table.read_text().replace("\noff,0,0,0,", "\noff,0,0,1,"))
    differing = [each.name for each in recompute(folder)[0].figures if each.agrees is False]
    assert differing == ["solved, off", "solved, Fisher p"]


def test_corrected_z_agrees_with_scipy():
    first, second = [0, 0, 1, 1, 2, 5], [1, 2, 2, 3, 5, 5, 8]
    z = z_variants(first, second)
    for value, continuity in ((z.ties, False), (z.ties_and_continuity, True)):
        expected = stats.mannwhitneyu(first, second, continuity, "less", method="asymptotic").pvalue
        assert stats.norm.cdf(value) == pytest.approx(expected)
