"""A Spark master, two workers and MinIO, all on loopback."""

import os
import sys
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import boto3
import pyspark
import pytest

from rsa_spark.spark.java import LIGHT_JAVA
from rsa_spark.storage import locate, s3
from tests.conftest import ROOT
from tests.servers import Process, free_port, wait_for

SPARK_HOME = Path(pyspark.__file__).parent
# The Python that the project's environment was made from, which has none of its packages.
BARE_PYTHON = sys._base_executable


@dataclass
class Cluster:
    url: str
    workers: list[Process]
    folder: Path
    started: ExitStack
    start_worker: Callable[..., Process]

    def submit(self, job, *arguments, bare=False, conf=()):
        """With `bare`, as the manual says: the workers have only what spark-submit sends."""
        settings = [
            *(f"spark.driver.{key}=127.0.0.1" for key in ("host", "bindAddress")),
            "spark.ui.enabled=false",
            f"spark.executor.extraJavaOptions={LIGHT_JAVA}",
            f"spark.pyspark.driver.python={sys.executable}",
            f"spark.pyspark.python={BARE_PYTHON if bare else sys.executable}",
            *conf,
        ]
        command = [
            *(ROOT / "jobs" / "submit.sh" if bare else "spark-submit", "--master", self.url),
            *(word for setting in settings for word in ("--conf", setting)),
            *(job if isinstance(job, Path) else f"jobs/{job}.py", *arguments),
        ]
        return self.started.enter_context(
            Process(command, self.folder / uuid.uuid4().hex, cwd=ROOT)
        )

    def run(self, *arguments, code=0, **options):
        found, said = self.submit(*arguments, **options).finish()
        assert found == code, said
        return said


@pytest.fixture(scope="module")
def minio(program, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    environment = os.environ | {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        **dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off"),
    }
    command = [program("minio"), "server", folder / "data", "--address", f"127.0.0.1:{port}"]
    server = Process(
        [*command, "--certs-dir", folder / "certs"], folder / "log", port, env=environment
    )
    with server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        s3._client.cache_clear()
        yield server
    s3._client.cache_clear()


@pytest.fixture
def store(minio):
    name = uuid.uuid4().hex
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return locate(f"s3://{name}")


@pytest.fixture(scope="module")
def cluster(minio, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    url = f"spark://127.0.0.1:{port}"

    def daemon(name, kind, *arguments, options=""):
        daemon_folder = folder / name
        daemon_folder.mkdir()
        # Nothing of the driver's: no cache of weights, and no way to fetch any.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")} | {
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_DIRS": str(daemon_folder),
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
            "SPARK_WORKER_OPTS": options,
            **dict.fromkeys(("HF_HOME", "RSA_SPARK_CACHE"), str(daemon_folder / "cache")),
            "HF_HUB_OFFLINE": "1",
        }
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{kind}"]
        where = ("--host", "127.0.0.1", "--webui-port", free_port())
        return Process(
            [*command, *where, *arguments],
            daemon_folder / "log",
            env=environment,
            cwd=daemon_folder,
        )

    with ExitStack() as started:
        master = started.enter_context(daemon("master", "master.Master", "--port", port))
        wait_for(lambda: "ALIVE" in master.log.read_text(), "the master")

        def start_worker(name, cores=1, options=""):
            size = ("--cores", cores, "--memory", "3g", "--work-dir", "work")
            return started.enter_context(daemon(name, "worker.Worker", *size, url, options=options))

        workers = [start_worker(name) for name in "ab"]
        wait_for(lambda: master.log.read_text().count("Registering worker") == 2, "the workers")
        yield Cluster(url, workers, folder, started, start_worker)
