"""One protein of an RSA table as a picture."""

import re
from collections.abc import Iterable

import pandas as pd
from matplotlib.figure import Figure

from rsa_spark.accuracy import accuracy, describe
from rsa_spark.analysis.style import rendered, styled
from rsa_spark.analysis.trace import trace_figure
from rsa_spark.errors import UserError
from rsa_spark.formats.sites import parse_site
from rsa_spark.storage import Location

_KINDS = ("png", "svg", "pdf")


def protein_figure(
    rows: pd.DataFrame,
    scale: str | None,
    threshold: float,
    span: tuple[int, int] | None = None,
    marks: Iterable[str] = (),
    smooth: int | None = None,
) -> Figure:
    """Draw one protein's rows, or those from the first to the last position of `span`."""
    protein_id = rows["protein_id"].iloc[0]
    if smooth is not None and (smooth < 1 or smooth % 2 == 0):
        raise UserError(f"Smooth over an odd number of residues, or 1 for none, not {smooth}.")
    if span:
        end = rows["position"].max()
        rows = rows[rows["position"].between(*span)]
        if rows.empty:
            raise UserError(f"{protein_id} has no residues in {span[0]}-{span[1]}: it has {end}.")
    title = f"{protein_id}  ({', '.join(filter(None, [rows['model'].iloc[0], scale]))})"
    if "observed" in rows and len(seen := rows.dropna(subset=["observed", "rsa"])):
        title += f"\n{describe(accuracy(seen['observed'], seen['rsa']))}"
    with styled():
        figure = trace_figure(rows, threshold, marks=_marks(rows, marks), smooth=smooth)
        figure.suptitle(title, x=0.01, ha="left")
    return figure


def parse_range(text: str) -> tuple[int, int]:
    """Return the first and last position of a range such as 100-300."""
    match = re.fullmatch(r"\s*(\d+)\s*(?:-|\N{EN DASH}|:|\.\.)\s*(\d+)\s*", text)
    if not match or int(match[1]) > int(match[2]):
        raise UserError(f"Give the range as FIRST-LAST, such as 100-300, not {text!r}.")
    return int(match[1]), int(match[2])


def save_figure(figure: Figure, file: Location) -> None:
    """Write a picture of the kind that the file's suffix names."""
    kind = file.name.rpartition(".")[2].lower()
    if kind not in _KINDS:
        raise UserError(f"End the picture's name in .png, .svg or .pdf, unlike {file.name}.")
    with styled():
        file.write(rendered(figure, kind))


def _marks(rows: pd.DataFrame, marks: Iterable[str]) -> dict[int, str]:
    """Return each marked position's label. A site is checked against the sequence."""
    letters = dict(zip(rows["position"], rows["residue"], strict=True))
    labels: dict[int, str] = {}
    for text in filter(None, map(str.strip, ",".join(marks).split(","))):
        site = parse_site(text)
        if site is None:
            raise UserError(f"{text!r} is not a site. Write it as R175, R175H or 175.")
        if site.position not in letters:
            raise UserError(f"{text} is outside the plot, which is {min(letters)}-{max(letters)}.")
        letter = letters[site.position]
        if not site.fits("".join(rows["residue"]), shift=1 - min(letters)):
            raise UserError(
                f"{text} does not fit the sequence, which has {letter}{site.position}. "
                "Is it numbered on another isoform?"
            )
        label = text if site.residue else f"{letter}{site.position}"
        labels[site.position] = " ".join(filter(None, [labels.get(site.position), label]))
    return labels
