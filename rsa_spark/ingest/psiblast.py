"""Runs PSI-BLAST for one sequence."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rsa_spark.errors import UserError
from rsa_spark.threads import task_threads

TIMED_OUT = "PSI-BLAST ran past --timeout"


class SearchError(Exception):
    """One protein's search failed. Finding no hit is no failure."""


@dataclass(frozen=True)
class Psiblast:
    """The settings of a PSI-BLAST search. `timeout` is in seconds, for each sequence."""

    database: str
    iterations: int
    evalue: float
    timeout: float

    def describe_database(self) -> str:
        """Return the database's title, size and date.

        Raises UserError if the database or BLAST+ is missing.
        """
        for program in ("psiblast", "blastdbcmd"):
            if shutil.which(program) is None:
                raise UserError(
                    f"{program} is not on the PATH. Install BLAST+ wherever the job runs: "
                    "apt install ncbi-blast+, or brew install blast."
                )
        info = _run(["blastdbcmd", *self._database, "-dbtype", "prot", "-info"])
        if info.returncode:
            raise UserError(
                f"There is no BLAST protein database at {self.database}. Give its name with no "
                "suffix, or make one with: makeblastdb -in sequences.fasta -dbtype prot"
            )
        return " ".join(
            info.stdout.partition("BLASTDB Version")[0].partition("Volumes:")[0].split()
        )

    def pssm(self, sequence: str) -> str | None:
        """Return the sequence's ASCII PSSM, or None if there is no hit. Raises SearchError."""
        with tempfile.TemporaryDirectory() as folder:
            pssm = Path(folder, "pssm")
            options = {
                "-num_iterations": self.iterations,
                "-evalue": self.evalue,
                "-inclusion_ethresh": self.evalue,
                "-num_threads": task_threads() or 1,
                "-out_ascii_pssm": pssm,
                "-outfmt": "6 sseqid",
            }
            arguments = [str(word) for option in options.items() for word in option]
            try:
                done = _run(
                    ["psiblast", *self._database, *arguments], f">query\n{sequence}\n", self.timeout
                )
            except FileNotFoundError:
                raise SearchError("psiblast is not on the PATH") from None
            except subprocess.TimeoutExpired:
                raise SearchError(f"{TIMED_OUT}, {self.timeout:g} s") from None
            if done.returncode:
                stderr = re.sub(r"\s+", " ", done.stderr).strip()[-200:]
                raise SearchError(f"PSI-BLAST failed with exit code {done.returncode}: {stderr}")
            return pssm.read_text() if pssm.exists() else None

    @property
    def _database(self) -> list[str]:
        return ["-db", f'"{self.database}"']  # unquoted, BLAST splits a name at its spaces


def _run(
    command: list[str], given: str = "", timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    # BLAST+ reports each use to NCBI unless it is told not to.
    environment = {"BLAST_USAGE_REPORT": "false", **os.environ}
    return subprocess.run(
        command,
        input=given,
        capture_output=True,
        errors="replace",
        timeout=timeout,
        env=environment,
    )
