import os
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import boto3
import hypothesis
import pytest

from rsa_spark.cli import main
from rsa_spark.spark.java import LIGHT_JAVA
from rsa_spark.spark.session import spark_session
from tests.servers import AZURE_ACCOUNT, AZURE_KEY, Process, create_container, free_port

ROOT = Path(__file__).parent.parent
MOTO_SERVER = ROOT / "tests/storage/moto_server.py"
ESM_MODELS = ["light", "standard", pytest.param("accurate", marks=pytest.mark.slow)]
S3_PORT, GOOGLE_PORT, AZURE_PORT = free_port(), free_port(), free_port()

# Before Spark starts, so that its workers have these too. No test may reach a real cloud.
CLOUD_SETTINGS = (
    *("AWS_", "GOOGLE_", "GCE_", "SERVICE_ACCOUNT", "AZURE_", "AZURITE_", "IDENTITY_", "MSI_"),
    "RSA_SPARK_PUBLIC_BUCKETS",
)
for name in [name for name in os.environ if name.startswith(CLOUD_SETTINGS)]:
    del os.environ[name]
os.environ |= {
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{S3_PORT}",
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret123",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "GOOGLE_BASE_URL": f"http://127.0.0.1:{GOOGLE_PORT}",
    "GOOGLE_BEARER_TOKEN": "testtoken123",
    "AZURE_STORAGE_ENDPOINT": f"http://127.0.0.1:{AZURE_PORT}/{AZURE_ACCOUNT}",
    "AZURE_STORAGE_ACCOUNT_KEY": AZURE_KEY,
    # Where a client that has no credentials asks for some.
    **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), f"127.0.0.1:{GOOGLE_PORT}"),
    **dict.fromkeys(
        ("AZURE_MSI_ENDPOINT", "AZURE_AUTHORITY_HOST"), f"http://127.0.0.1:{AZURE_PORT}"
    ),
    "OMP_WAIT_POLICY": "passive",  # spinning threads are many times slower on a busy machine
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
    **dict.fromkeys(("SPARK_SUBMIT_OPTS", "SPARK_DAEMON_JAVA_OPTS"), LIGHT_JAVA),
    "PYSPARK_SUBMIT_ARGS": "--master local[2] pyspark-shell",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def spark():
    with spark_session("tests") as session:
        yield session


@pytest.fixture
def command(capsys):
    """Runs rsa-spark in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            outcome = Outcome(0, *capsys.readouterr())
        except SystemExit as stopped:
            assert stopped.code, "Databricks takes sys.exit(0) for a failure"  # noqa: PT017
            outcome = Outcome(stopped.code, *capsys.readouterr())
        assert outcome.code == code, outcome.err
        assert "Traceback" not in outcome.err
        return outcome

    return run


@pytest.fixture
def job(spark, command):
    """The same, in the tests' one Spark session."""
    return command


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    server = [sys.executable, MOTO_SERVER, S3_PORT]
    with Process(server, tmp_path_factory.mktemp("moto") / "log", S3_PORT):
        yield boto3.client("s3")


@pytest.fixture
def bucket(moto):
    name = uuid.uuid4().hex
    moto.create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def google_stand_in(tmp_path_factory):
    """Google Cloud Storage's stand-in. It yields an S3 client that sees the same objects."""
    server = [sys.executable, MOTO_SERVER, GOOGLE_PORT]
    with Process(server, tmp_path_factory.mktemp("google") / "log", GOOGLE_PORT):
        yield boto3.client("s3", endpoint_url=f"http://127.0.0.1:{GOOGLE_PORT}")


@pytest.fixture
def google_bucket(google_stand_in):
    name = uuid.uuid4().hex
    google_stand_in.create_bucket(Bucket=name)
    return f"gs://{name}"


@pytest.fixture(scope="session")
def azurite(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("azurite")
    server = [program("azurite-blob"), "--blobHost", "127.0.0.1", "--blobPort", AZURE_PORT]
    server += ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}
    with Process(server, folder / "log", AZURE_PORT, env=environment, cwd=folder):
        yield f"http://127.0.0.1:{AZURE_PORT}/{AZURE_ACCOUNT}"


@pytest.fixture
def azure_container(azurite):
    name = uuid.uuid4().hex
    create_container(azurite, name)
    return f"abfss://{name}@{AZURE_ACCOUNT}.dfs.core.windows.net"


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("RSA_SPARK_SHARED", ROOT.parent / "shared"))
    if not (folder / "formats").is_dir():
        pytest.skip("needs the third-party data: set RSA_SPARK_SHARED to its folder")
    return folder


@pytest.fixture(scope="session")
def program():
    def find(name):
        if path := shutil.which(name):
            return path
        if os.environ.get("CI"):  # an assert would print the environment into the log
            pytest.fail(f"CI must install {name}")
        return pytest.skip(f"needs {name} on the PATH")

    return find


@pytest.fixture(scope="session")
def torch():
    if os.environ.get("CI"):
        return __import__("torch")  # CI must install it, so there a missing one is a failure
    return pytest.importorskip("torch", reason="needs PyTorch: make network")
