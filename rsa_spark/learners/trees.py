"""Boosted regression trees."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from rsa_spark.learners.forest import MOST_DEPTH, Forest
from rsa_spark.learners.learner import Learner, Predict, Rows, gather
from rsa_spark.protein import Array


class Trees(Learner):
    kind: Literal["trees"]
    trees: int = Field(300, ge=1)
    depth: int = Field(6, ge=1, le=16)
    learning_rate: float = Field(0.05, gt=0, le=1)
    loss: Literal["huber", "squared"] = "huber"
    huber_slope: float = Field(0.3, gt=0)  # the error, in RSA, at which the loss turns linear
    min_child_weight: float = Field(20, ge=0)
    l2: float = Field(10, ge=0)
    row_share: float = Field(0.8, gt=0, le=1)
    column_share: float = Field(0.5, gt=0, le=1)
    bins: int = Field(64, ge=2)

    suffix = "ubj"
    row_exact = True

    def parameters(self, labels: Array, seed: int) -> dict[str, Any]:
        """XGBoost's, for one machine or many."""
        huber = {"objective": "reg:pseudohubererror", "huber_slope": self.huber_slope}
        return {
            **(huber if self.loss == "huber" else {"objective": "reg:squarederror"}),
            # Left alone, pseudo-Huber starts one Newton step from zero and may never recover.
            "base_score": float(np.median(labels)),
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

    def fit(self, rows: Rows, seed: int) -> bytes:
        import xgboost  # slow to import

        features, labels = gather(rows)
        matrix = xgboost.QuantileDMatrix(features, labels, max_bin=self.bins)
        return bytes(xgboost.train(self.parameters(labels, seed), matrix, self.trees).save_raw())

    def load(self, fit: bytes) -> Predict:
        """Only the first `trees` trees are used, so one long fit serves every shorter count."""
        if self.depth <= MOST_DEPTH:
            return Forest.read(fit, self.trees).predict
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(fit))[: self.trees]
        return lambda features: np.asarray(booster.inplace_predict(features))
