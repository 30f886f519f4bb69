"""The DataFrames that pass between steps, and how Python objects become their rows and back."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.ingest.assembly import FileMatch
from rsa_spark.ingest.file_table import FILE
from rsa_spark.protein import Protein, Record, Reject, Track
from rsa_spark.spark.rows import Row


def _fields(kind: pa.DataType, *names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, kind) for name in names]


_TEXT, _TEXTS, _INTEGERS = pa.string(), pa.list_(pa.string()), pa.list_(pa.int64())
_FLOATS = pa.list_(pa.float32())
_TRACKS = pa.list_(
    pa.struct([*_fields(_TEXT, "name", "source"), ("width", pa.int32()), ("values", _FLOATS)])
)
_PROTEIN_TEXTS = ("proteome", "source", "sequence", "header", "family", "context")

# What a file says about one protein.
PARSED_FILE = pa.struct(
    [
        *_fields(_TEXT, "file", "kind", "name"),
        ("one_of_several", pa.bool_()),
        *_fields(pa.int64(), "index", "round", "parts"),
        (
            "content",
            pa.struct(
                [
                    *_fields(_TEXT, "residues", "protein_id", "chain", "full_sequence"),
                    *_fields(_TEXT, "family", "context", "fault", "header", "assumption"),
                    ("offset", pa.int64()),
                    *_fields(_INTEGERS, "positions", "numbers", "run_starts"),
                    *_fields(pa.bool_(), "shows_disorder", "open_ended"),
                    ("tracks", _TRACKS),
                ]
            ),
        ),
    ]
)
# An input protein with its tracks and labels. If it has a `reject_reason`, it has no sequence.
RECORDS = pa.schema(
    [*_fields(_TEXT, "protein_id", *_PROTEIN_TEXTS, "reject_reason"), ("tracks", _TRACKS)]
)
# The same once they are assembled, with what the driver counts and plans by.
PROTEINS = pa.schema(
    [
        *RECORDS,
        *_fields(pa.int64(), "length", "bucket", "cost"),
        *_fields(_TEXTS, "track_names", "notes"),
        ("is_sparsely_labelled", pa.bool_()),
    ]
)
# The bytes of a file that one task reads. Several tasks may each read a span of one FASTA file.
SPANS = pa.schema([("file", FILE), *_fields(pa.int64(), "start", "end", "number")])
# A record while files are matched to it: by its lookup key, or by `group`, its sequence's hash.
KEYED_RECORDS = pa.schema([*RECORDS, *_fields(_TEXT, "key", "group")])
# A tool's file, or one chain or protein of a file. `parsed` and `group` are null until it is read.
FILES = pa.schema(
    [("file", FILE), ("parsed", PARSED_FILE), ("keys", _TEXTS), *_fields(_TEXT, "file_id", "group")]
)
# The columns that were predicted for each protein of an earlier RSA table.
PREVIOUS = pa.schema(
    [
        *_fields(_TEXT, "protein_id", "proteome", "sequence_hash", "key"),
        ("previous_values", pa.list_(pa.struct([("name", _TEXT), ("values", _FLOATS)]))),
    ]
)


def parsed_file_row(file: FileMatch) -> Row:
    """Return a PARSED_FILE."""
    content = {**vars(file.content), "tracks": _track_rows(file.content.tracks)}
    for name in ("positions", "numbers", "run_starts"):
        content[name] = None if content[name] is None else np.asarray(content[name], np.int64)
    return {**vars(file), "content": content}


def parsed_file_from(row: Row) -> FileMatch:
    """Undo `parsed_file_row`."""
    content = row["content"]
    converted = {"tracks": _tracks(content["tracks"]), "run_starts": content["run_starts"].tolist()}
    return FileMatch(**{**row, "content": ParsedFile(**{**content, **converted})})


def record_row(record: Record) -> Row:
    """Return a row of RECORDS."""
    if isinstance(record, Reject):
        names = {"protein_id": record.id, "proteome": record.proteome, "source": record.source}
        return {**names, "reject_reason": record.reason}
    texts = {name: getattr(record, name) for name in _PROTEIN_TEXTS}
    return {"protein_id": record.id, **texts, "tracks": _track_rows(record.tracks_and_labels)}


def record_from(row: Row) -> Record:
    """Undo `record_row`."""
    if row["reject_reason"] is None:
        return protein_from(row)
    return Reject(row["protein_id"], row["source"], row["reject_reason"], row["proteome"])


def protein_from(row: Row) -> Protein:
    """Return the protein of a row that is no reject."""
    protein = Protein(row["protein_id"], **{name: row[name] for name in _PROTEIN_TEXTS})
    return protein.with_tracks_and_labels(_tracks(row["tracks"])) if row["tracks"] else protein


def _track_rows(tracks: Mapping[str, Track]) -> list[Row]:
    return [
        {"name": name, "source": t.source, "width": t.values.shape[1], "values": t.values.ravel()}
        for name, t in tracks.items()
    ]


def _tracks(rows: list[Row]) -> dict[str, Track]:
    return {r["name"]: Track(r["values"].reshape(-1, r["width"]), r["source"]) for r in rows}
