"""The methods paragraph, which describes only what an analysis used."""

from goalgraph_analysis.hypotheses import Difference
from goalgraph_analysis.report.stopping import methods_of_looks
from goalgraph_analysis.report.wording import confidence
from goalgraph_analysis.results import Analysis, HypothesisResult
from goalgraph_analysis.stats import paired, superiority

_CLUSTERS = (
    "Items of one cluster are not taken as independent: tests and intervals count clusters, and each effect is "
    "still over items. A rate's interval takes the effective number of clusters as its size."
)


def methods(analysis: Analysis) -> str:
    """Empty when nothing is tested."""
    if not analysis.hypotheses:
        return ""
    design, results = analysis.design, analysis.hypotheses
    sentences = [_unit(design.unit), "Every finished session is analysed in the arm it was assigned to."]
    if any(sample.copies[0] for each in results for sample in each.samples.values()):
        sentences.insert(1, "An arm's sessions that are copies by construction are averaged into one unit.")
    if design.has_clusters:
        sentences.insert(1, _CLUSTERS)
    if any(each.hypothesis.names_levels for each in results):
        sentences.append("A level is the mean of its cells within each block; a block that lacks a cell is missing.")
    by_test = sorted(results, key=lambda each: each.decided_by)
    sentences += dict.fromkeys(sentence for each in by_test for sentence in _test(each, analysis))
    if any(sample.rate for each in results for sample in each.samples.values()):
        sentences.append("Each arm's rate has Wilson's interval.")
    sided = any(each.hypothesis.test != "equivalence" for each in results)
    sentences.append(f"Alpha is {design.alpha:g}{', and tests of a difference are two-sided' * sided}.")
    if len(results) > 1:
        sentences += [
            _families(len(design.hypotheses), len(results)),
            "The adjusted p decides; intervals are not adjusted" + " for their number" * bool(design.looks) + ".",
        ]
    sentences += methods_of_looks(analysis)
    if any(each.bounds for each in results):
        sentences.append(
            "Lost sessions and missing values are left out, and bounded by repeating the tests with each of them "
            "set to the extremes against the effect and for it, and to the median. A verdict is given only if it "
            "holds in each case."
        )
    if any(each.verdict == "inconclusive" for each in results):
        sentences.append("Inconclusive means neither that the arms differ nor that they are alike.")
    return " ".join(sentences)


def _families(registered: int, tested: int) -> str:
    if registered in (0, tested):
        return f"Holm's adjustment covers the {tested} hypotheses together."
    return f"Holm's adjustment covers the {registered} registered apart from the {tested - registered} added later."


def _unit(unit: str) -> str:
    return {
        "session": "The unit is the session.",
        "chain": "The unit is the chain: the mean of one replicate's sessions, which depend on each other.",
        "item": "The unit is the item: the mean of an arm's repeats of it.",
    }[unit]


def _test(result: HypothesisResult, analysis: Analysis) -> list[str]:
    test, unit = result.decided_by, analysis.design.unit
    superior = (
        f"The effect of a rank test, the probability of superiority, is the chance that one {unit} of the first arm "
        "scores above one of the second, a tie counting half, with a score interval."
    )
    kind = "sign-flip" if analysis.design.has_clusters and analysis.design.pairs(result.hypothesis) else "t"
    scored = "Its p is never less than that of a score test, whose variance comes from the placements."
    description = {
        "fisher": ["Fisher's exact test compares rates, with Newcombe's interval for their difference."],
        "mcnemar": ["McNemar's exact test compares rates within blocks, with Newcombe's interval for paired rates."],
        "mann_whitney": [superior],
        "brunner_munzel": [superior, f"The Brunner-Munzel statistic is permuted, so spreads may differ. {scored}"],
        "paired_ranks": [superior, f"The paired rank test flips the signs of differences in midranks. {scored}"],
        "sign_flip": [
            "The sign-flip test compares means within blocks; its interval holds every shift that it would not reject."
        ],
        "difference": [
            "A difference is the mean of the differences within blocks, tested by flipping the signs of each "
            "cluster's total, or each block's where there are no clusters. Its interval holds every shift that this "
            "would not reject; where fewer than six differ, it inverts a test that allows for unseen worst cases."
        ],
        "prediction_powered": [
            "Where a judge's scores have labels, a prediction-powered t test decides (PPI++): each arm's mean is "
            "corrected by the judge's errors in a random sample of that arm, labelled blind. Two invented "
            "disagreements an arm enter its variance, and not its estimate."
        ],
        "non_inferior": ["Non-inferiority is tested against the stated margin, with the one-sided p doubled."],
        "equivalence": [
            "Equivalence is tested by two one-sided tests (TOST) against the stated margin, and shown with a "
            f"{confidence(analysis, result)} interval."
        ],
        "interaction": [f"The interaction is a {kind} test of the difference between two differences in means."],
    }[test]
    if isinstance(result.hypothesis, Difference) and result.hypothesis.repeats != "mean":
        description.append(
            "With k the planned repeats, pass@k is whether any of an item's repeats succeeds, and pass^k whether all "
            "do. An item with fewer than k values is missing."
        )
    if result.tally:
        description.append("A judge compared each pair of answers in both orders, and one wins only if it did in both.")
    return [*description, *filter(None, _details(result))]


def _details(result: HypothesisResult) -> list[str]:
    test, comparison = result.decided_by, result.comparison
    if comparison is None:
        return []
    adverse = "with one value at the adverse end of the outcome's range added to each arm"
    bounded = "a score test whose variance is taken as if unseen worst cases in the outcome's range made the null true"
    by_method = {
        ("brunner_munzel", "permutation"): f"It is permuted by {superiority.PERMUTATIONS:,} seeded draws.",
        ("brunner_munzel", "normal"): "In a large sample, the score test stands alone.",
        ("paired_ranks", "permutation"): f"Its flips are {paired.PERMUTATIONS:,} seeded draws.",
        ("equivalence", "welch"): f"For means, these are Welch's t tests, {adverse}.",
        ("equivalence", "paired_t"): f"For means, these are t tests of the differences within blocks, {adverse}.",
        ("equivalence", "score"): f"For rates, these are {'paired ' * bool(comparison.pairs)}score tests, "
        "corrected for continuity.",
        ("non_inferior", "score"): "For single yes-or-no pairs, this is Tango's score test.",
        ("non_inferior", "bounded"): f"For means, it is {bounded}.",
        ("equivalence", "bounded"): f"With clusters, each is {bounded}.",
        ("difference", "permutation"): f"Its p is from {paired.PERMUTATIONS:,} draws with a fixed seed.",
        (test, "clustered_t"): "Its p is never less than that of a t test with a cluster-robust variance.",
        ("interaction", "welch"): "Its variance is Welch's.",
        ("interaction", "paired_t"): "It is taken within each block.",
        ("interaction", "adjusted_welch"): (
            "For rates, it is corrected for continuity, and each variance is taken with one yes and one no added."
        ),
        ("sign_flip", "exact"): "The exact sign-flip p counts every way to flip the signs.",
        ("sign_flip", "permutation"): f"The sign-flip permutation p is from {paired.PERMUTATIONS:,} seeded draws.",
    }.get((test, comparison.method), "")
    skew = (
        "Unless its values are yes or no, a test of a difference in means allows for skew: its p includes the chance "
        "that one unit in ten is extreme and the sample holds none. Where only the plain test and the sign test pass, "
        "the verdict is that most blocks lean that way, and says nothing of the means."
    )
    named = {
        "fisher": "Fisher's exact test, which ignores the pairing, is reported too, and does not decide.",
        "mann_whitney": "The Mann-Whitney test of midranks is reported too, and does not decide; its z is "
        "tie-corrected, with no continuity correction.",
    }.get(result.hypothesis.test if result.named and test != result.hypothesis.test else "", "")
    return [by_method, skew * (test in ("sign_flip", "interaction", "difference")), named]
