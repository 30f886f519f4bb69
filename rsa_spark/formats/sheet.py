"""A table as a spreadsheet saves it. Every cell stays text, so `NA` and `1E10` can be ids."""

import csv
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rsa_spark.errors import FormatError
from rsa_spark.protein import Array

OVERFLOW = "(cells past the header)"
_MOST_TITLE_LINES = 30


class NoHeaderError(FormatError):
    pass


def read_sheet(text: str, required: Sequence[str]) -> pd.DataFrame:
    """The rows under the header, indexed by line number, with lower-case column names."""
    delimiter, header_line, names = _find_header(text, required)
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise FormatError(f"its header has the column {min(repeated)!r} twice")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    width, lines, rows = len(names), [], []
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if reader.line_num <= header_line or not any(row) or row[0].startswith("#"):
                continue
            if row[0].lower() == names[0] and [cell.lower() for cell in row] == names:
                continue  # the header again, where two tables were joined
            lines.append(reader.line_num)
            rows.append([*row[:width], *[""] * (width - len(row)), "".join(row[width:])])
    except csv.Error as error:
        raise FormatError(f"line {reader.line_num} cannot be read: {error}") from None
    return pd.DataFrame(rows, index=lines, columns=[*names, OVERFLOW], dtype=object)


def numbers(cells: "pd.Series[str]") -> Array:
    """NaN where a cell is no number. No value here reaches 1,000, so a comma is a decimal mark."""
    parsed = pd.to_numeric(cells.str.replace(",", ".", regex=False), errors="coerce")
    return np.asarray(parsed, dtype=float)


def _find_header(text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    for number, line in enumerate(text[:100_000].split("\n")[:_MOST_TITLE_LINES], 1):
        for delimiter in "\t,; ":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            # Words in a title are separated by spaces too.
            if set(required) <= set(names) and (delimiter != " " or names[0] in required):
                return delimiter, number, names
    advice = ": save it as UTF-8" if "\0" in text[:100] else ""
    raise NoHeaderError(f"it has no header with the columns {', '.join(required)}{advice}")
