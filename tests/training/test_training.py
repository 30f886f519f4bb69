from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.accuracy import accuracy
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.errors import FitError
from rsa_spark.features import Batch
from rsa_spark.model.recipe import recipe_names
from rsa_spark.model.stage import join_proteins, run_stages
from rsa_spark.protein import ASA, DISORDER, POLAR, STRUCTURE, Track
from rsa_spark.training.folds import hold_out, split
from rsa_spark.training.runner import Runner
from rsa_spark.training.trainer import Trainer, check_beats_constant
from rsa_spark.training.training_set import TrainingProtein
from tests import making
from tests.making import TIEN
from tests.making import trained as train

NEW = making.proteins(60, start=1000)
OBSERVED = np.concatenate([TIEN.rsa(p.asa, p.codes) for p in NEW])


def predict(model, made=NEW):
    return model.predict(made, TIEN, encoder_for(model.recipe.encoders).fetched())


def relabelled(p, values):
    track = Track(np.asarray(values, np.float32).reshape(-1, 1), "labels")
    return replace(p, labels={ASA: track, POLAR: track})


@pytest.fixture(scope="module", params=recipe_names())
def model(request, tmp_path_factory):
    if making.shrunk(request.param).has_network:
        request.getfixturevalue("torch")
    return train(
        tmp_path_factory.mktemp("training"), making.shrunk(request.param), making.proteins(40)
    )


def test_every_recipe_learns(model):
    check_beats_constant(model)
    assert accuracy(OBSERVED[:1000], predict(model, NEW[:25])["rsa"][:1000])["pcc"] > 0.5


def test_no_prediction_changes_when_labels_are_removed_or_scrambled(model):
    made, random = NEW[:3], np.random.default_rng(0)
    expected = predict(model, made)
    np.testing.assert_equal(predict(model, [replace(p, labels={}) for p in made]), expected)
    scrambled = [replace(relabelled(p, random.permutation(p.asa)), context="entry") for p in made]
    np.testing.assert_equal(predict(model, scrambled), expected)


def test_a_result_does_not_depend_on_its_neighbours(model):
    alone = join_proteins([predict(model, [p]) for p in NEW[:4]])
    np.testing.assert_equal(predict(model, NEW[:4]), alone)


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 130])
def test_nor_on_neighbours_of_the_same_length(model, length):
    made = [making.protein(seed, length) for seed in range(9)]
    np.testing.assert_equal(
        predict(model, made), join_proteins([predict(model, [p]) for p in made])
    )


def test_intervals_cover_four_fifths_and_confidence_is_the_error_to_expect(tmp_path):
    recipe = making.shrunk("fast").model_copy(update={"held_out": 0.3})
    columns = predict(train(tmp_path, recipe, making.proteins(150)))
    rsa, low, high, confidence = (columns[n] for n in ("rsa", "rsa_low", "rsa_high", "confidence"))
    assert ((low <= rsa) & (rsa <= high)).all()
    assert ((low <= OBSERVED) & (high >= OBSERVED)).mean() == pytest.approx(0.8, abs=0.03)
    assert (1 - confidence).mean() == pytest.approx(np.abs(rsa - OBSERVED).mean(), rel=0.07)


def test_chains_buried_in_a_complex_do_not_drag_predictions_down(tmp_path):
    made = making.proteins(50) + making.proteins(50, start=50, floor=0.15, context="entry")
    unaware = [replace(p, context=None) for p in made]
    recipe = making.shrunk("fast")
    assert abs((predict(train(tmp_path, recipe, made))["rsa"] - OBSERVED).mean()) < 0.02
    assert (predict(train(tmp_path, recipe, unaware))["rsa"] - OBSERVED).mean() < -0.05


def test_a_stage_of_isolated_chains_never_learns_from_the_others(tmp_path):
    recipe = making.shrunk("fast")
    stages = tuple(s.model_copy(update={"chains": "isolated"}) for s in recipe.stages)
    recipe = recipe.model_copy(update={"stages": stages})
    alone, bound = making.proteins(30), making.proteins(20, start=50, context="entry")
    one, other = (
        predict(train(tmp_path, recipe, alone + chains))["rsa"]
        for chains in (bound, [relabelled(p, p.asa / 2) for p in bound])
    )
    np.testing.assert_array_equal(one, other)
    with pytest.raises(FitError, match="a fold has none"):
        train(tmp_path, recipe, alone[:2] + bound)


@pytest.mark.parametrize("name", ["fast", "predrsa", "svr"])
def test_a_grid_search_makes_the_same_fits_as_a_whole_training(tmp_path, name):
    recipe, training_set = making.shrunk(name), making.training_set(tmp_path, making.proteins(20))
    alone = Trainer(recipe, TIEN, training_set, Runner()).predictors()
    whole = Trainer(recipe, TIEN, training_set, Runner()).model().stages[: len(alone)]
    np.testing.assert_equal(run_stages(alone, Batch(NEW[:3])), run_stages(whole, Batch(NEW[:3])))


def test_a_model_no_better_than_a_constant_is_an_error(tmp_path):
    random = np.random.default_rng(0)
    noise = [
        relabelled(p, random.random(len(p)) * TIEN.maximum(p.codes)) for p in making.proteins(30)
    ]
    with pytest.raises(FitError, match="no better than a constant"):
        check_beats_constant(train(tmp_path, making.shrunk("fast"), noise))


def test_a_track_from_another_source_is_ignored_as_if_absent(tmp_path):
    model, p = train(tmp_path, making.shrunk("predrsa"), making.proteins(30)), NEW[0]
    other = replace(
        p, tracks={**p.tracks, DISORDER: replace(p.tracks[DISORDER], source="disopred3")}
    )
    np.testing.assert_equal(predict(model, [other]), predict(model, [p.without([DISORDER])]))
    assert (predict(model, [other])["rsa"] != predict(model, [p])["rsa"]).any()
    assert model.required_inputs.notes(other) == [
        "disorder from disopred3 is ignored, as the model is trained on disopred2"
    ]
    assert model.required_inputs.notes(p) == []
    assert model.required_inputs.rejection_reason(p.without([DISORDER, STRUCTURE])) is None


def test_chens_confidence_is_one_minus_the_distance_to_linear_regression(tmp_path):
    model = train(tmp_path, making.shrunk("svr"), making.proteins(15))
    outputs = model.outputs(model.batch(NEW[:1]))
    distance = np.abs(outputs["second"]["rsa"] - outputs["linear_second"]["rsa"])[:, 0]
    np.testing.assert_allclose(predict(model, NEW[:1])["confidence"], 1 - distance, atol=1e-6)
    assert len(model.stages[2].fits[0].columns) == 70


@given(
    st.lists(st.tuples(st.integers(0, 30), st.none() | st.integers(1, 8)), min_size=1),
    st.integers(),
)
def test_splits_keep_families_and_identical_sequences_together(relations, seed):
    unrelated = [(100 + number, None) for number in range(3)]
    proteins = [
        TrainingProtein(
            ("", str(index)), 0, str(sequence), family and str(family), False, 99, 10 + index
        )
        for index, (sequence, family) in enumerate(relations + unrelated)
    ]
    for parts in (split(proteins, 3, seed), hold_out(proteins, 0.2, seed)):
        assert sorted(p.key for part in parts for p in part) == sorted(p.key for p in proteins)
        assert all(parts)
        for field in ("sequence_hash", "family"):
            values = [{getattr(protein, field) for protein in part} - {None} for part in parts]
            assert sum(map(len, values)) == len(set().union(*values))
