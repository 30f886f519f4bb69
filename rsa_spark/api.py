"""The Python interface."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from rsa_spark.defaults import DEFAULT_MODEL, DEFAULT_SCALE, DEFAULT_THRESHOLD
from rsa_spark.encoder.weights import cached_graph
from rsa_spark.errors import UserError
from rsa_spark.formats.fasta import bare_protein
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import Protein
from rsa_spark.tables.rsa import rsa_rows

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["UserError", "predict", "score"]


def predict(
    sequences: str | Mapping[str, str],
    model: str = DEFAULT_MODEL,
    *,
    scale: str = DEFAULT_SCALE,
    threshold: float = DEFAULT_THRESHOLD,
    weights: str | None = None,
) -> pd.DataFrame:
    """The RSA table's rows for a few proteins, in their order, with no Spark and no Java.

    `sequences` is one sequence, whose id becomes "query", or a mapping of id to sequence.
    The other arguments are the options of `rsa-spark score`. Raises UserError, which names
    the protein, if a sequence is not one.
    """
    named = {"query": sequences} if isinstance(sequences, str) else sequences
    if not hasattr(named, "items"):
        raise UserError("Give one sequence as a string, or a mapping of id to sequence.")
    proteins = [bare_protein(name, sequence) for name, sequence in named.items()]
    scorer = _sequence_scorer(model, scale, threshold)
    for spec in scorer.encoders:
        cached_graph(spec, weights)
    frame: pd.DataFrame = rsa_rows(scorer.score(proteins), threshold).to_pandas()
    return frame


def score(
    frame: "DataFrame",
    model: str = DEFAULT_MODEL,
    *,
    scale: str = DEFAULT_SCALE,
    threshold: float = DEFAULT_THRESHOLD,
    weights: str | None = None,
) -> "DataFrame":
    """The RSA table's rows, as a lazy Spark frame, for a frame of `protein_id` and `sequence`.

    It runs in the frame's own session and partitions, and changes no setting. A column
    `proteome` is carried over. A sequence that is not a protein fails the action, by name.
    """
    from rsa_spark.pipeline.frames import score_frame  # importing pyspark would slow `predict`

    return score_frame(frame, _sequence_scorer(model, scale, threshold), weights)


def _sequence_scorer(model: str, scale: str, threshold: float) -> Scorer:
    scorer = Scorer.load([str(model)], str(scale), threshold)
    if scorer.lack(Protein("", "")):
        raise UserError(
            f"The model {model} needs more than a sequence. Give its files to rsa-spark score."
        )
    return scorer
