"""Scatter and gather, as a workflow manager runs them."""

import subprocess
import sys

import pandas as pd
import pytest

import rsa_spark
from tests.conftest import ROOT
from tests.servers import Process

EXAMPLES = ROOT / "examples"


@pytest.mark.slow
def test_the_snakemake_example(program, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    example = (EXAMPLES / "Snakefile").read_text().splitlines()[2].split()[2:]
    with Process([program("snakemake"), *example], tmp_path / "log", cwd=tmp_path) as running:
        code, said = running.finish()
    assert code == 0, said
    whole = rsa_spark.predict(EXAMPLES / "proteins.fasta", "fast")
    expected = rsa_spark.annotate(pd.read_csv(EXAMPLES / "variants.tsv", sep="\t"), whole)
    found = pd.read_csv(tmp_path / "annotated.tsv", sep="\t", dtype={"rsa": "float32"})
    assert found["rsa"].notna().sum() > 3
    columns = ["status", "proteome", "rsa"]
    pd.testing.assert_frame_equal(found[columns], expected[columns])


def test_jobs_that_start_at_once_build_the_encoder_once(tmp_path, monkeypatch):
    rsa_spark.predict("MKV", "light")  # so that the weights are downloaded
    monkeypatch.setenv("RSA_SPARK_CACHE", str(tmp_path))
    command = [sys.executable, "-c", "from rsa_spark.cli import main; main()", "predict", "MKTAYI"]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    jobs = [subprocess.Popen([*command, "--model", "light"], **piped) for _ in range(3)]
    tables, logs = zip(*(job.communicate() for job in jobs), strict=True)
    assert [job.returncode for job in jobs] == [0, 0, 0], logs
    assert len(set(tables)) == 1
    assert "".join(logs).count("Preparing ESM-2") == 1
