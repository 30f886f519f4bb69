import json

import numpy as np
import pytest

import rsa_spark
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.model.recipe import load_recipe
from rsa_spark.model.saving import SHIPPED_MODELS, load_model
from tests import freezing
from tests.conftest import ESM_MODELS, ROOT

FOLDER = ROOT / "rsa_spark" / "assets" / "models"
with (ROOT / "examples" / "proteins.fasta").open() as lines:
    EXAMPLES = {record.id.split("|")[1]: record.sequence for record in read_fasta(lines)}


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_a_model_is_small_and_matches_its_recipe_and_figures(name):
    model = load_model(name)
    size = sum(file.stat().st_size for file in (FOLDER / name).iterdir())
    assert size <= (8e6 if model.recipe.encoders else 5e6)
    assert model.recipe.identity(model.scale) == load_recipe(name).identity(model.scale)
    figures = json.loads((FOLDER / "figures.json").read_text())[name]
    assert figures["model_fingerprint"] == model.fingerprint


@pytest.mark.parametrize("name", ["light", "standard", "accurate"])
def test_the_trees_cost_the_network_nothing_on_validation_proteins(name):
    folds = load_model(name).summary["folds"]
    assert folds["trees"]["pcc"] >= folds["network"]["pcc"] - 0.001
    assert folds["trees"]["mae"] <= folds["network"]["mae"] + 0.0002


@pytest.mark.parametrize("name", ["fast", *ESM_MODELS])
def test_disordered_regions_are_exposed_and_a_folded_domain_is_not(name):
    rows = rsa_spark.predict(EXAMPLES, name).set_index(["protein_id", "position"]).sort_index()
    for accession, first, last in [("P06454", 1, 111), ("P04637", 1, 93), ("P37840", 101, 140)]:
        region = rows.loc[accession].loc[first:last]
        assert 0.45 < region["rsa"].mean() < 0.65
        assert region["disorder"].mean() > 0.5
    domains = [rows.loc["P00698"].loc[19:], rows.loc["P02144"]]
    if name != "fast":  # p53's lies between disordered regions
        domains.append(rows.loc["P04637"].loc[102:292])
    for folded in domains:
        assert folded["rsa"].mean() < 0.36
        assert folded["disorder"].mean() < 0.25


@pytest.mark.parametrize("name", ESM_MODELS)
def test_myoglobin_is_helical_and_gfp_a_barrel_with_every_column(name):
    helical, barrel = (rsa_spark.predict(EXAMPLES[key], name) for key in ("P02144", "P42212"))
    assert helical.notna().all(axis=None)
    helices = helical[helical["ss3"] == "H"]
    assert len(helices) > 0.65 * len(helical)
    assert helices[["phi", "psi"]].median().tolist() == pytest.approx([-63, -42], abs=6)
    assert (barrel["ss3"] == "E").mean() > 0.3


@pytest.mark.parametrize("name", ESM_MODELS)
def test_ubiquitin_is_the_same_in_polyubiquitin(name):
    ubiquitin = freezing.SEQUENCE[:76]
    alone, nine = (rsa_spark.predict(ubiquitin * n, name)["rsa"].to_numpy() for n in (1, 9))
    middle = nine.reshape(9, -1)[4]
    assert np.corrcoef(alone, middle)[0, 1] > 0.93
    assert middle.mean() == pytest.approx(alone.mean(), abs=0.03)


def test_the_list_of_models(command):
    listed = command("models").out
    assert all(name in listed for name in SHIPPED_MODELS)
