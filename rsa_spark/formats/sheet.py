"""A table as a spreadsheet saves it. Every cell stays text, so `NA` and `1E10` can be ids."""

import csv
import io
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.errors import FormatError
from rsa_spark.protein import Array

OVERFLOW = "(cells past the header)"
DELIMITERS = "\t,; "
_MAX_TITLE_LINES, _MAX_HEADER = 30, 100_000
_BATCH_ROWS, _BLOCK = 20_000, 2**16


T = TypeVar("T")


class Header(NamedTuple):
    """The line that names a table's columns."""

    line_number: int
    delimiter: str
    names: list[str]


class NoHeaderError(FormatError):
    """The text is not the table that was looked for."""


def read_sheet(text: str, required: Sequence[str]) -> pd.DataFrame:
    """Return the rows under the header, indexed by line number, with lower-case column names.

    Columns are categorical, so that a table of millions of rows takes a few bytes for each cell.
    """
    found = find_header(text, lambda names: set(required) <= set(_lower_case(names)))
    if found is None:
        raise NoHeaderError(f"it has no header with the columns {', '.join(required)}")
    header_line, delimiter, names = found[0]
    names = _lower_case(names)
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise FormatError(f"its header has the column {min(repeated)!r} twice")
    lines = array("q")
    rows = _rows(text, delimiter, header_line, len(names), lines)
    batches = [_columns([], len(names) + 1)]  # so that a table with no rows has its columns
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(_columns(batch, len(names) + 1))
    sheet: pd.DataFrame = pa.Table.from_batches(batches).to_pandas(use_threads=False)
    del batches
    sheet = sheet.set_axis([*names, OVERFLOW], axis="columns").set_axis(np.array(lines, int))
    is_filler = _is_filler(sheet, names)
    return sheet[~is_filler] if is_filler.any() else sheet


def map_cells(cells: "pd.Series[str]", convert: Callable[[str], object], dtype: type) -> Array:
    """Return `convert` of each cell of a sheet's column, calling it once for each distinct text."""
    distinct: Array = np.array([convert(text) for text in cells.cat.categories], dtype)
    return np.asarray(distinct[cells.cat.codes.to_numpy()])


def number(text: str) -> float:
    """Return a cell's number, or NaN. No value reaches 1,000, so a comma is a decimal mark."""
    # Word processors and some spreadsheets write a typographic minus.
    plain = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)
    except ValueError:
        return np.nan


def _lower_case(names: list[str]) -> list[str]:
    return [name.strip().lower() for name in names]


def _rows(
    text: str, delimiter: str, header_line: int, width: int, lines: "array[int]"
) -> Iterator[list[str]]:
    """Yield `width` cells and the overflow of each row, and append its line number to `lines`."""
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if reader.line_num > header_line:
                lines.append(reader.line_num)
                if len(cells) == width:
                    yield [*cells, ""]
                else:
                    yield [*cells[:width], *[""] * (width - len(cells)), "".join(cells[width:])]
    except csv.Error as error:
        raise FormatError(f"line {reader.line_num} cannot be read: {error}") from None


def _columns(rows: list[list[str]], width: int) -> pa.RecordBatch:
    cells = pc.utf8_trim_whitespace(pa.array(rows, pa.list_(pa.string())).flatten())
    columns = [cells[start::width].dictionary_encode() for start in range(width)]
    return pa.record_batch(columns, names=[str(index) for index in range(width)])


def _is_filler(sheet: pd.DataFrame, names: list[str]) -> Array:
    """Mark empty rows, comments, and headers that repeat where two tables were joined."""
    empty, header = np.ones((2, len(sheet)), bool)
    for name, (_, cells) in zip([*names, ""], sheet.items(), strict=True):
        lowered, codes = cells.cat.categories.str.lower(), cells.cat.codes
        empty &= (lowered == "")[codes]
        header &= (lowered == name)[codes]
    comment = map_cells(sheet.iloc[:, 0], lambda text: text.startswith("#"), bool)
    return np.asarray(empty | header | comment)


def find_header(text: str, recognise: Callable[[list[str]], T | None]) -> tuple[Header, T] | None:
    """Return the first line whose names `recognise` knows, with what that returns for them."""
    titles = 0
    for line_number, line in enumerate(lines_of(text), 1):
        for delimiter in DELIMITERS if line.strip() and not line.startswith("##") else ():
            rows = csv.reader([line[:_MAX_HEADER]], delimiter=delimiter, skipinitialspace=True)
            names = next(rows, [])
            # Words in a title are separated by spaces too, but its first is no column's name.
            if (found := recognise(names)) and (delimiter != " " or recognise(names[1:]) != found):
                return Header(line_number, delimiter, names), found
        titles += bool(line.strip()) and not line.startswith("##")
        if titles == _MAX_TITLE_LINES:
            break
    return None


def lines_of(text: str) -> Iterator[str]:
    """Return the lines with their ends. Only a block of them is held at a time."""

    def blocks() -> Iterator[io.StringIO]:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _BLOCK) + 1 or len(text)
            yield io.StringIO(text[start:end])
            start = end

    return chain.from_iterable(blocks())
