"""Each function measures one job beside its rivals. Rates are residues a second on two cores."""

import os
import sys
import tempfile
import time

from benchmarks.samples import Sample, sample, swiss_prot, tool_outputs
from benchmarks.timing import Figures, Measured, job, medians, rival_rate, run

USUAL, LARGE = 3_000_000, 30_000_000
_ONE_PIECE = 1022  # so that transformers does the same work


def start_up() -> Figures:
    tiny = sample(100, longest=100)
    return medians(
        lambda: {
            "fast_seconds": _score(tiny, "fast").seconds[0],
            "standard_seconds": _score(tiny, "standard").seconds[0],
            "ingest_seconds": job(["ingest", tiny.fasta, tool_outputs(tiny)]).seconds[0],
            "predict_seconds": _predict_seconds(tiny),
        }
    )


def fast() -> Figures:
    usual, large, for_textbook = sample(USUAL), sample(LARGE), sample(2_000_000)

    def one_round() -> Figures:
        small, whole = _score(usual, "fast"), _score(large, "fast")
        with tempfile.TemporaryDirectory() as out:
            textbook = [sys.executable, "-m", "benchmarks.rivals.textbook_spark"]
            seconds = run([[*textbook, for_textbook.fasta, out]]).seconds[0]
        rivals = {
            "xgboost": rival_rate("xgboost_alone", sample(300_000).fasta),
            "textbook": for_textbook.residues / seconds,
            "reprof": rival_rate("reprof", sample(8000).fasta),
        }
        return {**_beside(large, whole, rivals), **_growth(small, whole)}

    return medians(one_round)


def standard() -> Figures:
    whole, few = sample(100_000, _ONE_PIECE), sample(5000, _ONE_PIECE).fasta
    torch = os.environ["TORCH_PYTHON"]

    def one_round() -> Figures:
        rivals = {
            "encoder": rival_rate("encoder_alone", sample(15_000, _ONE_PIECE).fasta),
            "float32": rival_rate("transformers_alone", few, "float32", python=torch),
            "bfloat16": rival_rate(
                "transformers_alone", sample(500, 300).fasta, "bfloat16", python=torch
            ),
            "reprof": rival_rate("reprof", few),
        }
        return _beside(whole, _score(whole, "standard"), rivals)

    return medians(one_round)


def ingest() -> Figures:
    usual, large = sample(USUAL), sample(LARGE)
    commands = [["ingest", own.fasta, tool_outputs(own)] for own in (usual, large)]

    def one_round() -> Figures:
        small, whole = map(job, commands)
        rivals = {"plain": rival_rate("plain_parser", *commands[0][1:])}
        return {**_beside(large, whole, rivals), **_growth(small, whole)}

    return medians(one_round)


def executors() -> Figures:
    """A master and two executors, each in its own JVM, beside two runs that share nothing."""
    large, half = sample(LARGE), sample(LARGE // 2)

    def one_round() -> Figures:
        apart = job(*2 * [["score", half.fasta, "--model", "fast"]], master="local[1]")
        rivals = {"independent": sum(half.residues / seconds for seconds in apart.seconds)}
        return _beside(large, _score(large, "fast", "local-cluster[2,1,1024]"), rivals)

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
        "tenfold_time": large.seconds[0] / usual.seconds[0],
        **{f"{kind}_gb": peak for kind, peak in large.peak_gb.items()},
        **{f"tenfold_{kind}": peak / usual.peak_gb[kind] for kind, peak in large.peak_gb.items()},
    }
