"""The colours and Matplotlib style that all charts share."""

import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

PREDICTED, OBSERVED, MUTED = "#1f6fb2", "#d9651c", "#6b7480"
HELIX, STRAND, DISORDER = "#c23b5a", "#e0a81e", "#7a5aa6"
MEMBRANE, SIGNAL, OUTSIDE, INSIDE = "#3b4450", "#2f9e6e", "#5bb8d9", "#b08968"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # an id may hold a dollar sign
    "svg.hashsalt": "rsa-spark",
    "savefig.dpi": 150,
}


def styled() -> AbstractContextManager[None]:
    """Return a context manager in which Matplotlib uses the shared style."""
    return matplotlib.rc_context(_STYLE)


def rendered(figure: Figure, kind: str) -> bytes:
    """Return the figure as the bytes of an image file of this kind, such as "png" or "svg"."""
    stream = io.BytesIO()
    figure.savefig(stream, format=kind)
    return stream.getvalue()
