"""Spark's assignment of GPUs, with made-up devices."""

import numpy as np
import pytest

from tests import making
from tests.conftest import ROOT
from tests.tables import predicted, stored_table

pytestmark = pytest.mark.cluster
MADE = making.proteins(4)
SETTINGS = [
    "=".join(line.split())
    for line in (ROOT / "conf" / "gpu.properties").read_text().splitlines()
    if line.startswith("spark.")
]
WHICH_GPUS = """
import time
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.model.saving import load_model
from rsa_spark.spark.encoders import send_encoder
from rsa_spark.spark.session import spark_session
from rsa_spark.spark.slots import task_slots

with spark_session("gpus") as spark:
    encoder = send_encoder(spark, encoder_for(load_model("light").recipe.encoders, "cuda"))
    print("slots:", task_slots(spark, wanted=8))
    tasks = spark.sparkContext.parallelize(range(8), 8)
    print("devices:", *sorted(tasks.map(lambda _: time.sleep(1) or encoder.device).collect()))
"""


@pytest.fixture(scope="module")
def with_gpus(cluster, tmp_path_factory):
    script = tmp_path_factory.mktemp("gpus") / "discover.sh"
    script.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["3", "5"]}'\n""")
    script.chmod(0o755)
    prefix = "-Dspark.worker.resource.gpu"
    cluster.start_worker("gpus", 8, f"{prefix}.amount=2 {prefix}.discoveryScript={script}")
    return cluster


def test_four_tasks_share_each_gpu_that_spark_names(with_gpus, tmp_path):
    (tmp_path / "which.py").write_text(WHICH_GPUS)
    said = with_gpus.run(tmp_path / "which.py", conf=SETTINGS)
    assert f"slots: 8\ndevices:{' cuda:3' * 4}{' cuda:5' * 4}" in said


@pytest.mark.slow
def test_executors_score_with_the_weights_that_they_are_sent(with_gpus, torch, store):
    (store / "made.fasta").write(making.fasta(MADE).encode())
    job = ("score", store / "made.fasta", "-o", store / "rsa", "--model", "light")
    assert "conf/gpu.properties" in with_gpus.run(*job, "--device", "torch-cpu", code=2)
    # Bare workers have no PyTorch. That they are asked shows that submit.sh added the settings.
    assert "pip install torch" in with_gpus.run(*job, "--device", "cuda", bare=True, code=2)
    with_gpus.run(*job, "--device", "torch-cpu", "--partitions", 2, conf=SETTINGS)
    expected = predicted(MADE, "light", device="torch-cpu")["rsa"]
    np.testing.assert_allclose(stored_table(store / "rsa")["rsa"], expected, atol=0.005)
