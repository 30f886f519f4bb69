import json
import os
import subprocess

import pytest

from rsa_spark.model.saving import load_model
from rsa_spark.protein import Protein
from rsa_spark.storage import locate
from tests import making
from tests.cluster.conftest import BARE_PYTHON
from tests.conftest import ROOT
from tests.servers import wait_for
from tests.tables import assert_same, manifest, predicted, stored_table

pytestmark = pytest.mark.cluster
MADE = making.proteins(30)


@pytest.fixture
def inputs(store):
    assert (ROOT / "dist" / "rsa-spark-env.tar.gz").exists(), "run make dist first"
    assert subprocess.run([BARE_PYTHON, "-Ic", "import rsa_spark"], capture_output=True).returncode
    folder = store / "in put+é"
    (folder / "made.fasta").write(making.fasta(MADE).encode())
    (folder / "labels.tsv").write(making.labels(MADE).encode())
    (store / "small.toml").write(making.SMALL_RECIPE.encode())
    return folder


def test_bare_workers_score_with_esm_from_and_to_s3(cluster, store, inputs, tmp_path, monkeypatch):
    # A setting of the site's, which the manual's command must keep.
    site = f"spark.eventLog.enabled true\nspark.eventLog.dir {tmp_path}\n"
    (tmp_path / "spark-defaults.conf").write_text(site)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    out = str(store / "rsa").replace("s3://", "s3a://")
    said = cluster.run("score", inputs, "-o", out, "--model", "light", bare=True)
    assert_same(stored_table(locate(out)), predicted(MADE, "light"))
    assert len(said.splitlines()) < 25, said
    assert list(tmp_path.glob("*app-*"))
    logs = [file.read_text() for file in cluster.folder.glob("*/work/*/*/stderr")]
    assert logs
    assert all(os.environ["AWS_SECRET_ACCESS_KEY"] not in text for text in (said, *logs))


def test_trees_are_fitted_across_the_workers(cluster, store, inputs):
    model = store / "model"
    cluster.run("train", inputs, "-o", model, "--recipe", store / "small.toml", "--workers", 2)
    assert manifest(str(model))["workers"] == 2
    assert load_model(str(model)).summary["held_out"]["only"]["mae"] < 0.07


@pytest.mark.slow  # each job with bare workers unpacks the whole environment three times
def test_bare_workers_ingest_train_and_score(cluster, store, inputs):
    table, model = store / "table", store / "model"
    cluster.run("ingest", inputs, "-o", table, bare=True)
    cluster.run(
        "train", table, "-o", model, "--recipe", store / "small.toml", "--workers", 2, bare=True
    )
    cluster.run("score", table, "-o", store / "rsa", "--model", model, bare=True)
    assert_same(stored_table(store / "rsa"), predicted(MADE, str(model)))


@pytest.mark.slow
def test_a_search_uses_every_executor(cluster, store, inputs, tmp_path):
    events = {"enabled": "true", "dir": tmp_path, "compress": "false", "rolling.enabled": "false"}
    conf = [f"spark.eventLog.{key}={value}" for key, value in events.items()]
    search = ("--recipe", store / "small.toml", "--grid", "window=1,3,5")
    cluster.run("tune", inputs, "-o", store / "search", *search, bare=True, conf=conf)
    (log,) = tmp_path.glob("app-*")
    ends = [e for e in map(json.loads, log.open()) if e["Event"] == "SparkListenerTaskEnd"]
    fits = [end["Task Info"] for end in ends if end["Stage ID"] == ends[-1]["Stage ID"]]
    assert len(fits) == manifest(str(store / "search"))["fits"] == 15
    assert len({fit["Executor ID"] for fit in fits}) == 2


@pytest.mark.slow
def test_dynamic_allocation_is_refused_before_training(cluster, store, inputs):
    conf = [f"spark.dynamicAllocation.{key}=true" for key in ("enabled", "shuffleTracking.enabled")]
    said = cluster.run(
        "train", inputs, "-o", store / "model", "--recipe", "fast", code=2, conf=conf
    )
    assert "spark.dynamicAllocation.enabled=false" in said


@pytest.mark.slow
def test_score_starts_with_no_executors_and_uses_a_worker_that_joins(cluster, store, tmp_path):
    made = [Protein(f"p{number}", making.sequence(300, number)) for number in range(200)]
    (store / "made.fasta").write(making.fasta(made).encode())
    out = store / "rsa"
    conf = [
        *(f"spark.dynamicAllocation.{key}=true" for key in ("enabled", "shuffleTracking.enabled")),
        *(
            "spark.executor.cores=1",
            f"spark.eventLog.dir={tmp_path}",
            "spark.eventLog.enabled=true",
        ),
        *(f"spark.eventLog.{key}=false" for key in ("compress", "rolling.enabled")),
    ]
    running = cluster.submit(
        "score", store / "made.fasta", "-o", out, "--model", "light", conf=conf
    )
    wait_for(lambda: list(out.files()), "the plan")
    late = cluster.start_worker("late")
    code, said = running.finish()
    late.kill()
    assert code == 0, said
    assert manifest(str(out))["counts"]["residues"] == 60_000
    assert len(manifest(str(out))["parts"]) >= 8  # for two cores that never grow, it would be 2
    assert " left" in said
    (log,) = tmp_path.glob("app-*")
    ends = [e for e in map(json.loads, log.open()) if e["Event"] == "SparkListenerTaskEnd"]
    scoring = [end["Task Info"] for end in ends if end["Stage ID"] == ends[-1]["Stage ID"]]
    assert len({task["Executor ID"] for task in scoring}) == 3


@pytest.mark.slow
def test_a_wrong_key_fails_before_spark_starts(store, inputs):
    environment = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrongsecret", "JAVA_HOME": os.devnull}
    command = ["rsa-spark", "score", "examples", "-o", str(store / "rsa"), "--model", "fast"]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert "denied access" in done.stderr
    assert "wrongsecret" not in done.stderr


@pytest.mark.slow
def test_listings_go_past_a_thousand_keys(store):
    names = {f"{number} +%#?é.pssm" for number in range(1010)}
    for name in names:
        (store / "many" / name).create(b"")
    assert {file.location.name for file in (store / "many").files()} == names
