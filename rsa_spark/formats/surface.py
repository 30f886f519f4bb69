"""Each residue's accessible area, and how much of its side chain faces polar surroundings."""

from dataclasses import dataclass

import numpy as np

from rsa_spark.protein import Array

PROBE = 1.4
# DSSP's radii, so that labels from structures and from DSSP files can be mixed.
_BACKBONE_RADII = {"N": 1.65, "CA": 1.87, "C": 1.76, "O": 1.40}
_SIDE_CHAIN_RADIUS = 1.80
_ASA_POINTS, _POLAR_POINTS = 200, 40
_NEAREST = 8  # atoms among which a point's cover is sought


@dataclass(frozen=True)
class Atoms:
    coordinates: Array
    names: Array
    polar: Array  # nitrogen or oxygen
    residues: Array  # the index of each atom's residue, ascending from 0
    in_side_chain: Array

    @property
    def radii(self) -> Array:
        return np.array([_BACKBONE_RADII.get(name, _SIDE_CHAIN_RADIUS) for name in self.names])


def accessible_area(atoms: Atoms) -> Array:
    from biotite.structure import AtomArray, sasa  # slow to import

    array = AtomArray(len(atoms.names))
    array.coord = atoms.coordinates
    array.element[:] = "C"  # the radii are given, and no atom may be taken for water or hydrogen
    areas = sasa(array, PROBE, ignore_ions=False, point_number=_ASA_POINTS, vdw_radii=atoms.radii)
    return np.bincount(atoms.residues, areas)


def polar_fraction(atoms: Atoms) -> Array:
    """Of each side chain's surface, the share that solvent, N or O covers (Bowie et al. 1991)."""
    from scipy.spatial import KDTree

    reach, side = atoms.radii + PROBE, np.flatnonzero(atoms.in_side_chain)
    points = (atoms.coordinates[side, None] + reach[side, None, None] * _sphere()).reshape(-1, 3)
    owner = np.repeat(atoms.residues[side], _POLAR_POINTS)
    distance, near = KDTree(atoms.coordinates).query(points, _NEAREST, distance_upper_bound=3.3)
    near = np.minimum(near, len(reach) - 1)  # a neighbour that is not there is infinitely far
    covers = distance < reach[near] - 1e-3
    own = (atoms.residues[near] == owner[:, None]) & atoms.in_side_chain[near]
    on_surface = ~(covers & own).any(axis=1)
    nearest_cover = near[np.arange(len(near)), covers.argmax(axis=1)]
    polar = ~covers.any(axis=1) | atoms.polar[nearest_cover]
    count = atoms.residues[-1] + 1
    surface = np.bincount(owner, on_surface, count)
    covered = np.bincount(owner, on_surface & polar, count)
    return np.where(surface > 0, covered / np.maximum(surface, 1), np.nan)


def _sphere() -> Array:
    """Evenly spread directions, on a golden spiral."""
    index = np.arange(_POLAR_POINTS)
    height, turn = 1 - (2 * index + 1) / _POLAR_POINTS, index * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])
