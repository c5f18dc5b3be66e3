"""One plot of every figure that has a lead to win: how far ahead Freshline is, and how far it set out to be."""

from pathlib import Path

from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmarks.harness.results import Results

_MET, _MISSED, _INK = "#2a7f9e", "#e08a3c", "#333333"


def draw(results: Results, file: Path) -> None:
    leads = [
        (f"{figure.work}\nagainst {figure.baseline.name}", figure.factor, figure.target.bound, figure.met)
        for outcome in results.values()
        for figure in outcome.figures
        if figure.baseline and figure.factor and figure.unit and figure.target
        if figure.target.kind in ("faster", "ahead")
    ]
    if not leads:
        return
    labels, factors, bounds, met = zip(*leads, strict=True)
    canvas = Canvas(figsize=(9, 1.3 + 0.48 * len(leads)), layout="constrained")
    axes = canvas.subplots()
    # Bars start at 1, so a loss points left.
    widths = [factor - 1 for factor in factors]
    axes.barh(labels, widths, left=1, height=0.55, color=[_MET if each else _MISSED for each in met])
    axes.scatter(bounds, labels, marker="|", s=320, color=_INK, zorder=3)
    for label, factor in zip(labels, factors, strict=True):
        # In a column beside the plot, where it cannot be taken for the target's value.
        axes.text(1.01, label, f"{factor:.3g}x", va="center", color=_INK, transform=axes.get_yaxis_transform())
    axes.axvline(1, color=_INK, linewidth=0.6)
    axes.set(xscale="log", xlim=(0.7 * min(*factors, 1), 1.15 * max(*factors, *bounds)))
    axes.set_xlabel("Freshline's speed, as a multiple of the other's")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.tick_params(axis="y", length=0, labelsize=8.5)
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    tick = Line2D([], [], marker="|", markersize=12, linestyle="", color=_INK, label="target")
    keys = [Patch(color=_MET, label="met"), Patch(color=_MISSED, label="missed"), tick]
    canvas.legend(handles=keys, loc="outside upper right", ncols=3, frameon=False)
    canvas.savefig(file, dpi=150)
