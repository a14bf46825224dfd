"""One function a study. The only figures written here are the original's claims, which are the quoted ones."""

from pathlib import Path

import pandas as pd

from goalgraph_analysis.published.figures import Finding, count, measure, z_variants
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test

TABLES = Path(__file__).parent / "tables"


def recompute(folder: Path = TABLES) -> list[Finding]:
    studies = {"replicate": _replicate, "scaffold": _scaffold, "floorlift": _floorlift, "guard": _guard, "fork": _fork}
    return [study(pd.read_csv(folder / f"{name}.csv", keep_default_na=False)) for name, study in studies.items()]


def _replicate(runs: pd.DataFrame) -> Finding:
    off, scaffold = _arms(runs, "off", "scaffold")
    z = z_variants(off.near_dup_rate, scaffold.near_dup_rate)
    recalled = scaffold[scaffold.graph_contribution_chars > 0]
    unsolved = [arm.near_dup_rate[arm.solved == 0] for arm in (off, scaffold)]
    figures = [
        count("solved, scaffold", "9/20", *_solved(scaffold)),
        count("solved, off", "1/20", *_solved(off)),
        measure("solved, Fisher p", "0.0084", fisher_test(_solved(scaffold), _solved(off)).p, ".6f"),
        measure("near-duplicate rate, off", "0.27", off.near_dup_rate.mean(), ".2f"),
        measure("near-duplicate rate, scaffold", "0.15", scaffold.near_dup_rate.mean(), ".2f"),
        measure("near-duplicate rate, z with no correction", "2.37", z.plain, ".3f"),
        measure("near-duplicate rate, z corrected for ties", None, z.ties, ".3f"),
        measure("near-duplicate rate, exact p", None, _exact_p(off.near_dup_rate, scaffold.near_dup_rate), ".3g"),
        measure("mean longest repeat streak, off", "7.0", off.longest_streak.mean(), ".2f"),
        measure("mean longest repeat streak, scaffold", "2.9", scaffold.longest_streak.mean(), ".2f"),
        count("scaffold runs that recall reached", None, len(recalled), len(scaffold)),
    ]
    notes = [
        f"The claimed z = 2.37 is the Mann-Whitney z with no correction ({z.plain:.4f}), or with both the tie and the "
        f"continuity correction ({z.ties_and_continuity:.4f}); two decimals cannot tell which. Corrected for ties "
        f"alone, as our own reports do, z is {z.ties:.4f}. The exact p needs no such choice.",
        f"Recall from the graph reached a prompt in only {len(recalled)} of the {len(scaffold)} scaffold runs, and "
        f"{recalled.solved.sum()} of those were solved. So this study speaks for aims and a judge, not for the graph.",
        "A solved run stops early, and so has less time to loop. Among unsolved runs the near-duplicate rates are "
        f"{unsolved[0].mean():.3f} against {unsolved[1].mean():.3f} (exact p = {_exact_p(*unsolved):.2f}, unplanned).",
    ]
    setup = "A 3B model seeks sentences that fit hidden rules, alone (off) or with aims, a judge and recall (scaffold)."
    return Finding("replicate", "Does the aim scaffold help a small model?", setup, figures, notes)


def _scaffold(runs: pd.DataFrame) -> Finding:
    off, none, graph = (arm.near_dup_rate for arm in _arms(runs, "off", "none", "graph"))
    aims, both = z_variants(off, none), z_variants(off, graph)
    figures = [
        measure("near-duplicate rate, off against none, z", "2.02", aims.plain, ".3f"),
        measure("near-duplicate rate, off against graph, z", "3.35", both.plain, ".3f"),
    ]
    notes = [f"Both claims are z with no correction. Corrected for ties, they are {aims.ties:.3f} and {both.ties:.3f}."]
    setup = "An earlier, smaller study of the same task: no aims (off), aims alone (none), or aims and recall (graph)."
    return Finding("scaffold", "Do aims cut looping, with and without recall?", setup, figures, notes)


def _floorlift(runs: pd.DataFrame) -> Finding:
    fresh, paved = _arms(runs, "fresh", "concrete")
    answers = (paved.distinct_accepted, fresh.distinct_accepted)
    z, solved_p = z_variants(*answers), fisher_test(_solved(paved), _solved(fresh)).p
    helped = (fresh.graph_contribution_chars > 0).sum()
    figures = [
        measure("distinct accepted answers per run, fresh", "0.00", fresh.distinct_accepted.mean(), ".2f"),
        measure("distinct accepted answers per run, concrete", "0.80", paved.distinct_accepted.mean(), ".2f"),
        measure("distinct accepted answers, z corrected for ties", "3.03", z.ties, ".3f"),
        measure("distinct accepted answers, exact p", None, _exact_p(*answers), ".3g"),
        count("solved, concrete", "3/20", *_solved(paved)),
        count("solved, fresh", "0/19", *_solved(fresh)),
        measure("solved, Fisher p", None, solved_p, ".3g"),
        count("accepted answers in the donor's shape", "18/19", paved.template_hits.sum(), paved.accepted.sum()),
    ]
    notes = [
        f"This claim is z corrected for ties, unlike those above. With no correction it would be {z.plain:.3f}.",
        f"Arm fresh has {len(fresh)} runs because {runs.lost[runs.arm == 'fresh'].sum()} was lost and not run again.",
        f"The original calls arm fresh unaided, but its own graph reached a prompt in {helped} of those runs.",
        f"{paved.template_hits.sum()} of {paved.accepted.sum()} accepted answers have the shape that the donor graph "
        "proved. So does the task's own worked example, which leaves open where the model learnt it.",
    ]
    setup = "On a harder task, the 3B model starts with an empty graph (fresh) or a strong model's (concrete)."
    return Finding("floorlift", "Does a donor's graph lift a small model?", setup, figures, notes)


def _guard(runs: pd.DataFrame) -> Finding:
    unguarded, guarded = (arm.retreads / arm.proposals for arm in _arms(runs, "graph", "guard"))
    p = _exact_p(unguarded, guarded)
    figures = [
        measure("retreads per proposal, graph", "0.120", unguarded.mean(), ".3f"),
        measure("retreads per proposal, guard", "0.032", guarded.mean(), ".3f"),
        measure("retreads per proposal, exact p", None, p, ".3g"),
    ]
    notes = [
        f"Each is the mean of its runs' own ratios. The drop is {'not ' * (p > 0.05)}significant at 0.05, two-sided."
    ]
    setup = "A retread repeats a rejected proposal. Arm guard is arm graph with one redraft after each."
    return Finding("guard", "Does a guard stop retreads?", setup, figures, notes)


def _fork(runs: pd.DataFrame) -> Finding:
    arms = {name: arm for name in ("judgement", "scratchpad") for arm in _arms(runs, name)}
    took, forks = (sum(arm[name].sum() for arm in arms.values()) for name in ("forks_took_graph", "forks"))
    figures = [
        measure("choices of aim", "481", forks, "d"),
        measure("share that took an aim from the graph", "96%", took / forks, ".1%"),
    ]
    shares = ", ".join(f"{arm.forks_took_graph.sum() / arm.forks.sum():.1%} in {name}" for name, arm in arms.items())
    notes = [f'The "96%" is {took}/{forks}, which rounds to {took / forks:.0%}. By arm it is {shares}.']
    setup = "In a diagnosis task, the agent picks each new aim from the graph's offers, or invents one."
    return Finding("fork", "Do agents take the graph's aims when free to choose?", setup, figures, notes)


def _arms(runs: pd.DataFrame, *names: str) -> list[pd.DataFrame]:
    return [runs[(runs.arm == name) & (runs.lost == 0)] for name in names]


def _solved(arm: pd.DataFrame) -> tuple[int, int]:
    return int(arm.solved.sum()), len(arm)


def _exact_p(first: pd.Series, second: pd.Series) -> float:
    return mann_whitney_test(first.tolist(), second.tolist()).p
