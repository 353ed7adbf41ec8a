"""The picture of `minitfm bench`: time against size, shaded where the GPU is faster."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from minitfm.cli.bench.suite import first_lasting_win, speed_up
from minitfm.viz.plots import COLOURS, Picture

LABELS = {"cpu": "CPU", "gpu_arrays": "GPU, array ops", "gpu_fast": "GPU, fast path"}
ACROSS = 4


def draw(results: dict[str, Any]) -> Picture:
    grouped = itertools.groupby(results["rows"], lambda row: (row["work"], row["axis"]))
    series = [list(rows) for _, rows in grouped]
    down = -(-len(series) // ACROSS)
    figure = Picture(3.1 * ACROSS, 0.8 + 2.7 * down)
    entries: dict[str, Any] = {}  # of the legend, from all panels
    for number, rows in enumerate(series):
        axes = figure.add_subplot(down, ACROSS, number + 1)
        _draw_series(axes, rows)
        if number % ACROSS == 0:
            axes.set_ylabel("milliseconds")
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    machine = results["machine"]
    gpu = f"beside {machine['gpu']}" if machine["gpu"] else "and no GPU"
    figure.suptitle(f"{machine['cpu_cores']} CPU cores {gpu} (lower is faster)")
    place: Any = "outside lower center"
    figure.legend(entries.values(), entries, loc=place, ncols=4, frameon=False)
    return figure


def _draw_series(axes: Axes, rows: list[dict[str, Any]]) -> None:
    sizes = [row["size"] for row in rows]
    places = np.arange(len(sizes)) if isinstance(sizes[0], str) else np.log2(sizes)
    for (column, label), colour, marker in zip(LABELS.items(), COLOURS, "os^", strict=False):
        times = [1000 * row["seconds"].get(column, np.nan) for row in rows]
        if not np.isnan(times).all():
            axes.plot(places, times, color=colour, marker=marker, markersize=5, label=label)
    left, right = axes.get_xlim()
    if (win := first_lasting_win(rows)) is not None:
        start = left
        if win:  # where the lines cross; after a size that failed, only from the win itself
            margins = np.log([speed_up(rows[win - 1]) or 1e-300, speed_up(rows[win]) or 1])
            start = float(np.interp(0, margins, places[win - 1 : win + 1]))
        axes.axvspan(start, right, color=COLOURS[2], alpha=0.1, lw=0, label="the GPU is faster")
    axes.set(xlim=(left, right), xlabel=rows[0]["axis"], yscale="log")
    axes.set_title(rows[0]["work"], fontsize=11)
    axes.set_xticks(places, map(str, sizes))
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high / 5), high * 1.1)  # so that a flat series looks flat
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
