"""The report's charts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from rsa_spark.analysis.style import MUTED, OBSERVED, PREDICTED
from rsa_spark.storage.manifest import Json


def scatter(residues: pd.DataFrame) -> Figure:
    """Draw predicted against observed RSA, as a two-dimensional histogram of residues."""
    figure, axes = _chart(height=4.2)
    rows = residues[["observed", "rsa"]].dropna(subset="observed")
    cells = axes.hist2d(
        rows["observed"],
        rows["rsa"],
        bins=50,
        range=[[0, 1], [0, 1]],
        cmap="Blues",
        norm=LogNorm(0.5),
    )[-1]
    cells.set_rasterized(True)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
    axes.set(xlabel="Observed RSA", ylabel="Predicted RSA", aspect="equal")
    figure.colorbar(cells, label="Residues", shrink=0.8, format="%d")
    return figure


def per_protein(metrics: Json) -> Figure:
    """Draw each protein's PCC against its number of labelled residues."""
    figure, axes = _chart(height=4.2)
    proteins = pd.DataFrame(metrics["proteins"]).astype({"pcc": float})
    axes.scatter(proteins["n_residues"], proteins["pcc"], 14, PREDICTED, alpha=0.55, linewidths=0)
    axes.set(xlabel="Labelled residues", ylabel="The protein's PCC", xlim=(0, None), ylim=(None, 1))
    return figure


def two_state(metrics: Json) -> Figure:
    """Draw the accuracy and MCC of buried/exposed calls at each threshold."""
    figure, axes = _chart()
    table = pd.DataFrame(metrics["two_state"])
    axes.plot(table["threshold"], table["accuracy"], "o-", color=PREDICTED, label="Accuracy")
    axes.plot(table["threshold"], table["mcc"], "s-", color=OBSERVED, label="MCC")
    axes.set(xlabel="Exposed at or above this RSA", ylim=(min(0, table["mcc"].min()), 1))
    axes.legend(loc="lower left")
    return figure


def amino_acids(metrics: Json) -> Figure:
    """Draw each amino acid's mean observed RSA, mean predicted RSA and MAE."""
    figure, axes = _chart(width=11, height=2.8)
    table = pd.DataFrame(metrics["by_amino_acid"]).T.sort_values("mean_observed")
    at = np.arange(len(table))
    axes.bar(at - 0.2, table["mean_observed"], 0.4, color=OBSERVED, label="Mean observed")
    axes.bar(at + 0.2, table["mean_predicted"], 0.4, color=PREDICTED, label="Mean predicted")
    axes.plot(at, table["mae"], "D", color="black", markersize=4, label="MAE")
    axes.set_xticks(at, table.index)
    axes.set(ylabel="RSA")
    axes.legend(ncols=3, loc="upper left")
    return figure


def confidence(metrics: Json) -> Figure:
    """Draw the actual MAE against the expected error, for each tenth of the residues."""
    figure, axes = _chart()
    table = pd.DataFrame(metrics["confidence"]["by_tenth"])
    expected = 1 - table["mean_confidence"]
    top = 1.1 * max(expected.max(), table["mae"].max())
    axes.plot([0, top], [0, top], color=MUTED, linewidth=0.8, linestyle="--")
    axes.plot(expected, table["mae"], "o-", color=PREDICTED)
    axes.set(xlabel="1 - confidence, in each tenth of the residues", ylabel="Actual MAE")
    return figure


def reliability(metrics: Json) -> Figure:
    """Draw how often each kind of probability came true, against its value."""
    curves = {f"RSA of {m['threshold']:g} or more": m for m in metrics.get("p_exposed", ())}
    for key, label in (("secondary_structure", "The likeliest state"), ("disorder", "Disorder")):
        if key in metrics:
            curves[label] = metrics[key]
    figure, axes = _chart(height=4.2)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
    for label, curve in curves.items():
        table = pd.DataFrame(curve["bins"])
        axes.plot(table["predicted"], table["observed"], "o-", markersize=3, label=label)
    axes.set(xlabel="Predicted probability", ylabel="Observed frequency", aspect="equal")
    if curves:
        axes.legend(loc="upper left")
    return figure


def importance(metrics: Json) -> Figure:
    """Draw how much MAE rises when each group of features is shuffled."""
    rises = metrics["importance"]
    figure, axes = _chart(height=0.8 + 0.3 * len(rises))
    axes.bar_label(axes.barh(list(rises), list(rises.values()), color=PREDICTED), fmt=" %.4f")
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(xlabel="Rise in MAE when the group is shuffled")
    return figure


def _chart(width: float = 5.3, height: float = 3.4) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height))
    return figure, figure.subplots()
