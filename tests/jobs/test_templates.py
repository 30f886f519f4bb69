"""Known structures as evidence, found by the real MMseqs2."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rsa_spark
from rsa_spark.model.saving import load_model
from rsa_spark.protein import ASA, Track
from rsa_spark.templates.mmseqs import Hit
from tests import making
from tests.making_structures import helix
from tests.tables import assert_same, manifest, ordered, rsa_table, side_file

FAST = ("--model", "fast")


@pytest.fixture(autouse=True)
def _mmseqs(program, tmp_path, monkeypatch):
    program("mmseqs")
    monkeypatch.setattr("rsa_spark.templates.library.cache_folder", lambda: tmp_path / "cache")


def with_areas(protein, rsa):
    areas = np.round(np.clip(rsa, 0, 1) * making.TIEN.maximum(protein.codes)).astype(np.float32)
    return replace(protein, labels={ASA: Track(areas[:, None], "labels")}, tracks={})


def family(number):
    """Two relatives, whose areas agree with each other and have nothing to do with the sequence."""
    random, one = np.random.default_rng(number), making.protein(number, 120)
    letters = np.where(
        random.random(120) < 0.2, list(making.sequence(120, 999)), list(one.sequence)
    )
    other, rsa = replace(one, id=f"r{number}", sequence="".join(letters)), random.random(120)
    return [with_areas(p, rsa + random.normal(0, 0.08, 120)) for p in (one, other)]


KNOWN, RELATIVE = family(0)
STRANGER = making.protein(50, 80)


def test_an_alignment_with_gaps_gives_its_pairs():
    here, there = Hit(0, 0, 10, 20, "2M1I1M2D1M").pairs()
    assert (here.tolist(), there.tolist()) == ([10, 11, 13, 14], [20, 21, 22, 25])


def test_templates_change_only_what_they_cover(job, tmp_path):
    isoform = KNOWN.sequence[:50] + STRANGER.sequence[:40] + KNOWN.sequence[70:]
    mutant = f"{KNOWN.sequence[:60]}W{KNOWN.sequence[61:]}"
    sequences = {"own": KNOWN.sequence, "mutant": mutant, "isoform": isoform, "none": "MKVL" * 9}
    (fasta := tmp_path / "made.fasta").write_text(
        "".join(f">{n}\n{s}\n" for n, s in sequences.items())
    )
    (labels := tmp_path / "labels.tsv").write_text(making.labels([KNOWN, RELATIVE]))
    said = job("score", fasta, "-o", tmp_path / "out", *FAST, "--templates", labels).out
    rows, alone = rsa_table(tmp_path / "out"), ordered(rsa_spark.predict(fasta, "fast"))
    assert_same(rows, ordered(rsa_spark.predict(fasta, "fast", templates=labels)))
    is_covered = rows["template"].notna()
    assert_same(rows[~is_covered], alone[~is_covered])
    assert f"Templates cover {is_covered.mean():.1%} of the residues, in 3 proteins." in said
    listed = side_file(tmp_path / "out", "_proteins.tsv").set_index("protein_id")
    assert listed["template_coverage"][["own", "none"]].tolist() == [1, 0]

    by_protein, true = rows.set_index("protein_id"), making.TIEN.rsa(KNOWN.asa, KNOWN.codes)
    assert set(by_protein.loc["own", "template"]) == {KNOWN.id}
    assert by_protein.loc["mutant", "template_identity"].iloc[0] == pytest.approx(
        119 / 120, abs=1e-3
    )
    assert np.corrcoef(by_protein.loc["own", "rsa"], true)[0, 1] > 0.97
    assert np.corrcoef(by_protein.loc["isoform", "rsa"][-40:], true[-40:])[0, 1] > 0.9

    # Only a protein whose evidence is the same is copied.
    options = (*FAST, "--previous", tmp_path / "out", "--threshold", 0.4)
    assert "Copied 1 protein " in job("score", fasta, "-o", tmp_path / "without", *options).out
    assert (
        "Copied 4" in job("score", fasta, "-o", tmp_path / "b", *options, "--templates", labels).out
    )
    expected = rsa_spark.predict(fasta, "fast", templates=[labels], threshold=0.4)
    assert_same(rsa_table(tmp_path / "b"), ordered(expected))


def test_a_model_counts_only_where_it_is_confident(job, tmp_path):
    lines = helix(KNOWN.sequence).splitlines(keepends=True)
    atoms = "".join(f"{s[:60]}{90 if int(s[22:26]) <= 80 else 50:6.2f}{s[66:]}" for s in lines)
    (tmp_path / "model.pdb").write_text(f"{atoms}END\n")
    job("measure", tmp_path / "model.pdb", "-o", tmp_path / "measured")
    from_table, from_file = (
        rsa_spark.predict(KNOWN.sequence, templates=tmp_path / name)
        for name in ("measured", "model.pdb")
    )
    assert_same(from_table, from_file)
    assert from_table["template"].notna().tolist() == [True] * 80 + [False] * 40
    helical = from_table[5:75]
    assert (helical["ss3"] == "H").all()
    assert helical["psi"].median() == pytest.approx(-47, abs=20)
    job("score", tmp_path / "model.pdb", "-o", tmp_path / "rsa", *FAST)
    with pytest.raises(rsa_spark.UserError, match="holds predictions"):
        rsa_spark.predict("MKV", "fast", templates=tmp_path / "rsa")


def test_training_learns_from_relatives_and_never_from_a_proteins_own_labels(job, tmp_path):
    paired = [protein for number in range(30) for protein in family(number)]
    lone = [family(number)[0] for number in range(100, 105)]
    inputs = making.write_inputs(tmp_path / "in", paired[:40])
    (recipe := tmp_path / "small.toml").write_text(f"held_out = 0.5\n{making.SMALL_RECIPE}")
    job("train", inputs, "-o", tmp_path / "model", "--recipe", recipe, "--templates", inputs)
    assert load_model(str(tmp_path / "model")).template_stage

    tested = making.write_inputs(tmp_path / "tested", [*paired[40:], *lone])
    # The same labels again, under other ids and on sequences with a tag.
    copies = [
        with_areas(replace(p, id=f"c{p.id}", sequence=f"{p.sequence}HH"), np.r_[rsa, 1, 1])
        for p in lone
        for rsa in [making.TIEN.rsa(p.asa, p.codes)]
    ]
    templates = ("--templates", tested, "--templates", making.write_inputs(tmp_path / "c", copies))
    job("evaluate", tested, "-o", tmp_path / "report", "--model", tmp_path / "model", *templates)
    bands = json.loads((tmp_path / "report" / "metrics.json").read_text())["templates"]
    assert [band["identity"] for band in bands] == ["60-90%", "all residues"]
    assert bands[0]["pcc"] > 0.85 > 0.2 > bands[0]["model_alone"]["pcc"]
    rows = pd.read_parquet(tmp_path / "report" / "predictions.parquet")
    assert rows[rows["protein_id"].isin([p.id for p in lone])]["template_rsa"].isna().all()
    assert "template alone" in (tmp_path / "report" / "report.html").read_text()
    assert manifest(tmp_path / "report")["settings"]["mmseqs"]


def test_what_cannot_work_is_refused_at_once(command, tmp_path, monkeypatch):
    inputs = making.write_inputs(tmp_path / "in", [KNOWN])
    score = ("score", inputs, "-o", tmp_path / "out", "--templates", inputs)
    assert "has no template stage" in command(*score, "--model", "predrsa", code=2).err
    train = ("train", inputs, "-o", tmp_path / "out", "--recipe", "templates")
    assert "needs all three" in command(*train, code=2).err
    monkeypatch.setattr("rsa_spark.templates.library.MAX_RESIDUES", 100)
    with pytest.raises(rsa_spark.UserError, match="over 100 residues"):
        rsa_spark.predict("MKV", "fast", templates=inputs)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install mmseqs2" in command(*score, *FAST, code=2).err
    assert not (tmp_path / "out").exists()
