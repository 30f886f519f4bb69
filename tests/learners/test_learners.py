from dataclasses import dataclass

import numpy as np
import pytest
import xgboost
from sklearn.feature_selection import r_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from rsa_spark.learners.linear import Linear
from rsa_spark.learners.mlp import Mlp
from rsa_spark.learners.selection import Selection
from rsa_spark.learners.svr import Svr
from rsa_spark.learners.trees import Trees

RANDOM = np.random.default_rng(0)
X = RANDOM.random((1500, 12), np.float32)
Y = (0.5 * X[:, 0] + 0.3 * X[:, 1] * X[:, 2] + RANDOM.normal(0, 0.03, len(X))).astype(np.float32)


@dataclass
class RowsInMemory:
    x: np.ndarray
    y: np.ndarray

    def chunks(self, shuffle=None):
        return zip(np.array_split(self.x.copy(), 3), np.array_split(self.y, 3), strict=True)

    def labels(self):
        return self.y

    def sample(self, max_rows, seed):
        return RowsInMemory(self.x[:max_rows], self.y[:max_rows])


def fitted(learner, y=Y, seed=0):
    return learner.load(learner.fit(RowsInMemory(X, y), seed))


@pytest.mark.parametrize("offset", [0, 0.6, 50])
@pytest.mark.parametrize("slope", [0.02, 0.3])
def test_pseudo_huber_finds_labels_far_from_zero(offset, slope):
    trees = Trees(kind="trees", trees=60, learning_rate=0.2, huber_slope=slope, column_share=1)
    assert np.abs(fitted(trees, Y + offset)(X) - Y - offset).mean() < 0.04


def test_the_first_trees_of_a_long_fit_are_the_short_fit():
    short, long = Trees(kind="trees", trees=7), Trees(kind="trees", trees=20)
    np.testing.assert_array_equal(short.load(long.fit(RowsInMemory(X, Y), 0))(X), fitted(short)(X))


def test_trees_fitted_in_chunks_are_those_of_the_whole_matrix():
    trees = Trees(kind="trees", trees=20)
    whole = xgboost.QuantileDMatrix(X, Y, max_bin=trees.bins)
    theirs = xgboost.train(trees.parameters(Y, 0), whole, trees.trees).inplace_predict(X)
    np.testing.assert_allclose(fitted(trees)(X), theirs, atol=1e-6)


@pytest.mark.parametrize("depth", [1, 4, 8, 9])
@pytest.mark.parametrize("missing_in_training", [False, True])
def test_trees_predict_exactly_as_xgboost_does(depth, missing_in_training):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X - 0.5)
    trees = Trees(kind="trees", trees=40, depth=depth, min_child_weight=1)
    fit = trees.fit(RowsInMemory(gappy if missing_in_training else X - 0.5, Y), 0)
    theirs, ours = xgboost.Booster(model_file=bytearray(fit)).inplace_predict, trees.load(fit)
    for rows in (X[:1], X - 0.5, gappy[:65], np.tile(gappy, (12, 1))):
        np.testing.assert_array_equal(ours(rows), theirs(rows))


@pytest.mark.parametrize("depth", [4, 9])
def test_logistic_trees_give_xgboosts_probabilities(depth):
    trees = Trees(kind="trees", trees=30, depth=depth, loss="logistic", learning_rate=0.3)
    fit = trees.fit(RowsInMemory(X, (Y > 0.45).astype(np.float32)), 0)
    theirs = xgboost.Booster(model_file=bytearray(fit)).inplace_predict(X)
    np.testing.assert_allclose(trees.load(fit)(X), theirs, atol=1e-6)


def test_trees_that_never_split_predict_a_constant():
    trees = Trees(kind="trees", trees=3, min_child_weight=1e9)
    np.testing.assert_allclose(fitted(trees)(X), np.median(Y))


@pytest.mark.parametrize("learner", [Trees(kind="trees", trees=10), Mlp(kind="mlp", hidden=(8,))])
def test_the_seed_decides_the_fit(learner):
    first, again, other = (fitted(learner, seed=seed)(X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_linear_equals_scikit_learns_ridge():
    theirs = make_pipeline(StandardScaler(), Ridge(0.1 * len(X))).fit(X, Y).predict(X)
    np.testing.assert_allclose(fitted(Linear(kind="linear", ridge=0.1))(X), theirs, atol=1e-5)


@pytest.mark.parametrize("gamma", [0.01, 0.4])
def test_svr_by_matrix_products_equals_scikit_learns(gamma):
    theirs = SVR(gamma=gamma, C=1, epsilon=0.001).fit(X, Y).predict(X)
    np.testing.assert_allclose(fitted(Svr(kind="svr", gamma=gamma))(X), theirs, atol=1e-4)


def test_the_mlp_learns_what_a_line_cannot():
    bent = np.abs(X[:, 0] - 0.5) + 0.2
    assert np.abs(fitted(Mlp(kind="mlp", batch=32, epochs=20), bent)(X) - bent).mean() < 0.04
    assert np.abs(fitted(Linear(kind="linear"), bent)(X) - bent).mean() > 0.1


def test_cbfs_keeps_the_strongest_and_cbrr_drops_a_copy():
    x = np.column_stack([X, X[:, 0] + RANDOM.normal(0, 0.05, len(X))]).astype(np.float32)
    strongest = np.argsort(-np.abs(r_regression(x, Y)))[:4]
    assert Selection(kind="cbfs", k=4).choose(RowsInMemory(x, Y), 13) == tuple(sorted(strongest))
    assert 12 in strongest
    assert Selection(kind="cbrr", k=4).choose(RowsInMemory(x, Y), 13) == (0, 1, 2)
