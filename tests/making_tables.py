"""RSA tables with chosen values, written by the product's writers but with no Spark."""

from dataclasses import replace

import numpy as np

from rsa_spark.datasets.rsa import Scored, rsa_rows, write_part
from rsa_spark.datasets.rsa_index import SUMMARY_FILE, describe_proteins, write_protein_lists
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.protein import TOPOLOGY_STATES, Protein, digest
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_INDEX, RSA_TABLE
from rsa_spark.storage.output import Output
from rsa_spark.targets import TARGETS
from tests.making import TIEN


def from_fasta(text, proteome="made"):
    records = read_fasta(text.splitlines())
    return [Protein(r.id, r.sequence, proteome=proteome, header=r.header) for r in records]


def scored(protein, **chosen):
    """Random values for every column, but for those that are chosen."""
    random = np.random.default_rng(int(digest(protein.id + protein.sequence)[:8], 16))
    size = len(protein)
    rsa = np.asarray(chosen.pop("rsa", random.random(size)), np.float32)
    if letters := chosen.get("topology"):
        chosen["topology"] = [TOPOLOGY_STATES.index(letter) for letter in letters]
    values = {
        "rsa": rsa,
        "asa": rsa * TIEN.maximum(protein.codes),
        "rsa_low": rsa / 2,
        "rsa_high": (rsa + 1) / 2,
        **{name: random.random(size).round(3) for name in ("confidence", "p_exposed", "disorder")},
        **TARGETS["ss8"].table_columns(random.dirichlet([0.3] * 8, size), [size]),
        **{name: random.integers(-180, 180, size) for name in ("phi", "psi")},
        **TARGETS["topology"].table_columns(random.dirichlet([9, 1, 1, 1, 1], size), [size]),
        **chosen,
    }
    floats = {name: np.asarray(v, np.float32) for name, v in values.items() if v is not None}
    return Scored(protein, "made", digest(protein.sequence + repr(rsa.tolist())), floats)


def write_table(folder, items, parts=2, threshold=0.25):
    items = [item if isinstance(item, Scored) else scored(item) for item in items]
    items = [
        replace(i, protein=replace(i.protein, proteome=i.protein.proteome or "made")) for i in items
    ]
    settings = {"job": "score", "scale": TIEN.name, "maxima": TIEN.maxima, "threshold": threshold}
    output = Output(locate(folder), RSA_TABLE, settings)
    by_part = {f"part-{n:05}.parquet": items[n::parts] for n in range(min(parts, len(items)))}
    with output.lock():
        described = []
        for name, some in by_part.items():
            rows = rsa_rows(some, threshold)
            write_part(some, rows, TIEN.name, output.staged(name))
            described.append(describe_proteins(some, rows, name))
        write_protein_lists(described, output.staged(SUMMARY_FILE), output.staged(PROTEIN_INDEX))
        output.publish([*by_part, SUMMARY_FILE, PROTEIN_INDEX], {"settings": settings})
    return folder
