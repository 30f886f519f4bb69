import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsa_spark import topology
from rsa_spark.protein import TOPOLOGY_STATES
from rsa_spark.topology import decode_topology


def is_possible(letters):
    """The rules again, as patterns."""
    crossings = re.findall(r"(?=([IO])[MB]+([IO]))", letters)
    return not (
        re.search("IO|OI|[^S]S|S[^SO]|M.*B|B.*M", letters)
        or any(before == after for before, after in crossings)
        or any(len(segment) < 5 for segment in re.findall("[MB]+", letters))
        or 0 < letters.count("S") < 10
    )


def decoded(probabilities):
    return "".join(TOPOLOGY_STATES[state] for state in decode_topology(probabilities))


def believing(letters, certainty=0.96):
    chosen = np.array([[letter == state for state in TOPOLOGY_STATES] for letter in letters])
    return np.where(chosen, certainty, (1 - certainty) / 4).astype(np.float32)


@pytest.mark.parametrize(
    "letters",
    [
        "I",
        "O" * 40,
        "S" * 20 + "O" * 90 + "M" * 21 + "I" * 30,
        "I" * 5 + ("M" * 20 + "O" + "M" * 18 + "I" * 4) * 6,
        "S" * 22 + "O" * 4 + ("B" * 9 + "II" + "B" * 9 + "O" * 12) * 4,
        "M" * 20,
    ],
)
def test_a_possible_topology_is_kept(letters):
    assert decoded(believing(letters)) == letters


@pytest.mark.parametrize(
    ("believed", "expected"),
    [
        ("I" * 30 + "MM" + "I" * 30, "I" * 62),
        ("I" * 30 + "S" * 3 + "I" * 30, "I" * 63),
        ("I" * 30 + "O" * 3 + "I" * 30, "I" * 63),
        ("I" * 9 + "M" * 20 + "I", "I" * 9 + "M" * 20 + "O"),
    ],
)
def test_an_impossible_one_is_mended(believed, expected):
    probabilities = believing(believed)
    probabilities[-1, 1] += 0.01  # so that outside is the last residue's second choice
    assert decoded(probabilities) == expected


def test_a_change_of_side_alone_makes_no_membrane_segment():
    doubtful = np.repeat([[0.9, 0.08, 0.02, 0, 0], [0.08, 0.9, 0.02, 0, 0]], [400, 300], axis=0)
    assert decoded(doubtful) == "I" * 700


@given(st.lists(st.tuples(st.sampled_from(TOPOLOGY_STATES), st.integers(1, 30)), min_size=1))
def test_the_result_is_always_possible(runs):
    letters = "".join(letter * length for letter, length in runs)
    noise = np.random.default_rng(len(letters)).dirichlet([0.5] * 5, len(letters))
    found = decoded(0.7 * believing(letters) + 0.3 * noise)
    assert len(found) == len(letters)
    assert is_possible(found)


SHORT = [text for text in map("".join, product("IOMB", repeat=8)) if is_possible(text)]


@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_no_possible_topology_scores_better(seed):
    probabilities = np.random.default_rng(seed).dirichlet([0.1, 0.1, 0.4, 0.3, 0.1], 8)
    scores = np.log(np.maximum(probabilities, 1e-6))
    scores[:, 2:4][probabilities[:, 2:4] < 0.1] = -np.inf
    costs = {TOPOLOGY_STATES[state]: cost for state, cost in topology._CROSSING_COSTS.items()}

    def score(letters):
        opened = sum(costs[segment[0]] for segment in re.findall("[MB]+", letters))
        return sum(scores[i, TOPOLOGY_STATES.index(x)] for i, x in enumerate(letters)) - opened

    assert score(decoded(probabilities)) == pytest.approx(max(map(score, SHORT)))
