"""The network as a learner: it trains with PyTorch, and predicts with NumPy."""

from collections.abc import Sequence
from importlib.util import find_spec

from rsa_spark.errors import UserError
from rsa_spark.learners.learner import PredictOutputs, Rows, on_one_thread, unpack
from rsa_spark.learners.network_layers import NUMPY, NetworkLayers
from rsa_spark.protein import Array
from rsa_spark.targets import Target


class Network(NetworkLayers):
    """The layers, with the means to fit them and to load a fit."""

    def fit(self, rows: Rows, seed: int) -> bytes:
        require_torch()
        from rsa_spark.learners.network_training import NetworkTraining

        training = NetworkTraining(self, rows, seed)
        training.run()
        return training.fit()

    def load_outputs(self, fit: bytes, targets: Sequence[Target]) -> PredictOutputs:
        weights = unpack(fit)

        def predict(matrix: Array) -> dict[str, Array]:
            features = (matrix[:, :-1] - weights["mean"]) / weights["spread"]
            raw = self.forward(weights, features, matrix[:, -1:], [len(matrix)], targets, NUMPY)
            return {target.name: target.activate(raw[target.name]) for target in targets}

        return on_one_thread(predict)


def require_torch() -> None:
    """Raise UserError, with the command to run, unless PyTorch is installed."""
    if find_spec("torch") is None:
        raise UserError(
            "This recipe has a network, and training one needs PyTorch on the driver and on every "
            "executor. Install it with: pip install torch. It is rsa-spark's extra `network`."
        )
