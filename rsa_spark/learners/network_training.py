"""Trains a network with PyTorch, in steps that can be saved and resumed."""

import io
import math
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rsa_spark.learners.learner import LabelledChain, Rows, pack, unpack
from rsa_spark.learners.network_layers import NetworkLayers
from rsa_spark.learners.network_on_gpu import TORCH
from rsa_spark.protein import Array
from rsa_spark.targets import Target

_MIN_UPDATES, _MAX_EXTRA_EPOCHS = 400, 50  # a small training set gets more epochs
_WARM_UP = 0.1  # the share of training over which the learning rate rises
_HUBER_SLOPE = 0.3  # the error, in RSA, at which the loss turns linear
_DROPOUT_POOL = 2**22


class NetworkTraining:
    """One network's training. A step is one pass over one shard of the proteins.

    A step's random numbers follow from the seed and the step's number, so training that stops and
    resumes ends with the same weights.
    """

    def __init__(
        self, network: NetworkLayers, rows: Rows, seed: int, checkpoint: bytes | None = None
    ) -> None:
        self.network, self.targets, self.seed = network, rows.targets, seed
        self.shards = rows.shards()
        wanted_epochs = math.ceil(_MIN_UPDATES * network.batch / rows.residues)
        self.steps = len(self.shards) * max(network.epochs, min(wanted_epochs, _MAX_EXTRA_EPOCHS))
        self.steps_done, self.recent_loss = 0, math.nan
        start = unpack(rows.start) if rows.start else self._standardisation()
        self.mean, self.spread = (torch.from_numpy(start[name]) for name in ("mean", "spread"))
        self.weights = self._initial_weights(start)
        self.optimiser = torch.optim.AdamW(
            self.weights.values(), weight_decay=network.weight_decay, fused=True
        )
        # Drawing a number for every feature would take a fifth of the time, so masks are cut from
        # one long run of them.
        kept = np.random.default_rng(seed).random(_DROPOUT_POOL) >= network.dropout
        self._dropout = torch.from_numpy(kept / np.float32(1 - network.dropout))
        if checkpoint is not None:
            self._restore(checkpoint)

    def run(self, seconds: float = math.inf) -> None:
        """Take steps until training is finished or about this much time has passed."""
        deadline, losses = time.monotonic() + seconds, []
        while self.steps_done < self.steps:
            losses += self._step()
            self.recent_loss = float(np.mean(losses))
            self.steps_done += 1
            if time.monotonic() > deadline:
                break

    def checkpoint(self) -> bytes:
        """Return the step count, weights and optimiser state, from which training can resume."""
        stream = io.BytesIO()
        torch.save([self.steps_done, self.weights, self.optimiser.state_dict()], stream)
        return stream.getvalue()

    def fit(self) -> bytes:
        """Return the weights as `Network.load_outputs` reads them."""
        weights = {name: tensor.detach().half().numpy() for name, tensor in self.weights.items()}
        return pack(mean=self.mean.numpy(), spread=self.spread.numpy(), **weights)

    def _restore(self, checkpoint: bytes) -> None:
        self.steps_done, weights, state = torch.load(io.BytesIO(checkpoint), weights_only=True)
        self.optimiser.load_state_dict(state)
        for name, tensor in weights.items():
            self.weights[name].data.copy_(tensor)

    def _standardisation(self) -> dict[str, Array]:
        """Return each feature's mean and standard deviation, over the first shard."""
        sample = _feature_matrix(list(self.shards[0].chains())).numpy()
        mean, spread = sample.mean(axis=0), sample.std(axis=0)
        # The sample may have a feature at nearly one value that varies more in other proteins.
        spread = np.where(spread > 1e-5, np.maximum(spread, 0.01 * np.abs(mean)), 1)
        return {"mean": mean, "spread": spread}

    def _initial_weights(self, start: Mapping[str, Array]) -> dict[str, Tensor]:
        """Return the weights in `start`, and random ones for each layer that it lacks."""
        random, weights = np.random.default_rng(self.seed), {}
        for name, shape in self.network.layer_shapes(len(self.mean), self.targets).items():
            weights[name] = random.uniform(-1, 1, shape) / math.sqrt(shape[0])
            weights[f"{name}_bias"] = np.zeros(shape[1])
        return {
            name: torch.tensor(start.get(name, values), dtype=torch.float32, requires_grad=True)
            for name, values in weights.items()
        }

    def _step(self) -> list[float]:
        """Update the weights once for each batch of the next shard, and return the losses."""
        epoch, place = divmod(self.steps_done, len(self.shards))
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.shards))
        random = np.random.default_rng([self.seed, epoch, place])
        chains = list(self.shards[order[place]].chains())
        batches = list(_batches(chains, self.network.batch, random))
        losses = []
        for index, batch in enumerate(batches):
            progress = (self.steps_done + (index + 0.5) / len(batches)) / self.steps
            rate = self.network.learning_rate * _one_cycle(progress)
            self.optimiser.param_groups[0]["lr"] = rate
            self.optimiser.zero_grad()
            loss = self._loss(batch, random)
            loss.backward()
            self.optimiser.step()
            losses.append(loss.item())
        return losses

    def _loss(self, batch: Sequence[LabelledChain], random: np.random.Generator) -> Tensor:
        lengths = [len(chain.blocks[0]) for chain in batch]
        features = _feature_matrix(batch).sub_(self.mean).div_(self.spread)
        for piece in features.view(-1).split(_DROPOUT_POOL // 2):
            start = random.integers(_DROPOUT_POOL // 2)
            piece.mul_(self._dropout[start : start + len(piece)])
        flags = np.repeat([chain.in_complex for chain in batch], lengths).astype(np.float32)
        in_complex = torch.from_numpy(flags[:, None])
        raw = self.network.forward(self.weights, features, in_complex, lengths, self.targets, TORCH)
        total = torch.zeros(())
        for target in self.targets:
            labels = np.concatenate([chain.labels[target.name] for chain in batch])
            total = total + target.loss_weight * masked_loss(target, raw, labels)
        return total / len(features)


def masked_loss(target: Target, raw: Mapping[str, Tensor], labels: Array) -> Tensor:
    """Return the target's loss, summed over the residues whose labels are not NaN."""
    labelled = torch.from_numpy(np.isfinite(labels[:, 0]))
    output, truth = raw[target.name][labelled], torch.from_numpy(labels)[labelled]
    match target.loss:
        case "huber":  # scaled to equal the squared error near zero
            relative = (output.sigmoid() - truth) / _HUBER_SLOPE
            return (2 * _HUBER_SLOPE**2 * ((1 + relative.square()).sqrt() - 1)).sum()
        case "error_size":
            error = (raw["rsa"].detach()[labelled].sigmoid() - truth).abs()
            return (output.sigmoid() - error).square().sum()
        case "cross_entropy":
            return -(output.log_softmax(dim=1) * truth).sum()
        case "binary_cross_entropy":
            return functional.binary_cross_entropy_with_logits(output, truth, reduction="sum")
        case "squared":
            return (output - truth).square().sum()


def _feature_matrix(chains: Sequence[LabelledChain]) -> Tensor:
    """Return the (residues, features) float32 matrix of proteins laid end to end."""
    widths = [block.shape[1] for block in chains[0].blocks]
    lengths = [len(chain.blocks[0]) for chain in chains]
    matrix = torch.empty(sum(lengths), sum(widths))
    for chain, rows in zip(chains, matrix.split(lengths), strict=True):
        for block, place in zip(chain.blocks, rows.split(widths, dim=1), strict=True):
            # PyTorch widens float16 several times as fast as NumPy does.
            place.copy_(torch.from_numpy(np.require(block, requirements="W")))
    return matrix.nan_to_num_()


def _batches(
    chains: list[LabelledChain], residues: int, random: np.random.Generator
) -> Iterator[list[LabelledChain]]:
    """Yield the proteins in random order, in near-equal batches of about this many residues."""
    shuffled = [chains[index] for index in random.permutation(len(chains))]
    ends = np.cumsum([len(chain.blocks[0]) for chain in shuffled])
    numbers = (ends - 1) * math.ceil(ends[-1] / residues) // ends[-1]
    for number in np.unique(numbers):
        yield [shuffled[index] for index in np.flatnonzero(numbers == number)]


def _one_cycle(progress: float) -> float:
    """Return the share of the peak learning rate to use, at this share of the training."""
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
