"""A table of variants or sites, with every cell as its author typed it."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.errors import FormatError
from rsa_spark.formats.layouts import Layout, find_layout
from rsa_spark.formats.sheet import Header, find_header, lines_of
from rsa_spark.formats.text import MAX_FILE_BYTES
from rsa_spark.formats.workbook import read_sheets
from rsa_spark.storage import File

_BATCH_CELLS = 200_000


def read_site_table(
    file: File, protein_column: str | None, site_column: str | None
) -> tuple[pa.Table, Layout]:
    """Return the file's one table of sites, all as strings, and its layout."""
    tables = [
        (text, *found)
        for text in read_sheets(file)
        if (found := find_header(text, lambda n: find_layout(n, protein_column, site_column)))
    ]
    if not tables:
        raise no_layout(protein_column, site_column)
    if len(tables) > 1:
        raise FormatError(f"it has {len(tables)} sheets of sites: save each as a file of its own")
    text, header, layout = tables[0]
    return _table(text, header, layout), layout


def no_layout(protein_column: str | None, site_column: str | None) -> FormatError:
    """Return the error for a table whose header fits no layout."""
    return FormatError(
        f"it has no header with a column for the protein ({protein_column or 'protein or gene'}) "
        f"and one for the site ({site_column or 'site, variant or position'}), and is no tool's "
        "known table. Name the columns with --protein-column and --site-column"
    )


def _table(text: str, header: Header, layout: Layout) -> pa.Table:
    start = sum(map(len, islice(lines_of(text), header.line_number - 1)))
    if (bad := text.find("\ufffd", start)) >= 0:  # it would come out changed
        line = text.count("\n", 0, bad) + 1
        raise FormatError(f"line {line} is not UTF-8 text: save the table as UTF-8")
    body = text[start:]
    csv.field_size_limit(MAX_FILE_BYTES)
    if not layout.has_long_rows and _has_row_names(body, header):
        header = header._replace(names=["", *header.names])
    rows, names, batches = _rows(body, header, layout.has_long_rows), header.names, []
    while batch := list(islice(rows, 1 + _BATCH_CELLS // len(names))):
        batches.append(pa.array(batch, pa.list_(pa.string())))
    cells = pa.chunked_array(batches, pa.list_(pa.string()))
    width = max(len(names), pc.max(pc.list_value_length(cells)).as_py() or 0)
    columns = [_column(cells, place) for place in range(width)]
    named = [
        (name, column)
        for name, column in zip_longest(names, columns, fillvalue="")
        if name.strip() or pc.any(pc.not_equal(column, "")).as_py()
    ]
    return pa.table([column for _, column in named], [name for name, _ in named])


def _column(rows: pa.ChunkedArray, place: int) -> pa.ChunkedArray:
    """Return each row's cell at a place, which is empty in a row that stops before it."""
    return pc.binary_join(pc.list_slice(rows, place, place + 1), "")


def _rows(body: str, header: Header, may_be_long: bool) -> Iterator[list[str]]:
    """Yield the cells of each row under the header, which is the first line of `body`."""
    delimiter, width = header.delimiter, len(header.names)
    first_line = next(lines_of(body))
    reader = csv.reader(
        lines_of(body),
        delimiter=delimiter,
        skipinitialspace=delimiter == " " or f"{delimiter} " in first_line,
        quoting=csv.QUOTE_NONE if _has_literal_quotes(body, header) else csv.QUOTE_MINIMAL,
        strict=True,
    )
    try:
        names, lines_read = next(reader), reader.line_num
        for cells in reader:
            if len(cells) > width and not may_be_long and "".join(cells[width:]).strip():
                raise csv.Error("it has more cells than the header has names")
            if reader.line_num > lines_read + 1 and any(map(_holds_rows, cells)):
                raise csv.Error("a quotation mark joins it to an earlier row")
            lines_read = reader.line_num
            # The header comes again where two tables were joined.
            if cells != names and "".join(cells).strip():
                yield cells
    except csv.Error as error:
        line = header.line_number - 1 + reader.line_num
        raise FormatError(f"line {line} cannot be read: {error}") from None


def _has_literal_quotes(body: str, header: Header) -> bool:
    """Return whether quotation marks are part of the cells, as ditto marks are.

    They are if each line that has one is a whole row as it stands, and would not be as CSV.
    """
    if '"' not in body:
        return False

    def quoted_lines() -> Iterator[str]:
        return (line for line in lines_of(body) if '"' in line)

    width = len(header.names)
    if any(line.count(header.delimiter) != width - 1 for line in quoted_lines()):
        return False
    reader = csv.reader(quoted_lines(), delimiter=header.delimiter, strict=True)
    try:
        return any(len(cells) != width or n != reader.line_num for n, cells in enumerate(reader, 1))
    except csv.Error:
        return True


def _holds_rows(cell: str) -> bool:
    """Return whether a quoted cell looks like rows that lay between two stray marks."""
    return "\n" in cell and ("\t" in cell or bool(re.fullmatch(r"[\n,;].*[,;]", cell, re.DOTALL)))


def _has_row_names(body: str, header: Header) -> bool:
    """Return whether R wrote the table: it names each row, and gives that column no name."""
    rows = list(csv.reader(islice(lines_of(body), 1, 100), delimiter=header.delimiter))
    is_wider = all(len(cells) == len(header.names) + 1 for cells in rows if cells)
    # Not a table whose rows end in a delimiter, or one with a stray cell.
    has_last = any(cells[-1].strip() for cells in rows if cells)
    is_as_r_writes = body.startswith('"') or all(cells[0].isdigit() for cells in rows if cells)
    return is_wider and has_last and is_as_r_writes
