"""Prints a sample of network-train or network-valid as FASTA.

Usage: sample_training_set.py FOLDER SHARE [SOURCE]

Embedding is most of the cost of training, so the proteins that teach most are the likeliest to be
drawn. SHARE is the chance for an isolated chain whose areas DSSP measured. It may be above 1, and a
larger sample holds every smaller one. SOURCE keeps only the ids that start with it.
"""

import sys
from pathlib import Path

import pandas as pd
from xopen import xopen

from rsa_spark.encoder.pieces import MAX_PIECE
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.protein import stable_random

IN_COMPLEX_WEIGHT = 0.1
# By the start of the id. promod3's areas are rescaled, and the other two have no areas.
SOURCE_WEIGHTS = {"promod3": 0.6, "disprot": 0.5, "dm4229": 0.25}


def main(folder: Path, share: float, source: str = "") -> None:
    """Print the sampled sequences of a training folder as FASTA."""
    contexts = pd.read_csv(folder / "chains.tsv", sep="\t", index_col="id")["context"]
    with xopen(folder / "sequences.fasta.gz") as lines:
        for record in read_fasta(lines):
            weight = SOURCE_WEIGHTS.get(record.id.partition("_")[0], 1)
            if contexts[record.id] == "entry":
                weight = IN_COMPLEX_WEIGHT
            is_wanted = record.id.startswith(source) and len(record.sequence) <= MAX_PIECE
            if is_wanted and stable_random(record.id) / weight < share:
                print(f">{record.id}\n{record.sequence}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), *sys.argv[3:])
