"""Real sequences to measure on: DATA's, and the Swiss-Prot in Debian's metastudent-data."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from xopen import xopen

from rsa_spark.datasets.rsa import MEASURED_SCHEMA, Scored, rsa_rows, write_part
from rsa_spark.datasets.rsa_index import SUMMARY_FILE, describe_proteins, write_protein_lists
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.iteration import batched
from rsa_spark.protein import AMINO_ACIDS, MAX_LENGTH
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_INDEX, RSA_TABLE, Json
from rsa_spark.storage.output import Output

FOLDER = Path("build/bench")
_DATABASE = "/usr/share/metastudent-data/dataset_201401/BPO/goasp.fasta"
_POOL = 2**16


@dataclass(frozen=True)
class Sample:
    """Sequences by id, and the FASTA file that holds them."""

    fasta: Path
    sequences: dict[str, str]

    @classmethod
    def written(cls, name: str, sequences: dict[str, str]) -> "Sample":
        """Write the sequences to a FASTA file with this name, and return them as a sample."""
        FOLDER.mkdir(parents=True, exist_ok=True)
        fasta = FOLDER / f"{name}.fasta"
        fasta.write_text("".join(f">{key}\n{sequence}\n" for key, sequence in sequences.items()))
        return cls(fasta, sequences)

    @property
    def residues(self) -> int:
        """The total length of the sequences."""
        return sum(map(len, self.sequences.values()))

    def thinned(self, residues: int) -> "Sample":
        """Return a subset of about this many residues.

        It keeps the mix of lengths, which decides the cost of a residue.
        """
        ordered = sorted(self.sequences.items(), key=lambda pair: len(pair[1]))
        step = max(self.residues / residues, 1)
        chosen = [ordered[int(index)] for index in np.arange(step / 2, len(ordered), step)]
        return Sample.written(f"{self.fasta.stem}-{residues}", dict(chosen))

    def halves(self) -> list["Sample"]:
        """Return two samples that each have every second protein, in order of length."""
        ordered = sorted(self.sequences.items(), key=lambda pair: len(pair[1]))
        return [Sample.written(f"{self.fasta.stem}-half{n}", dict(ordered[n::2])) for n in (0, 1)]


@cache
def human() -> Sample:
    """Return the human proteome."""
    return _read("human", Path(os.environ["DATA"], "proteomes", "human.fasta.gz"))


def training_sample(residues: int) -> Path:
    """Return a protein table of about this many residues of DATA's `train`, with their labels."""
    folder = Path(os.environ["DATA"], "train")
    fasta = _read("train", folder / "sequences.fasta.gz").thinned(residues).fasta
    table, labels = fasta.with_suffix(".table"), [folder / "labels.tsv.gz", folder / "chains.tsv"]
    program = Path(sys.executable).with_name("rsa-spark")
    subprocess.run([program, "ingest", fasta, *labels, "-o", table], check=True)
    return table


def _read(name: str, fasta: Path) -> Sample:
    with xopen(fasta) as lines:
        return Sample.written(name, {r.id: r.sequence for r in read_fasta(lines) if not r.fault})


@cache
def swiss_prot() -> dict[str, str]:
    """Return every valid Swiss-Prot sequence, by accession."""
    command = ["blastdbcmd", "-db", _DATABASE, "-entry", "all"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return {r.id.partition("|")[0]: r.sequence for r in read_fasta(lines) if not r.fault}


@cache
def sample(residues: int, longest: int = MAX_LENGTH) -> Sample:
    """Return random sequences with about this many residues in all.

    They are distinct, because a job would score a repeated one only once.
    """
    names = {sequence: key for key, sequence in swiss_prot().items() if len(sequence) <= longest}
    order = np.random.default_rng(0).permutation(np.array(list(names), object))
    count = np.searchsorted(np.cumsum([len(sequence) for sequence in order]), residues) + 1
    return Sample.written(
        f"{residues}-{longest}", {names[sequence]: sequence for sequence in order[:count]}
    )


def write_rsa_table(folder: Path, scored: Iterable[Scored], settings: Json) -> None:
    """Write a table with the product's writers, but with no Spark."""
    output, names = Output(locate(folder), RSA_TABLE, settings, overwrite=True), []

    def described() -> Iterator[pa.Table]:
        for number, some in enumerate(batched(scored, 1000)):
            names.append(name := f"part-{number:05}.parquet")
            rows = rsa_rows(some, settings["threshold"], MEASURED_SCHEMA)
            rows = rows if settings["job"] == "measure" else rows.drop_columns("plddt")
            write_part(some, rows, settings["scale"], output.staged(name))
            yield describe_proteins(some, rows, name)

    with output.lock():
        write_protein_lists(described(), output.staged(SUMMARY_FILE), output.staged(PROTEIN_INDEX))
        output.publish([*names, SUMMARY_FILE, PROTEIN_INDEX], {"settings": settings})


@contextmanager
def tool_outputs(proteins: Sample) -> Iterator[Path]:
    """Yield a folder with a PSSM, .ss2 and .diso file of random scores for each protein."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        _write_tool_outputs(proteins, Path(folder))
        yield Path(folder)


def _write_tool_outputs(proteins: Sample, folder: Path) -> None:
    random = np.random.default_rng(0)
    for suffix, (head, width, rows, foot) in _layouts(random).items():
        positions = [f"{position:{width}} " for position in range(1, MAX_LENGTH)]
        pool = np.array([f" {row}\n" for row in rows], object)
        for name, sequence in proteins.sequences.items():
            drawn = pool[random.integers(_POOL, size=len(sequence))].tolist()
            lines = chain.from_iterable(zip(positions, sequence, drawn, strict=False))
            (folder / f"{name}.{suffix}").write_text(head + "".join(lines) + foot)


def _layouts(random: np.random.Generator) -> dict[str, tuple[str, int, list[str], str]]:
    scores = random.normal(-1.5, 2.5, (_POOL, 20)).clip(-9, 11).round()
    shares = 100 * random.dirichlet(np.full(20, 0.3), _POOL)
    profile = np.column_stack([scores, shares, 2 * random.random((_POOL, 2))])
    letters = "".join(f"{letter:>4}" for letter in 2 * AMINO_ACIDS)
    return {
        "pssm": (
            f"\nLast position-specific scoring matrix computed\n         {letters}\n",
            5,
            [(" " + "%4d" * 20 + " " + "%4d" * 20 + "  %.2f %.2f") % tuple(r) for r in profile],
            "\n                      K         Lambda\nPSI Gapped           0.0410     0.2670\n",
        ),
        "ss2": (
            "# PSIPRED VFORMAT (PSIPRED V4.0)\n\n",
            4,
            [
                "{}   {:.3f}  {:.3f}  {:.3f}".format("CHE"[row.argmax()], *row)
                for row in random.dirichlet(np.ones(3), _POOL)
            ],
            "",
        ),
        "diso": (
            "       -----DISOPRED version 2-----\n\n",
            5,
            [f". {score:8.3f}{score:8.3f}" for score in random.random(_POOL)],
            "",
        ),
    }
