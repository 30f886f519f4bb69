"""One protein's RSA along its sequence."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_spark.views.style import MUTED, OBSERVED, PREDICTED

_LETTERED_ROW, _PLAIN_ROW = 130, 500  # residues
_MOST_LETTERED_ROWS, _MOST_ROWS = 6, 25


def trace_figure(rows: pd.DataFrame, threshold: float, lettered: bool = True) -> Figure:
    """`rows` are the RSA table's, with or without a column `observed`. Long proteins wrap."""
    count = math.ceil(len(rows) / _LETTERED_ROW)
    if not lettered or count > _MOST_LETTERED_ROWS:
        count = min(math.ceil(len(rows) / _PLAIN_ROW), _MOST_ROWS)
    width = math.ceil(len(rows) / count)
    figure = Figure(figsize=(11, 0.6 + 1.6 * count))
    for index, axes in enumerate(figure.subplots(count, squeeze=False)[:, 0]):
        _draw(axes, rows.iloc[index * width : (index + 1) * width], threshold, width)
    axes.set_xlabel("Position")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure


def _draw(axes: Axes, rows: pd.DataFrame, threshold: float, width: int) -> None:
    at, lettered = rows["position"], width <= _LETTERED_ROW
    axes.plot(
        at, rows["rsa"], color=PREDICTED, linewidth=1.3 if lettered else 0.8, label="Predicted"
    )
    axes.fill_between(
        at,
        rows["rsa_low"],
        rows["rsa_high"],
        color=PREDICTED,
        alpha=0.18,
        lw=0,
        label="80% interval",
    )
    if "observed" in rows:
        size = 4 if lettered else 2.5
        axes.plot(at, rows["observed"], ".", color=OBSERVED, markersize=size, label="Observed")
    axes.axhline(
        threshold, color=MUTED, linewidth=0.7, linestyle="--", label=f"Threshold {threshold:g}"
    )
    if lettered:
        for position, letter, rsa in zip(at, rows["residue"], rows["rsa"], strict=True):
            colour = PREDICTED if rsa >= threshold else "black"
            axes.text(
                position, -0.1, letter, ha="center", size=7.5, family="monospace", color=colour
            )
    first = at.iloc[0]
    axes.set(
        xlim=(first - 1, first + width), ylim=(-0.14 if lettered else -0.02, 1.02), ylabel="RSA"
    )
    axes.set_yticks([0, 0.5, 1])
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
