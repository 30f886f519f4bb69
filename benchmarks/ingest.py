"""`ingest` beside a plain parser, both reading from the disk and not from its cache."""

import os
from pathlib import Path

from benchmarks.samples import sample, tool_outputs
from benchmarks.timing import Measurements, compared, job, medians, rival_rate

_RESIDUES = 36_000_000  # so that start-up is about a tenth of the time


def ingest() -> Measurements:
    """Compare `ingest` of PSSM, ss2 and diso files against a parser that checks nothing."""
    proteins = sample(_RESIDUES)
    with tool_outputs(proteins) as folder:

        def one_round() -> Measurements:
            _drop_from_cache(folder)
            measured = job(["ingest", proteins.fasta, folder])
            _drop_from_cache(folder)
            plain = rival_rate("plain_parser", proteins.thinned(3_000_000), folder)
            return compared(proteins, measured, {"plain": plain})

        return medians(one_round)


def _drop_from_cache(folder: Path) -> None:
    os.sync()
    for file in folder.iterdir():
        with file.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
