"""The jobs that fit trees, beside XGBoost alone on the same ready-made matrices."""

import tempfile
import time
from pathlib import Path

import tomli_w
import xgboost

from benchmarks.samples import FOLDER, training_sample
from benchmarks.timing import CORES, PROGRAM, Measurements, job, medians, run
from rsa_spark.accuracy import accuracy
from rsa_spark.datasets.proteins import read_proteins
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.evaluation.cross_validation import outer_folds
from rsa_spark.features import NO_ENCODER
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.learners.learner import gather
from rsa_spark.model.recipe import Recipe, load_recipe
from rsa_spark.model.saving import load_model
from rsa_spark.storage import locate
from rsa_spark.training.folds import hold_out
from rsa_spark.training.rows import StageRows
from rsa_spark.training.training_set import Shard, TrainingProtein, TrainingSet

GRID = "first.learning_rate=0.05,0.1"
_RESIDUES, _FOLDS = 1_000_000, 2


def small_recipe(trees: int = 30) -> Path:
    """Write a recipe of fast's largest stage, with a one-tree error stage of negligible cost."""
    (stage,) = (stage for stage in load_recipe("fast").stages if stage.name == "first")
    first = stage.model_dump(mode="json", exclude_unset=True)
    first["learner"]["trees"] = trees
    token = {"kind": "learned", "features": [], "learner": {"kind": "trees", "trees": 1}}
    file = FOLDER / f"recipe-{trees}.toml"
    file.write_text(tomli_w.dumps({"folds": 1, "stages": [first], "uncertainty": token}))
    return file


def train() -> Measurements:
    """Time one fit by distributed XGBoost on two workers, beside XGBoost on two threads."""
    table, recipe = training_sample(_RESIDUES), small_recipe(340)

    def one_round() -> Measurements:
        with tempfile.TemporaryDirectory() as out:
            command = [PROGRAM, "train", table, "-o", out, "--recipe", recipe, "--workers", 2]
            seconds, model = run([command]).seconds[0], load_model(out)
        alone, pcc = _alone(model.recipe, _training_set(table))
        return {
            "seconds": seconds,
            "times_as_long": seconds / alone,
            "pcc": model.summary["held_out"]["first"]["pcc"],
            "xgboost_pcc": pcc,
        }

    return medians(one_round)


def cross_validation() -> Measurements:
    """Time `tune` of one grid point and `evaluate --recipe`, beside XGBoost on the same folds."""
    table, recipe = training_sample(_RESIDUES), small_recipe(340)
    options = [table, "--recipe", recipe, "--folds", _FOLDS]
    folds = outer_folds(_training_set(table), _FOLDS)

    def one_round() -> Measurements:
        alone = sum(_alone(load_recipe(str(recipe)), f.training, f.test)[0] for f in folds)
        tuned = job(["tune", *options, "--grid", "first.trees=340"]).seconds[0]
        evaluated = job(["evaluate", *options]).seconds[0]
        return {"xgboost_seconds": alone, "tune": tuned / alone, "evaluate": evaluated / alone}

    return medians(one_round)


def _training_set(table: Path) -> TrainingSet:
    shards = [Shard(locate(part)) for part in sorted(table.glob("*.parquet"))]
    parts = [list(read_proteins(shard.proteins.read())) for shard in shards]
    indexed = [TrainingProtein.of(p, index) for index, part in enumerate(parts) for p in part]
    return TrainingSet(shards, indexed, {}, EmbeddingStore(locate(table), NO_ENCODER))


def _alone(
    recipe: Recipe, training: TrainingSet, test: TrainingSet | None = None
) -> tuple[float, float]:
    """Return XGBoost's seconds to fit and predict, and its PCC: on `test`, or else the held out."""
    fitted, held = hold_out(training.proteins, recipe.held_out, recipe.seed)
    tested = test.proteins if test else [protein for protein in held if not protein.in_complex]
    earlier = {protein.key: {} for protein in (*fitted, *tested)}
    rows = StageRows(recipe, recipe.stages[0], load_scale(recipe.scale), training, earlier)
    (features, labels), (unseen, truth) = gather(rows.only(fitted)), gather(rows.only(tested))
    trees, threads, started = rows.stage.learner, len(CORES), time.perf_counter()
    matrix = xgboost.QuantileDMatrix(features, labels, max_bin=trees.bins, nthread=threads)
    parameters = {**trees.parameters(labels, 0), "nthread": threads}
    predicted = xgboost.train(parameters, matrix, trees.trees).inplace_predict(unseen)
    return time.perf_counter() - started, accuracy(truth, predicted.clip(0, 1))["pcc"]
