from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.features import Batch
from rsa_spark.features.amino_acids import PROPERTIES
from rsa_spark.features.environment import Environment
from rsa_spark.features.patterns import Exposure, Patterns
from rsa_spark.features.sequence import LocalComposition, Neighbourhood
from rsa_spark.features.surroundings import KERNELS, surroundings
from rsa_spark.features.window import smooth, window, window_names
from rsa_spark.model.recipe import load_recipe, recipe_names
from rsa_spark.protein import AMINO_ACIDS, PROFILE, Protein, Track, residue_codes
from tests import making

# The blocks of `templates` are NaN wherever there is no template, and have tests of their own.
RECIPES = [load_recipe(name) for name in recipe_names() if name != "templates"]
BLOCKS = {b.key: b for recipe in RECIPES for b in recipe.blocks if b.block != "esm"}


@given(st.integers(1, 30), st.integers(1, 4), st.integers(0, 12), st.booleans())
def test_a_window_equals_a_plain_loop(length, width, half, repeat_ends):
    values = np.arange(1, length * width + 1, dtype=np.float32).reshape(length, width)

    def row(at):
        inside = 0 <= at < length
        return values[np.clip(at, 0, length - 1)] if inside or repeat_ends else np.zeros(width)

    expected = [
        np.concatenate([row(at + k) for k in range(-half, half + 1)]) for at in range(length)
    ]
    np.testing.assert_array_equal(window(values, 2 * half + 1, repeat_ends), expected)


def test_window_names_follow_the_columns():
    assert window_names(["a", "b"], 3) == ["a_m1", "b_m1", "a", "b", "a_p1", "b_p1"]


@pytest.mark.parametrize("length", [1, 2, 7, 200])
def test_every_block_gives_a_finite_named_column_at_any_length(length):
    made = making.protein(3, length)
    odd = replace(made, sequence=("XUOBZJ" + made.sequence)[:length])
    for block, columns in zip(
        BLOCKS.values(), Batch([odd]).by_protein(list(BLOCKS.values()), {})[0], strict=True
    ):
        assert columns.shape == (length, len(block.column_names))
        assert columns.dtype == np.float32
        assert np.isfinite(columns).all()


@given(st.integers(1, 70), st.sampled_from([f"{AMINO_ACIDS}X", "DKG"]), st.data())
def test_proteins_of_one_length_get_the_columns_that_each_gets_alone(length, letters, data):
    sequences = st.lists(st.text(letters, min_size=length, max_size=length), min_size=2, max_size=4)
    made = [Protein("a", sequence) for sequence in data.draw(sequences)]
    blocks = [*BLOCKS.values(), Neighbourhood(block="neighbourhood", rounding_errors=True)]
    (stack,) = Batch(made).columns(blocks, {})
    for block, columns in zip(blocks, stack, strict=True):
        np.testing.assert_array_equal(columns, [block.columns(protein) for protein in made])


def test_relative_blocks_do_not_see_the_scale_of_a_profile():
    made = making.protein(4)
    deeper = replace(made, tracks={PROFILE: Track(2 * made.tracks[PROFILE].values, "pssm")})
    blocks = [block for block in load_recipe("predrsa").blocks if block.track == PROFILE]
    assert blocks
    for block in blocks:
        np.testing.assert_allclose(block.columns(deeper), block.columns(made), atol=1e-5)


def test_chen_has_313_features_with_a_bit_for_each_terminal_position():
    stage = load_recipe("svr").stages[2]
    assert len(stage.column_names) == 313
    bits = stage.features[-1].columns(making.protein(5, 12))
    assert bits.argmax(axis=0).tolist() == [0, 1, 2, 3, 4, 11, 10, 9, 8, 7]
    assert bits.sum() == 10


def test_relative_blocks_barely_see_one_amino_acid_raised_everywhere():
    made = making.protein(4, 300)
    values = made.tracks[PROFILE].values.copy()
    values[:, AMINO_ACIDS.index("W")] += 3
    block = load_recipe("predrsa").blocks[0]
    raised = replace(made, tracks={PROFILE: Track(values, "pssm")})
    np.testing.assert_allclose(block.columns(raised), block.columns(made), atol=0.03)


@given(st.text(f"{AMINO_ACIDS}X", min_size=1, max_size=200) | st.text("DKG", min_size=1))
def test_surroundings_are_plain_convolutions_even_where_charges_cancel(sequence):
    signals = PROPERTIES[residue_codes(sequence)]
    expected = [smooth(signal.astype(float), k) for signal in signals.T for k in KERNELS.values()]
    np.testing.assert_allclose(surroundings(signals, True).T, expected, rtol=1e-6, atol=0)
    np.testing.assert_allclose(surroundings(signals).T, expected, rtol=1e-6, atol=1e-12)


@given(st.text("DKG", min_size=1))
def test_charges_that_cancel_leave_no_rounding_error(sequence):
    values = np.abs(surroundings(PROPERTIES[residue_codes(sequence)]))
    assert not ((values > 0) & (values < 1e-13)).any()


@given(st.text(f"{AMINO_ACIDS}X", min_size=1, max_size=150))
def test_local_composition_equals_a_plain_count(sequence):
    block = LocalComposition(block="local_composition")
    found = block.values(Protein("a", sequence))[:, block.names().index("acidic_within20")]
    windows = (sequence[max(0, at - 20) : at + 21] for at in range(len(sequence)))
    expected = [(near.count("D") + near.count("E")) / len(near) for near in windows]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(Environment, "environment"), (Exposure, "exposure"), (Patterns, "patterns")],
)
def test_blocks_with_different_propensities_share_no_column(kind, name):
    tables = [{letter: [share] * 6 for letter in AMINO_ACIDS} for share in (0.1, 0.2)]
    blocks = [kind(block=name), *(kind(block=name, propensities=table) for table in tables)]
    names = [column for block in blocks for column in block.column_names]
    assert len(set(names)) == len(names)
