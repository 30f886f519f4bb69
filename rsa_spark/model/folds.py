"""Splits that never part a protein, a family or identical sequences."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from rsa_spark.errors import FitError
from rsa_spark.model.corpus import Entry
from rsa_spark.protein import draw


def groups(entries: Sequence[Entry], seed: int = 0) -> list[list[Entry]]:
    """Proteins that are joined by family or by sequence, in an order that the seed decides."""
    joined = DisjointSet(entry.sequence_hash for entry in entries)
    founders: dict[str, str] = {}
    for entry in entries:
        if entry.family:
            joined.merge(
                founders.setdefault(entry.family, entry.sequence_hash), entry.sequence_hash
            )
    members: dict[str, list[Entry]] = {}
    for entry in entries:
        members.setdefault(joined[entry.sequence_hash], []).append(entry)
    return sorted(members.values(), key=lambda g: draw(seed, min(e.sequence_hash for e in g)))


def split(entries: Sequence[Entry], folds: int, seed: int) -> list[list[Entry]]:
    """Folds with about as many labels each."""
    grouped = groups(entries, seed)
    if len(grouped) < folds:
        raise FitError(
            f"There are too few proteins: {folds} folds need {folds} unrelated ones, "
            f"and {len(grouped)} are left to share out. Give more labelled proteins."
        )
    large = _labels(entries) / folds / 10
    parts: list[list[Entry]] = [[] for _ in range(folds)]
    sizes = [0] * folds
    # Large families go first, so that the many small groups can even things out.
    for group in sorted(grouped, key=lambda group: -max(_labels(group), large)):
        smallest = sizes.index(min(sizes))
        parts[smallest] += group
        sizes[smallest] += _labels(group)
    return parts


def hold_out(entries: Sequence[Entry], share: float, seed: int) -> tuple[list[Entry], list[Entry]]:
    """The entries to fit on, and whole groups that hold about `share` of the isolated labels."""

    def isolated(group: Sequence[Entry]) -> int:
        return _labels([entry for entry in group if not entry.in_complex])

    candidates = [group for group in groups(entries, seed + 1) if isolated(group)]
    if not candidates:
        raise FitError(
            "Every chain was measured inside its complex, so a model could neither learn nor be "
            "calibrated on isolated chains. Add some, or give the structures themselves."
        )
    wanted, held = share * isolated(entries), []
    for group in candidates:
        if isolated(group) <= wanted:
            held += group
            wanted -= isolated(group)
    held = held or min(candidates, key=isolated)
    keys = {entry.key for entry in held}
    return [entry for entry in entries if entry.key not in keys], held


def _labels(entries: Sequence[Entry]) -> int:
    return sum(entry.labelled for entry in entries)
