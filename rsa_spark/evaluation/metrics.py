"""Computes the contents of metrics.json from an assessment's rows, and compares models."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rsa_spark.accuracy import (
    METRIC_NAMES,
    accuracy,
    describe,
    from_sums,
    metric_values,
    metrics_by_name,
    residue_terms,
)
from rsa_spark.evaluation.assessment import SHUFFLED, STAGE
from rsa_spark.evaluation.output_metrics import matthews, output_metrics
from rsa_spark.evaluation.template_metrics import template_metrics
from rsa_spark.protein import Array
from rsa_spark.storage.manifest import Json

RESAMPLES = 2000
THRESHOLDS = [percent / 100 for percent in range(5, 55, 5)]
CONFIDENCES = (0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.8)


def measure(residues: pd.DataFrame) -> Json:
    """Return the metrics of every output that has labels. With no areas, RSA's are null."""
    proteins = residues.drop_duplicates(["protein_id", "proteome"])
    with_areas = residues[residues["observed"].notna()]
    return {
        **dict.fromkeys(METRIC_NAMES),
        "n_proteins": len(proteins),
        "n_residues": len(with_areas),
        "n_seen_in_training": int(proteins["seen"].sum()),
        "n_in_complex": int(proteins["in_complex"].sum()),
        **output_metrics(residues),
        **({"templates": template_metrics(residues)} if "template_rsa" in residues else {}),
        **(_rsa_metrics(with_areas) if len(with_areas) else {}),
    }


def headline(metrics: Json) -> str:
    """Return the main metric of each output, as one line."""
    parts = [describe(metrics)]
    if states := metrics.get("secondary_structure"):
        parts.append(f"Q3 {states['q3']:.3f}, Q8 {states['q8']:.3f}")
    if (auc := metrics.get("disorder", {}).get("auc")) is not None:
        parts.append(f"disorder AUC {auc:.3f}")
    helices = metrics.get("topology", {}).get("helices", {})
    if found := [
        f"{n} {helices[n]:.3f}" for n in ("recall", "precision") if helices.get(n) is not None
    ]:
        parts.append(f"membrane helices' {' and '.join(found)}")
    return ", ".join(filter(None, parts)) or "The metrics are in metrics.json"


def sums_by_protein(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the (proteins, 8) sums that PCC, MAE and RMSE follow from, for rows with areas."""
    terms = pd.DataFrame(residue_terms(rows["observed"], rows["rsa"]), rows.index, copy=False)
    return terms.groupby([rows["protein_id"], rows["proteome"]]).sum()


def paired_difference(baseline: pd.DataFrame, other: pd.DataFrame) -> Json | None:
    """Return `other`'s pooled PCC, MAE and RMSE minus `baseline`'s, or None with no areas.

    Each resample draws the same proteins for both. That cancels what makes a protein hard for
    every model, so the interval is far narrower than each model's interval would suggest.
    """
    baseline_sums, other_sums = (
        sums_by_protein(rows[rows["observed"].notna()]).to_numpy() for rows in (baseline, other)
    )
    if not len(baseline_sums):
        return None
    random = np.random.default_rng(0)
    resamples = (
        random.integers(len(baseline_sums), size=len(baseline_sums)) for _ in range(RESAMPLES)
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # undefined PCCs
        differences = [
            metric_values(other_sums[picked].sum(axis=0))
            - metric_values(baseline_sums[picked].sum(axis=0))
            for picked in resamples
        ]
        interval = np.nanpercentile(differences, [2.5, 97.5], axis=0).T
    difference = metric_values(other_sums.sum(axis=0)) - metric_values(baseline_sums.sum(axis=0))
    return {**metrics_by_name(difference), "ci95": metrics_by_name(interval)}


def describe_difference(difference: Json) -> str:
    """Return a line such as "PCC +0.046 (95%: +0.040 to +0.052), MAE ..."."""
    return ", ".join(
        "{} {:+.3f} (95%: {:+.3f} to {:+.3f})".format(name.upper(), difference[name], *interval)
        for name in ("pcc", "mae")
        if difference[name] is not None and (interval := difference["ci95"][name])
    )


def _rsa_metrics(rows: pd.DataFrame) -> Json:
    sums = sums_by_protein(rows)
    needed = rows[["observed", "rsa", "rsa_low", "rsa_high", "confidence"]]  # as they are copied
    by_confidence = needed.sort_values("confidence", ascending=False, kind="stable")
    return {
        **accuracy(rows["observed"], rows["rsa"]),
        **_bootstrap(sums.to_numpy()),
        "by_stage": {name: accuracy(rows["observed"], rsa) for name, rsa in _prefixed(rows, STAGE)},
        "by_context": {
            "entry" if in_complex else "alone": accuracy(group["observed"], group["rsa"])
            for in_complex, group in needed.groupby(rows["in_complex"])
        },
        "two_state": [_two_state(rows, threshold) for threshold in THRESHOLDS],
        "by_amino_acid": {
            str(letter): _means(group) for letter, group in needed.groupby(rows["residue"])
        },
        "interval": {
            **_subset_metrics(rows, rows),
            "by_third": _slices(needed.sort_values("rsa", kind="stable"), 3),
        },
        "confidence": {
            "by_tenth": _slices(by_confidence, 10),
            "top_quarter": _slices(by_confidence, 4)[0],
            "above": [
                {"confidence": floor, **_subset_metrics(group, rows)}
                for floor in CONFIDENCES
                if len(group := needed[needed["confidence"] > floor])
            ],
        },
        "importance": _importance(rows),
        "proteins": [
            {"protein_id": name, "proteome": proteome, "n_residues": int(row[0]), **from_sums(row)}
            for (name, proteome), row in zip(sums.index, sums.to_numpy(), strict=True)
        ],
    }


def _bootstrap(sums: Array) -> Json:
    """Return the mean over proteins and the 95% bootstrap intervals, from (proteins, 8) sums.

    Proteins are resampled, not residues, because the errors within a protein are correlated.
    """
    per_protein, random = metric_values(sums), np.random.default_rng(0)
    pooled, means = [], []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # undefined PCCs
        for _ in range(RESAMPLES):
            resample = random.integers(len(sums), size=len(sums))
            pooled.append(metric_values(sums[resample].sum(axis=0)))
            means.append(np.nanmean(per_protein[resample], axis=0))
        intervals = [
            metrics_by_name(np.nanpercentile(s, [2.5, 97.5], axis=0).T) for s in (pooled, means)
        ]
        mean = metrics_by_name(np.nanmean(per_protein, axis=0))
    return {"ci95": intervals[0], "per_protein": {**mean, "ci95": intervals[1]}}


def _two_state(rows: pd.DataFrame, threshold: float) -> Json:
    truth, call = rows["observed"].to_numpy() >= threshold, rows["rsa"].to_numpy() >= threshold
    return {
        "threshold": threshold,
        "exposed_share": float(truth.mean()),
        "accuracy": float((truth == call).mean()),
        "mcc": matthews(truth, call),
    }


def _means(rows: pd.DataFrame) -> Json:
    return {
        "n_residues": len(rows),
        "mean_observed": _mean(rows["observed"]),
        "mean_predicted": _mean(rows["rsa"]),
        **accuracy(rows["observed"], rows["rsa"]),
    }


def _subset_metrics(rows: pd.DataFrame, whole: pd.DataFrame) -> Json:
    return {
        "share": len(rows) / len(whole),
        "mean_confidence": _mean(rows["confidence"]),
        "mae": _mean(abs(rows["observed"] - rows["rsa"])),
        "coverage": _mean(rows["observed"].between(rows["rsa_low"], rows["rsa_high"])),
        "mean_width": _mean(rows["rsa_high"] - rows["rsa_low"]),
    }


def _slices(rows: pd.DataFrame, count: int) -> list[Json]:
    pieces = np.array_split(np.arange(len(rows)), min(count, len(rows)))
    return [_subset_metrics(rows.iloc[piece], rows) for piece in pieces]


def _importance(rows: pd.DataFrame) -> dict[str, float]:
    """Return how much MAE rises when each group of features is shuffled among the residues."""
    error = abs(rows["observed"] - rows["rsa"])
    rises = {
        n: (abs(rows["observed"] - shuffled) - error).dropna()
        for n, shuffled in _prefixed(rows, SHUFFLED)
    }
    means = {name: _mean(rise) for name, rise in rises.items() if len(rise)}
    return dict(sorted(means.items(), key=lambda pair: -pair[1]))


def _prefixed(rows: pd.DataFrame, prefix: str) -> list[tuple[str, Any]]:
    return [(n.removeprefix(prefix), rows[n]) for n in rows.columns if n.startswith(prefix)]


def _mean(values: Any) -> float:
    return float(np.mean(np.asarray(values), dtype=float))
