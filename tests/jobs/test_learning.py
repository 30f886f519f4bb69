"""features, train, evaluate and tune."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import rsa_spark
from rsa_spark.model.saving import load_model
from tests import making
from tests.making_structures import helix, pdb
from tests.tables import manifest, rsa_table

MADE = making.proteins(30, floor=0.8)  # far from zero, where pseudo-Huber's own intercept fails

MIXED = """
folds = 1
[[stages]]
name = "mixed"
features = [{ block = "esm", encoder = "8M", layers = [6] }, { block = "pssm", window = 3 }]
learner = { kind = "linear", ridge = 0.1 }
[[stages]]
name = "second"
features = [{ block = "stage", of = "mixed", window = 3 }]
learner = { kind = "linear" }
[uncertainty]
kind = "agreement"
second_opinion = "mixed"
"""


@pytest.fixture
def inputs(tmp_path):
    return making.write_inputs(tmp_path / "in", MADE)


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "small.toml").write_text(making.SMALL_RECIPE)
    return "--recipe", tmp_path / "small.toml"


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.slow
def test_features_then_train_equals_train_and_finds_far_labels(job, tmp_path, inputs, recipe):
    job("features", inputs, "-o", tmp_path / "features", *recipe)
    rows = pd.read_parquet(tmp_path / "features")
    one = rows[rows["protein_id"] == "p3"]
    assert len(rows) == sum(map(len, MADE))
    np.testing.assert_array_equal(one["asa"], MADE[3].asa)
    np.testing.assert_array_equal(one["charge_p1"], [*one["charge"][1:], 0])

    job("train", inputs, "-o", tmp_path / "direct", *recipe, "--workers", 2)
    job("train", tmp_path / "features", "-o", tmp_path / "tabled", *recipe, "--workers", 2)
    assert manifest(tmp_path / "direct")["workers"] == 2
    assert "its workers" in job("train", inputs, "-o", tmp_path / "direct", *recipe, code=2).err
    direct, tabled = (load_model(str(tmp_path / name)) for name in ("direct", "tabled"))
    assert direct.fingerprint == tabled.fingerprint

    new = making.write_inputs(tmp_path / "new", making.proteins(10, start=29, floor=0.8))
    job("evaluate", new, "-o", tmp_path / "report", "--model", tmp_path / "direct")
    found = metrics(tmp_path / "report")
    assert found["mae"] < 0.07
    assert (found["n_proteins"], found["n_seen_in_training"]) == (10, 1)

    next((tmp_path / "direct").glob("*.ubj")).write_bytes(b"")
    with pytest.raises(rsa_spark.UserError, match="damaged"):
        rsa_spark.predict("MKV", tmp_path / "direct")


def test_several_models_are_compared_on_the_same_residues(job, tmp_path, inputs, recipe):
    said = job("train", inputs, "-o", tmp_path / "ours", *recipe)
    assert "No protein has a family" in said.out
    models = ("--model", "fast", "--model", tmp_path / "ours")
    done = job("evaluate", inputs, "-o", tmp_path / "report", *models)
    found = metrics(tmp_path / "report")
    (ours,) = found["compared"]
    low, high = ours["difference"]["ci95"]["mae"]
    assert ours["difference"]["mae"] == pytest.approx(ours["mae"] - found["mae"])
    assert low < ours["difference"]["mae"] < high < 0  # fast knows nothing of these made-up labels
    assert "ours minus fast: PCC" in done.out
    assert "Other models" in (tmp_path / "report" / "report.html").read_text()
    rows = pd.read_parquet(tmp_path / "report" / "predictions.parquet")
    assert rows["model"].value_counts().to_dict() == dict.fromkeys(
        ("fast", "ours"), found["n_residues"]
    )


def test_on_one_machine_distributed_xgboost_runs_only_if_asked(
    job, tmp_path, inputs, recipe, monkeypatch
):
    monkeypatch.delattr("rsa_spark.spark.runner.fit_distributed")  # it listens on 0.0.0.0
    job("train", inputs, "-o", tmp_path / "model", *recipe)
    assert load_model(str(tmp_path / "model")).summary["held_out"]["only"]["mae"] < 0.07


def test_a_recipe_that_mixes_esm_and_pssm_needs_no_new_code(job, tmp_path):
    inputs = making.write_inputs(tmp_path / "in", MADE, ["pssm"])
    (tmp_path / "mixed.toml").write_text(MIXED)
    job("train", inputs, "-o", tmp_path / "model", "--recipe", tmp_path / "mixed.toml")
    job("score", inputs, "-o", tmp_path / "rsa", "--model", tmp_path / "model")
    rows = rsa_table(tmp_path / "rsa")
    asa = np.concatenate([p.asa for p in sorted(MADE, key=lambda p: p.id)])
    assert np.abs(rows["asa"] - asa).mean() < 12


def test_tune_agrees_with_evaluate_and_resumes(job, tmp_path, inputs, recipe, monkeypatch):
    out, grid = tmp_path / "search", ("--grid", "window=1,3", "--grid", "trees=5:25:10")
    with monkeypatch.context() as patch:
        patch.setattr("rsa_spark.storage.output.Output.publish", lambda *_: 1 / 0)
        job("tune", inputs, "-o", out, *recipe, *grid, "--folds", 3, code=1)
    next(out.rglob("points-1-fold-1")).unlink()
    assert "5 of 6 fits" in job("tune", inputs, "-o", out, *recipe, *grid, "--folds", 3).err
    results = pd.read_csv(out / "results.tsv", sep="\t").set_index(["window", "trees"])
    assert (out / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    (best,) = tomllib.loads((out / "best.toml").read_text())["stages"]
    assert (best["features"][0]["window"], best["learner"]["trees"]) == results["pcc"].idxmax()

    recipe[1].write_text(making.SMALL_RECIPE.replace("trees = 20", "trees = 15"))
    job("evaluate", inputs, "-o", tmp_path / "folds", *recipe, "--folds", 3)
    found = metrics(tmp_path / "folds")
    assert {name: found[name] for name in results} == pytest.approx(results.loc[3, 15].to_dict())
    assert (found["n_proteins"], found["n_seen_in_training"]) == (30, 0)
    assert "3-fold cross-validation" in (tmp_path / "folds" / "report.html").read_text()


def test_tune_can_fit_on_a_few_proteins_and_test_on_the_rest(job, tmp_path, inputs, recipe):
    search = ("tune", inputs, *recipe, "--grid", "trees=5,20", "--fit-on")
    assert "leaves none of the 30" in job(*search, 30, "-o", tmp_path / "all", code=2).err
    assert "of 1 fits" in job(*search, 12, "-o", tmp_path / "some").err
    assert pd.read_csv(tmp_path / "some" / "results.tsv", sep="\t")["pcc"].gt(0.5).all()


def test_training_that_cannot_work_says_why_and_frees_the_output(job, tmp_path, inputs, recipe):
    out = tmp_path / "model"
    assert "no labels" in job("train", inputs / "made.fasta", "-o", out, *recipe, code=2).err
    assert "has 2" in job("train", inputs, "-o", out, *recipe, "--workers", 3, code=2).err
    lone = making.write_inputs(tmp_path / "lone", MADE[:1])
    assert "too few" in job("train", lone, "-o", out, *recipe, code=2).err
    (inputs / "chains.tsv").write_text("id,context\n" + "".join(f"{p.id},entry\n" for p in MADE))
    assert "inside its complex" in job("train", inputs, "-o", out, *recipe, code=2).err


def test_validation_selects_among_the_inputs_or_joins_them(job, tmp_path, inputs, recipe):
    held, rest = tmp_path / "held.fasta", tmp_path / "rest.fasta"
    held.write_text(making.fasta(MADE[:7]))
    rest.write_text(making.fasta(MADE[7:]))
    job("ingest", inputs, "-o", tmp_path / "table")
    (tmp_path / "structures").mkdir()
    for protein in MADE:
        tagged = helix(f"GSH{protein.sequence}")
        (tmp_path / "structures" / f"{protein.id}.pdb").write_text(pdb(tagged))
    for given in ([tmp_path / "table"], [tmp_path / "structures"], [rest, inputs / "labels.tsv"]):
        job("train", *given, "-o", tmp_path / "m", *recipe, "--validation", held, "--overwrite")
        summary = load_model(str(tmp_path / "m")).summary
        assert (summary["proteins"], summary["proteins_held_out"]) == (30, 7)
