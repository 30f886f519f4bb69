"""A model's predictions beside the labels, one row for each residue."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rsa_spark.features import Block, with_columns
from rsa_spark.model.model import Model
from rsa_spark.protein import Array, Protein
from rsa_spark.scales import Scale
from rsa_spark.tables.residues import batches
from rsa_spark.tables.rsa import VALUES

STAGE, SHUFFLED = "stage_", "shuffled_"  # the starts of columns' names
_BATCH_RESIDUES = 16_000


def assess(model: Model, proteins: Sequence[Protein], scale: Scale) -> pd.DataFrame:
    """Importance is measured on the first batch alone, as it costs a prediction for each group."""
    frames: list[pd.DataFrame] = []
    for batch in batches(proteins, _BATCH_RESIDUES):
        prepared = [with_columns(model.needs.usable(p), model.recipe.blocks) for p in batch]
        frames.append(_rows(model, prepared, scale, with_importance=not frames))
    return pd.concat(frames, ignore_index=True)


def _rows(
    model: Model, proteins: list[Protein], scale: Scale, with_importance: bool
) -> pd.DataFrame:
    lengths, outputs = [len(protein) for protein in proteins], model.outputs(proteins)
    codes = np.concatenate([protein.codes for protein in proteins])
    maximum = model.scale.maximum(codes)
    columns = {
        "protein_id": np.repeat([protein.id for protein in proteins], lengths),
        "proteome": np.repeat([protein.proteome for protein in proteins], lengths),
        "position": np.concatenate([np.arange(1, length + 1) for length in lengths]),
        "residue": list("".join(protein.sequence for protein in proteins)),
        "in_complex": np.repeat([protein.in_complex for protein in proteins], lengths),
        "seen": np.repeat([model.has_seen(protein.sequence) for protein in proteins], lengths),
        "observed": scale.rsa(np.concatenate([protein.asa for protein in proteins]), codes),
        **dict(zip(VALUES, np.concatenate(model.values(proteins, outputs, scale)).T, strict=True)),
    }
    for stage in model.recipe.stages:
        predicted = np.concatenate([own[stage.name] for own in outputs])
        columns[STAGE + stage.name] = scale.rsa(predicted * maximum, codes)
    groups = dict.fromkeys(block.block for block in model.recipe.blocks) if with_importance else {}
    for group in groups:
        shuffled = _shuffled(proteins, [b for b in model.recipe.blocks if b.block == group])
        columns[SHUFFLED + group] = np.concatenate(model.predict(shuffled, scale))[:, 0]
    return pd.DataFrame(columns)


def _shuffled(proteins: list[Protein], blocks: list[Block]) -> list[Protein]:
    """The proteins with these blocks' rows dealt at random among all their residues."""
    track = blocks[0].track
    having = [protein for protein in proteins if track is None or track in protein.tracks]
    if not having:
        return proteins
    ends = np.cumsum([len(protein) for protein in having])
    shares = np.split(np.random.default_rng(0).permutation(ends[-1]), ends[:-1])
    pools = {block.key: np.concatenate([p.stored[block.key] for p in having]) for block in blocks}
    dealt: dict[object, dict[str, Array]] = {
        protein.key: {key: pool[rows] for key, pool in pools.items()}
        for protein, rows in zip(having, shares, strict=True)
    }
    return [replace(p, stored={**p.stored, **dealt.get(p.key, {})}) for p in proteins]
