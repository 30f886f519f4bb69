"""The ids of many files' contents."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from multiprocessing.pool import MapResult

from rsa_spark.inputs.packing import chunks
from rsa_spark.inputs.source import Source
from rsa_spark.storage import File

_FEW, _AT_ONCE, _PROCESSES = 5000, 1000, 4


def with_content_ids(sources: Iterable[Source]) -> Iterator[tuple[Source, str]]:
    """Past a few, other processes hash while this one lists. Threads would only take turns."""
    remaining = iter(sources)
    yield from ((source, source.file.content_id()) for source in islice(remaining, _FEW))
    batches = chunks(remaining, _AT_ONCE)
    if (first := next(batches, None)) is None:
        return
    pending: deque[tuple[list[Source], MapResult[str]]] = deque()
    deaf_to_ctrl_c = signal.signal, (signal.SIGINT, signal.SIG_IGN)
    with multiprocessing.get_context("spawn").Pool(_PROCESSES, *deaf_to_ctrl_c) as pool:
        for batch in chain([first], batches):
            files = [source.file for source in batch]
            pending.append((batch, pool.map_async(File.content_id, files, _AT_ONCE)))
            if len(pending) > _PROCESSES:
                oldest, ids = pending.popleft()
                yield from zip(oldest, ids.get(), strict=True)
        for batch, ids in pending:
            yield from zip(batch, ids.get(), strict=True)
