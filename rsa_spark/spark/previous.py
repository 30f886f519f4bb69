"""An earlier RSA table: the values that a run can copy from it, and what has changed since."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from rsa_spark.console import counted
from rsa_spark.datasets.rsa_reader import StoredRsaTable, read_earlier_values
from rsa_spark.datasets.text import tsv
from rsa_spark.errors import UserError
from rsa_spark.iteration import batched
from rsa_spark.model.scorer import Scorer
from rsa_spark.rejects import pooled
from rsa_spark.spark.checking import InputStats, accepted
from rsa_spark.spark.rows import DRIVER_BATCH_ROWS, Row, create_frame, map_rows, on_disk
from rsa_spark.spark.schemas import PREVIOUS, PROTEINS, protein_from
from rsa_spark.storage.manifest import Json
from rsa_spark.storage.output import Output
from rsa_spark.targets import Columns

log = logging.getLogger(__name__)

COPIED = "unchanged, and copied from the previous table"
CHANGES_FILE = "_changes.tsv"
_KINDS = ("added", "removed", "changed", "unchanged")
_MAX_LINES = 200
# The settings that decide a protein's values, and how a message names them.
_DECISIVE = {
    "model": "model",
    "maxima": "scale",
    "onnxruntime": "device or version of ONNX Runtime",
}


@dataclass(frozen=True)
class Comparison:
    """A run's proteins beside those of an earlier table. On the first day there is none."""

    table: StoredRsaTable | None
    proteins: DataFrame  # with the `previous_values` that can be copied
    changes: DataFrame  # proteome, protein_id and change
    counts: dict[str, Counter[str]]  # by proteome, then by change
    differences: list[str]  # the settings that keep all values from being copied

    @classmethod
    def of(
        cls, proteins: DataFrame, table: StoredRsaTable | None, scorer: Scorer, settings: Json
    ) -> "Comparison":
        """Join on all that decides a protein's values, to copy them, and on its id, to compare."""
        previous = _read_previous(proteins.sparkSession, table)
        joined = _with_previous_values(proteins, previous, scorer)
        earlier = table.settings if table else settings
        differences = [
            word for key, word in _DECISIVE.items() if earlier.get(key) != settings.get(key)
        ]
        is_same_run = not differences and earlier.get("fallback") == settings["fallback"]
        changes = _changes(previous, accepted(joined), compare_tracks=is_same_run)
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for proteome, kind, count in sorted(
            changes.groupBy("proteome", "change").count().collect()
        ):
            counts[proteome][kind] = count
        return cls(table, joined, changes, counts, differences)

    def check(self, stats: InputStats, max_removed: float) -> None:
        """Raise a UserError if a proteome has lost too many. Say so if nothing can be copied."""
        sizes = {name: counts.total() - counts["added"] for name, counts in self.counts.items()}
        before = pooled(sizes, sizes)
        removed = pooled({name: counts["removed"] for name, counts in self.counts.items()}, sizes)
        if self.table and (lost := [p for p in before if removed[p] > max_removed * before[p]]):
            lines = (f"\n  {p}: {removed[p]:,} of {before[p]:,}" for p in lost[:10])
            raise UserError(
                f"Proteins of {self.table.folder} are missing from the input, or rejected:"
                f"{''.join(lines)}\nCheck the input. If the loss is meant, raise --max-removed."
            )
        if not stats.notes[COPIED]:
            log.info(self._why_nothing_is_copied())

    def stage(self, output: Output) -> str:
        """Stage the list of changes, a partition at a time. Return the file's name."""
        listed = self.changes.where(sql.col("change") != "unchanged")
        header = ("protein_id", "proteome", "change")
        rows = listed.orderBy("proteome", "change", "protein_id").select(*header).toLocalIterator()
        with output.staged(CHANGES_FILE).writer() as stream:
            for some in batched(chain([header], rows), DRIVER_BATCH_ROWS):
                stream.write(tsv(some))
        return CHANGES_FILE

    def record(self) -> Json:
        """Return what the manifest says of the comparison."""
        changes = {
            name: {kind: found[kind] for kind in _KINDS} for name, found in self.counts.items()
        }
        return {"previous": self.table and str(self.table.folder), "changes": changes}

    def summary(self, stats: InputStats) -> list[str]:
        """Return a line for each proteome. Past a few hundred, those with losses come first."""
        names = list(self.counts)
        if len(names) > _MAX_LINES:
            names.sort(key=lambda name: -self.counts[name]["removed"])
        copied = counted(stats.notes[COPIED], "protein")
        is_used = self.table and stats.notes[COPIED]
        lines = [
            f"Copied {copied} from {self.record()['previous']}."
            if is_used
            else self._why_nothing_is_copied()
        ]
        for name in names[:_MAX_LINES]:
            counts = ", ".join(f"{self.counts[name][kind]:,} {kind}" for kind in _KINDS)
            lines.append(f"{name or '(no proteome)'}: {counts}.")
        if more := len(names[_MAX_LINES:]):
            lines.append(f"And {more:,} more proteomes: see {CHANGES_FILE}.")
        return lines

    def _why_nothing_is_copied(self) -> str:
        if self.table is None:
            return "There is no previous table, so every protein is scored."
        cause = (
            f"another {' and '.join(self.differences)}"
            if self.differences
            else "no protein with the same sequence and tracks"
        )
        return f"Nothing is copied from {self.table.folder}, because it has {cause}."


def previous_values(rows: Iterable[Row]) -> dict[str, Columns]:
    """Return the columns that these rows of `Comparison.proteins` can copy, by their key."""
    copied = (row for row in rows if row.get("previous_values"))
    return {row["key"]: {v["name"]: v["values"] for v in row["previous_values"]} for row in copied}


def _read_previous(spark: SparkSession, table: StoredRsaTable | None) -> DataFrame:
    if table is None:
        return create_frame(spark, [], PREVIOUS)
    parts = list(table.parts.values())

    def read(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            for names, values in read_earlier_values(parts[row["id"]]):
                columns = [{"name": name, "values": column} for name, column in values.items()]
                yield {**names, "previous_values": columns}

    frame = map_rows(spark.range(len(parts), numPartitions=len(parts)), read, PREVIOUS)
    return on_disk(frame)


def _with_previous_values(proteins: DataFrame, previous: DataFrame, scorer: Scorer) -> DataFrame:
    small_scorer = scorer.without_fits()

    def with_keys(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            is_reject = row["reject_reason"] is not None
            yield row if is_reject else {**row, "key": small_scorer.key(protein_from(row))}

    keyed = map_rows(proteins, with_keys, PROTEINS.append(pa.field("key", pa.string())))
    values = previous.select("key", "previous_values").dropDuplicates(["key"])
    is_copied = sql.col("previous_values").isNotNull()
    cost = sql.when(is_copied, sql.col("length") + 1).otherwise(sql.col("cost"))
    notes = sql.when(is_copied, sql.array_append("notes", COPIED)).otherwise(sql.col("notes"))
    joined = keyed.join(values, "key", "left").withColumns({"cost": cost, "notes": notes})
    return on_disk(joined)


def _changes(previous: DataFrame, proteins: DataFrame, compare_tracks: bool) -> DataFrame:
    """A key covers the tracks too, but also the model, so only one model's keys compare."""
    by = ["proteome", "protein_id"]
    names = [frame.select("proteome").distinct().take(2) for frame in (previous, proteins)]
    if [len(found) for found in names] == [1, 1]:  # the file may be named for the day
        previous = previous.withColumn("proteome", sql.lit(names[1][0].proteome))
    old = previous.select(*by, sql.col("key" if compare_tracks else "sequence_hash").alias("old"))
    content = sql.col("key") if compare_tracks else sql.sha2("sequence", 256).substr(1, 32)
    change = (
        sql.when(sql.col("old").isNull(), "added")
        .when(sql.col("new").isNull(), "removed")
        .when(sql.col("old") != sql.col("new"), "changed")
        .otherwise("unchanged")
    )
    new = proteins.select(*by, content.alias("new"))
    return old.join(new, by, "full").select(*by, change.alias("change"))
