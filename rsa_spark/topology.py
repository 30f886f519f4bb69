"""Where a protein lies with respect to a membrane, decoded from each residue's probabilities.

A possible topology has a signal peptide only at its start, followed by the outside. Its membrane
segments are all helices or all a barrel's strands, and each leads from one side to the other.
"""

from dataclasses import dataclass

import numpy as np

from rsa_spark.protein import TOPOLOGY_STATES, Array

INSIDE, OUTSIDE, HELIX, STRAND, SIGNAL = map(TOPOLOGY_STATES.index, "IOMBS")
IN_MEMBRANE = (HELIX, STRAND)

_MIN_PROBABILITY = 1e-6
# In log-probability, as chosen on validation proteins. A strand is too short to pay as much as a
# helix. Saved models rely on these, so they must not change.
_CROSSING_COSTS = {HELIX: 5, STRAND: 1}
# Or a soluble protein whose side is in doubt would be given a crossing, just to change sides.
_MIN_IN_MEMBRANE, _IMPOSSIBLE = 0.1, -1e6


@dataclass(frozen=True)
class _Segment:
    """One kind of segment that a protein may be made of."""

    state: int
    follows: tuple[str, ...]  # the kinds that may come before it
    shortest: int = 1
    cost: float = 0  # of opening one, in log-probability


def _grammar(crossing: int) -> dict[str, _Segment]:
    return {
        "signal": _Segment(SIGNAL, (), shortest=10),
        "outside": _Segment(OUTSIDE, ("signal", "outwards")),
        "inwards": _Segment(crossing, ("outside",), shortest=5, cost=_CROSSING_COSTS[crossing]),
        "inside": _Segment(INSIDE, ("inwards",)),
        "outwards": _Segment(crossing, ("inside",), shortest=5, cost=_CROSSING_COSTS[crossing]),
    }


_GRAMMARS = {crossing: _grammar(crossing) for crossing in IN_MEMBRANE}


def decode_topology(probabilities: Array) -> Array:
    """Return the (length,) states of the likeliest possible topology of one protein.

    `probabilities` is (length, 5), in the order of TOPOLOGY_STATES.
    """
    scores = np.log(np.maximum(probabilities, _MIN_PROBABILITY), dtype=float)
    for state in IN_MEMBRANE:
        scores[probabilities[:, state] < _MIN_IN_MEMBRANE, state] = _IMPOSSIBLE
    likeliest = scores.argmax(axis=1)
    if likeliest[0] in (INSIDE, OUTSIDE) and (likeliest == likeliest[0]).all():
        return np.asarray(likeliest)
    # totals[state, end] is the score of giving the first `end` residues this state.
    totals = np.pad(np.cumsum(scores.T, axis=1), ((0, 0), (1, 0)))
    crossings = [state for state in IN_MEMBRANE if scores[:, state].max() > _IMPOSSIBLE]
    decoded = (_best_path(totals, _GRAMMARS[state]) for state in crossings or [HELIX])
    return max(decoded, key=lambda pair: pair[0])[1]


def _best_path(totals: Array, grammar: dict[str, _Segment]) -> tuple[float, Array]:
    """Return the score and the states of the best sequence of segments.

    This is Viterbi's algorithm over segments. Each sweep lets the paths grow by a few segments, at
    every position at once, so the steps in Python number the segments and not the residues.
    """
    length = totals.shape[1] - 1
    # best[kind][end] is the best score of the first `end` residues, if they end with this kind.
    best = {kind: np.full(length + 1, -np.inf) for kind in grammar}

    def by_start(segment: _Segment) -> Array:
        """Return what starting at each position adds to the score of a segment's end."""
        before = np.full(length + 1, -np.inf)
        before[0] = 0  # any kind may begin the protein
        for kind in segment.follows:
            np.maximum(before, best[kind], out=before)
        return np.asarray(before - totals[segment.state] - segment.cost)

    has_improved = True
    while has_improved:
        has_improved = False
        for kind, segment in grammar.items():
            best_start = np.maximum.accumulate(by_start(segment))[: -segment.shortest]
            ends = totals[segment.state, segment.shortest :] + best_start
            has_improved |= bool((ends > best[kind][segment.shortest :]).any())
            best[kind][segment.shortest :] = ends

    states, end, kinds = np.empty(length, int), length, tuple(grammar)
    while end:
        segment = grammar[max(kinds, key=lambda kind: best[kind][end])]
        start = int(by_start(segment)[: end - segment.shortest + 1].argmax())
        states[start:end] = segment.state
        end, kinds = start, segment.follows
    return max(float(scores[length]) for scores in best.values()), states
