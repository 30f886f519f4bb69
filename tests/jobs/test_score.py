import gzip
import json
import os
import shutil
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import rsa_spark
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import residue_codes
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import REPORT
from rsa_spark.storage.output import Output
from tests import making
from tests.conftest import ROOT
from tests.making_structures import helix, pdb
from tests.tables import (
    assert_same,
    manifest,
    ordered,
    predicted,
    rejects,
    rsa_table,
    side_file,
    stored_table,
)

MADE = making.proteins(30)
FAST = ("--model", "fast")


@pytest.fixture
def fasta(tmp_path):
    (tmp_path / "made.fasta").write_text(making.fasta(MADE))
    return tmp_path / "made.fasta"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_table_is_as_documented_and_equals_predict(job, spark, fasta, out):
    done = job("score", fasta, "-o", out, *FAST)
    rows = rsa_table(out)
    assert_same(rows, predicted(MADE))
    assert f"30 proteins, {len(rows):,} residues" in done.out
    assert list(rows) == [
        *("protein_id", "position", "residue", "rsa", "asa", "exposed"),
        *("rsa_low", "rsa_high", "confidence", "model", "proteome"),
        *("p_exposed", "disorder", "ss3", "ss8", "p_helix", "p_strand", "p_coil"),
        *(f"p_ss8_{state}" for state in "HGIEBTSC"),
        *("phi", "psi", "topology", "p_membrane", "p_signal"),
        *("template", "template_identity", "author_number"),
    ]
    assert "".join(rows[rows["protein_id"] == "p7"]["residue"]) == MADE[7].sequence
    maxima = making.TIEN.maximum(residue_codes("".join(rows["residue"])))
    np.testing.assert_allclose(rows["asa"], rows["rsa"] * maxima, rtol=1e-6)
    assert (rows["exposed"] == (rows["rsa"] >= 0.25)).all()
    assert rows["rsa"].between(rows["rsa_low"], rows["rsa_high"]).all()
    for part in out.glob("*.parquet"):
        keys = pq.read_table(part, columns=["protein_id", "position"]).to_pylist()
        assert keys == sorted(keys, key=lambda row: tuple(row.values()))
    assert spark.read.parquet(str(out)).count() == len(rows)
    assert duckdb.sql(f"select count(*) from '{out}/**/*.parquet'").fetchall() == [(len(rows),)]
    summary = side_file(out, "_proteins.tsv").set_index("protein_id")["mean_rsa"].sort_index()
    np.testing.assert_allclose(summary, rows.groupby("protein_id")["rsa"].mean(), atol=1e-4)
    assert manifest(out)["counts"]["residues"] == len(rows)


@pytest.mark.parametrize("partitions", [1, 7])
def test_s3_and_any_partitioning_give_identical_values(job, bucket, partitions):
    source, out = f"{bucket}/in put/made.fasta.gz", f"{bucket}/rsa"
    locate(source).write(gzip.compress(making.fasta(MADE).encode()))
    job("score", f"{bucket}/in*/*.gz", "-o", out, *FAST, "--partitions", partitions)
    assert len(manifest(out)["parts"]) == partitions
    assert_same(stored_table(locate(out)), predicted(MADE))
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in json.dumps(manifest(out))


@pytest.mark.parametrize("store", ["google_bucket", "azure_container"])
def test_executors_read_and_write_the_other_stores(job, request, store):
    root = locate(request.getfixturevalue(store))
    (root / "in put" / "made.fasta").write(making.fasta(MADE).encode())
    job("score", root / "in put", "-o", root / "rsa", *FAST)
    assert_same(ordered(rsa_spark.read(str(root / "rsa"))), predicted(MADE))


def test_a_missing_bucket_is_the_users_to_fix(command, moto, fasta):
    assert "does not exist" in command("score", fasta, "-o", "s3://nope/a", *FAST, code=2).err


def test_another_scale_converts_through_asa(job, fasta, out):
    job("score", fasta, "-o", out, *FAST, "--scale", "sander-rost", "--threshold", "0.5")
    rows = rsa_table(out)
    maxima = load_scale("sander-rost").maximum(residue_codes("".join(rows["residue"])))
    np.testing.assert_array_equal(rows["asa"], predicted(MADE)["asa"])
    np.testing.assert_allclose(rows["rsa"], np.minimum(rows["asa"] / maxima, 1), rtol=1e-6)
    assert (rows["exposed"] == (rows["rsa"] >= 0.5)).all()
    assert manifest(out)["scale"] == "sander-rost"


def test_bad_records_are_rejected_by_name_and_the_rest_scored(job, fasta, out):
    bad = ">=empty\n>stop\nMK*V\n>twice\nMKV\n>twice\nMKW\n"
    fasta.write_text(making.fasta(MADE) + bad + making.fasta(MADE[:1]))
    assert "Rejected 3 proteins" in job("score", fasta, "-o", out, *FAST).out
    assert set(rejects(out)) == {"'=empty", "stop", "twice"}
    assert_same(rsa_table(out), predicted(MADE))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no FASTA record"),
        (gzip.compress(making.fasta(MADE).encode())[:-30], "cut short"),
        (b">a\nMK*V\n>b\nMK-V\n>c\nMKV\n", "2 of the 3 proteins"),
        ((making.fasta(MADE) + "".join(f">e{i}\n" for i in range(11))).encode(), "11 of the 41"),
    ],
    ids=["empty", "truncated", "most", "many"],
)
def test_a_wrong_input_exits_2_and_writes_nothing(job, fasta, out, data, cause):
    fasta.write_bytes(data)
    assert cause in job("score", fasta, "-o", out, *FAST, code=2).err
    assert not out.exists()


def test_the_limit_on_rejects_can_be_moved(job, fasta, out):
    fasta.write_text(">a\nMK*V\n>b\nMK-V\n>c\nMKV\n")
    job("score", fasta, "-o", out, *FAST, "--max-rejects", "1")
    assert set(rsa_table(out)["protein_id"]) == {"c"}


def test_a_changed_file_is_never_passed_off_as_done(job, fasta, out):
    job("score", fasta, "-o", out, *FAST)
    fasta.touch()
    assert "nothing to do" in job("score", fasta, "-o", out, *FAST).out
    before, changed = fasta.stat(), [replace(MADE[0], sequence=MADE[0].sequence[::-1]), *MADE[1:]]
    fasta.write_text(making.fasta(changed))
    os.utime(fasta, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "differs in its inputs" in job("score", fasta, "-o", out, *FAST, code=2).err
    job("score", fasta, "-o", out, *FAST, "--overwrite")
    assert_same(rsa_table(out), predicted(changed))


def test_overwrite_aimed_at_the_inputs_folder_spares_it(job, fasta, tmp_path):
    for threshold in (0.2, 0.3):
        job("score", tmp_path, "-o", tmp_path, *FAST, "--overwrite", "--threshold", threshold)
    assert fasta.read_text() == making.fasta(MADE)
    assert manifest(tmp_path)["counts"]["skipped"] == 0


def test_an_output_inside_the_input_folder_is_no_input(job, fasta, tmp_path, out):
    job("score", tmp_path, "-o", out, *FAST)
    assert "nothing to do" in job("score", tmp_path, "-o", out, *FAST).out


def test_an_input_table_cannot_be_overwritten(job, fasta, out):
    job("ingest", fasta, "-o", out)
    assert "both an input" in job("score", out, "-o", out, *FAST, "--overwrite", code=2).err


def test_an_interrupted_run_keeps_its_finished_parts(job, fasta, out, monkeypatch):
    arguments = ("score", fasta, "-o", out, *FAST)
    with monkeypatch.context() as patch:
        patch.setattr("rsa_spark.storage.output.Output.publish", lambda *_: 1 / 0)
        job(*arguments, "--partitions", 3, code=1)
    assert not list(out.rglob("*.parquet"))
    assert "unfinished" in job("export", out, "-o", f"{out}.tsv", code=2).err
    min(out.rglob("*.result")).unlink()
    written = [file.stat().st_mtime_ns for file in sorted(out.rglob("part-*.staged"))]
    job(*arguments)
    published = [file.stat().st_mtime_ns for file in sorted(out.glob("*.parquet"))]
    assert [a == b for a, b in zip(written, published, strict=True)] == [False, True, True]
    assert_same(rsa_table(out), predicted(MADE))


def test_proteomes_may_share_ids_and_file_names(job, tmp_path, out):
    for name, p in {"a/genes.faa": MADE[0], "b/genes.faa": MADE[1], "c.fa": MADE[0]}.items():
        locate(tmp_path / "in" / name).write(f">same\n{p.sequence}\n".encode())
    job("score", tmp_path / "in", "-o", out, *FAST)
    lengths = rsa_table(out).groupby("proteome").size().to_dict()
    assert lengths == {"a/genes": len(MADE[0]), "b/genes": len(MADE[1]), "c": len(MADE[0])}


def test_profiles_need_a_model_and_proteins_without_one_a_fallback(job, tmp_path, out):
    folder = making.write_inputs(tmp_path / "in", MADE, ["pssm", "ss2"], labelled=False)
    (folder / "pssm" / "p1.pssm").unlink()
    (folder / "pssm" / "p2.pssm").write_text(making.pssm(MADE[2])[:900])
    (folder / "p3.diso").write_text(making.diso(MADE[3], version=3))
    assert "--model predrsa" in job("score", folder, "-o", out, code=2).err
    assert "disopred3 is ignored" in job("score", folder, "-o", out, "--model", "predrsa").err
    assert set(rejects(out)) == {"p1", "p2"}
    job("score", folder, "-o", out, "--model", "predrsa", "--fallback", "fast", "--overwrite")
    assert set(rejects(out)) == {"p2"}
    models = side_file(out, "_proteins.tsv").set_index("protein_id")["model"]
    assert models[models != "predrsa"].to_dict() == {"p1": "fast"}


def test_a_spark_frame_is_scored_with_no_setting_changed(spark):
    frame = spark.createDataFrame([(p.id, p.sequence) for p in MADE], ["protein_id", "sequence"])
    before = spark.sql("set").collect()
    rows = rsa_spark.score(frame, model="fast").toPandas()
    assert_same(ordered(rows.assign(proteome="made")), predicted(MADE))
    assert spark.sql("set").collect() == before
    with pytest.raises(rsa_spark.UserError, match="needs the column sequence"):
        rsa_spark.score(frame.drop("sequence"), model="fast")


def test_a_spark_frame_can_keep_its_columns_and_skip_what_is_no_protein(spark):
    rows = [("a", "MKV", 1.5, ["x"]), ("bad", "MK*V", 2.5, []), ("b", "MK", None, ["y", "z"])]
    frame = spark.createDataFrame(rows, ["protein_id", "sequence", "my.score", "tags"])
    scored = rsa_spark.score(frame.coalesce(1), model="fast", errors="skip", keep=True)
    found = [(row.protein_id, row["my.score"], row.tags) for row in scored.collect()]
    assert found == [("a", 1.5, ["x"])] * 3 + [("b", None, ["y", "z"])] * 2
    with pytest.raises(Exception, match="bad: there is a stop"):
        rsa_spark.score(frame, model="fast").collect()
    with pytest.raises(rsa_spark.UserError, match="its own column RSA"):
        rsa_spark.score(frame.withColumnRenamed("tags", "RSA"), model="fast", keep=True)


def test_headers_reach_the_list_of_proteins_through_a_protein_table(job, tmp_path, out):
    (tmp_path / "a.fa").write_text(">sp|P12345|A_HUMAN =Kinase OS=Homo sapiens GN=ABC PE=1\nMKXV\n")
    job("ingest", tmp_path / "a.fa", "-o", tmp_path / "proteins")
    job("score", tmp_path / "proteins", "-o", out, *FAST)
    (row,) = side_file(out, "_proteins.tsv").to_dict("records")
    assert (row["accession"], row["gene"], row["description"]) == ("P12345", "ABC", "'=Kinase")
    rows = rsa_spark.read(out, "abc")
    assert rows["rsa"].isna().tolist() == [False, False, True, False]
    assert rows["exposed"].isna().equals(rows["rsa"].isna())
    assert row["mean_rsa"] == pytest.approx(rows["rsa"].mean(), abs=1e-4)


def test_labels_that_do_not_fit_reject_no_protein(job, fasta, out):
    (fasta.parent / "p0.pdb").write_text(pdb(helix("WWWWWWWW")))
    (fasta.parent / "labels.tsv").write_text("id,position,residue,asa\np1,900,A,10\n")
    (fasta.parent / "empty.faa").touch()
    job("score", fasta.parent, "-o", out, *FAST)
    assert_same(rsa_table(out), predicted(MADE))


@pytest.mark.parametrize("out_name", ["model", "link", "model/inside"])
@pytest.mark.parametrize("option", ["--model", "--fallback"])
def test_the_output_may_not_be_a_model_in_use(command, fasta, tmp_path, option, out_name):
    model = shutil.copytree(ROOT / "tests/stored/1/model", tmp_path / "model")
    (tmp_path / "link").symlink_to(model)
    before = sorted(model.iterdir())
    arguments = (*FAST, option, model, "-o", tmp_path / out_name, "--overwrite")
    assert "which this run reads" in command("score", fasta, *arguments, code=2).err
    assert sorted(model.iterdir()) == before


def test_the_output_may_not_replace_a_recipe_in_use(command, fasta, out):
    earlier = Output(locate(out), REPORT, {"job": "tune"})
    with earlier.lock():
        earlier.staged("best.toml").write(making.SMALL_RECIPE.encode())
        earlier.publish(["best.toml"], {})
    arguments = ("--recipe", out / "best.toml", "-o", out, "--overwrite")
    assert "would replace" in command("features", fasta, *arguments, code=2).err


def test_a_damaged_part_is_named_by_its_readers_and_replaced_by_a_rerun(job, fasta, out, tmp_path):
    arguments = ("score", fasta, *FAST, "--partitions", 1, "-o")
    job(*arguments, out)
    (part,) = out.glob("*.parquet")
    with part.open("r+b") as stream:
        stream.seek(part.stat().st_size // 2)
        stream.write(bytes(512))
    for reader in ((*arguments, tmp_path / "new", "--previous"), ("export", "-o", tmp_path / "t")):
        assert f"{part} is damaged" in job(*reader, out, code=2).err
    job(*arguments, out)
    assert_same(rsa_table(out), predicted(MADE))


def test_spark_fails_on_a_table_whose_parts_are_half_moved(job, spark, fasta, out, monkeypatch):
    def move_one_part(output, name, move=Output._move):
        assert name.startswith("part-00000")
        move(output, name)

    monkeypatch.setattr(Output, "_move", move_one_part)
    job("score", fasta, "-o", out, *FAST, "--partitions", 2, code=1)
    assert list(out.glob("part-00000*"))
    with pytest.raises(Exception, match="unfinished"):
        spark.read.parquet(str(out)).count()
