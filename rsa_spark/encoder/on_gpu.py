"""The encoder on a GPU: ESM-2 in PyTorch, at half precision, on pieces packed end to end.

PyTorch is imported only where a device is used, so a cluster's driver needs neither.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from rsa_spark.encoder.encoder import Encoder, Tensor
from rsa_spark.encoder.spec import Checkpoint, EncoderSpec
from rsa_spark.encoder.weights import cached_files
from rsa_spark.errors import UserError
from rsa_spark.protein import Array
from rsa_spark.storage import locate

# Tasks share a GPU, so that it works for one while the others run trees and write.
TASKS_PER_GPU = 4
_TASK_BYTES = 3 * 2**30  # of a GPU's memory, for a task's batch and context, besides the weights
_CONTEXT_BYTES = 2**29  # the part of those that CUDA takes for itself
_RATE = 1e14  # operations a second. A guess, between old cards and new, that only sizes parts


@dataclass(frozen=True)
class GpuEncoder(Encoder):
    """Its values vary a little with the rest of the batch, as a GPU orders its sums by shape."""

    # With "cpu", the same code runs on the processor. That is slow, and is how it is tested.
    device_type: str = "cuda"

    batch_residues, batches_at_once = 32_768, 2

    @property
    def arithmetic(self) -> dict[str, str]:
        return {"pytorch": self.key}

    @property
    def key(self) -> str:
        return f"{self.device_type}-float16"

    @property
    def device(self) -> str:
        """PyTorch's name for the device that this process uses."""
        return f"cuda:{self.host.gpu()}" if self.device_type == "cuda" else self.device_type

    def seconds(self, checkpoint: Checkpoint, length: int) -> float:
        return TASKS_PER_GPU * sum(checkpoint.operations(length)) / _RATE

    def check(self) -> int:
        """Return how many tasks this machine's GPUs can serve, or raise a UserError if none."""
        if find_spec("torch") is None:
            raise UserError(
                "--device cuda needs PyTorch. Install it with: pip install torch. "
                "It is rsa-spark's extra `gpu`."
            )
        if self.device_type != "cuda":
            return TASKS_PER_GPU
        memories = _gpu_memories()
        return len(memories) * self._tasks_that_fit(min(memories))

    def _tasks_that_fit(self, memory: int) -> int:
        weights = sum(2 * spec.checkpoint.parameters for spec in self.specs)
        return min(max(memory // (weights + _TASK_BYTES), 1), TASKS_PER_GPU)

    def _keep_to_share(self) -> None:
        """Limit this task's memory. PyTorch keeps what it frees, which would starve the rest."""
        import torch

        memory = torch.cuda.get_device_properties(self.device).total_memory
        share = 1 / self._tasks_that_fit(memory) - _CONTEXT_BYTES / memory
        torch.cuda.set_per_process_memory_fraction(share, self.device)

    def _fetch(self, spec: EncoderSpec, weights: str | None) -> tuple[Path, ...]:
        name = f"esm2-{spec.size}-{spec.sha256[:12]}-float16.safetensors"
        return cached_files(spec, weights, (name,), write_half_weights)

    def _encode(self, spec: EncoderSpec, pieces: Sequence[Array]) -> Iterator[Tensor]:
        from rsa_spark.encoder.transformer import load_transformer

        if self.host.is_shared and self.device_type == "cuda":
            self._keep_to_share()
        transformer = load_transformer(self.host.path(self.files[spec][0]), self.device)
        yield from transformer.encode(spec, pieces, self.batch_residues)

    def _empty(self, rows: int, columns: int) -> Tensor:
        import torch

        return torch.empty(rows, columns, dtype=torch.float16, device=self.device)

    def _to_device(self, array: Array) -> Tensor:
        import torch

        return torch.from_numpy(array).to(self.device)

    def _to_numpy(self, tensor: Tensor) -> Array:
        return np.asarray(tensor.cpu().numpy())


def write_half_weights(safetensors: Path, file: Path) -> None:
    """Write the encoder's part of a published checkpoint in float16, which halves what is sent."""
    with safe_open(safetensors, "numpy") as published:
        names = [name for name in published.keys() if name.startswith("esm.")]  # noqa: SIM118
        # The rotary frequencies are multiplied by positions of up to 1,023, so they stay exact.
        halved = {
            name.removeprefix("esm."): published.get_tensor(name).astype(
                np.float32 if name.endswith("inv_freq") else np.float16
            )
            for name in names
        }
    locate(file).write(save(halved))


def _gpu_memories() -> list[int]:
    """Return the bytes of each GPU that this process may see. There is at least one."""
    import torch

    if not torch.backends.cuda.is_built():
        raise UserError(
            f"--device cuda needs a build of PyTorch with CUDA, and {torch.__version__} has none. "
            "Install one, as https://pytorch.org/get-started shows, or leave --device out."
        )
    try:
        torch.cuda.init()
    except RuntimeError as error:
        step = (
            f"Update NVIDIA's driver for CUDA {torch.version.cuda}, or install a build of PyTorch "
            "for an older CUDA."
            if "too old" in str(error)
            else "Check nvidia-smi and CUDA_VISIBLE_DEVICES. On Slurm, ask for one with --gpus."
        )
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise UserError(f"--device cuda found no GPU that it can use: {cause}. {step}") from None
    gpus = range(torch.cuda.device_count())
    return [torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus]
