"""Reads the product's outputs as its users do."""

import io
import json

import pandas as pd

import rsa_spark
from rsa_spark.datasets.proteins import read_proteins
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_TABLE, open_table

TEXTS = ("ss3", "ss8", "topology", "author_number", "template")


def ordered(rows):
    plain = rows.astype(dict.fromkeys(("protein_id", "residue", "model", "proteome"), str))
    plain = plain.astype({"exposed": "boolean", **{n: object for n in TEXTS if n in rows}})
    plain = plain.where(plain.notna())  # one kind of null
    return plain.sort_values(["proteome", "protein_id", "position"], ignore_index=True)


def rsa_table(folder):
    return ordered(pd.read_parquet(str(folder)))


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, check_exact=True)


def protein_table(folder):
    parts = open_table(locate(folder), PROTEIN_TABLE).parts
    return {p.id: p for part in parts for p in read_proteins(part.read())}


def side_file(folder, name):
    return pd.read_csv(folder / name, sep="\t", keep_default_na=False)


def rejects(folder):
    return side_file(folder, "_rejects.tsv").set_index("protein_id")["reason"].to_dict()


def manifest(folder):
    return json.loads((locate(folder) / "_manifest.json").read())


def stored_table(folder):
    """As a reader that trusts _SUCCESS finds it: every Parquet file, in S3 or not."""
    assert (folder / "_SUCCESS").exists()
    parts = [file for file in folder.files() if file.location.name.endswith(".parquet")]
    return ordered(pd.concat(pd.read_parquet(io.BytesIO(part.read())) for part in parts))


def predicted(made, model="fast", **options):
    rows = rsa_spark.predict({p.id: p.sequence for p in made}, model, **options)
    return ordered(rows.assign(proteome="made"))
