"""Each function measures one job beside its rivals. Rates are residues a second on two cores."""

import os
import sys
import time

from benchmarks.samples import Sample, sample, swiss_prot, tool_outputs
from benchmarks.timing import Figures, Measured, job, medians, rival_rate, run

# Ten times the usual size would be done too soon for start-up to be under a tenth of the time.
USUAL, LARGE = 3_000_000, 48_000_000
_ONE_PIECE = 1022  # so that transformers does the same work
_TWO_EXECUTORS, _FOR_EXECUTORS = "local-cluster[2,1,1024]", 54_000_000  # these start more slowly


def start_up() -> Figures:
    tiny = sample(100, longest=100)
    with tool_outputs(tiny) as folder:
        return medians(
            lambda: {
                "fast_seconds": _score(tiny, "fast").seconds[0],
                "standard_seconds": _score(tiny, "standard").seconds[0],
                "ingest_seconds": job(["ingest", tiny.fasta, folder]).seconds[0],
                "two_executors_seconds": _score(tiny, "fast", _TWO_EXECUTORS).seconds[0],
                "predict_seconds": _predict_seconds(tiny),
            }
        )


def fast() -> Figures:
    usual, large = sample(USUAL), sample(LARGE)
    textbook = [sys.executable, "-m", "benchmarks.rivals.textbook_spark"]

    def one_round() -> Figures:
        small, whole = _score(usual, "fast"), _score(large, "fast")
        rivals = {
            "xgboost": rival_rate("xgboost_alone", large.thinned(500_000).fasta),
            "reprof": rival_rate("reprof", large.thinned(10_000).fasta),
            "textbook": float(run([[*textbook, large.thinned(1_000_000).fasta]]).printed[0]),
        }
        return {**_beside(large, whole, rivals), **_growth(small, whole)}

    return medians(one_round)


def standard() -> Figures:
    whole, torch = sample(180_000, _ONE_PIECE), os.environ["TORCH_PYTHON"]
    some, few, fewest = (whole.thinned(residues).fasta for residues in (12_000, 4000, 300))

    def one_round() -> Figures:
        measured = _score(whole, "standard")
        rivals = {
            "encoder": rival_rate("encoder_alone", some),
            "float32": rival_rate("transformers_alone", few, "float32", python=torch),
            "bfloat16": rival_rate("transformers_alone", fewest, "bfloat16", python=torch),
            "reprof": rival_rate("reprof", few),
        }
        return _beside(whole, measured, rivals)

    return medians(one_round)


def ingest() -> Figures:
    usual, large = sample(USUAL), sample(LARGE)
    with tool_outputs(usual) as usual_files, tool_outputs(large) as large_files:

        def one_round() -> Figures:
            small = job(["ingest", usual.fasta, usual_files])
            whole = job(["ingest", large.fasta, large_files])
            plain = rival_rate("plain_parser", large.thinned(1_500_000).fasta, large_files)
            return {**_beside(large, whole, {"plain": plain}), **_growth(small, whole)}

        return medians(one_round)


def executors() -> Figures:
    """A master and two executors, each in its own JVM, beside two runs that share nothing."""
    large, half = sample(_FOR_EXECUTORS), sample(_FOR_EXECUTORS // 2)

    def one_round() -> Figures:
        apart = job(*2 * [["score", half.fasta, "--model", "fast"]], master="local[1]")
        rivals = {"independent": sum(half.residues / seconds for seconds in apart.seconds)}
        return _beside(large, _score(large, "fast", _TWO_EXECUTORS), rivals)

    return medians(one_round)


def titin() -> Figures:
    """A third of this input is one protein. An idle core would halve the rate."""
    others, whole = sample(70_000), {"Q8WZ42": swiss_prot()["Q8WZ42"]}
    mixed = Sample.written("titin", {**others.sequences, **whole})

    def one_round() -> Figures:
        measured = _score(mixed, "light")
        return {"rate": mixed.residues / measured.seconds[0], "busy_share": measured.busy_share}

    return medians(one_round)


def whole_swiss_prot() -> Figures:
    whole = Sample.written("swiss-prot", swiss_prot())
    measured = _score(whole, "fast")
    return {"residues": whole.residues, "seconds": measured.seconds[0], **measured.peak_gb}


def yeast() -> Figures:
    fasta = f"{os.environ['DATA']}/proteomes/yeast.fasta.gz"
    measured = job(["score", fasta, "--model", "standard"])
    return {"seconds": measured.seconds[0], **measured.peak_gb}


def _score(proteins: Sample, model: str, master: str = "local[2]") -> Measured:
    return job(["score", proteins.fasta, "--model", model], master=master)


def _predict_seconds(proteins: Sample) -> float:
    sequence, started = next(iter(proteins.sequences.values())), time.perf_counter()
    run([[sys.executable, "-c", f"import rsa_spark; rsa_spark.predict({sequence!r}, 'fast')"]])
    return time.perf_counter() - started


def _beside(proteins: Sample, measured: Measured, rivals: Figures) -> Figures:
    rate = proteins.residues / measured.seconds[0]
    return {
        "seconds": measured.seconds[0],
        "rate": rate,
        **{f"{name}_rate": own for name, own in rivals.items()},
        **{f"times_{name}": rate / own for name, own in rivals.items()},
    }


def _growth(usual: Measured, large: Measured) -> Figures:
    return {
        "time_growth": large.seconds[0] / usual.seconds[0],
        **{f"{kind}_gb": peak for kind, peak in large.peak_gb.items()},
        **{f"{kind}_growth": peak / usual.peak_gb[kind] for kind, peak in large.peak_gb.items()},
    }
