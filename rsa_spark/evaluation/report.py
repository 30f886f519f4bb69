"""Writes an evaluation's files. report.html is self-contained, with its charts embedded."""

import base64
import json
from importlib.resources import files

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from rsa_spark import __version__
from rsa_spark.analysis.style import rendered, styled
from rsa_spark.analysis.trace import trace_figure
from rsa_spark.defaults import DEFAULT_THRESHOLD
from rsa_spark.evaluation import charts
from rsa_spark.evaluation.metrics import (
    RESAMPLES,
    describe_difference,
    headline,
    measure,
    paired_difference,
)
from rsa_spark.storage.manifest import Json


def report_files(
    residues: pd.DataFrame, about: list[Json], unscored: int
) -> tuple[dict[str, bytes], str]:
    """Return the files by name, and a summary. `about` describes each model, or the one recipe.

    The report is of the first model. Any others are compared with it.
    """
    if len(about) == 1:
        first = residues = residues.drop(columns="model", errors="ignore")
    else:
        first = _rows_of(residues, about[0]["model"])
    metrics = {**about[0], "n_unscored": unscored, **measure(first)}
    lines = [f"{about[0]['model']}: {headline(metrics)}." if about[1:] else f"{headline(metrics)}."]
    for other in about[1:]:
        rows = _rows_of(residues, other["model"])
        compared = {**other, **measure(rows), "difference": paired_difference(first, rows)}
        metrics.setdefault("compared", []).append(compared)
        lines.append(f"{other['model']}: {headline(compared)}.")
        if compared["difference"]:
            difference = describe_difference(compared["difference"])
            lines.append(f"{other['model']} minus {about[0]['model']}: {difference}.")
    files = {
        "metrics.json": json.dumps(metrics, indent=2, allow_nan=False).encode() + b"\n",
        "report.html": render_report(metrics, first).encode(),
        "predictions.parquet": residues.to_parquet(),
    }
    return files, "\n".join(lines)


def _rows_of(residues: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return one model's rows, without the columns that only the other models predict."""
    rows = residues[residues["model"] == model].reset_index(drop=True)
    is_empty = rows.isna().all() & ~rows.columns.str.startswith("observed")
    return rows.loc[:, ~is_empty]


def render_report(metrics: Json, residues: pd.DataFrame) -> str:
    """Return the page for these metrics and the assessment that they were measured on."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "metric": lambda value: "n/a" if value is None else f"{value:.3f}",
        "percent": "{:.1%}".format,
        "count": "{:,}".format,
    }
    page = (files("rsa_spark.evaluation") / "report.html").read_text(encoding="utf-8")
    with styled():
        drawn = {"reliability": charts.reliability(metrics)}
        if metrics["n_residues"]:
            drawn |= {
                "scatter": charts.scatter(residues),
                "per_protein": charts.per_protein(metrics),
                "two_state": charts.two_state(metrics),
                "amino_acids": charts.amino_acids(metrics),
                "confidence": charts.confidence(metrics),
                "importance": charts.importance(metrics),
            }
        return environment.from_string(page).render(
            m=metrics,
            charts={name: _embedded(figure) for name, figure in drawn.items()},
            examples=[
                (rank, protein, _trace(residues, protein))
                for rank, protein in _examples(metrics).items()
            ],
            resamples=RESAMPLES,
            version=__version__,
        )


def _examples(metrics: Json) -> dict[str, Json]:
    ranked = sorted(
        (p for p in metrics.get("proteins", ()) if p["pcc"] is not None), key=lambda p: -p["pcc"]
    )
    places = {"Best": 0, "Median": len(ranked) // 2, "Worst": -1}
    return {rank: ranked[place] for rank, place in places.items()} if ranked else {}


def _trace(residues: pd.DataFrame, protein: Json) -> str:
    is_protein = (residues["protein_id"] == protein["protein_id"]) & (
        residues["proteome"] == protein["proteome"]
    )
    return _embedded(trace_figure(residues[is_protein], DEFAULT_THRESHOLD, lettered=False))


def _embedded(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(rendered(figure, 'svg')).decode()}"
