"""ESM-2 650M under transformers in float32, which NetSurfP 3 and PaleAle 6 cost at least: FASTA"""

import sys

import torch
from transformers import AutoTokenizer, EsmModel

from benchmarks.rivals import print_rate

REPOSITORY, PIECE = "facebook/esm2_t33_650M_UR50D", 1022
tokens = AutoTokenizer.from_pretrained(REPOSITORY)
model = EsmModel.from_pretrained(REPOSITORY, add_pooling_layer=False, dtype="float32").eval()


def embed(sequence: str) -> None:
    """Encode a long sequence in pieces that do not overlap, which is the cheapest way."""
    for start in range(0, len(sequence), PIECE):
        model(**tokens(sequence[start : start + PIECE], return_tensors="pt"))


with torch.inference_mode():
    print_rate(sys.argv[1], embed)
