"""Finds domains that are repeated in tandem, so that each copy can be encoded on its own.

ESM-2 predicts one copy by looking at another (Kantroo, Wagner and Machta, arXiv 2504.17068), and a
model mistakes that certainty for burial. Short repeats, such as ankyrin's, fold together and are
never split.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rsa_spark.encoder.pieces import MAX_PIECE
from rsa_spark.protein import UNKNOWN, Array, residue_codes

# Armadillo, HEAT and WD40 repeats, the longest common ones that fold together, have about 42.
MIN_PERIOD = 45
# Two copies must line up over half of their period, within these bounds.
_MIN_ALIGNED, _AMPLE_ALIGNED = 40, 80
_MIN_IDENTITY = 0.5
_MATCH, _MISMATCH = 2, -1  # so that a stretch grows while more than a third of it is identical
_KMER_LENGTH, _MIN_KMERS = 4, 3  # two copies must share this many k-mers to be compared
_MAX_UNALIGNED_START = 10  # residues at the start of a copy that mutations may have hidden


def split_repeats(sequence: str) -> list[str]:
    """Cut a sequence before each further copy of a domain, and return the segments in order.

    A sequence with no long, close repeat is a single segment.
    """
    cuts, start = [0], 0
    while True:
        # Copies that are further apart than one piece never meet in the encoder.
        ahead = sequence[start : start + 2 * MAX_PIECE]
        if found := min(_second_copy_starts(ahead), default=None):
            start += found
            cuts.append(start)
        elif start + len(ahead) < len(sequence):
            start += MAX_PIECE // 2
        else:
            return [sequence[first:last] for first, last in pairwise([*cuts, len(sequence)])]


def _second_copy_starts(sequence: str) -> Iterator[int]:
    """Yield, for each long and close repeat, the index at which its second copy begins."""
    codes = residue_codes(sequence)
    for period in _candidate_periods(codes):
        same = (codes[:-period] == codes[period:]) & (codes[period:] != UNKNOWN)
        needed = np.clip(period // 2, _MIN_ALIGNED, _AMPLE_ALIGNED)
        for first, last in _similar_stretches(same):
            identity = same[first:last].mean()
            is_repeat = last - first >= needed and identity >= _MIN_IDENTITY
            if is_repeat and not _has_short_period(codes[first : last + period], identity):
                yield _start_of_second_copy(sequence, first, period)
                break


def _candidate_periods(codes: Array) -> list[int]:
    """Return the distances at which several k-mers occur again."""
    if len(codes) < MIN_PERIOD + _MIN_ALIGNED:
        return []
    kmers = np.convolve(codes, (UNKNOWN + 1) ** np.arange(_KMER_LENGTH), "valid")
    order = np.argsort(kmers, kind="stable")
    counts = np.bincount(np.diff(order)[np.diff(kmers[order]) == 0])[:MAX_PIECE]
    return [int(period) for period in np.flatnonzero(counts >= _MIN_KMERS) if period >= MIN_PERIOD]


def _similar_stretches(same: Array) -> list[tuple[int, int]]:
    """Return the spans, in order, over which a boolean array is true often enough for a repeat."""
    totals = np.r_[0, np.cumsum(np.where(same, _MATCH, _MISMATCH))]
    scores = totals - np.minimum.accumulate(totals)
    last = int(scores.argmax())
    first = last - int(totals[last::-1].argmin())
    if scores[last] < _MIN_ALIGNED * (_MIN_IDENTITY * _MATCH + (1 - _MIN_IDENTITY) * _MISMATCH):
        return []
    later = [(last + start, last + end) for start, end in _similar_stretches(same[last:])]
    return [*_similar_stretches(same[:first]), (first, last), *later]


def _has_short_period(codes: Array, identity: float) -> bool:
    """Return whether a period under MIN_PERIOD explains the match, as in collagen or ankyrin."""
    similarity = max((codes[:-shift] == codes[shift:]).mean() for shift in range(1, MIN_PERIOD))
    return bool(similarity >= identity / 3)


def _start_of_second_copy(sequence: str, first: int, period: int) -> int:
    """Follow two copies that line up from index `first` back to their starts, across any indel."""
    from Bio.Align import PairwiseAligner  # slow to import, and most proteins have no repeat

    aligner = PairwiseAligner(
        mode="local",
        match_score=_MATCH,
        mismatch_score=_MISMATCH,
        open_gap_score=-8,
        extend_gap_score=-1,
    )
    middle = first + _MIN_ALIGNED
    left = max(0, middle - period)
    alignment = aligner.align(sequence[left:middle], sequence[middle : middle + period])[0]
    first_start, second_start = alignment.coordinates[:, 0] + (left, middle)
    # Or else each cut would fall a little later in its copy than the one before.
    unaligned = first_start if first_start <= _MAX_UNALIGNED_START else 0
    return max(int(second_start - unaligned), _MIN_ALIGNED)
