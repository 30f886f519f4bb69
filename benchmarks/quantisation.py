"""What the 8-bit encoder costs in PCC: quantisation.py VALIDATION_TABLE CHAINS MODEL...

VALIDATION_TABLE is a protein table of network-valid, from `rsa-spark ingest`.
"""

import sys

import numpy as np

from rsa_spark.accuracy import accuracy
from rsa_spark.datasets.proteins import read_proteins
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.encoder import Encoder
from rsa_spark.features import Batch, Esm
from rsa_spark.model.model import Model
from rsa_spark.model.saving import load_model
from rsa_spark.protein import ASA, Array, Protein, stable_random
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_TABLE, open_table


def predicted_rsa(model: Model, protein: Protein, block: Esm, encoder: Encoder) -> Array:
    """Return the model's RSA, with this block's embedding in place of that of its own."""
    known = {model.recipe.esm_blocks[0].key: block.embeddings([protein.sequence], encoder)}
    outputs = model.outputs(Batch([protein], known=known))
    return model.table_columns(outputs, [protein], model.scale)["rsa"]


def main(table: str, chains: str, *names: str) -> None:
    """Print each model's PCC with the 8-bit and the float32 encoder, on this many chains."""
    parts = open_table(locate(table), PROTEIN_TABLE).parts
    measured = (p for part in parts for p in read_proteins(part.read()) if ASA in p.labels)
    proteins = sorted(measured, key=lambda protein: stable_random(protein.id))[: int(chains)]
    for model in map(load_model, names):
        (block,) = (block for block in model.recipe.blocks if isinstance(block, Esm))
        observed = np.concatenate([model.scale.rsa(p.asa, p.codes) for p in proteins])
        seen = np.isfinite(observed)
        exact = Esm.model_validate({**block.model_dump(), "quantisation": "float32"})
        for label, used in {"8-bit": block, "float32": exact}.items():
            encoder = encoder_for([used.spec]).fetched()
            predicted = np.concatenate([predicted_rsa(model, p, used, encoder) for p in proteins])
            pcc = accuracy(observed[seen], predicted[seen])["pcc"]
            print(f"{model.name}, {label}: PCC {pcc:.4f} on {seen.sum():,} residues")


if __name__ == "__main__":
    main(*sys.argv[1:])
