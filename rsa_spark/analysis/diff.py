"""What differs between two RSA tables: whole proteins, and residues whose call has flipped."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.analysis.text_file import SEPARATORS, TextFile
from rsa_spark.datasets.rsa import with_every_column
from rsa_spark.datasets.rsa_index import sequence_of
from rsa_spark.datasets.rsa_reader import StoredRsaTable
from rsa_spark.datasets.text import write_header, write_rows
from rsa_spark.protein import Array

log = logging.getLogger(__name__)

_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("change", "protein_id", "proteome")),
        ("position", pa.int32()),
        ("residue", pa.string()),
        *((name, pa.float32()) for name in ("old_rsa", "new_rsa")),
        *((name, pa.bool_()) for name in ("old_exposed", "new_exposed")),
    ]
)
_COLUMNS = ("protein_id", "proteome", "position", "residue", "rsa", "exposed")
_CALL = np.dtype([("letter", "S1"), ("rsa", "f4"), ("exposed", "?")])
_MIN_IDENTITY = 0.9  # of two sequences of one length, for their positions to be the same sites


def diff(old: StoredRsaTable, new: StoredRsaTable, file: TextFile) -> str:
    """Write a row for each protein that is added, removed or changed, and each flipped residue."""
    if (old.threshold, old.scale.maxima) != (new.threshold, new.scale.maxima):
        log.warning("The tables differ in their threshold or scale, which flips calls too.")
    counts = Counter[str]()
    with file.open() as stream:
        write_header(stream, _SCHEMA.names, SEPARATORS[file.format])
        for rows in _differences(old, new):
            write_rows(stream, with_every_column(rows, _SCHEMA), SEPARATORS[file.format])
            counts.update(rows["change"].to_pylist())
    proteins = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("added", "removed", "changed"))
    return f"proteins: {proteins}. Residues: {counts['flipped']:,} flipped"


def _differences(old: StoredRsaTable, new: StoredRsaTable) -> Iterator[pa.Table]:
    pairs = _paired_proteins(old.index, new.index)
    for change, index, numbers, is_so in (
        ("added", new.index, pairs["new"], pc.is_null(pairs["old"])),
        ("removed", old.index, pairs["old"], pc.is_null(pairs["new"])),
        ("changed", new.index, pairs["new"], pc.not_equal(pairs["old_hash"], pairs["new_hash"])),
    ):
        proteins = index.take(numbers.filter(is_so)).select(["protein_id", "proteome"])
        proteins = proteins.sort_by([("proteome", "ascending"), ("protein_id", "ascending")])
        yield proteins.append_column("change", pa.repeat(change, len(proteins)))
    pairs = pairs.filter(pc.equal(pairs["old_length"], pairs["new_length"]))
    if old.threshold == new.threshold:  # then equal keys mean equal calls
        pairs = pairs.filter(pc.not_equal(pairs["old_key"], pairs["new_key"]))
    if len(pairs):
        yield from _flips(old, new, pairs.sort_by("new"))


def _paired_proteins(old: pa.Table, new: pa.Table) -> pa.Table:
    # A proteome's file may be named for the day, or be cut into shards that each have a name.
    ids_suffice = all(len(pc.unique(index["protein_id"])) == len(index) for index in (old, new))
    by = ["protein_id"] if ids_suffice else ["proteome", "protein_id"]

    def side(index: pa.Table, name: str) -> pa.Table:
        described = {"hash": "sequence_hash", "length": "length", "key": "key"}
        columns = {f"{name}_{short}": index[column] for short, column in described.items()}
        return pa.table({**{n: index[n] for n in by}, name: np.arange(len(index)), **columns})

    return side(old, "old").join(side(new, "new"), by, join_type="full outer")


def _flips(old: StoredRsaTable, new: StoredRsaTable, pairs: pa.Table) -> Iterator[pa.Table]:
    """The tables' parts hold different proteins, so the old calls wait in a scratch file."""
    numbers, lengths = pairs["old"].to_numpy(), pairs["old_length"].to_numpy()
    order, offsets = np.argsort(numbers), np.empty(len(pairs), int)
    offsets[order] = np.cumsum(lengths[order]) - lengths[order]
    with tempfile.TemporaryFile() as scratch:
        for rows in old.rows(numbers, _COLUMNS):
            scratch.write(_calls(rows).tobytes())
        scratch.flush()
        stored, done = np.memmap(scratch, _CALL, "r"), 0
        for rows in new.rows(pairs["new"].to_numpy(), _COLUMNS):
            positions = rows["position"].to_numpy()
            protein = np.cumsum(positions == 1) - 1
            before, now = stored[offsets[done + protein] + positions - 1], _calls(rows)
            identity = np.bincount(protein, before["letter"] == now["letter"]) / np.bincount(
                protein
            )
            has_both = ~np.isnan(before["rsa"] + now["rsa"]) & (identity[protein] >= _MIN_IDENTITY)
            flipped = np.flatnonzero(has_both & (before["exposed"] != now["exposed"]))
            named = rows.take(flipped)
            yield pa.table(
                {
                    "change": pa.repeat("flipped", len(flipped)),
                    **{name: named[name] for name in _COLUMNS[:4]},
                    **{f"old_{name}": before[name][flipped] for name in ("rsa", "exposed")},
                    **{f"new_{name}": named[name] for name in ("rsa", "exposed")},
                }
            )
            done += protein[-1] + 1


def _calls(rows: pa.Table) -> Array:
    calls = np.empty(len(rows), _CALL)
    calls["letter"] = np.frombuffer(sequence_of(rows).encode(), "S1")
    calls["rsa"], calls["exposed"] = rows["rsa"].to_numpy(), rows["exposed"].to_numpy()
    return calls
