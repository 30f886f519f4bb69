"""Builds the assessment: a table of predictions and labels, with one row for each residue."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rsa_spark.datasets.rsa import as_letters, lettered_states
from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.encoder.encoder import Embedder
from rsa_spark.features import NO_ENCODER, NOTHING_KNOWN, Batch, Known
from rsa_spark.features.stage import StageOutputs
from rsa_spark.features.templates import evidence
from rsa_spark.model.model import Model
from rsa_spark.model.stage import join_proteins
from rsa_spark.protein import (
    PHI,
    PSI,
    SS8,
    SS8_STATES,
    TEMPLATES,
    TOPOLOGY,
    TOPOLOGY_STATES,
    UNKNOWN,
    Z_SCORE,
    Array,
    Protein,
    batches,
    joined_codes,
)
from rsa_spark.scales import Scale, published_scale
from rsa_spark.targets import TARGETS

STAGE, SHUFFLED, P_EXPOSED = "stage_", "shuffled_", "p_exposed_"  # column name prefixes
EXPOSURE_THRESHOLDS = (0.1, 0.25, 0.5)
_COPIED_LABELS = (SS8, PHI, PSI, Z_SCORE, TOPOLOGY)
_BATCH_RESIDUES = 16_000
# Importance costs a prediction for each group of features, and this many parts are sample enough.
PARTS_WITH_IMPORTANCE = 8


def assess(
    model: Model,
    proteins: Sequence[Protein],
    scale: Scale,
    encoder: Embedder = NO_ENCODER,
    with_importance: bool = True,
    known: Known = NOTHING_KNOWN,
) -> pd.DataFrame:
    """Return a row for each residue, with its predictions and its measured labels.

    RSA is on `scale`. `encoder` gives any embeddings that the model reads. `with_importance` adds
    predictions from shuffled features, for the first batch of proteins. `known` has any features
    that a feature table holds.
    """
    frames: list[pd.DataFrame] = []
    end = 0
    for batch in batches(proteins, _BATCH_RESIDUES):
        start, end = end, end + len(batch)
        features = model.batch(
            batch, encoder, {key: each[start:end] for key, each in known.items()}
        )
        columns = _described(model, batch) | _observed(batch, scale)
        outputs = model.outputs(features)
        predicted = _predicted(model, batch, outputs, scale)
        if model.reads_templates and any(TEMPLATES in protein.tracks for protein in proteins):
            predicted |= _beside_templates(model, batch, outputs, scale)
        if with_importance and not frames and np.isfinite(columns["observed"]).any():
            predicted |= _with_shuffled_features(model, batch, features, scale)
        is_known = np.concatenate([protein.codes for protein in batch]) != UNKNOWN
        predictions = pd.DataFrame(predicted).where(pd.Series(is_known), axis=0)  # as in `score`
        frames.append(pd.concat([pd.DataFrame(columns), predictions], axis=1))
    return pd.concat(frames, ignore_index=True)


def join_assessments(parts: Iterable[bytes]) -> pd.DataFrame:
    """Join assessments from their Parquet bytes, and sort the rows by protein and position."""
    joined = pd.concat(pd.read_parquet(io.BytesIO(part)) for part in parts)
    order = ["protein_id", "proteome", "position"]
    return joined.sort_values(order, kind="stable", ignore_index=True)


def _described(model: Model, proteins: list[Protein]) -> dict[str, Array]:
    lengths = [len(protein) for protein in proteins]
    return {
        "protein_id": np.repeat([protein.id for protein in proteins], lengths),
        "proteome": np.repeat([protein.proteome for protein in proteins], lengths),
        "position": np.concatenate([np.arange(1, length + 1) for length in lengths]),
        "residue": np.array(list("".join(protein.sequence for protein in proteins))),
        "in_complex": np.repeat([protein.in_complex for protein in proteins], lengths),
        "seen": np.repeat([model.has_seen(protein.sequence) for protein in proteins], lengths),
    }


def _observed(proteins: list[Protein], scale: Scale) -> dict[str, Array]:
    labels = join_proteins(
        [
            {
                "observed": TARGETS["rsa"].labels(protein, scale)[:, 0],
                "observed_disorder": TARGETS["disorder"].labels(protein, scale)[:, 0],
                **{f"observed_{name}": protein.label(name) for name in _COPIED_LABELS},
            }
            for protein in proteins
        ]
    )
    for name, letters in {"observed_ss8": SS8_STATES, "observed_topology": TOPOLOGY_STATES}.items():
        labels[name] = np.array(as_letters(labels[name], letters).to_pylist(), object)
    return labels


def _predicted(
    model: Model, proteins: list[Protein], outputs: StageOutputs, scale: Scale
) -> dict[str, Array]:
    codes = np.concatenate([protein.codes for protein in proteins])
    columns = model.table_columns(outputs, proteins, scale)
    columns |= {name: np.array(v.to_pylist()) for name, v in lettered_states(columns).items()}
    if model.exposure:
        for threshold in EXPOSURE_THRESHOLDS:
            name = f"{P_EXPOSED}{round(100 * threshold)}"
            columns[name] = model.p_exposed(columns, proteins, scale, threshold)
    for stage in model.recipe.stages:
        if "rsa" in stage.outputs:
            asa = outputs[stage.name]["rsa"][:, 0] * model.scale.maximum(codes)
            columns[STAGE + stage.name] = scale.rsa(asa, codes)
    return columns


def _beside_templates(
    model: Model, proteins: list[Protein], outputs: StageOutputs, scale: Scale
) -> dict[str, Array]:
    """Return what the templates alone say, and what the model does without its template stage."""
    rsa, identity = np.concatenate([evidence(p, "rsa", "identity") for p in proteins]).T
    codes, alone = joined_codes(proteins), replace(model, template_stage=None)
    columns = _predicted(alone, proteins, outputs, scale)
    return {
        "template_rsa": scale.rsa(rsa * published_scale(DEFAULT_SCALE).maximum(codes), codes),
        "template_identity": identity,
        **{f"alone_{name}": columns[name] for name in ("rsa", "ss3") if name in columns},
    }


def _with_shuffled_features(
    model: Model, proteins: list[Protein], features: Batch, scale: Scale
) -> dict[str, Array]:
    """Return the RSA that is predicted when each kind of block in turn is shuffled."""
    usable = [model.required_inputs.usable(protein) for protein in proteins]
    blocks, known, columns = model.recipe.blocks, features.known(model.recipe.blocks), {}
    for kind in dict.fromkeys(block.block for block in blocks):
        shuffled = {
            block.key: _shuffled(known[block.key], [block.can_read(p) for p in usable])
            for block in blocks
            if block.block == kind
        }
        outputs = model.outputs(Batch(usable, known={**known, **shuffled}))
        columns[SHUFFLED + kind] = model.table_columns(outputs, proteins, scale)["rsa"]
    return columns


def _shuffled(each: Sequence[Array], is_included: Sequence[bool]) -> list[Array]:
    """Return each protein's rows, with those of the included ones permuted among themselves."""
    lengths, pool = [len(rows) for rows in each], np.concatenate(each)
    included = np.flatnonzero(np.repeat(is_included, lengths))
    pool[included] = pool[included[np.random.default_rng(0).permutation(len(included))]]
    return np.split(pool, np.cumsum(lengths)[:-1])
