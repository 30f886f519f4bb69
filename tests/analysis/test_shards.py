"""A folder of tables, as a job array leaves it, is read as one."""

import json

import pandas as pd
import pytest

import rsa_spark
from tests import making
from tests.making_tables import write_table
from tests.tables import assert_same, ordered

PROTEINS = making.proteins(9)


@pytest.fixture
def shards(tmp_path):
    for number, name in enumerate(["a", "b", "more/c"]):
        write_table(tmp_path / "shards" / name, PROTEINS[number::3])
    (tmp_path / "shards" / "slurm-1.out").write_text("Done.")
    return tmp_path / "shards"


def test_every_reader_sees_one_table(command, shards, tmp_path):
    whole = write_table(tmp_path / "whole", PROTEINS)
    assert_same(ordered(rsa_spark.read(shards)), ordered(rsa_spark.read(whole)))
    sites = pd.DataFrame({"protein": [p.id for p in PROTEINS], "site": 5})
    assert_same(rsa_spark.annotate(sites, shards), rsa_spark.annotate(sites, whole))
    gathered, single = (
        rsa_spark.regions(table, "exposed").sort_values(["protein_id", "start"], ignore_index=True)
        for table in (shards, whole)
    )
    assert len(single) > len(PROTEINS) / 2
    assert_same(gathered, single)
    assert "0 added, 0 removed, 0 changed. Residues: 0 " in command("diff", whole, shards).err
    command("plot", shards, PROTEINS[5].id, "-o", tmp_path / "a.png")


@pytest.mark.parametrize("lost", ["_SUCCESS", "_manifest.json"])
def test_unfinished_shards_are_named(shards, lost):
    for name in ("a", "more/c"):
        (shards / name / lost).unlink()
    with pytest.raises(rsa_spark.UserError, match=r"unfinished tables: a, more/c\."):
        rsa_spark.read(shards)


@pytest.mark.parametrize(("key", "name"), [("model", "model"), ("maxima", "scale")])
def test_a_shard_that_differs_is_named(shards, key, name):
    manifest = json.loads((file := shards / "a" / "_manifest.json").read_text())
    file.write_text(json.dumps(manifest | {"settings": manifest["settings"] | {key: "other"}}))
    with pytest.raises(rsa_spark.UserError, match=rf"the {name} of .*/b is not that of .*/a\.$"):
        rsa_spark.read(shards)


def test_tables_of_different_days_are_no_shards(shards):
    write_table(shards / "again", PROTEINS[:1])
    with pytest.raises(rsa_spark.UserError, match="a and again both hold p0"):
        rsa_spark.read(shards)
