"""What training recorded, drawn: one run's curves, or several runs side by side."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from minitfm.viz.plots import COLOURS, Picture

# Each panel's y label, and the key, legend and colour of each of its curves.
PANELS = {
    "loss (nats for each prediction)": [
        ("loss", "training (with dropout and smoothing)", "C0"),
        ("val_loss", "validation (plain cross-entropy)", "C1"),
        ("val_objective", "validation, by your own loss", "C4"),
    ],
    "validation BLEU (greedy)": [("val_bleu", "", "C1")],
    "validation accuracy": [("val_accuracy", "", "C1")],
    "learning rate": [("learning_rate", "", "C2")],
}


def curves_png(records: list[dict[str, float]]) -> bytes:
    records = [record for record in records if "averaged" not in record]
    keys = {"loss"}.union(*records)
    panels = {label: curves for label, curves in PANELS.items() if curves[0][0] in keys}

    figure = Figure(figsize=(4.2 * len(panels), 3.4), layout="constrained")
    for number, (label, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number, xlabel="step", ylabel=label)
        for key, legend, colour in curves:
            if key == "loss" and "val_objective" in keys:
                legend = "training, by your own loss"
            if not (having := [record for record in records if key in record]) and key != "loss":
                continue
            steps, values = [r["step"] for r in having], [r[key] for r in having]
            marker = "o" if len(having) <= 20 else ""
            axes.plot(steps, values, color=colour, label=legend, marker=marker, markersize=4)
        axes.set_xlim(left=0)
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
        if len(curves) > 1:
            axes.legend(fontsize="small")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()


def comparison_picture(
    groups: Mapping[str, tuple[list, list[float]]], title: str, measure: str
) -> Picture:
    """`groups` gives, for each label, the records of its runs and their scores."""
    figure = Picture(8 + 0.075 * max(map(len, groups)), max(3.6, 0.9 + 0.27 * len(groups)))
    curves, dots = figure.subplots(1, 2)
    for row, (runs, scores) in enumerate(groups.values()):
        colour, turn = COLOURS[row % len(COLOURS)], row // len(COLOURS) % 3
        style = {"color": colour, "marker": "os^"[turn], "markersize": 4}
        for records in runs:
            points = [r for r in records if "val_loss" in r and "averaged" not in r]
            steps, losses = [r["step"] for r in points], [r["val_loss"] for r in points]
            curves.plot(steps, losses, linewidth=1, **style)
        dots.plot(scores, [row] * len(scores), linestyle="", **style | {"markersize": 7})
        if len(scores) > 1:
            dots.plot(np.mean(scores), row, color=colour, marker="|", markersize=16)
    curves.set(xlabel="step", ylabel="validation loss (nats)")
    curves.xaxis.get_major_locator().set_params(integer=True)
    curves.set_title(title, loc="left", size=10)
    dots.set_title("Final score", loc="left", size=10)
    is_seeded = any(len(scores) > 1 for _, scores in groups.values())
    dots.set(xlabel=measure + "\nfor each seed, and their mean" * is_seeded)
    dots.set_yticks(range(len(groups)), list(groups), parse_math=False)
    dots.set_ylim(len(groups) - 0.5, -0.5)
    for axes in (curves, dots):
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
