"""Runs MMseqs2, to align sequences with a library's templates."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsa_spark.errors import UserError
from rsa_spark.protein import STAND_INS, Array
from rsa_spark.threads import task_threads

_OPTIONS = {
    "-s": 5.7,
    "-e": 1e-3,
    "--max-seqs": 60,
    # Left to itself it would choose these by the free memory and the size, and so find other hits.
    "-k": 6,
    "--split": 1,
    "--dbtype": 1,  # protein, even if a batch's letters could all be bases
    "--format-output": "query,target,bits,qstart,tstart,cigar",
    "-v": 1,
}


class Hit(NamedTuple):
    """One alignment of a sequence with a template. Hits sort with the best first."""

    negative_score: float
    template: int
    start: int  # in the sequence, from 0
    template_start: int
    cigar: str

    def pairs(self) -> tuple[Array, Array]:
        """Return the indices of the aligned residues, in the sequence and in the template."""
        counts, kinds = zip(*re.findall(r"(\d+)([MID])", self.cigar), strict=True)
        columns = np.repeat(kinds, np.array(counts, int))
        here, there = np.cumsum(columns != "D") - 1, np.cumsum(columns != "I") - 1
        return self.start + here[columns == "M"], self.template_start + there[columns == "M"]


def require_mmseqs() -> str:
    """Return the version of MMseqs2, or raise a UserError that says how to install it."""
    if shutil.which("mmseqs") is None:
        raise UserError(
            "--templates needs MMseqs2, and mmseqs is not on the PATH. Install it wherever the job "
            "runs: apt install mmseqs2, or brew install mmseqs2."
        )
    return subprocess.run(["mmseqs", "version"], capture_output=True, text=True).stdout.strip()


def find_hits(sequences: Sequence[str], library: Path) -> list[list[Hit]]:
    """Return each sequence's hits in a FASTA file whose records are numbered, the best first."""
    require_mmseqs()
    threads = task_threads()
    options = _OPTIONS | ({"--threads": threads} if threads else {})
    hits: list[list[Hit]] = [[] for _ in sequences]
    with tempfile.TemporaryDirectory() as folder:
        records = (f">{n}\n{s.translate(STAND_INS)}\n" for n, s in enumerate(sequences))
        Path(folder, "queries.fasta").write_text("".join(records))
        # Its scripts get only plain names, whatever the paths hold.
        Path(folder, "library.fasta").symlink_to(library)
        files = ["queries.fasta", "library.fasta", "hits", "scratch"]
        words = [str(word) for option in options.items() for word in option]
        command = ["mmseqs", "easy-search", *files, *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        if done.returncode:
            said = " ".join((done.stdout + done.stderr).split())[-200:]
            raise RuntimeError(f"MMseqs2 failed with exit code {done.returncode}: {said}")
        with Path(folder, "hits").open() as lines:
            for query, target, bits, start, target_start, cigar in map(str.split, lines):
                starts = int(start) - 1, int(target_start) - 1
                hits[int(query)].append(Hit(-float(bits), int(target), *starts, cigar))
    return list(map(sorted, hits))
