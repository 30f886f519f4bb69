"""Shares proteins among parts of equal cost, and runs a task for each part that is not done."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rsa_spark.protein import Protein, digest
from rsa_spark.spark.checking import BUCKETS, InputStats, accepted
from rsa_spark.spark.progress import progress
from rsa_spark.spark.rows import Row, look_up, map_rows, repartition_exactly
from rsa_spark.spark.schemas import protein_from
from rsa_spark.spark.task_errors import task_errors_raised
from rsa_spark.storage import Location
from rsa_spark.storage.output import Output

FINISHED_PARTS = pa.schema([("part", pa.int64())])


@dataclass(frozen=True)
class Part:
    """What one task is given: a file's name, and the rows of its proteins, in order."""

    name: str
    rows: list[Row]

    @property
    def proteins(self) -> list[Protein]:
        """The protein of each row."""
        return list(map(protein_from, self.rows))


PartTask = Callable[[Part], bytes]  # returns what the driver needs to know of the part


@dataclass(frozen=True)
class Plan:
    """Which part each bucket of sequences goes to."""

    part_of: dict[int, int]  # by bucket
    names: list[str]
    residues: Counter[int]  # by part

    @classmethod
    def balanced(cls, stats: InputStats, parts: int, run_id: str) -> "Plan":
        """Fill the lightest part with the costliest bucket, so that a titin never runs last."""
        costs, part_of, residues = stats.costs, {}, Counter[int]()
        loads = [(0, part) for part in range(min(parts, len(costs)))]
        for bucket in sorted(costs, key=lambda bucket: (-costs[bucket], bucket)):
            load, part = loads[0]
            heapq.heapreplace(loads, (load + costs[bucket], part))
            part_of[bucket] = part
            residues[part] += stats.residues[bucket]
        # Parts of different runs, or of different plans, never share a name.
        tag = digest(f"{run_id} {part_of} {costs.total()}")[:12]
        return cls(part_of, [f"part-{n:05}-{tag}.parquet" for n in range(len(loads))], residues)


@contextmanager
def lock_and_plan(output: Output, stats: InputStats, parts: int) -> Iterator[Plan]:
    """Hold the output, and yield its plan. A resumed run keeps its first attempt's count."""
    with output.lock(parts) as planned, task_errors_raised():
        yield Plan.balanced(stats, planned, output.run_id)


def assign_parts(proteins: DataFrame, plan: Plan, parts: Collection[int]) -> DataFrame:
    """Return the proteins of these parts, with a column `part` and a partition for each."""
    # One past the last part stands for those that are not wanted.
    part_of, wanted = np.full(BUCKETS, len(plan.names)), set(parts)
    for bucket, part in plan.part_of.items():
        if part in wanted:
            part_of[bucket] = part
    assigned = accepted(proteins).withColumn("part", look_up(part_of, sql.col("bucket")))
    partition_of = np.searchsorted(sorted(wanted), range(len(plan.names)))
    partition = look_up(partition_of, sql.col("part"))
    return repartition_exactly(
        assigned.where(sql.col("part") < len(plan.names)), partition, len(parts)
    )


def rows_by_part(rows: Iterable[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yield each part of a partition, with its proteins' rows in the order that the tables have."""
    in_order = sorted(rows, key=itemgetter("part", "protein_id", "proteome"))
    return ((part, list(members)) for part, members in groupby(in_order, itemgetter("part")))


def run_parts(proteins: DataFrame, plan: Plan, output: Output, task: PartTask) -> list[Location]:
    """Run `task` in an Arrow UDF for each part that has no result yet. Return all the results.

    Each result is a file in the run's work folder, so a stopped run keeps its finished parts.
    """
    results = [output.work / "parts" / f"{name}.result" for name in plan.names]
    finished = {file.location for file in (output.work / "parts").files()}
    todo = [part for part, result in enumerate(results) if result not in finished]
    names, residues = plan.names, plan.residues

    def run(rows: Iterator[Row]) -> Iterator[Row]:
        for part, members in rows_by_part(rows):
            with counter.counting(residues[part]):
                output.confirm()
                results[part].write(task(Part(names[part], members)))
            yield {"part": part}

    if todo:
        done = residues.total() - sum(residues[part] for part in todo)
        with progress(proteins.sparkSession, "residues", done, residues.total()) as counter:
            map_rows(assign_parts(proteins, plan, todo), run, FINISHED_PARTS).collect()
    return results
