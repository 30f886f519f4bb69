"""Benchmarks of the commands that answer a biologist's question."""

import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.samples import FOLDER, write_rsa_table
from benchmarks.timing import PROGRAM, Measurements, job, medians, run
from rsa_spark.datasets.rsa import Scored, predicted_columns
from rsa_spark.datasets.rsa_index import (
    sequence_of,
)
from rsa_spark.datasets.rsa_reader import StoredRsaTable
from rsa_spark.protein import AMINO_ACIDS, Protein
from rsa_spark.targets import Columns

_SITES, _MANY_SITES, _COPIES, _SHARDS = 100_000, 2_000_000, 10, 1000
_PANDAS = """
import sys, pandas as pd
rsa, sites = pd.read_parquet(sys.argv[1]), pd.read_csv(sys.argv[2], sep="\\t")
sites["position"] = sites["site"].str[1:].astype("int32")
rows = sites.assign(protein_id=sites["protein"]).merge(rsa, "left", ["protein_id", "position"])
rows.to_csv(sys.argv[3], sep="\\t", index=False)
"""
_PDB_HEADER = "HEADER    CASP10\nCRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1\n"
_MKDSSP = 'for file in "$@"; do mkdssp --output-format dssp "$file" "$file.dssp"; done'


def annotate() -> Measurements:
    """Compare 100,000 sites of the human proteome against reading its table whole with pandas."""
    table, out = _human_table(), FOLDER / "annotated.tsv"
    sites, many = (_sites(table, count) for count in (_SITES, _MANY_SITES))

    def one_round() -> Measurements:
        ours = run([[PROGRAM, "annotate", table, sites, "-o", out]])
        theirs = run([[sys.executable, "-c", _PANDAS, table, sites, out]])
        larger = run([[PROGRAM, "annotate", table, many, "-o", out]])
        return {
            "many_seconds": larger.seconds[0],
            "many_gb": larger.peak_gb["driver"],
            "seconds": ours.seconds[0],
            "gb": ours.peak_gb["driver"],
            "time_ratio": ours.seconds[0] / theirs.seconds[0],
            "memory_ratio": ours.peak_gb["driver"] / theirs.peak_gb["driver"],
        }

    return medians(one_round)


def shards() -> Measurements:
    """Compare a folder of a thousand tables with one table of the same rows."""
    table, folder, out = _human_table(), FOLDER / "shards", FOLDER / "answer.tsv"
    _split_into_shards(table, folder)
    commands = {
        "annotate": ["annotate", _sites(table, _SITES)],
        "regions": ["regions", "--kind", "exposed"],
        "export": ["export"],
        "one_protein": ["export", "--protein", "TP53"],
    }

    def seconds(name: str, source: Path) -> float:
        command, *options = commands[name]
        return run([[PROGRAM, command, source, *options, "-o", out]]).seconds[0]

    return medians(lambda: {n: seconds(n, folder) / seconds(n, table) for n in commands})


def export() -> Measurements:
    """Compare `export` of the human table, start-up and reading included, with pyarrow's writer."""
    table, out = _human_table(), FOLDER / "exported.csv"

    def one_round() -> Measurements:
        ours = run([[PROGRAM, "export", table, "-o", out]]).seconds[0]
        theirs = run([[sys.executable, "-m", "benchmarks.rivals.pyarrow_csv", table, out]])
        out.unlink()
        return {"seconds": ours, "times_pyarrow": float(theirs.printed[0]) / ours}

    return medians(one_round)


def predict() -> Measurements:
    """Compare `predict` with `score`, for one protein of 300 residues and the default model."""
    fasta = FOLDER / "one.fasta"
    fasta.write_text(f">one\n{''.join(np.random.default_rng(0).choice(list(AMINO_ACIDS), 300))}\n")

    def one_round() -> Measurements:
        scored, predicted = (job([name, fasta]).seconds[0] for name in ("score", "predict"))
        return {"seconds": predicted, "time_ratio": predicted / scored}

    return medians(one_round)


def measure() -> Measurements:
    """Compare `measure` against mkdssp on each core, on copies of casp10's structures."""
    import gemmi

    with tempfile.TemporaryDirectory() as scratch:
        folder, few = Path(scratch, "all"), []
        folder.mkdir()
        for source in sorted(Path(os.environ["DATA"], "casp10", "structures").iterdir()):
            structure = gemmi.read_structure(str(source))
            for chain in structure[0]:  # mkdssp needs a header and a chain id
                chain.name = chain.name or "A"
            structure.remove_hydrogens()
            lines = structure.make_pdb_string().splitlines(keepends=True)
            atoms = "".join(line for line in lines if line.startswith("ATOM"))
            text = f"{_PDB_HEADER}{atoms}TER\nEND\n"
            few.append(Path(scratch, f"{len(few)}.pdb"))
            for file in (few[-1], *(folder / f"{len(few)}-{n}.pdb" for n in range(_COPIES))):
                file.write_text(text)

        def one_round() -> Measurements:
            ours = _COPIES * len(few) / job(["measure", folder]).seconds[0]
            dssp = run([["sh", "-c", _MKDSSP, "sh", *few[core::2]] for core in (0, 1)])
            theirs = len(few) / np.mean(dssp.seconds)
            return {"structures_a_second": ours, "times_mkdssp": ours / theirs}

        return medians(one_round)


def _split_into_shards(table: Path, folder: Path) -> None:
    """Write the table's proteins again as a thousand tables, without starting Spark for each."""
    opened = StoredRsaTable.open(str(table))
    scored = [
        Scored(
            Protein(p["protein_id"], sequence, proteome=p["proteome"], header=f"GN={p['gene']}"),
            "fast",
            p["key"],
            values,
        )
        for p, (sequence, values) in zip(opened.index.to_pylist(), _values(opened), strict=True)
    ]
    for number in range(_SHARDS):
        write_rsa_table(folder / str(number), scored[number::_SHARDS], opened.settings)


def _values(table: StoredRsaTable) -> Iterator[tuple[str, Columns]]:
    for rows in table.rows():
        letters = iter(sequence_of(rows))
        for values in predicted_columns(rows):
            yield "".join(islice(letters, len(values["rsa"]))), values


def _sites(table: Path, count: int) -> Path:
    """Write a table of sites, drawn evenly from all residues."""
    random, opened = np.random.default_rng(0), StoredRsaTable.open(str(table))
    lengths = opened.index["length"].to_numpy()
    proteins = random.choice(len(lengths), count, p=lengths / lengths.sum())
    columns = ["protein_id", "position", "residue"]
    found, places = opened.take(proteins, random.integers(lengths[proteins]) + 1, columns)
    rows = found.take(places).to_pandas().astype(str)
    named = {"protein": rows["protein_id"], "site": rows["residue"] + rows["position"]}
    pd.DataFrame(named).to_csv(file := FOLDER / f"sites-{count}.tsv", sep="\t", index=False)
    return file


def _human_table() -> Path:
    table, fasta = FOLDER / "human", f"{os.environ['DATA']}/proteomes/human.fasta.gz"
    run([[PROGRAM, "score", fasta, "-o", table, "--model", "fast"]])
    return table
