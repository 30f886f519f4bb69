from dataclasses import replace

import numpy as np
import pytest

from rsa_spark.protein import ASA, DISORDERED, SS8, SS8_STATES, TOPOLOGY, Z_SCORE, Protein, Track
from rsa_spark.training.augmentation import with_imputed_labels
from tests import making


def labelled(**labels):
    tracks = {name: Track(np.float32(v)[:, None], "labels") for name, v in labels.items()}
    return Protein("a", making.sequence(len(next(iter(labels.values())))), labels=tracks)


def test_only_long_disordered_runs_without_an_area_are_imputed():
    marks = [1] * 14 + [0] + [1] * 15 + [np.nan] + [1] * 3
    areas = np.where(np.arange(len(marks)) == 20, 7, np.nan)
    imputed = with_imputed_labels(labelled(**{DISORDERED: marks, ASA: areas})).asa
    assert np.flatnonzero(np.isfinite(imputed)).tolist() == [*range(15, 30)]
    assert imputed[20] == 7


def test_runs_of_low_z_scores_are_imputed():
    imputed = with_imputed_labels(labelled(**{Z_SCORE: [2] * 4 + [7] + [4] * 5 + [14]})).asa
    assert np.flatnonzero(np.isfinite(imputed)).tolist() == [*range(5, 10)]


def test_membrane_segments_are_ordered_and_keep_their_measured_states():
    labels = {TOPOLOGY: [0, 2, 2, 3, 4], SS8: [np.nan, np.nan, 5, np.nan, np.nan]}
    protein = with_imputed_labels(labelled(**labels))
    states = [np.nan, SS8_STATES.index("H"), 5, SS8_STATES.index("E"), np.nan]
    np.testing.assert_array_equal(protein.label(SS8), states)
    np.testing.assert_array_equal(protein.label(DISORDERED), [np.nan, 0, 0, 0, np.nan])


def test_a_hydrophobic_stretch_that_a_structure_lacks_is_not_taken_for_disorder():
    missing = replace(
        labelled(**{DISORDERED: np.ones(80)}), sequence="K" * 30 + "L" * 20 + "K" * 30
    )
    protein = with_imputed_labels(missing)
    for values in (protein.label(DISORDERED), protein.asa):
        assert np.flatnonzero(np.isnan(values)).tolist() == [*range(25, 55)]


def test_imputed_rsa_has_nmrs_mean_and_spread():
    protein = with_imputed_labels(labelled(**{DISORDERED: np.ones(20_000)}))
    rsa = making.TIEN.rsa(protein.asa, protein.codes)
    assert (np.nanmean(rsa), np.nanstd(rsa)) == pytest.approx((0.56, 0.21), abs=0.005)
