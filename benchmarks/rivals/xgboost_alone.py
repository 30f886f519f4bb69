"""XGBoost's own predictor on ready-made matrices, for all of fast's trees: FASTA"""

import sys
import time

import xgboost

from benchmarks.rivals import sequences
from rsa_spark.features import Batch
from rsa_spark.model.saving import load_model
from rsa_spark.model.stage import design_matrix
from rsa_spark.protein import Protein

model, seconds = load_model("fast"), 0.0
proteins = [Protein(*named) for named in sequences(sys.argv[1]).items()]
batch, outputs = Batch(proteins), model.outputs(Batch(proteins))
for fitted in model.stages:
    matrix = design_matrix(batch.columns(fitted.stage.features, outputs))
    booster = xgboost.Booster(model_file=bytearray(fitted.fits[0].data))
    started = time.perf_counter()
    booster.inplace_predict(matrix)
    seconds += time.perf_counter() - started
print(len(matrix) / seconds)
