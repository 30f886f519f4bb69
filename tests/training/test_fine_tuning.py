"""Training that starts from another model's networks."""

import tomllib

import numpy as np
import pytest

from rsa_spark.errors import FitError, UserError
from rsa_spark.model.recipe import load_recipe, parse_recipe
from rsa_spark.model.saving import load_model
from rsa_spark.training.fine_tuning import check_can_start_from
from rsa_spark.training.runner import Runner
from rsa_spark.training.splits import joined
from rsa_spark.training.trainer import Trainer
from tests import making
from tests.making import TIEN

OLD = [making.with_every_label(p) for p in making.proteins(30)]
NEW = [making.with_every_label(p) for p in making.proteins(30, start=1000)]
RECEPTORS = [making.receptor(number) for number in range(20)]


def recipe(old="", new=""):
    return parse_recipe(tomllib.loads(making.NETWORK_RECIPE.replace(old, new)), "network")


@pytest.fixture(scope="module")
def start(torch, tmp_path_factory):
    return making.trained(tmp_path_factory.mktemp("start"), recipe(), OLD)


def trainer(folder, made, start, *change):
    return Trainer(recipe(*change), TIEN, making.training_set(folder, made), Runner(), start)


def test_the_network_keeps_what_it_knew_and_gains_an_output(start, tmp_path):
    barely = "learning_rate = 0.01", "learning_rate = 1e-9"
    model = trainer(tmp_path, NEW + RECEPTORS, start, *barely).model()
    before, after = (m.outputs(m.batch(OLD))["network"] for m in (start, model))
    assert after.keys() - before.keys() == {"topology"}
    np.testing.assert_allclose(after["rsa"], before["rsa"], atol=1e-4)
    assert all(model.has_seen(protein.sequence) for protein in OLD + NEW)


def test_proteins_that_the_starting_model_saw_never_calibrate(start, tmp_path):
    splits = trainer(tmp_path, OLD + NEW, start).splits
    held = {p.key for p in [*joined(splits.validation), *splits.calibration]}
    assert held
    assert held <= {p.key for p in NEW}
    assert len(held) + len(joined(splits.training)) == len(OLD + NEW)
    with pytest.raises(FitError, match="none is left to calibrate on"):
        trainer(tmp_path, OLD, start)


@pytest.mark.parametrize(
    "change", [("hidden = 32", "hidden = 16"), ('"residue"', '"termini"')], ids=lambda c: c[1]
)
def test_another_network_is_refused(start, change):
    with pytest.raises(UserError, match="no network with the name, features and layers"):
        check_can_start_from(start, recipe(*change))


@pytest.mark.parametrize("name", ["light", "standard", "accurate"])
def test_a_shipped_model_can_start_its_own_recipe_only(name):
    check_can_start_from(load_model(name), load_recipe(name))
    with pytest.raises(UserError, match="needs a recipe with a network"):
        check_can_start_from(load_model(name), load_recipe("fast"))
