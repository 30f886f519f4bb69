"""The encoder that each value of --device stands for."""

from collections.abc import Iterable

from rsa_spark.defaults import DEFAULT_DEVICE
from rsa_spark.encoder.encoder import Encoder
from rsa_spark.encoder.on_cpu import CpuEncoder
from rsa_spark.encoder.on_gpu import GpuEncoder
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.errors import UserError, unknown_name

# The last runs the GPU's code on the processor. It is for tests, and is not offered to users.
_TORCH_DEVICE_TYPES = {"cuda": "cuda", "torch-cpu": "cpu"}


def encoder_for(specs: Iterable[EncoderSpec], device: str = DEFAULT_DEVICE) -> Encoder:
    """Return the encoder of these models on a device. Nothing is checked or fetched yet."""
    distinct = tuple(dict.fromkeys(specs))
    if device == "cpu":
        return CpuEncoder(distinct)
    if device not in _TORCH_DEVICE_TYPES:
        raise unknown_name("device", device, ("cpu", "cuda"))
    if not distinct:
        raise UserError("Only a language model runs on a GPU, and this has none. Drop --device.")
    return GpuEncoder(distinct, device_type=_TORCH_DEVICE_TYPES[device])
