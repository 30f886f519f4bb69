"""propensities: structures -> each amino acid's share in each side-chain environment."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from rsa_spark.features.environment import count_classes, propensities
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.requirements import LabelRequirement
from rsa_spark.protein import POLAR
from rsa_spark.spark.checking import accepted, checked_proteins, validate
from rsa_spark.spark.rows import Row, map_rows
from rsa_spark.spark.schemas import protein_from
from rsa_spark.storage.manifest import REPORT

_HAS_STRUCTURE = LabelRequirement(POLAR, "it has no structure (PDB or mmCIF)")
_COUNTS = pa.schema([("counts", pa.list_(pa.list_(pa.int64())))])  # by amino acid and environment


def learn_propensities(request: Request) -> str:
    """Write the table that the blocks `environment` and `exposure` take. Return a summary."""
    job = prepare_job("propensities", request, REPORT, {})
    with job.session() as (reader, _):
        proteins = checked_proteins(reader, _HAS_STRUCTURE)
        stats = validate(proteins, reader, request.max_rejects)
        with job.output.lock():
            partitions = map_rows(accepted(proteins), _count, _COUNTS).collect()
            table = propensities(np.sum([row.counts for row in partitions], axis=0))
            lines = ",\n".join(f'  "{letter}": {json.dumps(row)}' for letter, row in table.items())
            return commit(job, stats, files={"propensities.json": f"{{\n{lines}\n}}\n".encode()})


def _count(rows: Iterator[Row]) -> Iterator[Row]:
    counts = sum(count_classes(protein_from(row)) for row in rows)
    if isinstance(counts, np.ndarray):  # a partition may be empty
        yield {"counts": counts.astype(int).tolist()}
