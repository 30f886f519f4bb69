"""A shipped model with no Spark. One that needs a profile gets a random one: FASTA MODEL"""

import sys
import time

import numpy as np

from benchmarks.rivals import sequences
from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import PROFILE, Protein, Track

random, scorer = np.random.default_rng(0), Scorer.load([sys.argv[2]], DEFAULT_SCALE, 0.25)
warming, *proteins = (
    Protein(name, sequence, {PROFILE: Track(random.normal(-1, 2, (len(sequence), 21)), "pssm")})
    for name, sequence in {"": "MKV", **sequences(sys.argv[1])}.items()
)
scorer = scorer.with_weights(None)
scorer.score([warming])
started = time.perf_counter()
scorer.score(proteins)
print(sum(map(len, proteins)) / (time.perf_counter() - started))
