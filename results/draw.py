"""Draws docs/images/results.png from the tables beside this file."""

from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from goalgraph_analysis.report.panel import FAINT, INK, POINT, SOFT
from goalgraph_analysis.report.plots import spread

STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": FAINT,
    "ytick.left": False,
}
PANELS = (
    ("looping", "Does the scaffold stop looping?", "near_dup_rate", "share of moves that repeat an earlier one"),
    ("paving", "Does a script's graph help?", "distinct_accepted", "new sentences accepted, at five rules"),
    ("forgetting", "What helps in a short window?", "distinct_accepted", "new sentences accepted, at two rules"),
)
LABELS = {
    "off": "no aims",
    "uncoached": "aims, no hints",
    "full": "aims and hints",
    "whole": "whole history",
    "short": "short window",
    "aims": "with aims",
    "observations": "with observations",
}


def draw_points(axes: Axes, samples: dict[str, list[float]]) -> None:
    for row, values in enumerate(samples.values()):
        axes.plot(sorted(values), row + spread(values), "o", color=POINT, alpha=0.6, ms=4.5, mew=0)
        axes.vlines(sum(values) / len(values), row - 0.4, row + 0.4, color=INK, linewidth=1.2, zorder=1)
    axes.set_yticks(range(len(samples)), list(samples))
    axes.set_ylim(len(samples) - 0.5, -0.5)
    whole = all(value % 1 == 0 for values in samples.values() for value in values)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))


def draw(folder: Path) -> Figure:
    figure = Figure(figsize=(4.3 * len(PANELS), 3), layout="constrained")
    for axes, (study, question, metric, label) in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        by_arm = pd.read_csv(folder / f"{study}.csv").groupby("arm", sort=False)[metric]
        samples = {LABELS.get(arm, arm): values.tolist() for arm, values in by_arm}
        draw_points(axes, samples)
        axes.set_title(question, loc="left", fontweight="bold")
        axes.set_xlabel(label, loc="right", color=SOFT)
    figure.supxlabel("A dot is a session of SmolLM2-360M-Instruct, and a bar is its arm's mean.", fontsize=9)
    return figure


if __name__ == "__main__":
    here = Path(__file__).parent
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        draw(here).savefig(here.parent / "docs" / "images" / "results.png", dpi=150, metadata={"Software": None})
