"""An RSA table as one text file, streamed."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

from rsa_spark.protein import residue_codes
from rsa_spark.scales import load_scale
from rsa_spark.storage import Location
from rsa_spark.tables.rsa import SCHEMA
from rsa_spark.tables.text import as_text
from rsa_spark.views.reading import RsaTable

Layout = Literal["tsv", "csv", "netsurfp"]

NETSURFP_COLUMNS = [
    *("id", "seq", "n", "rsa", "asa"),
    *("q3", *(f"p[q3_{state}]" for state in "HEC")),
    *("q8", *(f"p[q8_{state}]" for state in "GHIBESTC")),
    *("phi", "psi", "disorder"),
]


def export(table: RsaTable, file: Location, layout: Layout, proteins: Collection[str]) -> int:
    """Returns the number of rows."""
    separator, count = "\t" if layout == "tsv" else ",", 0
    names = NETSURFP_COLUMNS if layout == "netsurfp" else SCHEMA.names
    with file.writer() as stream:
        stream.write(f"{separator.join(names)}\n".encode())
        for batch in table.rows(set(proteins)):
            rows = batch.to_pandas()
            for name in ("protein_id", "model", "proteome"):
                rows[name] = rows[name].map(as_text)
            rows = _as_netsurfp(rows) if layout == "netsurfp" else rows
            stream.write(rows.to_csv(sep=separator, header=False, index=False).encode())
            count += len(rows)
    return count


def _as_netsurfp(rows: pd.DataFrame) -> pd.DataFrame:
    """NetSurfP 2's columns, on its scale, and blank where there is no prediction."""
    rsa = load_scale("ahmad").rsa(np.asarray(rows["asa"]), residue_codes("".join(rows["residue"])))
    renamed = rows.rename(columns={"protein_id": "id", "residue": "seq", "position": "n"})
    return renamed.assign(rsa=rsa).reindex(columns=NETSURFP_COLUMNS)
