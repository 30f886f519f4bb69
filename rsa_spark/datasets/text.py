"""Tables for people, who will open them in a spreadsheet."""

import io
from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet may run a cell that starts like this, unless it is a number or only signs.
_FORMULA = r"^[-=+@\t\r]"
_NOT_A_FORMULA = r"^([-+]([0-9.,]+([eE][-+]?[0-9]+)? ?%?|[Ii]nf)|[-+/]+|=)$"
_BATCH_ROWS = 50_000


def tsv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return these rows, which all have the same number of cells, as tab-separated text."""
    columns = [pa.array(map(_utf8, cells), pa.string()) for cells in zip(*rows, strict=True)]
    stream = io.BytesIO()
    write_rows(stream, pa.table(columns, names=[""] * len(columns)), "\t")
    return stream.getvalue()


def write_header(stream: IO[bytes], names: Sequence[str], separator: str) -> None:
    """Write the columns' names as one line."""
    write_rows(stream, pa.table([[name] for name in names], list(names)), separator)


def count_formulas(cells: pa.Array | pa.ChunkedArray) -> int:
    """Return how many of these cells are written with a leading apostrophe, to stay text."""
    return int(pc.sum(_is_formula(cells)).as_py() or 0)


def write_rows(stream: IO[bytes], rows: pa.Table, separator: str) -> None:
    """Write rows with a null as an empty cell, and quotes only around cells that need them."""
    for batch in rows.to_batches(_BATCH_ROWS):
        *cells, last = (_cells(column, separator) for column in batch.columns)
        ends = pc.binary_join_element_wise(last, "", "\n", null_handling="replace")
        lines = pc.binary_join_element_wise(*cells, ends, separator, null_handling="replace")
        _, offsets, text = lines.buffers()
        if len(lines):
            stream.write(text[: np.frombuffer(offsets, np.int32)[len(lines)]])


def _utf8(cell: object) -> bytes | None:
    return None if cell is None else str(cell).encode(errors="replace")


def _is_formula(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    starts_like_one = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(starts_like_one).as_py():
        return starts_like_one
    return pc.and_not(starts_like_one, pc.match_substring_regex(cells, _NOT_A_FORMULA))


def _cells(column: pa.Array, separator: str) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, separator).take(column.indices)
    if not pa.types.is_string(column.type):
        # Most numbers are rounded to a few values, and printing one is the costly step.
        distinct = column.dictionary_encode()
        return distinct.dictionary.cast(pa.string()).take(distinct.indices)
    is_formula = _is_formula(column)
    if pc.any(is_formula).as_py():
        column = pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
    needs_quotes = pc.match_substring_regex(column, f'["\r\n{separator}]')
    if pc.any(needs_quotes).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
        column = pc.if_else(needs_quotes, quoted, column)
    return column
