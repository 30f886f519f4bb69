"""Roughly how long a protein takes in one task: enough to balance parts and warn of a long run."""

from rsa_spark.encoder.encoder import Encoder
from rsa_spark.model.recipe import Recipe

_TREES_PER_RESIDUE = 1.2e-5
_SVR_PER_RESIDUE = 1e-4


def scoring_seconds(recipe: Recipe, length: int, encoder: Encoder) -> float:
    """Estimate the seconds that one task takes to score a protein of this length."""
    kernels = sum(stage.learner.kind == "svr" for stage in recipe.stages)
    encoding = sum(
        encoder.seconds(block.spec.checkpoint, end - start)
        for block in recipe.esm_blocks
        for start, end in block.pieces.spans(length)
    )
    return length * (_TREES_PER_RESIDUE + kernels * _SVR_PER_RESIDUE) + encoding
