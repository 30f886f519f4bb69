"""What identifies the contents of a job's inputs."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from rsa_spark.ingest.file_table import FileTable, file_from
from rsa_spark.iteration import batched

_BATCH = 1000  # part of a run's identity, which hashes the files in batches of this size
_THREADS, _FILES_IN_A_TASK = 8, 25


@dataclass(frozen=True)
class Hashes:
    """The hashes of a job's inputs."""

    identity: str  # of all the files' names and contents, wherever they are
    arguments: dict[int, str]  # of the contents under each INPUT


def hash_inputs(files: FileTable) -> Hashes:
    """Read every local file. One in a bucket is known by its size and ETag, and is not read."""
    short_hashes, lone_contents = np.zeros(files.listings, np.uint64), {}
    lone_rows = {int(rows[0]) for rows in files.rows_by_argument.values() if len(rows) == 1}

    def described(pool: ThreadPoolExecutor) -> Iterator[tuple[str, bytes, int, str]]:
        for rows in (batch.to_pylist() for batch in files.batches(files.amounts)):
            tasks = batched(map(file_from, rows), _FILES_IN_A_TASK)
            contents = pool.map(lambda some: [file.content_id() for file in some], tasks)
            for row, content in zip(rows, chain.from_iterable(contents), strict=True):
                short_hashes[row["row"]] = int.from_bytes(_sha256(content.encode())[:8])
                if row["row"] in lone_rows:
                    lone_contents[row["row"]] = content
                yield row["kind"], row["name"], row["round"], content

    hashed = hashlib.sha256()
    with ThreadPoolExecutor(_THREADS) as pool:
        by_content = (sorted(same) for _, same in groupby(described(pool), lambda file: file[:3]))
        for batch in batched(chain.from_iterable(by_content), _BATCH):
            hashed.update(repr(batch).encode())
    arguments = {
        number: lone_contents[rows[0]]
        if len(rows) == 1
        else _sha256(np.sort(short_hashes[rows]).tobytes()).hex()[:32]
        for number, rows in files.rows_by_argument.items()
    }
    return Hashes(hashed.hexdigest()[:32], arguments)


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
