"""The same encoder under transformers: FASTA float32|bfloat16"""

import sys

import torch
from transformers import AutoTokenizer, EsmModel

from benchmarks.rivals import print_rate

REPOSITORY = "facebook/esm2_t30_150M_UR50D"
tokens = AutoTokenizer.from_pretrained(REPOSITORY)
model = EsmModel.from_pretrained(REPOSITORY, add_pooling_layer=False, dtype=sys.argv[2]).eval()
with torch.inference_mode():
    print_rate(sys.argv[1], lambda sequence: model(**tokens(sequence, return_tensors="pt")))
