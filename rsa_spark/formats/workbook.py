"""A table file as text: the file itself, or each sheet of an Excel workbook."""

import csv
import io
import re
import warnings
from datetime import datetime, time
from typing import Any
from zipfile import ZipFile

from rsa_spark.errors import FormatError
from rsa_spark.formats.text import MAX_FILE_BYTES, NotTextError, read_text, too_large
from rsa_spark.storage import File


def read_sheets(file: File) -> list[str]:
    """Return the delimited text of each sheet. A file that is no workbook has one."""
    if not file.location.name.lower().endswith(".xlsx"):
        return [read_text(file)]
    from openpyxl import load_workbook  # slow to import

    if file.size > MAX_FILE_BYTES:
        raise too_large()
    data = io.BytesIO(file.read())
    try:
        if sum(member.file_size for member in ZipFile(data).infolist()) > MAX_FILE_BYTES:
            raise too_large()
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            book = load_workbook(data, read_only=True, data_only=True, keep_links=False)
            return [_as_text(sheet) for sheet in book.worksheets]
    except (FormatError, MemoryError):
        raise
    except Exception as error:  # zipfile's, the XML parser's and openpyxl's share no base
        raise NotTextError(f"it is not a readable Excel workbook ({error})") from error


def _as_text(sheet: Any) -> str:
    """Return a line for each row, with only the columns that hold something."""
    sheet.reset_dimensions()  # or every row would be padded out to the sheet's farthest cell
    rows = {
        number: cells
        for number, row in enumerate(sheet.iter_rows())
        if (cells := {cell.column: _as_shown(cell) for cell in row if cell.value is not None})
    }
    columns = sorted({column for cells in rows.values() for column in cells})
    if len(rows) * len(columns) > MAX_FILE_BYTES:
        raise too_large()
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number in range(max(rows, default=-1) + 1):
        writer.writerow([rows[number].get(c, "") for c in columns] if number in rows else [])
    return text.getvalue()


def _as_shown(cell: Any) -> str:
    """Return a cell as its sheet shows it, but with a date in ISO's order and no digit rounded."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and re.fullmatch(r"[0#.,]+ ?%", cell.number_format):
        return f"{100 * value:.15g}%"
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return str(value)
