"""Metrics of the outputs besides RSA, each over the residues that have its labels."""

import numpy as np
import pandas as pd

from rsa_spark.datasets.rsa import DISORDER_CUTOFF
from rsa_spark.evaluation.assessment import P_EXPOSED
from rsa_spark.evaluation.topology_metrics import topology_metrics
from rsa_spark.protein import SS8_STATES, Array
from rsa_spark.storage.manifest import Json
from rsa_spark.targets import SS3_OF_SS8, SS3_STATES

CALIBRATION_BINS = 10
_SS3_LETTERS = {eight: SS3_STATES[i] for eight, i in zip(SS8_STATES, SS3_OF_SS8, strict=True)}


def output_metrics(residues: pd.DataFrame) -> Json:
    """Return the metrics of each output that the model predicts and that some residue has."""
    metrics: Json = {}
    if exposure := _exposure(residues):
        metrics["p_exposed"] = exposure
    if len(rows := _labelled_rows(residues, "ss8")):
        metrics["secondary_structure"] = _secondary_structure(rows)
    angles = {name: rows for name in ("phi", "psi") if len(rows := _labelled_rows(residues, name))}
    if angles:
        metrics["torsions"] = {name: _torsion(rows, name) for name, rows in angles.items()}
    if len(rows := _labelled_rows(residues, "disorder")):
        metrics["disorder"] = _disorder(rows)
    if topology := topology_metrics(residues):
        metrics["topology"] = topology
    return metrics


def calibration(probabilities: Array, happened: Array) -> Json:
    """Compare probabilities with outcomes, in bins of equal width.

    `ece`, the expected calibration error, is the gap between the two, averaged over residues.
    """
    rows = pd.DataFrame({"predicted": probabilities, "observed": happened}, dtype=float)
    bins = rows.groupby(np.minimum(rows["predicted"] * CALIBRATION_BINS, CALIBRATION_BINS - 1) // 1)
    table = bins.mean().assign(share=bins.size() / len(rows))
    gaps = (table["predicted"] - table["observed"]).abs()
    return {"ece": float((gaps * table["share"]).sum()), "bins": table.to_dict("records")}


def matthews(truth: Array, calls: Array) -> float:
    """Return Matthews' correlation of two boolean arrays, or 0 if either is constant."""
    tn, fp, fn, tp = np.bincount(2 * truth + calls, minlength=4).astype(float)
    spread = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return float((tp * tn - fp * fn) / spread) if spread else 0.0


def _labelled_rows(residues: pd.DataFrame, output: str) -> pd.DataFrame:
    if output not in residues:
        return residues[:0]
    return residues.dropna(subset=[output, f"observed_{output}"])


def _exposure(residues: pd.DataFrame) -> list[Json]:
    rows = residues.filter(regex=f"^observed$|^{P_EXPOSED}").dropna(subset="observed")
    names = [name for name in rows.columns if name.startswith(P_EXPOSED) and len(rows)]
    thresholds = {name: int(name.removeprefix(P_EXPOSED)) / 100 for name in names}
    return [
        {"threshold": value, **calibration(rows[name], rows["observed"] >= value)}
        for name, value in thresholds.items()
    ]


def _secondary_structure(rows: pd.DataFrame) -> Json:
    observed = rows["observed_ss8"]
    right = rows["ss8"] == observed
    likeliest = rows[[f"p_ss8_{state}" for state in SS8_STATES]].max(axis=1)
    return {
        "n_residues": len(rows),
        "q3": float((rows["ss3"] == observed.map(_SS3_LETTERS)).mean()),
        "q8": float(right.mean()),
        "recall": right.groupby(observed).mean().to_dict(),
        **calibration(likeliest, right),
    }


def _torsion(rows: pd.DataFrame, name: str) -> Json:
    errors = ((rows[name] - rows[f"observed_{name}"] + 180) % 360 - 180).abs()
    return {"n_residues": len(rows), "mae": float(errors.astype(float).mean())}


def _disorder(rows: pd.DataFrame) -> Json:
    from sklearn.metrics import roc_auc_score  # slow to import

    truth, predicted = rows["observed_disorder"].to_numpy() == 1, rows["disorder"].to_numpy()
    is_called = predicted >= DISORDER_CUTOFF
    graded = rows[["disorder", "observed_z_score"]].corr("spearman").to_numpy()[0, 1]
    return {
        "n_residues": len(rows),
        "disordered_share": float(truth.mean()),
        "auc": float(roc_auc_score(truth, predicted)) if 0 < truth.mean() < 1 else None,
        "mcc": matthews(truth, is_called),
        "found": float(is_called[truth].mean()) if truth.any() else None,
        "false": float(is_called[~truth].mean()) if not truth.all() else None,
        # Z-scores fall with disorder, so the sign is flipped to make higher better.
        "z_score_spearman": None if np.isnan(graded) else -float(graded),
        "mean_rsa_of_disordered": float(rows["rsa"][truth].mean()) if truth.any() else None,
        **calibration(predicted, truth),
    }
