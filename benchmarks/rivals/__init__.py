"""What the jobs are measured beside. Most print their own rate, in residues a second."""

import time
from collections.abc import Callable
from pathlib import Path


def sequences(fasta: str) -> dict[str, str]:
    """Of a sample, which has one line for each sequence."""
    words = Path(fasta).read_text().split()
    return {header[1:]: sequence for header, sequence in zip(words[::2], words[1::2], strict=True)}


def print_rate(fasta: str, predict: Callable[[str], object]) -> None:
    given = list(sequences(fasta).values())
    predict(given[0][:20])
    started = time.perf_counter()
    for sequence in given:
        predict(sequence)
    print(sum(map(len, given)) / (time.perf_counter() - started))
