"""A comparison for people: as a table, and as a picture."""

import os
import re
from typing import Any

from minitfm.runs.folder import RunFolder
from minitfm.terminal import printable
from minitfm.training.reporter import clock

COLUMNS = {  # each figure's heading and format
    "parameters": ("parameters", "{:,}".format),
    "steps": ("steps", "{:,}".format),
    "seconds": ("time", clock),
    "loss": ("loss", "{:.3f}".format),
    "loss_per_character": ("loss/character", "{:.3f}".format),
    "perplexity": ("perplexity", "{:.2f}".format),
    "objective": ("own loss", "{:.3f}".format),
    "accuracy": ("accuracy", "{:.1%}".format),
    "bleu": ("BLEU", "{:.2f}".format),
    "chrf": ("chrF", "{:.2f}".format),
    "p_value": ("p", "{:.4f}".format),
    "seen": ("seen", "{:,}".format),
}
MEANS = "loss", "loss_per_character", "perplexity", "objective", "accuracy", "bleu", "chrf"
AXES = {"bleu": "BLEU", "accuracy": "accuracy", "loss_per_character": "loss (nats per character)"}
P_VALUES = (
    "p is the paired bootstrap's p-value for the gap in BLEU to the first run. "
    "Trust a gap only if p is below 0.05 and the gap also exceeds the spread between seeds."
)


def as_text(comparison: Any) -> str:
    rows, first = comparison.rows, comparison.rows[0]
    # A loss for each token means nothing between models that cut the text into other tokens.
    by_character = "loss_per_character" in first and len({row["tokenizer"] for row in rows}) > 1
    hidden = ("loss", "perplexity") if by_character else ("loss_per_character",)
    keys = [key for key in COLUMNS if any(key in row for row in rows) and key not in hidden]
    if not any(row["seen"] for row in rows):
        keys.remove("seen")
    names = _short_names(comparison)

    table = [["run", *(COLUMNS[key][0] for key in keys), "differs from the first in"]]
    for group in comparison.groups:
        for row in (next(row for row in rows if row["run"] == run) for run in group["runs"]):
            cells = ["" if row.get(key) is None else COLUMNS[key][1](row[key]) for key in keys]
            table.append([names[row["run"]], *cells, _in_words(row["settings"], first["settings"])])
        for part, title in (("mean", "  mean"), ("std", "  standard deviation")):
            if len(group["runs"]) > 1:
                cells = [COLUMNS[k][1](group[k][part]) if k in group else "" for k in keys]
                table.append([title, *cells, ""])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [f"Scored {comparison.data}", ""]
    for name, *figures, settings in table:
        lines.append(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), settings])
        )

    lines += ["", f"The first has {_in_words(first['settings'], {})}."] * bool(first["settings"])
    if "baseline" in first:
        lines.append("Always guessing {commonest!r} scores {baseline:.1%}.".format(**first))
    if "objective" in keys:
        lines.append(
            "The loss is the cross-entropy for all. A run's own loss compares with no other."
        )
    if by_character:
        lines.append("Their tokenizers differ, so the loss is given for a character, not a token.")
    if "p_value" in first and len(rows) > 1:
        lines.append(P_VALUES)
    for difference in comparison.differences:
        said = [("source", difference["source"]), ("reference", difference["reference"])]
        said += [(names[each["run"]], each["text"]) for each in difference["translations"]]
        width = max(len(who) for who, _ in said)
        lines += ["", "They differ most on:"] * (difference is comparison.differences[0])
        lines += ["", *(f"  {who:{width}}  {text}" for who, text in said)]
    return "\n".join(printable(line).rstrip() for line in lines)


def as_picture(comparison: Any) -> Any:
    """The validation curves, and each run's score. Runs that differ only in seed share a colour."""
    from minitfm.viz.curves import comparison_picture

    key = comparison.measure
    scores, names = {row["run"]: row[key] for row in comparison.rows}, _short_names(comparison)
    groups = {}
    for group in comparison.groups:
        others = comparison.groups[0]["settings"] if len(group["settings"]) > 2 else {}
        label = _in_words(group["settings"], others)
        if not 0 < len(label) <= 40 or "data" in group["settings"] or label in groups:
            label = names[group["runs"][0]]
            label = re.sub(r",seed=\d+$", "", label) if len(group["runs"]) > 1 else label
        folders = (RunFolder(os.path.expanduser(run)) for run in group["runs"])
        curves = [folder.read_metrics() for folder in folders]
        groups[printable(label)] = (curves, [scores[run] for run in group["runs"]])
    are_alike = len({(r["tokenizer"], r["settings"].get("data")) for r in comparison.rows}) == 1
    title = "Validation during training" + ", not comparable" * (not are_alike)
    return comparison_picture(groups, title, AXES[key])


def _short_names(comparison: Any) -> dict[str, str]:
    """Without their folder, if all are in the same one."""
    runs = [row["run"] for row in comparison.rows]
    places = [os.path.split(run.rstrip("/" + os.sep)) for run in runs]
    are_together = len({folder for folder, _ in places}) == 1
    return {run: name if are_together else run for run, (_, name) in zip(runs, places, strict=True)}


def _in_words(settings: dict[str, Any], usual: dict[str, Any]) -> str:
    own = (key for key in settings if settings[key] != usual.get(key))
    return ", ".join(f"{key}={str(settings[key]).replace('None', 'none')}" for key in own)
