"""python -m benchmarks.gpu [RESIDUES [DEVICE]]: scoring on one GPU, beside transformers.

It needs no Java, no data and no download. The weights are seeded random numbers of the true shapes,
and the sequences are random too, with the human proteome's mix of lengths. Processes stand in for
Spark's tasks: they share the GPU, and each scores a part and writes its Parquet file.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import EsmConfig, EsmModel

from rsa_spark.datasets.rsa_index import write_described_part
from rsa_spark.defaults import DEFAULT_SCALE, DEFAULT_THRESHOLD
from rsa_spark.encoder.on_gpu import TASKS_PER_GPU
from rsa_spark.encoder.pieces import Pieces
from rsa_spark.encoder.spec import HEADS, Checkpoint, tokens_of
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import AMINO_ACIDS, BACKGROUND, Protein, batches
from rsa_spark.storage import locate

RUNS = 3
HUMAN_RESIDUES, TITIN_RESIDUES = 11_444_946, 34_350
# The human proteome's lengths are close to log-normal.
_MEDIAN_LENGTH, _LOG_SPREAD = 410, 0.78
_RIVAL_BATCH_TOKENS = (16_384, 65_536)  # it is given the quicker
_PADDING = 1  # ESM-2's token


def random_protein(number: int, length: int) -> Protein:
    """Return a sequence with the usual composition."""
    letters = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
    drawn = np.random.default_rng(number).choice(letters, length, p=BACKGROUND / BACKGROUND.sum())
    return Protein(f"p{number}", drawn.tobytes().decode())


def human_like(residues: int) -> list[Protein]:
    """Return random proteins with about this many residues in all."""
    drawn = np.random.default_rng(0).lognormal(np.log(_MEDIAN_LENGTH), _LOG_SPREAD, residues // 100)
    lengths = drawn.astype(int) + 1
    count = np.searchsorted(np.cumsum(lengths), residues) + 1
    return [random_protein(number, length) for number, length in enumerate(lengths[:count])]


def random_esm(checkpoint: Checkpoint, device: str) -> EsmModel:
    """Return transformers' ESM-2 of this size, in half precision and with fused attention."""
    config = EsmConfig(
        vocab_size=33,
        pad_token_id=_PADDING,
        mask_token_id=32,
        token_dropout=True,
        position_embedding_type="rotary",
        hidden_size=checkpoint.width,
        intermediate_size=4 * checkpoint.width,
        num_hidden_layers=checkpoint.depth,
        num_attention_heads=HEADS,
        attn_implementation="sdpa",
    )
    torch.manual_seed(0)
    with torch.device(device):
        return EsmModel(config, add_pooling_layer=False).half().eval()


def with_random_weights(scorer: Scorer, folder: Path) -> Scorer:
    """Return the scorer with its encoder's file replaced by one of the same shapes."""
    (spec,) = scorer.encoder.specs
    weights = random_esm(spec.checkpoint, scorer.encoder.device).state_dict()
    head = spec.checkpoint.width // HEADS
    frequencies = 10_000 ** -(torch.arange(0, head, 2) / head)
    weights["encoder.layer.0.attention.self.rotary_embeddings.inv_freq"] = frequencies
    save_file(weights, file := folder / f"{spec.size}.safetensors")
    return replace(scorer, encoder=replace(scorer.encoder, files={spec: (file,)}))


def score_part(scorer: Scorer, proteins: list[Protein], folder: Path) -> int:
    """Do one task of `score`. Return the most bytes of the GPU that this process has needed."""
    name = f"{proteins[0].id}.parquet"
    scored = scorer.score(proteins)
    write_described_part(scored, scorer.threshold, scorer.scale.name, locate(folder / name), name)
    return torch.cuda.max_memory_allocated() if torch.cuda.is_available() else 0


def our_results(model: str, proteins: list[Protein], device: str) -> tuple[float, float]:
    """Return the median residues a second, and the gigabytes that one task needs for titin."""
    scorer = Scorer.load([model], DEFAULT_SCALE, DEFAULT_THRESHOLD, device)
    tasks, residues = min(scorer.encoder.check(), TASKS_PER_GPU), sum(map(len, proteins))
    parts = [proteins[start::tasks] for start in range(min(tasks, len(proteins)))]
    pool = ProcessPoolExecutor(tasks, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as name, pool:
        folder = Path(name)
        scorer = with_random_weights(scorer, folder)
        torch.cuda.empty_cache()

        def seconds() -> float:
            started = time.perf_counter()
            list(pool.map(score_part, repeat(scorer), parts, repeat(folder)))
            return time.perf_counter() - started

        seconds()  # loads the model in every process
        rate = residues / statistics.median(seconds() for _ in range(RUNS))
        titin = [random_protein(0, min(TITIN_RESIDUES, residues))]
        return rate, pool.submit(score_part, scorer, titin, folder).result() / 1e9


@torch.inference_mode()
def transformers_rate(checkpoint: Checkpoint, proteins: list[Protein], device: str) -> float:
    """Return the residues a second of the encoder alone, on batches that are sorted by length.

    Long proteins are cut with no overlap, and the batches are on the GPU before the clock starts.
    """
    model, cut = random_esm(checkpoint, device), Pieces(overlap=0)
    pieces = (p.sequence[start:end] for p in proteins for start, end in cut.spans(len(p)))
    tokens = sorted((torch.from_numpy(tokens_of(piece)) for piece in pieces), key=len)

    def seconds(limit: int) -> float:
        padded = [
            torch.nn.utils.rnn.pad_sequence(batch, True, _PADDING).to(device)
            for batch in batches(tokens, limit)
        ]
        started = time.perf_counter()
        for batch in padded:
            states = model(batch, attention_mask=batch != _PADDING).last_hidden_state
        states.sum().item()  # waits for the GPU
        return time.perf_counter() - started

    best = min(_RIVAL_BATCH_TOKENS, key=lambda limit: min(seconds(limit), seconds(limit)))
    return sum(map(len, proteins)) / statistics.median(seconds(best) for _ in range(RUNS))


def main(residues: str = "1500000", device: str = "cuda") -> None:
    """Print each rate, and the ratios that have targets."""
    proteins = human_like(int(residues))
    encoder = Scorer.load(["accurate"], DEFAULT_SCALE, DEFAULT_THRESHOLD, device).encoder
    encoder.check()
    print(
        torch.cuda.get_device_name() if device == "cuda" else device, "PyTorch", torch.__version__
    )
    rates = {
        "transformers": transformers_rate(encoder.specs[0].checkpoint, proteins, encoder.device)
    }
    print(f"transformers, ESM-2 650M alone: {rates['transformers']:,.0f} residues a second")
    for model in ("accurate", "standard", "light"):
        rates[model], gigabytes = our_results(model, proteins, device)
        print(
            f"{model}: {rates[model]:,.0f} residues a second, a human proteome in "
            f"{HUMAN_RESIDUES / rates[model]:,.0f} s, {gigabytes:.1f} GB a task with titin",
            flush=True,
        )
    print(f"accurate / transformers: {rates['accurate'] / rates['transformers']:.2f} (target 2)")
    print(f"standard / accurate: {rates['standard'] / rates['accurate']:.2f} (target 2.5)")


if __name__ == "__main__":
    main(*sys.argv[1:])
