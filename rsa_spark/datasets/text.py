"""Tables for people, who will open them in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet may run a cell that starts like this, unless it is a number or only signs.
FORMULA = r"^[-=+@\t\r]"
NOT_A_FORMULA = r"^([-+]([0-9.,]+([eE][-+]?[0-9]+)? ?%?|[Ii]nf)|[-+/]+|=)$"
_BATCH_ROWS = 50_000


def as_text(cell: object) -> object:
    """Return the cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if isinstance(cell, str) and re.match(FORMULA, cell) and not re.fullmatch(NOT_A_FORMULA, cell):
        return f"'{cell}"
    return cell


def tsv(rows: Iterable[Sequence[object]]) -> bytes:
    """Return these rows as tab-separated text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([as_text(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def write_header(stream: IO[bytes], names: Sequence[str], separator: str) -> None:
    """Write the columns' names as one line."""
    write_rows(stream, pa.table([[name] for name in names], list(names)), separator)


def write_rows(stream: IO[bytes], rows: pa.Table, separator: str) -> None:
    """Write rows with a null as an empty cell, and quotes only around cells that need them."""
    for batch in rows.to_batches(_BATCH_ROWS):
        *cells, last = (_cells(column, separator) for column in batch.columns)
        ends = pc.binary_join_element_wise(last, "", "\n", null_handling="replace")
        lines = pc.binary_join_element_wise(*cells, ends, separator, null_handling="replace")
        _, offsets, text = lines.buffers()
        if len(lines):
            stream.write(text[: np.frombuffer(offsets, np.int32)[len(lines)]])


def _cells(column: pa.Array, separator: str) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, separator).take(column.indices)
    if not pa.types.is_string(column.type):
        # Most numbers are rounded to a few values, and printing one is the costly step.
        distinct = column.dictionary_encode()
        return distinct.dictionary.cast(pa.string()).take(distinct.indices)
    is_formula = pc.and_not(
        pc.match_substring_regex(column, FORMULA), pc.match_substring_regex(column, NOT_A_FORMULA)
    )
    if pc.any(is_formula).as_py():
        column = pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
    needs_quotes = pc.match_substring_regex(column, f'["\r\n{separator}]')
    if pc.any(needs_quotes).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
        column = pc.if_else(needs_quotes, quoted, column)
    return column
