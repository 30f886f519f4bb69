"""What the 8-bit encoder costs in PCC: quantisation.py VALIDATION_TABLE CHAINS MODEL...

VALIDATION_TABLE is a protein table of network-valid, from `rsa-spark ingest`.
"""

import sys
from dataclasses import replace

import numpy as np

from rsa_spark.accuracy import accuracy
from rsa_spark.datasets.proteins import read_proteins
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.features import Esm
from rsa_spark.model.saving import load_model
from rsa_spark.protein import ASA, Protein, stable_random
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_TABLE, open_table


def with_exact_embedding(protein: Protein, block: Esm) -> Protein:
    """Return the protein with a float32 encoder's embedding stored in place of the block's."""
    exact = Esm.model_validate({**block.model_dump(), "quantisation": "float32"})
    (embedding,) = exact.embeddings([protein.sequence], encoder_for([exact.spec]).fetched())
    return replace(protein, stored={block.key: embedding})


def main(table: str, chains: str, *names: str) -> None:
    """Print each model's PCC with the 8-bit and the float32 encoder, on this many chains."""
    parts = open_table(locate(table), PROTEIN_TABLE).parts
    measured = (p for part in parts for p in read_proteins(part.read()) if ASA in p.labels)
    proteins = sorted(measured, key=lambda protein: stable_random(protein.id))[: int(chains)]
    for model in map(load_model, names):
        (block,) = (block for block in model.recipe.blocks if isinstance(block, Esm))
        observed = np.concatenate([model.scale.rsa(p.asa, p.codes) for p in proteins])
        seen = np.isfinite(observed)
        encoder = encoder_for([block.spec]).fetched()
        exact = [with_exact_embedding(protein, block) for protein in proteins]
        for label, given in {"8-bit": proteins, "float32": exact}.items():
            predicted = np.concatenate(
                [model.predict([p], model.scale, encoder)["rsa"] for p in given]
            )
            pcc = accuracy(observed[seen], predicted[seen])["pcc"]
            print(f"{model.name}, {label}: PCC {pcc:.4f} on {seen.sum():,} residues")


if __name__ == "__main__":
    main(*sys.argv[1:])
