import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.repeats import split_repeats
from rsa_spark.features import Esm
from rsa_spark.protein import AMINO_ACIDS
from tests import making

DOMAIN = making.sequence(80, seed=1)


def mutated(sequence, share, seed):
    random = np.random.default_rng(seed)
    letters = random.choice(list(AMINO_ACIDS), len(sequence))
    return "".join(np.where(random.random(len(sequence)) < share, letters, list(sequence)))


def cuts(sequence):
    return np.cumsum([len(segment) for segment in split_repeats(sequence)])[:-1].tolist()


@given(st.lists(st.text("ACDEX", min_size=1, max_size=70), min_size=1, max_size=4), st.data())
def test_the_segments_are_the_sequence(units, data):
    sequence = "".join(data.draw(st.lists(st.sampled_from(units), min_size=1, max_size=12)))
    segments = split_repeats(sequence)
    assert "".join(segments) == sequence
    assert all(segments)


@pytest.mark.parametrize("length", [45, 80, 400])
@pytest.mark.parametrize("drift", [0, 0.05, 0.15])
def test_copies_are_cut_where_they_join(length, drift):
    tandem = mutated(making.sequence(length, seed=2) * 12, drift, seed=3)
    assert cuts(tandem) == [length * copy for copy in range(1, 12)]


def test_flanks_and_linkers_stay_with_a_copy():
    parts = [making.sequence(3000, 4), DOMAIN, "GSGSG", DOMAIN, making.sequence(12, 5), DOMAIN]
    assert cuts("".join(parts)) == pytest.approx([3085, 3177], abs=2)


def test_an_insertion_near_the_start_of_a_copy_does_not_move_the_cut():
    assert cuts(DOMAIN + DOMAIN[:25] + "WWW" + DOMAIN[25:]) == [80]


@pytest.mark.parametrize(
    "sequence",
    [
        making.sequence(5000),
        mutated(making.sequence(33) * 12, 0.2, seed=0),  # as ankyrin
        mutated(making.sequence(24) * 20, 0.3, seed=0),  # as a leucine-rich repeat
        mutated("LEALEGK" * 40, 0.3, seed=0),  # a coiled coil
        "GPP" * 200,
        "Q" * 300,
        "X" * 300,
        "M",
    ],
    ids=range(8),
)
def test_short_repeats_and_unique_sequences_stay_whole(sequence):
    assert split_repeats(sequence) == [sequence]


def test_a_copy_that_is_encoded_apart_equals_the_lone_domain():
    apart, together = (
        Esm(block="esm", encoder="8M", layers=(6,), repeats=how) for how in ("apart", "together")
    )
    encoder = encoder_for([apart.spec]).fetched()
    lone, tandem = together.embeddings([DOMAIN, DOMAIN * 3], encoder)
    np.testing.assert_array_equal(apart.embeddings([DOMAIN * 3], encoder)[0], np.tile(lone, (3, 1)))
    assert np.abs(tandem[80:160] - lone).max() > 1
