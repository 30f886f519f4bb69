"""Rows of an RSA table as one text file, in its own columns or in NetSurfP's."""

import logging
from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.analysis.text_file import SEPARATORS, TextFile
from rsa_spark.console import counted
from rsa_spark.datasets.rsa_index import sequence_of
from rsa_spark.datasets.text import write_header, write_rows
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import residue_codes

log = logging.getLogger(__name__)

ExportFormat = Literal["tsv", "csv", "netsurfp", "netsurfp3"]
EXPORT_FORMATS = get_args(ExportFormat)

# NetSurfP's columns, and ours that fill them.
_NETSURFP_COLUMNS = {
    **{"id": "protein_id", "seq": "residue", "n": "position", "rsa": "rsa", "asa": "asa"},
    **{"q3": "ss3", "p[q3_H]": "p_helix", "p[q3_E]": "p_strand", "p[q3_C]": "p_coil"},
    **{"q8": "ss8", **{f"p[q8_{state}]": f"p_ss8_{state}" for state in "GHIBESTC"}},
    **{"phi": "phi", "psi": "psi", "disorder": "disorder"},
}
_NETSURFP_SCALES = {"netsurfp": "ahmad", "netsurfp3": "tien-theoretical"}
_OPTIONAL = {"disorder": "disorder", "q8": "secondary structure", "phi": "torsions"}


def export(parts: Iterable[pa.Table], names: list[str], file: TextFile) -> int:
    """Write these rows, whose columns have these names. Return how many there were."""
    count, blanks = 0, dict.fromkeys(_OPTIONAL, 0)
    separator = SEPARATORS.get(file.format, ",")
    with file.open() as stream:
        if file.format in _NETSURFP_SCALES:
            between = ", " if file.format == "netsurfp3" else ","
            stream.write(f"{between.join(_NETSURFP_COLUMNS)}\n".encode())
        else:
            write_header(stream, names, separator)
        for rows in parts:
            if file.format in _NETSURFP_SCALES:
                rows = _as_netsurfp(rows, _NETSURFP_SCALES[file.format])
                for name in blanks:
                    blanks[name] += _count_blanks(rows, name)
            write_rows(stream, rows, separator)
            count += len(rows)
    if missing := [_OPTIONAL[name] for name, blank in blanks.items() if blank]:
        log.warning(
            "Up to %s have no %s, so those cells are blank. A blank is no prediction: do not read "
            "it as ordered, or as coil. The models light, standard and accurate fill every column.",
            counted(max(blanks.values()), "residue"),
            " or ".join(missing),
        )
    return count


def _as_netsurfp(rows: pa.Table, scale: str) -> pa.Table:
    asa = rows["asa"].to_numpy().astype(np.float32)
    rsa = load_scale(scale).rsa(asa, residue_codes(sequence_of(rows)))
    columns = {theirs: rows[ours] for theirs, ours in _NETSURFP_COLUMNS.items()}
    return pa.table({**columns, "rsa": pa.array(rsa, from_pandas=True)})


def _count_blanks(rows: pa.Table, name: str) -> int:
    """Residues with no RSA either, such as X, do not count."""
    return int(pc.sum(pc.and_(pc.is_null(rows[name]), pc.is_valid(rows["rsa"]))).as_py() or 0)
