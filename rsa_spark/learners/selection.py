"""Chen's two ways to choose features by correlation."""

from typing import Literal

import numpy as np
from pydantic import Field

from rsa_spark.learners.learner import Rows
from rsa_spark.learners.moments import moments, spreads
from rsa_spark.settings import Settings


class Selection(Settings):
    """`cbfs` keeps the k features that correlate most with RSA.

    `cbrr` (Yu and Liu 2004) goes through those from the strongest, and drops each that
    correlates with one already kept at least as much as it does with RSA.
    """

    kind: Literal["all", "cbfs", "cbrr"] = "all"
    k: int = Field(70, ge=1)

    def choose(self, rows: Rows, among: int) -> tuple[int, ...]:
        """Which of the first `among` columns to keep."""
        _, covariance = moments(rows)
        spread = spreads(covariance)
        correlation = np.abs(covariance / np.outer(spread, spread))
        relevance = correlation[-1, :among]
        kept: list[int] = []
        for column in np.argsort(-relevance, kind="stable")[: self.k].tolist():
            if self.kind == "cbfs" or (correlation[column, kept] < relevance[column]).all():
                kept.append(column)
        return tuple(sorted(kept))
