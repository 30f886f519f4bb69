"""Label tables (id, position, residue, asa or rsa) and chain tables (id, family, context)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rsa_spark.errors import FormatError
from rsa_spark.formats.reading import Reading
from rsa_spark.formats.sheet import OVERFLOW, NoHeaderError, numbers, read_sheet
from rsa_spark.protein import ASA, Array, Track, residue_codes
from rsa_spark.scales import ONE_LETTER, SCALE_NAMES, Scale, load_scale

_BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_LARGEST = {"asa": 1000, "rsa": 3}  # termini can pass their maximum, but not this far


def read_table(text: str, label_scale: Scale | None = None) -> list[Reading]:
    """One reading for each protein. A bad row spoils only its own protein."""
    sheet = read_sheet(text, required=("id",))
    columns = set(sheet.columns)
    if not columns & {"position", "asa", "rsa", "family", "context"}:
        raise NoHeaderError(
            "it is neither a label table (id, position, residue, asa) "
            "nor a chain table (id, family, context)"
        )
    if (unnamed := sheet.index[sheet["id"] == ""]).size:
        raise FormatError(f"line {unnamed[0]} has no id")
    readings = list(_chains(sheet)) if columns & {"family", "context"} else []
    if columns & {"position", "asa", "rsa"}:
        readings += _labels(sheet, label_scale)
    return readings


def _chains(sheet: pd.DataFrame) -> Iterator[Reading]:
    rows = sheet[[name for name in ("id", "family", "context", OVERFLOW) if name in sheet]]
    for line, row in rows.drop_duplicates().to_dict("index").items():
        context = row.get("context", "").lower()
        if row[OVERFLOW]:
            yield Reading(protein_id=row["id"], fault=f"line {line} has too many cells")
        elif context not in ("alone", "entry", "unknown", *_BLANK):
            fault = f"line {line}: context is {row['context']!r}, not 'alone' or 'entry'"
            yield Reading(protein_id=row["id"], fault=fault)
        else:
            known = context if context in ("alone", "entry") else None
            yield Reading(protein_id=row["id"], family=row.get("family") or None, context=known)


def _labels(sheet: pd.DataFrame, label_scale: Scale | None) -> Iterator[Reading]:
    measure = "rsa" if "rsa" in sheet and "asa" not in sheet else "asa"
    if missing := [name for name in ("position", "residue", measure) if name not in sheet]:
        raise FormatError(f"a label table needs the column {' and '.join(missing)}")
    letters = sheet["residue"].str.upper().map(lambda name: ONE_LETTER.get(name, name))
    positions, values = numbers(sheet["position"]), numbers(sheet[measure])
    in_range = (values >= 0) & (values <= _LARGEST[measure])
    checks = {
        OVERFLOW: (sheet[OVERFLOW] == "", "empty"),
        "position": (sheet["position"].str.fullmatch(r"0*[1-9]\d{0,6}([.,]00?)?"), "1, 2, 3..."),
        "residue": (letters.str.fullmatch(r"[A-Z]"), "an amino acid's letter"),
        measure: (
            in_range | sheet[measure].str.lower().isin(_BLANK),
            "square ångströms" if measure == "asa" else "a fraction, such as 0.25",
        ),
    }
    faults = {}
    for column, (good, wanted) in checks.items():
        for line, row in sheet[~good.astype(bool)].drop_duplicates("id").iterrows():
            faults[row["id"]] = f"line {line}: {column} is {row[column]!r}, but should be {wanted}"
    residues = np.where(checks["residue"][0], letters, "X")
    if measure == "rsa":
        values = values * _maxima(sheet, "".join(residues), label_scale)
    for protein_id, rows in sheet.groupby("id", sort=False).indices.items():
        name = str(protein_id)
        if name in faults:
            yield Reading(protein_id=name, fault=faults[name])
        else:
            yield _protein(name, positions[rows].astype(int), residues[rows], values[rows])


def _protein(name: str, positions: Array, residues: Array, asa: Array) -> Reading:
    _, first, site = np.unique(positions, return_index=True, return_inverse=True)
    agree = np.isclose(asa, asa[first][site], equal_nan=True) & (residues == residues[first][site])
    if not agree.all():
        fault = f"position {positions[~agree][0]} has two rows that differ"
        return Reading(protein_id=name, fault=fault)
    track = Track(asa[first, None].astype(np.float32), "labels")
    return Reading("".join(residues[first]), {ASA: track}, name, positions[first])


def _maxima(sheet: pd.DataFrame, residues: str, label_scale: Scale | None) -> Array:
    codes = residue_codes(residues)
    if label_scale:
        return label_scale.maximum(codes)
    names = set(sheet["scale"].str.lower()) if "scale" in sheet else set()
    if len(names) != 1 or not names <= set(SCALE_NAMES):
        raise FormatError(
            "it gives rsa, which depends on a table of maxima. Name that with --label-scale, "
            f"or in a scale column: one of {', '.join(SCALE_NAMES)}"
        )
    return load_scale(names.pop()).maximum(codes)
