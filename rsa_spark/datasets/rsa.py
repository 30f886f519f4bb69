"""The RSA table."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rsa_spark.datasets.residues import DICTIONARY_STRING, FIELDS, per_residue, residue_columns
from rsa_spark.features.templates import best_templates, evidence
from rsa_spark.protein import (
    AUTHOR_NUMBER,
    SS8_STATES,
    TEMPLATES,
    TOPOLOGY_STATES,
    UNKNOWN,
    Array,
    Protein,
    author_number_text,
    joined_codes,
)
from rsa_spark.runs import find_runs
from rsa_spark.storage import Location
from rsa_spark.storage.manifest import RSA_TABLE
from rsa_spark.targets import SS3_COLUMNS, SS3_STATES, SS8_COLUMNS, Columns


def _floats(*names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.float32()) for name in names]


SCHEMA = pa.schema(
    [
        *FIELDS,
        *_floats("rsa", "asa"),
        ("exposed", pa.bool_()),
        *_floats("rsa_low", "rsa_high", "confidence"),
        ("model", DICTIONARY_STRING),
        ("proteome", DICTIONARY_STRING),
        # Format 1 ends here.
        *_floats("p_exposed", "disorder"),
        ("ss3", DICTIONARY_STRING),
        ("ss8", DICTIONARY_STRING),
        *_floats(*SS3_COLUMNS, *SS8_COLUMNS, "phi", "psi"),
        # Format 2 ends here.
        ("topology", DICTIONARY_STRING),
        *_floats("p_membrane", "p_signal"),
        ("template", DICTIONARY_STRING),
        *_floats("template_identity"),
        (AUTHOR_NUMBER, DICTIONARY_STRING),
    ]
)
MEASURED_SCHEMA = SCHEMA.append(pa.field("plddt", pa.float32()))
NUMBER_COLUMNS = tuple(field.name for field in SCHEMA if field.type == pa.float32())
DISORDER_CUTOFF = 0.5  # the probability at which a residue counts as disordered

# The other numbers are rounded, and so are smallest as a dictionary of their few values.
_UNROUNDED = ["rsa", "asa", "rsa_low", "rsa_high", "confidence"]
_STATES = {"ss3": (SS3_STATES, SS3_COLUMNS), "ss8": (SS8_STATES, SS8_COLUMNS)}
_CONTENTS = b"rsa_spark.contents"  # each protein's key and length, in the footer


@dataclass(frozen=True)
class Scored:
    """A protein with its predictions."""

    protein: Protein
    model: str
    key: str  # identifies all that decided the values
    values: Columns  # those that the model predicts


def rsa_rows(scored: Sequence[Scored], threshold: float, schema: pa.Schema = SCHEMA) -> pa.Table:
    """Return the table's rows. A prediction is null for X, and where the model makes none."""
    if not scored:
        return schema.empty_table()
    proteins = [item.protein for item in scored]
    is_unknown = joined_codes(proteins) == UNKNOWN
    numbers = {}
    for name in {name for item in scored for name in item.values}:
        numbers[name] = np.concatenate([_column(item, name) for item in scored])
        numbers[name][is_unknown & (name != AUTHOR_NUMBER)] = np.nan
    columns = {
        **residue_columns(proteins),
        **{name: pa.array(values, from_pandas=True) for name, values in numbers.items()},
        **lettered_states(numbers),
        **_author_numbers(numbers),
        **_templates(proteins, is_unknown),
        "exposed": pa.array(numbers["rsa"] >= threshold, mask=np.isnan(numbers["rsa"])),
        "model": per_residue([item.model for item in scored], proteins),
        "proteome": per_residue([protein.proteome for protein in proteins], proteins),
    }
    return with_every_column(pa.table(columns), schema)


def lettered_states(numbers: Columns) -> dict[str, pa.Array]:
    """Return those of the columns ss3, ss8 and topology that follow from these numbers."""
    states = {}
    for name, (letters, columns) in _STATES.items():
        if columns[0] in numbers:
            best = np.argmax([numbers[column] for column in columns], axis=0)
            states[name] = as_letters(
                np.where(np.isnan(numbers[columns[0]]), np.nan, best), letters
            )
    if "topology" in numbers:
        states["topology"] = as_letters(numbers["topology"], TOPOLOGY_STATES)
    return states


def as_letters(indices: Array, letters: str) -> pa.Array:
    """Return the letter at each index, and null for NaN."""
    whole = pa.array(indices, from_pandas=True).cast(pa.int32())
    return pa.DictionaryArray.from_arrays(whole, list(letters))


def topology_states(rows: pa.Table) -> Array:
    """Return each row's index in TOPOLOGY_STATES, or NaN. The rows are of whole proteins.

    An X has no prediction, but is given the state around it, so that it splits no segment in two.
    """
    indices = pc.index_in(rows["topology"], pa.array(list(TOPOLOGY_STATES))).cast(pa.float32())
    states = np.array(indices.to_numpy())
    positions = rows["position"].to_numpy()
    starts = np.flatnonzero(positions == 1)
    first, last = find_runs(np.isnan(states), starts)
    # A gap at either end of a protein has only one neighbour, which is left to itself.
    is_inner = (positions[first] > 1) & ~np.isin(last + 1, [*starts, len(rows)])
    for start, end in zip(first[is_inner], last[is_inner] + 1, strict=True):
        if states[start - 1] == states[end]:
            states[start:end] = states[end]
    return states


def with_every_column(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the rows in this schema. Columns that an earlier format lacks are null."""
    present = set(rows.column_names)
    columns = [rows[f.name] if f.name in present else pa.nulls(len(rows), f.type) for f in schema]
    return pa.table(columns, schema=schema)


def write_part(scored: Sequence[Scored], rows: pa.Table, scale: str, file: Location) -> None:
    """Write these proteins' `rsa_rows` as one Parquet file."""
    schema = rows.schema.with_metadata({"format_version": str(RSA_TABLE.version), "scale": scale})
    options = {
        "compression": "zstd",
        "write_page_checksum": True,
        "use_dictionary": [name for name in schema.names if name not in _UNROUNDED],
        "use_byte_stream_split": _UNROUNDED,
    }
    # The file's writer is outermost: on an error Parquet's would close a valid but short file.
    with file.writer() as stream, pq.ParquetWriter(stream, schema, **options) as parquet:
        parquet.write_table(rows)
        contents = [(item.key, len(item.protein)) for item in scored]
        parquet.add_key_value_metadata({_CONTENTS: json.dumps(contents)})


def protein_keys(part: pq.ParquetFile) -> list[str]:
    """Return the key of each protein in a part, in the order of the rows."""
    return [key for key, _ in json.loads(part.metadata.metadata[_CONTENTS])]


def predicted_columns(rows: pa.Table) -> Iterator[Columns]:
    """Yield the columns that were predicted for each protein of a part, for a later run to copy."""
    numbers = {
        name: rows[name].to_numpy()
        for name in NUMBER_COLUMNS
        if name in _UNROUNDED or (name in rows.column_names and rows[name].null_count < len(rows))
    }
    if "topology" in rows.column_names:
        numbers["topology"] = topology_states(rows)
    starts = np.flatnonzero(rows["position"].to_numpy() == 1).tolist()
    for start, end in pairwise([*starts, len(rows)]):
        columns = {name: values[start:end] for name, values in numbers.items()}
        # A part may hold the rows of two models that predict different columns.
        yield {n: v for n, v in columns.items() if n in _UNROUNDED or not np.isnan(v).all()}


def _templates(proteins: Sequence[Protein], is_unknown: Array) -> dict[str, pa.Array]:
    if not any(TEMPLATES in protein.tracks for protein in proteins):
        return {}
    ids = np.array([name for protein in proteins for name in best_templates(protein)], object)
    identity = np.concatenate([evidence(protein, "identity")[:, 0] for protein in proteins])
    return {
        "template": pa.array(ids, pa.string(), mask=is_unknown).dictionary_encode(),
        "template_identity": pa.array(identity.round(3), mask=is_unknown | np.isnan(identity)),
    }


def _author_numbers(numbers: Columns) -> dict[str, pa.Array]:
    if AUTHOR_NUMBER not in numbers:
        return {}
    encoded = pa.array(numbers[AUTHOR_NUMBER], from_pandas=True).dictionary_encode()
    texts = pa.array(map(author_number_text, encoded.dictionary.to_pylist()), pa.string())
    return {AUTHOR_NUMBER: pa.DictionaryArray.from_arrays(encoded.indices, texts)}


def _column(item: Scored, name: str) -> Array:
    if name in item.values:
        return item.values[name]
    return np.full(len(item.protein), np.nan, np.float32)
