"""Residues a second on one core, with no Spark: OMP_NUM_THREADS=1 model_cost.py FASTA MODEL..."""

import statistics
import sys
import time

import rsa_spark
from rsa_spark.formats.fasta import read_fasta

RUNS = 3


def rate(sequences: dict[str, str], model: str) -> float:
    started = time.process_time()
    return len(rsa_spark.predict(sequences, model)) / (time.process_time() - started)


def main(fasta: str, *models: str) -> None:
    with open(fasta) as lines:
        sequences = {record.id: record.sequence for record in read_fasta(lines)}
    for model in models:
        rsa_spark.predict("MKV", model)  # loading is no part of the rate
        median = statistics.median(rate(sequences, model) for _ in range(RUNS))
        print(f"{model}: {median:,.0f} residues a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
