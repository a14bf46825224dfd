"""What every format says of planned looks: their table, what they saved, and how to read what they left."""

from goalgraph_analysis.design import HOPE_OF_CONTRADICTION, HOPE_OF_SUPPORT
from goalgraph_analysis.hypotheses import Equivalence
from goalgraph_analysis.report import wording
from goalgraph_analysis.report.content import Table
from goalgraph_analysis.report.wording import counted, listed, p_value
from goalgraph_analysis.results import Analysis, Path, Step

KEY = (
    "At each look the test's own p is compared with the level. The repeated p allows for every look so far, and is "
    "the one that Holm's adjustment takes."
)


def paths(analysis: Analysis) -> list[Path]:
    """Those that have begun."""
    return [each for each in analysis.looks.paths if each.steps] if analysis.looks else []


def savings(analysis: Analysis) -> str:
    """Empty without looks."""
    if analysis.looks is None:
        return ""
    ended, planned = analysis.looks.ended, len(analysis.design.looks)
    spared, assigned = (sum(getattr(each, name) for each in analysis.flow.values()) for name in ("spared", "assigned"))
    saved = f"{spared:,} of the {counted(assigned, 'planned session')} ({spared / max(1, assigned):.0%})"
    if analysis.looks.open_arms:
        return f"Looks tested: {ended} of {planned}." + f" So far they have saved {saved}." * bool(spared)
    where = f"The study stopped at look {ended} of {planned}" if ended < planned else "The study ran to its last look"
    return f"{where}. The looks saved {saved if spared else 'no session'}."


def look_table(analysis: Analysis, path: Path) -> Table:
    header = [
        "look",
        f"{analysis.design.unit}s an arm",
        "effect",
        "own p",
        "level",
        "repeated p",
        "adjusted p",
        "decision",
    ]
    rows = [
        [
            f"{step.look} of {len(analysis.design.looks)}",
            f"{step.units:,}",
            "-" if step.effect is None else wording.effect_size(path.hypothesis, step.effect),
            *map(p_value, (step.p, step.level, step.repeated_p, step.p_adjusted)),
            _decision(step),
        ]
        for step in path.steps
    ]
    if len(analysis.design.hypotheses) > 1:
        return Table(header, rows)
    return Table([*header[:-2], header[-1]], [[*row[:-2], row[-1]] for row in rows])


def _decision(step: Step) -> str:
    return {
        "open": "go on",
        "withheld": f"go on: {step.note}",
        "significant": "significant" if step.share == 1 else "stop: significant",
        "futile": "stop: futile",
        "last": "the planned end",
    }[step.state]


def caveat(analysis: Analysis) -> str:
    """For the descriptive tables. Empty unless some arm stopped early."""
    if not analysis.looks or not any(each.spared for each in analysis.flow.values()):
        return ""
    uneven = (
        "Arms stopped at different looks, so one marked with its last look has fewer blocks than others, and "
        "their means are not over the same ones. Tests and main effects compare only the blocks that they share. "
    )
    return uneven * bool(wording.stopped_sooner(analysis)) + "Descriptive figures do not allow for the early stop."


def methods_of_looks(analysis: Analysis) -> list[str]:
    """The sentences for the methods paragraph."""
    design = analysis.design
    if analysis.looks is None:
        return []
    one_sided = [isinstance(each, Equivalence) for each in design.hypotheses]
    sentences = [
        f"The design is group-sequential, with {counted(len(design.looks), 'planned look')}, at "
        f"{listed(f'{each:.0%}' for each in design.looks)} of the planned size. By the share t it spends alpha times "
        "t cubed (Kim and DeMets, 1987), and at each look a test's own p is compared with the nominal level.",
        "Each p is the least repeated p up to the look at which its hypothesis stopped, and each effect's interval "
        "is a repeated one, at the nominal level of its look.",
    ]
    if len(analysis.hypotheses) > len(design.hypotheses):
        sentences.append("A hypothesis that was added later is the exception: it has a plain p and interval.")
    if not all(one_sided):
        sentences.append(
            f"A hypothesis stops as futile once the predictive chance of support is under {HOPE_OF_SUPPORT:.0%} and "
            f"that of contradiction under {HOPE_OF_CONTRADICTION:.0%}; the boundaries do not rely on that."
        )
    if any(one_sided):
        sentences.append("Equivalence spends alpha on one side, and never stops as futile.")
    if len(design.hypotheses) > 1:
        sentences.append(
            "A stopped hypothesis reads no later session, and keeps its p in the family (Maurer and Bretz, 2013)."
        )
    if any(each.uncorrected for each in analysis.hypotheses):
        sentences.append("The judge's own scores decided when to stop, and the corrected test was made at that look.")
    is_early = any(each.look and each.look.early for each in analysis.hypotheses)
    return [*sentences, savings(analysis), *["Estimates are not corrected for early stopping."] * is_early]
