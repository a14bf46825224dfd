"""Draws docs/images/results.png from the tables beside this file."""

from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from goalgraph_analysis.report.plots import STYLE, draw_points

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


def draw(folder: Path) -> Figure:
    figure = Figure(figsize=(4.3 * len(PANELS), 3), layout="constrained")
    for axes, (study, question, metric, label) in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        by_arm = pd.read_csv(folder / f"{study}.csv").groupby("arm", sort=False)[metric]
        samples = {LABELS.get(arm, arm): values.tolist() for arm, values in by_arm}
        draw_points(axes, metric, samples, "session", rate=False)
        axes.set_title(question, loc="left", fontweight="bold")
        axes.set_xlabel(label, loc="right")
    figure.supxlabel("A dot is a session of SmolLM2-360M-Instruct, and a bar is its arm's mean.", fontsize=9)
    return figure


if __name__ == "__main__":
    here = Path(__file__).parent
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        draw(here).savefig(here.parent / "docs" / "images" / "results.png", dpi=150, metadata={"Software": None})
