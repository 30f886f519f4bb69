"""What a release stored opens, whole, in every later one. The samples are never made again."""

import json
import shutil

import numpy as np
import pytest

import rsa_spark
from rsa_spark.protein import ASA, DISORDER, POLAR, PROFILE, STRUCTURE
from tests.conftest import ROOT
from tests.tables import assert_same, manifest, ordered, protein_table, rsa_table

VERSIONS = VERSION_1, VERSION_2, VERSION_3 = [ROOT / "tests" / "stored" / name for name in "123"]


def test_a_protein_table():
    table = protein_table(VERSION_1 / "proteins")
    widths = {name: track.values.shape[1] for name, track in table["p0"].tracks_and_labels.items()}
    assert set(table) == {"p0", "p1", "p2"}
    assert widths == {PROFILE: 21, STRUCTURE: 3, DISORDER: 1, ASA: 1, POLAR: 1}
    assert (table["p1"].family, table["p1"].context) == ("F1", "entry")


def test_a_model_with_every_learner_gives_the_stored_values(job, tmp_path):
    job("score", VERSION_1 / "proteins", "-o", tmp_path, "--model", VERSION_1 / "model")
    now, then = rsa_table(tmp_path), rsa_table(VERSION_1 / "rsa")
    for name in ("rsa", "rsa_low", "rsa_high", "confidence"):
        np.testing.assert_allclose(now[name], then[name], atol=0.002)


def test_an_rsa_table_is_exported_and_reused(job, tmp_path):
    job("export", VERSION_1 / "rsa", "-o", tmp_path / "a.tsv")
    assert (
        len((tmp_path / "a.tsv").read_text().splitlines()) == len(rsa_table(VERSION_1 / "rsa")) + 1
    )
    options = ("--model", VERSION_1 / "model", "--previous", VERSION_1 / "rsa")
    job("score", VERSION_1 / "proteins", "-o", tmp_path / "new", *options)
    assert list(manifest(tmp_path / "new")["notes"].values()) == [3]
    then = rsa_table(VERSION_1 / "rsa")
    assert_same(rsa_table(tmp_path / "new")[list(then)], then)


@pytest.mark.parametrize("version", VERSIONS, ids="123")
def test_a_feature_table_is_an_input(job, tmp_path, version):
    job("ingest", version / "features", "-o", tmp_path)
    found, stored = protein_table(tmp_path), protein_table(version / "proteins")
    assert found.keys() == stored.keys()
    for name, protein in stored.items():
        assert found[name].tracks_and_labels.keys() == protein.tracks_and_labels.keys()
        np.testing.assert_array_equal(found[name].asa, protein.asa)


def test_a_protein_table_of_format_2():
    protein = protein_table(VERSION_2 / "proteins")["p0"]
    assert set(protein.labels) == {"asa", "ss8", "phi", "psi", "disordered"}
    assert (protein.header, protein.label("disordered").sum()) == ("Thing OS=Man GN=ABC", 20)


def test_a_network_gives_every_stored_column():
    then = rsa_spark.read(VERSION_2 / "rsa", "abc")
    now = rsa_spark.predict("".join(then["residue"]), VERSION_2 / "model")
    numbers = then.select_dtypes("float32").dropna(axis="columns").columns
    assert (len(numbers), then.loc[:, :"psi"].notna().all(axis=None)) == (20, True)
    np.testing.assert_allclose(now[numbers], then[numbers], atol=0.002, rtol=0.02)


def test_a_measured_table():
    rows = rsa_spark.read(VERSION_2 / "measured", "P12345")
    assert (set(rows["plddt"]), "".join(rows["ss3"])) == ({20}, "CHHHHHHHHC")


def test_topology_and_a_template_stage_give_the_stored_columns(program):
    program("mmseqs")
    proteins = protein_table(VERSION_3 / "proteins")
    assert set(proteins["r100"].labels) == {"topology"}
    then = rsa_table(VERSION_3 / "rsa")
    sequences = {name: protein.sequence for name, protein in proteins.items()}
    templates = VERSION_3 / "templates.tsv"
    now = ordered(rsa_spark.predict(sequences, VERSION_3 / "model", templates=templates))
    assert (set(then["topology"]), set(then["template"].dropna())) == (set("IOM"), {"r0"})
    assert_same(now[["topology", "template"]], then[["topology", "template"]])
    numbers = then.select_dtypes("float32").columns
    np.testing.assert_allclose(now[numbers], then[numbers], atol=0.002, rtol=0.02)


def test_a_measured_table_keeps_its_authors_numbers():
    numbers = rsa_spark.read(VERSION_3 / "measured")["author_number"]
    assert numbers.tolist() == [str(number) for number in range(101, 111)]


@pytest.mark.parametrize("version", VERSIONS, ids="123")
def test_an_edited_model_is_refused(tmp_path, version):
    file = shutil.copytree(version / "model", tmp_path / "model") / "model.json"
    record = json.loads(file.read_text())
    record["recipe"]["stages"][-1]["features"][0]["window"] += 2
    file.write_text(json.dumps(record))
    with pytest.raises(rsa_spark.UserError, match="has changed since"):
        rsa_spark.predict("MKV", tmp_path / "model")


def test_newer_formats_are_refused_by_name(command, tmp_path):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    for file in (tmp_path / "model" / "model.json", tmp_path / "rsa" / "_manifest.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    with pytest.raises(rsa_spark.UserError, match="model format version 99"):
        rsa_spark.predict("MKV", tmp_path / "model")
    said = command("export", tmp_path / "rsa", "-o", tmp_path / "a.tsv", code=2).err
    assert "RSA table format version 99" in said
