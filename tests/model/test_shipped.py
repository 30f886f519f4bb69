import json
import re
import tomllib

import numpy as np
import pytest

import rsa_spark
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.model.recipe import load_recipe
from rsa_spark.model.saving import SHIPPED_MODELS, load_model
from rsa_spark.storage.manifest import FEATURE_TABLE, MODEL, PROTEIN_TABLE, RSA_TABLE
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


def test_the_version_changes_with_every_format_and_shipped_model():
    """If this fails, raise the version, and add its entry to releases.json and to the changelog."""
    formats = (RSA_TABLE, PROTEIN_TABLE, FEATURE_TABLE, MODEL)
    now = {kind.name: kind.version for kind in formats}
    for name in SHIPPED_MODELS:
        model = load_model(name)
        now[name] = [each.fingerprint for each in (model, model.template_stage) if each]
    version = rsa_spark.__version__
    assert json.loads((ROOT / "tests" / "releases.json").read_text())[version] == now
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == version
    assert (ROOT / "CHANGELOG.md").read_text().startswith(f"# Changelog\n\n## {version}\n")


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
    assert helical.loc[:, :"psi"].notna().all(axis=None)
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


# Human glycophorin A and insulin (UniProt, CC BY 4.0).
GLYCOPHORIN = (
    "MYGKIIFVLLLSEIVSISALSTTEVAMHTSTSSSVTKSYISSQTNDTHKRDTYAATPRAHEVSEISVRTVYPPEEETGER"
    "VQLAHHFSEPEITLIIFGVMAGVIGTILLISYGIRRLIKKSPSDVKPLPSPDTDVPLSSVEIENPETSDQ"
)
INSULIN = (
    "MALWMRLLPLLALLALWGPDPAAAFVNQHLCGSHLVEALYLVCGERGFFYTPKTRREAEDLQVGQVELGGGPGAGSLQPL"
    "ALEGSLQKRGIVEQCCTSICSLYQLENYCN"
)


def assert_ordered_helix(rows, first, last):
    helix = rows.set_index("position").loc[first:last]
    assert (helix["ss3"] == "H").mean() > 0.9
    assert helix["disorder"].mean() < 0.5


@pytest.mark.parametrize("name", ESM_MODELS)
def test_a_receptor_a_hormone_and_a_nuclear_protein_have_their_topology(name):
    receptor, insulin, p53 = (
        rsa_spark.predict(sequence, name) for sequence in (GLYCOPHORIN, INSULIN, EXAMPLES["P04637"])
    )
    assert re.fullmatch("S{17,21}O{68,76}M{19,27}I+", "".join(receptor["topology"]))
    assert re.fullmatch("S{22,26}O+", "".join(insulin["topology"]))
    assert set(p53["topology"]) == {"I"}
    assert_ordered_helix(receptor, 94, 112)


def test_the_default_model_finds_small_domains_between_disordered_regions():
    assert_ordered_helix(rsa_spark.predict(INSULIN), 33, 42)  # of the B chain
    assert_ordered_helix(rsa_spark.predict(EXAMPLES["P04637"]), 337, 352)  # which forms a tetramer


def test_the_list_of_models(command):
    listed = command("models").out
    assert all(name in listed for name in SHIPPED_MODELS)
