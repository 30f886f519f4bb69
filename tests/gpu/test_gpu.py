"""The GPU's encoder and network, beside the float32 graph and NumPy."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.encoder import Host
from rsa_spark.encoder.pieces import Pieces
from rsa_spark.encoder.spec import CHECKPOINTS, EncoderSpec
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.errors import UserError
from rsa_spark.features import Batch, Esm
from rsa_spark.model.saving import load_model
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import Protein
from rsa_spark.storage import locate
from tests import making
from tests.encoder.reference import SEQUENCE as LYSOZYME

SPEC = EncoderSpec("8M", CHECKPOINTS["8M"].sha256, layers=(3, 6), attention=(5, 6))
# Human ubiquitin (UniProt, CC BY 4.0).
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
PEPTIDES = ["M", "MKV", *(LYSOZYME[start : start + 15] for start in (0, 20, 40))]
SEQUENCES = [*PEPTIDES, LYSOZYME, LYSOZYME + UBIQUITIN * 2]
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in ("standard", "accurate")]


def on(device, specs=(SPEC,)):
    encoder = encoder_for(specs, device)
    encoder.check()
    return encoder.fetched()


def exact(spec, sequences, pieces):
    spec = replace(spec, quantisation="float32")
    return list(encoder_for([spec]).fetched().embed(spec, sequences, pieces))


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        errors = np.abs(ours.astype(float) - theirs)
        assert (ours.dtype, ours.shape) == (np.float16, theirs.shape)
        assert errors.mean() < 0.003
        of_attention_sums = errors[:, -2 * 40 :]
        assert of_attention_sums.mean() < 0.001
        assert of_attention_sums.max() < 0.1  # half precision moves a lone value by up to 0.05


@pytest.mark.parametrize("pieces", [Pieces(), Pieces(100, 30), Pieces(64, 0)], ids=str)
def test_packed_sequences_get_the_float32_graphs_values(device, pieces):
    assert_close(on(device).embed(SPEC, SEQUENCES, pieces), exact(SPEC, SEQUENCES, pieces))


def test_a_batch_that_does_not_fit_is_split(device, monkeypatch):
    import torch

    from rsa_spark.encoder.transformer import Transformer

    whole = Transformer._embedding

    def with_little_memory(self, spec, tokens, lengths):
        if len(tokens) > 100:
            raise torch.cuda.OutOfMemoryError
        return whole(self, spec, tokens, lengths)

    monkeypatch.setattr(Transformer, "_embedding", with_little_memory)
    pieces = Pieces(90, 20)
    assert_close(on(device).embed(SPEC, SEQUENCES, pieces), exact(SPEC, SEQUENCES, pieces))
    with pytest.raises(UserError, match="too little free memory"):
        list(on(device).embed(SPEC, SEQUENCES))


class SharedHost(Host):
    is_shared = True


def test_a_task_keeps_to_its_share_of_a_gpu(device):
    import torch

    if device != "cuda":
        pytest.skip("needs a GPU")
    next(replace(on(device), host=SharedHost()).embed(SPEC, [LYSOZYME]))
    memory = torch.cuda.get_device_properties().total_memory
    with pytest.raises(torch.cuda.OutOfMemoryError):
        torch.empty(memory // 2, dtype=torch.uint8, device=device)
    torch.cuda.set_per_process_memory_fraction(1.0)


def test_the_store_never_mixes_devices(device, tmp_path):
    for encoder in (on(device), on("cpu")):
        stored = EmbeddingStore(locate(tmp_path), encoder).embed(SPEC, [LYSOZYME])
        np.testing.assert_array_equal(next(stored), next(encoder.embed(SPEC, [LYSOZYME])))


@pytest.fixture(scope="module")
def smallest(tmp_path_factory):
    """The shipped recipe on ESM-2 8M, for a machine that cannot have the larger weights."""
    made = [making.with_every_label(p) for p in making.proteins(30)]
    return cache(
        lambda: making.trained(tmp_path_factory.mktemp("8M"), making.shrunk("light"), made)
    )


@pytest.mark.parametrize("name", ["8M", "light", *SLOW])
def test_a_model_gives_the_float32_encoders_values_in_any_batch(device, name, smallest):
    model = smallest() if name == "8M" else load_model(name)
    try:
        scorer = Scorer((model,), model.scale, 0.25, on(device, model.recipe.encoders))
    except UserError as error:
        if name == "8M" or not re.search("could not be downloaded|holds neither", str(error)):
            raise
        pytest.skip("needs this model's weights")
    (block,) = model.recipe.esm_blocks
    in_float32 = Esm.model_validate({**block.model_dump(), "quantisation": "float32"})
    embeddings = in_float32.embeddings(SEQUENCES, on("cpu", [in_float32.spec]))
    proteins = [Protein(str(number), sequence) for number, sequence in enumerate(SEQUENCES)]
    outputs = model.outputs(Batch(proteins, known={block.key: embeddings}))
    expected, together = model.table_columns(outputs, proteins, model.scale), scorer.score(proteins)
    for column in ("rsa", "rsa_low", "rsa_high", "disorder", "p_helix"):
        found = np.concatenate([scored.values[column] for scored in together])
        assert np.abs(found - expected[column]).mean() < 0.003, column
    (alone,) = scorer.score(proteins[-1:])
    np.testing.assert_allclose(alone.values["rsa"], together[-1].values["rsa"], atol=0.005)
