"""Label tables (id, position, residue and labels) and chain tables (id, family, context)."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rsa_spark.errors import FormatError
from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.formats.sheet import OVERFLOW, NoHeaderError, map_cells, number, read_sheet
from rsa_spark.protein import (
    ASA,
    DISORDERED,
    PHI,
    PSI,
    SS8,
    SS8_STATES,
    TOPOLOGY,
    TOPOLOGY_STATES,
    Z_SCORE,
    Array,
    Track,
    residue_codes,
)
from rsa_spark.scales import ONE_LETTER, SCALE_NAMES, Scale

_RSA = "rsa"
_BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_MAX_RSA = 3  # termini can pass their maximum, but not this far
_POSITION = re.compile(r"0*[1-9]\d{0,6}([.,]00?)?")
# Coil is "-" in most tables, and DSSP 4 calls some of it P (polyproline).
_STATES = {state: SS8_STATES.index(state if state in SS8_STATES else "C") for state in "HGIEBTSCP-"}
_TOPOLOGIES = {state: index for index, state in enumerate(TOPOLOGY_STATES)}


@dataclass(frozen=True)
class _LabelColumn:
    parse: Callable[[str], float]  # gives NaN for a cell that holds no valid label
    expected: str  # for the message about such a cell
    placeholder: float | None = None  # the number that some tools write for "no label"

    def is_valid(self, text: str) -> bool:
        is_blank = text.lower() in _BLANK or number(text) == self.placeholder
        return is_blank or not math.isnan(self.parse(text))


def _between(low: float, high: float) -> Callable[[str], float]:
    return lambda text: value if low <= (value := number(text)) <= high else np.nan


def _zero_or_one(text: str) -> float:
    value = {"false": 0, "true": 1}.get(text.lower(), number(text))
    return value if value in (0, 1) else np.nan


_TORSION = _LabelColumn(_between(-180, 180), "degrees, from -180 to 180", placeholder=360)
_LABEL_COLUMNS = {
    ASA: _LabelColumn(_between(0, 1000), "square ångströms"),
    _RSA: _LabelColumn(_between(0, _MAX_RSA), "a fraction, such as 0.25"),
    SS8: _LabelColumn(lambda text: _STATES.get(text.upper(), np.nan), "one of H G I E B T S C"),
    PHI: _TORSION,
    PSI: _TORSION,
    DISORDERED: _LabelColumn(_zero_or_one, "0 or 1"),
    Z_SCORE: _LabelColumn(_between(-50, 50), "a CheZOD Z-score, such as 12.5", placeholder=999),
    TOPOLOGY: _LabelColumn(lambda text: _TOPOLOGIES.get(text.upper(), np.nan), "one of I O M B S"),
}


def read_table(text: str, label_scale: Scale | None = None) -> list[ParsedFile]:
    """Return one parsed file for each protein of a table. A bad row affects only its protein."""
    sheet = read_sheet(text, required=("id",))
    columns = set(sheet.columns)
    has_labels = bool(columns & {"position", ASA, _RSA})
    has_chains = bool(columns & {"family", "context"})
    if not has_labels and not has_chains:
        raise NoHeaderError(
            "it is neither a label table (id, position, residue, asa) "
            "nor a chain table (id, family, context)"
        )
    if (unnamed := sheet.index[sheet["id"] == ""]).size:
        raise FormatError(f"line {unnamed[0]} has no id")
    parsed = list(_chains(sheet)) if has_chains else []
    if has_labels:
        parsed += _labels(sheet, label_scale)
    return parsed


def _chains(sheet: pd.DataFrame) -> Iterator[ParsedFile]:
    rows = sheet[[name for name in ("id", "family", "context", OVERFLOW) if name in sheet]]
    for line, row in rows.drop_duplicates().to_dict("index").items():
        family, context = row.get("family", ""), row.get("context", "").lower()
        if row[OVERFLOW]:
            yield ParsedFile(protein_id=row["id"], fault=f"line {line} has too many cells")
        elif context not in ("alone", "entry", "unknown", *_BLANK):
            fault = f"line {line}: context is {row['context']!r}, not 'alone' or 'entry'"
            yield ParsedFile(protein_id=row["id"], fault=fault)
        else:
            yield ParsedFile(
                protein_id=row["id"],
                family=None if family.lower() in _BLANK else family,
                context=context if context in ("alone", "entry") else None,
            )


def _labels(sheet: pd.DataFrame, label_scale: Scale | None) -> Iterator[ParsedFile]:
    names = [name for name in _LABEL_COLUMNS if name in sheet]
    if ASA in names and _RSA in names:
        names.remove(_RSA)
    if missing := [name for name in ("position", "residue") if name not in sheet]:
        raise FormatError(f"a label table needs the column {' and '.join(missing)}")
    if not names:
        raise FormatError(f"a label table needs one of the columns {', '.join(_LABEL_COLUMNS)}")
    faults = _faults(sheet, names)
    positions = map_cells(sheet["position"], number, np.float64)
    residues = map_cells(sheet["residue"], lambda text: ord(_letter(text) or "X"), np.uint8)
    labels = {
        name: map_cells(sheet[name], _LABEL_COLUMNS[name].parse, np.float32) for name in names
    }
    if _RSA in labels:
        labels[ASA] = labels.pop(_RSA) * _max_asa(sheet, residues.tobytes().decode(), label_scale)
    elif ASA in labels:
        _refuse_fractions(labels[ASA])
    groups = sheet.groupby("id", sort=False, observed=True).indices
    for protein_id, rows in sorted(groups.items(), key=lambda group: group[1][0]):
        name = str(protein_id)
        if name in faults:
            yield ParsedFile(protein_id=name, fault=faults[name])
        else:
            values = {label: column[rows] for label, column in labels.items()}
            yield _protein(name, positions[rows].astype(int), residues[rows], values)


def _letter(text: str) -> str | None:
    letter = ONE_LETTER.get(text.upper(), text.upper())
    return letter if re.fullmatch("[A-Z]", letter) else None


def _faults(sheet: pd.DataFrame, labels: list[str]) -> dict[str, str]:
    """Say, for each protein that has a bad cell, what is wrong with it."""
    checks: dict[str, tuple[Callable[[str], object], str]] = {
        OVERFLOW: (lambda text: not text, "empty"),
        "position": (_POSITION.fullmatch, "1, 2, 3..."),
        "residue": (_letter, "an amino acid's letter"),
        **{name: (_LABEL_COLUMNS[name].is_valid, _LABEL_COLUMNS[name].expected) for name in labels},
    }
    faults = {}
    for column, (is_valid, expected) in checks.items():
        bad = sheet[~map_cells(sheet[column], is_valid, bool)].drop_duplicates("id")
        for line, protein_id, text in zip(bad.index, bad["id"], bad[column], strict=True):
            faults[protein_id] = f"line {line}: {column} is {text!r}, but should be {expected}"
    return faults


def _refuse_fractions(areas: Array) -> None:
    largest = np.nanmax(areas, initial=0)
    if 0 < largest <= _MAX_RSA:
        raise FormatError(
            f"no area is above {math.ceil(largest)}, so its asa column holds fractions and not "
            "square ångströms. Rename the column to rsa, and name its scale with --label-scale"
        )


def _protein(
    name: str, positions: Array, residues: Array, labels: Mapping[str, Array]
) -> ParsedFile:
    _, first, site = np.unique(positions, return_index=True, return_inverse=True)
    if len(first) < len(positions):
        rows = np.column_stack([residues, *labels.values()])
        agree = np.isclose(rows, rows[first][site], equal_nan=True).all(axis=1)
        if not agree.all():
            fault = f"position {positions[~agree][0]} has two rows that differ"
            return ParsedFile(protein_id=name, fault=fault)
    tracks = {
        label: Track(values[first, None], "labels")
        for label, values in labels.items()
        if label == ASA or not np.isnan(values).all()  # empty columns would be shuffled for nothing
    }
    return ParsedFile(residues[first].tobytes().decode(), tracks, name, positions[first])


def _max_asa(sheet: pd.DataFrame, residues: str, label_scale: Scale | None) -> Array:
    codes = residue_codes(residues)
    if label_scale:
        return label_scale.maximum(codes)
    names = {name.lower() for name in sheet["scale"].unique()} if "scale" in sheet else set()
    if len(names) != 1 or not names <= set(SCALE_NAMES):
        raise FormatError(
            "it gives rsa, which depends on a table of maximum ASA. Name that with --label-scale, "
            f"or in a scale column: one of {', '.join(SCALE_NAMES)}"
        )
    return load_scale(names.pop()).maximum(codes)
