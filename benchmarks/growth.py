"""How each job's time and memory grow when its input is ten times as large."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.samples import FOLDER, Sample, human, sample, tool_outputs, training_sample
from benchmarks.timing import PROGRAM, Measured, Measurements, job, medians, run
from benchmarks.training import GRID, small_recipe

Command = Sequence[object]
# Each is a whole program, which is given a FASTA file and its table.
PYTHON_CALLS = {
    "predict": "rsa_spark.predict(fasta, 'fast')",
    "read": "rsa_spark.read(table)",
    "regions": "rsa_spark.regions(table, 'exposed')",
    "annotate": "rsa_spark.annotate(proteins.assign(site=proteins.sequence.str[0] + '1'), table)",
    "score": "rsa_spark.score(spark().createDataFrame(proteins), 'fast').groupBy().avg().collect()",
}
_PROGRAM_START = """
import sys, pandas, rsa_spark
fasta, table = sys.argv[1:]
lines = open(fasta).read().replace(">", "").split()
proteins = pandas.DataFrame({"protein_id": lines[::2], "sequence": lines[1::2]})
def spark():
    from pyspark.sql import SparkSession
    return SparkSession.builder.getOrCreate()
"""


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
    return _on_structures("measure")


def propensities() -> Measurements:
    """The same structures."""
    return _on_structures("propensities")


def _on_structures(command: str) -> Measurements:
    structures = list(Path(os.environ["DATA"], "casp10", "structures").resolve().iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10):
            Path(scratch, str(times)).mkdir()
            for name, file in ((f"{n}-{f.name}", f) for n in range(times) for f in structures):
                Path(scratch, str(times), name).symlink_to(file)
        return _growth(lambda times: [command, Path(scratch, str(times))])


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


def regions() -> Measurements:
    """The same tables."""
    return _growth(lambda n: ["regions", _table(sample(1_200_000 * n)), "--kind", "exposed"])


def diff() -> Measurements:
    """The same tables, each beside one on another scale, in which many calls flip."""

    def command(times: int) -> Command:
        proteins = sample(1_200_000 * times)
        return ["diff", _table(proteins), _table(proteins, "ahmad")]

    return _growth(command)


def plot() -> Measurements:
    """From a protein of 3,400 residues to titin, in the human proteome's table."""
    lengths, table = {name: len(s) for name, s in human().sequences.items()}, _table(human())

    def command(times: int) -> Command:
        protein = min(lengths, key=lambda name: abs(lengths[name] - 3435 * times))
        return [PROGRAM, "plot", table, protein, "-o", FOLDER / "plot.png"]

    return _growth(command, _alone)


def colour() -> Measurements:
    """From a structure with six copies of a chain to one with sixty, as in a capsid."""
    import gemmi

    source = Path(os.environ["DATA"], "whole-valid", "structures", "AF-O15145-F1.pdb.gz")

    def command(times: int) -> Command:
        structure, file = gemmi.read_structure(str(source)), FOLDER / f"copies-{times}.cif"
        for _ in range(6 * times - 1):
            structure[0].add_chain(structure[0][0].clone(), unique_name=True)
        structure.make_mmcif_document().write_file(str(file))
        return [PROGRAM, "colour", _table(human()), "O15145", file, "-o", FOLDER / "coloured.cif"]

    return _growth(command, _alone)


def python_function(name: str) -> Measurements:
    """From 300,000 residues to three million, with Python's start and its imports."""

    def command(times: int) -> Command:
        proteins, program = sample(300_000 * times), _PROGRAM_START + PYTHON_CALLS[name]
        return [sys.executable, "-c", program, proteins.fasta, _table(proteins)]

    return _growth(command, _alone)


def _alone(command: Command) -> Measured:
    return run([command])


def _table(proteins: Sample, scale: str = "tien-theoretical") -> Path:
    table = proteins.fasta.with_suffix(f".{scale}")
    run([[PROGRAM, "score", proteins.fasta, "-o", table, "--model", "fast", "--scale", scale]])
    return table


def _on_labels(name: str, *options: object) -> Measurements:
    return _growth(lambda times: [name, training_sample(100_000 * times), *options])


def _growth(
    command: Callable[[int], Command], timed: Callable[[Command], Measured] = job
) -> Measurements:
    """Compare a job's command for the usual input, 1, with that for the large one, 10."""
    commands = command(1), command(10)

    def one_round() -> Measurements:
        usual, large = map(timed, commands)
        return {
            "usual_seconds": usual.seconds[0],
            "seconds": large.seconds[0],
            "time_growth": large.seconds[0] / usual.seconds[0],
            **{f"{kind}_gb": peak for kind, peak in large.peak_gb.items()},
            **{f"{kind}_growth": gb / usual.peak_gb[kind] for kind, gb in large.peak_gb.items()},
        }

    return medians(one_round)
