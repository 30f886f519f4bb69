"""Roughly how long a protein takes on one core: enough to balance parts and warn of a long run."""

from rsa_spark.encoder.spec import Checkpoint
from rsa_spark.model.recipe import Recipe

_TREES_PER_RESIDUE = 1.2e-5
_SVR_PER_RESIDUE = 1e-4
_INTEGER_RATE, _FLOAT_RATE = 1.6e11, 4e10  # operations a second


def scoring_seconds(recipe: Recipe, length: int) -> float:
    """Estimate the seconds that one core takes to score a protein of this length."""
    kernels = sum(stage.learner.kind == "svr" for stage in recipe.stages)
    encoding = sum(
        _piece_seconds(block.spec.checkpoint, end - start)
        for block in recipe.esm_blocks
        for start, end in block.pieces.spans(length)
    )
    return length * (_TREES_PER_RESIDUE + kernels * _SVR_PER_RESIDUE) + encoding


def _piece_seconds(encoder: Checkpoint, length: int) -> float:
    projections = 24 * encoder.width**2 / _INTEGER_RATE
    attention = 4 * encoder.width * length / _FLOAT_RATE
    return length * encoder.depth * (projections + attention)
