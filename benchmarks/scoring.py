"""`score` beside its alternatives. Rates are residues a second on two cores."""

import os
import sys

from benchmarks.samples import Sample, human, sample, swiss_prot
from benchmarks.timing import Measured, Measurements, compared, job, medians, rival_rate, run

_PEPTIDE = 15
_TWO_EXECUTORS, _FOR_EXECUTORS = "local-cluster[2,1,1024]", 24_000_000


def start_up() -> Measurements:
    """Compare scoring one protein with `fast` against a bare PySpark job."""
    tiny = sample(100, longest=300)

    def one_round() -> Measurements:
        ours = _score(tiny, "fast").seconds[0]
        bare = run([[sys.executable, "-m", "benchmarks.rivals.bare_spark"]]).seconds[0]
        return {"seconds": ours, "times_as_long": ours / bare}

    return medians(one_round)


def fast() -> Measurements:
    """Compare scoring the human proteome with `fast` against XGBoost alone and a textbook job."""
    whole = human()
    textbook = [sys.executable, "-m", "benchmarks.rivals.textbook_spark"]

    def one_round() -> Measurements:
        rivals = {
            "xgboost": rival_rate("xgboost_alone", whole.thinned(500_000)),
            "textbook": float(run([[*textbook, whole.thinned(500_000).fasta]]).printed[0]),
        }
        return compared(whole, _score(whole, "fast"), rivals)

    return medians(one_round)


def peptides(model: str, residues: int) -> Measurements:
    """Compare a model's rate on peptides with that on the whole proteins they were cut from."""
    whole, tiny = human().thinned(residues), sample(100, longest=300)
    cut = Sample.written(
        "peptides",
        {
            f"{name}_{start + 1}": sequence[start : start + _PEPTIDE]
            for name, sequence in whole.sequences.items()
            for start in range(0, len(sequence) - _PEPTIDE + 1, _PEPTIDE)
        },
    )

    def one_round() -> Measurements:
        idle, long, short = (_score(given, model).seconds[0] for given in (tiny, whole, cut))
        share = cut.residues / whole.residues
        return {
            "rate": cut.residues / short,
            "share_of_whole": share * long / short,
            "without_start_up": share * (long - idle) / (short - idle),
        }

    return medians(one_round)


def language_models() -> Measurements:
    """Compare the ESM-2 models, on samples of the human proteome, with transformers and RePROF."""
    sizes = {"light": 400_000, "standard": 120_000, "accurate": 40_000}
    small, torch = human().thinned(8000), os.environ["TORCH_PYTHON"]

    def one_round() -> Measurements:
        rivals = {
            "transformers": rival_rate("transformers_alone", small, python=torch),
            "reprof": rival_rate("reprof", human().thinned(30_000)),
        }
        results = {}
        for model, residues in sizes.items():
            proteins = human().thinned(residues)
            found = compared(proteins, _score(proteins, model), rivals)
            results |= {f"{model}_{name}": value for name, value in found.items()}
        return results

    return medians(one_round)


def executors() -> Measurements:
    """Compare a master and two executors, each in its own JVM, against two independent runs."""
    large, half = sample(_FOR_EXECUTORS), sample(_FOR_EXECUTORS // 2)

    def one_round() -> Measurements:
        apart = job(*2 * [["score", half.fasta, "--model", "fast"]], master="local[1]")
        rivals = {"independent": sum(half.residues / seconds for seconds in apart.seconds)}
        return compared(large, _score(large, "fast", _TWO_EXECUTORS), rivals)

    return medians(one_round)


def titin() -> Measurements:
    """Score an input that is one third titin, where an idle core would halve the rate."""
    others, whole = sample(70_000), {"Q8WZ42": swiss_prot()["Q8WZ42"]}
    mixed = Sample.written("titin", {**others.sequences, **whole})

    def one_round() -> Measurements:
        measured = _score(mixed, "light")
        return {"rate": mixed.residues / measured.seconds[0], "busy_share": measured.busy_share}

    return medians(one_round)


def _score(proteins: Sample, model: str, master: str = "local[2]") -> Measured:
    return job(["score", proteins.fasta, "--model", model], master=master)
