"""Hands rows to XGBoost a chunk at a time, so that they are never all in memory as float32."""

from collections.abc import Callable, Iterator

import xgboost

from rsa_spark.learners.learner import Rows
from rsa_spark.protein import Array


class ChunkIterator(xgboost.DataIter):
    """The chunks of some rows. XGBoost reads them several times, and keeps their bin numbers."""

    def __init__(self, rows: Rows) -> None:
        super().__init__()
        self._rows = rows
        self.reset()

    def reset(self) -> None:
        self._chunks: Iterator[tuple[Array, Array]] = self._rows.chunks()

    def next(self, input_data: Callable[..., None]) -> bool:
        chunk = next(self._chunks, None)
        if chunk is not None:
            input_data(data=chunk[0], label=chunk[1])
        return chunk is not None
