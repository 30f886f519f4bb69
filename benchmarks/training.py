"""`train` on two workers, beside XGBoost alone with two threads on the same matrix."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import tomli_w
import xgboost

from benchmarks.timing import PROGRAM, Figures, medians, run
from rsa_spark.accuracy import accuracy
from rsa_spark.features import block_columns
from rsa_spark.model.corpus import Entry
from rsa_spark.model.folds import hold_out
from rsa_spark.model.recipe import Recipe, load_recipe
from rsa_spark.model.saving import load_model
from rsa_spark.model.stage import design_matrix
from rsa_spark.protein import Array, Protein
from rsa_spark.scales import load_scale
from rsa_spark.tables.proteins import read_proteins


def train() -> Figures:
    """One fit of fast's first stage, with next to nothing for the estimate of the error."""
    first = load_recipe("fast").stages[0].model_dump(mode="json", exclude_unset=True)
    token = {"kind": "learned", "features": [], "learner": {"kind": "trees", "trees": 1}}
    settings = {"folds": 1, "stages": [first], "uncertainty": token}
    files = ("sequences.fasta.gz", "labels.tsv.gz", "chains.tsv")
    inputs = [Path(os.environ["DATA"], "train", name) for name in files]
    with tempfile.TemporaryDirectory() as folder:
        table, recipe = Path(folder, "table"), Path(folder, "recipe.toml")
        recipe.write_text(tomli_w.dumps(settings))
        run([[PROGRAM, "ingest", *inputs, "-o", table]])
        proteins = [p for part in table.glob("*.parquet") for p in read_proteins(part.read_bytes())]

        def one_round() -> Figures:
            with tempfile.TemporaryDirectory() as out:
                command = [PROGRAM, "train", table, "-o", out, "--recipe", recipe, "--workers", 2]
                seconds, model = run([command]).seconds[0], load_model(out)
            alone, pcc = _alone(model.recipe, proteins)
            return {
                "seconds": seconds,
                "xgboost_seconds": alone,
                "times_as_long": seconds / alone,
                "pcc": model.summary["held_out"]["first"]["pcc"],
                "xgboost_pcc": pcc,
            }

        return medians(one_round)


def _alone(recipe: Recipe, proteins: list[Protein]) -> tuple[float, float]:
    entries = [Entry.of(protein, index) for index, protein in enumerate(proteins)]
    fitted, held = hold_out(entries, recipe.held_out, recipe.seed)
    features, labels = _rows(recipe, [proteins[entry.shard] for entry in fitted])
    trees, started = recipe.stages[0].learner, time.perf_counter()
    matrix = xgboost.QuantileDMatrix(features, labels, max_bin=trees.bins, nthread=2)
    booster = xgboost.train({**trees.parameters(labels, 0), "nthread": 2}, matrix, trees.trees)
    seconds = time.perf_counter() - started
    features, labels = _rows(recipe, [proteins[e.shard] for e in held if not e.in_complex])
    return seconds, accuracy(labels, booster.inplace_predict(features).clip(0, 1))["pcc"]


def _rows(recipe: Recipe, proteins: list[Protein]) -> tuple[Array, Array]:
    matrix = design_matrix([block_columns(recipe.stages[0].features, p, {}) for p in proteins])
    matrix[:, -1] = np.repeat([p.in_complex for p in proteins], [len(p) for p in proteins])
    labels = np.concatenate([load_scale(recipe.scale).rsa(p.asa, p.codes) for p in proteins])
    return matrix[np.isfinite(labels)], labels[np.isfinite(labels)]
