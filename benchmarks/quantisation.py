"""What the 8-bit encoder costs in PCC: quantisation.py TRAINING_TABLE CHAINS MODEL...

It uses isolated training chains that were held out of every fit.
"""

import sys
from dataclasses import replace

import numpy as np

from rsa_spark.accuracy import accuracy
from rsa_spark.encoder.runtime import load_encoder
from rsa_spark.features import Esm
from rsa_spark.model.corpus import Entry
from rsa_spark.model.folds import hold_out
from rsa_spark.model.model import Model
from rsa_spark.model.saving import load_model
from rsa_spark.protein import Protein
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_TABLE, open_table
from rsa_spark.tables.proteins import read_proteins


def held_out(model: Model, table: str) -> list[Protein]:
    parts = open_table(locate(table), PROTEIN_TABLE).parts
    stored = (protein for part in parts for protein in read_proteins(part.read()))
    proteins = {p.key: p for p in stored if model.has_seen(p.sequence)}
    entries = [Entry.of(protein, 0) for protein in proteins.values()]
    _, held = hold_out(entries, model.recipe.held_out, model.recipe.seed)
    assert len(held) == model.summary["proteins_held_out"], "this is not the model's training set"
    return [proteins[entry.key] for entry in held if not entry.in_complex]


def with_exact_embedding(protein: Protein, block: Esm) -> Protein:
    exact = load_encoder(replace(block.spec, quantisation="float32"))
    return replace(protein, stored={block.key: exact.embed(protein.sequence)})


def main(table: str, chains: str, *names: str) -> None:
    for model in map(load_model, names):
        proteins = held_out(model, table)[: int(chains)]
        (block,) = (block for block in model.recipe.blocks if isinstance(block, Esm))
        observed = np.concatenate([model.scale.rsa(p.asa, p.codes) for p in proteins])
        seen = np.isfinite(observed)
        exact = [with_exact_embedding(protein, block) for protein in proteins]
        for label, given in {"8-bit": proteins, "float32": exact}.items():
            predicted = np.concatenate(model.predict(given, model.scale))[:, 0]
            pcc = accuracy(observed[seen], predicted[seen])["pcc"]
            print(f"{model.name}, {label}: PCC {pcc:.4f} on {seen.sum():,} residues")


if __name__ == "__main__":
    main(*sys.argv[1:])
