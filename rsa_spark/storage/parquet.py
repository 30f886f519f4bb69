"""Parquet parts, read with their page checksums verified. Parts that have none open too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from rsa_spark.errors import DamagedError
from rsa_spark.storage.location import File

_SMALL = 2**20  # bytes


def open_parquet(stream: IO[bytes]) -> pq.ParquetFile:
    """Return a reader that raises if a page does not match its checksum."""
    return pq.ParquetFile(stream, page_checksum_verification=True)


@contextmanager
def reporting_damage(part: File) -> Iterator[None]:
    """Turn the errors of decoding a part, in this block, into a DamagedError that names it."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        if getattr(error, "errno", None) or type(error) is FileNotFoundError:
            raise  # the storage failed, and the file may be sound
        cause = " ".join(str(error).split())[:100]
        raise DamagedError(
            f"{part.location} is damaged ({cause}). "
            "Run the command that wrote it again, with --overwrite."
        ) from None


@contextmanager
def open_part(part: File) -> Iterator[pq.ParquetFile]:
    """Yield a reader of a table's file. Damage in this block is a DamagedError."""
    with part.unchanged(), part.location.open() as stream, reporting_damage(part):
        # A small file is quickest read whole, and of a large one only some columns may be needed.
        yield open_parquet(pa.BufferReader(stream.read()) if part.size < _SMALL else stream)


def null_columns(parquet: pq.ParquetFile) -> set[str]:
    """Return the columns that the footer shows to be all null, and so need not be decoded."""
    metadata = parquet.metadata
    if metadata.num_row_groups != 1:
        return set()
    columns = map(metadata.row_group(0).column, range(metadata.num_columns))
    counted = (column for column in columns if column.is_stats_set)
    return {c.path_in_schema for c in counted if c.statistics.null_count == metadata.num_rows}


def is_intact(part: File) -> bool:
    """Return whether every page of a part can be read and matches its checksum."""
    try:
        with part.location.open() as stream, reporting_damage(part):
            parquet = open_parquet(stream)
            rows = sum(len(batch) for batch in parquet.iter_batches())
            return bool(rows == parquet.metadata.num_rows)
    except (DamagedError, FileNotFoundError):
        return False
