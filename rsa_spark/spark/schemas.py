"""The DataFrames that pass between steps, and how Python objects become their rows and back."""

from collections.abc import Mapping
from os import fsencode

import numpy as np
import pyarrow as pa

from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.ingest.assembly import FileMatch
from rsa_spark.ingest.file_table import FILE
from rsa_spark.ingest.source import HashedFiles, Outcome, Skipped, Source
from rsa_spark.protein import Protein, Reject, Track
from rsa_spark.spark.rows import Row


def _fields(kind: pa.DataType, *names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, kind) for name in names]


_TEXT, _TEXTS, _INTEGERS = pa.string(), pa.list_(pa.string()), pa.list_(pa.int64())
_FLOATS = pa.list_(pa.float32())
_TRACKS = pa.list_(
    pa.struct([*_fields(_TEXT, "name", "source"), ("width", pa.int32()), ("values", _FLOATS)])
)
_PROTEIN_TEXTS = ("proteome", "source", "sequence", "header", "family", "context")

# What became of a record or a file, if it is no protein. A fatal one stops the job.
REJECTED, SKIPPED, EMPTY, FATAL = "rejected", "skipped", "empty", "fatal"
HASHED = "hashed"  # the row holds only `file_hashes`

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
                    *_fields(_TEXT, "family", "context", "fault"),
                    *_fields(_INTEGERS, "positions", "numbers", "run_starts"),
                    *_fields(pa.bool_(), "shows_disorder", "open_ended"),
                    ("tracks", _TRACKS),
                ]
            ),
        ),
    ]
)
# A protein with its tracks and labels, or else a `problem` and its `reject_reason`.
PROTEIN = pa.struct(
    [
        *_fields(_TEXT, "protein_id", *_PROTEIN_TEXTS),
        ("tracks", _TRACKS),
        *_fields(_TEXT, "problem", "reject_reason"),
        ("file_parts", pa.int64()),
        ("file_hashes", pa.binary()),
    ]
)

# Files that are read before matching. Several tasks may each read a span of one FASTA file.
FILE_SPANS = pa.schema([("file", FILE), *_fields(pa.int64(), "start", "end", "number")])
# Tools' files, which are matched before they are read.
TOOL_FILES = pa.schema([("file", FILE), ("keys", _TEXTS), ("file_id", _TEXT)])
# Proteins and files while they are matched. Each row is a `protein`, a `file` or a `parsed` file.
MATCHING = pa.schema(
    [
        *(("protein", PROTEIN), ("file", FILE), ("parsed", PARSED_FILE)),
        ("keys", _TEXTS),  # its lookup keys
        ("file_id", _TEXT),
        *_fields(_TEXT, "proteome", "protein_id"),  # of the protein, or of the one that it matched
        ("group", _TEXT),  # rows with the same one are assembled together
    ]
)
# Assembled proteins, with what the driver counts and plans by.
PROTEINS = pa.schema(
    [
        *PROTEIN,
        *_fields(pa.int64(), "length", "bucket", "cost"),
        *_fields(_TEXTS, "track_names", "notes"),
        ("is_sparsely_labelled", pa.bool_()),
    ]
)
# The columns that were predicted for each protein of an earlier RSA table.
PREVIOUS = pa.schema(
    [
        *_fields(_TEXT, "protein_id", "proteome", "sequence_hash", "key"),
        ("previous_values", pa.list_(pa.struct([("name", _TEXT), ("values", _FLOATS)]))),
    ]
)


def file_row(source: Source) -> Row:
    """Return a FILE."""
    file, name = source.file, source.name.encode()
    stored = {"path": fsencode(str(file.location)), "size": file.size, "stamp": file.stamp}
    return {**vars(source), **stored, "name": name}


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


def protein_row(outcome: Outcome) -> Row:
    """Return a PROTEIN."""
    if isinstance(outcome, Protein):
        texts = {name: getattr(outcome, name) for name in _PROTEIN_TEXTS}
        return {"protein_id": outcome.id, **texts, "tracks": _track_rows(outcome.tracks_and_labels)}
    if isinstance(outcome, HashedFiles):
        return {"problem": HASHED, "file_hashes": outcome.entries}
    row = {"source": outcome.source, "reject_reason": outcome.reason}
    if isinstance(outcome, Reject):
        return {**row, "problem": REJECTED, "protein_id": outcome.id, "proteome": outcome.proteome}
    problem = FATAL if outcome.is_fatal else EMPTY if outcome.is_empty else SKIPPED
    return {**row, "problem": problem, "file_parts": outcome.parts}


def outcome_from(row: Row) -> Outcome:
    """Undo `protein_row`."""
    problem = row["problem"]
    if problem is None:
        return protein_from(row)
    if problem == HASHED:
        return HashedFiles(row["file_hashes"])
    if problem == REJECTED:
        return Reject(row["protein_id"], row["source"], row["reject_reason"], row["proteome"])
    reason, parts = row["reject_reason"], row["file_parts"]
    return Skipped(row["source"], reason, parts, problem == EMPTY, problem == FATAL)


def protein_from(row: Row) -> Protein:
    """Return the protein of a row that has no problem, with any values of an earlier table."""
    stored = {}
    if row.get("previous_values"):
        stored[row["key"]] = {item["name"]: item["values"] for item in row["previous_values"]}
    protein = Protein(row["protein_id"], stored=stored, **{n: row[n] for n in _PROTEIN_TEXTS})
    return protein.with_tracks_and_labels(_tracks(row["tracks"])) if row["tracks"] else protein


def _track_rows(tracks: Mapping[str, Track]) -> list[Row]:
    return [
        {"name": name, "source": t.source, "width": t.values.shape[1], "values": t.values.ravel()}
        for name, t in tracks.items()
    ]


def _tracks(rows: list[Row]) -> dict[str, Track]:
    return {r["name"]: Track(r["values"].reshape(-1, r["width"]), r["source"]) for r in rows}
