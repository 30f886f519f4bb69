"""`score --templates` beside `score`. The templates are real sequences with random areas."""

from pathlib import Path

import numpy as np

from benchmarks.samples import FOLDER, Sample, human, sample, write_rsa_table
from benchmarks.timing import Measurements, job, medians
from rsa_spark.datasets.measured import measured_values
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import ASA, Protein, Track

_SCALE = load_scale("tien-theoretical")
_SETTINGS = {
    **{"job": "measure", "in_complex": False, "threshold": 0.25},
    **{"scale": _SCALE.name, "maxima": _SCALE.maxima},
}


def templates(model: str, residues: int, further_residues: int = 0) -> Measurements:
    """Score part of the human proteome against all of it, and against some of Swiss-Prot."""
    proteins = human().thinned(residues)
    library = [human(), *([sample(further_residues)] if further_residues else [])]
    score = ["score", proteins.fasta, "--model", model]
    named = [word for part in library for word in ("--templates", _measured_table(part))]

    def one_round() -> Measurements:
        without, searched = job(score), job([*score, *named])
        return {
            "rate_of_a_core": proteins.residues / searched.seconds[0] / 2,
            "times_as_long": searched.seconds[0] / without.seconds[0],
            "worker_gb": searched.peak_gb["worker"],
            "driver_gb": searched.peak_gb["driver"],
        }

    return medians(one_round)


def _measured_table(proteins: Sample) -> Path:
    random, folder = np.random.default_rng(0), FOLDER / f"{proteins.fasta.stem}-measured"
    labelled = (
        Protein(name, letters, labels={ASA: Track(100 * random.random((len(letters), 1)), "")})
        for name, letters in proteins.sequences.items()
    )
    if not folder.exists():
        measured = (measured_values(protein, _SCALE) for protein in labelled)
        write_rsa_table(folder, measured, _SETTINGS | {"inputs": proteins.fasta.stem})
    return folder
