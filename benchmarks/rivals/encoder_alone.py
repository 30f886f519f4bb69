"""standard's own encoder, and nothing else: FASTA"""

import sys

from benchmarks.rivals import print_rate
from rsa_spark.encoder.runtime import load_encoder
from rsa_spark.model.saving import load_model

print_rate(sys.argv[1], load_encoder(load_model("standard").recipe.encoders[0]).embed)
