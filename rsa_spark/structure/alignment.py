"""Finds where the residues that a structure shows lie in the full sequence.

A general aligner guesses at the edges of a gap. A structure says where its chain breaks,
so its unbroken runs are fitted whole, in order, and the author's numbering settles the rest.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.protein import Array
from rsa_spark.structure.letters import MismatchError, canonical, differs_at

UNPLACED = -1
# Deposited structures often differ from their sequence at a site or two. Those get no label.
# With more, only a general aligner can tell a construct from another protein.
MAX_SUBSTITUTIONS = 0.03

# Penalties of a placement. Bonds are more reliable than the author's numbers.
_SUBSTITUTION_COST, _BROKEN_BOND_COST, _RENUMBERING_COST = 6, 5, 2
_MAX_CANDIDATES = 500
_MIN_SHARED = 20  # residues. Unrelated sequences may share fewer by chance
_MIN_IDENTITY, _LONGEST_TAG = 0.9, 50
_X = ord("X")


def align(parsed: ParsedFile, sequence: str) -> Array:
    """Return each observed residue's index in `sequence`, or UNPLACED where that is in doubt.

    A tag, a fusion partner and an engineered site are left unplaced. Raises MismatchError if the
    chain is another protein's.
    """
    if (listed := _as_listed(parsed, sequence)) is not None:
        return listed
    try:
        return _fit_runs(parsed, sequence)
    except MismatchError:
        index = local_alignment(parsed.residues, sequence)
        shared = np.flatnonzero(index != UNPLACED)
        # Sharing a tag does not make two proteins the same one.
        if len(shared) <= min(len(parsed.residues) / 2, len(sequence) / 2, _LONGEST_TAG):
            raise
    start, end = int(shared[0]), int(shared[-1]) + 1
    untagged = replace(
        parsed,
        residues=parsed.residues[start:end],
        numbers=np.asarray(parsed.numbers)[start:end],
        run_starts=[at - start for at in parsed.run_starts if start <= at < end],
    )
    with suppress(MismatchError):  # as with a partner in the middle. Then the aligner's guess stays
        index[start:end] = _fit_runs(untagged, sequence)
    return index


def _as_listed(parsed: ParsedFile, sequence: str) -> Array | None:
    """Return the places that an mmCIF file gives, which settle a sequence of repeats, or None."""
    deposited = parsed.full_sequence
    if parsed.positions is None or not deposited or sequence.count(deposited) != 1:
        return None
    if parsed.positions.max() > len(deposited) or (np.diff(parsed.positions, prepend=0) < 1).any():
        return None
    index = parsed.positions - 1 + sequence.find(deposited)
    return None if _differ(_letters(parsed.residues), _letters(sequence)[index]).any() else index


def local_alignment(residues: str, sequence: str) -> Array:
    """Return each residue's index in `sequence` where it aligns identically, or else UNPLACED."""
    from Bio.Align import PairwiseAligner  # slow to import

    ours, theirs = canonical(residues), canonical(sequence)
    best = next(iter(PairwiseAligner("blastp", mode="local").align(ours, theirs)), None)
    pairs = best.indices if best else np.empty((2, 0), int)
    here, there = pairs[:, (pairs >= 0).all(axis=0)]
    same = ~_differ(_letters(ours)[here], _letters(theirs)[there])
    index = np.full(len(residues), UNPLACED)
    if len(same) >= min(_MIN_SHARED, len(sequence)) and same.mean() >= _MIN_IDENTITY:
        index[here[same]] = there[same]
    return index


def _fit_runs(parsed: ParsedFile, sequence: str) -> Array:
    numbers = np.asarray(parsed.numbers)
    observed, target = _letters(parsed.residues), _letters(sequence)
    if len(observed) > len(target):
        raise MismatchError(
            f"it has {len(observed)} residues and the sequence has only {len(target)}"
        )
    jumps = np.flatnonzero(~np.isin(np.diff(numbers), (0, 1))) + 1
    runs = list(pairwise(sorted({0, *parsed.run_starts, *jumps.tolist(), len(numbers)})))
    shifts, certain = _best_shifts(parsed, runs, target)
    lengths = [end - start for start, end in runs]
    index = np.arange(len(observed)) + np.repeat(shifts, lengths)
    substituted = _differ(observed, target[index])
    if substituted.sum() > MAX_SUBSTITUTIONS * len(observed):
        first = int(substituted.argmax())
        raise differs_at(int(index[first]), parsed.residues[first], sequence[index[first]])
    return np.where(np.repeat(certain, lengths) & ~substituted, index, UNPLACED)


def _best_shifts(
    parsed: ParsedFile, runs: list[tuple[int, int]], target: Array
) -> tuple[list[int], list[bool]]:
    """Return how many unobserved residues precede each run, and whether that count is certain."""
    observed, numbers = _letters(parsed.residues), np.asarray(parsed.numbers)
    slack = len(target) - len(observed)
    options, costs = [], []
    for start, end in runs:
        cost = np.zeros(slack + 1)
        for at in range(start, end):
            cost += _SUBSTITUTION_COST * _differ(observed[at], target[at : at + slack + 1])
        # Shift 0 always stays, so that some order of the runs is possible.
        options.append(np.union1d(np.argsort(cost, kind="stable")[:_MAX_CANDIDATES], [0]))
        costs.append(cost[options[-1]])
    costs[0] = costs[0] + (options[0] != numbers[0] - 1)  # numbering from 1 breaks a tie

    def step(k: int) -> Array:
        """The cost of each shift of run k + 1, after each shift of run k."""
        gap = options[k + 1] - options[k][:, None]
        joint = runs[k][1]
        cost = _RENUMBERING_COST * (gap != numbers[joint] - numbers[joint - 1] - 1)
        if joint not in parsed.run_starts:
            cost = np.where(gap == 0, 0, cost + _BROKEN_BOND_COST)
        return np.asarray(np.where(gap < 0, np.inf, cost) + costs[k + 1])

    forward, backward = [costs[0]], [np.zeros(len(options[-1]))]
    for k in range(len(runs) - 1):
        forward.append((forward[-1][:, None] + step(k)).min(axis=0))
        backward.insert(0, (step(len(runs) - 2 - k) + backward[0]).min(axis=1))
    totals = [before + after for before, after in zip(forward, backward, strict=True)]
    best = [shifts[total == total.min()] for shifts, total in zip(options, totals, strict=True)]
    return [int(shifts[0]) for shifts in best], [len(shifts) == 1 for shifts in best]


def _letters(residues: str) -> Array:
    return np.frombuffer(canonical(residues).encode(), np.uint8)


def _differ(observed: Array, target: Array) -> Array:
    # A modified residue is X in a structure, or in a sequence that was read off one.
    return np.asarray((observed != target) & (observed != _X) & (target != _X))
