"""One protein's RSA, secondary structure, disorder and topology along its sequence."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_spark.analysis.smoothing import moving_mean
from rsa_spark.analysis.style import (
    DISORDER,
    HELIX,
    INSIDE,
    MEMBRANE,
    MUTED,
    OBSERVED,
    OUTSIDE,
    PREDICTED,
    SIGNAL,
    STRAND,
)

_LETTERED_ROW, _PLAIN_ROW = 130, 500  # residues
_MAX_LETTERED_ROWS, _MAX_ROWS = 6, 12
_LEGEND_COLUMNS = 7
_POINTS_IN_ROW = 45  # peaks and troughs that the eye can follow in a smoothed row
_SMOOTHED = ("rsa", "rsa_low", "rsa_high", "observed")
# Tracks lie above the RSA axis, in its units.
_GAP, _STATES_HEIGHT, _BAND_HEIGHT = 0.1, 0.12, 0.3
# Each one's name and maximum.
_BANDS = {
    "disorder": ("Disorder", 1),
    "plddt": ("pLDDT", 100),
    "template_identity": ("Template identity", 1),
}
# Each track's name, and each state's label, colour, and lower and upper edge within the track.
_STATE_TRACKS: dict[str, tuple[str, dict[str, tuple[str | None, str, float, float]]]] = {
    "ss3": (
        "Structure",
        {
            "C": (None, MUTED, 0.45, 0.55),
            "H": ("Helix", HELIX, 0, 1),
            "E": ("Strand", STRAND, 0, 1),
        },
    ),
    "topology": (
        "Topology",
        {
            "S": ("Signal peptide", SIGNAL, 0, 1),
            "O": ("Outside", OUTSIDE, 0.6, 1),
            **dict.fromkeys("MB", ("Membrane", MEMBRANE, 0, 1)),
            "I": ("Inside", INSIDE, 0, 0.4),
        },
    ),
}
_TRACKS = ("ss3", *_BANDS, "topology")


def trace_figure(
    rows: pd.DataFrame,
    threshold: float,
    *,
    lettered: bool = True,
    marks: Mapping[int, str] | None = None,
    smooth: int | None = None,
) -> Figure:
    """Draw consecutive rows of the RSA table, with or without a column `observed`.

    Long proteins wrap. `marks` labels positions. RSA is averaged over `smooth` residues, which by
    default happens only where there are too many residues to letter.
    """
    count = math.ceil(len(rows) / _LETTERED_ROW)
    is_long = count > _MAX_LETTERED_ROWS
    if is_long or not lettered:
        count = min(math.ceil(len(rows) / _PLAIN_ROW), _MAX_ROWS)
    width = math.ceil(len(rows) / count)
    window = smooth or (2 * (width // _POINTS_IN_ROW // 2) + 1 if is_long else 1)
    drawn = rows.assign(
        residue_rsa=rows["rsa"],
        **{n: moving_mean(rows[n].to_numpy(float), window) for n in _SMOOTHED if n in rows},
    )
    tracks = [name for name in _TRACKS if name in rows and rows[name].notna().any()]
    figure = Figure(figsize=(11, 0.7 + (1.6 + 0.35 * len(tracks)) * count))
    for index, axes in enumerate(figure.subplots(count, squeeze=False)[:, 0]):
        shown = drawn.iloc[index * width : (index + 1) * width]
        _draw_rsa(axes, shown, threshold, width, window)
        _draw_tracks(axes, shown, tracks)
        _draw_marks(axes, shown, marks or {})
    axes.set_xlabel("Position")
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = len(handles) if len(handles) <= _LEGEND_COLUMNS else math.ceil(len(handles) / 2)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
    return figure


def _draw_rsa(axes: Axes, rows: pd.DataFrame, threshold: float, width: int, window: int) -> None:
    at, lettered = rows["position"], width <= _LETTERED_ROW
    is_measured = "plddt" in rows
    label = "Measured" if is_measured else "Predicted"
    label += f", mean of {window}" if window > 1 else ""
    thickness = 1.3 if lettered or window > 1 else 0.8
    axes.plot(at, rows["rsa"], color=PREDICTED, linewidth=thickness, label=label)
    if not is_measured:
        low, high = rows["rsa_low"], rows["rsa_high"]
        axes.fill_between(at, low, high, color=PREDICTED, alpha=0.18, lw=0, label="80% interval")
    if "observed" in rows:
        size = 4 if lettered else 2.5
        axes.plot(at, rows["observed"], ".", color=OBSERVED, markersize=size, label="Observed")
    axes.axhline(
        threshold, color=MUTED, linewidth=0.7, linestyle="--", label=f"Threshold {threshold:g}"
    )
    if lettered:
        for position, letter, rsa in zip(at, rows["residue"], rows["residue_rsa"], strict=True):
            colour = PREDICTED if rsa >= threshold else MUTED if np.isnan(rsa) else "black"
            axes.text(
                position, -0.12, letter, ha="center", size=7.5, family="monospace", color=colour
            )
    first = at.iloc[0]
    axes.set(xlim=(first - 1, first + width), ylim=(-0.16 if lettered else -0.02, 1.02))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _draw_tracks(axes: Axes, rows: pd.DataFrame, tracks: list[str]) -> None:
    ticks, top = {0.0: "0", 0.5: "RSA 0.5", 1.0: "1"}, 1.02
    for name in tracks:
        bottom = top + _GAP
        if name in _STATE_TRACKS:
            title, top = _STATE_TRACKS[name][0], bottom + _STATES_HEIGHT
            _draw_states(axes, rows, name, bottom)
        else:
            (title, maximum), top = _BANDS[name], bottom + _BAND_HEIGHT
            at, height = rows["position"], _BAND_HEIGHT * rows[name].to_numpy(float) / maximum
            axes.fill_between(at, bottom, top, color=MUTED, alpha=0.08, lw=0)
            axes.fill_between(at, bottom, bottom + height, color=DISORDER, alpha=0.7, lw=0)
        ticks[(bottom + top) / 2] = title
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_bounds(0, 1)
    axes.set_ylim(top=top + 0.02)


def _draw_states(axes: Axes, rows: pd.DataFrame, name: str, bottom: float) -> None:
    spans: dict[object, list[tuple[float, float]]] = {}
    start = rows["position"].iloc[0] - 0.5
    for state, run in groupby(rows[name].astype(object).fillna("")):
        length = len(list(run))
        spans.setdefault(state, []).append((start, length))
        start += length
    for state, (label, colour, low, high) in _STATE_TRACKS[name][1].items():
        if state in spans:
            extent = bottom + low * _STATES_HEIGHT, (high - low) * _STATES_HEIGHT
            axes.broken_barh(spans[state], extent, color=colour, lw=0, label=label)


def _draw_marks(axes: Axes, rows: pd.DataFrame, marks: Mapping[int, str]) -> None:
    marked = rows[rows["position"].isin(list(marks))]
    for position, rsa in zip(marked["position"], marked["residue_rsa"], strict=True):
        axes.axvline(position, color="black", linewidth=0.6, linestyle=":")
        axes.plot(position, rsa, "o", color="black", markersize=4)
        # Upright, so that the labels of neighbouring sites do not overlap.
        place = axes.get_xaxis_transform()
        axes.text(
            position,
            1.02,
            marks[position],
            transform=place,
            ha="center",
            va="bottom",
            size=8,
            rotation=90,
        )
