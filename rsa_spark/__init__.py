"""Relative solvent accessibility of every residue in a proteome."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsa_spark.api import annotate, plot, predict, read, regions, score
    from rsa_spark.errors import UserError

__version__ = "0.3.0"
__all__ = ["UserError", "annotate", "plot", "predict", "read", "regions", "score"]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    # Every Spark worker imports this package, and most have no use for pandas or a model.
    if name in __all__:
        from rsa_spark import api

        return getattr(api, name)
    raise AttributeError(f"module 'rsa_spark' has no attribute {name!r}")
