"""How each job's time and memory grow when its input is ten times as large."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.samples import FOLDER, Sample, sample, tool_outputs, training_sample
from benchmarks.timing import PROGRAM, Measurements, job, medians, run
from benchmarks.training import GRID, small_recipe

Command = Sequence[object]


def score() -> Measurements:
    """From 1.2 million residues, a bacterium's, to 12 million, a mammal's."""
    return _growth(lambda times: ["score", sample(1_200_000 * times).fasta, "--model", "fast"])


def ingest() -> Measurements:
    """The same, with three tools' files for each protein."""
    proteins = {times: sample(1_200_000 * times) for times in (1, 10)}
    with tool_outputs(proteins[1]) as usual, tool_outputs(proteins[10]) as large:
        return _growth(lambda n: ["ingest", proteins[n].fasta, usual if n == 1 else large])


def features() -> Measurements:
    """From 150,000 residues to 1.5 million, with fast's columns."""
    return _growth(lambda n: ["features", sample(150_000 * n).fasta, "--recipe", "fast"])


def measure() -> Measurements:
    """From casp10's structures to ten copies of them."""
    structures = list(Path(os.environ["DATA"], "casp10", "structures").resolve().iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10):
            Path(scratch, str(times)).mkdir()
            for name, file in ((f"{n}-{f.name}", f) for n in range(times) for f in structures):
                Path(scratch, str(times), name).symlink_to(file)
        return _growth(lambda times: ["measure", Path(scratch, str(times))])


def search() -> Measurements:
    """From 20 proteins to 200, against a database of 300,000 residues."""
    database = FOLDER / "database"
    run([["makeblastdb", "-in", sample(300_000).fasta, "-dbtype", "prot", "-out", database]])
    return _growth(lambda n: ["search", sample(7000 * n).fasta, "--db", database])


def train() -> Measurements:
    """From 100,000 labelled residues to a million, with one stage of trees."""
    return _on_labels("train", "--recipe", small_recipe())


def tune() -> Measurements:
    """The same, for a grid of two points."""
    return _on_labels("tune", "--recipe", small_recipe(), "--grid", GRID, "--folds", 2)


def evaluate() -> Measurements:
    """The same proteins, as a test set for `fast`."""
    return _on_labels("evaluate", "--model", "fast")


def export() -> Measurements:
    """From a table of 1.2 million residues to one of 12 million."""
    return _growth(lambda times: ["export", _table(sample(1_200_000 * times))])


def _table(proteins: Sample) -> Path:
    table = proteins.fasta.with_suffix(".rsa")
    run([[PROGRAM, "score", proteins.fasta, "-o", table, "--model", "fast"]])
    return table


def _on_labels(name: str, *options: object) -> Measurements:
    return _growth(lambda times: [name, training_sample(100_000 * times), *options])


def _growth(command: Callable[[int], Command]) -> Measurements:
    """Compare a job's command for the usual input, 1, with that for the large one, 10."""
    commands = command(1), command(10)

    def one_round() -> Measurements:
        usual, large = map(job, commands)
        return {
            "seconds": large.seconds[0],
            "time_growth": large.seconds[0] / usual.seconds[0],
            **{f"{kind}_gb": peak for kind, peak in large.peak_gb.items()},
            **{f"{kind}_growth": gb / usual.peak_gb[kind] for kind, gb in large.peak_gb.items()},
        }

    return medians(one_round)
