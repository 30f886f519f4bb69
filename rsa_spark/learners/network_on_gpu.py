"""A network's layers in PyTorch: the operations that training uses too, and a GPU's predictions."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rsa_spark.learners.learner import unpack
from rsa_spark.learners.network_layers import NetworkLayers, Operations
from rsa_spark.protein import Array
from rsa_spark.targets import Target

TORCH = Operations(
    functional.silu,
    lambda tensors, axis: torch.cat(list(tensors), axis),
    lambda tensor, rows: tensor.index_select(0, torch.from_numpy(rows).to(tensor.device)),
)
# Takes each block's rows, in parts, and the proteins' lengths. Returns each fit's outputs.
PredictOnDevice = Callable[[Sequence[Sequence[Tensor | Array]], list[int]], list[dict[str, Array]]]


@cache
def load_on_device(
    network: NetworkLayers, fits: tuple[bytes, ...], targets: tuple[Target, ...], device: str
) -> PredictOnDevice:
    """Return the function that runs these fits of a network on a device, for a whole batch.

    Embeddings stay there. Only the few outputs of each residue come back.
    """
    members = [{n: torch.from_numpy(w).to(device) for n, w in unpack(fit).items()} for fit in fits]
    for weights in members:  # the first layer standardises, which saves passes over the embeddings
        weights["hidden"] = weights["hidden"] / weights["spread"][:, None]
        weights["hidden_bias"] = weights["hidden_bias"] - weights["mean"] @ weights["hidden"]

    def joined(parts: Sequence[Tensor | Array]) -> Tensor:
        if isinstance(parts[0], np.ndarray):  # one copy to the device, and not one for each part
            return torch.from_numpy(np.nan_to_num(np.concatenate(parts), copy=False)).to(device)
        return torch.cat([torch.as_tensor(part) for part in parts])

    def predict(
        blocks: Sequence[Sequence[Tensor | Array]], lengths: list[int]
    ) -> list[dict[str, Array]]:
        matrix = torch.cat([joined(parts) for parts in blocks], 1).float()
        alone = matrix.new_zeros(len(matrix), 1)
        raw = [network.forward(w, matrix, alone, lengths, targets, TORCH) for w in members]
        return [{t.name: t.activate(each[t.name].cpu().numpy()) for t in targets} for each in raw]

    return predict
