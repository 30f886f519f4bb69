"""Boosted regression trees."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from rsa_spark.learners.forest import MAX_DEPTH, Forest
from rsa_spark.learners.learner import Predict, Regressor, Rows
from rsa_spark.protein import Array
from rsa_spark.targets import sigmoid

_EVEN_ODDS = 0.5


class Trees(Regressor):
    """Gradient-boosted trees, trained with XGBoost."""

    kind: Literal["trees"]
    trees: int = Field(300, ge=1)
    depth: int = Field(6, ge=1, le=16)
    learning_rate: float = Field(0.05, gt=0, le=1)
    loss: Literal["huber", "squared", "logistic"] = "huber"
    huber_slope: float = Field(0.3, gt=0)  # the error, in RSA, at which the loss turns linear
    min_child_weight: float = Field(20, ge=0)
    l2: float = Field(10, ge=0)
    row_share: float = Field(0.8, gt=0, le=1)
    column_share: float = Field(0.5, gt=0, le=1)
    bins: int = Field(64, ge=2)

    suffix = "ubj"
    row_exact = True

    def parameters(self, labels: Array, seed: int) -> dict[str, Any]:
        """Return XGBoost's training parameters, for local and distributed training alike."""
        objectives: dict[str, dict[str, Any]] = {
            "huber": {"objective": "reg:pseudohubererror", "huber_slope": self.huber_slope},
            "squared": {"objective": "reg:squarederror"},
            "logistic": {"objective": "reg:logistic"},
        }
        return {
            **objectives[self.loss],
            # Left alone, pseudo-Huber starts one Newton step from zero and may never recover.
            "base_score": _EVEN_ODDS if self.loss == "logistic" else float(np.median(labels)),
            "max_delta_step": 0.5,
            "tree_method": "hist",
            "max_depth": self.depth,
            "learning_rate": self.learning_rate,
            "min_child_weight": self.min_child_weight,
            "reg_lambda": self.l2,
            "subsample": self.row_share,
            "colsample_bytree": self.column_share,
            "max_bin": self.bins,
            "random_state": seed,
        }

    def fit(self, rows: Rows, seed: int, threads: int = 0) -> bytes:
        """Fit in this process. With no `threads`, XGBoost takes as many as OpenMP allows."""
        import xgboost  # slow to import

        from rsa_spark.learners.xgboost_chunks import ChunkIterator

        matrix = xgboost.QuantileDMatrix(ChunkIterator(rows), max_bin=self.bins, nthread=threads)
        parameters = {**self.parameters(matrix.get_label(), seed), "nthread": threads}
        return bytes(xgboost.train(parameters, matrix, self.trees).save_raw())

    def load(self, fit: bytes) -> Predict:
        """Return a predictor of the first `trees` trees, so one long fit serves smaller counts."""
        if self.depth <= MAX_DEPTH:
            forest = Forest.read(fit, self.trees)
            if self.loss == "logistic":  # the forest starts from the base score, not its log-odds
                return lambda features: sigmoid(forest.predict(features) - _EVEN_ODDS)
            return forest.predict
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(fit))[: self.trees]
        return lambda features: np.asarray(booster.inplace_predict(features))
