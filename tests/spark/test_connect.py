import json
import os
import subprocess
import sys

import pyspark
import pytest

from tests import making
from tests.servers import Process, free_port
from tests.tables import predicted

# In a process of its own, because PySpark is either a Connect client or a driver.
CLIENT = """
import json, sys, rsa_spark
from pyspark.sql import SparkSession

spark = SparkSession.builder.remote(f"sc://127.0.0.1:{sys.argv[1]}").getOrCreate()
try:
    frame = spark.createDataFrame([("p0", sys.argv[2], 7)], ["protein_id", "sequence", "batch"])
    rows = rsa_spark.score(frame, model="light", keep=True)
    print(json.dumps([type(rows).__module__, [[row.rsa, row.batch] for row in rows.collect()]]))
finally:
    spark.stop()
"""


@pytest.mark.slow
@pytest.mark.skipif(pyspark.__version__ < "4", reason="Spark 3.5's wheel has no Connect server")
def test_a_frame_of_a_spark_connect_session_is_scored_with_a_language_model(tmp_path):
    made, port = making.proteins(1), free_port()
    hosts = ("connect.grpc.binding.address", "driver.host", "driver.bindAddress")
    settings = [f"connect.grpc.binding.port={port}", "ui.enabled=false"]
    settings += [f"{name}=127.0.0.1" for name in hosts]
    server = [
        *("spark-submit", "--master", "local[1]"),
        *(word for setting in settings for word in ("--conf", f"spark.{setting}")),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    # The server has no weights, and no way to fetch any.
    bare = {"RSA_SPARK_CACHE": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    environment = os.environ | bare | {"PYSPARK_PYTHON": sys.executable}
    client = [sys.executable, "-c", CLIENT, str(port), made[0].sequence]
    with Process(server, tmp_path / "log", port, env=environment, cwd=tmp_path):
        done = subprocess.run(client, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr[-3000:]
    module, rows = json.loads(done.stdout.splitlines()[-1])
    assert module == "pyspark.sql.connect.dataframe"
    assert rows == [[rsa, 7] for rsa in predicted(made, "light")["rsa"]]
