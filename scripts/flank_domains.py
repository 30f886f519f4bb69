"""Joins folded chains with disordered regions: flank_domains.py FOLDER RESIDUES OUT [AVOID]

Structures are mostly of lone domains, and proteins with long disordered regions have few areas.
A model that learns from those alone takes a domain between such regions for more exposed than it
is, and gives it too wide an interval. So this makes proteins of one or two isolated chains of
FOLDER, with DisProt's disordered regions around them. Each piece keeps its labels. Chains in the
FASTA file AVOID are not used.

It writes about RESIDUES residues to OUT.fasta, and their labels to OUT.tsv.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from xopen import xopen

from rsa_spark.formats.fasta import read_fasta
from rsa_spark.protein import stable_random

DOMAIN_LENGTHS, FLANK_LENGTHS = (50, 260), (25, 130)
# D is a domain, and f a disordered flank or linker.
LAYOUTS = ("fDf", "fD", "Df", "fDfDf", "DfD", "fDfD", "DfDf")


def read_sequences(file: Path) -> dict[str, str]:
    """Return a FASTA file's sequences by id."""
    with xopen(file) as lines:
        return {record.id: record.sequence for record in read_fasta(lines)}


def disordered_regions(sequences: dict[str, str], labels: pd.DataFrame) -> Iterator[str]:
    """Yield each of DisProt's regions that is long enough to be a flank."""
    marked = labels[labels["id"].str.startswith("disprot") & (labels["disordered"] == 1)]
    for name, positions in marked.groupby("id")["position"]:
        marks = np.full(len(sequences[name]), "0")
        marks[positions - 1] = "1"
        for run in re.finditer(f"1{{{FLANK_LENGTHS[0]},}}", "".join(marks)):
            yield sequences[name][run.start() : run.end()]


def main(folder: Path, residues: int, out: str, avoid: str | None = None) -> None:
    """Write the joined proteins and their labels."""
    sequences = read_sequences(folder / "sequences.fasta.gz")
    avoided = read_sequences(Path(avoid)) if avoid else {}
    labels = pd.read_csv(folder / "labels.tsv.gz", sep="\t", dtype={"ss8": str})
    contexts = pd.read_csv(folder / "chains.tsv", sep="\t", index_col="id")["context"]
    with_areas = labels.dropna(subset="asa").assign(disordered=0).groupby("id")
    domains = (
        name
        for name in sorted(with_areas.groups, key=lambda name: stable_random(name, "domain"))
        if name not in avoided
        and contexts[name] == "alone"
        and DOMAIN_LENGTHS[0] <= len(sequences[name]) <= DOMAIN_LENGTHS[1]
    )
    regions = list(disordered_regions(sequences, labels))
    chances = np.minimum([len(region) for region in regions], FLANK_LENGTHS[1]) ** 2
    random, proteins, tables = np.random.default_rng(0), {}, []
    while sum(map(len, proteins.values())) < residues:
        name, sequence = f"{Path(out).name}_{len(proteins)}", ""
        for kind in random.choice(LAYOUTS):
            if kind == "D":
                domain = next(domains)
                piece, rows = sequences[domain], with_areas.get_group(domain)
            else:
                region = regions[random.choice(len(regions), p=chances / chances.sum())]
                length = min(random.integers(*FLANK_LENGTHS), len(region))
                piece = region[random.integers(len(region) - length + 1) :][:length]
                columns = {"position": np.arange(length) + 1, "residue": list(piece)}
                rows = pd.DataFrame({**columns, "disordered": 1})
            tables.append(rows.assign(id=name, position=rows["position"] + len(sequence)))
            sequence += piece
        proteins[name] = sequence
    Path(f"{out}.fasta").write_text("".join(f">{n}\n{s}\n" for n, s in proteins.items()))
    pd.concat(tables)[labels.columns].to_csv(f"{out}.tsv", sep="\t", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
