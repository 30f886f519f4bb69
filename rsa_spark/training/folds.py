"""Splits that keep each protein, each family and identical sequences on one side."""

from collections.abc import Collection, Sequence

from scipy.cluster.hierarchy import DisjointSet

from rsa_spark.errors import FitError
from rsa_spark.protein import Key, stable_random
from rsa_spark.training.training_set import TrainingProtein

Group = list[TrainingProtein]


def groups(proteins: Sequence[TrainingProtein], seed: int = 0) -> list[Group]:
    """Return the proteins joined by family or by sequence, in an order that the seed decides."""
    joined = DisjointSet(protein.sequence_hash for protein in proteins)
    first_of_family: dict[str, str] = {}
    for protein in proteins:
        if protein.family:
            first = first_of_family.setdefault(protein.family, protein.sequence_hash)
            joined.merge(first, protein.sequence_hash)
    members: dict[str, Group] = {}
    for protein in proteins:
        members.setdefault(joined[protein.sequence_hash], []).append(protein)
    return sorted(
        members.values(), key=lambda g: stable_random(seed, min(p.sequence_hash for p in g))
    )


def split(proteins: Sequence[TrainingProtein], folds: int, seed: int) -> list[Group]:
    """Return folds with about as many labels each."""
    grouped = groups(proteins, seed)
    if len(grouped) < folds:
        raise FitError(
            f"There are too few proteins: {folds} folds need {folds} unrelated ones, "
            f"and {len(grouped)} are left to split. Give more labelled proteins."
        )
    large = _size(proteins) / folds / 10
    parts: list[Group] = [[] for _ in range(folds)]
    sizes = [0] * folds
    # Large families go first, so that the many small groups can even things out.
    for group in sorted(grouped, key=lambda group: -max(_size(group), large)):
        smallest = sizes.index(min(sizes))
        parts[smallest] += group
        sizes[smallest] += _size(group)
    return parts


def hold_out(
    proteins: Sequence[TrainingProtein], share: float, seed: int, min_groups: int = 1
) -> tuple[Group, Group]:
    """Return the proteins to fit on, and whole groups with about `share` of the isolated labels.

    At least `min_groups` of those groups have an isolated chain with measured areas, if so many do.
    """

    def isolated(group: Sequence[TrainingProtein]) -> int:
        return _size([protein for protein in group if not protein.in_complex])

    candidates = [group for group in groups(proteins, seed + 1) if isolated(group)]
    if not any(map(_can_calibrate, candidates)):
        raise FitError(
            "No isolated chain has measured areas, so a model could neither learn RSA nor be "
            "calibrated. A chain that was measured inside its complex does not count. Add some, "
            "or give the structures themselves."
        )
    wanted, held, too_large = share * isolated(proteins), [], []
    for group in candidates:
        if isolated(group) <= wanted:
            held.append(group)
            wanted -= isolated(group)
        else:
            too_large.append(group)
    missing = max(0, min_groups - sum(map(_can_calibrate, held)))
    held += sorted(filter(_can_calibrate, too_large), key=isolated)[:missing]
    return _without(proteins, held)


def named_validation(proteins: Sequence[TrainingProtein]) -> tuple[Group, Group]:
    """Return the proteins to fit on, and those named for validation with their relatives."""
    named = [group for group in groups(proteins) if any(p.in_validation for p in group)]
    if not any(map(_can_calibrate, named)):
        raise FitError("No validation protein is an isolated chain with measured areas. Add some.")
    return _without(proteins, named)


def unrelated_to(seen: Collection[Key], proteins: Sequence[TrainingProtein]) -> tuple[Group, Group]:
    """Return the proteins that have no relative among those `seen`, and the others."""
    new, familiar = _without(
        proteins, [g for g in groups(proteins) if any(p.key in seen for p in g)]
    )
    if familiar and not _can_calibrate(new):
        raise FitError(
            "The model of --start-from has seen every isolated chain with measured areas, or a "
            "relative of it, so none is left to calibrate on. Add some new ones."
        )
    return new, familiar


def _without(proteins: Sequence[TrainingProtein], held: list[Group]) -> tuple[Group, Group]:
    keys = {protein.key for group in held for protein in group}
    return [p for p in proteins if p.key not in keys], [p for group in held for p in group]


def _can_calibrate(group: Group) -> bool:
    return any(protein.measured and not protein.in_complex for protein in group)


def _size(proteins: Sequence[TrainingProtein]) -> int:
    return sum(protein.size for protein in proteins)
