"""Jobs on the GPU's code, which PyTorch runs on the processor here."""

import numpy as np
import pandas as pd
import pytest

import rsa_spark
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.model.saving import load_model
from rsa_spark.spark.encoders import worker_number
from rsa_spark.spark.tasks import run_tasks
from tests import making
from tests.tables import manifest, predicted, rsa_table

MADE = making.proteins(4)
ON_TORCH = ("--model", "light", "--device", "torch-cpu")


@pytest.fixture
def fasta(tmp_path):
    return making.write_inputs(tmp_path / "in", MADE) / "made.fasta"


def test_score_keeps_each_devices_results_apart(job, torch, fasta, tmp_path):
    job("score", fasta, "-o", tmp_path / "gpu", *ON_TORCH)
    found, on_cpu = rsa_table(tmp_path / "gpu")["rsa"], predicted(MADE, "light")["rsa"]
    np.testing.assert_allclose(
        found, predicted(MADE, "light", device="torch-cpu")["rsa"], atol=5e-3
    )
    assert 0 < np.abs(found - on_cpu).mean() < 0.02
    assert manifest(tmp_path / "gpu")["settings"]["pytorch"] == "cpu-float16"
    assert "pytorch" in job("score", fasta, "-o", tmp_path / "gpu", *ON_TORCH[:2], code=2).err
    copying = ("score", fasta, "--previous", tmp_path / "gpu", "-o")
    assert "another device" in job(*copying, tmp_path / "cpu", *ON_TORCH[:2]).out
    assert "Copied 4 proteins" in job(*copying, tmp_path / "again", *ON_TORCH).out


@pytest.mark.slow
def test_evaluate_embeds_on_the_device(job, torch, fasta, tmp_path):
    job("evaluate", fasta.parent, "-o", tmp_path / "a", *ON_TORCH, "--embeddings", tmp_path / "e")
    (folder,) = (tmp_path / "e").iterdir()
    assert (folder.name.endswith("cpu-float16"), len(list(folder.iterdir()))) == (True, 4)
    found = pd.read_parquet(tmp_path / "a" / "predictions.parquet")["rsa"]
    np.testing.assert_allclose(
        found, predicted(MADE, "light", device="torch-cpu")["rsa"], atol=5e-3
    )


def test_a_spark_frame_is_scored_on_the_device(spark, torch):
    frame = spark.createDataFrame([("a", MADE[0].sequence)], ["protein_id", "sequence"])
    found = rsa_spark.score(frame, "light", device="torch-cpu").toPandas()["rsa"]
    expected = rsa_spark.predict(MADE[0].sequence, "light", device="torch-cpu")["rsa"]
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_workers_on_one_machine_have_numbers_of_their_own(spark):
    def identify():
        import os
        import time

        time.sleep(0.3)  # so that both slots are used
        return {"worker": np.array([os.getpid(), worker_number()])}

    workers = {tuple(result["worker"]) for result in run_tasks(spark, [identify] * 6)}
    assert len(workers) > 1
    assert sorted(number for _, number in workers) == list(range(len(workers)))


@pytest.mark.parametrize("name", ["score", "predict"])
@pytest.mark.parametrize(
    ("fault", "step"),
    [
        ("no PyTorch", "pip install torch"),
        ("no CUDA", "a build of PyTorch with CUDA"),
        ("The NVIDIA driver on your system is too old (found version 11040).", "Update NVIDIA's"),
        ("No CUDA GPUs are available", "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_with_no_gpu_nothing_is_fetched_or_written(
    command, torch, fasta, tmp_path, monkeypatch, name, fault, step
):
    def initialise():
        raise RuntimeError(fault)

    monkeypatch.setenv("RSA_SPARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        "rsa_spark.encoder.on_gpu.find_spec", lambda _: fault != "no PyTorch" or None
    )
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: fault != "no CUDA")
    monkeypatch.setattr(torch.cuda, "init", initialise)
    assert step in command(name, fasta, "-o", tmp_path / "out", "--device", "cuda", code=2).err
    assert [file.name for file in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(("gigabytes", "tasks"), [([80, 80], 8), ([16], 3), ([4, 80], 2)])
def test_each_gpu_gets_as_many_tasks_as_fit(torch, monkeypatch, gigabytes, tasks):
    memories = [size * 2**30 for size in gigabytes]
    monkeypatch.setattr("rsa_spark.encoder.on_gpu._gpu_memories", lambda: memories)
    assert encoder_for(load_model("accurate").recipe.encoders, "cuda").check() == tasks


def test_a_model_with_no_encoder_and_an_unknown_device_are_refused(command):
    assert (
        "has none" in command("predict", "MKV", "--model", "fast", "--device", "cuda", code=2).err
    )
    assert "Choices: cpu, cuda" in command("predict", "MKV", "--device", "gpu", code=2).err
