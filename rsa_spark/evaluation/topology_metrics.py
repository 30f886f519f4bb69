"""Metrics of topology: membrane segments, signal peptides and sides, as TMbed's authors score them.

A predicted segment is right if both its ends are within five residues of a true one's, and the two
share half of their union.
"""

import numpy as np
import pandas as pd

from rsa_spark.datasets.rsa import DISORDER_CUTOFF
from rsa_spark.protein import Array
from rsa_spark.runs import find_runs
from rsa_spark.storage.manifest import Json

_MAX_SHIFT, _MIN_OVERLAP = 5, 0.5


def topology_metrics(residues: pd.DataFrame) -> Json | None:
    """Return the metrics of an assessment's proteins with topology labels, or None with none."""
    if "topology" not in residues or residues["observed_topology"].isna().all():
        return None
    protein_numbers = (residues["position"] == 1).cumsum()
    has_labels = residues["observed_topology"].notna().groupby(protein_numbers).transform("any")
    rows, proteins = residues[has_labels], protein_numbers[has_labels].to_numpy()
    true, predicted = (rows[n].fillna("").to_numpy("U1") for n in ("observed_topology", "topology"))
    starts = np.flatnonzero(rows["position"] == 1)

    def has(states: Array, letters: str) -> Array:
        """Return whether each protein has a residue in one of these states."""
        return np.asarray(np.logical_or.reduceat(np.isin(states, list(letters)), starts))

    # Where the start has no label, nobody knows whether there is a signal peptide.
    has_signal, has_no_signal = true[starts] == "S", ~np.isin(true[starts], ["S", ""])
    is_soluble = ~has(true, "MB")
    # A soluble protein's side only repeats whether it has a signal peptide.
    on_a_side = np.isin(true, ["I", "O"]) & np.isin(predicted, ["I", "O"])
    on_a_side &= np.repeat(~is_soluble, np.diff(starts, append=len(rows)))
    helix_starts, _ = find_runs(true == "M", starts)
    helices = np.bincount(proteins[helix_starts], minlength=proteins[-1] + 1)
    return {
        "n_proteins": len(starts),
        "helices": _segments(true, predicted, "M", starts),
        "strands": _segments(true, predicted, "B", starts),
        "signal_peptides": {
            "n": int(has_signal.sum()),
            "found": _share(has(predicted, "S")[has_signal]),
            "false": _share(has(predicted, "S")[has_no_signal]),
        },
        "soluble_given_a_helix": _share(has(predicted, "M")[is_soluble]),
        "side": _share((true == predicted)[on_a_side]),
        "single_pass": _single_pass(rows[(true == "M") & (helices[proteins] == 1)]),
    }


def _segments(true: Array, predicted: Array, letter: str, starts: Array) -> Json:
    """Return the recall and precision of one kind of segment."""
    true_first, true_last = find_runs(true == letter, starts)
    first, last = find_runs(predicted == letter, starts)
    # A segment that lies mostly where there are no labels is neither right nor wrong.
    labelled = np.r_[0, np.cumsum(true != "")]
    can_be_judged = 2 * (labelled[last + 1] - labelled[first]) >= last - first + 1
    is_right, is_found = np.zeros(len(first), bool), np.zeros(len(true_first), bool)
    for number, (start, end) in enumerate(zip(first, last, strict=True)):
        near = slice(*np.searchsorted(true_first, [start - _MAX_SHIFT, start + _MAX_SHIFT + 1]))
        shared = np.minimum(true_last[near], end) - np.maximum(true_first[near], start) + 1
        union = np.maximum(true_last[near], end) - np.minimum(true_first[near], start) + 1
        fits = (np.abs(true_last[near] - end) <= _MAX_SHIFT) & (shared >= _MIN_OVERLAP * union)
        is_right[number] = fits.any()
        is_found[near] |= fits
    precision = _share(is_right[can_be_judged | is_right])
    return {"n": len(true_first), "recall": _share(is_found), "precision": precision}


def _single_pass(rows: pd.DataFrame) -> Json:
    """Say how the other outputs treat a protein's only membrane helix, which structures omit."""
    is_helix = rows["ss3"] == "H" if "ss3" in rows else []
    is_ordered = rows["disorder"] < DISORDER_CUTOFF if "disorder" in rows else []
    return {"n_residues": len(rows), "helix": _share(is_helix), "ordered": _share(is_ordered)}


def _share(is_true: "Array | pd.Series[bool] | list[bool]") -> float | None:
    return float(np.mean(is_true)) if len(is_true) else None
